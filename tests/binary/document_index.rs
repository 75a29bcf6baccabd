//! `kongming docs`, and the agent's `search_docs`.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;
use crate::*;

const SUBJECTS: [[&str; 2]; 3] = [["dog", "puppy"], ["car", "vehicle"], ["违约金", "penalty"]];

/// A model that knows three subjects, each by two words, and has one direction for all else.
fn meaning(text: &str) -> Vec<f32> {
    let known = SUBJECTS.map(|words| words.iter().any(|word| text.contains(word)));
    known.into_iter().chain([!known.contains(&true)]).map(f32::from).collect()
}

fn hybrid() -> (Rig, Server) {
    let mut rig = Rig::new();
    let server = rig.embedder();
    server.answer_with(|request| vectors(request, meaning));
    (rig, server)
}

/// What has been sent since the last look, but for the sentence that identifies the model.
fn embedded(server: &Server) -> Vec<String> {
    let sent: Vec<String> = server.requests().iter().flat_map(inputs).filter(|it| !it.contains("草船借箭。")).collect();
    server.forget();
    sent
}

fn docs(rig: &Rig, arguments: &[&str]) -> Ran {
    rig.run(&[&["docs"], arguments].concat())
}

/// The counts that are not zero.
#[track_caller]
fn add(rig: &Rig, arguments: &[&str]) -> Value {
    let mut tally = docs(rig, &[&["add", "--json"], arguments].concat()).exits(0).json();
    tally.as_object_mut().unwrap().retain(|_, count| count.as_u64().is_some_and(|count| count > 0));
    tally
}

#[track_caller]
fn hits(rig: &Rig, query: &str) -> Vec<Value> {
    docs(rig, &["search", "--json", "-n", "1000", "--", query]).exits(0).json().as_array().unwrap().clone()
}

fn names(records: &[Value]) -> Vec<String> {
    records.iter().map(|record| record["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()).collect()
}

#[track_caller]
fn found(rig: &Rig, query: &str) -> Vec<String> {
    names(&hits(rig, query))
}

fn listed(rig: &Rig) -> Vec<String> {
    names(docs(rig, &["list", "--json"]).exits(0).json().as_array().unwrap())
}

fn database(rig: &Rig) -> rusqlite::Connection {
    rusqlite::Connection::open(rig.home.join("documents.db")).unwrap()
}

fn with_fixture() -> (Rig, Server) {
    let (rig, server) = hybrid();
    let fixture = include_str!("../fixtures/documents-v1.sql").replace("/project", rig.work.to_str().unwrap());
    database(&rig).execute_batch(&fixture).unwrap();
    (rig, server)
}

#[test]
fn words_are_found_as_people_write_them() {
    let rig = Rig::new();
    rig.put("d/合同.TXT", gbk("若乙方延期交付，违约\r\n金为三万元。编号ＡＢ１２。\r\n"));
    rig.put("d/boats.md", "诸葛亮用草船借了箭。⼈⼯智能");
    rig.put("d/setup.md", utf16("Installing the PRINTERS at the café: edit the ﬁle sources.list."));
    rig.put("d/other.md", "A list of sources, and what is to be done about it. 什么都有。");
    add(&rig, &["d"]);
    let cases = [
        ("合同.TXT", &["延期的违约金是什么？", "约金", "ab12", "合同"][..]),
        ("boats.md", &["箭", "草船", "诸葛亮是谁", "人工", "能"]),
        ("setup.md", &["What is the way to install a printer?", "Ｐｒｉｎｔｅｒ", "CAFE", "file"]),
        ("other.md", &["what is it", "什么"]),
    ];
    for (file, queries) in cases {
        queries.iter().for_each(|query| assert_eq!(found(&rig, query), [file], "{query}"));
    }
    assert_eq!(found(&rig, "sources.list"), ["setup.md", "other.md"]);
    for query in ["船草", "\"", "*", "(", "-x", "text: ^zz NEAR(q z)", "'; DROP TABLE chunks; --", "\u{345}"] {
        assert_eq!(found(&rig, query), [""; 0], "{query}");
    }
    assert_eq!(found(&rig, &format!("NOT \"printer {}", "x1 y2 ".repeat(9000))), ["setup.md"]);
    docs(&rig, &["search", " "]).exits(2).says("nothing to look for");
    assert_eq!(docs(&rig, &["search", "zebra"]).exits(0).says("No passage matches").out, "");
}

#[test]
fn a_rare_word_decides_among_thousands_that_match() {
    let rig = Rig::new();
    let parts = (0..2500).map(|n| format!("# {n}\nthe annual report {}\n", if n == 2345 { "on otters" } else { "" }));
    rig.put("d/big.md", parts.collect::<String>() + "# last\nreport report report");
    rig.put("e/small.md", format!("One report. {}", "Other words. ".repeat(40)));
    add(&rig, &["d", "e"]);
    assert_eq!(hits(&rig, "annual report about otters")[0]["heading"], "2345");
    assert_eq!(hits(&rig, "report")[0]["heading"], "last");
    let within = docs(&rig, &["search", "annual report", "--in", "e", "--json"]).json();
    assert_eq!(names(within.as_array().unwrap()), ["small.md"]);
    docs(&rig, &["search", "report", "--in", "f"]).exits(2).says("nothing in ~/work/f is indexed");
}

#[test]
fn passages_follow_headings_sentences_and_rows() {
    let rig = Rig::new();
    let rows: String = (0..200).map(|n| format!("| item{n} | {n} |\n")).collect();
    let prose: String = (0..200).map(|n| format!("Clause {n} binds\nboth sides. ")).collect();
    let code = "```sh\n# not a heading\nmake coffee\n```";
    rig.put("a.md", format!("# Shop\n## Prices\n| name | yuan |\n|---|---|\n{rows}\n## Law\n{prose}\n# Tools\n{code}"));
    add(&rig, &["a.md"]);
    let row = &hits(&rig, "item150")[0];
    assert_eq!(row["heading"], "Shop > Prices");
    assert!(row["text"].as_str().unwrap().starts_with("| name | yuan |\n|-|-|\n| item"), "{row}");
    let clauses = hits(&rig, "clause");
    assert!(clauses.len() > 3 && clauses.iter().all(|hit| hit["text"].as_str().unwrap().ends_with("both sides.")));
    assert_eq!(hits(&rig, "coffee")[0]["text"], format!("# Tools\n\n{code}"));
    let shown = docs(&rig, &["search", "item150"]).out;
    assert!(shown.starts_with("1. a.md, Shop > Prices\n   …| item150 | 150 |"), "{shown}");
}

#[test]
fn a_refresh_does_only_what_has_changed() {
    let (rig, server) = hybrid();
    docs(&rig, &["add"]).exits(2).says("nothing has been added");
    docs(&rig, &["add", "d"]).exits(2).says("cannot add ~/work/d: there is no such");
    docs(&rig, &["search", "x"]).exits(2).says("kongming docs add");
    assert!(listed(&rig).is_empty() && !rig.home.join("documents.db").exists());

    rig.put("d/a.md", "# One\napples\n# Two\npears");
    let (gone, _) = (rig.put("d/b.md", "plums"), rig.put("d/c.md", "figs"));
    assert_eq!(add(&rig, &["d"]), json!({"added": 3, "passages": 4, "embedded": 4}));
    assert_eq!(rig.home.join("documents.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(add(&rig, &[]), json!({"unchanged": 3}));

    rig.put("d/a.md", "# One\napples\n# Two\ncherries");
    std::fs::remove_file(gone).unwrap();
    // A search reads no file again while another process is changing the index.
    let lock = std::fs::File::open(rig.home.join("documents.lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(
        ["pears", "plums", "figs"].map(|word| hits(&rig, word)[0]["state"].clone()),
        ["changed", "missing", "current"]
    );
    assert_has!(docs(&rig, &["search", "pears"]).out, "a.md, Two (the file has changed", "b.md (the file is gone)");
    drop(lock);
    server.forget();
    assert_eq!(add(&rig, &[]), json!({"updated": 1, "unchanged": 1, "removed": 1, "passages": 2, "embedded": 1}));
    assert_eq!(embedded(&server), ["Two\n# Two\n\ncherries"]);
    assert_lacks!(json!(hits(&rig, "pears plums")).to_string(), "pears", "plums");
    assert_eq!(docs(&rig, &["add", "--force"]).out, "2 files updated, 3 passages read.\n");

    // As if the folder's disk were not mounted, and then as if the folder had been deleted.
    std::fs::remove_dir_all(rig.work.join("d")).unwrap();
    database(&rig).execute("UPDATE roots SET device = device + 1", []).unwrap();
    docs(&rig, &["add"]).exits(0).says("the disk of ~/work/d is not there");
    database(&rig).execute("UPDATE roots SET device = device - 1", []).unwrap();
    assert_eq!(add(&rig, &["d"]), json!({"removed": 2}));
}

#[test]
fn what_is_removed_stays_out() {
    let rig = Rig::new();
    for file in ["d/a.md", "d/old/b.md", "d/older/c.md", "e/f.md"] {
        rig.put(file, if file.contains("old/") { "quokka" } else { "words" });
    }
    add(&rig, &["d", "e"]);
    docs(&rig, &["remove", "d/a.md", "nowhere"]).exits(2).says("nothing in ~/work/nowhere is indexed");
    assert_eq!(docs(&rig, &["remove", "d/old"]).exits(0).out, "Removed 1 file from the index.\n");
    assert_lacks!(rig.stored_text(), "quokka");
    assert_eq!(add(&rig, &["d"]), json!({"unchanged": 2}));
    assert_eq!(add(&rig, &["d/old"])["added"], 1);
    assert_eq!(add(&rig, &[]), json!({"unchanged": 4}));
    docs(&rig, &["remove", "d"]).exits(0);
    assert_eq!((add(&rig, &[]), listed(&rig)), (json!({"unchanged": 1}), vec!["f.md".to_owned()]));
    docs(&rig, &["remove", "e"]).exits(0);
    assert!(rig.has("e/f.md") && !rig.home.join("documents.db").exists());
}

#[test]
fn hidden_ignored_secret_and_unreadable_files_stay_out() {
    let (rig, server) = hybrid();
    rig.settings("safety: {deny: ['read_file(private/**)']}");
    rig.put(".gitignore", "built/");
    let out =
        [".notes.md", ".cache/a.md", "built/a.md", "private/a.md", "node_modules/a.md", "~$a.txt", "a.rs", ".env"];
    out.iter().for_each(|file| drop(rig.put(file, "LEFT-OUT")));
    std::os::unix::fs::symlink(rig.work.join(".env"), rig.work.join("link.md")).unwrap();
    rig.put("open.md", format!("the key is {KEY} \x1b[2J"));
    std::fs::File::create(rig.work.join("huge.txt")).unwrap().set_len(1 << 31).unwrap();
    for _ in 0..2 {
        let added = docs(&rig, &["add", "."]).exits(0).says("skipped ~/work/huge.txt: ");
        assert_has!(
            added.err,
            "(hidden): .cache, .env, .gitignore, .notes.md, ~$a.txt",
            "(ignored): built, node_modules"
        );
        assert_has!(
            added.err,
            "(a link): link.md",
            "(not a document): a.rs",
            "Left out of ~/work/private (secret): a.md"
        );
    }
    assert_eq!(listed(&rig), ["huge.txt", "open.md"]);
    assert_has!(docs(&rig, &[]).out, "unreadable");
    assert_eq!(embedded(&server), ["the key is [redacted key]"]);
    docs(&rig, &["add", "huge.txt"]).exits(1);
    for file in [".env", "link.md", "private/a.md"] {
        docs(&rig, &["add", file]).exits(2).says("it is secret");
    }
    assert_eq!(add(&rig, &["a.rs", ".notes.md"])["added"], 2);
    assert_eq!(add(&rig, &["."]), json!({"unchanged": 3, "failed": 1}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_kept() {
    let rig = Rig::new();
    rig.put(std::ffi::OsStr::from_bytes(&gbk("合同.md")), "rent");
    add(&rig, &["."]);
    assert_eq!((add(&rig, &[]), &hits(&rig, "rent")[0]["state"]), (json!({"unchanged": 1}), &json!("current")));
}

#[test]
fn meaning_finds_what_words_miss_and_agreement_ranks_first() {
    let (rig, _server) = hybrid();
    rig.put("d/both.md", "A dog needs food, among a good many other things.");
    rig.put("d/meaning.md", "Walk the dog.");
    rig.put("d/words.md", "Food, food, food in the car.");
    rig.put("d/neither.md", "Wash the car.");
    add(&rig, &["d"]);
    let ranked = found(&rig, "puppy food");
    assert_eq!((&*ranked[0], ranked.len()), ("both.md", 3), "{ranked:?}");
    assert_eq!(found(&rig, "penalty"), [""; 0]);

    rig.put("d/exact.md", "Invoice 4711 from Acme for food.");
    add(&rig, &["d"]);
    assert_eq!(found(&rig, "puppy food Acme invoice 4711")[0], "exact.md");
}

#[test]
fn vectors_of_two_models_never_mix() {
    let (mut rig, server) = hybrid();
    rig.put("a.md", "Walk the dog.");
    add(&rig, &["a.md"]);
    rig.set("KONGMING_DOCUMENTS_EMBEDDING_PRESET_ID", "embedder:other");
    for _ in ["another name", "another model under the same name"] {
        assert_eq!(docs(&rig, &["search", "puppy"]).exits(0).says("no vectors from this embedding model").out, "");
        assert_eq!(docs(&rig, &["add", "--json"]).says("model has changed").json()["embedded"], 1);
        assert_eq!(found(&rig, "puppy"), ["a.md"]);
        server.answer_with(|request| vectors(request, |text| meaning(text).into_iter().rev().collect()));
    }
}

#[test]
fn a_failing_embedding_server_leaves_full_text() {
    let (mut rig, server) = hybrid();
    rig.put("a.md", "Walk the dog.");
    let odd = |body: Value| stream([body.to_string()]);
    let replies = [fail(503, json!({})), odd(json!({"data": []})), odd(json!({"data": [{"embedding": [[1]]}]}))];
    for reply in replies {
        server.answer_with(move |_| reply.clone());
        docs(&rig, &["add", "a.md"]).exits(1).says("embedding failed").says("Full-text search works");
        assert_has!(docs(&rig, &["search", "dog"]).exits(0).says("full text alone").out, "Walk the dog.");
    }
    server.answer_with(|request| vectors(request, meaning));
    assert_eq!(add(&rig, &[]), json!({"unchanged": 1, "embedded": 1}));
    rig.set("KONGMING_DOCUMENTS_EMBEDDING_PRESET_ID", "nonesuch");
    docs(&rig, &["add"]).exits(2).says("documents.embedding_preset_id");
    docs(&rig, &["search", "dog"]).exits(0).says("full text alone");
}

#[test]
fn passages_fit_the_model_and_a_refused_one_is_embedded_in_halves() {
    let (mut rig, server) = hybrid();
    rig.set("KONGMING_DOCUMENTS_EMBEDDING_MAX_TOKENS", "128");
    rig.put("d/dense.md", format!("# {}\n{}\n\n{}", "题".repeat(300), "字".repeat(2000), "{}();".repeat(400)));
    add(&rig, &["d"]);
    assert!(embedded(&server).iter().all(|text| text.chars().filter(|c| !c.is_whitespace()).count() <= 126));

    server.answer_with(|request| match inputs(request).iter().any(|it| it.len() > 100 || it.contains('☠')) {
        true => fail(500, json!({"error": {"code": 500, "message": "input is too large to process"}})),
        false => vectors(request, meaning),
    });
    rig.put("d/long.md", format!("{} dog", "some words ".repeat(25)));
    rig.put("d/never.md", "a ☠ flag");
    assert_eq!(docs(&rig, &["add", "--json"]).exits(0).says("refused 1 of the passages").json()["embedded"], 1);
    assert_eq!(found(&rig, "puppy"), ["long.md"]);
    assert_eq!(docs(&rig, &["search", "flag"]).exits(0).err, "");
}

#[test]
fn a_stopped_update_loses_nothing_and_a_second_waits_its_turn() {
    for (stop, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let (rig, server) = hybrid();
        rig.put("d/a.md", (0..30).map(|n| format!("# {n}\nword{n}\n")).collect::<String>());
        server.answer_with(|request| match request.raw.contains("word29") {
            true => Reply { ending: Ending::Hang, ..stream(["{"]) },
            false => vectors(request, meaning),
        });
        let first = rig.start(&["docs", "add", "d"]);
        wait_for("two batches", || (docs(&rig, &["list", "--json"]).json()[0]["embedded"] == 20).then_some(()));
        server.answer_with(|request| vectors(request, meaning));
        docs(&rig, &["search", "word3"]).exits(0).says("no vector yet: 10");

        let mut second = rig.start(&["docs", "add", "--json"]);
        let mut said = [0; 7];
        std::io::Read::read_exact(second.stderr.as_mut().unwrap(), &mut said).unwrap();
        assert_eq!(&said, b"Waiting");
        signal(&first, stop);
        assert_eq!(Ran::of(first).code, code);
        let tally = Ran::of(second).exits(0).json();
        assert_eq!((&tally["unchanged"], &tally["embedded"]), (&json!(1), &json!(10)));
    }
}

#[test]
fn a_terminal_shows_a_progress_bar() {
    let (rig, server) = hybrid();
    rig.put("a.md", "slow");
    server.answer_with(|request| match request.raw.contains("slow") {
        true => Reply { ending: Ending::Hang, ..stream(["{"]) },
        false => vectors(request, meaning),
    });
    Terminal::open(&rig, "kongming docs add a.md").see("0/1").see("embedding");
}

#[test]
fn an_answer_cites_only_what_was_retrieved() {
    let (rig, _server) = with_fixture();
    let ask = |reply: &str, flags: &[&str]| {
        rig.model.script([say(reply)]);
        docs(&rig, &[&["ask", "may I keep dogs, and the penalty?"], flags].concat()).exits(0)
    };
    let ran = ask("No [1], see `argv[2]` and [7].", &["-m", "anthropic"]).says("cites [7], but no such passage");
    let source = "[1] papers/lease.pdf, page 2, Terms > Pets (the file is gone)";
    assert_eq!(ran.out, format!("No [1], see `argv[2]` and [7].\n\nSources:\n{source}\n"));
    let request = rig.model.last();
    assert_eq!((request.protocol(), request.tools().len()), ("anthropic", 0));
    assert_has!(request.asked().concat(), source, "No dogs are allowed.", "３万元", "may I keep dogs");
    let by_purpose = &rig.run(&["usage", "--json"]).json()["by"]["purpose"];
    assert_eq!(
        (&by_purpose["chat"]["input_tokens"], &by_purpose["embeddings"]["input_tokens"]),
        (&json!(100), &json!(25))
    );
    assert_eq!(rig.run(&["sessions", "list", "--json"]).json(), json!([]));

    for reply in ["[1][2]", "a [2, 1]", "a【1】［2］", "a [0-3]", "**a**[^1] [2](x)"] {
        let sources = ask(reply, &["--json"]).json()["sources"].take();
        let places: Vec<&Value> = sources.as_array().unwrap().iter().map(|source| &source["place"]).collect();
        assert_eq!(places, ["page 2", "page 3"], "{reply}");
    }
    assert_eq!(ask("Yes.", &[]).says("cites no passage").out, "Yes.\n");
    assert_eq!(ask("**NO_ANSWER**", &[]).out, "The documents hold no answer to this.\n");

    let asked = rig.model.count();
    let answer = docs(&rig, &["ask", "火星有多大", "--json"]).exits(0).json();
    assert_eq!((&answer["answered"], &answer["text"]), (&json!(false), &json!("文档中没有这个问题的答案。")));
    assert_eq!(rig.model.count(), asked);
    rig.model.script([fail(400, json!({"error": "out of order"}))]);
    assert_eq!(docs(&rig, &["ask", "dogs"]).exits(1).says("out of order").out, "");
}

#[test]
fn the_agent_gets_the_tool_once_there_is_an_index() {
    let rig = Rig::new();
    let has_tool = || rig.model.last().raw.contains("search_docs");
    rig.task([say("hi")], &[]).exits(0);
    assert!(!has_tool());
    (0..9).for_each(|n| drop(rig.put(rig.user.join(format!("papers/pay/{n}.md")), "salary salary")));
    rig.put(rig.user.join("papers/rules.md"), "# Pay\nThe salary comes on the fifth.");
    add(&rig, &["~/papers"]);
    let search = |flags: &[&str], code: i32| {
        rig.task([call("search_docs", json!({"query": "salary"})), say("done")], flags).exits(code);
        rig.model.last().results().remove(0)
    };
    assert_eq!(search(&["--approval", "plan"], 0).matches("[~/papers/").count(), 5);
    assert!(has_tool());
    let open = "[~/papers/rules.md, Pay]\n# Pay\n\nThe salary comes on the fifth.";
    assert_eq!(search(&["--deny", "read_file(~/papers/pay/**)"], 0), open);
    assert_eq!(rig.tool("search_docs", json!({"query": "salary", "path": "~/papers/rules.md"})), open);

    rig.put("suite/tasks/t.yaml", "{id: t, category: c, prompt: go, scoring: {type: exact_text, expected: hi}}");
    rig.model.script([say("hi")]);
    rig.run(&["eval", "run", "suite", "--model-preset", "openai"]).exits(0);
    assert!(!has_tool());
    rig.settings("approval: {ask_for_reads: true}");
    assert_lacks!(search(&[], 3), "salary salary");
}

#[test]
fn the_first_format_opens_and_forgets_cleanly() {
    let (rig, _server) = with_fixture();
    assert_eq!(["puppy", "违约"].map(|query| hits(&rig, query)[0]["place"].clone()), ["page 2", "page 3"]);
    rig.put("papers/old/a.md", "left out");
    rig.put("papers/a.rs", "no document");
    assert_eq!(add(&rig, &[]), json!({"removed": 2}));
    let db = database(&rig);
    db.execute_batch("CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, terms, row)").unwrap();
    assert_eq!(db.query_row("SELECT count(*) FROM vocabulary", [], |row| row.get::<_, u32>(0)).unwrap(), 0);
}

#[test]
fn a_newer_index_is_left_alone_and_a_damaged_one_can_be_deleted() {
    let (rig, _server) = with_fixture();
    let path = rig.home.join("documents.db");
    database(&rig).execute_batch("PRAGMA user_version = 99").unwrap();
    let before = std::fs::read(&path).unwrap();
    for command in [&["add", "."][..], &["list"], &["search", "dogs"], &["remove", "--all"]] {
        docs(&rig, command).exits(2).says("newer");
    }
    assert!(std::fs::read(&path).unwrap() == before);
    rig.put(&path, "not a database ".repeat(100));
    docs(&rig, &["search", "dogs"]).exits(1).says("kongming docs remove --all");
    docs(&rig, &["remove", "--all"]).exits(0);
    assert!(!path.exists());
}

#[test]
fn a_search_reads_changed_files_again_but_follows_no_link() {
    let rig = Rig::new();
    rig.put("a.md", "The rent is 900.");
    let swapped = rig.put("b.md", "plums");
    add(&rig, &["."]);
    rig.put("a.md", "The deposit is 2,700.");
    std::fs::remove_file(&swapped).unwrap();
    std::os::unix::fs::symlink(rig.put(rig.user.join("diary.md"), "a private deposit"), swapped).unwrap();
    let found = hits(&rig, "deposit");
    assert_eq!(
        (found.len(), &found[0]["text"], &found[0]["state"]),
        (1, &json!("The deposit is 2,700."), &json!("current"))
    );
}

#[test]
fn a_figure_is_found_however_it_is_written() {
    let rig = Rig::new();
    for (name, text) in [("a.md", "4,755,785.11"), ("b.md", "1200.5"), ("c.md", "11 and 785 and 1,200 and 50")] {
        rig.put(name, format!("The total is {text}."));
    }
    add(&rig, &["."]);
    for (query, text) in [("4755785.11", "4,755,785.11"), ("4,755,785.11", "4,755,785.11"), ("1,200.50", "1200.5")] {
        let found = hits(&rig, query);
        assert_eq!((found.len(), &found[0]["text"]), (1, &json!(format!("The total is {text}."))), "{query}");
    }
}

#[test]
fn a_running_header_is_indexed_once_and_a_changing_total_always() {
    use crate::documents::made::{line, pdf};
    let rig = Rig::new();
    let page = |number: u32| {
        line(760, 10, &format!("Harbour report, page {number}")) + &line(400, 10, &format!("Subtotal {}", number * 70))
    };
    rig.put("a.pdf", pdf(&[&page(1), &page(2), &page(3), &page(4)]));
    add(&rig, &["."]);
    assert_eq!((hits(&rig, "harbour").len(), hits(&rig, "subtotal").len()), (1, 4));

    let invoice = |number: u32| line(760, 10, &format!("Invoice {number}")) + &line(400, 10, "Amount due 500.00");
    rig.put("b.pdf", pdf(&[&invoice(1041), &invoice(1042), &invoice(1043)]));
    add(&rig, &["."]);
    assert_eq!((hits(&rig, "1043").len(), hits(&rig, "amount").len()), (1, 3));
}
