//! `kongming usage`: tokens and money.

use clap::Args;

use crate::agent::sessions::{Grouping, Ledger};
use crate::config::flags::LocationFlags;
use crate::conversation::commands::report::usage_table;
use crate::kernel::SessionId;
use crate::system::console;

#[derive(Args)]
pub struct Usage {
    /// Only the last N days, today included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    days: Option<u32>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    session_id: Option<SessionId>,
    /// Every row of one grouping: day, model, purpose or session
    #[arg(long, value_name = "GROUPING")]
    by: Option<Grouping>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Usage {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let mut report =
            Ledger::new(&config.home.root).report(self.days, self.session_id.as_ref().map(SessionId::as_str))?;
        report.by.retain(|grouping, _| self.by.is_none_or(|wanted| wanted == *grouping));
        let groupings: Vec<Grouping> = report.by.keys().copied().collect();
        if self.json {
            console::json(&report)?;
        } else {
            console::line(&usage_table(&report, &groupings, config.words()))?;
        }
        Ok(0)
    }
}
