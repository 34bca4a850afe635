## The workspace menu.

menu-first-folder = Which folder may the model work in? Paste its path, or drag it into this window.
menu-folder = Folder
menu-number = Number
menu-choice = Choice
menu-workspaces = Workspaces:
menu-not-found = (not found)
menu-keys = Enter start   A add   E edit   R remove   T tunnel   Q quit
menu-unknown-key = Press Enter, or type A, E, R, T or Q.
menu-none-found = No folder is found. Connect its drive, or edit the list.
menu-too-many = At most { $count } folders are allowed. Remove some first.
menu-last-folder = The last folder cannot be removed; edit it instead.
menu-bad-number = Type a number from 0 to { $count }.
menu-no-such-folder = "{ $path }" is not an existing folder.
menu-listed-already = That folder is workspace { $id } already.
menu-not-unicode = That folder's name is not valid Unicode.
menu-tunnel = Tunnel for web chats: { $provider }
menu-no-tunnel = Tunnel for web chats: none. ChatGPT and claude.ai need one.
menu-tunnels = A tunnel lets a chat reach this computer from the internet. Nobody gets in without your consent or a token.
menu-about-none = Only programs on this computer connect, unless you run a tunnel yourself
menu-about-cloudflared = Needs no account. The address is new at each start
menu-about-ngrok = Needs an account. The address stays
menu-about-tailscale = Needs an account. The address stays
menu-about-openai = Only for ChatGPT, with no public address. Needs an API key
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
    A web chat needs a tunnel. Choose one with T in the menu, or start with --tunnel cloudflared.
    For a tunnel of your own to port { $port }, give its address with --public-url.
banner-tunnel = Web chats connect through { $provider }. Once it is up, onputer's window and console say how.
banner-programs = Programs that want JSON use /mcp in place of { $path }.
banner-secrecy =
    The token gives full access to this computer. Keep it, this text and the config file secret.
    `onputer connections add` makes a token with less access.
banner-synced-installation =
    { $service } copies your token, your history and the saved contents of your files to the cloud, from { $path }
    Close onputer, move that whole folder into { $home }, and start it from there. Everything is kept.
    Then run the launcher with `token rotate`, so that the copied token stops working.
banner-synced-folder =
    { $service } copies onputer's private files to the cloud, from { $path }
    Close onputer, move them into { $home }, and name their new place with --config, or with historyDir in the config.
    If the config was among them, run `onputer token rotate`, so that the copied token stops working.
banner-console-link =
    Console (the link signs you in once):
    { $url }
banner-console = Console: { $url }
banner-stop = Press Ctrl+C to stop.
banner-asks-to-connect = "{ $name }" at { $host } asks to connect. If that is you, type this on its consent page:
banner-pairing-code = Pairing code: { $code }

## Changes of the config, in the window and the console.

settings-changed = The config has changed. Now in force: { $keys }
settings-outranked = These keys of the config have changed, but a flag of this run or the tunnel's own address outranks them: { $keys }
settings-mended = The config is sound again.
settings-need-restart = These keys of the config have changed, and need a restart of onputer: { $keys }
settings-broken = The config cannot be used, so the earlier settings stay. { $detail }

## The tunnel, in the window and the console.

tunnel-starting = The { $provider } tunnel is starting.
tunnel-url =
    The tunnel is up. Add this URL to your chat as a connector, which signs in with OAuth:
    { $url }
tunnel-id =
    The tunnel is up. In ChatGPT, add a connector that uses this tunnel, with no authentication:
    { $id }
    Its access is that of the connection "{ $name }", which you can change in the console.
tunnel-address-changed = The tunnel's address has changed. In each chat, remove the connector for { $before }, and add the new URL.
tunnel-stranded = These signed in at an earlier address, and must be added again: { $names }
    On its consent page, let each take its earlier connection's place, so that it keeps its access and tasks.
tunnel-temporary-address = This address changes at each start, and you then have to add it to your chat again. For an address that stays, choose the ngrok or the tailscale tunnel. Both need an account.
tunnel-down = The { $provider } tunnel does not work. { $cause }
tunnel-missing = { $program } is not on PATH. Install it, and start onputer again: { $how }
tunnel-ended = { $program } has ended, and is being started again. It said: { $detail }
tunnel-slow = { $program } is not connected, and keeps trying. Check the network. { $detail }
tunnel-rate-limited = Cloudflare says that too many tunnels were asked for from your network (429). onputer tries again in { $count ->
    [one] a minute
   *[other] { $count } minutes
}, and starting it again sooner does not help. To connect now, choose another tunnel with T in the menu.
tunnel-ngrok-login = It is not signed in. Copy your authtoken from https://dashboard.ngrok.com, and run: ngrok config add-authtoken <authtoken>
tunnel-tailscale-login = It is not signed in, or is switched off. Run: tailscale up
tunnel-tailscale-no-name = This computer has no name in your tailnet. Turn on MagicDNS at https://login.tailscale.com/admin/dns
tunnel-tailscale-enable = Funnel is not enabled for this computer yet. Enable it at { $url }
tunnel-tailscale-operator = Your user may not publish with it. Run: sudo tailscale set --operator=$USER
tunnel-openai-login = It needs the environment variables CONTROL_PLANE_API_KEY and CONTROL_PLANE_TUNNEL_ID. To get them, run `tunnel-client help quickstart`. Set them, and start onputer again.
tunnel-openai-refused = OpenAI refuses the key for this tunnel. Check CONTROL_PLANE_API_KEY and CONTROL_PLANE_TUNNEL_ID, and start onputer again.

## Approvals in the window.

notification-console = Click to answer request { $id }, or open { $url }
notification-command-line = See request { $id } with: onputer approvals list
notification-open = Open
notification-dismiss = Later
window-approval-needed = Approval needed:
window-keys-for-call = y allow once   t [minutes] trust this chat with anything for 30 minutes   a always this command   n [reason] deny
window-keys-with-rule = y allow once   t [minutes] trust this chat with anything for 30 minutes   p [words] add the rule   a always this command   n [reason] deny
window-keys-for-hosts = y allow once   a always these hosts, in this workspace   t [minutes] any host for 30 minutes   n [reason] deny
window-keys-for-gaps = y accept   n [reason] deny
window-how-to-type = Type one and press Enter. If several requests wait, add the number: y { $id }
window-proposal = Proposed rule: { $prefixes }. { $warning }
window-trust-ended = No chat is trusted now.
window-unknown-key = Type y, t, p, a or n, and the request's number if several wait. Or type e to end all trust.
window-answer-elsewhere = Answer in the console, or with `onputer approvals allow { $id }` or `deny { $id }`.
window-none-waiting = No request is waiting.
window-too-soon = That request has only just come, so nothing was answered. Read it, and answer again.
window-which-one = Nothing was answered. Add the number of the request that you mean: { $ids }
window-request = { $tool } by "{ $name }" ({ $connection }) in { $workspace }
window-long-request = This request has { $lines } lines and { $characters } characters. Read all of it.
