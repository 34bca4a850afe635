mod labelled;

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

/// `#` is where the secret stands.
#[track_caller]
fn check_masked(template: &str, secret: &str) {
    let (text, expected) = (template.replace('#', secret), template.replace('#', MASK));
    check(&text, &expected);
    check(&expected, &expected);
    for (at, _) in text.char_indices() {
        assert_eq!(streamed(&text, at), expected, "split at {at}");
    }
}

#[track_caller]
fn check_unchanged(text: &str) {
    check(text, text);
    for (at, _) in text.char_indices() {
        assert_eq!(streamed(text, at), text, "split at {at}");
    }
}

fn streamed(text: &str, split_at: usize) -> String {
    let mut stream = StreamMask::new(redactor());
    stream.push(&text[..split_at]) + &stream.push(&text[split_at..]) + &stream.finish()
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
        check_unchanged(line);
    }
}

#[test]
fn variables_flags_and_connection_strings_are_masked_whole() {
    for template in
        ["DB_PASS=#", "MYSQL_PWD=#", "STRIPE_KEY=#", "run --token # -v", "curl -u a:# x", "Uid=a;Pwd=#;", "Pwd=#;"]
    {
        for secret in ["VALUE", "swordfish", "Swordfish", "hunter22", "p@ss.W0rd!", "Zq7Zq7Zq7Zq7Zq7Zq7"] {
            check_masked(template, secret);
        }
    }
    check_masked("DB_PASSWORD=#", "ab&rest");
    check_masked("DB_PASSWORD=#", "ab&rest=1;x(y)");
    check_masked("DB_PASSWORD=# next", &"Zq7".repeat(100));
}

#[test]
fn other_notations_are_masked() {
    for template in [
        "Your password is # for now",
        "비밀번호는 # 입니다",
        "<password>#</password>",
        "- name: DB_PASSWORD\n  value: #\n",
        "const API_KEY: &str = \"#\";",
        "| password | # |",
        "[password] => #",
        "<property name=\"db.password\">#</property>",
        "WITH PASSWORD = N'#';",
        "curl https://h \\\n  -u me:# \\\n  -v",
        "net user me # /add",
        "dsn=app:#@tcp(db:3306)/app",
    ] {
        check_masked(template, "hunter22");
    }
    check_masked("password: #\n", "swordfish");
    check_masked("<passphrase>#</passphrase>", "one two three");
    check_masked("<privateKey>#</privateKey>", &"Zq7".repeat(50));
    check_masked("Uid=a;Pwd={#};Port=1", "ab;cd");
    check_masked(".dockerconfigjson: #", &"Zq7".repeat(9));
}

#[test]
fn a_secret_is_known_by_its_place_in_a_command() {
    for template in [
        "Authorization: Custom #",
        "ALTER USER a IDENTIFIED BY '#';",
        "alter user a identified by '#';",
        "get(url, auth=('me', '#'))",
        "ConvertTo-SecureString -AsPlainText '#'",
        "openssl rsa -passin pass:#",
        "db:5432:app:me:#",
        "machine h login me password #",
        "Key Content   : #",
        "sqlplus -S me/#",
        r"net use Z: \\h\s /user:me #",
        "mysql -u me -p# app",
        "sshpass -p # ssh -p 2222 h",
        "docker login -u me -p #",
        "redis-cli -a # ping",
        "zip -P # a.zip a",
        "smbclient //h/s -U me%#",
        "gh secret set A --body #",
        "dotnet nuget push a -k #",
        "signtool sign /p # a.exe",
        "ldapsearch -w #",
        "ssh-keygen -N #",
        "htpasswd -b .htpasswd me #",
        "curl -H 'X: Bearer #' -u me:#",
    ] {
        check_masked(template, "hunter22");
    }
}

#[test]
fn settings_and_prompts_are_left_alone() {
    for text in [
        "MAX_TOKEN_LENGTH=512",
        r#""jsonwebtoken": "^9.0.2""#,
        r#"eos_token = "<|end|>""#,
        "{'token': 'abc'} == {'token': 'abd'}",
        "PWD=/home/me/app",
        "OLDPWD=/tmp",
        "Password: ",
        "Password:\nhunter22 is the next line",
        "Password: \r\nhunter22",
        "Password for 'https://a@b': ",
        "password: cannot be blank",
        "Use the --token option.",
        "  -W, --password    force a prompt",
        "SECRET_KEY=arn:aws:kms:eu:1:key/a",
        "cc -I/opt/mysql -pthread a.c",
        "EOS token = 128009",
        "--- PASS: TestBase64 (0.01s)",
        "fn check(secret: &Block2, eq_token: Token![=]) {",
        "docker run --name mysql -p3306:3306 mysql",
    ] {
        check_unchanged(text);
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
    for prompt in [
        "Password: ",
        "Password:",
        "Password for 'https://a@b': ",
        "Enter password again:",
        "Enter token: ",
        "Enter <token>: ",
        "secret> ",
        "Overwrite token=$A? [y/N] ",
        ">>> ",
        "(Pdb) ",
        "Continue? [y/N] ",
        "Stage this hunk [y,n,q,a,d,e,?]? ",
        "package name: (app) ",
        "user@host:~/app$ ",
        "root@box:/tmp# ",
        r"C:\work>",
        "working",
        "50% [====",
        "listening on http://localhost:3000\n",
        "token",
    ] {
        assert_eq!(StreamMask::new(redactor()).push(prompt), prompt);
    }
}

#[test]
fn any_text_is_masked_on_character_boundaries() {
    let pieces: Vec<_> = "password|TOKEN|--key|비밀번호|는|curl -u a|mysql -p|Bearer|://|@|=|=|:| | |\
        \"|'|\\|\n|<|>|&|;|(|a1B2c3|é|가|🔑|\u{a0}"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..16) {
            // Long runs carry a value across the limits on what is read.
            let count = if random.usize(..20) == 0 { random.usize(..70) } else { 1 };
            text += &pieces[random.usize(..pieces.len())].repeat(count);
        }
        for span in redactor().spans(&text) {
            assert!(!span.is_empty() && text.get(span.clone()).is_some(), "{span:?} in {text:?}");
        }
        streamed(&text, text.floor_char_boundary(random.usize(..text.len() + 1)));
    }
}

/// Nothing is timed. Rules that read the rest of the line at each name would take hours over these.
#[test]
fn a_long_line_of_names_is_read_once() {
    for (unit, bytes) in [("max_tokens=256|", 1_000_000), ("token=$a|", 200_000), ("curl -u a ", 100_000)] {
        let line = unit.repeat(bytes / unit.len());
        assert!(streamed(&line, line.len() / 2) == line, "{unit} was altered");
    }
}

#[test]
fn a_secret_that_spans_lines_is_masked_in_each() {
    let redactor = Redactor::new(["one\ntwo".to_owned()]);
    let lines: Vec<_> = redactor.mask_lines("a\nb one\ntwo c\n\nd\n").collect();
    assert_eq!(lines, ["a", "b [REDACTED]", "[REDACTED] c", "", "d"]);
}
