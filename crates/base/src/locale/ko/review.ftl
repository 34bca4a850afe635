## Changes to what is not plain text.

changed-files = 바뀐 파일
files-count = 파일 { $count }개
download = 내려받기
version-before = 바뀌기 전
version-after = 바뀐 뒤
version-not-kept = 파일의 이 버전은 보관되어 있지 않거나 비공개입니다.
picture-alternative = 그림입니다. 보이지 않으면 파일이 손상되었을 수 있습니다.
picture-unreadable = 그림이 손상되었거나 너무 커서 보여 줄 수 없습니다.
picture-none = 그림이 아닙니다
sheet = 시트
sheet-newly-hidden = 숨긴 행·열 { $count }개
cell = 셀
cell-row = { $row }행
cell-was-at = 원래 { $place }
document-losses = 이 변경으로 잃는 것
note-nothing-lost = 글자는 그대로이고 없어진 수식, 그림, 메모, 표도 없습니다. 서식처럼 여기서 비교하지 않는 부분이 다릅니다.
sheet-status = { $status ->
    [added] 새 시트
    [deleted] 지움
    [hidden] 숨김
   *[unhidden] 숨김 해제
}
cell-change = { $kind ->
    [result] 다시 계산됨
    [comment] 메모
    [added_row] 추가
   *[deleted_row] 삭제
}
document-loss = { $feature ->
    [sheet] 없어진 시트 { $count }개
    [slide] 없어진 슬라이드 { $count }개
    [formula_to_value] 고정된 값으로 바뀐 수식 { $count }개
    [formula] 없어진 수식 { $count }개
    [macros] 매크로가 없어짐
    [picture] 없어진 그림 { $count }개
    [original_picture] 다른 것으로 바뀐 그림 { $count }개
    [chart] 없어진 차트 { $count }개
    [pivot_table] 없어진 피벗 테이블 { $count }개
    [comment] 없어진 메모 { $count }개
    [table] 없어진 표 { $count }개
    [shape] 없어진 도형·글상자 { $count }개
    [embedded_object] 없어진 삽입 개체 { $count }개
    [equation] 없어진 수학식 { $count }개
    [footnote] 없어진 각주·미주 { $count }개
    [header_or_footer] 없어진 머리말·꼬리말 { $count }개
    [field] 없어지거나 일반 글자로 바뀐 필드 { $count }개
    [link] 없어진 링크 { $count }개
    [tracked_change] 없어진 변경 추적 표시 { $count }개
    [validation] 없어진 드롭다운 목록·입력 규칙 { $count }개
    [conditional_format] 없어진 조건부 서식 { $count }개
    [defined_name] 없어진 이름 정의·인쇄 영역 { $count }개
    [filter] 없어진 필터 { $count }개
    [merge] 풀리거나 없어진 셀 병합 { $count }개
    [protection] 풀린 보호 설정 { $count }개
   *[formula_result] 파일을 열어 다시 계산하기 전까지 결과가 비어 있는 수식 { $count }개
}
note-unread-document = { $code ->
    [password_protected] 암호화된 문서여서 내용을 보여 줄 수 없습니다.
    [damaged_file] 문서가 손상되어 내용을 보여 줄 수 없습니다.
    [no_text] 비교할 글자가 없는 PDF입니다. 스캔한 문서일 수 있습니다.
    [unsupported_format] 비교할 수 없는 형식의 문서입니다.
    [out_of_time] 시간이 모자라 이 문서를 읽지 못했습니다.
    [io_error] 문서를 읽지 못했습니다.
   *[too_costly] 문서가 너무 커서 비교하지 못했습니다.
}

## Calls, and why they failed.

task = 작업
take-back-found = 이 파일만 되돌리기…
in-folder = { $folder } 폴더에서
command-warnings = onputer가 이 명령에 대해 채팅에 경고했습니다. 파일의 글자나 형식이 깨졌거나, 바뀐 내용 일부를 되돌리지 못할 수 있습니다. 바뀐 내용을 확인하세요.
chat-asked-for = 요청 원문 (영어)
refusal-original = 자세히 (영어)
call-error = { $cause ->
    [unanswered] 승인이 필요한데 아직 답이 없어서 이때는 실행하지 않았습니다.
    [not_permitted] 이 연결의 권한이나 설정으로는 할 수 없는 일입니다.
    [private] 채팅이 비공개 파일에 접근하려 해서 막았습니다.
    [outside] 작업 폴더 밖으로 이어질 수 있는 경로여서 막았습니다.
    [folder_away] 작업 폴더를 열 수 없었습니다. 드라이브가 연결되어 있는지 확인하세요.
    [not_found] 채팅이 말한 파일이나 폴더가 없었습니다.
    [exists] 같은 이름의 파일이 이미 있어서 덮어쓰지 않았습니다.
    [locked] 파일이 다른 프로그램에 열려 있거나 읽기 전용입니다. 파일을 닫고 채팅에 다시 해 보라고 말해 주세요.
    [stale] 채팅이 파일의 최신 내용을 읽지 않은 상태여서 고치지 않았습니다.
    [no_match] 고칠 곳을 정확히 찾지 못해서 고치지 않았습니다.
    [unsafe_edit] 파일이 손상될 수 있는 수정이어서 고치지 않았습니다.
    [unreadable] 파일이 손상되었거나, 암호가 걸려 있거나, 이 방법으로는 다룰 수 없는 형식입니다.
    [too_large] 너무 크거나 시간이 너무 오래 걸렸습니다.
    [undo_conflict] 다른 내용까지 잃을 수 있어서 되돌리지 않았습니다.
    [not_started] 명령을 시작하지 못했습니다.
    [disk] 컴퓨터가 읽기나 쓰기를 거부했습니다. 디스크에 빈 공간이 있는지 확인하세요.
    [broke_off] 도중에 끊겨서 일부 파일이 바뀌었을 수 있습니다. 파일을 확인하세요.
    [bad_request] 채팅의 요청이 잘못되어 아무것도 하지 않았습니다.
   *[unlisted] 처리하지 못했고, 그 이유를 채팅에 알렸습니다.
}
refusal-explanation = { $cause ->
    [token] 토큰이 없거나 틀렸거나 만료된 요청입니다. 채팅이 동작하지 않으면 다시 연결하세요.
    [sign_in] 채팅의 연결 과정이 끝나지 못했습니다. 처음부터 다시 연결해 보세요.
    [console] 틀린 토큰이나 이미 쓴 링크로 콘솔에 로그인하려 했습니다. 채팅 연결에는 영향이 없습니다.
    [foreign] 허용하지 않은 사이트나 주소를 거쳐 온 요청입니다.
    [address] 잘못된 주소로 온 요청입니다. 채팅에 넣은 주소를 확인하세요.
    [too_much] 요청이 너무 크거나 느렸거나, 한꺼번에 너무 많이 왔습니다.
    [own_fault] onputer가 자체 파일을 읽거나 쓰지 못했습니다.
   *[malformed] onputer가 알아들을 수 없는 형식의 요청입니다.
}
