//! A team on Windows, where none can be started.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;

use super::spending::Budget;
use crate::config::{Config, ConfigError};
use crate::features::support::http::ApiResult;
use crate::hosts::web::accounts::Accounts;
use crate::system::net::Connection;

pub enum Team {}

fn refusal() -> anyhow::Error {
    ConfigError("a team needs a working sandbox, and Windows has none. Run its server on Linux, or in WSL.".into())
        .into()
}

pub async fn serve_member(_: u32, _: impl AsyncFnOnce(&Config) -> anyhow::Result<()>) -> anyhow::Result<()> {
    Err(refusal())
}

impl Team {
    pub async fn start(_: &Config, _: fn(&str)) -> anyhow::Result<Arc<Self>> {
        Err(refusal())
    }

    pub fn accounts(&self) -> Arc<Accounts> {
        match *self {}
    }

    pub async fn forward(&self, _: &str, _: Request) -> ApiResult<Response> {
        match *self {}
    }

    pub fn budget(&self, _: &str) -> anyhow::Result<Budget> {
        match *self {}
    }

    pub async fn connect(&self, _: &str, _: u16) -> anyhow::Result<Box<dyn Connection>> {
        match *self {}
    }

    pub fn stop(&self) {}
}
