//! The codes by which programs tell failures apart. A released code never changes, so each is written out here and
//! none is derived from a name in the code. `docs/reference/tools.md` lists them from this table.

/// An error that can reach a caller.
pub trait Coded: std::error::Error {
    fn code(&self) -> ErrorCode;
}

macro_rules! error_codes {
    ($($name:ident = $code:literal: $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ErrorCode {
            $(#[doc = $meaning] $name,)*
        }

        impl ErrorCode {
            /// Every code, with its meaning.
            pub const TABLE: &[(&str, &str)] = &[$(($code, $meaning),)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => $code,)*
                }
            }
        }
    };
}

error_codes! {
    InvalidArgument = "invalid_argument": "An argument is missing, unknown, mistyped or out of range",
    UnknownWorkspace = "unknown_workspace": "No workspace has that id, or the caller's default has been taken away",
    WorkspaceRequired = "workspace_required":
        "The call would change or run something, and identifies no workspace; `details.workspaces` lists them",
    WorkspaceUnavailable = "workspace_unavailable":
        "The workspace's folder cannot be opened now, as when its drive is away",
    NotPermitted = "not_permitted": "The settings, or the connection's access, do not allow the call",
    ApprovalPending = "approval_pending": "The owner has not answered yet; `details.approval_id` names a request that waits",
    ApprovalDenied = "approval_denied": "The owner denied the call",
    TooManyApprovals = "too_many_approvals": "Too many of the connection's calls wait for the owner",
    StillRunning = "still_running": "The call outlasted its reply, and goes on",
    ShuttingDown = "shutting_down": "The server is stopping",
    InternalError = "internal_error": "A fault in onputer ended the call",
    Failed = "failed": "A replay of a failure that onputer 0.3 stored, which had no codes",
    OutsideWorkspace = "outside_workspace": "The path leads out of the workspace",
    DeniedPath = "denied_path": "The path is private",
    LinkRefused = "link_refused": "The path is a link, or crosses one",
    InvalidPath = "invalid_path": "This system cannot have such a path",
    NotFound = "not_found": "The path does not exist",
    NotAFile = "not_a_file": "The path is a folder or a special file",
    NotADirectory = "not_a_directory": "The path, or a part of it, is not a folder",
    FileTooLarge = "file_too_large": "A file or a batch is above its limit",
    FileInUse = "file_in_use": "Another program holds the file, or Windows refuses access to it",
    NotWritable = "not_writable": "The file is read-only, or the user may not write it",
    IoError = "io_error": "The system refused a read or a write",
    InvalidPattern = "invalid_pattern": "The regex or the glob cannot be used",
    SkillNotFound = "skill_not_found": "No skill has that id",
    InvalidEncoding = "invalid_encoding": "The file is not valid in the encoding that it was read in",
    BinaryFile = "binary_file": "The file is not text, or is a document that a text tool was asked to change",
    UnsupportedFormat = "unsupported_format": "The document is in a format that is not read, or not edited",
    DamagedFile = "damaged_file": "The document or the image is damaged, or is not what its name says",
    PasswordProtected = "password_protected": "The document is encrypted",
    NoText = "no_text": "The PDF is a scan, or its letters cannot be told",
    UnclearTable = "unclear_table": "The table's header or its fields cannot be told; the message says why",
    TooCostly = "too_costly": "The document, the image or the workspace needs more time or memory than it may have",
    OutOfTime = "out_of_time": "The call's time ran out before the document was read",
    NamesOnly = "names_only": "In `skipped_paths`: only the names in a ZIP were searched",
    PartlyRead = "partly_read":
        "In `skipped_paths`: a part of the document could not be searched, and `read_file` says which",
    CloudPlaceholder = "cloud_placeholder": "In `skipped_paths`: OneDrive or iCloud has not downloaded the file",
    NulInText = "nul_in_text": "The new text holds a NUL character",
    Unencodable = "unencodable": "The file's encoding cannot hold a character of the new text",
    LossyEncoding = "lossy_encoding": "Writing the file back would change bytes outside the edit",
    HashRequired = "hash_required": "The file exists, and no hash of it was given",
    StaleHash = "stale_hash": "The file has changed since it was read",
    AlreadyExists = "already_exists": "Something is in the place of a new file",
    TextNotFound = "text_not_found": "`old_text` is not in the file",
    CountMismatch = "count_mismatch": "`old_text` occurs more or less often than expected",
    OverlappingMatches = "overlapping_matches": "The occurrences of `old_text` overlap",
    TargetNotFound = "target_not_found": "An edit's `at` names nothing in the document",
    AmbiguousTarget = "ambiguous_target": "An edit's `at` names several places; the message lists them",
    UnsafeEdit = "unsafe_edit": "The edit would damage something else in the document, or the document is protected against it",
    InvalidPatch = "invalid_patch": "The patch cannot be parsed",
    PatchTooLarge = "patch_too_large": "The patch names too many files",
    PatchTooCostly = "patch_too_costly": "Placing a hunk would take too long a search",
    HunkMismatch = "hunk_mismatch": "A hunk fits nowhere",
    HunkAmbiguous = "hunk_ambiguous": "A hunk fits in several places",
    DuplicatePath = "duplicate_path": "The patch names one path twice",
    IncompleteDelete = "incomplete_delete": "The patch deletes a file but not all of its lines",
    RollbackIncomplete = "rollback_incomplete": "A write failed, and some files could not be put back",
    UndoConflict = "undo_conflict": "Later changes touch what the undo would take back",
    PlanChanged = "plan_changed": "The undo would no longer do what `expected_plan` stands for",
    DryRunNeeded = "dry_run_needed": "The undo could leave less than it found, so it takes a dry run's `plan` as `expected_plan`",
    OriginalsUnavailable = "originals_unavailable": "What the undo needs was not kept, or is damaged",
    NoLanguageServer = "no_language_server": "No language server for that language is installed, or none starts",
    LanguageServerNotReady = "language_server_not_ready":
        "The language server is still at work; the call can be repeated",
    LanguageServerFailed = "language_server_failed": "The language server crashed, fell silent or refused",
    RenameRefused = "rename_refused": "The symbol cannot be renamed, or the language server's edit cannot be trusted",
    GitMissing = "git_missing": "Git is not on the server's `PATH`",
    NotARepository = "not_a_repository": "The workspace is not in a Git repository",
    UnknownRevision = "unknown_revision": "The revision is not a commit",
    GitOverloaded = "git_overloaded": "Git's answer is too large or too slow",
    GitFailed = "git_failed": "Git reported an error",
    TooManyCommands = "too_many_commands": "`maxCommands` commands are running",
    ShellUnavailable = "shell_unavailable": "This computer lacks that shell",
    CommandTooLong = "command_too_long": "The command is too long for `cmd`",
    MultilineCommand = "multiline_command": "`cmd` would run only the first line",
    UnusableFolder = "unusable_folder": "`cmd` cannot start in a network folder",
    SpawnFailed = "spawn_failed": "The command could not be started",
    NoTerminal = "no_terminal": "The command was started without `tty`",
    ProcessEnded = "process_ended": "The command is over, and takes no input",
    LineTooLong = "line_too_long": "The terminal would drop the end of a typed line",
    InputNotRead = "input_not_read": "Too much earlier input is still unread",
    ProcessNotFound = "process_not_found": "The workspace has no such process",
    TaskNotFound = "task_not_found": "The workspace has no such task",
    OperationNotFound = "operation_not_found": "The task has no such call",
    ArtifactNotFound = "artifact_not_found": "The task has no such artifact",
    ArtifactDamaged = "artifact_damaged": "The artifact no longer matches its record",
    InvalidOffset = "invalid_offset": "The offset is past the end, or inside a character",
    TaskClosed = "task_closed": "The task is finished",
    TaskFull = "task_full": "The task takes no more calls",
    TaskBusy = "task_busy": "The task has a call under way",
    TooManyPendingCalls = "too_many_pending_calls": "The task, or the server, has too many calls under way",
    UnknownOutcomes = "unknown_outcomes": "A task with unknown outcomes cannot finish as completed",
    IdempotencyConflict = "idempotency_conflict": "The key was used for another call",
    OperationPending = "operation_pending": "The first call with this key is still running",
    OutcomeUnknown = "outcome_unknown": "A crash cut short the first call with this key",
    HistoryUnavailable = "history_unavailable": "The history cannot be written",
    OutcomeNotRecorded = "outcome_not_recorded": "The call ran, but its outcome could not be recorded",
    OwngitNotConfigured = "owngit_not_configured": "The workspace has no OwnGit entry",
    InvalidOwngitEntry = "invalid_owngit_entry": "The workspace's OwnGit entry is faulty",
    InvalidArguments = "invalid_arguments": "The OwnGit client refuses an argument",
    InvalidServer = "invalid_server": "The OwnGit server's address is malformed",
    InsecureHttpConfirmationRequired = "insecure_http_confirmation_required":
        "The OwnGit server is on plain http, which the user has not allowed",
    OriginUnavailable = "origin_unavailable": "The clone has no origin",
    OriginUnsupported = "origin_unsupported": "The clone's origin is not an OwnGit address",
    OriginAmbiguous = "origin_ambiguous": "The clone's origin has several URLs",
    OriginServerMismatch = "origin_server_mismatch": "The clone's origin is on another server",
    InvalidPasswordFile = "invalid_password_file": "The password file is missing, malformed or not private",
    InvalidCredentialFile = "invalid_credential_file": "The credential file is missing, malformed or not private",
    InvalidCredentialOrigin = "invalid_credential_origin": "The server line of a secret file is malformed",
    CredentialOriginRequired = "credential_origin_required":
        "A secret file must name its server, since that was inferred",
    CredentialOriginMismatch = "credential_origin_mismatch": "A secret file is for another server",
    RepositoryNotAllowed = "repository_not_allowed": "The stdio server is fixed on another repository",
    RequestTooLarge = "request_too_large": "The request is above OwnGit's limit, and was not sent",
    ConnectionFailed = "connection_failed": "The OwnGit server did not answer",
    RedirectRefused = "redirect_refused": "The OwnGit server answered with a redirect",
    InvalidResponse = "invalid_response": "The answer is not OwnGit's JSON",
    ResponseTooLarge = "response_too_large": "The answer is above 4 MiB",
    ResultLimitTooSmall = "result_limit_too_small": "Not even one entry fits in the result limit",
    CheckRunBusy = "check_run_busy": "A check run is under way",
    RevisionUnavailable = "revision_unavailable": "Git cannot read the clone's commit",
    ChecksNotConfigured = "checks_not_configured": "The commit has no `.owngit/checks.json`",
    InvalidCheckConfiguration = "invalid_check_configuration": "The committed `.owngit/checks.json` is invalid",
    OutputFailed = "output_failed": "`onputer owngit` could not write its output",
    OutputExists = "output_exists": "`helper-credential create` would overwrite a file",
    OutputReplaced = "output_replaced": "`helper-credential create` found its file replaced",
    CredentialCreationUnconfirmed = "credential_creation_unconfirmed": "`helper-credential create` got no sure answer",
    MismatchedResponse = "mismatched_response": "`helper-credential create` got an answer about something else",
    TokenUnavailable = "token_unavailable": "`helper-credential create` got an answer without the token",
    TokenDeliveryFailed = "token_delivery_failed": "`helper-credential create` could not write the token",
    SkillTargetInvalid = "skill_target_invalid": "`skill --install` cannot use that folder",
    SkillModified = "skill_modified": "`skill --install` would replace a changed skill",
    SkillInstallFailed = "skill_install_failed": "`skill --install` could not write",
}
