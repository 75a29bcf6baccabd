//! What an agent needs of a cluster of workers. The feature that provides one registers it in [`CLUSTERS`].

use async_trait::async_trait;
use linkme::distributed_slice;
use serde_json::Value;

use super::options::Attempt;
use super::sessions::Store;
use crate::config::{ApprovalMode, Config, Effort};
use crate::kernel::{Audience, Outcome, Part, Runner, SessionId};

#[distributed_slice]
pub static CLUSTERS: [&'static dyn Cluster];

#[async_trait]
pub trait Cluster: Sync {
    /// An `Err` says why the cluster's server cannot be reached.
    async fn reach(&self, config: &Config) -> anyhow::Result<()>;

    /// An `Err` says why no run could start now.
    async fn find_worker(&self, config: &Config) -> anyhow::Result<()>;

    /// Sub-agents at this depth and deeper stay with their parent.
    fn max_depth(&self) -> u32;

    /// Runs the request on a worker. Afterwards the Runner has the session as the worker left it, but not its lock.
    async fn run(&self, run: RemoteRequest<'_>, runner: &mut Runner) -> Outcome;
}

/// The cluster, if the settings name one.
pub fn cluster(config: &Config) -> Option<&'static dyn Cluster> {
    config.settings.workers().and(CLUSTERS.first().copied())
}

/// A run for a worker, with the settings that would have applied to it here.
pub struct RemoteRequest<'a> {
    pub config: &'a Config,
    pub store: &'a std::sync::Arc<Store>,
    /// The session whose saved rules hold.
    pub root_id: SessionId,
    pub attempt: Attempt,
    pub message: Vec<Part>,
    pub grants: Vec<String>,
    pub goal: Option<String>,
    pub schema: Option<Value>,
    pub effort: Option<Effort>,
    pub approval: ApprovalMode,
    pub audience: Audience,
    /// 0 for a run that a user or a schedule started.
    pub depth: u32,
}
