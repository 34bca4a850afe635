## The settings in the console.

tab-settings = Settings
settings-saved = Saved.
settings-not-saved = Nothing was saved. The config file may be broken or locked; `onputer doctor` checks it.
autostart-not-saved = Starting at login could not be changed.
settings-added = Added: { $name }
settings-removed = Removed from the list: { $name }
settings-remove = Remove
settings-remove-named = Remove { $name }
settings-bad-number = Nothing was saved. Give a whole number from { $least } to { $most }.
settings-workspaces-meaning = Chats work in these folders. Only Full access, or a command that you allow, reaches further. Removing one from the list deletes no file.
settings-add-folder = Add a folder…
settings-commands = Commands
commands-are-on = On. A chat with Guarded or Full access can run programs.
commands-are-off = Off. No chat can run a program. Files and documents can still be read and changed.
commands-turn-on = Turn commands on
commands-turn-off = Turn commands off
commands-turned-on = Commands are on. { refresh-tools }
commands-turned-off = Commands are off, and those that were running are stopped.
settings-tunnel = Tunnel
settings-no-tunnel = No tunnel
settings-tunnel-meaning = A web chat reaches this computer through a tunnel, whose program you install yourself. Choose one whose address stays, or you will have to add the chat again after each restart.
settings-use-tunnel = Use this
settings-own-tunnel = Your own tunnel is in use: { $url }
tunnel-saved-for-later = Saved. It takes effect when you next start onputer with its launcher.
settings-history = History and undo
settings-days = Days to keep the history
settings-days-meaning = Older work is forgotten, and can no longer be taken back. 0 keeps everything.
settings-store = Room for earlier versions, in GiB
settings-store-meaning = An undo brings files back from here.
sandbox-in-use = Guarded commands run in a sandbox ({ $name }), which has passed its trial on this computer.
sandbox-turn-on = Turn the sandbox on
sandbox-turn-off = Ask me for every command instead
sandbox-was-turned-on = The sandbox is on.
sandbox-was-turned-off = The sandbox is off, so each guarded command asks you first.
settings-sandbox-meaning = What a guarded command may use besides its workspace, without asking.
settings-may-read = May read
settings-may-write = May change
settings-may-reach = May reach
settings-add-readable = Add a folder to read…
settings-add-writable = Add a folder to change…
settings-host = Host
settings-add-host = Add a host
settings-bad-host = “{ $name }” is no host. Give a name such as pypi.org or example.com:8443, with no wildcard.

## Starting at login, and stopping.

settings-login = Start at login
autostart-on = onputer starts when you log in, with no window. Its launcher opens the console.
autostart-off = onputer does not start when you log in.
autostart-outdated = Another copy of onputer starts when you log in, if it is still there.
autostart-turn-on = Start at login
autostart-turn-off = Do not start at login
quit = Quit onputer
quit-meaning = onputer is running with no window. Quitting it stops its commands and its tunnel.
quit-done = onputer has quit
quit-how-to-start = To start it again, open its launcher.
pause = Pause
pause-meaning = Refuses every chat’s calls, and stops their commands
pause-banner = All chats are paused. They can do nothing until you resume.
pause-resume = Resume
pause-done = The commands that were running are stopped.
pause-ended = Chats can work again. Stopped commands do not start again by themselves.
pause-not-saved = That holds now, but could not be saved for the next start.

## Choosing a folder.

folders-title = Choose a folder
folders-meaning = { $list ->
   *[roots] Open the folder that chats may work in, or paste its path.
    [sandbox_read] Open the folder that every guarded command may read, or paste its path.
    [sandbox_write] Open the folder that every guarded command may change, or paste its path. Changes there cannot be taken back.
}
folders-home = Home
folders-desktop = Desktop
folders-documents = Documents
folders-downloads = Downloads
folders-path = Path
folders-go = Go
folders-up = Up one folder
folders-none = There is no folder in here.
folders-unreadable = onputer may not look into this folder.
folders-holds-home = This folder holds nearly all your files. One inside it is safer.
folders-choose = Use this folder
folders-new-name = Name of a new folder
folders-make = Make it
folders-not-made = The folder “{ $name }” could not be made here.
folders-added-beside-chats = Added: { $name }. A chat that is connected already gets it once you tick it under Connections.

## The first steps.

start-title = Connect a chat
start-folder = Choose a folder
start-tunnel = For a web chat, choose a tunnel
start-chat = Add onputer to your chat
start-chatgpt = ChatGPT: in the settings for apps and connectors, turn on developer mode, create a connector with this URL, and choose OAuth.
start-claude = claude.ai: in the settings for connectors, add a custom connector with this URL.
start-code-comes = The chat then opens a page that asks for a code. That code will appear here.
start-see-tunnel = What to give the chat appears above, once the tunnel is up.
start-local = A program on this computer, such as Claude Code or Cursor, needs no tunnel, only a token.
start-call = Try it
start-waiting = Ask the chat: “Which files are in my onputer folder?” No call has arrived yet.
start-called = It works: the first call from “{ $name }” has arrived.
start-stay = Stay connected
start-in-browser = The next steps are in your browser. Leave this window open.
