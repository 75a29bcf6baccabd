//! `kongming schedule`: add, list and manage tasks.

use clap::Args;

use crate::config::flags::LocationFlags;
use crate::features::schedules::Schedules;
use crate::features::schedules::slash::Action;
use crate::system::console;

#[derive(Args)]
pub struct Schedule {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Schedule {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;

        // `Schedules` holds the store's lock. It is dropped before printing, so that a slow reader of the output
        // cannot block the daemons.
        let (answer, warnings) = {
            let mut schedules = Schedules::open(&config)?;
            let answer = self.action.unwrap_or_default().perform(&mut schedules, None);
            (answer, std::mem::take(&mut schedules.warnings))
        };

        for warning in &warnings {
            console::warn(warning);
        }
        let answer = answer?;
        if self.json {
            console::json(&answer.json)?;
        } else {
            console::line(answer.text.trim_end())?;
        }
        Ok(0)
    }
}
