//! File work from async code.

/// Runs file work off the event loop, so that reads can overlap and an interrupt is handled meanwhile.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| panic.to_string())?
}
