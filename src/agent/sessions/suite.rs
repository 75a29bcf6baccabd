//! One suite that every backend passes.

#[allow(dead_code)]
#[path = "../../../tests/support/nats.rs"]
mod nats_server;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::Store;
use crate::config::{Backend, SessionSettings};
use crate::kernel::{Archive, Block, Entry, Message, Origin, Part, Record, SessionError, ToolCall};
use crate::system::net::NatsAddress;

fn entry(seq: u64, record: Record) -> Entry {
    Entry::new(seq, crate::system::process::now_ms(), record)
}

fn conversation(workspace: &str, first: &str) -> Vec<Entry> {
    let call = ToolCall {
        id: "c".into(),
        name: "grep".into(),
        arguments: r#"{"z":1,"a":"箭\n"}"#.into(),
        sealed: json!({"k": [1.5]}),
    };
    vec![
        entry(1, Record::Start { workspace: workspace.into(), child_of: None }),
        entry(2, Record::Message(Arc::new(Message::User { origin: Origin::Person, parts: vec![Part::text(first)] }))),
        entry(
            3,
            Record::Message(Arc::new(Message::Assistant {
                blocks: vec![Block::text("\0\u{2028}"), Block::Call(call)],
            })),
        ),
        Entry { parent: Some(1), ..entry(4, Record::Rewind {}) },
    ]
}

async fn write(store: &Store, id: &str, entries: &[Entry]) {
    let (mut session, _) = store.open(&id.parse().unwrap()).unwrap();
    for entry in entries {
        session.append(entry).await.unwrap();
    }
    session.sync().await.unwrap();
}

async fn gives_back_what_was_appended(store: &Store) {
    let entries = conversation("/w", "你好");
    write(store, "项目.a-1", &entries[..2]).await;
    write(store, "项目.a-1", &entries[2..]).await;
    let (_, log) = store.open(&"项目.a-1".parse().unwrap()).unwrap();
    assert_eq!(store.read(&"项目.a-1".parse().unwrap()).unwrap().entries, entries);
    assert!(matches!(store.read(&"unknown".parse().unwrap()), Err(SessionError::Unknown(_))));
    assert_eq!((log.entries, log.warning), (entries, None));
}

async fn refuses_an_entry_out_of_turn(store: &Store) {
    let entries = conversation("/w", "x");
    let (mut session, _) = store.open(&"s".parse().unwrap()).unwrap();
    session.append(&entries[0]).await.unwrap();
    assert!(matches!(session.append(&entries[0]).await, Err(SessionError::Stale(_))));
    assert!(matches!(session.append(&entries[2]).await, Err(SessionError::Stale(_))));
    session.append(&entries[1]).await.unwrap();
}

async fn has_one_writer_at_a_time(store: &Store) {
    let id = "s".parse().unwrap();
    let first = store.open(&id).unwrap();
    assert!(matches!(store.open(&id), Err(SessionError::Held { pid, .. }) if pid == Some(std::process::id())));
    assert!(store.open(&"other".parse().unwrap()).is_ok());
    drop(first);
    assert!(store.open(&id).is_ok());
}

async fn lists_the_latest_first(store: &Store) {
    assert_eq!(store.list(None, 9).unwrap(), []);
    for (id, workspace) in [("b", "/one"), ("c", "/two"), ("a", "/one")] {
        write(store, id, &conversation(workspace, &format!("about\n{id}"))).await;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    write(store, "silent", &[]).await;
    let titles = |workspace, limit| {
        store.list(workspace, limit).unwrap().into_iter().map(|listing| listing.title).collect::<Vec<_>>()
    };
    assert_eq!(titles(None, 9), ["about a", "about c", "about b"]);
    assert_eq!(titles(Some("/two"), 1), ["about c"]);
    assert_eq!(titles(None, 1), ["about a"]);
}

async fn finds_forks_and_deletes(store: &Store) {
    let found = |text| store.search(text, 9).unwrap().into_iter().map(|listing| listing.title).collect::<Vec<_>>();
    let id = "s".parse().unwrap();
    let entries = conversation("/w", "讲讲草船借箭, Zhuge's plan");
    write(store, "s", &entries[..2]).await;
    assert_eq!(found("草船 ZHUG"), ["讲讲草船借箭, Zhuge's plan"]);
    for absent in ["船草", "草船 grep", "\" OR *", "NEAR(草 箭)x", ""] {
        assert_eq!(found(absent), [""; 0], "{absent}");
    }
    let (mut session, _) = store.open(&id).unwrap();
    session.store_output(3, "东风").await.unwrap();
    session.append(&entries[2]).await.unwrap();
    assert_eq!(found("东风 借箭").len(), 1);
    session.append(&entry(4, Record::Title("赤壁".into()))).await.unwrap();
    let fork = store.fork(&id).unwrap();
    assert!(matches!(store.delete(&id), Err(SessionError::Held { .. })));
    drop(session);
    store.delete(&id).unwrap();
    assert_eq!(found("东风"), ["赤壁 (fork)"]);
    assert_eq!((store.output(&fork, 3).unwrap().as_deref(), store.output(&id, 3).unwrap()), (Some("东风"), None));
}

async fn an_output_whose_entry_was_never_stored_belongs_to_no_other(store: &Store) {
    let id = "s".parse().unwrap();
    let entries = conversation("/w", "mine");
    let (mut session, _) = store.open(&id).unwrap();
    session.append(&entries[0]).await.unwrap();
    session.store_output(2, "orphan").await.unwrap();
    drop(session);
    write(store, "s", &entries[1..2]).await;
    assert_eq!(store.output(&id, 2).unwrap(), None);
    assert_eq!((store.search("mine", 9).unwrap().len(), store.search("orphan", 9).unwrap().len()), (1, 0));
}

macro_rules! on_every_backend {
    ($($case:ident),+) => {$(
        #[tokio::test]
        async fn $case() {
            for backend in [Backend::File, Backend::Sqlite, Backend::Memory, Backend::Nats] {
                let home = tempfile::tempdir().unwrap();
                let file_store_path = home.path().join("sessions");
                let store_path = home.path().join("new/sessions.db");
                let server = (backend == Backend::Nats).then(|| nats_server::Nats::start(home.path()));
                let nats = server.as_ref().map(|it| NatsAddress::new(&it.url, "suite", Duration::from_secs(20), 1).unwrap());
                super::$case(&Store::new(&SessionSettings { backend, file_store_path, store_path, nats })).await;
            }
        }
    )+};
}

mod every_backend {
    use super::*;

    on_every_backend!(
        gives_back_what_was_appended,
        refuses_an_entry_out_of_turn,
        has_one_writer_at_a_time,
        lists_the_latest_first,
        finds_forks_and_deletes,
        an_output_whose_entry_was_never_stored_belongs_to_no_other
    );
}
