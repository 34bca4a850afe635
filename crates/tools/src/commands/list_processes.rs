//! The `list_processes` tool.

use onputer_journal::log::ProcessRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::process_report::outcome;
use crate::history::task_calls::one_line;
use crate::history::visibility::HistoryView;
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, short_id, short_time};
use crate::tool::{Call, Profile, Tool, ToolError};

const MAX_LISTED: usize = 200;

/// Commands run in this workspace, the latest first.
#[derive(Deserialize, JsonSchema)]
pub struct ListProcesses {
    #[serde(default)]
    offset: usize,
    /// Only those of which something still runs.
    #[serde(default)]
    running: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Processes {
    processes: Vec<Listed>,
    truncated: bool,
    next_offset: usize,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    #[serde(flatten)]
    record: ProcessRecord,
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    background_children: bool,
}

impl Show for Processes {
    fn show(&self, page: &mut Page) {
        if self.processes.is_empty() {
            page.none("processes", self.next_offset);
        }
        for Listed { record, background_children } in &self.processes {
            let children = if *background_children { ", with background children" } else { "" };
            let id = short_id(record.process_id);
            let time = short_time(record.started_at);
            let state = outcome(&record.status, record.guard);
            page.item(format!("{id} {time} {state}{children}: {}", one_line(&record.command)));
        }
        page.more(self.truncated, self.next_offset);
    }
}

impl Tool for ListProcesses {
    const NAME: &'static str = "list_processes";
    const PROFILE: Profile = Profile::BROWSE;
    type Output = Processes;

    fn run(self, call: &mut Call<'_>) -> Result<Processes, ToolError> {
        let history = &call.services.history;
        let workspace = call.workspace.key();
        let active = call.services.supervisor.active();
        let mut latest: Vec<_> = if self.running {
            let record = |id| history.process_task(workspace, id).and_then(|task| task.process(id)).ok();
            active.iter().copied().rev().filter_map(record).skip(self.offset).collect()
        } else {
            history.latest_processes(workspace, self.offset, MAX_LISTED + 1)?
        };
        for record in &mut latest {
            HistoryView::of(call).withhold_from_process(&*history.task(workspace, record.task_id)?, record);
        }
        let listed = |record: ProcessRecord| Listed {
            background_children: record.status.state.is_finished() && active.contains(&record.process_id),
            record,
        };
        let (processes, truncated) = budget::page(latest.into_iter().map(listed).collect(), MAX_LISTED, PAGE_BYTES);
        Ok(Processes { next_offset: self.offset + processes.len(), processes, truncated })
    }
}
