//! Keeps a write from replacing content that the model has not seen, and tells it what has changed since it looked.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::ToolEnvironment;
use super::change::{Original, has_source};
use super::notebook::Notebook;
use crate::kernel::{FileView, SecretFilter, SeenFiles, ToolContext, ViewSource};
use crate::system::text::{clip, sha256, unified_diff};

/// No window holds a larger file, so nothing is noted of reading one.
pub const MAX_SEEN_MIB: u64 = 4;
const MAX_KEPT_BYTES: usize = 1 << 20;
const MAX_DIFF_BYTES: usize = 4000;

/// The latest contents that models have seen, by their digests, the newest last.
#[derive(Default)]
pub struct RecentContents(Mutex<VecDeque<(String, Vec<u8>)>>);

impl RecentContents {
    /// What a result shows of a file. The content is kept for a while, to compare with later.
    pub fn view(&self, path: &Path, content: &[u8], source: ViewSource) -> FileView {
        let view = FileView::new(path, content, source);
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|(digest, _)| *digest != view.sha256);
        kept.extend((content.len() <= MAX_KEPT_BYTES).then(|| (view.sha256.clone(), content.to_vec())));
        while kept.iter().map(|(digest, content)| digest.len() + content.len()).sum::<usize>() > MAX_KEPT_BYTES {
            kept.pop_front();
        }
        view
    }

    fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().find(|(known, _)| known == digest).map(|(_, content)| content.clone())
    }
}

/// What the model of one call knows of files.
pub struct Knowledge {
    seen: Arc<SeenFiles>,
    is_secret: SecretFilter,
}

impl Knowledge {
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
        let (shown, version) = (environment.show(path), self.seen.version(path));
        let lines_seen = version.filter(|version| version.sha256 == sha256(present)).map(|version| version.lines);
        let text = || environment.decoder.decode(present);
        if lines_seen == Some(None)
            || present.trim_ascii().is_empty()
            || self.seen.was_attached(&text())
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
        let raw = if has_source(path) { " with raw=true" } else { "" };
        let way_out =
            format!("Nothing was written. Read it with read_file{raw} and then write again, or use edit_file.");
        Err(match (version, lines_seen.flatten()) {
            (None, _) => format!("{shown} exists, and you have not seen what it holds. {way_out}"),
            (_, Some(0)) => format!("You have seen only a part of {shown}, and would replace all of it. {way_out}"),
            (_, Some(lines)) => format!(
                "You have seen only a part of {shown}, and would replace all of it. Nothing was written. Use edit_file, or first read on from offset={}.",
                lines + 1
            ),
            _ if (self.is_secret)(path) => format!("{shown} has changed since you saw it. {way_out}"),
            (Some(version), None) => {
                let (heading, diff) = match environment.recent.get(&version.sha256) {
                    Some(earlier) => ("What has changed", unified_diff(&environment.decoder.decode(&earlier), &text())),
                    None => ("What it holds now, beside your content", unified_diff(new_text, &text())),
                };
                // Redacted before it is cut, or half a key could stay.
                let diff = environment.redactor.redact(diff);
                let cut = if diff.len() > MAX_DIFF_BYTES { "\n[The rest is cut.]" } else { "" };
                let diff = clip(&diff, MAX_DIFF_BYTES);
                format!("{shown} has changed since you saw it; keep those changes. {way_out}\n{heading}:\n{diff}{cut}")
            }
        })
    }
}
