//! DangerGuard: what no mode and no rule lets pass, and what only a person may allow.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::danger::{DANGER, Shape, fits};
use super::places::{Places, Vital};
use super::shell::{Script, Simple, Word};

#[derive(Default)]
pub struct Findings {
    /// The first reason to refuse.
    pub deny: Option<String>,
    /// The first reason to insist on a person.
    pub ask: Option<String>,
    /// Folders inside the workspace that would be deleted, with whether each is build output.
    pub deletes: Vec<(PathBuf, Loss)>,
    /// Files inside the workspace, other than build output, that would be deleted or overwritten.
    pub overwrites: Vec<PathBuf>,
    /// Every file that a command names, and whether it may change it.
    pub named: Vec<(PathBuf, Touch)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Rebuildable,
    Real,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
}

pub const RECURSIVE_DELETE: &str = "it deletes recursively";
/// How many paths the wildcards of one line may lead through.
const MAX_STEPS: usize = 100_000;

impl Findings {
    fn refuse(&mut self, why: impl Into<String>) {
        self.deny.get_or_insert_with(|| why.into());
    }

    fn insist(&mut self, why: impl Into<String>) {
        self.ask.get_or_insert_with(|| why.into());
    }
}

pub fn examine_file(path: &Path, touch: Touch, places: &Places) -> Findings {
    let mut guard = Guard { places, commands: &[], found: Findings::default(), steps: Cell::new(0) };
    guard.file(path, touch);
    guard.found
}

pub fn examine_script(script: &Script, places: &Places) -> Findings {
    let mut guard =
        Guard { places, commands: &script.commands, found: Findings::default(), steps: Cell::new(MAX_STEPS) };
    if script.has_fork_bomb {
        guard.found.refuse("it is a fork bomb");
    }
    script.commands.iter().for_each(|command| guard.command(command));
    script.loops.iter().for_each(|list| guard.named_files(list, "cat"));
    // What is moved may end up in what is deleted.
    if !guard.found.deletes.is_empty() {
        for command in script.commands.iter().filter(|command| command.program() == "mv") {
            let moved: Vec<PathBuf> = command.operands().flat_map(|word| guard.paths(word, command).0).collect();
            guard
                .found
                .deletes
                .extend(moved.into_iter().filter(|path| !places.is_build_output(path)).map(|path| (path, Loss::Real)));
        }
    }
    if guard.steps.get() == 0 {
        guard.found.insist("its wildcards match too much to check");
    }
    guard.found
}

struct Guard<'a> {
    places: &'a Places,
    /// All of the line.
    commands: &'a [Simple],
    found: Findings,
    steps: Cell<usize>,
}

impl Guard<'_> {
    fn file(&mut self, path: &Path, touch: Touch) {
        let shown = || crate::system::fs::abbreviate(path, &self.places.user_home);
        if self.places.is_credential(path) {
            self.found.refuse(format!("{} holds credentials", shown()));
        } else if touch == Touch::Write && DANGER.disks.has(&path.to_string_lossy()) {
            self.found.refuse("it overwrites a disk");
        } else if self.places.is_secret(path) || self.places.is_private(path) {
            self.found.insist(format!("{} may hold secrets", shown()));
        } else if let Some(why) = self.places.protection(path).filter(|_| touch == Touch::Write) {
            self.found.insist(why);
        }
        self.found.named.push((path.to_owned(), touch));
    }

    fn command(&mut self, command: &Simple) {
        let program = command.program();
        let applies =
            |hazard: &&super::danger::Hazard| hazard.shapes.iter().any(|shape| has_shape(command, &program, shape));
        DANGER.deny.iter().find(applies).into_iter().for_each(|hazard| self.found.refuse(&hazard.why));
        DANGER.ask.iter().find(applies).into_iter().for_each(|hazard| self.found.insist(&hazard.why));
        self.unseen_code(command, &program);
        let is_recursive = || {
            command.has_option(|option| {
                matches!(option, "-r" | "-R") || (option.len() > 2 && "--recursive".starts_with(option))
            })
        };
        match program.as_str() {
            "rm" if is_recursive() => command.operands().for_each(|target| self.delete(target, command, None)),
            "find" => self.find(command),
            "mv" if !command.has_option(|option| option == "-t") => command
                .operands()
                .collect::<Vec<_>>()
                .iter()
                .rev()
                .skip(1)
                .for_each(|source| self.wreck(source, command, "moves away")),
            "chmod" | "chown" | "chgrp" if command.has_option(|option| option == "-R" || option == "--recursive") => {
                command.operands().skip(1).for_each(|target| self.wreck(target, command, "changes the access to"));
            }
            "kill"
                if command.arguments().len() > 1
                    && command.arguments().last().is_some_and(|last| last.text == "-1") =>
            {
                self.found.insist("it stops every process")
            }
            _ => {}
        }
        let reads_trees = DANGER.programs.tree_readers.has(&program)
            || (DANGER.programs.readers_with_r.has(&program) && is_recursive());
        let sources = command.operands().count()
            - usize::from(matches!(&*program, "cp" | "rsync") && command.operands().count() > 0);
        let holds_home =
            |word: &Word| self.paths(word, command).0.iter().any(|path| self.places.user_home.starts_with(path));
        if reads_trees && command.operands().take(sources).any(holds_home) {
            self.found.insist("it reads all of a home folder, credentials included");
        }
        self.named_files(command, &program);
        self.overwritten_files(command, &program);
    }

    fn overwritten_files(&mut self, command: &Simple, program: &str) {
        let paths = |word: &Word| self.paths(word, command).0;
        let operands: Vec<&Word> = command.operands().collect();
        let has = |options: &[&str]| command.has_option(|option| options.iter().any(|known| option.starts_with(known)));
        let mut files: Vec<PathBuf> = match (program, operands.split_last()) {
            ("rm" | "unlink" | "truncate", _) => operands.iter().flat_map(|word| paths(word)).collect(),
            ("tee", _) if !has(&["-a", "--append"]) => operands.iter().flat_map(|word| paths(word)).collect(),
            ("sed" | "perl", _) if has(&["-i", "--in-place"]) => operands.iter().flat_map(|word| paths(word)).collect(),
            ("dd", _) => operands
                .iter()
                .filter_map(|word| Some(word.with_text(word.text.strip_prefix("of=")?)))
                .flat_map(|word| paths(&word))
                .collect(),
            ("mv" | "cp" | "install" | "ln", Some((target, sources))) => {
                let sources: Vec<PathBuf> = sources.iter().flat_map(|word| paths(word)).collect();
                let into = |target: PathBuf| match target.is_dir() {
                    true => sources.iter().filter_map(|source| Some(target.join(source.file_name()?))).collect(),
                    false => vec![target],
                };
                paths(target).into_iter().flat_map(into).collect()
            }
            _ => Vec::new(),
        };
        let emptied = command.redirects.iter().filter(|redirect| redirect.writes && !redirect.appends);
        files.extend(emptied.flat_map(|redirect| paths(&redirect.target)));
        let is_at_stake =
            |path: &PathBuf| path.is_file() && self.places.is_inside(path) && !self.places.is_build_output(path);
        self.found.overwrites.extend(files.into_iter().filter(is_at_stake));
    }

    /// A download that runs, or a shell that reads its commands from a pipe.
    fn unseen_code(&mut self, command: &Simple, program: &str) {
        let programs = &DANGER.programs;
        let (is_shell, is_interpreter) = (programs.shells.has(program), programs.interpreters.has(program));
        let downloads = |sources: &[String]| sources.iter().any(|source| programs.downloaders.has(source));
        let first = command.operands().next();
        let reads_pipe = !command.piped_from.is_empty()
            && (first.is_none_or(|first| first.text == "/dev/stdin")
                || command.has_option(|option| option == "-" || (is_shell && option == "-s")));
        let is_fetched = |script: &Word| {
            let fetches = self.commands.iter().filter(|other| programs.downloaders.has(&other.program()));
            let name = |word: &Word| word.text.rsplit('/').next().map(str::to_owned);
            let saved = fetches.flat_map(|fetch| fetch.operands().chain(fetch.redirects.iter().map(|to| &to.target)));
            saved.into_iter().any(|word| name(word) == name(script))
        };
        let runs_argument = (first.is_none_or(|first| !first.is_known) && downloads(&command.built_from))
            || first.is_some_and(is_fetched);
        if (is_shell || is_interpreter || program == "eval")
            && (runs_argument || (reads_pipe && downloads(&command.piped_from)))
        {
            self.found.insist("it runs what it downloads");
        } else if is_shell && reads_pipe {
            self.found.insist("it runs commands that cannot be seen");
        }
    }

    /// The paths that a word may name, and whether those are all.
    fn paths(&self, word: &Word, command: &Simple) -> (Vec<PathBuf>, bool) {
        let is_absolute = word.text.starts_with('/');
        let known = command.folders.iter().map(|folder| folder.as_deref().or(is_absolute.then_some("/".as_ref())));
        let paths = known.clone().flatten().flat_map(|folder| word.paths(folder, self.places, &self.steps)).collect();
        (paths, word.is_known && known.clone().all(|folder| folder.is_some()))
    }

    /// What these paths would wipe. `dir/*` is as good as `dir`.
    fn wiped(&self, paths: &[PathBuf], word: &Word) -> Option<Vital> {
        let emptied =
            paths.iter().filter(|path| word.is_pattern && path.ends_with("*")).filter_map(|path| path.parent());
        paths
            .iter()
            .map(PathBuf::as_path)
            .chain(emptied)
            .find_map(|path| self.places.wiped_by(path))
            .filter(|_| !word.text.is_empty() && word.is_known)
    }

    fn wreck(&mut self, target: &Word, command: &Simple, verb: &str) {
        let (paths, _) = self.paths(target, command);
        // `mv * sub/` and `chmod -R u+w .` are everyday work, and lose nothing.
        let is_routine = |what: &Vital| {
            matches!(what, Vital::Workspace | Vital::GitHistory) && (command.program() != "mv" || target.is_pattern)
        };
        if let Some(what) = self.wiped(&paths, target).filter(|what| !is_routine(what)) {
            self.found.refuse(format!("it {verb} {what}"));
        }
    }

    /// `filter` is what `find` narrows the delete to, if it does.
    fn delete(&mut self, target: &Word, command: &Simple, filter: Option<Loss>) {
        let (paths, is_certain) = self.paths(target, command);
        if let Some(what) = self.wiped(&paths, target).filter(|_| filter.is_none()) {
            return self.found.refuse(format!("it wipes {what}"));
        }
        let is_within =
            |path: &PathBuf| self.places.is_inside(path) || (filter.is_some() && self.places.is_in_workspace(path));
        if !is_certain || !paths.iter().all(is_within) {
            return self.found.insist(RECURSIVE_DELETE);
        }
        let loss = |path: &Path| {
            if filter == Some(Loss::Rebuildable) || self.places.is_build_output(path) {
                Loss::Rebuildable
            } else {
                Loss::Real
            }
        };
        self.found.deletes.extend(paths.into_iter().map(|path| (path.clone(), loss(&path))));
    }

    fn find(&mut self, command: &Simple) {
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
        let is_narrowing = |text: &&str| {
            ["name", "path", "regex", "time", "min", "empty", "size", "newer"]
                .iter()
                .any(|test| text.starts_with('-') && text.ends_with(test))
        };
        let is_build_name = |pair: &[&str]| {
            pair[0] == "-name"
                && DANGER.build_output.has(pair[1])
                && !["build", "dist", "target", "coverage"].contains(&pair[1])
        };
        let is_only_build = texts.windows(2).any(is_build_name)
            && !texts.iter().any(|text| matches!(*text, "-o" | "-or" | "!" | "-not" | ","));
        let filter =
            texts.iter().any(is_narrowing).then_some(if is_only_build { Loss::Rebuildable } else { Loss::Real });
        let after_flags =
            command.arguments().iter().skip_while(|word| matches!(word.text.as_str(), "-L" | "-H" | "-P"));
        let starts: Vec<Word> =
            after_flags.take_while(|word| !word.text.starts_with(['-', '(', '!'])).cloned().collect();
        if starts.is_empty() { vec![Word::plain(".")] } else { starts }
            .iter()
            .for_each(|start| self.delete(start, command, filter));
    }

    fn named_files(&mut self, command: &Simple, program: &str) {
        for redirect in &command.redirects {
            let touch = if redirect.writes { Touch::Write } else { Touch::Read };
            self.paths(&redirect.target, command).0.iter().for_each(|path| self.file(path, touch));
        }
        let programs = &DANGER.programs;
        // A wrapper's arguments are judged as the command that they are.
        let is_wrapper = DANGER.wrappers.contains_key(program) && program != "xargs";
        let (is_blind, only_reads) = (
            programs.blind.has(program),
            programs.readers.has(program)
                || (program == "sed" && !command.has_option(|option| option.starts_with("-i"))),
        );
        let runs_actions = program == "find" && command.has_option(|option| option.starts_with("-exec"));
        let copies_to_last = program == "cp" && !command.has_option(|option| option == "-t");
        let term = command.operands().next().filter(|_| {
            matches!(program, "grep" | "rg" | "jq") && !command.has_option(|option| matches!(option, "-e" | "-f"))
        });
        let is_search_term = |position: usize| {
            let is_filter = position > 0
                && !runs_actions
                && ["-name", "-iname", "--exclude", "-g", "-e"].contains(&&*command.arguments()[position - 1].text);
            is_filter || term.is_some_and(|term| std::ptr::eq(term, &command.arguments()[position]))
        };
        let arguments = command.arguments().iter().enumerate().filter(|(position, word)| {
            !is_wrapper && !word.text.starts_with("--exclude") && !is_search_term(*position)
        });
        for (position, word) in arguments.filter(|(_, word)| word.text.len() < 1024 && !word.text.contains('\n')) {
            // `--file=x`, `of=x`, `@x` and `HEAD:x` name x.
            let inner = word
                .text
                .rsplit(['=', '@', ':'])
                .next()
                .filter(|inner| inner.len() < word.text.len() && !word.text.contains("://"));
            let is_copy_source = copies_to_last && position + 1 < command.arguments().len();
            let is_script = (programs.shells.has(program) || programs.interpreters.has(program)) && position == 0;
            let is_read =
                only_reads || is_copy_source || is_script || (program == "dd" && !word.text.starts_with("of="));
            for text in [word.text.as_str()].into_iter().chain(inner) {
                for path in self.paths(&Word::with_text(word, text), command).0 {
                    let is_disk_user =
                        DANGER.disks.has(&path.to_string_lossy()) && program != "dd" && !programs.writers.has(program);
                    // `.data.key` is a filter and "ignore .env" a message, unless there is such a file.
                    let is_mere_suffix = self.places.is_secret(&path)
                        && !path.exists()
                        && (text.contains(' ') || (text.starts_with('.') && !text.contains(".env")));
                    if is_blind
                        && !word.is_pattern
                        && program != "echo"
                        && program != "printf"
                        && self.places.is_credential(&path)
                    {
                        self.file(&path, Touch::Read);
                    } else if !is_blind && !is_mere_suffix {
                        self.file(&path, if is_read || is_disk_user { Touch::Read } else { Touch::Write });
                    }
                }
            }
        }
    }
}

pub fn has_shape(command: &Simple, program: &str, shape: &Shape) -> bool {
    let runs = |run: &String| {
        let (mut wanted, mut operands) = (run.split(' '), subcommands(command));
        wanted.next().is_some_and(|name| fits(name, program))
            && wanted.all(|word| operands.next().is_some_and(|operand| fits(word, operand)))
            && shape.operands.is_none_or(|most| operands.count() <= most)
    };
    let mentions = |patterns: &super::danger::Patterns| {
        command.has_option(|option| patterns.has(option)) || command.operands().any(|word| patterns.has(&word.text))
    };
    shape.run.iter().any(runs) && shape.any.as_ref().is_none_or(mentions) && !mentions(&shape.unless)
}

/// The operands, without the values of options such as git's `-C`.
pub fn subcommands(command: &Simple) -> impl Iterator<Item = &str> {
    let pairs = command
        .words
        .windows(2)
        .filter(|pair| !pair[1].text.starts_with('-') && !DANGER.global_options.contains(&pair[0].text));
    pairs.map(|pair| pair[1].text.as_str())
}
