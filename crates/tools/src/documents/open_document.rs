//! Refusing to write a document that its program has open. That program would save its own version over ours.

use std::collections::HashSet;

use onputer_base::error_code::ErrorCode;
use onputer_base::platform;
use onputer_workspace::{Workspace, WorkspacePath};

use crate::tool::ToolError;

/// `copy_argument` is how the caller's tool is told to write another file.
pub fn refuse_if_open(workspace: &Workspace, path: &WorkspacePath, copy_argument: &str) -> Result<(), ToolError> {
    let advice = format!(
        "ask the user to save and close it, then read it again and retry, or write a copy with {copy_argument}"
    );
    let absolute = workspace.absolute(path);
    if !platform::open_in_other_programs(&HashSet::from([absolute.clone()])).is_empty() {
        let message = format!("{path} is open in another program, such as Excel, Word or Hancom; {advice}");
        return Err(ToolError::new(ErrorCode::FileInUse, message));
    }
    // Only its lock file shows that a document is open on another computer, or in a program that keeps no handle.
    for lock in lock_file_names(path.name()) {
        if absolute.with_file_name(&lock).symlink_metadata().is_ok() {
            let message = format!(
                "{path} is open in an office program, going by the lock file {lock} beside it; {advice}. If the user \
                 says that it is open nowhere, a crash has left that file, and it can be deleted"
            );
            return Err(ToolError::new(ErrorCode::FileInUse, message));
        }
    }
    Ok(())
}

/// LibreOffice's name, and Office's. Word drops one letter from a stem of seven, and two from a longer one.
fn lock_file_names(name: &str) -> Vec<String> {
    let mut names = vec![format!(".~lock.{name}#"), format!("~${name}")];
    if let Some((stem, extension)) = name.rsplit_once('.')
        && extension.to_ascii_lowercase().starts_with("do")
    {
        let dropped = stem.chars().count().saturating_sub(6).min(2);
        names.push(format!("~${}", String::from_iter(name.chars().skip(dropped))));
    }
    names
}
