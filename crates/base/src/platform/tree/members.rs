//! Finding the processes of a tree in the system's table, whatever group or session they have moved to.

use std::collections::HashMap;

use rustix::process::{Pid, Signal, kill_process};

use super::Member;

/// On a system that does not hand an orphan to its keeper, this variable tells which tree the orphan belongs to.
pub const MARK_VARIABLE: &str = "PROCESS_TREE_ID";
pub const KEEPER_ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");

/// What a tree is known by. The number of a process or a session is given only while it cannot have passed to a
/// stranger.
pub struct TreeIdentity<'a> {
    pub keeper: Option<u32>,
    pub session: Option<u32>,
    pub mark: &'a str,
}

struct Row {
    member: Member,
    parent: u32,
    session: u32,
    has_mark: bool,
    is_zombie: bool,
}

impl TreeIdentity<'_> {
    /// Parents come before their children. The keeper is not among them.
    pub fn members(&self) -> Vec<Member> {
        self.members_in(table(self.mark))
    }

    /// Says whether there was any process to signal.
    pub fn signal(&self, signals: &[Signal]) -> bool {
        let members = self.members();
        for pid in members.iter().filter_map(|member| Pid::from_raw(member.pid.try_into().ok()?)) {
            for signal in signals {
                // The process may have ended since, or belong to another user. One that stays is named later.
                let _ = kill_process(pid, *signal);
            }
        }
        !members.is_empty()
    }

    fn members_in(&self, table: Vec<Row>) -> Vec<Member> {
        let mut found = Vec::new();
        let mut others: HashMap<u32, Vec<Row>> = HashMap::new();
        for row in table.into_iter().filter(|row| Some(row.member.pid) != self.keeper) {
            if Some(row.parent) == self.keeper || Some(row.session) == self.session || row.has_mark {
                found.push(row);
            } else {
                others.entry(row.parent).or_default().push(row);
            }
        }
        let mut next = 0;
        while let Some(row) = found.get(next) {
            found.extend(others.remove(&row.member.pid).unwrap_or_default());
            next += 1;
        }
        found.into_iter().filter(|row| !row.is_zombie).map(|row| row.member).collect()
    }
}

/// These signals ask a program to end. One that has been suspended can do so only once it runs again.
pub const POLITE_SIGNALS: &[Signal] = &[Signal::TERM, Signal::CONT];

#[cfg(target_os = "linux")]
fn table(_: &str) -> Vec<Row> {
    let Ok(entries) = std::fs::read_dir("/proc") else { return Vec::new() };
    let row = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        parse_stat(pid, &String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?))
    };
    entries.flatten().filter_map(row).collect()
}

/// The line is "pid (name) state parent group session ...", and the name may hold anything.
#[cfg(target_os = "linux")]
fn parse_stat(pid: u32, stat: &str) -> Option<Row> {
    const THREADS_FIELD: usize = 17;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<_> = rest.split_whitespace().collect();
    let [state, parent, _group, session, ..] = fields[..] else { return None };
    Some(Row {
        member: Member { pid, name: name.to_owned() },
        parent: parent.parse().ok()?,
        session: session.parse().ok()?,
        has_mark: false,
        // A process whose first thread has ended looks like a zombie while its other threads go on.
        is_zombie: state == "Z" && fields.get(THREADS_FIELD).is_none_or(|threads| *threads == "1"),
    })
}

/// macOS hides the environment of its own programs, so those are found by their session or their parent.
#[cfg(not(target_os = "linux"))]
fn table(mark: &str) -> Vec<Row> {
    use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    let mark = format!("{MARK_VARIABLE}={mark}");
    let Ok(mut system) = System::new() else { return Vec::new() };
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let row = |process: &sysinfo::Process| Row {
        member: Member { pid: process.pid().as_u32(), name: process.name().to_string_lossy().into_owned() },
        parent: process.parent().map_or(0, |parent| parent.as_u32()),
        session: process.session_id().map_or(0, |session| session.as_u32()),
        has_mark: process.environ().iter().any(|variable| *variable == *mark),
        is_zombie: process.status() == ProcessStatus::Zombie,
    };
    system.processes().values().map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(pid: u32, parent: u32, session: u32) -> Row {
        Row { member: Member { pid, name: String::new() }, parent, session, has_mark: false, is_zombie: false }
    }

    #[test]
    fn orphans_are_found_by_session_or_mark_with_their_children() {
        let table = vec![
            row(10, 1, 10),
            Row { is_zombie: true, ..row(11, 10, 11) },
            row(12, 1, 11),
            row(14, 13, 14),
            Row { has_mark: true, ..row(13, 1, 13) },
            row(20, 1, 20),
            row(21, 20, 20),
        ];
        let members = TreeIdentity { keeper: Some(10), session: Some(11), mark: "" }.members_in(table);
        assert_eq!(members.iter().map(|member| member.pid).collect::<Vec<_>>(), [12, 13, 14]);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_name_cannot_pass_for_other_fields() {
        let row = parse_stat(7, "7 (a) Z 1 1 1 (b) S 5 6 4 0").unwrap();
        assert_eq!((&*row.member.name, row.parent, row.session, row.is_zombie), ("a) Z 1 1 1 (b", 5, 4, false));
    }
}
