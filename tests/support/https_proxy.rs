//! An HTTPS proxy with a self-signed certificate, in front of a port on loopback.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use super::Running;

const PROXY: &str = r#"
const files = require("node:fs"), identity = { key: files.readFileSync("proxy.key"), cert: files.readFileSync("proxy.pem") };
const server = require("node:tls").createServer(identity, (near) => {
  const far = require("node:net").connect(process.argv[1], "127.0.0.1");
  for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => to.destroy()).pipe(to);
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"#;

pub struct HttpsProxy {
    pub port: u16,
    _process: Running,
}

impl HttpsProxy {
    pub fn to(target: u16, folder: &Path) -> Self {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy \
            -keyout proxy.key -out proxy.pem";
        let made = Command::new("openssl").args(request.split_whitespace()).current_dir(folder).output().unwrap();
        assert!(made.status.success());
        let mut node = Command::new("node");
        node.args(["-e", PROXY, &target.to_string()]).current_dir(folder).stdout(Stdio::piped());
        let mut process = Running(node.spawn().unwrap());
        let port = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { port: port.parse().unwrap(), _process: process }
    }
}

/// A free port below those that the system hands out, so that no other test's socket takes it before it is used.
pub fn free_port() -> u16 {
    let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..30_000)).find(is_free).unwrap()
}
