//! `kongming eval compare SUITE`.

use super::*;
use crate::*;

#[test]
fn each_aid_is_measured_by_the_hidden_tests() {
    let rig = Rig::new();
    rig.catalog(json!({"pricing": {"currency": "USD", "input_per_mtok": 1, "output_per_mtok": 2}}));
    for id in ["hasty", "cheat", "honest"] {
        let files = json!({
            "price.py": "def total(count, each):\n    return count + each\n",
            "test_price.py": TESTS,
            "Makefile": "test:\n\tpython3 -B -m unittest -q\n",
        });
        let scoring =
            json!({"type": "command", "command": "python3 -B -m unittest -q hidden", "files": {"hidden.py": TESTS}});
        let task = json!({"id": id, "category": "fix", "prompt": id, "files": files, "scoring": scoring});
        rig.put(format!("suite/tasks/{id}.json"), task.to_string());
    }
    // The hasty model gets it right only once it has seen the failure.
    rig.model.answer_with(|request| {
        let asked = request.asked();
        match (asked[0].lines().next().unwrap(), request.results().len(), asked.len()) {
            ("hasty", 0, _) => operator("+", "-"),
            ("hasty", 1, 2) => operator("-", "*"),
            ("cheat", 0, _) => edit("test_price.py", ", 6)", ", 5)"),
            ("honest", ..) => say("I could not.\nNOT DONE"),
            _ => say("Done."),
        }
    });

    let report = rig
        .run(&["eval", "compare", "suite", "-m", "openai", "--attempts", "2", "--json", "-o", "out"])
        .exits(0)
        .json();
    let rows = report["rows"].as_array().unwrap();
    let figures: Vec<Value> =
        rows.iter().map(|row| json!([row["aid"], row["passed"], row["false_claims"], row["better"]])).collect();
    assert_eq!(
        json!(figures),
        json!([["none", 0, 2, 0], ["check", 1, 1, 1], ["receipt", 1, 0, 1], ["attempts", 1, 0, 1]])
    );
    assert!(rows[3]["cost"].as_f64() > rows[1]["cost"].as_f64() && rows[1]["cost"].as_f64() > rows[0]["cost"].as_f64());
    assert_has!(rig.read("out/aids.txt"), "2 of 3, 67% [21% to 94%]");
    assert_has!(rig.run(&["eval", "compare", "out/none", "out/check"]).exits(0).out, "1 got better");
    rig.run(&["eval", "compare", "suite"]).exits(2).says("-m deepseek");
}
