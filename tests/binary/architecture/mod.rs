//! Holds the source to the map in `docs/architecture.md`.

mod imports;

use std::collections::BTreeSet;

use imports::{Graph, SOURCE};

/// From the top down. A layer may import only those after it.
const LAYERS: [&str; 7] = ["hosts", "features", "conversation", "agent", "config", "kernel", "system"];

/// Hosts that start other hosts, or build on them.
const HOSTS_OF_HOSTS: [&str; 2] = ["cli", "daemon"];

fn folder(file: &str, depth: usize) -> &str {
    file.split('/').nth(depth).unwrap_or_default()
}

#[test]
fn the_layers_are_the_only_folders() {
    let folders = std::fs::read_dir(SOURCE).unwrap().flatten().filter(|entry| entry.path().is_dir());
    let folders: BTreeSet<String> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(folders, LAYERS.map(str::to_owned).into());
}

#[test]
fn imports_point_down() {
    let height = |file: &str| LAYERS.iter().position(|layer| *layer == folder(file, 0));
    let graph = Graph::read();
    let upwards: Vec<_> = graph.edges().filter(|(from, to)| height(to) < height(from)).collect();
    assert!(upwards.is_empty(), "{upwards:#?}");
}

#[test]
fn nothing_outside_a_feature_names_it() {
    let graph = Graph::read();
    let into_a_feature = graph.edges().filter(|(_, to)| folder(to, 0) == "features" && folder(to, 1) != "support");
    let from_outside: Vec<_> = into_a_feature
        .filter(|(from, to)| folder(from, 0) != "features" || folder(from, 1) != folder(to, 1))
        .filter(|(from, _)| *from != "fuzz.rs")
        .collect();
    assert!(from_outside.is_empty(), "{from_outside:#?}");
}

#[test]
fn a_host_knows_no_other_host_and_builds_no_agent() {
    let graph = Graph::read();
    let of_hosts =
        graph.edges().filter(|(from, _)| folder(from, 0) == "hosts" && !HOSTS_OF_HOSTS.contains(&folder(from, 1)));
    let wrong: Vec<_> = of_hosts
        .filter(|(from, to)| {
            (folder(to, 0) == "hosts" && folder(to, 1) != folder(from, 1)) || *to == "agent/instance.rs"
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = Graph::read().circles();
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn the_kernel_and_the_conversation_know_no_http_or_terminal() {
    for file in Graph::read().files() {
        let source = std::fs::read_to_string(format!("{SOURCE}/{file}")).unwrap();
        match folder(file, 0) {
            "kernel" => crate::assert_lacks!(source, "reqwest", "rusqlite", "std::fs", "crossterm", "std::io"),
            "conversation" => crate::assert_lacks!(source, "reqwest", "axum", "crossterm", "console::"),
            _ => {}
        }
    }
}

#[test]
fn only_the_platform_module_knows_the_platform() {
    // The Linux sandbox and a team exist on one system only, so they have no second side.
    const ALLOWED: [&str; 4] = ["system/platform", "system/process/sandbox", "hosts/web/team", "lib.rs"];
    let names_platform = regex::Regex::new(
        r#"os::(unix|windows|fd)|::unix::|Unix(Stream|Listener)|rustix|libc::|windows_sys|target_os|cfg!?\((not\()?(unix|windows)"#,
    )
    .unwrap();
    let files = ignore::Walk::new(SOURCE).flatten().map(ignore::DirEntry::into_path);
    let wrong: Vec<_> = files
        .filter(|file| !ALLOWED.iter().any(|allowed| file.strip_prefix(SOURCE).unwrap().starts_with(allowed)))
        .filter(|file| std::fs::read_to_string(file).is_ok_and(|source| names_platform.is_match(&source)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
