use std::sync::Arc;

use serde_json::json;

use super::*;

const OWN_TOKEN: &str = "0123456789abcdef0123456789abcdef";

fn redactor() -> Arc<Redactor> {
    Arc::new(Redactor::new([OWN_TOKEN.to_owned()]))
}

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(redactor().mask(text), expected);
}

#[test]
fn only_the_secret_is_masked() {
    check(&format!("url/{OWN_TOKEN} 끝"), "url/[REDACTED] 끝");
    check("export DB_PASSWORD=swordfish; run", "export DB_PASSWORD=[REDACTED]; run");
    check("password = \"두 단어\"", "password = \"[REDACTED]\"");
    check(r#"{"password": "x", "user": "y"}"#, r#"{"password": "[REDACTED]", "user": "y"}"#);
    check(r#"-d "{\"api_key\":\"x\"}""#, r#"-d "{\"api_key\":\"[REDACTED]\"}""#);
    check("postgres://app:p@ss@db:5432/x", "postgres://app:[REDACTED]@db:5432/x");
    check("-H 'Authorization: Bearer abc'", "-H 'Authorization: Bearer [REDACTED]'");
    check("mysql --password=abc db", "mysql --password=[REDACTED] db");
    check("/cb?token=abc&x=1", "/cb?token=[REDACTED]&x=1");
    check("password: hunter22\n", "password: [REDACTED]\n");
    check("token_url='/x?secret=abc'", "token_url='/x?secret=[REDACTED]'");
}

#[test]
fn ordinary_code_is_left_alone() {
    for line in [
        "token = next()",
        "token = tokens[1]",
        "if token == other1:",
        "login(user=user, password=password)",
        "def check(password=None):",
        "self.secret = config.secret",
        "token: Uint8Array;",
        "password: string",
        "max_tokens=4096",
        "token = '('",
        "GITHUB_TOKEN=$GITHUB_TOKEN",
        "token: \"${{ secrets.TOKEN }}\"",
        "Send a Bearer token.",
        "http://localhost:8788/a@b",
        "const HEADER = \"-----BEGIN RSA PRIVATE KEY-----\";",
        "task-0123456789012345678901234567890123456789",
    ] {
        check(line, line);
    }
}

#[test]
fn json_values_are_masked_by_key() {
    let masked = redactor().mask_json(&json!({"Access-Token": {"a": 1}, "list": [OWN_TOKEN, 2], "tokens": 3}));
    assert_eq!(masked, json!({"Access-Token": MASK, "list": [MASK, 2], "tokens": 3}));
}

#[test]
fn a_secret_is_caught_wherever_a_stream_splits_it() {
    let body = "Zq7".repeat(12);
    let key = format!("-----BEGIN EC PRIVATE KEY-----\n{body}\n{body}\n-----END EC PRIVATE KEY-----");
    let shapes = ["ghp_#", "API_KEY=#", "\"password\": \"# #\"", "https://u:#@host/", "eyJ#.#.#", "Bearer #"];
    for secret in shapes.map(|shape| shape.replace('#', &body)).into_iter().chain([key, OWN_TOKEN.to_owned()]) {
        let text = format!("앞 {secret} 뒤\n");
        for (at, _) in text.char_indices() {
            let mut stream = StreamMask::new(redactor());
            let output = stream.push(&text[..at]) + &stream.push(&text[at..]) + &stream.finish();
            assert!(!output.contains("Zq7") && !output.contains("0123"), "{output} from a split at {at}");
            assert!(output.starts_with("앞 ") && output.ends_with(" 뒤\n"), "{output}");
        }
    }
}

#[test]
fn a_prompt_is_not_held_back() {
    for prompt in ["Password: ", "working", "50% [====", "listening on http://localhost:3000\n", "token"] {
        assert_eq!(StreamMask::new(redactor()).push(prompt), prompt);
    }
}
