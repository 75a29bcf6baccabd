//! In Word and PowerPoint, formatting that carries meaning is kept.

use super::formats::read;
use super::made::{docx, links, zip};
use crate::assert_has;

fn run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

#[test]
fn a_word_paragraph_keeps_its_marks_and_names_what_was_not_read() {
    let math = |text: &str| format!("<m:r><m:t>{text}</m:t></m:r>");
    let (three, four, x) = (math("3"), math("4"), math("x"));
    let power = format!("<m:sSup><m:e>{x}</m:e><m:sup>{three}</m:sup></m:sSup>");
    let symbol = |code| format!(r#"<w:r><w:sym w:font="Wingdings 2" w:char="{code}"/></w:r>"#);
    for (inside, expected) in [
        (format!("<m:oMath><m:f><m:num>{three}</m:num><m:den>{four}</m:den></m:f></m:oMath>"), r"$\frac{3}{4}$"),
        (format!("<m:oMath><m:rad><m:deg/><m:e>{power}</m:e></m:rad></m:oMath>"), r"$\sqrt{x^{3}}$"),
        (run("", "10") + &run(r#"<w:vertAlign w:val="superscript"/>"#, "3"), "10<sup>3</sup>"),
        (run("<w:strike/>", "90") + &run("<w:strike/>", "0 ") + &run(r#"<w:strike w:val="0"/>"#, "700"), "~~900~~ 700"),
        (symbol("0052") + &run("", "同意") + &symbol("F0A3") + &symbol("0041"), "☑同意☐[symbol 41 of Wingdings 2]"),
        (run(r#"<w:rFonts w:ascii="Symbol"/>"#, "m") + &run("", "g"), "μg"),
        ("<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>".into(), "☑"),
        (
            run("", "so ") + r#"<w:r><w:object><o:OLEObject ProgID="Equation.DSMT4"/></w:object></w:r>"#,
            "so [equation that could not be read]",
        ),
    ] {
        assert_eq!(read("a.docx", docx(&format!("<w:p>{inside}</w:p>"), &[])), format!("{expected}\n"));
    }
}

#[test]
fn what_is_deleted_takes_no_number_and_no_row() {
    let level = r#"<w:lvl w:ilvl="0"><w:start w:val="1"/><w:lvlText w:val="第%1条"/></w:lvl>"#;
    let numbering = format!(
        r#"<n><w:abstractNum w:abstractNumId="0">{level}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></n>"#
    );
    let clause = |mark: &str, inside: String| {
        format!(r#"<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr><w:rPr>{mark}</w:rPr></w:pPr>{inside}</w:p>"#)
    };
    let row =
        |mark: &str, text| format!("<w:tr><w:trPr>{mark}</w:trPr><w:tc><w:p>{}</w:p></w:tc></w:tr>", run("", text));
    let body = [
        clause("", run("", "付款")),
        clause("<w:del/>", format!("<w:del>{}</w:del>", run("", "代理"))),
        clause("<w:del/>", run("", "违约")),
        clause("", run("", "责任")),
        format!("<w:tbl>{}{}</w:tbl>", row("", "留"), row("<w:del/>", "删")),
    ];
    let text = read("a.docx", docx(&body.concat(), &[("word/numbering.xml", &numbering)]));
    assert!(text.ends_with("accepted.]\n\n第1条 付款\n\n第2条 违约责任\n\n| 留 |\n|---|\n"), "{text}");
}

#[test]
fn a_chart_keeps_its_dates_and_the_x_values_of_each_series() {
    let points = |name: &str, format: &str, value: &str| {
        format!(r#"<{name}><formatCode>{format}</formatCode><pt idx="0"><v>{value}</v></pt></{name}>"#)
    };
    let series = |x, y| format!("<ser>{}{}</ser>", points("xVal", "d/m/yy", x), points("yVal", "0%", y));
    let power = r#"<sp><p><r><t>m</t></r><r><rPr baseline="30000"/><t>2</t></r></p></sp>"#;
    let deck = zip(&[
        ("ppt/presentation.xml", r#"<presentation><sldIdLst><sldId r:id="a.xml"/></sldIdLst></presentation>"#),
        ("ppt/_rels/presentation.xml.rels", &links(&[("slide", "a.xml")])),
        ("ppt/a.xml", &format!(r#"<sld>{power}<chart r:id="c.xml"/><chart r:id="gone"/></sld>"#)),
        ("ppt/_rels/a.xml.rels", &links(&[("chart", "c.xml")])),
        ("ppt/c.xml", &format!("<c>{}{}</c>", series("45352", "0.25"), series("45353", "0.5"))),
    ]);
    assert_has!(
        read("a.pptx", deck),
        "m<sup>2</sup>",
        "| x | series 1 |\n|---|---|\n| 2024-03-01 | 25% |\n\n| x | series 2 |\n|---|---|\n| 2024-03-02 | 50% |",
        "[chart that could not be read]"
    );
}

#[test]
fn a_page_keeps_its_styles_equations_and_fields() {
    let page = r#"<html><p><span style="text-decoration: line-through">500</span> 10<span style="vertical-align:super">3</span>
        12<span hidden>999</span>0 <input value=25> <select><option>A<option selected>B</select>
        <math><mfrac><mn>3</mn><mn>4</mn></mfrac></math></p><div style="display: flex"><span>56</span><span>78</span></div>
        <table><tr><td>k<td>v<tr><td>x<td style="display:none">0012<td>12</table></html>"#;
    assert_has!(
        read("a.html", page),
        "~~500~~ 10<sup>3</sup> 12[hidden: 999]0 [25]",
        "[B]",
        "\\frac{3}{4}",
        "| x | 12 |",
        "56 78"
    );
}

#[test]
fn a_decimal_comma_parts_no_cells() {
    let text = read("a.csv", "Konto: 1, Max\nDatum;Betrag\n01.02.2024;-12,50\n02.02.2024;3,20;\nSaldo 1,50\n");
    assert_has!(text, "| 01.02.2024 | -12,50 |");
}
