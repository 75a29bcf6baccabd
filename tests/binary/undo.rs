//! Checkpoints: undo, redo, `/diff` and `/rewind`.

use serde_json::json;

use crate::support::*;
use crate::*;

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};

fn shell(command: &str) -> Reply {
    call("run_shell", json!({"command": command}))
}

fn undo(rig: &Rig, flags: &[&str]) -> serde_json::Value {
    let mut report = rig.run(&[&["undo", "--json"], flags].concat()).exits(0).json();
    assert!(report.as_object_mut().unwrap().shift_remove("turn_ms").unwrap().is_u64());
    assert!(report.as_object_mut().unwrap().shift_remove("session_id").unwrap().is_string());
    report
}

/// Every entry of the workspace, with its mode and content.
fn tree(rig: &Rig) -> BTreeMap<String, String> {
    let entries = ignore::WalkBuilder::new(&rig.work).standard_filters(false).build().flatten();
    let describe = |entry: ignore::DirEntry| {
        let content = entry
            .path()
            .read_link()
            .map(|target| format!("{target:?}"))
            .or_else(|_| std::fs::read(entry.path()).map(|bytes| format!("{bytes:?}")));
        (
            entry.path().display().to_string(),
            format!("{:o} {}", entry.metadata().unwrap().permissions().mode(), content.unwrap_or_default()),
        )
    };
    entries.map(describe).collect()
}

#[test]
fn undo_and_redo_move_exactly_what_the_turn_changed() {
    let rig = Rig::new();
    for name in
        ["edited", "removed", "script", "folder/moved", "was-file", "was-folder/x", "ignored.log", "文件", "swapped/x"]
    {
        rig.put(name, gbk("原来的内容\r\n"));
    }
    rig.put(".gitignore", "*.log\n");
    symlink("edited", rig.work.join("link")).unwrap();
    std::fs::create_dir(rig.work.join("empty")).unwrap();
    let before = tree(&rig);
    // Folders that are born within a tick of the turn could be the turn's.
    std::thread::sleep(std::time::Duration::from_millis(50));
    rig.results([
        shell("echo new > edited; rm removed was-file; chmod +x script; mv folder renamed; ln -sfn script link; mkdir -p made/deep was-file; touch made/deep/a was-file/b"),
        shell("mv swapped real; ln -s real swapped; rmdir empty; mkdir new-empty"),
        shell("rm -r was-folder; echo file > was-folder; echo newer > edited; exit 1"),
        call("write_file", json!({"path": "ignored.log", "content": "新"})),
        call("edit_file", json!({"path": "文件", "old_text": "原来", "new_text": "现在"})),
    ]);
    let after = tree(&rig);
    rig.task([say("a turn that changes nothing")], &[]).exits(0);
    assert_has!(rig.run(&["undo"]).exits(0).out, "edited", "made/deep/a");
    assert_eq!(tree(&rig), before);
    rig.run(&["undo"]).exits(1).says("nothing to undo");
    rig.run(&["redo"]).exits(0);
    assert_eq!(tree(&rig), after);
}

#[test]
fn it_stops_at_a_file_that_has_changed_since_and_force_loses_nothing() {
    let rig = Rig::new();
    let contents = || ["a", "b", "mine"].map(|name| rig.read(name));
    ["a", "b", "mine"].iter().for_each(|name| drop(rig.put(name, "0")));
    rig.results([shell("printf 1 > a; printf 1 > b")]);
    ["b", "mine"].iter().for_each(|name| drop(rig.put(name, "2")));
    rig.run(&["undo"]).exits(1).says("changed since: b.");
    assert_eq!(contents(), ["1", "2", "2"]);
    assert_eq!(undo(&rig, &["--force"]), json!({"restored": ["a", "b"], "not_saved": []}));
    assert_eq!(contents(), ["0", "0", "2"]);
    rig.run(&["redo"]).exits(0);
    assert_eq!(contents(), ["1", "2", "2"]);
}

#[test]
fn what_the_person_changes_between_two_calls_is_not_the_turns() {
    let rig = Rig::new();
    let mine = rig.put("mine", "old");
    rig.model.answer_with(move |request| match request.results().len() {
        0 => call("write_file", json!({"path": "a", "content": ""})),
        1 => std::fs::write(&mine, "new").map(|()| shell("touch b")).unwrap(),
        _ => say("ok"),
    });
    rig.run(&["run", "go", "--approval", "auto_allow"]).exits(0);
    assert_eq!(undo(&rig, &[])["restored"], json!(["a", "b"]));
    assert_eq!(rig.read("mine"), "new");
}

#[test]
fn a_change_of_gitignore_deletes_nothing_and_secrets_are_never_copied() {
    let rig = Rig::new();
    rig.put(".gitignore", "data\n");
    rig.put("data", "precious");
    rig.put("prod.env", "SECRET");
    rig.put("leak.txt", KEY);
    rig.put("shown", "");
    // Files that are born within a tick of the first look could be the turn's.
    std::thread::sleep(std::time::Duration::from_millis(50));
    rig.results([shell("echo shown > .gitignore; echo more >> leak.txt")]);
    assert_lacks!(rig.stored_text(), "SECRET", KEY);
    assert_eq!(undo(&rig, &[]), json!({"restored": [".gitignore"], "not_saved": ["leak.txt"]}));
    assert!(rig.has("data") && rig.has("leak.txt") && rig.has("shown"));
    assert_eq!(rig.work.join(".git").read_dir().unwrap().count(), 0);
}

#[test]
fn a_recursive_delete_passes_unasked_only_if_undo_can_take_it_back() {
    let rig = Rig::new();
    rig.put(".gitignore", "*.db\n__pycache__\n");
    for file in ["plain/a", "with-ignored/a.db", "with-secret/.env", "with-repo/.git/HEAD", "plain/__pycache__/a"] {
        rig.put(file, "");
    }
    let verdict = |folder: &str, mode| {
        rig.run(&["safety", "check", &format!("rm -rf {folder}"), "--approval", mode, "--json"]).json()["verdict"]
            .clone()
    };
    assert_eq!(
        ["plain", "with-ignored", "with-secret", "with-repo"].map(|folder| verdict(folder, "auto_allow")),
        ["allow", "allow", "ask", "ask"]
    );
    assert_eq!(verdict("plain", "accept_edits"), "ask");
    rig.settings("undo: {enabled: false}");
    assert_eq!(verdict("plain", "auto_allow"), "ask");
}

#[test]
fn diff_undo_and_rewind_in_a_chat() {
    let rig = Rig::new();
    rig.put("a", "zero\n");
    rig.model.answer_with(|request| match request.items().last().unwrap()["role"].as_str() {
        Some("user") => shell(&format!("echo {} > a", request.asked().last().unwrap())),
        _ => say(&format!("wrote {}", request.asked().last().unwrap())),
    });
    let terminal = Terminal::chat(&rig, "--approval auto_allow one");
    terminal
        .see("wrote one")
        .idle()
        .enter("two")
        .see("wrote two")
        .idle()
        .enter("/diff")
        .see("a +1 -1\n  1 - one\n  1 + two")
        .idle();
    terminal.enter("/undo").see("Restored 1: a").idle();
    assert_eq!(rig.read("a"), "one\n");
    terminal.enter("three").see("wrote three").idle();
    assert_has!(rig.model.last().asked()[2], "with undo", "\na");
    terminal
        .enter("/rewind")
        .see("→ three")
        .press("Down Down Enter")
        .see("Went back")
        .write("-again")
        .press("Enter")
        .see("wrote one-again")
        .idle();
    assert_eq!(rig.model.last().asked(), ["one-again"]);
    terminal.enter("/undo").until("the undo", |text| text.matches("Restored").count() == 3);
    assert_eq!(rig.read("a"), "zero\n");
}

#[test]
fn a_stored_turn_opens_and_an_old_one_expires() {
    let rig = Rig::new();
    let (work, month_ago) =
        (rig.work.to_str().unwrap(), std::time::SystemTime::now() - std::time::Duration::from_secs(30 * 86_400));
    let store = rig.home.join("checkpoints").join(sha256(work));
    let turn = rig.put(
        store.join("turns/1798200000000-043a7187.json"),
        include_str!("../fixtures/turn-v1.json").replace("/project", work),
    );
    let object = rig.put(store.join("objects").join(sha256("old")), "old");
    std::fs::set_permissions(rig.put("a", "new"), PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(undo(&rig, &[]), json!({"restored": ["a", "link"], "not_saved": [".env"]}));
    assert_eq!(rig.read("link"), "old");

    rig.put("a", "newer");
    [&turn, &object].iter().for_each(|file| std::fs::File::open(file).unwrap().set_modified(month_ago).unwrap());
    rig.model.script([stall("")]);
    let mut child = rig.start(&["run", "go"]);
    wait_for("the old turn to go", || (!turn.exists() && !object.exists()).then_some(()));
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn undo_never_removes_a_file_that_it_has_no_copy_of() {
    for command in ["sed -i s/data/DATA/ big.log; : > .gitignore", "mv big.log known"] {
        let rig = Rig::new();
        [(".gitignore", "*.log\n"), ("big.log", "data"), ("known", "old")]
            .iter()
            .for_each(|(name, text)| _ = rig.put(name, text));
        std::thread::sleep(std::time::Duration::from_millis(50));
        rig.results([shell(command)]);
        rig.run(&["undo"]);
        assert!(["big.log", "known"].iter().any(|name| rig.has(name) && rig.read(name).to_lowercase() == "data"));
    }
}

#[test]
fn undo_and_redo_say_what_became_of_each_file() {
    let rig = Rig::new();
    rig.put("old", "1");
    rig.task([shell("echo 2 > old; touch new"), say("ok")], &["--approval", "auto_allow"]).exits(0);
    assert_has!(rig.run(&["undo"]).exits(0).out, "Undid the turn", "Restored 1: old\nRemoved 1: new");
    assert_has!(rig.run(&["redo"]).exits(0).out, "Redid the turn", "Restored 2: new, old");
}

#[test]
fn large_files_ignored_data_and_any_name_come_back_and_build_output_is_not_copied() {
    use std::os::unix::ffi::OsStrExt;
    let rig = Rig::new();
    let (mut random, odd) = (fastrand::Rng::with_seed(17), std::ffi::OsStr::from_bytes(b"\xb1\xa8\xb8\xe6%41.txt"));
    let large: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(11 << 20).collect();
    rig.put(".gitignore", "*.db\ndata/\ntarget/\n");
    [("shop.db", "orders"), ("data/target/b.csv", "rows"), ("target/app", "BUILT")]
        .iter()
        .for_each(|(name, text)| _ = rig.put(name, text));
    rig.put(odd, "report");
    rig.put("video", &large);
    let appends = (0..5).map(|number| shell(&format!("echo {number} >> video")));
    rig.results(appends.chain([shell("rm -r shop.db data *.txt target")]).collect::<Vec<_>>());
    let stored: u64 = rig.stored_files().iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(stored < 13 << 20, "{stored}");
    assert_eq!(undo(&rig, &[])["not_saved"], json!(["target"]));
    assert_eq!([rig.read("shop.db"), rig.read("data/target/b.csv"), rig.read(odd)], ["orders", "rows", "report"]);
    assert!(std::fs::read(rig.work.join("video")).unwrap() == large && !rig.has("target"));
}

#[test]
fn build_output_that_only_the_global_gitignore_names_is_not_copied() {
    let rig = Rig::new();
    rig.put(rig.user.join(".config/git/ignore"), "target/\n");
    rig.put("target/app", "BUILT");
    rig.put("notes", "kept");
    rig.results([shell("rm -r target notes")]);
    assert_eq!(undo(&rig, &[])["not_saved"], json!(["target"]));
    assert_eq!(rig.read("notes"), "kept");
}

#[test]
fn a_command_that_would_destroy_what_no_checkpoint_holds_needs_a_person() {
    let rig = Rig::new();
    std::fs::File::create(rig.work.join("huge")).unwrap().set_len(1 << 30).unwrap();
    rig.put("small", "");
    let check = |line: &str| rig.run(&["safety", "check", line, "--approval", "auto_allow"]).exits(0).out;
    for line in ["rm huge", ": > huge", "cp small huge", "truncate -s0 h*", "sed -i d huge", "dd if=small of=huge"] {
        assert_has!(check(line), "ask: it destroys huge");
    }
    ["rm small", "echo x >> huge", "mv huge moved"].iter().for_each(|line| assert_has!(check(line), "allow"));
}

#[test]
fn a_chat_undoes_only_its_own_turn() {
    let rig = Rig::new();
    rig.model.script([shell("touch mine"), say("made mine")]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow go");
    terminal.see("made mine").idle();
    rig.results([shell("touch theirs")]);
    terminal.enter("/undo").see("Removed 1: mine").idle().enter("/undo").see("nothing to undo in this conversation");
    assert!(rig.has("theirs"));
}

#[test]
fn a_call_that_has_a_result_is_covered_after_a_kill() {
    let rig = Rig::new();
    rig.model.script([shell("for n in $(seq 300); do echo $n > f$n; done"), stall("")]);
    let mut child = rig.start(&["run", "go", "--approval", "auto_allow"]);
    wait_for("the second request", || (rig.model.count() == 2).then_some(()));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(undo(&rig, &[])["restored"].as_array().unwrap().len(), 300);
}

#[test]
fn it_asks_when_head_has_moved_and_names_what_it_could_not_restore() {
    let rig = Rig::new();
    [("a", "one"), ("b", "two"), (".git/HEAD", "1111111111")].iter().for_each(|(name, text)| _ = rig.put(name, text));
    rig.results([shell("echo new | tee a b")]);
    rig.put(".git/HEAD", "2222222222");
    rig.run(&["undo"]).exits(1).says("from 11111111 to 22222222").says("--force");
    let copy = rig.stored_files().into_iter().find(|file| file.ends_with(sha256("one"))).unwrap();
    std::fs::write(copy, "bad").unwrap();
    let terminal = Terminal::open(&rig, "kongming undo");
    terminal.see("[y/N]").enter("y").see("Could not restore 1: a (its saved copy is damaged)").see("EXIT=1");
    assert_eq!([rig.read("a"), rig.read("b")], ["new\n", "two"]);
}

/// With this many files only the folders that the kernel reports are listed.
#[test]
fn random_changes_in_a_watched_workspace_are_all_taken_back() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(17));
    (0..2100).for_each(|number| {
        _ = rig.put(format!("d{}/e{}/f{number}", number % 5, number % 3), format!("{}", number % 9))
    });
    let before = tree(&rig);
    let steps = (0..25).map(|step| {
        let mut folder = || format!("d{}/e{}", random.u8(..6), random.u8(..4));
        let (a, b) = (folder(), folder());
        let script = match step % 6 {
            0 => format!("mv {a} {b}"),
            1 => format!("rm -r {a}; mkdir -p {a}/new; echo {step} > {a}/new/f"),
            2 => format!("mv -T {a} swap; mv -T {b} {a}; mv -T swap {b}"),
            3 => format!("for f in {a}/f1* {b}/*/f; do echo {step} >> $f; done"),
            4 => format!("mv -T d{} d{}", step % 5, step % 7),
            _ => format!("rm -r {a}; echo {step} > {a}"),
        };
        shell(&format!("sh {}", rig.put(format!("../../tmp/{step}.sh"), script).display()))
    });
    rig.results(steps.collect::<Vec<_>>());
    let after = tree(&rig);
    assert!(after != before);
    rig.run(&["undo"]).exits(0);
    assert!(tree(&rig) == before);
    rig.run(&["redo"]).exits(0);
    assert!(tree(&rig) == after);
}

#[test]
fn a_stored_turn_with_chunks_and_a_name_that_is_not_utf8_opens() {
    use std::os::unix::ffi::OsStrExt;
    let rig = Rig::new();
    let work = rig.work.to_str().unwrap();
    let store = rig.home.join("checkpoints").join(sha256(work));
    rig.put(
        store.join("turns/1798200000000-043a7187.json"),
        include_str!("../fixtures/turn-v2.json").replace("/project", work),
    );
    ["o", "ld"].iter().for_each(|chunk| _ = rig.put(store.join("objects").join(sha256(chunk)), chunk));
    rig.put(store.join(format!("objects/{}.chunks", sha256("old"))), [sha256("o"), sha256("ld")].join("\n"));
    rig.run(&["undo"]).exits(0);
    assert_eq!(rig.read(std::ffi::OsStr::from_bytes(b"\xb1\xa8")), "old");
}

#[test]
fn a_repository_and_build_output_move_back_with_their_folder() {
    let rig = Rig::new();
    [".gitignore", "lib/a", "lib/.git/HEAD", "lib/node_modules/x/y"]
        .iter()
        .for_each(|name| _ = rig.put(name, "node_modules"));
    let before = tree(&rig);
    rig.results([shell("mkdir vendor; mv lib vendor/lib")]);
    let after = tree(&rig);
    assert_eq!(undo(&rig, &[])["not_saved"], json!([]));
    assert_eq!(tree(&rig), before);
    rig.run(&["redo"]).exits(0);
    assert_eq!(tree(&rig), after);
}

#[test]
fn going_on_after_head_has_moved_overwrites_no_later_edit() {
    let rig = Rig::new();
    rig.put(".git/HEAD", "1111111111");
    rig.model.script([shell("echo theirs > a"), say("made it")]);
    let terminal = Terminal::chat(&rig, "--approval auto_allow go");
    terminal.see("made it").idle();
    [(".git/HEAD", "2222222222"), ("a", "mine")].iter().for_each(|(name, text)| _ = rig.put(name, text));
    terminal.enter("/undo").see("HEAD has moved").press("Down Enter").see("changed since: a");
    assert_eq!(rig.read("a"), "mine");
}
