//! Keeps the formatting that changes what a text means. Without it, 10³ reads as 103, and a struck-out price as valid.

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Script {
    #[default]
    Normal,
    Super,
    Sub,
}

impl Script {
    /// Reads the words that Word and Excel use.
    pub fn named(word: &str) -> Self {
        match word {
            "superscript" => Self::Super,
            "subscript" => Self::Sub,
            _ => Self::Normal,
        }
    }

    /// `offset` is the distance above the baseline, in any unit.
    pub fn raised_by(offset: f64) -> Self {
        match offset {
            0.0 => Self::Normal,
            ..0.0 => Self::Sub,
            _ => Self::Super,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Marks {
    pub script: Script,
    pub is_struck: bool,
}

impl Marks {
    /// Marks each line separately and leaves its outer spaces outside, as Markdown requires.
    pub fn apply(self, text: &str) -> String {
        let (open, close) = match self.script {
            Script::Normal if !self.is_struck => return text.to_owned(),
            Script::Normal => ("", ""),
            Script::Super => ("<sup>", "</sup>"),
            Script::Sub => ("<sub>", "</sub>"),
        };
        let strike = if self.is_struck { "~~" } else { "" };
        let mark = |line: &str| match line.trim() {
            "" => line.to_owned(),
            words => line.replacen(words, &format!("{strike}{open}{words}{close}{strike}"), 1),
        };
        text.split_inclusive('\n').map(mark).collect()
    }
}

/// Collects runs of text. Neighbouring runs with the same marks are marked as one.
#[derive(Default)]
pub struct RichText {
    finished: String,
    run: String,
    marks: Marks,
}

impl RichText {
    pub fn push_marked(&mut self, text: &str, marks: Marks) {
        if marks != self.marks && !text.is_empty() {
            self.finished += &self.marks.apply(&std::mem::take(&mut self.run));
            self.marks = marks;
        }
        self.run += text;
    }

    pub fn push(&mut self, text: &str) {
        self.push_marked(text, Marks::default());
    }

    pub fn finish(self) -> String {
        self.finished + &self.marks.apply(&self.run)
    }
}
