//! In a PDF, a value keeps its row and its column.

use super::formats::read;
use super::made::{line, pdf};
use crate::{assert_has, assert_lacks};

/// Each row is a height, and its texts with bars between them. An empty text is not drawn.
fn rows(columns: &[u32], rows: &[(u32, &str)]) -> String {
    let cells = rows.iter().flat_map(|(y, row)| row.split('|').zip(columns).map(move |(text, x)| (x, y, text)));
    cells
        .filter(|(.., text)| !text.is_empty())
        .map(|(x, y, text)| format!("BT /Sans 10 Tf {x} {y} Td ({text}) Tj ET "))
        .collect()
}

fn grid(xs: &[u32], ys: &[u32]) -> String {
    let across = ys.iter().map(|y| format!("{} {y} m {} {y} l S ", xs[0], xs[xs.len() - 1]));
    across.chain(xs.iter().map(|x| format!("{x} {} m {x} {} l S ", ys[0], ys[ys.len() - 1]))).collect()
}

#[test]
fn rows_between_two_rules_stay_rows_and_a_broken_amount_stays_whole() {
    let depots = [(700, "Depot|Units"), (680, "Leeds|7"), (666, "York|250"), (652, "Hull|400"), (632, "Total|657")];
    let page = rows(&[56, 186], &depots) + &grid(&[50, 180, 300], &[714, 694, 646, 626]);
    assert_has!(read("a.pdf", pdf(&[&page])), "| Leeds | 7 |\n| York | 250 |\n| Hull | 400 |\n| Total | 657 |");

    let narrow = [(700, "Item|Now|Before"), (680, "Cash|14,755,785.|12,100,000."), (668, "|11|50")];
    let page = rows(&[54, 114, 174], &narrow) + &grid(&[50, 110, 170, 230], &[714, 694, 660]);
    assert_has!(read("a.pdf", pdf(&[&page])), "| Cash | 14,755,785.11 | 12,100,000.50 |");
}

#[test]
fn a_statement_without_rules_keeps_its_columns_on_the_next_page() {
    let columns = [50, 130, 300, 400];
    let first = [
        (700, "Date|Details|Paid out|Paid in"),
        (684, "03 May|Rent|900.00"),
        (670, "|Flat 4"),
        (654, "12 May|Transfer||350.00"),
    ];
    let second = [(760, "20 May|Salary||2,400.00"), (744, "21 May|Refund||12.00")];
    let header = "| Date | Details | Paid out | Paid in |\n|---|---|---|---|\n";
    assert_has!(
        read("a.pdf", pdf(&[&rows(&columns, &first), &rows(&columns, &second)])),
        &format!("{header}| 03 May | Rent | 900.00 | |\n| | Flat 4 | | |\n| 12 May | Transfer | | 350.00 |"),
        &format!(
            "goes on from the page before. Its header is repeated here.]\n\n{header}| 20 May | Salary | | 2,400.00 |"
        )
    );
}

#[test]
fn a_ruled_table_keeps_an_empty_column_on_the_next_page() {
    let page = |texts| rows(&[54, 154, 254], texts) + &grid(&[50, 150, 250, 350], &[714, 694, 674]);
    let (first, second) =
        (page(&[(700, "Name|Out|In"), (680, "Rent|900")]), page(&[(700, "Pay||2,400"), (680, "Gift||50")]));
    assert_has!(read("a.pdf", pdf(&[&first, &second])), "| Name | Out | In |\n|---|---|---|\n| Pay | | 2,400 |");
}

#[test]
fn a_table_that_is_drawn_column_by_column_has_its_rows() {
    let prose = "The boats were counted on the morning after the fog had lifted from the river.";
    let text = rows(&[50], &[(760, prose), (746, prose), (700, "Fleet"), (686, "North"), (672, "South")]);
    let page = text + &rows(&[200], &[(700, "Boats"), (686, "12"), (672, "8")]);
    assert_has!(read("a.pdf", pdf(&[&page])), "| Fleet | Boats |\n|---|---|\n| North | 12 |\n| South | 8 |");
}

#[test]
fn an_uncertain_table_is_laid_out_and_says_so() {
    let page =
        rows(&[50, 200], &[(700, "Item|Amount")]) + &rows(&[50, 280], &[(686, "Rope|12.50"), (672, "Sail|99.00")]);
    let text = read("a.pdf", pdf(&[&page]));
    assert_has!(text, "[The columns here are uncertain", "```\nItem");
    let column = |word: &str| text.lines().find_map(|line| line.find(word)).unwrap();
    assert!(column("Amount") < column("12.50") && column("12.50") == column("99.00"), "{text}");
}

#[test]
fn a_raised_digit_is_no_part_of_a_figure() {
    let text = read("a.pdf", pdf(&["BT /Sans 10 Tf 50 700 Td (Sales were 1,200) Tj /Sans 6 Tf 4 Ts (3) Tj ET"]));
    assert_has!(text, "1,200<sup>3</sup>");
    assert_lacks!(text, "1,2003");
}

#[test]
fn a_dash_for_no_amount_is_no_minus_sign_and_a_wrapped_number_is_one() {
    let frame = grid(&[50, 180, 246, 312], &[714, 694, 646]);
    let nil = [(700, "Item|Now|Before"), (680, "Grants|-|20,000.00"), (666, "Other|1,250,000.00|-")];
    let text = read("a.pdf", pdf(&[&(rows(&[54, 184, 250], &nil) + &frame)]));
    assert_has!(text, "| Grants | - | 20,000.00 |\n| Other | 1,250,000.00 | - |");

    let wrapped = [(700, "Item|Now|Before"), (680, "|-123456789|1234567890"), (674, "Cash"), (668, "|01.12|.50")];
    let text = read("a.pdf", pdf(&[&(rows(&[54, 184, 250], &wrapped) + &frame)]));
    assert_has!(text, "| Cash | -12345678901.12 | 1234567890.50 |");
}

#[test]
fn a_header_is_carried_past_a_remark_but_not_past_a_new_heading() {
    let columns = [50, 130, 300, 400];
    let remark = "The bank has asked us to say that this payment was made a day later than planned";
    let table = [(700, "Date|Details|Paid out|Paid in"), (686, "03 May|Rent|900.00"), (672, remark)];
    let first = rows(&columns, &table) + &rows(&columns, &[(658, "12 May|Transfer||350.00")]);
    let second =
        line(760, 18, "Other account") + &rows(&columns, &[(700, "20 May|Salary|7.00"), (686, "21 May|Fee|8.00")]);
    let text = read("a.pdf", pdf(&[&first, &second]));
    assert_has!(text, "| 12 May | Transfer | | 350.00 |");
    assert_lacks!(text, "from the page before");
}

#[test]
fn a_watermark_or_an_overprint_joins_no_figures() {
    let table = rows(&[50, 300], &[(700, "Item|Amount"), (686, "Rope|12.50"), (672, "Sail|99.00")]);
    let page = table + "BT /Sans 60 Tf 0.87 0.5 -0.5 0.87 120 686 Tm (COPY) Tj ET";
    assert_has!(read("a.pdf", pdf(&[&page])), "| Rope | 12.50 |\n| Sail | 99.00 |");
    let page = rows(&[50], &[(700, "1,200.00")]) + &rows(&[52], &[(700, "950.00")]);
    assert_has!(read("a.pdf", pdf(&[&page])), "1,200.00 [printed in the same place: 950.00]");
}
