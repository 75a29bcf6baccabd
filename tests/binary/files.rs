//! The file tools.

use serde_json::json;

use crate::support::*;
use crate::*;

use std::os::unix::fs::{PermissionsExt, symlink};

/// Reads a file and then replaces it. Gives the result of the write.
pub fn rewrite(rig: &Rig, path: &str, content: &str) -> String {
    let (read, write) = (json!({"path": path}), json!({"path": path, "content": content}));
    rig.results([call("read_file", read), call("write_file", write)]).remove(1)
}

pub fn edit(rig: &Rig, path: &str, old: &str, new: &str) -> String {
    rig.tool("edit_file", json!({"path": path, "old_text": old, "new_text": new}))
}

#[test]
fn a_file_stays_as_it_was_saved_through_every_tool() {
    type Spell = fn(&str) -> Vec<u8>;
    let spellings: [Spell; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").into(),
        gbk,
        |text| gbk(&text.replace('\n', "\r\n")),
        |text| utf16(&text.replace('\n', "\r\n")),
    ];
    let rig = Rig::new();
    for spell in spellings {
        let file = rig.put("文.txt", spell("草船借箭\n空城计\n"));
        let results = rig.results([calls([
            ("read_file", json!({"path": "文.txt"})),
            ("grep", json!({"pattern": "^空城.$"})),
            ("edit_file", json!({"path": "文.txt", "old_text": "借箭\n空", "new_text": "借风\n再\n空"})),
            ("write_file", json!({"path": "文.txt", "content": "出师表\n", "append": true})),
        ])]);
        assert_eq!(results[..2], ["1→草船借箭\n2→空城计\n", "文.txt\n2:空城计"]);
        assert_eq!(std::fs::read(&file).unwrap(), spell("草船借风\n再\n空城计\n出师表\n"));
        rewrite(&rig, "文.txt", "全新的\n内容\n");
        assert_eq!(std::fs::read(&file).unwrap(), spell("全新的\n内容\n"));
    }
}

#[test]
fn the_region_setting_decides_ambiguous_legacy_text() {
    let rig = Rig::new();
    rig.put("a.txt", encoding_rs::BIG5.encode("臺灣").0);
    rig.settings("text: {region: TW}");
    assert_eq!(rig.tool("read_file", json!({"path": "a.txt"})), "臺灣");
}

#[test]
fn a_paragraph_in_any_common_encoding_reads_right_without_a_setting() {
    let paragraphs = [
        (encoding_rs::BIG5, "這個專案的設定檔放在使用者的家目錄裡，修改之後需要重新啟動服務才會生效。\n"),
        (encoding_rs::SHIFT_JIS, "このプロジェクトの設定ファイルはホームにあり、変更した後は再起動が必要です。\n"),
        (encoding_rs::EUC_KR, "이 프로젝트의 설정 파일은 홈 폴더에 있으며 바꾼 뒤에는 다시 시작해야 합니다.\n"),
        (encoding_rs::GBK, "这个项目的配置文件放在用户的主目录里，修改之后需要重新启动服务才会生效。\n"),
        (encoding_rs::GBK, "你好\n"),
        (encoding_rs::WINDOWS_1252, "Die Größe der Datei lässt sich später ändern.\n"),
    ];
    let rig = Rig::new();
    for (encoding, text) in paragraphs {
        rig.put("page.txt", encoding.encode(text).0);
        assert_eq!(rig.tool("read_file", json!({"path": "page.txt"})), text, "{}", encoding.name());
    }
}

#[test]
fn one_broken_byte_in_utf_8_costs_only_itself() {
    let rig = Rig::new();
    rig.put("broken.txt", ["先帝创业未半".as_bytes(), b"\xff", "而中道崩殂\n".as_bytes()].concat());
    assert_eq!(rig.tool("read_file", json!({"path": "broken.txt"})), "先帝创业未半\u{fffd}而中道崩殂\n");
}

#[test]
fn a_write_keeps_modes_and_links_and_leaves_nothing_behind() {
    let rig = Rig::new();
    let script = rig.put("real.sh", "one");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o751)).unwrap();
    symlink("real.sh", rig.work.join("soft")).unwrap();
    symlink("made/later", rig.work.join("dangling")).unwrap();
    edit(&rig, "soft", "one", "two");
    assert_eq!((rig.read("real.sh"), script.metadata().unwrap().permissions().mode() & 0o777), ("two".into(), 0o751));
    std::fs::hard_link(&script, rig.work.join("hard")).unwrap();
    edit(&rig, "hard", "two", "3");
    rig.tool("write_file", json!({"path": "dangling", "content": "x"}));
    assert_eq!([rig.read("real.sh"), rig.read("made/later")], ["3", "x"]);
    assert_eq!(rig.tool("list_dir", json!({})), ".git/\ndangling -> made/later\nhard\nmade/\nreal.sh\nsoft -> real.sh");
}

#[test]
fn a_change_that_would_lose_something_is_refused() {
    let rig = Rig::new();
    let files = [
        ("twice", b"x\nx\n".to_vec(), "x", "y", "2 times (line 1, 2)"),
        ("empty", b"x".to_vec(), "", "y", "old_text is empty"),
        ("legacy", gbk("你好，世界"), "世界", "😀", "GBK, which lacks"),
        ("torn", b"\xef\xbb\xbfa\xff".to_vec(), "a", "b", "has bytes that are not"),
        ("binary", b"a\0b".to_vec(), "a", "b", "binary"),
        ("keyed", format!("X={KEY}").into(), "X", "[redacted key]", "real key"),
        ("locked", b"a".to_vec(), "a", "b", "Nothing was changed"),
    ];
    for (name, content, old, new, reason) in files {
        let file = rig.put(name, &content);
        std::fs::set_permissions(&file, PermissionsExt::from_mode(if name == "locked" { 0o444 } else { 0o644 }))
            .unwrap();
        assert_has!(edit(&rig, name, old, new), reason);
        assert_eq!(std::fs::read(file).unwrap(), content);
    }
    rig.tool("edit_file", json!({"path": "twice", "old_text": "x", "new_text": "y", "replace_all": true}));
    assert_eq!(rig.read("twice"), "y\ny\n");
}

#[test]
fn a_miss_shows_the_nearest_match() {
    let rig = Rig::new();
    rig.put("a.py", "import os\n\ndef total(items):\n\treturn sum(items)\n\ndef other():\n\tpass\n");
    let near = "from line 3, differs only in white space:\ndef total(items):\n\treturn sum(items)";
    assert_has!(edit(&rig, "a.py", "def total(items):\n    return sum(items)", "x"), near);
    assert_has!(edit(&rig, "a.py", "return sum(item)", "x"), "from line 4:\n\treturn sum(items)");
    assert_has!(edit(&rig, "a.py", "诸葛亮", "x"), "nothing there is close");
    assert_has!(edit(&rig, "a.pyy", "a", "b"), "Did you mean a.py?");
}

#[test]
fn a_made_up_folder_leads_back_to_the_working_one() {
    let rig = Rig::new();
    rig.put("a.txt", "");
    assert_has!(rig.tool("read_file", json!({"path": "/made/up/a.txt"})), "Did you mean a.txt?");
    assert_has!(rig.tool("grep", json!({"pattern": "x", "path": "/made/up"})), "relative to the working folder");
}

#[test]
fn reading_on_as_told_gives_the_whole_file() {
    let rig = Rig::new();
    let whole: String = (0..4500).map(|line| format!("{line} {}\n", "字".repeat(line % 23))).collect();
    rig.put("long.txt", &whole);
    let (mut pages, mut offset) = (String::new(), "1".to_owned());
    loop {
        let page = rig.tool("read_file", json!({"path": "long.txt", "offset": offset}));
        assert!(page.len() < 50_200);
        let Some((text, footer)) = page.split_once("[Lines ") else { break pages.push_str(&page) };
        pages.push_str(text);
        offset = footer.split_once("offset=").unwrap().1.trim_end_matches(".]").to_owned();
    }
    assert_eq!(pages, whole.lines().zip(1..).map(|(line, number)| format!("{number}→{line}\n")).collect::<String>());
}

#[test]
fn odd_files_get_a_plain_answer() {
    let rig = Rig::new();
    rig.put("empty", "");
    rig.put("one-line", "箭".repeat(100_000));
    rig.put("binary", b"\x7fELF\0");
    rig.put(rig.user.join("note.txt"), "at home");
    assert!(std::process::Command::new("mkfifo").arg(rig.work.join("pipe")).status().unwrap().success());
    symlink("loop", rig.work.join("loop")).unwrap();
    let cases = [
        ("empty", "is empty"),
        ("one-line", "箭\n[Line 1 is cut"),
        ("binary", "binary file"),
        ("pipe", "device, pipe or socket"),
        (".git", "Use list_dir"),
        ("loop", "symbolic links"),
        ("a\0b", "Cannot read"),
        ("~/note.txt", "at home"),
    ];
    let results = rig.results([calls(cases.map(|(path, _)| ("read_file", json!({"path": path}))))]);
    cases.iter().zip(results).for_each(|((_, expected), result)| assert_has!(result, expected));
    assert_has!(rig.tool("read_file", json!({"path": "one-line", "offset": i64::MAX})), "it has 1 lines");
}

#[test]
fn search_follows_gitignore_and_sees_dot_files() {
    let rig = Rig::new();
    for path in ["src/a.rs", "src/deep/b.rs", ".github/c.yml", "built/d.rs", ".git/e.rs"] {
        rig.put(path, "before\nfn Needle() {}\n");
    }
    rig.put(".gitignore", "built/\n");
    let cases = [
        ("glob", json!({"pattern": "*.rs"}), "src/a.rs\nsrc/deep/b.rs"),
        ("glob", json!({"pattern": "src/*.rs"}), "src/a.rs"),
        ("glob", json!({"pattern": format!("{}/**/*.yml", rig.work.display())}), ".github/c.yml"),
        ("glob", json!({"pattern": "*", "path": "built"}), "built/d.rs"),
        ("grep", json!({"pattern": "needle", "ignore_case": true, "glob": "*.yml"}), ".github/c.yml\n2:fn Needle() {}"),
        (
            "grep",
            json!({"pattern": "Need+le", "path": "src/a.rs", "context": 1}),
            "src/a.rs\n1-before\n2:fn Needle() {}",
        ),
    ];
    let results = rig.results([calls(cases.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())))]);
    assert_eq!(results, cases.map(|(_, _, expected)| expected));
    assert_has!(rig.tool("grep", json!({"pattern": "Needle("})), "Bad regular expression", "backslash");
    assert_has!(rig.tool("glob", json!({"pattern": "[a"})), "Bad glob");
}

#[test]
fn a_gitignore_above_the_repository_hides_nothing() {
    let rig = Rig::new();
    rig.put("../.gitignore", "*\n");
    rig.put("a.txt", "");
    assert_eq!(rig.tool("glob", json!({"pattern": "*"})), "a.txt");
}

#[test]
fn a_broken_file_is_not_overwritten_in_a_guessed_encoding() {
    let rig = Rig::new();
    rig.put("a.txt", ["配置文件里的名字是张三，他住在北京。".as_bytes(), b"\xff\n"].concat());
    rewrite(&rig, "a.txt", "李四");
    assert_eq!(rig.read("a.txt"), "李四");
}

#[test]
fn a_long_search_comes_in_pages() {
    let rig = Rig::new();
    rig.put("a", "hit\n".repeat(250));
    assert_has!(rig.tool("grep", json!({"pattern": "hit"})), "\n200:hit\n[Results 1 to 200.", "offset=201");
    let rest = rig.tool("grep", json!({"pattern": "hit", "offset": 201}));
    assert_eq!((&rest[..10], rest.lines().count()), ("a\n201:hit\n", 51));
}

#[test]
fn brackets_are_a_set_or_part_of_a_name() {
    let rig = Rig::new();
    for path in ["app/[lang]/page.tsx", "app/[[...slug]]/page.js", "pages/[id].ts", "lib/a.js"] {
        rig.put(path, "hit");
    }
    let cases = [
        ("app/[lang]/page.tsx", "app/[lang]/page.tsx"),
        ("**/[[...slug]]/*.[jt]s", "app/[[...slug]]/page.js"),
        ("[id].ts", "pages/[id].ts"),
        ("lib/[ab].js", "lib/a.js"),
    ];
    let results = rig.results([calls(cases.map(|(pattern, _)| ("glob", json!({"pattern": pattern}))))]);
    assert_eq!(results, cases.map(|(_, found)| found));
    assert_eq!(rig.tool("grep", json!({"pattern": "hit", "glob": "app/[lang]/*"})), "app/[lang]/page.tsx\n1:hit");
}

#[test]
fn a_search_finishes_each_file_or_says_that_it_did_not() {
    let rig = Rig::new();
    let grep = |path: &str| rig.tool("grep", json!({"pattern": "草船", "path": path}));
    rig.put("torn.log", format!("{}\0\0\n草船\n", "line\n".repeat(20_000)));
    assert_eq!(grep("torn.log"), "torn.log\n20002:草船");
    let padding = format!("{}\n", "x".repeat(1 << 20)).repeat(9);
    rig.put("large.log", gbk(&format!("这是一份很大的日志文件\n{padding}草船借箭\n")));
    assert_eq!(grep("large.log"), "large.log\n11:草船借箭");
    rig.put("odd/image.bin", "\0草船");
    rig.put("odd/one-line", "x".repeat(65 << 20) + "草船");
    for (path, reason) in [("odd/image.bin", "it is binary"), ("odd", "one-line (it has a line of over 64 MiB)")] {
        let result = grep(path);
        assert_has!(result, "Not searched to the end", reason);
        assert_lacks!(result, "No match");
    }
}

#[test]
fn attachments_that_do_not_fit_the_window_are_offered_by_path() {
    let rig = Rig::new();
    rig.catalog(json!({"context_window_tokens": 16_000}));
    let files = [("fits", 3000), ("second", 3000), ("huge", 600_000)];
    for (name, lines) in files {
        rig.put(name, format!("{}END-{name}\n", "some words\n".repeat(lines)));
    }
    rig.task([say("ok")], &["--attach", "fits", "--attach", "second", "--attach", "huge"]).exits(0);
    let asked = rig.model.last().asked().concat();
    assert_has!(asked, "END-fits", "path=\"second\" as=\"its start\"", "path=\"huge\" as=\"its start\"", "read_file");
    assert_lacks!(asked, "END-second", "END-huge");
}
