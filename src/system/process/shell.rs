//! Starts a shell line in an environment where nothing waits for a user.

use std::io;
use std::path::Path;

use super::child::Invocation;
use super::pseudo_terminal::{COLUMNS, ROWS};
use super::sandbox::SandboxGuard;
use super::{Capture, Job, SandboxPolicy};
use crate::system::platform::{self, tree};
use crate::system::text::Decoder;

/// With these variables, pagers just print, editors fail, and nothing waits for a password.
const NON_INTERACTIVE_VARIABLES: [(&str, &str); 11] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Closed,
    Open,
    /// A pseudo-terminal, which takes the output too.
    Terminal,
}

pub struct Shell {
    /// Variables that commands never see.
    hidden_variables: Vec<String>,
    /// Variables that every command gets.
    variables: Vec<(String, String)>,
    output_limit: usize,
    decoder: Decoder,
}

impl Shell {
    pub fn new(hidden_variables: Vec<String>, output_limit: usize, decoder: Decoder) -> Self {
        Self { hidden_variables, variables: Vec::new(), output_limit, decoder }
    }

    pub fn with_variables(self, variables: Vec<(String, String)>) -> Self {
        Self { variables, ..self }
    }

    pub fn start(&self, line: &str, cwd: &Path, input: Input, terms: Option<SandboxPolicy<'_>>) -> io::Result<Job> {
        self.start_with(line, cwd, input, terms, &[])
    }

    /// Starts a command with extra variables. They are set even if they are among the hidden ones.
    pub fn start_with(
        &self,
        line: &str,
        cwd: &Path,
        input: Input,
        terms: Option<SandboxPolicy<'_>>,
        variables: &[(String, String)],
    ) -> io::Result<Job> {
        tracing::debug!(?cwd, is_sandboxed = terms.is_some(), "starting a command");
        let call = platform::shell_call(line)?;
        let Streams { stdin, output, child_input, child_output } = Streams::open(input)?;
        let mut invocation = Invocation {
            argv: call.argv,
            cwd: cwd.to_owned(),
            environment: Default::default(),
            input: child_input,
            output: child_output,
            has_terminal: input == Input::Terminal,
        };

        let (number, mark) = tree::new_mark()?;
        invocation.set(std::env::vars_os());
        invocation.set(NON_INTERACTIVE_VARIABLES);
        invocation.set(invocation.has_terminal.then_some(("TERM", "xterm")));
        invocation.unset(&self.hidden_variables);
        invocation.set(self.variables.iter().chain(variables).cloned());
        invocation.set(call.variables.into_iter().chain([mark]));

        let (process, sandbox) = match terms {
            Some(terms) => terms.spawn(invocation, line).inspect_err(|_| tree::end(number))?,
            None => (invocation.spawn()?, SandboxGuard::default()),
        };
        let capture = Capture::new(self.output_limit, self.decoder);
        let capture = if input == Input::Terminal { capture.with_screen() } else { capture };
        Ok(Job::supervise(process, sandbox, number, stdin, output, capture))
    }
}

/// Both ends of a command's input and output.
struct Streams {
    stdin: Option<platform::InputPipe>,
    output: platform::OutputPipe,
    child_input: platform::ChildEnd,
    child_output: platform::ChildEnd,
}

impl Streams {
    fn open(input: Input) -> io::Result<Self> {
        if input == Input::Terminal {
            let (stdin, output, theirs) = platform::pseudo_terminal(ROWS.get(), COLUMNS.get())?;
            return Ok(Self { stdin: Some(stdin), output, child_input: theirs.try_clone()?, child_output: theirs });
        }
        let (output, child_output) = platform::output_pipe()?;
        let (stdin, child_input) = match input {
            Input::Open => platform::input_pipe().map(|(ours, theirs)| (Some(ours), theirs))?,
            _ => (None, platform::empty_input()?),
        };
        Ok(Self { stdin, output, child_input, child_output })
    }
}
