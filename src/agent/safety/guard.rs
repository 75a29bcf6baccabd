//! DangerGuard: finds what is blocked in every mode, and what needs the user's manual approval.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::danger::{CommandPattern, DANGER, DangerRule, Patterns, matches_pattern};
use super::places::{CriticalFolder, Places};
use super::shell::{Script, SimpleCommand, Word};
use crate::system::platform;
pub use crate::system::platform::FileAccess;

#[derive(Default)]
pub struct Findings {
    /// The first reason to refuse.
    pub deny: Option<String>,
    /// The first reason to require manual approval.
    pub ask: Option<String>,
    /// Folders inside the workspace that would be deleted, with whether each is build output.
    pub deletes: Vec<(PathBuf, Loss)>,
    /// Files inside the workspace, other than build output, that would be deleted or overwritten.
    pub overwrites: Vec<PathBuf>,
    /// Every file that a command names, and whether it may change it.
    pub named_files: Vec<(PathBuf, FileAccess)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Rebuildable,
    Real,
}

pub const RECURSIVE_DELETE: &str = "it deletes recursively";
const FOREIGN: &str = "it names a device or a share on another machine";
/// How many paths may be visited to expand the wildcards of one line.
const MAX_WILDCARD_STEPS: usize = 100_000;

impl Findings {
    fn block(&mut self, why: impl Into<String>) {
        self.deny.get_or_insert_with(|| why.into());
    }

    fn require_approval(&mut self, why: impl Into<String>) {
        self.ask.get_or_insert_with(|| why.into());
    }
}

pub fn examine_file(path: &Path, file_access: FileAccess, places: &Places) -> Findings {
    let mut guard = Guard::new(places, &[]);
    if let Some(why) = platform::why_no_file(path) {
        guard.findings.block(why);
    } else if places.is_foreign(path) {
        guard.findings.require_approval(FOREIGN);
        guard.findings.named_files.push((path.to_owned(), file_access));
    } else {
        guard.check_file(path, file_access);
    }
    guard.findings
}

pub fn examine_script(script: &Script, places: &Places) -> Findings {
    let mut guard = Guard::new(places, &script.commands);
    if script.has_fork_bomb {
        guard.findings.block("it is a fork bomb");
    }
    for command in &script.commands {
        guard.check_command(command);
    }
    // The body of a loop may read each word of its list, so the list is checked as if it were given to `cat`.
    for list in &script.loops {
        guard.check_named_files(list, "cat");
    }
    if !guard.findings.deletes.is_empty() {
        guard.count_moved_files_as_deleted();
    }
    if guard.has_foreign_path.get() {
        guard.findings.require_approval(FOREIGN);
    }
    if guard.steps_left.get() == 0 {
        guard.findings.require_approval("its wildcards match too much to check");
    }
    guard.findings
}

struct Guard<'a> {
    places: &'a Places,
    /// Every command of the line.
    commands: &'a [SimpleCommand],
    findings: Findings,
    /// How many more paths the wildcards may visit.
    steps_left: Cell<usize>,
    /// Such a path is not looked at, so nothing else is known of it.
    has_foreign_path: Cell<bool>,
}

impl<'a> Guard<'a> {
    fn new(places: &'a Places, commands: &'a [SimpleCommand]) -> Self {
        let steps_left = Cell::new(MAX_WILDCARD_STEPS);
        Self { places, commands, findings: Findings::default(), steps_left, has_foreign_path: Cell::new(false) }
    }

    fn check_file(&mut self, path: &Path, file_access: FileAccess) {
        let shown = || crate::system::fs::abbreviate(path, &self.places.user_home);
        if self.places.is_credential(path) {
            self.findings.block(format!("{} holds credentials", shown()));
        } else if file_access == FileAccess::Write && DANGER.disks.has(&path.to_string_lossy()) {
            self.findings.block("it overwrites a disk");
        } else if self.places.is_secret(path) || self.places.is_private(path) {
            self.findings.require_approval(format!("{} may hold secrets", shown()));
        } else if let Some(why) = self.places.protection_reason(path)
            && file_access == FileAccess::Write
        {
            self.findings.require_approval(why);
        }
        self.findings.named_files.push((path.to_owned(), file_access));
    }

    /// A file may be moved into a folder that the same line deletes.
    fn count_moved_files_as_deleted(&mut self) {
        for command in self.commands.iter().filter(|command| command.program() == "mv") {
            for word in command.operands() {
                for path in self.paths(word, command) {
                    if !self.places.is_build_output(&path) {
                        self.findings.deletes.push((path, Loss::Real));
                    }
                }
            }
        }
    }

    fn check_command(&mut self, command: &SimpleCommand) {
        let program = command.program();
        self.check_danger_rules(command, &program);
        self.check_unseen_code(command, &program);
        self.check_destructive_programs(command, &program);
        self.check_home_folder_read(command, &program);
        self.check_named_files(command, &program);
        self.collect_overwritten_files(command, &program);
        self.check_stash(command, &program);
    }

    /// All worktrees of a repository share one stash, so an agent would take the user's or another agent's changes from it.
    fn check_stash(&mut self, command: &SimpleCommand, program: &str) {
        let mut words = subcommands(command);
        let is_stash = self.places.is_worktree && program == "git" && words.next() == Some("stash");
        if is_stash && !matches!(words.next(), Some("list" | "show")) {
            self.findings.block("it changes the stash that this worktree shares with the user");
        }
    }

    fn check_danger_rules(&mut self, command: &SimpleCommand, program: &str) {
        let applies =
            |rule: &&DangerRule| rule.patterns.iter().any(|pattern| matches_command(command, program, pattern));
        let of_windows = platform::IS_WINDOWS.then_some(&DANGER.windows);
        if let Some(rule) = DANGER.deny.iter().chain(of_windows.iter().flat_map(|it| &it.deny)).find(applies) {
            self.findings.block(&rule.why);
        }
        if let Some(rule) = DANGER.ask.iter().chain(of_windows.iter().flat_map(|it| &it.ask)).find(applies) {
            self.findings.require_approval(&rule.why);
        }
    }

    fn check_destructive_programs(&mut self, command: &SimpleCommand, program: &str) {
        if platform::IS_WINDOWS && DANGER.windows.deleters.has(program) {
            // A switch such as `/s` is no path.
            let is_switch = |word: &&Word| word.text.starts_with('/') && word.text.split(':').all(|it| it.len() <= 2);
            let mut targets = command.operands().filter(|word| !is_switch(word)).peekable();
            if targets.peek().is_none() {
                self.findings.require_approval(RECURSIVE_DELETE);
            }
            targets.for_each(|target| self.check_delete(target, command, None));
        }
        match program {
            "rm" if is_recursive(command) => {
                for target in command.operands() {
                    self.check_delete(target, command, None);
                }
            }
            "find" => self.check_find(command),
            "mv" => {
                let (sources, _) = command.sources_and_destination();
                for source in sources {
                    self.check_critical_target(source, command, "moves away");
                }
            }
            "chmod" | "chown" | "chgrp" if command.has_option(|option| option == "-R" || option == "--recursive") => {
                // The first operand is the mode, the owner or the group.
                for target in command.operands().skip(1) {
                    self.check_critical_target(target, command, "changes the access to");
                }
            }
            "kill"
                if command.arguments().len() > 1
                    && command.arguments().last().is_some_and(|last| last.text == "-1") =>
            {
                self.findings.require_approval("it stops every process")
            }
            _ => {}
        }
    }

    fn check_home_folder_read(&mut self, command: &SimpleCommand, program: &str) {
        let reads_trees = DANGER.programs.tree_readers.has(program)
            || (DANGER.programs.readers_with_r.has(program) && is_recursive(command));
        let mut sources: Vec<&Word> = command.operands().collect();
        match program {
            "cp" => sources = command.sources_and_destination().0,
            "rsync" => _ = sources.pop(),
            _ => {}
        }
        let holds_home =
            |word: &Word| self.paths(word, command).iter().any(|path| self.places.user_home.starts_with(path));
        if reads_trees && sources.into_iter().any(holds_home) {
            self.findings.require_approval("it reads all of a home folder, credentials included");
        }
    }

    fn collect_overwritten_files(&mut self, command: &SimpleCommand, program: &str) {
        let paths = |word: &Word| self.paths(word, command);
        let operands: Vec<&Word> = command.operands().collect();
        let has = |options: &[&str]| command.has_option(|option| options.iter().any(|known| option.starts_with(known)));
        let mut files: Vec<PathBuf> = match program {
            "rm" | "unlink" | "truncate" => operands.iter().flat_map(|word| paths(word)).collect(),
            "tee" if !has(&["-a", "--append"]) => operands.iter().flat_map(|word| paths(word)).collect(),
            "sed" | "perl" if has(&["-i", "--in-place"]) => operands.iter().flat_map(|word| paths(word)).collect(),
            "dd" => operands
                .iter()
                .filter_map(|word| Some(word.with_text(word.text.strip_prefix("of=")?)))
                .flat_map(|word| paths(&word))
                .collect(),
            "mv" | "cp" | "install" | "ln" => {
                let (sources, destination) = command.sources_and_destination();
                let sources: Vec<PathBuf> = sources.iter().flat_map(|word| paths(word)).collect();
                let mut replaced = Vec::new();
                for target in destination.iter().flat_map(paths) {
                    if target.is_dir() {
                        let names = sources.iter().filter_map(|source| source.file_name());
                        replaced.extend(names.map(|name| target.join(name)));
                    } else {
                        replaced.push(target);
                    }
                }
                replaced
            }
            _ => Vec::new(),
        };

        let emptied = command.redirects.iter().filter(|redirect| redirect.writes && !redirect.appends);
        files.extend(emptied.flat_map(|redirect| paths(&redirect.target)));
        let is_at_stake = |path: &PathBuf| {
            path.is_file() && self.places.is_below_workspace_root(path) && !self.places.is_build_output(path)
        };
        self.findings.overwrites.extend(files.into_iter().filter(is_at_stake));
    }

    /// Looks for a download that is run, and for a shell that reads its commands from a pipe.
    fn check_unseen_code(&mut self, command: &SimpleCommand, program: &str) {
        let programs = &DANGER.programs;
        let is_shell = programs.shells.has(program);
        let runs_code = is_shell || programs.interpreters.has(program) || program == "eval";
        let downloads = |sources: &[String]| sources.iter().any(|source| programs.downloaders.has(source));
        let first = command.operands().next();
        let reads_pipe = !command.piped_from.is_empty()
            && (first.is_none_or(|first| first.text == "/dev/stdin")
                || command.has_option(|option| option == "-" || (is_shell && option == "-s")));
        let runs_downloaded_argument = (first.is_none_or(|first| !first.is_known) && downloads(&command.built_from))
            || first.is_some_and(|script| self.is_downloaded(script));
        let runs_downloaded_input = reads_pipe && downloads(&command.piped_from);

        if runs_code && (runs_downloaded_argument || runs_downloaded_input) {
            self.findings.require_approval("it runs what it downloads");
        } else if is_shell && reads_pipe {
            self.findings.require_approval("it runs commands that cannot be seen");
        }
    }

    /// Whether a download in this line names a file with the same name as the script.
    fn is_downloaded(&self, script: &Word) -> bool {
        let script_name = script.text.rsplit('/').next();
        let mut downloads = self.commands.iter().filter(|other| DANGER.programs.downloaders.has(&other.program()));
        downloads.any(|download| {
            let redirect_targets = download.redirects.iter().map(|redirect| &redirect.target);
            download.operands().chain(redirect_targets).any(|word| word.text.rsplit('/').next() == script_name)
        })
    }

    /// The paths that a word may name, as far as they can be known.
    fn paths(&self, word: &Word, command: &SimpleCommand) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for folder in &command.folders {
            let folder = match folder {
                Some(folder) => folder.as_path(),
                None if word.is_absolute() => &self.places.workspace,
                None => continue,
            };
            paths.extend(word.paths(folder, self.places, &self.steps_left));
        }
        let has_foreign_path = paths.extract_if(.., |path| self.places.is_foreign(path)).count() > 0;
        self.has_foreign_path.update(|earlier| earlier || has_foreign_path);
        paths.into_iter().map(platform::without_streams).collect()
    }

    /// The critical folder that deleting these paths would wipe, if any. `dir/*` counts as `dir`.
    fn wiped(&self, paths: &[PathBuf], word: &Word) -> Option<CriticalFolder> {
        if word.text.is_empty() || !word.is_known {
            return None;
        }
        let emptied =
            paths.iter().filter(|path| word.is_pattern && path.ends_with("*")).filter_map(|path| path.parent());
        paths.iter().map(PathBuf::as_path).chain(emptied).find_map(|path| self.places.wiped_by(path))
    }

    /// Blocks a move of a critical folder, or a change of its permissions.
    fn check_critical_target(&mut self, target: &Word, command: &SimpleCommand, verb: &str) {
        let paths = self.paths(target, command);
        // `mv * sub/` and `chmod -R u+w .` are everyday work, and lose nothing.
        let is_routine = |what: &CriticalFolder| {
            matches!(what, CriticalFolder::Workspace | CriticalFolder::GitHistory)
                && (command.program() != "mv" || target.is_pattern)
        };
        if let Some(what) = self.wiped(&paths, target).filter(|what| !is_routine(what)) {
            self.findings.block(format!("it {verb} {what}"));
        }
    }

    /// `filter` is given when the tests of a `find` narrow the deletion, and says what kind of files they select.
    fn check_delete(&mut self, target: &Word, command: &SimpleCommand, filter: Option<Loss>) {
        let paths = self.paths(target, command);
        if filter.is_none()
            && let Some(what) = self.wiped(&paths, target)
        {
            self.findings.block(format!("it wipes {what}"));
            return;
        }

        let knows_all_paths = target.is_known && (target.is_absolute() || command.folders.iter().all(Option::is_some));
        let is_within = |path: &PathBuf| {
            self.places.is_below_workspace_root(path) || (filter.is_some() && self.places.is_in_workspace(path))
        };
        if !knows_all_paths || !paths.iter().all(is_within) {
            self.findings.require_approval(RECURSIVE_DELETE);
            return;
        }

        for path in paths {
            let is_rebuildable = filter == Some(Loss::Rebuildable) || self.places.is_build_output(&path);
            let loss = if is_rebuildable { Loss::Rebuildable } else { Loss::Real };
            self.findings.deletes.push((path, loss));
        }
    }

    fn check_find(&mut self, command: &SimpleCommand) {
        let texts: Vec<&str> = command.arguments().iter().map(|word| word.text.as_str()).collect();
        let runs_rm = texts.windows(2).any(|pair| {
            (pair[0].starts_with("-exec") || pair[0].starts_with("-ok")) && pair[1].rsplit('/').next() == Some("rm")
        });
        let feeds_rm = self
            .commands
            .iter()
            .any(|other| other.program() == "rm" && other.piped_from.iter().any(|from| from == "find"));
        if !runs_rm && !feeds_rm && !texts.contains(&"-delete") {
            return;
        }

        let filter = find_filter(&texts);
        let after_flags =
            command.arguments().iter().skip_while(|word| matches!(word.text.as_str(), "-L" | "-H" | "-P"));
        let mut starts: Vec<Word> =
            after_flags.take_while(|word| !word.text.starts_with(['-', '(', '!'])).cloned().collect();
        if starts.is_empty() {
            starts.push(Word::plain("."));
        }
        for start in &starts {
            self.check_delete(start, command, filter);
        }
    }

    /// Checks every file that the command's redirects and arguments may name.
    fn check_named_files(&mut self, command: &SimpleCommand, program: &str) {
        for redirect in &command.redirects {
            let file_access = if redirect.writes { FileAccess::Write } else { FileAccess::Read };
            for path in self.paths(&redirect.target, command) {
                self.check_file(&path, file_access);
            }
        }

        // A wrapper's arguments are checked as a command of their own.
        if DANGER.wrappers.contains_key(program) && program != "xargs" {
            return;
        }

        let programs = &DANGER.programs;
        let only_reads = programs.readers.has(program)
            || (program == "sed" && !command.has_option(|option| option.starts_with("-i")));
        let copies_to_last = program == "cp" && !command.has_option(|option| option == "-t");
        for (position, word) in file_arguments(command, program) {
            let is_copy_source = copies_to_last && position + 1 < command.arguments().len();
            let is_script = (programs.shells.has(program) || programs.interpreters.has(program)) && position == 0;
            let is_read =
                only_reads || is_copy_source || is_script || (program == "dd" && !word.text.starts_with("of="));

            self.check_argument(word, command, program, is_read);
            // `--file=x`, `of=x`, `@x` and `HEAD:x` name x.
            if let Some(inner) = word.text.rsplit(['=', '@', ':']).next()
                && inner.len() < word.text.len()
                && !word.text.contains("://")
            {
                self.check_argument(&word.with_text(inner), command, program, is_read);
            }
        }
    }

    fn check_argument(&mut self, word: &Word, command: &SimpleCommand, program: &str, is_read: bool) {
        let programs = &DANGER.programs;
        let text = &word.text;
        for path in self.paths(word, command) {
            // Outside bash, `type` prints a file.
            if programs.metadata_only.has(program)
                && (program != "type" || platform::dialect() == platform::Dialect::Bash)
            {
                if !word.is_pattern && !matches!(program, "echo" | "printf") && self.places.is_credential(&path) {
                    self.check_file(&path, FileAccess::Read);
                }
                continue;
            }

            // `.data.key` is a filter and "ignore .env" is a message, unless such a file exists.
            let only_looks_secret = self.places.is_secret(&path)
                && !path.exists()
                && (text.contains(' ') || (text.starts_with('.') && !text.contains(".env")));
            if only_looks_secret {
                continue;
            }

            let only_inspects_disk =
                DANGER.disks.has(&path.to_string_lossy()) && program != "dd" && !programs.writers.has(program);
            self.check_file(&path, if is_read || only_inspects_disk { FileAccess::Read } else { FileAccess::Write });
        }
    }
}

fn is_recursive(command: &SimpleCommand) -> bool {
    command
        .has_option(|option| matches!(option, "-r" | "-R") || (option.len() > 2 && "--recursive".starts_with(option)))
}

/// What kind of files the tests of a `find` select. `None` if it has no tests, and so selects everything.
fn find_filter(texts: &[&str]) -> Option<Loss> {
    let is_narrowing = |text: &&str| {
        ["name", "path", "regex", "time", "min", "empty", "size", "newer"]
            .iter()
            .any(|test| text.starts_with('-') && text.ends_with(test))
    };
    if !texts.iter().any(is_narrowing) {
        return None;
    }

    let is_build_name = |pair: &[&str]| {
        pair[0] == "-name"
            && DANGER.build_output.has(pair[1])
            && !["build", "dist", "target", "coverage"].contains(&pair[1])
    };
    let is_only_build = texts.windows(2).any(is_build_name)
        && !texts.iter().any(|text| matches!(*text, "-o" | "-or" | "!" | "-not" | ","));
    Some(if is_only_build { Loss::Rebuildable } else { Loss::Real })
}

/// The arguments that may name a file, with their positions. Search terms and long texts are left out.
fn file_arguments<'c>(command: &'c SimpleCommand, program: &str) -> Vec<(usize, &'c Word)> {
    let runs_actions = program == "find" && command.has_option(|option| option.starts_with("-exec"));
    let starts_with_search_term =
        matches!(program, "grep" | "rg" | "jq") && !command.has_option(|option| matches!(option, "-e" | "-f"));
    let search_term = if starts_with_search_term { command.operands().next() } else { None };

    let arguments = command.arguments();
    let mut files = Vec::new();
    for (position, word) in arguments.iter().enumerate() {
        let follows_filter_option = position > 0
            && !runs_actions
            && ["-name", "-iname", "--exclude", "-g", "-e"].contains(&&*arguments[position - 1].text);
        let is_search_term = follows_filter_option
            || word.text.starts_with("--exclude")
            || search_term.is_some_and(|term| std::ptr::eq(term, word));
        if !is_search_term && word.text.len() < 1024 && !word.text.contains('\n') {
            files.push((position, word));
        }
    }
    files
}

pub fn matches_command(command: &SimpleCommand, program: &str, pattern: &CommandPattern) -> bool {
    let runs = |run: &String| {
        let mut wanted = run.split(' ');
        let mut operands = subcommands(command);
        wanted.next().is_some_and(|name| matches_pattern(name, program))
            && wanted.all(|word| operands.next().is_some_and(|operand| matches_pattern(word, operand)))
            && pattern.operands.is_none_or(|most| operands.count() <= most)
    };
    let mentions = |patterns: &Patterns| {
        command.has_option(|option| patterns.has(option)) || command.operands().any(|word| patterns.has(&word.text))
    };
    pattern.run.iter().any(runs) && pattern.any.as_ref().is_none_or(mentions) && !mentions(&pattern.unless)
}

/// The operands, without the values of options such as git's `-C`.
pub fn subcommands(command: &SimpleCommand) -> impl Iterator<Item = &str> {
    let pairs = command
        .words
        .windows(2)
        .filter(|pair| !pair[1].text.starts_with('-') && !DANGER.global_options.contains(&pair[0].text));
    pairs.map(|pair| pair[1].text.as_str())
}
