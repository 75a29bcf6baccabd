//! Fuzz target: any text as a model's tool arguments.

use serde_json::json;

use super::repair::json::arguments as parse;
use super::{ArgumentPolicy, Param, ToolSpec};

pub fn arguments(raw: &str) {
    let list = Param::new("a", json!({"type": "array"}));
    let object = Param::new("o", json!({"type": "object"}));
    let scalars = [Param::string("s").required(), Param::integer("i"), Param::number("n"), Param::boolean("b")];
    let spec = ToolSpec::new("tool", "", scalars.into_iter().chain([list, object]));
    let fit = |given, spec| super::arguments::fit(given, spec, ArgumentPolicy::Declared);
    let parsed = parse(raw).inspect(|given| assert!(parse(&json!(given).to_string()).is_ok()));
    match parsed.and_then(|given| fit(given, &spec)) {
        Ok(fitted) => {
            assert!(fitted["s"].is_string() && fitted.get("i").is_none_or(|count| count.is_i64()), "{fitted}");
            assert_eq!(fit(fitted.as_object().unwrap().clone(), &spec), Ok(fitted));
        }
        Err(why) => assert!(why.len() < 1500, "{why}"),
    }
}
