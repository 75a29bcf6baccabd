//! Why a file cannot be read, and what the user can do about it.

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Fault {
    #[error("{0}")]
    Io(String),
    #[error("it is encrypted with a password")]
    Encrypted,
    #[error("it is scanned or drawn, and has no text layer")]
    Scanned,
    #[error("its fonts do not say which characters they draw, so it has no usable text layer")]
    Unmapped,
    #[error("it is damaged ({0})")]
    Broken(String),
    #[error("it is {0}")]
    Foreign(String),
    #[error("it is in an older format that kongming does not read")]
    Old,
    #[error("reading it took more than {0} s")]
    Slow(f64),
    #[error("reading it needs more than {0} MiB of memory")]
    Hungry(u32),
    #[error("it unpacks to more than {0} MiB")]
    Inflated(u32),
    #[error("its text is longer than {0} MiB. Split it")]
    Long(u64),
    #[error("a GIF or WebP image may be up to 3.75 MiB. Save it as PNG or JPEG, which are scaled to fit")]
    LargeImage,
    #[error("documents are read by the kongming command, which is not on PATH. Install it there")]
    NoProgram,
    #[error(
        "the kongming command that reads documents is of another version. Start this program again, or update both"
    )]
    OtherVersion,
    #[error("it was interrupted")]
    Cancelled,
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl Fault {
    pub fn broken(cause: impl std::fmt::Display) -> Self {
        Self::Broken(crate::system::text::headline(&cause.to_string(), 200))
    }

    /// Whether to try the user's converter. A file that exceeded a limit is excluded, since the converter has fewer.
    pub fn should_try_converter(&self) -> bool {
        matches!(
            self,
            Self::Encrypted | Self::Scanned | Self::Unmapped | Self::Broken(_) | Self::Foreign(_) | Self::Old
        )
    }

    pub fn explain(&self) -> String {
        let advice = match self {
            Self::Encrypted => "Save a copy without the password",
            Self::Scanned | Self::Unmapped => "Name an OCR command in the setting documents.converter",
            Self::Broken(_) => "Get another copy, or name a command that reads it in the setting documents.converter",
            Self::Foreign(_) => "Name a command that reads it in the setting documents.converter",
            Self::Old => "Save it as .docx, .xlsx or .pptx, or name a command in the setting documents.converter",
            Self::Slow(_) => "Split it, or raise documents.timeout_seconds",
            Self::Hungry(_) => "Split it, or raise documents.max_memory_mib",
            Self::Inflated(_) => "If you trust it, raise documents.max_unpacked_mib",
            _ => return self.to_string(),
        };
        format!("{self}. {advice}")
    }

    /// Like [`Self::explain`], but does not suggest a converter, which is never tried on an image for the model.
    pub fn explain_image(&self) -> String {
        if matches!(self, Self::Broken(_)) { format!("{self}. Save the image again") } else { self.explain() }
    }
}
