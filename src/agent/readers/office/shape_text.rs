//! The text of a shape, of a table's cell or of a chart's title.

use super::equation;
use super::xml::Element;
use crate::agent::readers::rich_text::{Marks, RichText, Script};
use crate::agent::readers::symbols;

pub fn text(paragraph: &Element) -> String {
    let mut text = RichText::default();
    add_runs(paragraph, &mut text);
    text.finish()
}

fn add_runs(parent: &Element, text: &mut RichText) {
    for child in parent.elements() {
        match &*child.name {
            "t" => {
                let (words, marks) = run(&child.all_text(), parent.at("rPr").unwrap_or(&Element::default()));
                text.push_marked(&words, marks);
            }
            "br" => text.push("\n"),
            "oMath" => text.push(&equation::latex(child)),
            _ => add_runs(child, text),
        }
    }
}

/// The font `sym` draws only the characters of Unicode's private area.
fn run(words: &str, properties: &Element) -> (String, Marks) {
    let is_private = words.contains(|c| ('\u{f000}'..='\u{f0ff}').contains(&c));
    let font = properties.at(if is_private { "sym" } else { "latin" }).and_then(|font| font.attribute("typeface"));
    let marks = Marks {
        script: Script::raised_by(properties.number("baseline").unwrap_or(0.0)),
        is_struck: matches!(properties.attribute("strike"), Some("sngStrike" | "dblStrike")),
    };
    let translate = if is_private { symbols::translate_private } else { symbols::translate };
    (translate(font.unwrap_or_default(), words), marks)
}

pub fn lines(shape: &Element) -> String {
    shape.all("p").into_iter().map(text).collect::<Vec<_>>().join("\n")
}
