//! The tests' stand-in for an OwnGit server, to try the tools by hand: `cargo run --example owngit-stand-in [later]`.

use onputer_testkit::owngit::{ADMIN_PASSWORD, Generation, PASSWORD, StandIn};

fn main() {
    let generation =
        if std::env::args().any(|argument| argument == "later") { Generation::Later } else { Generation::Core };
    let server = StandIn::start(generation);
    let address = &server.address;
    println!("A {generation:?} stand-in is at {address}. It forgets everything when it ends.\n");
    println!("Clone:                  git clone {address}/git/demo.git");
    println!("First line of a secret: owngit-server: {address}");
    println!("Shared password:        {PASSWORD}\nAdministrator password: {ADMIN_PASSWORD}");
    println!("Check token:            {}\n", server.issue_token());
    println!("To break the next request, type drop-after-write, bad-gateway, oversized, or an address to redirect to.");
    println!("To rename demo, type rename and its new name.");
    println!("Ctrl+C or the end of input stops it.");
    for fault in std::io::stdin().lines().map_while(Result::ok).filter(|line| !line.trim().is_empty()) {
        let state = &mut *server.state();
        if let Some(name) = fault.strip_prefix("rename ") {
            state.rename("demo", name.trim());
            continue;
        }
        state.faults.extend(fault.trim().parse().map(|fault| (String::new(), fault)));
        println!("{} requests so far; waiting to strike: {:?}", state.requests.len(), state.faults);
    }
}
