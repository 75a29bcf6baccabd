//! Parses the only event that is used: a user's message in a private chat.

use serde_json::Value;

use crate::hosts::chat_apps::app::{App, Chat, Incoming};

pub fn incoming(payload: &[u8]) -> Option<Incoming> {
    let event: Value = serde_json::from_slice(payload).ok()?;
    let sender = &event["event"]["sender"];
    let message = &event["event"]["message"];
    let is_private = sender["sender_type"] == "user" && message["chat_type"] == "p2p";
    if event["header"]["event_type"] != "im.message.receive_v1" || !is_private {
        return None;
    }
    let content: Value = message["content"].as_str().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    Some(Incoming {
        id: message["message_id"].as_str()?.to_owned(),
        chat: Chat { app: App::Feishu, id: message["chat_id"].as_str()?.to_owned() },
        sender: sender["sender_id"]["open_id"].as_str()?.to_owned(),
        name: String::new(),
        text: match message["message_type"].as_str() {
            Some("text") => content["text"].as_str().map(str::to_owned),
            Some("post") => post_text(&content),
            _ => None,
        },
    })
}

/// Feishu's editor turns any text with a list or code in it into a post. Returns `None` if the post has a picture or a
/// video.
fn post_text(post: &Value) -> Option<String> {
    let element = |element: &Value| {
        let text = element["text"].as_str().unwrap_or_default();
        match (element["tag"].as_str()?, element["href"].as_str()) {
            ("img" | "media", _) => None,
            (_, Some(address)) if address != text => Some(format!("{text} ({address})")),
            _ => Some(text.to_owned()),
        }
    };
    let title = post["title"].as_str().filter(|title| !title.is_empty()).map(|title| Some(title.to_owned()));
    let lines = post["content"].as_array()?.iter().map(|line| line.as_array()?.iter().map(element).collect());
    Some(title.into_iter().chain(lines).collect::<Option<Vec<String>>>()?.join("\n"))
}
