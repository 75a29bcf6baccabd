//! The numbers that Word puts before paragraphs. They are not in the text, and contracts are cited by them.

use std::collections::{HashMap, HashSet};

use super::xml::Element;
use crate::agent::readers::symbols;

pub struct ListNumbers<'a> {
    /// By list: its own overrides, and the id and levels of the definition that it shares with others.
    lists: HashMap<&'a str, (&'a Element, &'a str, &'a Element)>,
    counts: HashMap<&'a str, [Option<u32>; 9]>,
    begun: HashSet<(String, usize)>,
}

impl<'a> ListNumbers<'a> {
    pub fn new(numbering: &'a Element) -> Self {
        let shared: HashMap<_, _> =
            numbering.named("abstractNum").filter_map(|it| Some((it.attribute("abstractNumId")?, it))).collect();
        let lists = numbering.named("num").filter_map(|list| {
            let id = list.value("abstractNumId")?;
            // A definition may only name a list style, whose own definition has the levels.
            let style = shared.get(id)?.value("numStyleLink");
            let defining = shared.iter().find(|(_, it)| style.is_some() && it.value("styleLink") == style);
            let (id, levels) = defining.or(shared.get_key_value(id))?;
            Some((list.attribute("numId")?, (list, *id, *levels)))
        });
        Self { lists: lists.collect(), counts: HashMap::new(), begun: HashSet::new() }
    }

    /// The label of the next paragraph of a list. `depth` is below 9.
    pub fn next(&mut self, id: &str, depth: usize) -> Option<String> {
        let (list, shared_id, shared) = *self.lists.get(id)?;
        let at = |parent: &'a Element, name: &'static str, depth| {
            parent.named(name).find(|it| it.number("ilvl") == Some(depth))
        };
        let level = |depth| at(list, "lvlOverride", depth).and_then(|it| it.at("lvl")).or(at(shared, "lvl", depth));
        let start = |depth| level(depth).and_then(|level| level.value("start")?.parse::<u32>().ok()).unwrap_or(0);
        let restart = at(list, "lvlOverride", depth).and_then(|it| it.value("startOverride")?.parse().ok());
        let restart = restart.filter(|_| self.begun.insert((id.to_owned(), depth)));
        let counts = self.counts.entry(shared_id).or_default();
        counts[depth] = restart.or(counts[depth].map(|count| count.saturating_add(1))).or(Some(start(depth)));
        counts[depth + 1..].fill(None);

        let own = level(depth)?;
        if own.value("numFmt") == Some("bullet") {
            let font = own.at("rPr/rFonts").and_then(|fonts| fonts.attribute("ascii")).unwrap_or_default();
            return Some(symbols::bullet(font, own.value("lvlText").unwrap_or_default()));
        }
        let label = (0..=depth).fold(own.value("lvlText")?.to_owned(), |label, above| {
            let format = level(above).and_then(|level| level.value("numFmt")).filter(|_| own.at("isLgl").is_none());
            let number = spell(counts[above].unwrap_or_else(|| start(above)), format.unwrap_or_default());
            label.replace(&format!("%{}", above + 1), &number)
        });
        Some(label).filter(|label| !label.trim().is_empty())
    }
}

pub fn spell(number: u32, format: &str) -> String {
    let nth = |signs: &str, index: u32| signs.chars().nth(index as usize).map(String::from).unwrap_or_default();
    let digit = |value| nth("〇一二三四五六七八九", value);
    match (format, number) {
        ("none", _) => String::new(),
        ("decimalZero", _) => format!("{number:02}"),
        ("upperLetter", _) => spell(number, "lowerLetter").to_uppercase(),
        ("upperRoman", _) => spell(number, "lowerRoman").to_uppercase(),
        ("lowerLetter", 1..=260) => {
            nth("abcdefghijklmnopqrstuvwxyz", (number - 1) % 26).repeat(number.div_ceil(26) as usize)
        }
        ("lowerRoman", 1..=39) => {
            let units = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
            "x".repeat(number as usize / 10) + units[number as usize % 10]
        }
        ("decimalEnclosedCircle" | "decimalEnclosedCircleChinese", 1..=20) => nth("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳", number - 1),
        ("decimalEnclosedParen", _) => format!("({number})"),
        ("decimalEnclosedFullstop", _) => format!("{number}."),
        ("ideographZodiac", 1..=12) => nth("子丑寅卯辰巳午未申酉戌亥", number - 1),
        ("chineseLegalSimplified", 1..=10) => nth("壹贰叁肆伍陆柒捌玖拾", number - 1),
        ("ideographTraditional", 1..=10) => nth("甲乙丙丁戊己庚辛壬癸", number - 1),
        (_, 1..=999) if format.contains("Counting") => {
            let (hundreds, tens, units) = (number / 100, number / 10 % 10, number % 10);
            let first = if hundreds > 0 { digit(hundreds) + "百" } else { String::new() };
            let middle = match (hundreds, tens, units) {
                (1.., 0, 1..) => "零".to_owned(),
                (_, 0, _) => String::new(),
                (0, 1, _) => "十".to_owned(),
                _ => digit(tens) + "十",
            };
            first + &middle + &if units > 0 { digit(units) } else { String::new() }
        }
        _ => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::spell;

    #[test]
    fn numbers_are_spelled_as_word_does() {
        let chinese = [3, 10, 14, 20, 105, 110].map(|number| spell(number, "chineseCountingThousand"));
        assert_eq!(chinese, ["三", "十", "十四", "二十", "一百零五", "一百一十"]);
        assert_eq!([spell(28, "upperLetter"), spell(14, "lowerRoman"), spell(0, "lowerLetter")], ["BB", "xiv", "0"]);
    }
}
