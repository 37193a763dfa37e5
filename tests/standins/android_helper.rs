//! The protocol of agent-device's snapshot helper, as its 0.21.36 client speaks it. The APK itself
//! does not run here.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use base64::prelude::*;
use serde_json::Value;

use super::android::Shared;
use super::android_tools::{hierarchy, press};

pub const HELPER_APK: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/interop/node_modules/agent-device/android/snapshot-helper/dist/\
     agent-device-android-snapshot-helper-0.21.36.apk"
);

pub fn serve(mut stream: UnixStream, shared: &Shared) {
    let mut line = String::new();
    let _ = BufReader::new(&stream).read_line(&mut line);
    let [verb, id, ref payload @ ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return;
    };
    let payload: Value = payload
        .first()
        .map(|json| serde_json::from_slice(&BASE64_STANDARD.decode(json).unwrap()).unwrap())
        .unwrap_or_default();
    let place =
        |point: &Value| (point["x"].as_f64().unwrap() as i32, point["y"].as_f64().unwrap() as i32);
    let (mut state, mut body) = (shared.lock().unwrap(), String::new());
    match (verb, payload["kind"].as_str().unwrap_or_default()) {
        ("snapshot-short-idle", _) => body = hierarchy(&state, true),
        ("input", "tap") => state.touch(|app| app.tap(place(&payload))),
        ("input", "key") => press(&mut state, payload["keyCode"].as_u64().unwrap() as u16),
        ("input", "fill") => state.touch(|app| {
            app.tap(place(&payload));
            app.write(&("\u{8}".repeat(1_000) + payload["text"].as_str().unwrap()));
        }),
        ("gesture", kind) => {
            let samples = payload["pointers"][0]["samples"].as_array().unwrap();
            let (first, last) = (&samples[0], samples.last().unwrap());
            assert!(
                samples
                    .windows(2)
                    .all(|pair| pair[0]["offsetMs"].as_u64() < pair[1]["offsetMs"].as_u64())
            );
            assert_eq!(
                (&first["offsetMs"], &last["offsetMs"]),
                (&0.into(), &payload["durationMs"])
            );
            match kind {
                "swipe" => state.touch(|app| {
                    app.stroke(place(first), place(last), last["offsetMs"].as_u64().unwrap())
                }),
                _ => state.app.received.push(format!(
                    "{kind} with {} fingers",
                    payload["pointers"].as_array().unwrap().len()
                )),
            }
        }
        ("quit", _) => {}
        other => panic!("the helper has no {other:?}"),
    }
    drop(state);
    let _ = write!(stream, "ok=true\nrequestId={id}\nbyteLength={}\n\n{body}", body.len());
}
