//! Reading documents.

mod formats;
pub mod made;
mod meaning;
mod other_formats;
mod pdf_tables;
mod sheets;
mod writing;

use base64::Engine;
use serde_json::json;

use crate::support::*;
use crate::{assert_has, assert_lacks, signal};
use made::{SCAN, compound, line, pdf};
pub use made::{docx, png, zip};

#[test]
fn a_document_comes_in_pages_and_is_converted_once() {
    let rig = Rig::new();
    let count = rig.work.join("count");
    rig.settings(&format!("documents:\n  converter: echo >> '{}'; seq 3000; true\n", count.display()));
    rig.put("scan.pdf", pdf(&[SCAN]));
    let read = |offset| call("read_file", json!({"path": "scan.pdf", "offset": offset, "limit": 2}));
    let results = rig.results([read(1), read(2999), read(3001)]);
    assert_eq!(results[0], "[scan.pdf as Markdown.]\n1\n2\n[Lines 1 to 2 of 3000. Read on with offset=3.]");
    assert_eq!(results[1], "[scan.pdf as Markdown.]\n2999\n3000\n");
    assert_has!(results[2], "it has 3000 lines");
    assert_eq!(rig.read("count"), "\n");
}

#[test]
fn a_table_is_edited_as_its_own_text() {
    let rig = Rig::new();
    rig.put("stock.csv", "item,count\narrows,10\n");
    let table = "| item | count |\n|---|---|\n| arrows | 10 |\n";
    let edit = |old: &str| call("edit_file", json!({"path": "stock.csv", "old_text": old, "new_text": "arrows,99"}));
    let read = || call("read_file", json!({"path": "stock.csv"}));
    let results = rig.results([
        read(),
        call("write_file", json!({"path": "stock.csv", "content": table})),
        edit("| arrows | 10 |"),
        call("read_file", json!({"path": "stock.csv", "raw": true})),
        edit("arrows,10"),
        read(),
    ]);
    assert_has!(results[0], table, "raw=true");
    assert_has!(results[1], "Nothing was changed", "raw=true");
    assert_has!(results[2], "raw=true");
    assert_eq!(results[3], "item,count\narrows,10\n");
    assert_has!(results[5], "| arrows | 99 |");
}

#[test]
fn markdown_never_replaces_a_document() {
    let rig = Rig::new();
    let files = [("a.html", b"<h1>Plan</h1>".to_vec()), ("a.pdf", pdf(&[""])), ("a.docx", docx("", &[]))];
    files.iter().for_each(|(name, bytes)| drop(rig.put(name, bytes)));
    let names = ["a.html", "a.pdf", "a.docx", "new.xlsx"];
    rig.results([calls(names.map(|path| ("write_file", json!({"path": path, "content": "# Plan\n"}))))]);
    files.iter().for_each(|(name, bytes)| assert_eq!(&std::fs::read(rig.work.join(name)).unwrap(), bytes));
    assert!(!rig.has("new.xlsx"));
}

#[test]
fn the_html_of_a_web_project_stays_source() {
    let rig = Rig::new();
    let page = "<h1>Plan</h1><script>go()</script>";
    let pages = [
        ("site/public/index.html", page),
        ("list.html", "<ul>{% for it in all %}<li>x</li></ul>"),
        ("shell.html", "<div id=app></div>"),
    ];
    rig.put("site/package.json", "{}");
    rig.put("saved.html", page);
    pages.iter().for_each(|(path, source)| drop(rig.put(path, source)));
    let results = rig.results([calls(pages.map(|(path, _)| ("read_file", json!({"path": path}))))]);
    assert_eq!(results, pages.map(|(_, source)| source));
    rig.task([say("ok")], &["--attach", "site/public/index.html", "--attach", "saved.html"]).exits(0);
    assert_has!(rig.model.last().asked().concat(), &format!("index.html\">\n{page}"), "raw=true\">\n# Plan\n</file>");
}

#[test]
fn a_document_is_attached_as_far_as_it_fits() {
    let rig = Rig::new();
    rig.preset("openai", json!({"context_window_tokens": 16_000}));
    let clauses: String = (1..=3000).map(|number| format!("<w:p><w:r><w:t>第{number}条</w:t></w:r></w:p>")).collect();
    rig.put("合同.docx", docx(&clauses, &[]));
    rig.task([say("ok")], &["--attach", "合同.docx"]).exits(0);
    let asked = rig.model.last().asked().concat();
    assert_has!(asked, "第1条\n\n第2条", "of 5999. Read on with read_file and offset=");
    assert_lacks!(asked, "第3000条");
}

#[test]
fn scanned_pages_go_to_a_model_that_can_see() {
    let rig = Rig::new();
    rig.put("scan.pdf", pdf(&[&line(700, 12, "Typed"), SCAN, SCAN, SCAN, SCAN, SCAN]));
    let pictures = || rig.model.last().raw.matches("data:image/jpeg;base64,").count();
    let first = rig.tool("read_file", json!({"path": "scan.pdf"}));
    assert_has!(first, "Typed", "A picture of page 2 follows", "A picture of page 5 follows", "Read on with offset=14");
    assert_eq!(pictures(), 4);
    assert_has!(rig.tool("read_file", json!({"path": "scan.pdf", "offset": 14})), "<!-- page 6 -->", "page 6 follows");
    assert_eq!(pictures(), 1);

    rig.put("one.pdf", pdf(&[SCAN]));
    rig.task([say("ok")], &["--attach", "one.pdf"]).exits(0);
    assert_eq!(pictures(), 1);
    rig.catalog(json!({"quirks": {"images": false}}));
    rig.task([], &["--attach", "one.pdf"]).exits(2).says("cannot attach one.pdf: it is scanned");
}

#[test]
fn a_chat_stays_alive_while_a_mention_is_read() {
    let rig = Rig::new();
    let pid = rig.work.join("pid");
    rig.settings(&format!("documents:\n  converter: echo $$ > '{}'; sleep 600; true\n", pid.display()));
    rig.put("scan.pdf", pdf(&[SCAN]));
    rig.put("plan.pdf", pdf(&[&line(700, 12, "Borrow arrows")]));
    rig.model.script([say("understood")]);
    let terminal = Terminal::chat(&rig, "");
    terminal.enter("read @scan.pdf now");
    let pid = wait_for("the converter", || std::fs::read_to_string(&pid).ok().filter(|pid| pid.ends_with('\n')));
    terminal.press("Escape").see("interrupted.").see("› read @scan.pdf now");
    wait_for("its end", || (!is_alive(&pid)).then_some(()));
    terminal.press("C-u").enter("read @plan.pdf now").see("understood");
    assert_has!(rig.model.last().asked().concat(), "<!-- page 1 -->\nBorrow arrows");
}

#[test]
fn an_image_is_shown_scaled_or_explained() {
    let rig = Rig::new();
    rig.put("wide.png", png(4000, 8));
    rig.put("cut.png", &png(64, 64)[..60]);
    assert_has!(rig.tool("read_file", json!({"path": "wide.png"})), "4000×8 pixels, scaled to 2000×4");
    let raw = rig.model.last().raw;
    let data = raw.split("data:image/png;base64,").nth(1).unwrap().split('"').next().unwrap();
    let sent = image::load_from_memory(&base64::engine::general_purpose::STANDARD.decode(data).unwrap()).unwrap();
    assert_eq!((sent.width(), sent.height()), (2000, 4));

    assert_has!(rig.tool("read_file", json!({"path": "cut.png"})), "cut.png", "damaged");
    assert_lacks!(rig.model.last().raw, "base64");
    rig.catalog(json!({"quirks": {"images": false}}));
    rig.tool("read_file", json!({"path": "wide.png"}));
    assert_has!(rig.model.last().raw, "cannot see images");
    assert_lacks!(rig.model.last().raw, "base64");
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let rig = Rig::new();
    let (keys, ole) = ("ab".repeat(32), b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec());
    let lock =
        format!("/Root 1 0 R /ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{keys}> /U <{keys}> >>");
    let locked = String::from_utf8(pdf(&[""])).unwrap().replace("/Root 1 0 R", &lock);
    let deep = format!("{}{}", "<w:sdt>".repeat(300), "</w:sdt>".repeat(300));
    for (name, bytes, cause) in [
        ("locked.pdf", locked.into_bytes(), "encrypted with a password. Save a copy"),
        ("locked.xlsx", compound(&[("EncryptedPackage", b"x")]), "encrypted with a password"),
        ("other.wps", compound(&[("Contents", b"x")]), "older format"),
        ("cut.doc", ole, "it is damaged"),
        ("scan.pdf", pdf(&[SCAN]), "no text layer. Name an OCR command in the setting documents.converter"),
        ("glyphs.pdf", pdf(&["BT /Bare 12 Tf <000100020003> Tj ET"]), "fonts do not say"),
        ("cut.pdf", b"%PDF-1.7\n1 0 obj <<".to_vec(), "cut short"),
        ("login.pdf", b"<!DOCTYPE html><html>Sign in".to_vec(), "holds a web page"),
        ("empty.pptx", Vec::new(), "the file is empty"),
        ("cut.docx", docx("", &[])[..100].to_vec(), "zip is cut short"),
        ("other.docx", zip(&[("a.txt", "a")]), "no document in it"),
        ("deep.docx", docx(&deep, &[]), "more than 256 levels"),
        ("deep.html", "<div>".repeat(200_000).into_bytes(), "nests deeper"),
    ] {
        rig.put(name, bytes);
        rig.run(&["read", name]).exits(1).says(&format!("cannot read {name}: ")).says(cause);
    }
}

#[test]
fn a_parser_is_held_to_its_limits() {
    let rig = Rig::new();
    let mut bomb = docx(&"<w:p/>".repeat(2 << 20), &[]);
    rig.put("large.docx", &bomb);
    // The zip's directory now claims that each part is ten bytes long.
    for at in memchr::memmem::find_iter(&bomb.clone(), b"PK\x01\x02") {
        bomb[at + 24..at + 28].copy_from_slice(&10_u32.to_le_bytes());
    }
    rig.put("liar.docx", bomb);
    rig.settings("documents:\n  max_unpacked_mib: 1\n");
    rig.run(&["read", "large.docx"]).exits(1).says("unpacks to more than 1 MiB").says("documents.max_unpacked_mib");
    rig.run(&["read", "liar.docx"]).exits(1).says("cannot read liar.docx");
    rig.settings("documents:\n  timeout_seconds: 0.01\n");
    rig.run(&["read", "large.docx"]).exits(1).says("took more than 0.01 s");
    if cfg!(target_os = "linux") {
        rig.settings("documents:\n  max_memory_mib: 64\n");
        rig.run(&["read", "large.docx"]).exits(1).says("more than 64 MiB of memory");
    }
}

#[test]
fn scanned_pages_are_named_or_filled_by_the_converter() {
    let rig = Rig::new();
    let name = "$(touch pwned) 'a'.pdf";
    rig.put(name, pdf(&[&line(700, 12, "Typed"), SCAN]));
    assert_has!(
        rig.tool("read_file", json!({"path": name})),
        name,
        "page 2 is scanned",
        "documents.converter",
        "Typed"
    );

    rig.settings("documents:\n  converter: printf 'Tyqed\\f%s %s.\\f' \"$1\" \"$SCRIPTED_KEY\"\n");
    assert_eq!(rig.run(&["read", name]).exits(0).out, "<!-- page 1 -->\nTyped\n\n<!-- page 2 -->\ninput.pdf .\n");
    assert_has!(rig.run(&["read", "--convert", name]).exits(0).out, "Tyqed");
    rig.settings("documents:\n  converter: echo no licence >&2; false\n");
    assert_has!(rig.run(&["read", name]).exits(0).says("page 2 is scanned").says("no licence").out, "Typed");
}

#[test]
fn a_converter_may_leave_a_file_and_is_ended_when_it_must_be() {
    let rig = Rig::new();
    rig.put("old.doc", b"\xd0\xcf\x11\xe0");
    let made = rig.put("made.docx", docx("<w:p><w:r><w:t>converted</w:t></w:r></w:p>", &[]));
    let converter = |line: &str, seconds: f64| {
        rig.settings(&json!({"documents": {"converter": line, "converter_timeout_seconds": seconds}}).to_string());
    };
    converter(&format!("echo working; rm $1; mkdir out; cp '{}' out", made.display()), 60.0);
    assert_eq!(rig.run(&["read", "old.doc"]).exits(0).out, "converted\n");
    assert!(rig.has("old.doc"));
    converter("true", 60.0);
    rig.run(&["read", "old.doc"]).exits(1).says("damaged").says("gave no text");
    converter("sleep 600; true", 0.1);
    rig.run(&["read", "old.doc"]).exits(1).says("documents.converter_timeout_seconds");

    let pid = rig.work.join("pid");
    converter(&format!("sleep 600 & echo $! > '{}'; wait; true", pid.display()), 600.0);
    let child = rig.start(&["read", "old.doc"]);
    let pid = wait_for("the converter", || std::fs::read_to_string(&pid).ok().filter(|pid| pid.ends_with('\n')));
    signal(&child, rustix::process::Signal::INT);
    Ran::of(child).exits(130);
    wait_for("its end", || (!is_alive(&pid)).then_some(()));
    assert_eq!(std::fs::read_dir(&rig.env["TMPDIR"]).unwrap().count(), 0);
}
