//! The environment variables that make a command in a copy of the workspace use the copy's code.

use std::path::{Path, PathBuf};

use super::dependencies::is_editable_install;
use crate::system::fs::read_file;
use crate::system::text::Decoder;

/// Variables that hold a path or a list of them, which may lead into the workspace.
const PATH_VARIABLES: [&str; 4] = ["PATH", "VIRTUAL_ENV", "NODE_PATH", "PYTHONPATH"];

pub fn variables(workspace: &Path, copy: &Path) -> Vec<(String, String)> {
    let in_copy = |path: &Path| {
        let moved = copy.join(path.strip_prefix(workspace).ok()?);
        moved.exists().then(|| moved.components().collect::<PathBuf>())
    };

    let mut variables = Vec::new();
    for name in PATH_VARIABLES {
        let given = paths_in(name);
        let mut paths: Vec<PathBuf> = given.iter().map(|path| in_copy(path).unwrap_or(path.clone())).collect();
        // Python looks here before it looks at an editable install in an environment outside the workspace.
        if name == "PYTHONPATH" {
            paths.extend(editable_sources(workspace).iter().filter_map(|source| in_copy(source)));
            paths.dedup();
        }
        if paths != given
            && let Ok(joined) = std::env::join_paths(paths)
        {
            variables.push((name.to_owned(), joined.to_string_lossy().into_owned()));
        }
    }
    // Cargo would take the workspace's build for the copy's if they shared a folder.
    if copy.join("Cargo.toml").exists() {
        variables.push(("CARGO_TARGET_DIR".to_owned(), copy.join("target").display().to_string()));
    }
    variables
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    std::env::var_os(variable).map(|value| std::env::split_paths(&value).collect()).unwrap_or_default()
}

/// The folders from which Python imports the workspace's packages. The files are read and no Python is started, since
/// that would run the environment's code outside the sandbox.
fn editable_sources(workspace: &Path) -> Vec<PathBuf> {
    let mut prefixes: Vec<PathBuf> = paths_in("PATH").iter().filter_map(|bin| Some(bin.parent()?.to_owned())).collect();
    prefixes.extend(paths_in("VIRTUAL_ENV").into_iter().chain(paths_in("CONDA_PREFIX")));
    prefixes.extend([".venv", "venv"].map(|name| workspace.join(name)));
    prefixes.extend(std::env::home_dir().map(|home| home.join(".local")));
    // The programs of pyenv are scripts that lead to one of its versions.
    let of_pyenv: Vec<PathBuf> = prefixes.iter().flat_map(|prefix| entries(&prefix.join("versions"))).collect();
    prefixes.extend(of_pyenv);
    prefixes.sort_unstable();
    prefixes.dedup();

    let pythons = prefixes.iter().flat_map(|prefix| entries(&prefix.join("lib")));
    let pythons =
        pythons.filter(|folder| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python")));
    let sites = pythons.flat_map(|folder| ["site-packages", "dist-packages"].map(|name| folder.join(name)));
    // On Windows, the folder is named for no version, and a Python outside a venv has its programs at its top.
    let of_windows = prefixes.iter().cloned().chain(paths_in("PATH")).map(|prefix| prefix.join("Lib/site-packages"));
    let sites = sites.chain(of_windows.filter(|_| crate::system::platform::IS_WINDOWS));
    let mut sources = Vec::new();
    for file in sites.flat_map(|site| entries(&site)).filter(|file| is_editable_install(file)) {
        let Ok(bytes) = read_file(&file, 1) else { continue };
        let text = Decoder::default().decode(&bytes);
        if file.extension().is_some_and(|kind| kind == "py") {
            // A finder maps each package to its own folder, and Python needs the folder above that.
            let mapping = text.lines().filter(|line| line.starts_with("MAPPING") || line.contains("map_module"));
            let packages = mapping.flat_map(|line| line.split(['\'', '"']));
            sources.extend(packages.filter_map(|package| Some(Path::new(package).parent()?.to_owned())));
        } else {
            sources.extend(text.lines().map(PathBuf::from));
        }
    }
    sources.retain(|source| source.starts_with(workspace));
    sources
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
