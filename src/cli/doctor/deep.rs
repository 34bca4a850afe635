//! `onputer doctor --deep`: the real tools, tried in each root.

use std::env;
use std::path::Path;

use onputer_base::platform;
use onputer_process::{Sandbox, SandboxPurpose};
use onputer_tools::config::Config;
use onputer_workspace::nearly_canonical;

use super::report::Report;
use super::{commands, files, scratch_workspace};
use crate::cli::cancel_on_signal;

pub fn system() -> String {
    let code_page = platform::console_code_page().map(|number| format!(", code page {number}")).unwrap_or_default();
    format!("onputer {} on {} {}{code_page}", env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH)
}

pub fn try_the_tools(report: &mut Report, config: &Config, sandbox: &Sandbox) {
    // Ctrl+C would otherwise leave the scratch folder in the owner's project.
    let interrupted = cancel_on_signal().unwrap_or_default();
    let temporary = env::temp_dir();
    let places: Vec<&Path> = if config.read_only {
        report
            .note("tools", "the config is read-only, so they are tried in the temporary folder, and not in the roots");
        vec![&temporary]
    } else {
        // A root that is away has been reported already.
        config.root_paths().filter(|root| root.is_dir()).collect()
    };
    for root in places {
        say!();
        report.note("tools", &format!("in a scratch folder of {}", root.display()));
        let outcome = scratch_workspace::with(root, config, |scratch| {
            files::try_all(report, scratch);
            if !config.allow_commands {
                return report.note("commands", "they are off");
            }
            // A root may be unfit for the sandbox, though a folder inside it is not.
            let confinable = sandbox.confine(&nearly_canonical(root), SandboxPurpose::Reading).map(drop);
            let confinable = if config.read_only { sandbox.check() } else { confinable };
            commands::try_all(report, scratch, config.default_shell, confinable, &interrupted);
        });
        if let Err(problem) = outcome {
            report.fail("scratch", &problem);
        }
        if interrupted.is_cancelled() {
            report.fail("tools", "the trial was interrupted");
            return;
        }
    }
}
