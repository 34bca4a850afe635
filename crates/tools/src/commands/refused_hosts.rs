//! Telling the model which hosts the sandbox kept a command from, and what to pass.

use std::collections::{BTreeMap, BTreeSet};

use onputer_process::network::{Host, RefusalCause};

/// A registry, and the host that its files come from. Asking for both at once saves the owner a second question.
const FILE_HOSTS: [(&str, &str); 5] = [
    ("pypi.org", "files.pythonhosted.org"),
    ("index.crates.io", "static.crates.io"),
    ("proxy.golang.org", "sum.golang.org"),
    ("index.rubygems.org", "rubygems.org"),
    ("conda.anaconda.org", "repo.anaconda.com"),
];

pub fn notice(refused: &BTreeMap<Host, RefusalCause>) -> Option<String> {
    let refused_as = |wanted| -> BTreeSet<_> {
        refused.iter().filter(|(_, cause)| **cause == wanted).map(|(host, _)| host.to_string()).collect()
    };
    let mut sentences = Vec::new();
    let mut to_pass = refused_as(RefusalCause::NotAllowed);
    if !to_pass.is_empty() {
        let named = listed(&to_pass);
        for (registry, files) in FILE_HOSTS {
            if to_pass.contains(registry) {
                to_pass.insert(files.to_owned());
            }
        }
        sentences.push(format!(
            "The sandbox refused {named}. If that is needed, repeat with {} in `hosts`, which asks the user.",
            serde_json::json!(to_pass)
        ));
    }
    let private = refused_as(RefusalCause::Private);
    if !private.is_empty() {
        sentences.push(format!("The sandbox refused {}: {PRIVATE_ADVICE}.", listed(&private)));
    }
    if refused.iter().any(|(host, cause)| host.is_localhost() && *cause == RefusalCause::Private) {
        sentences.push("If you meant a server of your own, it is not listening on that port.".to_owned());
    }
    let own = refused_as(RefusalCause::OwnPort);
    if !own.is_empty() {
        sentences.push(format!("{} is onputer's own port, which no sandboxed command can reach.", listed(&own)));
    }
    if sentences.is_empty() { None } else { Some(sentences.join(" ")) }
}

pub const PRIVATE_ADVICE: &str =
    "an address on the user's computer or local network is reached only if they add it to sandbox.hosts in the config";

fn listed(hosts: &BTreeSet<String>) -> String {
    Vec::from_iter(hosts.iter().map(String::as_str)).join(", ")
}
