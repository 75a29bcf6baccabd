//! This process and its machine: the name, the clock and the environment.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::PathBuf;

/// The variables without which a program cannot run, or find the user's own settings.
pub const ESSENTIAL_VARIABLES: [&str; 1] = ["HOME"];

/// Sets the process up. It is called first of all.
pub fn prepare() {}

/// Raises the limit on open files. Each running agent holds a few files and sockets, and the usual limit is 1,024.
pub fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = Some(maximum.unwrap_or(u64::MAX).min(10_240));
    if current.is_some() && current < wanted {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, maximum });
    }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A path at which this program can be run again.
pub fn running_program() -> Option<PathBuf> {
    // This link leads to the code that is running, also after an upgrade has replaced the file.
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Some(link) } else { std::env::current_exe().ok() }
}

/// The spelling of a variable's name by which two names are compared.
pub fn variable_name(name: &OsStr) -> Cow<'_, OsStr> {
    name.into()
}

/// The year, month, day, hour and minute in the user's time zone. It uses the C library, which reads one time zone
/// file. A time zone crate would index them all.
pub fn wall_clock(seconds: i64) -> [i32; 5] {
    // SAFETY: `tm` is plain data, and both pointers are valid for the call.
    let tm = unsafe {
        let mut tm: libc::tm = std::mem::zeroed();
        libc::localtime_r(&(seconds as _), &mut tm);
        tm
    };
    [tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday, tm.tm_hour, tm.tm_min]
}

/// Has a client reach only this Unix socket.
pub fn over_socket(client: reqwest::ClientBuilder, path: PathBuf) -> reqwest::ClientBuilder {
    client.unix_socket(path)
}
