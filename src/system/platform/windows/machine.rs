//! This process and its machine: the name, the clock and the environment.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::PathBuf;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE};

pub const ESSENTIAL_VARIABLES: [&str; 8] =
    ["SYSTEMROOT", "USERPROFILE", "HOME", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "PATHEXT"];

/// Switches escape sequences on in the console. It also keeps every child from inheriting our standard streams, which
/// would hold a caller's pipe open for as long as a service runs.
pub fn prepare() {
    crossterm::ansi_support::supports_ansi();
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: neither call takes a pointer, and the second fails harmlessly if the stream is missing.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

pub fn allow_many_files() {}

pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

pub fn running_program() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

/// Letter case does not count, and `PATH` usually arrives as `Path`.
pub fn variable_name(name: &OsStr) -> Cow<'_, OsStr> {
    name.to_ascii_uppercase().into()
}

pub fn wall_clock(seconds: i64) -> [i32; 5] {
    let time =
        jiff::Timestamp::from_second(seconds).unwrap_or_default().to_zoned_datetime(jiff::tz::TimeZone::system());
    [time.year().into(), time.month().into(), time.day().into(), time.hour().into(), time.minute().into()]
}

/// Only a team's member uses a socket, and a team needs Linux.
pub fn over_socket(client: reqwest::ClientBuilder, path: PathBuf) -> reqwest::ClientBuilder {
    client.windows_named_pipe(path)
}
