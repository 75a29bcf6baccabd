//! Finds and starts the shell, and the user's other programs.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;

use super::paths::with_slashes;
use crate::system::platform::types::{Dialect, ShellCall};

pub const DEFAULT_EDITOR: &str = "notepad";
pub const DEFAULT_BROWSER: &str = "rundll32 url.dll,FileProtocolHandler";
pub const CLIPBOARD_WRITERS: [(&str, &[&str]); 1] = [("PATH", &["clip"])];
const PRINT_PICTURE: &str = "Add-Type -AssemblyName System.Windows.Forms; $png = New-Object IO.MemoryStream; \
    [Windows.Forms.Clipboard]::GetImage().Save($png, [Drawing.Imaging.ImageFormat]::Png); \
    $png.WriteTo([Console]::OpenStandardOutput())";
pub const CLIPBOARD_PICTURE_READERS: [(&str, &[&str]); 1] =
    [("PATH", &["powershell", "-NoProfile", "-NonInteractive", "-Sta", "-Command", PRINT_PICTURE])];

/// A line travels in this variable, because neither Git Bash nor PowerShell reads quotes in its arguments as Windows
/// programs usually do.
const LINE_VARIABLE: &str = "KONGMING_COMMAND_LINE";
/// This follows the line. PowerShell itself would exit with 0 or 1, whatever the last program's exit code was, and
/// version 5.1 counts a redirected stderr as a failure.
const POWERSHELL_END: &str = "$global:kongmingExit = if ($?) { 0 } elseif ($LASTEXITCODE) { $LASTEXITCODE } \
    elseif ($Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { 0 } else { 1 }";
/// An `exit` before `Out-Default` has ended would drop a table that is still being laid out.
const POWERSHELL_START: &str = "try { $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new() } \
    catch {}; $ProgressPreference = 'SilentlyContinue'; $global:kongmingExit = 1; \
    Invoke-Expression $env:KONGMING_COMMAND_LINE | Out-Default; exit $global:kongmingExit";

static SHELL: LazyLock<(Dialect, PathBuf)> = LazyLock::new(|| {
    let power_shell = || ["pwsh", "powershell"].iter().find_map(|name| which::which(name).ok());
    let cmd = || (Dialect::Cmd, std::env::var_os("COMSPEC").map_or("cmd.exe".into(), PathBuf::from));
    git_bash().map(|it| (Dialect::Bash, it)).or_else(|| Some((Dialect::PowerShell, power_shell()?))).unwrap_or_else(cmd)
});

/// It is found from git, because the `bash` on the `PATH` is usually that of WSL, which has other paths and programs.
fn git_bash() -> Option<PathBuf> {
    let git = which::which("git").unwrap_or_default();
    let usual = [("PROGRAMFILES", "Git"), ("LOCALAPPDATA", r"Programs\Git")];
    let usual =
        usual.iter().filter_map(|(variable, folder)| Some(Path::new(&std::env::var_os(variable)?).join(folder)));
    let folders = git.ancestors().skip(2).take(2).map(Path::to_owned).chain(usual);
    folders.map(|folder| folder.join(r"bin\bash.exe")).find(|bash| bash.is_file())
}

/// `clip` reads the console's code page, unless its input is UTF-16.
pub fn clipboard_bytes(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

pub fn dialect() -> Dialect {
    SHELL.0
}

/// Without bash the dialect is another one, so `sh` never stands in for it.
pub fn lacks_bash() -> bool {
    false
}

pub fn shell_call(line: &str) -> io::Result<ShellCall> {
    let (dialect, program) = &*SHELL;
    let quoted = format!("\"{}\"", line.trim());
    let (arguments, variable) = match dialect {
        Dialect::Bash => (vec!["-c", "eval \"$KONGMING_COMMAND_LINE\""], (LINE_VARIABLE, line.to_owned())),
        Dialect::PowerShell => {
            // The usual policy refuses every script, and `npm` is one.
            let options = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command", POWERSHELL_START];
            (options.into(), (LINE_VARIABLE, format!("{line}\n{POWERSHELL_END}")))
        }
        Dialect::Cmd if line.trim().contains('\n') => {
            let why = "cmd would run only the first line. Join the lines with &&, or write them to a .cmd file";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        // Without the variable, `git` would run a `git.cmd` that lies in the project.
        Dialect::Cmd => (vec!["/d", "/s", "/c", &quoted], ("NoDefaultCurrentDirectoryInExePath", "1".to_owned())),
    };
    let argv = [program.into()].into_iter().chain(arguments.into_iter().map(OsString::from)).collect();
    Ok(ShellCall { argv, variables: vec![variable] })
}

/// cmd takes the rest of its command line as it is, and would keep the backslashes of escaped quotes.
pub fn shell_command(program: &OsStr, arguments: &[OsString]) -> Command {
    let mut command = Command::new(program);
    for argument in arguments {
        if dialect() == Dialect::Cmd {
            command.raw_arg(argument)
        } else {
            command.arg(argument)
        };
    }
    command
}

pub fn script_command(line: &str, name: &str) -> io::Result<Command> {
    let line = if dialect() == Dialect::Bash { format!("set -- {name}; {line}") } else { line.replace("$1", name) };
    let ShellCall { argv, variables } = shell_call(&line)?;
    let mut command = shell_command(&argv[0], &argv[1..]);
    command.envs(variables);
    Ok(command)
}

/// No shell is involved, so the argument stays one word whatever it holds.
pub fn command_with_argument(words: &str, argument: &OsStr) -> Command {
    let split = shlex::split(&with_slashes(words)).filter(|_| !Path::new(words).is_file());
    let split = split.filter(|split| !split.is_empty()).unwrap_or_else(|| vec![words.to_owned()]);
    let mut command = Command::new(launcher_of(&split[0], None, Path::new(".")));
    command.args(&split[1..]).arg(argument);
    command
}

/// Windows itself finds only `.exe` files, and `npx` and `code` are `.cmd` files.
pub fn launcher_of(program: &str, search: Option<&str>, cwd: &Path) -> PathBuf {
    let search = search.map(OsString::from).or_else(|| std::env::var_os("PATH"));
    which::which_in(program, search, cwd).unwrap_or_else(|_| program.into())
}

pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_runnable =
        |ending: &str| ["exe", "com", "cmd", "bat", "ps1"].iter().any(|it| it.eq_ignore_ascii_case(ending));
    name.rsplit_once('.').filter(|(_, ending)| is_runnable(ending)).map_or(name, |(stem, _)| stem)
}

pub fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}

pub fn status_from_raw(status: i32) -> ExitStatus {
    ExitStatus::from_raw(status as u32)
}

/// A console has no job control.
pub fn suspend() {}
