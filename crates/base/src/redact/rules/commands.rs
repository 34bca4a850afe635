//! Secrets that have no name, but a fixed place: after a phrase, or after a short flag of a certain program.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use super::secret_likeness::{self, SecretLikeness};
use super::value::{self, Syntax, Value, ValueClass};
use super::{SecretSpans, compile};

/// How far behind a cue its secret is looked for. It stays within `LOOK_BEHIND_BYTES`.
const MAX_COMMAND_BYTES: usize = 400;

struct Rule {
    /// The words that start the phrase or the command, in lowercase and separated by `|`. One of fewer than four
    /// bytes slows the search for all of them.
    cues: &'static str,
    /// What stands between the cue and the secret. A `…` is any other arguments of the same command.
    bridge: &'static str,
    least: SecretLikeness,
}

const fn rule(cues: &'static str, bridge: &'static str, least: SecretLikeness) -> Rule {
    Rule { cues, bridge, least }
}

const RULES: [Rule; 30] = [
    rule(
        "authorization",
        r#"\\?["']?\]?[ \t]*[:=,][ \t]*\\?["'\[]?(?i:bearer|basic|token)[ \t]+"#,
        SecretLikeness::Count,
    ),
    rule("authorization", r#"\\?["']?\]?[ \t]*[:=,][ \t]*\\?["'\[]?[A-Za-z-]+[ \t]+"#, SecretLikeness::Mixed),
    rule("bearer", r"[ \t]+", SecretLikeness::Mixed),
    rule("identified", r" (?:WITH \w+ )?BY ", SecretLikeness::Plain),
    rule("identified", r" (?:with \w+ )?by '", SecretLikeness::Mixed),
    // A user and a password as two arguments of a call.
    rule("auth=|basicauth|.login", r#"\(["'][^"'\n]*["'], ?["']"#, SecretLikeness::Mixed),
    rule("securestring", r" (?:-(?:AsPlainText|Force|String) )*", SecretLikeness::Plain),
    rule("-pass", "(?:in|out|word)? pass:", SecretLikeness::Count),
    // A line of `.pgpass`.
    rule(":5432", r":[\w*-]+:[\w*.-]+:", SecretLikeness::Plain),
    // A line of `.netrc`.
    rule("machine ", r"\S+\s+login \S+\s+password ", SecretLikeness::Count),
    // What `netsh` says of a wireless network.
    rule("key content", " +: ", SecretLikeness::Count),
    rule(".dockerconfigjson", r#""?: ?"#, SecretLikeness::Random),
    rule("sqlplus|oracle:thin:", r" ?(?:-\w+ )*\w+/", SecretLikeness::Plain),
    rule("net use ", r"(?:\S+ )+?/user:\S+ ", SecretLikeness::Mixed),
    rule("net user|add_user|change_password", r" +[\w.-]+ +", SecretLikeness::Mixed),
    rule("curl", r#"… (?:-[a-zA-Z]*u ?|--(?:proxy-)?user[ =])["']?[\w.@$\\{}-]*:"#, SecretLikeness::Count),
    // With a space after `-p`, these ask for the password, and the next word is something else.
    rule("mysql|mariadb", "… -[uh]… -p", SecretLikeness::Count),
    // Without a user or a host the cue may be a folder, and the flag another program's: `-I/opt/mysql -pthread`.
    rule("mysql|mariadb|unrar", "… -p", SecretLikeness::Mixed),
    rule("sshpass", " -p ?", SecretLikeness::Count),
    rule(" login|mongo|mosquitto_", "… -[pP] ", SecretLikeness::Plain),
    rule("redis-cli|valkey-cli", "… -a ", SecretLikeness::Count),
    rule("sqlcmd|ipmitool", "… -P ?", SecretLikeness::Plain),
    rule("zip ", "(?:… )?-P ", SecretLikeness::Plain),
    rule("smbclient", r#"… -U ?["']?[\w.\\/]+%"#, SecretLikeness::Count),
    rule("gh secret set", "… (?:-b|--body) ", SecretLikeness::Plain),
    rule("nuget push", "… -k ", SecretLikeness::Mixed),
    rule("signtool", "… /p ", SecretLikeness::Plain),
    rule("ldap", "… -w ", SecretLikeness::Plain),
    rule("ssh-keygen", "… -N ", SecretLikeness::Plain),
    rule("htpasswd", r" -[a-zA-Z]*b[a-zA-Z]* (?:\S*[./]\S* )?[\w-]+ ", SecretLikeness::Plain),
];

/// This pattern for other arguments stops at the end of the command, but not at a line that a backslash continues.
const ARGUMENTS: &str = r"(?:[^\n|]|\\\r?\n)*?";

static CUES: LazyLock<Regex> = LazyLock::new(|| {
    let cues: Vec<_> = RULES.iter().flat_map(|rule| rule.cues.split('|')).map(regex::escape).collect();
    compile(&cues.join("|"))
});

/// Each bridge is compiled when its cue is first seen, which for most is never.
static BRIDGES: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

pub fn find(text: &str, lowercase: &[u8], findings: &mut SecretSpans) {
    let bytes = text.as_bytes();
    // Many cues can lead into one long secret, which must be read only once.
    let mut furthest_secret = 0..0;
    for cue in CUES.find_iter(lowercase) {
        let after = &bytes[cue.end()..bytes.len().min(cue.end() + MAX_COMMAND_BYTES)];
        for (rule, bridge) in RULES.iter().zip(&BRIDGES) {
            if !rule.cues.split('|').any(|known| known.as_bytes() == cue.as_bytes()) {
                continue;
            }
            let bridge = bridge.get_or_init(|| compile(&format!("^{}", rule.bridge.replace('…', ARGUMENTS))));
            let Some(found) = bridge.find(after) else { continue };
            let start = cue.end() + found.end();
            if furthest_secret.contains(&start) {
                continue;
            }
            let secret_end = value::consider(text, start, Syntax::Word, findings, |value| judge(rule, value));
            if let Some(end) = secret_end
                && end >= furthest_secret.end
            {
                furthest_secret = start..end;
            }
        }
    }
}

fn judge(rule: &Rule, value: &Value<'_>) -> ValueClass {
    let likeness = secret_likeness::of(value.text);
    let is_flag = value.text.starts_with('-') && likeness < SecretLikeness::Mixed;
    // The same flags publish a port elsewhere: `docker run --name mysql -p3306:3306`.
    let is_ports = value.text.contains(':') && value.text.bytes().all(|byte| b"0123456789.:".contains(&byte));
    // A server's challenge names a scheme too, but gives it parameters: `Bearer realm="api"`.
    let is_parameter = value.text.contains("=\"");
    if likeness >= rule.least && !is_parameter && !is_flag && !is_ports {
        ValueClass::Secret
    } else {
        ValueClass::Harmless
    }
}
