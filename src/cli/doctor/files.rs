//! The trial of the file tools. Each step is checked against the disk, and builds on the one before it.

use std::fs;

use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::report::Report;
use super::scratch_workspace::ScratchWorkspace;
use crate::cli::probe::Finding;

/// The file that is written. No ignore rule of the project is likely to match its name.
const PATH: &str = "한글 폴더/시험.trial";
const WRITTEN: &str = "첫 줄\r\n둘째 줄\r\n";
const PATCHED: &str = "첫 줄\r\n바늘\r\n";
const FIX: &str =
    "check whether a virus scanner or a sync program works in this folder; if none does, please report this";

/// A call that can be undone.
#[derive(Deserialize)]
pub struct Recorded {
    task_id: TaskId,
    operation_id: OperationId,
}

pub fn try_all(report: &mut Report, scratch: &ScratchWorkspace) {
    let mut calls = Vec::new();
    let mut stage = |name, finding: Finding| report.stage(name, finding.map_err(|problem| format!("{problem}; {FIX}")));
    if stage("write", write(scratch, &mut calls)) && stage("patch", patch(scratch, &mut calls)) {
        stage("list", list(scratch));
        stage("search", search(scratch));
        stage("undo", undo_both(scratch, &calls));
    }
}

pub fn undo(scratch: &ScratchWorkspace, Recorded { task_id, operation_id }: &Recorded) -> Result<(), String> {
    scratch
        .call::<IgnoredAny>("undo_changes", json!({"target_task_id": task_id, "target_operation_id": operation_id}))?;
    Ok(())
}

fn check_content(scratch: &ScratchWorkspace, expected: Option<&str>) -> Result<(), String> {
    let found = fs::read(scratch.folder.join(PATH)).ok();
    let found = found.as_deref().map(String::from_utf8_lossy);
    if found.as_deref() == expected { Ok(()) } else { Err(format!("the file holds {found:?}, and not {expected:?}")) }
}

fn write(scratch: &ScratchWorkspace, calls: &mut Vec<Recorded>) -> Finding {
    calls.push(scratch.call("write_file", json!({"path": PATH, "content": WRITTEN}))?);
    check_content(scratch, Some(WRITTEN))?;
    Ok("a file with a Korean name".to_owned())
}

fn patch(scratch: &ScratchWorkspace, calls: &mut Vec<Recorded>) -> Finding {
    let patch = format!("*** Begin Patch\n*** Update File: {PATH}\n@@\n 첫 줄\n-둘째 줄\n+바늘\n*** End Patch\n");
    calls.push(
        scratch.call("apply_patch", json!({"patch": patch, "expected_hashes": {PATH: ContentHash::of(WRITTEN)}}))?,
    );
    check_content(scratch, Some(PATCHED))?;
    Ok("one line, with its CRLF kept".to_owned())
}

fn check_found(entries: &Value) -> Result<(), String> {
    let paths: Vec<_> = entries.as_array().into_iter().flatten().filter_map(|entry| entry["path"].as_str()).collect();
    if paths.contains(&PATH) { Ok(()) } else { Err(format!("it gives {paths:?}, and not {PATH:?}")) }
}

fn list(scratch: &ScratchWorkspace) -> Finding {
    check_found(&scratch.call::<Value>("list_files", json!({}))?["entries"])?;
    Ok("it shows that file".to_owned())
}

fn search(scratch: &ScratchWorkspace) -> Finding {
    check_found(&scratch.call::<Value>("search_files", json!({"query": "바늘"}))?["matches"])?;
    Ok("it finds a Korean word".to_owned())
}

fn undo_both(scratch: &ScratchWorkspace, calls: &[Recorded]) -> Finding {
    for (call, before) in calls.iter().zip([None, Some(WRITTEN)]).rev() {
        undo(scratch, call)?;
        check_content(scratch, before)?;
    }
    Ok("the patch and the write are taken back".to_owned())
}
