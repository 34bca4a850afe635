//! Windows access lists in their text form (SDDL). Nothing here calls Windows, so every system can test it.

use super::Privacy;

/// The system and the Administrators group, who can take any file anyway.
const PRIVILEGED: [&str; 2] = ["SY", "BA"];

struct Descriptor<'a> {
    owner: &'a str,
    flags: &'a str,
    /// The fields of an entry are its type, flags, rights, two object ids and the account.
    entries: Vec<Vec<&'a str>>,
}

fn parse(text: &str) -> Descriptor<'_> {
    let (owner, list) = text.split_once("D:").unwrap_or((text, "NO_ACCESS_CONTROL"));
    let mut parts = list.split('(');
    let flags = parts.next().unwrap_or_default();
    Descriptor {
        owner: owner.trim_start_matches("O:"),
        flags,
        entries: parts.map(|entry| entry.trim_end_matches(')').split(';').collect()).collect(),
    }
}

pub fn user_only(user: &str, is_folder: bool) -> String {
    format!("D:P(A;{};FA;;;{user})", if is_folder { "OICI" } else { "" })
}

pub fn problem(text: &str, user: &str, privacy: Privacy) -> Option<&'static str> {
    let Descriptor { owner, flags, entries } = parse(text);
    let is_harmless = |entry: &Vec<&str>| match (&entry[..], privacy) {
        (["A", _, "FA", _, _, account], Privacy::UserOnly) => *account == user,
        ([kind, _, _, _, _, account], Privacy::NoOtherUser) => {
            *kind == "D" || *account == user || PRIVILEGED.contains(account)
        }
        _ => false,
    };
    if owner != user && owner != "BA" {
        Some("belongs to another account")
    } else if flags.contains("NO_ACCESS_CONTROL") || !entries.iter().all(is_harmless) {
        Some("is open to other accounts")
    } else if privacy == Privacy::UserOnly && !flags.starts_with('P') {
        Some("inherits its folder's permissions")
    } else {
        None
    }
}

/// Whether a new file in the same folder would get another list.
pub fn is_customised(text: &str) -> bool {
    let Descriptor { flags, entries, .. } = parse(text);
    flags.starts_with('P')
        || (flags.contains("AI") && entries.iter().any(|entry| entry.get(1).is_some_and(|flags| !flags.contains("ID"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, is_user_only: bool, has_no_other_user: bool, customised: bool) {
        let verdicts = [Privacy::UserOnly, Privacy::NoOtherUser]
            .map(|privacy| problem(&text.replace("ME", "S-1-5-21-7"), "S-1-5-21-7", privacy).is_none());
        assert_eq!((verdicts, is_customised(text)), ([is_user_only, has_no_other_user], customised));
    }

    #[test]
    fn lists_are_judged_by_who_can_open_the_file() {
        check(&format!("O:ME{}", user_only("ME", false)), true, true, true);
        check("O:BAD:PAI(A;OICI;FA;;;ME)", true, true, true);
        check("O:MED:AI(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;FA;;;ME)", false, true, false);
        check("O:MED:AI(A;ID;FA;;;ME)", false, true, false);
        check("O:MED:AI(A;;FR;;;BU)(A;ID;FA;;;ME)", false, false, true);
        check("O:S-1-5-21-8D:P(A;;FA;;;ME)", false, false, true);
        check("O:MED:NO_ACCESS_CONTROL", false, false, false);
        check("O:ME", false, false, false);
    }
}
