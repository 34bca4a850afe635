//! Text files under Windows PowerShell 5.1, for which PowerShell 7 stands in.

use onputer_testkit::*;

/// Runs PowerShell 7 with the version and the default encodings that Microsoft documents for 5.1. Latin-1 stands for
/// the system's code page.
const STAND_IN: &str = r#"#!/bin/bash
PATH=${PATH#*:}
exec pwsh "${@:1:$#-1}" '$PSVersionTable.PSVersion = [version]"5.1"
    $PSDefaultParameterValues["Export-Csv:Encoding"] = "ascii"
    $PSDefaultParameterValues["*-Content:Encoding"] = "latin1"
    $PSDefaultParameterValues["Out-File:Encoding"] = "unicode"
'"${@: -1}"
"#;

fn server() -> Server {
    let files = Sandbox::new();
    files.write("../bin/pwsh", STAND_IN);
    files.sh("chmod +x ../bin/pwsh");
    let path = format!("{}/bin:{}", files.home.display(), std::env::var("PATH").unwrap());
    Server::launch(&files, files.onputer().env("PATH", path))
}

#[test]
fn each_cmdlet_that_writes_text_keeps_hangul() {
    require!(has_program("pwsh"), "PowerShell 7 (pwsh)");
    let server = server();
    let command = "[pscustomobject]@{이름='한글'} | Export-Csv table; Set-Content set 한글; '한글' | Out-File out
        (Import-Csv table).이름; $PSVersionTable.PSVersion.Major";
    let ran = server.call("run_command", json!({"command": command, "shell": "pwsh", "wait_seconds": 45}));
    assert_eq!(ran["output"], "한글\n5\n");
    let written = ["table", "set", "out"].map(|path| server.files.text(path));
    assert_eq!(written, ["\"이름\"\n\"한글\"\n", "한글\n", "한글\n"]);
}
