//! A cluster: runs as jobs in JetStream, and the workers that do them.

mod agent_run;
mod cli;
mod copy;
mod dispatch;
mod history;
mod job;
mod progress;
mod register;
mod remote;
mod report;
mod worker;
mod workspace;
