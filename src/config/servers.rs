//! An MCP server as the user describes it, in the setting `mcp.servers` or in a file of servers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Environment;
use super::deserializers::{text_map, texts, unquoted, words};
use crate::system::text::choices;

/// Other programs keep keys of their own in these entries, so unknown ones are ignored.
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
    /// The variables with our own keys that the server may inherit.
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
    #[serde(deserialize_with = "unquoted")]
    pub callback_port: u16,
    /// Claude Code's name for that port. A client that was registered for it returns to `localhost`.
    #[serde(rename = "callbackPort", deserialize_with = "unquoted")]
    pub localhost_port: u16,
    #[serde(alias = "scope", deserialize_with = "words")]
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

    /// What the user reads before they trust it. A value that may be a key is left out, unless it names a
    /// variable, since the user has to see which of their secrets it would send.
    pub fn description(&self) -> String {
        let target = self.target();
        let shown = if self.url.is_some() && !target.contains("${") {
            target.split('?').next().unwrap_or_default()
        } else {
            &target
        };
        let shown_value = |value: &String| if value.contains("${") { value.clone() } else { "…".to_owned() };
        let values = self.env.iter().chain(&self.headers).map(|(name, value)| {
            let is_secret = super::environment::looks_secret(name) || self.headers.contains_key(name);
            format!(" [{name}={}]", if is_secret { shown_value(value) } else { value.clone() })
        });
        let keys = self.secret_env_keys.iter().map(|name| format!(" [it gets {name}]"));
        format!("The MCP server {} is: {shown}{}", self.server_id, values.chain(keys).collect::<String>())
    }

    /// Fills in the variables with which editors and other agents name folders.
    pub(super) fn fill_folders(&mut self, workspace: &Path, user_home: &Path) {
        let folders = [
            ("${workspaceFolder}", workspace),
            ("${workspaceRoot}", workspace),
            ("${CLAUDE_PROJECT_DIR}", workspace),
            ("${workspaceFolderBasename}", Path::new(workspace.file_name().unwrap_or_default())),
            ("${userHome}", user_home),
            ("${pathSeparator}", Path::new("/")),
            ("${/}", Path::new("/")),
        ];
        let fill = |text: &str| {
            folders.iter().fold(text.to_owned(), |text, (name, path)| text.replace(name, &path.to_string_lossy()))
        };
        let Self { command, args, env, url, headers, cwd, .. } = self;
        for text in command.iter_mut().chain(args).chain(env.values_mut()).chain(url).chain(headers.values_mut()) {
            *text = fill(text);
        }
        *cwd = cwd.as_ref().map(|cwd| fill(&cwd.to_string_lossy()).into());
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

        if let Some(url) =
            server.url.as_mut().filter(|url| url.starts_with("localhost") || url.starts_with("127.0.0.1"))
        {
            url.insert_str(0, "http://");
        }
        for name in &self.secret_env_keys {
            server.env.insert(name.clone(), env.get(name).ok_or_else(|| env.unset_message(name))?.to_owned());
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
