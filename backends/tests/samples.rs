//! The readers, on what real devices have printed. The captures are kept outside the repository.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::path::Path;

use tapdeck_backends::android::{adb, hierarchy, logcat, perf, pictures, windows};
use tapdeck_backends::ios::{logs, simctl, source};
use tapdeck_core::tree::Node;

/// Nothing, with a note, if the captures are not there.
fn sample(name: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples").join(name);
    let bytes = std::fs::read(&path)
        .inspect_err(|_| eprintln!("skipped: {} is not there", path.display()))
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

fn android(name: &str) -> Option<String> {
    sample(&format!("android/{name}"))
}

#[track_caller]
fn assert_node(nodes: &[Node], role: &str, label: &str) {
    assert!(
        nodes.iter().any(|node| node.role == role && node.label == label),
        "no {role} {label:?}"
    );
}

#[test]
fn android_trees_have_labels_where_a_user_expects_them() {
    let cases = [
        ("views-drawing-order", "button", "View cart"),
        ("react-native", "button", "হোম"),
        ("compose-form", "button", "Voice input"),
        ("compose-form", "textbox", "e.g. headache, dizziness..."),
        ("flutter", "button", "pubspec.yaml"),
        ("compose-map", "window", ""),
        ("chrome-empty-web-view", "window", ""),
        ("launcher-api27", "window", ""),
        ("chinese-api17", "window", ""),
    ];
    for (name, role, label) in cases {
        let Some(xml) = android(&format!("tree-{name}.xml")) else { return };
        let dump = hierarchy::read(xml.as_bytes()).unwrap().dump;
        assert_eq!(dump.nodes.len(), xml.matches("<node ").count(), "{name}");
        assert_node(&dump.nodes, role, label);
        assert!(
            dump.nodes.iter().any(|node| node.is_control() && !node.label.is_empty()),
            "{name}"
        );
        assert!(
            !dump
                .nodes
                .iter()
                .any(|node| node.label.contains(|c| ('\u{e000}'..='\u{f8ff}').contains(&c))),
            "{name}"
        );
        assert!(
            hierarchy::read(&xml.as_bytes()[..xml.len() / 2]).is_err(),
            "half of {name} is no tree"
        );
    }
}

#[test]
fn every_line_of_logcat_is_read_and_an_anr_stands_out() {
    for (name, noise) in [("launch", 0), ("anr-restart", 0), ("uid-api34", 0), ("vendor-noise", 2)]
    {
        let Some(log) = android(&format!("logcat-{name}.txt")) else { return };
        let unread = log.lines().filter(|line| {
            !line.trim().is_empty() && !line.starts_with("---") && logcat::read(line).is_none()
        });
        assert_eq!(unread.clone().count(), noise, "{name}: {:?}", unread.collect::<Vec<_>>());
    }
    let (log, mut log_filter) = (
        android("logcat-anr-restart.txt").unwrap(),
        logcat::AppFilter::new("com.example.shuttle", None, []),
    );
    let mut lines: Vec<_> =
        log.lines().filter_map(|line| log_filter.take(&logcat::read(line)?, 0)).collect();
    lines.extend(log_filter.flush());
    let place = |start: &str| lines.iter().position(|line| line.text.starts_with(start)).unwrap();
    assert!(
        place("Start proc 18535")
            < place("ANR, the app does not respond. Reason: Input dispatching")
    );
    assert!(place("Killing 18535") < place("Start proc 18683"));
    assert!(lines.len() > place("Start proc 18683") + 1, "the new process is followed");
}

#[test]
fn android_figures_are_read() {
    let Some(frames) = android("framestats-14-columns.txt") else { return };
    assert_eq!(
        perf::read_frames(&frames).iter().map(|(_, ms)| ms.round()).collect::<Vec<_>>(),
        [336.0, 56.0]
    );
    for name in ["gfxinfo-react-native.txt", "gfxinfo-legacy-counters.txt"] {
        assert!(perf::figure(&android(name).unwrap(), "Total frames rendered:").unwrap() > 0);
    }
    let [first, second] = ["1", "2"].map(|n| android(&format!("proc-task-stat-{n}.txt")).unwrap());
    assert!(
        first
            .lines()
            .chain(second.lines())
            .all(|line| line.trim().is_empty() || perf::read_stat(line, 4096).is_some())
    );
    let usage = perf::read_stat(first.lines().next().unwrap(), 4096).unwrap();
    assert_eq!(
        (usage.process, usage.cpu_seconds, usage.resident_bytes),
        (21455, 41.68, 60983 * 4096)
    );
    assert_eq!(
        perf::read_memory(&android("meminfo-android6.txt").unwrap()).pop().unwrap(),
        ("TOTAL".into(), 145991 * 1024)
    );
    assert_eq!(
        perf::read_memory(&android("meminfo-rss-head.txt").unwrap())[0],
        ("Native Heap".into(), 16840 * 1024)
    );
}

#[test]
fn android_devices_displays_and_windows_are_read() {
    let Some(list) = android("devices-l.txt") else { return };
    assert_eq!(
        adb::read_list(&list)[1],
        adb::Listed {
            serial: "emulator-5556".into(),
            state: "device".into(),
            model: "sdk gphone64 arm64".into()
        }
    );
    assert_eq!(
        pictures::read_displays(&android("display-ids-foldable.txt").unwrap()),
        [4619827259835644672, 4619827259835644673]
    );
    let front = |name: &str| windows::read(&android(name).unwrap()).activity.unwrap().0;
    assert_eq!(front("activities-api35-head.txt"), "com.google.android.contacts");
    assert_eq!(front("window-windows-api28.txt"), "com.android.settings");
    let popup = android("window-windows-popup.txt").unwrap();
    assert_eq!(windows::read(&popup).keyboard, None);
    assert_eq!(
        windows::read(&popup.replace("isOnScreen=false", "isOnScreen=true")).keyboard.unwrap().y,
        136.0
    );
}

fn json(name: &str) -> Option<serde_json::Value> {
    sample(name).map(|text| serde_json::from_str(&text).unwrap())
}

#[test]
fn ios_trees_are_read() {
    let Some(react_native) = json("ios/wda-source-react-native.json") else { return };
    let dump = source::read(&react_native["value"]);
    assert_eq!((dump.screen.viewport.width, dump.screen.truncated), (402.0, false));
    let texts: Vec<_> =
        dump.nodes.iter().filter(|node| node.label == "Scaffold is running.").collect();
    assert_eq!((texts.len(), texts[0].id.as_str()), (1, "placeholder_status"));
    assert_node(&dump.nodes, "heading", "MyPort");
    assert_node(
        &source::read(&json("ios/wda-source-swiftui-pin.json").unwrap()["value"]).nodes,
        "button",
        "Forgot PIN?",
    );
}

#[test]
fn simulators_phones_apps_and_logs_are_read() {
    let Some(booted) = sample("ios/simctl-list-devices-booted-ios27.json") else { return };
    assert!(
        simctl::read_simulators(&booted)
            .iter()
            .any(|device| device.name == "lane-ipadinput-fix-1" && device.is_ready())
    );
    for name in ["simctl-list-devices-ios12.json", "simctl-list-all-ios16.json"] {
        let simulators = simctl::read_simulators(&sample(&format!("ios/{name}")).unwrap());
        assert!(
            simulators
                .iter()
                .any(|device| device.name.starts_with("iPhone") && device.state == "shutdown"),
            "{name}"
        );
        assert!(!simulators.iter().any(|device| device.name.contains("Watch")), "{name}");
    }
    assert!(
        simctl::read_phones(&sample("ios/devicectl-list-devices.json").unwrap())[0]
            .id
            .starts_with("00008110-")
    );
    let apps = simctl::read_apps(&sample("ios/simctl-listapps.plist").unwrap()).unwrap();
    assert_eq!((apps[0].name.as_str(), apps[0].executable.as_str()), ("Watch", "Bridge"));
    let stream = sample("ios/log-stream.ndjson").unwrap();
    let lines: Vec<_> = stream
        .lines()
        .filter_map(|line| logs::read(line.as_bytes()))
        .map(logs::Entry::into_line)
        .collect();
    assert_eq!(lines.len(), stream.matches("\"logEvent\"").count());
    assert_eq!(
        (lines[0].at / 1_000, lines[0].level),
        (1_787_678_285, tapdeck_core::streams::Level::Debug)
    );
}
