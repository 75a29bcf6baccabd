//! The tables under `config/`, which `build.rs` has turned from YAML into JSON.

/// The table `config/NAME.yaml`, as whatever type is wanted. One that does not fit fails the tests.
macro_rules! built_in {
    ($name:literal) => {
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/", $name, ".json")))
            .inspect_err(|error| debug_assert!(false, "config/{}.yaml: {error}", $name))
            .unwrap_or_default()
    };
}

pub(crate) use built_in;
