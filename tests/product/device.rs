//! Pictures, emulation, storage, profiles and other browsers.

use crate::support::*;

fn size_of(user: &User, name: &str) -> (u32, u32) {
    image::image_dimensions(user.path(name)).unwrap()
}

#[test]
fn screenshots_scale_crop_and_compare() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<body style='margin:0;height:2000px'><button style='width:100px;height:50px' \
         onclick=\"box.style.background = '#00f'\">Paint</button>
         <div id=box \
         style='position:absolute;left:200px;top:100px;width:80px;height:40px;background:#f00'></\
         div><div id=low \
         style='position:absolute;top:1500px;width:30px;height:20px;background:#0f0'></div>",
    );
    for (flags, size) in [
        ("", (1280, 720)),
        ("--scale 0.5", (640, 360)),
        ("--fullscreen", (1280, 2000)),
        ("--crop-on id=box", (80, 40)),
        ("--crop-on id=low", (30, 20)),
    ] {
        user.ok(&format!("screenshot shot.png {flags}"));
        assert_eq!(size_of(&user, "shot.png"), size, "{flags}");
    }
    assert_eq!(
        image::open(user.path("shot.png")).unwrap().into_rgb8().get_pixel(15, 10).0,
        [0, 255, 0]
    );
    user.ok("screenshot base.png");
    assert_eq!(
        user.data("screenshot refs.png --overlay-refs")["overlayRefs"].as_array().unwrap().len(),
        1
    );
    assert_eq!(user.data("diff screenshot --baseline base.png refs.png")["match"], false);
    assert_eq!(user.data("diff screenshot --baseline base.png")["match"], true);
    assert_has(
        user.fails("diff screenshot --baseline base.png --out ./base.png"),
        "being compared",
    );
    user.ok("press label=Paint");
    let changed = user.data("diff screenshot --baseline base.png --out diff.png");
    assert_eq!(
        changed["regions"][0]["rect"],
        serde_json::json!({ "x": 200.0, "y": 100.0, "width": 80.0, "height": 40.0 })
    );
    assert_eq!(size_of(&user, "diff.png"), (1280, 720));
    assert_has(user.ok("screenshot --show --scale 0.1"), "▀");
}

#[test]
fn the_page_sees_each_setting() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<input id=code><button onclick='Promise.resolve(eval(code.value)).then((seen) => \
         out.textContent = seen)' onpointerdown='kind = event.pointerType'>Ask</button><p \
         id=out></p>",
    );
    let settings = [
        ("viewport 500 700", "innerWidth + 'x' + innerHeight", "500x700"),
        ("orientation landscape-left", "innerWidth + 'x' + innerHeight", "700x500"),
        (
            "settings appearance dark",
            "matchMedia('(prefers-color-scheme: dark)').matches + ' dark'",
            "true dark",
        ),
        (
            "settings animations off",
            "matchMedia('(prefers-reduced-motion)').matches + ' still'",
            "true still",
        ),
        (
            "settings location set 52.5 -13.4",
            "new Promise((done) => navigator.geolocation.getCurrentPosition((p) => \
             done(p.coords.longitude)))",
            "-13.4",
        ),
        (
            "settings permission deny camera",
            "navigator.permissions.query({name: 'camera'}).then((s) => s.state)",
            "denied",
        ),
        ("clipboard write copied", "navigator.clipboard.readText()", "copied"),
        ("cookies set flavour oat", "document.cookie", "flavour=oat"),
        ("storage set theme night", "localStorage.theme", "night"),
        ("settings offline on", "fetch('/status/200').catch(() => 'no network')", "no network"),
        ("settings offline off", "fetch('/status/200').then((r) => r.status)", "200"),
        ("viewport 390 844 --touch", "kind + ' ' + innerWidth", "touch 390"),
    ];
    for (line, question, seen) in settings {
        assert_eq!(user.delivery(line), "checked", "{line}");
        user.ok(&format!("fill id=code \"{question}\""));
        user.ok("press label=Ask");
        user.ok(&format!("is text id=out '{seen}' --timeout 10000"));
    }
    assert_eq!(user.ok("clipboard read"), "copied\n");
    assert_eq!(user.data("storage get theme")["value"], "night");
    assert_eq!(user.data("cookies")["cookies"][0]["name"], "flavour");
    user.ok("settings clear-app-state");
    assert_has(user.ok("cookies") + &user.ok("storage"), "No cookies\nlocalStorage is empty");
}

#[test]
fn what_a_browser_lacks_is_refused_with_the_reason() {
    let user = User::on(&Site::new(), "");
    for line in ["home", "install com.example app.apk", "settings faceid match"] {
        assert_eq!(user.error(line)["code"], "UNSUPPORTED_OPERATION", "{line}");
    }
    let available = user.data("capabilities")["availableCommands"].to_string();
    assert!(available.contains("\"press\"") && !available.contains("\"home\""));
}

#[test]
fn profiles_are_what_devtools_reads() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick='(function busyWork() { const end = Date.now() + 200; while (Date.now() \
         < end); })()'>Work</button>",
    );
    assert_has(user.fails("perf cpu profile stop"), "`start` first");
    user.ok("perf cpu profile start");
    user.ok("press label=Work");
    user.ok("perf cpu profile stop --out cpu.json");
    user.ok("perf trace start");
    user.ok("press label=Work");
    user.ok("perf trace stop --out trace.json");
    user.ok("perf memory snapshot --out heap.json");
    let json = |name: &str| serde_json::from_str::<serde_json::Value>(&user.read(name)).unwrap();
    assert_has(json("cpu.json")["nodes"].to_string(), "busyWork");
    assert_has(json("trace.json")["traceEvents"].to_string(), "EventDispatch");
    assert!(json("heap.json")["snapshot"]["node_count"].as_u64().unwrap() > 100);

    let metrics = user.data("perf")["metrics"].take();
    assert!(metrics["frames"]["worstMs"].as_f64().unwrap() >= 200.0, "{metrics}");
    assert!(
        metrics["frames"]["longTasks"].as_u64().unwrap() >= 2
            && metrics["memory"]["usedBytes"].as_u64().unwrap() > 100_000,
        "{metrics}"
    );
}

#[test]
fn a_browser_that_was_only_attached_to_is_left_running() {
    let (site, user) = (Site::new(), User::new());
    let page = site.page("<button onclick=got('pressed')>Here</button>");
    let browser = tapdeck_backends::web::find_browser(&std::env::vars().collect()).unwrap();
    let mut command = user.program(browser.to_str().unwrap());
    command.args([
        "--headless",
        "--remote-debugging-port=0",
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
        &page,
    ]);
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let mut own = command.stderr(std::process::Stdio::null()).spawn().unwrap();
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
    for _ in 0..2 {
        user.ok(&format!("open --cdp {port}"));
        user.ok("press label=Here");
        user.ok("close");
        site.expect(&["pressed"]);
    }
    assert!(own.try_wait().unwrap().is_none());
    signal(own.id() as i32, rustix::process::Signal::TERM);
    own.wait().unwrap();
    assert_eq!(user.error(&format!("open --cdp {port}"))["code"], "DEVICE_NOT_FOUND");
}

#[test]
fn a_picture_replaces_only_a_picture() {
    let user = User::on(&Site::new(), "Hello");
    user.write("flow.ad", "back\n");
    assert_has(user.fails("screenshot flow.ad"), "another kind of file");
    assert_eq!(user.read("flow.ad"), "back\n");
}

#[test]
fn cookies_of_every_path_are_cleared_and_a_prompt_keeps_its_default() {
    let (site, user) = (Site::new(), User::new());
    let page = site.page(
        "<script>document.cookie = 'refresh=1; Path=/api'</script><button \
         onclick=\"got(prompt('Name?', 'Rye'))\">Ask</button>",
    );
    user.ok(&format!("open {page}#/cart"));
    assert_has(user.ok("appstate"), "#/cart");
    assert_has(user.ok("cookies"), "refresh  127.0.0.1/api");
    assert_has(user.ok("cookies clear"), "Deleted 1 cookie");
    assert_has(user.ok("cookies"), "No cookies");
    user.ok("press label=Ask");
    user.ok("alert accept");
    site.expect(&["Rye"]);
    assert_has(user.fails("open com.example.shop --platform apple"), "This session is on web");
}
