//! `kongming serve`, through its API.

mod access;
mod apps;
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

/// Each method and path of the web host's routers and of the features' routers.
fn routed() -> BTreeSet<(String, String)> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let features = std::fs::read_dir(root.join("features")).unwrap().flatten();
    let of_features = features.map(|feature| feature.path().join("routes.rs")).filter(|file| file.exists());
    let files = [root.join("hosts/web/routes.rs"), root.join("hosts/web/api/mod.rs")].into_iter().chain(of_features);
    let sources: Vec<String> = files.map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let routers =
        sources.iter().map(|source| source.split_once("pub fn routes(").unwrap().1.split_once("\n}").unwrap().0);
    let routes = routers.flat_map(|router| router.split(".route(").skip(1));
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
