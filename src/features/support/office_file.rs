//! Writes an Office file: parts, their types and the links among them, in a zip. Also tells such a file from one that
//! holds someone's own work.

use std::io::{Cursor, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::system::fs::open_regular;

/// The zip comment that marks a file as kongming's. Another program drops the comment when it saves the file.
const ZIP_COMMENT: &str = "made by kongming";
pub const OFFICE: &str = "application/vnd.openxmlformats-officedocument";
pub const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";

#[derive(Clone)]
pub struct Part {
    pub name: String,
    /// `None` for a list of links, which has no media type of its own.
    pub media_type: Option<String>,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Package(pub Vec<Part>);

/// The links from one part to others. Each link has a kind and a target.
#[derive(Default)]
pub struct Links(Vec<(&'static str, String)>);

impl Links {
    /// Returns the link's id. The target is a part's name, or the address of a `hyperlink`.
    pub fn add(&mut self, kind: &'static str, target: &str) -> String {
        self.0.push((kind, target.to_owned()));
        format!("rId{}", self.0.len())
    }
}

impl Package {
    pub fn add(&mut self, name: &str, media_type: &str, bytes: Vec<u8>) {
        self.0.push(Part { name: name.to_owned(), media_type: Some(media_type.to_owned()), bytes });
    }

    /// Adds an XML part. `kind` is its media type without the `+xml`.
    pub fn xml(&mut self, name: &str, kind: &str, xml: &str, links: Links) {
        self.add(name, &format!("{kind}+xml"), format!("{DECLARATION}{xml}").into_bytes());
        self.link(name, links);
    }

    fn link(&mut self, part: &str, links: Links) {
        let relationships = (1..).zip(&links.0).map(|(id, (kind, target))| {
            let (family, target, mode) = match *kind {
                "hyperlink" => (RELATIONSHIPS.to_owned(), escape(target), r#" TargetMode="External""#),
                "metadata/core-properties" => (format!("{PACKAGE}/relationships"), escape(target), ""),
                _ => (RELATIONSHIPS.to_owned(), escape(&relative(part, target)), ""),
            };
            format!(r#"<Relationship Id="rId{id}" Type="{family}/{kind}" Target="{target}"{mode}/>"#)
        });
        let relationships: String = relationships.collect();
        if !relationships.is_empty() {
            let xml = format!(
                r#"{DECLARATION}<Relationships xmlns="{PACKAGE}/relationships">{relationships}</Relationships>"#
            );
            self.0.push(Part { name: links_of(part), media_type: None, bytes: xml.into_bytes() });
        }
    }

    pub fn zip(mut self, root: Links) -> Result<Vec<u8>, String> {
        self.link("", root);
        let types = self.0.iter().filter_map(|part| {
            Some(format!(
                r#"<Override PartName="/{}" ContentType="{}"/>"#,
                escape(&part.name),
                escape(part.media_type.as_ref()?)
            ))
        });
        let types = format!(
            r#"{DECLARATION}<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>{}</Types>"#,
            types.collect::<String>()
        );
        self.0.insert(0, Part { name: "[Content_Types].xml".to_owned(), media_type: None, bytes: types.into_bytes() });
        let write = || -> zip::result::ZipResult<Vec<u8>> {
            let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
            zip.set_comment(ZIP_COMMENT)?;
            for part in &self.0 {
                zip.start_file(&part.name, SimpleFileOptions::default())?;
                zip.write_all(&part.bytes)?;
            }
            Ok(zip.finish()?.into_inner())
        };
        write().map_err(|error| format!("cannot pack the file: {error}"))
    }
}

/// The name of the part that lists the links of `part`.
pub fn links_of(part: &str) -> String {
    part.rsplit_once('/').map_or(format!("_rels/{part}.rels"), |(folder, name)| format!("{folder}/_rels/{name}.rels"))
}

fn relative(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|name| name.split('/').collect::<Vec<_>>());
    let folders = &from[..from.len() - 1];
    let shared = folders.iter().zip(&to).take_while(|(a, b)| a == b).count();
    "../".repeat(folders.len() - shared) + &to[shared..].join("/")
}

/// Escapes text and drops the characters that XML forbids, because a single one makes Office refuse the whole file.
pub fn escape(text: &str) -> String {
    let allowed = text.chars().filter(|c| !matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}'));
    quick_xml::escape::escape(allowed.collect::<String>()).into_owned()
}

pub fn mark_as_ours(file: Vec<u8>) -> zip::result::ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.merge_archive(ZipArchive::new(Cursor::new(file))?)?;
    zip.set_comment(ZIP_COMMENT)?;
    Ok(zip.finish()?.into_inner())
}

/// Whether a file can be written here without losing work. Either there is none, or kongming made it and no other
/// program has saved it since.
pub fn is_replaceable(path: &Path) -> bool {
    let zip = || ZipArchive::new(open_regular(path).ok()?).ok();
    !path.exists() || zip().is_some_and(|zip| zip.comment() == ZIP_COMMENT.as_bytes())
}
