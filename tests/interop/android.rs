//! Android, through the real adb server and a real `sh`, with a stand-in device behind them.

use std::io::Write;
use std::process::Stdio;

use crate::standins::{APP, AdbServer, HELPER, HELPER_APK, Phone};
use crate::support::{Site, Terminal, User, assert_has, assert_lacks, free_port, until, until_or};

/// In this order, the user's daemon is the first to go.
pub fn opened() -> (User, Phone, AdbServer) {
    let server = AdbServer::start();
    let (phone, user) = (Phone::plugged_into(&server), server.user());
    user.ok(&format!("open {APP}"));
    (user, phone, server)
}

#[test]
fn a_flow_is_recorded_in_the_console_with_every_pane_filled_and_replays() {
    let server = AdbServer::start();
    let (phone, user) = (Phone::plugged_into(&server), server.user());
    let mut console = Terminal::open(&user, &format!("{APP} --save-script flow.ad"));
    console.see("Stand_In").see("ovens are hot").see("▀").see("memory").see("cpu");
    console.pick("\"Email\"", "email").send("iann@example.com\r").see("2 ✓ fill");
    console.palette("keyboard dismiss").see("3 ✓ keyboard");
    console
        .pick("\"Pay\"", "pay")
        .send("\r")
        .see("payment declined")
        .see("402")
        .see("≤12 ms")
        .see("Paid");
    assert_lacks(console.text(), "not the bakery");
    console.palette("wait text Paid").see("Found").send("q");
    assert!(console.ended());
    assert_eq!(phone.received(), ["pay ann@example.com "]);
    assert_has(user.read("flow.ad"), "context platform=android");
    phone.state().stop();
    user.ok("replay flow.ad");
    assert_eq!(phone.received(), ["pay ann@example.com "]);
}

#[test]
fn a_pulled_cable_keeps_the_session_and_loses_no_log_line() {
    let (user, phone, server) = opened();
    let follow = user.reference("label=Follow");
    let mut console = Terminal::open(&user, "attach");
    console.see("ovens are hot");
    phone.unplug(&server);
    phone.state().log('W', "Bakery", "written while away");
    console.see("The session goes on when it is back");
    assert_has(user.refused(&format!("press {follow}")), "The device is");
    phone.plug(&server);
    console.see("written while away").see_gone("The session goes on");
    assert_eq!(user.delivery(&format!("press {follow}")), "checked");
    assert_eq!(user.ok("logs tail").matches("ovens are hot").count(), 1);
}

#[test]
fn the_log_follows_the_app_across_a_crash_and_names_crashes_and_anrs() {
    let (user, phone, _server) = opened();
    phone.state().log_as(
        1000,
        500,
        'E',
        "ActivityManager",
        &format!("ANR in {APP} ({APP}/.Main)\nPID: 1\nReason: Input dispatching timed out"),
    );
    phone.state().log_as(1000, 501, 'E', "ActivityManager", &format!("ANR in {APP}.other"));
    phone.state().crash();
    user.ok("wait log 'CRASH java.lang.IllegalStateException: burnt'");
    assert_has(
        user.ok("logs tail"),
        "ANR, the app does not respond. Reason: Input dispatching timed out",
    );
    assert_has(user.fails("is error-free"), "2 errors");
    assert_has(
        user.refused("press label=Follow"),
        &format!("com.android.launcher3 is in front of {APP}"),
    );
    assert_has(user.refused("press 10 10"), "is in front");
    user.ok("open bakery");
    user.ok("wait log 'ovens are hot'");
    user.ok("press label=Follow");
    assert_eq!(phone.received(), ["follow"]);
    assert!(user.data("perf")["metrics"]["memory"]["usedBytes"].as_u64().unwrap() > 0);
    assert!(!phone.ran(&["reset"]));
}

#[test]
fn a_stalled_dump_is_reported_and_survived() {
    let (user, phone, _server) = opened();
    for (stall, said) in
        [("ERROR: could not get idle state.\n", "never stood still"), ("", "did not finish a dump")]
    {
        phone.state().stall = Some(stall);
        assert_has(user.refused("press label=Follow"), said);
        phone.state().stall = None;
        user.ok("is exists label=Follow");
    }
    assert_eq!(phone.received(), [""; 0]);
}

#[test]
fn each_state_of_a_device_has_its_own_advice() {
    let server = AdbServer::start();
    let user = server.user();
    assert_eq!(user.error(&format!("open {APP}"))["code"], "DEVICE_NOT_FOUND");
    let mut picker = Terminal::open(&user, "");
    let stranger = Phone::new(false);
    stranger.plug(&server);
    picker.see("android, unauthorized");
    assert_has(user.fails(&format!("open {APP}")), "accept the USB debugging prompt");
    stranger.unplug(&server);
    picker.see_gone("unauthorized");

    let phone = Phone::plugged_into(&server);
    phone.state().locked = true;
    assert_has(user.fails(&format!("open {APP}")), "is locked");
    phone.state().locked = false;
    user.ok(&format!("open {APP}"));
    user.ok("hardware-button sleep");
    assert_has(user.fails("snapshot"), "`hardware-button wake` wakes it");
    user.ok("hardware-button wake");
    user.ok("is exists label=Follow");
}

#[test]
fn one_device_belongs_to_one_session_and_none_is_guessed() {
    let server = AdbServer::start();
    let ([first, second], user) = ([(); 2].map(|()| Phone::plugged_into(&server)), server.user());
    assert_eq!(
        user.error(&format!("open {APP}"))["details"]["candidates"].as_array().unwrap().len(),
        2
    );
    user.ok(&format!("open {APP} --serial {} --session one", first.serial));
    let other_daemon = server.user().with("ANDROID_SERIAL", &first.serial);
    assert_eq!(other_daemon.error(&format!("open {APP}"))["details"]["session"], "one");
    user.ok("close --session one");
    other_daemon.ok(&format!("open {APP}"));

    let confined = server.user().with("TAPDECK_ANDROID_DEVICE_ALLOWLIST", &second.serial);
    assert_lacks(confined.ok("devices"), &first.serial);
    assert_eq!(
        confined.error(&format!("apps --serial {0} --android-device-allowlist {0}", first.serial))
            ["code"],
        "DEVICE_NOT_FOUND"
    );
    assert_eq!(confined.data("apps")["apps"][0], APP);
}

#[test]
fn text_reaches_the_device_exactly_or_is_refused() {
    let (user, phone, _server) = opened();
    for text in [
        r#"a'b"c\d $HOME `id` $(id); rm & | <> * ~ # !"#,
        "100%sure %% % s%",
        "-n --help",
        "  two  spaces ",
    ] {
        let output = user.command("fill id=email --").arg(text).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(phone.state().app.fields[0], text);
    }
    assert_has(user.refused("fill id=email crème"), "anything but ASCII");
    assert_eq!(phone.state().app.fields[0], "  two  spaces ");
    user.ok("fill id=password hunter2-secret");
    assert!(
        !phone.state().services.iter().any(|service| service.contains("hunter2")),
        "adbd logs its services"
    );

    user.ok(&format!("prepare android-helper {HELPER_APK}"));
    assert_eq!(user.delivery("fill id=email 'crème 🥐'"), "checked");
    assert_eq!(phone.state().app.fields[0], "crème 🥐");
}

#[test]
fn nothing_is_tapped_through_the_keyboard() {
    let (user, phone, _server) = opened();
    for _ in ["uiautomator", "helper"] {
        user.ok("press id=email");
        assert_has(user.fails("press label=Send --timeout 300"), "`keyboard dismiss` hides it");
        assert_has(user.refused("press 200 760"), "under the keyboard");
        assert_has(user.refused("swipe 200 700 200 300"), "under the keyboard");
        user.ok("scroll down");
        assert_eq!(user.delivery("keyboard dismiss"), "checked");
        user.ok("keyboard dismiss");
        user.ok("press label=Send");
        assert_eq!(phone.received(), ["send"]);
        user.ok(&format!("prepare android-helper {HELPER_APK}"));
    }
}

#[test]
fn the_automation_connection_is_never_taken_from_another_tool_and_is_let_go_when_idle() {
    let server = AdbServer::start();
    let (phone, user) =
        (Phone::plugged_into(&server), server.user().with("TAPDECK_ANDROID_IDLE_SECONDS", "1"));
    assert_has(user.ok(&format!("open {APP}")), "`prepare android-helper`");
    user.write("other.apk", "PK other");
    assert_has(user.fails("prepare android-helper other.apk"), "checksum");
    for _ in ["uiautomator", "helper"] {
        phone.state().rival = Some("dev.mobile.maestro");
        assert_has(user.fails("snapshot"), "Maestro has it");
        assert!(!phone.ran(&["force-stop"]) && !phone.ran(&["instrument"]));
        phone.state().rival = None;
        user.ok(&format!("prepare android-helper {HELPER_APK}"));
    }
    assert_lacks(user.ok("snapshot"), "12:00");
    assert!(phone.ran(&["instrument"]));
    until("the helper to be let go", || phone.state().helper_port.is_none());
    user.ok("gesture pinch 2 200 300");
    assert_eq!(phone.received(), ["transform with 2 fingers"]);
    user.ok("close");
    assert_eq!(phone.state().helper_port, None);
}

#[test]
fn device_commands_reach_the_device() {
    let server = AdbServer::start();
    let template = "bakery://event?name={event}&payload={payload}";
    let (phone, user) = (
        Phone::plugged_into(&server),
        server.user().with("TAPDECK_APP_EVENT_URL_TEMPLATE", template),
    );
    assert_eq!(user.error("open com.example.bakerz")["code"], "APP_NOT_INSTALLED");
    assert_has(user.fails("open nobody://home"), "unable to resolve");
    user.ok(r#"open bakery://order?a=1&b=2 --launch-args '--es note "two words"'"#);
    assert!(phone.ran(&["bakery://order?a=1&b=2", "--es", "note", "two words"]));
    assert_eq!(user.data("appstate")["package"], APP);

    for line in [
        "settings appearance toggle",
        "settings animations off",
        "settings wifi off",
        "settings airplane on",
        "orientation landscape-right",
        "clipboard write 'a $b'",
    ] {
        assert_eq!(user.delivery(line), "checked", "{line}");
    }
    assert_eq!(user.ok("clipboard read"), "a $b\n");
    assert_eq!(phone.state().settings["user_rotation"], "3");
    for state in ["grant", "deny"] {
        assert_eq!(user.delivery(&format!("settings permission {state} camera")), "checked");
    }
    assert_has(
        user.fails("settings permission grant contacts"),
        "did not change the contacts permission",
    );
    for line in [
        "settings location set 51.5 -0.12",
        "settings fingerprint match",
        "fold half-open",
        "shake",
    ] {
        assert_eq!(user.delivery(line), "sent", "{line}");
    }
    for line in
        ["geo fix -0.12 51.5", "finger touch 1", "posture 2", "sensor set acceleration -30:9.81:0"]
    {
        assert!(phone.state().console.iter().any(|own| own == line), "{line}");
    }

    for line in [
        "back",
        "app-switcher",
        "hardware-button volume-up",
        "tv-remote press down",
        "react-native dev-menu",
        "longpress 20 20",
    ] {
        user.ok(line);
    }
    assert_eq!(phone.received(), ["key 4", "key 187", "key 24", "key 20", "key 82", "hold 20 20"]);
    assert_has(user.refused("gesture pinch 2"), "more than one finger");
    assert_has(user.ok("press label=Delete"), "A dialog opened: confirm \"Remove the order?\"");
    assert_eq!(user.delivery("press 'label=\"Remove the order?\"'"), "sent");
    assert_eq!(user.delivery("alert accept"), "checked");
    assert_eq!(phone.received(), ["remove"]);
    phone.state().app.toast = true;
    assert_eq!(user.data("react-native dismiss-overlay")["dismissed"], 1);

    user.write("push.json", r#"{"extras":{"title":"it's on","unread":3}}"#);
    user.ok("push bakery push.json");
    assert!(phone.ran(&["--es", "title", "it's on", "--ei", "unread", "3"]));
    user.ok(r#"trigger-app-event sale '{"off":"10 %"}'"#);
    assert!(phone.ran(&["bakery://event?name=sale&payload=%7B%22off%22%3A%2210%20%25%22%7D"]));
    assert_eq!(user.data("screenshot")["height"], 800);
    assert_eq!(user.data("perf memory snapshot")["pssBytes"]["TOTAL"], 4096 * 1024);
    user.ok("record start film.mp4");
    user.ok("record stop");
    assert_eq!(user.read("film.mp4"), "film\n");
    assert_eq!(user.delivery("home"), "checked");
    assert_eq!(user.delivery("close bakery"), "checked");
    user.ok("close");
    assert_eq!(user.delivery("shutdown"), "checked");
}

#[test]
fn builds_install_from_files_bundles_addresses_and_eas() {
    let (server, site) = (AdbServer::start(), Site::new());
    let (phone, mut user) = (Phone::plugged_into(&server), server.user());
    let path = format!("{}:{}", user.path("bin").display(), std::env::var("PATH").unwrap());
    user = user.with("PATH", &path);
    user.write("one.apk", "PK com.example.one");
    assert_eq!(user.delivery("install one.apk"), "checked");
    user.write("broken.apk", "PKbroken");
    assert_has(user.fails("install broken.apk"), "INSTALL_PARSE_FAILED");
    assert_has(user.fails("reinstall bakery broken.apk"), "no manifest");
    assert_has(
        user.fails(&format!("reinstall bakery {HELPER_APK}")),
        &format!("That build is {HELPER}, not bakery"),
    );
    assert_eq!(user.error("settings clear-app-state bak")["details"]["delivery"], "notSent");
    assert!(!phone.ran(&["uninstall"]), "a bad build must not cost the app's data");
    user.ok(&format!("reinstall {HELPER} {HELPER_APK}"));
    assert!(phone.ran(&["uninstall", HELPER]));

    user.write("two.aab", "PK bundle");
    let bundletool = r#"cd "$(dirname "${3#--output=}")" && printf 'PK com.example.two' >universal.apk && python3 -m zipfile -c build.apks universal.apk && rm universal.apk"#;
    crate::standins::write_program(&user.path("bin/bundletool"), bundletool);
    user.ok("install two.aab");
    assert_has(user.ok("apps"), "com.example.two");

    let url = site.put_raw("/three.apk", "PK com.example.three");
    crate::standins::write_program(
        &user.path("bin/eas"),
        &format!(
            r#"[ "$*" = 'build:view 0a1b --json' ] && echo '{{"artifacts":{{"applicationArchiveUrl":"{url}"}}}}'"#
        ),
    );
    user.ok("install-from-source eas:0a1b");
    assert_has(user.ok("apps"), "com.example.three");
    assert_has(user.fails(&format!("install-from-source {}", site.url("/missing.apk"))), "404");
}

#[test]
fn the_server_is_started_and_an_emulator_booted_when_need_be() {
    let (port, phone, mut user) = (free_port(), Phone::new(true), User::new());
    user.write(".emulator_console_auth_token", "console-token");
    let announce = phone.announcement();
    let emulator = format!(
        r#"[ "$1" = -list-avds ] && exec echo Stand_In; echo "$@" >"$HOME/booted"; exec 3<>/dev/tcp/127.0.0.1/{port}; printf '{:04x}{announce}' >&3; cat <&3; exec sleep 20"#,
        announce.len()
    );
    crate::standins::write_program(&user.path("sdk/emulator/emulator"), &emulator);
    let (home, socket) = (user.path("").display().to_string(), format!("tcp:{port}"));
    for (name, value) in
        [("ADB_SERVER_SOCKET", &*socket), ("HOME", &home), ("ANDROID_HOME", &format!("{home}sdk"))]
            .into_iter()
            .chain(crate::standins::NO_SCANNING)
    {
        user = user.with(name, value);
    }
    let booted =
        [user.run("devices --platform android"), user.run("boot --device 'stand in' --headless")];
    std::net::TcpStream::connect(("127.0.0.1", port)).unwrap().write_all(b"0009host:kill").unwrap();
    assert_has(booted[0].text(), "Stand_In  shutdown");
    assert_has(booted[1].text(), &format!("{}  Stand_In  booted", phone.serial));
    assert_eq!(user.read("booted"), "-avd Stand_In -no-window\n");
}

#[test]
fn requests_come_from_okhttp_and_from_a_real_browser_behind_the_webview_socket() {
    let ((user, phone, _server), site) = (opened(), Site::new());
    user.ok("fill id=email a");
    user.ok("press id=pay");
    user.ok("wait request POST /pay 402");
    let dump = user.ok("network dump --include all");
    assert_has(&dump, "declined");
    assert_lacks(dump + &user.ok("logs tail"), "oven-token");

    let mut browser = user.program(&crate::browser());
    browser.args([
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--disable-component-update",
        "--remote-debugging-port=0",
    ]);
    browser
        .arg(format!("--user-data-dir={}", user.path("profile").display()))
        .arg(site.page("<script>setInterval(() => fetch('/status/201'), 100)</script>"));
    let _browser = crate::support::Running(browser.stderr(Stdio::null()).spawn().unwrap());
    let read = || std::fs::read_to_string(user.path("profile/DevToolsActivePort")).ok();
    let address = until_or(
        || "the browser".into(),
        || read()?.split_once('\n').map(|(port, path)| (port.parse().unwrap(), path.to_owned())),
    );
    phone.state().web_view = Some(address);
    phone.state().app.web_view = true;
    user.ok("snapshot");
    user.ok("wait request GET /status/201 201 --timeout 20000");
}

#[test]
fn doctor_tries_each_capability_and_fails_when_one_does() {
    let (user, phone, _server) = opened();
    user.ok("close");
    let report = user.ok("doctor --platform android");
    for line in [
        "ok   device       Stand In, Android 15 (API 35)",
        "ok   tree",
        "--   helper",
        "ok   input",
        "ok   picture      400x800",
        "ok   logs",
        "ok   frames",
    ] {
        assert_has(&report, line);
    }
    assert_eq!(phone.received(), [""; 0]);
    phone.state().rival = Some("io.appium.uiautomator2.server");
    assert_has(
        user.fails("doctor --platform android"),
        "FAIL tree         Android allows one automation client, and Appium has it.",
    );
}

#[test]
fn doctor_leaves_no_adb_server_running() {
    let port = free_port();
    let user = User::new().with("ADB_SERVER_SOCKET", &format!("tcp:127.0.0.1:{port}"));
    assert_has(user.run("doctor").text(), "ok   adb");
    until("the server to end", || std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}
