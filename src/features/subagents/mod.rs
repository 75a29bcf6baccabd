//! The interface to sub-agents for the model and the user: the tools that start and watch them, `/agents` and
//! `kongming agents`. `agent::children` starts them.

mod cli;
mod register;
mod slash;
mod spawn;
mod status;
