//! onputer lets a web chat or a local MCP client work on this computer. `docs/internals.md` is the map.

mod cli;
mod console;
mod http;
mod mcp;
mod tunnel;
mod web;

fn main() -> std::process::ExitCode {
    #[cfg(unix)]
    if let Some(exit_code) = onputer_process::run_if_printing_variables() {
        return exit_code;
    }
    onputer_base::platform::run_if_keeper()
        .or_else(onputer_process::run_if_inside_sandbox)
        .or_else(onputer_documents::run_if_reader)
        .unwrap_or_else(cli::run)
}
