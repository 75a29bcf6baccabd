//! Prepares the tables and the manual that are compiled into the binary.

use std::env::var;
use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    convert_tables()?;
    list_manual()?;
    if var("CARGO_CFG_TARGET_OS")? == "windows" {
        link_for_windows(var("CARGO_CFG_TARGET_ENV")? == "msvc");
    }
    // A release holds the pages, and has to notice a new one.
    if var("PROFILE")? == "release" {
        println!("cargo::rerun-if-changed=web");
    }
    Ok(())
}

/// Writes each `config/*.yaml` as JSON, which parses many times faster; `text::built_in!` reads it.
fn convert_tables() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=config");
    for entry in std::fs::read_dir("config")? {
        let path = entry?.path();
        if let Some(name) = path.file_name().filter(|_| path.extension().is_some_and(|kind| kind == "yaml")) {
            let table: serde_json::Value = serde_yaml::from_str(&std::fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            std::fs::write(Path::new(&var("OUT_DIR")?).join(name).with_extension("json"), table.to_string())?;
        }
    }
    Ok(())
}

/// Writes the macro through which the built-in skills carry every page of the manual.
fn list_manual() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=docs");
    let mut pages = Vec::new();
    for folder in ["docs", "docs/how-to", "docs/reference"] {
        for entry in std::fs::read_dir(folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".md") {
                pages.push(format!("\"{folder}/{name}\""));
            }
        }
    }
    pages.sort();
    let pages = pages.join(", ");
    let text = format!("macro_rules! with_manual {{ ($($own:literal),*) => {{ skill!($($own),*, {pages}) }}; }}");
    Ok(std::fs::write(Path::new(&var("OUT_DIR")?).join("manual.rs"), text)?)
}

fn link_for_windows(is_msvc: bool) {
    // The main thread would get 1 or 2 MiB. The futures of a run need more, and parsers recurse.
    println!("cargo::rustc-link-arg={}{}", if is_msvc { "/STACK:" } else { "-Wl,--stack," }, 48 << 20);
    // The GNU linker takes the sections in which features register themselves for unused, and would drop them.
    if !is_msvc {
        println!("cargo::rustc-link-arg=-Wl,--no-gc-sections");
    }
}
