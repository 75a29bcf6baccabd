//! Moves git objects between machines, as packs in the object store.

use tokio::task::spawn_blocking;

use super::workspace::MAX_MIB;
use crate::system::fs::read_file;
use crate::system::net::nats::Blobs;
use crate::system::process::Git;
use crate::system::text::sha256;

/// Stores the objects that `revisions` selects, which has one argument of `git rev-list` on each line. Returns the name
/// of their pack.
pub async fn send(git: &Git, revisions: String, blobs: &Blobs) -> anyhow::Result<String> {
    let (git, name) = (git.clone(), format!("pack-{}", sha256(&revisions)));
    if !blobs.has(&name).await {
        blobs.put(&name, &spawn_blocking(move || pack(&git, revisions)).await??).await?;
    }
    Ok(name)
}

/// Git writes a pack among its objects and then renames it, so the folder for it has to be on that file system.
fn pack(git: &Git, revisions: String) -> anyhow::Result<Vec<u8>> {
    let folder = tempfile::tempdir_in(git.run(["rev-parse", "--absolute-git-dir"])?)?;
    let base = folder.path().join("p");
    let name = git.run_with_input(["pack-objects".as_ref(), "-q".as_ref(), "--revs".as_ref(), &*base], revisions)?;
    Ok(read_file(&folder.path().join(format!("p-{name}.pack")), MAX_MIB)?)
}

pub async fn fetch(git: &Git, name: &str, blobs: &Blobs) -> anyhow::Result<()> {
    let (git, bytes) = (git.clone(), blobs.get(name).await?);
    Ok(spawn_blocking(move || git.run_with_input(["index-pack", "--stdin"], bytes)).await?.map(drop)?)
}
