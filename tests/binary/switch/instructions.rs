//! Instructions in subfolders, imports, and rules that name paths.

use serde_json::json;

use super::survey;
use crate::support::*;
use crate::*;

fn read(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

#[test]
fn instructions_arrive_once_with_the_first_file_that_they_cover_and_keep_the_cache() {
    let rig = Rig::new();
    rig.put("api/agents.md", gbk("API-RULES 接口的规矩，请务必遵守\r\n"));
    rig.put("api/db/CLAUDE.md", "DB-RULES");
    rig.put("site/CLAUDE.md", "SITE-RULES");
    rig.put(".claude/rules/sql.md", "---\r\npaths:\r\n  - \"**/*.{sql,ddl}\"\r\n---\r\nSQL-RULES");
    rig.put(".claude/rules/top.md", "---\npaths: \"*.sql\"\n---\nTOP-RULES");
    rig.put(".cursor/rules/any.mdc", "---\ndescription:\nglobs: *.ts, *.sql\nalwaysApply: false\n---\nCURSOR-RULES");
    rig.put(".github/instructions/db.instructions.md", utf16("---\napplyTo: 'lib/**,api/db/**'\n---\nCOPILOT-RULES"));
    rig.put(".gitignore", "vendor/\n");
    rig.put("vendor/AGENTS.md", "STRANGERS-RULES");
    ["api/db/a.sql", "api/db/b.sql", "vendor/x"].iter().for_each(|name| drop(rig.put(name, "x\n")));

    let flags = ["--session-id", "s"];
    rig.task([read("site/none"), read("api/db/a.sql"), read("api/db/b.sql"), read("vendor/x"), say("ok")], &flags)
        .exits(0);
    rig.task([read("api/db/a.sql"), say("ok")], &flags).exits(0);
    let requests = rig.model.requests();
    assert_lacks!(requests[1].raw, "-RULES");
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
    let count = |name: &str| rig.model.last().raw.matches(&format!("{name}-RULES")).count();
    assert_eq!(
        ["API", "DB", "SQL", "CURSOR", "COPILOT", "SITE", "TOP", "STRANGERS"].map(count),
        [1, 1, 1, 1, 1, 0, 0, 0]
    );
    assert_has!(rig.model.last().raw, "接口的规矩");
    assert_has!(rig.pipe(&["cli", "--session-id", "s"], "/context\n").out, "~/work/api/db/CLAUDE.md");
}

#[test]
fn claudes_files_import_within_sentences_but_not_from_code_or_from_outside() {
    let rig = Rig::new();
    rig.put("AGENTS.md", "SHARED. See @big.txt for more.");
    rig.put("CLAUDE.md", "@AGENTS.md\nFollow @docs/a.md. 另见@docs/b.md的说明。Not `@c.md`, me@c.md or @../notes.md\n\n<!-- FOR-PEOPLE -->\n\n```\n@c.md\n```");
    for (name, text) in [("docs/a.md", "FIRST, and @deep.md"), ("docs/deep.md", "DEEP @a.md"), ("docs/b.md", "SECOND")]
    {
        rig.put(name, text);
    }
    ["c.md", "big.txt", "../notes.md"].iter().for_each(|name| drop(rig.put(name, format!("UNWANTED {name}"))));
    rig.task([say("ok")], &[]).exits(0);
    assert_has!(rig.model.last().raw, "SHARED", "FIRST", "DEEP", "SECOND");
    assert_lacks!(rig.model.last().raw, "UNWANTED", "FOR-PEOPLE");
    assert_has!(survey(&rig), "~/notes.md. No effect here");
}

#[test]
fn rules_for_every_file_are_in_the_prompt_once_and_the_others_are_accounted_for() {
    let rig = Rig::new();
    rig.put("AGENTS.md", "SAME-TEXT");
    rig.put("CLAUDE.md", "PASSED-OVER");
    rig.put(".github/copilot-instructions.md", "SAME-TEXT\n");
    rig.put("../.claude/rules/mine.md", "MY-RULE");
    rig.put("../.pi/agent/AGENTS.md", "MY-HABITS");
    rig.put(".cursor/rules/always.mdc", "---\nalwaysApply: true\n---\nALWAYS-RULE");
    rig.put(".cursor/rules/asked.mdc", "---\ndescription: When releasing\n---\nLATER-RULE");
    rig.put(".cursor/rules/manual.mdc", "MANUAL-RULE");
    rig.put(".env", "TOKEN=HIDDEN");
    std::os::unix::fs::symlink("../../.env", rig.work.join(".cursor/rules/link.mdc")).unwrap();
    rig.task([say("ok")], &[]).exits(0);
    let prompt = rig.model.last().raw;
    assert_has!(prompt, "MY-RULE", "MY-HABITS", "ALWAYS-RULE", "asked.mdc before such work: When releasing");
    assert_lacks!(prompt, "LATER-RULE", "MANUAL-RULE", "PASSED-OVER", "alwaysApply", "HIDDEN");
    assert_eq!(prompt.matches("SAME-TEXT").count(), 1);
    assert_has!(survey(&rig), "manual.mdc. No effect here", "CLAUDE.md. No effect here", "always.mdc: instructions");
    assert_has!(rig.pipe(&["cli"], "/context\n").out, "~/.claude/rules/mine.md");
}
