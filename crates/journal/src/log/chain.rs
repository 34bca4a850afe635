//! A line of the log, and the hash chain that ties it to the one before.

use std::borrow::Cow;

use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::canonical;
use super::event::{Event, LogEntry, Time};

const FORMAT_VERSION: u32 = 1;

/// The end of a task's chain: where the next line goes.
#[derive(Clone, Copy, Debug)]
pub struct Chain {
    pub task_id: TaskId,
    pub seq: u64,
    pub prev_hash: Option<ContentHash>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    v: u32,
    task_id: TaskId,
    seq: u64,
    time: Cow<'a, str>,
    #[serde(rename = "type", borrow)]
    kind: &'a RawValue,
    operation_id: Option<OperationId>,
    data: &'a RawValue,
    prev_hash: Option<ContentHash>,
    hash: Cow<'a, str>,
}

impl Chain {
    pub fn new(task_id: TaskId) -> Self {
        Self { task_id, seq: 0, prev_hash: None }
    }

    /// The line for an entry, with its LF. Moves the chain on.
    pub fn write(&mut self, time: Time, entry: &LogEntry) -> serde_json::Result<String> {
        let tagged: Map<String, Value> = serde_json::from_value(serde_json::to_value(&entry.event)?)?;
        let (kind, data) = tagged.into_iter().next().unwrap_or_default();
        let Self { task_id, seq, prev_hash } = *self;
        let operation = entry.operation_id.map(|id| format!(r#""operation_id":"{id}","#)).unwrap_or_default();
        let prev_hash = serde_json::to_string(&prev_hash)?;
        let body = format!(
            r#""v":{FORMAT_VERSION},"task_id":"{task_id}","seq":{seq},"time":"{time}","type":"{kind}",{operation}"data":{data},"prev_hash":{prev_hash}"#
        );
        let hash = canonical::hash(&format!("{{{body}}}"), None)?;
        self.advance(hash);
        Ok(format!("{{{body},\"hash\":\"{hash}\"}}\n"))
    }

    /// Checks a stored line and moves the chain on, or says what is wrong with it.
    pub fn read(&mut self, line: &[u8]) -> Result<(Time, LogEntry), String> {
        let line = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
        let malformed = |error: serde_json::Error| format!("it is not an event ({error})");
        let readable = canonical::without_lone_surrogates(line);
        let envelope: Envelope<'_> = serde_json::from_str(&readable).map_err(malformed)?;
        if envelope.v != FORMAT_VERSION {
            return Err(format!("it has format version {}, which needs a newer onputer", envelope.v));
        }
        let tagged = ["{", envelope.kind.get(), ":", envelope.data.get(), "}"].concat();
        let event: Event = serde_json::from_str(&tagged).map_err(malformed)?;
        let time = match envelope.time.parse() {
            Ok(time) if envelope.time.ends_with('Z') => time,
            _ => return Err("its time is not UTC".to_owned()),
        };
        // This comes after the typed parse, which has refused the deep nesting that it would recurse into.
        let hash = canonical::hash(line, Some("hash")).map_err(malformed)?;
        let opens = matches!(event, Event::TaskOpened { .. });
        let is_about_task =
            opens || matches!(event, Event::TaskNoted { .. } | Event::TaskRecovered { .. } | Event::TaskClosed { .. });
        let faults = [
            (envelope.hash != hash.to_string(), "its hash does not match its content"),
            (envelope.task_id != self.task_id, "it belongs to another task"),
            (envelope.seq != self.seq, "its sequence number is out of order"),
            (envelope.prev_hash != self.prev_hash, "it does not follow the line before it"),
            (opens != (self.seq == 0), "task/opened must be the first line, and no other"),
            (!is_about_task && envelope.operation_id.is_none(), "it has no operation_id"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(found, _)| *found) {
            return Err(fault.to_owned());
        }
        self.advance(hash);
        Ok((Time(time), LogEntry { operation_id: envelope.operation_id, event }))
    }

    fn advance(&mut self, hash: ContentHash) {
        self.seq += 1;
        self.prev_hash = Some(hash);
    }
}
