//! Follows commands that run other commands (`sudo`, `xargs`, `bash -c`, `find -exec`), and `cd`.

use super::flow::{Flow, union};
use super::reader::{MAX_WORDS, Reader};
use super::script::{Folders, SimpleCommand};
use super::word::Word;
use crate::agent::safety::danger::{DANGER, Wrapper};

impl Reader<'_> {
    /// Lists the command, and whatever it would run in turn.
    pub(super) fn add_command(&mut self, mut command: SimpleCommand) -> Flow {
        // Past the limit, `nested` marks the line as broken.
        command.words.truncate(MAX_WORDS.saturating_sub(self.word_count));
        command.redirects.truncate(MAX_WORDS.saturating_sub(self.word_count));
        self.word_count += command.words.len() + command.assignments.len() + command.redirects.len();

        let position = self.script.commands.len();
        self.script.is_opaque |=
            command.words.first().is_some_and(|name| !name.is_known || (name.is_pattern && name.text != "["));
        self.script.commands.push(command.clone());

        match self.nested(|reader| reader.follow(&command, position)) {
            Some(Some(flow)) => flow,
            _ => Flow::unchanged(command.folders),
        }
    }

    /// Adds what the command at `position` would run in turn. Returns a flow if it may change the shell's folder.
    fn follow(&mut self, command: &SimpleCommand, position: usize) -> Option<Flow> {
        let program = command.program();
        // A program with the same name in the project is not the wrapper that we know.
        let is_system_program =
            command.words.first().is_some_and(|name| !name.text.contains('/')) && command.assignments.is_empty();
        let is_project_runner = |word: &Word| DANGER.runners.contains(&format!("{program} {}", word.text));

        match (program.as_str(), DANGER.wrappers.get(&program)) {
            ("cd" | "pushd", _) => Some(self.change_folder(command)),
            ("popd", _) => Some(Flow::unchanged(union(command.folders.clone(), vec![None]))),
            ("eval" | "watch", _) => Some(self.read_inner_script(&joined_arguments(command), command)),
            ("trap", _) => Some(self.read_inner_script(command.operands().next()?, command)),
            ("find", _) => {
                self.find_actions(command);
                None
            }
            _ if command.arguments().first().is_some_and(is_project_runner) => {
                let values =
                    ["--with", "--python", "-p", "-n", "--extra", "--group", "--project"].map(str::to_owned).into();
                self.add_wrapped_command(command, &Wrapper { values, skip: 1, harmless: false })?;
                // The allow rule for a runner such as `uv run` also covers the command that it runs.
                self.script.commands.get_mut(position + 1)?.is_harmless_wrapper = true;
                None
            }
            (_, Some(wrapper)) => {
                let flow = self.add_wrapped_command(command, wrapper)?;
                self.script.commands[position].is_harmless_wrapper = wrapper.harmless && is_system_program;
                // Only these two run their command in the shell itself, where a `cd` has an effect.
                matches!(program.as_str(), "builtin" | "command").then_some(flow)
            }
            (shell, None) if DANGER.programs.shells.has(shell) || shell == "su" => {
                self.read_inner_script(shell_script(command)?, command);
                self.script.commands[position].is_harmless_wrapper =
                    matches!(shell, "sh" | "bash") && is_system_program && command.arguments().len() == 2;
                None
            }
            _ => None,
        }
    }

    fn read_inner_script(&mut self, script: &Word, outer: &SimpleCommand) -> Flow {
        self.script.is_opaque |= !script.is_known;
        self.line(&script.text, outer.folders.clone())
    }

    fn change_folder(&self, command: &SimpleCommand) -> Flow {
        let target = command.arguments().iter().find(|word| word.text == "-" || !word.text.starts_with('-'));
        let passed = command.folders.iter().map(|from| match target {
            None => Some(self.places.user_home.clone()),
            Some(target) if !target.is_known || target.is_pattern || target.text == "-" => None,
            Some(target) if target.is_absolute() => Some(self.places.resolve(&target.text, &self.places.workspace)),
            Some(target) => Some(self.places.resolve(&target.text, from.as_ref()?)),
        });
        let passed: Folders = union(Vec::new(), passed.collect());
        let is_certain = passed.iter().all(|folder| folder.as_ref().is_some_and(|folder| folder.is_dir()));
        Flow { failed: if is_certain { passed.clone() } else { command.folders.clone() }, passed }
    }

    /// Skips a wrapper's own options, and adds the command that follows them.
    fn add_wrapped_command(&mut self, outer: &SimpleCommand, wrapper: &Wrapper) -> Option<Flow> {
        let program = outer.program();
        let mut inner = SimpleCommand { redirects: Vec::new(), ..outer.clone() };
        let mut words = outer.arguments().iter();
        let mut to_skip = wrapper.skip;
        let mut placeholder = None;

        while let Some(word) = words.next() {
            match (program.as_str(), word.text.as_str()) {
                // `command -v x` only looks x up.
                ("command", "-v" | "-V") => return None,
                ("env", "-S") | ("flock", "-c") => return Some(self.read_inner_script(words.next()?, outer)),
                ("env", "-C" | "--chdir") | ("sudo", "-D") => {
                    let cd = SimpleCommand { words: vec![word.clone(), words.next()?.clone()], ..inner.clone() };
                    inner.folders = self.change_folder(&cd).passed;
                }
                ("xargs", "-I") => placeholder = words.next().map(|word| word.text.clone()),
                ("xargs", option) if option.starts_with("-I") => placeholder = Some(option[2..].to_owned()),
                (_, option) if wrapper.values.iter().any(|known| known == option) => {
                    words.next();
                }
                (_, option) if option.starts_with('-') => {}
                ("env" | "sudo", assignment) if assignment.contains('=') => inner.assignments.push(word.clone()),
                _ if to_skip > 0 => to_skip -= 1,
                _ => {
                    inner.words = [word]
                        .into_iter()
                        .chain(words)
                        .map(|word| fill_placeholder(word, placeholder.as_deref()))
                        .collect();
                    // Without a placeholder, `xargs` appends what it reads.
                    if program == "xargs" && placeholder.is_none() {
                        inner.words.push(Word::unknown());
                    }
                    return Some(self.add_command(inner));
                }
            }
        }
        None
    }

    fn find_actions(&mut self, find: &SimpleCommand) {
        let starts_action = |word: &Word| matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
        for action in find.arguments().split(starts_action).skip(1) {
            let words = action.iter().take_while(|word| word.text != ";" && word.text != "+");
            // What `rm` gets from `find` is judged as `find -delete` is.
            let is_rm = action.first().is_some_and(|program| program.text.rsplit('/').next() == Some("rm"));
            let words = words
                .filter(|word| !is_rm || word.text != "{}")
                .map(|word| fill_placeholder(word, Some("{}")))
                .collect();
            self.add_command(SimpleCommand { words, folders: find.folders.clone(), ..SimpleCommand::default() });
        }
    }
}

/// The line that `eval` or `watch` runs, which is its arguments after the options.
fn joined_arguments(command: &SimpleCommand) -> Word {
    // The number is the value of an option, as in `watch -n 0.5`.
    let is_option =
        |word: &&Word| word.text.starts_with('-') || word.text.chars().all(|c| c == '.' || c.is_ascii_digit());
    let words: Vec<&Word> = command.arguments().iter().skip_while(is_option).collect();
    let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    Word { text, is_known: words.iter().all(|word| word.is_known), ..Word::default() }
}

/// The script that a shell gets with `-c`, or else as a here-document or here-string.
fn shell_script(command: &SimpleCommand) -> Option<&Word> {
    let has_c_option =
        |word: &Word| word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c');
    let given =
        command.arguments().iter().skip_while(|word| !has_c_option(word)).find(|word| !word.text.starts_with('-'));
    if given.is_none() && command.operands().next().is_none() { command.input.as_ref() } else { given }
}

/// A word that holds the wrapper's placeholder is unknown, because the wrapper puts its input there.
fn fill_placeholder(word: &Word, placeholder: Option<&str>) -> Word {
    match placeholder.filter(|placeholder| !placeholder.is_empty() && word.text.contains(placeholder)) {
        Some(placeholder) => Word { text: word.text.replace(placeholder, &Word::unknown().text), ..Word::unknown() },
        None => word.clone(),
    }
}
