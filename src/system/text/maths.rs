//! Formulas in Markdown, as MathML.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::{Captures, Regex};

/// A placeholder is an index between two of these. Unicode reserves the character for a program's internal use.
const MARK: char = '\u{fdd0}';
const MAX_FORMULA_BYTES: usize = 2000;
/// The parser recurses once for each level of nesting, and a formula of the greatest length may have 2,000.
const STACK_BYTES: usize = 128 << 20;

/// Rewrites `\(…\)` and `\[…\]`, which many models write and Markdown would read as escaped brackets, with dollar signs.
fn with_dollar_signs(markdown: &str) -> Cow<'_, str> {
    static FORMULA: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?s)\\\((.+?)\\\)|\\\[(.+?)\\\]|\$\$(.+?)\$\$").ok());
    let may_have_one = [r"\(", r"\[", "$$"].iter().any(|start| markdown.contains(start));
    let Some(formula) = may_have_one.then(|| FORMULA.as_ref()).flatten() else { return markdown.into() };

    let rewrite = |found: &Captures<'_>| match (found.get(1), found.get(2).or(found.get(3)).map(|it| it.as_str())) {
        (Some(inline), _) if !inline.as_str().contains('\n') => format!("${}$", inline.as_str().trim()),
        // A citation such as `\[1\]` is no formula. On one line, a formula cannot be taken for a list or a heading.
        (_, Some(block)) if block.contains(['\\', '=', '^', '_', '\n']) && !block.contains("\n\n") => {
            let is_quoted = block.lines().skip(1).all(|line| line.trim_start().starts_with('>'));
            let marks: &[char] = if is_quoted && block.contains('\n') { &['>', ' '] } else { &[' '] };
            format!(
                "$${}$$",
                block.lines().map(|line| line.trim_start_matches(marks)).collect::<Vec<_>>().join(" ").trim()
            )
        }
        _ => found[0].to_owned(),
    };
    let is_code = |(event, _): &(Event<'_>, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let code = Parser::new(markdown).into_offset_iter().filter(is_code).map(|(_, range)| range);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for Range { start, end } in code.chain(std::iter::once(markdown.len()..markdown.len())) {
        rewritten += &formula.replace_all(&markdown[copied..start], rewrite);
        rewritten += &markdown[start..end];
        copied = end;
    }
    rewritten.into()
}

/// The formulas of a text. Each has left a placeholder there, so that nothing takes its marks for Markdown's.
pub struct Formulas(Vec<String>);

impl Formulas {
    /// Returns the Markdown with placeholders, and the formulas. What cannot be typeset stays as it is.
    pub fn take_from(markdown: &str) -> (String, Self) {
        let markdown = with_dollar_signs(markdown);
        let (mut rest, mut copied, mut formulas) = (String::new(), 0, Vec::new());
        for (event, range) in Parser::new_ext(&markdown, Options::ENABLE_MATH).into_offset_iter() {
            // In `$5-$10` and `$HOME/$USER`, a word follows the second sign. In `5$，原价8$`, the text is a sentence.
            let is_before_word = markdown[range.end..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '{');
            let typeset = match &event {
                Event::InlineMath(latex)
                    if is_before_word || (!latex.is_ascii() && !latex.contains(['\\', '{', '_', '^'])) =>
                {
                    None
                }
                Event::InlineMath(latex) => mathml(latex, MathDisplay::Inline),
                Event::DisplayMath(latex) => mathml(latex, MathDisplay::Block),
                _ => None,
            };
            if let Some(typeset) = typeset {
                rest += &format!("{}{MARK}{}{MARK}", &markdown[copied..range.start], formulas.len());
                copied = range.end;
                formulas.push(typeset);
            }
        }
        (rest + &markdown[copied..], Self(formulas))
    }

    /// The events of a piece of text, with each placeholder replaced by its formula.
    pub fn put_into(&mut self, text: &str) -> Vec<Event<'static>> {
        let event = |(place, piece): (usize, &str)| {
            let formula = piece.parse().ok().filter(|_| place % 2 == 1).and_then(|index: usize| self.0.get_mut(index));
            formula.map_or(Event::Text(piece.to_owned().into()), |it| Event::InlineHtml(std::mem::take(it).into()))
        };
        text.split(MARK).enumerate().map(event).collect()
    }
}

fn mathml(latex: &str, display: MathDisplay) -> Option<String> {
    if latex.len() > MAX_FORMULA_BYTES {
        return None;
    }
    // Models write these two often. The converter draws no box, and takes a tag only inside an environment.
    let latex = &latex.replace(r"\tag{", r"\equationtag{");
    let convert = || {
        let macros = [("boxed", r"\underline{#1}"), ("equationtag", r"\qquad(\mathrm{#1})")];
        let macros = macros.map(|(name, meaning)| (name.to_owned(), meaning.to_owned())).into();
        let converter = LatexToMathML::new(MathCoreConfig { macros, ..MathCoreConfig::default() }).ok()?;
        Some(converter.convert_with_local_state(latex, display).ok()?.mathml).filter(|mathml| is_only_mathml(mathml))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, convert).ok()?.join().ok()?
    })
}

/// The converter does not escape the text of every command, so `\operatorname{<img>}` would put a tag into the page.
fn is_only_mathml(markup: &str) -> bool {
    const ELEMENTS: &str = "math|menclose|mfrac|mi|mmultiscripts|mn|mo|mover|mpadded|mphantom|mprescripts|mroot|mrow|\
        mspace|msqrt|msub|msubsup|msup|mtable|mtd|mtext|mtr|munder|munderover|span";
    static TAG: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!(r#"</?(?:{ELEMENTS})(?: [a-z]+="[^"<>]*")*/?>"#)).ok());
    TAG.as_ref().is_some_and(|tag| !tag.replace_all(markup, "").contains('<'))
}
