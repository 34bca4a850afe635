//! The desktop's notification of a request, with stand-ins for the programs that show it and that open the browser.
#![cfg(target_os = "linux")]

use onputer_testkit::*;

use crate::approvals::{answer, pending, unconfined};

/// It waits for the file `click`, as the real one waits for the owner. Only an interrupt takes the notification down.
const NOTIFY_SEND: &str = "#!/bin/sh\ntrap 'rm ~/shown; exit' INT\n\
    printf '%s\\n' \"$@\" > ~/shown; echo $$ > ~/pid.new; mv ~/pid.new ~/pid\n\
    until [ -e ~/click ]; do sleep 0.01; done; echo default\n";
const XDG_OPEN: &str = "#!/bin/sh\nprintf %s \"$1\" > ~/opened.new; mv ~/opened.new ~/opened\n";

/// Gives the id of a request, once its notification is shown.
fn notified() -> (Server, String) {
    let files = Sandbox::new();
    files.configure(json!({"notifications": true}));
    files.write_all(&[("../bin/notify-send", NOTIFY_SEND), ("../bin/xdg-open", XDG_OPEN)]);
    files.sh("chmod +x ../bin/*");
    let server =
        Server::launch(&files, files.onputer().env("PATH", format!("{}/bin:/usr/bin:/bin", files.home.display())));
    let id = pending(&server.connect("guarded").0, &unconfined("echo private words"));
    wait_until("it is shown", || files.exists("../pid"));
    (server, id)
}

#[test]
fn a_click_on_the_notification_signs_in_once_and_leads_to_the_request() {
    let (server, id) = notified();
    let shown = server.files.text("../shown");
    assert_has(&shown, &["대화", &id, "/console/approvals"]);
    assert!(!shown.contains("private words") && !shown.contains("code="), "{shown}");
    server.files.write("../click", "");
    wait_until("the browser is opened", || server.files.exists("../opened"));
    let address = server.files.text("../opened");
    let open = || Client::new(&server.origin, "").send("GET", address.strip_prefix(&server.origin).unwrap(), &[], "");
    let signed_in = open();
    assert_eq!((signed_in.status, signed_in.header("location")), (303, "/console/approvals"));
    assert_has(signed_in.header("set-cookie"), &["onputer_console"]);
    assert_eq!(open().status, 401);
}

#[test]
fn the_notification_ends_with_its_request() {
    let (server, id) = notified();
    answer(&server.files, &["deny", &id]);
    wait_until("it is taken down", || !is_running(server.files.text("../pid").trim()));
    assert!(!server.files.exists("../shown") && !server.files.exists("../opened"));
}
