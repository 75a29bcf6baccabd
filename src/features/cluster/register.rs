//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::cli;
use super::remote::Workers;
use crate::agent::cluster::{CLUSTERS, Cluster};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] =
    &[subcommand!("worker", Group::Serving, cli::Worker, "Do the runs of other machines, through a NATS server")];

#[distributed_slice(CLUSTERS)]
static CLUSTER: &dyn Cluster = &Workers;
