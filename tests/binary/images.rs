//! `kongming image`, and its tool.

use base64::Engine;
use image::{ImageFormat, RgbaImage};
use serde_json::{Value, json};

use crate::support::*;
use crate::*;

pub fn png() -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    RgbaImage::from_pixel(8, 4, [0, 0, 0, 0].into()).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

pub fn inline() -> Value {
    json!({"data": [{"b64_json": base64::engine::general_purpose::STANDARD.encode(png())}]})
}

/// The image model has a server of its own, beside the one for chat.
pub fn with_painter() -> (Rig, Server) {
    let (rig, server) = (Rig::new(), Server::start());
    let mut catalog: Value = serde_json::from_str(&rig.read(rig.home.join("model-providers.yaml"))).unwrap();
    let models = json!([{"preset_id": "paint", "model": "brush"}]);
    let provider =
        json!({"provider_id": "paint", "protocol": "openai", "default_base_url": server.url, "models": models});
    catalog["providers"].as_array_mut().unwrap().push(provider);
    rig.put(rig.home.join("model-providers.yaml"), catalog.to_string());
    rig.run(&["config", "set", "image.preset_id", "paint"]).exits(0);
    (rig, server)
}

fn json_reply(body: Value) -> Reply {
    stream([body.to_string()])
}

#[test]
fn a_picture_is_saved_in_the_format_of_its_name_and_replaces_nothing() {
    let (rig, painter) = with_painter();
    painter.script([fail(503, json!({})), json_reply(inline()), json_reply(inline()), json_reply(inline())]);
    assert_eq!(rig.run(&["image", "一只", "猫", "--size", "512×512"]).exits(0).out, "image.png\n");
    assert!(painter.last().path.ends_with("/images/generations"));
    assert_eq!(painter.last().body, json!({"prompt": "一只 猫", "size": "512x512", "model": "brush"}));
    assert_eq!(std::fs::read(rig.work.join("image.png")).unwrap(), png());
    assert_eq!(rig.run(&["image", "cat"]).exits(0).out, "image-2.png\n");

    rig.run(&["image", "cat", "-o", "art/猫.JPG", "--json"]).exits(0);
    assert_eq!(image::guess_format(&std::fs::read(rig.work.join("art/猫.JPG")).unwrap()).unwrap(), ImageFormat::Jpeg);

    assert_eq!(image::open(rig.work.join("art/猫.JPG")).unwrap().to_rgb8()[(0, 0)].0, [255; 3], "clear becomes white");

    painter.forget();
    rig.run(&["image", "cat", "-o", "image.png"]).exits(2).says("--force");
    rig.run(&["image", "cat", "-o", "cat.txt"]).exits(1).says(".png or .jpg");
    rig.run(&["image", "cat", "-o", "image.png/cat.png"]).exits(1).says("cannot write");
    assert_eq!(painter.count(), 0, "nothing is paid for");
}

#[test]
fn a_link_is_followed_and_a_bad_answer_leaves_the_old_file() {
    let (rig, painter) = with_painter();
    let link = |name: &str| format!("{}/{name}", painter.url);
    let path = |name: &str| url::Url::parse(&link(name)).unwrap().path().to_owned();
    painter.serve_page(&path("real"), stream([png()]));
    painter.serve_page(&path("moved"), fail(302, json!({})).with_header("location", &link("real")));
    painter.serve_page(&path("gone"), fail(404, json!({})));
    painter.script([json_reply(json!({"images": [{"url": link("moved")}]}))]);
    rig.run(&["image", "cat", "-o", "a.png"]).exits(0);
    for (reply, why) in [
        (json_reply(json!({"data": [{"url": link("gone")}]})), "HTTP 404"),
        (json_reply(json!({"data": []})), "holds no picture"),
        (json_reply(json!({"data": [{"b64_json": "AAAA"}]})), "no usable picture"),
        (json_reply(json!({"data": [{"b64_json": "？"}]})), "not base64"),
        (fail(400, json!({"error": {"message": "against the content policy"}})), "against the content policy"),
    ] {
        painter.script([reply]);
        rig.run(&["image", "cat", "-o", "a.png", "--force"]).exits(1).says(why);
        assert_eq!(std::fs::read(rig.work.join("a.png")).unwrap(), png());
    }
}

#[test]
fn the_tool_needs_a_preset_passes_the_gate_and_can_be_undone() {
    let draw = || call("generate_image", json!({"prompt": "cat", "path": "cat.png"}));
    let bare = Rig::new();
    assert_has!(bare.results([draw()])[0], "There is no tool named");
    bare.run(&["image", "cat"]).exits(2).says("image.preset_id");

    let (rig, painter) = with_painter();
    painter.script([json_reply(inline())]);
    rig.task([draw(), say("ok")], &[]).exits(3);
    assert_eq!(painter.count(), 0);
    assert_has!(rig.results([draw()])[0], "Saved cat.png");
    assert!(!rig.model.last().tools().contains(&"generate_image".to_owned()), "it costs only its name");
    rig.run(&["undo"]).exits(0);
    assert!(!rig.has("cat.png"));
}
