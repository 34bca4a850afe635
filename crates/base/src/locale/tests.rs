//! The texts of the two languages against each other, and against the code.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::*;

/// Each message's id, with its variables and its cases. Plurals differ between languages, and are left out.
fn outline(language: Language) -> BTreeMap<String, BTreeSet<String>> {
    let (start, part) = (Regex::new(r"^([a-z][a-z0-9-]*) =").unwrap(), Regex::new(r"\$\w+|^ +\*?\[\w+\]").unwrap());
    let (mut messages, mut id) = (BTreeMap::<_, BTreeSet<_>>::new(), String::new());
    for line in language.sources().iter().flat_map(|source| source.lines()).filter(|line| !line.starts_with('#')) {
        if let Some(found) = start.captures(line) {
            id = found[1].to_owned();
            assert!(language.bundle().has_message(&id), "{id}");
        }
        let parts = part.find_iter(line).map(|found| found.as_str().trim_start_matches([' ', '*']).to_owned());
        if !line.is_empty() {
            messages.entry(id.clone()).or_default().extend(parts.filter(|part| part != "[one]" && part != "[other]"));
        }
    }
    messages
}

fn all_code() -> String {
    let project = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let entries = ignore::WalkBuilder::new(format!("{project}/src")).add(format!("{project}/crates")).build();
    let files = entries.map(|entry| entry.unwrap().into_path());
    let code = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs" || extension == "html"));
    code.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn neither_language_lacks_a_text_a_variable_or_a_case() {
    let (english, korean) = (outline(Language::English), outline(Language::Korean));
    for id in english.keys().chain(korean.keys()) {
        assert_eq!(english.get(id), korean.get(id), "{id}");
    }
}

#[test]
fn the_code_uses_every_text_and_no_other() {
    let (texts, code) = (outline(Language::English), all_code());
    let unused: Vec<_> = texts.keys().filter(|id| !code.contains(&format!("\"{id}\""))).collect();
    assert!(unused.is_empty(), "{unused:?}");
    for used in Regex::new(r#"(?:\.say|Phrase::new)\(\s*"([^"]+)""#).unwrap().captures_iter(&code) {
        assert!(texts.contains_key(&used[1]), "{}", &used[1]);
    }
}

#[test]
fn the_first_known_language_is_chosen() {
    let headers = ["ko-KR,ko;q=0.9,en;q=0.8", "ja, en-GB;q=0.8, ko;q=0.5", "fr,ko;q=0.5", "kok", "*", ";;,\u{1}"];
    let (english, korean) = (Some(Language::English), Some(Language::Korean));
    assert_eq!(headers.map(Language::of_accept_language), [korean, english, korean, None, None, None]);
}
