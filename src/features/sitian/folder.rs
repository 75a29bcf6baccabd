//! Scans a folder for the files that changed recently, and for the unchecked checklist items in them.

use std::io::Read;
use std::path::Path;

use super::finding::{Cause, Finding, abbreviate_list};
use super::logs::recent_files;
use super::source::Source;
use crate::system::text::Decoder;

const CHECKLIST_BYTES: u64 = 256 << 10;

/// Files in `output_folder` are skipped, because Sitian's own output changes at every scan.
pub fn findings(
    source: &Source,
    since_ms: u64,
    output_folder: &Path,
    decoder: Decoder,
) -> Result<Vec<Finding>, String> {
    let is_wanted = source.filter()?;
    let project = source.path.display().to_string();
    let name = |path: &Path| path.strip_prefix(&source.path).unwrap_or(path).to_owned();
    let walk = crate::system::fs::walker(&source.path).hidden(true).build();
    let mut files = recent_files(walk, since_ms, |path| !path.starts_with(output_folder) && is_wanted(&name(path)));
    files.truncate(source.top_n());

    let mut found = Vec::new();
    for (path, stamp) in &files {
        let open = unchecked_items(path, decoder);
        if let Some(first) = open.first() {
            found.push(Finding {
                cause: Cause::Plan,
                place: path.display().to_string(),
                project: project.clone(),
                subject: format!("{first} ({})", name(path).display()),
                evidence: open,
                thread_id: None,
                at_ms: stamp.at_ms,
            });
        }
    }

    if let Some((_, latest)) = files.first() {
        let names: Vec<String> = files.iter().map(|(path, _)| name(path).display().to_string()).collect();
        let evidence = names.iter().zip(&files).map(|(name, (_, stamp))| format!("{name} ({} B)", stamp.size));
        found.push(Finding {
            place: format!("{project}/"),
            project,
            subject: abbreviate_list(&names),
            evidence: evidence.collect(),
            at_ms: latest.at_ms,
            ..Finding::default()
        });
    }
    Ok(found)
}

fn unchecked_items(path: &Path, decoder: Decoder) -> Vec<String> {
    let mut bytes = Vec::new();
    let is_text =
        path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("md") || kind.eq_ignore_ascii_case("txt"));
    if is_text && let Ok(file) = crate::system::fs::open_regular(path) {
        let _ = file.take(CHECKLIST_BYTES).read_to_end(&mut bytes);
    }

    let text = decoder.decode(&bytes);
    let boxes = text.lines().filter_map(|line| line.trim().strip_prefix(['-', '*'])?.strip_prefix(" [ ] "));
    boxes.map(str::to_owned).collect()
}
