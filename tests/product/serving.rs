//! `tapdeck serve`: leases over HTTP, what a lessee cannot reach, and `--remote`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{
    Served, Site, Terminal, User, assert_has, assert_lacks, signal, until, without_notes,
};

const PAGE: &str = "<input id=name aria-label=Name><input type=file id=file \
                    onchange='files[0].text().then(got)'><button onclick=\"got(`go \
                    ${$('name').value}`); textContent = 'Gone'\">Go</button>";

fn serving(site: &Site, flags: &str) -> Served {
    Served::by(User::new(), &format!("--allow-origin {} {flags}", site.url("")))
}

fn id_in(headers: &str) -> &str {
    headers.trim_end().rsplit(' ').next().unwrap()
}

#[test]
fn each_lease_has_a_browser_of_its_own_until_it_is_released() {
    let site = Site::new();
    let (served, page) = (serving(&site, ""), site.page(PAGE));
    let [ann, bob] = ["ann", "bob"].map(|agent| served.lease(agent, "web"));
    let mut events =
        BufReader::new(served.begin("GET /api/events", &ann, 0)).lines().map_while(Result::ok);
    for lease in [&ann, &bob] {
        assert_eq!(served.command(lease, "open", &[&page], json!({})).0, 200);
    }
    let steps = json!([{ "command": "fill", "positionals": ["id=name", "--Ann"] }, { "command": "tap", "positionals": ["label=Go"] }]);
    assert_eq!(
        served.command(&ann, "batch", &[], json!({ "steps": steps })).1["data"]["results"][1]["data"]
            ["delivery"],
        "checked"
    );
    assert!(events.any(|line| line.contains("Gone")));
    let script =
        json!({ "script": "fill id=name ${WHO}\npress label=Go", "env": { "WHO": "Bob" } });
    assert_eq!(served.command(&bob, "replay", &[], script).1["data"]["executed"], 2);
    site.expect(&["go --Ann", "go Bob"]);
    assert_eq!(
        served.command(&bob, "snapshot", &[], json!({ "snapshotInteractiveOnly": true })).1["data"]
            ["nodes"][0]["value"],
        "Bob"
    );
    assert!(
        Served::answer(served.begin("POST /api/screenshot", &ann, 0)).1.starts_with(b"\x89PNG")
    );

    assert_eq!(
        served.command(&bob, "session", &["list"], json!({})).1["data"]["sessions"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(served.send("GET /api/lease", &bob, b"").1["leases"].as_array().unwrap().len(), 1);
    assert_eq!(
        served.command(&served.headers("bob", id_in(&ann)), "snapshot", &[], json!({})).0,
        404
    );
    assert_eq!(served.send(&format!("DELETE /api/lease/{}", id_in(&ann)), &bob, b"").0, 404);
    assert_eq!(served.command(&bob, "close", &[], json!({})).0, 200);
    assert_eq!(
        served.command(&bob, "snapshot", &[], json!({})).0,
        200,
        "the lease outlives `close`"
    );

    assert_eq!(served.send(&format!("DELETE /api/lease/{}", id_in(&ann)), &ann, b"").0, 200);
    assert_eq!(served.owner.path("../state/sessions").read_dir().unwrap().count(), 1);
    signal(served.process.0.id() as i32, rustix::process::Signal::KILL);
    until("the lease to end with the server", || {
        served.owner.path("../state/sessions").read_dir().unwrap().count() == 0
    });
    assert!(
        !served
            .owner
            .processes()
            .iter()
            .any(|(_, command)| command.contains("--remote-debugging-pipe")
                && !command.contains("--type="))
    );
}

#[test]
fn racing_agents_get_no_more_leases_than_there_are() {
    let served = Served::by(User::new(), "--max-leases 3 --max-leases-per-agent 1");
    let race = |agents: &[&str]| {
        std::thread::scope(|threads| {
            let asking: Vec<_> = agents
                .iter()
                .map(|agent| threads.spawn(|| served.allocate(agent, &json!({})).0))
                .collect();
            let mut statuses: Vec<u16> =
                asking.into_iter().map(|thread| thread.join().unwrap()).collect();
            statuses.sort();
            statuses
        })
    };
    assert_eq!(served.allocate("ann", &json!({ "platform": "android" })).0, 404);
    assert_eq!(race(&["ann"; 3]), [200, 429, 429]);
    assert_eq!(race(&["a", "b", "c", "d", "e"]), [200, 200, 429, 429, 429]);
}

/// Every heartbeat must be accepted.
fn while_renewing<T: Send>(served: &Served, lease: &str, work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let working = scope.spawn(work);
        while !working.is_finished() {
            assert_eq!(
                served.send(&format!("POST /api/lease/{}/heartbeat", id_in(lease)), lease, b"").0,
                200
            );
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        working.join().unwrap()
    })
}

#[test]
fn a_lease_expires_unless_it_is_renewed_or_the_owner_has_taken_it_over() {
    let served = Served::by(User::new(), "--lease-duration-secs 3 --heartbeat-grace-secs 0");
    let is_listed =
        |lease: &str| served.send("GET /api/lease", lease, b"").1["leases"][0].is_object();
    let held = served.lease("held", "web");
    let mut console = while_renewing(&served, &held, || {
        let name =
            served.owner.data("session list")["sessions"][0]["name"].as_str().unwrap().to_owned();
        let mut console = Terminal::open(&served.owner, &format!("attach --session {name}"));
        console.see("1 Tree").send("T").see("You have control");
        console
    });
    assert_eq!(
        served.command(&held, "back", &[], json!({})).1["error"]["details"]["reason"],
        "human_control_active"
    );
    let beating = served.lease("beating", "web");
    while_renewing(&served, &beating, || {
        let idle = served.lease("idle", "web");
        until("the idle lease to expire", || !is_listed(&idle));
    });
    assert!(is_listed(&held));
    console.palette("handback");
    until("every lease to expire", || served.owner.ok("session list").contains("No sessions"));
}

#[test]
fn requests_are_checked_for_token_source_size_speed_and_rate() {
    let served = Served::by(User::new(), "--allow-host mini.local --max-upload-bytes 1000");
    assert_eq!(
        served.owner.path("../state/serve-token").metadata().unwrap().permissions().mode() & 0o077,
        0
    );
    let (own, host) = (served.headers("ann", "none"), format!("localhost:{}", served.port));
    let slow = [
        served.begin("POST /api/lease", &own, 10),
        std::net::TcpStream::connect(("127.0.0.1", served.port)).unwrap(),
    ];
    let status = |headers: &str| served.send("GET /api/lease", headers, b"").0;
    assert_eq!(status(&own), 200);
    assert_eq!(status(&own.replace(&served.token, "guess")), 401);
    assert_eq!(status(&own.replace(&host, "evil.test")), 403);
    assert_eq!(status(&own.replace(&host, "mini.local")), 200);
    assert_eq!(status(&format!("{own}Origin: https://evil.test\r\n")), 403);
    assert_eq!(served.send("POST /mcp", &format!("Host: {host}\r\n"), b"{}").0, 401);
    assert_eq!(Served::answer(served.begin("POST /api/command", &own, 17_000_000)).0, 413);
    assert_eq!(served.upload(&served.lease("ann", "web"), "app.apk", &[0; 2_000]).0, 413);
    let strangers: Vec<u16> =
        (0..200).map(|_| served.send("GET /health", &format!("Host: {host}\r\n"), b"").0).collect();
    assert!(strangers[0] == 200 && strangers.contains(&429));
    assert_eq!(status(&own), 200, "strangers use up only their own share");
    let [body, mut silent] = slow;
    assert_eq!(Served::answer(body).0, 408);
    assert!(std::io::Read::read_to_end(&mut silent, &mut Vec::new()).is_ok());
    for file in served.owner.files().into_iter().filter(|file| {
        !file.ends_with("serve-token") && !file.to_string_lossy().contains("profiles")
    }) {
        assert_lacks(String::from_utf8_lossy(&std::fs::read(file).unwrap()), &served.token);
    }
}

#[test]
fn a_lessee_reaches_none_of_the_hosts_files_secrets_or_ports() {
    let (site, private) = (Site::new(), Site::new());
    let served = Served::by(
        User::new().with("TAPDECK_SECRET_BANK", "owners-secret"),
        &format!("--allow-origin {}", site.url("")),
    );
    served.owner.write("private.ad", "wait 1");
    let (lease, file) =
        (served.lease("ann", "web"), served.owner.path("private.ad").display().to_string());
    let refused = [
        ("open", format!("file://{file}"), json!({})),
        ("open", format!(" FILE://{file}"), json!({})),
        ("open", format!("view-source:file://{file}"), json!({})),
        ("open", site.url("/"), json!({ "saveScript": file, "force": true })),
        ("open", site.url("/"), json!({ "cdp": private.port })),
        ("install", file.clone(), json!({})),
        ("replay", file.clone(), json!({})),
        ("replay", String::new(), json!({ "script": format!("upload id=file {file}") })),
        (
            "batch",
            String::new(),
            json!({ "steps": [{ "command": "open", "positionals": [format!("file://{file}")] }] }),
        ),
        ("stop", String::new(), json!({})),
    ];
    let fetches = format!("<script>Promise.allSettled(['127.0.0.1', 'localhost', 'app.localhost', '[::ffff:127.0.0.1]'].map((host) =>
        fetch(`http://${{host}}:{}/got`, {{ method: 'POST', body: host, mode: 'no-cors' }}))).then(() => got('tried'))</script>", private.port);
    served.command(&lease, "open", &[&site.page(&format!("{PAGE}{fetches}"))], json!({}));
    site.expect(&["tried"]);
    for (command, word, flags) in refused {
        let (status, answer) = served.command(&lease, command, &[&word], flags);
        assert!(matches!(status, 400 | 403), "{command} {word}: {answer}");
    }
    assert_has(
        served.command(&lease, "fill", &["id=name", "{{secret:BANK}}"], json!({})).1.to_string(),
        "no secret named BANK",
    );
    assert_eq!(served.command(&lease, "screenshot", &[&file], json!({})).0, 200);
    assert_has(
        served
            .command(&lease, "open", &[&private.page("<script>got('opened')</script>")], json!({}))
            .1
            .to_string(),
        "--allow-origin",
    );
    assert_eq!(
        (private.received(), site.received(), served.owner.read("private.ad")),
        (vec![], vec![], "wait 1".into())
    );
}

#[test]
fn remote_takes_a_lease_keeps_the_script_here_and_gives_the_lease_back() {
    let site = Site::new();
    let served = serving(&site, "--lease-duration-secs 3 --heartbeat-grace-secs 0");
    let user = served.client();
    assert_eq!(
        served.client().with("TAPDECK_TOKEN", "not-the-token").error("open example.test")["code"],
        "UNAUTHORIZED"
    );
    assert_has(user.ok("devices"), "web");
    user.fails("open file:///etc/hostname");
    assert_has(served.owner.ok("session list"), "No sessions");

    let mut console = Terminal::open(&user, &format!("{} --save-script flow.ad", site.page(PAGE)));
    console.pick("\"Name\"", "name").send("iAnn\r").see("2 ✓ fill").see("flow.ad");
    let idle = served.lease("idle", "web");
    until("a lease that nobody renews to expire", || {
        !served.send("GET /api/lease", &idle, b"").1["leases"][0].is_object()
    });
    user.write("note.txt", "from here");
    user.ok("upload id=file note.txt");
    user.ok("press label=Go");
    site.expect(&["from here", "go Ann"]);
    assert_has(user.fails("daemon stop"), "does not allow");
    console.see("4 ✓").send("Q");
    assert!(console.ended());
    assert_has(user.ok("close"), &user.path("flow.ad").display().to_string());
    assert_has(served.owner.ok("session list"), "No sessions");
    user.ok("replay flow.ad");
    site.expect(&["from here", "go Ann"]);
    assert!(
        !served
            .owner
            .files()
            .iter()
            .any(|file| file.ends_with("note.txt") || file.ends_with("script.ad"))
    );
}

#[test]
fn a_remote_suite_takes_a_lease_for_each_script_and_a_closed_one_can_be_released() {
    let site = Site::new();
    let served = serving(&site, "--max-leases 1");
    let (user, open) = (served.client(), format!("open {}", site.page(PAGE)));
    (1..=3).for_each(|number| {
        user.write(&format!("suite/{number}.ad"), format!("{open}\npress label=Go\nclose\n"))
    });
    assert_has(user.ok("test suite"), "3 passed");

    user.write("file", "");
    assert_has(user.fails(&format!("{open} --save-script file/flow.ad")), "not a directory");
    user.ok(&format!("{open} --save-script flow.ad"));
    user.write("flow.ad", user.read("flow.ad") + "# precious\n");
    user.fails(&format!("{open} --launch-console refused.log"));
    user.ok("session save-script copy.ad");
    assert_has(user.read("copy.ad"), "# precious");
    user.ok("press label=Go");
    assert!(
        without_notes(&user.read("flow.ad")).ends_with("\"\n# precious\npress \"label=Go\"\n"),
        "{}",
        user.read("flow.ad")
    );
    assert_has(user.fails("upload id=file suite"), "directory");
    let name = served.owner.data("session list")["sessions"][0]["name"].take();
    assert_has(
        served.owner.fails(&format!("{open} --grid {} --session {name}", site.url(""))),
        "not opened with that --grid",
    );
    served.owner.ok(&format!("close --session {name}"));
    assert_has(user.fails("close"), "the owner closes it");

    let lease = served.lease("ann", "web");
    served.command(&lease, "open", &[&site.page(PAGE)], json!({}));
    for script in ["", "context platform=android\nback"] {
        assert_eq!(served.command(&lease, "replay", &[], json!({ "script": script })).0, 400);
    }
    assert_has(
        served.command(&lease, "close", &[], json!({})).1["data"]["script"].to_string(),
        "open",
    );
}

#[test]
fn mcp_is_served_over_http() {
    let site = Site::new();
    let served = serving(&site, "");
    let headers = served.headers("ann", "").replace(
        "X-Lease-Id: \r\n",
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n",
    );
    let call = |name: &str, arguments: serde_json::Value| {
        let request = json!({
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": { "name": name, "arguments": arguments },
        });
        served.send("POST /mcp", &headers, request.to_string().as_bytes()).1.to_string()
    };
    assert_has(call("snapshot", json!({})), "has no lease");
    call("open", json!({ "app": site.page(PAGE) }));
    assert_has(call("press", json!({ "target": "label=Go" })), "checked");
    assert_has(
        call("upload", json!({ "target": "id=file", "files": ["/etc/hostname"] })),
        "was not uploaded",
    );
    call("close", json!({}));
    site.expect(&["go "]);
    assert_has(served.owner.ok("session list"), "No sessions");
}

#[test]
fn a_tunnel_runs_only_when_asked_and_ends_with_the_server() {
    let owner = || {
        let user = User::new();
        user.write("bin/cloudflared", "#!/bin/sh\necho \"$$ $* $TUNNEL_NAME\" >ran\necho 'INF |  https://rye-loaf.trycloudflare.com  |' >&2\necho 'INF Registered tunnel connection' >&2\nexec sleep 60");
        std::fs::set_permissions(user.path("bin/cloudflared"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let path = format!("{}:{}", user.path("bin").display(), std::env::var("PATH").unwrap());
        user.with("PATH", &path).with("TUNNEL_NAME", "stray")
    };
    assert!(!Served::by(owner(), "").owner.path("ran").exists());
    let served = Served::by(owner(), "--tunnel");
    let ran = served.owner.read("ran");
    assert_has(&ran, &format!(" tunnel --no-autoupdate --url http://127.0.0.1:{} \n", served.port));
    assert_eq!(served.send("GET /health", "Host: rye-loaf.trycloudflare.com\r\n", b"").0, 200);
    signal(served.process.0.id() as i32, rustix::process::Signal::KILL);
    let state = || {
        User::new()
            .program("ps")
            .args(["-o", "stat=", "-p", ran.split(' ').next().unwrap()])
            .output()
            .unwrap()
            .stdout
    };
    until("cloudflared to end", || matches!(state().first(), None | Some(b'Z')));
}
