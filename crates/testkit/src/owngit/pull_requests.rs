//! Pull requests, with real diffs and merges.

use super::*;

type Pair = [String; 2];

pub struct PullRequest {
    /// The keys that are stored as they are shown.
    view: Value,
    branches: Pair,
    reviews: Vec<(Pair, Value)>,
    /// The last is the one that was merged, if any was.
    recorded: Vec<Pair>,
}

fn given_pair(input: &Value) -> Result<Pair, Response> {
    let oids = [&input["source_oid"], &input["target_oid"]];
    ensure(oids.iter().all(|oid| is_hex(oid, &[40, 64])), 422, "invalid_revision")
        .map(|()| oids.map(|oid| text(oid).to_owned()))
}

fn review(pair: &Pair, status: &str, provenance: &str) -> (Pair, Value) {
    let record = json!({"status": status, "source_oid": pair[0], "target_oid": pair[1], "provenance": provenance, "independent": false, "executed_checks": false, "submitted_at": now()});
    (pair.clone(), record)
}

fn check_markdown(value: &Value, code: &str) -> Result<(), Response> {
    ensure(text(value).replace("\r\n", "\n").len() <= 65_536 && !text(value).contains('\0'), 422, code)
}

impl Repository {
    pub(super) fn pull_request(&mut self, is_post: bool, path: &[&str], input: &Value) -> Answer {
        let Some((number, action)) = path.split_first() else {
            return if is_post { self.create(input) } else { self.list(input) };
        };
        let at = number
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1))
            .ok_or_else(|| Response::error(404, "not_found"))?;
        let state =
            self.pull_requests.get(at).ok_or_else(|| Response::error(404, "pull_request_not_found"))?.view["state"]
                .clone();
        match action {
            [] => {}
            ["diff"] => return self.diff(at, input),
            ["mergeability"] => return self.mergeability(at, input),
            ["edit"] => self.edit(at, input)?,
            ["merge"] if state == "merged" => {
                ensure(self.pull_requests[at].recorded.last() == Some(&given_pair(input)?), 409, "stale_revision")?
            }
            ["merge"] => self.merge(at, input)?,
            ["review", kind] => self.review(at, kind, input)?,
            _ => {
                ensure(state != "merged", 409, "pull_request_merged")?;
                if action == ["reopen"] && state == "closed" {
                    self.ensure_first(&self.pull_requests[at].branches)?;
                }
                self.pull_requests[at].view["state"] = if action == ["close"] { "closed" } else { "open" }.into();
            }
        }
        Ok(json!({"pull_request": self.show(at)}))
    }

    fn head(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    fn heads(&self, [source, target]: &Pair) -> Result<Pair, Response> {
        let head = |branch, code| self.head(branch).ok_or_else(|| Response::error(409, code));
        Ok([head(source, "source_branch_missing")?, head(target, "target_branch_missing")?])
    }

    fn ensure_first(&self, branches: &Pair) -> Result<(), Response> {
        let open = self.pull_requests.iter().find(|other| other.branches == *branches && other.view["state"] == "open");
        open.map_or(Ok(()), |other| {
            Err(Response::detailed(409, "pull_request_exists", json!({"number": other.view["number"]})))
        })
    }

    fn create(&mut self, input: &Value) -> Answer {
        let title = text(&input["title"]).trim();
        ensure(is_line(title, 500), 422, "invalid_title")?;
        let branches = ["source_branch", "target_branch"]
            .map(|key| text(&input[key]).trim_start_matches("refs/heads/").to_owned());
        for branch in &branches {
            ensure(!branch.starts_with("refs/owngit/"), 422, "reserved_ref")?;
            let is_name = branch.len() <= 255
                && branch != "HEAD"
                && !branch.starts_with("refs/")
                && self.git(&["check-ref-format", &format!("refs/heads/{branch}")]).is_some();
            ensure(is_name, 422, "invalid_branch")?;
        }
        ensure(branches[0] != branches[1], 422, "same_branch")?;
        let choices = [
            ("", "not_requested", "default"),
            ("request", "pending", "review_request"),
            ("skip", "skipped", "explicit_skip"),
        ];
        let (_, status, provenance) = choices
            .into_iter()
            .find(|choice| choice.0 == text(&input["review"]))
            .ok_or_else(|| Response::error(422, "invalid_review_choice"))?;
        check_markdown(&input["body"], "invalid_body")?;
        let pair = self.heads(&branches)?;
        self.ensure_first(&branches)?;
        let at = self.pull_requests.len();
        let mut view = json!({"repository": self.view["id"], "number": at + 1, "title": title, "state": "open", "created_at": now(), "updated_at": now()});
        if self.is_later {
            (view["body"], view["edit_revision"]) = (text(&input["body"]).into(), 0.into());
        }
        self.pull_requests.push(PullRequest {
            view,
            branches,
            reviews: vec![review(&pair, status, provenance)],
            recorded: vec![pair],
        });
        Ok(json!({"pull_request": self.show(at)}))
    }

    fn list(&self, query: &Value) -> Answer {
        let mut all: Vec<_> = (0..self.pull_requests.len()).map(|at| self.show(at)).collect();
        if !self.is_later {
            return Ok(json!({"pull_requests": all}));
        }
        let (state, before) =
            (query["state"].as_str().unwrap_or("all"), query["before"].as_str().map_or(Ok(usize::MAX), str::parse));
        ensure(["all", "open", "closed", "merged"].contains(&state), 400, "invalid_list_state")?;
        all.truncate(before.map_err(|_| Response::error(400, "invalid_list_before"))?.saturating_sub(1));
        all.retain_mut(|each| {
            (each.as_object_mut().unwrap().remove("body"), state == "all" || each["state"] == state).1
        });
        page("pull_requests", all.into_iter().rev().collect(), query, |last| last["number"].clone())
    }

    fn show(&self, at: usize) -> Value {
        let PullRequest { view, branches, reviews, recorded } = &self.pull_requests[at];
        let (mut view, is_merged) = (view.clone(), view["state"] == "merged");
        let oids = [0, 1].map(|side| {
            if is_merged { recorded.last().map(|pair| pair[side].clone()) } else { self.head(&branches[side]) }
        });
        for (side, key) in ["source", "target"].into_iter().enumerate() {
            view[key] = oids[side].as_ref().map_or_else(
                || json!({"branch": branches[side], "status": "missing"}),
                |oid| json!({"branch": branches[side], "oid": oid, "status": "commit"}),
            );
        }
        let current = reviews.iter().rfind(|(pair, _)| pair.clone().map(Some) == oids);
        view["review"] = current.map_or_else(
            || json!({"status": "decision_required", "independent": false, "executed_checks": false}),
            |(_, review)| review.clone(),
        );
        let newest_on = |oid: &str| self.checks.attempts.iter().rfind(|attempt| attempt.view["revision_oid"] == oid);
        let own = oids[0].as_deref().and_then(newest_on);
        let committed = oids[0].as_ref().and_then(|oid| {
            serde_json::from_str::<Value>(&self.git(&["show", &format!("{oid}:.owngit/checks.json")])?).ok()
        });
        let shown = own.or_else(|| recorded.iter().rev().find_map(|pair| newest_on(&pair[0])));
        let is_stale = shown.is_some_and(|shown| {
            own.is_none() || committed.as_ref().is_some_and(|file| file["checks"] != shown.registration["checks"])
        });
        let status = shown.map_or("absent", |shown| text(&shown.view["status"]));
        let is_tested = own.is_some_and(|own| {
            status != "pending" && own.view["worktree_state"] == "clean" && own.view["cleanup_failed"] == false
        });
        view["checks"] = json!({
            "status": if is_stale { "stale" } else { status }, "configured": committed.is_some(), "passed": status == "passed", "blocking": false,
            "advisory": true, "tested_commit": is_tested, "stale": is_stale, "log_truncated": false, "cleanup_failed": false,
        });
        let blockers = [
            (is_merged, "already_merged"),
            (view["state"] == "closed", "pull_request_not_open"),
            (oids[0].is_none(), "source_branch_missing"),
            (oids[1].is_none(), "target_branch_missing"),
        ];
        let blockers: Vec<_> = blockers
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, code)| json!({"code": code, "message": code}))
            .collect();
        view["merge_eligibility"] =
            json!({"eligible": blockers.is_empty(), "blockers": (!blockers.is_empty()).then_some(&blockers)});
        view
    }

    /// The pair that was given, if it is the current one of an open pull request.
    fn current_pair(&self, at: usize, input: &Value) -> Result<Pair, Response> {
        let given = given_pair(input)?;
        ensure(self.pull_requests[at].view["state"] == "open", 409, "pull_request_not_open")?;
        match self.heads(&self.pull_requests[at].branches)? {
            heads if heads == given => Ok(given),
            [source, target] => Err(Response::detailed(
                409,
                "stale_revision",
                json!({"current_source_oid": source, "current_target_oid": target}),
            )),
        }
    }

    fn review(&mut self, at: usize, kind: &str, input: &Value) -> Result<(), Response> {
        let (decision, label) = (text(&input["decision"]), text(&input["reviewer_label"]).trim());
        ensure(
            kind != "submit" || ["approved", "changes_requested"].contains(&decision),
            422,
            "invalid_review_decision",
        )?;
        ensure(kind != "submit" || is_line(label, 200), 422, "invalid_reviewer_label")?;
        check_markdown(&input["note"], "invalid_note")?;
        let (pair, pull_request) = (self.current_pair(at, input)?, &mut self.pull_requests[at]);
        let mut record = match kind {
            "request" => review(&pair, "pending", "review_request"),
            "skip" => review(&pair, "skipped", "explicit_skip"),
            _ => review(&pair, decision, "supplied_external_tool"),
        };
        if kind == "submit" {
            record.1["reviewer_label"] = label.into();
        }
        if let Some(note) = input.get("note") {
            let earlier = pull_request.view["review_notes"].as_array().cloned().unwrap_or_default();
            pull_request.view["review_notes"] = [json!({"decision": decision, "reviewer_label": label, "note": note})]
                .into_iter()
                .chain(earlier)
                .take(5)
                .collect();
        }
        pull_request.reviews.push(record);
        pull_request.recorded.push(pair);
        Ok(())
    }

    /// The mode and the resulting commit, unless they conflict.
    fn try_merge(&self, [source, target]: &Pair) -> Option<(&'static str, String)> {
        match self.git(&["merge-base", source, target])? {
            base if base == *source => Some(("up_to_date", target.clone())),
            base if base == *target => Some(("fast_forward", source.clone())),
            _ => Some((
                "merge_commit",
                self.git(&[
                    "commit-tree",
                    &self.git(&["merge-tree", "--write-tree", target, source])?,
                    "-p",
                    target,
                    "-p",
                    source,
                    "-m",
                    "Merge",
                ])?,
            )),
        }
    }

    fn merge(&mut self, at: usize, input: &Value) -> Result<(), Response> {
        let pair = self.current_pair(at, input)?;
        let (mode, oid) = self.try_merge(&pair).ok_or_else(|| Response::error(409, "merge_conflict"))?;
        ensure(
            self.git(&["update-ref", &format!("refs/heads/{}", self.pull_requests[at].branches[1]), &oid, &pair[1]])
                .is_some(),
            409,
            "git_update_failed",
        )?;
        let PullRequest { view, recorded, .. } = &mut self.pull_requests[at];
        view["merge"] = json!({"mode": mode, "oid": oid, "receipt_ref": format!("refs/owngit/pull-requests/{}/merge-receipt", at + 1), "merged_at": now()});
        view["state"] = "merged".into();
        recorded.push(pair);
        Ok(())
    }

    fn edit(&mut self, at: usize, input: &Value) -> Result<(), Response> {
        let view = &mut self.pull_requests[at].view;
        let revision = input["edit_revision"].as_u64().ok_or_else(|| Response::error(422, "invalid_edit_revision"))?;
        ensure(input.get("title").or(input.get("body")).is_some(), 422, "invalid_edit")?;
        ensure(input.get("title").is_none_or(|title| is_line(text(title), 500)), 422, "invalid_title")?;
        check_markdown(&input["body"], "invalid_body")?;
        if view["edit_revision"] != revision {
            return Err(Response::detailed(409, "stale_edit", json!({"current_edit_revision": view["edit_revision"]})));
        }
        for (key, value) in ["title", "body"].into_iter().filter_map(|key| Some((key, input.get(key)?))) {
            if std::mem::replace(&mut view[key], value.clone()) != *value {
                view["edit_revision"] = (revision + 1).into();
            }
        }
        Ok(())
    }

    fn sides(&self, at: usize, [source, target]: &Pair) -> Value {
        let PullRequest { view, branches, .. } = &self.pull_requests[at];
        json!({"repository": view["repository"], "number": view["number"], "source": {"branch": branches[0], "oid": source}, "target": {"branch": branches[1], "oid": target}})
    }

    fn mergeability(&self, at: usize, query: &Value) -> Answer {
        ensure(self.pull_requests[at].view["state"] == "open", 409, "pull_request_not_open")?;
        let heads = self.heads(&self.pull_requests[at].branches)?;
        let (mut answer, is_stale) = (self.sides(at, &heads), query != &json!({}) && given_pair(query)? != heads);
        answer["status"] =
            if is_stale { "stale" } else { self.try_merge(&heads).map_or("conflict", |_| "clean") }.into();
        Ok(answer)
    }

    fn diff(&self, at: usize, query: &Value) -> Answer {
        let PullRequest { view, branches, recorded, .. } = &self.pull_requests[at];
        let current =
            if view["state"] == "merged" { Ok(recorded.last().unwrap().clone()) } else { self.heads(branches) };
        let (known, pair) =
            (current.as_ref().ok().cloned(), if query == &json!({}) { current? } else { given_pair(query)? });
        let has_moved = known.as_ref() != Some(&pair);
        ensure(!has_moved || recorded.contains(&pair), 422, "revision_not_recorded")?;
        let (mut answer, base) = (self.sides(at, &pair), self.git(&["merge-base", &pair[0], &pair[1]]));
        let diff = |format: &str| {
            base.as_ref()
                .and_then(|base| self.git(&["diff", "--no-renames", format, base, &pair[0]]))
                .unwrap_or_default()
        };
        let (counts, statuses) = (diff("--numstat"), diff("--name-status"));
        let files = counts.lines().zip(statuses.lines()).map(|(counts, status)| {
            let (fields, status) = (Vec::from_iter(counts.split('\t')), ["modified", "added", "deleted"]["MAD".find(&status[..1]).unwrap_or_default()]);
            let count = |field: usize| fields[field].parse::<u64>().unwrap_or_default();
            json!({"path": fields[2], "status": status, "additions": count(0), "deletions": count(1), "binary": fields[0] == "-"})
        });
        (answer["state"], answer["moved"], answer["files"]) =
            (view["state"].clone(), has_moved.into(), files.collect());
        (answer["incomplete"], answer["truncated"]) = (false.into(), false.into());
        answer["patch"] =
            diff("--patch").split_terminator('\n').flat_map(|line| [line, "\n"]).collect::<String>().into();
        answer[if base.is_some() { "merge_base" } else { "unavailable" }] =
            base.as_deref().unwrap_or("no_merge_base").into();
        if has_moved {
            let shown = self.show(at);
            answer["current"] = json!({"source": shown["source"], "target": shown["target"]});
        }
        Ok(answer)
    }
}
