//! Reads stdin, either as one prompt or as one message per line.

use std::io::{self, BufRead, IsTerminal, Read};
use std::time::Duration;

use tokio::sync::mpsc;

use crate::config::ConfigError;
use crate::kernel::Part;
use crate::system::console;
use crate::system::fs::read_limited;
use crate::system::platform;
use crate::system::text::{Decoder, is_binary};

const MAX_MIB: u64 = 16;
const STDIN_HINT_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stdin {
    Read,
    Ignore,
}

/// Builds the prompt from the argument, piped input, or both.
pub fn prompt(argument: &str, stdin: Stdin, decoder: Decoder) -> Result<Part, ConfigError> {
    let argument = Some(argument).filter(|text| !text.trim().is_empty());
    let mut piped = String::new();
    if stdin == Stdin::Read && !io::stdin().is_terminal() {
        if argument.is_some() && platform::is_stdin_silent_for(STDIN_HINT_DELAY) {
            console::note("kongming: waiting for input on stdin. If there is none, pass --no-stdin.");
        }
        let unusable = |why: String| {
            ConfigError(format!("cannot use stdin: {why}. Name a file in the prompt instead, or pass --no-stdin."))
        };
        let bytes = read_limited(io::stdin(), MAX_MIB).map_err(|error| unusable(error.to_string()))?;
        if is_binary(&bytes) {
            return Err(unusable("it is binary data, not text".to_owned()));
        }
        piped = decoder.decode(&bytes).replace("\r\n", "\n");
    }
    match (argument, piped.trim_end()) {
        (None, "") => Err(ConfigError(
            "there is no prompt. Give one as an argument, or pipe it in: kongming run \"explain this project\""
                .to_owned(),
        )),
        (None, piped) => Ok(Part::text(piped)),
        (Some(argument), "") => Ok(Part::text(argument)),
        (Some(argument), piped) => Ok(Part::output(format!("{argument}\n\n<stdin>\n{piped}\n</stdin>"))),
    }
}

/// The lines of stdin that are not blank. A thread reads them, since stdin may be a file that cannot be polled.
pub struct Lines(mpsc::Receiver<io::Result<String>>);

impl Lines {
    pub fn start(decoder: Decoder) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            // Only UTF-16 is converted before lines are split, because in every other encoding a newline is one byte.
            let mut stdin = io::BufReader::new(
                encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).build(io::stdin()),
            );
            let typed = std::iter::from_fn(|| read_line(&mut stdin, decoder).transpose());
            let messages = typed.filter(|line| !line.as_ref().is_ok_and(|text| text.trim().is_empty()));
            for line in messages {
                if sender.blocking_send(line).is_err() {
                    break;
                }
            }
        });
        Self(receiver)
    }

    pub async fn next(&mut self) -> Result<Option<String>, ConfigError> {
        self.0.recv().await.transpose().map_err(|error| ConfigError(format!("cannot read stdin: {error}.")))
    }
}

fn read_line(stdin: &mut impl BufRead, decoder: Decoder) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    match stdin.take(MAX_MIB << 20).read_until(b'\n', &mut line)? as u64 {
        0 => Ok(None),
        length if length == MAX_MIB << 20 => Err(io::Error::other(format!("a line passes the limit of {MAX_MIB} MiB"))),
        _ => Ok(Some(decoder.decode(&line).trim_end().to_owned())),
    }
}
