//! Tokens that need no browser: OAuth's client credentials, and cross-app access through a company's
//! identity provider. One is fetched for each connection, and never stored.

use anyhow::Context;
use oauth2::{ClientSecret, TokenResponse};
use rmcp::transport::auth::enterprise::{EmaAuthorizationServer, EmaClientAuthentication, EmaExchangeRequest};
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig, JwtSigningAlgorithm,
    default_oauth_http_client,
};

use super::oauth::find_authority;
use crate::config::{Grant, OAuth};

/// `None` if the entry's grant is a login through the browser.
pub async fn token(url: &str, oauth: &OAuth) -> anyhow::Result<Option<String>> {
    if oauth.grant == Grant::AuthorizationCode {
        return Ok(None);
    }
    let client_id = oauth.client_id.clone().context("its oauth needs a client_id")?;
    let (mut manager, authority) = find_authority(url, oauth, None).await?;
    manager.set_metadata(authority.clone());
    match oauth.grant {
        Grant::CrossApp => cross_app(url, oauth, client_id, authority).await.map(Some),
        _ => client_credentials(url, oauth, client_id, manager).await.map(Some),
    }
}

async fn client_credentials(
    url: &str,
    oauth: &OAuth,
    client_id: String,
    mut manager: AuthorizationManager,
) -> anyhow::Result<String> {
    let scopes = if oauth.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { oauth.scopes.clone() };
    let resource = Some(url.to_owned());
    let credentials = match (&oauth.private_key_file, oauth.client_secret.clone()) {
        (Some(file), _) => ClientCredentialsConfig::PrivateKeyJwt {
            client_id,
            signing_key: crate::system::fs::read_file(file.as_ref(), 1)
                .with_context(|| format!("cannot read {file}"))?,
            signing_algorithm: algorithm(oauth.signing_algorithm.as_deref().unwrap_or("RS256"))?,
            token_endpoint_audience: None,
            scopes,
            resource,
        },
        (None, Some(client_secret)) => {
            ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes, resource }
        }
        (None, None) => anyhow::bail!("its oauth needs a client_secret or a private_key_file"),
    };
    manager.validate_client_credentials_metadata(&credentials)?;
    manager.configure_client_credentials(&credentials)?;

    // The library's future cannot move between threads, so it gets one of its own.
    let runtime = tokio::runtime::Handle::current();
    let exchange = move || runtime.block_on(manager.exchange_client_credentials(&credentials));
    Ok(tokio::task::spawn_blocking(exchange).await??.access_token().secret().clone())
}

fn algorithm(name: &str) -> anyhow::Result<JwtSigningAlgorithm> {
    Ok(match name.to_uppercase().as_str() {
        "RS256" => JwtSigningAlgorithm::RS256,
        "RS384" => JwtSigningAlgorithm::RS384,
        "RS512" => JwtSigningAlgorithm::RS512,
        "ES256" => JwtSigningAlgorithm::ES256,
        "ES384" => JwtSigningAlgorithm::ES384,
        _ => anyhow::bail!("its signing_algorithm is not one of RS256, RS384, RS512, ES256 and ES384"),
    })
}

/// The identity provider exchanges the user's ID token for a grant. The authorization server then exchanges that grant
/// for an access token.
async fn cross_app(
    url: &str,
    oauth: &OAuth,
    client_id: String,
    authority: AuthorizationMetadata,
) -> anyhow::Result<String> {
    let provider = oauth.identity_provider.as_ref().context("its oauth needs an identity_provider")?;
    let authenticated = |server: EmaAuthorizationServer, secret: &Option<String>| {
        let secret = secret.clone().map(ClientSecret::new);
        server.with_client_authentication(
            secret.map_or(EmaClientAuthentication::None, EmaClientAuthentication::ClientSecretBasic),
        )
    };
    let issuer = authority.issuer.context("its authorization server names no issuer")?;
    let exchange = EmaExchangeRequest::new_with_id_token(
        authenticated(
            EmaAuthorizationServer::new(&provider.issuer, &provider.token_endpoint, &provider.client_id),
            &provider.client_secret,
        ),
        authenticated(EmaAuthorizationServer::new(issuer, authority.token_endpoint, client_id), &oauth.client_secret),
        url,
        &provider.id_token,
    );
    let http = default_oauth_http_client()?;
    Ok(exchange.with_scopes(&oauth.scopes).exchange(&http, &http).await?.access_token.into_secret())
}
