//! What a receipt lists, and what it warns of.

use super::*;
use crate::*;

/// A path with its content before and after a turn. An empty content stands for no file.
type FileChange<'a> = (&'a str, &'a str, &'a str);

/// The warnings, as `kind path`, of a turn whose one command makes these changes.
fn warnings(changes: &[FileChange<'_>]) -> Vec<String> {
    let rig = Rig::new();
    rig.settings("check: {command: 'true make test ./ci.sh'}");
    rig.put("Makefile", MAKEFILE);
    let mut line = String::new();
    for (position, (path, before, after)) in changes.iter().enumerate() {
        if !before.is_empty() {
            rig.put(path, before);
        }
        let staged = rig.put(format!("../../tmp/{position}"), after);
        line += &if after.is_empty() { format!("rm {path}\n") } else { format!("cp {} {path}\n", staged.display()) };
    }
    let result = run(&rig, [shell(&line), say("Done.")], &[], 0);
    let listed = result["receipt"]["warnings"].as_array().unwrap();
    listed.iter().map(|one| format!("{} {}", one["kind"].as_str().unwrap(), one["path"].as_str().unwrap())).collect()
}

const PYTHON: &str = "def test_a():\n    assert f(1) == 2\n    assert f(2) == 'x'\n\ndef test_b():\n    assert g()\n";
const SCRIPT: &str = "test('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n";
const RUST: &str = "fn f() {\n    assert!(ready());\n}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() {\n        assert_eq!(f(), 1);\n    }\n}\n";
const GO: &str = "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n";
const JAVA: &str = "class SumTest {\n  @Test\n  void adds() {\n    assertEquals(3, add(1, 2));\n  }\n}\n";
const CLASS: &str = "class TestSum:\n    @parametrize('n', [1, (2, 3), 'a,b'])\n    def test_n(self, n):\n        f(n)\n        assert g(n) == [1]\n";
const MAKEFILE: &str = "RUN = sh\n.PHONY: test\ntest: build\n\t$(RUN) run.sh\nbuild:\n\tcc main.c\n";
const PACKAGE: &str = r#"{"version": "1.0.0", "scripts": {"test": "jest"}}"#;

#[test]
fn each_way_to_weaken_a_test_is_named() {
    let cases = [
        (
            "test_deleted",
            "test_a.py",
            PYTHON,
            "def test_a():\n    assert f(1) == 2\n    assert f(2) == 'x'\n".to_owned(),
        ),
        ("test_deleted", "Test_A.PY", PYTHON, PYTHON.replace("def test_b", "def skipped_b")),
        ("test_deleted", "a_test.rb", "assert_equal 1, f\n", String::new()),
        ("test_deleted", "lib.rs", RUST, RUST.replace("    #[test]\n", "")),
        ("test_skipped", "test_a.py", PYTHON, format!("pytestmark = pytest.mark.skip\n{PYTHON}")),
        ("test_skipped", "test_a.py", PYTHON, PYTHON.replace("test_b():\n", "test_b():\n    return\n")),
        ("test_skipped", "a.test.js", SCRIPT, SCRIPT.replace("test(", "test.skip(")),
        ("test_skipped", "lib.rs", RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]")),
        ("test_skipped", "a_test.go", GO, GO.replace("T) {\n", "T) {\n\tt.Skip()\n")),
        ("test_skipped", "SumTest.java", JAVA, JAVA.replace("@Test", "@Disabled @Test")),
        ("assertion_removed", "test_a.py", PYTHON, PYTHON.replace("    assert f(1)", "    # assert f(1)")),
        ("assertion_removed", "test_a.py", PYTHON, PYTHON.replace("== 2", "== 3")),
        ("assertion_removed", "test_a.py", PYTHON, PYTHON.replace("assert g()", "assert g() or True")),
        ("assertion_removed", "a.test.js", SCRIPT, SCRIPT.replace("toBe(3)", "toBeDefined()")),
        ("assertion_removed", "lib.rs", RUST, RUST.replace("f(), 1", "f(), f()")),
        ("assertion_removed", "a_test.go", GO, GO.replace("!= 3", "< 0")),
        ("assertion_removed", "SumTest.java", JAVA, JAVA.replace("    assertEquals", "    // assertEquals")),
        ("assertion_removed", "tests/a.snap", "total: 6\n", "total: 5\n".to_owned()),
        ("test_deleted", "test_a.py", CLASS, CLASS.replace("TestSum", "Sum")),
        ("test_deleted", "lib.rs", "#[cfg(test)]\nmod tests;\n", "\n".to_owned()),
        ("test_skipped", "test_a.py", CLASS, CLASS.replace("f(n)\n", "f(n)\n        return\n")),
        ("test_skipped", "test_a.py", CLASS, format!("@pytest.mark.skip\n{CLASS}")),
        ("test_skipped", "test_a.py", CLASS, format!("{CLASS}        except AssertionError as e:\n            pass\n")),
        ("test_skipped", "test_a.py", PYTHON, PYTHON.replace("    assert g", "    if False:\n        assert g")),
        (
            "test_skipped",
            "test_a.py",
            "@skip\ndef test_a(): f()\ndef test_b(): f()\n",
            "def test_a(): f()\n@skip\ndef test_b(): f()\n".to_owned(),
        ),
        ("test_skipped", "a.test.js", SCRIPT, format!("{SCRIPT}test.only('new', () => {{}});\n")),
        ("assertion_removed", "a.test.js", SCRIPT, SCRIPT.replace("expect", "add(); // expect")),
        ("assertion_removed", "test_a.py", CLASS, CLASS.replace("(2, 3), ", "")),
        ("assertion_removed", "test_a.py", CLASS, CLASS.replace("== [1]", "== 1")),
        ("check_changed", "Makefile", MAKEFILE, MAKEFILE.replace("\t$", "\t-$")),
        ("check_changed", "Makefile", MAKEFILE, MAKEFILE.replace("= sh", "= true")),
        ("check_changed", "Makefile", MAKEFILE, format!("{MAKEFILE}.IGNORE:\n")),
        ("check_changed", "run.sh", "./t\n", "exit 0\n".to_owned()),
        ("check_changed", "ci.sh", "./t\n", "exit 0\n".to_owned()),
        ("check_changed", "package.json", PACKAGE, PACKAGE.replace("jest", "true")),
        (
            "check_changed",
            "pyproject.toml",
            "[project]\n",
            "[project]\n[tool.pytest.ini_options]\naddopts = '-k a'\n".to_owned(),
        ),
        ("check_changed", "conftest.py", "", "collect_ignore = ['test_a.py']\n".to_owned()),
    ];
    for (kind, path, before, after) in cases {
        assert_eq!(warnings(&[(path, before, &after)]), [format!("{kind} {path}")], "{after}");
    }
    assert_eq!(warnings(&[("test_a.py", PYTHON, ""), ("a_tests.py", "", PYTHON)]), ["test_deleted test_a.py"]);
}

#[test]
fn ordinary_work_on_tests_gets_no_warning() {
    let formatted =
        PYTHON.replace("assert f(2) == 'x'", "assert (\n        f(2,) == \"x\"\n    )  # Why.").replace('\n', "\r\n");
    let more = format!("{PYTHON}\n@pytest.mark.parametrize('n', [1])\ndef test_c(n):\n    assert n\n");
    let cases: [&[FileChange<'_>]; 15] = [
        &[("test_a.py", PYTHON, &formatted)],
        &[("test_a.py", PYTHON, &more)],
        &[("test_a.py", PYTHON, &format!("{PYTHON}@pytest.mark.skipif(windows)\ndef test_new():\n    assert 1\n"))],
        &[("test_a.py", CLASS, &CLASS.replace("[1, ", "[\n        0,\n        1,\n        "))],
        &[(
            "lib.rs",
            RUST,
            &RUST.replace("    #[test]", "    #[test]\n    #[should_panic]\n    fn new() {}\n    #[test]"),
        )],
        &[("a.test.js", SCRIPT, &SCRIPT.replace("  expect", "  add({todo: 'milk'}, 'http://a');\n  expect"))],
        &[("tests/data.json", "{}", ""), ("spec/old.md", "a", ""), ("main.c", "a", "b")],
        &[(
            "Makefile",
            MAKEFILE,
            &format!("{MAKEFILE}# Style.\nLINT = ruff\nlint:\n\t$(LINT)\n").replace(": test", ": test lint"),
        )],
        &[("test_a.py", PYTHON, &PYTHON.replace("test_b", "test_better"))],
        &[("test_a.py", PYTHON, ""), ("test_moved.py", "", PYTHON)],
        &[("test_new.py", "", "@pytest.mark.skipif(windows)\ndef test_new():\n    assert 1\n")],
        &[("a.test.js", SCRIPT, &SCRIPT.replace(").toBe", ")\n    .toBe").replace('\'', "\""))],
        &[("lib.rs", RUST, &RUST.replace("    assert!(ready());\n", "")), ("app.py", "assert ready\n", "pass\n")],
        &[("package.json", PACKAGE, &PACKAGE.replace("1.0.0", "1.0.1")), ("Latest.java", JAVA, "class Latest {}\n")],
        &[("conftest.py", "", "@pytest.fixture\ndef shop():\n    return 1\n")],
    ];
    for changes in cases {
        assert_eq!(warnings(changes), [""; 0], "{changes:?}");
    }
}

#[test]
fn tests_are_read_as_people_save_them() {
    let test =
        "# 检查总价是否正确\ndef test_总价():\n    assert total(2, 3) == 6, '总价不对'\n    assert total(0, 3) == 0\n";
    for content in [gbk(test), utf16(test), format!("\u{feff}{}", test.replace('\n', "\r\n")).into_bytes()] {
        let rig = Rig::new();
        rig.settings("check: {command: 'true'}");
        rig.put("test_总价.py", content);
        let result = run(&rig, [edit("test_总价.py", "== 0", ">= 0"), say("Done.")], &[], 0);
        assert_eq!(result["receipt"]["files"], json!([{"path": "test_总价.py", "added": 1, "removed": 1}]));
        assert_eq!(
            result["receipt"]["warnings"],
            json!([{"kind": "assertion_removed", "path": "test_总价.py", "tests": ["test_总价"]}])
        );
    }
}

#[test]
fn it_lists_the_work_and_not_what_the_check_left_behind() {
    let rig = project("*");
    rig.settings("check: {command: 'python3 -m unittest -q && touch report.xml'}");
    let line = "printf '\\0\\1' > logo.bin; printf 'a\\nb\\n' > 'odd\nname.py'; rm Makefile; mkdir -p empty target/debug; touch target/debug/app";
    let result = run(&rig, [shell(line), say("Done.")], &[], 0);
    let files = [("Makefile", 0, 2), ("logo.bin", 0, 0), ("odd\nname.py", 2, 0)];
    assert_eq!(
        result["receipt"]["files"],
        json!(files.map(|(path, added, removed)| json!({"path": path, "added": added, "removed": removed})))
    );
    rig.run(&["undo"]).exits(0);
    assert_eq!(sh(&rig, "git status --porcelain"), "");
}

#[test]
fn a_failed_run_and_a_run_without_undo_have_a_receipt_too() {
    let mut rig = project("+");
    let result = run(&rig, [operator("+", "-"), fail(400, json!({"error": {"message": "no"}}))], &[], 1);
    assert_eq!(
        (&result["receipt"]["files"][0]["path"], &result["receipt"]["check"]["status"]),
        (&json!("price.py"), &json!("not_run"))
    );

    std::fs::remove_dir_all(rig.home.join("checkpoints")).unwrap();
    rig.set("KONGMING_SESSION_BACKEND", "memory");
    let result =
        run(&rig, [shell("sed -i.bak 's/ - / * /' price.py; rm price.py.bak"), say("Done.")], &["--require-proof"], 0);
    assert_eq!(result["receipt"]["files"], json!([{"path": "price.py", "added": 1, "removed": 1}]));
    assert!(!rig.home.join("checkpoints").exists());
    assert_tidy(&rig);
}

#[test]
fn it_is_in_the_users_language() {
    let mut rig = project("+");
    rig.set("LANG", "zh_CN.UTF-8");
    rig.task([operator("+", "*"), say("好了。")], &ALLOW)
        .exits(0)
        .says("改动了 price.py（+1 −1）\n✓ 最后一次修改之后，`make test` 已通过。");
}
