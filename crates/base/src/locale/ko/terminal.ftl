## The workspace menu.

menu-first-folder = 모델이 작업할 폴더를 정해 주세요. 경로를 붙여 넣거나 폴더를 이 창으로 끌어다 놓으면 됩니다.
menu-folder = 폴더
menu-number = 번호
menu-choice = 선택
menu-workspaces = 작업 폴더:
menu-not-found = (찾을 수 없음)
menu-keys = Enter 시작   A 추가   E 수정   R 제거   T 터널   Q 종료
menu-unknown-key = Enter를 누르거나 A, E, R, T, Q 중 하나를 입력하세요.
menu-none-found = 찾을 수 있는 폴더가 없습니다. 드라이브를 연결하거나 목록을 고쳐 주세요.
menu-too-many = 폴더는 { $count }개까지 쓸 수 있습니다. 먼저 일부를 제거하세요.
menu-last-folder = 마지막 폴더는 제거할 수 없습니다. 대신 수정하세요.
menu-bad-number = 0부터 { $count }까지의 번호를 입력하세요.
menu-no-such-folder = "{ $path }" 폴더가 없습니다.
menu-listed-already = 이미 { $id }번 작업 폴더입니다.
menu-not-unicode = 폴더 이름이 올바른 유니코드가 아닙니다.
menu-tunnel = 웹 채팅용 터널: { $provider }
menu-no-tunnel = 웹 채팅용 터널: 없음. ChatGPT나 claude.ai를 연결하려면 필요합니다.
menu-tunnels = 터널을 열면 채팅이 인터넷을 통해 이 컴퓨터에 접속할 수 있습니다. 내가 허용하거나 토큰이 있어야만 들어옵니다.
menu-about-none = 터널을 따로 띄우지 않으면 이 컴퓨터의 프로그램만 연결합니다
menu-about-cloudflared = 계정이 필요 없습니다. 시작할 때마다 주소가 바뀝니다
menu-about-ngrok = 계정이 필요합니다. 주소가 바뀌지 않습니다
menu-about-tailscale = 계정이 필요합니다. 주소가 바뀌지 않습니다
menu-about-openai = ChatGPT 전용이며 공개 주소가 없습니다. API 키가 필요합니다
menu-nothing-saved = 아무것도 저장하지 않았습니다.

## The banner.

banner-workspace = 작업 폴더 { $id }: { $path }
banner-read-only = 읽기 전용: 파일을 바꾸거나 명령을 실행할 수 없습니다.
banner-details = 연결 정보: { $path }
banner-local =
    이 컴퓨터의 코딩 에이전트용 주소 (헤더 "Authorization: Bearer { $token }"):
    { $url }

    헤더를 보낼 수 없다면:
    { $url }/{ $token }
banner-public =
    웹 채팅용 주소 (OAuth로 로그인):
    { $url }

    OAuth를 쓸 수 없다면:
    { $url }/{ $token }
banner-no-tunnel =
    웹 채팅을 연결하려면 터널이 필요합니다. 메뉴에서 T를 눌러 고르거나 --tunnel cloudflared 옵션을 붙여 실행하세요.
    { $port }번 포트로 직접 연 터널이 있다면 그 주소를 --public-url로 알려 주세요.
banner-tunnel = 웹 채팅은 { $provider } 터널로 연결합니다. 터널이 열리면 연결 방법이 onputer 창과 콘솔에 나옵니다.
banner-programs = JSON이 필요한 프로그램은 { $path } 대신 /mcp를 씁니다.
banner-secrecy =
    토큰이 있으면 이 컴퓨터에서 무엇이든 할 수 있습니다. 토큰과 이 화면, 설정 파일을 남에게 보여 주지 마세요.
    권한이 적은 토큰은 `onputer connections add`로 만듭니다.
banner-synced-installation =
    다음 폴더에 있는 토큰, 기록, 보관한 파일 내용이 { $service } 클라우드로 복사되고 있습니다: { $path }
    onputer를 끄고 이 폴더를 통째로 { $home } 안으로 옮긴 뒤 그곳에서 실행하세요. 설정과 기록은 그대로 남습니다.
    그다음 실행 파일 뒤에 `token rotate`를 붙여 실행하면 복사된 토큰은 더 이상 쓸 수 없습니다.
banner-synced-folder =
    다음 폴더에 있는 onputer의 비공개 파일이 { $service } 클라우드로 복사되고 있습니다: { $path }
    onputer를 끄고 파일을 { $home } 안으로 옮긴 뒤, 새 위치를 --config 옵션이나 설정 파일의 historyDir에 지정하세요.
    설정 파일도 그 안에 있었다면 `onputer token rotate`를 실행해 복사된 토큰을 무효로 만드세요.
banner-console-link =
    콘솔 (이 링크로 한 번 로그인할 수 있습니다):
    { $url }
banner-console = 콘솔: { $url }
banner-stop = 끝내려면 Ctrl+C를 누르세요.
banner-asks-to-connect = { $host }의 "{ $name }"에서 연결을 요청했습니다. 직접 요청한 것이 맞다면 동의 페이지에 아래 코드를 입력하세요.
banner-pairing-code = 연결 코드: { $code }

## Changes of the config.

settings-changed = 바뀐 설정을 적용했습니다: { $keys }
settings-outranked = 다음 설정은 바뀌었지만, 이번 실행에 붙인 옵션이나 터널의 주소가 우선해서 적용되지 않습니다: { $keys }
settings-mended = 설정 파일을 다시 정상적으로 읽었습니다.
settings-need-restart = 다음 설정은 onputer를 다시 시작해야 적용됩니다: { $keys }
settings-broken = 설정 파일을 쓸 수 없어 이전 설정을 그대로 유지합니다. { $detail }

## The tunnel.

tunnel-starting = { $provider } 터널을 여는 중입니다.
tunnel-url =
    터널이 열렸습니다. 채팅의 커넥터 설정에 아래 주소를 추가하세요. 인증 방식은 OAuth입니다.
    { $url }
tunnel-id =
    터널이 열렸습니다. ChatGPT에서 아래 터널을 쓰는 커넥터를 추가하세요. 인증은 없음으로 둡니다.
    { $id }
    권한은 "{ $name }" 연결을 따르며, 콘솔에서 바꿀 수 있습니다.
tunnel-address-changed = 터널 주소가 바뀌었습니다. 채팅마다 { $before } 커넥터를 지우고 새 주소로 다시 추가하세요.
tunnel-stranded = 예전 주소로 로그인해서 다시 추가해야 하는 연결: { $names }
    동의 페이지에서 "예전 연결 이어받기"를 고르면 권한과 하던 작업이 그대로 이어집니다.
tunnel-temporary-address = 이 주소는 시작할 때마다 바뀌어서 그때마다 채팅에 다시 추가해야 합니다. 주소가 바뀌지 않게 하려면 ngrok이나 tailscale 터널을 고르세요. 둘 다 계정이 필요합니다.
tunnel-down = { $provider } 터널이 동작하지 않습니다. { $cause }
tunnel-missing = PATH에 { $program } 프로그램이 없습니다. 설치한 뒤 onputer를 다시 시작하세요: { $how }
tunnel-ended = { $program } 프로그램이 종료되어 다시 시작합니다. 마지막 메시지: { $detail }
tunnel-slow = { $program } 프로그램이 연결되지 않아 계속 시도하고 있습니다. 네트워크를 확인하세요. { $detail }
tunnel-rate-limited = 이 네트워크에서 터널을 너무 자주 요청해서 Cloudflare가 거절했습니다(429). { $count }분 뒤에 다시 시도하며, 그 전에 onputer를 다시 시작해도 소용없습니다. 지금 연결하려면 메뉴에서 T를 눌러 다른 터널을 고르세요.
tunnel-ngrok-login = 로그인이 필요합니다. https://dashboard.ngrok.com 에서 authtoken을 복사한 뒤 실행하세요: ngrok config add-authtoken <authtoken>
tunnel-tailscale-login = 로그인하지 않았거나 꺼져 있습니다. 다음 명령을 실행하세요: tailscale up
tunnel-tailscale-no-name = tailnet에 이 컴퓨터의 이름이 없습니다. 다음 주소에서 MagicDNS를 켜세요: https://login.tailscale.com/admin/dns
tunnel-tailscale-enable = 이 컴퓨터에서는 Funnel이 아직 꺼져 있습니다. 다음 주소에서 켜세요: { $url }
tunnel-tailscale-operator = 지금 사용자에게는 권한이 없습니다. 다음 명령을 실행하세요: sudo tailscale set --operator=$USER
tunnel-openai-login = 환경 변수 CONTROL_PLANE_API_KEY와 CONTROL_PLANE_TUNNEL_ID가 필요합니다. 받는 방법은 `tunnel-client help quickstart`에 나옵니다. 설정한 뒤 onputer를 다시 시작하세요.
tunnel-openai-refused = OpenAI가 이 터널의 키를 거부했습니다. CONTROL_PLANE_API_KEY와 CONTROL_PLANE_TUNNEL_ID를 확인하고 onputer를 다시 시작하세요.

## Approvals in the window.

notification-console = { $id }번 요청에 답하려면 누르거나 다음 주소를 여세요: { $url }
notification-command-line = { $id }번 요청을 보려면: onputer approvals list
notification-open = 열기
notification-dismiss = 나중에
window-approval-needed = 승인 요청:
window-keys-for-call = y 한 번 허용   t [분] 30분 동안 이 채팅이 하는 일 모두 신뢰   a 이 명령 항상 허용   n [이유] 거부
window-keys-with-rule = y 한 번 허용   t [분] 30분 동안 이 채팅이 하는 일 모두 신뢰   p [낱말] 규칙 추가   a 이 명령 항상 허용   n [이유] 거부
window-keys-for-hosts = y 한 번 허용   a 이 폴더에서 이 호스트 항상 허용   t [분] 30분 동안 모든 호스트 허용   n [이유] 거부
window-keys-for-gaps = y 받아들이기   n [이유] 거부
window-how-to-type = 하나를 입력하고 Enter를 누르세요. 요청이 여러 개면 번호를 붙입니다: y { $id }
window-proposal = 제안하는 규칙: { $prefixes }. { $warning }
window-trust-ended = 이제 신뢰 중인 채팅이 없습니다.
window-unknown-key = y, t, p, a, n 중 하나를 입력하세요. 요청이 여러 개면 번호도 붙입니다. 신뢰를 모두 끝내려면 e를 입력하세요.
window-answer-elsewhere = 콘솔에서 답하거나 `onputer approvals allow { $id }` 또는 `deny { $id }` 명령을 쓰세요.
window-none-waiting = 기다리는 요청이 없습니다.
window-too-soon = 방금 들어온 요청이라 답으로 치지 않았습니다. 읽어 본 뒤 다시 답해 주세요.
window-which-one = 아직 답하지 않았습니다. 어느 요청인지 번호를 붙여 주세요: { $ids }
window-request = { $tool }, 연결 "{ $name }" ({ $connection }), 폴더 { $workspace }
window-long-request = 이 요청은 { $lines }줄, { $characters }자입니다. 끝까지 읽어 보세요.
