//! Both ends of the protocol with the child process that parses a file. The child gets the request as an argument and
//! the file on its stdin, and prints JSON.

use std::io::{self, Read};
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::limits::MAX_TEXT_MIB;
use super::{Fault, Kind, Reading, UnpackBudget, compound, delimited, html, mail, office, pdf, picture, rtf};
use crate::config::Config;
use crate::system::process::limited::{self, Failure, Limits};
use crate::system::text::Decoder;

/// Requests carry a version, because the two processes may be of different releases.
const VERSION: u32 = 2;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Read(Kind),
    /// As `Read`, but each cell of a workbook also shows its formula.
    ReadFormulas(Kind),
    /// Draws the page of a PDF that has this number.
    DrawPage(usize),
}

#[derive(Serialize, Deserialize)]
struct Request {
    version: u32,
    task: Task,
    unpacked_mib: u32,
    decoder: Decoder,
}

pub struct Parser {
    timeout: Duration,
    memory_mib: u32,
    unpacked_mib: u32,
    decoder: Decoder,
}

impl Parser {
    pub fn new(config: &Config) -> Self {
        let settings = &config.settings.documents;
        Self {
            timeout: settings.timeout_seconds,
            memory_mib: settings.max_memory_mib,
            unpacked_mib: settings.max_unpacked_mib,
            decoder: config.settings.text.decoder,
        }
    }

    pub fn parse<T: DeserializeOwned>(
        &self,
        task: Task,
        bytes: Vec<u8>,
        cancel: &CancellationToken,
    ) -> Result<T, Fault> {
        let request = Request { version: VERSION, task, unpacked_mib: self.unpacked_mib, decoder: self.decoder };
        let mut command = Command::new(limited::own_program().ok_or(Fault::NoProgram)?);
        command.args(["read", "--parse", &serde_json::to_string(&request).map_err(io::Error::from)?]);
        limited::keep_only_variables(command.current_dir("/"), &[]);

        let limits = Limits { time: self.timeout, memory_mib: Some(self.memory_mib), output_mib: MAX_TEXT_MIB };
        let answer = limited::run(command, bytes, &limits, cancel).map_err(|failure| match failure {
            Failure::Io(error) => Fault::Io(format!("the process that reads it failed: {error}")),
            Failure::Cancelled => Fault::Cancelled,
            Failure::TimedOut => Fault::Slow(self.timeout.as_secs_f64()),
            Failure::TooMuchOutput => Fault::Long(MAX_TEXT_MIB),
            Failure::Failed(_, stderr) if stderr.summary.contains("memory") => Fault::Hungry(self.memory_mib),
            Failure::Failed(_, stderr) if stderr.summary.contains("overflow") => Fault::broken("it nests too deeply"),
            Failure::Failed(status, _) if status.code() == Some(2) => Fault::OtherVersion,
            Failure::Failed(status, _) => Fault::broken(format!("its parser crashed, with {status}")),
        })?;
        serde_json::from_slice(&answer).map_err(|_| Fault::OtherVersion)?
    }
}

/// The child process's side: parses stdin, and returns the JSON to print.
pub fn serve(request: &str) -> io::Result<String> {
    let request = serde_json::from_str::<Request>(request).ok().filter(|request| request.version == VERSION);
    let Some(Request { task, unpacked_mib, decoder, .. }) = request else {
        return Ok(serde_json::to_string(&Err::<(), _>(Fault::OtherVersion))?);
    };

    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let allowance = UnpackBudget::new(unpacked_mib);
    let text = || String::from_utf8_lossy(&bytes);

    let (kind, shows_formulas) = match task {
        Task::Read(kind) => (kind, false),
        Task::ReadFormulas(kind) => (kind, true),
        Task::DrawPage(number) => {
            return Ok(serde_json::to_string(&pdf::render::page(bytes, number).and_then(picture::as_part))?);
        }
    };
    let reading = match kind {
        Kind::Image => return Ok(serde_json::to_string(&picture::fit(&bytes))?),
        Kind::Text => Ok(Reading::whole(&text())),
        Kind::Html => html::read(&text()),
        Kind::Delimited => delimited::read(&text()),
        Kind::Pdf => pdf::read(bytes, allowance),
        Kind::Package => office::read(bytes, allowance, shows_formulas),
        Kind::Compound => compound::read(&bytes, decoder, shows_formulas),
        Kind::Rtf => rtf::read(&bytes),
        Kind::Mail => mail::read(&bytes, decoder),
    };
    Ok(serde_json::to_string(&reading)?)
}
