//! Making Word and Excel files.

use std::io::Read;

use serde_json::json;

use super::made::docx;
use crate::support::*;
use crate::{assert_has, assert_lacks, gbk};

#[test]
fn a_word_file_reads_back_as_it_was_written() {
    let markdown = "# 报告\n\n长 2*3*4 米，长*宽*高，(1+2)*3*4，2**3**2，snake_case_name，3~5 或 6~8，A < B & C，10<sup>3</sup>，~~旧价~~，[官网](https://example.com/?a=1&b=2)\n\n\
        3. 第三\n  - 子项\n4. 第四\n\n| 项目 | 金额 |\n|---|---|\n| a\\|b | 900 |\n";
    let rig = Rig::new();
    rig.put("a.md", gbk(&markdown.replace("  -", "   -").replace('\n', "\r\n")));
    rig.run(&["write", "a.md", "a.DOCX"]).exits(0);
    assert_eq!(rig.run(&["read", "a.DOCX"]).out, markdown);

    rig.put("b.md", "Rent[^1]\n\n[^1]: 500\n");
    rig.run(&["write", "b.md", "b.docx"]).exits(0);
    assert_eq!(rig.run(&["read", "b.docx"]).out, "Rent[1]\n\n[1] 500\n");
}

#[test]
fn a_workbook_has_values_and_live_formulas_and_text_stays_text() {
    let rig = Rig::new();
    let markdown = "# 预算\n\n| 项 | 值 |\n|---|---|\n| 价 | -¥1,200.50 |\n| 号 | 007 |\n| 证 | 110101199001011234 |\n\
        | 日 | 2030-01-31 |\n| 抄 | =1+1 |\n| 率 | 7.5% |\n| 和 | `=B7*2` |\n";
    let said = rig.tool("make_document", json!({"path": "a.xlsx", "markdown": markdown}));
    assert_has!(said, "Saved a.xlsx.", "B6 is text");
    assert_has!(
        rig.run(&["read", "a.xlsx"]).out,
        "<!-- sheet 预算 -->",
        "| 2 | 价 | -¥1,200.50 |\n| 3 | 号 | 007 |\n| 4 | 证 | 110101199001011234 |\n| 5 | 日 | 2030-01-31 |\n| 6 | 抄 | =1+1 |"
    );

    let mut sheet = String::new();
    let mut zip = zip::ZipArchive::new(std::fs::File::open(rig.work.join("a.xlsx")).unwrap()).unwrap();
    zip.by_name("xl/worksheets/sheet1.xml").unwrap().read_to_string(&mut sheet).unwrap();
    assert_has!(sheet, "<v>-1200.5</v>", "<v>0.075</v>", "<f>B7*2</f><v></v>");
    assert_lacks!(sheet, "<f>1+1");
}

#[test]
fn nothing_is_written_that_would_lose_work_or_do_harm() {
    let rig = Rig::new();
    let own = docx("<w:p/>", &[]);
    rig.put("own.docx", &own);
    for (path, markdown, why) in [
        ("own.docx", "new", "someone's own work"),
        ("a.pdf", "text", ".docx or .xlsx"),
        ("a.xlsx", "no table", "it has no table"),
        ("a.xlsx", "| a |\n|---|\n| 1 | 2 |", "more cells than its header"),
        ("a.xlsx", "| a |\n|---|\n| `=SUM(A1` |", "A2 is incomplete"),
        ("a.xlsx", "| a |\n|---|\n| `=A1+` |", "A2 is incomplete"),
        ("a.xlsx", "| a |\n|---|\n| `=IF(A1;1;0)` |", "has a semicolon"),
        ("a.xlsx", "| a |\n|---|\n| ` =WEBSERVICE(A1)` |", "reaches outside"),
        ("a.xlsx", "| a |\n|---|\n| `=_xlfn.webservice (A1)` |", "reaches outside"),
    ] {
        assert_has!(rig.tool("make_document", json!({"path": path, "markdown": markdown})), why);
    }
    assert!(!rig.has("a.xlsx") && std::fs::read(rig.work.join("own.docx")).unwrap() == own);
    for text in ["first", "second"] {
        assert_eq!(rig.tool("make_document", json!({"path": "new.docx", "markdown": text})), "Saved new.docx.");
    }
}
