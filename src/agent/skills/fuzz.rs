//! Fuzz target: any bytes as a `SKILL.md`, whose front matter is also that of a role.

use std::sync::LazyLock;

use super::{Place, Skill, Source, is_name};
use crate::system::text::Decoder;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::TempDir::with_prefix("skill").unwrap());

pub fn file(bytes: &[u8]) {
    std::fs::write(FOLDER.path().join(super::skill::FILE), bytes).unwrap();
    let Ok(skill) = Skill::read(&Place::Folder(FOLDER.path().into()), Source::Home, Decoder::default()).unwrap() else {
        return;
    };
    assert!(is_name(&skill.name) && !skill.description.contains('\n') && skill.description.chars().count() <= 1025);
    assert!(skill.body("ARGUMENT", "session").ok().is_none_or(|body| body.contains("ARGUMENT")));
}
