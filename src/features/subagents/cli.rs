//! `kongming agents`: the roles that a sub-agent can have.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::agent::check_tool_names;
use crate::agent::children::Roles;
use crate::config::ConfigError;
use crate::config::flags::LocationFlags;
use crate::system::console;
use crate::system::text::{headline, table};

#[derive(Args)]
pub struct Agents {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// The roles that apply here
    List,
    /// A role's prompt
    Show {
        /// The role
        name: String,
    },
}

impl Agents {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let roles = Roles::find(&config);
        for fault in &roles.faults {
            console::warn(fault);
        }
        let (record, text) = match &self.action {
            Some(Action::Show { name }) => {
                let role = roles.named(name).map_err(ConfigError)?;
                let tools = role.tools.as_ref().map_or("all".to_owned(), |tools| tools.join(", "));
                let names = role.denied_tools.join(", ");
                let denied = if names.is_empty() { String::new() } else { format!("\nDenied: {names}") };
                let warnings = check_tool_names(&config, &role.denied_tools).unwrap_or_else(|error| vec![error.0]);
                for warning in &warnings {
                    console::warn(warning);
                }
                (json!(role), format!("{} ({})\nTools: {tools}{denied}\n\n{}", role.name, role.source, role.prompt))
            }
            _ => {
                let rows = roles
                    .all
                    .iter()
                    .map(|role| vec![role.name.clone(), role.source.clone(), headline(&role.description, 80)]);
                (json!(roles.all), table(&rows.collect::<Vec<_>>()))
            }
        };
        if self.json {
            console::json(&record)?;
        } else {
            console::line(&text)?;
        }
        Ok(0)
    }
}
