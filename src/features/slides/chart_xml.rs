//! Writes a native PowerPoint chart, and the workbook that "Edit Data" opens.

use super::chart::{Chart, Kind};
use super::package::{Links, OFFICE, Package, RELATIONSHIPS, escape, fill};

/// Past this many numbers, an axis is easier to read than a label on each.
const MAX_LABELS: usize = 24;
const SHEET: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";

/// The XML of the chart. `workbook` is the id of the link to the chart's workbook.
pub fn chart(chart: &Chart, workbook: &str) -> String {
    let is_labelled =
        chart.rows.len() * chart.series() <= MAX_LABELS && (chart.kind != Kind::Line || chart.series() == 1);
    let series: String = (0..chart.series()).map(|index| series(chart, index, is_labelled)).collect();
    let ids = r#"<c:axId val="1"/><c:axId val="2"/>"#;
    let bars = |direction, grouping, overlap| {
        format!(
            r#"<c:barChart><c:barDir val="{direction}"/><c:grouping val="{grouping}"/><c:varyColors val="0"/>{series}<c:gapWidth val="70"/><c:overlap val="{overlap}"/>{ids}</c:barChart>"#
        )
    };
    let plot = match chart.kind {
        Kind::Column => bars("col", "clustered", -6),
        Kind::Bar => bars("bar", "clustered", -6),
        Kind::Stacked => bars("col", "stacked", 100),
        Kind::Line => format!(
            r#"<c:lineChart><c:grouping val="standard"/><c:varyColors val="0"/>{series}<c:marker val="1"/>{ids}</c:lineChart>"#
        ),
        Kind::Pie => format!(r#"<c:pieChart><c:varyColors val="1"/>{series}<c:firstSliceAng val="0"/></c:pieChart>"#),
    };
    let axes = if chart.kind == Kind::Pie { String::new() } else { axes(chart, is_labelled) };
    // With no legend, the title has to say what the numbers are.
    let title = if chart.title.is_empty() && chart.series() == 1 { &chart.headers[1] } else { &chart.title };
    let title = match escape(title) {
        text if text.is_empty() => r#"<c:autoTitleDeleted val="1"/>"#.to_owned(),
        text => format!(
            r#"<c:title><c:tx><c:rich><a:bodyPr/><a:p><a:r><a:rPr sz="1600" b="1">{}</a:rPr><a:t>{text}</a:t></a:r></a:p></c:rich></c:tx><c:overlay val="0"/></c:title><c:autoTitleDeleted val="0"/>"#,
            fill("tx1")
        ),
    };
    let text_style = text_style("tx1");
    let legend = match chart.series() {
        1 => String::new(),
        _ => format!(r#"<c:legend><c:legendPos val="b"/><c:overlay val="0"/>{text_style}</c:legend>"#),
    };
    format!(
        r#"<c:chartSpace xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:r="{RELATIONSHIPS}"><c:roundedCorners val="0"/><c:chart>{title}<c:plotArea><c:layout/>{plot}{axes}<c:spPr><a:noFill/></c:spPr></c:plotArea>{legend}<c:plotVisOnly val="1"/><c:dispBlanksAs val="gap"/></c:chart><c:spPr><a:noFill/><a:ln><a:noFill/></a:ln></c:spPr>{text_style}<c:externalData r:id="{workbook}"><c:autoUpdate val="0"/></c:externalData></c:chartSpace>"#
    )
}

fn text_style(colour: &str) -> String {
    format!(r#"<c:txPr><a:bodyPr/><a:p><a:pPr><a:defRPr sz="1400">{}</a:defRPr></a:pPr></a:p></c:txPr>"#, fill(colour))
}

/// A theme has six accent colours, so the next six series get paler versions of them.
fn accent(index: usize) -> String {
    let paler = if index % 12 < 6 { "" } else { r#"<a:lumMod val="50000"/><a:lumOff val="50000"/>"# };
    format!(r#"<a:solidFill><a:schemeClr val="accent{}">{paler}</a:schemeClr></a:solidFill>"#, index % 6 + 1)
}

fn number_format(chart: &Chart) -> String {
    let is_whole = chart.rows.iter().flat_map(|(_, numbers)| numbers).flatten().all(|number| number.fract() == 0.0);
    let digits = if is_whole { "#,##0" } else { "General" };
    let sign = if chart.is_percent { "&quot;%&quot;" } else { "" };
    format!(r#"<c:numFmt formatCode="{digits}{sign}" sourceLinked="0"/>"#)
}

fn column(index: usize) -> char {
    char::from(b'A' + index as u8)
}

fn series(chart: &Chart, index: usize, is_labelled: bool) -> String {
    let letter = column(index + 1);
    let count = chart.rows.len();
    let colour = accent(index);
    let point = |(at, value): (usize, String)| format!(r#"<c:pt idx="{at}"><c:v>{value}</c:v></c:pt>"#);
    let rows = || chart.rows.iter().enumerate();
    let labels: String = rows().map(|(at, (label, _))| (at, escape(label))).map(point).collect();
    let numbers: String = rows().filter_map(|(at, (_, row))| Some((at, row[index]?.to_string()))).map(point).collect();
    let style = match chart.kind {
        Kind::Line => format!(
            r#"<c:spPr><a:ln w="34925" cap="rnd">{colour}<a:round/></a:ln></c:spPr><c:marker><c:symbol val="{}"/><c:size val="7"/><c:spPr>{colour}<a:ln>{colour}</a:ln></c:spPr></c:marker>"#,
            if count <= MAX_LABELS { "circle" } else { "none" }
        ),
        Kind::Pie => (0..count)
            .map(|at| {
                format!(
                    r#"<c:dPt><c:idx val="{at}"/><c:spPr>{}<a:ln w="19050">{}</a:ln></c:spPr></c:dPt>"#,
                    accent(at),
                    fill("bg1")
                )
            })
            .collect(),
        _ => format!(r#"<c:spPr>{colour}</c:spPr><c:invertIfNegative val="0"/>"#),
    };
    let data_labels = if is_labelled || chart.kind == Kind::Pie { data_labels(chart) } else { String::new() };
    let name = point((0, escape(&chart.headers[index + 1])));
    let last = count + 1;
    let smooth = if chart.kind == Kind::Line { r#"<c:smooth val="0"/>"# } else { "" };
    format!(
        r#"<c:ser><c:idx val="{index}"/><c:order val="{index}"/><c:tx><c:strRef><c:f>Sheet1!${letter}$1</c:f><c:strCache><c:ptCount val="1"/>{name}</c:strCache></c:strRef></c:tx>{style}{data_labels}<c:cat><c:strRef><c:f>Sheet1!$A$2:$A${last}</c:f><c:strCache><c:ptCount val="{count}"/>{labels}</c:strCache></c:strRef></c:cat><c:val><c:numRef><c:f>Sheet1!${letter}$2:${letter}${last}</c:f><c:numCache><c:formatCode>General</c:formatCode><c:ptCount val="{count}"/>{numbers}</c:numCache></c:numRef></c:val>{smooth}</c:ser>"#
    )
}

/// The labels on the bars, points or slices.
fn data_labels(chart: &Chart) -> String {
    let (place, colour) = match chart.kind {
        Kind::Stacked => ("ctr", "bg1"),
        Kind::Line => ("t", "tx1"),
        _ => ("outEnd", "tx1"),
    };
    format!(
        r#"<c:dLbls>{}<c:spPr><a:noFill/></c:spPr>{}<c:dLblPos val="{place}"/><c:showLegendKey val="0"/><c:showVal val="1"/><c:showCatName val="{}"/><c:showSerName val="0"/><c:showPercent val="0"/><c:showBubbleSize val="0"/><c:separator> </c:separator></c:dLbls>"#,
        number_format(chart),
        text_style(colour),
        u8::from(chart.kind == Kind::Pie)
    )
}

fn axes(chart: &Chart, is_labelled: bool) -> String {
    let rule = r#"<c:spPr><a:ln w="9525"><a:solidFill><a:schemeClr val="tx1"><a:alpha val="20000"/></a:schemeClr></a:solidFill></a:ln></c:spPr>"#;
    // Horizontal bars are read from the top, so their order is reversed.
    let (order, category_side, value_side, crosses) =
        if chart.kind == Kind::Bar { ("maxMin", "l", "b", "max") } else { ("minMax", "b", "l", "autoZero") };
    let is_hidden = is_labelled && matches!(chart.kind, Kind::Column | Kind::Bar);
    let grid = if is_hidden { String::new() } else { format!("<c:majorGridlines>{rule}</c:majorGridlines>") };
    // When the values are close together, PowerPoint by default starts the axis above zero, which cuts the bars short.
    let is_positive = chart.rows.iter().flat_map(|(_, numbers)| numbers).flatten().all(|number| *number >= 0.0);
    let minimum = if is_positive && chart.kind != Kind::Line { r#"<c:min val="0"/>"# } else { "" };
    let ticks = r#"<c:majorTickMark val="none"/><c:minorTickMark val="none"/><c:tickLblPos val="low"/>"#;
    let text_style = text_style("tx1");
    let format = number_format(chart).replace("#,##0", "General");
    let hidden = u8::from(is_hidden);
    format!(
        r#"<c:catAx><c:axId val="1"/><c:scaling><c:orientation val="{order}"/></c:scaling><c:delete val="0"/><c:axPos val="{category_side}"/>{ticks}{rule}{text_style}<c:crossAx val="2"/><c:crosses val="autoZero"/></c:catAx><c:valAx><c:axId val="2"/><c:scaling><c:orientation val="minMax"/>{minimum}</c:scaling><c:delete val="{hidden}"/><c:axPos val="{value_side}"/>{grid}{format}{}<c:spPr><a:ln><a:noFill/></a:ln></c:spPr>{text_style}<c:crossAx val="1"/><c:crosses val="{crosses}"/><c:crossBetween val="between"/></c:valAx>"#,
        ticks.replace("low", "nextTo")
    )
}

/// Labels are stored as text, so that none is taken for a formula.
pub fn workbook(chart: &Chart) -> Result<Vec<u8>, String> {
    let text = |at: usize, row: usize, text: &str| {
        format!(r#"<c r="{}{row}" t="inlineStr"><is><t>{}</t></is></c>"#, column(at), escape(text))
    };
    let headers: String = chart.headers.iter().enumerate().map(|(at, header)| text(at, 1, header)).collect();
    let rows = (2..).zip(&chart.rows).map(|(row, (label, numbers))| {
        let cell = |(at, number): (usize, &Option<f64>)| {
            number.map(|it| format!(r#"<c r="{}{row}"><v>{it}</v></c>"#, column(at)))
        };
        format!(
            r#"<row r="{row}">{}{}</row>"#,
            text(0, row, label),
            (1..).zip(numbers).filter_map(cell).collect::<String>()
        )
    });
    let rows: String = rows.collect();
    let mut package = Package::default();
    let mut root = Links::default();
    let mut links = Links::default();
    let sheet =
        format!(r#"<worksheet xmlns="{SHEET}"><sheetData><row r="1">{headers}</row>{rows}</sheetData></worksheet>"#);
    package.xml("xl/worksheets/sheet1.xml", &format!("{OFFICE}.spreadsheetml.worksheet"), &sheet, Links::default());
    let id = links.add("worksheet", "xl/worksheets/sheet1.xml");
    let book = format!(
        r#"<workbook xmlns="{SHEET}" xmlns:r="{RELATIONSHIPS}"><sheets><sheet name="Sheet1" sheetId="1" r:id="{id}"/></sheets></workbook>"#
    );
    package.xml("xl/workbook.xml", &format!("{OFFICE}.spreadsheetml.sheet.main"), &book, links);
    root.add("officeDocument", "xl/workbook.xml");
    package.zip(root)
}
