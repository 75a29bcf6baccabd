//! Logging in to a server through the browser, and keeping what it gives us.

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

use super::{Failure, Launch};
use crate::config::{Grant, McpServer, OAuth};
use crate::system::text::{Unreadable, versioned};

const FORMAT_VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(300);
const THANKS: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\nYou can return to kongming.\n";

#[derive(Serialize, Deserialize)]
struct Login {
    version: u32,
    credentials: StoredCredentials,
    /// Some servers name their authority only in a refusal, so it cannot be looked up again.
    #[serde(default)]
    authority: Option<AuthorizationMetadata>,
}

/// A login belongs to an address, so a project that reuses a server's id cannot get its token.
struct LoginFile(PathBuf, Option<AuthorizationMetadata>);

impl LoginFile {
    fn of(launch: &Launch, url: &str) -> Self {
        Self(launch.logins.join(format!("{}.json", crate::system::text::sha256(url))), None)
    }

    fn read(&self) -> Result<Option<Login>, AuthError> {
        let Some(bytes) = crate::config::read_bytes(&self.0).map_err(|error| self.failed(error))? else {
            return Ok(None);
        };
        versioned(&bytes, "version", FORMAT_VERSION).map(Some).map_err(|why| match why {
            Unreadable::Newer(newer) => AuthError::CredentialStoreError(newer.explain(self.0.display())),
            Unreadable::Damaged(_) => self.failed("it is damaged"),
        })
    }

    fn failed(&self, why: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {why}; `kongming mcp logout` removes it", self.0.display()))
    }
}

#[async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read()?.map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let bytes = serde_json::to_vec(&Login { version: FORMAT_VERSION, credentials, authority: self.1.clone() })
            .map_err(|error| self.failed(error))?;
        crate::system::fs::replace_private(&self.0, &bytes).map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        if self.0.exists() { std::fs::remove_file(&self.0).map_err(|error| self.failed(error)) } else { Ok(()) }
    }
}

/// Has the manager use this authority, and keep what it gets in the file.
fn entrust(manager: &mut AuthorizationManager, file: LoginFile, authority: Option<AuthorizationMetadata>) {
    authority.iter().for_each(|authority| manager.set_metadata(authority.clone()));
    manager.set_credential_store(LoginFile(file.0, authority));
}

/// `None` if nobody has logged in.
pub(super) async fn restore(launch: &Launch, entry: &McpServer) -> Result<Option<AuthorizationManager>, Failure> {
    let Some(url) = entry.url.as_deref().filter(|url| LoginFile::of(launch, url).0.exists()) else { return Ok(None) };
    let restoring = async {
        let (mut manager, file) =
            (AuthorizationManager::new_allowing_private_addresses(url).await?, LoginFile::of(launch, url));
        let authority = file.read()?.and_then(|login| login.authority);
        entrust(&mut manager, file, authority);
        let is_usable = manager.initialize_from_store().await?;
        if let (true, Some(id), Some(secret)) = (is_usable, &entry.oauth.client_id, &entry.oauth.client_secret) {
            manager.configure_client(OAuthClientConfig::new(id, url).with_client_secret(secret))?;
        }
        Ok(is_usable.then_some(manager))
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
    oauth.issuer.iter().try_for_each(|issuer| manager.set_expected_issuer(issuer))?;
    let own = crate::system::net::parse(url).map_err(|why| anyhow!(why))?;
    let is_own = |issuer: &str| crate::system::net::parse(issuer).is_ok_and(|issuer| issuer.origin() == own.origin());
    let authority = match manager.resolve_metadata_from_challenge(challenge).await {
        // A server of the revision 2025-03-26 is its own authority, and may name a path of its own as the issuer.
        Err(AuthError::AuthorizationServerMismatch { expected_issuer, received_issuer })
            if oauth.issuer.is_none() && is_own(&expected_issuer) && is_own(&received_issuer) =>
        {
            let place = own.join("/.well-known/oauth-authorization-server")?;
            let response = crate::system::net::client(&place).timeout(PATIENCE).build()?.get(place).send().await?;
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

/// `challenge` is the server's `WWW-Authenticate`. `show` gets the address that the person has to visit.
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
    entrust(&mut manager, LoginFile::of(launch, url), Some(authority));
    let listener =
        TcpListener::bind(("127.0.0.1", oauth.callback_port)).await.context("cannot listen for the browser")?;
    let origin = format!("http://127.0.0.1:{}", listener.local_addr()?.port());
    let mut wanted =
        if oauth.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { oauth.scopes.clone() };
    wanted.extend(scopes.iter().flat_map(|scope| scope.split_whitespace()).map(str::to_owned));
    wanted.extend(
        LoginFile::of(launch, url).load().await.ok().flatten().into_iter().flat_map(|held| held.granted_scopes),
    );
    wanted.sort_unstable();
    wanted.dedup();
    let mut request = AuthorizationRequest::new(format!("{origin}/callback")).with_initial_scope_selection();
    request = request.with_client_name("kongming").with_scopes(wanted);
    (request.client_id, request.client_secret) = (oauth.client_id.clone(), oauth.client_secret.clone());
    request.client_metadata_url.clone_from(&oauth.client_metadata_url);
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
    let page = crate::system::net::parse(session.get_authorization_url())
        .map_err(|why| anyhow!("its login page cannot be opened: {why}"))?;
    show(page.as_str());
    crate::system::process::desktop::browse(page.as_str(), browser, &launch.hidden.0);
    let path =
        tokio::time::timeout(PATIENCE, callback(listener)).await.context("nobody logged in within five minutes")??;
    session.handle_callback_url(&format!("{origin}{path}")).await?;
    Ok(())
}

/// The path and query that the browser comes back with.
async fn callback(listener: TcpListener) -> std::io::Result<String> {
    loop {
        let (mut socket, mut line) = (listener.accept().await?.0, String::new());
        // A browser may open a connection and never use it.
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            BufReader::new((&mut socket).take(1 << 16)).read_line(&mut line),
        )
        .await;
        if let Some(path) = line.split(' ').nth(1).filter(|path| path.starts_with("/callback?")) {
            let _ = socket.write_all(THANKS.as_bytes()).await;
            return Ok(path.to_owned());
        }
    }
}

pub async fn log_out(launch: &Launch) -> anyhow::Result<()> {
    let entry = launch.entry.as_ref().map_err(|why| anyhow!("{why}"))?;
    let url = entry.url.as_deref().context("only a server with a url has a login")?;
    Ok(LoginFile::of(launch, url).clear().await?)
}
