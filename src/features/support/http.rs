//! What the routes of the web host and of the features share. Every error is a status and `{"error": sentence}`.

use std::io::ErrorKind;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use linkme::distributed_slice;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::{Choices, Config, ConfigError};
use crate::conversation::Unavailable;
use crate::kernel::SessionError;

/// The routes of the features. They are served behind the login, for the user who has logged in.
#[distributed_slice]
pub static ROUTES: [fn() -> Router<Arc<Config>>];

/// The settings as they were when the server started.
pub type HostConfig = State<Arc<Config>>;

pub type ApiResult<T> = Result<T, ApiError>;

pub type JsonResult<T> = ApiResult<Json<T>>;

pub struct ApiError(pub StatusCode, pub String);

impl ApiError {
    pub fn bad_request(why: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, why.into())
    }

    pub fn forbidden(why: impl Into<String>) -> Self {
        Self(StatusCode::FORBIDDEN, why.into())
    }

    pub fn not_found(why: impl Into<String>) -> Self {
        Self(StatusCode::NOT_FOUND, why.into())
    }

    pub fn too_large(mib: u32) -> Self {
        let fix = "Send less at once. For files, whoever runs this server can raise web.max_upload_mib";
        Self(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {mib} MiB. {fix}."))
    }
}

impl<E: Into<anyhow::Error>> From<E> for ApiError {
    fn from(error: E) -> Self {
        let error: anyhow::Error = error.into();
        Self(status_of(&error), format!("{error:#}"))
    }
}

fn status_of(error: &anyhow::Error) -> StatusCode {
    let io_error = error.downcast_ref::<std::io::Error>();
    match (error.downcast_ref::<SessionError>(), io_error.map(std::io::Error::kind)) {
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
        _ if io_error.is_some_and(crate::system::platform::is_link_loop) => StatusCode::BAD_REQUEST,
        _ if error.is::<Unavailable>() => StatusCode::SERVICE_UNAVAILABLE,
        _ if error.is::<ConfigError>() => StatusCode::BAD_REQUEST,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// A refusal or a failure.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ErrorBody {
    error: String,
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(ErrorBody { error: self.1 })).into_response()
    }
}

/// Gives axum's own error responses, which are plain text or empty, the same form as ours.
pub async fn errors_as_json(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    let status = response.status();
    if is_json || status.as_u16() < 400 {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), 4096).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&body);
    let why = if text.is_empty() { status.canonical_reason().unwrap_or_default() } else { &text };
    ApiError(status, format!("{why}. /assets/openapi.yaml describes the routes.")).into_response()
}

/// The request succeeded, and there is nothing more to say.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Done {}

pub fn done() -> JsonResult<Done> {
    Ok(Json(Done {}))
}

/// The body of a request that asks for one of several actions.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
pub struct ActionRequest<T> {
    pub action: T,
}

/// Converts a record that is passed on whole into the response type that describes its JSON.
pub fn from_record<T: DeserializeOwned>(record: impl Serialize) -> ApiResult<T> {
    Ok(serde_json::from_value(serde_json::to_value(record)?)?)
}

/// Loads the current settings and does slow work with them, away from the thread that streams events.
pub async fn with_settings<T: Send + 'static>(
    host: &Config,
    work: impl FnOnce(&Config) -> ApiResult<T> + Send + 'static,
) -> JsonResult<T> {
    let host = host.clone();
    tokio::task::spawn_blocking(move || work(&Choices::default().load(&host)?).map(Json)).await?
}

/// Waits for async work from inside [`with_settings`].
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(work)
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Encodes text as one component of a URL.
pub fn percent_encode(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(text, ESCAPED).to_string()
}
