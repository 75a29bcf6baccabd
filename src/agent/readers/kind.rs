//! Decides which parser a file needs. Its name is not enough: exports called `.xls` are often HTML, or text with tabs.

use std::cell::LazyCell;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Fault;
use crate::kernel::Part;
use crate::system::fs::open_regular;
use crate::system::text::is_binary;

const HEAD_BYTES: usize = 1024;
const PACKAGES: &str = "docx docm dotx xlsx xlsm xltx pptx pptm ppsx potx odt ods odp xlsb epub";
/// These often hold something other than their name says.
const OLD: &str = "doc dot xls xlt ppt pps wps et dps rtf msg";
const MAIL: &str = "eml mht mhtml";
const WORKBOOKS: &str = "xlsx xlsm xltx xlsb xls xlt et ods";
const HTML: &str = "html htm xhtml";
const DELIMITED: &str = "csv tsv";
const PROSE: &str = "md markdown mdx txt text rst org adoc";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Text,
    Html,
    Delimited,
    Pdf,
    /// A zip of XML.
    Package,
    /// The container of older Office files, and of newer ones that have a password.
    Compound,
    Rtf,
    Mail,
    Image,
}

impl Kind {
    pub fn of(path: &Path) -> Result<Self, Fault> {
        let mut head = Vec::with_capacity(HEAD_BYTES);
        open_regular(path)?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        Self::of_content(path, &head)
    }

    /// As [`Self::of`], for a file whose content, or the start of it, has been read.
    pub fn of_content(path: &Path, content: &[u8]) -> Result<Self, Fault> {
        let extension = extension(path);
        let head = &content[..content.len().min(HEAD_BYTES)];

        let extension_in = |list| is_among(&extension, list);
        let is_document = ["pdf", PACKAGES, OLD, MAIL, HTML, DELIMITED].into_iter().any(extension_in);
        let letters: LazyCell<Vec<u8>, _> =
            LazyCell::new(|| head.iter().filter(|byte| byte.is_ascii_graphic()).map(u8::to_ascii_lowercase).collect());
        let head_contains = |mark: &[u8]| memchr::memmem::find(&letters, mark).is_some();

        Ok(match head {
            [b'%', b'P', b'D', b'F', b'-', ..] => Self::Pdf,
            [b'P', b'K', 3, 4, ..] if is_document => Self::Package,
            [0xd0, 0xcf, 0x11, 0xe0, ..] if is_document => Self::Compound,
            _ if is_image(head) => Self::Image,
            _ if extension_in("pdf") && head_contains(b"%pdf-") => Self::Pdf,
            _ if extension_in(HTML) || extension_in(DELIMITED) => {
                if is_binary(head) && head.iter().any(|byte| (1..8).contains(byte)) {
                    return Err(Fault::broken("it holds binary data, not text"));
                }
                if extension_in(HTML) { Self::Html } else { Self::Delimited }
            }
            _ if !is_document => Self::Text,
            // Graphviz and ROS use these two extensions for source code.
            _ if extension_in("dot msg") => Self::Text,
            [] => return Err(Fault::broken("the file is empty")),
            _ if letters.starts_with(b"{\\rtf") => Self::Rtf,
            _ if extension_in(MAIL) || (extension_in(OLD) && head_contains(b"mime-version:")) => Self::Mail,
            _ if extension_in(OLD) && head_contains(b"<workbook") => return Err(Fault::Old),
            _ if extension_in(OLD) && (head_contains(b"<html") || head_contains(b"<table")) => Self::Html,
            _ if extension_in("xls") && !is_binary(head) => Self::Delimited,
            _ if extension_in(OLD) && !is_binary(head) => Self::Text,
            _ if head_contains(b"<html") => {
                return Err(Fault::broken("it holds a web page, as a failed download leaves"));
            }
            _ => return Err(Fault::broken(format!("it does not start as a .{extension} file does"))),
        })
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Html | Self::Delimited)
    }
}

/// The signature alone is not enough, since a text file may start with the letters GIF.
fn is_image(head: &[u8]) -> bool {
    infer::get(head).is_some_and(|kind| Part::IMAGE_TYPES.contains(&kind.mime_type()))
        && (is_binary(head) || !head[0].is_ascii())
}

/// Returns the extension in lower case, with only characters that are safe in a file's name.
pub fn extension(path: &Path) -> String {
    let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
    extension.chars().filter(char::is_ascii_alphanumeric).take(16).collect::<String>().to_ascii_lowercase()
}

/// Whether the name is that of a document or of prose. Office's lock files (`~$NAME`) and macOS's attribute files
/// (`._NAME`) are neither.
pub fn is_prose(path: &Path) -> bool {
    let (name, extension) = (path.file_name().unwrap_or_default().to_string_lossy(), extension(path));
    !name.starts_with("~$")
        && !name.starts_with("._")
        && ["pdf", PACKAGES, OLD, MAIL, HTML, DELIMITED, PROSE].iter().any(|list| is_among(&extension, list))
}

pub fn is_workbook(path: &Path) -> bool {
    is_among(&extension(path), WORKBOOKS) && matches!(Kind::of(path), Ok(Kind::Package | Kind::Compound))
}

fn is_among(extension: &str, list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|known| known == extension.as_bytes())
}
