## Every page.

language-name = 한국어
workspaces = 작업 폴더
deny = 거부
pairing-code = 연결 코드
request-number = 요청 { $number }번
refused-title = onputer가 이 요청을 거절했습니다
no-page = 없는 페이지입니다
open-console = 콘솔 열기
address-unknown = 주소를 잘못 입력했거나 예전 주소일 수 있습니다.
address-for-chats = 브라우저가 아니라 채팅이 쓰는 주소입니다. 채팅의 커넥터 설정에 붙여 넣으세요.
address-not-local = 콘솔은 onputer가 실행 중인 컴퓨터에서 `http://127.0.0.1:{ $port }/console` 주소로만 열립니다. 채팅을 연결하려면 이 호스트 뒤에 `/compact/mcp`를 붙여 커넥터 설정에 넣으세요.
address-console-off = 콘솔이 꺼져 있습니다. 쓰려면 설정 파일에 `"console": true`를 넣으세요.

## The choice of access.

level = { $level ->
    [read] 읽기
    [write] 쓰기
    [guarded] 보호 실행
   *[full] 모든 권한
}
level-meaning = { $level ->
    [read] 파일, 코드, Git, 기록을 읽기만 합니다. 아무것도 바꾸지 않습니다.
    [write] 파일도 고칩니다. 내가 나중에 실행할 코드도 바꿀 수 있습니다. 명령은 실행하지 않습니다.
    [guarded] 명령도 실행하되, 작업 폴더 밖과 네트워크를 막은 샌드박스 안에서 합니다. 그 밖의 일은 먼저 물어봅니다.
   *[full] 어떤 명령이든 묻지 않고 내 권한으로 실행합니다. 작업 폴더 밖에도 닿습니다.
}
access-legend = 권한
access-recommended = 권장
access-no-sandbox = 명령도 실행합니다. 이 컴퓨터에는 샌드박스가 없어서 명령마다 먼저 물어봅니다. 허용한 명령은 내 권한으로 실행되고 작업 폴더 밖에도 닿습니다.
access-commands-off = 지금은 명령 실행이 꺼져 있어서 명령은 실행하지 않습니다. 명령 실행을 켜면: { $otherwise }
access-read-only = 지금은 onputer가 읽기 전용이라 읽기만 합니다. 읽기 전용을 끄면: { $otherwise }
access-includes = 이 안에 있는 { $names } 폴더는 따로 고르지 않아도 함께 포함됩니다.
access-no-workspace = 작업 폴더를 하나 이상 고르세요.

## The consent page.

consent-title = 접근 허용
consent-question = “{"\u2068"}{ $name }{"\u2069"}”에 이 컴퓨터 사용을 허용할까요?
consent-destination = 권한을 받는 곳:
consent-publisher = 이 앱의 정보는 { $host }에서 가져왔습니다.
consent-caution = 이 이름은 앱이 스스로 붙인 것입니다. 방금 직접 연결을 시작한 경우에만 계속하세요.
consent-again = 이미 연결된 앱입니다(현재 권한: { $level }). 허용하면 기존 연결이 여기서 고른 대로 바뀌고, 이전 로그인은 끝납니다. 거부하면 기존 연결은 그대로 남습니다.
consent-namesake = 같은 사이트의 같은 이름으로 연결한 적이 있습니다
consent-take-place = 예전 연결 이어받기
consent-take-place-meaning = 권한, 폴더, 항상 허용한 명령, 하던 작업을 그대로 이어받습니다. 자세한 내용은 코드를 입력한 뒤에 확인합니다.
consent-new-place = 새 연결 만들기
consent-new-place-meaning = 다른 계정이나 다른 사람이 쓸 때 고르세요. 예전 연결은 그대로 남습니다.
consent-continue = 다음
consent-back = 뒤로
consent-which-place = 이어받을 연결
consent-place-in-use = 지금 주소에서도 쓸 수 있는 연결입니다. 이 연결을 쓰던 채팅은 로그아웃됩니다.
consent-place-outcome = 이 연결의 권한과 폴더, 항상 허용한 명령, 하던 작업을 이어받고 예전 로그인은 끝납니다. 권한은 콘솔의 연결 탭에서 바꿀 수 있습니다.
consent-earlier-gone = 예전 연결이 그사이 없어졌습니다. 새 연결에 줄 권한을 고르고, 같은 연결 코드를 다시 입력하세요.
consent-where = 코드는 컴퓨터의 onputer 창과 콘솔의 연결 탭에 나와 있습니다. `onputer connections pair`로 새로 만들어도 됩니다.
consent-tries = { $count }번 더 입력할 수 있습니다.
consent-no-code = 지금 이 페이지에 쓸 수 있는 코드가 없습니다. 채팅에서 연결을 다시 시작하거나, 콘솔 또는 `onputer connections pair`로 새 코드를 받으세요.
consent-wrong-code = 이 페이지의 연결 코드가 아닙니다. 코드가 여러 개 보이면 이 페이지와 요청 번호가 같은 것을 입력하세요.
consent-expired-code = { $minutes }분이 지나 만료된 연결 코드입니다. 새 코드를 입력하세요. 이번 입력은 시도 횟수에 포함되지 않습니다.
consent-malformed-code = 연결 코드는 영문자와 숫자 여덟 자이고 I, O, 0, 1은 쓰지 않습니다. 한/영 키도 확인해 보세요. 이번 입력은 시도 횟수에 포함되지 않습니다.
consent-no-workspace = 아직 아무것도 허용하지 않았습니다. 이 앱이 쓸 작업 폴더를 하나 이상 고르고, 같은 연결 코드를 다시 입력하세요.
consent-not-saved = 연결을 저장하지 못했습니다. onputer 창에 나온 원인을 해결한 뒤 다시 시도하세요.
consent-allow = 허용
consent-finished = 이미 끝난 로그인입니다
consent-was-allowed = “{"\u2068"}{ $name }{"\u2069"}” 연결을 이미 허용했고, 이 페이지에서는 바꿀 수 없습니다. 권한을 바꾸거나 연결을 끊으려면 콘솔의 연결 탭을 여세요. 채팅이 연결되지 않았다면 채팅에서 다시 시작하세요.
consent-was-denied = “{"\u2068"}{ $name }{"\u2069"}”의 이번 요청을 거부해서 새 권한을 주지 않았습니다. 연결하려면 채팅에서 다시 시작하세요.
consent-resend = 채팅으로 돌아가기
consent-cannot-go-on = 로그인을 계속할 수 없습니다
consent-unknown-client = onputer가 모르는 앱입니다. 그사이 onputer를 다시 시작했을 수 있습니다. 채팅에서 커넥터를 지우고 다시 추가하세요.
consent-bad-request = 앱이 보낸 요청이 올바르지 않습니다. 채팅에서 다시 시작하세요.
consent-bad-document = 이 앱이 공개한 정보를 확인하지 못했습니다. 다시 시도해 보세요. 그래도 안 되면 커넥터를 다시 추가하면서 자동 등록 또는 동적 클라이언트 등록(DCR)을 고르세요.

## Why a connection is dead.

dead-no-address = { $address } 주소로 로그인했는데 지금은 공개 주소가 없습니다. 그 터널을 다시 열거나 이 연결을 지우세요.
dead-other-address = { $address } 주소로 로그인했는데 지금 주소는 { $present }입니다. 채팅에 새 주소로 커넥터를 다시 추가하면 이 연결을 이어받을 수 있습니다.
dead-no-folder = 이 연결에 준 폴더 가운데 지금 쓸 수 있는 작업 폴더가 없습니다. 드라이브를 연결하거나, 다른 작업 폴더를 주거나, 이 연결을 지우세요.
