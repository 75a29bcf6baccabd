//! Keeps a write from replacing content that the model has not seen, and tells it what has changed since it looked.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::ToolEnvironment;
use super::change::{Original, has_raw_form};
use super::notebook::Notebook;
use crate::kernel::{SecretFilter, SeenFiles, ToolContext};
use crate::system::text::{clip, sha256, unified_diff};

/// A larger file fits in no context window, so reading one is not recorded.
pub const MAX_SEEN_MIB: u64 = 4;
const MAX_DIFF_BYTES: usize = 4000;

/// What the model that made a call has seen of files.
pub struct SeenFileGuard {
    seen: Arc<SeenFiles>,
    is_secret: SecretFilter,
}

impl SeenFileGuard {
    pub fn of(context: &ToolContext) -> Self {
        Self { seen: context.seen.clone(), is_secret: context.secret_filter() }
    }

    /// The digests of the notebook's cells that the model has seen.
    pub fn cells(
        &self,
        environment: &ToolEnvironment,
        path: &Path,
        original: &Original,
        notebook: &Notebook<'_>,
    ) -> HashSet<String> {
        let mut cells = self.seen.cells(path);
        if self.ensure_seen(environment, path, &original.bytes, "").is_ok() {
            cells.extend(notebook.digests(None));
        }
        cells
    }

    /// Refuses to put `new_text` in place of `present`, unless the model has seen all of that.
    pub fn ensure_seen(
        &self,
        environment: &ToolEnvironment,
        path: &Path,
        present: &[u8],
        new_text: &str,
    ) -> Result<(), String> {
        let shown = environment.show(path);
        let version = self.seen.version(path);
        // `None` if the model has not seen the present content, and `Some(None)` if it has seen every line of it.
        let lines_seen = version.filter(|version| version.sha256 == sha256(present)).map(|version| version.lines);
        if lines_seen == Some(None)
            || present.trim_ascii().is_empty()
            || self.seen.was_attached(&environment.decoder.decode(present))
            || environment.is_scripted
        {
            return Ok(());
        }

        if present.len() as u64 > MAX_SEEN_MIB << 20
            || present.split(|&byte| byte == b'\n').any(|line| line.len() >= environment.page_bytes)
        {
            return Err(format!(
                "{shown} exists, and it or one of its lines is too long to be read whole. Nothing was written. Use edit_file, or replace it with run_shell."
            ));
        }
        if self.seen.has_unread_page(path) {
            return Err(format!(
                "You wrote this before you had seen {shown}. Nothing was written. If it is still right now that you have read the file, write it again."
            ));
        }

        let raw = if has_raw_form(path) { " with raw=true" } else { "" };
        let advice =
            format!("Nothing was written. Read it with read_file{raw} and then write again, or use edit_file.");
        Err(match (version, lines_seen.flatten()) {
            (None, _) => format!("{shown} exists, and you have not seen what it holds. {advice}"),
            (_, Some(0)) => format!("You have seen only a part of {shown}, and would replace all of it. {advice}"),
            (_, Some(lines)) => format!(
                "You have seen only a part of {shown}, and would replace all of it. Nothing was written. Use edit_file, or first read on from offset={}.",
                lines + 1
            ),
            _ if (self.is_secret)(path) => format!("{shown} has changed since you saw it. {advice}"),
            (Some(version), None) => {
                let diff = diff_since(environment, &version.sha256, present, new_text);
                format!("{shown} has changed since you saw it; keep those changes. {advice}\n{diff}")
            }
        })
    }
}

/// Compares the present content with what the model saw. If that is no longer cached, it compares with `new_text`.
fn diff_since(environment: &ToolEnvironment, seen_digest: &str, present: &[u8], new_text: &str) -> String {
    let present = environment.decoder.decode(present);
    let (heading, diff) = match environment.recent.get(seen_digest) {
        Some(earlier) => ("What has changed", unified_diff(&environment.decoder.decode(&earlier), &present)),
        None => ("What it holds now, beside your content", unified_diff(new_text, &present)),
    };

    // The diff is redacted before it is cut, because half a key would no longer be recognised.
    let diff = environment.redactor.redact(diff);
    let cut = if diff.len() > MAX_DIFF_BYTES { "\n[The rest is cut.]" } else { "" };
    let diff = clip(&diff, MAX_DIFF_BYTES);
    format!("{heading}:\n{diff}{cut}")
}
