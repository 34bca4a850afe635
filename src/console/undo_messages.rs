//! What an undo has to say, in words for the owner. The tool's own messages are for a model, and name its arguments.

use onputer_base::error_code::ErrorCode;
use onputer_base::locale::Phrase;
use onputer_tools::services::Services;
use onputer_tools::{Caution, NoChangeReason, ToolError};
use onputer_workspace::WriteWarning;

pub fn caution(caution: &Caution) -> Phrase {
    let about = |id, paths: &String| Phrase::new(id).with("paths", paths);
    match caution {
        Caution::CommandsLeft { paths, .. } => about("caution-commands-left", paths),
        Caution::CommandsUnwatched => Phrase::new("caution-commands-unwatched"),
        Caution::NothingRecordedFor(paths) => about("caution-nothing-recorded", paths),
        Caution::CommandRunning => Phrase::new("caution-command-running"),
        Caution::CommandsOverlapped => Phrase::new("caution-commands-overlapped"),
        Caution::CommandBeganEarlier => Phrase::new("caution-command-began-earlier"),
        Caution::NotSaved(paths) => about("caution-not-saved", paths),
        Caution::Displaced(paths) => about("caution-displaced", paths),
        Caution::CommandInterrupted => Phrase::new("caution-command-interrupted"),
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
        NoChangeReason::AlreadyUndone => "idle-already-undone",
        NoChangeReason::NothingRecorded => "idle-nothing-recorded",
    })
}

pub fn obstacle(services: &Services, error: &ToolError) -> Phrase {
    // The first clause of a message names the file and the cause. Advice for a model follows it.
    let detail = error.message.split("; ").next().unwrap_or_default();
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
    Phrase::new(id).with("detail", detail)
}
