//! Cutting a result to a limit, so that it stays valid JSON and says what is missing.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::request::Shape;

pub const RESULT_LIMITS: RangeInclusive<usize> = 4096..=4_194_304;
pub const DEFAULT_RESULT_LIMIT: usize = 65_536;
const MIN_STRING_BYTES: usize = 1024;
const MAX_ROUNDS: usize = 256;

pub(super) fn size(value: &Value) -> usize {
    value.to_string().len()
}

pub(super) fn fit_answer(mut answer: Value, shape: Shape, limit: usize) -> Value {
    if let Shape::Diff { keeps_patch } = shape
        && let Some(members) = answer.as_object_mut()
    {
        if !keeps_patch {
            members.shift_remove("patch");
        }
        if size(&answer) > limit {
            cut_diff(&mut answer, limit);
        }
    }
    fit(answer, limit)
}

/// Cuts a diff as the server does, which is never inside a file. If no patch fits, the list of files is cut too.
fn cut_diff(diff: &mut Value, limit: usize) {
    diff["truncated"] = true.into();
    if diff["reason"].as_str().is_none_or(str::is_empty) {
        diff["reason"] = "response_limit".into();
    }
    let patch = diff.get_mut("patch").map(|patch| std::mem::replace(patch, "".into()));
    let other_bytes = size(diff);
    match patch {
        Some(Value::String(patch)) if other_bytes <= limit => {
            diff["patch"] = first_files(&patch, limit - other_bytes).into();
        }
        _ => {
            diff["incomplete"] = true.into();
            let excess = size(diff).saturating_sub(limit);
            drop_entries(&mut diff["files"], excess);
        }
    }
}

/// The longest start of a patch that ends between two files and takes at most `room` bytes inside a JSON string.
fn first_files(patch: &str, mut room: usize) -> &str {
    let mut kept = 0;
    for end in patch.match_indices("\ndiff --git ").map(|(at, _)| at + 1).chain([patch.len()]) {
        let escaped_bytes = size(&patch[kept..end].into()) - "\"\"".len();
        if escaped_bytes > room {
            break;
        }
        room -= escaped_bytes;
        kept = end;
    }
    &patch[..kept]
}

/// Drops entries from the end of a list until that has saved `excess` bytes.
fn drop_entries(list: &mut Value, mut excess: usize) {
    let Some(entries) = list.as_array_mut() else { return };
    while excess > 0
        && let Some(last) = entries.pop()
    {
        let comma_bytes = if entries.is_empty() { 0 } else { 1 };
        excess = excess.saturating_sub(size(&last) + comma_bytes);
    }
}

/// A part of a result that can be cut. The greatest goes first: strings before lists, and then the largest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    is_string: bool,
    bytes: usize,
    name: String,
    pointer: String,
}

pub fn fit(mut result: Value, limit: usize) -> Value {
    let bytes = size(&result);
    if bytes <= limit {
        return result;
    }
    let note = |cut: Value| json!({"bytes": bytes, "limit": limit, "cut": cut});
    let mut cut = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        // The last round's note must not be chosen as the part to cut.
        if let Some(members) = result.as_object_mut() {
            members.shift_remove("result_truncated");
        }
        let Some(part) = largest_part(&result, "", "") else { break };
        cut.insert(part.name);
        result["result_truncated"] = note(json!(cut));
        let excess = size(&result).saturating_sub(limit);
        match result.pointer_mut(&part.pointer) {
            Some(Value::String(text)) => {
                let kept_bytes = text.len().saturating_sub(excess).max(MIN_STRING_BYTES);
                text.truncate(text.floor_char_boundary(kept_bytes));
            }
            Some(list) => drop_entries(list, excess),
            None => break,
        }
        if size(&result) <= limit {
            return result;
        }
    }
    json!({"ok": result["ok"], "result_truncated": note(json!(["*"]))})
}

fn largest_part(value: &Value, name: &str, pointer: &str) -> Option<Part> {
    let part = |is_string, bytes| {
        Some(Part { is_string, bytes, name: name.trim_start_matches('.').to_owned(), pointer: pointer.to_owned() })
    };
    match value {
        Value::String(text) if text.len() > MIN_STRING_BYTES => part(true, text.len()),
        Value::Array(items) if !items.is_empty() => {
            let mut largest = part(false, size(value));
            for (index, item) in items.iter().enumerate() {
                largest = largest.max(largest_part(item, &format!("{name}[{index}]"), &format!("{pointer}/{index}")));
            }
            largest
        }
        Value::Object(members) => {
            let mut largest = None;
            for (key, member) in members {
                let escaped = key.replace('~', "~0").replace('/', "~1");
                largest = largest.max(largest_part(member, &format!("{name}.{key}"), &format!("{pointer}/{escaped}")));
            }
            largest
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_shortened_before_lists() {
        let result = json!({"ok": true, "results": [{"output": "가".repeat(3000)}], "list": vec![1; 100]});
        let fitted = fit(result.clone(), 4096);
        assert_eq!(
            fitted["result_truncated"],
            json!({"bytes": size(&result), "limit": 4096, "cut": ["results[0].output"]})
        );
        assert!((4094..=4096).contains(&size(&fitted)) && fitted["list"] == result["list"]);
        let fitted = fit(json!({"ok": true, "text": "x".repeat(9000), "list": vec!["entry"; 900]}), 4096);
        assert_eq!(
            (fitted["text"].as_str().unwrap().len(), &fitted["result_truncated"]["cut"]),
            (1024, &json!(["list", "text"]))
        );
        assert!((4089..=4096).contains(&size(&fitted)));
        let keys: Value = (0..900).map(|key| (key.to_string(), true)).chain([("ok".into(), true)]).collect();
        assert_eq!(
            fit(keys.clone(), 4096),
            json!({"ok": true, "result_truncated": {"bytes": size(&keys), "limit": 4096, "cut": ["*"]}})
        );
    }

    #[test]
    fn a_diff_is_cut_between_files() {
        let section = format!("diff --git a/f b/f\n+diff --git {}\n", "x".repeat(1500));
        let diff = |count| {
            let files = vec![json!({"path": "f"}); count];
            json!({"ok": true, "files": files, "incomplete": false, "truncated": false, "patch": section.repeat(4)})
        };
        let fitted = fit_answer(diff(4), Shape::Diff { keeps_patch: true }, 4096);
        assert_eq!(
            json!([fitted["patch"], fitted["truncated"], fitted["incomplete"], fitted["reason"]]),
            json!([section.repeat(2), true, false, "response_limit"])
        );
        for keeps_patch in [true, false] {
            let fitted = fit_answer(diff(900), Shape::Diff { keeps_patch }, 4096);
            assert_eq!((fitted.get("patch"), &fitted["incomplete"]), (keeps_patch.then_some(&json!("")), &json!(true)));
            assert!((4084..=4096).contains(&size(&fitted)));
        }
    }
}
