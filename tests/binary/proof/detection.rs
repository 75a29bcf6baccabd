//! Which check a project's files show, and which failing tests its output names.

use super::*;
use crate::*;

/// A rig on whose `PATH` each test runner is a script that prints `output.log` and fails.
fn with_fake_runners() -> Rig {
    let mut rig = Rig::new();
    for name in ["cargo", "npm", "pnpm", "yarn", "go", "mvn", "gradle", "pytest"] {
        let script = rig.put(format!("../bin/{name}"), "#!/bin/sh\ncat output.log\nexit 1\n");
        std::fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", rig.user.join("bin").display(), rig.env["PATH"]);
    rig.set("PATH", &path);
    rig
}

#[test]
fn each_kind_of_project_shows_its_check() {
    let scripts = r#"{"scripts": {"test": "jest"}}"#.as_bytes();
    let chinese_makefile = gbk("# 运行全部测试\r\nlint test: build\r\n\t./t\r\n");
    type Files<'a> = &'a [(&'a str, &'a [u8])];
    let cases: [(Files<'_>, Option<&str>); 17] = [
        (&[("Makefile", &chinese_makefile), ("Cargo.toml", b"")], Some("make test")),
        (&[("Makefile", b"test := 1\nunit-test:\n\t./t\n"), ("Cargo.toml", b"[package]")], Some("cargo test")),
        (&[("Cargo.toml", "\u{feff}[workspace]\r\n".as_bytes())], Some("cargo test --workspace")),
        (&[("package.json", scripts)], Some("npm test")),
        (&[("package.json", scripts), ("pnpm-lock.yaml", b"")], Some("pnpm test")),
        (&[("package.json", br#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], None),
        (&[("tests/test_a.py", b"")], Some("pytest -q")),
        (&[("tests/unit/test_a.py", b"")], Some("pytest -q")),
        (&[("pyproject.toml", b"[tool.pytest.ini_options]")], Some("pytest -q")),
        (&[("pyproject.toml", b"[project]")], None),
        (&[("go.mod", b"")], Some("go test ./...")),
        (&[("pom.xml", b"")], Some("mvn -q test")),
        (&[("build.gradle.kts", b"")], Some("gradle test")),
        (&[("service/go.mod", b"")], Some("go test ./...")),
        (&[("elsewhere/go.mod", b"")], None),
        (&[("Cargo.toml", b""), ("service/go.mod", b"")], Some("go test ./...")),
        (&[("Makefile", b"test:\n"), ("service/go.mod", b"")], Some("make test")),
    ];
    for (files, expected) in cases {
        let rig = with_fake_runners();
        files.iter().for_each(|(path, content)| drop(rig.put(path, content)));
        let flags = ["--approval", "accept_edits", "--json"];
        let result = rig.task([write("service/new.go", ""), say("Done.")], &flags).exits(0).json();
        assert_eq!(result["receipt"]["check"]["command"].as_str(), expected, "{}", files[0].0);
    }
}

#[test]
fn the_failing_tests_of_each_runner_are_named() {
    let rig = with_fake_runners();
    rig.put("go.mod", "");
    let cases = [
        ("FAILED tests/test_a.py::test_sum[a b] - assert 1 == 2\r", "tests/test_a.py::test_sum[a b]"),
        ("ERROR tests/test_b.py", "tests/test_b.py"),
        ("ERROR: test_sum (test_a.Sums.test_sum)", "test_sum (test_a.Sums.test_sum)"),
        ("---- sums::adds stdout ----", "sums::adds"),
        ("    --- FAIL: TestSum/negative (0.00s)", "TestSum/negative"),
        ("not ok 2 - adds two numbers", "adds two numbers"),
        ("  ● sums › 加法", "sums › 加法"),
        (" FAIL  src/a.test.ts > sums > adds", "src/a.test.ts > sums > adds"),
        ("[ERROR] app.SumTest.adds -- Time elapsed: 0.01 s <<< FAILURE!", "app.SumTest.adds"),
        ("SumTest > adds() FAILED", "SumTest > adds()"),
    ];
    rig.put("output.log", cases.map(|(line, _)| format!("{line}\n")).concat());
    let result = run(&rig, [write("a.go", ""), say("Done."), say("Done.")], &[], 0);
    let mut expected = cases.map(|(_, name)| name);
    expected.sort_unstable();
    assert_eq!(result["receipt"]["check"]["failure"]["tests"], json!(expected));
}

#[test]
fn another_spelling_of_the_whole_check_counts_and_a_part_of_it_does_not() {
    let rig = Rig::new();
    rig.put("test_a.py", "def test_a():\n    assert True\n");
    for (position, (line, runs_again)) in
        [("pytest -v", false), ("python0 -m pytest", true), ("pytest test_a.py", true)].into_iter().enumerate()
    {
        let replies = [write(&format!("{position}.py"), ""), shell(line), say("Done.")];
        let ran = rig.task(replies, &[&ALLOW[..], &["--output-format", "jsonl"]].concat()).exits(0);
        let events = ran.events();
        assert_eq!(events.iter().any(|event| event["kind"] == "check.start"), runs_again, "{line}");
        let receipt = &events[events.len() - 2]["payload"];
        assert_eq!((&receipt["check"]["status"], receipt["files"].as_array().unwrap().len()), (&json!("passed"), 1));
    }
}

#[test]
fn a_run_in_which_no_test_ran_is_no_pass() {
    let rig = Rig::new();
    rig.settings("check: {command: cat output.log}");
    let empty_cargo = "test result: ok. 0 passed; 0 failed; 2 ignored\n";
    let cases = [
        (empty_cargo.repeat(20), "not_run"),
        (format!("test result: ok. 3 passed; 0 failed\n{empty_cargo}"), "passed"),
        ("# tests 0\n# pass 0\n".to_owned(), "not_run"),
        ("?   \tshop\t[no test files]\n".to_owned(), "not_run"),
        ("?   \tshop\t[no test files]\nok  \tshop/cart\t0.01s\n".to_owned(), "passed"),
        ("ss\n2 skipped in 0.01s\n".to_owned(), "not_run"),
        (".s\n1 passed, 1 skipped in 0.01s\n".to_owned(), "passed"),
        ("Ran 2 tests in 0.0s\n\nOK (skipped=2)\n".to_owned(), "not_run"),
        ("Ran 2 tests in 0.0s\n\nOK (skipped=1)\n".to_owned(), "passed"),
    ];
    for (position, (output, status)) in cases.into_iter().enumerate() {
        rig.put("output.log", &output);
        let result = run(&rig, [write(&format!("{position}.py"), ""), say("Done.")], &[], 0);
        assert_eq!(result["receipt"]["check"]["status"], status, "{output}");
    }
}

#[test]
fn replacing_the_check_is_a_warning_and_adding_the_first_is_not() {
    let rig = with_fake_runners();
    let warnings = |reply| run(&rig, [reply, say("Done."), say("Done.")], &[], 0)["receipt"]["warnings"].clone();
    assert_eq!(warnings(write("package.json", r#"{"scripts": {"test": "jest"}}"#)), json!([]));
    for reply in [write("Makefile", "test:\n\tfalse\n"), shell("rm Makefile")] {
        assert_eq!(warnings(reply), json!([{"kind": "check_changed", "path": "Makefile", "tests": []}]));
    }
}
