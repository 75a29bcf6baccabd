//! Runs the user's own command (`documents.converter`) on a file that kongming cannot read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::limits::MAX_TEXT_MIB;
use super::{Reading, kind};
use crate::config::Config;
use crate::system::fs::read_file;
use crate::system::platform;
use crate::system::process::limited::{self, Failure, Limits};
use crate::system::text::{Decoder, is_binary};

pub struct ExternalConverter {
    command_line: String,
    timeout: Duration,
    hidden_variables: Vec<String>,
    decoder: Decoder,
}

impl ExternalConverter {
    pub fn new(config: &Config) -> Option<Self> {
        let settings = &config.settings.documents;
        let command_line = settings.converter.as_deref().map(str::trim).filter(|line| !line.is_empty())?;
        Some(Self {
            command_line: if command_line.contains("$1") || command_line.contains("${1") {
                command_line.to_owned()
            } else {
                format!("{command_line} \"$1\"")
            },
            timeout: settings.converter_timeout_seconds,
            hidden_variables: config.key_variables(),
            decoder: config.settings.text.decoder,
        })
    }

    /// The command gets a copy under a fixed name, so it cannot harm the file, and the name cannot inject shell code.
    pub fn convert(
        &self,
        bytes: &[u8],
        extension: &str,
        parse: impl Fn(&Path) -> Option<Reading>,
        cancel: &CancellationToken,
    ) -> Result<Reading, String> {
        let scratch_error = |error| format!("there is no scratch folder for documents.converter: {error}");
        let folder = tempfile::Builder::new().prefix("kongming-convert-").tempdir().map_err(scratch_error)?;
        let is_plain = !extension.is_empty() && extension.chars().all(char::is_alphanumeric);
        let name = if !is_plain { "input".to_owned() } else { format!("input.{extension}") };
        let input = folder.path().join(&name);
        std::fs::write(&input, bytes).map_err(scratch_error)?;

        let mut command = platform::script_command(&self.command_line, &name).map_err(|it| self.explain(it.into()))?;
        command.current_dir(folder.path());
        for variable in &self.hidden_variables {
            command.env_remove(variable);
        }
        let limits = Limits { time: self.timeout, memory_mib: None, output_mib: MAX_TEXT_MIB };
        let printed = limited::run(command, Vec::new(), &limits, cancel).map_err(|failure| self.explain(failure))?;

        // A command that writes files prints only its progress, so its files are tried before its output.
        let from_files =
            output_files(folder.path(), &input).into_iter().filter_map(|file| match &*kind::extension(&file) {
                "md" | "txt" => self.pages(&read_file(&file, MAX_TEXT_MIB).ok()?),
                _ => parse(&file),
            });
        let mut readings = from_files.chain(self.pages(&printed));
        readings
            .find(|reading| !reading.is_empty())
            .ok_or("documents.converter gave no text. Try its command on the file".into())
    }

    /// A form feed ends a page.
    fn pages(&self, bytes: &[u8]) -> Option<Reading> {
        if is_binary(bytes) {
            return None;
        }
        let text = self.decoder.decode(bytes);
        let text = text.trim_end_matches(['\n', '\r', ' ']);
        Some(if text.contains('\u{c}') { Reading::pages(text.split_terminator('\u{c}')) } else { Reading::whole(text) })
    }

    fn explain(&self, failure: Failure) -> String {
        let what = match failure {
            Failure::Io(error) => format!("did not run: {error}"),
            Failure::Cancelled => "was interrupted".to_owned(),
            Failure::TimedOut => {
                format!("took more than {} s. Raise documents.converter_timeout_seconds", self.timeout.as_secs_f64())
            }
            Failure::TooMuchOutput => format!("printed more than {MAX_TEXT_MIB} MiB"),
            Failure::Failed(status, stderr) if stderr.summary.is_empty() => format!("failed ({status})"),
            Failure::Failed(status, stderr) => format!("failed ({status}): {}", stderr.summary.trim_end_matches('.')),
        };
        format!("documents.converter {what}")
    }
}

/// The documents that the command left, Markdown first.
fn output_files(folder: &Path, input: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).build().flatten().take(10_000);
    let files =
        walk.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).map(|entry| entry.into_path());
    let mut files: Vec<_> = files.filter(|file| file != input && kind::is_prose(file)).collect();
    files.sort_by_key(|file| (kind::extension(file) != "md", file.clone()));
    files
}
