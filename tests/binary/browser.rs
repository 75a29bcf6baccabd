//! The pages of `kongming serve`, in a real Chromium.

use serde_json::json;

use crate::support::*;

const ANSWERS: &str = ".answer .markdown:not(.raw)";
const COMPOSER: &str = ".composer textarea";

/// A browser that reaches a server of its own over a wire.
struct Visit {
    browser: Browser,
    wire: Wire,
    site: Site,
}

impl Visit {
    fn new(rig: &Rig) -> Self {
        let (browser, site) = (Browser::start(), Site::start(rig, &[]));
        Self { browser, wire: Wire::to(&site.url), site }
    }

    fn logged_in(rig: &Rig) -> Self {
        let visit = Self::new(rig);
        visit.browser.open(&format!("{}/#token={}", visit.wire.url, visit.site.token));
        visit.browser.sees(COMPOSER, &[""]);
        visit
    }

    fn send(&self, text: &str) {
        self.browser.write("Message", &format!("{text}{ENTER}"));
        self.browser.sees(COMPOSER, &[""]);
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(json!(self.browser.faults()), json!([]));
        }
    }
}

#[test]
fn only_the_printed_link_logs_in_and_its_token_leaves_the_address() {
    let rig = Rig::new();
    let Visit { browser, wire, site } = &Visit::new(&rig);
    browser.open(&format!("{}/#token=stale", wire.url));
    let refusal = "that link is not this server's. Open the one that `kongming serve` printed at its last start.";
    browser.sees(".door .note:not(:empty)", &[refusal]);

    browser.open(&format!("{}/#token={}", wire.url, site.token));
    browser.sees(COMPOSER, &[""]);
    assert_eq!(browser.eval("[location.href, document.cookie]"), json!([format!("{}/", wire.url), ""]));
    browser.reload();
    browser.click("Settings");
    browser.click("Log out");
    browser.sees(".door .actions", &["Log in"]);
}

#[test]
fn a_chat_and_its_draft_outlive_a_reload() {
    let rig = Rig::new();
    rig.model.script([say("It is **four**.").thinking("Add them.")]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    visit.send("2 + 2 是多少");
    browser.sees(".answer strong", &["four"]);
    browser.sees(".working", &[]);
    browser.write("Message", "and then");

    browser.reload();
    browser.sees(&format!(".said, .thought, {ANSWERS}"), &["2 + 2 是多少", "Add them.", "It is four."]);
    browser.sees(".threads [aria-current] .clipped", &["2 + 2 是多少"]);
    browser.sees(COMPOSER, &["and then"]);
    assert_eq!(rig.model.count(), 1);
}

#[test]
fn what_was_typed_comes_back_when_it_does_not_reach_the_model() {
    let rig = Rig::new();
    rig.model.script([stall("Thinking it over.")]);
    let visit = Visit::logged_in(&rig);
    let (browser, wire) = (&visit.browser, &visit.wire);
    wire.cut();
    browser.write("Message", &format!("go{ENTER}"));
    browser.sees(".composer .note", &["The server cannot be reached. It may be stopped, or the network may be down."]);
    browser.sees(COMPOSER, &["go"]);

    wire.mend();
    visit.send("");
    browser.sees(ANSWERS, &["Thinking it over."]);
    visit.send("!echo later");
    browser.sees(".said.waiting", &["!echo later"]);
    browser.click("Interrupt");
    browser.sees(COMPOSER, &["!echo later"]);
}

#[test]
fn an_approval_is_answered_in_the_thread_or_in_the_inbox() {
    let rig = Rig::new();
    let write = |path: &str| call("write_file", json!({"path": path, "content": "hello\n"}));
    rig.model.script([write("yes.txt"), write("no.txt"), say("One of two.")]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    visit.send("write both");
    browser.sees(".question .added, .badge", &["1", "+hello"]);
    assert!(!rig.has("yes.txt"));
    browser.click("Allow once");
    browser.sees(".question .output", &["no.txt"]);

    browser.click("Inbox");
    browser.sees(".question .heading a", &["write both"]);
    browser.write("Why not (optional)", "one is enough");
    browser.click("Refuse");
    browser.sees(".question, .badge:not(:empty)", &[]);
    browser.click("write both");
    browser.sees(ANSWERS, &["One of two."]);
    assert_eq!((rig.read("yes.txt").as_str(), rig.has("no.txt")), ("hello\n", false));
    assert!(rig.model.last().results()[1].contains("one is enough"));
}

#[test]
fn markup_from_a_person_a_model_or_a_file_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";
    let rig = Rig::new();
    rig.put("notes.md", MARKUP);
    let answer = format!("{MARKUP}\n\n[run](javascript:alert(3)) ![seen]({}/pixel)", rig.model.url);
    rig.model.script([call("read_file", json!({"path": "notes.md"})), say(&answer).thinking(MARKUP)]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    visit.send(MARKUP);
    browser.sees(".said, .thought, .answer p", &[MARKUP, MARKUP, MARKUP, "run seen"]);
    browser.click("Files");
    browser.click("notes.md");
    browser.sees(".files .markdown p", &[MARKUP]);

    browser.sees("#app script, #app img:not([src='/assets/icon.svg'])", &[]);
    let links = browser.eval("[...document.querySelectorAll('.answer a')].map(it => [it.href, it.target, it.rel])");
    assert_eq!(links, json!([[format!("{}/pixel", rig.model.url), "_blank", "noopener noreferrer"]]));
    assert_eq!(rig.model.count(), 2);
}

#[test]
fn a_previewed_site_runs_but_reaches_nothing_of_the_application() {
    let rig = Rig::new();
    rig.put("site/index.html", "<body><script type=module src=\"/main.js\"></script>");
    let script = "for (const look of [() => 'runs', () => parent.document.title, () => localStorage.length,
            () => document.cookie, () => fetch('/api/threads', {credentials: 'include'})]) {
        const seen = await Promise.resolve().then(look).catch(error => error.name);
        document.body.appendChild(document.createElement('p')).append(seen);
    }";
    rig.put("site/main.js", script);
    let Visit { browser, .. } = &Visit::logged_in(&rig);
    ["Files", "site", "index.html"].into_iter().for_each(|label| browser.click(label));
    browser.enter_frame();
    browser.sees("p", &["runs", "SecurityError", "SecurityError", "SecurityError", "TypeError"]);
}

#[test]
fn an_answer_is_whole_and_there_once_after_the_connection_broke_within_it() {
    let rig = Rig::new();
    let words = ["One, ", "two, ", "three, ", "four ^ five, ", "six, ", "seven."];
    // It never ends, so no closing event can mend the text.
    let pieces = words.map(|word| chunk(json!({"content": word}), None));
    rig.model.script([Reply { ending: Ending::Hang, ..stream(pieces) }]);
    let visit = Visit::logged_in(&rig);
    let (browser, wire) = (&visit.browser, &visit.wire);
    wire.jam_at(b'^');
    visit.send("count");
    browser.sees(ANSWERS, &["One, two, three,"]);
    browser.eval("document.querySelector('.answer').id = 'before'");

    wire.cut();
    browser.sees(".offline", &["Reconnecting…"]);
    wire.mend();
    browser.sees("#before .markdown:not(.raw)", &[&words.concat()]);
    browser.sees(".said, .answer, .offline", &["count", &words.concat(), ""]);
    assert_eq!(rig.model.count(), 1);
}

#[test]
fn every_page_loads() {
    let rig = Rig::new();
    let Visit { browser, .. } = &Visit::logged_in(&rig);
    for page in ["Inbox", "Workflows", "Schedules", "Sitian", "Lessons", "Documents", "Skills", "Usage", "Settings"] {
        browser.click(page);
        browser.sees("main :is(h1, .loading, .note.bad:not(:empty))", &[page]);
    }
}

#[test]
fn a_second_tap_approves_nothing_and_cards_name_their_folder() {
    let rig = Rig::new();
    rig.model.answer_with(|request| match request.results().len() {
        0 => call("write_file", json!({"path": request.asked().last().unwrap(), "content": "x"})),
        _ => say("over"),
    });
    let Visit { browser, site, .. } = &Visit::logged_in(&rig);
    browser.click("Inbox");
    for (name, outputs) in [("a.txt", &["a.txt"][..]), ("b.txt", &["a.txt", "b.txt"])] {
        site.owner().tell(&site.owner().thread(json!({})), name);
        browser.sees(".question .output", outputs);
    }
    let folder = rig.work.file_name().unwrap().to_str().unwrap();
    assert!(browser.eval("document.querySelector('.question small').textContent").as_str().unwrap().contains(folder));

    // The second tap comes as soon as the next card has taken the place of the first.
    browser.eval(
        "new MutationObserver(() => document.querySelector('.question .primary')?.click())
            .observe(document.querySelector('.questions'), {childList: true})",
    );
    browser.click("Allow once");
    wait_for("the first file", || rig.has("a.txt").then_some(()));
    browser.sees(".question:has(.primary:enabled) .output", &["b.txt"]);
    assert!(!rig.has("b.txt"));
}

#[test]
fn a_new_threads_draft_outlives_its_page_and_a_steering_line_an_interrupt() {
    let rig = Rig::new();
    rig.model.script([stall("Thinking it over.")]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    browser.write("Message", "go");
    browser.click("Files");
    browser.sees(".files h2", &["Files"]);
    browser.click("Usage");
    browser.click("New thread");
    browser.sees(COMPOSER, &["go"]);

    visit.send("");
    browser.sees(ANSWERS, &["Thinking it over."]);
    visit.send("and be brief");
    browser.sees(".said.waiting", &["and be brief"]);
    browser.click("Interrupt");
    browser.sees(COMPOSER, &["and be brief"]);
}

#[test]
fn a_message_is_sent_while_many_streams_are_open() {
    let rig = Rig::new();
    rig.model.script([say("Here.")]);
    let visit = Visit::logged_in(&rig);
    visit.browser.eval(
        "void import('/assets/stream.js').then(({follow}) => {
            for (let window = 0; window < 12; window++) {
                const mark = document.body.appendChild(document.createElement('i'));
                follow('/events', {onData: () => (mark.textContent = 'open')});
            }
        })",
    );
    visit.browser.sees("body > i", &["open"; 12]);
    visit.send("anybody");
    visit.browser.sees(ANSWERS, &["Here."]);
}

#[test]
fn a_tab_shows_nothing_once_another_has_logged_out() {
    let rig = Rig::new();
    let Visit { browser, .. } = &Visit::logged_in(&rig);
    browser.write("Message", "private");
    browser.eval("(localStorage.removeItem('kongming.key'), dispatchEvent(new Event('storage')))");
    browser.sees(".composer, .door .actions", &["Log in"]);
}

#[test]
fn an_answer_has_colours_tasks_and_links_and_can_be_asked_for_again() {
    let rig = Rig::new();
    rig.model.script([say("```python\nreturn '<b>'\n```\n\n- [x] 见https://example.com/a_(b)。"), say("Second try.")]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    visit.send("show me");
    browser.sees(".answer :is(.token-keyword, li:has(input:checked) a)", &["return", "https://example.com/a_(b)"]);
    browser.sees(".answer pre", &["return '<b>'"]);

    browser.write("Message", "then show me more");
    browser.click("Answer again");
    browser.sees(&format!(".said, {ANSWERS}, {COMPOSER}"), &["show me", "Second try.", "then show me more"]);
    browser.click("Edit my message");
    browser.sees(&format!(".said, {ANSWERS}, {COMPOSER}"), &["show me\n\nthen show me more"]);
}

#[test]
fn a_preview_takes_a_form_and_follows_an_edit() {
    let rig = Rig::new();
    let page = "<form onsubmit='event.preventDefault(); this.textContent = 42'><button>Go</button></form>";
    rig.put("a.html", "<p>old");
    rig.model.script([
        call("read_file", json!({"path": "a.html", "raw": true})),
        call("write_file", json!({"path": "a.html", "content": page})),
        say("over"),
    ]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    ["Files", "a.html"].into_iter().for_each(|label| browser.click(label));
    browser.sees("iframe", &[""]);
    visit.send("change it");
    browser.click("Allow once");
    browser.sees(".turn-actions:not([hidden]) :last-child:not([hidden])", &[""]);
    wait_for("the form's result", || {
        browser.leave_frame();
        browser.enter_frame();
        let submitted = "(document.querySelector('button')?.click(), document.querySelector('form')?.textContent)";
        browser.try_eval(submitted).filter(|text| text == "42")
    });
}

#[test]
fn a_task_is_added_and_edited() {
    let rig = Rig::new();
    let Visit { browser, .. } = &Visit::logged_in(&rig);
    ["Schedules", "New task"].into_iter().for_each(|label| browser.click(label));
    browser.write("Prompt", "tidy");
    browser.write("When", "2999-01-01");
    ["Add", "tidy", "Edit"].into_iter().for_each(|label| browser.click(label));
    browser.write("Prompt", " up");
    browser.eval("document.querySelector('dialog select').value = 'trust'");
    browser.click("Save");
    browser.sees("p.card", &["tidy up"]);
    let task = rig.run(&["schedule", "show", "tidy", "--json"]).json();
    assert_eq!(
        (&task["policy"]["approval_mode"], &task["next_run_at"].as_str().unwrap()[..4]),
        (&json!("trust"), "2999")
    );
}

#[test]
fn a_message_waits_for_its_slow_upload_though_the_page_is_left_and_runs_once_though_its_reply_is_lost() {
    let rig = Rig::new();
    rig.model.answer_with(|_| say("Read."));
    let Visit { browser, .. } = &Visit::logged_in(&rig);
    browser.eval(
        "(() => { const real = fetch, slow = new Promise(go => (window.endUpload = go));
        window.fetch = async (url, options) => {
            if (url.includes('/uploads')) await slow;
            const response = await real(url, options);
            if (url.endsWith('/messages') && !window.wasLost) throw (window.wasLost = new Error('lost'));
            return response;
        };
        const picker = document.querySelector('[type=file]'), chosen = new DataTransfer();
        chosen.items.add(new File(['text'], 'a.txt'));
        picker.files = chosen.files;
        picker.dispatchEvent(new Event('change')); })()",
    );
    wait_for("the thread", || browser.eval("location.hash").as_str()?.contains("threads").then_some(()));
    browser.write("Message", &format!("read it{ENTER}"));
    ["Usage", "New thread"].into_iter().for_each(|label| browser.click(label));
    browser.sees(&format!(".uploads .pill, {COMPOSER}"), &["a.txt", "read it"]);
    browser.write("Message", ENTER);

    browser.eval("endUpload()");
    browser.sees(&format!(".said, {ANSWERS}, {COMPOSER}"), &["read it @\"uploads/a.txt\"", "Read.", ""]);
    assert_eq!((browser.eval("!!wasLost"), rig.model.count()), (json!(true), 1));
}

#[test]
fn a_member_behind_an_https_proxy_opens_their_npm_project_s_dev_server_and_sets_a_key() {
    let rig = team::with_accounts(&["first"]);
    let ports = [free_port(), free_port()];
    let [pages, apps] = ports.map(|port| HttpsProxy::to(port, &rig.user));
    let pages_url = format!("https://agent.example.org:{}", pages.port);
    let app_origin = format!("https://apps.example.org:{}", apps.port);
    let web = json!({"server_origin": pages_url, "app_port": ports[1], "app_origin": app_origin});
    rig.settings(&json!({"web": web, "team": {"readable": [team::node_folder()], "own_keys": ["openai"]}}).to_string());
    let project = team::folder(&rig, "first").join("workspace");
    rig.put(project.join("package.json"), r#"{"scripts": {"dev": "node server.js 5173"}}"#);
    rig.put(project.join("server.js"), include_str!("../support/dev-server.js"));
    rig.put(project.join("note.txt"), "as it was");
    rig.model.script([
        call("run_shell", json!({"command": "npm run dev", "service": true})),
        say("See http://localhost:5173/"),
    ]);
    let Some(site) = team::start_with(&rig, &["--port", &ports[0].to_string()]) else { return };

    let browser = Browser::start();
    browser.open(&pages_url);
    browser.write("Name", "first");
    browser.write("Password", &format!("{}{ENTER}", team::PASSWORD));
    browser.write("Message", &format!("start the app{ENTER}"));
    browser.click("Allow once");
    let member = team::member(&site, "first");
    wait_for("the dev server", || (member.get("/api/ports") == json!([5173])).then_some(()));
    browser.click("http://localhost:5173/");
    browser.enter_tab(1);
    browser.sees("p", &["as it was"]);
    rig.put(project.join("note.txt"), "edited");
    browser.sees("p", &["edited"]);
    assert_eq!(browser.eval("[location.origin, opener, localStorage.length]"), json!([app_origin, null, 0]));

    browser.enter_tab(0);
    browser.click("Files");
    browser.sees(".files .row:first-child .clipped", &["App on port 5173"]);
    ["Settings", "Add"].into_iter().for_each(|label| browser.click(label));
    browser.write("API key", &format!("sk-my-own-0123456789{ENTER}"));
    wait_for("the key", || (member.get("/api/keys")[0]["is_set"] == true).then_some(()));
    browser.click("Log out");
    browser.sees(".door h1", &["kongming"]);
    browser.enter_tab(1);
    browser.reload();
    browser.sees("body", &["Open the app from kongming's page.\n请从 kongming 的页面打开此应用。"]);
}

#[test]
fn formulas_are_typeset_and_pictures_have_thumbnails() {
    let rig = Rig::new();
    let mut picture = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(30, 20).write_to(&mut picture, image::ImageFormat::Png).unwrap();
    rig.put("图 1.png", picture.into_inner());
    let answer = "It costs $5-$10, or \\(\\frac{a}{b}\\).\n\n\\[\n\\begin{aligned} x &= 1 \\end{aligned}\n\\]";
    rig.model.script([call("read_file", json!({"path": "图 1.png"})), say(answer)]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    let widths = || browser.eval("[...document.querySelectorAll('.thumbnail')].map(it => it.naturalWidth)");
    browser.click("Files");
    wait_for("the file's thumbnail", || (widths() == json!([30])).then_some(()));
    browser.click("Close");
    browser.write("Message", "@\"图 1.png\" ");
    wait_for("the draft's thumbnail", || (widths() == json!([30])).then_some(()));
    visit.send("look");
    browser.sees(".answer :is(mfrac, math[display=block] mn)", &["ab", "1"]);
    wait_for("the thumbnails of the message and the call", || (widths() == json!([30, 30])).then_some(()));
}

#[test]
fn after_a_restart_a_workflow_s_thread_shows_its_steps_and_resumes() {
    let rig = Rig::new();
    rig.model.script([stall("working"), say("THE RESULT")]);
    let site = Site::start(&rig, &[]);
    let thread = site.owner().thread(json!({}));
    site.owner().tell(&thread, r#"/workflow parallel [{"prompt": "work"}]"#);
    wait_for("the step", || (rig.model.count() == 1).then_some(()));
    drop(site);

    let visit = Visit::logged_in(&rig);
    visit.browser.open(&format!("{}/#{}", visit.wire.url, thread.trim_start_matches("/api")));
    visit.browser.sees(".workflow .pill", &["interrupted", "interrupted"]);
    visit.browser.click("Resume");
    visit.browser.sees(".workflow .pill", &["completed", "completed"]);
}

#[test]
fn with_chinese_chosen_the_server_s_errors_are_chinese() {
    let rig = Rig::new();
    rig.model.script([fail(401, json!({"error": {"message": "无效"}}))]);
    let visit = Visit::logged_in(&rig);
    let browser = &visit.browser;
    browser.eval("[...document.querySelectorAll('a')].find(it => it.hash === '#/settings').click()");
    wait_for("the choice", || {
        browser.try_eval(
            "Object.assign(document.querySelector('.pair select'), {value: 'zh'}).dispatchEvent(new Event('change'))",
        )
    });
    browser.sees(".page h1", &["设置"]);
    browser.open(&format!("{}/#/threads/nosuch", visit.wire.url));
    let is_chinese = || {
        let text =
            browser.try_eval("document.querySelector('.transcript .note.bad').textContent.replace(/`.*?`/g, '')")?;
        let has_english = regex::Regex::new("[a-z]+ [a-z]+ [a-z]+").unwrap().is_match(text.as_str()?);
        Some(!has_english && !text.as_str()?.is_ascii())
    };
    assert!(wait_for("the route's error", is_chinese));
    browser.open(&format!("{}/#/", visit.wire.url));
    browser.sees(".transcript .note", &[]);
    browser.write("消息", &format!("你好{ENTER}"));
    assert!(wait_for("the run's error", is_chinese));
}
