//! Reads the parts of a zip and the links among them. It counts the unpacked bytes, and ignores the declared sizes.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};

use zip::ZipArchive;
use zip::result::ZipError;

use super::xml::Element;
use super::{Fault, UnpackBudget};

pub struct Package {
    zip: ZipArchive<Cursor<Vec<u8>>>,
    /// By name, in lower case.
    parts: HashMap<String, usize>,
    pub allowance: UnpackBudget,
}

impl Package {
    pub fn open(bytes: Vec<u8>, allowance: UnpackBudget) -> Result<Self, Fault> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(|_| Fault::broken("its zip is cut short or corrupt"))?;
        let parts = (0..zip.len()).filter_map(|index| Some((key(&zip.name_for_index(index)?.ok()?), index))).collect();
        Ok(Self { zip, parts, allowance })
    }

    /// A copy of the whole zip.
    pub fn file(&self) -> Vec<u8> {
        self.zip.clone().into_inner().into_inner()
    }

    pub fn has(&self, part: &str) -> bool {
        self.parts.contains_key(&key(part))
    }

    pub fn bytes(&mut self, part: &str) -> Result<Option<Vec<u8>>, Fault> {
        let Some(&index) = self.parts.get(&key(part)) else { return Ok(None) };
        let unreadable = |error: &dyn std::fmt::Display| Fault::broken(format!("{part}: {error}"));
        let file = self.zip.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) | ZipError::InvalidPassword => Fault::Encrypted,
            error => unreadable(&error),
        })?;
        let mut bytes = Vec::new();
        file.take(self.allowance.left + 1).read_to_end(&mut bytes).map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory => std::alloc::handle_alloc_error(std::alloc::Layout::for_value(&bytes[..])),
            _ => unreadable(&error),
        })?;
        self.allowance.spend(bytes.len() as u64)?;
        Ok(Some(bytes))
    }

    /// XML is UTF-8 unless a byte order mark says otherwise.
    pub fn text(&mut self, part: &str) -> Result<Option<String>, Fault> {
        Ok(self.bytes(part)?.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    /// See [`Element::parse`] for `take`.
    pub fn stream(&mut self, part: &str, take: &mut dyn FnMut(&Element) -> bool) -> Result<Element, Fault> {
        let text = self.text(part)?.ok_or_else(|| Fault::broken(format!("{part} is missing")))?;
        Element::parse(&text, take).map_err(|error| Fault::broken(format!("{part}: {error}")))
    }

    pub fn required(&mut self, part: &str) -> Result<Element, Fault> {
        self.stream(part, &mut |_| false)
    }

    /// An empty element if there is no such part.
    pub fn optional(&mut self, part: Option<&str>) -> Result<Element, Fault> {
        part.filter(|part| self.has(part)).map_or(Ok(Element::default()), |part| self.required(part))
    }

    pub fn links(&mut self, part: &str) -> Result<Links, Fault> {
        let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
        let list = self.optional(Some(&format!("{folder}/_rels/{name}.rels")))?;
        let links = list.named("Relationship").filter_map(|link| {
            let (target, kind) = (link.attribute("Target")?, link.attribute("Type")?.rsplit('/').next()?);
            let target = if link.attribute("TargetMode") == Some("External") {
                target.to_owned()
            } else {
                resolve(folder, target)
            };
            Some([link.attribute("Id")?.to_owned(), kind.to_owned(), target])
        });
        Ok(Links(links.collect()))
    }
}

/// Each is an id, a kind and a target.
#[derive(Default)]
pub struct Links(Vec<[String; 3]>);

impl Links {
    pub fn target(&self, id: Option<&str>) -> Option<&str> {
        self.0.iter().find(|[known, ..]| Some(&**known) == id).map(|[.., target]| &**target)
    }

    /// The id, the kind and the target of each link.
    pub fn iter(&self) -> impl Iterator<Item = &[String; 3]> {
        self.0.iter()
    }

    pub fn except<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |[_, known, _]| known != kind).map(|[.., target]| &**target)
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |[_, known, _]| known == kind).map(|[.., target]| &**target)
    }
}

fn key(part: &str) -> String {
    let part = percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    part.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

pub fn resolve(folder: &str, target: &str) -> String {
    let mut steps = Vec::new();
    for step in (if target.starts_with('/') { "" } else { folder }).split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            step => steps.push(step),
        }
    }
    steps.join("/")
}
