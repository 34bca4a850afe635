## Why a call has to ask.

asked-because = 묻는 이유: { $reason }.
reason-unconfined = 샌드박스 밖에서 실행하려고 합니다
reason-hosts = 명령이 { $hosts }에 접속하려고 합니다
reason-no-network = 이 컴퓨터의 샌드박스에서는 외부에 접속할 수 없어 밖에서 실행하려고 합니다. 네트워크를 켜고 { $cause }
reason-owngit-checks = OwnGit 검사는 샌드박스 밖에서 실행됩니다
reason-owngit-write = OwnGit 서버의 내용을 바꿉니다
reason-startup-file = 로그인할 때처럼 프로그램이 저절로 실행되는 곳({ $path })을 바꿉니다
reason-language-server = 언어 서버는 프로젝트의 코드를 실행할 수 있는데, { $cause }
sandbox-turned-off = 설정에서 샌드박스를 꺼 두었습니다(sandbox.enabled)
sandbox-old-windows = 이 Windows(빌드 { $build })에는 샌드박스가 없습니다. 최신 업데이트를 마친 Windows 11 24H2 이상에서는 쓸 수도 있습니다
sandbox-container-fails = Windows의 프로세스 컨테이너가 시작되지 않아 샌드박스를 쓸 수 없습니다({ $detail }). Windows를 업데이트하면 해결될 수 있습니다
sandbox-too-slow = 시험해 보니 샌드박스를 시작하는 데 { $seconds }초 넘게 걸려 쓰지 않습니다
sandbox-opens-own-ports = Windows에서는 명령이 이 컴퓨터의 다른 포트에도 닿게 됩니다
sandbox-git-bash = Git Bash는 Windows 샌드박스에서 실행되지 않습니다(PowerShell과 cmd는 실행됩니다)
sandbox-whole-drive = 드라이브 전체인 작업 폴더에는 샌드박스를 쓸 수 없습니다
sandbox-untried-drive = 이 컴퓨터의 NTFS 드라이브에 있는 작업 폴더에만 샌드박스를 쓸 수 있습니다
sandbox-not-installed = PATH에 bwrap이 없어 샌드박스를 쓸 수 없습니다(bubblewrap 패키지를 설치하세요)
sandbox-bubblewrap-fails = bwrap이 실행되지 않아 샌드박스를 쓸 수 없습니다({ $detail }). 사용자 네임스페이스가 필요한데, 컨테이너나 Ubuntu 24.04 이후의 AppArmor가 막을 수 있습니다
sandbox-seatbelt-fails = sandbox-exec가 실행되지 않아 샌드박스를 쓸 수 없습니다({ $detail })
sandbox-untried = 샌드박스를 시험해 보지 못해 쓸 수 없습니다({ $detail })
sandbox-leaks = 시험해 보니 샌드박스가 막아야 할 일을 막지 못했습니다({ $detail })
sandbox-too-tight = 시험해 보니 샌드박스 안에서 꼭 필요한 일을 할 수 없었습니다({ $detail })
sandbox-holds-home = 홈 폴더가 들어 있는 작업 폴더에는 샌드박스를 쓸 수 없습니다
sandbox-holds-startup-files = 로그인할 때 실행되는 파일이 들어 있는 작업 폴더에는 샌드박스를 쓸 수 없습니다
sandbox-holds-own-program = 명령이 바꿀 수 있는 폴더에 onputer 프로그램이 있어 샌드박스를 쓸 수 없습니다(다른 폴더로 옮기세요)
sandbox-holds-own-files = 맨 위에 onputer 설정 파일이나 그 링크가 있는 작업 폴더에는 샌드박스를 쓸 수 없습니다
sandbox-unreadable-root = 샌드박스가 작업 폴더를 읽을 수 없거나, 다른 명령이 그 폴더를 바꿔치기할 수 있습니다
sandbox-too-large = 작업 폴더가 너무 커서 { $seconds }초 안에 비밀 파일을 다 찾지 못했습니다
sandbox-too-many-private-files = 샌드박스가 가려야 할 비밀 파일과 폴더가 { $count }개를 넘습니다

## What the owner should know before answering.

warning-undo-gaps = 허용하면 앞으로 이 작업 폴더의 모든 명령에 대해, 이런 파일에 한 일은 되돌리지 못할 수 있음을 받아들이는 것입니다. 그 밖의 것은 허용하지 않습니다.
warning-hosts = 샌드박스 안에서 실행되지만, 이 호스트에서 내려받거나 작업 폴더의 내용을 그곳으로 보낼 수 있습니다.
warning-rule = 규칙은 뒤에 어떤 인수가 붙어도 샌드박스 없이 허용합니다. 인수로 작업 폴더 밖의 파일을 가리킬 수 있고, 프로그램에 따라서는 다른 프로그램을 실행할 수도 있습니다.
warning-rule-is-trust = { $prefixes } 명령은 채팅이 쓴 코드를 무엇이든 실행할 수 있으므로, 철회할 때까지 채팅에 내 컴퓨터를 맡기는 것과 같습니다.
warning-no-sandbox = 샌드박스 없이 내 권한으로 실행됩니다. 이 명령이 부르는 작업 폴더의 스크립트도 마찬가지입니다.
warning-language-servers = 언어 서버는 채팅이 쓴 코드를 실행할 수 있습니다. 허용하면 채팅이 한동안 쓰지 않을 때까지 이 작업 폴더에서 계속 쓸 수 있습니다.
warning-terminal = 터미널입니다. 허용하면 채팅이 그 뒤에 입력하는 내용도 모두 허용하는 셈입니다.
warning-destination = 보내는 곳: { $destination }

## What has come of an answer.

answered-once = { $id }번 요청을 한 번 허용했습니다. 채팅이 더 이상 기다리지 않는다면 다시 시도하라고 말해 주세요.
answered-always = { $id }번 요청을 앞으로도 허용합니다.
answered-denied = { $id }번 요청을 거부했습니다.
answered-in-part = { $summary } { $id }번 요청에는 다른 명령도 들어 있어 아직 답을 기다립니다.
lasting-trust = { $time }까지 { $workspace }에서 “{ $name }” 연결을 신뢰합니다. 묻지 않고 내 권한으로 무엇이든 실행할 수 있습니다.
lasting-trust-for-hosts = { $time }까지 { $workspace }에서 “{ $name }” 연결의 샌드박스 명령이 인터넷의 어느 호스트에나 접속할 수 있습니다.
lasting-hosts = { $workspace }에서 “{ $name }” 연결의 샌드박스 명령이 { $hosts }에 접속할 수 있습니다.
lasting-rules = { $workspace }에서 “{ $name }” 연결이 다음으로 시작하는 명령을 실행할 수 있습니다: { $prefixes }. { $warning }
way-back-in-console = { $outcome } 승인 탭에서 철회할 수 있습니다.
way-back-by-denial = { $outcome } 취소하려면: `onputer approvals deny { $id }`
way-back-by-withdrawal = { $outcome } 철회하려면: `onputer approvals withdraw { $id }`
way-back-by-key = { $outcome } 지금 끝내려면 e를 입력하고 Enter를 누르세요.

## Why an answer was not taken.

answer-not-waiting = { $id }번 요청은 기다리고 있지 않습니다. 이미 답했거나, 시간이 지났거나, onputer를 다시 시작했거나, 그 연결의 권한이 바뀌었습니다
answer-remembered = { $id }번 요청은 이미 항상 허용되어 있습니다(철회하려면 `onputer approvals withdraw { $id }`)
answer-too-many-remembered = 항상 허용은 { $count }개까지입니다. 하나를 철회하거나 이번만 허용하세요
answer-trust-time = 신뢰할 시간은 0보다 길고 { $hours }시간 이하여야 합니다
answer-not-trustable = 되돌릴 수 없는 파일에 관한 요청이므로 허용하거나 거부해 주세요
answer-no-rule = 이 요청에 맞는 규칙이 없습니다. 규칙은 단순한 낱말과 따옴표로만 된 명령에 쓸 수 있고, 셸이나 인터프리터에는 제안하지 않습니다. 한 번만 허용하거나 잠시 신뢰하세요
answer-unfit-prefix = 명령 가운데 "{ $prefix }"(으)로 시작하는 부분이 없습니다
answer-not-recorded = 답을 기록할 수 없어 허용하지 않았습니다: { $detail }
