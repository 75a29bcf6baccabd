//! A session that works in a worktree of its own.

use tokio_util::sync::CancellationToken;

use super::{Branch, Worktree};
use crate::config::{Config, ConfigError, Overrides};
use crate::kernel::{SecretFilter, SessionId};

/// Moves the configuration to the session's worktree, if it has one or is to get one. Returns the worktree, which
/// counts as in use until it is dropped, and a notice for the user.
pub fn enter(
    config: &mut Config,
    session_id: &SessionId,
    secret_filter: impl FnOnce(&Config) -> SecretFilter,
) -> Result<Option<(Worktree, String)>, ConfigError> {
    let unusable = |why: anyhow::Error| ConfigError(format!("{why:#}."));
    let mut tree = match Worktree::of(&config.home, session_id).map_err(unusable)? {
        Some(tree) => tree,
        None if config.overrides.wants_worktree => {
            let cancel = CancellationToken::new();
            Worktree::create(config, session_id, Branch::Own, &secret_filter(config), &cancel).map_err(unusable)?
        }
        None => return Ok(None),
    };
    if !tree.is_complete() {
        return Err(ConfigError(format!(
            "the worktree of the session {session_id} is gone from {}. To go on in the workspace, run `kongming worktree remove {session_id}`.",
            tree.root.display()
        )));
    }

    if tree.workspace != config.workspace {
        *config = Config::load(&Overrides { workdir: Some(tree.workspace.clone()), ..config.overrides.clone() })?;
    }
    config.move_to_worktree(&tree.root);
    tree.mark_in_use().map_err(|why| unusable(why.into()))?;
    let notice = config.words().fill("worktree.entered", &[&config.home.show(&tree.root), session_id]);
    Ok(Some((tree, notice)))
}

/// Removes the worktree if it holds no work. Otherwise it returns a notice that says how to merge that work.
pub fn leave(config: &Config) -> Option<String> {
    let tree = Worktree::in_use(config)?;
    if tree.has_work().is_ok_and(|has_work| !has_work) {
        tree.remove();
        return None;
    }
    Some(config.words().fill("worktree.kept", &[&config.home.show(&tree.root), &tree.session_id]))
}

impl Worktree {
    /// The worktree that this configuration works in. After `/new`, it is still that of the first session.
    pub fn in_use(config: &Config) -> Option<Self> {
        let name = config.overrides.worktree.as_ref()?.parent()?.file_name()?;
        Self::of(&config.home, &name.to_str()?.parse().ok()?).ok()?
    }
}
