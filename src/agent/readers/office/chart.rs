//! The numbers behind a chart, as tables with a row for each category or x value, and a column for each series.

use std::collections::BTreeMap;

use super::shape_text::lines;
use super::xml::Element;
use crate::agent::readers::reading::{join, unread};
use crate::agent::readers::sheets::Format;
use crate::agent::readers::table::Table;
use crate::system::text::headline;

/// The text of each point, by its index.
type Points = BTreeMap<usize, String>;

/// Series that have the same categories or x values, and so can share a table.
struct Group {
    keys: Points,
    columns: Vec<(String, Points)>,
}

pub fn markdown(root: &Element) -> String {
    let is_1904 = root.flag("date1904") == Some(true);
    let mut groups = Vec::<Group>::new();
    for (number, series) in (1..).zip(root.all("ser")) {
        let points = |names: &[&str]| names.iter().find_map(|name| series.at(name)).map(|it| points(it, is_1904));
        let name =
            series.at("tx").map(|name| name.all("v").iter().map(|it| it.all_text()).collect::<Vec<_>>().join(" "));
        let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("series {number}"));
        let sizes = points(&["bubbleSize"]).map(|sizes| (format!("{name}: size"), sizes));
        let columns = [(name, points(&["val", "yVal"]).unwrap_or_default())].into_iter().chain(sizes);

        let keys = points(&["cat", "xVal"]).unwrap_or_default();
        match groups.iter_mut().find(|group| group.keys == keys || keys.is_empty()) {
            Some(group) => group.columns.extend(columns),
            None => groups.push(Group { keys, columns: columns.collect() }),
        }
    }

    let title_of = |holder: &Element| {
        let title = holder.at("title")?;
        let text = title.find("v").map_or_else(|| lines(title), Element::all_text);
        Some(headline(&text, 500)).filter(|text| !text.is_empty())
    };
    let title = root.at("chart").and_then(title_of);
    let mut blocks = vec![title.map_or("[chart]".to_owned(), |title| format!("[chart: {title}]"))];
    let axes = root.at("chart/plotArea").into_iter().flat_map(Element::elements).filter_map(title_of);
    blocks.extend(axes.map(|title| format!("[axis: {title}]")));
    // A chart may hold only the addresses of its cells, which Office looks up when it opens the file.
    if groups.iter().flat_map(|group| &group.columns).all(|(_, values)| values.is_empty()) && root.find("f").is_some() {
        let ranges: Vec<String> = root.all("f").iter().map(|range| range.all_text()).collect();
        blocks.push(unread(&format!("data in {}", headline(&ranges.join(", "), 300))));
    }
    let key_name = if root.find("xVal").is_some() { "x" } else { "" };
    join(blocks.into_iter().chain(groups.iter().map(|group| group.table(key_name))))
}

impl Group {
    fn table(&self, key_name: &str) -> String {
        let mut table = Table::default();
        let columns = self.columns.iter().map(|(name, points)| (name.as_str(), points));
        for (column, (name, points)) in [(key_name, &self.keys)].into_iter().chain(columns).enumerate() {
            table.set(0, column, name);
            for (index, text) in points {
                table.set(index + 1, column, text);
            }
        }
        table.markdown()
    }
}

/// Categories may have levels, the innermost first. An outer label is given only at the first point that it covers.
fn points(source: &Element, is_1904: bool) -> Points {
    let format = source.find("formatCode").map(|code| Format::of(&code.all_text(), is_1904));
    let of_level = |level: &Element| -> Points {
        let point = |point: &Element| {
            let text = point.all_text().trim().to_owned();
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
            let text = format.as_ref().zip(number).map_or(text, |(format, number)| format.show(number));
            (point.number::<u32>("idx").unwrap_or(0) as usize, text)
        };
        level.all("pt").into_iter().map(point).collect()
    };

    let levels = source.all("lvl");
    let mut points = of_level(levels.first().unwrap_or(&source));
    for outer in levels.into_iter().skip(1).map(of_level) {
        for (index, text) in &mut points {
            if let Some((_, label)) = outer.range(..=index).next_back() {
                *text = format!("{label} / {text}");
            }
        }
    }
    points
}
