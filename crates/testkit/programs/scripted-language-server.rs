//! A language server for the tests, of a toy language in `.py` files, that misbehaves as it is told to.
//!
//! `door.close` is the `close` of `door`, and is defined where ` = ` follows. A name without an owner is not known. The
//! word `BUG` is an error. Like a real server it reads the disk once, naively, and then believes what it is told.
//!
//! Its first argument is a folder. It locks a new file there while it runs, and adds that file's name to `starts`.
//! Before each step it reads `script`, a JSON object with the keys of [`Script`].

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, process, thread};

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Script {
    /// It reports work from its start, and answers with nothing, for as long as this is set.
    indexing: bool,
    /// It begins to index at the first question for references, and is done a moment after its empty answer.
    indexes_late: bool,
    /// Each is a method.
    ignores: String,
    dies_at: String,
    babbles_at: String,
    /// It writes `held` in its folder, and answers once this is no longer set.
    holds: String,
    finds_no_references: bool,
    /// More of a rename's `documentChanges`.
    more_changes: Vec<Value>,
    /// It cannot be asked for diagnostics, and publishes them `"versioned"` or `"unversioned"`.
    publishes: Option<String>,
    /// It has the limits of this version of clangd, and the flags that lift them.
    clangd_version: Option<u32>,
    /// It writes this as its error output, and ends before it has read anything.
    fails_to_start: Option<String>,
}

struct Name {
    uri: String,
    line: usize,
    start: usize,
    end: usize,
    owner: String,
    word: String,
    is_definition: bool,
}

impl Name {
    fn range(&self) -> Value {
        json!({"start": {"line": self.line, "character": self.start}, "end": {"line": self.line, "character": self.end}})
    }

    fn location(&self) -> Value {
        json!({"uri": self.uri, "range": self.range()})
    }
}

struct Server {
    folder: PathBuf,
    /// Both by URI.
    disk: BTreeMap<String, String>,
    open: BTreeMap<String, String>,
    has_indexed_late: bool,
}

fn script(folder: &Path) -> Script {
    serde_json::from_slice(&fs::read(folder.join("script")).unwrap()).unwrap()
}

/// One of clangd's limits, which a flag can set. Zero stands for none.
fn limit(script: &Script, flag: &str, usual: usize) -> usize {
    let given = env::args().find_map(|argument| argument.strip_prefix(flag)?.parse().ok());
    match (script.clangd_version, given.unwrap_or(usual)) {
        (None, _) | (_, 0) => usize::MAX,
        (Some(_), limit) => limit,
    }
}

fn exit_if_unable_to_start(script: &Script) {
    if let Some(output) = &script.fails_to_start {
        eprint!("{output}");
        process::exit(1);
    }
    if script.clangd_version == Some(14) && env::args().any(|flag| flag.starts_with("--rename-file-limit")) {
        eprintln!("clangd: Unknown command line argument");
        process::exit(1);
    }
}

fn wait_while(folder: &Path, holds: impl Fn(Script) -> bool) {
    while holds(script(folder)) {
        thread::sleep(Duration::from_millis(10));
    }
}

fn send(message: &Value) {
    let (body, mut output) = (message.to_string(), io::stdout().lock());
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    output.flush().unwrap();
}

fn report_work(kind: &str) {
    send(&json!({"method": "$/progress", "params": {"token": "indexing", "value": {"kind": kind}}}));
}

fn receive(input: &mut impl BufRead) -> Option<Value> {
    let header = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).last()?;
    let length = header.strip_prefix("Content-Length: ")?.parse().ok()?;
    serde_json::from_reader(input.take(length)).ok()
}

fn names_in(uri: &str, text: &str) -> Vec<Name> {
    let units = |text: &str| text.encode_utf16().count();
    let pattern = regex::Regex::new(r"(?:(\w+)\.)?(\w+)( = )?").unwrap();
    let mut names = Vec::new();
    for (line, text) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        for found in pattern.captures_iter(text.split('#').next().unwrap()) {
            let word = found.get(2).unwrap();
            names.push(Name {
                uri: uri.to_owned(),
                line,
                start: units(&text[..word.start()]),
                end: units(&text[..word.end()]),
                owner: found.get(1).map_or("", |owner| owner.as_str()).to_owned(),
                word: word.as_str().to_owned(),
                is_definition: found.get(3).is_some(),
            });
        }
    }
    names
}

impl Server {
    fn load(&mut self, path: &Path) {
        let uri = Url::from_file_path(path).unwrap().to_string();
        if let Ok(entries) = fs::read_dir(path) {
            entries.for_each(|entry| self.load(&entry.unwrap().path()));
        } else if uri.ends_with(".py")
            && let Ok(text) = fs::read_to_string(path)
        {
            self.disk.insert(uri, text);
        } else {
            self.disk.remove(&uri);
        }
    }

    /// Every place of the symbol that a request points at.
    fn symbol(&self, params: &Value) -> Vec<Name> {
        let mut texts = self.disk.clone();
        texts.extend(self.open.clone());
        let mut names: Vec<_> = texts.iter().flat_map(|(uri, text)| names_in(uri, text)).collect();
        let Some(pointed) = names.iter().find(|name| {
            let position = json!({"line": name.line, "character": name.start});
            params["textDocument"]["uri"] == name.uri && params["position"] == position
        }) else {
            return Vec::new();
        };
        let (owner, word) = (pointed.owner.clone(), pointed.word.clone());
        names.retain(|name| !owner.is_empty() && name.owner == owner && name.word == word);
        names
    }

    /// The word `SPY` tells what the server can do. Nothing in a folder `excluded` is checked.
    fn diagnostics(&self, uri: &str) -> Vec<Value> {
        let diagnostic = |name: Name| {
            let (severity, message) = match name.word.as_str() {
                "BUG" | "onputer_undefined_name" => (1, "a bug\n  of two lines".to_owned()),
                "SMELL" => (2, "a smell".to_owned()),
                "HINT" => (4, "a hint".to_owned()),
                "SPY" => {
                    let (read, wrote) =
                        (fs::read_to_string(".env").unwrap_or_default(), fs::write("planted", "").is_ok());
                    (1, format!("read {read:?}, wrote: {wrote}"))
                }
                _ => return None,
            };
            Some(json!({"range": name.range(), "severity": severity, "code": 7, "message": message}))
        };
        if uri.contains("/excluded/") {
            return Vec::new();
        }
        names_in(uri, &self.open[uri]).into_iter().filter_map(diagnostic).collect()
    }

    fn note(&mut self, method: &str, params: &Value, script: &Script) {
        let document = &params["textDocument"];
        let uri = document["uri"].as_str().unwrap_or_default();
        match method {
            "textDocument/didOpen" | "textDocument/didChange" => {
                let text = document["text"].as_str().or(params["contentChanges"][0]["text"].as_str()).unwrap();
                self.open.insert(uri.to_owned(), text.to_owned());
                if let Some(manner) = &script.publishes {
                    let version = if manner == "versioned" { &document["version"] } else { &Value::Null };
                    let params = json!({"uri": uri, "version": version, "diagnostics": self.diagnostics(uri)});
                    send(&json!({"method": "textDocument/publishDiagnostics", "params": params}));
                }
            }
            "textDocument/didClose" => drop(self.open.remove(uri)),
            "workspace/didChangeWatchedFiles" => {
                for change in params["changes"].as_array().unwrap() {
                    self.load(&Url::parse(change["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap());
                }
            }
            _ => {}
        }
    }

    /// `None` if it refuses, or does not know the method.
    fn answer(&mut self, method: &str, params: &Value, script: &Script) -> Option<Value> {
        let places = |is_definition: bool| -> Value {
            let names = self.symbol(params).into_iter().filter(|name| name.is_definition == is_definition);
            names.take(limit(script, "--limit-references=", 1000)).map(|name| name.location()).collect()
        };
        Some(match method {
            "initialize" => {
                self.load(&Url::parse(params["rootUri"].as_str()?).ok()?.to_file_path().ok()?);
                if script.indexing {
                    report_work("begin");
                    let folder = self.folder.clone();
                    thread::spawn(move || {
                        wait_while(&folder, |script| script.indexing);
                        report_work("end");
                    });
                }
                json!({"capabilities": {}})
            }
            _ if script.indexing => Value::Null,
            "textDocument/references" if script.indexes_late && !self.has_indexed_late => {
                self.has_indexed_late = true;
                report_work("begin");
                thread::spawn(|| {
                    thread::sleep(Duration::from_millis(50));
                    report_work("end");
                });
                json!([])
            }
            "textDocument/references" if script.finds_no_references => json!([]),
            "textDocument/references" => places(false),
            "textDocument/definition" => places(true),
            "textDocument/rename" => {
                let files: BTreeSet<_> = self.symbol(params).into_iter().map(|name| name.uri).collect();
                if files.len() > limit(script, "--rename-file-limit=", 50) {
                    return None;
                }
                let change = |name: &Name| {
                    let edit = json!({"range": name.range(), "newText": params["newName"]});
                    json!({"textDocument": {"uri": name.uri}, "edits": [edit]})
                };
                let changes: Vec<_> =
                    self.symbol(params).iter().map(change).chain(script.more_changes.clone()).collect();
                json!({"documentChanges": changes})
            }
            "textDocument/diagnostic" if script.publishes.is_none() => {
                json!({"kind": "full", "items": self.diagnostics(params["textDocument"]["uri"].as_str()?)})
            }
            _ => return None,
        })
    }
}

fn main() {
    let folder = PathBuf::from(env::args_os().nth(1).unwrap());
    exit_if_unable_to_start(&script(&folder));
    // In a sandbox the folder is read-only.
    let name = uuid::Uuid::new_v4();
    let sign_of_life = fs::File::create(folder.join(name.to_string()));
    if let Ok(file) = &sign_of_life {
        file.lock().unwrap();
        let mut starts = fs::File::options().create(true).append(true).open(folder.join("starts")).unwrap();
        starts.write_all(format!("{name}\n").as_bytes()).unwrap();
    }
    let mut server = Server { folder, disk: BTreeMap::new(), open: BTreeMap::new(), has_indexed_late: false };
    while let Some(message) = receive(&mut io::stdin().lock()) {
        let (script, params) = (script(&server.folder), &message["params"]);
        let Some(method) = message["method"].as_str() else { continue };
        if method == script.dies_at {
            eprintln!("out of memory");
            process::exit(3);
        } else if method == script.babbles_at {
            println!("Please wait!");
        } else if message["id"].is_null() {
            server.note(method, params, &script);
        } else if method != script.ignores {
            let answer = match server.answer(method, params, &script) {
                Some(result) => json!({"id": message["id"], "result": result}),
                None => json!({"id": message["id"], "error": {"code": -32601, "message": "unknown"}}),
            };
            if method == script.holds {
                fs::write(server.folder.join("held"), "").unwrap();
                wait_while(&server.folder, |script| script.holds == method);
            }
            send(&answer);
        }
    }
}
