//! A real `nats-server` with JetStream, on loopback.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub struct Nats {
    pub url: String,
    folder: PathBuf,
    flags: Vec<String>,
    child: Child,
}

impl Nats {
    pub fn start(folder: &Path) -> Self {
        Self::with_flags(folder, &[])
    }

    pub fn with_flags(folder: &Path, flags: &[&str]) -> Self {
        let (folder, flags): (_, Vec<String>) = (folder.join("nats"), flags.iter().map(|it| it.to_string()).collect());
        std::fs::create_dir_all(&folder).unwrap();
        // Below the ports that the system hands out, so that no other test's socket takes it during a restart.
        let started = (0..50).find_map(|_| launch(&folder, &fastrand::u16(10_000..30_000).to_string(), &flags));
        let (child, url) = started.unwrap();
        Self { url, folder, flags, child }
    }

    /// As an operator would: it gets to write what it holds.
    pub fn stop(&mut self) {
        self.signal(rustix::process::Signal::INT);
        self.child.wait().unwrap();
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn start_again(&mut self) {
        self.child = launch(&self.folder, self.url.rsplit(':').next().unwrap(), &self.flags).unwrap().0;
    }
}

/// `None` if the port is taken.
fn launch(folder: &Path, port: &str, flags: &[String]) -> Option<(Child, String)> {
    let program = which::which("nats-server").unwrap_or("/usr/sbin/nats-server".into());
    let mut command = Command::new(program);
    command.args(["-js", "-a", "127.0.0.1", "-p", port, "-sd", ".", "--ports_file_dir", "."]).args(flags);
    let mut child = command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        if folder.join(format!("nats-server_{}.ports", child.id())).exists() {
            return Some((child, format!("nats://127.0.0.1:{port}")));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    None
}

impl Drop for Nats {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
