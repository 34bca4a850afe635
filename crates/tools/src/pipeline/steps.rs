//! The steps of one call, after its tool has been found: parse, decide, record, run, record. Rendering is in `reply`.

use std::time::{Duration, Instant};

use onputer_base::access::Caller;
use onputer_base::error_code::ErrorCode;
use onputer_base::id::TaskId;
use onputer_base::locale::Phrase;
use onputer_base::redact;
use onputer_journal::log::{Begun, CallRequest, HistoryError, Operation, Replay, ReplayForms};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::approval_wait::ApprovalWait;
use super::policy::{self, Decision, Intent};
use super::reply::{self, Notes, Outcome, Recorded, ToolOutput};
use super::{advice, short_ids};
use crate::approvals::{self, Topic};
use crate::code::language_server_use;
use crate::history::visibility::{HistoryView, Visibility};
use crate::output::page::Page;
use crate::registry::{self, Entry};
use crate::services::{NO_WORKSPACE_ID, Services};
use crate::tool::any_tool::AnyTool;
use crate::tool::arguments::{self, Arguments, Reading};
use crate::tool::call::{Clearance, Format, Sender, WORK_TIME};
use crate::tool::mentions::{MentionedId, Mentions};
use crate::tool::profile::{Recording, Scope};
use crate::tool::workspace_choice::{Candidates, Choice};
use crate::tool::{Call, Effects, Tool, ToolError, error};

const NOT_STORED: &str = "[not stored: it may be a password]";
/// The time for a call's wait for the owner and its work together. A call that is approved at the last moment thus has
/// ten seconds to work in, though the dispatcher may answer `still_running` before they are over.
const WAIT_AND_WORK_TIME: Duration = Duration::from_secs(55);

/// A call whose arguments have been checked.
pub struct Parsed {
    workspace_id: usize,
    recording: RecordingArguments,
    /// The arguments as the history stores them.
    input: Value,
    mentions: Mentions,
    arguments: Box<dyn AnyTool>,
}

/// The arguments that say how a call is recorded. The pipeline takes them for itself.
#[derive(Default, Deserialize)]
struct RecordingArguments {
    task_id: Option<TaskId>,
    idempotency_key: Option<String>,
}

impl RecordingArguments {
    /// A tool that is never recorded may have a `task_id` of its own, which stays among the values.
    fn take_from(values: &mut Value, recording: Recording) -> Result<Self, ToolError> {
        let mut own = Map::new();
        if let Value::Object(values) = values
            && recording != Recording::Never
        {
            own.extend(["task_id", "idempotency_key"].iter().filter_map(|key| values.shift_remove_entry(*key)));
        }
        let own: Self = arguments::parse(&own.into())?;
        if own.task_id.is_none() && own.idempotency_key.is_some() {
            return Err(ToolError::invalid_argument(
                "`idempotency_key` needs a `task_id`; get one from start_task, or leave the key out",
            ));
        }
        Ok(own)
    }
}

impl Parsed {
    /// For a caller inside the program, which has the argument type itself.
    pub fn of<T: Tool + Serialize>(workspace_id: usize, arguments: T) -> Self {
        let mut input = Map::from_iter([("workspace".to_owned(), workspace_id.into())]);
        if let Value::Object(own) = serde_json::json!(arguments) {
            input.extend(own.into_iter().filter(|(_, value)| !value.is_null()));
        }
        let input = Value::Object(input);
        let mentions = Mentions::in_arguments(&input);
        Self { workspace_id, recording: RecordingArguments::default(), input, mentions, arguments: Box::new(arguments) }
    }
}

pub struct Pipeline<'a> {
    services: &'a Services,
    sender: &'a Sender,
    caller: &'a Caller,
    tool: &'a Entry,
    notes: Notes,
}

impl<'a> Pipeline<'a> {
    pub fn new(services: &'a Services, sender: &'a Sender, tool: &'a Entry) -> Self {
        Self { services, sender, caller: &sender.caller, tool, notes: Notes::default() }
    }

    pub fn answer(mut self, given: Map<String, Value>) -> Outcome {
        match self.parse(given) {
            Ok(parsed) => self.answer_parsed(parsed),
            Err(error) => self.conclude(Err(error)),
        }
    }

    pub fn answer_parsed(mut self, parsed: Parsed) -> Outcome {
        let Parsed { workspace_id, recording, input, mentions, arguments } = parsed;
        let result = self.carry_out(workspace_id, &recording, input, arguments);
        let (services, caller) = (self.services, self.caller);
        self.conclude(result.map_err(|error| advice::amend(error, services, caller, workspace_id, &mentions)))
    }

    fn conclude(mut self, result: Result<ToolOutput, ToolError>) -> Outcome {
        let result = match result {
            Ok(output) => {
                self.notes.masked = self.shows_a_mask(&output);
                Ok(output)
            }
            Err(mut error) => {
                if error.is(ErrorCode::InvalidArgument) && !self.notes.ignored_arguments.is_empty() {
                    error.message += &format!("; it has no `{}`", self.notes.ignored_arguments.join("`, `"));
                }
                Err(error.masked(&self.services.redactor))
            }
        };
        Outcome { result, notes: self.notes }
    }

    /// In a result that comes straight from a file, what looks like a mask is the file's own text.
    fn shows_a_mask(&self, output: &ToolOutput) -> bool {
        let is_replay = self.notes.recorded.as_ref().is_some_and(|recorded| recorded.replayed);
        if !is_replay && !self.tool.profile.shows_masked_text {
            return false;
        }
        match (self.sender.format, &output.text) {
            (Format::Compact, Some(text)) => text.contains(redact::MASK),
            _ => redact::holds_mask(&output.json),
        }
    }

    fn carry_out(
        &mut self,
        workspace_id: usize,
        recording: &RecordingArguments,
        input: Value,
        arguments: Box<dyn AnyTool>,
    ) -> Result<ToolOutput, ToolError> {
        self.check_workspace(workspace_id)?;
        let mut call = Call::new(self.services, self.caller, self.sender.format, workspace_id);
        call.profile_of = registry::profile_of;
        let effects = arguments.effects();
        let began = Instant::now();
        let clearance = self.get_clearance(&call, recording, &input, &*arguments, &effects);
        self.refuse_if_paused()?;
        call.clearance = clearance?;
        call.waited = began.elapsed();
        // The time for the work starts only now, after any wait for the owner.
        call.deadline = (Instant::now() + WORK_TIME).min(began + WAIT_AND_WORK_TIME);
        self.services.settle();
        match self.record_request(&call, recording, input, &effects)? {
            Some(Begun::Replay(replay)) => {
                // A caller with full access may have made the first call, in this caller's task.
                HistoryView::of(&call).check_call(&replay.first.task, replay.first.id, Visibility::Whole)?;
                return replayed(replay);
            }
            Some(Begun::New(operation)) => call.operation = Some(operation),
            None => {}
        }
        let result = self.run(arguments, &mut call, recording.idempotency_key.is_some());
        self.record_outcome(call, &result)?;
        result
    }

    fn parse(&mut self, mut given: Map<String, Value>) -> Result<Parsed, ToolError> {
        let Entry { name, profile, signature, .. } = self.tool;
        self.refuse_if_paused()?;
        self.services.locate_granted_roots(self.caller);
        // A caller's first call settles its default, even if the call is refused.
        let candidates = Candidates::of(self.services, self.caller);
        // Advice about the arguments of a tool that is not on offer would only mislead.
        if let Decision::Refuse(reason) = policy::decide(self.services, self.caller, self.tool, None) {
            return Err(ToolError::new(ErrorCode::NotPermitted, reason));
        }
        (self.tool.respell)(&mut given);
        // Models pass their task's id to every tool. One that has no use for it still works in that task's workspace.
        let spare_task_id = if signature.has("task_id") { None } else { given.shift_remove("task_id") };
        let reading = if profile.hints.is_read_only { Reading::Lenient } else { Reading::Careful };
        let Arguments { mut values, ignored } = Arguments::read(name, signature, given, reading)?;
        self.notes.ignored_arguments = ignored;
        short_ids::complete(&mut values, self.services, self.caller)?;

        let mut input = Value::Object(values);
        let mut mentions = Mentions::in_arguments(&input);
        if let Some(id) = spare_task_id.and_then(|id| short_ids::task_named_by(&id, self.services, self.caller)) {
            mentions.ids.push(MentionedId::Task(id));
        }
        let recording = RecordingArguments::take_from(&mut input, profile.recording)?;
        let arguments = (self.tool.parse)(&input)?;
        let workspace_id = self.choose_workspace(&mut input, &candidates, &mentions)?;
        Ok(Parsed { workspace_id, recording, input, mentions, arguments })
    }

    /// A workspace that the call did not name is added to its input, to be recorded with it.
    fn choose_workspace(
        &mut self,
        input: &mut Value,
        candidates: &Candidates<'_>,
        mentions: &Mentions,
    ) -> Result<usize, ToolError> {
        let profile = &self.tool.profile;
        if profile.scope == Scope::Server {
            return Ok(NO_WORKSPACE_ID);
        }
        let id = match input.get("workspace") {
            Some(named) => arguments::parse(named)?,
            None => {
                let choice = candidates.choose(mentions, profile)?;
                self.note_choice(choice);
                if let Value::Object(values) = input {
                    values.shift_insert(0, "workspace".to_owned(), choice.id().into());
                }
                choice.id()
            }
        };
        if !self.caller.is_in_person && self.services.workspaces_of(self.caller).any(|(usable, _)| usable == id) {
            self.services.workspace_ids.note_use(self.caller, id);
        }
        Ok(id)
    }

    fn note_choice(&mut self, choice: Choice) {
        match choice {
            Choice::TheOnlyOne(_) => {}
            _ if self.tool.profile.opens_workspace => {}
            Choice::Identified(id) => self.notes.workspace = Some(id),
            Choice::Default(id) => {
                self.notes.workspace = Some(id);
                self.notes.default_workspace_name = Some(self.services.workspaces[id].name());
            }
        }
    }

    fn check_workspace(&self, id: usize) -> Result<(), ToolError> {
        if self.tool.profile.scope == Scope::Server {
            return Ok(());
        }
        let Some(workspace) = self.services.workspaces.get(id) else {
            let message = if self.services.workspace_ids.has_been_given(id) {
                format!("the user has removed workspace {id}; pass a `workspace` from list_workspaces")
            } else {
                format!("there is no workspace {id}; see list_workspaces")
            };
            return Err(ToolError::new(ErrorCode::UnknownWorkspace, message));
        };
        // A grant and a task name the real path, which is not known until the root has been seen.
        if let Err(away) = workspace.locate()
            && self.caller.may_use(workspace.root())
        {
            return Err(away.into());
        }
        Ok(())
    }

    /// The tools stay on offer meanwhile, since a chat would keep an empty list of them.
    fn refuse_if_paused(&self) -> Result<(), ToolError> {
        if self.services.pause.is_on() && !self.caller.is_in_person {
            let message = "the user has paused onputer, so nothing was done; tell them, and do not retry until they \
                           resume it in its console";
            return Err(ToolError::new(ErrorCode::NotPermitted, message));
        }
        Ok(())
    }

    /// Decides, and waits for the owner if need be.
    fn get_clearance(
        &self,
        call: &Call<'_>,
        recording: &RecordingArguments,
        input: &Value,
        arguments: &dyn AnyTool,
        effects: &Effects,
    ) -> Result<Clearance, ToolError> {
        let began = Instant::now();
        let task_id = recording.task_id;
        let mut intent = Intent { workspace_id: call.workspace_id, task_id, effects, are_hosts_allowed: false };
        loop {
            let (reason, topic, hosts) = match policy::decide(self.services, self.caller, self.tool, Some(&intent)) {
                Decision::Allow => return Ok(Clearance::Own),
                Decision::Confine(confinement) => return Ok(Clearance::Sandboxed(confinement)),
                Decision::Refuse(reason) => return Err(ToolError::new(ErrorCode::NotPermitted, reason)),
                Decision::Ask(reason) => (reason, Topic::Call, Vec::new()),
                Decision::AskForHosts(hosts) => {
                    (Phrase::new("reason-hosts").with("hosts", approvals::listed(&hosts)), Topic::Hosts, hosts)
                }
                Decision::AskToAcceptGaps(reason) => (reason, Topic::UndoGaps, Vec::new()),
            };
            if let Some(id) = task_id {
                let task = self.services.history.task(call.workspace.key(), id)?;
                // A task never forgets a key, so such a call is answered from the history, and runs nothing.
                if recording.idempotency_key.as_ref().is_some_and(|key| task.state().first_with_key(key).is_some()) {
                    return Ok(Clearance::Own);
                }
                task.check_open()?;
            }
            let preview = error::guarded(|| arguments.preview(call))?;
            let (tool, has_left) = (self.tool, &self.sender.has_left);
            let approval = ApprovalWait { tool, input, preview, task_id, reason, topic, hosts, began, has_left };
            let clearance = approval.wait(call)?;
            match topic {
                Topic::UndoGaps => {}
                Topic::Hosts => intent.are_hosts_allowed = true,
                Topic::Call if error::guarded(|| arguments.preview(call))?.command != approval.preview.command => {
                    let message =
                        "what this call would run changed while it waited, so nothing was done; repeat it to ask again";
                    return Err(ToolError::new(ErrorCode::ApprovalPending, message));
                }
                Topic::Call => return Ok(clearance),
            }
        }
    }

    /// Gives `None` if the call goes unrecorded.
    fn record_request(
        &mut self,
        call: &Call<'_>,
        recording: &RecordingArguments,
        input: Value,
        effects: &Effects,
    ) -> Result<Option<Begun>, ToolError> {
        // The owner can see which call started a program, even if it is one that only reads.
        if recording.task_id.is_none() && !self.must_be_recorded() && !starts_language_server(call, effects) {
            return Ok(None);
        }
        let Storable { input, other_form } = Storable::of(input, effects, self.services);
        let identity = |input| arguments::identity(self.tool.name, &self.tool.signature, input);
        let other_identity = other_form.as_ref().map(identity);
        let request = CallRequest {
            name: self.tool.name,
            input: &input,
            identity: &identity(&input),
            other_identity: other_identity.as_ref(),
            idempotency_key: recording.idempotency_key.as_deref(),
            connection: self.caller.connection.as_ref(),
        };
        let history = &self.services.history;
        let begun = match recording.task_id {
            Some(id) => Operation::begin(&history.task(call.workspace.key(), id)?, &request),
            None => history.begin_automatic(call.task_workspace(), &request),
        };
        let begun = match begun {
            Ok(begun) => begun,
            // A full disk must not stop the reading that it takes to clean it up.
            Err(HistoryError::HistoryUnavailable(error)) if !self.must_be_recorded() => {
                self.notes.recording_error = Some(error.to_string());
                return Ok(None);
            }
            Err(error) => return Err(error.into()),
        };
        let (operation, replayed) = match &begun {
            Begun::New(operation) => (operation, false),
            Begun::Replay(replay) => (&replay.first, true),
        };
        self.notes.recorded = Some(Recorded { task_id: operation.task.id(), operation_id: operation.id, replayed });
        Ok(Some(begun))
    }

    /// What this gives is masked and bounded already, so that the record holds just what the caller got.
    fn run(&self, arguments: Box<dyn AnyTool>, call: &mut Call<'_>, has_key: bool) -> Result<ToolOutput, ToolError> {
        let typed = error::guarded(|| arguments.run(call)).map_err(|error| error.masked(&self.services.redactor))?;
        let mut json = (*typed).to_json();
        // The limit is for the sake of chats' clients.
        if !self.caller.is_in_person {
            reply::bound(&mut json);
        }
        let text = if has_key || call.format == Format::Compact {
            Some(Page::of(&*typed, call.operation.as_ref().map(|operation| operation.id)))
        } else {
            None
        };
        Ok(ToolOutput { json, text, images: std::mem::take(&mut call.images), typed: Some(typed) })
    }

    fn record_outcome(&mut self, call: Call<'_>, result: &Result<ToolOutput, ToolError>) -> Result<(), ToolError> {
        let Some(operation) = call.operation else { return Ok(()) };
        let recorded = match result {
            Ok(output) => operation.succeed(
                &output.json,
                ReplayForms { text: output.text.as_deref(), images: &output.images },
                call.contexts,
            ),
            Err(error) => operation.fail(&error.to_stored()),
        };
        match recorded {
            Ok(()) => {}
            Err(error) if self.must_be_recorded() && result.is_ok() && !self.tool.profile.is_answered_unrecorded => {
                return Err(HistoryError::OutcomeNotRecorded(error).into());
            }
            Err(error) => self.notes.recording_error = Some(error.to_string()),
        }
        Ok(())
    }

    fn must_be_recorded(&self) -> bool {
        self.tool.profile.recording == Recording::Always
    }
}

fn starts_language_server(call: &Call<'_>, effects: &Effects) -> bool {
    let Effects::UsesLanguageServers(languages) = effects else { return false };
    languages.iter().any(|family| language_server_use::would_start(call, *family))
}

struct Storable {
    /// The arguments to store and to hash. A password is not among them, since even its hash would let it be guessed.
    input: Value,
    /// The other form in which an earlier try of the same call may have been stored.
    other_form: Option<Value>,
}

impl Storable {
    fn of(input: Value, effects: &Effects, services: &Services) -> Self {
        let Effects::TypesIntoProcess { id, input: typed } = effects else { return Self { input, other_form: None } };
        let mut without_it = input.clone();
        without_it["input"] = NOT_STORED.into();
        // Input for a process that cannot take it was perhaps meant for a password prompt that has just timed out.
        let is_echoed = services.supervisor.find(*id).is_some_and(|process| process.would_show(typed));
        if !is_echoed && !typed.chars().all(char::is_control) {
            Self { input: without_it, other_form: Some(input) }
        } else {
            Self { input, other_form: Some(without_it) }
        }
    }
}

fn replayed(Replay { has_succeeded, result, text, images, .. }: Replay) -> Result<ToolOutput, ToolError> {
    if has_succeeded {
        Ok(ToolOutput { json: result, text, images, typed: None })
    } else {
        Err(ToolError::from_stored(&result))
    }
}
