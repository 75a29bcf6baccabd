//! Makes a Word or an Excel file from Markdown.

mod made;
mod markdown;
mod number;
mod tool;
mod word;
mod workbook;

use std::path::Path;

pub use made::Made;
pub use tool::MakeDocument;

pub const MAX_SOURCE_MIB: u64 = 8;

#[derive(Clone, Copy)]
pub enum Format {
    Word,
    Excel,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, String> {
        match path.extension().and_then(|it| it.to_str()).map(str::to_ascii_lowercase).as_deref() {
            Some("docx") => Ok(Self::Word),
            Some("xlsx") => Ok(Self::Excel),
            _ => Err("the name of the new file has to end in .docx or .xlsx".to_owned()),
        }
    }

    /// An error gives the cause and the remedy.
    pub fn make(self, markdown: &str) -> Result<Made, String> {
        // One character that XML forbids makes Office refuse the whole file.
        let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
        let markdown = crate::system::text::sanitize(&markdown).replace(['\u{fffe}', '\u{ffff}'], "");
        if markdown.trim().is_empty() {
            return Err("it is empty. Write the Markdown first".to_owned());
        }
        match self {
            Self::Word => word::make(&markdown::events(&markdown)?),
            Self::Excel => workbook::make(&markdown::events(&markdown)?),
        }
    }
}
