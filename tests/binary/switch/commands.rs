//! Custom slash commands, and other agents' sub-agents as roles.

use serde_json::json;

use super::{survey, trust};
use crate::support::*;
use crate::*;

fn asked(rig: &Rig, line: &str, flags: &[&str]) -> String {
    rig.model.script([say("ok")]);
    rig.run(&[&["run", line], flags].concat()).exits(0);
    rig.model.last().asked().concat()
}

#[test]
fn each_agents_placeholders_mean_what_they_do_there() {
    let cases = [
        (".claude/commands/a.md", "<$ARGUMENTS[1]|$0|$2|\\$1>", "/a x 'y z'", "<y z|x|$2|$1>"),
        (".claude/commands/git/old.md", "<$1|$2|$HOME>", "/git:old #12 don", "<#12|don|$HOME>"),
        (".claude/commands/named.md", "---\narguments: [from, to]\n---\n<$to $from>", "/named 甲　乙", "<乙 甲>"),
        ("../.claude/commands/all.md", "<$ARGUMENTS>", "/all don't $1 !`ls`", "<don't $1 !`ls`>"),
        (".claude/commands/code-review.MD", "Mine.", "/code-review src", "Mine.\n\nARGUMENTS: src"),
        ("../.codex/prompts/p.md", "<$1|$FILE|$$|$9>", "/prompts:p x FILE=\"a b\"", "<x|a b|$|>"),
        (".opencode/command/o.md", "<$1|$2>", "/o x y z", "<x|y z>"),
        (".claude/skills/s/SKILL.md", "<$ARGUMENTS[1]|$1>", "/s x y", "<y|$1>"),
    ];
    let rig = Rig::new();
    for (file, template, line, expected) in cases {
        rig.put(file, utf16(&template.replace('\n', "\r\n")));
        assert_has!(asked(&rig, line, &[]), expected);
    }
    assert_has!(asked(&rig, "/old 7", &[]), "<7|$2|");
}

#[test]
fn a_shell_line_passes_the_gate_and_takes_arguments_as_text() {
    let rig = Rig::new();
    let template = "---\nallowed-tools: Bash(sh show.sh:*)\n---\nA: !`sh show.sh $ARGUMENTS` B:\n```!\nsh show.sh \"$1\" '$1'\n```\nSee @a.txt, @../b.txt.";
    rig.put(".claude/commands/c.md", template);
    rig.put("show.sh", "printf '[%s]' \"$@\"");
    rig.put("a.txt", "ATTACHED");
    rig.put("../b.txt", "OUTSIDE");
    let line = "/c \"it's $(touch made)\" ';' touch made";
    assert!(rig.run(&["run", line]).says("needs approval").code != Some(0));
    assert_eq!(rig.model.count(), 0);

    trust(&rig);
    let message = asked(&rig, line, &[]);
    assert_has!(
        message,
        "[it's $(touch made)][;][touch][made]",
        "[it's $(touch made)][it's $(touch made)]",
        "ATTACHED"
    );
    assert!(message.find("[;]") < message.find(" B:") && !message.contains("OUTSIDE") && !rig.has("made"));

    rig.put("show.sh", "echo broken; exit 1");
    rig.run(&["run", "/c"]).exits(1).says("broken");
    assert_eq!(rig.model.count(), 1);
}

#[test]
fn a_command_is_in_the_menu_and_the_doctor_says_what_has_no_effect() {
    let rig = Rig::new();
    rig.put(".claude/commands/triage.md", "---\ndescription: Sort a ticket\nmodel: opus\n---\nTRIAGE-TEXT");
    rig.put(".claude/commands/status.md", "Mine.");
    rig.put(".claude/commands/broken.md", "---\ndescription: x\n");
    rig.model.script([say("sorted")]);
    Terminal::chat(&rig, "").write("/tri").see("Sort a ticket").enter("age now").see("sorted");
    assert_has!(rig.model.last().raw, "TRIAGE-TEXT");
    assert_has!(
        survey(&rig),
        "the command /triage. No effect here: model",
        "there is another /status",
        "no closing ---"
    );
}

#[test]
fn an_agent_of_opencode_is_a_role_without_the_tools_that_it_is_denied() {
    let rig = Rig::new();
    rig.put(
        ".opencode/agent/audit.md",
        "---\ndescription: Audits\ntemperature: 0.1\npermission:\n  edit: deny\n  bash: {\"*\": deny}\n---\nAUDIT",
    );
    let role = rig.run(&["agents", "show", "audit", "--json"]).exits(0).json();
    assert_eq!(role["denied_tools"], json!(["edit_file", "write_file", "run_shell"]));
    assert_has!(survey(&rig), "the role audit. No effect here: temperature");
}
