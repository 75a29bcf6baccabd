//! A real Chromium, driven through chromedriver, and a network between it and a server that a test can break.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::wait_for;

pub const ENTER: &str = "\u{e007}";
/// WebDriver's name for the id of an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: [&str; 8] = [
    "--headless",
    "--no-sandbox",
    "--no-proxy-server",
    "--disable-dev-shm-usage",
    "--ignore-certificate-errors",
    "--host-resolver-rules=MAP *.example.org 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--accept-lang=en",
    "--window-size=1280,900",
];

/// Several browsers at once would starve a small machine.
static TURN: Mutex<()> = Mutex::new(());

pub struct Browser {
    driver: Child,
    client: ureq::Agent,
    /// Where its commands go.
    url: String,
    _home: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

fn listen(command: &mut Command) -> Option<(Child, String)> {
    let mut driver = command.spawn().expect("the browser tests need chromium and chromedriver");
    let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
    let Some(port) = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))) else {
        driver.wait().unwrap();
        return None;
    };
    std::thread::spawn(|| lines.count());
    Some((driver, format!("http://127.0.0.1:{port}/session")))
}

impl Browser {
    pub fn start() -> Self {
        let (turn, home) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), tempfile::tempdir().unwrap());
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("HOME", home.path()).env("TMPDIR", home.path()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        // It gives up if the port that it got for IPv6 is taken for IPv4.
        let (driver, url) = wait_for("chromedriver to listen", || listen(&mut command));
        let client = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut browser = Self { driver, client, url, _home: home, _turn: turn };
        let wanted = json!({"goog:chromeOptions": {"args": FLAGS}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = browser.ask("", json!({"capabilities": {"alwaysMatch": wanted}})).unwrap();
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn ask(&self, path: &str, body: Value) -> Result<Value, Value> {
        let request = self.client.post(format!("{}{path}", self.url)).content_type("application/json");
        let mut response = request.send(body.to_string()).unwrap();
        let value = serde_json::from_reader::<_, Value>(response.body_mut().as_reader()).unwrap()["value"].take();
        if response.status().is_success() { Ok(value) } else { Err(value) }
    }

    pub fn open(&self, url: &str) {
        self.ask("/url", json!({"url": url})).unwrap();
    }

    pub fn reload(&self) {
        self.ask("/refresh", json!({})).unwrap();
    }

    /// The value of a JavaScript expression.
    pub fn eval(&self, expression: &str) -> Value {
        self.try_eval(expression).unwrap()
    }

    /// `None` if it throws, or its frame has gone.
    pub fn try_eval(&self, expression: &str) -> Option<Value> {
        self.ask("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).ok()
    }

    /// Waits until the elements that match have exactly these texts.
    #[track_caller]
    #[allow(clippy::print_stderr, reason = "a test that fails shows what it saw")]
    pub fn sees(&self, selector: &str, texts: &[&str]) {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map(it => (it.value ?? it.textContent).trim())";
        let mut last = None;
        wait_for(&format!("{texts:?} in {selector}"), || {
            let seen = self.ask("/execute/sync", json!({"script": script, "args": [selector]})).ok()?;
            if last.replace(seen.clone()).as_ref() != Some(&seen) {
                eprintln!("{selector}: {seen}");
            }
            (seen == json!(texts)).then_some(())
        });
    }

    /// Tries until the element is there, and takes it.
    #[track_caller]
    fn act(&self, xpath: &str, act: impl Fn(Value) -> Result<Value, Value>) {
        wait_for(xpath, || self.ask("/element", json!({"using": "xpath", "value": xpath})).and_then(&act).ok());
    }

    /// Presses the button or link that has this label, or has it as a part. A pointer could miss one that moves.
    #[track_caller]
    pub fn click(&self, label: &str) {
        let script = "const [it] = arguments; if (it.checkVisibility() && !it.disabled) it.click(); else throw 0";
        let xpath = format!("(//button|//a)[@aria-label='{label}' or .//text()='{label}']");
        self.act(&xpath, |found| self.ask("/execute/sync", json!({"script": script, "args": [found]})));
    }

    /// Types into the field of this label.
    #[track_caller]
    pub fn write(&self, label: &str, keys: &str) {
        let path = |found: Value| format!("/element/{}/value", found[ELEMENT].as_str().unwrap());
        let xpath = format!("//*[@aria-label='{label}']|//label[span='{label}']/input");
        self.act(&xpath, |found| self.ask(&path(found), json!({"text": keys})));
    }

    /// What follows happens inside the page's frame.
    #[track_caller]
    pub fn enter_frame(&self) {
        self.act("//iframe", |found| self.ask("/frame", json!({"id": found})));
    }

    /// What follows happens in the tab that was opened at this place in order, which it waits for.
    pub fn enter_tab(&self, place: usize) {
        let handle = wait_for("the tab", || {
            let mut response = self.client.get(format!("{}/window/handles", self.url)).call().unwrap();
            serde_json::from_reader::<_, Value>(response.body_mut().as_reader()).unwrap()["value"].get(place).cloned()
        });
        self.ask("/window", json!({"handle": handle})).unwrap();
    }

    pub fn leave_frame(&self) {
        self.ask("/frame", json!({"id": null})).unwrap();
    }

    /// What the pages have thrown, or their security policy has refused. A previewed site is not among them.
    pub fn faults(&self) -> Vec<Value> {
        let log = self.ask("/se/log", json!({"type": "browser"})).unwrap();
        let is_ours = |entry: &&Value| entry["source"] != "network" && !entry.to_string().contains("/preview/");
        log.as_array().unwrap().iter().filter(is_ours).cloned().collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.url).call();
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}

/// Passes connections on to a server, until it is cut.
#[derive(Clone)]
pub struct Wire {
    pub url: String,
    state: Arc<Mutex<Traffic>>,
}

#[derive(Default)]
struct Traffic {
    sockets: Vec<TcpStream>,
    jams_at: Option<u8>,
    is_cut: bool,
}

impl Wire {
    pub fn to(server_url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let wire = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let (accepting, address) = (wire.clone(), server_url.trim_start_matches("http://").to_owned());
        std::thread::spawn(move || listener.incoming().flatten().for_each(|near| drop(accepting.join(near, &address))));
        wire
    }

    fn join(&self, near: TcpStream, address: &str) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        if state.is_cut {
            return Ok(());
        }
        let far = TcpStream::connect(address)?;
        state.sockets.extend([near.try_clone()?, far.try_clone()?]);
        for (from, to) in [(near.try_clone()?, far.try_clone()?), (far, near)] {
            let wire = self.clone();
            std::thread::spawn(move || wire.carry(from, to));
        }
        Ok(())
    }

    fn carry(&self, mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mark = self.state.lock().unwrap().jams_at;
            let jam = buffer[..length].iter().position(|byte| Some(*byte) == mark);
            to.write_all(&buffer[..jam.unwrap_or(length)])?;
            if jam.is_some() {
                return Ok(());
            }
        }
        to.shutdown(Shutdown::Write)
    }

    /// A connection stays open, but carries nothing from this byte on.
    pub fn jam_at(&self, byte: u8) {
        self.state.lock().unwrap().jams_at = Some(byte);
    }

    /// Drops every connection, and takes no new one.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.is_cut = true;
        state.sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    pub fn mend(&self) {
        let mut state = self.state.lock().unwrap();
        (state.is_cut, state.jams_at) = (false, None);
    }
}
