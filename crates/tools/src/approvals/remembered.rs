//! `approvals.json`: the owner's answers that last. A withdrawal holds from the next call.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_base::process_status::AllowedBy;
use onputer_process::CommandPart;
use onputer_process::network::Host;
use serde::{Deserialize, Serialize};

use super::rules::{self, Rule};
use super::{Action, Question, Topic};
use crate::connections::Grant;
use crate::state_file::{Content, StateError, StateFile};

pub const MAX_REMEMBERED: usize = 500;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    /// The id of the request that was answered.
    pub id: String,
    /// The action, masked and shortened. Only its connection and its workspace bear on what is covered.
    #[serde(flatten)]
    pub action: Action,
    pub allowed_at: Timestamp,
    #[serde(flatten)]
    pub scope: Scope,
}

/// What an answer covers. Version 1 of the file has only calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scope {
    Call {
        hash: ContentHash,
    },
    Rules {
        rules: Vec<Rule>,
    },
    Hosts {
        hosts: Vec<Host>,
    },
    Trust {
        until: Timestamp,
        /// The revision of the connection's grant. A change of the grant ends the trust.
        revision: usize,
        only_hosts: bool,
    },
}

/// Why a question needs no new answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    /// The owner has seen this very call, or these hosts.
    Named,
    Unseen(AllowedBy),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub remembered: Vec<Remembered>,
}

impl Remembered {
    /// Trust that seems to have been given in the future has ended too, so that setting the clock back does not extend it.
    fn holds(&self, grants_revision: usize, now: Timestamp) -> bool {
        match self.scope {
            Scope::Trust { until, revision, .. } => {
                revision == grants_revision && (self.allowed_at..until).contains(&now)
            }
            Scope::Call { .. } | Scope::Rules { .. } | Scope::Hosts { .. } => true,
        }
    }

    fn is_in_force(&self, grants: &[Grant], now: Timestamp) -> bool {
        grants.iter().any(|grant| grant.id == self.action.connection.id && self.holds(grant.revision, now))
    }

    pub fn is_of(&self, connection_id: &str, workspace: &Path) -> bool {
        self.action.connection.id == connection_id && self.action.workspace == workspace
    }

    pub fn is_trust(&self) -> bool {
        matches!(self.scope, Scope::Trust { .. })
    }

    /// What it covers, for the owner. `None` if that is the action alone.
    pub fn summary(&self) -> Option<Phrase> {
        let phrase = match &self.scope {
            Scope::Call { .. } => return None,
            Scope::Rules { rules } => Phrase::new("lasting-rules")
                .with("prefixes", Vec::from_iter(rules.iter().map(Rule::text)).join(", "))
                .around("warning", rules::warning(rules, &self.action.workspace)),
            Scope::Hosts { hosts } => Phrase::new("lasting-hosts").with("hosts", listed(hosts)),
            Scope::Trust { until, only_hosts, .. } => {
                let end = TimeZone::system().to_datetime(*until).strftime("%H:%M");
                Phrase::new(if *only_hosts { "lasting-trust-for-hosts" } else { "lasting-trust" }).with("time", end)
            }
        };
        Some(phrase.with("name", &self.action.connection.name).with("workspace", self.action.workspace.display()))
    }
}

pub fn listed(hosts: &[Host]) -> String {
    Vec::from_iter(hosts.iter().map(Host::to_string)).join(", ")
}

impl Stored {
    pub(super) fn coverage(&self, question: &Question, now: Timestamp) -> Option<Coverage> {
        let Question { action, identity, hosts, topic, .. } = question;
        let is_trusted = self.scopes(action, identity.revision, now).any(|scope| match (scope, topic) {
            (Scope::Trust { only_hosts, .. }, Topic::Call) => !only_hosts,
            (Scope::Trust { .. }, Topic::Hosts) => true,
            _ => false,
        });
        let is_named = match topic {
            Topic::Call => {
                let is_this_call =
                    |scope: &Scope| matches!(scope, Scope::Call { hash } if identity.lasting.contains(hash));
                self.remembered.iter().any(|known| is_this_call(&known.scope))
            }
            Topic::Hosts => {
                let allowed = self.hosts(&action.connection.id, &action.workspace);
                hosts.iter().all(|host| host.is_among(&allowed))
            }
            Topic::UndoGaps => false,
        };
        if is_named {
            Some(Coverage::Named)
        } else if is_trusted {
            Some(Coverage::Unseen(AllowedBy::Trust))
        } else if !identity.parts.is_empty() && self.parts_without_rule(question).is_empty() {
            Some(Coverage::Unseen(AllowedBy::Rule))
        } else {
            None
        }
    }

    pub fn parts_without_rule<'a>(&self, question: &'a Question) -> Vec<&'a CommandPart> {
        let rules = self.rules(&question.action);
        question.identity.parts.iter().filter(|part| !rules.iter().any(|rule| rule.covers(part))).collect()
    }

    /// The rules of the action's connection in its workspace.
    pub fn rules(&self, action: &Action) -> Vec<&Rule> {
        let mut all = Vec::new();
        for known in self.remembered.iter().filter(|known| known.is_of(&action.connection.id, &action.workspace)) {
            if let Scope::Rules { rules } = &known.scope {
                all.extend(rules);
            }
        }
        all
    }

    /// The hosts that a connection's commands may reach from a workspace.
    pub fn hosts(&self, connection_id: &str, workspace: &Path) -> Vec<Host> {
        let mut all = Vec::new();
        for known in self.remembered.iter().filter(|known| known.is_of(connection_id, workspace)) {
            if let Scope::Hosts { hosts } = &known.scope {
                all.extend_from_slice(hosts);
            }
        }
        all
    }

    fn scopes(&self, action: &Action, revision: usize, now: Timestamp) -> impl Iterator<Item = &Scope> {
        let own = self.remembered.iter().filter(|known| known.is_of(&action.connection.id, &action.workspace));
        own.filter(move |known| known.holds(revision, now)).map(|known| &known.scope)
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.remembered.iter().any(|known| known.id == id)
    }
}

impl Content for Stored {
    const FILE_NAME: &'static str = "approvals.json";
    const FORMAT_VERSION: u32 = 2;
    const REMEDY: &'static str = "delete it, and you will be asked again";
}

pub type RememberedApprovals = StateFile<Stored>;

impl RememberedApprovals {
    /// Says whether there was such an approval.
    pub fn withdraw(&self, id: &str) -> Result<bool, StateError> {
        self.update(|stored| stored.remembered.extract_if(.., |known| known.id == id).count() > 0)
    }

    /// Forgets the trust that has ended, and the approvals of the connections that no longer exist.
    pub fn forget_ended(&self, grants: &[Grant]) -> Result<(), StateError> {
        self.update(|stored| stored.remembered.retain(|known| known.is_in_force(grants, Timestamp::now())))
    }

    /// Forgets a connection's approvals. This comes before it is restored, since revoking it has ended them.
    pub fn forget_those_of(&self, connection_id: &str) -> Result<(), StateError> {
        self.update(|stored| stored.remembered.retain(|known| known.action.connection.id != connection_id))
    }

    /// Oldest first.
    pub fn in_force(&self, grants: &[Grant]) -> Result<Vec<Remembered>, StateError> {
        let mut remembered = self.read()?.remembered;
        remembered.retain(|known| known.is_in_force(grants, Timestamp::now()));
        Ok(remembered)
    }
}
