//! A member's view of the machine, built by bubblewrap from nothing: the system's programs, the team's
//! base and their own folder. It has no other file, process or variable, and a network of its own.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::folders::Folders;
use super::network::PROXY_PORT;
use crate::config::{Config, ConfigError, Relay};
use crate::system::net::proxy::Proxy;

const SYSTEM_FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store";
/// Members see only these entries of /etc, because it also holds secrets.
const ETC_ENTRIES: &str = "alternatives ca-certificates fonts group hosts ld.so.cache ld.so.conf ld.so.conf.d localtime \
    mime.types nsswitch.conf passwd pki/ca-trust pki/tls/certs resolv.conf ssl/certs ssl/openssl.cnf terminfo timezone";
const PASSED_VARIABLES: [&str; 3] = ["LANG", "LC_ALL", "TZ"];
const PROGRAM: &str = "/run/bin/kongming";

pub struct Sandbox {
    bwrap: PathBuf,
    program: PathBuf,
    readable: Vec<PathBuf>,
    base: PathBuf,
}

impl Sandbox {
    /// Checks that the sandbox works and shows nothing private. `sockets` is the folder of all members' sockets.
    pub async fn probe(config: &Config, folders: &Folders, sockets: &Path) -> Result<Self, ConfigError> {
        let unusable = |why: &dyn std::fmt::Display| {
            let fix = "It takes Linux, the package bubblewrap, and user namespaces, which a container may forbid";
            ConfigError(format!("a team needs a working sandbox, and {why}. {fix}."))
        };
        let bwrap = which::which("bwrap").map_err(|_| unusable(&"bwrap is not installed"))?;
        let program = std::env::current_exe().map_err(|error| unusable(&error))?;
        let team = &config.settings.team;
        let mut readable: Vec<PathBuf> = SYSTEM_FOLDERS.split(' ').map(PathBuf::from).collect();
        readable.extend(ETC_ENTRIES.split_whitespace().map(|name| Path::new("/etc").join(name)));
        readable.extend(team.readable.iter().map(|folder| config.home.expand(folder)));
        let real = |path: &Path| crate::system::fs::resolve(path, &config.cwd, &config.home.user);
        let private = [&config.home.root, &folders.root, &config.env.file, sockets, Path::new("/proc")];
        for private in private.into_iter().chain(config.layers.files()).map(real) {
            let exposes = |shown: &&PathBuf| private.starts_with(real(shown)) || real(shown).starts_with(&private);
            if let Some(shown) = readable.iter().find(exposes) {
                let shown = shown.display();
                let private = private.display();
                return Err(ConfigError(format!(
                    "members can read {shown}, and so would see into {private}. Move that, or change team.readable."
                )));
            }
        }
        let sandbox = Self { bwrap, program, readable, base: folders.base() };
        let trial = sandbox.command("trial", [sockets; 2], sockets).arg("--version").output().await;
        match trial.map_err(|error| unusable(&error))? {
            output if output.status.success() => Ok(sandbox),
            output => Err(unusable(&format!("it failed: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        }
    }

    /// Runs kongming with `folder` as the home of `name`, and `temporary` as its `/tmp`.
    pub fn command(&self, name: &str, [folder, temporary]: [&Path; 2], relay: &Path) -> Command {
        let home = format!("/home/{name}");
        let mut command = Command::new(&self.bwrap);
        command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
        command.args(["--proc", "/proc", "--dev", "/dev", "--bind"]).arg(temporary).arg("/tmp");
        for folder in &self.readable {
            command.arg("--ro-bind-try").args([folder, folder]);
        }
        command.arg("--ro-bind").arg(&self.program).arg(PROGRAM);
        command.arg("--ro-bind").arg(&self.base).arg("/base");
        command.arg("--ro-bind").arg(relay).arg("/run/kongming");
        command.arg("--bind").arg(folder).args([&home, "--chdir", &home, "--", PROGRAM]);

        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_mounted = |folder: &PathBuf| self.readable.iter().any(|shown| folder.starts_with(shown));
        let standard = ["/run/bin", "/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from);
        let path = std::env::join_paths(std::env::split_paths(&path).filter(is_mounted).chain(standard));
        command.env_clear().env("PATH", path.unwrap_or_default());
        command.envs([
            ("HOME", &*home),
            ("USER", name),
            ("KONGMING_BASE", "/base"),
            (Relay::VARIABLE, "/run/kongming"),
        ]);
        command.envs(PASSED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // The options for Java start with the server's own, which may hold a password.
        let proxy = Proxy::variables_for(PROXY_PORT).into_iter();
        command.envs(proxy.filter(|(name, _)| !name.ends_with("_OPTS")));
        command.kill_on_drop(true);
        command
    }
}
