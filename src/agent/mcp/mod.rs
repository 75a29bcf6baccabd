//! The MCP client. Each server has a task that keeps it connected; nothing here holds up the prompt.

mod catalogue;
mod connection;
mod content;
mod form;
mod grant;
mod oauth;
mod request;
mod server;
mod tool;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;

use crate::config::Config;
use crate::kernel::{Converter, NoticeSender, Offered};
pub use catalogue::Prompt;
pub use connection::{Connection, Failure, Launch};
pub use content::Content;
pub use form::Respondent;
pub use oauth::{log_in, log_out};
pub use request::Caller;
pub use server::{Server, State};

pub const PREFIX: &str = "mcp__";
const MAX_INSTRUCTION_CHARS: usize = 1500;

#[derive(Default)]
pub struct Hub(Mutex<Vec<Arc<Server>>>);

impl Hub {
    /// Starts the servers that are new or changed, and ends those that are gone. The rest go on.
    pub fn configure(&self, config: &Config, notice_sender: &NoticeSender, converter: &Arc<dyn Converter>) {
        let mut servers = self.lock();
        let launches = config.servers.iter().filter(|entry| entry.is_on()).map(|entry| Launch::new(entry, config));
        let kept = |launch: &Launch| servers.iter().find(|server| server.launch == *launch).cloned();
        let wanted = launches
            .map(|launch| {
                kept(&launch).unwrap_or_else(|| Server::start(launch, notice_sender.clone(), converter.clone()))
            })
            .collect();
        for old in std::mem::replace(&mut *servers, wanted) {
            if !servers.iter().any(|server| Arc::ptr_eq(server, &old)) {
                old.stop();
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Server>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.lock().clone()
    }

    /// Waits until each server is ready, has failed, or has taken so long that it is left to join later.
    pub async fn settle(&self) {
        join_all(self.servers().iter().map(|server| server.settle_or_join_late())).await;
    }

    /// The tools of each server. A server that is down keeps them, and a call wakes it.
    pub fn tools(&self) -> Vec<Arc<Offered>> {
        self.lock().iter().map(|server| server.catalogue().tools.clone()).collect()
    }

    pub fn prompts(&self) -> Vec<(Arc<Server>, Prompt)> {
        let of = |server: Arc<Server>| {
            server.catalogue().prompts.clone().into_iter().map(move |prompt| (server.clone(), prompt))
        };
        self.servers().into_iter().flat_map(of).collect()
    }

    /// What the servers say of how to use them.
    pub fn note(&self) -> Option<String> {
        let line = |server: &Arc<Server>| {
            let said =
                crate::system::text::headline(server.catalogue().instructions.as_deref()?, MAX_INSTRUCTION_CHARS);
            Some(format!("\n- {}: {said}", server.launch.id))
        };
        let lines: String = self.lock().iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| format!("# What MCP servers say of themselves{lines}"))
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.lock().iter().for_each(|server| server.stop());
    }
}
