//! MCP servers: the entries of `mcp.servers`, and the `mcpServers` files that other agents read too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::settings::{text_map, texts, unquoted};
use super::{Config, ConfigError, Environment, yaml};
use crate::system::text::{choices, nearest};

/// Other programs keep keys of their own in these entries, so unknown ones are passed over.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(default)]
pub struct McpServer {
    pub server_id: String,
    #[serde(deserialize_with = "unquoted")]
    pub enabled: bool,
    #[serde(deserialize_with = "unquoted")]
    pub disabled: bool,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub command: Option<String>,
    #[serde(deserialize_with = "texts")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "text_map")]
    pub env: BTreeMap<String, String>,
    /// Keys of ours that the server gets.
    #[serde(deserialize_with = "texts")]
    pub secret_env_keys: Vec<String>,
    pub cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub url: Option<String>,
    #[serde(deserialize_with = "text_map")]
    pub headers: BTreeMap<String, String>,
    pub oauth: OAuth,
    #[serde(alias = "includeTools")]
    pub enabled_tools: Option<Vec<String>>,
    #[serde(alias = "excludeTools", alias = "disabledTools")]
    pub disabled_tools: Vec<String>,
    #[serde(deserialize_with = "unquoted")]
    pub initialize_timeout_ms: Option<u32>,
    #[serde(deserialize_with = "unquoted")]
    pub call_timeout_ms: u32,
    #[serde(skip)]
    pub source: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct OAuth {
    pub grant: Grant,
    /// The only authorization server that may get the client's credentials.
    pub issuer: Option<String>,
    #[serde(alias = "clientId")]
    pub client_id: Option<String>,
    #[serde(alias = "clientSecret")]
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    #[serde(alias = "callbackPort")]
    #[serde(deserialize_with = "unquoted")]
    pub callback_port: u16,
    pub scopes: Vec<String>,
    /// A PEM file, with which the client proves itself in place of a secret.
    pub private_key_file: Option<String>,
    pub signing_algorithm: Option<String>,
    pub identity_provider: Option<IdentityProvider>,
}

choices!(
    #[derive(Default)]
    Grant {
        #[default]
        AuthorizationCode = "authorization_code",
        ClientCredentials = "client_credentials",
        CrossApp = "cross_app",
    }
);

/// Where a company's members log in, for cross-app access.
#[derive(Clone, PartialEq, Deserialize)]
pub struct IdentityProvider {
    pub issuer: String,
    pub token_endpoint: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub id_token: String,
}

impl OAuth {
    fn secrets(&mut self) -> impl Iterator<Item = &mut String> {
        let of_provider =
            self.identity_provider.iter_mut().flat_map(|it| it.client_secret.iter_mut().chain([&mut it.id_token]));
        self.client_secret.iter_mut().chain(of_provider)
    }
}

impl Default for McpServer {
    fn default() -> Self {
        Self {
            server_id: String::new(),
            enabled: true,
            disabled: false,
            kind: None,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            secret_env_keys: Vec::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            oauth: OAuth::default(),
            enabled_tools: None,
            disabled_tools: Vec::new(),
            initialize_timeout_ms: None,
            call_timeout_ms: 60_000,
            source: String::new(),
        }
    }
}

impl McpServer {
    pub fn is_on(&self) -> bool {
        self.enabled && !self.disabled
    }

    /// The command or the address, as it was written.
    pub fn target(&self) -> String {
        self.url.clone().unwrap_or_else(|| self.command.iter().chain(&self.args).cloned().collect::<Vec<_>>().join(" "))
    }

    /// The entry with its variables filled in, or why it cannot work.
    pub fn resolved(&self, env: &Environment) -> Result<Self, String> {
        let mut server = self.clone();
        match (&self.command, &self.url, self.kind.as_deref()) {
            (_, _, Some("sse")) => {
                return Err("the old SSE transport is not supported; use its streamable HTTP address".to_owned());
            }
            (Some(_), None, _) | (None, Some(_), _) => {}
            _ => return Err("its entry needs either a command or a url".to_owned()),
        }
        let Self { command, args, env: variables, url, headers, oauth, .. } = &mut server;
        let texts = command.iter_mut().chain(args).chain(variables.values_mut()).chain(url).chain(headers.values_mut());
        oauth.private_key_file = oauth.private_key_file.as_deref().map(|path| env.fill(path)).transpose()?;
        for text in texts.chain(oauth.secrets()) {
            *text = env.fill(text)?;
        }
        for name in &self.secret_env_keys {
            server.env.insert(name.clone(), env.get(name).ok_or_else(|| env.unset(name))?.to_owned());
        }
        Ok(server)
    }

    /// The values in a resolved entry that must not be shown.
    pub(super) fn secrets(mut self) -> impl Iterator<Item = String> {
        let of_oauth: Vec<String> = self.oauth.secrets().map(std::mem::take).collect();
        let in_url = self.url.and_then(|url| url::Url::parse(&url).ok());
        let in_url: Vec<(String, String)> = in_url.iter().flat_map(|url| url.query_pairs().into_owned()).collect();
        let is_secret =
            move |name: &String| super::environment::looks_secret(name) || self.secret_env_keys.contains(name);
        let values = self.env.into_iter().chain(self.headers).chain(in_url).filter(move |(name, _)| is_secret(name));
        values.filter_map(|(_, value)| value.rsplit(' ').next().map(str::to_owned)).chain(of_oauth)
    }
}

/// A file in the form of `.mcp.json`.
pub struct ServerFile {
    path: PathBuf,
    document: Map<String, Value>,
    has_comments: bool,
}

impl ServerFile {
    pub fn open(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(&yaml::read_text(path)?.unwrap_or_default(), path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let json = yaml::plain_json(text);
        let document = serde_json::from_slice(if json.trim_ascii().is_empty() { b"{}" } else { &json[..] })
            .map_err(|error| ConfigError(format!("{} is not a JSON object: {error}.", path.display())))?;
        let has_comments = text.bytes().zip(json).any(|(written, kept)| written != kept && written != b',');
        Ok(Self { path: path.to_owned(), document, has_comments })
    }

    /// VS Code calls it `servers`.
    fn key(&self) -> String {
        let is_it = |key: &&String| ["mcpservers", "servers"].contains(&&*key.to_lowercase().replace('_', ""));
        self.document.keys().find(is_it).map_or("mcpServers".to_owned(), String::clone)
    }

    /// Each entry, or what is wrong with it. A broken one costs only itself.
    pub fn servers(&self) -> Vec<Result<McpServer, String>> {
        let (source, key) = (self.path.display().to_string(), self.key());
        let read = |(id, entry): (&String, &Value)| match serde_path_to_error::deserialize::<_, McpServer>(entry) {
            Ok(server) => Ok(McpServer { server_id: id.clone(), source: source.clone(), ..server }),
            Err(error) => Err(format!("{source}: skipped the server {id}: {error}")),
        };
        match self.document.get(&key) {
            Some(Value::Object(entries)) => entries.iter().collect::<BTreeMap<_, _>>().into_iter().map(read).collect(),
            None if self.document.is_empty() => Vec::new(),
            _ => {
                let near = self
                    .document
                    .keys()
                    .find(|written| **written != key && nearest(written, ["mcpservers", "servers"]).is_some());
                let slip = near.map(|written| format!(", not \"{written}\"")).unwrap_or_default();
                vec![Err(format!("{source} gives no servers: write {{\"mcpServers\": {{\"ID\": {{…}}}}}}{slip}"))]
            }
        }
    }

    /// `None` removes the entry. Returns the file's new text.
    pub fn store(&mut self, id: &str, entry: Option<Value>) -> Result<String, ConfigError> {
        let key = self.key();
        let by_hand =
            |why: &str| ConfigError(format!("cannot change {}: {why}. Edit it by hand.", self.path.display()));
        if self.has_comments {
            return Err(by_hand("its comments would be lost"));
        }
        let Value::Object(servers) = self.document.entry(&key).or_insert(json!({})) else {
            return Err(by_hand(&format!("its {key} is not an object")));
        };
        match entry {
            Some(entry) => servers.insert(id.to_owned(), entry),
            None => servers.shift_remove(id),
        };
        let text = format!("{:#}\n", json!(self.document));
        let failed = |error| ConfigError(format!("cannot write {}: {error}.", self.path.display()));
        crate::system::fs::replace_private(&self.path, text.as_bytes()).map_err(failed).map(|()| text)
    }
}

impl Config {
    pub fn home_servers_file(&self) -> PathBuf {
        self.home.root.join("mcp.json")
    }

    /// Of entries with one id, the last wins. A broken file costs only its own servers.
    pub(super) fn gather_servers(&mut self) {
        let source = self.layers.source("mcp.servers").describe("mcp.servers");
        let mut all: Vec<McpServer> = self
            .settings
            .mcp
            .servers
            .iter()
            .map(|server| McpServer { source: source.clone(), ..server.clone() })
            .collect();
        let file = self.project.servers_file.clone();
        let of_project = yaml::read_text(&file).and_then(|text| match text {
            Some(text) if self.project.trusts(&text) => Ok(ServerFile::parse(&text, &file)?.servers()),
            Some(text) => {
                // One that does not parse cannot be trusted, so that advice would lead nowhere.
                let broken = ServerFile::parse(&text, &file).err();
                self.warnings
                    .push(broken.map_or_else(|| self.project.skipped(&self.home.show(&file)), |error| error.0));
                Ok(Vec::new())
            }
            None => Ok(Vec::new()),
        });
        let files = [ServerFile::open(&self.home_servers_file()).map(|file| file.servers()), of_project];
        for entry in files.into_iter().flat_map(|file| file.unwrap_or_else(|error| vec![Err(error.0)])) {
            match entry {
                Ok(server) => all.push(server),
                Err(why) => {
                    self.has_broken_servers = true;
                    self.warnings.push(why);
                }
            }
        }
        for server in all.into_iter().chain(self.overrides.servers.clone()) {
            if server.server_id.trim().is_empty() {
                self.warnings.push(format!("{}: skipped an MCP server that has no server_id", server.source));
            } else {
                self.servers.retain(|earlier| earlier.server_id != server.server_id);
                self.servers.push(server);
            }
        }
    }
}
