//! Finds the part of a Makefile on which some of its targets depend.

use std::collections::HashSet;

/// Make reads these variables itself.
const SPECIAL_VARIABLES: [&str; 3] = ["SHELL", "MAKEFLAGS", "PATH"];

/// A rule with its recipe, an assignment, or another line.
struct Item<'t> {
    /// The targets or the variable. An item without names, such as an `include`, always counts.
    names: Vec<&'t str>,
    lines: Vec<&'t str>,
}

/// The lines that making these targets may use.
pub fn lines_used_by<'t>(targets: &[&'t str], text: &'t str) -> Vec<&'t str> {
    let items = items(text);
    let mut wanted: HashSet<&str> = targets.iter().copied().chain(SPECIAL_VARIABLES).collect();
    let mut is_used = vec![false; items.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (item, is_used) in items.iter().zip(&mut is_used) {
            if !*is_used && (item.names.is_empty() || item.names.iter().any(|name| wanted.contains(name))) {
                wanted.extend(
                    item.lines
                        .iter()
                        .flat_map(|line| line.split(|it: char| it.is_whitespace() || "$(){}:;=@".contains(it))),
                );
                (*is_used, has_grown) = (true, true);
            }
        }
    }
    items.into_iter().zip(is_used).filter(|(_, is_used)| *is_used).flat_map(|(item, _)| item.lines).collect()
}

fn items(text: &str) -> Vec<Item<'_>> {
    let mut items: Vec<Item<'_>> = Vec::new();
    let mut goes_on = false;
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        match items.last_mut() {
            Some(item) if goes_on || line.starts_with('\t') => item.lines.push(line),
            _ => items.push(Item { names: names_defined_by(line), lines: vec![line] }),
        }
        goes_on = line.ends_with('\\');
    }
    items
}

fn names_defined_by(line: &str) -> Vec<&str> {
    let Some((start, _)) = line.split_once([':', '=']) else { return Vec::new() };
    let names: Vec<&str> = start.trim_end_matches(['?', '+']).split_whitespace().collect();
    // These apply without being named: exported variables, special targets such as `.IGNORE`, and patterns.
    let is_implicit =
        |name: &&str| *name == "export" || (name.starts_with('.') && *name != ".PHONY") || name.contains(['%', '$']);
    if names.iter().any(is_implicit) { Vec::new() } else { names }
}
