//! Recording, replaying, checking and running suites.

use rustix::process::Signal;

use crate::support::*;

/// `change` rewrites the rows before they are drawn, as next month's release might.
fn shop(change: &str) -> String {
    format!(
        "<main id=app></main><script>let names = ['Rye', 'Rye bread', 'Spelt \"X\" $&'], delay = \
         0, wrap = (html) => html, button = () => true, tag = 'div'; {change};
         const id = () => ':r' + Math.random().toString(36).slice(2, 5) + ':';
         setTimeout(() => {{ app.innerHTML = wrap(`<label>Note <input id=field-${{Date.now()}} \
         oninput=got(this.value)></label>`) + '<h2>Bread</h2>' + wrap(names.map((name, at) =>
           `<${{tag}} class=card>${{wrap(`<b>${{name.replace('&', '&amp;')}}</b>`)}} \
         <span>$4</span> ${{button(name) ? wrap(`<button id=${{at % 2 ? id() : 'add-' + at}} \
         onclick='got(names[${{at}}])'>Add</button>`) : ''}}</${{tag}}>`).join('')) }}, \
         delay)</script>"
    )
}

#[test]
fn a_recording_survives_changes_to_the_app_and_never_presses_a_neighbour() {
    let (site, user) = (Site::new(), User::new());
    user.ok(&format!("open {} --save-script=flow.ad", site.put("/shop", &shop(""))));
    user.ok(&format!("fill {} hi", user.reference("role=textbox")));
    for place in [1, 3] {
        user.ok(&format!("press {}", user.reference(&format!("role=button nth={place}"))));
    }
    user.ok("close");
    let flow = ["hi", "Rye", "Spelt \"X\" $&"];
    site.expect(&flow);
    assert_lacks(user.read("flow.ad"), "id=");

    let harmless = [
        "",
        "names.reverse()",
        "names.unshift('Oat', 'Dark rye')",
        "wrap = (html) => `<div><div class=w>${html}</div></div>`",
        "delay = 1500",
        "tag = 'li'",
    ];
    for change in harmless {
        site.put("/shop", &shop(change));
        let replayed = user.run("replay flow.ad");
        assert!(replayed.ok, "after {change}: {}", replayed.text());
        site.expect(&flow);
    }

    let gone = [
        "names.shift()",
        "names = ['Rye bread']",
        "button = (name) => name != 'Rye'",
        "names.pop(); button = (name) => name != 'Rye'",
        "names = ['Oat']; app.before('Rye')",
    ];
    for (number, change) in gone.into_iter().enumerate() {
        user.write(
            &format!("gone/{number}.ad"),
            user.read("flow.ad")
                .replace("/shop", &format!("/gone{number}"))
                .replace("Rye\"\n", "Rye\" --timeout 300\n"),
        );
        site.put(&format!("/gone{number}"), &shop(change));
        assert_has(user.fails(&format!("replay gone/{number}.ad")), ".ad:5");
        assert_eq!(site.received(), ["hi"], "after {change}");
    }
}

#[test]
fn a_recording_of_the_demo_survives_changes_to_the_demo() {
    let (site, user) = (Site::new(), User::new());
    let asset = |name: &str| std::fs::read_to_string(format!("{ROOT}/assets/demo/{name}")).unwrap();
    let release = |products: &str, edits: &[(&str, &str)]| {
        let api = format!(
            "const fetch = async (path, sent) => (path == '/api/pay' && \
             got(sent.body.match(/items.*/)), new Response(JSON.stringify(path == '/api/products' \
             ? {products}.map((name) => ({{name, cents: 100}})) : {{token: 't', order: 1}})));"
        );
        let page = format!(
            "{}<script type=module>{api}{}</script>",
            asset("index.html").replace("src=\"/shop.js\"", ""),
            asset("shop.js")
        );
        site.put(
            "/demo",
            &edits.iter().fold(page, |page, (old, new)| {
                assert!(page.contains(old));
                page.replace(old, new)
            }),
        )
    };
    let loaves = "['Rye', 'Bagel', 'Brioche']";
    user.ok(&format!("open {} --save-script=flow.ad", release(loaves, &[])));
    for selector in [
        "role=button label=\"Sign in\"",
        "label=Add nth=2",
        "label=Add nth=3",
        "label~=^Cart",
        "label=Remove nth=2",
        "role=button label=Checkout",
        "label=Pay",
    ] {
        user.ok(&format!("press {}", user.reference(selector)));
    }
    user.ok("wait text 'Thank you'");
    user.ok("close");
    let order = [r#"items":[{"name":"Bagel","count":1}]}"#];
    site.expect(&order);
    let releases: [(&str, &[(&str, &str)]); 5] = [
        ("['Brioche', 'Rye', 'Bagel']", &[]),
        ("['Oat', 'Seeded bagel', 'Rye', 'Bagel', 'Bun', 'Brioche']", &[]),
        (
            loaves,
            &[(
                "const button = element('button', verb);",
                "const button = Object.assign(element('button', verb), {id: 'b' + Math.random()});",
            )],
        ),
        (
            loaves,
            &[(
                "item.append(loaf,",
                "item.appendChild(element('div', '')).appendChild(element('div', '')).append(loaf,",
            )],
        ),
        (
            loaves,
            &[(
                "const answer = await",
                "await new Promise((done) => setTimeout(done, 900)); const answer = await",
            )],
        ),
    ];
    for (products, edits) in releases {
        release(products, edits);
        user.ok("replay flow.ad");
        site.expect(&order);
    }
    release("['Rye', 'Brioche']", &[]);
    assert_has(user.fails("replay flow.ad"), "Nothing matches role=button label=Add within=Bagel");
}

#[test]
fn a_failed_step_shows_its_place_and_the_nearest_things_and_can_be_resumed() {
    let (site, user) = (Site::new(), User::new());
    let url = site
        .page("<button onclick=got('one')>One</button><button onclick=got('pay')>Pay now</button>");
    user.write(
        "flow.ad",
        format!(
            "env WHO=One\nopen {url}\npress label=${{WHO}}\n\npress label=Pay --timeout \
             100\npress label=${{LAST:-One}}\nclose\n"
        ),
    );
    let report = user.fails("replay flow.ad");
    for part in
        ["REPLAY_DIVERGENCE", "flow.ad:5: press label=Pay", "button \"Pay now\"", "--from 3"]
    {
        assert_has(&report, part);
    }
    user.ok("replay flow.ad --from 4 --keep-session -e 'LAST=\"Pay now\"'");
    site.expect(&["one", "pay"]);
    user.ok("is exists label=One");
    assert_has(user.fails("replay flow.ad --from 4 --plan-digest 0"), "has changed");

    user.write("typo.ad", "press label=One\nprss label=One\n");
    assert_has(user.fails("replay typo.ad"), "typo.ad:2:1");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn a_replay_leaves_somebody_elses_session_alone() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick='got(localStorage.n = +(localStorage.n ?? 0) + 1)'>Go</button>",
    );
    user.ok("press label=Go");
    let before = user.script();
    user.ok(&format!("replay {}", user.script_path().display()));
    site.expect(&["1", "1"]);
    assert_eq!(user.script(), before);
    assert_eq!(user.data("session list")["sessions"].as_array().unwrap().len(), 1);
}

#[test]
fn an_annotation_is_checked_before_acting() {
    let site = Site::new();
    let user = User::on(&site, "<button id=b onclick=got(1)>Delete</button>");
    let script = |label: &str| {
        format!(
            "# agent-device:target-v1 \
             {{\"role\":\"button\",\"label\":\"{label}\",\"verification\":\"verified\"}}\npress \
             role=button --timeout 50\n"
        )
    };
    user.write("other.ad", script("Save"));
    assert_has(user.fails("replay other.ad"), "annotation");
    user.write("same.ad", script("Delete"));
    user.ok("replay same.ad");
    assert_eq!(site.received(), ["1"]);
}

#[test]
fn watch_replays_at_every_save() {
    let (site, user) = (Site::new(), User::new());
    let open = format!("open {}\n", site.page("<input oninput=got(this.value)>"));
    user.write("flow.ad", format!("{open}fill role=textbox first\n"));
    let watching = user.spawn("replay flow.ad --watch");
    site.expect(&["first"]);
    user.write("draft", format!("{open}fill role=textbox second\n"));
    std::fs::rename(user.path("draft"), user.path("flow.ad")).unwrap();
    site.expect(&["second"]);
    signal(watching.id() as i32, Signal::INT);
    assert!(finish(watching).ok);
    assert_has(user.ok("session list"), "No sessions");
}

#[test]
fn check_reports_every_mistake_with_its_place() {
    let user = User::new();
    user.write(
        "bad.ad",
        "context platform=web\npress @e3\nfill id=a \"${WHO}\"\n\tscroll sideways\nprss id=a\nenv \
         LATE=1\ntype \"open\n",
    );
    let listed = user.error("check bad.ad")["details"]["diagnostics"].take();
    let places: Vec<String> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|found| {
            format!("{}:{} {}", found["line"], found["column"], found["severity"].as_str().unwrap())
        })
        .collect();
    assert_eq!(
        places,
        ["2:7 warning", "3:11 warning", "4:9 error", "5:1 error", "6:1 error", "7:6 error"]
    );
    assert_has(user.fails("check bad.ad"), "bad.ad:5:1");
    assert_has(user.fails("check bad.ad"), "Did you mean `press`?");

    user.write(
        "ours.ad",
        "\u{feff}press @e3\r\npress\t\"label=Add within=Rye\"\r\nselect id=a ${WHO}",
    );
    assert_has(user.ok("check ours.ad"), "0 errors, 2 warnings");
    assert_has(user.fails("check ours.ad --portable"), "2 errors");
    user.write("old.ad", "# A comment\rpress id=a\r");
    assert_has(user.fails("check old.ad"), "CR alone");
    user.write("huge.ad", "#".repeat(10_000_001));
    assert_has(user.fails("check huge.ad"), "larger than the limit");
    assert!(user.processes().is_empty());
}

#[test]
fn real_scripts_and_flows_are_read() {
    let user = User::new();
    let Some(samples) = shared("samples") else { return };
    let mistakes = |pattern: &str| {
        let answer =
            user.run(&format!("--json check '{}/{pattern}' --platform android", samples.display()));
        let report: serde_json::Value = serde_json::from_str(&answer.out).unwrap();
        let listed =
            report["error"]["details"]["diagnostics"].as_array().cloned().unwrap_or_default();
        let errors = listed.into_iter().filter(|found| found["severity"] == "error");
        errors
            .map(|found| {
                format!(
                    "{}:{} {}",
                    found["file"].as_str().unwrap().rsplit('/').next().unwrap(),
                    found["line"],
                    found["message"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    // agent-device 0.21.36 refuses these lines too: an unquoted space, `is` with its words swapped,
    // and durations that it has dropped.
    let places: Vec<String> = mistakes("**/*.ad")
        .iter()
        .map(|mistake| mistake.split(' ').next().unwrap().into())
        .collect();
    assert_eq!(
        places,
        [
            "android-swipe-gestures.ad:8",
            "android-swipe-gestures.ad:12",
            "ios-gesture-lab.ad:16",
            "ios-gesture-lab.ad:19",
            "demo.ad:11",
            "demo.ad:20",
            "demo.ad:25"
        ]
    );
    for mistake in mistakes("maestro/**/*.y*ml") {
        assert!(
            ["JavaScript", "Cannot read", "cannot run"]
                .iter()
                .any(|reason| mistake.contains(reason)),
            "{mistake}"
        );
    }
    assert_eq!(mistakes("maestro/ignite/flows/*.yaml"), [""; 0]);
}

#[test]
fn a_maestro_flow_runs_with_maestros_meaning() {
    let (site, user) = (Site::new(), User::new());
    let url = site.page(
        "<h1>Add</h1><div style='display:flex;flex-direction:column-reverse'><button \
         onclick=got('lower')>Add</button><button onclick=got('upper')>Add</button></div>
         <input placeholder=Code onchange=got(this.value)><p>Order 007 (paid)</p><button \
         onclick=\"got('more'); if (++n == 2) this.remove()\">More</button>
         <button style='display:block;margin-top:2000px' onclick=got('far')>Far</button><script>n \
         = 0</script>",
    );
    user.write(
        "parts/type.yaml",
        "url: unused\n---\n- tapOn: Code\n- inputText: ${CODE}\n- pressKey: Enter\n",
    );
    let flow = "env:\n  WHO: ${WHO || 'nobody'}\n---\n- launchApp\n- tapOn: add\n- tapOn: {text: \
                Add, index: 1}\n- assertVisible: 'Order \\d+ .*'\n- assertVisible: Order 007 \
                (paid)\n- assertNotVisible: Order\n- assertNotVisible: Far\n- runFlow: {file: \
                parts/type.yaml, env: {CODE: 007}}\n- copyTextFrom: Order.*\n- assertVisible: \
                ${maestro.copiedText}\n- runFlow: {when: {true: \"${WHO == 'ada'}\", platform: \
                Web}, commands: [tapOn: More]}\n- runFlow: {when: {platform: iOS}, commands: \
                [tapOn: More]}\n- repeat: {times: 1, while: {visible: More}, commands: [tapOn: \
                More]}\n- retry: {maxRetries: 1, commands: [{scrollUntilVisible: {element: \
                Far}}]}\n- tapOn: {text: Far}\n- extendedWaitUntil: {visible: Nothing, timeout: \
                50, optional: true}\n";
    user.write("flow.yaml", format!("url: {url}\n{flow}"));
    assert_has(user.ok("replay flow.yaml -e WHO=ada"), "optional, skipped");
    site.expect(&["lower", "upper", "007", "more", "more", "far"]);

    user.write(
        "script.yaml",
        format!("url: {url}\n---\n- launchApp\n- tapOn: Add\n- evalScript: ${{output.x = 1}}\n"),
    );
    assert_has(user.fails("replay script.yaml"), "script.yaml:5:3: `evalScript` needs JavaScript");
    user.write("loop.yaml", "url: x\n---\n- runFlow: loop.yaml\n");
    assert_has(user.fails("check loop.yaml"), "includes itself");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn a_script_converted_to_maestro_does_the_same() {
    let (site, user) = (Site::new(), User::new());
    let url = site.page(
        "<input id=a.b onchange=got(this.value)><button onclick=got('wrong')>Pay 5 \
         now</button><button onclick=got('right')>Pay $5 [now]</button>",
    );
    user.write(
        "flow.ad",
        format!(
            "env WHO=Ada\nopen {url}\nfill id=a.b \"${{WHO}}: \\\\${{x}}\"\nkey Enter\npress \
             'label=\"Pay $5 [now]\"'\nhover id=a.b\nclose\n"
        ),
    );
    assert_has(user.run("convert flow.ad --out flow.yaml").err, "flow.ad:6: the test fails here");
    assert_has(user.fails("replay flow.yaml -e WHO=Bob"), "assertion is false");
    user.write("flow.yaml", user.read("flow.yaml").replace("- assertTrue: ${false}", ""));
    user.ok("replay flow.yaml -e WHO=Bob");
    site.expect(&["Bob: ${x}", "right"]);
}

#[test]
fn a_suite_isolates_retries_reports_and_leaves_failures_to_view() {
    let (site, user) = (Site::new(), User::new());
    let fresh = site.page(
        "<p id=n></p><script>n.textContent = localStorage.n = +(localStorage.n ?? 0) + 1</script>",
    );
    for name in ["a", "b", "deep/c"] {
        user.write(&format!("suite/{name}.ad"), format!("open {fresh}\nis text id=n 1\nclose\n"));
    }
    user.write("suite/ios.ad", "context platform=ios\nopen app\n");
    let summary = user.data("test suite --jobs 2 --platform web");
    assert_eq!([&summary["passed"], &summary["skipped"]], [3, 1]);

    let flaky = site.put("/flaky", "<script>got('first try')</script>");
    user.write("bad/flaky.ad", format!("context retries=1\nopen {flaky}\nwait text Ready 1500\n"));
    user.write("bad/slow.ad", format!("context timeout=1500\nopen {fresh}\nwait 600000\n"));
    user.write("bad/typo.ad", "prss <&>\n");
    let running =
        user.spawn("test 'bad/*.ad' --reporter junit:out/report.xml --artifacts-dir kept");
    site.expect(&["first try"]);
    site.put("/flaky", "Ready");
    let report = finish(running);
    assert!(!report.ok);
    for part in [
        "Flaky, passed only on retry: bad/flaky.ad",
        "ran out of time",
        "typo.ad:1:1",
        "1 passed, 2 failed",
    ] {
        assert_has(report.text(), part);
    }
    assert_has(user.read("out/report.xml"), r#"tests="3""#);
    assert_has(user.read("out/report.xml"), "flakyFailure");
    let export = report
        .out
        .lines()
        .filter_map(|line| line.strip_prefix("Step through it: tapdeck "))
        .next_back()
        .unwrap();
    Terminal::open(&user, export).see("EXPORT").see("ran out of time");

    assert_eq!(user.error("test bad/typo.ad suite --fail-fast")["details"]["skipped"], 4);
    assert_has(user.fails("test nowhere"), "names no script");
    until("the browser to go", || {
        user.processes().iter().all(|(_, command)| command.contains("--daemon"))
    });
}

#[test]
fn an_interrupted_suite_cleans_up_and_still_reports() {
    let (site, user) = (Site::new(), User::new());
    let url = site.page("<script>got('opened')</script>");
    user.write("suite/a.ad", format!("open {url}\n"));
    user.write("suite/b.ad", format!("open {url}\nwait 600000\n"));
    user.write("suite/c.ad", format!("open {url}\n"));
    let running = user.spawn("test suite --reporter junit:report.xml");
    site.expect(&["opened", "opened"]);
    signal(running.id() as i32, Signal::INT);
    assert_has(finish(running).text(), "Interrupted: 1 passed, 0 failed, 2 skipped");
    assert_has(user.read("report.xml"), "interrupted");
    assert_has(user.ok("session list"), "No sessions");
}

#[test]
fn a_row_is_named_by_what_is_its_own_and_a_file_from_beside_the_script() {
    let (site, user) = (Site::new(), User::new());
    let rows = [("Paid", "Ann"), ("Open", "Bob"), ("Open", "Cy")]
        .map(|(status, name)| format!("<tr><td>{status}<td>{name}<td><button>Remove</button>"));
    let fields = ["Rye", "Oat"]
        .map(|name| format!("<li><input aria-label=Loaf value={name}><button>Drop</button>"));
    let page = site.page(&format!(
        "<table>{}</table><ul>{}</ul><input type=file id=file>",
        rows.concat(),
        fields.concat()
    ));
    user.ok(&format!("open {page} --save-script flow.ad"));
    user.ok(&format!("press {}", user.reference("role=button label=Remove nth=1")));
    assert_has(user.last_step(), "within=Ann");
    user.ok(&format!("press {}", user.reference("label=Drop nth=2")));
    assert_has(user.last_step(), "value=Oat");
    let nearest = user.error("press 'label=Remov within=Bob' --timeout 0")["details"]["candidates"]
        [0]
    .to_string();
    assert_has(nearest, &user.reference("role=button within=Bob"));
    user.write("notes/a.txt", "rye");
    user.ok("upload id=file notes/a.txt");
    assert_eq!(user.last_step(), r#"upload "id=file" "notes/a.txt""#);
    user.ok("close");
    user.ok("replay flow.ad");
}

#[test]
fn a_timeout_is_never_typed_and_a_report_or_film_replaces_only_its_like() {
    let user = User::new();
    let site = Site::new();
    let page = site.page("<input id=name>");
    user.write(
        "flag.ad",
        format!(
            "open {page}\nfill id=name Bob --timeout 2000\nis text id=name Bob\ntype x --settle\n"
        ),
    );
    assert_has(user.ok("check flag.ad"), "1 warning");
    user.ok("replay flag.ad");
    user.write("film.mp4", "notes");
    for line in ["test flag.ad --reporter junit:flag.ad", "record start film.mp4"] {
        assert_has(user.fails(line), "another kind of file");
    }
    user.write("old.xml", "<testsuites failures='0'/>");
    user.fails("test typo.ad --reporter junit:old.xml");
    assert!(!user.path("old.xml").exists());
}
