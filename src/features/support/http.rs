//! What the routes of the web host and of the features share. Every refusal is a status and `{"error": sentence}`.

use std::io::ErrorKind;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use linkme::distributed_slice;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::{Choices, Config, ConfigError};
use crate::conversation::Unavailable;
use crate::kernel::SessionError;

/// The routes of the features. They are served behind the login, for the user who has logged in.
#[distributed_slice]
pub static ROUTES: [fn() -> Router<Arc<Config>>];

/// The settings as they were when the server started.
pub type HostConfig = State<Arc<Config>>;

pub type Answer<T = Json<Value>> = Result<T, ApiError>;

pub struct ApiError(pub StatusCode, pub String);

impl ApiError {
    pub fn refused(why: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, why.into())
    }

    pub fn forbidden(why: impl Into<String>) -> Self {
        Self(StatusCode::FORBIDDEN, why.into())
    }

    pub fn unknown(why: impl Into<String>) -> Self {
        Self(StatusCode::NOT_FOUND, why.into())
    }

    pub fn too_large(mib: u32) -> Self {
        let fix = "Send less at once. The setting web.max_upload_mib is the limit for files";
        Self(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {mib} MiB. {fix}."))
    }
}

impl<E: Into<anyhow::Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        let error: anyhow::Error = error.into();
        let status = match (error.downcast_ref(), error.downcast_ref().map(std::io::Error::kind)) {
            (Some(SessionError::Unknown(_)), _) | (_, Some(ErrorKind::NotFound | ErrorKind::NotADirectory)) => {
                StatusCode::NOT_FOUND
            }
            (Some(SessionError::Remote(_)), _) => StatusCode::SERVICE_UNAVAILABLE,
            (Some(SessionError::Held { .. } | SessionError::Stale(_)), _) => StatusCode::CONFLICT,
            (_, Some(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)) => StatusCode::FORBIDDEN,
            (
                _,
                Some(
                    ErrorKind::InvalidInput
                    | ErrorKind::IsADirectory
                    | ErrorKind::InvalidFilename
                    | ErrorKind::FileTooLarge,
                ),
            ) => StatusCode::BAD_REQUEST,
            _ if error.downcast_ref().and_then(std::io::Error::raw_os_error) == Some(libc::ELOOP) => {
                StatusCode::BAD_REQUEST
            }
            _ if error.is::<Unavailable>() => StatusCode::SERVICE_UNAVAILABLE,
            _ if error.is::<ConfigError>() => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, format!("{error:#}"))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

/// The framework's own refusals are plain text, or empty.
pub async fn in_json(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    let status = response.status();
    if is_json || status.as_u16() < 400 {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let said = Some(String::from_utf8_lossy(&body)).filter(|said| !said.is_empty());
    let why = said.as_deref().or(status.canonical_reason()).unwrap_or_default();
    ApiError(status, format!("{why}. /assets/openapi.yaml describes the routes.")).into_response()
}

pub fn done() -> Answer {
    Ok(Json(json!({})))
}

/// The body of a request that asks for one of several things.
#[derive(Deserialize)]
pub struct Asked<T> {
    pub action: T,
}

/// Does slow work with today's settings, away from the thread that streams events.
pub async fn with_settings(host: &Config, work: impl FnOnce(&Config) -> Answer<Value> + Send + 'static) -> Answer {
    let host = host.clone();
    tokio::task::spawn_blocking(move || work(&Choices::default().load(&host)?).map(Json)).await?
}

/// Waits for async work from inside [`with_settings`].
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(work)
}
