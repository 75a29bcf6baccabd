//! The file panel, uploads and previews.

use std::os::unix::ffi::OsStringExt;

use serde_json::json;

use super::served;
use crate::support::*;
use crate::*;

#[test]
fn only_the_folder_s_own_files_are_served_and_none_as_markup() {
    let (rig, _site, owner) = served();
    let thread = owner.thread(json!({}));
    rig.put("文档/说明.txt", gbk("你好，这是一份用国标编码保存的说明。\r\n"));
    rig.put("page.html", "<script>1</script>");
    rig.put("blob", [0, 1, 2, 0]);
    rig.put(".env", "TOKEN=hidden");
    rig.put("../outside.txt", "outside");
    std::os::unix::fs::symlink("../outside.txt", rig.work.join("link")).unwrap();
    let listed = owner.get(&format!("{thread}/files"));
    let names: Vec<_> =
        listed["entries"].as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["文档", "blob", "page.html"]);
    let text = owner.get(&format!("{thread}/text?path=%E6%96%87%E6%A1%A3/%E8%AF%B4%E6%98%8E.txt"));
    assert_has!(text["text"].as_str().unwrap(), "你好，这是");
    assert_has!(owner.ask(&format!("{thread}/text?path=blob")).error(400), "not text");
    assert_has!(owner.ask(&format!("{thread}/text?path=gone")).error(404), "gone");
    let page = owner.ask(&format!("{thread}/download?path=page.html")).is(200);
    assert_eq!(page.header("content-type"), "application/octet-stream");
    assert_has!(page.header("content-disposition"), "attachment", "page.html");
    for path in ["../outside.txt", "link", ".env", "..", rig.user.join("outside.txt").to_str().unwrap()] {
        for route in ["files", "text", "download", "zip"] {
            owner.ask(&format!("{thread}/{route}?path={path}")).is(403);
        }
    }

    rig.put(".gitignore", "blob");
    rig.put(".git/config", "");
    owner.ask(&format!("{thread}/zip?path=.git")).is(403);
    owner.ask(&format!("{thread}/download")).is(400);
    let in_gbk = |name: &str| std::ffi::OsString::from_vec(gbk(name));
    if std::fs::write(rig.work.join(in_gbk("年度工作总结报告.txt")), "IN GBK").is_ok() {
        let listed = percent_encoding::utf8_percent_encode("年度工作总结报告.txt", percent_encoding::NON_ALPHANUMERIC);
        assert_has!(owner.get(&format!("{thread}/files")).to_string(), "年度工作总结报告.txt");
        assert_eq!(owner.ask(&format!("{thread}/download?path={listed}")).is(200).text(), "IN GBK");
    }
    let zip = zip::ZipArchive::new(std::io::Cursor::new(owner.ask(&format!("{thread}/zip")).is(200).bytes())).unwrap();
    let mut zipped: Vec<String> = zip.file_names().map(|name| name.unwrap().to_string()).collect();
    zipped.retain(|name| name != "work/年度工作总结报告.txt");
    assert_eq!(zipped, ["work/.gitignore", "work/blob", "work/page.html", "work/文档/说明.txt"]);
}

#[test]
fn an_upload_replaces_nothing_and_reaches_the_model() {
    let (rig, _site, owner) = served();
    let thread = owner.thread(json!({}));
    let upload = |name: &str, bytes: &[u8]| owner.send_bytes("POST", &format!("{thread}/uploads?name={name}"), bytes);
    let first = upload("..%2F..%2Fmy%20notes.txt", b"FIRST").is(200).json();
    assert_eq!(first, json!({"path": "uploads/my notes.txt", "mention": "@\"uploads/my notes.txt\""}));
    assert_eq!(upload("my%20notes.txt", b"SECOND").is(200).json()["path"], "uploads/my notes-2.txt");
    let archive = upload("big.bin", &vec![0; 3 << 20]).is(200).json();
    upload("..", b"").is(400);
    rig.model.script([say("seen")]);
    owner.turn(
        &thread,
        &format!("read {} {}", first["mention"].as_str().unwrap(), archive["mention"].as_str().unwrap()),
    );
    assert_has!(rig.model.last().asked().concat(), "FIRST", "uploads/big.bin");
    assert_eq!(rig.work.join("uploads").read_dir().unwrap().count(), 3);
}

#[test]
fn a_preview_is_sandboxed_and_reads_only_its_own_folder() {
    let (rig, site, _) = served();
    let browser = site.log_in(json!({"token": site.token}));
    rig.put("dist/index.html", r#"<script src="/assets/a.js"></script><a href="//other.test/">x</a>"#);
    rig.put("dist/assets/a.js", "1");
    rig.put("private.txt", "private");
    let thread = browser.thread(json!({}));
    let opened = browser.post(&format!("{thread}/previews"), json!({"path": "dist/index.html"}));
    let (url, frame) = (opened["url"].as_str().unwrap(), site.stranger().with("origin", "null"));
    let (root, page) = (url.strip_suffix("/index.html").unwrap(), frame.ask(url).is(200));
    assert_has!(
        page.header("content-security-policy"),
        "sandbox allow-scripts allow-forms allow-modals;",
        "default-src 'self'"
    );
    assert_has!(page.text(), &format!("src=\"{root}/assets/a.js\""), "href=\"//other.test/\"");
    assert_has!(frame.ask(&format!("{root}/assets/a.js")).is(200).header("content-type"), "javascript");
    std::os::unix::fs::symlink("..", rig.work.join("dist/up")).unwrap();
    rig.put("dist/.hidden", "");
    for path in ["..%2Fprivate.txt", "up/private.txt", ".hidden", "up/dist/.hidden"] {
        frame.ask(&format!("{root}/{path}")).is(404);
    }
    frame.clone().with("sec-fetch-dest", "document").ask(url).is(403);
    frame.ask("/preview/guess/index.html").is(404);
    browser.send("DELETE", "/api/login", serde_json::Value::Null).is(200);
    frame.ask(url).is(404);
}
