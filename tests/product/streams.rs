//! Logs, requests and the journal.

use crate::support::*;

#[test]
fn logs_hold_console_output_uncaught_errors_and_failed_loads() {
    let site = Site::new();
    let user = User::on(
        &site,
        r#"<img src=/missing.png><script>console.log('%s has %d%c items', 'cart', 2, 'color:red', {a: [1], b: 'x'}, null); console.warn('half \ud83d pair');
           new Worker(URL.createObjectURL(new Blob(['console.log("from a worker")']))); Promise.reject(new Error('nobody caught'));</script><script>missing()</script>"#,
    );
    for wanted in [
        r#"I cart has 2 items {a: Array(1), b: "x"} null"#,
        "W half  pair",
        "E Uncaught ReferenceError: missing is not defined",
        "nobody caught",
        "/missing.png",
        "from a worker",
    ] {
        until_or(
            || format!("{wanted} in {}", user.ok("logs")),
            || user.ok("logs").contains(wanted).then_some(()),
        );
    }
    assert_has(user.fails("is error-free"), "3 errors");
    user.ok("logs mark before submit");
    assert_eq!(user.data("logs tail 1")["lines"][0]["text"], "[mark] before submit");
    let file = || std::fs::read_to_string(user.ok("logs path").trim()).unwrap();
    assert_has(file(), "cart has 2 items");
    user.ok("logs clear");
    assert_eq!(file(), "");
    user.ok("is error-free");
}

#[test]
fn control_sequences_never_reach_the_terminal() {
    let site = Site::new();
    let user = User::on(
        &site,
        r"<button id=b></button><script>const evil = 'a\x1b[2J\x1b]0;title\x07b\rc\x9b31md\u202e'; b.textContent = document.title = evil; console.log(evil); fetch('/echo', {method: 'POST', body: evil})</script>",
    );
    user.ok("wait request POST /echo");
    assert_has(user.ok("logs"), "I abcd\n");
    user.ok(&format!("press {}", user.reference("role=button")));
    for line in [
        "snapshot",
        "snapshot --json",
        "logs",
        "get text id=b",
        "network dump --include all",
        "network dump all --json",
        "events",
        "tabs",
        "press label=zzz --timeout 0",
    ] {
        let printed = user.run(line).text();
        assert!(
            !printed.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']),
            "{line}: {printed:?}"
        );
    }
}

#[test]
fn requests_come_with_headers_bodies_redirects_failures_and_frames() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<script>(async () => { await (await fetch('/echo', {method: 'POST', headers: {'X-Mine': \
         'yes'}, body: '{\"n\":1}'})).text();
         for (const path of ['/redirect', '/status/503', '/bytes/1500000', '/binary']) await \
         (await fetch(path)).text();
         await fetch('/slow/9000', {signal: AbortSignal.timeout(50)}).catch(() => {});
         const socket = new WebSocket('/socket'); socket.onopen = () => socket.send('ping'); \
         socket.onmessage = () => document.write('Finished') })()</script>",
    );
    user.ok("wait text Finished");
    let entry = |path: &str| {
        let find = || {
            user.data("network dump 50 --include all")["entries"]
                .as_array()?
                .iter()
                .find(|entry| entry["url"].as_str().unwrap().ends_with(path))
                .cloned()
        };
        until_or(
            || path.into(),
            || find().filter(|entry| entry["durationMs"].is_number() || path == "/socket"),
        )
    };
    let echo = entry("/echo");
    assert_eq!(
        [
            &echo["method"],
            &echo["requestBody"],
            &echo["responseBody"],
            &echo["requestHeaders"]["X-Mine"]
        ],
        ["POST", "{\"n\":1}", "{\"n\":1}", "yes"]
    );
    assert_eq!(
        (&entry("/redirect")["status"], &entry("/redirect")["redirectedTo"]),
        (&307.into(), &site.url("/status/200").into())
    );
    assert_eq!(entry("/status/503")["responseBody"], "status 503");
    assert_has(entry("/bytes/1500000")["responseBody"].to_string(), "over the 1 MB limit");
    assert_has(entry("/binary")["responseBody"].to_string(), "binary");
    assert_eq!(entry("/slow/9000")["error"], "net::ERR_ABORTED");
    assert_eq!(
        entry("/socket")["messages"].to_string(),
        r#"[{"sent":true,"text":"ping"},{"sent":false,"text":"ping"}]"#
    );
    assert_lacks(user.ok("network dump"), "X-Mine");

    user.ok("network har all.har");
    let har::Spec::V1_2(log) = har::from_path(user.path("all.har")).unwrap().log else {
        panic!("not HAR 1.2")
    };
    assert_eq!(
        log.entries[1].request.post_data.as_ref().unwrap().text.as_deref(),
        Some("{\"n\":1}")
    );
}

#[test]
fn waits_for_requests_and_logs_look_only_since_the_last_action() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"fetch('/status/201?x=1', {method: 'PUT'}).then((r) => \
         r.text()).then((t) => { console.log('Saved: ' + t); got(t) \
         })\">Save</button><button>Idle</button>",
    );
    user.ok("press label=Save");
    user.ok("wait request put /status/* 201");
    user.ok("wait log saved");
    assert_has(user.fails("wait request PUT /status/201 200 --timeout 50"), "201 PUT");
    user.fails("wait request PUT /status --timeout 50");
    user.ok("press label=Idle");
    user.fails("wait request PUT /status/201 --timeout 50");
    user.fails("wait log saved 50");

    assert_has(user.refused("network mock PUT status/201 500"), "would match no request");
    user.ok("network mock PUT /status/201 500 'made up'");
    user.ok("press label=Save");
    user.ok("wait request PUT /status/201 500");
    site.expect(&["status 201", "made up"]);
    user.ok("network unmock");
    user.ok("press label=Save");
    site.expect(&["status 201"]);
}

#[test]
fn the_journal_puts_each_effect_down_to_its_step() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"fetch('/status/500'); document.body.append('New')\">Go</button>",
    );
    assert_has(user.ok("press label=Go --settle"), "! 500 GET");
    user.refused("press label=Nothing");
    let events = user.data("events")["events"].take();
    let followed = &events[1]["followed"];
    assert_eq!([&followed["added"], &followed["requests"], &followed["failedRequests"]], [1, 1, 1]);
    assert_eq!(
        [&events[1]["by"], &events[1]["delivery"], &events[2]["delivery"]],
        ["cli", "checked", "notSent"]
    );
}

#[test]
fn a_flood_of_long_lines_is_bounded_and_counted() {
    let user = User::on(
        &Site::new(),
        "<script>for (let i = 0; i < 1100; i++) console.log(i + ' ' + 'x'.repeat(70000))</script>",
    );
    let tail = user.data("logs tail 1");
    assert!(tail["dropped"].as_u64().unwrap() > 50);
    assert_has(tail["lines"][0]["text"].as_str().unwrap(), "bytes cut]");
    assert!(
        user.files()
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .filter(|&size| size > 11_000_000)
            .count()
            == 0
    );
}

#[test]
fn a_mock_answers_another_origin_and_a_service_worker_that_starts_later() {
    let (site, other) = (Site::new(), Site::new());
    site.put_raw(
        "/worker.js",
        "oninstall = () => skipWaiting(); onactivate = (event) => \
         event.waitUntil(clients.claim());
         onfetch = (event) => event.request.url.endsWith('/echo') && \
         event.respondWith(fetch('/status/201'))",
    );
    let user = User::on(
        &site,
        &format!(
            "<script>const ask = (...request) => fetch(...request).then((answer) => \
             answer.text(), String).then(got);
             navigator.serviceWorker.oncontrollerchange = () => ask('/echo')</script>
             <button onclick=\"ask('{}', {{method: 'PUT', headers: {{'X-Mine': \
             '1'}}}})\">Far</button>
             <button onclick=\"navigator.serviceWorker.register('/worker.js')\">Work</button>",
            other.url("/status/201")
        ),
    );
    user.ok("network mock ANY /status/201 500 'made up'");
    for button in ["Far", "Work"] {
        user.ok(&format!("press label={button}"));
        site.expect(&["made up"]);
    }
}

#[test]
fn a_service_worker_that_is_replaced_is_no_crash() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<script>navigator.serviceWorker.oncontrollerchange = () => got('replaced'); let version \
         = 0</script>
         <button onclick=\"navigator.serviceWorker.register('/worker.js?' + \
         version++)\">Work</button>",
    );
    site.put_raw(
        "/worker.js",
        "oninstall = () => skipWaiting(); onactivate = (event) => event.waitUntil(clients.claim())",
    );
    for _ in 0..3 {
        user.ok("press label=Work");
        site.expect(&["replaced"]);
    }
    user.ok("is error-free");
}
