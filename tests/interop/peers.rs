//! agent-device, Playwright, the official MCP client and ffmpeg.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use tapdeck_core::commands::{Action, Dialect};
use tapdeck_core::geometry::Rect;
use tapdeck_core::script::{Variables, read_line};
use tapdeck_core::selector::Selector;
use tapdeck_core::tree::{Node, States, Tree};

use crate::support::*;
use crate::{browser, node};

fn generated(
    count: usize,
    seed: u64,
    starts: &[&str],
    pieces: &[&str],
    gaps: &[&str],
) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pick = |from: &[&str]| from[random.usize(..from.len())].to_owned();
    (0..count)
        .map(|at| {
            pick(starts) + &(0..1 + at % 4).map(|_| pick(gaps) + &pick(pieces)).collect::<String>()
        })
        .collect()
}

#[test]
fn selectors_parse_and_match_as_agent_devices_do() {
    let drawn = [
        ("button", "Sign  in", "", "go"),
        ("button", "sign in", "", ""),
        ("textbox", "", "a\"b", "Mail"),
        ("link", "Don't", "", ""),
        ("heading", "É\n1", "", ""),
        ("textbox", "a=b", "x", ""),
    ];
    let states = |index: usize| {
        [States::DISABLED, States::SELECTED, States::FOCUSED | States::EDITABLE, States::empty()]
            [index % 4]
    };
    let rect = Rect::new(0.0, 0.0, 9.0, 9.0);
    let ours = drawn.iter().enumerate().map(|(index, &(role, label, value, id))| Node {
        role: role.into(),
        label: label.into(),
        value: value.into(),
        id: id.into(),
        states: states(index),
        rect,
        ..Node::default()
    });
    let tree = Tree::new(Default::default(), ours.collect());
    let nodes = drawn.iter().enumerate().map(|(index, (role, label, value, id))| {
        let is = |state| states(index).contains(state);
        let kind = role.replace("textbox", "text-field");
        json!({
            "index": index,
            "ref": format!("e{index}"),
            "type": role,
            "kind": kind,
            "label": label,
            "value": value,
            "identifier": id,
            "rect": rect,
            "enabled": !is(States::DISABLED),
            "selected": is(States::SELECTED),
            "focused": is(States::FOCUSED),
            "editable": is(States::EDITABLE),
        })
    });
    let terms = [
        "role=button",
        "ROLE=Text-Field",
        "role=textbox",
        "label=\"sign in\"",
        "label=' SIGN IN '",
        "label=\"\"",
        "label=",
        "label=Don't",
        "label='Don\\'t'",
        "label=\"\\u00e9\\n1\"",
        "label=a=b",
        "value=\"a\\\"b\"",
        "text=x",
        "text='a\"b'",
        "id=mail",
        "id=go",
        "enabled",
        "enabled=FALSE",
        "selected",
        "focused=true",
        "editable",
        "visible",
        "hidden",
        "enabled=yes",
        "nope=1",
        "label",
        "||",
        "label=\"a || b\"",
        "label=\"x\\q\"",
    ];
    let selectors = generated(3_000, 1, &[""], &terms, &[" ", " ", "\t", " || ", "||"]);
    let theirs = node(
        &User::new(),
        "parse-as-agent-device.mjs",
        &json!({ "lines": [], "selectors": selectors, "nodes": nodes.collect::<Vec<_>>() }),
    );
    let mut matched = 0;
    for (selector, theirs) in selectors.iter().zip(theirs["matches"].as_array().unwrap()) {
        let ours = Selector::parse(selector).ok().map(|selector| selector.matches(&tree));
        matched += usize::from(ours.as_ref().is_some_and(|found| !found.is_empty()));
        assert_eq!(json!(ours), *theirs, "{selector}");
    }
    assert!(matched > 300, "{matched}");
}

/// What agent-device would do with the action that it parsed, in our terms. `None` if it could not
/// run it.
fn meaning_of(parsed: &Value) -> Option<Action> {
    let words: Vec<&str> =
        parsed["positionals"].as_array()?.iter().map(|word| word.as_str().unwrap()).collect();
    let is_point = words.len() >= 2 && words[..2].iter().all(|word| word.parse::<f32>().is_ok());
    let (target, text) = words.split_at((1 + usize::from(is_point)).min(words.len()));
    let name = parsed["command"].as_str()?;
    let mut fields = match name {
        "type" if !words.is_empty() => json!({ "text": words.join(" ") }),
        "fill" if !text.is_empty() => json!({ "target": target.join(" "), "text": text.join(" ") }),
        "press" | "click" => json!({ "target": target.join(" ") }),
        "get" => json!({ "what": words.first()?, "target": words[1..].join(" ") }),
        _ => return None,
    };
    fields.as_object_mut()?.extend(parsed["flags"].as_object()?.clone());
    Action::from_json(name, fields.as_object()?).ok()
}

#[test]
fn lines_mean_what_they_mean_to_agent_device() {
    let words = [
        "id=a",
        "\"role=button label=\\\"Sign in\\\"\"",
        "label=\"Sign",
        "in\"",
        "'label=x'",
        "@e3",
        "@e4~s9",
        "12",
        "30.5",
        "hello",
        "\"two words\"",
        "'it\\'s'",
        "'open",
        "\"a\"b",
        "\"\\u00e9\\n\"",
        "\"bad\\q\"",
        "\"\"",
        "#",
        "--count 2",
        "--double-tap",
        "--delay-ms 5",
        "--hold-ms 20",
        "--settle",
        "--",
        "-i",
        "visible",
    ];
    let lines = generated(
        6_000,
        2,
        &["press", "click", "fill", "fill id=a", "fill @e3", "type", "get text"],
        &words,
        &[" ", " ", "\t", "  "],
    );
    let theirs = node(
        &User::new(),
        "parse-as-agent-device.mjs",
        &json!({ "lines": lines, "selectors": [], "nodes": [] }),
    );
    let plain = |mut action: Action| {
        action.take("settle");
        action.rewrite(|name, _, value| {
            if name == "target" {
                tapdeck_core::selector::Target::parse(value).unwrap().to_string()
            } else {
                value.into()
            }
        });
        action
    };
    let (mut compared, mut differences) = (0, Vec::new());
    for (line, parsed) in lines.iter().zip(theirs["actions"].as_array().unwrap()) {
        let ours = read_line(line, &Variables::default(), Dialect::Script).map(plain);
        let agrees = match meaning_of(parsed).map(plain) {
            Some(theirs) => {
                compared += 1;
                ours.as_ref() == Ok(&theirs)
            }
            None => !parsed.is_null() || ours.is_err(),
        };
        differences.extend((!agrees).then(|| {
            format!(
                "{line}  is to us  {:?}",
                ours.map(|action| action.to_string()).map_err(|failure| failure.message)
            )
        }));
    }
    assert!(
        differences.is_empty(),
        "{} differences: {:#?}",
        differences.len(),
        &differences[..differences.len().min(25)]
    );
    assert!(compared > 1_500, "{compared}");
}

#[test]
fn a_script_of_ours_replays_under_agent_device() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<label>Email <input id=:r1:></label><label>Password <input type=password></label><button \
         onclick=\"got([...document.querySelectorAll('input')].map((input) => input.value)); \
         out.textContent = 'Welcome'\">Sign \"in\"</button><p id=out></p>",
    );
    user.ok(&format!("fill {} 'a \"b\" ${{c}}'", user.reference("label=Email")));
    user.ok(&format!("fill {} open-sesame", user.reference("label=Password")));
    user.ok(&format!("press {}", user.reference("role=button")));
    user.ok("wait text Welcome");
    user.ok("session save-script ours.ad");
    user.ok("check ours.ad --portable");
    let replayed = node(
        &user,
        "replay-as-agent-device.mjs",
        &json!({ "script": "ours.ad", "browser": browser() }),
    );
    assert_eq!(replayed["success"], true, "{replayed}");
    site.expect(&["a \"b\" ${c},open-sesame"; 2]);
}

#[test]
fn converted_scripts_pass_and_fail_under_playwright_as_they_do_here() {
    let user = User::new();
    let mut demo = user.spawn("demo --serve");
    let url = BufReader::new(demo.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    std::os::unix::fs::symlink(
        format!("{ROOT}/tests/interop/node_modules"),
        user.path("node_modules"),
    )
    .unwrap();
    user.write(
        "playwright.config.mjs",
        format!(
            "export default {{ timeout: 20000, use: {{ launchOptions: {{ executablePath: {} }} }} \
             }};",
            json!(browser())
        ),
    );
    let script = std::fs::read_to_string(format!("{ROOT}/assets/demo/checkout.ad")).unwrap();
    let passes = |script: &str| {
        user.write("flow.ad", script);
        assert_lacks(user.run("convert flow.ad --out flow.spec.mjs --force").text(), "fails here");
        let output = user
            .program("node_modules/.bin/playwright")
            .arg("test")
            .env("DEMO_URL", &url)
            .output()
            .unwrap();
        println!("{}", String::from_utf8_lossy(&output.stdout));
        output.status.success()
    };
    let (right, wrong) = (passes(&script), passes(&script.replace("Total $7.10", "Total $7.11")));
    signal(demo.id() as i32, rustix::process::Signal::INT);
    demo.wait().unwrap();
    assert_eq!((right, wrong), (true, false));

    let site = Site::new();
    let page = site.page(
        "<img alt=Logo width=9 height=9><ul><li><b>Spelt</b> <button \
         onclick=\"console.log('Gone', confirm('Sure?'))\">Delete</button><li><b>Rye</b> \
         <i>locked</i></ul>",
    );
    for (shown, is_there) in [("Spelt", true), ("Wheat", false)] {
        user.write(
            "flow.yaml",
            format!("url: {page}\n---\n- launchApp\n- tapOn: lock.*\n- assertVisible: {shown}\n"),
        );
        user.ok("convert flow.yaml --out flow.spec.mjs --force");
        let run = user.program("node_modules/.bin/playwright").arg("test").output().unwrap();
        assert_eq!(run.status.success(), is_there, "{}", String::from_utf8_lossy(&run.stdout));
    }
    let delete = |loaf: &str| {
        format!("open {page}\npress 'role=button label=Delete within={loaf}'\nalert accept\n")
    };
    assert!(passes(&(delete("Spelt") + "wait log 'gone true'\nis error-free\n")));
    assert!(!passes(&format!("open {page}\nwait 'role=button label=Delete within=Rye' 300\n")));
    assert!(!passes(&format!("open {page}\nwait absent label=Logo 300\n")));
}

#[test]
fn a_person_and_the_official_mcp_client_make_one_script_that_replays() {
    let user = User::new();
    let mut console = Terminal::open(&user, "demo");
    console.see("textbox \"Email\"");
    let heard = std::thread::scope(|threads| {
        let agent =
            threads.spawn(|| node(&user, "shopping-agent.mjs", &json!({ "tapdeck": BINARY })));
        console.see("shopper asks: please sign in").send("T").see("you have control");
        console
            .send("iada@example.com\rjihunter2\rj\r")
            .see("Hello, ada")
            .send("Tsigned in\r")
            .see("Thank you");
        agent.join().unwrap()
    });
    assert_has(heard.as_str().unwrap(), "Their note: signed in");
    assert_has(heard.as_str().unwrap(), "fill \"role=textbox label=Password\" \"${PASSWORD}\"");
    assert_lacks(heard.as_str().unwrap(), "hunter2");
    console.see("shopper press \"role=button label=Pay");
    assert_has(
        user.ok(&format!("replay {} -e PASSWORD=other", user.script_path().display())),
        "wait text \"Thank you\"",
    );
}

#[test]
fn a_film_shows_what_happened() {
    let user = User::on(
        &Site::new(),
        "<body style='background:#f00' onclick=\"this.style.background = \
         '#00f'\"><button>Paint</button>",
    );
    user.ok("record start film.mp4");
    user.ok("wait 700");
    user.ok("press label=Paint");
    user.ok("wait 700");
    user.ok("record stop");
    let frames = user
        .program("ffmpeg")
        .args(words("-v error -i film.mp4 -vf scale=1:1 -f rawvideo -pix_fmt rgb24 -"))
        .output()
        .unwrap()
        .stdout;
    assert!(
        frames[0] > 200 && frames[frames.len() - 1] > 200 && frames[frames.len() - 3] < 60,
        "{frames:?}"
    );
    assert_has(
        User::on(&Site::new(), "").with("PATH", "/nowhere").fails("record start"),
        "needs ffmpeg",
    );
}
