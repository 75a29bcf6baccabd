//! A cluster: runs as jobs in JetStream, and the workers that do them.

mod agent_run;
mod cli;
mod commits;
mod copy;
mod dispatch;
mod history;
mod job;
mod packs;
mod progress;
mod register;
mod remote;
mod report;
mod worker;
mod workspace;
