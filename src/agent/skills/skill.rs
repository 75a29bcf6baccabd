//! One skill: its front matter, its body and its files.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::built_in::Files;
use crate::config::foreign::{fill_indexed_arguments, fill_root_of_skill};
use crate::config::{FrontMatter, Rule};
use crate::kernel::SecretFilter;
use crate::system::fs::{RealPath, find_named, open_regular, read_limited, replace};
use crate::system::text::{Decoder, choices, headline, is_binary};

pub const FILE: &str = "SKILL.md";
const MAX_MIB: u64 = 1;
const MAX_HEAD_BYTES: u64 = 32 << 10;
const MAX_LISTED_FILES: usize = 50;

choices!(Source { BuiltIn = "built-in", Base = "base", Home = "home", Project = "project" });

#[derive(Clone)]
pub enum Place {
    Folder(PathBuf),
    BuiltIn(&'static Files),
}

impl Place {
    fn folder(&self) -> Option<&Path> {
        if let Self::Folder(folder) = self { Some(folder) } else { None }
    }

    fn fill_plugin_root(&self, text: String) -> String {
        match self {
            Self::Folder(folder) => fill_root_of_skill(text, folder),
            Self::BuiltIn(_) => text,
        }
    }
}

pub struct Skill {
    pub name: String,
    pub description: String,
    pub source: Source,
    pub place: Place,
    pub allowed_tools: Vec<String>,
    pub is_for_model: bool,
    pub is_for_person: bool,
    /// The text of a stored version, which is used in place of the file.
    text: Option<String>,
    decoder: Decoder,
}

impl Skill {
    /// `None` if there is no skill in that place.
    pub fn read(place: &Place, source: Source, decoder: Decoder) -> Option<Result<Self, String>> {
        let (text, file) = match place {
            Place::BuiltIn(files) => (Ok(files[0].1.to_owned()), PathBuf::from(FILE)),
            Place::Folder(folder) => {
                let file = find_named(folder, &[FILE])?;
                let head = check_link(&file).and_then(|()| read_head(&file).map_err(|error| error.to_string()));
                (head.map(|bytes| decoder.decode(&bytes)), file)
            }
        };
        let skill = text.and_then(|text| Self::parse(&text, place, source, decoder));
        Some(skill.map_err(|why| format!("skipped the skill {}: {why}", file.display())))
    }

    pub fn parse(text: &str, place: &Place, source: Source, decoder: Decoder) -> Result<Self, String> {
        let (head, body) = FrontMatter::split(&place.fill_plugin_root(text.to_owned()))?;
        let name = head.text("name").or_else(|| Some(place.folder()?.file_name()?.to_str()?.to_owned()));
        let name = name.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join("-");
        if !is_name(&name) {
            let name = headline(&name, 70);
            return Err(format!("\"{name}\" is not a name of up to 64 letters, digits, \"-\" and \"_\""));
        }

        let first_line = || body.lines().map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.is_empty());
        let description =
            head.text("description").or_else(|| first_line().map(str::to_owned)).ok_or("it has no description")?;
        let when_to_use = head.text("when-to-use").unwrap_or_default();
        let rules = head.tools("allowed-tools").unwrap_or_default();
        Ok(Self {
            name,
            description: headline(&format!("{description} {when_to_use}"), 1024),
            source,
            place: place.clone(),
            allowed_tools: rules.into_iter().filter(|rule| rule.parse::<Rule>().is_ok()).collect(),
            is_for_model: head.flag("disable-model-invocation") != Some(true),
            is_for_person: head.flag("user-invocable") != Some(false),
            text: None,
            decoder,
        })
    }

    /// The same skill with another `SKILL.md`.
    pub fn with_text(&self, text: String) -> Result<Self, String> {
        let skill = Self::parse(&text, &self.place, self.source, self.decoder)?;
        Ok(Self { text: Some(text), ..skill })
    }

    /// All of its `SKILL.md`.
    pub fn text(&self) -> Result<String, String> {
        match (&self.text, &self.place) {
            (Some(text), _) => Ok(text.clone()),
            (None, Place::BuiltIn(files)) => Ok(files[0].1.to_owned()),
            (None, Place::Folder(folder)) => {
                let file = find_named(folder, &[FILE]).ok_or("the skill has been removed")?;
                check_link(&file).and_then(|()| self.decode(&file))
            }
        }
    }

    pub fn copy_to(&self, target: &Path) -> anyhow::Result<()> {
        match &self.place {
            Place::Folder(folder) => super::files::copy(folder, target)?,
            Place::BuiltIn(files) => {
                for (name, text) in files.iter() {
                    replace(&target.join(name), text.as_bytes())?;
                }
            }
        }
        Ok(())
    }

    /// Makes a copy without the skill's hidden files, which include its eval cases.
    pub fn copy_to_temp(&self) -> anyhow::Result<tempfile::TempDir> {
        let copy = tempfile::tempdir()?;
        self.copy_to(copy.path())?;
        let file = find_named(copy.path(), &[FILE]).unwrap_or(copy.path().join(FILE));
        // The file is removed first, because its copy is read-only if the original is.
        let _ = std::fs::remove_file(&file);
        replace(&file, self.text().map_err(anyhow::Error::msg)?.as_bytes())?;
        Ok(copy)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.place.folder()
    }

    /// The tools that the skill wants allowed, as the sentence that the user is asked to trust.
    pub fn claim(&self) -> Option<String> {
        let rules = self.allowed_tools.join(", ");
        (!rules.is_empty()).then(|| format!("The skill {} may use these unasked: {rules}", self.name))
    }

    /// Its instructions, ready for the model.
    pub fn body(&self, arguments: &str, session_id: &str) -> Result<String, String> {
        let folder = self.folder().map(Path::to_string_lossy);
        let (_, mut body) = FrontMatter::split(&self.place.fill_plugin_root(self.text()?))?;
        for agent in ["KONGMING", "CLAUDE"] {
            body = body.replace(&format!("${{{agent}_SKILL_DIR}}"), folder.as_deref().unwrap_or_default());
            body = body.replace(&format!("${{{agent}_SESSION_ID}}"), session_id);
        }
        if !arguments.is_empty() && !body.contains("$ARGUMENTS") {
            body.push_str("\n\nArguments: $ARGUMENTS");
        }
        let mut body = fill_indexed_arguments(body, arguments).replace("$ARGUMENTS", arguments);

        let files = self.files().join(", ");
        if !files.is_empty() {
            let place = folder.map(|folder| format!(" in {folder}")).unwrap_or_default();
            body.push_str(&format!("\n\n[Its files{place}, to read with the skill tool's path: {files}]"));
        }
        Ok(body)
    }

    fn files(&self) -> Vec<String> {
        let mut files: Vec<String> = match &self.place {
            Place::BuiltIn(files) => files.iter().map(|(name, _)| (*name).to_owned()).collect(),
            Place::Folder(folder) => {
                let walk =
                    ignore::WalkBuilder::new(folder).parents(false).sort_by_file_name(Ord::cmp).build().flatten();
                let files = walk.filter(|entry| entry.path().is_file()).take(MAX_LISTED_FILES + 1);
                files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned())).collect()
            }
        };
        files.retain(|name| !name.eq_ignore_ascii_case(FILE));
        files
    }

    /// Reads a text file of the skill. It refuses a file that is outside the skill's folder, hidden or secret.
    pub fn file(&self, path: &str, is_secret: &SecretFilter) -> Result<String, String> {
        let missing = || format!("it has no such file. Its files are: {}", self.files().join(", "));
        let path = path.replace('\\', "/");
        let folder = match &self.place {
            Place::BuiltIn(files) => {
                let found = files.iter().find(|(name, _)| name.eq_ignore_ascii_case(path.trim_start_matches("./")));
                return found.map(|(_, text)| (*text).to_owned()).ok_or_else(missing);
            }
            Place::Folder(folder) => folder,
        };

        let real = |path: &Path| crate::system::fs::resolve(path, folder, folder);
        let root = real(folder);
        let file = real(path.as_ref());
        let inside = file.strip_prefix(root).map_err(|_| "it is outside the skill's folder")?;
        let is_hidden = |part: Component<'_>| part.as_os_str().as_encoded_bytes().starts_with(b".");
        if inside.components().any(is_hidden) || is_secret(&file) {
            return Err("it is hidden, or may hold secrets".to_owned());
        }
        if file.is_file() { self.decode(&file) } else { Err(missing()) }
    }

    fn decode(&self, file: &Path) -> Result<String, String> {
        let bytes =
            open_regular(file).and_then(|file| read_limited(file, MAX_MIB)).map_err(|error| error.to_string())?;
        if is_binary(&bytes) {
            Err("it is not text".to_owned())
        } else {
            Ok(self.decoder.decode(&bytes).replace("\r\n", "\n"))
        }
    }
}

/// Whether the text is a valid name for a skill. Such a name is also safe as the name of a folder.
pub fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= 64
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | ':'))
}

/// A `SKILL.md` may only link to another `SKILL.md`, because any other link could expose a key or a private file.
fn check_link(file: &Path) -> Result<(), String> {
    let is_skill = |real: PathBuf| real.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE));
    if file.is_symlink() && !file.real_path().is_ok_and(is_skill) {
        return Err(format!("it links to something that is no {FILE}"));
    }
    Ok(())
}

/// Reads the front matter and a few more lines, since decoding the whole body of every skill would slow the start.
fn read_head(file: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8192);
    open_regular(file)?.take(MAX_HEAD_BYTES).read_to_end(&mut bytes)?;

    // The closing `---` is the first one that is not at the very start of the file.
    if let Some(closing) = memchr::memmem::find_iter(&bytes, b"\n---").find(|&at| at > 8)
        && let Some(end) = memchr::memchr_iter(b'\n', &bytes[closing..]).nth(5)
    {
        bytes.truncate(closing + end);
    }
    Ok(bytes)
}
