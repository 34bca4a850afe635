//! Which folder a call lands in.

mod ids;
mod implied;
mod random_changes;

use std::path::PathBuf;

use onputer_testkit::*;

/// A home with these folders in it. Each holds a file `name` with its own name.
fn home_with(names: &[&str]) -> Sandbox {
    let files = Sandbox::empty();
    for name in names {
        files.write(&format!("../{name}/name"), name);
    }
    files
}

fn roots(files: &Sandbox, names: &[&str]) -> Value {
    json!({"roots": Vec::<PathBuf>::from_iter(names.iter().map(|name| files.home.join(name)))})
}

/// A server whose roots are new folders with these names.
fn serve(names: &[&str]) -> Server {
    let files = home_with(names);
    files.configure(roots(&files, names));
    Server::on(&files)
}

/// Each workspace's id with the last name of its folder.
fn listed(client: &Client) -> Value {
    let workspaces = client.call("list_workspaces", json!({}))["workspaces"].take();
    let entry = |entry: &Value| json!([entry["id"], text(&entry["path"]).rsplit('/').next().unwrap()]);
    workspaces.as_array().unwrap().iter().map(entry).collect()
}

fn workspace_flags<'a>(names: &[&'a str]) -> Vec<&'a str> {
    names.iter().flat_map(|name| ["--workspace", name]).collect()
}

/// Makes a connection with full access to these folders, and gives its token and its id.
fn connect(files: &Sandbox, names: &[&str]) -> (String, String) {
    let command = ["connections", "add", "--name", "대화", "--access", "full"];
    let added = files.run(&[&command[..], &workspace_flags(names)].concat());
    assert_eq!(added.code, Some(0), "{}", added.stderr);
    let connections = files.run(&["connections", "list", "--json"]).json()["connections"].take();
    (added.stdout.trim().to_owned(), text(&connections.as_array().unwrap().last().unwrap()["id"]).to_owned())
}

#[track_caller]
fn grant(files: &Sandbox, id: &str, names: &[&str]) {
    let set = files.run(&[&["connections", "set", id][..], &workspace_flags(names)].concat());
    assert_eq!(set.code, Some(0), "{}", set.stderr);
}
