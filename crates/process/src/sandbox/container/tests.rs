//! Policies for real folders, judged by what Microsoft's `docs/schema.md` says that each list means.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use mxc_sdk::mxc_common::models::{ClipboardPolicy, NetworkAction};
use onputer_base::redact::Redactor;
use tempfile::TempDir;

use super::*;
use crate::git::PrivateHistory;
use crate::sandbox::plan::{ViewBuilder, ViewRequest};
use crate::sandbox::{SandboxPurpose, SandboxRules, Unavailable, toolchains};
use crate::{Program, Programs, Sandbox, Shell};
use Right::{List, Nothing, Read, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Right {
    Nothing,
    List,
    Read,
    Write,
}

/// A denied path cannot be used at all. A grant holds for a folder and all below it, except at the top of a drive.
/// Where grants nest, the inner one decides, and what has none is out of reach.
fn right(policy: &Policy, path: &Path) -> Right {
    let names = |list: &BTreeSet<String>, path: &Path| list.iter().any(|entry| Path::new(entry) == path);
    if path.ancestors().any(|above| names(&policy.denied, above)) {
        return Nothing;
    }
    for above in path.ancestors().filter(|above| *above == path || above.parent().is_some()) {
        for (list, right) in [(&policy.listable, List), (&policy.readable, Read), (&policy.writable, Write)] {
            if names(list, above) {
                return right;
            }
        }
    }
    Nothing
}

/// A profile with the workspace `문서\work` in it.
struct Profile {
    _folder: TempDir,
    home: PathBuf,
    root: PathBuf,
    rules: SandboxRules,
}

impl Profile {
    fn with(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap();
        let root = home.join(r"문서\work");
        fs::create_dir_all(&root).unwrap();
        for file in files {
            fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
            fs::write(home.join(file), "x").unwrap();
        }
        let rules = SandboxRules {
            is_enabled: true,
            default_shell: Shell::Default,
            home: Some(home.clone()),
            roots: vec![root.clone()],
            own: Vec::new(),
            own_files: Vec::new(),
            read: Vec::new(),
            write: Vec::new(),
            hosts: Vec::new(),
            own_port: 0,
            own_program: env::current_exe().unwrap(),
            programs: Programs::outside([root.as_path()]),
            redactor: Arc::new(Redactor::new([])),
        };
        Self { _folder: folder, home, root, rules }
    }

    fn view(&self, granted: &[PathBuf]) -> View {
        let purpose = SandboxPurpose::Command { granted, needs_own_program: false, network: None };
        let request = ViewRequest { root: &self.root, purpose, temporary_folder: Some(&self.home.join("temporary")) };
        ViewBuilder::new(&self.rules, &[], &PrivateHistory::default()).view(&request).unwrap()
    }

    #[track_caller]
    fn assert_rights(&self, granted: &[PathBuf], expected: &[(&str, Right)]) {
        let policy = Policy::of(&self.view(granted), &self.root).unwrap();
        let found: Vec<_> = expected.iter().map(|(path, _)| (*path, right(&policy, &self.home.join(path)))).collect();
        assert_eq!(found, expected, "{policy:#?}");
    }
}

#[test]
fn the_workspace_is_written_but_not_its_denied_files_or_its_repository() {
    let profile =
        Profile::with(&[r"문서\work\app\.env", r"문서\work\.git\HEAD", r"문서\일기.txt", r"문서\work\KEY.PEM"]);
    let expected = [
        (r"문서\work\app\new.txt", Write),
        (r"문서\work\app\.env", Nothing),
        (r"문서\work\KEY.PEM", Nothing),
        (r"문서\work\.git\hooks\pre-commit", Read),
        (r"temporary\file", Write),
        ("문서", List),
        (r"문서\일기.txt", List),
    ];
    profile.assert_rights(&[], &expected);
}

#[test]
fn a_nested_workspace_is_denied_unless_it_was_granted_and_our_own_folder_always_is_in_any_spelling() {
    let mut profile = Profile::with(&[r"문서\work\inner\file", r"문서\work\state\config.json"]);
    let inner = profile.root.join("inner");
    profile.rules.roots.push(inner.clone());
    profile.rules.own.push(profile.root.join("state").to_str().unwrap().to_uppercase().into());
    let own = (r"문서\work\state\config.json", Nothing);
    profile.assert_rights(&[], &[(r"문서\work\inner\file", Nothing), own]);
    profile.assert_rights(&[inner], &[(r"문서\work\inner\file", Write), own]);
}

#[test]
fn a_workspace_inside_another_does_not_get_the_outer_one_and_is_not_denied_with_it() {
    let mut profile = Profile::with(&[r"문서\plan.txt"]);
    profile.rules.roots.push(profile.home.join("문서"));
    profile.assert_rights(&[], &[(r"문서\work\file", Write), (r"문서\plan.txt", List)]);

    // Now the outer one needs a denial, which would cover the inner one too.
    profile.rules.home = None;
    profile.rules.read.push(profile.home.clone());
    assert_eq!(Policy::of(&profile.view(&[]), &profile.root), None);
}

#[test]
fn a_toolchain_in_the_profile_is_read_without_its_credentials_and_so_is_the_system() {
    let python = r"AppData\Local\Programs\Python\Python313\python.exe";
    let (cargo, token, other) = (r".cargo\bin\cargo.exe", r".cargo\credentials.toml", r"AppData\Local\Mail\inbox");
    let profile = Profile::with(&[python, cargo, token, other]);
    let cmd = dunce::canonicalize(env::var("ComSpec").unwrap()).unwrap();
    let expected = [(python, Read), (cargo, Read), (token, Nothing), (other, List), (cmd.to_str().unwrap(), Read)];
    profile.assert_rights(&[], &expected);
}

#[test]
fn a_launcher_on_the_path_brings_what_it_starts() {
    let profile = Profile::with(&[r"Git\cmd\git.exe", r"other\cmd\tool.exe"]);
    let behind = |folder: &str| toolchains::behind_launchers(&profile.home.join(folder));
    assert!(behind(r"Git\cmd").contains(&profile.home.join(r"Git\mingw64")));
    assert_eq!(behind(r"scoop\shims"), [profile.home.join(r"scoop\apps")]);
    assert!(behind(r"other\cmd").is_empty());
}

#[test]
fn the_top_of_a_drive_is_only_listed_and_cannot_be_a_workspace() {
    let mut view = View::default();
    view.layers.insert(r"D:\work".into(), Access::Write);
    let policy = Policy::of(&view, r"D:\work".as_ref()).unwrap();
    let rights = [r"D:\", r"D:\work\file", r"D:\other"].map(|path| right(&policy, path.as_ref()));
    assert_eq!(rights, [List, Write, Nothing]);

    let mut profile = Profile::with(&[]);
    let drive = profile.home.ancestors().last().unwrap().to_owned();
    profile.rules.write.push(drive.clone());
    assert_eq!(right(&Policy::of(&profile.view(&[]), &profile.root).unwrap(), &drive), List);
    assert!(matches!(profile.rules.check_writable(&drive), Err(Unavailable::WholeDrive)));
    assert!(profile.rules.check_writable(&profile.root).is_ok());
}

#[test]
fn a_workspace_on_a_network_share_is_not_sandboxed() {
    let profile = Profile::with(&[]);
    assert!(matches!(profile.rules.check_writable(&as_share(&profile.root)), Err(Unavailable::UntriedDrive)));
}

fn as_share(path: &Path) -> PathBuf {
    PathBuf::from(format!(r"\\localhost\{}", path.to_str().unwrap().replacen(':', "$", 1)))
}

#[test]
fn no_command_is_sandboxed_that_could_replace_the_helper() {
    let mut profile = Profile::with(&[r"문서\work\tools\onputer.exe", r"bin\onputer.exe"]);
    profile.rules.own_program = profile.root.join(r"TOOLS\onputer.exe");
    assert!(matches!(profile.rules.check_writable(&profile.root), Err(Unavailable::HoldsOwnProgram)));
    profile.rules.own_program = profile.home.join(r"bin\onputer.exe");
    assert!(profile.rules.check_writable(&profile.root).is_ok());
    profile.rules.write.push(profile.home.join("bin"));
    assert!(matches!(profile.rules.check_writable(&profile.root), Err(Unavailable::HoldsOwnProgram)));
}

#[test]
fn the_git_tools_need_no_sandbox_in_a_workspace_that_never_has_one() {
    let mut profile = Profile::with(&[r"문서\work\app\a"]);
    let nested = profile.root.join("app");
    assert!(Sandbox::new(profile.rules.clone()).lets_commands_make_git_in(&nested));
    profile.rules.roots = vec![profile.home.clone()];
    assert!(!Sandbox::new(profile.rules).lets_commands_make_git_in(&nested));
}

#[test]
fn the_folder_of_a_denied_file_cannot_be_moved_while_it_is_held() {
    let profile = Profile::with(&[r"문서\work\a\b\.env", r"문서\work\.git\HEAD", r"문서\work\plain\file"]);
    let moves =
        |name: &str| fs::rename(profile.root.join(name), profile.root.join(name.replace('\\', "") + "2")).is_ok();
    let held = hold_folders(&profile.view(&[])).unwrap();
    assert_eq!([r"a\b", "a", ".git", "plain"].map(moves), [false, false, false, true]);
    fs::write(profile.root.join(r"a\b\new"), "x").unwrap();
    drop(held);
    assert!(moves("a"));
}

#[test]
fn a_folder_that_the_config_makes_writable_cannot_be_moved_with_its_denied_file() {
    let mut profile = Profile::with(&[r"cache\.env"]);
    profile.rules.write.push(profile.home.join("cache"));
    let _held = hold_folders(&profile.view(&[])).unwrap();
    assert!(fs::rename(profile.home.join("cache"), profile.root.join("cache")).is_err());
}

#[test]
fn a_long_policy_reaches_the_helper_whole() {
    let denied = (0..1500).map(|number| format!(r"C:\문서\😀😀😀😀😀😀😀😀\{number}\.env")).collect();
    let policy = Policy { denied, ..Policy::default() };
    let launch = Launch::new(Program::at(env::current_exe().unwrap()).unwrap(), Path::new(r"C:\"));
    let variables = with_policy(launch, &policy).variables;
    assert!(variables.iter().all(|(_, value)| value.to_str().unwrap().encode_utf16().count() < 32_767));
    let value_of = |name: &str| Some(variables.iter().find(|(other, _)| other == name)?.1.to_str()?.to_owned());
    assert_eq!(policy_in(value_of).unwrap(), policy);
    assert!(policy_in(|_| None).is_err());
}

#[test]
fn each_list_goes_to_its_field_with_no_network_no_clipboard_and_no_change_to_an_access_list() {
    let [writable, readable, denied, listable] = ["w", "r", "d", "l"].map(|name| BTreeSet::from([name.to_owned()]));
    let given = system::container_policy(Policy { writable, readable, denied, listable });
    let lists = [given.readwrite_paths, given.readonly_paths, given.denied_paths, given.enumerate_paths];
    assert_eq!(lists.concat(), ["w", "r", "d", "l"]);
    let (egress, ingress) = (given.network_egress.unwrap(), given.network_ingress.unwrap());
    assert_eq!([egress.default, ingress.default, ingress.host_loopback], [NetworkAction::Deny; 3]);
    assert!(egress.allow.is_empty() && !given.fallback.allow_dacl_mutation && !given.ui.injection);
    assert_eq!((given.ui.clipboard, given.capabilities), (ClipboardPolicy::None, vec!["registryRead".to_owned()]));
}
