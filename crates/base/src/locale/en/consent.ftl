## Every page.

language-name = English
workspaces = Workspaces
deny = Deny
pairing-code = Pairing code
request-number = Request { $number }
refused-title = onputer refused this request
no-page = There is no page here
open-console = Open the console
address-unknown = The address may be mistyped, or out of date.
address-for-chats = This address is for a chat, not for a browser. Paste it into the connector settings of your chat.
address-not-local = The console opens only on the computer that runs onputer, at `http://127.0.0.1:{ $port }/console`. For a chat, add `/compact/mcp` to this host in its connector settings.
address-console-off = The console is turned off. To use it, set `"console": true` in the config.

## The choice of access.

level = { $level ->
    [read] Read
    [write] Write
    [guarded] Guarded
   *[full] Full
}
level-meaning = { $level ->
    [read] Files, code, Git and the history. It changes nothing.
    [write] Also changes files, including code that you may run later. No commands.
    [guarded] Also runs commands, in a sandbox that keeps them in the workspace and off the network. Anything else asks you first.
   *[full] Also runs any command as you, without asking. That reaches beyond the workspaces.
}
access-legend = Access
access-recommended = Recommended
access-no-sandbox = Also runs commands. This computer has no sandbox, so each command asks you first. One that you allow runs as you, and reaches beyond the workspaces.
access-commands-off = For now it runs no commands, because they are turned off. If you turn them on: { $otherwise }
access-read-only = For now it only reads, because onputer is read-only. If you end that: { $otherwise }
access-includes = This includes { $names }, which is inside it, ticked or not.
access-no-workspace = Choose at least one workspace.

## The consent page. The marks around a name keep right-to-left letters in it from reordering the sentence.

consent-title = Allow access
consent-question = Let “{"\u2068"}{ $name }{"\u2069"}” use this computer?
consent-destination = Access will go to
consent-publisher = This app is described by { $host }.
consent-caution = The app chose its name itself. Go on only if you have just asked to connect it.
consent-again = This app is connected already, with { $level } access. Allowing changes that connection to what you choose here, and ends its earlier sign-in. Denying leaves it as it is.
consent-namesake = An app with this name and host was connected before
consent-take-place = Take the earlier connection’s place
consent-take-place-meaning = It keeps its access, folders, rules and open tasks. You see what it may do after you type the code.
consent-new-place = Make a new connection
consent-new-place-meaning = For another account or another person. The earlier connection stays as it is.
consent-continue = Continue
consent-back = Back
consent-which-place = It takes the place of
consent-place-in-use = This one still works at the present address. A chat that uses it will be signed out.
consent-place-outcome = The app gets that connection’s access and folders, what you have always allowed it, and its open tasks. The earlier sign-in ends. You can change the access in the console, under Connections.
consent-earlier-gone = The earlier connection is no longer there. Choose the access for a new one, and type the same pairing code again.
consent-where = It is in onputer’s window on your computer, and in the console under Connections. `onputer connections pair` makes one too.
consent-tries = { $count ->
    [one] One try is left.
   *[other] { $count } tries are left.
}
consent-no-code = No code is valid for this page now. Start connecting again in your chat, or get a code with `onputer connections pair` or in the console.
consent-wrong-code = That is not the pairing code of this page. If several are shown, take the one with this page’s request number.
consent-expired-code = That pairing code has expired, since a code lasts { $minutes } minutes. Type a new one. This did not count as a try.
consent-malformed-code = A pairing code is eight Latin letters and digits, and has no I, O, 0 or 1. This did not count as a try.
consent-no-workspace = Nothing is allowed yet. Tick at least one workspace for this app, and type the same pairing code again.
consent-not-saved = onputer cannot save the connection. Its window says why; mend that, and try again.
consent-allow = Allow
consent-finished = This sign-in is finished
consent-was-allowed = You allowed “{"\u2068"}{ $name }{"\u2069"}”, and nothing on this page changes that now. To change or end its access, open Connections in the console. If the chat is not connected, start again from the chat.
consent-was-denied = You denied this request of “{"\u2068"}{ $name }{"\u2069"}”, so it was given nothing new. To connect it after all, start again from the chat.
consent-resend = Go back to the chat
consent-cannot-go-on = This sign-in cannot go on
consent-unknown-client = onputer does not know this app, perhaps because it was restarted. Remove the connector from your chat, and add it again.
consent-bad-request = The app sent a faulty request. Start again from your chat.
consent-bad-document = onputer cannot use the description that this app publishes. Try again. If it still fails, add the connector again, and choose automatic or dynamic registration (DCR).

## Why a connection is dead.

dead-no-address = It signed in at { $address }, and onputer has no public address now. Start that tunnel again, or remove it.
dead-other-address = It signed in at { $address }, and the address is now { $present }. Add the connector to the chat again with the new address, and let it take this one’s place.
dead-no-folder = None of its folders is a workspace that can be reached now. Connect the drive, give it another workspace, or remove it.
