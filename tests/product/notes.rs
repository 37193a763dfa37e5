//! A recording notes what each step caused, and a replay fails at the step that no longer does.

use crate::support::*;

const POST: &str = "const post = (path, body) => fetch(path, {method: 'POST', body});";

fn page(script: &str) -> String {
    format!(
        "<input aria-label=Title id=t><button id=b>Save</button><p id=out></p><script>{POST}{script}</script>"
    )
}

/// Records a fill and a press, and waits for the app to have made this request.
fn record(site: &Site, script: &str, awaited: &str) -> (User, String) {
    let user = User::new();
    user.ok(&format!("open {}", site.put("/app", &page(script))));
    user.ok("fill label=Title Pears");
    user.ok("press label=Save");
    user.ok(&format!("wait {awaited} --no-record"));
    let script = user.keep("flow.ad");
    site.received();
    (user, script)
}

fn effects(script: &str) -> Vec<&str> {
    script.lines().filter_map(|line| line.strip_prefix("# tapdeck:effect ")).collect()
}

#[test]
fn a_write_is_awaited_and_its_failure_fails_its_step() {
    let site = Site::new();
    site.answer("/api/items", 0, 200, "{}");
    let (user, script) = record(
        &site,
        "b.onclick = () => post(`/api/items/${Date.now()}/${t.value}`, t.value)",
        "request POST /api/*",
    );
    assert_eq!(effects(&script), ["POST /api/items/*/* ok"]);
    site.answer("/api/items", 700, 201, "{}");
    user.ok("replay flow.ad");
    assert_eq!(site.received(), ["Pears"]);

    for (status, body, said) in [(500, "", "500 POST"), (200, r#"{"ok":false}"#, r#"{"ok":false}"#)]
    {
        site.answer("/api/items", 0, status, body);
        let failure = user.fails("replay flow.ad");
        for part in ["press \"label=Save\"", said, "replay --update"] {
            assert_has(&failure, part);
        }
    }
    site.received();
    site.put("/app", &page("b.onclick = () => fetch('/status/200')"));
    assert_has(user.fails("replay flow.ad"), "This came instead");
    user.write("bare.ad", without_notes(&script));
    user.ok("replay bare.ad");
}

#[test]
fn the_last_steps_write_is_sent_every_time() {
    let site = Site::new();
    site.answer("/api/save", 0, 200, "");
    let html = include_str!("pages/last-step.html")
        .replace("'save',{method:'POST'", "'/api/save',{method:'POST',body:'saved'");
    let user = User::on(&site, &html);
    user.ok("press label=Save");
    assert_eq!(effects(&user.keep("flow.ad")), ["POST /api/save ok"]);
    for round in 0..10 {
        user.write(&format!("rounds/{round}.ad"), user.read("flow.ad"));
    }
    user.ok("test rounds");
    assert_eq!(site.received(), ["saved"; 11]);
}

#[test]
fn polling_beacons_and_analytics_are_not_noted() {
    let site = Site::new();
    site.answer("/api/", 0, 200, "{}");
    let elsewhere = site.url("/api/hit").replace("127.0.0.1", "localhost");
    let noise = format!("setInterval(() => post('/api/state'), 15);
        (async () => {{ for (;;) {{ await (await post('/api/next')).text(); await new Promise((go) => setTimeout(go, 5)) }} }})();
        onclick = () => {{ navigator.sendBeacon('/api/seen'); post('/api/analytics/click'); post('/e/'); post('/api/events'); fetch('{elsewhere}', {{method: 'POST', mode: 'no-cors'}}) }};");
    let saving = "b.onclick = () => post('/api/items', t.value).then(() => post('/api/items/i'));";
    let (user, script) = record(&site, &(noise + saving), "request POST /api/items/i");
    assert_eq!(effects(&script), ["POST /api/items ok", "POST /api/items/i ok"]);
    site.put("/app", &page(saving));
    user.ok("replay flow.ad");
}

#[test]
fn a_save_that_the_app_makes_by_itself_may_come_a_step_sooner() {
    let site = Site::new();
    site.answer("/api/draft", 0, 200, "{}");
    let app = |is_due: &str| {
        format!("let due, saved; b.onclick = () => due = true; setInterval(() => {{
        if ({is_due} && !saved) saved = post('/api/draft', t.value).then(() => out.append('Kept')) }}, 50)")
    };
    let (user, script) = record(&site, &app("due"), "text Kept");
    assert_eq!(effects(&script), ["POST /api/draft ok"]);
    user.write("flow.ad", script.replace("press ", "wait text Kept\npress "));
    site.put("/app", &page(&app("t.value")));
    user.ok("replay flow.ad");
    site.answer("/api/draft", 0, 500, "{}");
    assert_has(user.fails("replay flow.ad"), "should have caused POST /api/draft ok");
}

#[test]
fn any_method_is_a_write_unless_it_is_known_to_read() {
    let site = Site::new();
    site.answer("/api/", 0, 200, "{}");
    let asking = "b.onclick = async () => { for (const method of ['PROPPATCH', 'PROPFIND']) await fetch('/api/shelf', {method}); out.append('Done') }";
    let (user, script) = record(&site, asking, "text Done");
    assert_eq!(effects(&script), ["PROPPATCH /api/shelf ok"]);
    user.write("flow.ad", script + "# tapdeck:ready PROPFIND /api/shelf\n");
    user.ok("replay flow.ad");
    site.answer("/api/", 0, 500, "{}");
    assert_has(user.fails("replay flow.ad"), "should have caused PROPPATCH");
}

#[test]
fn neither_another_write_nor_a_poll_nor_a_way_back_stands_in_for_an_effect() {
    let site = Site::new();
    site.answer("/api/", 0, 200, "{}");

    let user = User::new();
    let fails = |script: &str, note: &str| {
        let url = site.put("/posts/create", &page(script));
        user.write(
            "flow.ad",
            format!(
                "open {url}\nwait text Ready\npress id=b --timeout 500\n# tapdeck:effect {note}\n"
            ),
        );
        assert_has(user.fails("replay flow.ad"), "should have caused");
        user.ok("close");
    };
    let ready = "out.append('Ready');";
    fails(&format!("{ready} b.onclick = () => location.reload()"), "address /posts/*");
    fails(
        "let polls = 0; setInterval(() => post('/api/rpc', 'poll').then(() => ++polls == 3 && out.append('Ready')), 100)",
        "POST /api/rpc ok",
    );
    // The site refuses a body that is not text.
    fails(
        &format!(
            "{ready} b.onclick = () => post('/api/rpc', new Uint8Array([255])).finally(() => post('/api/rpc', 'b'))"
        ),
        "POST /api/rpc ok",
    );
}

#[test]
fn a_write_that_holds_entered_text_is_noted_whatever_its_path_is_called() {
    let site = Site::new();
    site.answer("/api/", 0, 200, "{}");
    let saving = "b.onclick = () => post('/api/bug-tracker/ada@example.com', t.value)";
    let (_, script) = record(&site, saving, "request POST /api/*");
    assert_eq!(effects(&script), ["POST /api/bug-tracker/* ok"]);
}

#[test]
fn graphql_is_noted_by_its_operation_and_must_have_no_errors() {
    let site = Site::new();
    site.answer("/api/graphql", 0, 200, r#"{"data":{}}"#);
    let asking = "const ask = (query) => post('/api/graphql', JSON.stringify({query}));
        b.onclick = () => ask('query List { items }').then(() => ask('mutation AddItem { add }')).then(() => out.append('Done'))";
    let (user, script) = record(&site, asking, "text Done");
    assert_eq!(effects(&script), ["POST /api/graphql ok AddItem"]);
    user.ok("replay flow.ad");
    site.answer("/api/graphql", 0, 200, r#"{"errors":[{"message":"denied"}]}"#);
    assert_has(user.fails("replay flow.ad"), "denied");
}

#[test]
fn a_write_over_a_socket_must_get_its_answer() {
    let site = Site::new();
    let talking = |message: &str| {
        format!("const socket = new WebSocket(`ws://${{location.host}}/socket`);
        const open = new Promise((go) => socket.onopen = go); socket.onmessage = () => out.append('Done');
        b.onclick = () => open.then(() => socket.send(JSON.stringify({message})))")
    };
    let (user, script) = record(&site, &talking("{type: 'add'}"), "text Done");
    assert_eq!(effects(&script), [r#"socket "add" "add""#]);
    user.ok("replay flow.ad");
    site.put("/app", &page(&talking("{type: 'add', error: 'full'}")));
    assert_has(user.fails("replay flow.ad"), "full");
}

#[test]
fn an_address_a_dialog_a_tab_a_download_or_a_change_is_an_effect() {
    let site = Site::new();
    let cases = [
        ("history.pushState(0, '', `/items/${Date.now()}`)", "address /items/*"),
        ("location.hash = '/items/7'", "address /app#/items/*"),
        ("confirm('Sure?')", "dialog"),
        ("open('/status/200')", "tab"),
        (
            "Object.assign(document.createElement('a'), {href: 'data:,a', download: 'a.txt'}).click()",
            "download",
        ),
        ("out.append('Saved')", "change"),
    ];
    let recordings = cases.map(|(handler, effect)| {
        let user = User::new().with("HOME", std::env::temp_dir().to_str().unwrap());
        user.ok(&format!(
            "open {}",
            site.put("/app", &page(&format!("b.onclick = () => {handler}")))
        ));
        user.ok("press label=Save");
        until_or(
            || user.noted_script(),
            || (effects(&user.noted_script()) == [effect]).then_some(()),
        );
        user.keep("flow.ad");
        user.ok("replay flow.ad");
        user
    });
    site.put(
        "/app",
        &page("setInterval(() => document.body.append(document.createElement('hr')), 50)"),
    );
    for running in recordings.each_ref().map(|user| user.spawn("replay flow.ad")) {
        assert_has(finish(running).failed(), "should have caused");
    }
}

#[test]
fn update_gives_notes_to_a_script_only_if_it_passes() {
    let (site, user) = (Site::new(), User::new());
    site.answer("/api/", 0, 200, "{}");
    let url = site.put("/app", &page("b.onclick = () => post('/api/items')"));
    let script =
        format!("\u{feff}# mine\r\nopen {url}\r\nfill id=t ${{TITLE}}\r\npress id=b\r\nclose\r\n");
    user.write("flow.ad", &script);
    assert_has(
        user.ok("replay flow.ad --update -e TITLE=Pears"),
        "+      # tapdeck:effect POST /api/items ok",
    );
    let noted = user.read("flow.ad");
    assert_eq!(without_notes(&noted), script);
    assert_has(&noted, "press id=b\r\n# tapdeck:target role=button label=Save\r\n");
    assert_has(user.ok("replay flow.ad --update -e TITLE=Pears"), "up to date");

    site.put("/app", &page("b.onclick = () => post('/api/v2/items')"));
    assert_has(
        user.ok("replay flow.ad --update -e TITLE=Ink"),
        "-      # tapdeck:effect POST /api/items ok",
    );
    user.ok("replay flow.ad -e TITLE=Pens");
    site.put("/app", &page("b.onclick = () => post('/api/users/ada/follow')"));
    assert_has(
        user.ok("replay flow.ad --update -e TITLE=Ink -e WHO=ada"),
        "POST /api/users/*/follow ok",
    );
    let renewed = user.read("flow.ad");
    site.put("/app", &page("b.textContent = 'Wipe'; b.onclick = () => post('/api/wipe')"));
    assert_has(user.fails("replay flow.ad --update -e TITLE=Ink"), "recorded on");
    assert_eq!(user.read("flow.ad"), renewed);
}

#[test]
fn notes_show_move_with_their_step_and_are_renewed_with_one_key() {
    let (site, user) = (Site::new(), User::new());
    site.answer("/api/", 0, 200, "{}");
    let url = site.page(&page("b.onclick = () => post('/api/new', 'sent')"));
    let (fill, press) = ("fill id=t Ink\n", "press id=b\n# tapdeck:effect POST /api/old ok\n");
    user.write("flow.ad", format!("open {url}\n{press}{fill}"));
    let file = |steps: String| {
        until_or(
            || user.read("flow.ad"),
            || (user.read("flow.ad") == format!("open {url}\n{steps}")).then_some(()),
        )
    };
    let mut console = Terminal::open(&user, "flow.ad");
    console.see("↳ effect POST /api/old ok").send("6ggjJ");
    file(format!("{fill}{press}"));
    console.send("r").see("Failed: sent").send("N").see("ran to its end");
    file(format!("{fill}{}", press.replace("old", "new")));
    assert_eq!(site.received(), ["sent"]);
}

#[test]
fn a_note_is_checked_kept_from_secrets_and_converted_to_a_wait() {
    let site = Site::new();
    site.answer("/api/", 0, 200, "{}");
    let user = User::on(
        &site,
        &format!(
            "<input type=password id=p><button onclick='post(`/api/keys/${{p.value}}`)'>Go</button><script>{POST}</script>"
        ),
    );
    user.ok("fill id=p correct-horse");
    user.ok("press label=Go");
    assert_eq!(effects(&user.keep("flow.ad")), ["POST /api/keys/* ok"]);
    user.ok("check flow.ad --portable");
    assert_has(user.ok("convert flow.ad --to playwright"), "page.waitForResponse(");

    user.write(
        "odd.ad",
        "press id=b\n#  tapdeck:Effect  post /api OK\n# press id=c\n# tapdeck:effect nonsense\n",
    );
    user.ok("check odd.ad");
    user.write("bad.ad", "press id=b\n# tapdeck:effect nonsense\n");
    assert_has(user.fails("check bad.ad"), "note cannot be read");
}
