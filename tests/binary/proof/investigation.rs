//! `/proof` and `/bisect`.

use super::*;
use crate::*;

const SESSION: [&str; 2] = ["--session-id", "s"];

fn new_test(name: &str, assertion: &str) -> Reply {
    let class = format!(
        "import unittest\nfrom price import total\nclass New(unittest.TestCase):\n    def {name}(self):\n        {assertion}\n"
    );
    write(&format!("{name}.py"), &class)
}

fn proof(rig: &Rig) -> String {
    let before = sh(rig, "git status --porcelain; git diff");
    let said = rig.pipe(&[&["cli"], &SESSION[..], &ALLOW].concat(), "/proof\n").exits(0).out;
    assert_eq!(sh(rig, "git status --porcelain; git diff"), before);
    assert_tidy(rig);
    said
}

#[test]
fn proof_tells_a_test_that_needs_the_change_from_one_that_does_not() {
    let rig = project("*");
    assert_has!(proof(&rig), "changed no files");
    run(&rig, [edit("price.py", "count * each", "max(count, 0) * each"), say("Done.")], &SESSION, 0);
    assert_has!(proof(&rig), "has added no test");

    run(&rig, [new_test("test_idle", "self.assertEqual(total(1, 1), 1)"), say("Added.")], &SESSION, 0);
    assert_has!(proof(&rig), "Not proven: the new tests also pass on the old code");
    run(&rig, [new_test("test_negative", "self.assertEqual(total(-1, 5), 0)"), say("Added.")], &SESSION, 0);
    assert_has!(
        proof(&rig),
        "fail on the old code and pass on the new: test_negative\n",
        "did not fail on the old code: test_idle"
    );
    run(&rig, [new_test("test_wrong", "self.assertEqual(total(1, 1), 7)"), say("Added."), say("Yes.")], &SESSION, 0);
    assert_has!(proof(&rig), "the check fails on the new code too");
}

#[test]
fn proof_keeps_the_new_tests_of_a_source_file() {
    let rig = Rig::new();
    rig.put("lib.rs", "fn answer() -> u32 { 41 }\n");
    // This stands in for a compiler: the test fails if it is there and the answer is the old one.
    rig.put(
        "check.sh",
        "if grep -q 'fn knows' lib.rs && grep -q 41 lib.rs; then echo '---- tests::knows stdout ----'; exit 1; fi\n",
    );
    rig.settings("check: {command: sh check.sh}");
    commit_all(&rig);
    let tests = "42 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn knows() { assert_eq!(super::answer(), 42); }\n}";
    run(&rig, [edit("lib.rs", "41 }", tests), say("Done.")], &SESSION, 0);
    assert_has!(proof(&rig), "Proven: these tests fail on the old code and pass on the new: knows");
}

#[test]
fn bisect_finds_the_step_across_turns_and_leaves_the_workspace_alone() {
    let rig = project("*");
    rig.settings("check: {enabled: false}");
    let turn = |prompt: &str, replies: Vec<Reply>| {
        rig.model.script(replies.into_iter().chain([say("Done.")]));
        rig.run(&[&["run", prompt], &SESSION[..], &ALLOW].concat()).exits(0);
    };
    turn("add-a-check", vec![write("a.py", ""), write("late.sh", "make test\n"), write("b.py", "")]);
    turn(
        "tidy-up",
        vec![write("c.py", ""), shell("sed -i.bak 's/[*]/+/' price.py; rm price.py.bak"), write("d.py", "")],
    );
    turn("go-on", vec![edit("price.py", "def total", "# A note.\ndef total")]);
    let before = sh(&rig, "git status --porcelain; git diff");

    let terminal = Terminal::chat(&rig, "--session-id s");
    terminal
        .enter("/bisect sh late.sh")
        .see("Step 5 of 7 broke it.")
        .see("Your message: tidy-up")
        .see("Its command: sed");
    terminal.idle().enter("/bisect true").see("The command passes now");
    terminal.idle().enter("/bisect false").see("fails at every step");
    terminal.idle().enter("/bisect no-such-program").see("cannot be found");
    let by_full_path = format!("/bisect test ! -e left && touch left && test ! -e {}/b.py", rig.work.display());
    terminal.idle().enter(&by_full_path).see("Step 3 of 7");
    assert_eq!(sh(&rig, "git status --porcelain; git diff"), before);
    rig.put("mine", "");
    terminal.idle().enter("/bisect test ! -e d.py").see("Step 6 of 7");
    rig.put("a.py", "mine");
    terminal.idle().enter("/bisect test ! -s a.py").see("a later change from outside the session").idle();
    assert_tidy(&rig);
    drop(terminal);
    rig.pipe(&["cli"], "/bisect touch made\n").says("not taken from piped input");
}

#[test]
fn a_stored_receipt_is_replayed_and_stored_steps_are_bisected() {
    let rig = Rig::new();
    let work = rig.work.to_str().unwrap();
    let store = rig.home.join("checkpoints").join(sha256(work));
    rig.put(
        store.join("turns/1798700000000-043a7187.json"),
        include_str!("../../fixtures/turn-v3.json").replace("/project", work),
    );
    ["old", "middle", "new"].iter().for_each(|text| drop(rig.put(store.join("objects").join(sha256(text)), text)));
    rig.put(rig.home.join("sessions/s/s.jsonl"), include_str!("../../fixtures/session-v2-receipt.jsonl"));
    rig.put("a", "new");

    let terminal = Terminal::chat(&rig, "--session-id s");
    terminal
        .see("It passed before this turn.")
        .see("Tests were deleted: t.py (test_b)")
        .see("Hosts reached: example.com");
    terminal.enter("/bisect grep old a").see("Step 1 of 2").see("Your message: change it").see("printf middle > a");
}
