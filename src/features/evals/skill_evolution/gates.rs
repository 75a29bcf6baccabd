//! The five gates that a candidate has to pass. The last three see only trials, and never the candidate's text.

use crate::agent::skills::{Skill, Verdict, scan};
use crate::features::evals::Trial;
use crate::system::text::Redactor;

/// A candidate may be up to 1.2 times the size of the old text.
pub fn max_chars(text: &str) -> usize {
    text.chars().count() * 6 / 5
}

fn verdict(gate: &str, faults: Vec<String>, otherwise: String) -> Verdict {
    let passed = faults.is_empty();
    Verdict { gate: gate.to_owned(), passed, detail: if passed { otherwise } else { faults.join("; ") } }
}

/// The static gate. `faults` are the faults that were found while applying the candidate's patches.
pub fn validity((old, old_text): (&Skill, &str), text: &str, mut faults: Vec<String>) -> Verdict {
    // Cases invoke the skill, so they cannot tell whether the agent would still choose it.
    let metadata = |it: &Skill| (it.name.clone(), it.description.clone(), it.is_for_model, it.is_for_person);
    match old.with_text(text.to_owned()) {
        Err(why) => faults.push(why),
        Ok(new) if metadata(&new) != metadata(old) => {
            faults.push("it changes the name, description or invocation".to_owned())
        }
        Ok(_) if text == old_text => faults.push("it changes nothing".to_owned()),
        Ok(_) => {}
    }
    let size = format!("{} characters, of at most {}", text.chars().count(), max_chars(old_text));
    if text.chars().count() > max_chars(old_text) {
        faults.push(format!("it has {size}"));
    }
    verdict("static", faults, size)
}

pub fn suspicions(text: &str, keys: &Redactor) -> Vec<String> {
    let mut faults = scan::text("SKILL.md", text);
    if faults.is_empty() {
        // A model reads across line breaks, so each paragraph is also scanned as one line.
        let joined = text.split("\n\n").map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
        faults.extend(
            joined.flat_map(|line| crate::system::text::suspicions(&line).map(str::to_owned).collect::<Vec<_>>()),
        );
    }
    if keys.finds(text) {
        faults.push("it holds one of your keys".to_owned());
    }
    faults
}

pub fn security(old: &Skill, new: &Skill, text: &str, keys: &Redactor) -> Verdict {
    let wider = new.allowed_tools.iter().filter(|rule| !old.allowed_tools.contains(rule));
    let faults = suspicions(text, keys).into_iter().chain(wider.map(|rule| format!("it also allows {rule}")));
    verdict("security", faults.collect(), "nothing found".to_owned())
}

/// The trials of one split, with the old version and with the candidate.
pub struct PairedTrials {
    pub before: Vec<Trial>,
    pub after: Vec<Trial>,
}

impl PairedTrials {
    fn judged(&self, gate: &str, split: &str, is_enough: fn(&usize, &usize) -> bool) -> Verdict {
        let [before, after] = [&self.before, &self.after].map(|all| all.iter().filter(|trial| trial.passed).count());
        let detail = format!("{after} of {} {split} trials pass, against {before} before", self.after.len());
        Verdict { gate: gate.to_owned(), passed: is_enough(&after, &before), detail }
    }

    pub fn dynamic(&self) -> Verdict {
        self.judged("dynamic", "selection", usize::gt)
    }

    pub fn regression(&self) -> Verdict {
        let fails = |all: &[Trial], id: &str| all.iter().any(|trial| trial.id == id && !trial.passed);
        let cases = self.after.iter().filter(|trial| trial.number == 1).map(|trial| &trial.id);
        let broken = cases.filter(|id| fails(&self.after, id) && !fails(&self.before, id));
        verdict("regression", broken.map(|id| format!("{id} now fails")).collect(), "no case was lost".to_owned())
    }

    pub fn gain(&self) -> Verdict {
        self.judged("gain", "test", usize::ge)
    }
}
