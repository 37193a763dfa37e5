//! iOS, against stand-ins for `xcrun` and WebDriverAgent.

use serde_json::json;

use crate::react::Metro;
use crate::standins::{APP, Mac, RUNNER};
use crate::support::{Served, Terminal, User, assert_has, assert_lacks, signal, until};

/// An archive of an app with this id, as Xcode or EAS would make one.
fn build(user: &User, name: &str, folder: &str, id: &str) {
    let info = format!(
        r#"<?xml version="1.0"?><plist version="1.0"><dict><key>CFBundleIdentifier</key><string>{id}</string></dict></plist>"#
    );
    user.write(&format!("{folder}/Info.plist"), info);
    let top = folder.split('/').next().unwrap();
    assert!(
        user.program("python3")
            .args(["-m", "zipfile", "-c", name, top])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_flow_is_recorded_in_the_console_with_every_pane_filled_or_explained_and_replays() {
    let mac = Mac::new(true);
    let user = mac.user();
    let mut console = Terminal::open(&user, &format!("{APP} --save-script flow.ad"));
    console
        .see("iPhone 17")
        .see("ovens are hot")
        .see("▀")
        .see("memory")
        .see("frames iOS gives none")
        .see("No requests yet");
    console.pick("\"Email\"", "email").send("izoë@example.com\r").see("2 ✓ fill");
    console.pick("\"Pay\"", "pay").send("\r").see("payment declined").see("402").see("Paid");
    console.send("q");
    assert!(console.ended());
    assert_eq!(mac.received(), ["pay zoë@example.com "]);
    mac.state().stop();
    user.ok("replay flow.ad");
    assert_eq!(mac.received(), ["pay zoë@example.com "]);
    assert!(mac.state().runner.is_none(), "the runner ends with its session");
    assert_eq!(mac.state().could_open_picture_port, Some(false));
}

#[test]
fn without_the_runner_the_other_panes_work_and_tree_says_what_to_run() {
    let mac = Mac::new(false);
    let user = mac.user();
    mac.state().is_off = true;
    assert_has(user.ok("open Bakery --platform ios"), "tapdeck prepare ios-runner");
    assert_eq!(user.error("is absent label=Pay")["code"], "TOOL_MISSING");
    let mut console = Terminal::open(&user, "attach");
    console.see("prepare ios-runner").see("ovens are hot").see("▀").see("memory");

    assert_has(user.fails("prepare ios-runner"), "Pass --yes");
    let mut asked = Terminal::open(&user, "prepare ios-runner");
    asked.see("Go ahead?").send("n\r").see("Nothing was downloaded");
    build(&user, "other.zip", "Other.app", "com.example.other");
    assert_has(user.fails("prepare ios-runner other.zip"), "not WebDriverAgent");
    build(&user, "wda.zip", "WebDriverAgentRunner-Runner.app", RUNNER);
    user.ok("prepare ios-runner wda.zip");
    console.see("button \"Follow\"");

    signal(user.daemon(), rustix::process::Signal::KILL);
    until("the runner to end with the daemon", || mac.state().runner.is_none());
}

#[test]
fn the_keyboard_and_alerts_are_never_tapped_through_and_what_is_scrolled_away_is_reached() {
    let mac = Mac::new(true);
    let user = mac.user();
    user.ok(&format!("open {APP}"));
    user.ok("press id=email");
    assert_has(user.refused(r#"type "ann\thunter2""#), "has a password field");
    assert_eq!(user.delivery("fill id=email Email"), "sent");
    assert_eq!(user.data("fill id=email bob")["value"], "bob");
    assert_has(user.refused("press label=Send"), "covered by");
    assert_has(user.refused("press 200 520"), "under the keyboard");
    user.ok(r#"press 'label=Add within="Loaf 20"'"#);
    assert_eq!(user.delivery("keyboard dismiss"), "checked");
    user.ok("press label=Delete");
    assert_has(user.refused("press label=Follow"), "@e");
    assert_has(user.ok("alert accept"), "Pressed \"Remove\"");
    mac.state().session = None;
    user.ok("press label=Dead --double-tap");
    user.ok("gesture pinch 2");
    assert_eq!(mac.received(), ["add Loaf 20", "remove", "dead", "dead", "2 fingers"]);

    let overlay = user.data("screenshot --crop-on id=pay");
    assert_eq!(
        (&overlay["width"], &overlay["height"]),
        (&json!(280), &json!(80)),
        "points become pixels"
    );
    assert_has(user.refused("back"), "No Back button");
    assert_eq!(user.delivery("orientation landscape-right"), "checked");
    assert_has(user.refused("hardware-button longpress power"), "hold a button down");
    assert_has(user.refused("hardware-button volume-up"), "A simulator cannot");
    user.ok("key return");
    assert_eq!(user.delivery("home"), "checked");
    assert_has(user.refused("press 10 10"), "com.apple.springboard is in front");
    assert_has(user.fails("is absent label=Pay"), "is in front");
}

#[test]
fn simulator_commands_reach_simctl() {
    let mac = Mac::new(true);
    let user = mac.user();
    build(&user, "two.ipa", "Payload/2048.app", "com.example.two");
    assert_has(user.fails("install com.example.else two.ipa"), "That build is com.example.two");
    assert_eq!(user.delivery("reinstall com.example.two two.ipa"), "checked");
    assert_eq!(user.delivery("install Payload/2048.app"), "checked");
    assert_eq!(user.ok("apps"), format!("Bakery ({APP})\n2048 (com.example.two)\n"));

    user.ok("open Bakery --launch-console console.txt");
    user.ok("wait log 'printed by Swift'");
    until("the console's file", || user.read("console.txt") == "printed by Swift\n");
    user.ok("is error-free");
    for line in ["settings appearance toggle", "clipboard write 'crème $x'"] {
        assert_eq!(user.delivery(line), "checked");
    }
    let expected = [
        ("settings location set 51.5 -0.12", "location U set 51.5,-0.12"),
        ("settings permission deny photos", "privacy U revoke photos com.example.bakery"),
        ("settings faceid enroll", "notifyutil -s com.apple.BiometricKit.enrollmentChanged 1"),
        ("settings touchid nonmatch", "BiometricKit_Sim.fingerTouch.nomatch"),
        ("settings reset-keychain clear", "keychain U reset"),
        (
            r#"push Bakery '{"aps":{"alert":"Hi"}}'"#,
            r#"push U com.example.bakery - {"aps":{"alert":"Hi"}}"#,
        ),
        ("shake", "SimulatorShake"),
        ("screenshot --normalize-status-bar", "status_bar U clear"),
        ("open bakery://cart", "openurl U bakery://cart"),
    ];
    for (line, run) in expected {
        user.ok(line);
        assert!(mac.ran(run), "{line}");
    }
    assert_has(user.fails("settings permission grant camera"), "Operation not permitted");
    user.ok("record start film.mp4");
    user.ok("record stop");
    assert_eq!(user.read("film.mp4"), "film\n");

    mac.state().crash();
    user.ok("wait log 'CRASH EXC_BREAKPOINT'");
    let saved = mac.state().container().join("Documents/cart");
    std::fs::create_dir_all(&saved).unwrap();
    user.ok("settings clear-app-state");
    assert!(!saved.exists() && saved.parent().unwrap().exists());
    assert_eq!(user.error("shutdown --session other")["code"], "DEVICE_IN_USE");
    user.ok("close");
    assert_has(user.ok("doctor --platform ios"), "ok   runner");
    assert_eq!(user.delivery("shutdown"), "checked");
    assert_has(user.fails("doctor --platform ios"), "FAIL simulator    It is shutdown.");
}

#[test]
fn another_tools_webdriveragent_is_shared_and_never_stopped() {
    let mac = Mac::new(true);
    let (user, wda) = (mac.user(), mac.start_wda());
    mac.state().session = Some("theirs".into());
    assert_has(user.ok(&format!("open {APP}")), "Another tool is running WebDriverAgent");
    user.ok("close");
    assert_eq!(user.data(&format!("open {APP} --wda {wda}"))["device"], "Ann's iPhone");
    user.ok("press label=Follow");
    assert_has(user.ok("network dump"), "WebDriverAgent gives none");
    user.ok("close");
    assert_eq!(mac.received(), ["follow"]);
    assert_eq!(mac.state().session.as_deref(), Some("theirs"));
    assert!(mac.state().runner.is_some());
}

#[test]
fn react_native_is_followed_as_on_android() {
    let metro = Metro::start(
        &json!([{ "id": "ours", "name": "iPhone 17", "app": APP, "shared": true }, { "id": "pro", "name": "iPhone 17 Pro", "app": APP, "shared": true }]),
    );
    let mac = Mac::new(true);
    let user = mac.user();
    user.ok(&format!("open {APP} --metro-port {}", metro.port));
    user.ok("wait log 'cart of ours'");
    assert!(
        mac.ran(&format!("defaults write {APP} RCT_jsLocation -string localhost:{}", metro.port))
    );
    user.ok("close");
    assert!(mac.ran("defaults delete"));
    assert_lacks(metro.said(), "pro ");
}

#[test]
fn a_simulator_is_leased_only_if_its_owner_says_so() {
    let (mac, open) = (Mac::new(true), format!("open {APP} --platform ios"));
    assert_has(Served::by(mac.user(), "").client().fails(&open), "--allow-simulators");
    let served = Served::by(mac.user(), "--allow-simulators");
    let lessee = served.client();
    lessee.ok(&open);
    lessee.ok("press label=Follow");
    assert_eq!(mac.received(), ["follow"]);
}
