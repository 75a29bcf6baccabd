//! Apps with a dev server of their own, reached through the server.

use serde_json::json;

use crate::support::team::*;
use crate::support::*;
use crate::*;

/// The origin of the app, and the cookie that opens it.
fn enter(user: &Caller, port: u16) -> (String, String) {
    let url = user.post("/api/apps", json!({"port": port, "path": "//page?a=1"}))["url"].as_str().unwrap().to_owned();
    let (origin, path) = url.split_at(url.find("/.").unwrap());
    let entered = Caller::at(origin).ask(path).is(303);
    assert_eq!(entered.header("location"), format!("{origin}/page?a=1"));
    Caller::at(origin).ask(path).is(401);
    (origin.to_owned(), entered.header("set-cookie").split(';').next().unwrap().to_owned())
}

fn start_app(rig: &Rig, user: &Caller, folder: &std::path::Path) -> u16 {
    let port = free_port();
    rig.put(folder.join("server.js"), include_str!("../../support/dev-server.js"));
    user.tell(&user.thread(json!({})), &format!("!node server.js {port}"));
    wait_for("the app", || user.get("/api/ports").as_array().unwrap().contains(&json!(port)).then_some(()));
    port
}

#[test]
fn an_app_is_behind_the_login_and_gets_none_of_it() {
    let rig = Rig::new();
    let site = Site::start(&rig, &[]);
    let owner = site.log_in(json!({"token": site.token}));
    let port = start_app(&rig, &owner, &rig.work);
    let (origin, cookie) = enter(&owner, port);
    let browser = Caller::at(&origin).with("cookie", &format!("kongming1=secret; {cookie}; own=1"));
    Caller::at(&origin).ask("/").is(401);
    assert_has!(browser.ask("/api/threads").is(200).text(), "The app");
    assert_eq!(browser.ask("/moved").is(302).header("location"), format!("{origin}/?moved"));
    let answer = browser.clone().with("origin", &origin).send("POST", "/cookies", json!({})).is(200);
    assert_eq!(answer.headers.get_all("set-cookie").iter().collect::<Vec<_>>(), ["own=1"]);
    assert_eq!(answer.text(), "own=1");
    browser.clone().with("origin", "http://elsewhere.invalid").ask("/").is(403);
    owner.clone().with("origin", &origin).ask("/api/threads").is(403);

    let own_port: u16 = site.url.rsplit(':').next().unwrap().parse().unwrap();
    owner.send("POST", "/api/apps", json!({"port": own_port})).is(400);
    assert_has!(owner.send("POST", "/api/apps", json!({"port": free_port()})).error(502), "nothing answers");
    owner.send("DELETE", "/api/login", json!(null)).is(200);
    browser.ask("/").is(401);
}

#[test]
fn a_member_s_app_is_theirs_alone_also_when_the_team_has_the_network() {
    let rig = with_accounts(&["first", "second"]);
    rig.settings(&format!("team: {{network: true, readable: [{}]}}", node_folder()));
    let Some(site) = start(&rig) else { return };
    let (first, second) = (member(&site, "first"), member(&site, "second"));
    let port = start_app(&rig, &first, &folder(&rig, "first").join("workspace"));
    let (origin, cookie) = enter(&first, port);
    assert_has!(Caller::at(&origin).with("cookie", &cookie).ask("/").is(200).text(), "The app");

    assert_eq!(second.get("/api/ports"), json!([]));
    second.send("POST", "/api/apps", json!({"port": port})).is(502);
    assert_lacks!(
        shell(&second, &format!("curl -s localhost:{port}; curl -s --noproxy '' localhost:{port}")),
        "The app"
    );
    assert!(std::net::TcpStream::connect(("localhost", port)).is_err());
}
