//! What each format becomes.

use serde_json::json;

use super::made::{docx, line, links, pdf, zip};
use crate::support::Rig;
use crate::{assert_has, gbk, utf16};

#[track_caller]
pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let rig = Rig::new();
    rig.put(name, bytes);
    rig.run(&["read", name]).exits(0).out
}

#[test]
fn a_pdf_has_headings_paragraphs_code_and_tables() {
    let prose = [
        line(740, 24, "Supplies"),
        line(700, 12, "Twenty boats set out before dawn, and the fog on the river was con-"),
        line(686, 12, "venient for the \\001rst of them."),
        "BT /Mono 10 Tf 72 650 Td (# count arrows) Tj ET".to_owned(),
    ];
    let ruled = "72 600 200 40 re S 72 620 m 272 620 l S 172 600 m 172 640 l S \
        BT /Sans 12 Tf 76 626 Td (Item) Tj 100 0 Td (Count) Tj -100 -20 Td [(Straw) -300 (men)] TJ 100 0 Td (1000) Tj ET";
    let chinese = "BT /Gbk 12 Tf 72 600 Td <b2ddb4acbde8bcfd> Tj ET BT /Ucs 12 Tf 72 700 Td <51fa5e088868> Tj /Mono 12 Tf (ls) Tj ET";
    assert_eq!(
        read("no-extension", pdf(&[&prose.concat(), ruled, chinese])),
        "<!-- page 1 -->\n# Supplies\n\n\
         Twenty boats set out before dawn, and the fog on the river was convenient for the first of them.\n\n\
         ```\n# count arrows\n```\n\n\
         <!-- page 2 -->\n| Item | Count |\n|---|---|\n| Straw men | 1000 |\n\n\
         <!-- page 3 -->\n出师表ls\n\n草船借箭\n"
    );
}

#[test]
fn a_word_file_reads_as_it_is_printed() {
    let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
    let clause =
        |inside: String| format!(r#"<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>{inside}</w:p>"#);
    let cell = |merge: &str, text: &str| format!("<w:tc><w:tcPr>{merge}</w:tcPr><w:p>{}</w:p></w:tc>", run(text));
    let body = [
        format!(r#"<w:p><w:pPr><w:pStyle w:val="1"/></w:pPr>{}</w:p>"#, run("合同")),
        clause(format!(
            r#"{}<w:del>{}</w:del><w:ins>{}</w:ins><w:r><w:footnoteReference w:id="2"/></w:r>"#,
            run("违约金"),
            run("两万"),
            run("三万")
        )),
        clause(format!("<w:r><w:lastRenderedPageBreak/></w:r>{}", run("A &amp; B"))),
        format!("<w:tbl><w:tr>{}{}</w:tr>", cell(r#"<w:vMerge w:val="restart"/>"#, "甲方"), cell("", "a|b")),
        format!("<w:tr>{}{}</w:tr></w:tbl>", cell("<w:vMerge/>", ""), cell("", "c")),
    ];
    let file = |pages: u32| {
        let level = r#"<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="chineseCounting"/><w:lvlText w:val="第%1条"/></w:lvl>"#;
        let list = r#"<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>"#;
        docx(
            &body.concat(),
            &[
                (
                    "word/styles.xml",
                    r#"<w:styles><w:style w:styleId="1"><w:name w:val="heading 1"/></w:style></w:styles>"#,
                ),
                (
                    "word/numbering.xml",
                    &format!(r#"<n><w:abstractNum w:abstractNumId="0">{level}</w:abstractNum>{list}</n>"#),
                ),
                (
                    "word/footnotes.xml",
                    &format!(r#"<f><w:footnote w:id="2"><w:p>{}</w:p></w:footnote></f>"#, run("含税")),
                ),
                ("docProps/app.xml", &format!("<Properties><Pages>{pages}</Pages></Properties>")),
            ],
        )
    };
    let (one, two) = (
        "[This file has tracked changes. They are shown as accepted.]\n\n# 合同\n\n第一条 违约金三万[^2]",
        "第二条 A & B\n\n| 甲方 | a\\|b |\n|---|---|\n| 甲方 | c |",
    );
    assert_eq!(
        read("a.DOCX", file(2)),
        format!("<!-- page 1 -->\n{one}\n\n<!-- page 2 -->\n{two}\n\n<!-- notes -->\n[^2]: 含税\n")
    );
    assert_eq!(read("a.docx", file(7)), format!("{one}\n\n{two}\n\n[^2]: 含税\n"));
}

#[test]
fn a_sheet_shows_what_people_see() {
    let text = |at: &str, text: &str| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let sheet = format!(
        r#"<worksheet><sheetData><row r="2">{}</row><row r="4">{}{}{}</row>
        <row r="5"><c r="B5" t="s"><v>0</v></c><c s="1"><v>43890</v></c><c r="XFD5" s="2"><f>1/4</f><v>0.25</v></c></row>
        <row r="1048576"><c r="C1048576"><v>0.30000000000000004</v></c><c r="XFD1048576"><f>SUM(A:A)</f><v/></c></row>
        </sheetData><mergeCells><mergeCell ref="B5:B1048576"/></mergeCells></worksheet>"#,
        text("B2", "一季度"),
        text("B4", "地区"),
        text("C4", "日期"),
        text("XFD4", "占比"),
    );
    let book = zip(&[
        (
            "xl/workbook.xml",
            r#"<workbook><workbookPr date1904="1"/><sheets><sheet name="销售" r:id="/xl/a.xml"/></sheets></workbook>"#,
        ),
        (
            "xl/_rels/workbook.xml.rels",
            &links(&[("worksheet", "/xl/a.xml"), ("styles", "f.xml"), ("sharedStrings", "s.xml")]),
        ),
        ("xl/a.xml", &sheet),
        ("xl/f.xml", r#"<s><cellXfs><xf/><xf numFmtId="31"/><xf numFmtId="9"/></cellXfs></s>"#),
        ("xl/S.xml", "<sst><si><r><t>荆</t></r><r><t>州_x000D_</t></r><rPh><t>jing</t></rPh></si></sst>"),
    ]);
    let table = "B2: 一季度\n\n| row 4 | B: 地区 | C: 日期 | XFD: 占比 |\n|---|---|---|---|\n| 5 | 荆州 | 2024-03-01 | 25% |\n\
        | 1048576 | 荆州 | 0.3 | [not calculated: =SUM(A:A)] |";
    let rig = Rig::new();
    rig.put("a.xlsx", book);
    assert_eq!(
        rig.run(&["read", "a.xlsx", "--json"]).json()["sections"],
        json!([{"place": "sheet 销售", "markdown": table}])
    );
}

#[test]
fn a_deck_has_its_order_charts_and_notes() {
    let shape = |role: &str, text: &str| {
        format!(
            r#"<p:sp><p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr><a:p><a:t>{text}</a:t></a:p></p:sp>"#
        )
    };
    let point = |value: &str| format!(r#"<c:pt idx="0"><c:v>{value}</c:v></c:pt>"#);
    let deck = zip(&[
        (
            "ppt/presentation.xml",
            r#"<presentation><sldIdLst><sldId id="1" r:id="b.xml"/><sldId id="2" r:id="a.xml"/></sldIdLst></presentation>"#,
        ),
        ("ppt/_rels/presentation.xml.rels", &links(&[("slide", "a.xml"), ("slide", "b.xml")])),
        (
            "ppt/b.xml",
            &format!("<sld>{}{}{}</sld>", shape("body", "借东风"), shape("title", "赤壁"), shape("sldNum", "1")),
        ),
        ("ppt/_rels/b.xml.rels", &links(&[("notesSlide", "../n.xml")])),
        ("n.xml", &format!("<notes>{}</notes>", shape("body", "慢慢讲"))),
        ("ppt/a.xml", r#"<sld><c:chart r:id="c.xml"/></sld>"#),
        ("ppt/_rels/a.xml.rels", &links(&[("chart", "c.xml")])),
        (
            "ppt/c.xml",
            &format!("<c><ser><tx>{}</tx><cat>{}</cat><val>{}</val></ser></c>", point("船"), point("吴"), point("20")),
        ),
    ]);
    assert_eq!(
        read("a.pptx", deck),
        "<!-- slide 1 -->\n# 赤壁\n\n- 借东风\n\nNotes: 慢慢讲\n\n<!-- slide 2 -->\n[chart]\n\n| | 船 |\n|---|---|\n| 吴 | 20 |\n"
    );
}

#[test]
fn an_open_document_sheet_repeats_only_what_it_holds() {
    let row = r#"<table-row><table-cell number-columns-repeated="2"><p>a<s/>b</p></table-cell></table-row>
        <table-row number-rows-repeated="1048575"><table-cell number-columns-repeated="16384"/></table-row>"#;
    let content = format!(
        r#"<document-content><body><spreadsheet><table name="S">{row}</table></spreadsheet></body></document-content>"#
    );
    assert_eq!(
        read("a.ods", zip(&[("content.xml", &content)])),
        "<!-- sheet S -->\n| row 1 | A: a b | B: a b |\n|---|---|---|\n"
    );
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = "姓名,备注\n诸葛亮,\"军师, 丞相\"\n周瑜,都督\n";
    let tabs = "姓名\t备注\r\n诸葛亮\t军师, 丞相\r\n周瑜\t都督";
    let html = "<html><style>td{}</style><table><tr><td>姓名<td>备注<tr><td>诸葛亮<td>军师,&nbsp;丞相<tr><td>周瑜<td>都督</table>";
    for (name, bytes) in [
        ("a.csv", clean.into()),
        ("a.CSV", gbk(&clean.replace('\n', "\r"))),
        ("a.csv", format!("\u{feff}sep=,\r\n{clean},\n \n").into_bytes()),
        ("a.csv", "姓名, 备注,\n\n诸葛亮, \"军师, 丞相\",\n周瑜, 都督,".into()),
        ("a.csv", tabs.replace('\t', ";").into_bytes()),
        ("a.tsv", utf16(tabs)),
        ("export.xls", gbk(tabs)),
        ("export.xls", html.into()),
        ("a.html", gbk(html)),
    ] {
        assert_eq!(
            read(name, bytes),
            "| 姓名 | 备注 |\n|---|---|\n| 诸葛亮 | 军师, 丞相 |\n| 周瑜 | 都督 |\n",
            "{name}"
        );
    }
    assert_has!(
        read("a.csv", "Report\n\na,b\n\"1,2\n3,4\n"),
        "line 4 is never closed",
        "Report\n\n| a | b |",
        "| 3 | 4 |"
    );
    assert_eq!(read("a.txt", utf16("cafe\u{301} \r\n\x1b[1mb\r\n\r\n")), "café\nb\n");
}
