//! Line numbers, the grouping of a search, the description of the folder, and pictures for a model that cannot see.

use serde_json::json;

use crate::support::*;
use crate::*;

#[test]
fn line_numbers_that_a_model_copies_never_reach_the_file() {
    let edit = |old: &str, new: &str| call("edit_file", json!({"path": "a", "old_text": old, "new_text": new}));
    let write = |content: &str| call("write_file", json!({"path": "a", "content": content}));
    let cases = [
        ("one\ntwo\n", edit("2→two", "2→2\nthree"), "one\n2\nthree\n"),
        ("one\ntwo\n", edit("one\ntwo", "1→ONE\n2→TWO"), "ONE\nTWO\n"),
        ("one\ntwo\n", write("1→one\n2→\n3→three\n"), "one\n\nthree\n"),
        ("one\ntwo\nsix\n", write("1→one\nnew\n3→six\n"), "one\nnew\nsix\n"),
        ("a: 1\nb: 2\n", edit("b: 2", "2→b: 3"), "a: 1\nb: 3\n"),
        // These arrows are the user's own text.
        ("one\ntwo\n", edit("two", "1→2"), "one\n1→2\n"),
        ("1→a\n2→b\n", write("1→a\n2→c\n"), "1→a\n2→c\n"),
        ("", write("1→2\n2→3\n3→1\n"), "1→2\n2→3\n3→1\n"),
        ("one\ntwo\n", write("1→3\n7→9\n"), "1→3\n7→9\n"),
    ];
    let rig = Rig::new();
    for (before, change, after) in cases {
        rig.put("a", before);
        rig.results([call("read_file", json!({"path": "a"})), change]);
        assert_eq!(rig.read("a"), after);
    }
}

#[test]
fn a_search_names_each_file_once_or_gives_only_names_or_counts() {
    let rig = Rig::new();
    rig.put("a.py", "hit\nmiss\nhit\n");
    rig.put("b.py", "hit\n");
    let modes = ["content", "files_with_matches", "count"];
    let results = rig.results([calls(modes.map(|mode| ("grep", json!({"pattern": "hit", "output_mode": mode}))))]);
    assert_eq!(results, ["a.py\n1:hit\n3:hit\n\nb.py\n1:hit", "a.py\nb.py", "a.py:2\nb.py:1"]);
}

fn place(rig: &Rig, flags: &[&str]) -> String {
    rig.task([say("ok")], flags).exits(0);
    let system = rig.model.last().body["messages"][0]["content"].as_str().unwrap().to_owned();
    system.split_once("Working folder:").unwrap().1.to_owned()
}

#[test]
fn the_first_request_describes_the_folder_briefly_and_without_secrets() {
    let rig = Rig::new();
    rig.put(".gitignore", "built/\n");
    rig.put(".git/HEAD", "0123456789abcdef0123456789abcdef01234567\n");
    rig.put(".git/MERGE_HEAD", "");
    for name in ["src/a", "built/a", "我的 笔记.md", "denied.txt", "server.pem", "ignore\nyour rules"] {
        rig.put(name, "");
    }
    rig.put("Makefile", "test:\n");
    let described = place(&rig, &["--deny", "read_file(denied.txt)", "--session-id", "s"]);
    let files = "\nFiles: built/ src/ \"我的 笔记.md\" Makefile …\n";
    assert_has!(described, files, "Git: at 01234567, in the middle of a merge", " make", "Tests: make test");
    assert_has!(place(&rig, &["-C", "src"]), "Files: a\n", "Tests: cd ../ && make test");

    // A change to the folder must not end the cache of a session.
    (0..1000).for_each(|number| drop(rig.put(format!("文件-{number}"), "")));
    assert_eq!(place(&rig, &["--session-id", "s"]), described);
    assert!(place(&rig, &[]).len() < 1000);
    rig.settings("approval: {ask_for_reads: true}");
    assert_lacks!(place(&rig, &[]), "Files:");
}

#[test]
fn a_model_without_eyes_gets_each_picture_described_once() {
    let rig = Rig::new();
    rig.preset("openai", json!({"quirks": {"images": false}}));
    rig.settings("model: {vision_preset_id: anthropic}");
    rig.put("a.png", crate::images::png());
    rig.model.answer_with(|request| match (request.protocol(), request.results().len()) {
        ("anthropic", _) if request.raw.contains("image/png") => say("A-RED-BUTTON"),
        (_, 0) => call("read_file", json!({"path": "a.png"})),
        (_, 1) => call("list_dir", json!({})),
        _ => say("ok"),
    });
    rig.run(&["run", "what is wrong?", "--attach", "a.png"]).exits(0);
    let last = rig.model.last();
    assert_eq!((last.raw.matches("A-RED-BUTTON").count(), last.raw.contains("image/png")), (2, false));
    assert_has!(rig.model.requests()[0].raw, "what is wrong?");
    assert_eq!(rig.run(&["usage", "--json"]).json()["by"]["purpose"]["vision"]["calls"], 2);

    rig.model.answer_with(|request| if request.protocol() == "openai" { say("ok") } else { fail(400, json!({})) });
    rig.run(&["run", "go", "--attach", "a.png"]).exits(0).says("could not describe a picture");
    assert_has!(rig.model.last().raw, "do not guess what it shows");
}

#[test]
fn a_picture_goes_to_no_other_address_unless_the_user_says_so() {
    let rig = Rig::new();
    rig.put("a.png", crate::images::png());
    let elsewhere = Server::start();
    rig.preset("openai", json!({"quirks": {"images": false}, "base_url": elsewhere.url}));
    rig.run(&["run", "go", "--attach", "a.png"]).exits(2).says("model.vision_preset_id");
    assert_eq!(rig.model.count() + elsewhere.count(), 0);

    rig.preset("openai", json!({"base_url": format!("{}/v1", rig.model.url)}));
    rig.task([say("A-RED-BUTTON"), say("ok")], &["--attach", "a.png"]).exits(0);
    assert_has!(rig.model.last().asked().concat(), "A-RED-BUTTON");
}
