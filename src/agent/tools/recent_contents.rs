//! Caches the file contents that models saw last, so that a refused write can show what has changed since.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::kernel::{FileView, ViewSource};

const MAX_KEPT_BYTES: usize = 1 << 20;

/// Pairs of a digest and a content, the newest last.
#[derive(Default)]
pub struct RecentContents(Mutex<VecDeque<(String, Vec<u8>)>>);

impl RecentContents {
    /// Describes what a tool's result shows of a file, and caches the content.
    pub fn view(&self, path: &Path, content: &[u8], source: ViewSource) -> FileView {
        let view = FileView::new(path, content, source);
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|(digest, _)| *digest != view.sha256);
        if content.len() <= MAX_KEPT_BYTES {
            kept.push_back((view.sha256.clone(), content.to_vec()));
        }
        while kept.iter().map(|(digest, content)| digest.len() + content.len()).sum::<usize>() > MAX_KEPT_BYTES {
            kept.pop_front();
        }
        view
    }

    pub(super) fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().find(|(known, _)| known == digest).map(|(_, content)| content.clone())
    }
}
