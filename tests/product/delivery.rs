//! The delivery word says what happened, also when input is cut off or the page is busy.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn input_that_is_cut_off_may_have_been_sent() {
    let site = Site::new();
    let page = "<button id=b onpointerdown='got(1)'>Hold</button><input autofocus oninput='value.length > 1 || got(1)'>";
    for line in [
        "longpress id=b 3000",
        "type abcdef --delay-ms 1000",
        "press id=b --count 9 --interval-ms 1000",
    ] {
        let user = User::on(&site, page);
        let running = user.spawn(&format!("--json {line}"));
        site.expect(&["1"]);
        signal(user.browser(), Signal::KILL);
        assert_has(finish(running).failed(), r#""delivery":"maybeSent""#);
    }
}

#[test]
fn a_page_that_asks_before_leaving_is_not_said_to_have_left() {
    let site = Site::new();
    let (user, elsewhere) = (User::at(&site, "beforeunload"), site.page("<p>Elsewhere</p>"));
    for answer in ["dismiss", "accept"] {
        user.ok("press id=b");
        let held = user.ok(&format!("open {}", site.url("/slow/300")));
        assert!(
            held.starts_with("sent:") && held.contains("A dialog opened: beforeunload"),
            "{held}"
        );
        user.ok(&format!("alert {answer}"));
        assert_eq!(user.ok("appstate").contains("/slow/"), answer == "accept");
    }
    assert_eq!(user.delivery(&format!("open {elsewhere} --timeout 5000")), "checked");
    user.ok("wait text Elsewhere");
}

#[test]
fn a_change_that_only_coincides_is_no_effect() {
    let site = Site::new();
    let add =
        "feed.append(Object.assign(document.createElement('li'), {textContent: Math.random()}))";
    let pages = [
        format!("setInterval(() => {add}, 20)"),
        format!("(async () => {{ for (;;) {{ await new Promise((go) => setTimeout(go, 15)); {add} }} }})()"),
        format!("const socket = new WebSocket(`ws://${{location.host}}/socket`);
            socket.onopen = socket.onmessage = () => requestAnimationFrame(() => {{ {add}; socket.send(1) }})"),
        // Once only, and so with no rhythm to know it by.
        format!("let due; onpointerdown = () => due = true; setInterval(() => {{ if (due) {add}; due = false }}, 10)"),
    ];
    for script in pages {
        let user = User::on(&site, &format!("<button>Dead</button><button onclick=\"setTimeout(() => out.textContent += '!', 5)\">Live</button>
            <input type=checkbox><p id=out></p><ul id=feed style='height:99px;overflow:auto'><li><li><li><li><li></ul><script>{script}</script>"));
        user.ok("press label=Live");
        user.ok("snapshot");
        if !script.contains("due") {
            let rows = || user.nodes().len();
            let first = rows();
            until("the feed to run", || rows() > first + 12);
        }
        assert_eq!(user.delivery("press label=Dead"), "sent", "{script}");
        assert_eq!(user.delivery("scroll up"), "sent", "{script}");
        assert_eq!(user.delivery("press role=checkbox"), "checked", "{script}");
        assert_eq!(user.delivery("press label=Live --settle"), "checked", "{script}");
    }
}
