//! A workbook's figures, in each of its formats.

use serde_json::json;

use super::formats::read;
use super::made::{compound, links, zip, zip_of_bytes};
use crate::assert_has;
use crate::support::*;

fn xlsx(sheet: &str, book: &str) -> Vec<u8> {
    let formats = r##"<numFmts><numFmt numFmtId="164" formatCode="#,##0;[Red]#,##0"/></numFmts>"##;
    zip(&[
        ("xl/workbook.xml", &format!(r#"<workbook><sheets><sheet name="S" r:id="a.xml"/></sheets>{book}</workbook>"#)),
        ("xl/_rels/workbook.xml.rels", &links(&[("worksheet", "a.xml"), ("styles", "styles.xml")])),
        ("xl/a.xml", &format!("<worksheet>{sheet}</worksheet>")),
        ("xl/styles.xml", &format!(r#"<s>{formats}<cellXfs><xf/><xf numFmtId="164"/></cellXfs></s>"#)),
    ])
}

fn text(text: &str) -> String {
    format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#)
}

#[test]
fn signs_digits_hidden_cells_and_merges_keep_their_meaning() {
    let sheet = format!(
        r#"<cols><col min="3" max="3" hidden="1"/></cols><sheetData><row>{}{}{}</row>
        <row>{}<c s="1"><v>-500</v></c>{}</row><row hidden="1">{}<c s="1"><v>900.25</v></c>{}</row>
        <row>{}<c><v>1</v></c></row></sheetData><mergeCell ref="C2:C4"/>"#,
        text("Shop"),
        text("Profit"),
        text("Budget"),
        text("East"),
        text("500万"),
        text("West"),
        text("500万"),
        text("North"),
    );
    assert_eq!(
        read("a.xlsx", xlsx(&sheet, "")),
        "<!-- sheet S -->\n| row 1 | A: Shop | B: Profit | C [hidden]: Budget |\n|---|---|---|---|\n\
         | 2 | East | -500 | 500万 |\n| 3 [hidden] | West | 900 [stored: 900.25] | [merged with C2] |\n\
         | 4 | North | 1 | [merged with above] |\n"
    );
}

#[test]
fn formulas_are_shown_on_request_and_when_they_have_no_result() {
    let sheet = r#"<sheetData><row><c><v>2</v></c><c><f t="shared" si="0">A1*$A$1</f><v>4</v></c></row>
        <row><c><v>0</v></c><c><f t="shared" si="0"/><v>0</v></c></row></sheetData>"#;
    let rig = Rig::new();
    rig.put("a.xlsx", xlsx(sheet, ""));
    assert_has!(rig.tool("read_file", json!({"path": "a.xlsx"})), "For its formulas, set raw=true", "| 2 | 0 | 0 |");
    assert_has!(rig.tool("read_file", json!({"path": "a.xlsx", "raw": true})), "4 [=A1*$A$1]", "0 [=A2*$A$1]");
    assert_has!(rig.run(&["read", "a.xlsx", "--formulas"]).out, "0 [=A2*$A$1]");
    assert_has!(read("b.xlsx", xlsx(sheet, r#"<calcPr fullCalcOnLoad="1"/>"#)), "B: 4 |", "[not calculated: =A2*$A$1]");

    let array = r#"<sheetData><row><c><f t="array" ref="A1:A2">B1:B2</f><v>0</v></c></row><row><c><v>0</v></c></row></sheetData>"#;
    let text = read("c.xlsx", xlsx(array, r#"<calcPr fullCalcOnLoad="1"/>"#));
    assert_eq!(text.matches("[not calculated: =B1:B2]").count(), 2, "{text}");
}

const BINARY_SHEET: &str = "| row 1 | A: 26% [stored: 0.256] | B [hidden]: 7 |\n|---|---|---|\n| 2 [hidden] | -500 | |";

#[test]
fn an_xls_has_its_formats_and_hidden_cells() {
    let shorts = |numbers: &[u16]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
    let record = |kind: u16, body: Vec<u8>| [shorts(&[kind, body.len() as u16]), body].concat();
    let begin = |kind| record(0x809, shorts(&[0x600, kind, 0, 0, 0, 0, 0, 0]));
    let style = |format| record(0xe0, shorts(&[0, format, 0, 0, 0, 0, 0, 0, 0, 0]));
    let number = |at: [u16; 3], value: f64| record(0x203, [shorts(&at), value.to_le_bytes().into()].concat());
    let format = record(0x41e, [shorts(&[164, 8]), b"\x000;[Red]0".into()].concat());
    let globals = |sheet_start| {
        let sheet = record(0x85, [shorts(&[sheet_start, 0, 0]), b"\x01\0S".into()].concat());
        [begin(5), format.clone(), style(0), style(9), style(164), sheet, record(0x0a, vec![])].concat()
    };
    let stream = [
        globals(globals(0).len() as u16),
        begin(0x10),
        record(0x7d, shorts(&[1, 1, 0, 0, 1, 0])),
        record(0x208, shorts(&[1, 0, 0, 0, 0, 0, 0x20, 0])),
        number([0, 0, 1], 0.256),
        number([0, 1, 0], 7.0),
        number([1, 0, 2], -500.0),
        record(0x0a, vec![]),
    ];
    assert_has!(read("a.xls", compound(&[("Workbook", &stream.concat())])), BINARY_SHEET);
}

#[test]
fn an_xlsb_has_its_formats_and_hidden_cells() {
    let longs = |numbers: &[u32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
    let record = |kind: u16, body: Vec<u8>| {
        let head = if kind < 128 { vec![kind as u8] } else { vec![kind as u8 | 0x80, (kind >> 7) as u8] };
        [head, vec![body.len() as u8], body].concat()
    };
    let wide = |text: &str| [longs(&[text.len() as u32]), text.bytes().flat_map(|byte| [byte, 0]).collect()].concat();
    let number = |at: [u32; 2], value: f64| record(5, [longs(&at), value.to_le_bytes().into()].concat());
    let style = |format: u32| record(47, longs(&[format << 16, 0, 0, 0]));
    let book = [
        record(156, [longs(&[0, 1]), wide("worksheets/a.bin"), wide("S")].concat()),
        record(144, vec![]),
        record(132, vec![]),
    ];
    let formats = [record(615, longs(&[1])), record(44, [vec![164, 0], wide("0;[Red]0")].concat())];
    let styles = [formats.concat(), record(617, longs(&[3])), style(0), style(9), style(164)];
    let sheet = [
        record(148, longs(&[0, 1, 0, 1])),
        record(60, longs(&[1, 1, 0, 0, 1])),
        record(145, vec![]),
        record(0, longs(&[0, 0, 0, 0])),
        number([0, 1], 0.256),
        number([1, 0], 7.0),
        record(0, longs(&[1, 0, 0x1000_0000, 0])),
        number([0, 2], -500.0),
        record(146, vec![]),
        record(130, vec![]),
    ];
    let file = zip_of_bytes(&[
        ("xl/workbook.bin", book.concat()),
        (
            "xl/_rels/workbook.bin.rels",
            links(&[("worksheet", "worksheets/a.bin"), ("styles", "styles.bin")]).into_bytes(),
        ),
        ("xl/styles.bin", styles.concat()),
        ("xl/worksheets/a.bin", sheet.concat()),
    ]);
    assert_has!(read("a.xlsb", file), BINARY_SHEET);
}

#[test]
fn an_ods_has_its_stored_values_and_hidden_rows() {
    let cell = r#"<table-cell value-type="float" value="-500.5" formula="of:=1-501.5"><p>501</p></table-cell>"#;
    let rows = format!(r#"<table-row>{cell}</table-row><table-row visibility="filter">{cell}</table-row>"#);
    let content =
        format!("<document-content><body><spreadsheet><table>{rows}</table></spreadsheet></body></document-content>");
    assert_has!(read("a.ods", zip(&[("content.xml", &*content)])), "| 2 [hidden] | -501 [stored: -500.5] |");
}
