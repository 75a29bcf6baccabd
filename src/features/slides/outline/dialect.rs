//! Accepts other ways to write an outline: the syntax of Marp and pandoc, and the usual slips of models and users.

use serde::Deserialize;
use serde_yaml::Value;

use super::slide::{Block, Paragraph, Role, Run, Slide};

const NOTE_MARKS: [&str; 7] = ["notes", "speaker notes", "speaker note", "备注", "演讲者备注", "演讲备注", "讲稿"];
const MARP_DIRECTIVES: &str = "class paginate header footer color backgroundColor backgroundImage theme size style";
const INLINE_TAGS: &str = "b strong i em u s sub sup span font small big mark center kbd code";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Front {
    pub theme: Option<String>,
    pub template: Option<String>,
    marp: bool,
    title: Value,
    subtitle: Value,
    author: Value,
    date: Value,
}

impl Front {
    /// pandoc makes a cover slide from the title in the front matter, so this does too.
    pub fn cover(&self) -> Option<Slide> {
        let title = vec![Run::plain(self.title.as_str().filter(|_| !self.marp)?)];
        let lines = [&self.subtitle, &self.author, &self.date].into_iter().filter_map(Value::as_str);
        let line = |text| Block::Text(Paragraph { role: Role::Plain, level: 0, runs: vec![Run::plain(text)] });
        Some(Slide { is_top_level: true, title, blocks: lines.map(line).collect(), notes: Vec::new() })
    }
}

/// Splits off the front matter. The first line must look like a field, because an outline may also open with a
/// horizontal rule and have another after its first slide.
pub fn front_matter(markdown: &str) -> Result<(Front, &str), String> {
    let is_field = |line: &str| line.split_once(':').is_some_and(|(key, _)| key.chars().all(|c| c.is_ascii_graphic()));
    match markdown.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")) {
        Some((fields, body)) if fields.lines().next().is_some_and(is_field) => {
            let mut front: Front =
                serde_yaml::from_str(fields).map_err(|error| format!("its front matter is not valid: {error}"))?;
            front.theme = front.theme.filter(|_| !front.marp);
            Ok((front, body))
        }
        _ => Ok((Front::default(), markdown)),
    }
}

/// Rewrites the outline in kongming's own syntax, and keeps the line numbers.
pub fn normalize(markdown: &str) -> String {
    let mut is_code = false;
    let lines = markdown.lines().map(|line| {
        is_code ^= line.trim_start().starts_with("```");
        (if is_code { line.to_owned() } else { space_after_heading_marks(line) }, is_code)
    });
    let lines: Vec<_> = lines.collect();
    let count = |mark| lines.iter().filter(|(line, is_code)| !is_code && line.starts_with(mark)).count();
    let skips_a_level = count("## ") == 0 && count("# ") <= 1;
    let mut is_note = false;
    let lines = lines.iter().map(|(line, is_code)| match line.trim_end() {
        _ if *is_code => line,
        heading if skips_a_level && heading.starts_with("###") => &heading[1..],
        fence if fence.starts_with(":::") => {
            let was_note = is_note;
            is_note = fence.contains("notes");
            if is_note {
                "<!--"
            } else if was_note {
                "-->"
            } else {
                ""
            }
        }
        picture if picture.starts_with("![") && picture.ends_with('}') => {
            picture.rfind("){").map_or(picture, |end| &picture[..=end])
        }
        _ => line,
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// Chinese is often typed with no space after a heading's marks.
fn space_after_heading_marks(line: &str) -> String {
    let text = line.trim_start_matches('#');
    let is_heading = text.len() < line.len() && text.starts_with(|c: char| !c.is_ascii()) && !text.contains('#');
    if is_heading { format!("{} {text}", &line[..line.len() - text.len()]) } else { line.to_owned() }
}

pub fn after_note_mark(text: &str) -> Option<&str> {
    let (mark, note) = text.split_once([':', '：'])?;
    NOTE_MARKS.iter().any(|known| mark.trim().eq_ignore_ascii_case(known)).then_some(note.trim_start())
}

pub fn is_directive(comment: &str) -> bool {
    let key = comment.trim_start_matches('_').split_once(':').map(|(key, _)| key);
    MARP_DIRECTIVES.split(' ').any(|known| Some(known) == key)
}

/// The text that replaces an inline HTML tag. An unknown tag is kept, because `Vec<String>` is likelier on a slide than
/// rare markup.
pub fn inline_tag(tag: &str) -> &str {
    match tag.trim_start_matches(['<', '/']).split([' ', '/', '>']).next().unwrap_or_default() {
        "br" | "BR" => "\n",
        name if INLINE_TAGS.split(' ').any(|known| known == name) => "",
        _ => tag,
    }
}
