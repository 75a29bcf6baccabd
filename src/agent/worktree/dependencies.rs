//! Gives a copy of the workspace the packages that are installed in the original.
//!
//! A link to the whole folder would not do: an editable install, or a package of a monorepo, points back into the
//! workspace, so the tests would run the original's code. The copy therefore gets a folder of its own, in which each
//! package is a link and whatever points into the workspace points into the copy.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::system::fs::read_file;

/// Linux cuts a longer first line of a script.
const MAX_SHEBANG_BYTES: usize = 127;

/// Whether it is a Python virtual environment or a `node_modules`.
pub fn is_dependency_folder(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file()
}

/// Whether a file in `site-packages` may name the source folder of an editable install.
pub fn is_editable_install(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth")
        || name.ends_with(".egg-link")
        || (name.ends_with(".py") && (name.starts_with("__editable__") || name.starts_with("_editable_impl_")))
}

/// `folder` lies in the workspace `from`, whose copy is `to`.
pub fn link_dependencies(folder: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let counterpart = |path: &Path| path.strip_prefix(from).map_or(path.to_owned(), |inside| to.join(inside));
    let mut folders = vec![folder.to_owned()];
    while let Some(current) = folders.pop() {
        std::fs::create_dir_all(counterpart(&current))?;
        for entry in current.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            let copy = counterpart(&path);
            let kind = entry.file_type()?;
            let parts: PathBuf = path.strip_prefix(folder).unwrap_or(&path).to_owned();
            if is_left_out(&path) {
                continue;
            } else if kind.is_symlink() {
                symlink(counterpart(&path.read_link()?), copy)?;
            } else if kind.is_dir() && holds_packages(folder, &parts) {
                folders.push(path);
            } else if kind.is_file()
                && let Some(text) = relocated(&path, from, to)
            {
                std::fs::write(&copy, text)?;
                std::fs::set_permissions(&copy, entry.metadata()?.permissions())?;
            } else {
                symlink(&path, copy)?;
            }
        }
    }
    // A project that does not ignore this folder must not have its links committed.
    std::fs::write(counterpart(folder).join(".gitignore"), "*\n")
}

/// Tools write to these caches, so the copy makes its own.
fn is_left_out(path: &Path) -> bool {
    [".gitignore", "__pycache__", ".cache", ".vite", ".vite-temp", ".vitest"].iter().any(|name| path.ends_with(name))
}

/// Whether a folder holds packages or their scripts, and is not a package itself. `inside` starts at `top`.
fn holds_packages(top: &Path, inside: &Path) -> bool {
    let parts: Vec<&str> = inside.iter().filter_map(|part| part.to_str()).collect();
    if top.ends_with("node_modules") {
        return matches!(parts[..], [name] if name == ".bin" || name.starts_with('@'));
    }
    matches!(parts[..], ["bin"] | ["lib" | "lib64"] | ["lib" | "lib64", _] | ["lib" | "lib64", _, "site-packages"])
}

/// The text of a script or an editable install with the copy's path in place of the workspace's, if it is one.
fn relocated(file: &Path, from: &Path, to: &Path) -> Option<String> {
    let is_script = file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
    if !is_script && !is_editable_install(file) && !file.ends_with("pyvenv.cfg") {
        return None;
    }
    let text = String::from_utf8(read_file(file, 1).ok()?).ok()?;
    // The path must end there, or `/work/app` would also match `/work/app-tools`.
    let path = regex::Regex::new(&format!(r#"(?m){}([/'"\s:]|$)"#, regex::escape(from.to_str()?))).ok()?;
    let to = to.to_str()?;
    let text = path.replace_all(&text, |found: &regex::Captures<'_>| format!("{to}{}", &found[1])).into_owned();

    let Some((first_line, rest)) = text.split_once('\n') else { return Some(text) };
    match first_line.strip_prefix("#!").filter(|program| program.starts_with(to)) {
        // These three lines are a shell script that starts Python, and Python reads them as a string.
        Some(program) if to.contains(' ') || first_line.len() > MAX_SHEBANG_BYTES => {
            Some(format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n{rest}", shlex::try_quote(program).ok()?))
        }
        _ => Some(text),
    }
}
