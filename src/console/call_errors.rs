//! Why a call failed, in words for the owner. What the chat was told is English, and advises a model.

use onputer_base::error_code::ErrorCode;
use onputer_base::locale::Phrase;
use onputer_tools::ToolError;

/// Each case of the text `call-error`, with the codes that it stands for.
const CAUSES: [(&str, &[ErrorCode]); 18] = {
    use ErrorCode::*;
    [
        ("unanswered", &[ApprovalPending, TooManyApprovals]),
        ("not_permitted", &[NotPermitted]),
        ("private", &[DeniedPath]),
        ("outside", &[OutsideWorkspace, LinkRefused]),
        ("folder_away", &[WorkspaceUnavailable]),
        ("not_found", &[NotFound, NotAFile, NotADirectory]),
        ("exists", &[AlreadyExists]),
        ("locked", &[FileInUse, NotWritable]),
        ("stale", &[StaleHash, HashRequired]),
        (
            "no_match",
            &[
                TextNotFound,
                CountMismatch,
                OverlappingMatches,
                TargetNotFound,
                AmbiguousTarget,
                HunkMismatch,
                HunkAmbiguous,
            ],
        ),
        ("unsafe_edit", &[UnsafeEdit, Unencodable, LossyEncoding]),
        ("unreadable", &[InvalidEncoding, BinaryFile, UnsupportedFormat, DamagedFile, PasswordProtected, NoText]),
        ("too_large", &[FileTooLarge, TooCostly, OutOfTime, PatchTooLarge, PatchTooCostly]),
        ("undo_conflict", &[UndoConflict, PlanChanged, DryRunNeeded]),
        ("not_started", &[SpawnFailed, ShellUnavailable, TooManyCommands, CommandTooLong, UnusableFolder]),
        ("disk", &[IoError, HistoryUnavailable]),
        ("broke_off", &[RollbackIncomplete, OutcomeNotRecorded, OutcomeUnknown, InternalError]),
        ("bad_request", &[InvalidArgument, InvalidPath, InvalidPattern, InvalidPatch, DuplicatePath, IncompleteDelete]),
    ]
};

pub fn explanation(error: &ToolError) -> Phrase {
    let cause = CAUSES.iter().find(|(_, codes)| codes.iter().any(|code| error.is(*code)));
    Phrase::new("call-error").with("cause", cause.map_or("unlisted", |(cause, _)| cause))
}
