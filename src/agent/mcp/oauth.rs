//! Logs in to a server through the browser, and stores the credentials.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use async_trait::async_trait;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest, AuthorizationSession,
    CredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::failure::Failure;
use super::launch::Launch;
use crate::config::{Grant, McpServer, OAuth};
use crate::system::text::{Unreadable, versioned};

const FORMAT_VERSION: u32 = 1;
const LOGIN_TIMEOUT: Duration = Duration::from_secs(300);
const CALLBACK_RESPONSE: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\nYou can return to kongming.\n";

#[derive(Serialize, Deserialize)]
struct Login {
    version: u32,
    credentials: StoredCredentials,
    /// Some servers name their authorization server only when they refuse a request, so it cannot be looked up again.
    #[serde(default)]
    authority: Option<AuthorizationMetadata>,
}

/// A login is stored under the server's address, so a project that reuses a server's id cannot get its token.
struct LoginFile {
    path: PathBuf,
    /// This is saved together with the credentials.
    authority: Option<AuthorizationMetadata>,
}

impl LoginFile {
    fn of(launch: &Launch, url: &str) -> Self {
        Self { path: launch.logins.join(format!("{}.json", crate::system::text::sha256(url))), authority: None }
    }

    fn read(&self) -> Result<Option<Login>, AuthError> {
        let Some(bytes) = crate::config::read_bytes(&self.path).map_err(|error| self.failed(error))? else {
            return Ok(None);
        };
        versioned(&bytes, "version", FORMAT_VERSION).map(Some).map_err(|why| match why {
            Unreadable::Newer(newer) => AuthError::CredentialStoreError(newer.explain(self.path.display())),
            Unreadable::Damaged(_) => self.failed("it is damaged"),
        })
    }

    fn failed(&self, why: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {why}; `kongming mcp logout` removes it", self.path.display()))
    }
}

#[async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read()?.map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let login = Login { version: FORMAT_VERSION, credentials, authority: self.authority.clone() };
        let bytes = serde_json::to_vec(&login).map_err(|error| self.failed(error))?;
        crate::system::fs::replace_private(&self.path, &bytes).map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        if self.path.exists() { std::fs::remove_file(&self.path).map_err(|error| self.failed(error)) } else { Ok(()) }
    }
}

/// Makes the manager use this authorization server, and keep its credentials in the file.
fn attach_login_file(manager: &mut AuthorizationManager, file: LoginFile, authority: Option<AuthorizationMetadata>) {
    if let Some(authority) = &authority {
        manager.set_metadata(authority.clone());
    }
    manager.set_credential_store(LoginFile { path: file.path, authority });
}

/// Loads the stored login. `None` if nobody has logged in.
pub(super) async fn restore(launch: &Launch, entry: &McpServer) -> Result<Option<AuthorizationManager>, Failure> {
    let Some(url) = entry.url.as_deref() else { return Ok(None) };
    let file = LoginFile::of(launch, url);
    if !file.path.exists() {
        return Ok(None);
    }

    let restoring = async {
        let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
        let authority = file.read()?.and_then(|login| login.authority);
        attach_login_file(&mut manager, file, authority);
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let (Some(id), Some(secret)) = (&entry.oauth.client_id, &entry.oauth.client_secret) {
            manager.configure_client(OAuthClientConfig::new(id, url).with_client_secret(secret))?;
        }
        Ok(Some(manager))
    };
    restoring.await.map_err(|error: AuthError| Failure::Other(error.to_string()))
}

/// The authorization server that an MCP server names.
pub(super) async fn find_authority(
    url: &str,
    oauth: &OAuth,
    challenge: Option<&str>,
) -> anyhow::Result<(AuthorizationManager, AuthorizationMetadata)> {
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
    if let Some(issuer) = &oauth.issuer {
        manager.set_expected_issuer(issuer)?;
    }

    let own = crate::system::net::parse(url).map_err(|why| anyhow!(why))?;
    let is_own = |issuer: &str| crate::system::net::parse(issuer).is_ok_and(|issuer| issuer.origin() == own.origin());
    let authority = match manager.resolve_metadata_from_challenge(challenge).await {
        // A server of the revision 2025-03-26 is its own authorization server, and its issuer may have a path.
        Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
            if oauth.issuer.is_none() && is_own(&expected_issuer) && is_own(&received_issuer) =>
        {
            let metadata_url = own.join("/.well-known/oauth-authorization-server")?;
            let response = crate::system::net::client(&metadata_url)
                .timeout(LOGIN_TIMEOUT)
                .build()?
                .get(metadata_url)
                .send()
                .await?;
            let authority: AuthorizationMetadata =
                serde_json::from_slice(&crate::system::net::body(response, 1 << 20).await?.0)?;
            anyhow::ensure!(
                authority.issuer == Some(received_issuer),
                "its authorization server keeps changing its issuer"
            );
            authority
        }
        resolution => resolution?.metadata,
    };
    Ok((manager, authority))
}

/// `challenge` is the server's `WWW-Authenticate`. `show` gets the address that the user has to visit.
pub async fn log_in(
    launch: &Launch,
    challenge: Option<&str>,
    scopes: &[String],
    browser: Option<&str>,
    show: impl Fn(&str),
) -> anyhow::Result<()> {
    let McpServer { url, oauth, .. } = launch.entry.as_ref().map_err(|why| anyhow!("{why}"))?;
    let url = url.as_deref().context("only a server with a url has a login")?;
    anyhow::ensure!(oauth.grant == Grant::AuthorizationCode, "its grant is {}, which needs no login", oauth.grant);
    let (mut manager, authority) = find_authority(url, oauth, challenge).await?;
    attach_login_file(&mut manager, LoginFile::of(launch, url), Some(authority));

    let (host, port) = if oauth.localhost_port == 0 {
        ("127.0.0.1", oauth.callback_port)
    } else {
        ("localhost", oauth.localhost_port)
    };
    let listener = TcpListener::bind(("127.0.0.1", port)).await.context("cannot listen for the browser")?;
    let origin = format!("http://{host}:{}", listener.local_addr()?.port());
    let wanted = scopes_to_request(&mut manager, oauth, scopes, &LoginFile::of(launch, url)).await;
    let mut request = AuthorizationRequest::new(format!("{origin}/callback")).with_initial_scope_selection();
    request = request.with_client_name("kongming").with_scopes(wanted);
    request.client_id = oauth.client_id.clone();
    request.client_secret = oauth.client_secret.clone();
    request.client_metadata_url.clone_from(&oauth.client_metadata_url);
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;

    let page = crate::system::net::parse(session.get_authorization_url())
        .map_err(|why| anyhow!("its login page cannot be opened: {why}"))?;
    show(page.as_str());
    crate::system::process::desktop::browse(page.as_str(), browser, &launch.hidden_variables.0);

    let path = tokio::time::timeout(LOGIN_TIMEOUT, callback(listener))
        .await
        .context("nobody logged in within five minutes")??;
    session.handle_callback_url(&format!("{origin}{path}")).await?;
    Ok(())
}

/// The configured scopes, the extra ones, and those already granted, so that a new login does not lose any.
async fn scopes_to_request(
    manager: &mut AuthorizationManager,
    oauth: &OAuth,
    extra: &[String],
    file: &LoginFile,
) -> Vec<String> {
    let mut wanted =
        if oauth.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { oauth.scopes.clone() };
    wanted.extend(extra.iter().flat_map(|scope| scope.split_whitespace()).map(str::to_owned));
    if let Ok(Some(credentials)) = file.load().await {
        wanted.extend(credentials.granted_scopes);
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted
}

/// Waits for the browser's redirect, and returns its path and query.
async fn callback(listener: TcpListener) -> std::io::Result<String> {
    loop {
        let (mut socket, _) = listener.accept().await?;
        let mut line = String::new();
        // A browser may open a connection and never use it.
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            BufReader::new((&mut socket).take(1 << 16)).read_line(&mut line),
        )
        .await;
        if let Some(path) = line.split(' ').nth(1).filter(|path| path.starts_with("/callback?")) {
            let _ = socket.write_all(CALLBACK_RESPONSE.as_bytes()).await;
            return Ok(path.to_owned());
        }
    }
}

pub async fn log_out(launch: &Launch) -> anyhow::Result<()> {
    let entry = launch.entry.as_ref().map_err(|why| anyhow!("{why}"))?;
    let url = entry.url.as_deref().context("only a server with a url has a login")?;
    Ok(LoginFile::of(launch, url).clear().await?)
}
