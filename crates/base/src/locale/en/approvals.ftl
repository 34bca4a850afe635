## Why a call has to ask. Each follows "because", and the model is told the same.

asked-because = You are asked because { $reason }.
reason-unconfined = it is to run outside the sandbox
reason-hosts = the command is to reach { $hosts }
reason-no-network = the sandbox reaches no host on this computer, so it is to run outside; with a network, { $cause }
reason-owngit-checks = OwnGit's checks run outside the sandbox
reason-owngit-write = it writes to the OwnGit server
reason-startup-file = it changes { $path }, from where programs run by themselves, as at login
reason-language-server = a language server may run the project's code, and { $cause }
sandbox-turned-off = the sandbox is turned off in the settings (sandbox.enabled)
sandbox-old-windows = this Windows (build { $build }) has no sandbox; Windows 11 24H2 or later, fully updated, may have one
sandbox-container-fails = there is no sandbox: Windows' process container does not start ({ $detail }). A Windows update may mend that
sandbox-too-slow = there is no sandbox: in a trial, it took over { $seconds } seconds to start
sandbox-opens-own-ports = a command on Windows could also reach this computer's own ports
sandbox-git-bash = Git Bash cannot start in Windows' sandbox, while PowerShell and cmd can
sandbox-whole-drive = a workspace that is a whole drive cannot be sandboxed
sandbox-untried-drive = only a workspace on a local NTFS drive can be sandboxed
sandbox-not-installed = there is no sandbox: bwrap is not on PATH (install the package bubblewrap)
sandbox-bubblewrap-fails = there is no sandbox: bwrap does not run ({ $detail }). It needs user namespaces, which a container, or AppArmor on Ubuntu 24.04 and later, may refuse
sandbox-seatbelt-fails = there is no sandbox: sandbox-exec does not run ({ $detail })
sandbox-untried = there is no sandbox: it could not be tried ({ $detail })
sandbox-leaks = there is no sandbox: in a trial, a confined program could { $detail }
sandbox-too-tight = there is no sandbox: in a trial, a confined program could not { $detail }
sandbox-holds-home = a workspace that holds the home folder cannot be sandboxed
sandbox-holds-startup-files = a workspace that holds files which run at login cannot be sandboxed
sandbox-holds-own-program = onputer's own program is in a folder that commands can change; move it elsewhere to use the sandbox
sandbox-holds-own-files = a workspace that has onputer's config at its top, or a link to it, cannot be sandboxed
sandbox-unreadable-root = the sandbox cannot list the workspace's folder, or another command could replace that folder
sandbox-too-large = the workspace is too large to search for private files in { $seconds } seconds
sandbox-too-many-private-files = the workspace has more than { $count } private files and folders for the sandbox to cover

## What the owner should know before answering.

warning-undo-gaps = Allowing this accepts, for all later commands in this workspace, that what they do to such files may not be undone. It allows nothing else.
warning-hosts = It stays in the sandbox, but can download from these hosts, and send them whatever is in the workspace.
warning-rule = A rule allows any further arguments, with no sandbox. They may name files outside the workspace, and can make some programs run others.
warning-rule-is-trust = { $prefixes } can run whatever the chat writes, so this amounts to trusting the chat with your computer until you withdraw it.
warning-no-sandbox = It runs as you, with no sandbox, and so does any script of the workspace that it starts.
warning-language-servers = These are language servers, which may run code that the chat writes. Allowing it lets the chat use them in this workspace until it leaves them idle.
warning-terminal = It is a terminal: allowing it allows any input that the chat then types.
warning-destination = It goes to { $destination }.

## What has come of an answer.

answered-once = { $id } is allowed once. If the chat has stopped waiting, tell it to try again.
answered-always = { $id } is allowed from now on.
answered-denied = { $id } is denied.
answered-in-part = { $summary } Request { $id } has other parts too, and still waits.
lasting-trust = “{ $name }” is trusted in { $workspace } until { $time }, and can run anything as you, unasked.
lasting-trust-for-hosts = Sandboxed commands of “{ $name }” in { $workspace } can reach any public host until { $time }.
lasting-hosts = Sandboxed commands of “{ $name }” in { $workspace } can reach { $hosts }.
lasting-rules = “{ $name }” can run commands in { $workspace } that begin with: { $prefixes }. { $warning }
way-back-in-console = { $outcome } You can withdraw that under Approvals.
way-back-by-denial = { $outcome } `onputer approvals deny { $id }` takes this back.
way-back-by-withdrawal = { $outcome } `onputer approvals withdraw { $id }` ends that.
way-back-by-key = { $outcome } To end that now, type e and press Enter.

## Why an answer was not taken.

answer-not-waiting = no request "{ $id }" is waiting; it has been answered, has lapsed, is from before a restart, or its connection has been changed
answer-remembered = { $id } is always allowed already; `onputer approvals withdraw { $id }` ends that
answer-too-many-remembered = { $count } approvals are remembered already, which is the limit; withdraw one, or allow this once
answer-trust-time = trust lasts for more than no time, and for { $hours } hours at most
answer-not-trustable = this request is about what undo does not cover, so allow it or deny it
answer-no-rule = no rule fits this request. A rule covers only programs with plain words and quotes, and none is proposed for a shell or an interpreter; allow it once, or trust the chat for a while
answer-unfit-prefix = no part of the command begins with the words "{ $prefix }"
answer-not-recorded = the answer cannot be recorded, so nothing is allowed: { $detail }
