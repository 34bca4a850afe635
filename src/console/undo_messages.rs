//! What an undo has to say, in words for the owner. The tool's own messages are for a model, and name its arguments.

use onputer_base::error_code::ErrorCode;
use onputer_base::locale::Phrase;
use onputer_tools::services::Services;
use onputer_tools::{Caution, NoChangeReason, ToolError};
use onputer_workspace::WriteWarning;

pub fn caution(caution: &Caution) -> Phrase {
    let about = |id, paths: &String| Phrase::new(id).with("paths", paths);
    match caution {
        Caution::DeletesLastCopy { lost, deleted } => about("caution-last-copy", deleted).with("lost", lost),
        Caution::LeavesDeleted { gone, deleted } => about("caution-leaves-deleted", deleted).with("gone", gone),
        Caution::GitIsOutside => Phrase::new("caution-git-is-outside"),
        Caution::DroppedRefStays(paths) => about("caution-dropped-ref-stays", paths),
        Caution::Discards(paths) => about("caution-discards", paths),
        Caution::Lost(paths) => about("caution-lost", paths),
        Caution::Uncertain(paths) => about("caution-uncertain", paths),
        Caution::ChangedBack(paths) => about("caution-changed-back", paths),
        Caution::MayBeOlder(paths) => about("caution-may-be-older", paths),
        Caution::OpenDatabases(paths) => about("caution-open-databases", paths),
        Caution::ConflictsLeft(paths) => about("caution-conflicts-left", paths),
        Caution::Copies(paths) => about("caution-copies", paths),
        Caution::RebuiltFoldersGone(paths) => about("caution-rebuilt-folders", paths),
        Caution::CommandsLeft { paths, .. } => about("caution-commands-left", paths),
        Caution::CommandsUnwatched => Phrase::new("caution-commands-unwatched"),
        Caution::NothingRecordedFor(paths) => about("caution-nothing-recorded", paths),
        Caution::TypedIntoCommand(_) => Phrase::new("caution-typed-into-command"),
        Caution::CommandRunning => Phrase::new("caution-command-running"),
        Caution::NotSaved(paths) => about("caution-not-saved", paths),
        Caution::Displaced(paths) => about("caution-displaced", paths),
        Caution::ClockWasWrong(paths) => about("caution-clock-was-wrong", paths),
        Caution::Quarantined { tasks, paths } => about("caution-quarantined", paths).with("tasks", tasks),
        Caution::MovedAcrossBorder(paths) => about("caution-moved-across-border", paths),
        Caution::Drawback(WriteWarning::SplitsLinks(paths)) => about("caution-splits-links", paths),
        Caution::Drawback(WriteWarning::LosesAttachments(paths)) => about("caution-loses-attachments", paths),
    }
}

pub fn no_change_reason(no_change_reason: NoChangeReason, is_redo: bool) -> Phrase {
    Phrase::new(match no_change_reason {
        NoChangeReason::AlreadyAsBefore => "idle-as-before",
        _ if is_redo => "idle-nothing-undone",
        NoChangeReason::OnlyCommandsLeft => "idle-only-commands",
        NoChangeReason::OnlyStayingLeft => "idle-only-staying",
        NoChangeReason::AlreadyUndone => "idle-already-undone",
        NoChangeReason::NothingRecorded => "idle-nothing-recorded",
    })
}

/// The first clause of an error's message, which names the file and the cause. Advice for a model follows it.
pub fn cause(error: &ToolError) -> String {
    error.message.split("; ").next().unwrap_or_default().to_owned()
}

pub fn obstacle(services: &Services, error: &ToolError) -> Phrase {
    let id = if error.is(ErrorCode::OriginalsUnavailable) {
        if services.settings.undo { "undo-not-saved" } else { "undo-is-off" }
    } else if error.is(ErrorCode::WorkspaceUnavailable) || error.is(ErrorCode::NotFound) {
        "undo-folder-away"
    } else if error.is(ErrorCode::FileInUse) || error.is(ErrorCode::NotWritable) {
        "undo-file-locked"
    } else if error.is(ErrorCode::RollbackIncomplete) || error.is(ErrorCode::OutcomeNotRecorded) {
        "undo-broke-off"
    } else {
        "undo-failed"
    };
    Phrase::new(id)
}
