//! `kongming team`: the accounts of `serve --team`.

use std::io::IsTerminal;

use anyhow::ensure;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::hosts::daemon::run_background_tasks;
use crate::hosts::web::team::{Budget, Folders, Spending, serve_member};
use crate::hosts::web::{Account, Accounts};
use crate::system::console;
use crate::system::text::{did_you_mean, table};

#[derive(Args)]
pub struct Team {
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
    /// The accounts, and what each has spent today (the default)
    List,
    /// Make an account; the password is asked for, or read from stdin
    Add(AccountName),
    /// Set a new password, and log the account out everywhere
    Password(AccountName),
    /// Set an account's daily limits, where 0 is no limit; with no option, both go back to the team's
    Budget {
        #[command(flatten)]
        account: AccountName,
        /// In the currency of the model's prices
        #[arg(long, value_name = "AMOUNT", value_parser = parse_amount)]
        cost: Option<f64>,
        /// Input and output together
        #[arg(long, value_name = "N")]
        tokens: Option<u32>,
    },
    /// End an account; its files stay
    Remove(AccountName),
    #[command(hide = true)]
    Member { max_processes: u32 },
}

#[derive(Args)]
struct AccountName {
    /// The account
    name: String,
}

fn parse_amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("it takes a number, such as 2.5")
}

impl Team {
    pub async fn execute(self) -> anyhow::Result<u8> {
        if let Some(Action::Member { max_processes }) = self.action {
            let background = async |config: &Config| run_background_tasks(config, std::future::pending::<()>()).await;
            serve_member(max_processes, background).await?;
            return Ok(0);
        }
        let config = self.place.load()?;
        let folders = Folders::of(&config.home);
        let accounts = Accounts::open(&folders.root)?;
        let (record, text) = match self.action.unwrap_or(Action::List) {
            Action::List | Action::Member { .. } => list(&config, &folders, &accounts)?,
            Action::Add(AccountName { name }) => {
                let id = accounts.add(&name, &read_password(&config)?)?;
                (json!(accounts.account(&id)?), "Added. They log in where `kongming serve --team` listens.".to_owned())
            }
            Action::Password(account) => {
                let account = account.find(&accounts)?;
                accounts.set_password(&account.id, &read_password(&config)?, "")?;
                (json!(account), "Changed.".to_owned())
            }
            Action::Budget { account, cost, tokens } => {
                let mut account = account.find(&accounts)?;
                let cost = cost.map(|cost| if cost == 0.0 { f64::INFINITY } else { cost });
                (account.max_cost, account.max_tokens) = match (cost, tokens) {
                    (None, None) => (None, None),
                    _ => (cost.or(account.max_cost), tokens.or(account.max_tokens)),
                };
                accounts.set_budget(&account)?;
                list(&config, &folders, &accounts)?
            }
            Action::Remove(account) => {
                let account = account.find(&accounts)?;
                accounts.remove(&account.id)?;
                let kept = folders.member(&account.id);
                let text = format!("Removed. Any files of theirs are in {}", config.home.show(&kept));
                (json!({"name": account.name, "kept": kept.to_string_lossy()}), text)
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

impl AccountName {
    fn find(&self, accounts: &Accounts) -> anyhow::Result<Account> {
        let name = &self.name;
        let all = accounts.accounts()?;
        let hint = did_you_mean(name, all.iter().map(|account| account.name.as_str()));
        let unknown = ConfigError(format!("there is no account \"{name}\".{hint} `kongming team list` shows them."));
        Ok(accounts.named(name)?.ok_or(unknown)?)
    }
}

/// Returns the password exactly as it was typed, including any spaces.
fn read_password(config: &Config) -> anyhow::Result<String> {
    if !std::io::stdin().is_terminal() {
        let piped = config.settings.text.decoder.decode(&crate::system::fs::read_limited(std::io::stdin(), 1)?);
        return Ok(piped.lines().next().unwrap_or_default().to_owned());
    }
    let typed = rpassword::prompt_password("Password: ")?;
    let differ = ConfigError("the two differ, so nothing was changed. Try again.".to_owned());
    ensure!(rpassword::prompt_password("Again: ")? == typed, differ);
    Ok(typed)
}

fn list(config: &Config, folders: &Folders, accounts: &Accounts) -> anyhow::Result<(Value, String)> {
    let mut rows = vec![["name", "cost today", "tokens today", "folder"].map(String::from).to_vec()];
    let mut records = Vec::new();
    for Account { id, name, .. } in accounts.accounts()? {
        let budget = Spending::new(folders, &id)?.budget(config, accounts)?;
        let folder = folders.member(&id);
        records.push(json!({"name": name, "folder": folder.to_string_lossy(), "budget": budget}));
        let Budget { cost, tokens, max_cost, max_tokens, .. } = budget;
        let max_cost = max_cost.map(|max| format!(" of {max}")).unwrap_or_default();
        let max_tokens = max_tokens.map(|max| format!(" of {max}")).unwrap_or_default();
        rows.push(vec![
            name,
            format!("{cost:.2}{max_cost}"),
            format!("{tokens}{max_tokens}"),
            config.home.show(&folder),
        ]);
    }
    let none = "There are no accounts. Make one with `kongming team add NAME`.";
    let text = if records.is_empty() { none.to_owned() } else { table(&rows) };
    Ok((records.into(), text))
}
