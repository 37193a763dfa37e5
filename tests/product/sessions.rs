//! Sessions, the daemon, and what happens when things break.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use crate::support::*;

const COUNTER: &str = "<button onclick='this.textContent = \"Pressed\"; got(1)'>Go</button>";

#[test]
fn the_demo_replays_without_a_terminal_and_leaves_nothing_running() {
    let user = User::new();
    let printed = user.ok("demo");
    assert_has(&printed, "press \"id=pay\"");
    assert_has(&printed, "Replayed 18 steps");
    until("the empty daemon to exit", || user.processes().is_empty());
    assert_has(user.fails("localhost:3000"), "needs a terminal");
}

#[test]
fn sessions_are_separate_and_never_overwrite_a_recording() {
    let (site, user) = (Site::new(), User::new());
    assert_eq!(user.error("snapshot")["code"], "SESSION_NOT_FOUND");
    assert!(user.processes().is_empty());
    user.ok(&format!("open {} --platform web --save-script=flows/first.ad", site.page(COUNTER)));
    user.ok(&format!("open {} --session other", site.page("<p>Other</p>")));
    assert_eq!(user.data("session list")["sessions"].as_array().unwrap().len(), 2);
    user.fails("is exists label=Other");
    user.ok("--session other is exists label=Other");
    user.ok(&format!("press {}", user.reference("label=Go")));
    user.ok("press label=Pressed --no-record");
    user.ok("get text role=button");
    user.ok("close");
    assert_has(
        without_notes(&user.read("flows/first.ad")),
        "\npress \"role=button label=Go\"\nclose\n",
    );
    assert_has(
        user.fails(&format!("open {} --save-script flows/first.ad", site.page(""))),
        "already exists",
    );

    let earlier = user.script_path();
    user.ok("close --session other");
    user.ok(&format!("open {} --session other", site.page("")));
    assert_ne!(user.script_path(), earlier);
    assert!(earlier.exists());
    assert_has(user.fails("open x --session ../up"), "cannot name a session");
    assert_eq!(user.data("devices")["devices"][0]["platform"], "web");
}

#[test]
fn a_state_folder_with_a_long_path_still_works() {
    let user = User::new();
    let long = user.path(&format!("../state/{}", "long".repeat(30))).display().to_string();
    let user = user.with("TAPDECK_STATE_DIR", &long);
    user.visit(&Site::new(), COUNTER);
    user.ok("is exists label=Go");
}

#[test]
fn mistakes_in_a_command_say_what_to_do() {
    let user = User::new();
    let mistakes = [
        ("snapshto", "Did you mean `snapshot`?"),
        ("press lable=Go", "Did you mean `label`?"),
        ("press id=a --cuont 2", "Did you mean --count?"),
        ("press 'label=Sign in'", "quote values that hold spaces"),
        ("fill id=a", "needs its text"),
        ("scroll dwon", "Did you mean `down`?"),
        ("is visibel id=a", "visible"),
        ("wait absent lable=x", "label"),
    ];
    for (line, advice) in mistakes {
        assert_has(user.fails(line), advice);
        assert_eq!(user.error(line)["code"], "INVALID_ARGS");
    }
    assert_has(user.ok("press --help"), "--double-tap");
    assert_has(user.ok("--help"), "replay");
}

#[test]
fn no_browser_and_no_server_leave_no_session() {
    let user = User::new().with("TAPDECK_BROWSER", "/nowhere/chromium");
    assert_eq!(user.error("open localhost:1")["code"], "TOOL_MISSING");
    assert_has(
        User::new().with("TAPDECK_BROWSER", "false").fails("open localhost:1"),
        "did not start",
    );

    let user = User::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_has(
        user.fails(&format!("open {closed} --save-script=never.ad")),
        "Start the app's server",
    );
    let site = Site::new();
    assert_has(
        user.fails(&format!("open {} --timeout 300", site.url("/slow/20000"))),
        "did not answer within 300 ms",
    );
    assert_has(user.ok("session list"), "No sessions");
    assert!(!user.path("never.ad").exists());
    assert_eq!(user.processes().len(), 1);
}

#[test]
fn a_crashed_browser_keeps_the_recording_and_open_starts_another() {
    let site = Site::new();
    let user = User::on(&site, COUNTER);
    let old = user.reference("label=Go");
    user.ok("press label=Go");
    signal(user.browser(), Signal::KILL);
    until("the crash to be noticed", || {
        user.run("snapshot").text().contains("The recording is kept")
    });
    assert_has(user.refused("press label=Pressed"), "crashed");
    user.visit(&site, COUNTER);
    user.refused(&format!("press {old}"));
    user.ok("press label=Go");
    assert_eq!(user.script().matches("press").count(), 2);
}

#[test]
fn a_page_that_is_stuck_can_still_be_closed() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick='setTimeout(() => { got(\"hanging\"); for (;;); }, 500); \
         this.remove()'>Hang</button>",
    );
    user.ok("press label=Hang");
    site.expect(&["hanging"]);
    user.ok("close");
    until("the browser to go", || {
        user.processes().iter().all(|(_, command)| command.contains("--daemon"))
    });
}

#[test]
fn killing_the_daemon_ends_its_browser_and_loses_no_step() {
    let user = User::on(&Site::new(), COUNTER);
    user.ok("press label=Go");
    let script = user.script_path();
    signal(user.daemon(), Signal::KILL);
    until("the browser to go", || user.processes().is_empty());
    assert_has(std::fs::read_to_string(script).unwrap(), "press \"label=Go\"\n");
    assert_eq!(user.error("snapshot")["code"], "SESSION_NOT_FOUND");
    user.visit(&Site::new(), COUNTER);
}

#[test]
fn a_script_that_cannot_be_written_is_reported_and_caught_up_later() {
    let (site, user) = (Site::new(), User::new());
    user.ok(&format!("open {} --save-script=out/flow.ad", site.page(COUNTER)));
    // A file in place of the folder fails every write, as a full disk does, and for root too.
    std::fs::rename(user.path("out"), user.path("away")).unwrap();
    user.write("out", "");
    let error = user.error("press label=Go");
    assert_has(error["message"].as_str().unwrap(), "not yet in the script");
    assert_eq!(error["details"]["delivery"], "sent");
    std::fs::remove_file(user.path("out")).unwrap();
    user.ok("is exists label=Pressed");
    assert_has(without_notes(&user.read("out/flow.ad")), "press \"label=Go\"\nis exists");
    if cfg!(target_os = "linux") {
        assert_has(user.fails("session save-script /dev/full --force"), "Free some space");
    }
}

#[test]
fn close_lets_a_last_request_finish() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"fetch('/slow/250', {method: 'POST', body: 'saved'}); \
         this.remove()\">Save</button>",
    );
    user.write("save.ad", "press label=Save\nclose\n");
    user.ok("replay save.ad");
    assert_eq!(site.received(), ["saved"]);
}

#[test]
fn another_version_is_told_so_but_may_close_and_stop() {
    let user = User::on(&Site::new(), COUNTER);
    let name = user.data("session list")["sessions"][0]["name"].take();
    let socket = user.path("../state/daemon.sock");
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let call = |line: String| {
        let mut stream = UnixStream::connect(&socket).unwrap();
        let _ = writeln!(stream, "{line}");
        BufReader::new(stream).lines().next().unwrap().unwrap()
    };
    let op = |op: &str| call(format!(r#"{{"version":"99.0.0","session":{name},"op":{op}}}"#));
    assert_has(op(r#"{"somethingNew":1}"#), "tapdeck daemon stop");
    assert_has(call("x".repeat(17_000_000)), "16 MB");
    user.ok("is exists label=Go");
    assert_has(op(r#""close""#), "Closed");
    assert_has(op(r#""stop""#), "Stopped");
    until("the daemon to go", || user.processes().is_empty());
}

#[test]
fn a_batch_is_checked_first_and_stops_at_a_failure() {
    let site = Site::new();
    let user = User::on(&site, COUNTER);
    let press = r#"{"command":"press","input":{"target":"role=button"}}"#;
    assert_has(user.fails(&format!(r#"batch --steps '[{press},{{"command":"prss"}}]'"#)), "Step 2");
    assert_eq!(site.received(), [""; 0]);
    user.write(
        "steps.json",
        format!(r#"[{press},{{"command":"is","input":{{"predicate":"absent","target":"role=button"}}}},{press}]"#),
    );
    assert_eq!(user.error("batch --steps-file steps.json")["details"]["executed"], 1);
    assert_eq!(site.received(), ["1"]);
}
