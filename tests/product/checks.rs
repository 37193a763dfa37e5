//! A check passes only for the app's sake, and no command drops anything without a word.

use serde_json::json;

use crate::support::*;

#[test]
fn text_that_is_only_in_its_field_satisfies_no_check() {
    let site = Site::new();
    let user = User::at(&site, "comment");
    user.ok("fill label=Comment 'Looks good to me'");
    user.ok("press label~=Post");
    assert_has(user.fails("wait text 'looks good' --timeout 100"), "only in the field");
    user.fails("find 'Looks good' exists");
    user.ok("is text label=Comment 'Looks good to me'");
    user.ok("wait text Comment");

    user.visit(&site, "<div contenteditable aria-label=Body></div><select aria-label=Role><option>Guest<option>Owner</select>
        <form id=f onsubmit=\"f.innerHTML = `<input aria-label=Title value='${this[0].value}'>`; return false\"><input aria-label=Title></form>
        <input aria-label=City value=Paris><button onclick=\"this.after(document.querySelector('div').innerText)\">Post</button>");
    for line in [
        "fill label=Body 'rich words'",
        "select label=Role Owner",
        "focus label=Title",
        r#"type "drawn again\n""#,
    ] {
        user.ok(line);
    }
    for check in ["text rich", "'label=\"rich words\"'", "text Owner", "text 'drawn again'"] {
        user.fails(&format!("wait {check} --timeout 50"));
    }
    user.ok("wait text Paris");
    user.ok("press label=Post");
    user.ok("wait text 'rich words'");
}

#[test]
fn checks_that_could_not_fail_are_refused() {
    let site = Site::new();
    let user = User::on(&site, "<button onclick=\"fetch('/status/500')\">Save</button><a href='http://127.0.0.1:9'>Away</a>
        <div data-testid=pay><button disabled>Pay</button></div>");
    assert_has(user.fails("wait text ' '"), "could not fail");
    assert_has(user.fails("wait log ''"), "could not fail");
    user.fails("is enabled id=pay");
    user.ok("press label=Save");
    user.ok("wait request GET /status/500 500");
    user.fails("wait request GET /status/500 --timeout 50");
    user.ok("press label=Away");
    until("the browser's own page", || user.ok("appstate").contains("chrome-error"));
    assert_has(user.fails("is absent label=Error"), "did not load");
}

#[test]
fn error_free_waits_for_what_the_last_action_asked_for() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"this.after('…'); fetch('/slow/300').then(() => console.error('late'))\">Go</button>",
    );
    user.ok("press label=Go");
    assert_has(user.fails("is error-free"), "late");
}

#[test]
fn every_workers_logs_requests_and_mocks_count() {
    let site = Site::new();
    let user = User::at(&site, "shared-worker");
    user.ok("press label=Go");
    assert_has(user.fails("is error-free"), "boom");

    site.put_raw("/shared.js", "onconnect = ({ports: [port]}) => port.onmessage = async () => port.postMessage((await fetch('/status/200')).status)");
    site.put_raw("/outer.js", "new Worker('/inner.js')");
    site.put_raw("/inner.js", "console.log('from the inner worker')");
    user.visit(
        &site,
        "<button onclick='w.port.postMessage(1)'>Go</button><script>new Worker('/outer.js');
        w = new SharedWorker('/shared.js'); w.port.onmessage = ({data}) => got(data)</script>",
    );
    user.ok("wait log 'inner worker'");
    user.ok("press label=Go");
    user.ok("wait request GET /status/200 200");
    site.expect(&["200"]);
    user.ok("network mock GET /status/200 418");
    user.ok("press label=Go");
    site.expect(&["418"]);
}

#[test]
fn a_step_that_cannot_be_converted_fails_the_converted_test() {
    let user = User::new();
    user.write("flow.yaml", "url: http://localhost:3000\n---\n- launchApp\n- tapOn: Sign in\n- tapOn:\n    id: pay\n- assertVisible: Hello.*\n- assertNotVisible: Error\n");
    let converted = user.data("convert flow.yaml --to playwright");
    let test = converted["text"].as_str().unwrap();
    for wanted in ["Sign in", "byId(page, \"pay\")", ".click()", "Hello.*", "Error"] {
        assert_has(test, wanted);
    }
    assert_lacks(test, "Not converted");

    user.write("odd.ad", "open http://localhost:3000\ngesture pinch 2\n");
    assert_has(
        user.ok("convert odd.ad --to playwright"),
        "throw new Error(\"Not converted: gesture pinch 2\")",
    );
    assert_has(user.ok("convert odd.ad --to maestro"), "- assertTrue: ${false}");
}

#[test]
fn a_workspaces_config_names_its_flows() {
    let user = User::new();
    let flow = "appId: com.example\n---\n- back\n";
    for name in ["flows/a.yaml", "flows/deep/b.yaml", "flows/old/c.yaml", "parts/d.yaml"] {
        user.write(&format!("suite/{name}"), flow);
    }
    user.write("suite/config.yaml", "flows: \"flows/**\"\n");
    assert_has(user.ok("check suite"), "3 files");
    user.write("suite/config.yaml", "\u{feff}flows:\r\n  - flows/**\r\n  - '!flows/old/*'\r\n");
    assert_has(user.ok("check suite"), "2 files");
    user.write("suite/config.yaml", "flows: [flows/*, nowhere/*]\n");
    assert_has(user.fails("check suite"), "name no file");
}

#[test]
fn a_script_compares_pictures_and_fails_if_they_differ() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"document.body.style.background = 'red'\">Paint</button>",
    );
    user.ok("screenshot flows/plain.png");
    let compare = "diff screenshot --baseline plain.png\n";
    user.write("flows/same.ad", compare);
    user.write("flows/other.ad", format!("press label=Paint\n{compare}"));
    user.ok("check flows");
    user.ok("replay flows/same.ad");
    assert_has(user.fails("replay flows/other.ad"), "pixels differ");
    user.write("none.ad", "diff screenshot\n");
    assert_has(user.fails("check none.ad"), "needs --baseline");
}

#[test]
fn a_scope_is_a_selector_or_the_best_match_and_never_nothing() {
    let user = User::on(
        &Site::new(),
        "<p>Remaining cartons</p><nav aria-label='Your cart'><a href=#>Pay</a></nav>
        <main><section aria-label=Cart><p>Rye</p></section></main>",
    );
    assert_has(user.fails("snapshot --scope zzz"), "Nothing matches");
    user.fails("snapshot --scope role=dialog");
    for scope in ["role=main", "main", "cart"] {
        let shown = user.ok(&format!("snapshot --scope {scope}"));
        assert!(
            shown.contains("Rye") && !shown.contains("Pay") && !shown.contains("Remaining"),
            "{shown}"
        );
    }
}

#[test]
fn each_client_has_its_own_baseline() {
    let site = Site::new();
    let user = User::at(&site, "tab2");
    let (mut one, mut other) = (Agent::new(&user, "agent"), Agent::new(&user, "agent"));
    user.ok("snapshot");
    one.call("snapshot", json!({}));
    other.press("Hit").text();
    other.call("snapshot", json!({}));
    assert_has(user.ok("snapshot --diff"), "~ ");
    assert_has(one.call("snapshot", json!({ "diff": true })), "~ ");
}

#[test]
fn a_giant_text_is_cut_and_marked() {
    let site = Site::new();
    let user = User::at(&site, "giant");
    let opened = Agent::new(&user, "agent").call("open", json!({ "app": site.stored("giant") }));
    for shown in
        [user.ok("snapshot"), user.ok("snapshot --json"), user.ok("wait text word"), opened]
    {
        assert!(shown.len() < 5_000, "{} bytes", shown.len());
    }
    assert_has(user.ok("snapshot"), "bytes cut; `get text` has all");
    assert_eq!(user.text_of("id=p").len(), 499_999);
}
