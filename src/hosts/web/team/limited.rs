//! Limits how many connections a member may hold, so that no member can use up the server's file descriptors.

use std::sync::Arc;

use axum::serve::Listener;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio_util::io::InspectReader;

use crate::system::net::Connection;

pub type Counted<C> = InspectReader<C, Box<dyn FnMut(&[u8]) + Send>>;

/// Ties a permit to a connection, so that it is released when the connection is dropped.
pub fn counted<C: Connection>(connection: C, permit: impl Send + 'static) -> Counted<C> {
    let hold_permit = move |_: &[u8]| {
        let _held = &permit;
    };
    InspectReader::new(connection, Box::new(hold_permit))
}

pub struct LimitedListener {
    listener: UnixListener,
    permits: Arc<Semaphore>,
}

impl LimitedListener {
    pub fn new(listener: UnixListener, limit: usize) -> Self {
        Self { listener, permits: Arc::new(Semaphore::new(limit)) }
    }
}

impl Listener for LimitedListener {
    type Io = Counted<UnixStream>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        let permit = self.permits.clone().acquire_owned().await;
        (counted(Listener::accept(&mut self.listener).await.0, permit), ())
    }

    fn local_addr(&self) -> std::io::Result<()> {
        Ok(())
    }
}
