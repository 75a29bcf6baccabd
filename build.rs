//! Steps that make start-up quicker and smaller.

use std::env::var;
use std::error::Error;
use std::path::Path;

const SCRIPT: &str = "scripts/hot-code.ld";
/// Keeps one of the functions that have the same code. GNU ld does not know it.
const FOLD: &str = "-Wl,--icf=all";

fn main() -> Result<(), Box<dyn Error>> {
    convert_tables()?;
    list_manual()?;
    gather_hot_code();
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

/// Has the linker put the code and data that a run uses side by side. The kernel maps a file in large
/// blocks, so when they are scattered most of the binary is resident. `make hot-code` renews the list;
/// a stale one costs memory and nothing else.
fn gather_hot_code() {
    println!("cargo::rerun-if-changed={SCRIPT}");
    // Other linkers, such as mold, do not take this kind of script.
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let has_own_linker = var("RUSTC_LINKER").is_ok() || flags.contains("link");
    let is_suited = var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu")
        && var("PROFILE").is_ok_and(|profile| profile == "release");
    if let (true, Ok(root)) = (is_suited && !has_own_linker, var("CARGO_MANIFEST_DIR")) {
        println!("cargo::rustc-link-arg-bins=-T{root}/{SCRIPT}");
        // The loader reads every relocation at start-up; packed, they take far less room.
        if var("HOST") == var("TARGET") && glibc_minor_version().is_some_and(|minor| minor >= 36) {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
        if linker_takes(FOLD) {
            println!("cargo::rustc-link-arg-bins={FOLD}");
        }
    }
}

fn glibc_minor_version() -> Option<u32> {
    let output = std::process::Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    String::from_utf8(output.stdout).ok()?.trim().strip_prefix("glibc 2.")?.parse().ok()
}

fn linker_takes(argument: &str) -> bool {
    let link = || -> Result<bool, Box<dyn Error>> {
        let folder = var("OUT_DIR")?;
        std::fs::write(Path::new(&folder).join("probe.rs"), "fn main() {}")?;
        let arguments = ["probe.rs", "--target", &var("TARGET")?, &format!("-Clink-arg={argument}")];
        Ok(std::process::Command::new(var("RUSTC")?).args(arguments).current_dir(folder).output()?.status.success())
    };
    link().unwrap_or(false)
}
