//! The files in a thread's folder. None outside it is served, and no secret one.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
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
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::task::spawn_blocking;
use tokio_util::io::{ReaderStream, SyncIoBridge};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::threads::Named;
use crate::agent::{Attacher, Safeguards};
use crate::config::Config;
use crate::features::support::http::{Answer, ApiError};
use crate::hosts::web::encoded;
use crate::hosts::web::view::Threads;
use crate::kernel::{Part, SecretFilter};
use crate::system::fs::{numbered, open_regular, read_file, resolve, walker};
use crate::system::text::{clip, estimate_tokens, is_binary};

const MAX_LISTED: usize = 2000;
const MAX_TEXT_MIB: u64 = 2;
const MAX_ZIPPED_FILES: usize = 20_000;
const MAX_ZIPPED_GIB: u64 = 2;
const CHUNK_BYTES: usize = 64 << 10;
const UPLOADS: &str = "uploads";

/// What the query's `path` names.
pub struct Place {
    config: Config,
    is_secret: SecretFilter,
    /// With no links in it.
    path: PathBuf,
}

#[derive(Deserialize)]
struct Asked {
    #[serde(default)]
    path: PathBuf,
    /// The folder of a preview.
    site: Option<PathBuf>,
}

impl FromRequestParts<Arc<Threads>> for Place {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, threads: &Arc<Threads>) -> Answer<Self> {
        let config = Named::from_request_parts(parts, threads)
            .await?
            .0
            .conversation
            .current_choices()?
            .load(threads.config())?;
        let Query(Asked { path, site }) =
            Query::try_from_uri(&parts.uri).map_err(|why| ApiError::refused(why.body_text()))?;
        let is_secret = Safeguards::secret_filter(&config);
        let top = Self { path: config.cwd.clone(), config, is_secret };
        let path = top.allowed(&path)?;
        let is_shown = |inner: &Path| inner.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
        if site
            .map(|site| top.allowed(&site))
            .transpose()?
            .is_some_and(|site| !path.strip_prefix(site).is_ok_and(is_shown))
        {
            return Err(ApiError::forbidden("that is hidden, or lies outside the site."));
        }
        Ok(Self { path, ..top })
    }
}

impl Place {
    fn allowed(&self, path: &Path) -> Answer<PathBuf> {
        let Config { cwd, home, .. } = &self.config;
        // A name that is not UTF-8 is asked for as it was listed.
        let find = |folder: PathBuf, part: &OsStr| {
            let mut names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
            let is_there = folder.join(part).symlink_metadata().is_ok();
            let listed = if is_there { None } else { names.find(|name| *self.readable(name) == *part) };
            folder.join(listed.as_deref().unwrap_or(part))
        };
        match resolve(&path.iter().fold(cwd.clone(), find), cwd, &home.user) {
            real if real.strip_prefix(cwd).is_ok_and(|inner| inner.iter().any(|part| part == ".git")) => {
                Err(ApiError::forbidden("git's own records are not served."))
            }
            real if !real.starts_with(cwd) => Err(ApiError::forbidden("that lies outside the thread's folder.")),
            real if (self.is_secret)(&real) => Err(ApiError::forbidden("it is secret, or a rule denies reading it.")),
            real => Ok(real),
        }
    }

    fn readable(&self, name: &OsStr) -> String {
        name.to_str().map_or_else(|| self.config.settings.text.decoder.decode(name.as_encoded_bytes()), str::to_owned)
    }

    fn unreadable(&self) -> String {
        format!("cannot read {}", self.config.home.show(&self.path))
    }

    fn attachment(&self, ending: &str, body: Body) -> Response {
        let name = encoded(&self.readable(self.path.file_name().unwrap_or_default()));
        let disposition = format!("attachment; filename*=UTF-8''{name}{ending}");
        ([(header::CONTENT_DISPOSITION, disposition)], body).into_response()
    }
}

pub async fn list(place: Place) -> Answer {
    let read = move || {
        let mut entries = Vec::new();
        for entry in place.path.read_dir().with_context(|| place.unreadable())?.flatten().take(MAX_LISTED + 1) {
            let facts = place.allowed(&entry.path()).ok().and_then(|path| path.metadata().ok());
            entries.push(facts.map(|facts| (place.readable(&entry.file_name()), facts)));
        }
        let (is_cut, mut entries) = (entries.len() > MAX_LISTED, entries.into_iter().flatten().collect::<Vec<_>>());
        entries.sort_by_cached_key(|(name, facts)| (!facts.is_dir(), name.to_ascii_lowercase()));
        let entries = entries.iter().map(|(name, facts)| {
            json!({"name": name, "is_folder": facts.is_dir(), "bytes": facts.len(),
                "modified_ms": facts.mtime().saturating_mul(1000)})
        });
        Ok(Json(json!({"entries": entries.collect::<Value>(), "is_cut": is_cut})))
    };
    spawn_blocking(read).await?
}

pub async fn text(place: Place) -> Answer {
    let read = move || {
        let bytes = read_file(&place.path, MAX_TEXT_MIB).with_context(|| place.unreadable())?;
        if is_binary(&bytes) {
            return Err(ApiError::refused("it is not text. Download it."));
        }
        Ok(Json(json!({"text": place.config.settings.text.decoder.decode(&bytes)})))
    };
    spawn_blocking(read).await?
}

pub async fn download(place: Place) -> Answer<Response> {
    let file = tokio::fs::File::from_std(open_regular(&place.path).with_context(|| place.unreadable())?);
    Ok(place.attachment("", Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES))))
}

pub async fn zip(place: Place) -> Answer<Response> {
    let (files, place) = spawn_blocking(move || (gather(&place), place)).await?;
    let (files, (reader, writer)) = (files?, tokio::io::duplex(CHUNK_BYTES));
    let writer = SyncIoBridge::new(writer);
    let packing = spawn_blocking(move || pack(&files, BufWriter::with_capacity(CHUNK_BYTES, writer)));
    // A failure breaks the download, so that half an archive does not pass for a whole one.
    let verdict = stream::once(async { packing.await?.map(|()| bytes::Bytes::new()) });
    Ok(place.attachment(".zip", Body::from_stream(ReaderStream::with_capacity(reader, CHUNK_BYTES).chain(verdict))))
}

/// By their names in the archive.
fn gather(place: &Place) -> Answer<BTreeMap<String, PathBuf>> {
    place.path.metadata().with_context(|| place.unreadable())?;
    let (mut files, mut bytes, top) = (BTreeMap::new(), 0, place.path.parent().unwrap_or(&place.path));
    for entry in walker(&place.path).standard_filters(false).build() {
        let entry = entry.with_context(|| place.unreadable())?;
        if let Some(facts) = entry.metadata().ok().filter(|facts| facts.is_file() && !(place.is_secret)(entry.path())) {
            bytes += facts.len();
            let parts = entry.path().strip_prefix(top).into_iter().flatten().map(|part| place.readable(part));
            let name = numbered(&parts.collect::<Vec<_>>().join("/")).find(|name| !files.contains_key(name));
            files.insert(name.unwrap_or_default(), entry.into_path());
        }
        if files.len() > MAX_ZIPPED_FILES || bytes > MAX_ZIPPED_GIB << 30 {
            let limit = format!("{MAX_ZIPPED_FILES} files and {MAX_ZIPPED_GIB} GiB");
            return Err(ApiError::refused(format!("a zip holds at most {limit}. Choose a smaller folder.")));
        }
    }
    Ok(files)
}

fn pack(files: &BTreeMap<String, PathBuf>, writer: impl Write) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(writer);
    for (name, path) in files {
        let mut file = open_regular(path)?;
        let options = SimpleFileOptions::default().unix_permissions(file.metadata()?.permissions().mode());
        archive.start_file(name, options)?;
        io::copy(&mut file, &mut archive)?;
    }
    archive.finish()?.flush()
}

#[derive(Deserialize)]
pub struct Upload {
    name: String,
}

/// It appears whole, and never in the place of another file.
pub async fn upload(place: Place, Query(Upload { name }): Query<Upload>, body: Body) -> Answer {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().replace(|c: char| c.is_control() || c == '"', "_");
    let (stem, ending) =
        name.trim().split_at(name.trim().rfind('.').filter(|dot| *dot > 0).unwrap_or(name.trim().len()));
    if stem.trim_matches('.').is_empty() {
        return Err(ApiError::refused("an upload needs a file's name."));
    }
    let folder = place.allowed(UPLOADS.as_ref())?;
    let unwritable = || format!("cannot write in {}", place.config.home.show(&folder));
    let draft = std::fs::create_dir_all(&folder).and_then(|()| tempfile::NamedTempFile::new_in(&folder));
    let (file, mut draft) = draft.with_context(unwritable)?.into_parts();
    let (mut file, mut chunks) = (tokio::fs::File::from_std(file), body.into_data_stream());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| ApiError::too_large(place.config.settings.web.max_upload_mib))?;
        file.write_all(&chunk).await.with_context(unwritable)?;
    }
    file.flush().await.and(file.sync_data().await).with_context(unwritable)?;
    for name in numbered(clip(stem, 200)).map(|stem| stem + clip(ending, 30)) {
        match draft.persist_noclobber(folder.join(&name)) {
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.path,
            Err(failure) => return Err(anyhow::Error::from(failure.error).context(unwritable()).into()),
            Ok(()) => {
                let (path, real) = (format!("{UPLOADS}/{name}"), folder.join(name));
                let mark = if spawn_blocking(move || is_attachable(place, &real)).await? { "@" } else { "" };
                return Ok(Json(json!({"mention": format!("{mark}\"{path}\""), "path": path})));
            }
        }
    }
    Err(ApiError::refused("too many uploads have that name. Choose another."))
}

/// Any other file is only named, for the agent's tools.
fn is_attachable(Place { config, is_secret, .. }: Place, file: &Path) -> bool {
    config.model().is_ok_and(|model| {
        match Attacher::new(&config, &model, is_secret).attach(file, &Default::default()) {
            Ok(Part::Text { text, .. }) => estimate_tokens(text.as_bytes()) < model.preset.window() / 4,
            other => other.is_ok(),
        }
    })
}
