//! The hosts that sandboxed commands connect to. The user's own proxy is a server of the test's, and alone knows
//! the names, so no request leaves this machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::*;
use crate::*;

/// A rig behind a proxy, the first line of each request that the proxy got, and its port.
fn behind_a_proxy() -> (Rig, Arc<Mutex<Vec<String>>>, u16) {
    let (mut rig, listener) = (Rig::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (port, seen) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<String>>>::default());
    ["http_proxy", "https_proxy"].iter().for_each(|name| rig.set(name, &format!("http://me:hunter2@127.0.0.1:{port}")));
    let log = seen.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let mut head = || lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>();
            let request = head();
            assert!(request.iter().any(|line| line.ends_with("Basic bWU6aHVudGVyMg==")), "{request:?}");
            log.lock().unwrap().push(request[0].clone());
            if request[0].starts_with("CONNECT") {
                write!(&stream, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                head();
            }
            write!(&stream, "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nPAGE\n").unwrap();
        }
    });
    (rig, seen, port)
}

fn shell(command: &str) -> Reply {
    call("run_shell", json!({"command": command}))
}

#[test]
fn each_host_passes_the_gate_and_goes_through_the_users_proxy() {
    let (rig, seen, _) = behind_a_proxy();
    let replies = [shell("curl -s http://a.test/x > page.txt"), say("ok")];
    let receipt = rig.task(replies, &[&ALLOW[..], &["--json"]].concat()).exits(0).json()["receipt"].take();
    assert_eq!((&receipt["hosts"], std::mem::take(&mut *seen.lock().unwrap()).len()), (&json!(["a.test"]), 1));

    let fetch = "curl -s http://a.test/x; curl -sp http://cdn.a.test/; curl -sp http://b.test/; echo $https_proxy";
    let run = |flags: &[&str], code: i32, reached: usize| {
        let ran = rig.task([shell(fetch), say("ok")], flags).exits(code);
        assert_eq!(std::mem::take(&mut *seen.lock().unwrap()).len(), reached, "{flags:?}");
        let result = rig.model.last().results().remove(0);
        assert_eq!(result.matches("PAGE").count(), reached, "{result}");
        (ran, result)
    };
    let (ran, result) = run(&["--allow", "run_shell", "--allow", "network(a.test)"], 3, 1);
    ran.says("--allow 'network(b.test)'");
    assert_has!(result, "refused the host cdn.a.test", "refused the host b.test");
    assert_lacks!(result, "hunter2");
    run(&["--allow", "run_shell", "--allow", "network(*.a.test)", "--allow", "network(B.test)"], 3, 2);
    run(&["--approval", "auto_allow", "--deny", "network(b.test)"], 0, 2);
    run(&ALLOW, 0, 3);
    assert_has!(rig.read(rig.home.join("safety/audit.jsonl")), r#""tool":"network","summary":"b.test","allowed":true"#);
    rig.settings("sandbox: {network: listed}");
    run(&["--approval", "auto_allow", "--allow", "network(a.test)"], 3, 1).0.says("sandbox.network is listed");

    rig.task(
        [call("web_fetch", json!({"url": "http://b.test/"})), say("ok")],
        &["--approval", "auto_allow", "--deny", "network(b.test)"],
    );
    assert_has!(rig.model.last().results()[0], "network(b.test) denies it");
}

#[test]
fn a_private_address_needs_a_rule_that_names_it() {
    let (rig, seen, _) = behind_a_proxy();
    let run = |rule: &str| {
        rig.task([shell("curl -s http://10.9.8.7/"), say("ok")], &["--approval", "auto_allow", "--allow", rule])
    };
    run("network").exits(3).says("private address");
    run("network(10.9.8.7)").exits(0);
    assert_eq!(*seen.lock().unwrap(), ["GET http://10.9.8.7/ HTTP/1.1"]);
}

#[test]
fn a_person_is_asked_once_for_a_host_and_can_save_the_rule() {
    let (rig, seen, _) = behind_a_proxy();
    rig.model.script([
        shell("curl -s http://a.test/ http://a.test/"),
        shell("curl -sp http://a.test/ http://b.test/"),
        say("over"),
    ]);
    let terminal = Terminal::open(&rig, "kongming run go");
    terminal.see("s runs all ordinary commands").enter("s").see("network: a.test").enter("a");
    terminal.see("network: b.test").enter("use the mirror").see("EXIT=0");
    assert_eq!(seen.lock().unwrap().len(), 3);
    assert_has!(rig.model.last().results()[1], "refused the host b.test", "use the mirror");
}

#[test]
fn nothing_goes_around_the_proxy() {
    for system in [System::AsItIs, System::Container] {
        let (mut rig, seen, port) = behind_a_proxy();
        rig.system = system;
        rig.set("all_proxy", &format!("socks5h://localhost:{port}"));
        ["http_proxy", "https_proxy"].iter().for_each(|name| rig.set(name, &unused_address()));
        // A socket that is bound to loopback sends nothing elsewhere, whatever address it is given.
        rig.put(
            "try.py",
            format!(
                r#"
import socket
for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
    s = socket.socket(socket.AF_INET, kind)
    print(s.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
    attempts = [
        lambda: s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b""),
        lambda: s.connect(("127.0.0.1", {port})),
        lambda: s.sendto(b"x", ("127.0.0.1", {port})),
        lambda: s.sendmsg([b"x"], [], 0, ("127.0.0.1", {port})),
    ]
    for attempt in attempts:
        try:
            attempt()
        except OSError as error:
            print(error.strerror)
"#
            ),
        );
        let result = rig.tool(
            "run_shell",
            json!({"command": format!("python3 try.py; curl -s --noproxy '' -x $http_proxy http://127.0.0.1:{port}/")}),
        );
        let counts = ["b'lo", "not permitted", "Network is unreachable"].map(|text| result.matches(text).count());
        assert_eq!(counts, [2, 2, 6], "{result}");
        assert_has!(result, "leads around the gate");
        assert_eq!(*seen.lock().unwrap(), [""; 0]);
    }
}

#[test]
fn a_server_that_the_session_started_can_be_read_and_another_cannot() {
    let rig = Rig::new();
    rig.put("page.txt", "SERVED");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let page = format!("http://127.0.0.1:{port}/page.txt");
    let results = rig.results([
        call("run_shell", json!({"command": format!("python3 -m http.server {port}"), "background": true})),
        shell(&format!("curl -s --retry 20 --retry-delay 1 --retry-connrefused {page}")),
        call("web_fetch", json!({"url": page})),
    ]);
    assert_eq!(results[1], "SERVED");
    assert_has!(results[2], "SERVED");
    rig.task([call("web_fetch", json!({"url": rig.model.url})), say("ok")], &ALLOW).exits(3).says("private address");
}
