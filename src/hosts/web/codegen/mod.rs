//! Generates `web/openapi.yaml` and `web/types.d.ts` from the handlers and their types. It is a test, so that a normal
//! build does not compile schemars. The test fails when a committed file is out of date, and `make api` rewrites both.

mod typescript;

use serde_json::{Value, json};

use super::{api, routes};
use crate::features::support::openapi::ApiDescription;

const NOTICE: &str = "This file is generated from the Rust types by `make api`. Do not edit it.";

const INTRODUCTION: &str = "A program sends the server's token as a bearer. A browser, and a member of a team, logs in \
    and then sends both the cookie and the key. A body may have 2 MiB, and an upload web.max_upload_mib (413). A login \
    may make web.requests_per_minute requests (429). A request with another site's Origin or an unknown Host is \
    refused (403). Answers may gain fields.";

fn openapi_document() -> Value {
    let mut description = ApiDescription::default();
    routes::describe(&mut description);
    api::describe(&mut description);
    let (paths, schemas) = description.finish();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "kongming serve", "version": "1", "description": INTRODUCTION},
        "security": [{"token": []}, {"cookie": [], "key": []}, {"cookie": [], "keyInQuery": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "cookie": {
                    "type": "apiKey",
                    "in": "cookie",
                    "name": "kongming60000",
                    "description": "Its name ends in the server's port.",
                },
                "key": {"type": "apiKey", "in": "header", "name": "X-Kongming-Key"},
                "keyInQuery": {"type": "apiKey", "in": "query", "name": "key"},
            },
            "schemas": schemas,
        },
    })
}

/// Quotes `yes` and `no`, which a reply has as words but which parsers of YAML 1.1 would read as booleans.
fn to_yaml(document: &Value) -> String {
    let bare_word = regex::Regex::new(r"(?m)^( *(?:- |const: )?)(yes|no)(:|$)").unwrap();
    bare_word.replace_all(&serde_yaml::to_string(document).unwrap(), "$1'$2'$3").into_owned()
}

#[test]
fn the_generated_api_files_are_up_to_date() {
    let document = openapi_document();
    let files = [
        ("web/openapi.yaml", format!("# {NOTICE}\n{}", to_yaml(&document))),
        ("web/types.d.ts", format!("// {NOTICE}\n{}", typescript::declarations(&document["components"]["schemas"]))),
    ];
    for (name, generated) in files {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        if std::env::var_os("UPDATE_API").is_some_and(|value| value == "1") {
            std::fs::write(&path, &generated).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).is_ok_and(|committed| committed == generated);
        assert!(is_current, "{name} does not match the Rust types. Run `make api`, and commit the result.");
    }
}
