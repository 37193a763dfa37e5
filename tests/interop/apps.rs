//! Three apps and kits that others wrote: Swagger UI (React), Element Plus (Vue) and Shoelace (web
//! components).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;
use tapdeck_core::text::fold;

use crate::support::*;
use crate::{browser, node};

const ROUNDS: usize = 20;
const CONTROLS: [&str; 14] = [
    "button",
    "link",
    "textbox",
    "searchbox",
    "combobox",
    "checkbox",
    "radio",
    "switch",
    "slider",
    "spinbutton",
    "tab",
    "menuitem",
    "option",
    "treeitem",
];

struct App {
    page: &'static str,
    /// A command, the selector by which its ref is looked up, and the rest of its line.
    flow: &'static [(&'static str, &'static str, &'static str)],
    received: &'static str,
}

const SWAGGER: App = App {
    page: include_str!("pages/swagger.html"),
    flow: &[
        ("press", "role=button label=Authorize", ""),
        ("fill", "role=textbox label~=username", "ada"),
        ("fill", "role=textbox label~=Password", "open-sesame"),
        ("press", "label=\"Apply credentials\"", ""),
        ("press", "role=button label=Close", ""),
        ("press", "role=button label~=\"Place an order\"", ""),
        ("press", "role=button label=\"Try it out\"", ""),
        ("fill", "role=textbox label=customer", "Ada"),
        ("select", "role=combobox within=size", "large"),
        ("fill", "role=textbox value=string", "rye"),
        ("press", "role=button label=Execute", ""),
        ("wait", "", "request POST /got 200"),
    ],
    received: "customer=Ada&size=large rye ada:open-sesame",
};

const ELEMENT: App = App {
    page: include_str!("pages/element.html"),
    flow: &[
        ("fill", "role=textbox label=Customer", "Ada"),
        ("press", "label=\"increase number\"", ""),
        ("select", "role=combobox label=Shop", "'Shop 47'"),
        ("press", "role=switch", ""),
        ("press", "role=checkbox label=Sliced", ""),
        ("press", "role=radio label=Large", ""),
        ("press", "role=button label=Choose nth=62", ""),
        ("press", "role=button label=More", ""),
        ("press", "role=menuitem label=\"Send order\"", ""),
        ("press", "role=button label=Confirm", ""),
        ("wait", "", "text 'Order sent'"),
    ],
    received: "Ada,2,47,true,true,l,0,Loaf 61",
};

const SHOELACE: App = App {
    page: include_str!("pages/shoelace.html"),
    flow: &[
        ("fill", "role=textbox label=Customer", "Ada"),
        ("fill", "role=textbox label=Note", "'No nuts'"),
        ("select", "role=combobox label=Shop", "'Shop 33'"),
        ("press", "role=checkbox label=Sliced", ""),
        ("press", "role=switch", ""),
        ("press", "role=radio label=Large", ""),
        ("press", "role=tab label=Loaves", ""),
        ("press", "role=button label=Choose nth=36", ""),
        ("press", "role=button label=More", ""),
        ("press", "role=menuitem label=\"Send order\"", ""),
        ("press", "role=button label=Confirm", ""),
        ("wait", "", "text 'Order sent'"),
    ],
    received: "Ada,No nuts,33,on,on,l,0,Loaf 35",
};

/// Acts by ref, so that the recorder has to write every selector itself.
fn drive(user: &User, app: &App, mut after_step: impl FnMut()) {
    for (command, selector, rest) in app.flow {
        let target = if selector.is_empty() { String::new() } else { user.reference(selector) };
        user.ok(&format!("{command} {target} {rest}"));
        after_step();
    }
}

/// Replays while other threads keep both cores busy.
fn replay_under_load(user: &User, site: &Site, script: &str, received: &str) {
    (0..ROUNDS).for_each(|round| user.write(&format!("rounds/{round}.ad"), script));
    let done = AtomicBool::new(false);
    let report = std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                while !done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let report = user.run("test rounds --jobs 2 -e AUTH_BASIC_PASSWORD=open-sesame");
        done.store(true, Relaxed);
        report
    });
    assert!(report.ok, "{script}\n{}", report.text());
    site.expect(&[received; ROUNDS]);
}

fn records_and_replays(app: &App) {
    let site = Site::new();
    let user = User::on(&site, app.page);
    drive(&user, app, || {});
    site.expect(&[app.received]);
    let script = user.script();
    println!("{script}");
    assert_lacks(&script, "nth=");
    user.ok("close");
    replay_under_load(&user, &site, &script, app.received);
}

#[test]
fn element_plus_replays_twenty_times_under_load() {
    records_and_replays(&ELEMENT);
}

#[test]
fn shoelace_replays_twenty_times_under_load() {
    records_and_replays(&SHOELACE);
}

#[test]
fn swagger_ui_is_driven_from_the_console_by_keys_and_replays_twenty_times_under_load() {
    let (site, user) = (Site::new(), User::new());
    let mut console = Terminal::open(&user, &site.page(SWAGGER.page));
    // What shows that the last step is done, what to search for, and the keys to press on it.
    let steps = [
        ("button \"Authorize\"", "label=Authorize control", "\r"),
        ("username", "textbox username", "iada\r"),
        ("✓ fill", "textbox password", "iopen-sesame\r"),
        ("_PASSWORD}", "apply cred", "\r"),
        ("Remove authorization", "role=button label=Close", "\r"),
        ("✓ press \"role=button label=Close", "place an order", "\r\x04"),
        ("Try it out", "try it out", "\r"),
        ("button \"Cancel\"", "textbox customer", "iAda\r"),
        ("\"Ada\"", "role=combobox within=size", "\rlarge\r"),
        ("\"large\"", "value=string", "irye\r"),
        ("\"rye\"", "button execute", "\r"),
    ];
    for (shown, query, keys) in steps {
        console.pick(shown, query).send(keys);
    }
    console
        .see("sending POST")
        .see("200 POST /got")
        .palette("wait request POST /got 200")
        .see("✓ wait request");
    site.expect(&[SWAGGER.received]);
    let script = user.script();
    println!("{script}");
    user.ok("close");
    replay_under_load(&user, &site, &script, SWAGGER.received);
}

#[test]
fn roles_and_names_agree_with_chromiums_own_tree() {
    let (site, user) = (Site::new(), User::new());
    let mut chromium = user.program(&browser());
    chromium.args([
        "--headless",
        "--remote-debugging-port=0",
        "--disable-background-networking",
        "--window-size=1280,900",
        "--user-data-dir=profile",
        "about:blank",
    ]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let mut chromium = chromium.stderr(std::process::Stdio::null()).spawn().unwrap();
    let port = until_or(
        || "DevTools".into(),
        || {
            std::fs::read_to_string(user.path("profile/DevToolsActivePort"))
                .ok()?
                .lines()
                .next()
                .map(String::from)
        },
    );

    let mut shares = Vec::new();
    for (name, app) in [("Swagger UI", SWAGGER), ("Element Plus", ELEMENT), ("Shoelace", SHOELACE)]
    {
        user.ok(&format!("open {} --cdp {port}", site.page(app.page)));
        let (mut agreed, mut compared, mut differences) = (0, 0, std::collections::BTreeSet::new());
        drive(&user, &app, || {
            user.ok("wait stable 300");
            let is_control = |node: &&serde_json::Value| {
                CONTROLS.contains(&node["role"].as_str().unwrap()) && node["inert"] != true
            };
            let nodes = user.nodes();
            let mut ours: Vec<String> = nodes
                .iter()
                .filter(is_control)
                .map(|node| {
                    fold(&format!(
                        "{} {}",
                        node["role"].as_str().unwrap(),
                        node["label"].as_str().unwrap_or("")
                    ))
                })
                .collect();
            let theirs: Vec<String> = serde_json::from_value(node(
                &user,
                "oracle.mjs",
                &json!({ "port": port, "roles": CONTROLS }),
            ))
            .unwrap();
            compared += theirs.len().max(ours.len());
            for control in theirs.iter().map(|control| fold(control)) {
                match ours.iter().position(|own| *own == control) {
                    Some(at) => agreed += usize::from(ours.swap_remove(at) == control),
                    None => _ = differences.insert(format!("only Chromium: {control}")),
                }
            }
            differences.extend(ours.into_iter().map(|control| format!("only tapdeck: {control}")));
        });
        println!("{name}: {agreed} of {compared} controls agree. {differences:#?}");
        shares.push(agreed as f64 / compared as f64);
    }
    user.ok("close");
    signal(chromium.id() as i32, rustix::process::Signal::TERM);
    chromium.wait().unwrap();
    assert!(shares.iter().all(|&share| share >= 0.98), "{shares:?}");
}
