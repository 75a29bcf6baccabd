//! Holds the modules to the map in `docs/architecture.md`.

use std::path::Path;

#[test]
fn the_kernel_knows_no_http_sql_file_or_terminal() {
    let files = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/kernel")).flatten();
    for file in files.filter(|file| file.path().is_file()) {
        let source = std::fs::read_to_string(file.path()).unwrap();
        crate::assert_lacks!(source, "reqwest", "rusqlite", "std::fs", "crossterm", "std::io");
    }
}
