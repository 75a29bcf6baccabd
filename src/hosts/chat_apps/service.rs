//! The trait that the client of each chat app implements.

use async_trait::async_trait;

use super::app::App;
use super::outbox::OutgoingMessage;
use super::retry::Fault;
use super::router::Router;

#[async_trait(?Send)]
pub trait Service {
    fn app(&self) -> App;

    async fn send(&self, message: &OutgoingMessage) -> Result<(), Fault>;

    /// Passes incoming messages to the router for as long as the daemon runs. The default returns at once, for an app
    /// that users cannot write to.
    async fn listen(&self, _router: &Router) {}
}
