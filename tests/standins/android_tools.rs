//! The stand-in device's own programs.

use std::io::{Read, Write};
use std::path::Path;

use super::android::{Shared, State};
use super::bakery::{HEIGHT, KEYBOARD, Kind, View, WIDTH};
use super::tools::{self, Call};
use super::{APP, Bakery};

pub const UID: u32 = 10085;
pub const LAUNCHER: &str = "com.android.launcher3";
pub const HELPER: &str = "com.callstack.agentdevice.snapshothelper";
const NAMES: [&str; 15] = [
    "am",
    "dumpsys",
    "getprop",
    "input",
    "installer",
    "logcat",
    "pidof",
    "pm",
    "ps",
    "screencap",
    "settings",
    "svc",
    "uiautomator",
    "wm",
    "service",
];

pub fn install(root: &Path, shared: &Shared) {
    let (bin, shared) = (root.join("bin"), shared.clone());
    tools::install(&bin, &NAMES, move |call| handle(call, &shared));
    for real in ["sh", "cat", "grep", "date", "getconf", "head", "mkdir", "mv", "rm", "sleep"] {
        std::os::unix::fs::symlink(format!("/bin/{real}"), bin.join(real)).unwrap();
    }
    ["tmp", APP].into_iter().for_each(|folder| std::fs::create_dir(root.join(folder)).unwrap());
    // A streamed install reads just the size that it was told.
    let cmd = r#"if [ "$2" = install ]; then head -c "${@: -1}" | installer "$@"; else exec service "$@"; fi"#;
    tools::write_program(&bin.join("cmd"), cmd);
    tools::write_program(
        &bin.join("run-as"),
        r#"cd "$1" 2>/dev/null || { echo "run-as: package not debuggable: $1"; exit 1; }; shift; exec "$@""#,
    );
    tools::write_program(
        &bin.join("screenrecord"),
        r#"trap 'echo film >"${@: -1}"; exit' INT; : >"${@: -1}"; while sleep 0.02; do :; done"#,
    );
}

fn handle(mut call: Call, shared: &Shared) {
    let words = call.words.clone();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let apk = if words[0] == "installer" { call.input() } else { Vec::new() };
    let mut state = shared.lock().unwrap();
    state.runs.push(call.words.clone());
    match words[..] {
        ["logcat", .., "-T", since] => {
            let (mut output, since) = (call.into_output(), since.parse::<f64>().unwrap());
            let _ = output.write_all(b"--------- beginning of main\n");
            state
                .log
                .iter()
                .filter(|(at, _)| *at >= since)
                .for_each(|(_, lines)| drop(output.write_all(lines.as_bytes())));
            state.followers.push(output);
        }
        ["uiautomator", ..] if state.stall == Some("") => {
            drop(state);
            let _ = call.into_output().read(&mut [0]);
        }
        ["am", "instrument", .., port, _] if state.rival.is_none() => {
            state.helper_port = port.parse().ok();
            drop(state);
            let mut output = call.into_output();
            let ready = "INSTRUMENTATION_STATUS: \
                         sessionCommands=input,snapshot-short-idle\nINSTRUMENTATION_STATUS: \
                         sessionReady=true\nINSTRUMENTATION_STATUS_CODE: 2\n";
            let _ = output.write_all(ready.as_bytes()).and_then(|()| output.read(&mut [0]));
        }
        ["screencap", "-p"] => call.answer(Ok(state.app.picture(1))),
        // A build's text names its package, and the helper's does so in its dex.
        ["installer", ..] => {
            let text = String::from_utf8_lossy(&apk);
            let package = if apk.len() > 30_000 { Some(HELPER) } else { text.strip_prefix("PK ") };
            state.packages.extend(package.map(String::from));
            call.answer(
                package
                    .map(|_| "Success\n")
                    .ok_or("Failure [INSTALL_PARSE_FAILED_NOT_APK]\n".into()),
            );
        }
        _ => call.answer(run(&words, &mut state)),
    }
}

fn run(words: &[&str], state: &mut State) -> Result<String, String> {
    let number = |word: &str| word.parse::<i32>().unwrap();
    let setting =
        |state: &State, name: &str| state.settings.get(name).cloned().unwrap_or("null".into());
    let lines = |state: &State, end: &str| {
        state.packages.iter().map(|package| format!("package:{package}{end}\n")).collect::<String>()
    };
    match *words {
        ["getprop", name] => {
            let known = [
                ("ro.product.model", "Stand In"),
                ("ro.build.version.release", "15"),
                ("ro.build.version.sdk", "35"),
                ("sys.boot_completed", "1"),
            ];
            return Ok(format!("{}\n", known.iter().find(|(own, _)| *own == name).unwrap().1));
        }
        ["uiautomator", ..] if state.helper_port.is_some() || state.rival.is_some() => {
            return Err("java.lang.IllegalStateException: UiAutomationService Proxy@1already \
                        registered!\n"
                .into());
        }
        ["uiautomator", "dump", "/dev/tty"] => {
            return Ok(state.stall.map_or_else(
                || format!("{}UI hierchary dumped to: /dev/tty\n", hierarchy(state, false)),
                String::from,
            ));
        }
        ["input", "tap", x, y] => state.touch(|app| app.tap((number(x), number(y)))),
        ["input", "swipe" | "draganddrop", x1, y1, x2, y2, ms] => {
            state.touch(|app| {
                app.stroke((number(x1), number(y1)), (number(x2), number(y2)), number(ms) as u64)
            });
        }
        ["input", "text", text] if text.is_ascii() => {
            state.touch(|app| app.write(&text.replace("%s", " ")))
        }
        ["input", "keyevent", ref codes @ ..] => {
            codes.iter().filter_map(|code| code.parse().ok()).for_each(|code| press(state, code))
        }
        ["pm", "list", "packages", "--user", "10"] => {
            return Ok(format!(
                "{}package:{LAUNCHER}\npackage:com.android.settings\n",
                lines(state, "")
            ));
        }
        ["pm", "list", "packages", "--user", "10", "-3"] => return Ok(lines(state, "")),
        ["pm", "list", "packages", "--user", "10", "-U", _] => {
            return Ok(format!("package:{APP}.test uid:10001\npackage:{APP} uid:{UID}\n"));
        }
        ["pm", "path", package] if state.packages.iter().any(|own| own == package) => {
            return Ok("package:/data/app/base.apk\n".into());
        }
        ["pm", "path", _] => return Err(String::new()),
        ["pm", verb @ ("clear" | "uninstall"), package] => {
            state.stop();
            state.packages.retain(|own| own != package || verb == "clear");
            return Ok("Success\n".into());
        }
        ["pm", verb @ ("grant" | "revoke"), "--user", "10", APP, "android.permission.CAMERA"] => {
            state.settings.insert("camera".into(), (verb == "grant").to_string());
        }
        // Recent releases only log a permission that the app has not asked for.
        ["pm", "grant" | "revoke" | "clear-permission-flags", ..] => {}
        ["pidof", APP] if state.process.is_some() => return Ok(format!("{}\n", state.pid())),
        ["pidof", _] => return Err(String::new()),
        ["ps", ..] => {
            return Ok(format!(
                "ARGS\ninit\n{}\n",
                state.rival.or(state.helper_port.map(|_| HELPER)).unwrap_or("zygote")
            ));
        }
        ["service", "package", "query-activities", .., package] => {
            let activity =
                |name: &str| format!("  Activity #0:\n    priority=0\n    {package}/{name}\n");
            return Ok(format!(
                "2 activities found:\n{}{}",
                activity("leakcanary.internal.Launcher"),
                activity(".Main")
            ));
        }
        ["service", "uimode", "night"] => {
            return Ok(format!("Night mode: {}\n", setting(state, "night")));
        }
        ["service", "connectivity", "airplane-mode"] => {
            return Ok(format!("{}d\n", setting(state, "airplane-mode")));
        }
        ["service", "clipboard", "get", "text"] => {
            return Ok(format!("{}\n", setting(state, "text")));
        }
        ["service", "uimode" | "connectivity", name, value]
        | ["service", "clipboard", "set", name, value]
        | ["settings", "put", _, name, value] => {
            state.settings.insert(name.into(), value.into());
        }
        ["settings", "get", _, name] => return Ok(format!("{}\n", setting(state, name))),
        ["svc", "wifi", verb] => {
            drop(state.settings.insert("wifi_on".into(), u8::from(verb == "enable").to_string()))
        }
        ["am", "start", "-W", "-a", _, "-d", link, ..] if !link.contains("bakery://") => {
            return Ok(format!(
                "Starting: Intent {{ dat={link} }}\nError: Activity not started, unable to \
                 resolve Intent\n"
            ));
        }
        ["am", "start", .., "com.android.settings/.Main"] => {
            state.front = "com.android.settings".into()
        }
        ["am", "start", .., component] if component.contains("leakcanary") => {}
        ["am", "start", ..] => {
            state.launch();
            return Ok(format!("Starting: Intent\nStatus: ok\nActivity: {APP}/.Main\nComplete\n"));
        }
        ["am", "force-stop", APP] => state.stop(),
        ["am", "force-stop", HELPER] => state.helper_port = None,
        ["am", "get-current-user"] => return Ok("10\n".into()),
        ["am", "broadcast", ..] => return Ok("Broadcast completed: result=0\n".into()),
        ["wm", "size"] => return Ok(format!("Physical size: {WIDTH}x{HEIGHT}\n")),
        ["logcat", .., "-t", _] => {
            return Ok(state.log.iter().map(|(_, lines)| lines.as_str()).collect());
        }
        ["dumpsys", ref service @ ..] => return Ok(dumpsys(service, state)),
        _ => return Err(format!("the stand-in does not know {words:?}\n")),
    }
    Ok(String::new())
}

pub fn press(state: &mut State, code: u16) {
    match code {
        0 | 112 | 123 => {}
        3 => state.front = LAUNCHER.into(),
        4 if state.app.keyboard => state.app.keyboard = false,
        66 => state.touch(|app| app.write("\n")),
        67 => state.touch(|app| app.write("\u{8}")),
        223 | 224 => state.asleep = code == 223,
        _ => state.app.received.push(format!("key {code}")),
    }
}

fn dumpsys(service: &[&str], state: &State) -> String {
    let [left, top, right, bottom] = KEYBOARD;
    match service {
        ["power"] => format!("  mWakefulness={}\n", if state.asleep { "Asleep" } else { "Awake" }),
        ["window", "displays"] => {
            format!(
                "  mFocusedApp=ActivityRecord{{bd375dd u0 {}/.Main t10}}\n    \
                 isKeyguardShowing={}\n      InsetsSource id=3 type=ime \
                 frame=[{left},{top}][{right},{bottom}] visibleFrame=[0,0][0,0] visible={}\n",
                state.front, state.locked, state.app.keyboard
            )
        }
        ["display"] => {
            format!(
                "    mCurrentOrientation={}\n",
                state.settings.get("user_rotation").map_or("0", String::as_str)
            )
        }
        ["SurfaceFlinger", _] => "Display 4619827259835644672 (HWC display 0): port=0 pnpId=GGL \
                                  displayName=\"EMU_display_0\"\n"
            .into(),
        ["gfxinfo", APP, "framestats"] => {
            let rows: String = (1..=state.frames)
                .map(|frame| format!("0,7,{0}000000000,{0}012000000,\n", frame))
                .collect();
            format!(
                "Uptime: 0 Realtime: 0\nTotal frames rendered: \
                 {}\n---PROFILEDATA---\nFlags,FrameTimelineVsyncId,IntendedVsync,FrameCompleted,\n\
                 {rows}---PROFILEDATA---\n",
                state.frames
            )
        }
        ["package", APP] => {
            format!(
                "    User 0: installed=true\n        android.permission.READ_CONTACTS: \
                 granted=true\n    User 10: installed=true\n        android.permission.CAMERA: \
                 granted={}\n",
                state.settings.get("camera").map_or("false", String::as_str)
            )
        }
        ["meminfo", APP] => "   Pss\n ------\n  Native Heap 2048 1\n  TOTAL 4096 1\n".into(),
        _ => String::new(),
    }
}

/// As Android's serializer does, it takes single quotes for a text that holds a double one.
fn quoted(text: &str) -> String {
    let text =
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\n', "&#10;");
    if text.contains('"') {
        format!("'{}'", text.replace('\'', "&apos;"))
    } else {
        format!("\"{text}\"")
    }
}

/// As a device does, it leaves out what is scrolled away and clips the rest.
fn node(view: &View, clip: Option<[i32; 4]>, package: &str, xml: &mut String) {
    let [left, top, right, bottom] = view.frame;
    let (top, bottom) = clip.map_or((top, bottom), |clip| (top.max(clip[1]), bottom.min(clip[3])));
    if top >= bottom {
        return;
    }
    let (class, is_field) = match view.kind {
        Kind::Text => ("android.widget.TextView", false),
        Kind::Field | Kind::Secret => ("android.widget.EditText", true),
        Kind::Button => ("android.widget.Button", false),
        Kind::List => ("androidx.recyclerview.widget.RecyclerView", false),
        Kind::Row => ("android.widget.LinearLayout", false),
        Kind::Web => ("android.webkit.WebView", false),
    };
    let text = match view.kind {
        _ if view.value.is_empty() => quoted(&view.label),
        Kind::Secret => quoted(&"•".repeat(view.value.chars().count())),
        _ => quoted(&view.value),
    };
    let id = match view.id {
        "" => String::new(),
        id => format!("{}:id/{id}", if id.starts_with("button") { "android" } else { package }),
    };
    *xml += &format!(
        r#"<node index="0" text={text} resource-id="{id}" class="{class}" package="{package}" content-desc="" checkable="false" checked="false" clickable="{}" enabled="{}" focusable="{is_field}" focused="{}" scrollable="{}" long-clickable="false" password="{}" selected="false" bounds="[{left},{top}][{right},{bottom}]" hint="{}">"#,
        is_field || view.kind == Kind::Button,
        view.enabled,
        view.focused,
        view.kind == Kind::List,
        view.kind == Kind::Secret,
        if is_field { &view.label } else { "" },
    );
    view.children
        .iter()
        .for_each(|child| node(child, clip.map(|_| [left, top, right, bottom]), package, xml));
    *xml += "</node>";
}

/// With `by_helper`, every window is there, with its type.
pub fn hierarchy(state: &State, by_helper: bool) -> String {
    let package = if state.locked || state.asleep { "com.android.systemui" } else { &state.front };
    let (mut views, mut bounds) = (
        if package == APP { state.app.views() } else { Vec::new() },
        format!("[0,0][{WIDTH},{HEIGHT}]"),
    );
    if state.app.alert && package == APP {
        let message = View {
            label: "Remove the order?".into(),
            frame: [60, 340, 340, 400],
            ..views[0].clone()
        };
        (views, bounds) = (
            [message].into_iter().chain(Bakery::alert_buttons()).collect(),
            "[40,320][360,480]".into(),
        );
    }
    let window =
        if by_helper { r#" window-type="1" window-layer="0" window-active="true""# } else { "" };
    let mut xml = format!(
        r#"<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation="0"><node class="android.widget.FrameLayout" package="{package}" bounds="{bounds}"{window}>"#
    );
    views.iter().for_each(|view| {
        node(view, (!state.dumps_everything).then_some([0, 0, WIDTH, HEIGHT]), package, &mut xml)
    });
    xml += "</node>";
    if by_helper {
        xml += r#"<node package="com.android.systemui" bounds="[0,0][400,10]" window-type="3" window-layer="2"><node text="12:00" bounds="[0,0][40,10]"/></node>"#;
        let keyboard = r#"<node package="com.android.inputmethod.latin" bounds="[0,10][400,800]" window-type="2" window-layer="1" window-bounds="[0,500][400,800]"/>"#;
        xml += if state.app.keyboard { keyboard } else { "" };
    }
    xml + "</hierarchy>"
}
