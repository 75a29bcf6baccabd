//! `kongming serve`, through its API.

mod access;
mod files;
mod pages;
mod team;
mod threads;

use std::collections::BTreeSet;

use crate::support::*;

fn served() -> (Rig, Site, Caller) {
    let rig = Rig::new();
    let site = Site::start(&rig, &[]);
    let owner = site.owner();
    (rig, site, owner)
}

/// Each method and path of the OpenAPI file.
fn documented() -> BTreeSet<(String, String)> {
    let file: serde_json::Value = serde_yaml::from_str(
        &std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/web/openapi.yaml")).unwrap(),
    )
    .unwrap();
    let paths = file["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        ["get", "post", "put", "patch", "delete"]
            .map(|method| item.get(method).map(|_| (method.to_uppercase(), path.clone())))
    });
    paths.flatten().collect()
}

/// Each method and path of the routers.
fn routed() -> BTreeSet<(String, String)> {
    let sources =
        [include_str!("../../../src/hosts/web/gateway.rs"), include_str!("../../../src/hosts/web/api/mod.rs")];
    let routes = sources.iter().flat_map(|source| source.split_once(".layer(").unwrap().0.split(".route(").skip(1));
    let methods = routes.flat_map(|route| {
        let path = route.split('"').nth(1).unwrap().replace("{*", "{");
        let has = move |method: &&str| [" ", "."].iter().any(|before| route.contains(&format!("{before}{method}(")));
        ["get", "post", "put", "patch", "delete"]
            .into_iter()
            .filter(has)
            .map(move |method| (method.to_uppercase(), path.clone()))
    });
    methods.collect()
}

#[test]
fn the_openapi_file_has_every_route_and_no_other() {
    assert_eq!(documented(), routed());
}
