//! `kongming mcp`: add, list, remove and try servers, and log in to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::anyhow;
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::agent::mcp::{Caller, Connection, Failure, Launch, Respondent, log_in, log_out};
use crate::agent::readers::Reader;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, McpServer, ServerFile};
use crate::system::console;
use crate::system::text::{did_you_mean, headline, table};

/// Limits the logins to a server that keeps asking for another.
const MAX_LOGINS: u32 = 3;

#[derive(Args)]
pub struct Mcp {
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
    /// The servers that apply here. Starts none
    List,
    /// Add a server: `add ID URL`, or `add ID -- COMMAND ARGS…`
    Add(Add),
    /// Remove a server from its mcp.json or .mcp.json
    Remove {
        /// The server's name
        id: String,
    },
    /// Connect to one server or to all, and list their tools
    Test(Test),
    /// Log in to a server through the browser
    Login {
        /// The server's name
        id: String,
        /// Ask for this scope too; may be repeated
        #[arg(long)]
        scope: Vec<String>,
    },
    /// Forget a server's login
    Logout {
        /// The server's name
        id: String,
    },
}

#[derive(Args)]
struct Add {
    /// A name for it
    id: String,
    /// Its address, or the command that starts it
    #[arg(required = true, value_name = "URL_OR_COMMAND")]
    target: Vec<String>,
    /// A variable for the command, such as 'TOKEN=${MY_TOKEN}'; may be repeated
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = |text: &str| pair(text, '='))]
    env: Vec<(String, String)>,
    /// A header, such as 'Authorization: Bearer ${MY_TOKEN}'; may be repeated
    #[arg(short = 'H', long, value_name = "NAME: VALUE", value_parser = |text: &str| pair(text, ':'))]
    header: Vec<(String, String)>,
    /// In this project's .mcp.json, not in the home
    #[arg(long)]
    project: bool,
}

#[derive(Args)]
struct Test {
    /// The server's name; by default all
    id: Option<String>,
    /// Also call this tool, by the server's own name for it
    #[arg(long, value_name = "TOOL", requires = "id")]
    call: Option<String>,
    /// The call's arguments
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    args: Value,
    /// Log in if the server asks for it
    #[arg(long)]
    login: bool,
    /// Send a form that the call brings back with its defaults, and do not decline it
    #[arg(long, requires = "call")]
    accept_defaults: bool,
}

fn pair(text: &str, mark: char) -> Result<(String, String), String> {
    let (name, value) = text.split_once(mark).ok_or(format!("it needs a \"{mark}\" after the name"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn find_server<'a>(config: &'a Config, id: &str) -> Result<&'a McpServer, ConfigError> {
    config.servers.iter().find(|server| server.server_id == id).ok_or_else(|| {
        let hint = did_you_mean(id, config.servers.iter().map(|server| server.server_id.as_str()));
        ConfigError(format!("there is no MCP server \"{id}\".{hint} `kongming mcp list` shows them."))
    })
}

impl Mcp {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut config = self.place.load()?;
        let (id, done) = match self.action.as_ref().unwrap_or(&Action::List) {
            Action::List => return Ok(self.list(&config).map(|()| 0)?),
            Action::Test(test) => return self.test(test, &config).await,
            Action::Add(add) => (&add.id, add.store(&mut config)?),
            Action::Remove { id } => {
                let source = find_server(&config, id)?.source.clone();
                let in_project = source == config.project.servers_file.display().to_string();
                if !in_project && source != config.home_servers_file().display().to_string() {
                    return Err(ConfigError(format!(
                        "{id} is not in a file that this command edits. Remove it there: {source}."
                    ))
                    .into());
                }
                (id, format!("Removed {id} from {}.", store(&mut config, in_project, id, None)?))
            }
            Action::Login { id, scope } => {
                let launch = Launch::new(find_server(&config, id)?, &config);
                let challenge = if let Err(Failure::Login(challenge)) =
                    Connection::open(&launch, Arc::new(Reader::new(&config))).await
                {
                    challenge
                } else {
                    None
                };
                login(&launch, challenge.as_deref(), scope, &config).await?;
                (id, format!("Logged in to {id}."))
            }
            Action::Logout { id } => {
                log_out(&Launch::new(find_server(&config, id)?, &config)).await?;
                (id, format!("Logged out of {id}."))
            }
        };
        if self.json {
            console::json(&json!({"server_id": id}))?;
        } else {
            console::line(&done)?;
        }
        Ok(0)
    }

    fn list(&self, config: &Config) -> std::io::Result<()> {
        let servers = config.servers.iter();
        let redactor = config.redactor();
        let target = |server: &McpServer| redactor.redact(server.target());
        if self.json {
            let record = |server: &McpServer| json!({"server_id": server.server_id, "target": target(server), "enabled": server.is_on(), "source": server.source});
            return console::json(&servers.map(record).collect::<Value>());
        }
        let row = |server: &McpServer| {
            let off = if server.is_on() { "" } else { " (off)" };
            vec![
                format!("{}{off}", server.server_id),
                headline(&target(server), 70),
                config.home.show(server.source.as_ref()),
            ]
        };
        let rows: Vec<Vec<String>> = servers.map(row).collect();
        console::line(&if rows.is_empty() { config.words().get("mcp.none").to_owned() } else { table(&rows) })
    }

    async fn test(&self, test: &Test, config: &Config) -> anyhow::Result<u8> {
        let entries = match &test.id {
            Some(id) => vec![find_server(config, id)?],
            None => config.servers.iter().filter(|server| server.is_on()).collect(),
        };
        let results =
            futures_util::future::join_all(entries.iter().map(|entry| test.run_with_login(entry, config))).await;
        let mut records = Vec::new();
        let redactor = config.redactor();
        for (McpServer { server_id: id, .. }, tested) in entries.into_iter().zip(results) {
            let error = tested.as_ref().err().map(|error| redactor.redact(format!("{error:#}")));
            let (tools, result) =
                tested.map(|(tools, result)| (tools, result.map(|text| redactor.redact(text)))).unwrap_or_default();
            if !self.json {
                let listed = || format!("ok, {} tools: {}", tools.len(), tools.join(", "));
                console::line(&format!("{id}: {}", error.clone().or(result.clone()).unwrap_or_else(listed)))?;
            }
            records.push(
                json!({"server_id": id, "ok": error.is_none(), "tools": tools, "result": result, "error": error}),
            );
        }
        if self.json {
            console::json(&records)?;
        } else if records.is_empty() {
            console::line(config.words().get("mcp.none"))?;
        }
        Ok(records.iter().any(|record| record["ok"] == false).into())
    }
}

impl Test {
    /// Returns the server's tools, and the result of the call.
    async fn run_with_login(
        &self,
        entry: &McpServer,
        config: &Config,
    ) -> anyhow::Result<(Vec<String>, Option<String>)> {
        let launch = Launch::new(entry, config);
        let mut logins = 0;
        loop {
            match self.attempt(&launch, entry, config).await {
                Ok(tested) => return Ok(tested),
                Err(Failure::Login(challenge)) if self.login && logins < MAX_LOGINS => {
                    login(&launch, challenge.as_deref(), &[], config).await?
                }
                Err(failure) => return Err(anyhow!(failure.explain(&launch.id))),
            }
            logins += 1;
        }
    }

    async fn attempt(
        &self,
        launch: &Launch,
        entry: &McpServer,
        config: &Config,
    ) -> Result<(Vec<String>, Option<String>), Failure> {
        let connection = Connection::open(launch, Arc::new(Reader::new(config))).await?;
        let tools = connection.tools(entry).await?.into_iter().map(|(name, _)| name).collect();
        let Some(tool) = &self.call else { return Ok((tools, None)) };
        let respondent = if self.accept_defaults { Respondent::Defaults } else { Respondent::Nobody };
        let caller =
            Caller { cancel: &CancellationToken::new(), on_progress: &|text| console::note(&text), respondent };
        let content = connection.call(tool, &self.args, caller).await?;
        if content.is_error {
            Err(Failure::Other(content.lines.join("\n")))
        } else {
            Ok((tools, Some(content.lines.join("\n"))))
        }
    }
}

async fn login(launch: &Launch, challenge: Option<&str>, scopes: &[String], config: &Config) -> anyhow::Result<()> {
    let show = |page: &str| console::note(&format!("Log in to {} here:\n{page}", launch.id));
    log_in(launch, challenge, scopes, config.env.get("BROWSER"), show)
        .await
        .map_err(|error| anyhow!("the login failed: {error:#}"))
}

impl Add {
    fn store(&self, config: &mut Config) -> Result<String, ConfigError> {
        let id = &self.id;
        let map = |pairs: &[(String, String)]| pairs.iter().cloned().collect::<BTreeMap<_, _>>();
        if let Ok(known) = find_server(config, id) {
            return Err(ConfigError(format!(
                "there is a server \"{id}\" already, in {}. Remove it first.",
                known.source
            )));
        }
        let is_url = |word: &str| word.starts_with("http://") || word.starts_with("https://");
        let entry = match &self.target[..] {
            _ if id.trim().is_empty() => None,
            [url] if is_url(url) => {
                self.env.is_empty().then(|| json!({"type": "http", "url": url, "headers": map(&self.header)}))
            }
            [command, args @ ..] if !is_url(command) && self.header.is_empty() => {
                Some(json!({"command": command, "args": args, "env": map(&self.env)}))
            }
            _ => None,
        };
        let entry = entry.ok_or_else(|| {
            ConfigError("give an id, and either one address with --header or a command with --env.".to_owned())
        })?;
        let file = store(config, self.project, id, Some(entry))?;
        Ok(format!("Added {id} to {file}. To try it: kongming mcp test {id}"))
    }
}

/// Returns the file's path for display. A project's file stays trusted if it was, or if it is new.
fn store(config: &mut Config, in_project: bool, id: &str, entry: Option<Value>) -> Result<String, ConfigError> {
    let path = if in_project { config.project.servers_file.clone() } else { config.home_servers_file() };
    let stays_trusted = in_project && config.project.servers()?.is_none_or(|text| config.project.trusts(&text));
    let text = ServerFile::open(&path)?.store(id, entry)?;
    if stays_trusted {
        config.project.trust_also(&text);
        config.project.save()?;
    }
    Ok(config.home.show(&path))
}
