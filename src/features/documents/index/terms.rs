//! Turns texts and queries into terms for the full-text index. FTS5 folds case and stems English.
//! Chinese has no spaces, so each pair of neighbouring characters is indexed as a word.

use serde::Deserialize;

use crate::system::text::{built_in, clip, headline};

const MAX_QUERY_BYTES: usize = 4000;
const MAX_TERMS: usize = 64;
/// Among more terms than this, a lone character is noise.
const FEW_TERMS: usize = 4;

/// The characters for which PDFs often hold the radicals from U+2F00 on, which look the same.
const RADICALS: &str = "\
    一丨丶丿乙亅二亠人儿入八冂冖冫几凵刀力勹匕匚匸十卜卩厂厶又口囗土士夂夊夕大女子宀寸小尢尸屮山巛工己巾干幺广廴\
    廾弋弓彐彡彳心戈户手支攴文斗斤方无日曰月木欠止歹殳毋比毛氏气水火爪父爻爿片牙牛犬玄玉瓜瓦甘生用田疋疒癶白皮皿\
    目矛矢石示禸禾穴立竹米糸缶网羊羽老而耒耳聿肉臣自至臼舌舛舟艮色艸虍虫血行衣襾見角言谷豆豕豸貝赤走足身車辛辰辵\
    邑酉釆里金長門阜隶隹雨靑非面革韋韭音頁風飛食首香馬骨高髟鬥鬯鬲鬼魚鳥鹵鹿麥麻黃黍黑黹黽鼎鼓鼠鼻齊齒龍龜龠";
const LIGATURES: [&str; 7] = ["ff", "fi", "fl", "ffi", "ffl", "st", "st"];

#[derive(Default, Deserialize)]
struct StopWords {
    english: String,
    chinese: Vec<String>,
    particles: String,
}

/// Whether the character is Chinese, Japanese or Korean.
fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3007}' | '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{4dbf}')
        || matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{323af}')
}

/// Gives one spelling to characters that read the same, and drops invisible ones and accents that combine.
pub fn normalize(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len());
    for c in text.chars() {
        match c as usize {
            0xad | 0x300..=0x36f | 0x200b..=0x200d | 0x2060 | 0xfeff => {}
            code @ 0x2f00..=0x2fd5 => normalized.extend(RADICALS.chars().nth(code - 0x2f00)),
            code @ 0xfb00..=0xfb06 => normalized.push_str(LIGATURES[code - 0xfb00]),
            code @ 0xff01..=0xff5e => normalized.push(char::from((code - 0xfee0) as u8)),
            _ => normalized.push(c),
        }
    }
    normalized
}

/// Returns what FTS5 indexes for a text. Deleting a row needs the same string again, so a change here is a new version
/// of the format. The last character of a CJK run stands alone, so that each character starts a term.
pub fn indexed(text: &str) -> String {
    let mut terms = String::with_capacity(text.len() * 2);
    let mut pending_cjk = None;
    for c in normalize(text).chars() {
        match pending_cjk {
            // A line's end, justification or emphasis may fall inside a word.
            Some(_) if matches!(c, ' ' | '\n' | '*') => {}
            Some(before) if is_cjk(c) => {
                terms.extend([before, c, ' ']);
                pending_cjk = Some(c);
            }
            None if is_cjk(c) => {
                terms.push(' ');
                pending_cjk = Some(c);
            }
            Some(last) => {
                terms.extend([last, ' ', c]);
                pending_cjk = None;
            }
            None => terms.push(c),
        }
    }
    terms.extend(pending_cjk);
    terms
}

/// Letters and digits only, with spaces between the words of a phrase. A bar parts the spellings of a number.
#[derive(PartialEq)]
pub struct Term(String);

impl Term {
    fn is_lone_character(&self) -> bool {
        self.0.chars().count() == 1 && self.0.starts_with(is_cjk)
    }

    /// Returns the term in FTS5's query syntax.
    pub fn expression(&self) -> String {
        format!("\"{}\"{}", self.0.replace('|', "\" OR \""), if self.is_lone_character() { "*" } else { "" })
    }

    /// The first letters of the term, which stand in for its stem where FTS5 is not at hand.
    pub fn stem(&self) -> &str {
        let word = self.0.split([' ', '|']).next().unwrap_or_default();
        word.char_indices().nth(5).map_or(word, |(end, _)| &word[..end])
    }
}

pub fn of_query(query: &str) -> Vec<Term> {
    let query = normalize(clip(query, MAX_QUERY_BYTES)).replace('İ', "i").to_lowercase();
    // Stop words count only in a query that has nothing else.
    let keywords = terms(&query, &built_in!("stop-words"));
    if keywords.is_empty() { terms(&query, &StopWords::default()) } else { keywords }
}

fn terms(query: &str, stop: &StopWords) -> Vec<Term> {
    let mut query = query.to_owned();
    for word in &stop.chinese {
        query = query.replace(word, " ");
    }

    let mut terms = Vec::new();
    for term in cjk_terms(&query, stop).into_iter().chain(word_terms(&query, stop)).map(Term) {
        if !terms.contains(&term) {
            terms.push(term);
        }
    }

    if terms.iter().filter(|term| !term.is_lone_character()).count() > FEW_TERMS {
        terms.retain(|term| !term.is_lone_character());
    }
    terms.truncate(MAX_TERMS);
    terms
}

/// Returns each pair of neighbouring CJK characters, and each such character that stands alone.
fn cjk_terms(query: &str, stop: &StopWords) -> Vec<String> {
    let mut found = Vec::new();
    for run in query.split(|c| !is_cjk(c)) {
        let run: Vec<char> = run.chars().collect();
        match run[..] {
            [alone] if !stop.particles.contains(alone) => found.push(alone.to_string()),
            _ => found.extend(run.windows(2).map(String::from_iter)),
        }
    }
    found
}

fn word_terms(query: &str, stop: &StopWords) -> Vec<String> {
    let is_separator = |c: char| is_cjk(c) || !(c.is_alphanumeric() || "-_./:@,".contains(c));
    let mut found = Vec::new();
    for compound in query.split(is_separator) {
        if let Some(spellings) =
            spellings_of_number(compound.trim_end_matches(['.', ',', ':']).trim_start_matches(['-', ',', ':']))
        {
            found.push(spellings);
            continue;
        }
        let words: Vec<&str> = compound.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        // A compound such as `sources.list` is also searched as a phrase, which ranks it above its separate words.
        if (2..=8).contains(&words.len()) {
            found.push(words.join(" "));
        }
        for word in words {
            if !stop.english.split(' ').any(|stop_word| stop_word == word) {
                found.push(word.to_owned());
            }
        }
    }

    // A document may write as one word what a question writes as two, such as "lay off".
    let words: Vec<&str> = query.split(|c: char| !c.is_ascii_lowercase()).collect();
    let is_pair = |pair: &&[&str]| pair[0].len() > 2 && pair[1].len() > 1 && found.iter().any(|word| word == pair[0]);
    let joined: Vec<String> = words.windows(2).filter(is_pair).map(<[&str]>::concat).collect();
    [found, joined].concat()
}

/// The ways in which a document may write a number: with or without groups of digits and zeros at its end. FTS5 splits
/// a number at each comma, point or space, so each way is a phrase.
fn spellings_of_number(text: &str) -> Option<String> {
    let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.replace(',', "");
    let groups: Vec<&str> = digits.as_bytes().rchunks(3).rev().filter_map(|it| str::from_utf8(it).ok()).collect();
    let is_number = !digits.is_empty() && digits.chars().chain(decimals.chars()).all(|c| c.is_ascii_digit());
    if !is_number || (whole != digits && whole != groups.join(",")) {
        return None;
    }

    let short = decimals.trim_end_matches('0');
    let endings = if short.is_empty() {
        vec![String::new()]
    } else {
        vec![decimals.to_owned(), short.to_owned(), format!("{short}0")]
    };
    let mut spellings = Vec::new();
    for whole in [groups.join(" "), digits.clone()] {
        spellings.extend(endings.iter().map(|ending| format!("{whole} {ending}").trim_end().to_owned()));
    }
    spellings.sort_unstable();
    spellings.dedup();
    Some(spellings.join("|"))
}

/// Returns one line of a passage, which starts at the sentence or row that matches most of the query.
pub fn excerpt(text: &str, query: &str, chars: usize) -> String {
    let forms = |term: Term| [term.stem().to_owned(), term.0];
    let forms: Vec<String> = of_query(query).into_iter().flat_map(forms).collect();

    let mut best_matches = 0;
    let mut best_start = 0;
    let mut at = 0;
    for sentence in text.split_inclusive(['\n', '。']).flat_map(|line| line.split_inclusive(". ")) {
        let normalized = normalize(sentence).to_lowercase();
        let matches = forms.iter().filter(|form| normalized.contains(*form)).count();
        if matches > best_matches {
            best_matches = matches;
            best_start = at;
        }
        at += sentence.len();
    }

    let start = if text.chars().count() <= chars { 0 } else { best_start };
    format!("{}{}", if start > 0 { "…" } else { "" }, headline(&text[start..], chars))
}
