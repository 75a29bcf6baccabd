//! Whether a line is made of commands that only read, and only in the workspace.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::danger::Shape;
use super::guard::has_shape;
use super::places::Places;
use super::shell::{Script, Simple, Word};

/// How many paths the wildcards of one line may lead through.
const MAX_STEPS: usize = 20_000;
/// Their arguments are never files.
const WITHOUT_FILES: [&str; 7] = ["echo", "printf", "tr", "which", "type", "basename", "dirname"];
/// One of their arguments is a pattern, which may look like a path, as `/api/users` does.
const WITH_PATTERN: [&str; 5] = ["grep", "egrep", "fgrep", "rg", "cut"];

static COMMANDS: LazyLock<Vec<Shape>> = LazyLock::new(|| crate::system::text::built_in!("reading-commands"));

pub fn only_reads(text: &str, script: &Script, places: &Places) -> bool {
    let line = Line { places, steps: Cell::new(MAX_STEPS) };
    let is_known = script.commands.iter().flat_map(|command| &command.words).all(|word| word.is_known);
    (is_known || !may_use_variables(text))
        && !script.is_broken
        && !script.is_opaque
        && script.loops.is_empty()
        && !script.commands.is_empty()
        && script.commands.iter().all(|command| is_listed(command) && line.stays_inside(command))
        && line.steps.get() > 0
}

/// A variable may hold a secret. `$?`, a sum of numbers and another command's output do not.
fn may_use_variables(line: &str) -> bool {
    line.split('$').skip(1).any(|rest| match rest.strip_prefix("((") {
        Some(sum) => sum.split("))").next().unwrap_or_default().contains(char::is_alphabetic),
        None => rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_{[".contains(c)),
    })
}

/// Whether one command of a line is such a command.
pub fn is_reading_command(command: &Simple, places: &Places) -> bool {
    command.words.iter().all(|word| word.is_known)
        && is_listed(command)
        && Line { places, steps: Cell::new(MAX_STEPS) }.stays_inside(command)
}

fn is_listed(command: &Simple) -> bool {
    // A redirect after a list stands alone, and is judged by its target.
    if command.words.is_empty() {
        return command.assignments.is_empty();
    }
    let program = command.program();
    let is_plain = command.assignments.is_empty()
        && command.words.first().is_some_and(|name| name.text == program)
        && (WITHOUT_FILES.contains(&&*program) || command.words.iter().all(|word| word.is_known));
    let prints_lines = |script: &Word| script.text.chars().all(|c| c.is_ascii_digit() || ",;$p+ ".contains(c));
    let has_harmless_script = match program.as_str() {
        "sed" => command.operands().next().is_some_and(prints_lines),
        // A setting may name a program to run.
        "git" => command.arguments().iter().take_while(|word| word.text.starts_with('-')).all(|word| word.text != "-c"),
        "cd" => command.operands().count() == 1,
        _ => true,
    };
    is_plain
        && has_harmless_script
        && (command.is_harmless_wrapper || COMMANDS.iter().any(|shape| has_shape(command, &program, shape)))
}

struct Line<'a> {
    places: &'a Places,
    steps: Cell<usize>,
}

impl Line<'_> {
    fn stays_inside(&self, command: &Simple) -> bool {
        let (program, is_null) =
            (command.program(), |word: &Word| ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&&*word.text));
        let outside = |word: &Word| -> Vec<PathBuf> {
            let paths = command.folders.iter().flatten().flat_map(|from| word.paths(from, self.places, &self.steps));
            paths.filter(|path| !self.places.is_in_workspace(path) && !is_null(word)).collect()
        };
        let is_inside = |word: &Word| {
            let value = word.text.split_once('=').filter(|_| word.text.starts_with('-')).map(|(_, value)| value);
            let may_be_pattern = WITH_PATTERN.contains(&&*program) && !word.text.contains("../");
            outside(&word.with_text(value.unwrap_or(&word.text)))
                .iter()
                .all(|path| may_be_pattern && (!path.exists() || (program == "cut" && word.text == "/")))
        };
        let has_files = !command.is_harmless_wrapper && !WITHOUT_FILES.contains(&&*program);
        command.folders.iter().all(|folder| folder.as_ref().is_some_and(|it| self.places.is_in_workspace(it)))
            && command.arguments().iter().all(|word| !has_files || is_inside(word))
            && command.redirects.iter().all(|redirect| {
                let target = &redirect.target;
                is_null(target) || (!redirect.writes && target.is_known && outside(target).is_empty())
            })
    }
}
