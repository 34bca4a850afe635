## The workspace menu.

menu-first-folder = Which folder may the model work in? Paste its path, or drag it into this window.
menu-folder = Folder
menu-number = Number
menu-choice = Choice
menu-workspaces = Workspaces:
menu-not-found = (not found)
menu-keys = Enter start   A add   E edit   R remove   Q quit
menu-unknown-key = Press Enter, or type A, E, R or Q.
menu-none-found = No folder is found. Connect its drive, or edit the list.
menu-too-many = At most { $count } folders are allowed. Remove some first.
menu-last-folder = The last folder cannot be removed; edit it instead.
menu-bad-number = Type a number from 0 to { $count }.
menu-no-such-folder = "{ $path }" is not an existing folder.
menu-listed-already = That folder is workspace { $id } already.
menu-not-unicode = That folder's name is not valid Unicode.
menu-nothing-saved = Nothing was saved.

## The banner. Scripts read its English lines from a pipe, and connection.txt holds some of them.

banner-workspace = Workspace { $id }: { $path }
banner-read-only = Read-only: no tool can change a file or run a command.
banner-details = Connection details: { $path }
banner-local =
    For a coding agent on this computer, with the header "Authorization: Bearer { $token }":
    { $url }

    For one that cannot send a header:
    { $url }/{ $token }
banner-public =
    For a web chat, which signs in with OAuth:
    { $url }

    For one that cannot:
    { $url }/{ $token }
banner-no-tunnel =
    A web chat needs an HTTPS tunnel to port { $port }. Start one, then restart with --public-url https://<its host>,
    which allows that host and shows the public URLs here.
banner-programs = Programs that want JSON use /mcp in place of { $path }.
banner-secrecy =
    The token gives full access to this computer. Keep it, this text and the config file secret.
    `onputer connections add` makes a token with less access.
banner-console-link =
    Console (the link signs you in once):
    { $url }
banner-console = Console: { $url }
banner-stop = Press Ctrl+C to stop.
banner-asks-to-connect = "{ $name }" at { $host } asks to connect. If that is you, type this on its consent page:
banner-pairing-code = Pairing code: { $code }

## Changes of the config, in the window and the console.

settings-changed = The config has changed. Now in force: { $keys }
settings-mended = The config is sound again.
settings-need-restart = These keys of the config have changed, and need a restart of onputer: { $keys }
settings-broken = The config cannot be used, so the earlier settings stay. { $detail }

## Approvals in the window.

window-approval-needed = Approval needed:
window-keys =
    y allow once   a always   n [reason] deny
    Type one and press Enter. If several requests wait, add the number: y { $id }
window-answer-elsewhere = Answer in the console, or with `onputer approvals allow { $id }` or `deny { $id }`.
window-unknown-key = Type y, a or n, and the request's number if several wait.
window-none-waiting = No request is waiting.
window-too-soon = That request has only just come, so nothing was answered. Read it, and answer again.
window-which-one = Nothing was answered. Add the number of the request that you mean: { $ids }
window-request = { $tool } by "{ $name }" ({ $connection }) in { $workspace }
window-long-request = This request has { $lines } lines and { $characters } characters. Read all of it.
window-allowed-once = { $id } is allowed once. If the chat has stopped waiting, tell it to try again. `onputer approvals deny { $id }` takes this back.
window-allowed-always = { $id } is allowed from now on. `onputer approvals withdraw { $id }` ends that.
window-denied = { $id } is denied.
