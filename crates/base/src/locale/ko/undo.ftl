## The ways to the preview.

take-back = 되돌리기…
take-back-since = 여기부터 모두 되돌리기…
take-back-to-before = 이 변경 전으로…
take-back-ticked = 고른 파일만 되돌리기…
choose-file = { $path } 고르기
redo = 다시 적용…
marked-undone = 되돌림
marked-partly-undone = 일부 되돌림
since-summary = 특정 시각 이후의 변경 모두 되돌리기
since-time = 언제부터
since-workspace = 어느 작업 폴더에서
preview = 미리 보기

## The preview.

undo-question = 되돌릴까요?
redo-question = 다시 적용할까요?
target-stretch = { $time }에 시작한 { $who }의 활동
target-task = 작업 “{ $title }”
target-call = { $time }의 호출
target-since = { $time } 이후 모든 연결이 한 일
target-files = { $target } 가운데 고른 파일 { $count }개
undo-preview = 아직 아무것도 바꾸지 않았습니다. 진행하면 아래와 같이 바뀝니다.
undo-confirm = 파일 { $count }개 되돌리기
redo-confirm = 파일 { $count }개 다시 적용
file-prospect = { $status ->
    [added] 생길 파일
    [deleted] 지워질 파일
    [moved] 옮겨질 파일
   *[modified] 바뀔 파일
}
undo-left-out = 파일 { $count }개는 빼고 그대로 둡니다: { $paths }
undo-includes-commands = 명령이 실행되는 동안 바뀐 내용이 모두 들어 있습니다. 개발 서버가 떠 있는 사이처럼 그동안 내가 직접 고친 내용도 함께 되돌아갑니다.
caution-commands-left = 명령이 바꾼 파일은 그대로 둡니다: { $paths }
caution-commands-unwatched = 명령도 실행했지만 명령이 한 일은 되돌리지 않습니다.
caution-nothing-recorded = 바꾼 기록이 없는 파일: { $paths }
caution-command-running = 아직 실행 중이거나 도중에 끊긴 명령이 있습니다. 그 명령이 앞으로 바꾸는 내용은 되돌리지 않습니다.
caution-commands-overlapped = 명령 둘이 동시에 실행되어서, 일부는 다른 명령이 바꾼 것일 수 있습니다.
caution-command-began-earlier = 그 시각에 이미 실행 중이던 명령이 있습니다. 그동안 내가 직접 고친 내용도 그 명령의 변경으로 치고, 그 명령이 앞서 바꾼 파일은 더 예전으로 돌아갑니다.
caution-not-saved = 함께 바뀌었지만 보관하지 않아 그대로 남는 것: { $paths }
caution-displaced = 지금 이 자리에 있는 파일은 보관하지 않는 곳에서 옮겨 온 것입니다. 되돌리면 사라지고, 다시 적용해야만 되찾을 수 있습니다: { $paths }
caution-clock-was-wrong = 몇몇 변경이 있을 무렵 컴퓨터 시계가 틀려 있었습니다. 그 시점보다 앞선 변경일 수 있어 그대로 둡니다. 각 변경의 페이지에서 따로 되돌릴 수 있습니다: { $paths }
caution-moved-across-border = 다음 파일은 이 작업 폴더 안팎으로 옮겨졌으므로 그대로 둡니다. 두 위치를 모두 포함하는 작업 폴더에서 되돌릴 수 있습니다: { $paths }
caution-quarantined = 손상되어 격리된 작업({ $tasks })이 그 시점 뒤에 파일을 바꿨을 수 있습니다. 그 변경은 그대로 남습니다. { $paths }
caution-command-interrupted = 명령 도중에 onputer가 꺼졌습니다. 다시 켤 때까지 바뀐 내용은 내가 고친 것까지 모두 그 명령의 변경으로 칩니다.
caution-splits-links = 다음 파일의 다른 하드 링크에는 지금 내용이 그대로 남습니다: { $paths }
caution-loses-attachments = 다음 파일은 다시 적용해도 크기가 큰 확장 속성이나 스트림이 돌아오지 않습니다: { $paths }

## When there is nothing to do, or it cannot be done.

undo-nothing = 바뀔 것이 없습니다
idle-as-before = 파일이 이미 예전과 같습니다.
idle-nothing-undone = 되돌린 것이 없어서 다시 적용할 것도 없습니다.
idle-only-commands = 명령이 바꾼 것만 남아 있습니다.
idle-already-undone = 이미 되돌렸습니다.
idle-nothing-recorded = 파일을 바꾼 기록이 없거나 모든 파일을 뺐습니다.
undo-none-ticked = 고른 파일이 없습니다. 돌아가서 하나 이상 골라 주세요.
undo-conflicts = 나중에 고친 내용과 겹칩니다
conflict-explanation = 파일 { $count }개에서 같은 부분이 그 뒤에 다시 바뀌었습니다(직접 수정 또는 이후 작업). 아직 아무것도 바꾸지 않았습니다.
conflict-lines = { $lines }번째 줄이 그 뒤에 바뀜
conflict-cause = { $cause ->
    [deleted] 그 뒤에 지워짐
    [moved] 그 뒤에 또 옮겨짐
    [occupied] 그 자리에 다른 것이 있음
    [not_saved] 지금은 64 MiB가 넘거나 일반 파일이 아님
   *[changed] 합칠 수 없게 바뀜
}
conflict-advice = 파일 이름을 눌러 기록을 보고 나중 변경부터 되돌리세요. 내가 직접 고친 곳이라면 편집기에서 그 줄을 손보면 됩니다. 겹치는 파일만 빼고 진행할 수도 있습니다.
conflict-leave-out = 겹치는 파일은 빼고 미리 보기
undo-impossible = 되돌릴 수 없습니다
undo-no-workspace = { $path } 폴더는 이제 작업 폴더가 아닙니다. 되돌리려면 다시 추가하세요.
undo-is-off = 설정의 "undo"가 false여서 예전 내용을 보관하지 않으므로 되돌릴 수 없습니다.
undo-not-saved = 예전 내용을 보관하지 않았거나 보관본이 손상되어 되돌릴 수 없습니다. 무엇을 바꿨는지는 각 호출에서 볼 수 있습니다.
undo-edits-only = 명령의 변경은 빼고 미리 보기
undo-folder-away = 폴더에 접근할 수 없어 아무것도 바꾸지 않았습니다. 드라이브를 연결하거나 폴더를 다시 만드세요({ $detail }).
undo-file-locked = 수정할 수 없는 파일이 있어 아무것도 바꾸지 않았습니다. 그 파일을 연 프로그램을 닫거나 권한을 확인하세요({ $detail }).
undo-broke-off = 되돌리다가 끊겨서 일부 파일이 바뀌었을 수 있습니다. 다시 시도하기 전에 파일을 확인하세요({ $detail }).
undo-failed = 되돌리지 못했고 아무것도 바꾸지 않았습니다({ $detail }).

## Afterwards.

undone = 파일 { $count }개를 되돌렸습니다. 다시 적용할 수도 있습니다.
redone = 파일 { $count }개를 다시 적용했습니다.
undone-with-losses = { $done } 일부 파일의 소유자나 권한은 유지하지 못했습니다: { $detail }
undo-was-idle = 되돌릴 내용이 남아 있지 않아 파일을 바꾸지 않았습니다.
undo-plan-changed = 미리 본 뒤에 달라진 것이 있어 아무것도 바꾸지 않았습니다. 아래는 새 미리 보기입니다.
