## Why a call has to ask. Each follows "because", and the model is told the same.

asked-because = You are asked because { $reason }.
reason-unconfined = it is to run outside the sandbox
reason-owngit-checks = OwnGit's checks run outside the sandbox
reason-owngit-write = it writes to the OwnGit server
reason-startup-file = it changes { $path }, from where programs run by themselves, as at login
reason-language-server = a language server may run the project's code, and { $cause }
sandbox-windows = Windows has no sandbox
sandbox-not-installed = there is no sandbox: bwrap is not on PATH (install the package bubblewrap)
sandbox-bubblewrap-fails = there is no sandbox: bwrap does not run ({ $detail }). It needs user namespaces, which a container, or AppArmor on Ubuntu 24.04 and later, may refuse
sandbox-seatbelt-fails = there is no sandbox: sandbox-exec does not run ({ $detail })
sandbox-untried = there is no sandbox: it could not be tried ({ $detail })
sandbox-leaks = there is no sandbox: in a trial, a confined program could { $detail }
sandbox-too-tight = there is no sandbox: in a trial, a confined program could not { $detail }
sandbox-holds-home = a workspace that holds the home folder cannot be sandboxed
sandbox-holds-startup-files = a workspace that holds files which run at login cannot be sandboxed
sandbox-holds-own-files = a workspace that has onputer's config at its top, or a link to it, cannot be sandboxed
sandbox-unreadable-root = the sandbox cannot list the workspace's folder, or another command could replace that folder
sandbox-too-large = the workspace is too large to search for private files in { $seconds } seconds
sandbox-too-many-private-files = the workspace has more than { $count } private files and folders for the sandbox to cover

## What the owner should know before answering.

warning-undo-gaps = Allowing this accepts, for all later commands in this workspace, that what they do to such files may not be undone. It allows nothing else.
warning-no-sandbox = It runs as you, with no sandbox, and so does any script of the workspace that it starts.
warning-language-servers = These are language servers, which may run code that the chat writes. Allowing it lets the chat use them in this workspace until it leaves them idle.
warning-terminal = It is a terminal: allowing it allows any input that the chat then types.
warning-destination = It goes to { $destination }.

## Why an answer was not taken.

answer-not-waiting = no request "{ $id }" is waiting; it has been answered, has lapsed, is from before a restart, or its connection has been changed
answer-remembered = { $id } is always allowed already; `onputer approvals withdraw { $id }` ends that
answer-too-many-remembered = { $count } approvals are remembered already, which is the limit; withdraw one, or allow this once
answer-not-recorded = the answer cannot be recorded, so nothing is allowed: { $detail }
