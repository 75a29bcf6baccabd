//! Mentions of lines and folders, and a picture from the clipboard.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;
use crate::*;

#[test]
fn a_mention_attaches_lines_or_a_listing_and_says_what_it_cannot() {
    let rig = Rig::new();
    let text: String = (1..=50).map(|number| format!("第{number}行的内容\r\n")).collect();
    rig.put("说明 书.txt", gbk(&text));
    rig.put("a.csv", utf16(&text));
    for name in ["src/one.rs", "src/deep/two.rs", "src/.env"] {
        rig.put(name, "CONTENT");
    }
    let cases = [
        ("see @\"说明 书.txt\":10-11, please", "as=\"lines 10 to 11 of 50\">\n第10行的内容\n第11行的内容\n</file>"),
        ("看看@a.csv：7行", "as=\"lines 7 to 7 of 50\">\n第7行的内容\n</file>"),
        ("@a.csv#L50-L99 too", "as=\"lines 50 to 50 of 50\">\n第50行的内容\n</file>"),
        ("@a.csv:49..50 and", "as=\"lines 49 to 50 of 50\">\n第49行的内容\n第50行的内容\n</file>"),
        ("看看@src/one.rs：3个问题", "one.rs\">\nCONTENT\n</file>"),
        ("看看@src/，然后修bug", "listing\">\ndeep/\none.rs\n</file>"),
        ("ask @src about @src/typo.rs now", "@src/typo.rs now"),
    ];
    let terminal = Terminal::chat(&rig, "");
    for (position, (line, attached)) in cases.into_iter().enumerate() {
        let answer = format!("answer-{position}");
        rig.model.script([say(&answer)]);
        terminal.enter(&format!("{line} ")).see(&answer).idle();
        let asked = rig.model.last().asked().pop().unwrap();
        assert!(asked.trim_end().ends_with(attached), "{asked}");
    }
    terminal.enter("@a.csv:60-70 ").see("it has the lines 1 to 50, and not 60 to 70");
    assert_eq!(rig.model.count(), 7);
}

#[test]
fn control_v_attaches_the_clipboards_picture_and_leaves_no_file() {
    let mut rig = Rig::new();
    let program = rig.put("../bin/wl-paste", "#!/bin/sh\ncat \"$HOME/clipboard\"\n");
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    rig.set("PATH", &format!("{}:{}", rig.user.join("bin").display(), rig.env["PATH"]));
    rig.set("WAYLAND_DISPLAY", "none");
    rig.put("../clipboard", "only text");
    rig.model.script([say("seen")]);
    let terminal = Terminal::chat(&rig, "");
    terminal.press("C-v").see("holds no picture");

    rig.put("../clipboard", crate::images::png());
    terminal.write("look").press("C-v").see(".png\"").enter("here").see("seen").idle().enter("/quit").see("EXIT=0");
    assert_has!(rig.model.last().raw, "data:image/png;base64,");
    let left =
        std::fs::read_dir(&rig.env["TMPDIR"]).unwrap().flatten().filter(|file| file.path().extension().is_some());
    assert_eq!(left.count(), 0);
}
