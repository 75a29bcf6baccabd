//! What `glob` and `grep` share: a walk that can be interrupted, and patterns for its files.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use tokio_util::sync::CancellationToken;

use crate::kernel::ToolOutput;

pub fn files<'a>(root: &Path, cancel: &'a CancellationToken) -> impl Iterator<Item = PathBuf> + use<'a> {
    crate::system::fs::walk(root).take_while(|_| !cancel.is_cancelled())
}

/// Matches paths relative to the search's root. A pattern with no slash matches at any depth. Brackets
/// are a set of characters or, as in `app/[lang]/page.tsx`, part of a name: a file matches either way.
pub fn matcher(pattern: &str) -> Result<GlobSet, String> {
    let anchored =
        if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
    let literal =
        |part: &str| if part.contains(']') { part.replace('[', "\\[").replace(']', "\\]") } else { part.to_owned() };
    let (folders, name) = anchored.split_at(anchored.rfind('/').map_or(0, |slash| slash + 1));
    let readings = [anchored.clone(), literal(folders) + name, literal(&anchored)];
    let [written, others @ ..] = readings.map(|reading| GlobBuilder::new(&reading).literal_separator(true).build());
    let others: Vec<Glob> = others.into_iter().flatten().filter(|other| written.as_ref() != Ok(other)).collect();
    let set = match written {
        Err(error) if others.is_empty() => Err(error),
        written => GlobSet::new(written.into_iter().chain(others)),
    };
    set.map_err(|error| format!("Bad glob: {}. Write it like src/**/*.rs or *.{{md,txt}}.", error.kind()))
}

/// An interrupted walk must not pass for one that found nothing more.
pub fn unless_interrupted(result: String, cancel: &CancellationToken) -> Result<ToolOutput, String> {
    if cancel.is_cancelled() { Err("The user interrupted the search.".to_owned()) } else { Ok(result.into()) }
}
