## The ways to the preview.

take-back = 되돌리기…
take-back-since = 여기부터 모두 되돌리기…
take-back-to-before = 이 변경 전으로…
take-back-ticked = 고른 파일만 되돌리기…
choose-file = { $path } 고르기
redo = 다시 적용…
marked-uncertain = 불확실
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
target-files = { $target } 가운데 고른 파일·폴더 { $count }개
undo-preview = 아직 아무것도 바꾸지 않았습니다. 진행하면 아래와 같이 바뀝니다.
undo-confirm = 파일 { $count }개 되돌리기
redo-confirm = 파일 { $count }개 다시 적용
file-prospect = { $status ->
    [added] 생길 파일
    [deleted] 지워질 파일
    [moved] 옮겨질 파일
   *[modified] 바뀔 파일
}
undo-includes-commands = 명령이 바꾼 내용도 들어 있습니다.
undo-also-ticked = 고른 파일도 넣어서 미리 보기
undo-also-all = 모두 넣어서 미리 보기
caution-last-copy = 명령이 없앤 { $lost }은(는) 보관하지 못했습니다. 되돌리면 그 유일한 사본일 수 있는 다음 파일이 지워집니다: { $paths }
caution-git-is-outside = 명령이 실행되는 동안 이 작업 폴더 밖에 있는 Git 데이터가 바뀌었으므로 파일만 되돌아갑니다. 스태시에서 꺼냈거나 커밋한 내용이 양쪽 모두에서 사라지거나 양쪽에 남을 수 있습니다.
caution-dropped-ref-stays = 지워진 스태시 항목이나 브랜치, 태그는 돌아오지 않습니다. 거기서 다음 파일로 꺼낸 내용은 다시 적용하기 전에는 어느 쪽에도 남지 않습니다: { $paths }
caution-typed-into-command = 입력으로 바뀐 내용은 그 입력을 받은 명령에 기록됩니다. 그 명령을 되돌리세요.
caution-discards = 다음 파일은 보관할 공간이 없어, 되돌린 뒤에 다시 적용할 수 없습니다: { $paths }
caution-lost = 보관하지 못해 되살릴 수 없는 것: { $paths }
caution-uncertain = 다음 파일은 명령 실행 중에 바뀌었지만, 내가 직접 고쳤거나 다른 프로그램이 바꿨을 수 있습니다. 고르지 않으면 그대로 둡니다: { $paths }
caution-leaves-deleted = 명령 실행 중에 지워진 { $gone }은(는) 고르지 않으면 되살리지 않습니다. 되돌리면 그 유일한 사본일 수 있는 다음 파일이 지워집니다: { $paths }
caution-changed-back = 다음 파일은 명령을 실행하기 전과 같으므로 그대로 둡니다. 실행 중에 내가 고친 내용을 명령이 없앴다면 그 파일을 고르세요: { $paths }
caution-may-be-older = 다음 파일은 그 시각에 이미 실행 중이던 명령이 바꿨고, 되돌리면 그 시각보다 더 예전으로 돌아갈 수 있습니다. 고르지 않으면 그대로 둡니다: { $paths }
caution-open-databases = 다른 프로그램이 열어 둔 데이터베이스는 그대로 둡니다. 그 프로그램을 닫고 다시 되돌리세요: { $paths }
caution-conflicts-left = 그 뒤에 다시 바뀌어서 그대로 두는 파일: { $paths }
caution-copies = 예전 버전을 그 옆에 사본으로 만듭니다: { $paths }
caution-rebuilt-folders = 다음 폴더는 도구가 다시 만들 수 있어 보관하지 않습니다. 다시 설치하거나 빌드하세요: { $paths }
caution-commands-left = 명령이 바꾼 파일은 그대로 둡니다: { $paths }
caution-commands-unwatched = 명령도 실행했지만 명령이 한 일은 되돌리지 않습니다.
caution-nothing-recorded = 바꾼 기록이 없는 파일: { $paths }
caution-command-running = 아직 실행 중이거나 도중에 끊긴 명령이 있습니다. 그 명령이 앞으로 바꾸는 내용은 되돌리지 않습니다.
caution-not-saved = 함께 바뀌었지만 보관하지 않아 그대로 남는 것: { $paths }
caution-displaced = 지금 이 자리에 있는 파일은 보관하지 않는 곳에서 옮겨 온 것입니다. 되돌리면 사라지고, 다시 적용해야만 되찾을 수 있습니다: { $paths }
caution-clock-was-wrong = 몇몇 변경이 있을 무렵 컴퓨터 시계가 틀려 있었습니다. 그 시점보다 앞선 변경일 수 있어 그대로 둡니다. 각 변경의 페이지에서 따로 되돌릴 수 있습니다: { $paths }
caution-moved-across-border = 다음 파일은 이 작업 폴더 안팎으로 옮겨졌으므로 그대로 둡니다. 두 위치를 모두 포함하는 작업 폴더에서 되돌릴 수 있습니다: { $paths }
caution-quarantined = 손상되어 격리된 작업({ $tasks })이 그 시점 뒤에 파일을 바꿨을 수 있습니다. 그 변경은 그대로 남습니다. { $paths }
caution-splits-links = 다음 파일의 다른 하드 링크에는 지금 내용이 그대로 남습니다: { $paths }
caution-loses-attachments = 다음 파일은 다시 적용해도 크기가 큰 확장 속성이나 스트림이 돌아오지 않습니다: { $paths }

## When there is nothing to do, or it cannot be done.

undo-nothing = 바뀔 것이 없습니다
idle-as-before = 파일이 이미 예전과 같습니다.
idle-nothing-undone = 되돌린 것이 없어서 다시 적용할 것도 없습니다.
idle-only-commands = 명령이 바꾼 것만 남아 있습니다.
idle-only-staying = 위에 적힌, 그대로 두는 것만 남아 있습니다.
idle-already-undone = 이미 되돌렸습니다.
idle-nothing-recorded = 파일을 바꾼 기록이 없거나 모든 파일을 뺐습니다.
undo-none-ticked = 고른 파일이 없습니다. 돌아가서 하나 이상 골라 주세요.
undo-conflicts = 나중에 고친 내용과 겹칩니다
undo-git-conflicts = Git을 되돌릴 수 없습니다
conflict-explanation = { $kind ->
    [git] Git은 통째로만 되돌리는데, 지금은 통째로 되돌릴 수 없습니다.
    [busy_git] Git이 작업 중일 수 있을 때는 건드리지 않습니다.
    [files_and_git] 파일이 그 뒤에 다시 바뀌었고(직접 수정 또는 이후 작업), Git도 통째로 되돌릴 수 없습니다.
   *[files] 파일 { $count }개에서 같은 부분이 그 뒤에 다시 바뀌었습니다(직접 수정 또는 이후 작업).
} 아직 아무것도 바꾸지 않았습니다.
conflict-uncertain = 누가 바꿨는지 불확실해서 뺀 변경 때문일 수 있습니다. 직접 바꾼 것이 아니라면 골라서 함께 되돌리세요.
conflict-lock-file = { $path } 파일이 있음(Git이 작업 중이거나 도중에 끊김)
conflict-earlier-commits = 바뀌기 전: { $commits }
conflict-lines = { $lines }번째 줄이 그 뒤에 바뀜
conflict-cause = { $cause ->
    [deleted] 그 뒤에 지워짐
    [moved] 그 뒤에 또 옮겨짐
    [occupied] 그 자리에 다른 것이 있음
    [not_saved] 지금은 일반 파일이 아니거나 128 GiB가 넘음
    [git_has_moved_on] Git이 그 뒤에 달라져서, 되돌리면 한 번도 없던 상태가 됨
    [pushed] 없어질 커밋이 이미 푸시됨
    [pruned] 되살릴 커밋이나 스테이징한 파일을 Git이 이미 정리함
   *[changed] 합칠 수 없게 바뀜
}
conflict-advice = { $kind ->
    [git] Git은 그대로 두고 파일만 되돌리거나, 나중 변경부터 되돌리거나, Git을 직접 쓸 수 있습니다.
    [busy_git] 잠시 뒤에 이 페이지를 새로 고치세요. 실행 중인 Git이 없다면 그 파일을 먼저 지우세요.
    [files_and_git] 이것들만 빼고 진행하면 나머지 파일은 되돌아가고 Git은 그대로 남습니다. 나중 변경부터 되돌릴 수도 있습니다.
   *[files] 이 파일들은 그대로 두고 예전 버전을 옆에 사본으로 받거나, 이 파일들만 빼고 진행할 수 있습니다. 파일 이름을 눌러 기록을 보고 나중 변경부터 되돌릴 수도 있습니다.
}
conflict-copy = 예전 버전은 사본으로 두고 미리 보기
conflict-leave-out = 겹치는 파일은 빼고 미리 보기
undo-impossible = 되돌릴 수 없습니다
undo-no-workspace = { $path } 폴더는 이제 작업 폴더가 아닙니다. 되돌리려면 다시 추가하세요.
undo-is-off = 설정의 "undo"가 false여서 예전 내용을 보관하지 않으므로 되돌릴 수 없습니다.
undo-not-saved = 예전 내용을 보관하지 않았거나 보관본이 손상되어 되돌릴 수 없습니다. 무엇을 바꿨는지는 각 호출에서 볼 수 있습니다.
undo-edits-only = 명령의 변경은 빼고 미리 보기
undo-folder-away = 폴더에 접근할 수 없어 아무것도 바꾸지 않았습니다. 드라이브를 연결하거나 폴더를 다시 만드세요.
undo-file-locked = 수정할 수 없는 파일이 있어 아무것도 바꾸지 않았습니다. 그 파일을 연 프로그램을 닫거나 권한을 확인하세요.
undo-broke-off = 되돌리다가 끊겨서 일부 파일이 바뀌었을 수 있습니다. 다시 시도하기 전에 파일을 확인하세요.
undo-failed = 되돌리지 못했고 아무것도 바꾸지 않았습니다.

## Afterwards.

undone = 파일 { $count }개를 되돌렸습니다. 다시 적용할 수도 있습니다.
redone = 파일 { $count }개를 다시 적용했습니다.
undone-with-losses = { $done } 일부 파일의 소유자나 권한은 유지하지 못했습니다.
undo-was-idle = 되돌릴 내용이 남아 있지 않아 파일을 바꾸지 않았습니다.
undo-plan-changed = 미리 본 뒤에 달라진 것이 있어 아무것도 바꾸지 않았습니다. 아래는 새 미리 보기입니다.

## What undo does not cover.

gap = { $reason ->
    [scan_failed] 이 작업 폴더를 살펴보지 못해 아무 파일도 보관할 수 없습니다
    [no_room] { $files }의 사본을 둘 공간이 없습니다. 디스크 공간을 늘리거나 snapshotMaxBytes를 높이면 보관합니다
    [not_copied_yet] { $files }를 아직 보관하지 못했고, 지금 복사하는 중입니다
    [cloud_placeholder] { $files }는 클라우드에만 있어 보관할 수 없습니다
    [unreadable] { $files }는 읽을 권한이 없어 보관할 수 없습니다
    [in_use] { $files }는 다른 프로그램이 쓰고 있어 보관할 수 없습니다
   *[being_copied] { $files }를 복사하는 중입니다. 끝날 때까지는 삭제만 되돌릴 수 있고 덮어쓰기는 되돌릴 수 없습니다
}
gap-files = { $places }의 파일({ $size }) { $count }개
gap-files-without-size = { $places }의 파일 { $count }개
gap-line = { $gap }.
gaps-title = { $name }에는 되돌릴 수 없는 파일이 있습니다
gaps-asking-again = 이를 받아들이기 전에는 이 폴더에서 ‘보호 실행’ 명령을 실행하지 않습니다.
gaps-accept = 받아들이고 명령 실행 허용
gaps-accepted = 이를 받아들였으므로 이 폴더에서 ‘보호 실행’ 명령을 실행합니다.
gaps-ask-again = 다시 물어보게 하기
deleted-files-kept = 지운 파일을 되살릴 수 있도록 보관하느라 { $size }를 쓰고 있습니다. 이 공간을 완전히 비우려면 { $folder } 폴더를 지우세요.
