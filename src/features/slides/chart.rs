//! The data of a chart, as an outline has it: rows of a label and numbers.

use unicode_normalization::UnicodeNormalization;

use crate::system::text::choices;

const MAX_SERIES: usize = 12;
const MAX_ROWS: usize = 200;

choices! {
    Kind { Column = "column" | "柱状图", Bar = "bar" | "条形图", Stacked = "stacked", Line = "line" | "折线图", Pie = "pie" | "饼图" }
}

#[derive(Clone)]
pub struct Chart {
    pub kind: Kind,
    pub title: String,
    /// The header of the label column, followed by the header of each series.
    pub headers: Vec<String>,
    pub rows: Vec<(String, Vec<Option<f64>>)>,
    /// Whether the numbers had a percent sign. The numbers are kept as written, so 50% is 50.
    pub is_percent: bool,
}

impl Chart {
    /// `words` are the kind and the title. `data` is CSV, cells copied from a spreadsheet, or a Markdown table.
    pub fn parse(words: &str, data: &str) -> Result<Self, String> {
        let (kind, title) = words.trim().split_once(' ').unwrap_or((words.trim(), ""));
        let kind = if kind.is_empty() {
            Kind::Column
        } else {
            kind.parse().map_err(|why| format!("the chart's kind {why}"))?
        };
        let mut records = records(data)?.into_iter();
        let headers = records.next().unwrap_or_default();
        let series = headers.len().saturating_sub(1);
        if series == 0 || records.len() == 0 {
            return Err("a chart needs a header and rows, such as \"Quarter, Sales\" and then \"Q1, 120\"".to_owned());
        }
        if series > MAX_SERIES || records.len() > MAX_ROWS {
            return Err(format!("a chart holds up to {MAX_SERIES} columns of numbers and {MAX_ROWS} rows. Split it"));
        }
        if kind == Kind::Pie && series > 1 {
            return Err("a pie chart takes one column of numbers. Keep one, or make it \"chart stacked\"".to_owned());
        }
        let mut rows = Vec::new();
        let mut is_percent = true;
        for mut cells in records {
            let label = cells.remove(0);
            if cells.len() > series {
                return Err(format!(
                    "the chart's row \"{label}\" has more cells than its header. Write 1200, not 1,200"
                ));
            }
            cells.resize(series, String::new());
            let numbers = cells.iter().map(|cell| number(cell)).collect::<Result<Vec<_>, _>>()?;
            if kind == Kind::Pie && numbers.iter().flatten().any(|number| *number < 0.0) {
                return Err(format!("a pie chart cannot show that \"{label}\" is negative. Make it \"chart bar\""));
            }
            is_percent &=
                cells.iter().zip(&numbers).all(|(cell, number)| number.is_none() || cell.ends_with(['%', '％']));
            rows.push((label, numbers));
        }
        Ok(Self { kind, title: title.trim().trim_matches('"').to_owned(), headers, rows, is_percent })
    }

    /// Whether the first row looks like data. Years do not count, because they are the only numbers that often name a
    /// series.
    pub fn lacks_header(&self) -> bool {
        self.headers[1..].iter().all(|name| matches!(number(name), Ok(Some(it)) if !(1900.0..2200.0).contains(&it)))
    }

    pub fn series(&self) -> usize {
        self.headers.len() - 1
    }
}

fn records(data: &str) -> Result<Vec<Vec<String>>, String> {
    let header = data.trim_start().lines().next().unwrap_or_default();
    let delimiter = ['|', '\t'].into_iter().find(|mark| header.contains(*mark)).unwrap_or(',');
    let lines = data.lines().filter(|line| !line.chars().all(|c| "|-: ".contains(c))).map(|line| match delimiter {
        '|' => {
            let line = line.trim().strip_prefix('|').unwrap_or(line.trim());
            line.strip_suffix('|').unwrap_or(line).to_owned()
        }
        ',' => line.replace('，', ",").replace(", \"", ",\""),
        _ => line.to_owned(),
    });
    let text = lines.collect::<Vec<_>>().join("\n");
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter as u8).has_headers(false).flexible(true).trim(csv::Trim::All);
    let records = builder.from_reader(text.as_bytes()).into_records();
    records.map(|record| Ok(record.map_err(|error| error.to_string())?.iter().map(str::to_owned).collect())).collect()
}

fn number(cell: &str) -> Result<Option<f64>, String> {
    let digits = cell.nfkc().filter(|c| !"%$¥€£ ".contains(*c)).collect::<String>().replace('−', "-");
    // A comma that is not followed by three digits is a decimal separator.
    let is_grouped = digits.split(',').skip(1).all(|group| group.split('.').next().is_some_and(|it| it.len() == 3));
    let is_grouped =
        is_grouped && !digits.starts_with("0,") && digits.find('.').is_none_or(|point| !digits[point..].contains(','));
    let digits = digits.replace(',', if is_grouped { "" } else { "." });
    if ["", "-", "—"].contains(&&*digits) {
        return Ok(None);
    }
    let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
    number.map(Some).ok_or_else(|| {
        format!("\"{cell}\" in the chart is not a plain number. Write it as 1234.5, with its unit in the header")
    })
}
