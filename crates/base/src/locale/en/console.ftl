## The frame of every page.

console = Console
tab-activity = Activity
tab-tasks = Tasks
tab-approvals = Approvals
tab-connections = Connections
tab-setup = Addresses
sign-out = Sign out
offline = onputer does not answer. It may have stopped, so what this page shows may no longer be true.
signed-out = You are no longer signed in, perhaps because onputer was restarted.
today = Today
yesterday = Yesterday
# For strftime.
date-pattern = %b %-d, %Y
by-owners-token = Owner’s token
by-console = You, in the console
copy = Copy
copy-named = Copy { $name }
copied = Copied
cancel = Cancel
go-back = Go back
show-all = Show all
and-more = and { $count } more
pages = Pages
page-first = First
page-previous = Previous
page-next = Next
page-last = Last

## Signing in, and what can go wrong.

sign-in = Sign in
sign-in-title = Sign in to the console
sign-in-how = Start onputer’s launcher again, or run `onputer console`: that opens the console, signed in. Or paste the bearer token from `{ $path }`.
sign-in-ended = Your session had ended, so nothing was done. Sign in to go back to that page.
sign-in-link-used = That link has been used, or is from an earlier start.
sign-in-wrong-token = That is not the token in connection.txt.
token = Token
form-was-lost = Your session had ended, so nothing was done. If you still want it, do it again.
form-out-of-date = That page was out of date, so nothing was done. Go back, and try again.
not-found = Not found
did-not-work = That did not work
to-activity = Go to Activity
task-damaged = The record of task { $task } is damaged or cannot be read. Run `onputer history verify` to see what is wrong.
not-in-history = This is not in the history. The address may be mistyped, or the task may have been deleted after `historyRetentionDays`.
artifact-damaged = This part of the history is missing, or has been changed since it was recorded. `onputer history verify` shows what else is affected.
history-unreadable = The history cannot be read. Check the disk and the history folder, then run `onputer doctor`.
state-unusable = A file of onputer’s cannot be used. The details say which.
bad-time = That is not a date or a time that can be read. Go back, and choose one from the calendar.

## Activity.

find = Find
find-hint = File, command or title
all-workspaces = All workspaces
all-connections = All connections
day = Day
only-failures = With failures
found = { $count ->
    [one] One stretch of work matches.
   *[other] { $count } stretches of work match.
}
found-nothing = Nothing matches. Try fewer words, or clear a filter.
activity-empty = Nothing yet. Each edit and command of a connected chat will show here.
how-to-connect = How to connect one
running-commands = Running now
open-port = Open port { $port }
in-background = In the background
calls = { $count ->
    [one] 1 call
   *[other] { $count } calls
}
failed-calls = { $count } refused or failed
files-changed = { $count ->
    [one] 1 file changed
   *[other] { $count } files changed
}
failed-then-passed = Failed, then passed
more-failures = Other commands that failed: { $count }
more-tasks = Other tasks: { $count }
models-report = The model reports:
models-note = The model’s note:
tasks-count = { $count }, the latest first
state = { $state ->
    [open] Open
    [running] Running
    [stopping] Stopping
    [completed] Completed
    [failed] Failed
    [timed_out] Timed out
    [stopped] Stopped
    [unanswered] Needed your approval
    [needs_review] Needs review
   *[unknown] Outcome unknown
}
verdict = { $verdict ->
    [lost] Files lost
    [timed_out] Ended at its time limit
    [last_failed] Last command failed
    [running] Running
   *[unknown] Outcome unknown
}
tool = { $tool ->
    [run_command] Command
    [write_process] Typing
    [write_file] Write
    [edit_file] Edit
    [edit_document] Edit document
    [create_document] New document
    [apply_patch] Patch
    [manage_files] Files
    [rename_symbol] Rename
    [undo_changes] Undo
    [redo] Redo
    [read_file] Read
    [list_files] List
    [search_files] Search
    [query_table] Query
    [search_code] Look up
    [check_code] Check
    [undo_preview] Undo preview
    [start_task] Task started
    [note_task] Note
    [finish_task] Task finished
    [read_task] Read a task
    [list_tasks] List tasks
    [read_artifact] Read a record
    [list_changes] List changes
    [read_process] Read output
    [stop_process] Stop a command
    [list_processes] List commands
    [git_changes] Git changes
    [git_history] Git history
    [analyze_changes] Analyze changes
    [inspect_project] Project overview
    [open_workspace] Open a workspace
    [list_workspaces] List workspaces
    [read_instructions] Read instructions
    [list_skills] List skills
    [read_skill] Read a skill
    [server_status] Status
    [check_run] Run checks
    [check_config_show] Read check settings
    [check_cycle_list] List check cycles
    [check_cycle_reserve] Reserve a check cycle
    [check_log] Read a check’s log
    [check_status] Check status
    [check_task_create] New check task
    [check_task_list] List check tasks
    [repository_list] List repositories
    [repository_show] Read a repository
    [pull_request_close] Pull request: close
    [pull_request_create] Pull request: create
    [pull_request_diff] Pull request: diff
    [pull_request_edit] Pull request: edit
    [pull_request_list] Pull request: list
    [pull_request_merge] Pull request: merge
    [pull_request_mergeability] Pull request: can it merge
    [pull_request_reopen] Pull request: reopen
    [pull_request_review] Pull request: review
    [pull_request_review_request] Pull request: ask for a review
    [pull_request_review_skip] Pull request: skip the review
    [pull_request_show] Pull request: read
    [owner_allowed_once] You allowed once
    [owner_trusted] You trusted it for a while
    [owner_allowed_prefix] You added a rule
    [owner_allowed_always] You allowed always
    [owner_denied] You denied
   *[other] { $tool }
}

## A stretch, a task or a call.

in-brief = In brief
its-stretch = The work around it
its-task = Its task
its-call = Its call
the-call = The call
no-calls = This task has no calls yet.
no-calls-title = An empty task
unknown-outcome = onputer stopped in the middle of this work, so some outcomes are unknown. Check the files before you let anything run again.
failure-output = The end of the failed command’s output
changes = Changes
no-net-change = These changes cancel out. Each call shows its own.
during-a-command = While a command ran
changed-since = Changed again since
file-status = { $status ->
    [added] Created
    [deleted] Deleted
    [moved] Moved
   *[modified] Edited
}
diff-cut = Not all of it is shown.
diff-whole = Show this file in full
note-mode = Permissions changed from { $old } to { $new }.
note-encoding = The encoding changed from { $old } to { $new }.
note-line-endings = Line endings changed from { $old } to { $new }.
note-newline-added = A newline was added at the end.
note-newline-removed = The newline at the end was removed.
note-link = A link. The text is where it points.
note-large = A large file, so its lines are not compared here.
note-invalid-encoding = Not valid { $charset }, and no call named another encoding for it, so its lines are not shown.
note-binary = Not a text file, so there are no lines to show.
note-not-saved = Its contents were not kept. The call that wrote it shows the diff that was recorded then.
note-same-text = The text is the same. Something else differs, such as formatting or a picture.
note-empty = An empty file.
file-history = { $count ->
    [one] Changed by 1 call
   *[other] Changed by { $count } calls, the latest first
}
file-history-empty = No change to this file is on record.
arguments = Arguments
result = Result
output = Output
stored-diff = Recorded diff
as-stored = As stored
seconds = { $seconds } s
in-sandbox = In the sandbox
was-allowed-by = { $by ->
    [trust] You were trusting this chat
   *[rule] A rule of yours allowed it
}
was-approved = You approved it
chat-was-told = What the chat was told
lost-for-good = Lost for good, since they were not saved:
changed-uncertain = Uncertain, since you or another program may have changed them:
note-private = Its content is private, and is not shown.
note-git = Git’s own data: its branches, commits, stash and staged changes.
changed-not-saved = Changed too, but not saved, so these cannot be taken back:
rollback-waiting = This write was cut short. It will be rolled back once its folder is back.
rollback-done = This write was cut short and rolled back. Files put back: { $count }.
rollback-left-alone = Changed since, so left alone: { $paths }.
rollback-failed = Could not be put back: { $paths }.

## A command's output.

command = Command
whole-output = Whole output
watch-or-stop = Watch or stop
stop = Stop
stop-failed = The command could not be stopped.
still-running = Still running
state-offline = Not known
offline-command = onputer is not answering. A command ends when onputer does.
exit-code = Exit code { $code }
ended-by-signal = Ended by { $signal }
no-exit-code = No exit code is known
output-from-start = Read from the start
output-outgrew = The output outgrew historyArtifactMaxBytes, so a part is missing here. This is its end:
part-start = Start
part-earlier = Earlier
part-later = Later
part-end = End

## Approvals.

approval-request = Request { $id } needs your answer
approval-once = { $topic ->
    [undo_gaps] Accept
   *[call] Allow once
}
approval-always = { $topic ->
    [hosts] Allow these hosts in this workspace
   *[call] Always allow
}
approval-trust = { $topic ->
    [hosts] Allow any host for
   *[call] Trust this chat for
}
approval-trust-time = How long
approval-minutes = { $minutes } minutes
approval-trust-meaning = { $topic ->
    [hosts] Its commands stay in the sandbox.
   *[call] Until then it can run anything as you, unasked.
}
approval-end-trust = End now
approval-prefix = Allow commands that begin with
approval-unused = Allowed once, and not used yet
approval-out-of-sight = A request needs your answer
approval-reason = Reason for the chat (optional)
approval-more = { $count ->
    [one] One more request is waiting
   *[other] { $count } more requests are waiting
}
approval-none = No request is waiting. A guarded connection asks here before it acts outside the sandbox.
approval-late = If the chat has stopped waiting, tell it to try again within ten minutes. Nothing runs by itself.
approval-notify = Notify me of approvals
approval-notification = “{ $name }” asks for your approval.
approval-not-taken = Your answer changed nothing: { $reason }.
approval-remembered = Answers that last
approval-none-remembered = You have given no answer that lasts.
approval-since = Allowed: { $time }
approval-withdraw = Withdraw
approval-withdrawn = It is withdrawn, so you will be asked again.

## Connections.

connections-none = No chat has signed in.
add-connector = Add `{ $url }` as a connector in your chat.
needs-tunnel = A web chat needs a tunnel, which you choose under Settings.
owners-token-unlisted = Whoever holds the owner’s token has full access and is not listed. `onputer token rotate` replaces it.
new-pairing-code = New pairing code
pairing-how = Type it on the consent page of the chat that you are connecting. It works once, for { $minutes } minutes.
sign-ins = Sign-ins that wait
sign-in-waits = “{ $name }” at { $host } asks to connect. If that is you, type this code on its consent page.
make-token = Make a token
make-token-why = For a client that cannot sign in, such as an editor or a coding agent on this computer.
make-it = Make the token
token-made = This is the token of “{ $name }”. Copy it now: after ten minutes it cannot be shown again.
name = Name
last-used = Last used: { $time }
dead = Dead
folder-gone = Not available
its-activity = Its activity
change = Change…
change-connection = Change a connection
save = Save
connection-gone = There is no such connection. It may have been revoked.
connection-bad-name = Give it a name of 1 to { $count } characters.
connection-too-many = There are too many connections. Revoke one first.
connection-changed = “{ $name }” is changed, from its next call on. Any command of its that needed more access is ended.
refresh-tools = A chat keeps its old list of tools. In ChatGPT, open the connector’s settings and press Refresh; in other apps, start a new chat or restart the app.
connection-raised = “{ $name }” has more access, from its next call on. { refresh-tools }
connection-changed-meanwhile = This connection was changed after you opened the form, so nothing was saved. This is how it stands now.
revoke = Revoke…
revoke-question = Revoke “{ $name }”?
revoke-named = Revoke “{ $name }”
revoke-meaning = Its access ends at once, with all that you have always allowed it. Its commands are ended, and its history stays.
revoked = Revoked: { $names }.
revoked-heading = Revoked
revoked-meaning = These stay out, even when they are started again, until you let them in.
restore = Let it in again
restored = “{ $name }” is let in again, with the access that it last had. If its app shows an error, start that again.
restored-none = That connection is not revoked.
revoked-none = There was nothing left to revoke.
prune = Remove the dead ones ({ $count })…
prune-question = Which dead connections should go?
prune-meaning = A removed connection loses its access and all that you have always allowed it, and no chat can take its place any more. Its history stays.
prune-awaits-folder = Its drive may only be unplugged. If you keep it, its folder works again once the drive is back.
prune-ticked = Remove the ticked ones
prune-none-ticked = Nothing was ticked, so every connection is kept.
prune-none = No connection is dead.

## Setup.

addresses = Addresses to connect to
url-public = Public URL
url-public-token = Public token URL
url-local = Local URL
url-local-token = Local token URL
url-json = JSON, for programs
bearer-token = Bearer token
token-is-everything = This token gives full access to this computer. For less:
show-secrets = Show secrets
hide-secrets = Hide secrets
sandbox = Sandbox
sandbox-lacking = Each command of a guarded connection will ask you, because { $reason }.
refusals = Recent refusals
refusals-none = No request has been refused since the start.
