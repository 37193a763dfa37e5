//! `--host` through a real sshd, and leases of phones.

use std::time::Duration;

use serde_json::{Value, json};

use crate::standins::{APP, AdbServer, Mac, Mini, Phone};
use crate::support::{
    Served, Site, Terminal, assert_has, assert_lacks, finish, until, without_notes,
};

const PAGE: &str = "<input id=name aria-label=Name><button onclick=\"got(`go \
                    ${$('name').value}`); textContent += '!'\" id=go>Go</button>
    <button onpointerdown=\"got('down')\" onclick=\"got('held'); textContent = \
                    'Held'\">Hold</button>";

#[test]
fn the_console_is_local_and_so_are_the_script_and_the_editor() {
    let (mini, site) = (Mini::start(Duration::from_millis(40)), Site::new());
    let user = mini
        .visitor()
        .with("EDITOR", "sh -c 'echo \"# edited here\" >>\"$0\"'")
        .with("TAPDECK_BROWSER", "/only/on/this/machine");
    let mut console = Terminal::open(&user, &format!("{} --save-script flow.ad", site.page(PAGE)));
    console.see("▀").pick("\"Name\"", "name").send("iAnn\r").see("2 ✓ fill");
    console.send("6E").see("# edited here");
    user.ok("press id=go");
    site.expect(&["go Ann"]);
    user.ok("screenshot here.png");
    assert!(
        user.path("here.png").exists()
            && !mini
                .owner
                .files()
                .iter()
                .any(|file| file.ends_with("here.png") || file.ends_with("flow.ad"))
    );

    console.see("3 ✓");
    mini.cut();
    console.see("Reconnecting");
    let name = mini.owner.data("session list")["sessions"][0]["name"].as_str().unwrap().to_owned();
    mini.owner.ok(&format!("press id=go --session {name}"));
    mini.mend();
    console.see("Go!!").see_gone("Reconnecting").send("Q").see("--host mini");
    user.ok("close");
    site.expect(&["go Ann"]);
    assert_has(
        without_notes(&user.read("flow.ad")),
        "# edited here\npress \"id=go\"\npress \"id=go\"\nclose",
    );
    user.ok("replay flow.ad");
    site.expect(&["go Ann", "go Ann"]);
    Terminal::open(&user, "flow.ad").see("# edited here").send("6r").see("Go!");
    Terminal::open(&user, &format!("{} --save-script own.ad --session own", site.page(PAGE)))
        .see("1 ✓")
        .send("q")
        .see("own.ad --host mini");
    assert!(user.read("own.ad").ends_with("close\n"));
}

#[test]
fn an_action_that_is_cut_off_is_never_sent_twice() {
    let (mini, site) = (Mini::start(Duration::ZERO), Site::new());
    let user = mini.visitor();
    user.visit(&site, PAGE);
    let cut_off = |target: &str| {
        let press = user.spawn(&format!("longpress label={target} 600 --json"));
        site.expect(&["down"]);
        mini.cut();
        site.expect(&["held"]);
        press
    };
    let outcome = |press| serde_json::from_str::<Value>(&finish(press).out).unwrap();

    let press = cut_off("Hold");
    mini.mend();
    assert_eq!(outcome(press)["success"], true, "the far daemon knows how it went");
    assert_eq!(outcome(cut_off("Held"))["error"]["details"]["delivery"], "maybeSent");
    let unreachable = user.error("press id=go");
    assert_eq!(
        (&unreachable["details"]["delivery"], &unreachable["details"]["reason"]),
        (&json!("notSent"), &json!("unreachable"))
    );
    mini.mend();
    assert_eq!((user.ok("events").matches("longpress").count(), site.received()), (2, vec![]));
}

#[test]
fn a_drop_ends_no_wait_and_loses_no_edit() {
    let (mini, site) = (Mini::start(Duration::ZERO), Site::new());
    let user = mini.visitor();
    user.ok(&format!("open {} --save-script flow.ad --session own", site.page(PAGE)));
    user.write("flow.ad", user.read("flow.ad") + "# precious\n");
    mini.cut();
    user.fails("press id=go --session own");
    mini.mend();
    let waiting = user.spawn("wait text Go! 30000 --session own");
    until("the wait to arrive with the edit", || mini.owner.script().contains("# precious"));
    mini.cut();
    mini.mend();
    mini.owner.ok("press id=go --session own");
    assert_has(finish(waiting).out, "Found");
    assert_eq!(user.read("flow.ad").matches("# precious").count(), 1);
}

#[test]
fn builds_go_there_and_films_come_here() {
    let mac = Mac::new(true);
    let mini = Mini::of(mac.user(), Duration::ZERO);
    let user = mini.visitor();
    user.write("Two.app/Info.plist", r#"<?xml version="1.0"?><plist><dict><key>CFBundleIdentifier</key><string>com.example.two</string></dict></plist>"#);
    user.write(
        "Two.app/large",
        std::iter::repeat_with(|| fastrand::u8(..)).take(5_000_000).collect::<Vec<_>>(),
    );
    user.ok(&format!("open {APP}"));
    user.ok("install Two.app");
    assert_has(user.ok("apps"), "com.example.two");
    assert_has(user.last_step(), &user.path("Two.app").display().to_string());
    assert!(!mini.owner.files().iter().any(|file| file.to_string_lossy().contains("Two.app")));
    user.ok("record start film.mp4");
    user.ok("record stop");
    assert_eq!(user.read("film.mp4"), "film\n");
}

#[test]
fn phones_are_leased_one_to_an_agent_and_take_uploads() {
    let server = AdbServer::start();
    let phones = [(); 2].map(|()| Phone::plugged_into(&server));
    let served = Served::by(server.user(), "");
    let [ann, bob] = ["ann", "bob"].map(|agent| served.lease(agent, "android"));
    assert_eq!(served.allocate("cy", &json!({})).0, 409);
    assert_eq!(served.upload(&ann, "../../app.apk", b"PK com.example.one").0, 200);
    assert_lacks(
        served.command(&bob, "apps", &[], json!({ "serial": phones[0].serial })).1.to_string(),
        "com.example.one",
    );
    assert_lacks(
        served.command(&bob, "apps", &[], json!({ "serial": phones[1].serial })).1.to_string(),
        "com.example.one",
    );
    assert_eq!(served.command(&ann, "open", &[APP], json!({ "metroPort": server.port })).0, 403);
    served.command(&ann, "launch", &[APP], json!({}));
    assert_eq!(served.command(&ann, "scrollintoview", &["Loaf 20"], json!({})).0, 200);
    crate::support::signal(served.process.0.id() as i32, rustix::process::Signal::INT);
    until("the phones to be free", || {
        served.owner.read("served").contains("every lease is released")
    });
    served.owner.ok(&format!("open {APP} --serial {}", phones[0].serial));
}

#[test]
fn an_archive_cannot_lead_out_of_itself() {
    let mac = Mac::new(true);
    let served = Served::by(mac.user(), "--allow-simulators");
    let (lease, owner) = (served.lease("ann", "ios"), &served.owner);
    owner.write("Out.app/Info.plist", r#"<?xml version="1.0"?><plist><dict><key>CFBundleIdentifier</key><string>com.example.out</string></dict></plist>"#);
    std::os::unix::fs::symlink(owner.path("served"), owner.path("Out.app/link")).unwrap();
    assert!(owner.program("tar").args(["czf", "out.tgz", "Out.app"]).status().unwrap().success());
    assert_has(
        served
            .upload(&lease, "out.tgz", &std::fs::read(owner.path("out.tgz")).unwrap())
            .1
            .to_string(),
        "leads out of it",
    );
    assert!(!mac.ran("simctl install"));
    assert_eq!(served.command(&lease, "open", &["file:///etc/hosts"], json!({})).0, 403);
}
