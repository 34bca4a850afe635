## The settings in the console.

tab-settings = 설정
settings-saved = 저장했습니다.
settings-not-saved = 저장하지 못했습니다. 설정 파일이 손상되었거나 잠겨 있을 수 있습니다. `onputer doctor`로 확인하세요.
autostart-not-saved = 로그인할 때 시작하는 설정을 바꾸지 못했습니다.
settings-added = 추가했습니다: { $name }
settings-removed = 목록에서 뺐습니다: { $name }
settings-remove = 빼기
settings-remove-named = { $name } 빼기
settings-bad-number = 저장하지 못했습니다. { $least }부터 { $most }까지의 정수를 입력하세요.
settings-workspaces-meaning = 채팅은 이 폴더 안에서 일합니다. ‘모든 권한’이 있거나 내가 허용한 명령만 그 밖에 닿습니다. 목록에서 빼도 파일은 지워지지 않습니다.
settings-add-folder = 폴더 추가…
settings-commands = 명령 실행
commands-are-on = 켜져 있습니다. ‘보호 실행’이나 ‘모든 권한’이 있는 채팅은 프로그램을 실행할 수 있습니다.
commands-are-off = 꺼져 있습니다. 어느 채팅도 프로그램을 실행하지 못합니다. 파일과 문서는 그대로 읽고 고칠 수 있습니다.
commands-turn-on = 명령 실행 켜기
commands-turn-off = 명령 실행 끄기
commands-turned-on = 명령 실행을 켰습니다. { refresh-tools }
commands-turned-off = 명령 실행을 끄고, 실행 중이던 명령을 멈췄습니다.
settings-tunnel = 터널
settings-no-tunnel = 터널 없음
settings-tunnel-meaning = 웹 채팅은 터널을 거쳐 이 컴퓨터에 닿습니다. 터널 프로그램은 직접 설치해야 합니다. 주소가 바뀌지 않는 것을 고르세요. 그러지 않으면 다시 시작할 때마다 채팅을 새로 추가해야 합니다.
settings-use-tunnel = 이것으로 하기
settings-own-tunnel = 직접 운영하는 터널을 쓰고 있습니다: { $url }
tunnel-saved-for-later = 저장했습니다. 다음에 실행 파일로 onputer를 시작할 때부터 적용됩니다.
settings-history = 기록과 되돌리기
settings-days = 기록을 보관할 날 수
settings-days-meaning = 더 오래된 작업은 기록에서 지워져 되돌릴 수 없습니다. 0이면 모두 보관합니다.
settings-store = 예전 버전을 보관할 공간(GiB)
settings-store-meaning = 되돌릴 때 여기서 파일을 되살립니다.
sandbox-in-use = ‘보호 실행’ 명령은 이 컴퓨터에서 시험을 통과한 샌드박스({ $name }) 안에서 실행됩니다.
sandbox-turn-on = 샌드박스 켜기
sandbox-turn-off = 끄고 명령마다 묻기
sandbox-was-turned-on = 샌드박스를 켰습니다.
sandbox-was-turned-off = 샌드박스를 껐습니다. ‘보호 실행’ 명령은 매번 먼저 물어봅니다.
settings-sandbox-meaning = ‘보호 실행’ 명령이 작업 폴더 말고도 묻지 않고 쓸 수 있는 것입니다.
settings-may-read = 읽기 허용
settings-may-write = 변경 허용
settings-may-reach = 접속 허용
settings-add-readable = 읽을 폴더 추가…
settings-add-writable = 변경할 폴더 추가…
settings-host = 호스트
settings-add-host = 호스트 추가
settings-bad-host = “{ $name }”: 호스트 이름이 아닙니다. * 없이 pypi.org, example.com:8443처럼 입력하세요.

## Starting at login, and stopping.

settings-login = 자동 시작
autostart-on = 컴퓨터에 로그인하면 onputer가 창 없이 시작됩니다. 실행 파일을 열면 콘솔이 열립니다.
autostart-off = 컴퓨터에 로그인해도 onputer가 자동으로 시작되지 않습니다.
autostart-outdated = 컴퓨터에 로그인하면 다른 곳에 있는 onputer가 시작됩니다. 그 파일이 없어졌다면 시작되지 않습니다.
autostart-turn-on = 자동 시작 켜기
autostart-turn-off = 자동 시작 끄기
quit = onputer 끝내기
quit-meaning = onputer가 창 없이 실행 중입니다. 끝내면 명령과 터널도 멈춥니다.
quit-done = onputer를 끝냈습니다
quit-how-to-start = 다시 시작하려면 실행 파일을 여세요.
pause = 일시 중지
pause-meaning = 모든 채팅의 호출을 거절하고 명령을 멈춥니다
pause-banner = 모든 채팅을 일시 중지했습니다. 다시 시작할 때까지 채팅은 아무것도 하지 못합니다.
pause-resume = 다시 시작
pause-done = 실행 중이던 명령을 멈췄습니다.
pause-ended = 채팅이 다시 일할 수 있습니다. 멈춘 명령은 저절로 다시 실행되지 않습니다.
pause-not-saved = 지금은 적용되었지만, 다음 실행을 위해 저장하지는 못했습니다.

## Choosing a folder.

folders-title = 폴더 고르기
folders-meaning = { $list ->
   *[roots] 채팅에게 맡길 폴더로 들어가거나 그 경로를 붙여 넣으세요.
    [sandbox_read] 모든 ‘보호 실행’ 명령이 읽어도 되는 폴더로 들어가거나 그 경로를 붙여 넣으세요.
    [sandbox_write] 모든 ‘보호 실행’ 명령이 바꿔도 되는 폴더로 들어가거나 그 경로를 붙여 넣으세요. 여기서 바뀐 것은 되돌릴 수 없습니다.
}
folders-home = 사용자 폴더
folders-desktop = 바탕 화면
folders-documents = 문서
folders-downloads = 다운로드
folders-path = 경로
folders-go = 이동
folders-up = 상위 폴더로
folders-none = 이 안에는 폴더가 없습니다.
folders-unreadable = 이 폴더는 onputer가 들여다볼 수 없습니다.
folders-holds-home = 이 폴더에는 내 파일이 거의 다 들어 있습니다. 그 안의 폴더 하나를 고르는 편이 안전합니다.
folders-choose = 이 폴더로 하기
folders-new-name = 새 폴더 이름
folders-make = 만들기
folders-not-made = 여기에 “{ $name }” 폴더를 만들지 못했습니다.
folders-added-beside-chats = 추가했습니다: { $name }. 이미 연결한 채팅은 ‘연결’에서 이 폴더를 체크해 주어야 쓸 수 있습니다.

## The first steps.

start-title = 채팅 연결하기
start-folder = 폴더 고르기
start-tunnel = 웹 채팅이라면 터널 고르기
start-chat = 채팅에 onputer 추가하기
start-chatgpt = ChatGPT: 앱 및 커넥터 설정에서 개발자 모드를 켜고, 이 주소로 커넥터를 만든 뒤 OAuth를 고르세요.
start-claude = claude.ai: 커넥터 설정에서 이 주소로 사용자 지정 커넥터를 추가하세요.
start-code-comes = 그러면 채팅이 코드를 묻는 페이지를 엽니다. 그 코드는 여기에 나타납니다.
start-see-tunnel = 터널이 열리면 채팅에 넣을 내용이 위에 나타납니다.
start-local = Claude Code나 Cursor처럼 이 컴퓨터에서 도는 프로그램은 터널 없이 토큰만 있으면 됩니다.
start-call = 시험해 보기
start-waiting = 채팅에 “onputer 폴더에 어떤 파일이 있어?” 하고 물어보세요. 아직 도착한 호출이 없습니다.
start-called = 연결되었습니다. “{ $name }”의 첫 호출이 도착했습니다.
start-stay = 연결 유지하기
start-in-browser = 다음 단계는 브라우저에서 이어집니다. 이 창은 닫지 마세요.
