//! The errors of this feature. Each is a message that tells the user what to do.

use std::io;
use std::path::Path;

use crate::config::ConfigError;

pub type Result<T, E = ConfigError> = std::result::Result<T, E>;

pub fn io_error(path: &Path) -> impl Fn(io::Error) -> ConfigError {
    move |error| ConfigError(format!("cannot use {}: {error}. Check its permissions and the disk.", path.display()))
}
