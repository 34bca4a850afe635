//! Tasks, correction rounds and attempts.

use super::*;

const STATUSES: [&str; 6] = ["cancelled", "error", "failed", "unavailable", "incomplete", "passed"];
const WORKTREES: [&str; 3] = ["dirty", "unknown", "clean"];

#[derive(Default)]
pub struct Checks {
    tasks: Vec<Value>,
    /// Each with the number of attempts that existed when it was reserved.
    cycles: Vec<(Value, usize)>,
    pub attempts: Vec<Attempt>,
    configurations: Vec<Value>,
}

pub struct Attempt {
    pub view: Value,
    pub registration: Value,
    completion: Option<Value>,
}

fn time(value: &Value) -> Option<jiff::Timestamp> {
    text(value).parse().ok()
}

impl Repository {
    pub(super) fn check(&mut self, is_post: bool, path: &[&str], input: &Value, credential: &Value) -> Answer {
        let checks = &mut self.checks;
        match (is_post, path) {
            (true, ["tasks"]) => {
                let title =
                    Some(text(&input["title"]).trim()).filter(|title| !title.is_empty()).unwrap_or("Check task");
                ensure(is_line(title, 200), 422, "invalid_task")?;
                let id = new_id();
                checks.tasks.push(json!({"id": id, "repository_id": self.view["id"], "title": title, "created_at": now(), "updated_at": now()}));
                Ok(json!({"task": checks.task(&id)?}))
            }
            (false, ["tasks"]) => {
                let mut tasks =
                    checks.tasks.iter().map(|task| checks.task(text(&task["id"]))).collect::<Result<Vec<_>, _>>()?;
                if !self.is_later {
                    return Ok(json!({"tasks": tasks}));
                }
                let cursor = |task: &Value| json!(format!("after:{}", text(&task["id"])));
                tasks.sort_by_key(|task| task["last_registered_sequence"].as_u64());
                tasks.reverse();
                let start = input
                    .get("before")
                    .map_or(Some(0), |before| Some(tasks.iter().position(|task| cursor(task) == *before)? + 1));
                page(
                    "tasks",
                    tasks.split_off(start.ok_or_else(|| Response::error(400, "invalid_list_before"))?),
                    input,
                    cursor,
                )
            }
            (false, ["tasks", id]) => {
                let mut answer = json!({"task": checks.task(id)?});
                checks.attempts_of(id).last().into_iter().for_each(|attempt| answer["attempt"] = attempt.clone());
                Ok(answer)
            }
            (false, ["tasks", id, "cycles"]) => checks
                .task(id)
                .map(|_| json!({"cycles": Value::from_iter(checks.cycles_of(id).map(|(cycle, _)| cycle.clone()))})),
            (true, ["tasks", id, "cycles"]) => checks.reserve(id, &input["cycle_id"]),
            (true, ["tasks", id, "attempts"]) => checks.register(id, input, credential),
            (true, ["tasks", id, "attempts", attempt, _]) => checks.complete(id, attempt, input),
            (_, ["check-attempts", id, _]) => {
                let attempt = checks
                    .attempts
                    .iter()
                    .find(|attempt| attempt.view["id"] == *id)
                    .ok_or_else(|| Response::error(404, "attempt_not_found"))?;
                let completion = attempt.completion.as_ref().ok_or_else(|| Response::error(404, "log_not_recorded"))?;
                Ok(
                    json!({"log_id": id, "truncated": attempt.view["log_truncated"], "content": text(&completion["log"])}),
                )
            }
            _ => checks
                .configurations
                .last()
                .map(|latest| json!({"configuration": latest}))
                .ok_or_else(|| Response::error(404, "configuration_not_found")),
        }
    }
}

impl Checks {
    fn attempts_of(&self, task: &str) -> impl Iterator<Item = &Value> {
        self.attempts.iter().map(|attempt| &attempt.view).filter(move |attempt| attempt["task_id"] == task)
    }

    fn cycles_of(&self, task: &str) -> impl Iterator<Item = &(Value, usize)> {
        self.cycles.iter().filter(move |(cycle, _)| cycle["task_id"] == task)
    }

    fn task(&self, id: &str) -> Answer {
        let mut task = self
            .tasks
            .iter()
            .find(|task| task["id"] == id)
            .cloned()
            .ok_or_else(|| Response::error(404, "task_not_found"))?;
        let sequence =
            |attempt: Option<&Value>| attempt.map_or(0, |attempt| attempt["sequence"].as_u64().unwrap() as usize);
        let (newest, applied) =
            (self.attempts_of(id).last(), self.attempts_of(id).filter(|attempt| attempt["status"] != "pending").last());
        let (used, boundary) =
            (self.cycles_of(id).count(), self.cycles_of(id).last().map_or(0, |(_, boundary)| *boundary));
        let pending = newest.filter(|attempt| attempt["status"] == "pending");
        task["status"] = json!(match applied.filter(|_| sequence(applied) > boundary && pending.is_none()) {
            Some(attempt) if attempt["status"] == "passed" => "resolved",
            Some(_) if used == 3 => "exhausted",
            _ => "active",
        });
        (task["correction_cycles_used"], task["correction_cycles_remaining"], task["correction_cycle_limit"]) =
            (used.into(), (3 - used).into(), 3.into());
        task["initial_check_done"] = self
            .attempts_of(id)
            .any(|attempt| ["passed", "failed", "error"].contains(&text(&attempt["status"])))
            .into();
        (task["last_registered_sequence"], task["last_applied_sequence"]) =
            (sequence(newest).into(), sequence(applied).into());
        for (key, attempt) in [("pending_attempt_id", pending), ("last_applied_attempt_id", applied)] {
            attempt.into_iter().for_each(|attempt| task[key] = attempt["id"].clone());
        }
        Ok(task)
    }

    fn reserve(&mut self, task: &str, id: &Value) -> Answer {
        ensure(is_hex(id, &[32]), 422, "invalid_cycle_id")?;
        self.task(task)?;
        if !self.cycles.iter().any(|(cycle, _)| cycle["id"] == *id) {
            let sequence = self.cycles_of(task).count() + 1;
            ensure(sequence <= 3, 409, "correction_budget_exhausted")?;
            self.cycles.push((
                json!({"id": id, "task_id": task, "sequence": sequence, "reserved_at": now()}),
                self.attempts.len(),
            ));
            self.tasks
                .iter_mut()
                .filter(|known| known["id"] == task)
                .for_each(|known| known["updated_at"] = now().into());
        }
        let (cycle, _) = self
            .cycles_of(task)
            .find(|(cycle, _)| cycle["id"] == *id)
            .ok_or_else(|| Response::error(409, "cycle_conflict"))?;
        Ok(json!({"task": self.task(task)?, "cycle": cycle}))
    }

    fn register(&mut self, task: &str, input: &Value, credential: &Value) -> Answer {
        let (id, cycle_id, checks) =
            (&input["attempt_id"], input.get("cycle_id"), input["checks"].as_array().cloned().unwrap_or_default());
        ensure(is_hex(id, &[32]), 422, "invalid_attempt_id")?;
        ensure(is_hex(&input["revision_oid"], &[40, 64]), 422, "invalid_revision_oid")?;
        ensure(input["timeout_ms"].is_u64() && input["output_limit_bytes"].is_u64(), 422, "invalid_attempt")?;
        ensure(cycle_id.is_none_or(|id| is_hex(id, &[32])), 422, "invalid_cycle_id")?;
        ensure(WORKTREES.contains(&text(&input["worktree_state"])), 422, "invalid_worktree_state")?;
        let is_sound = |check: &Value| is_line(text(&check["name"]), 100) && is_line(text(&check["command"]), 24_000);
        ensure(checks.len() <= 50 && checks.iter().all(is_sound), 422, "invalid_check_definition")?;
        ensure(time(&input["started_at"]).is_some(), 422, "invalid_attempt")?;
        let repository = self.task(task)?["repository_id"].take();
        if let Some(known) = self.attempts.iter().find(|known| known.view["id"] == *id) {
            ensure(
                known.registration == *input
                    && known.view["task_id"] == task
                    && known.view["credential_id"] == *credential,
                409,
                "attempt_conflict",
            )?;
            return Ok(json!({"task": self.task(task)?, "attempt": known.view}));
        }
        if let Some(cycle_id) = cycle_id {
            let (cycle, _) = self
                .cycles
                .iter_mut()
                .find(|(cycle, _)| cycle["id"] == *cycle_id)
                .ok_or_else(|| Response::error(404, "cycle_not_found"))?;
            ensure(cycle["task_id"] == task, 409, "cycle_conflict")?;
            cycle["attempt_id"] = id.clone();
        }
        let version = self
            .configurations
            .iter()
            .position(|known| known["checks"] == input["checks"])
            .unwrap_or(self.configurations.len())
            + 1;
        self.configurations.extend(
            (version > self.configurations.len())
                .then(|| json!({"version": version, "checks": checks, "created_at": now()})),
        );
        let mut view = json!({
            "id": id, "task_id": task, "repository_id": repository, "configuration_version": version, "status": "pending",
            "finished_at": "0001-01-01T00:00:00Z", "duration_ms": 0, "summary": "", "sequence": self.attempts.len() + 1,
            "protection": "unknown", "execution_scope": "inherited", "credential_id": credential, "log_truncated": false,
        });
        for key in ["revision_oid", "worktree_state", "started_at", "cycle_id", "timeout_ms", "output_limit_bytes"] {
            input.get(key).into_iter().for_each(|value| view[key] = value.clone());
        }
        self.attempts.push(Attempt { view: view.clone(), registration: input.clone(), completion: None });
        Ok(json!({"task": self.task(task)?, "attempt": view}))
    }

    fn complete(&mut self, task: &str, id: &str, input: &Value) -> Answer {
        let found =
            self.attempts.iter_mut().find(|attempt| attempt.view["id"] == id && attempt.view["task_id"] == task);
        let Attempt { view, registration, completion } =
            found.ok_or_else(|| Response::error(404, "attempt_not_found"))?;
        let results = input["results"].as_array().cloned().unwrap_or_default();
        let ran: Value =
            results.iter().map(|result| json!({"name": result["name"], "command": result["command"]})).collect();
        let is_sound = |result: &Value| {
            STATUSES.contains(&text(&result["status"]))
                && result["duration_ms"].is_u64()
                && text(&result["cleanup_error"]).len() <= 500
        };
        ensure(WORKTREES.contains(&text(&input["worktree_state"])), 422, "invalid_worktree_state")?;
        ensure(
            time(&input["finished_at"]).is_some() && ran == registration["checks"] && results.iter().all(is_sound),
            422,
            "invalid_attempt",
        )?;
        ensure(completion.get_or_insert_with(|| input.clone()) == input, 409, "attempt_conflict")?;
        let (is_cancelled, is_unclean) =
            (input["cancelled"] == true, results.iter().any(|result| result.get("cleanup_error").is_some()));
        let count = |status: &str| results.iter().filter(|result| result["status"] == status).count();
        view["status"] = json!(match STATUSES.into_iter().find(|status| count(status) > 0).unwrap_or("unavailable") {
            status if is_unclean || status == "error" => "error",
            _ if is_cancelled => "cancelled",
            status => status,
        });
        let worktree = WORKTREES
            .iter()
            .position(|state| registration["worktree_state"] == *state || input["worktree_state"] == *state)
            .unwrap();
        let counts = ["failed", "error", "unavailable", "incomplete", "cancelled", "passed"]
            .into_iter()
            .filter(|status| count(status) > 0);
        let counts = counts.map(|status| format!("{} {status}", count(status))).collect::<Vec<_>>().join(", ");
        let notes = [
            ["; worktree dirty", "; worktree state unknown", ""][worktree],
            if is_cancelled { "; cancelled" } else { "" },
        ]
        .concat();
        (view["worktree_state"], view["summary"]) =
            (WORKTREES[worktree].into(), format!("{} checks: {counts}{notes}", results.len()).into());
        let mut codes = results
            .iter()
            .filter(|result| result["status"] != "passed")
            .chain(&results)
            .filter_map(|result| result.get("exit_code"));
        codes.next().into_iter().for_each(|code| view["exit_code"] = code.clone());
        view["duration_ms"] = json!(
            time(&input["finished_at"]).unwrap().duration_since(time(&view["started_at"]).unwrap()).as_millis().max(0)
        );
        (view["finished_at"], view["log_id"], view["results"]) =
            (input["finished_at"].clone(), id.into(), results.into());
        (view["log_truncated"], view["cleanup_failed"]) = ((input["log_truncated"] == true).into(), is_unclean.into());
        let view = view.clone();
        Ok(json!({"task": self.task(task)?, "attempt": view}))
    }
}
