//! The error for a mistake in the settings, the keys or the command line.

/// A mistake in how kongming was set up or called. Nothing was sent.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// The error for something that needs a Cargo feature which this build lacks. `what` starts the sentence.
pub fn missing_feature(feature: &str, what: &str) -> ConfigError {
    ConfigError(format!(
        "{what} needs the Cargo feature \"{feature}\", which this build of kongming leaves out. \
        In kongming's source folder, run `make install`, which builds every feature."
    ))
}
