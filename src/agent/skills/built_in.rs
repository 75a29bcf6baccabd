//! The skills that are compiled in. The two about kongming itself carry its manual, so they cannot drift.

/// Names and texts. The first is `SKILL.md`.
pub type Files = [(&'static str, &'static str)];

macro_rules! skill {
    ($name:literal $(, $file:literal)*) => {
        &[
            ("SKILL.md", include_str!(concat!("../../../skills/", $name, "/SKILL.md"))),
            $(($file, include_str!(concat!("../../../", $file)))),*
        ]
    };
}

pub const ALL: &[&Files] = &[
    skill!("code-review"),
    skill!("test-first"),
    skill!("build-product"),
    skill!("slides", "docs/slides.md"),
    skill!("write-skill", "docs/skills.md", "docs/skill-versions.md"),
    skill!(
        "config-management",
        "config/setting.yaml",
        "docs/settings.md",
        "docs/models.md",
        "docs/safety.md",
        "docs/sandbox.md",
        "docs/mcp.md",
        "docs/hooks.md",
        "docs/editors.md",
        "docs/schedules.md",
        "docs/sitian.md",
        "docs/web.md",
        "docs/team.md",
        "docs/cluster.md",
        "docs/chat-apps.md",
        "docs/memory.md",
        "docs/from-python.md"
    ),
    skill!(
        "codebase-overview",
        "README.md",
        "AGENTS.md",
        "docs/architecture.md",
        "docs/embedding.md",
        "docs/documents.md",
        "docs/search.md",
        "docs/slides.md",
        "docs/images.md",
        "docs/evals.md",
        "docs/chat.md",
        "docs/run.md",
        "docs/tools.md",
        "docs/repairs.md",
        "docs/sessions.md",
        "docs/formats.md",
        "docs/context.md",
        "docs/undo.md",
        "docs/skills.md",
        "docs/skill-versions.md",
        "docs/agents.md",
        "docs/workflows.md",
        "docs/performance.md"
    ),
];
