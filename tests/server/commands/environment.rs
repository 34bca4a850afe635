//! What commands get when a client has passed on only a few variables.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use onputer_testkit::*;

/// Makes one call through `onputer stdio`, and gives its result once the server has ended.
fn call_over_stdio(files: &Sandbox, mut onputer: Command, access: &str, tool: &str, arguments: Value) -> Value {
    onputer.args(["stdio", "--json", "--access", access]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut client = onputer.spawn().unwrap();
    let params = json!({"name": tool, "arguments": arguments});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    writeln!(client.stdin.as_mut().unwrap(), "{request}").unwrap();
    let mut line = String::new();
    BufReader::new(client.stdout.take().unwrap()).read_line(&mut line).unwrap();
    client.wait().unwrap();
    let lock = std::fs::File::open(files.history().join(".lock")).unwrap();
    wait_until("the server has ended", || lock.try_lock().is_ok());
    let answer: Value = serde_json::from_str(&line).unwrap();
    serde_json::from_str(text(&answer["result"]["content"][0]["text"])).unwrap_or_else(|_| panic!("{answer}"))
}

fn output_over_stdio(files: &Sandbox, onputer: Command, command: &str) -> String {
    let ran = call_over_stdio(files, onputer, "full", "run_command", shell(command, command));
    text(&ran["output"]).to_owned()
}

#[cfg(windows)]
mod windows {
    use super::*;

    /// cmd makes up `PATHEXT` and `ComSpec` for itself, but none of these. Wine gives `ProgramData` wrongly.
    const NAMES: [&str; 4] = ["windir", "OS", "NUMBER_OF_PROCESSORS", "PROCESSOR_LEVEL"];

    fn echo() -> String {
        format!("echo %{}%", NAMES.join("%,%"))
    }

    fn users_values() -> String {
        NAMES.map(|name| std::env::var(name).unwrap()).join(",") + "\r\n"
    }

    #[test]
    fn a_stdio_clients_command_gets_the_users_variables() {
        let files = Sandbox::new();
        assert_eq!(output_over_stdio(&files, files.onputer_under_sdk(), &echo()), users_values());
    }

    #[test]
    fn a_client_that_passes_what_windows_needs_still_has_the_rest_added() {
        let files = Sandbox::new();
        let mut onputer = files.onputer_under_sdk();
        onputer.envs(["PATHEXT", "windir", "ComSpec"].map(|name| (name, std::env::var(name).unwrap())));
        assert_eq!(output_over_stdio(&files, onputer, &echo()), users_values());
    }

    #[test]
    fn a_server_that_got_twelve_variables_gives_a_command_the_rest() {
        let files = Sandbox::new();
        let server = Server::launch(&files, &mut files.onputer_under_sdk());
        assert_eq!(server.call("run_command", shell("", &echo()))["output"], users_values());
    }

    #[test]
    fn a_variable_that_the_client_passed_wins() {
        let files = Sandbox::new();
        let server = Server::launch(&files, files.onputer_under_sdk().env("os", "chosen"));
        assert_eq!(server.call("run_command", shell("", "echo %OS%"))["output"], "chosen\r\n");
    }
}

#[cfg(unix)]
mod unix {
    use super::*;

    /// The binary as a desktop app starts it, for a user of bash who has this profile.
    fn under_app(files: &Sandbox, profile: &str) -> Command {
        files.write("../.bash_profile", profile);
        let mut onputer = files.onputer_under_sdk();
        onputer.env("SHELL", "/bin/bash").env("PATH", "/usr/bin:/bin").env("XDG_RUNTIME_DIR", &files.home);
        onputer
    }

    #[test]
    fn a_command_finds_the_desktop_sessions_ssh_agent() {
        let files = Sandbox::new();
        let systemctl = r#"test "$*" = '--user show-environment --output=json' && echo '{"SSH_AUTH_SOCK":"/agent"}'"#;
        let launchctl = r#"test "$*" = 'getenv SSH_AUTH_SOCK' && echo /agent"#;
        files.write("../tools/systemctl", format!("#!/bin/sh\n{systemctl}\n"));
        files.write("../tools/launchctl", format!("#!/bin/sh\n{launchctl}\n"));
        files.sh("chmod +x ../tools/*");
        // The second profile stands for one that starts an agent, which ends with its shell.
        for profile in ["", "export SSH_AUTH_SOCK=~/ended SSH_AGENT_PID=1"] {
            let mut onputer = under_app(&files, profile);
            onputer.env("PATH", format!("{}/tools:/usr/bin:/bin", files.home.display()));
            assert_eq!(output_over_stdio(&files, onputer, "echo $SSH_AUTH_SOCK $SSH_AGENT_PID"), "/agent\n");
        }
    }

    #[test]
    fn a_command_gets_what_the_profile_sets_whatever_that_prints() {
        let files = Sandbox::new();
        let onputer = under_app(&files, "echo Welcome; [[ $- = *i* ]] && export GREETING='안녕\na=b'");
        assert_eq!(output_over_stdio(&files, onputer, "echo \"$GREETING\""), "안녕\na=b\n");
    }

    #[test]
    fn a_variable_that_the_client_passed_wins() {
        let files = Sandbox::new();
        let mut onputer = under_app(&files, "export STAGE=profile OTHER=profile");
        onputer.env("STAGE", "client");
        assert_eq!(output_over_stdio(&files, onputer, "echo $STAGE $OTHER"), "client profile\n");
    }

    #[test]
    fn the_server_finds_its_own_programs_on_the_profiles_path() {
        let files = Sandbox::new();
        files.write("../tools/zsh", "#!/bin/sh\necho installed by the user\n");
        files.sh("chmod +x ../tools/zsh");
        let onputer = under_app(&files, "PATH=~/tools:$PATH");
        let ran =
            call_over_stdio(&files, onputer, "full", "run_command", with(shell("x", ""), json!({"shell": "zsh"})));
        assert_eq!(ran["output"], "installed by the user\n");
    }

    #[test]
    fn a_profile_that_never_returns_when_interactive_still_counts() {
        let files = Sandbox::new();
        let onputer = under_app(&files, "export STAGE=profile; [[ $- = *i* ]] && exec true");
        assert_eq!(output_over_stdio(&files, onputer, "echo $STAGE"), "profile\n");
    }

    #[test]
    fn a_broken_profile_leaves_the_clients_variables() {
        let files = Sandbox::new();
        assert_eq!(output_over_stdio(&files, under_app(&files, "exit 1"), "echo $PATH"), "/usr/bin:/bin\n");
    }

    #[test]
    fn the_profile_runs_no_program_from_a_workspace() {
        let files = Sandbox::new();
        files.write("bin/uname", "#!/bin/sh\necho planted\n");
        files.sh("chmod +x bin/uname");
        let mut onputer = under_app(&files, "export SYSTEM=$(uname)");
        // Bash's profile for the whole system would replace the PATH that is under test.
        files.write("../shell", "#!/bin/bash\n. ~/.bash_profile; eval \"${@: -1}\"\n");
        files.sh("chmod +x ../shell");
        onputer
            .env("SHELL", files.home.join("shell"))
            .env("PATH", format!("{}/bin:/usr/bin:/bin", files.root.display()));
        let system = if cfg!(target_os = "macos") { "Darwin\n" } else { "Linux\n" };
        assert_eq!(output_over_stdio(&files, onputer, "echo $SYSTEM"), system);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn the_sandbox_hides_the_profiles_variables() {
        require!(crate::sandbox::has_bubblewrap(), "bubblewrap");
        let files = Sandbox::new();
        let onputer = under_app(&files, "export PRIVATE=profile TZ=Asia/Seoul");
        let ran = call_over_stdio(&files, onputer, "guarded", "run_command", shell("echo $PRIVATE,$TZ", ""));
        assert_eq!(pick(&ran, &["sandboxed", "output"]), json!([true, ",Asia/Seoul\n"]));
    }
}
