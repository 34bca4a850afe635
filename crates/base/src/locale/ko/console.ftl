## The frame of every page.

console = 콘솔
tab-activity = 활동
tab-tasks = 작업
tab-approvals = 승인
tab-connections = 연결
tab-setup = 주소
sign-out = 로그아웃
offline = onputer가 응답하지 않습니다. 꺼졌을 수 있으니 이 페이지의 내용은 지금과 다를 수 있습니다.
signed-out = 로그인이 풀렸습니다. onputer를 다시 시작했을 수 있습니다.
today = 오늘
yesterday = 어제
# For strftime.
date-pattern = %Y년 %-m월 %-d일
by-owners-token = 소유자 토큰
by-console = 나 (콘솔)
copy = 복사
copy-named = { $name } 복사
copied = 복사됨
cancel = 취소
go-back = 돌아가기
show-all = 모두 보기
and-more = 외 { $count }개
pages = 페이지
page-first = 처음
page-previous = 이전
page-next = 다음
page-last = 마지막

## Signing in, and what can go wrong.

sign-in = 로그인
sign-in-title = 콘솔에 로그인
sign-in-how = onputer 실행 파일을 다시 열거나 `onputer console` 명령을 실행하면 로그인된 콘솔이 열립니다. 또는 `{ $path }` 파일에 있는 Bearer 토큰을 붙여 넣으세요.
sign-in-ended = 로그인이 풀려서 아무것도 실행하지 않았습니다. 로그인하면 보던 페이지로 돌아갑니다.
sign-in-link-used = 이미 썼거나 예전 실행 때 나온 링크입니다.
sign-in-wrong-token = connection.txt에 있는 토큰이 아닙니다.
token = 토큰
form-was-lost = 로그인이 풀려 있어서 아무것도 실행하지 않았습니다. 필요하면 다시 해 주세요.
form-out-of-date = 오래된 페이지여서 아무것도 실행하지 않았습니다. 돌아가서 다시 해 주세요.
not-found = 찾을 수 없습니다
did-not-work = 처리하지 못했습니다
to-activity = 활동으로 가기
task-damaged = 작업 { $task }의 기록이 손상되었거나 읽을 수 없습니다. `onputer history verify`를 실행해 원인을 확인하세요.
not-in-history = 기록에 없는 항목입니다. 주소가 틀렸거나, 보관 기간(`historyRetentionDays`)이 지나 지워졌을 수 있습니다.
artifact-damaged = 기록의 이 부분이 없어졌거나 기록한 뒤에 바뀌었습니다. `onputer history verify`로 다른 곳도 확인해 보세요.
history-unreadable = 기록을 읽을 수 없습니다. 디스크와 기록 폴더를 확인한 뒤 `onputer doctor`를 실행해 보세요.
state-unusable = onputer의 파일을 사용할 수 없습니다. 어느 파일인지는 아래 ‘자세히’에 나옵니다.
bad-time = 날짜나 시각을 읽을 수 없습니다. 돌아가서 달력에서 골라 주세요.

## Activity.

find = 찾기
find-hint = 파일, 명령, 제목
all-workspaces = 모든 작업 폴더
all-connections = 모든 연결
day = 날짜
only-failures = 실패가 있는 활동만
found = 활동 { $count }건을 찾았습니다.
found-nothing = 찾은 것이 없습니다. 검색어를 줄이거나 조건을 풀어 보세요.
activity-empty = 아직 아무것도 없습니다. 연결한 채팅이 파일을 고치거나 명령을 실행하면 여기에 나옵니다.
how-to-connect = 연결하는 방법
running-commands = 지금 실행 중
open-port = { $port }번 포트 열기
in-background = 백그라운드 실행 중
calls = 호출 { $count }번
failed-calls = 거절·오류 { $count }번
files-changed = 바뀐 파일 { $count }개
failed-then-passed = 실패했다가 성공
more-failures = 그 밖에 실패한 명령 { $count }개
more-tasks = 그 밖의 작업 { $count }개
models-report = 모델의 보고:
models-note = 모델의 메모:
tasks-count = { $count }개, 최근 순
state = { $state ->
    [open] 진행 중
    [running] 실행 중
    [stopping] 중지하는 중
    [completed] 완료
    [failed] 실패
    [timed_out] 시간 초과
    [stopped] 중지됨
    [unanswered] 승인이 필요했음
    [needs_review] 확인 필요
   *[unknown] 결과 모름
}
verdict = { $verdict ->
    [lost] 파일 손실
    [timed_out] 제한 시간이 되어 끝남
    [last_failed] 마지막 명령 실패
    [running] 실행 중
   *[unknown] 결과 모름
}
tool = { $tool ->
    [run_command] 명령
    [write_process] 입력
    [write_file] 쓰기
    [edit_file] 수정
    [edit_document] 문서 수정
    [create_document] 문서 작성
    [apply_patch] 패치
    [manage_files] 파일 관리
    [rename_symbol] 이름 변경
    [undo_changes] 되돌리기
    [redo] 다시 적용
    [read_file] 읽기
    [list_files] 목록
    [search_files] 검색
    [query_table] 표 조회
    [search_code] 코드 찾기
    [check_code] 코드 검사
    [undo_preview] 되돌리기 미리 보기
    [start_task] 작업 시작
    [note_task] 작업 메모
    [finish_task] 작업 마침
    [read_task] 작업 기록 읽기
    [list_tasks] 작업 목록
    [read_artifact] 기록 읽기
    [list_changes] 바뀐 내용 조회
    [read_process] 출력 읽기
    [stop_process] 명령 중지
    [list_processes] 명령 목록
    [git_changes] Git 변경 조회
    [git_history] Git 기록 조회
    [analyze_changes] 변경 분석
    [inspect_project] 프로젝트 살펴보기
    [open_workspace] 작업 폴더 열기
    [list_workspaces] 작업 폴더 목록
    [read_instructions] 지침 읽기
    [list_skills] 스킬 목록
    [read_skill] 스킬 읽기
    [server_status] 상태 확인
    [check_run] 검사 실행
    [check_config_show] 검사 설정 읽기
    [check_cycle_list] 검사 회차 목록
    [check_cycle_reserve] 검사 회차 예약
    [check_log] 검사 기록 읽기
    [check_status] 검사 상태
    [check_task_create] 검사 작업 만들기
    [check_task_list] 검사 작업 목록
    [repository_list] 저장소 목록
    [repository_show] 저장소 조회
    [pull_request_close] 풀 리퀘스트 닫기
    [pull_request_create] 풀 리퀘스트 만들기
    [pull_request_diff] 풀 리퀘스트 변경 조회
    [pull_request_edit] 풀 리퀘스트 수정
    [pull_request_list] 풀 리퀘스트 목록
    [pull_request_merge] 풀 리퀘스트 병합
    [pull_request_mergeability] 풀 리퀘스트 병합 가능 여부
    [pull_request_reopen] 풀 리퀘스트 다시 열기
    [pull_request_review] 풀 리퀘스트 검토
    [pull_request_review_request] 풀 리퀘스트 검토 요청
    [pull_request_review_skip] 풀 리퀘스트 검토 건너뛰기
    [pull_request_show] 풀 리퀘스트 조회
    [owner_allowed_once] 한 번 허용함
    [owner_trusted] 잠시 신뢰함
    [owner_allowed_prefix] 규칙을 추가함
    [owner_allowed_always] 항상 허용함
    [owner_denied] 거부함
   *[other] { $tool }
}

## A stretch, a task or a call.

in-brief = 요약
its-stretch = 앞뒤 활동 보기
its-task = 작업 보기
its-call = 호출 보기
the-call = 호출
no-calls = 이 작업에는 아직 호출이 없습니다.
no-calls-title = 빈 작업
unknown-outcome = 작업 도중에 onputer가 꺼져서 결과를 알 수 없는 호출이 있습니다. 다시 실행하기 전에 파일을 확인하세요.
failure-output = 실패한 명령의 마지막 출력
changes = 바뀐 내용
no-net-change = 바꾼 내용이 서로 상쇄되어 남은 것이 없습니다. 호출별 내용은 각 호출에서 볼 수 있습니다.
changed-since = 그 뒤에 또 바뀜
during-a-command = 명령 실행 중에 바뀜
file-status = { $status ->
    [added] 만듦
    [deleted] 지움
    [moved] 옮김
   *[modified] 고침
}
diff-cut = 일부만 보여 줍니다.
diff-whole = 이 파일 전체 보기
note-mode = 권한 변경: { $old } → { $new }
note-encoding = 인코딩 변경: { $old } → { $new }
note-line-endings = 줄바꿈 방식 변경: { $old } → { $new }
note-newline-added = 파일 끝에 줄바꿈 추가
note-newline-removed = 파일 끝의 줄바꿈 삭제
note-link = 링크입니다. 아래 내용은 링크가 가리키는 곳입니다.
note-large = 큰 파일이라 여기서는 줄을 비교하지 않습니다.
note-invalid-encoding = 올바른 { $charset } 텍스트가 아니고 다른 인코딩(encoding)을 지정한 호출도 없어서 줄을 보여 주지 않습니다.
note-binary = 텍스트 파일이 아니어서 보여 줄 줄이 없습니다.
note-not-saved = 내용을 보관하지 않았습니다. 그때 기록한 차이는 이 파일을 쓴 호출에서 볼 수 있습니다.
note-same-text = 글자는 그대로입니다. 서식이나 그림 같은 다른 부분이 다릅니다.
note-empty = 빈 파일입니다.
file-history = 변경 { $count }번, 최근 순
file-history-empty = 이 파일을 바꾼 기록이 없습니다.
arguments = 인수
result = 결과
output = 출력
stored-diff = 기록된 차이
as-stored = 저장된 그대로 보기
seconds = { $seconds }초
in-sandbox = 샌드박스에서 실행
was-allowed-by = { $by ->
    [trust] 신뢰 중에 실행됨
   *[rule] 내 규칙으로 허용됨
}
was-approved = 내가 승인함
chat-was-told = 채팅에 알린 원문 (영어)
lost-for-good = 보관하지 못해 영영 잃은 것:
changed-uncertain = 불확실(내가 직접 고쳤거나 다른 프로그램이 바꿨을 수 있음):
note-private = 비공개 파일이라 내용을 보여 주지 않습니다.
note-git = 브랜치, 커밋, 스태시, 스테이징 내용 같은 Git 자체의 데이터입니다.
changed-not-saved = 함께 바뀌었지만 보관하지 않아 되돌릴 수 없는 것:
rollback-waiting = 쓰는 도중에 끊겼습니다. 폴더가 다시 연결되면 원래대로 돌려놓습니다.
rollback-done = 쓰는 도중에 끊겨서 파일 { $count }개를 원래대로 돌려놓았습니다.
rollback-left-alone = 그 뒤에 바뀌어서 그대로 둔 파일: { $paths }
rollback-failed = 돌려놓지 못한 파일: { $paths }

## A command's output.

command = 명령
whole-output = 출력 전체 보기
watch-or-stop = 지켜보거나 중지하기
stop = 중지
stop-failed = 명령을 중지하지 못했습니다.
still-running = 아직 실행 중
state-offline = 알 수 없음
offline-command = onputer가 응답하지 않습니다. onputer가 꺼지면 명령도 함께 끝납니다.
exit-code = 종료 코드 { $code }
ended-by-signal = { $signal } 신호로 끝남
no-exit-code = 종료 코드를 알 수 없음
output-from-start = 처음부터 보기
output-outgrew = 출력이 historyArtifactMaxBytes보다 커서 중간이 빠졌습니다. 아래는 마지막 부분입니다.
part-start = 처음
part-earlier = 앞부분
part-later = 뒷부분
part-end = 끝

## Approvals.

approval-request = 승인 대기 중 (요청 { $id })
approval-once = { $topic ->
    [undo_gaps] 받아들이기
   *[call] 한 번 허용
}
approval-always = { $topic ->
    [hosts] 이 작업 폴더에서 이 호스트 허용
   *[call] 항상 허용
}
approval-trust = { $topic ->
    [hosts] 잠시 모든 호스트 허용
   *[call] 잠시 이 채팅 신뢰
}
approval-trust-time = 시간
approval-minutes = { $minutes }분 동안
approval-trust-meaning = { $topic ->
    [hosts] 명령은 계속 샌드박스 안에서 실행됩니다.
   *[call] 그동안에는 묻지 않고 내 권한으로 무엇이든 실행할 수 있습니다.
}
approval-end-trust = 지금 끝내기
approval-prefix = 이렇게 시작하는 명령 허용
approval-unused = 한 번 허용했고 아직 쓰이지 않은 요청
approval-out-of-sight = 답을 기다리는 요청이 있습니다
approval-reason = 채팅에 전할 이유 (선택)
approval-more = 기다리는 요청이 { $count }개 더 있습니다
approval-none = 기다리는 요청이 없습니다. 권한이 ‘보호 실행’인 연결은 샌드박스 밖의 일을 하기 전에 여기서 물어봅니다.
approval-late = 채팅이 더 이상 기다리지 않는다면 10분 안에 다시 시도하라고 말해 주세요. 저절로 실행되는 일은 없습니다.
approval-notify = 승인 요청 알림 받기
approval-notification = “{ $name }”에서 승인을 요청했습니다.
approval-not-taken = 답이 반영되지 않았습니다. { $reason }.
approval-remembered = 계속 허용해 둔 것
approval-none-remembered = 계속 허용해 둔 것이 없습니다.
approval-since = { $time }부터
approval-withdraw = 철회
approval-withdrawn = 철회했습니다. 다음에는 다시 물어봅니다.

## Connections.

connections-none = 아직 연결한 채팅이 없습니다.
add-connector = 채팅의 커넥터 설정에 `{ $url }` 주소를 추가하세요.
needs-tunnel = 웹 채팅을 연결하려면 터널이 필요합니다. ‘설정’에서 고르세요.
owners-token-unlisted = 소유자 토큰은 모든 권한을 가지며 이 목록에 나오지 않습니다. 바꾸려면 `onputer token rotate`를 실행하세요.
new-pairing-code = 새 연결 코드
pairing-how = 연결하려는 채팅의 동의 페이지에 입력하세요. { $minutes }분 안에 한 번만 쓸 수 있습니다.
sign-ins = 기다리는 연결 요청
sign-in-waits = { $host }의 “{ $name }”에서 연결을 요청했습니다. 직접 요청한 것이 맞다면 동의 페이지에 이 코드를 입력하세요.
make-token = 토큰 만들기
make-token-why = 이 컴퓨터의 편집기나 코딩 에이전트처럼 로그인할 수 없는 클라이언트에 씁니다.
make-it = 만들기
token-made = “{ $name }”의 토큰입니다. 10분이 지나면 다시 볼 수 없으니 지금 복사해 두세요.
name = 이름
last-used = 마지막 사용: { $time }
dead = 쓸 수 없음
folder-gone = 지금 없음
its-activity = 활동 보기
change = 바꾸기…
change-connection = 연결 바꾸기
save = 저장
connection-gone = 없는 연결입니다. 이미 끊었을 수 있습니다.
connection-bad-name = 이름은 1자에서 { $count }자 사이로 지어 주세요.
connection-too-many = 연결이 너무 많습니다. 먼저 하나를 끊으세요.
connection-changed = “{ $name }” 연결을 바꿨습니다. 다음 호출부터 적용되고, 없어진 권한이 필요한 명령은 중지됩니다.
refresh-tools = 채팅은 예전 도구 목록을 계속 씁니다. ChatGPT에서는 커넥터 설정을 열어 새로 고침(Refresh)을 누르고, 다른 앱에서는 새 채팅을 열거나 앱을 다시 시작하세요.
connection-raised = “{ $name }” 연결의 권한을 높였습니다. 다음 호출부터 적용됩니다. { refresh-tools }
connection-changed-meanwhile = 이 화면을 연 뒤에 연결이 바뀌어서 저장하지 않았습니다. 지금 상태는 아래와 같습니다.
revoke = 끊기…
revoke-question = “{ $name }” 연결을 끊을까요?
revoke-named = “{ $name }” 연결 끊기
revoke-meaning = 권한과 항상 허용한 명령이 바로 사라집니다. 실행 중인 명령은 중지되고, 기록은 남습니다.
revoked = 연결을 끊었습니다: { $names }
revoked-heading = 끊은 연결
revoked-meaning = 다시 허용하기 전에는 앱을 새로 시작해도 연결되지 않습니다.
restore = 다시 허용
restored = “{ $name }” 연결을 끊기 전의 권한으로 다시 허용했습니다. 앱에 오류가 보이면 그 앱을 다시 시작하세요.
restored-none = 끊겨 있는 연결이 아닙니다.
revoked-none = 끊을 연결이 남아 있지 않습니다.
prune = 쓸 수 없는 연결 { $count }개 지우기…
prune-question = 어느 연결을 지울까요?
prune-meaning = 지운 연결은 권한과 항상 허용한 명령이 사라지고, 채팅을 다시 추가해도 이어받을 수 없습니다. 기록은 남습니다.
prune-awaits-folder = 드라이브가 잠시 빠져 있을 뿐일 수 있습니다. 남겨 두면 드라이브를 꽂았을 때 폴더를 다시 쓸 수 있습니다.
prune-ticked = 체크한 연결 지우기
prune-none-ticked = 체크한 연결이 없어서 모두 그대로 두었습니다.
prune-none = 쓸 수 없는 연결이 없습니다.

## Setup.

addresses = 연결 주소
url-public = 공개 주소
url-public-token = 공개 토큰 주소
url-local = 로컬 주소
url-local-token = 로컬 토큰 주소
url-json = 프로그램용 (JSON)
bearer-token = Bearer 토큰
token-is-everything = 이 토큰이 있으면 이 컴퓨터에서 무엇이든 할 수 있습니다. 권한을 줄이려면:
show-secrets = 토큰 보기
hide-secrets = 토큰 숨기기
sandbox = 샌드박스
sandbox-lacking = { $reason }. 그래서 ‘보호 실행’ 연결의 명령은 매번 먼저 물어봅니다.
refusals = 최근에 거절한 요청
refusals-none = 시작한 뒤로 거절한 요청이 없습니다.
