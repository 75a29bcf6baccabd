//! What the interface says, in the person's language. The phrases are in `config/words*.yaml`.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;

use super::Environment;
use super::settings::Language;
use crate::system::text::built_in;

type Phrases = HashMap<String, [String; 2]>;

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    let tables: [Phrases; 6] = [
        built_in!("words"),
        built_in!("words-schedule"),
        built_in!("words-sitian"),
        built_in!("words-channels"),
        built_in!("words-proof"),
        built_in!("words-setup"),
    ];
    tables.into_iter().flatten().collect()
});

#[derive(Clone, Copy, Default)]
pub struct Words {
    is_chinese: bool,
}

impl Words {
    pub(super) fn new(language: Language, env: &Environment) -> Self {
        // Windows sets none of these variables, and neither does macOS outside a terminal.
        static OF_SYSTEM: LazyLock<String> = LazyLock::new(|| sys_locale::get_locale().unwrap_or_default());
        let locale = || ["LC_ALL", "LC_MESSAGES", "LANG"].iter().find_map(|name| env.get(name));
        Self::of_locale(if language == Language::Auto {
            locale().unwrap_or_else(|| &OF_SYSTEM)
        } else {
            language.as_str()
        })
    }

    pub fn of_locale(locale: &str) -> Self {
        Self { is_chinese: locale.starts_with("zh") }
    }

    pub fn has(key: &str) -> bool {
        PHRASES.contains_key(key)
    }

    /// A test checks that every key in the source has a phrase.
    pub fn get(self, key: &str) -> &str {
        PHRASES.get(key).map_or(key, |phrase| &phrase[usize::from(self.is_chinese)])
    }

    /// The translation of one of the gate's reasons, which are written in English for the model and the logs.
    pub fn reason(self, english: &str) -> &str {
        let mut reasons = PHRASES.iter().filter(|(key, _)| key.starts_with("reason."));
        let known = reasons.find(|(_, phrase)| phrase[0] == english);
        known.map_or(english, |(_, phrase)| &phrase[usize::from(self.is_chinese)])
    }

    /// The phrase, with each `{}` replaced by the next value.
    pub fn fill(self, key: &str, values: &[&dyn Display]) -> String {
        let mut values = values.iter();
        let pieces = self.get(key).split_inclusive("{}").map(|piece| match (piece.strip_suffix("{}"), values.next()) {
            (Some(before), Some(value)) => format!("{before}{value}"),
            _ => piece.to_owned(),
        });
        pieces.collect()
    }
}
