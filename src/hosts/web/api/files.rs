//! The routes for the files in a thread's folder. They serve no file outside that folder, and no secret file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, Query};
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::task::spawn_blocking;
use tokio_util::io::{ReaderStream, SyncIoBridge};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::threads::RequestedThread;
use crate::agent::{Attacher, Safeguards};
use crate::config::Config;
use crate::features::support::http::{ApiError, ApiResult, JsonResult, percent_encode};
use crate::hosts::web::view::Threads;
use crate::kernel::{Part, SecretFilter};
use crate::system::fs::{numbered, open_regular, read_file, resolve, walker};
use crate::system::platform;
use crate::system::text::{clip, estimate_tokens, is_binary};

const MAX_LISTED: usize = 2000;
const MAX_TEXT_MIB: u64 = 2;
const MAX_ZIPPED_FILES: usize = 20_000;
const MAX_ZIPPED_GIB: u64 = 2;
const CHUNK_BYTES: usize = 64 << 10;
const UPLOADS: &str = "uploads";

/// The file or folder that a request's `path` names, once it is known to be one that may be served.
pub struct RequestedPath {
    config: Config,
    is_secret: SecretFilter,
    /// Its symbolic links have been resolved.
    path: PathBuf,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PathQuery {
    /// A path in the thread's folder. By default, it is that folder itself.
    #[serde(default)]
    path: PathBuf,
    /// A folder that the file has to be in, and not hidden in. A preview sends its own.
    site: Option<PathBuf>,
}

impl FromRequestParts<Arc<Threads>> for RequestedPath {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, threads: &Arc<Threads>) -> ApiResult<Self> {
        let RequestedThread(thread) = RequestedThread::from_request_parts(parts, threads).await?;
        let config = thread.conversation.current_choices()?.load(threads.config())?;
        let Query(PathQuery { path, site }) =
            Query::try_from_uri(&parts.uri).map_err(|why| ApiError::bad_request(why.body_text()))?;
        let is_secret = Safeguards::secret_filter(&config);
        let root = Self { path: config.cwd.clone(), config, is_secret };
        let path = root.resolve_allowed(&path)?;
        if let Some(site) = site {
            let is_visible = |inner: &Path| inner.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
            if !path.strip_prefix(root.resolve_allowed(&site)?).is_ok_and(is_visible) {
                return Err(ApiError::forbidden("that is hidden, or lies outside the site."));
            }
        }
        Ok(Self { path, ..root })
    }
}

#[cfg(test)]
impl crate::features::support::openapi::Input for RequestedPath {}

impl RequestedPath {
    /// Resolves a path against the thread's folder, and refuses one that may not be served.
    fn resolve_allowed(&self, path: &Path) -> ApiResult<PathBuf> {
        let Config { cwd, home, .. } = &self.config;
        if platform::is_foreign(&platform::absolute(path, cwd), cwd) || platform::why_no_file(path).is_some() {
            return Err(ApiError::forbidden("that lies outside the thread's folder."));
        }
        let joined = path.iter().fold(cwd.clone(), |folder, name| self.join_listed(&folder, name));
        let real = resolve(&joined, cwd, &home.user);
        let Ok(inner) = real.strip_prefix(cwd) else {
            return Err(ApiError::forbidden("that lies outside the thread's folder."));
        };
        if inner.iter().any(|part| part == ".git") {
            return Err(ApiError::forbidden("git's own records are not served."));
        }
        if (self.is_secret)(&real) {
            return Err(ApiError::forbidden("it is secret, or a rule denies reading it."));
        }
        Ok(real)
    }

    /// A name that is not UTF-8 is requested in the decoded form in which it was listed, so this looks for that too.
    fn join_listed(&self, folder: &Path, name: &OsStr) -> PathBuf {
        let exact = folder.join(name);
        if exact.symlink_metadata().is_ok() {
            return exact;
        }
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        entries.find(|entry| *self.decode_name(&entry.file_name()) == *name).map_or(exact, |entry| entry.path())
    }

    fn decode_name(&self, name: &OsStr) -> String {
        name.to_str().map_or_else(|| self.config.settings.text.decoder.decode(name.as_encoded_bytes()), str::to_owned)
    }

    fn cannot_read(&self) -> String {
        format!("cannot read {}", self.config.home.show(&self.path))
    }

    fn attachment(&self, suffix: &str, body: Body) -> Response {
        let name = percent_encode(&self.decode_name(self.path.file_name().unwrap_or_default()));
        let disposition = format!("attachment; filename*=UTF-8''{name}{suffix}");
        ([(header::CONTENT_DISPOSITION, disposition)], body).into_response()
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FolderListing {
    entries: Vec<FileEntry>,
    /// Whether the folder has more entries than are listed.
    is_cut: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FileEntry {
    name: String,
    is_folder: bool,
    bytes: u64,
    modified_ms: i64,
}

/// Lists up to 2000 entries of a folder within the thread's folder.
pub async fn list(requested: RequestedPath) -> JsonResult<FolderListing> {
    let read = move || {
        let folder = requested.path.read_dir().with_context(|| requested.cannot_read())?;
        let found: Vec<_> = folder.flatten().take(MAX_LISTED + 1).collect();
        let mut entries = Vec::new();
        for entry in &found {
            let Ok(path) = requested.resolve_allowed(&entry.path()) else { continue };
            let Ok(metadata) = path.metadata() else { continue };
            entries.push(FileEntry {
                name: requested.decode_name(&entry.file_name()),
                is_folder: metadata.is_dir(),
                bytes: metadata.len(),
                modified_ms: crate::system::fs::modified_time(&metadata)[0].saturating_mul(1000),
            });
        }
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_ascii_lowercase()));
        Ok(Json(FolderListing { entries, is_cut: found.len() > MAX_LISTED }))
    };
    spawn_blocking(read).await?
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileText {
    text: String,
}

/// Gives a text file of up to 2 MiB, decoded.
pub async fn text(requested: RequestedPath) -> JsonResult<FileText> {
    let read = move || {
        let bytes = read_file(&requested.path, MAX_TEXT_MIB).with_context(|| requested.cannot_read())?;
        if is_binary(&bytes) {
            return Err(ApiError::bad_request("it is not text. Download it."));
        }
        Ok(Json(FileText { text: requested.config.settings.text.decoder.decode(&bytes) }))
    };
    spawn_blocking(read).await?
}

/// Gives a file as an attachment.
pub async fn download(requested: RequestedPath) -> ApiResult<Response> {
    let file = tokio::fs::File::from_std(open_regular(&requested.path).with_context(|| requested.cannot_read())?);
    Ok(requested.attachment("", Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES))))
}

/// Gives a folder as a zip of up to 20000 files and 2 GiB.
pub async fn zip(requested: RequestedPath) -> ApiResult<Response> {
    let (files, requested) = spawn_blocking(move || (files_to_zip(&requested), requested)).await?;
    let files = files?;
    let (reader, writer) = tokio::io::duplex(CHUNK_BYTES);
    let writer = SyncIoBridge::new(writer);
    let packing = spawn_blocking(move || pack(&files, BufWriter::with_capacity(CHUNK_BYTES, writer)));
    // A failure breaks the download, so that half an archive is not mistaken for a whole one.
    let result = stream::once(async { packing.await?.map(|()| bytes::Bytes::new()) });
    let archive = ReaderStream::with_capacity(reader, CHUNK_BYTES).chain(result);
    Ok(requested.attachment(".zip", Body::from_stream(archive)))
}

/// Returns the files by the names that they get in the archive.
fn files_to_zip(requested: &RequestedPath) -> ApiResult<BTreeMap<String, PathBuf>> {
    requested.path.metadata().with_context(|| requested.cannot_read())?;
    let parent = requested.path.parent().unwrap_or(&requested.path);
    let mut files = BTreeMap::new();
    let mut bytes = 0;
    for entry in walker(&requested.path).standard_filters(false).build() {
        let entry = entry.with_context(|| requested.cannot_read())?;
        if let Ok(metadata) = entry.metadata()
            && metadata.is_file()
            && !(requested.is_secret)(entry.path())
        {
            bytes += metadata.len();
            let parts = entry.path().strip_prefix(parent).into_iter().flatten().map(|part| requested.decode_name(part));
            let name = numbered(&parts.collect::<Vec<_>>().join("/")).find(|name| !files.contains_key(name));
            files.insert(name.unwrap_or_default(), entry.into_path());
        }
        if files.len() > MAX_ZIPPED_FILES || bytes > MAX_ZIPPED_GIB << 30 {
            let limit = format!("{MAX_ZIPPED_FILES} files and {MAX_ZIPPED_GIB} GiB");
            return Err(ApiError::bad_request(format!("a zip holds at most {limit}. Choose a smaller folder.")));
        }
    }
    Ok(files)
}

fn pack(files: &BTreeMap<String, PathBuf>, writer: impl Write) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(writer);
    for (name, path) in files {
        let mut file = open_regular(path)?;
        let options = SimpleFileOptions::default().unix_permissions(platform::mode(&file.metadata()?));
        archive.start_file(name, options)?;
        io::copy(&mut file, &mut archive)?;
    }
    archive.finish()?.flush()
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UploadQuery {
    name: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Upload {
    /// What to add to a message in order to mention the file.
    mention: String,
    path: String,
}

/// Stores a file under `uploads/`.
///
/// The file appears only once it is complete, and never replaces another.
pub async fn upload(requested: RequestedPath, Query(query): Query<UploadQuery>, body: Body) -> JsonResult<Upload> {
    let name = query.name.rsplit(['/', '\\']).next().unwrap_or_default();
    let name =
        name.replace(|c: char| c.is_control() || c == '"' || (platform::IS_WINDOWS && ":*?<>|".contains(c)), "_");
    let name = name.trim();
    let (stem, extension) = name.split_at(name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len()));
    if stem.trim_matches('.').is_empty() {
        return Err(ApiError::bad_request("an upload needs a file's name."));
    }
    let folder = requested.resolve_allowed(UPLOADS.as_ref())?;
    let cannot_write = || format!("cannot write in {}", requested.config.home.show(&folder));
    std::fs::create_dir_all(&folder).with_context(cannot_write)?;
    let (file, mut temporary) = tempfile::NamedTempFile::new_in(&folder).with_context(cannot_write)?.into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| ApiError::too_large(requested.config.settings.web.max_upload_mib))?;
        file.write_all(&chunk).await.with_context(cannot_write)?;
    }
    file.flush().await.with_context(cannot_write)?;
    let file = file.into_std().await;
    spawn_blocking(move || platform::sync(&file)).await?.with_context(cannot_write)?;
    for name in numbered(clip(stem, 200)).map(|stem| stem + clip(extension, 30)) {
        let real = folder.join(&name);
        match temporary.persist_noclobber(&real) {
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => temporary = taken.path,
            Err(failure) => return Err(anyhow::Error::from(failure.error).context(cannot_write()).into()),
            Ok(()) => {
                let path = format!("{UPLOADS}/{name}");
                let prefix = if spawn_blocking(move || is_attachable(requested, &real)).await? { "@" } else { "" };
                return Ok(Json(Upload { mention: format!("{prefix}\"{path}\""), path }));
            }
        }
    }
    Err(ApiError::bad_request("too many uploads have that name. Choose another."))
}

/// Whether the model can take the file in a message. Any other file is only named, for the agent's tools to read.
fn is_attachable(RequestedPath { config, is_secret, .. }: RequestedPath, file: &Path) -> bool {
    let Ok(model) = config.model() else { return false };
    match Attacher::new(&config, &model, is_secret).attach(file, &Default::default()).as_deref() {
        Ok([Part::Text { text, .. }, ..]) => estimate_tokens(text.as_bytes()) < model.preset.window() / 4,
        other => other.is_ok(),
    }
}
