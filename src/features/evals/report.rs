//! The reports of a run: a few lines for the terminal, Markdown, and one HTML file with charts.

use super::record::{Figures, Record, Trial};
use crate::kernel::Tally;
use crate::system::text::{escape_html, headline};

const PAGE: &str =
    concat!(include_str!("../../../config/export.html"), include_str!("../../../config/eval-report.html"));

pub(super) const MEASURES: [&str; 7] =
    ["Passed", "95% interval", "Turns", "Tokens in, out", "Cached", "Cost", "Seconds"];

pub(super) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

impl Figures {
    /// One cell for each of [`MEASURES`]. All but the first two are means per trial.
    pub(super) fn cells(&self) -> [String; 7] {
        let tokens = |sum: u64| self.per_trial(sum as f64).round();
        let costs = self.currency.clone().zip(self.cost.map(|cost| self.per_trial(cost)));
        [
            format!("{} of {} ({})", self.passed, self.trials(), percent(self.pass_rate)),
            self.interval.map(percent).join(" to "),
            format!("{:.1}", self.per_trial(self.turns as f64)),
            format!("{}, {}", tokens(self.usage.input_tokens), tokens(self.usage.output_tokens)),
            percent(self.cache_share),
            costs.map_or("-".to_owned(), |cost| Tally { costs: [cost].into(), ..Tally::default() }.money()),
            format!("{:.1}", self.per_trial(self.seconds)),
        ]
    }
}

impl Trial {
    pub fn name(&self, repeat: u32) -> String {
        if repeat > 1 { format!("{} #{}", self.id, self.number) } else { self.id.clone() }
    }
}

impl Record {
    pub fn title(&self) -> String {
        format!("{} on {}", self.summary.suite, self.summary.model.as_deref().unwrap_or("a scripted model"))
    }

    /// What a reader must know before trusting the figures.
    pub fn caveats(&self) -> Vec<String> {
        let errors = self.summary.total.errors;
        let skipped = self.summary.skipped;
        let errors = (errors > 0).then(|| format!("Trials that could not be scored, and count as failed: {errors}."));
        let skipped = (skipped > 0).then(|| format!("The run was stopped early. Trials left out: {skipped}."));
        [self.summary.note.clone(), errors, skipped].into_iter().flatten().collect()
    }

    /// A heading, each category, and the total.
    pub fn categories(&self) -> Vec<Vec<String>> {
        let all = "all".to_owned();
        rows("Category", self.summary.categories.iter().chain([(&all, &self.summary.total)]))
    }

    fn tasks(&self) -> Vec<Vec<String>> {
        let mut rows = rows("Task", &self.grouped_by(|trial| &trial.id));
        // A single task is too small a sample for an interval, so that column is removed.
        for row in &mut rows {
            row.remove(2);
        }
        rows
    }

    fn failed(&self) -> impl Iterator<Item = (String, String, &Trial)> {
        self.trials.iter().filter(|trial| !trial.passed).map(|trial| {
            let replay = trial
                .session
                .iter()
                .map(|log| format!("kongming replay {}", shlex::try_quote(&log.to_string_lossy()).unwrap_or_default()));
            let answer = (!trial.answer.is_empty()).then(|| format!("Its answer: {}", headline(&trial.answer, 1000)));
            let details: Vec<String> = trial.reasons().cloned().chain(answer).chain(replay).collect();
            (trial.name(self.summary.repeat), details.join("\n\n"), trial)
        })
    }

    fn byline(&self) -> String {
        let summary = &self.summary;
        format!("{}, repeat {}. Turns, tokens, cost and seconds are means of a trial.", summary.started, summary.repeat)
    }

    pub(super) fn markdown(&self) -> String {
        let escape = |text: &str| {
            let mut escaped = String::new();
            for c in text.chars() {
                if "\\`*_[]<>|#&".contains(c) {
                    escaped.push('\\');
                }
                escaped.push(c);
            }
            escaped.replace(['\n', '\r'], " ")
        };
        let table = |rows: Vec<Vec<String>>| {
            let line = |row: &Vec<String>| row.iter().map(|cell| format!(" {} |", escape(cell))).collect::<String>();
            let mut lines: Vec<String> = rows.iter().map(|row| format!("|{}", line(row))).collect();
            lines.insert(1, format!("|{}", "---|".repeat(rows[0].len())));
            lines.join("\n")
        };
        let mut blocks = vec![format!("# {}", escape(&self.title())), self.byline()];
        blocks.extend(self.caveats().iter().map(|caveat| format!("**{caveat}**")));
        blocks.extend([table(self.categories()), "## Tasks".to_owned(), table(self.tasks())]);
        for (name, details, _) in self.failed() {
            let indented: Vec<String> = details.split(['\n', '\r']).map(|line| format!("    {line}")).collect();
            blocks.extend([format!("## Failed: {}", escape(&name)), indented.join("\n")]);
        }
        blocks.join("\n\n") + "\n"
    }

    pub(super) fn html(&self) -> String {
        let table = |rows: Vec<Vec<String>>| {
            let line = |(number, row): (usize, &Vec<String>)| {
                let tag = if number == 0 { "th" } else { "td" };
                format!("<tr>{}\n", row.iter().map(|cell| format!("<{tag}>{}", escape_html(cell))).collect::<String>())
            };
            format!(
                "<div class=\"wide\"><table>\n{}</table></div>",
                rows.iter().enumerate().map(line).collect::<String>()
            )
        };
        let title = escape_html(&self.title());
        let mut blocks = vec![format!("{PAGE}<title>{title}</title>\n<h1>{title}</h1>")];
        blocks.push(format!("<p class=\"byline\">{}</p>", escape_html(&self.byline())));
        blocks.extend(self.caveats().iter().map(|caveat| format!("<p class=\"typed\">{}</p>", escape_html(caveat))));
        blocks.extend([
            "<h2>Pass rate, with its 95% interval</h2>".to_owned(),
            self.pass_rate_chart(),
            table(self.categories()),
        ]);
        if self.summary.total.usage.input_tokens > 0 {
            let key =
                r#"<i class="cached"></i> cached <i class="fresh"></i> other input <i class="output"></i> output"#;
            blocks.extend([format!("<h2>Tokens of a trial</h2><p class=\"byline key\">{key}</p>"), self.tokens()]);
        }
        blocks.extend(["<h2>Tasks</h2>".to_owned(), table(self.tasks())]);
        if self.summary.total.failed > 0 {
            blocks.push("<h2>Failures</h2>".to_owned());
        }
        blocks.extend(self.failed().map(|(name, details, trial)| {
            let gist = headline(trial.reasons().next().map_or("", String::as_str), 80);
            let [name, gist, details] = [name, gist, details].map(|text| escape_html(&text));
            format!("<details><summary><b>{name}</b> {gist}</summary><pre>{details}</pre></details>")
        }));
        blocks.join("\n") + "\n"
    }

    fn pass_rate_chart(&self) -> String {
        let all = "all".to_owned();
        chart(self.summary.categories.iter().chain([(&all, &self.summary.total)]).map(|(name, figures)| {
            let [low, high] = figures.interval;
            let bars = [bar("passed", 0.0, figures.pass_rate), bar("interval", low, high - low)];
            (name.clone(), bars.concat(), percent(figures.pass_rate))
        }))
    }

    fn tokens(&self) -> String {
        let tasks = self.grouped_by(|trial| &trial.id);
        let sum = |task: &Figures| task.per_trial(task.usage.input_tokens as f64 + task.usage.output_tokens as f64);
        let largest = tasks.values().map(sum).fold(1.0, f64::max);
        chart(tasks.iter().map(|(name, task)| {
            let [cached, input, output] = [task.usage.cached_tokens, task.usage.input_tokens, task.usage.output_tokens]
                .map(|tokens| task.per_trial(tokens as f64) / largest);
            let bars = [bar("cached", 0.0, cached), bar("fresh", cached, input - cached), bar("output", input, output)];
            (name.clone(), bars.concat(), format!("{:.0}", sum(task)))
        }))
    }
}

fn rows<'a>(heading: &str, groups: impl IntoIterator<Item = (&'a String, &'a Figures)>) -> Vec<Vec<String>> {
    let heading = [heading].into_iter().chain(MEASURES).map(str::to_owned).collect();
    let rows = groups.into_iter().map(|(name, figures)| [name.clone()].into_iter().chain(figures.cells()).collect());
    [heading].into_iter().chain(rows).collect()
}

fn bar(class: &str, start: f64, length: f64) -> String {
    format!("<i class=\"{class}\" style=\"left:{:.1}%;width:{:.1}%\"></i>", start * 100.0, length.max(0.0) * 100.0)
}

/// Each row is a name, its bars and its value.
fn chart(rows: impl Iterator<Item = (String, String, String)>) -> String {
    let rows =
        rows.map(|(name, bars, value)| format!("<span>{}</span><div>{bars}</div><b>{value}</b>\n", escape_html(&name)));
    format!("<div class=\"chart\">\n{}</div>", rows.collect::<String>())
}
