//! `open --wire-log`.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const SIGN_IN: &str = r#"<input id=user><input id=password type=password oninput="console.log(this.value)">
<button id=go onclick="fetch('/echo', { method: 'POST', headers: { Authorization: 'Basic c2VjcmV0LWxvZ2lu' },
  body: JSON.stringify({ typed: $('password').value }) })">Go</button>"#;

#[test]
fn it_shows_the_protocol_and_no_secret() {
    let (site, user) = (Site::new(), User::new());
    user.ok(&format!("open {} --wire-log wire.log", site.page(SIGN_IN)));
    // It first goes into the wrong field, before anybody knows it for a password.
    user.ok("fill id=user Zq7-xkcd-Wombat");
    user.ok("fill id=password Zq7-xkcd-Wombat --delay-ms 1");
    user.ok("press id=go");
    user.ok("wait request POST /echo 200");
    user.ok("cookies set login abcdef-ghijkl");
    user.ok("cookies");
    user.ok("screenshot picture.png");
    user.ok("close");

    let log = user.read("wire.log");
    let sent = tapdeck_core::text::pattern(
        r"(?m)^\d\d:\d\d:\d\d\.\d{3} > devtools \w+ #\d+ Page.navigate .*/page0",
    );
    assert!(sent.is_match(&log), "{log}");
    assert_has(&log, "Network.responseReceived");
    for secret in [
        "Zq7",
        "Wombat",
        "c2VjcmV0LWxvZ2lu",
        "cookie-value-1",
        "abcdef-ghijkl",
        r#""text":"Z""#,
        "iVBOR",
    ] {
        assert_lacks(&log, secret);
    }
    assert!(log.lines().all(|line| line.len() < 4_200));
    assert_eq!(user.path("wire.log").metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn it_outlives_a_failed_open_and_replaces_no_other_file() {
    let user = User::new();
    user.fails(&format!("open 127.0.0.1:{} --wire-log wire.log", free_port()));
    assert_has(user.read("wire.log"), "ERR_CONNECTION_REFUSED");
    user.write("flow.ad", "press id=pay\n");
    assert_has(user.fails("open about:blank --wire-log flow.ad"), "another kind of file");
    assert_eq!(user.read("flow.ad"), "press id=pay\n");
}

#[test]
fn a_running_session_can_begin_one() {
    let (site, user) = (Site::new(), User::new());
    user.visit(&site, "<p>One");
    user.ok(&format!("open {} --wire-log wire.log", site.page("<p>Two")));
    until("the log", || user.read("wire.log").contains("/page1"));
}
