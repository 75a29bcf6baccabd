//! A step of `scripts/build-dist`: runs a typical task, and writes a linker script that lists the functions and
//! constants it used.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stdout, clippy::disallowed_methods)]

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod list;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod sections;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[path = "../../tests/support/mod.rs"]
mod support;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod trace;

fn main() {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    {
        let argument = |position| {
            std::env::args()
                .nth(position)
                .expect("name a binary with symbols, its object file, and the script to write")
        };
        list::write_script(&argument(1), &argument(2), &argument(3));
    }
}
