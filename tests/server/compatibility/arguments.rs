//! Every call that a release's schemas allowed is still allowed, and means the same.

use onputer_testkit::*;

use super::recorded;
use crate::owngit::Project;
use crate::owngit::stand_in::Generation;
use crate::owngit::stdio::Session;

/// What a schema no longer accepts of the calls that the released one did.
fn narrowings(place: &str, released: &Value, present: &Value) -> Vec<String> {
    if present.is_null() {
        return vec![format!("{place} is gone")];
    }
    let mut found = Vec::new();
    for key in ["type", "default"] {
        if !released[key].is_null() && released[key] != present[key] {
            found.push(format!("{place} has another {key}"));
        }
    }
    for key in ["minimum", "minLength", "minItems"] {
        if present[key].as_f64().unwrap_or(f64::MIN) > released[key].as_f64().unwrap_or(f64::MIN) {
            found.push(format!("{place} has a higher {key}"));
        }
    }
    for key in ["maximum", "maxLength", "maxItems"] {
        if present[key].as_f64().unwrap_or(f64::MAX) < released[key].as_f64().unwrap_or(f64::MAX) {
            found.push(format!("{place} has a lower {key}"));
        }
    }
    let list = |schema: &Value, key: &str| schema[key].as_array().cloned().unwrap_or_default();
    if let Some(choices) = present["enum"].as_array()
        && (released["enum"].is_null() || list(released, "enum").iter().any(|choice| !choices.contains(choice)))
    {
        found.push(format!("{place} has fewer choices"));
    }
    for name in list(present, "required") {
        if !list(released, "required").contains(&name) {
            found.push(format!("{place} now needs {name}"));
        }
    }
    if let Some(properties) = released["properties"].as_object() {
        for (name, schema) in properties {
            found.extend(narrowings(&format!("{place}.{name}"), schema, &present["properties"][name]));
        }
    }
    if released["items"].is_object() {
        found.extend(narrowings(&format!("{place}[]"), &released["items"], &present["items"]));
    }
    found
}

#[track_caller]
fn check(name: &str, tools: &[&Value]) {
    let lines: String = tools.iter().map(|tool| format!("{}\n", pick(tool, &["name", "inputSchema"]))).collect();
    for release in recorded(name, &lines) {
        let mut found = Vec::new();
        for line in release.lines() {
            let (name, mut released): (String, Value) = serde_json::from_str(line).unwrap();
            // CHANGELOG.md has this break: with several workspaces, a change no longer goes to the first by default.
            if let Some(Value::Object(workspace)) = released.pointer_mut("/properties/workspace") {
                workspace.shift_remove("default");
            }
            let present = tools.iter().find(|tool| tool["name"] == name);
            found.extend(narrowings(&name, &released, present.map_or(&Value::Null, |tool| &tool["inputSchema"])));
        }
        assert_eq!(found, [""; 0]);
    }
}

#[test]
fn the_daemon_keeps_every_tool_and_argument() {
    // An entry offers its tools even if it is faulty, so this needs no Git.
    let server = Server::with(json!({"owngit": [{"root": "~", "credentialFile": "~/token"}]}));
    let listing = server.rpc("tools/list", json!({}));
    check("tools.jsonl", &Vec::from_iter(listing["result"]["tools"].as_array().unwrap()));
}

#[test]
fn the_stdio_server_keeps_every_tool_and_argument() {
    require!(has_program("git"), "Git");
    let project = Project::new(Generation::Core, "true");
    let tools = Session::start(&project, "--credential-file ../token").tools();
    check("stdio-tools.jsonl", &Vec::from_iter(tools.as_object().unwrap().values()));
}

#[test]
fn each_kind_of_narrowing_is_seen() {
    let released = json!({"properties": {"a": {"type": "integer", "maximum": 5, "default": 1}, "b": {"enum": [1, 2]}}});
    let wider = json!({"properties": {"a": {"type": "integer", "default": 1}, "b": {"enum": [1, 2, 3]}, "c": {}}});
    assert_eq!(narrowings("t", &released, &wider), [""; 0]);
    let narrower = json!({"properties": {"a": {"type": "string", "minimum": 1, "maximum": 4}}, "required": ["a"]});
    assert_eq!(
        narrowings("t", &released, &narrower).join("; "),
        "t now needs \"a\"; t.a has another type; t.a has another default; t.a has a higher minimum; \
         t.a has a lower maximum; t.b is gone"
    );
}
