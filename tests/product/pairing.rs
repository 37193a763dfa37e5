//! A person at the console and an agent over MCP, in one session.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const PAGE: &str = "<input id=p type=password oninput=got(this.value)><button \
                    onclick=\"got('one'); out.textContent = 'One done'\">One</button><button \
                    onclick=got('two')>Two</button><p id=out></p>";

#[test]
fn tools_are_few_bytes_and_one_call_tells_what_followed() {
    let (site, user) = (Site::new(), User::new());
    let mut agent = Agent::new(&user, "robot");
    agent.request("tools/list", json!({}));
    let list = agent.reply();
    assert!(list.to_string().len() < 28_000, "{}", list.to_string().len());
    let tool = |name: &str| {
        list["tools"]
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == name)
            .cloned()
            .unwrap_or_default()
    };
    assert_eq!(tool("fill")["inputSchema"]["required"], json!(["target", "text"]));
    assert_eq!(
        [
            &tool("snapshot")["annotations"]["readOnlyHint"],
            &tool("press")["annotations"]["readOnlyHint"]
        ],
        [true, false]
    );
    assert!(
        ["stop", "resume", "takeover", "handback", "answer"]
            .into_iter()
            .all(|name| tool(name).is_null())
    );
    assert_has(agent.call("resume", json!({})), "not offered");
    assert_has(user.fails("resume"), "No session");

    assert_has(agent.call("snapshot", json!({})), "SESSION_NOT_FOUND");
    user.visit(
        &site,
        "<button onclick=\"fetch('/status/500').then(() => { document.body.append('Oops'); \
         console.error('boom') })\">Go</button>",
    );
    assert_has(user.fails("resume"), "Only the person");
    let reply = agent.press("Go").text();
    for part in ["checked: press", "text \"Oops\"", "! 500 GET", "! boom"] {
        assert_has(&reply, part);
    }
    let picture = agent.start("screenshot", json!({})).reply();
    assert_eq!(
        [&picture["content"][0]["text"], &picture["content"][1]["type"]],
        ["640x360", "image"]
    );
    assert_has(user.ok("events"), "robot");
    assert_has(user.ok("mcp --print-config"), "mcpServers");
}

#[test]
fn taking_over_refuses_agents_and_handing_back_tells_them_what_happened() {
    let site = Site::new();
    let user = User::on(&site, PAGE);
    let (mut agent, mut console) = (Agent::new(&user, "robot"), Terminal::open(&user, "attach"));
    console.see("Two").send("T").see("you have control");
    assert_has(agent.press("Two").text(), "DEVICE_IN_USE, notSent");
    assert_eq!(user.error("press label=Two")["details"]["reason"], "human_control_active");
    assert_has(agent.call("snapshot", json!({})), "button \"Two\"");

    agent.start("wait", json!({ "action": "handback" }));
    console
        .see("1 agent waiting")
        .send("ihunter2\rj\r")
        .see("One done")
        .palette("handback \"over to you\"");
    let reply = agent.text();
    for part in ["over to you", "fill \"id=p\" \"${P}\"", "press \"role=button label=One\""] {
        assert_has(&reply, part);
    }
    assert_lacks(
        reply + &agent.call("get", json!({ "what": "attrs", "target": "id=p" })),
        "hunter2",
    );
    assert_lacks(agent.press("Two").text(), "over to you");
    site.expect(&["hunter2", "one", "two"]);
    assert_has(user.ok("is exists label=One"), "over to you");
    assert_has(
        agent.call("fill", json!({ "target": "id=p", "text": "{{secret:P}}" })),
        "no secret named P",
    );

    console.see("robot").send("P").see("next reply");
    assert_has(agent.call("logs", json!({})), "The person points at: @e");
}

#[test]
fn a_hold_lapses_once_its_console_has_gone() {
    let user = User::on(&Site::new(), PAGE);
    user.write("../config/settings.toml", "hold-lapse-seconds = 1");
    let (mut agent, mut console) = (Agent::new(&user, "robot"), Terminal::open(&user, "attach"));
    signal(console.see("Two").send("T").see("you have control").process(), Signal::KILL);
    assert_has(agent.call("wait", json!({ "action": "handback" })), "hold lapsed");
}

#[test]
fn stop_holds_actions_and_replays_in_every_session_until_resume() {
    let site = Site::new();
    let user = User::on(&site, PAGE);
    user.ok(&format!("open {} --session other", site.page(PAGE)));
    let mut console = Terminal::open(&user, "attach");
    console.see("Two").send("!").see("STOPPED");
    user.write("flow.ad", "press label=Two --timeout 200\n");
    let mut replay = user.spawn("replay flow.ad --session other --timeout 300");
    // Reading still works, and outlasts both of the replay's timeouts.
    user.fails("get text id=nothing --timeout 900");
    assert!(replay.try_wait().unwrap().is_none());
    assert_eq!(site.received(), [""; 0]);
    console.send("!").see_gone("STOPPED");
    assert!(finish(replay).ok);
    site.expect(&["two"]);
}

#[test]
fn an_agent_can_ask_and_the_person_can_allow_or_refuse_each_action() {
    let site = Site::new();
    let user = User::on(&site, PAGE);
    let (mut agent, mut console) = (Agent::new(&user, "robot"), Terminal::open(&user, "attach"));
    agent.start("ask", json!({ "text": "please sign in" }));
    console.see("robot asks: please sign in").send("Y").see("A note for robot").send("done it\r");
    assert_has(agent.text(), "done it");
    assert_has(console.raw(), "\x07");

    console.palette("approval on").see("approving");
    for (key, outcome) in [("N", "The person refused"), ("Y", "sent: press")] {
        agent.press("Two");
        console.see("robot wants to press \"label=Two\"").send(key).see_gone("wants to");
        assert_has(agent.text(), outcome);
    }
    site.expect(&["two"]);

    agent.start("ask", json!({ "text": "never mind" }));
    console.see("never mind");
    agent.write(json!({
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": { "requestId": agent.sent },
    }));
    console.see_gone("never mind");
    assert_lacks(user.script(), "ask");

    Terminal::open(&user, "attach --read-only")
        .see("WATCHING")
        .pick("Two", "two")
        .send("\r")
        .see("only watches")
        .send("q")
        .see("still running");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn guards_keep_agents_from_passwords_foreign_origins_and_the_persons_session() {
    let site = Site::new();
    let user = User::new().with("TAPDECK_SECRET_PW", "s3cret-value");
    let foreign = site.foreign_page("<input id=far type=password oninput=got(this.value)>");
    let mut console =
        Terminal::open(&user, &site.page(&format!("{PAGE}<iframe src={foreign}></iframe>")));
    console.see("#far");
    let mut agent = Agent::new(&user, "robot");
    let mut fill =
        |target: &str, text: &str| agent.call("fill", json!({ "target": target, "text": text }));
    assert_has(fill("id=p", "plain"), "{{secret:NAME}}");
    assert_has(fill("id=far", "{{secret:PW}}"), "may not go to http://localhost");
    assert_lacks(fill("id=p", "{{secret:PW}}"), "s3cret");
    site.expect(&["s3cret-value"]);

    user.write("../config/secrets.toml", format!("PW = {{ origins = [\"{foreign}\"] }}"));
    std::fs::set_permissions(
        user.path("../config/secrets.toml"),
        std::os::unix::fs::PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    assert_has(fill("id=far", "{{secret:PW}}"), "checked");
    site.expect(&["s3cret-value"]);
    assert_has(
        agent.call("open", json!({ "app": format!("{foreign}?{{{{secret:PW}}}}") })),
        "only into a field",
    );

    agent.start("settings", json!({ "setting": "clear-app-state" }));
    console.see("wants to settings clear-app-state").send("N");
    assert_has(agent.text(), "refused");
    console.send("Q").see("still running");
    until("consent to be impossible", || {
        agent.call("close", json!({})).contains("no console is attached")
    });
    user.ok("is exists label=One");
}

#[test]
fn a_long_wait_blocks_nobody() {
    let user = User::on(
        &Site::new(),
        "<button onclick='late.hidden = false'>Show</button><button id=late hidden \
         onclick=this.remove()>Late</button>",
    );
    let mut agent = Agent::new(&user, "robot");
    let waiting = user.spawn("wait text Never 600000");
    agent.start("press", json!({ "target": "label=Late", "timeout": 600_000 }));
    user.ok("press label=Show");
    assert_has(agent.text(), "checked");
    user.ok("close");
    assert_has(finish(waiting).text(), "session was closed");
}

#[test]
fn eight_clients_lose_repeat_and_interleave_none_of_a_thousand_actions() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<input id=f oninput='if (value.endsWith(\";\")) { out.textContent = seen.push(value); \
         value = \"\" }'><button onclick=got(seen.join(''))>Report</button><p \
         id=out></p><script>seen = []</script>",
    );
    user.ok("focus id=f");
    let clients = (0..8).map(|client| {
        // The line break makes each a plain run of keys, which another client's keys could split.
        user.write(
            &format!("{client}.ad"),
            (0..125).map(|step| format!("type \"\\n{client}-{step};\"\n")).collect::<String>(),
        );
        user.spawn(&format!("replay {client}.ad"))
    });
    clients.collect::<Vec<_>>().into_iter().for_each(|client| assert!(finish(client).ok));
    user.ok("press label=Report");
    let received = site.received().concat();
    let arrived: Vec<&str> = received.split_terminator(';').collect();
    for client in 0..8 {
        let own: Vec<&str> = arrived
            .iter()
            .copied()
            .filter(|text| text.starts_with(&format!("{client}-")))
            .collect();
        assert_eq!(own, (0..125).map(|step| format!("{client}-{step}")).collect::<Vec<_>>());
    }
    let script = user.script();
    let recorded: Vec<&str> = script
        .lines()
        .filter_map(|line| line.strip_prefix("type \"\\n")?.split(';').next())
        .collect();
    assert_eq!(recorded, arrived);
}
