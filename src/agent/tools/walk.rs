//! What `glob` and `grep` share: a walk that can be interrupted, and patterns for its files.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use tokio_util::sync::CancellationToken;

use crate::kernel::ToolOutput;
use crate::system::platform;

pub fn files<'a>(root: &Path, cancel: &'a CancellationToken) -> impl Iterator<Item = PathBuf> + use<'a> {
    crate::system::fs::walk(root).take_while(|_| !cancel.is_cancelled())
}

/// Matches paths relative to the search's root. A pattern with no slash matches at any depth. Brackets
/// are a set of characters or, as in `app/[lang]/page.tsx`, part of a name: a file matches either way.
pub fn matcher(pattern: &str) -> Result<GlobSet, String> {
    let pattern = &*platform::with_slashes(pattern);
    let anchored =
        if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
    let (folders, name) = anchored.split_at(anchored.rfind('/').map_or(0, |slash| slash + 1));

    let variants = [anchored.clone(), escape_brackets(folders) + name, escape_brackets(&anchored)];
    let [written, others @ ..] = variants.map(|variant| GlobBuilder::new(&variant).literal_separator(true).build());
    let others: Vec<Glob> = others.into_iter().flatten().filter(|other| written.as_ref() != Ok(other)).collect();
    let set = match written {
        Err(error) if others.is_empty() => Err(error),
        written => GlobSet::new(written.into_iter().chain(others)),
    };
    set.map_err(|error| format!("Bad glob: {}. Write it like src/**/*.rs or *.{{md,txt}}.", error.kind()))
}

fn escape_brackets(part: &str) -> String {
    if part.contains(']') { part.replace('[', "\\[").replace(']', "\\]") } else { part.to_owned() }
}

/// An interrupted walk is an error, or the model would take its partial result for a complete one.
pub fn unless_interrupted(result: String, cancel: &CancellationToken) -> Result<ToolOutput, String> {
    if cancel.is_cancelled() { Err("The user interrupted the search.".to_owned()) } else { Ok(result.into()) }
}
