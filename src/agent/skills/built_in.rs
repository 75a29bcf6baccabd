//! The skills that are compiled in. Those about kongming itself carry its manual, so they cannot drift from it.

/// The name and text of each of a skill's files. The first is `SKILL.md`.
pub type Files = [(&'static str, &'static str)];

macro_rules! skill {
    ($name:literal $(, $file:literal)*) => {
        &[
            ("SKILL.md", include_str!(concat!("../../../skills/", $name, "/SKILL.md"))),
            $(($file, include_str!(concat!("../../../", $file)))),*
        ]
    };
}

// `build.rs` writes `with_manual!`, which is `skill!` with every page under `docs/` added.
include!(concat!(env!("OUT_DIR"), "/manual.rs"));

pub const ALL: &[&Files] = &[
    skill!("code-review"),
    skill!("test-first"),
    skill!("build-product"),
    skill!("slides", "docs/reference/slides.md", "docs/how-to/make-slides.md"),
    skill!(
        "write-skill",
        "docs/reference/skills.md",
        "docs/reference/skill-versions.md",
        "docs/how-to/write-a-skill.md"
    ),
    with_manual!("config-management", "config/setting.yaml"),
    with_manual!("codebase-overview", "README.md", "AGENTS.md"),
];
