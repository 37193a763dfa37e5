//! The console in a pseudo-terminal.

use base64::prelude::*;
use rustix::process::Signal;

use crate::support::*;

const FORM: &str = "<title>Form</title><input aria-label=Name oninput='last = this.value'><input \
                    aria-label=Secret type=password id=p>
<button onclick=\"got('saved ' + last + ' ' + p.value); out.textContent = \
                    'Saved'\">Save</button><p id=out></p><script>last = ''</script>";

fn sign_in(console: &mut Terminal) {
    console
        .see("textbox \"Email\"")
        .send("iada@example.com\rjihunter2\r")
        .see("••••")
        .send("j\r")
        .see("Hello, ada");
}

/// The text of the last OSC 52 sequence.
fn copied(console: &Terminal) -> String {
    let raw = console.raw();
    let encoded = raw.rsplit("]52;c;").next().unwrap().split('\x1b').next().unwrap();
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

#[test]
fn a_flow_recorded_with_keys_alone_replays_twenty_times() {
    let user = User::new();
    let mut console = Terminal::open(&user, "demo");
    for title in [
        "1 Tree",
        "2 Screen",
        "3 Logs",
        "4 Network",
        "5 Perf",
        "6 Script",
        "shop started",
        "/shop.js",
        "MB",
    ] {
        console.see(title);
    }
    sign_in(&mut console);
    console.pick("Bagel", "add bagel").send("\rg").see("Cart (1)").send("J").see("scroll down 0.5");
    console.pick("Cart (1)", "cart").send("\r").pick("button \"Checkout\"", "checkout").send("\r");
    console
        .pick("textbox \"Card\"", "card")
        .send("i4242\r")
        .pick("4242", "delivery")
        .send("\r")
        .see("By bike")
        .send("bike\x1b[B\r");
    console
        .pick("select \"role=combobox label=Delivery\"", "slice")
        .send("\r")
        .pick("checked", "pay")
        .send("\r")
        .see("Thank you")
        .see("POST /api/pay");
    console.send("a").see("wait request POST \"/api/pay\" 200").send("3").see("wait text");
    let script = user.script_path();
    console.send("q").see("The script is");
    assert!(console.ended());
    console.expect_restored();

    let recorded = std::fs::read_to_string(&script).unwrap();
    assert!(recorded.lines().count() >= 15, "{recorded}");
    assert_has(&recorded, "within=Bagel");
    assert_lacks(console.raw() + &recorded, "hunter2");
    (0..20).for_each(|round| user.write(&format!("rounds/{round}.ad"), &recorded));
    assert_eq!(user.data("test rounds -e PASSWORD=x --jobs 2")["passed"], 20);
}

#[test]
fn the_demos_three_faults_can_be_found() {
    let user = User::new();
    let mut console = Terminal::open(&user, "demo");
    sign_in(&mut console);
    console
        .see("1 failed")
        .send("4/is:failed\r")
        .see_gone("200 GET")
        .send("\r")
        .see("\"error\": \"the offers service is down\"");
    console
        .see("Authorization")
        .send("r")
        .see("Bearer demo-")
        .send("y")
        .see("Sent to the terminal's clipboard");
    assert_has(copied(&console), "-H 'Authorization: Bearer demo-");
    console.escape_from("Response headers").pick("Sort", "sort").send("\r");
    console.until("a slow frame on that step", |screen| {
        screen
            .contents()
            .lines()
            .any(|line| line.contains("✓ press \"role=button") && line.contains("slow"))
    });
    console
        .send("g")
        .pick("Cart (0)", "cart")
        .send("\r")
        .see("2 errors")
        .send("3E\r")
        .see("reading 'discount'")
        .see("at showScreen");
    console.escape_from("at showScreen").send("q");
    assert!(console.ended());
    assert_has(user.ok("session list"), "No sessions");
}

#[test]
fn every_way_out_restores_the_terminal_and_only_quit_closes_the_session() {
    let site = Site::new();
    let user = User::on(&site, FORM);
    for ending in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut console = Terminal::open(&user, "attach");
        signal(console.see("Save").process(), ending);
        console.expect_restored();
    }
    let mut console = Terminal::open(&user, "");
    console.see("Save").palette("fill label=Name Ada").see("✓");
    signal(console.see("fill \"label=Name\" \"Ada\"").process(), Signal::KILL);

    let mut shell = Terminal::run(&user, "sh", &["-i".into()], (100, 30));
    shell
        .send(&format!("{BINARY} attach\n"))
        .see("fill \"label=Name\" \"Ada\"")
        .send("\x1a")
        .see("Stopped")
        .expect_restored();
    shell.send("fg\n").see("1 Tree").send("Q").see("still running").expect_restored();

    Terminal::open(&user, "attach")
        .see("Save")
        .send("q")
        .see("also used by cli")
        .send("1")
        .see("still running");

    let mut console = Terminal::open(&user, "attach");
    console.see("Save");
    user.ok("close");
    console.see("The session has ended").expect_restored();
    let mut console = Terminal::open(&user, "attach");
    assert!(!console.see("No session is open").ended());
}

#[test]
fn the_picker_opens_apps_and_switches_sessions() {
    let (site, user) = (Site::new(), User::new());
    let mut console = Terminal::open(&user, "");
    console
        .see("Open the bundled shop")
        .send(&format!("{}\r", site.page(FORM)))
        .see("button \"Save\"");
    user.ok(&format!("open {} --session second", site.page("<h1>Elsewhere</h1>")));
    console
        .send("o")
        .see("Join the session")
        .send("second\r")
        .see("heading \"Elsewhere\"")
        .see_gone("Save");
}

#[test]
fn panes_follow_the_app_and_the_selection_stays_put() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<div id=list></div><button onclick=got('mine')>Mine</button><input id=i><button \
         onclick=\"list.prepend(Object.assign(document.createElement('button'), {textContent: \
         'Newer'})); setTimeout(() => i.value = 'silently set', 400)\">Add</button>",
    );
    let mut console = Terminal::open(&user, "attach");
    console.see("Mine");
    user.ok("press label=Add");
    console.see("Newer").see("silently set").send("\r");
    site.expect(&["mine"]);
    console.send("y").see("Sent to");
    assert_eq!(copied(&console), "role=button label=Mine");
    console.send("I").see("It can be pressed").see("1 control with no name");
}

#[test]
fn hints_typing_and_the_mouse_act_and_record_selectors() {
    let site = Site::new();
    let user = User::on(
        &site,
        &format!(
            "{FORM}<div style='height:3000px' ontouchend=got('swiped')></div><button \
             style='position:fixed;left:40%;top:40%;width:20%;height:20%' \
             onclick=got('big')>Big</button>"
        ),
    );
    let mut console = Terminal::open(&user, "attach");
    console
        .see("Name")
        .send("tAdz\x7fa")
        .see("type \"Ada\"")
        .send("\tpasz\x7fsword1")
        .see("type \"${SECRET}\"")
        .escape_from("TYPING");
    console.send("f").see("HINTS").send("d");
    site.expect(&["saved Ada password1"]);
    console.see("✓ you press \"role=button label=Save");
    assert_has(
        user.script(),
        "type \"Ada\"\nkey \"Tab\"\ntype \"${SECRET}\"\npress \"role=button label=Save\"\n",
    );
    assert_lacks(
        std::fs::read_to_string(user.ok("logs path").trim()).unwrap() + &user.ok("events"),
        "pas",
    );

    let (left, top) = console.see("▀").locate("▀");
    let middle = (left + 24, top + 6);
    console.mouse(0, middle, true).mouse(0, middle, false).see("label=Big");
    console.mouse(0, (left + 5, top + 11), true).mouse(0, (left + 5, top + 8), false).see("swipe ");
    site.expect(&["big", "swiped"]);
    until("the wheel to scroll", || console.mouse(65, middle, true).text().contains("scroll down"));
}

#[test]
fn the_palette_completes_and_keeps_a_history_without_secrets() {
    let site = Site::new();
    let user = User::on(&site, FORM);
    user.write("folder/picture.png", "");
    let mut console = Terminal::open(&user, "attach");
    console
        .see("Name")
        .send(":prs")
        .see("Press an element")
        .send("\tsav")
        .see("@e")
        .send("\t--dou")
        .see("--double-tap")
        .send("\x15");
    console
        .send("screenshot fol")
        .see("folder/")
        .send("\t")
        .see("picture.png")
        .send("\x15press role=textbox")
        .see("2 matches")
        .send("\x15");
    console
        .send("prss id=a\r")
        .see("Did you mean `press`?")
        .send("\x15\x1b[200~fill id=p hunter2\n\x1b[201~")
        .send("\r")
        .see("${SECRET}");
    console
        .send(":zoom\r")
        .see_gone("╭ 3 Logs")
        .send("?")
        .see("Press the selected node")
        .escape_from("Keys");
    until("the history", || {
        user.path("../state/history").metadata().is_ok_and(|file| file.len() > 0)
    });
    assert_eq!(user.read("../state/history"), "fill \"id=p\" \"${SECRET}\"\n");
    console.send(":\x1b[B\r").palette("press label=Save");
    site.expect(&["saved  hunter2"]);
}

#[test]
fn a_past_step_turns_every_pane_back_live_and_in_an_export() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"n++; out.textContent = 'Screen ' + n; console.log('Logged ' + n); \
         fetch('/status/20' + n)\">Next</button><p id=out></p><script>n = 0</script>",
    );
    let mut console = Terminal::open(&user, "attach");
    console.see("▀").send("\r").see("201 GET").send("\r").see("202 GET");
    user.ok("export all.tapdeck");
    let mut viewer = Terminal::open(&user, "view all.tapdeck");
    for console in [&mut console, &mut viewer] {
        console.see("Logged 2").send("6k").see("PAST").see("Screen 1").see("▀");
        assert!(
            !["Screen 2", "Logged 2", "202 GET"].iter().any(|later| console.text().contains(later)),
            "{}",
            console.text()
        );
        console.escape_from("PAST").see("Screen 2").see("Logged 2");
    }
    viewer.send("4\r").see("status 202").escape_from("Response body").send("1\r").see("no device");

    assert_has(user.fails("export all.tapdeck"), "--force");
    user.write(
        "newer.tapdeck",
        user.read("all.tapdeck").replace("\"tapdeckExport\":1", "\"tapdeckExport\":99"),
    );
    user.write("cut.tapdeck", &user.read("all.tapdeck")[..200]);
    Terminal::open(&user, "view newer.tapdeck").see("Upgrade tapdeck");
    Terminal::open(&user, "view cut.tapdeck").see("not a whole tapdeck export");
}

#[test]
fn a_request_is_mocked_with_one_key() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"fetch('/echo', {method: 'POST', body: '[' + ++n + ']'}).then((r) => \
         r.text()).then(got)\">Call</button><script>n = 0</script>",
    );
    let mut console = Terminal::open(&user, "attach");
    console
        .see("Call")
        .send("\r")
        .see("3 B")
        .send("4/echo\rm")
        .see("network mock POST \"/echo\" 200 \"[1]\"")
        .send("1\r")
        .see("mocked");
    site.expect(&["[1]", "[1]"]);
}

#[test]
fn a_script_is_edited_stepped_and_repaired_with_other_lines_untouched() {
    let site = Site::new();
    let user = User::new().with("EDITOR", "printf 'press label=B\\r\\n' >>");
    let url = site.page(
        "<body onclick='got(event.target.textContent)'><button>A</button><button>B</\
         button><button>Pay now</button>",
    );
    let header = format!("\u{feff}# keep   me\r\nopen   {url}\r\n");
    user.write(
        "flow.ad",
        format!("{header}press  label=A\r\npress label=Pay --timeout 200\r\npress label=A"),
    );
    let mut console = Terminal::open(&user, "flow.ad");
    let file = |wanted: &str| {
        until_or(
            || format!("{wanted:?} in {:?}", user.read("flow.ad")),
            || (without_notes(&user.read("flow.ad")) == format!("{header}{wanted}")).then_some(()),
        )
    };

    console
        .see("keep   me")
        .send("6s")
        .see("Paused")
        .send("s")
        .see("▶ 3")
        .pick("button \"B\"", "B")
        .send("\r");
    site.expect(&["A", "B"]);
    console.see("▶ 4").send("6Gbr").see("The step failed").see("1  @e").send("1").see("▶ 5");
    site.expect(&["Pay now"]);
    let mended = "press  label=A\r\npress \"role=button label=B\"\r\npress \"role=button \
                  label=\\\"Pay now\\\"\" --timeout 200\r\n";
    file(&format!("{mended}press label=A"));
    console.send("r").see("ran to its end");
    site.expect(&["A"]);

    console.send("#").see("# press label=A").send("u").see_gone("# press label=A").send("d");
    file(mended);
    console.send("E").see(" 5   press label=B");
    console
        .send("GK")
        .see(" 4   press label=B")
        .send("e\x15is exists label=B\r")
        .see("is exists")
        .send("Cwhy\r")
        .see("# why");
    assert_has(
        without_notes(&user.read("flow.ad")),
        "label=B\"\r\n# why\r\nis exists label=B\r\npress \"role",
    );
    console.send("ggjjvjw").see("--from 2 --to 3").send("part.ad\r").see("Saved");
    assert_eq!(
        without_notes(&user.read("part.ad")),
        "# keep   me\r\npress  label=A\r\npress \"role=button label=B\"\r\n"
    );

    user.write("flow.ad", format!("{header}# from outside\r\n"));
    user.ok("press label=A");
    file("# from outside\r\npress \"label=A\"\r\n");
    console.see("# from outside");
}

#[test]
fn keymap_and_settings_reload_on_save_and_a_mistake_keeps_the_old_ones() {
    let site = Site::new();
    let user = User::on(&site, FORM);
    let mut console = Terminal::open(&user, "attach");
    console.see("Save");
    user.write("../config/keymap.toml", "\u{feff}[global]\r\n\"z z\" = \":press label=Save\"\r\n");
    console.see("Reloaded").send("z").see("Next key").send("z").see("Saved");
    user.write("../config/keymap.toml", "[tree]\n\nx = \"pres\"\n");
    console.see("keymap.toml, line 3").see("did you mean `press`").send("zz");
    site.expect(&["saved  ", "saved  "]);
    user.write("../config/keymap.toml", "");
    user.write("../config/settings.toml", "theme = \"Light\"\ngraphics = \"wireframe\"\n");
    console.see("[Save").until("the light theme", |screen| {
        screen.cell(5, 30).unwrap().bgcolor() == vt100::Color::Idx(231)
    });
}

#[test]
fn pictures_use_what_the_terminal_has() {
    let site = Site::new();
    let shown = |name: &str, value: &str, settings: &str, sign: &str| {
        let user = User::new().with(name, value);
        user.write("../config/settings.toml", settings);
        user.visit(&site, "<body style='background:#c00'><button>Save</button>");
        let mut console = Terminal::open(&user, "attach");
        console.see("MB");
        until(sign, || console.raw().contains(sign));
        console.raw()
    };
    shown("TERM", "xterm-kitty", "", "\x1b_G");
    shown("LC_TERMINAL", "iTerm2", "", "\x1b]1337;File=");
    shown("TERM", "xterm", "graphics = 'sixel'", "\x1bP");
    shown("COLORTERM", "truecolor", "", "38;2;20");
    assert_lacks(shown("TERM", "xterm-256color", "", "38;5;160"), "38;2;");
    assert_lacks(shown("NO_COLOR", "1", "", "[Save"), "38;5;");
}

#[test]
fn no_size_or_text_breaks_the_layout_and_a_flood_leaves_keys_working() {
    let site = Site::new();
    let user = User::on(
        &site,
        r"<button id=b onclick=got('pressed')></button><script>b.textContent = '日本語👩‍👩‍👧 \x1b[2J\x1b]0;owned\x07' + 'wide '.repeat(99);
          let n = 0; setInterval(() => { for (let i = 0; i < 50; i++) console.log('\x1b]0;owned\x07\x1b[H語 ' + n++) }, 10)</script>",
    );
    let mut console = Terminal::open(&user, "attach");
    for (cols, rows) in [(20, 5), (3, 2), (200, 50), (80, 24)] {
        console.resize(cols, rows).send("?").send("q");
    }
    console
        .see("button \"日本")
        .see("I 語 ")
        .until("whole borders", |screen| {
            (2..16).all(|row| ["│", "╮", "╯"].contains(&screen.cell(row, 79).unwrap().contents()))
        })
        .send("\r");
    console.see("✓ you");
    site.expect(&["pressed"]);
    assert_lacks(console.raw(), "\x1b]0;");
    console.send("3p").see("paused").send("p/!語\r").see("/!語").see_gone("I 語");
}

#[test]
fn the_debugger_keeps_its_place_when_the_marked_line_goes() {
    let site = Site::new();
    let user = User::new();
    let url = site.page(
        "<body onclick='got(event.target.textContent)'><button>A</button><button>B</\
         button><button>C</button>",
    );
    user.write("flow.ad", format!("open {url}\npress label=A\npress label=B\npress label=C\n"));
    user.write("flow.yaml", "url: about:blank\n---\n- back\n");
    let mut console = Terminal::open(&user, "flow.ad");
    console
        .see("label=C")
        .send("6s")
        .see("▶ 2")
        .send("s")
        .see("▶ 3")
        .send("d")
        .see_gone("label=B")
        .see("▶ 3");
    console.send("s").see("ran to its end").send("L\x15flow.yaml\r").see("Maestro flow");
    site.expect(&["A", "C"]);
}

#[test]
fn typing_goes_to_the_field_that_took_the_focus_last() {
    let site = Site::new();
    let user = User::on(&site, "<input aria-label=Email><input id=secret type=password>");
    let mut console = Terminal::open(&user, "attach");
    console.pick("textbox \"Email\"", "Email").palette("press id=secret").see("checked");
    console.send("tswordfish").see("type \"${SECRET}\"").escape_from("TYPING");
    assert_lacks(user.script(), "Email");
}
