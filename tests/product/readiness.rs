//! A replay acts when the app is as ready as it was for the person.

use crate::support::*;

/// The page says when it is ready, where a person would see that or simply be slower.
fn record_when_ready(site: &Site, html: &str) -> (User, String) {
    let user = User::on(site, &format!("<button onclick='start()'>Start</button><button onclick='got(state)'>Go</button><p id=out>Idle</p>
        <script>let state = 'early'; const ready = () => {{ state = 'ready'; console.log('ready') }}; {html}</script>"));
    user.ok("press label=Start");
    user.ok("wait log ready --no-record");
    user.ok("press label=Go");
    let script = user.keep("flow.ad");
    site.expect(&["ready"]);
    (user, script)
}

#[test]
fn a_timer_that_an_entry_started_is_waited_for() {
    let site = Site::new();
    let user = User::on(
        &site,
        &include_str!("pages/debounce.html")
            .replace("saved=e.textContent", "console.log(saved=e.textContent)"),
    );
    user.ok("fill label=Body Hello");
    user.ok("wait log Hello --no-record");
    user.ok("press label=Publish");
    assert_has(user.noted_script(), "# tapdeck:ready timers 250");
    user.replay_own("").passed();
    assert_eq!(user.text_of("id=o"), "published: Hello");
}

#[test]
fn a_timer_by_which_the_page_sets_itself_up_is_waited_for_also_after_other_input() {
    let site = Site::new();
    let user = User::on(&site, "<input aria-label=Title><button id=b>Save</button>
        <script>setTimeout(() => { b.onclick = () => got('saved'); console.log('armed') }, 1500)</script>");
    user.ok("fill label=Title Pears");
    user.ok("wait log armed --no-record");
    user.ok("press label=Save");
    user.replay_own("").passed();
    site.expect(&["saved", "saved"]);
}

#[test]
fn what_a_slow_script_fetches_is_part_of_the_loading() {
    let site = Site::new();
    let app = "fetch('/api/data').then((data) => data.text()).then(() => { b.onclick = () => got('saved'); console.log('armed') })";
    site.answer("/api/app.js", 0, 200, app);
    site.answer("/api/data", 100, 200, "{}");
    let user = User::on(&site, "<button id=b>Save</button><script async src=/api/app.js></script>");
    user.ok("wait log armed --no-record");
    user.ok("press label=Save");
    site.answer("/api/app.js", 1_500, 200, app);
    site.answer("/api/data", 2_000, 200, "{}");
    user.replay_own("").passed();
    site.expect(&["saved", "saved"]);
}

#[test]
fn scripts_that_are_still_loading_are_waited_for_without_a_note() {
    let (site, user) = (Site::new(), User::new());
    site.answer("/api/late.js", 1_000, 200, "go.onclick = () => got('joined')");
    let page = site.page(
        &include_str!("pages/late-handler.html").replace("./late-handler.js", "/api/late.js"),
    );
    user.write("flow.ad", format!("open {page}\npress id=go\n"));
    user.ok("replay flow.ad");
    site.expect(&["joined"]);
}

#[test]
fn the_last_steps_requests_are_waited_for_but_not_a_long_poll() {
    let site = Site::new();
    site.answer("/api/list", 200, 200, "{}");
    site.answer("/api/watch", 600_000, 200, "{}");
    let (user, script) = record_when_ready(
        &site,
        "const start = () => { fetch('/api/watch'); fetch('/api/list').then((it) => it.json()).then(ready) }",
    );
    assert_has(script, "# tapdeck:ready GET /api/list except /api/watch");
    site.answer("/api/list", 1_500, 200, "{}");
    user.ok("replay flow.ad --timeout 10000");
    site.expect(&["ready"]);
}

#[test]
fn what_the_person_waited_for_on_screen_is_waited_for_and_never_fails_a_step() {
    let site = Site::new();
    // A worker's timer is out of a page's sight, as a server's work is.
    let working = |said: &str| {
        format!("const start = () => new Worker(URL.createObjectURL(new Blob(['setTimeout(postMessage, 600, 1)'])))
        .onmessage = () => {{ out.textContent = '{said}'; ready() }}")
    };
    let (user, script) = record_when_ready(&site, &working("Connected"));
    assert_has(&script, "# tapdeck:ready text \"Connected\"");
    user.ok("replay flow.ad");
    site.expect(&["ready"]);
    user.write("other.ad", script.replace("Connected", "Good day"));
    user.ok("replay other.ad");
    site.expect(&["ready"]);
}

#[test]
fn an_answer_that_comes_in_parts_is_waited_for_to_its_end() {
    let site = Site::new();
    let user = User::on(&site, "<button id=a>Load</button><button id=b>Save</button><script>let parts = 0;
        const socket = new WebSocket(`ws://${location.host}/socket`), ask = () => socket.send('part');
        socket.onopen = () => console.log('open');
        socket.onmessage = () => ++parts < 300 ? ask() : console.log('whole');
        a.onclick = ask; b.onclick = () => got(parts)</script>");
    user.ok("wait log open");
    user.ok("press label=Load");
    user.ok("wait log whole --no-record");
    user.ok("press label=Save");
    user.replay_own("").passed();
    site.expect(&["300", "300"]);
}
