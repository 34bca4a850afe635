//! What a model is told about how to work here, when it connects and by `open_workspace`.

use std::path::Path;

use jiff::Timestamp;
use onputer_base::access::{Caller, Permission};
use onputer_base::text::brief_list;
use onputer_process::Sandbox;

use crate::approvals::Scope;
use crate::approvals::rules::Rule;
use crate::output::page::count;
use crate::services::{Services, approval_answers};
use crate::tool::call::Format;

const MAX_LISTED: usize = 20;

/// How to read the compact route's text.
pub const MARKS: &str = "In results, # starts a heading, ! a warning or a cut, and > the way to go on. What follows \
    \"| \" or \"12: \" is the text of a file or a program: that prefix is not part of it. Pass short ids and hashes as \
    they are.";

/// What a client is told when it connects: the cheapest way to work. It may try the sandbox, and so may block.
///
/// Some clients keep only the first 512 characters, so the first paragraph fits in those and is enough by itself.
pub fn instructions(services: &Services, caller: &Caller, format: Format) -> String {
    let may = |permission| services.permits(caller, permission);
    let may_write = may(Permission::WriteFiles);
    let mut essentials = vec![
        "Works on the user's computer. Call open_workspace first, and follow what it says. Search before you read. \
         read_file also reads documents and scans, and query_table sums a sheet.",
    ];
    let mut details = vec![
        "inspect_project maps a project that is new to you. Read little: search_code with with_source gives a \
         definition by name, search_files with mode \"files\" says where a text occurs, and read_file takes several \
         paths, each with its lines.",
    ];
    if may_write {
        essentials.push(
            "An edit needs the sha256 from a read or the last write. For XLSX, DOCX, HWPX and PPTX use edit_document \
             and create_document, never a script. Put a job of several steps in a task; undo_changes takes it back.",
        );
        details.push(
            "Pass start_task's task_id to writes and commands, keep what remains with note_task, and end with \
             finish_task; to resume, go on from an open task's note. Put all the edits of a file into one call, and do \
             not read it again for its hash. manage_files moves, copies and deletes. Check the effect of a call whose \
             outcome is unknown before you repeat it.",
        );
    } else {
        essentials.push("You can only read here.");
    }
    if may(Permission::RunCommands) {
        if may(Permission::ActUnguarded) {
            essentials.push("Commands run as the local user, unconfined.");
        } else {
            let mut roots = services.workspaces_of(caller).map(|(_, workspace)| workspace.root());
            let is_sandboxed = roots.any(|root| services.sandbox.check_workspace(root).is_ok());
            essentials.push("Some commands ask the user: on approval_pending, tell them, and repeat the call.");
            details.push(how_guarded_commands_run(&services.sandbox, is_sandboxed));
        }
        details.push("Run tests quietly with wait_seconds 45, and check exit codes before you report success.");
    } else if may_write {
        essentials.push("You cannot run programs.");
    }
    if format == Format::Compact {
        details.push(MARKS);
    }
    format!("{}\n\n{}", essentials.join(" "), details.join(" "))
}

pub fn how_guarded_commands_run(sandbox: &Sandbox, is_sandboxed: bool) -> &'static str {
    if !is_sandboxed {
        "The user must approve each command, so prefer the other tools. They can allow a family of commands by a rule, \
         which covers only plain words and quotes: no cd, redirection or variable. On approval_pending, tell them, and \
         repeat the call."
    } else if sandbox.shares_loopbacks() {
        "Commands run in a sandbox: only the workspace can be written, not .git. Each has its own /tmp. They share a \
         localhost, whose ports the user can open at the url in the result. For an install, pass the `hosts` that it \
         needs; for more, such as a commit, unconfined: true. Both ask the user; on approval_pending, tell them, and \
         repeat the call."
    } else if cfg!(windows) {
        "Commands run in a sandbox with no network: only the workspace and TEMP can be written, not .git. For more, \
         such as an install, a commit or a server, pass unconfined: true. That and shell bash ask the user; on \
         approval_pending, tell them, and repeat the call."
    } else {
        "Commands run in a sandbox: only the workspace and $TMPDIR can be written, not .git. For an install, pass the \
         `hosts` that it needs; for more, such as a commit or a server, unconfined: true. Both ask the user; on \
         approval_pending, tell them, and repeat the call."
    }
}

/// What the user has allowed a caller in a workspace, so that the model can keep to it.
pub fn what_needs_no_approval(services: &Services, caller: &Caller, root: &Path) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut prefixes = Vec::new();
    let mut all_hosts = services.settings.sandbox.hosts.clone();
    for scope in approval_answers::lasting_answers(services, caller, root) {
        match scope {
            Scope::Call { .. } => {}
            Scope::Rules { rules } => prefixes.extend(rules.iter().map(Rule::text)),
            Scope::Hosts { hosts } => all_hosts.extend(hosts),
            Scope::Trust { until, only_hosts, .. } => {
                let minutes = (until.duration_since(Timestamp::now()).as_secs_f64() / 60.0).ceil() as usize;
                let what = if only_hosts { "any `hosts`" } else { "any command" };
                sentences.push(format!("The user trusts you with {what} for {}.", count(minutes, "more minute")));
            }
        }
    }
    if !prefixes.is_empty() {
        sentences.push(format!("Rules allow commands that begin with: {}.", brief_list(&prefixes, MAX_LISTED)));
    }
    if !all_hosts.is_empty() && services.sandbox.check_workspace(root).is_ok() {
        let hosts = Vec::from_iter(all_hosts.iter().map(ToString::to_string));
        sentences.push(format!("Sandboxed commands can reach {}.", brief_list(&hosts, MAX_LISTED)));
    }
    sentences
}
