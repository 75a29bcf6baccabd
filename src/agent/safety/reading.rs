//! Decides whether a shell line only reads, and only inside the workspace.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::danger::CommandPattern;
use super::guard::matches_command;
use super::places::Places;
use super::shell::{Script, SimpleCommand, Word};

/// How many paths may be visited to expand the wildcards of one line.
const MAX_WILDCARD_STEPS: usize = 20_000;
/// Their arguments are never files.
const WITHOUT_FILES: [&str; 7] = ["echo", "printf", "tr", "which", "type", "basename", "dirname"];
/// One of their arguments is a pattern, which may look like a path, as `/api/users` does.
const WITH_PATTERN: [&str; 5] = ["grep", "egrep", "fgrep", "rg", "cut"];

static COMMANDS: LazyLock<Vec<CommandPattern>> = LazyLock::new(|| crate::system::text::built_in!("reading-commands"));

pub fn only_reads(text: &str, script: &Script, places: &Places) -> bool {
    let checker = PathChecker { places, steps_left: Cell::new(MAX_WILDCARD_STEPS) };
    let is_known = script.commands.iter().flat_map(|command| &command.words).all(|word| word.is_known);
    (is_known || !may_use_variables(text))
        && !script.is_broken
        && !script.is_opaque
        && script.loops.is_empty()
        && !script.commands.is_empty()
        && script.commands.iter().all(|command| is_listed(command) && checker.stays_inside(command))
        && checker.steps_left.get() > 0
}

/// A variable may hold a secret. `$?`, arithmetic on plain numbers and a command substitution do not count.
fn may_use_variables(line: &str) -> bool {
    line.split('$').skip(1).any(|rest| match rest.strip_prefix("((") {
        Some(sum) => sum.split("))").next().unwrap_or_default().contains(char::is_alphabetic),
        None => rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_{[".contains(c)),
    })
}

/// Whether a single command only reads, and only inside the workspace.
pub fn is_reading_command(command: &SimpleCommand, places: &Places) -> bool {
    command.words.iter().all(|word| word.is_known)
        && is_listed(command)
        && PathChecker { places, steps_left: Cell::new(MAX_WILDCARD_STEPS) }.stays_inside(command)
}

fn is_listed(command: &SimpleCommand) -> bool {
    // A redirect after a list of commands is parsed as a command without words. Only its target matters.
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
        // A setting given with `-c` may name a program to run.
        "git" => command.arguments().iter().take_while(|word| word.text.starts_with('-')).all(|word| word.text != "-c"),
        "cd" => command.operands().count() == 1,
        _ => true,
    };
    is_plain
        && has_harmless_script
        && (command.is_harmless_wrapper || COMMANDS.iter().any(|pattern| matches_command(command, &program, pattern)))
}

struct PathChecker<'a> {
    places: &'a Places,
    steps_left: Cell<usize>,
}

impl PathChecker<'_> {
    fn stays_inside(&self, command: &SimpleCommand) -> bool {
        let program = command.program();
        let outside = |word: &Word| -> Vec<PathBuf> {
            let paths =
                command.folders.iter().flatten().flat_map(|from| word.paths(from, self.places, &self.steps_left));
            paths.filter(|path| !self.places.is_in_workspace(path) && !word.is_standard_device()).collect()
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
                target.is_standard_device() || (!redirect.writes && target.is_known && outside(target).is_empty())
            })
    }
}
