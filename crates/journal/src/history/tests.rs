use std::fs;
use std::path::Path;
use std::sync::Arc;

use jiff::SignedDuration;
use onputer_base::process_status::{ProcessState, ProcessStatus};
use onputer_workspace::change::{Batch, Change, Node, Rollback};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::log::chain::Chain;
use crate::log::{CallRole, ContextKind, ProcessLog, ProvidedFile, TaskOutcome, TaskStatus};

const EXAMPLE_ID: &str = "11111111-1111-4111-8111-111111111111";
const EXAMPLE: &str = "../../tests/fixtures/history-0.3/11111111-1111-4111-8111-111111111111";

fn example_id() -> TaskId {
    EXAMPLE_ID.parse().unwrap()
}

fn open_keeping(folder: &Path, retention_days: u32) -> Result<History, OpenError> {
    let settings = HistorySettings {
        folder: folder.to_owned(),
        keep_originals: true,
        limits: HistoryLimits { artifact_max_bytes: 1000, retention_days }.into(),
        role_of: |_| CallRole::Ordinary,
    };
    History::open(settings, Arc::new(Redactor::new([])), Arc::new(Store::new(folder, 0)), &|_, _| Rollback::default())
}

fn open(folder: &Path) -> Result<History, OpenError> {
    open_keeping(folder, 0)
}

fn place() -> TaskWorkspace<'static> {
    TaskWorkspace { key: ContentHash::of("/srv/demo"), root: Path::new("/srv/demo"), connection: None }
}

fn begin(task: &Arc<Task>, input: &Value) -> Result<Operation, HistoryError> {
    match Operation::begin(
        task,
        &CallRequest {
            name: "tool",
            input,
            identity: input,
            other_identity: None,
            idempotency_key: None,
            connection: None,
        },
    )? {
        Begun::New(operation) => Ok(operation),
        Begun::Replay { .. } => panic!("there is no key"),
    }
}

fn example_file(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(EXAMPLE).join(name)).unwrap()
}

fn store_with(id: TaskId, log: &[u8]) -> TempDir {
    let store = TempDir::new().unwrap();
    fs::create_dir(store.path().join(id.to_string())).unwrap();
    fs::write(store.path().join(id.to_string()).join("events.jsonl"), log).unwrap();
    store
}

/// A log with every type of event but `task/recovered`.
fn full_log() -> (TaskId, Vec<u8>) {
    let store = TempDir::new().unwrap();
    let task = open(store.path()).unwrap().start_task(place(), "제목 \"a\"").unwrap();
    let operation = begin(&task, &json!({"a": 1})).unwrap();
    let changes = vec![Change::at("한.txt", None, Some(Node::file(b"x\n", None)))];
    operation
        .plan(
            &Batch { id: operation.id, root: None, changes, contents: Default::default() },
            Vec::new(),
            Path::new(""),
            &|_| Ok("x\n".into()),
        )
        .unwrap();
    operation.confirm().unwrap();
    let process = ProcessLog::prepare(&operation, "echo\t😀", Path::new("/srv/demo"), Default::default()).unwrap();
    process.record_start(Some(7)).unwrap();
    process.record_stop(onputer_base::process_status::StopReason::Timeout);
    process
        .record_exit(&ProcessStatus { exit_code: Some(1), ..ProcessStatus::of(ProcessState::TimedOut) }, false)
        .unwrap();
    let context =
        ProvidedFile { kind: ContextKind::Skill, path: "s".into(), sha256: ContentHash::of(""), partial: false };
    operation.succeed(&json!({}), Default::default(), vec![context]).unwrap();
    task.finish(TaskOutcome::Completed, "ok").unwrap();
    (task.id(), fs::read(task.folder.log()).unwrap())
}

#[test]
fn the_worked_example_is_written_back_byte_for_byte() {
    let log = example_file("events.jsonl");
    let (mut reader, mut writer, mut written) = (Chain::new(example_id()), Chain::new(example_id()), String::new());
    for line in log.split_inclusive(|byte| *byte == b'\n') {
        let (time, entry) = reader.read(line.trim_ascii_end()).unwrap();
        written += &writer.write(time, &entry).unwrap();
    }
    assert_eq!(
        ContentHash::of(written).to_string(),
        "d4f84beccaf58da240d6a7a1b4dfeb89e1e5f92dfc3d14e8d04f6f8791a5ff7d"
    );
}

#[test]
fn a_log_cut_at_any_byte_recovers() {
    let (id, log) = full_log();
    let mut random = fastrand::Rng::with_seed(1);
    let line_ends = memchr::memchr_iter(b'\n', &log).flat_map(|end| [end, end + 1]);
    for length in line_ends.chain((0..150).map(|_| random.usize(..log.len()))) {
        let store = store_with(id, &log[..length]);
        let read = || fs::read(store.path().join(id.to_string()).join("events.jsonl")).unwrap();
        let committed = memchr::memrchr(b'\n', &log[..length]).map_or(0, |end| end + 1);
        let status = open(store.path()).unwrap().task(place().key, id).ok().map(|task| task.summary(0).status);
        assert!(status != Some(TaskStatus::Running) && status.is_some() == (committed > 0), "{status:?} at {length}");
        let recovered = read();
        assert!(recovered.starts_with(&log[..committed]));
        let noted =
            String::from_utf8_lossy(&recovered).contains(&format!("\"truncated_bytes\":{}}}", length - committed));
        assert!(noted || length == committed || committed == 0, "at {length}");
        drop(open(store.path()).unwrap());
        assert_eq!(read(), recovered, "a second start adds nothing");
    }
}

#[test]
fn any_changed_byte_of_a_committed_line_is_detected() {
    let (id, log) = full_log();
    let (mut random, mut chain) = (fastrand::Rng::with_seed(2), Chain::new(id));
    for line in log.trim_ascii_end().split(|byte| *byte == b'\n') {
        for at in 0..line.len() {
            let mut changed = line.to_vec();
            changed[at] = std::iter::repeat_with(|| random.choice(*b"0123456789abcdefZ\"").unwrap())
                .find(|new| *new != line[at])
                .unwrap();
            assert!(chain.clone().read(&changed).is_err(), "{}", String::from_utf8_lossy(&changed));
        }
        chain.read(line).unwrap();
    }
}

#[test]
fn lines_that_are_dropped_doubled_or_swapped_stop_the_start_and_stay() {
    let (id, log) = full_log();
    let lines: Vec<_> = log.split_inclusive(|byte| *byte == b'\n').collect();
    for (order, bad_line) in [(&[0, 1, 3][..], 3), (&[0, 1, 1], 3), (&[0, 2, 1], 2), (&[1], 1)] {
        let damaged = order.iter().flat_map(|index| lines[*index]).copied().collect::<Vec<_>>();
        let store = store_with(id, &damaged);
        let Err(OpenError::Damaged(damage)) = open(store.path()) else { panic!("{order:?} was accepted") };
        assert_eq!((damage.line, fs::read(damage.file).unwrap()), (Some(bad_line), damaged));
    }
}

#[test]
fn the_odd_cases_of_onputer_0_3_open() {
    let data = format!(
        r#"{{"automatic":true,"owner":"local-owner","title":"cut \ud83d","workspace_key":"{}","workspace_path":"C:\\p"}}"#,
        place().key
    );
    let body = format!(
        r#""data":{data},"prev_hash":null,"seq":0,"task_id":"{EXAMPLE_ID}","time":"2026-01-02T03:04:05Z","type":"task/opened","v":1"#
    );
    let store = store_with(
        example_id(),
        format!("{{{body},\"hash\":\"{}\"}}\n", ContentHash::of(format!("{{{body}}}"))).as_bytes(),
    );
    let empty = store.path().join(TaskId::random().to_string());
    fs::create_dir(&empty).unwrap();
    fs::write(store.path().join("notes.txt"), "").unwrap();
    let history = open(store.path()).unwrap();
    let ids = history.latest_tasks(TaskFilter::default(), 0..9).unwrap();
    let task = history.task_anywhere(ids[0]).unwrap();
    let summary = task.summary(0);
    assert_eq!(
        (ids.len(), summary.title.as_str(), summary.status, empty.exists()),
        (1, "cut \u{fffd}", TaskStatus::Failed, true)
    );
    assert_eq!(task.events(0, 9).unwrap().len(), 2);
}

#[test]
fn a_full_task_takes_no_new_call_but_finishes_those_under_way() {
    let store = TempDir::new().unwrap();
    let task = open(store.path()).unwrap().start_task(place(), "t").unwrap();
    let pending: Vec<_> = (0..256).map(|_| begin(&task, &json!({})).unwrap()).collect();
    assert!(matches!(begin(&task, &json!({})), Err(HistoryError::TooManyPendingCalls(256))));
    task.state().event_count = 50_000;
    pending.iter().for_each(|operation| operation.succeed(&json!({}), Default::default(), Vec::new()).unwrap());
    assert!(matches!(begin(&task, &json!({})), Err(HistoryError::TaskFull)));
    task.finish(TaskOutcome::Completed, "").unwrap();
}

#[test]
fn an_artifact_is_cut_between_characters_at_its_cap() {
    let store = TempDir::new().unwrap();
    let task = open(store.path()).unwrap().start_task(place(), "t").unwrap();
    begin(&task, &json!(["가".repeat(400)])).unwrap();
    let id = task.state().artifacts[0].id;
    let page = task.read_artifact(id, 0, 9999).unwrap();
    assert_eq!((page.bytes, page.seal.map(|seal| (seal.total_bytes, seal.truncated))), (998, Some((1204, true))));
}

#[test]
fn retention_takes_only_old_tasks_with_a_known_outcome() {
    let store = TempDir::new().unwrap();
    let history = open_keeping(store.path(), 30).unwrap();
    let outcomes = [Some(TaskOutcome::Completed), Some(TaskOutcome::Failed), Some(TaskOutcome::Unknown), None];
    let tasks = outcomes.map(|outcome| {
        let task = history.start_task(place(), "t").unwrap();
        outcome.inspect(|outcome| task.finish(*outcome, "").unwrap());
        task
    });
    for days in 0..=31 {
        let now = Timestamp::now() + SignedDuration::from_hours(24 * days - 1);
        retention::delete_expired_at(&history, now).unwrap();
        let kept = if days <= 30 { [true; 4] } else { [false, false, true, true] };
        assert_eq!(tasks.each_ref().map(|task| task.folder.path.exists()), kept);
        assert_eq!(tasks.each_ref().map(|task| history.task(place().key, task.id()).is_ok()), kept);
    }
}

#[test]
fn retention_keeps_a_finished_task_while_its_command_runs() {
    let store = TempDir::new().unwrap();
    let history = open_keeping(store.path(), 1).unwrap();
    let task = history.start_task(place(), "t").unwrap();
    let operation = begin(&task, &json!({})).unwrap();
    let process = ProcessLog::prepare(&operation, "serve", Path::new("/srv/demo"), Default::default()).unwrap();
    process.record_start(Some(7)).unwrap();
    operation.succeed(&json!({}), Default::default(), Vec::new()).unwrap();
    task.finish(TaskOutcome::Completed, "").unwrap();
    let later = Timestamp::now() + SignedDuration::from_hours(36);
    assert_eq!(retention::delete_expired_at(&history, later).unwrap(), 0);
    process.record_exit(&ProcessStatus::of(ProcessState::Completed), false).unwrap();
    assert_eq!(retention::delete_expired_at(&history, later).unwrap(), 1);
}
