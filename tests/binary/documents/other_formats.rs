//! Word 97, RTF, EPUB and mail.

use super::formats::read;
use super::made::{compound, zip};
use crate::{assert_has, assert_lacks, gbk};

/// LibreOffice saved the fixture from a Word file with this text, in which 两万 is a tracked deletion.
#[test]
fn a_doc_has_its_table_and_marks() {
    let text = read("a.doc", include_bytes!("../../fixtures/contract.doc"));
    assert_has!(
        text,
        "# 合同",
        "违约金三万，面积10<sup>3</sup>，~~旧价~~",
        "| 项目 | 金额 |\n|---|---|\n| 租金 | 900 |"
    );
    assert_lacks!(text, "两万");
}

#[test]
fn rtf_has_its_encodings_marks_and_table() {
    let rtf = r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset134 SimSun;}}{\*\generator x}{\info{\title no}}{\header In thousands\par}
        caf\'e9 {\f1\'ba\'cf\'cd\'ac} \u20803?\u-10179?\u-8704? 10{\super 3} 2{\up6 5} {\deleted 900}{\strike 800}\par
        \trowd\cellx1000\cellx2000\cellx3000\intbl a\cell b\cell c\cell\row
        \trowd\cellx2000\cellx3000\intbl wide\cell 7\cell\row\pard end}";
    let expected = "café 合同 元😀 10<sup>3</sup> 2<sup>5</sup> ~~800~~\n\n| a | b | c |\n|---|---|---|\n| wide | | 7 |\n\nend\n\n[header: In thousands]";
    for name in ["a.rtf", "saved-as.DOC"] {
        assert_has!(read(name, rtf), expected);
    }
}

#[test]
fn an_epub_has_its_parts_in_order() {
    let items =
        r#"<item id="a" href="a.xhtml"/><item id="b" href="b%201.xhtml"/><itemref idref="b"/><itemref idref="a"/>"#;
    let book = zip(&[
        ("META-INF/container.xml", r#"<container><rootfile full-path="o/book.opf"/></container>"#),
        ("o/book.opf", &format!("<package><dc:title>三国</dc:title>{items}</package>")),
        ("o/a.xhtml", "<html><head><title/></head><body><p>下</p></body></html>"),
        ("o/b 1.xhtml", "<html><body><h1>上</h1></body></html>"),
    ]);
    assert_eq!(read("a.epub", book), "三国\n\n<!-- part 1 -->\n# 上\n\n<!-- part 2 -->\n下\n");
}

#[test]
fn mail_has_its_fields_its_table_and_the_names_of_its_attachments() {
    let mail = "From: a@example.com\nSubject: =?gbk?B?us/NrA==?=\nContent-Type: multipart/mixed; boundary=x\n\n\
        --x\nContent-Type: multipart/alternative; boundary=y\n\n--y\n\nflat\n--y\nContent-Type: text/html; charset=gbk\n\n\
        <table><tr><td>租金<td>900</table>\n--y--\n--x\nContent-Type: application/pdf; name=bill.pdf\n\n%PDF\n--x--\n";
    assert_eq!(
        read("a.eml", gbk(&mail.replace('\n', "\r\n"))),
        "From: a@example.com\nSubject: 合同\n\n| 租金 | 900 |\n|---|---|\n\n[attachment, not read: bill.pdf]\n"
    );

    let mislabelled = "From: a\rContent-Type: text/plain; charset=us-ascii\r\r£500\r";
    assert_eq!(read("b.eml", mislabelled), "From: a\n\n£500\n");

    let subject: Vec<u8> = "合同".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let streams = [("__substg1.0_0037001F", &subject[..]), ("__substg1.0_1000001E", &gbk("本月租金是九百元。"))];
    assert_eq!(read("a.msg", compound(&streams)), "Subject: 合同\n\n本月租金是九百元。\n");
    assert_eq!(read("Pose.msg", "float64 x\n"), "float64 x\n");
}
