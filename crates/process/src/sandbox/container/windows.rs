//! The calls into Microsoft's `mxc-sdk`. Its documented entry point may fall back to editing access lists, so the one
//! runner that never does is used directly.

use std::ffi::OsString;
use std::{env, io};

use mxc_sdk::mxc_common::logger::{Logger, Mode};
use mxc_sdk::mxc_common::models::{
    BaseProcessUiConfig, ClipboardPolicy, ContainerPolicy, ExecutionRequest, FallbackPolicy, NetworkAction,
    NetworkEgressPolicy, NetworkIngressPolicy, UiPolicy,
};
use mxc_sdk::mxc_common::sandbox_process::{SandboxBackend, StdioMode};
use mxc_sdk::process_container_common::base_container_runner::BaseContainerRunner;
use onputer_base::platform;
use windows_registry::{CURRENT_USER, LOCAL_MACHINE};

#[cfg(debug_assertions)]
use super::pretence;
use super::{POLICY_PREFIX, Policy, policy_in};
use crate::Unavailable;

/// The build of Windows, such as `26100.9168`, if it has all that a policy needs.
pub fn windows_build() -> Result<String, Unavailable> {
    let build = installed_build().unwrap_or_else(|_| "unknown".to_owned());
    #[cfg(debug_assertions)]
    if pretence::is_on() {
        return Ok(build);
    }
    if BaseContainerRunner::supports_native_denied_paths() && BaseContainerRunner::supports_enumerate_paths() {
        Ok(build)
    } else {
        Err(Unavailable::OldWindows(build))
    }
}

fn installed_build() -> windows_registry::Result<String> {
    let version = LOCAL_MACHINE.open(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion")?;
    Ok(format!("{}.{}", version.get_string("CurrentBuildNumber")?, version.get_u32("UBR").unwrap_or(0)))
}

#[cfg(debug_assertions)]
pub use pretence::is_trial_skipped;

#[cfg(not(debug_assertions))]
pub fn is_trial_skipped() -> bool {
    false
}

/// The variables that the registry keeps for this user and for the computer, as far as this process may read them.
pub fn stored_variables() -> Vec<(String, String)> {
    let of_computer = LOCAL_MACHINE.open(r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment");
    let mut variables = Vec::new();
    for key in [CURRENT_USER.open("Environment"), of_computer].into_iter().flatten() {
        let values = key.values().into_iter().flatten();
        variables.extend(values.filter_map(|(name, value)| Some((name, String::try_from(value).ok()?))));
    }
    variables
}

/// Runs the program that follows the helper's flag, and gives its exit code.
pub fn run_as_helper(mut arguments: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let unquoted = arguments.next().and_then(|text| text.into_string().ok()).filter(|text| !text.is_empty());
    let program = arguments.next().ok_or(io::ErrorKind::InvalidInput)?;
    let arguments: Vec<_> = arguments.collect();
    let policy = policy_in(|name| env::var(name).ok())?;
    platform::outlast_interrupts()?;
    #[cfg(debug_assertions)]
    if pretence::is_on() {
        return pretence::run_unconfined(&program, &arguments, unquoted.as_deref());
    }
    let request = ExecutionRequest {
        script_code: platform::command_line(&program, &arguments, unquoted.as_deref()),
        working_directory: env::current_dir()?.to_string_lossy().into_owned(),
        env: Some(variables_for_the_program()),
        policy: container_policy(policy),
        ..ExecutionRequest::default()
    };
    let started = BaseContainerRunner::new().spawn(&request, &mut Logger::new(Mode::Buffer), StdioMode::Inherit);
    started.map_err(|refusal| io::Error::other(refusal.error_message))?.wait()
}

/// The server has given the helper only those that a confined program may have, and the policy.
fn variables_for_the_program() -> Vec<String> {
    let variables = env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    variables.filter(|variable| !variable.starts_with(POLICY_PREFIX)).collect()
}

pub(super) fn container_policy(policy: Policy) -> ContainerPolicy {
    ContainerPolicy {
        readwrite_paths: Vec::from_iter(policy.writable),
        readonly_paths: Vec::from_iter(policy.readable),
        denied_paths: Vec::from_iter(policy.denied),
        enumerate_paths: Vec::from_iter(policy.listable),
        // PowerShell and .NET read their settings from the registry.
        capabilities: vec!["registryRead".to_owned()],
        fallback: FallbackPolicy { allow_dacl_mutation: false },
        // Reaching our proxy would take `host_loopback`, which opens every port of this computer, the console's too.
        network_egress: Some(NetworkEgressPolicy { default: NetworkAction::Deny, allow: Vec::new(), deny: Vec::new() }),
        network_ingress: Some(NetworkIngressPolicy {
            default: NetworkAction::Deny,
            host_loopback: NetworkAction::Deny,
        }),
        // PowerShell does not start without the window system. The clipboard and the keyboard stay out of reach.
        ui: UiPolicy { disable: false, clipboard: ClipboardPolicy::None, injection: false },
        base_process_ui: BaseProcessUiConfig { isolation: "desktop".to_owned(), ..BaseProcessUiConfig::default() },
        ..ContainerPolicy::default()
    }
}
