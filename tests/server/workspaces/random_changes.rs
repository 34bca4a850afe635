//! The owner changes grants and roots at random, with restarts, while chats go on with what they once learned.

use std::collections::BTreeMap;

use onputer_testkit::*;

use super::{connect, grant, home_with, listed, roots};

const FOLDERS: [&str; 4] = ["A", "B", "C", "D"];
const STEPS: usize = 150;

/// A conversation. It never looks again at what it has learned, as a model does not.
struct Chat {
    token: String,
    /// `None` for the owner's token.
    connection_id: Option<String>,
    /// The id that it first saw for each folder.
    ids: BTreeMap<String, Value>,
    tasks: BTreeMap<String, Value>,
    /// The folder that it has opened or written in last. It means this one whenever it names none.
    current: Option<String>,
    /// The folder that its first read without a `workspace` showed.
    default: Option<Value>,
}

/// How many writes were made and refused, by how they identified their workspace.
type Tally = BTreeMap<(&'static str, bool), usize>;

impl Chat {
    fn new(token: String, connection_id: Option<String>) -> Self {
        Self { token, connection_id, ids: BTreeMap::new(), tasks: BTreeMap::new(), current: None, default: None }
    }

    fn learn(&mut self, client: &Client) {
        for workspace in listed(client).as_array().unwrap() {
            self.ids.entry(text(&workspace[1]).to_owned()).or_insert(workspace[0].clone());
        }
        let read = client.attempt("read_file", json!({"path": "name"})).unwrap();
        if let Some(content) = read.get("content") {
            assert_eq!(self.default.get_or_insert(content.clone()), content, "the default has moved");
            self.current.get_or_insert(text(content).trim_start_matches("1: ").to_owned());
        }
    }

    fn open(&mut self, client: &Client, folder: &str) {
        let Some(id) = self.ids.get(folder) else { return };
        let started = client.attempt("start_task", json!({"workspace": id, "title": folder})).unwrap();
        if started.get("error").is_none() {
            self.tasks.insert(folder.to_owned(), started["task_id"].clone());
            self.current = Some(folder.to_owned());
        }
    }

    fn write(&mut self, client: &Client, files: &Sandbox, random: &mut fastrand::Rng, name: &str, tally: &mut Tally) {
        let Some(current) = self.current.clone() else { return };
        let other = random.choice(self.ids.keys()).unwrap().clone();
        let (way, meant, arguments) = match (random.u8(..5), self.tasks.get(&other)) {
            (0, Some(task_id)) => ("task", other, json!({"task_id": task_id})),
            (0 | 1, _) => ("id", other.clone(), json!({"workspace": self.ids[&other]})),
            (2, _) => ("path", other.clone(), json!({"path": files.home.join(other).join(name)})),
            _ => ("nothing", current, json!({})),
        };
        let result = client.attempt("write_file", with(json!({"path": name, "content": "x"}), arguments)).unwrap();
        let is_written = result.get("error").is_none();
        let holders = Vec::from_iter(FOLDERS.into_iter().filter(|folder| files.exists(&format!("../{folder}/{name}"))));
        assert_eq!(holders, if is_written { vec![meant.as_str()] } else { vec![] }, "{name}, by {way}: {result}");
        *tally.entry((way, is_written)).or_default() += 1;
        if is_written {
            self.current = Some(meant);
        }
    }
}

/// Some of the folders, in any order. Single ones are the likeliest, since a chat then names none.
fn some_of<'a>(folders: &[&'a str], random: &mut fastrand::Rng) -> Vec<&'a str> {
    let mut chosen = folders.to_vec();
    random.shuffle(&mut chosen);
    chosen.truncate(if random.bool() { 1 } else { random.usize(1..=folders.len()) });
    chosen
}

fn play(seed: u64, tally: &mut Tally) {
    let random = &mut seeded(seed);
    let files = home_with(&FOLDERS);
    let mut present = some_of(&FOLDERS, random);
    files.configure(roots(&files, &present));
    let mut server = Server::on(&files);
    let mut chats = vec![Chat::new(TOKEN.to_owned(), None)];
    for step in 0..STEPS {
        let index = random.usize(..chats.len());
        let chat = &mut chats[index];
        let client = Client::new(&server.origin, &chat.token);
        match random.u8(..40) {
            0..=2 => {
                let changed = some_of(&FOLDERS, random);
                if changed == present {
                    continue;
                }
                present = changed;
                if random.bool() {
                    server.reconfigure(roots(&files, &present));
                } else {
                    server.kill();
                    files.configure(roots(&files, &present));
                    server = Server::on(&files);
                }
            }
            3 => server.restart(),
            4..=6 => {
                if let Some(id) = &chat.connection_id {
                    grant(&files, id, &some_of(&present, random));
                }
            }
            7 | 8 => {
                let (token, id) = connect(&files, &some_of(&present, random));
                let mut chat = Chat::new(token, Some(id));
                chat.learn(&Client::new(&server.origin, &chat.token));
                chats.push(chat);
            }
            9..=13 => chat.learn(&client),
            14..=17 => chat.open(&client, random.choice(FOLDERS).unwrap()),
            _ => chat.write(&client, &files, random, &format!("seed {seed} step {step}"), tally),
        }
    }
}

#[test]
fn no_call_changes_a_folder_other_than_the_one_that_its_chat_meant() {
    let rounds = std::env::var("WORKSPACE_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let mut tally = Tally::new();
    for seed in 0..rounds {
        play(seed, &mut tally);
    }
    println!("{tally:?}");
    // Refusing every write would be safe too, so each way has to have been both made and refused.
    assert_eq!(tally.len(), 8, "{tally:?}");
}
