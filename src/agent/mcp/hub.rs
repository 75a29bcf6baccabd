//! The set of running servers, kept in step with the configuration.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;

use super::catalogue::Prompt;
use super::launch::Launch;
use super::server::Server;
use super::supervisor;
use crate::config::Config;
use crate::kernel::{Converter, NoticeSender, Offered};

const MAX_INSTRUCTION_CHARS: usize = 1500;

#[derive(Default)]
pub struct Hub(Mutex<Vec<Arc<Server>>>);

impl Hub {
    /// Starts the servers that are new or changed, and stops those that are gone. The others keep running.
    pub fn configure(&self, config: &Config, notice_sender: &NoticeSender, converter: &Arc<dyn Converter>) {
        let mut servers = self.lock();
        let mut wanted = Vec::new();
        for entry in config.servers.iter().filter(|entry| entry.is_on()) {
            let launch = Launch::new(entry, config);
            wanted.push(match servers.iter().find(|server| server.launch == launch) {
                Some(running) => running.clone(),
                None => supervisor::start(launch, notice_sender.clone(), converter.clone()),
            });
        }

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
    pub async fn wait_until_started(&self) {
        join_all(self.servers().iter().map(|server| server.settle_until_deadline())).await;
    }

    /// The tools of each server. A server that is down keeps its tools, and a call to one reconnects it.
    pub fn tools(&self) -> Vec<Arc<Offered>> {
        self.lock().iter().map(|server| server.catalogue().tools.clone()).collect()
    }

    pub fn prompts(&self) -> Vec<(Arc<Server>, Prompt)> {
        let mut prompts = Vec::new();
        for server in self.servers() {
            for prompt in &server.catalogue().prompts {
                prompts.push((server.clone(), prompt.clone()));
            }
        }
        prompts
    }

    /// The servers' own instructions, as a note for the model.
    pub fn note(&self) -> Option<String> {
        let mut lines = String::new();
        for server in self.lock().iter() {
            if let Some(instructions) = &server.catalogue().instructions {
                let instructions = crate::system::text::headline(instructions, MAX_INSTRUCTION_CHARS);
                lines.push_str(&format!("\n- {}: {instructions}", server.launch.id));
            }
        }
        (!lines.is_empty()).then(|| format!("# What MCP servers say of themselves{lines}"))
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        for server in self.lock().iter() {
            server.stop();
        }
    }
}
