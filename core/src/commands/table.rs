//! Every command, in the order in which help lists them.

use super::Kind::{Choice, List, Number, Path, Target, Text, Whole};
use super::device::{DeviceCommand, Relayed};
use super::flags::{Flag, flag, switch};
use super::local::Local;
use super::pairing::Supervision;
use super::{
    Category, Command, Form, Parser, Spec, acting, checking, device, diagnosis, local, looking,
    pairing,
};

const fn command(
    name: &'static str,
    parse: Parser,
    about: &'static str,
    forms: &'static [Form],
) -> Spec {
    Spec {
        name,
        aliases: &[],
        about,
        forms,
        parse,
        own_flags: &[],
        shared_flags: &[],
        script_flags: None,
        ours: false,
    }
}

impl Spec {
    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn takes(self, own_flags: &'static [Flag]) -> Self {
        Self { own_flags, ..self }
    }

    const fn shares(self, shared_flags: &'static [&'static [Flag]]) -> Self {
        Self { shared_flags, ..self }
    }

    const fn script_flags(self, names: &'static [&'static str]) -> Self {
        Self { script_flags: Some(names), ..self }
    }

    const fn ours(self) -> Self {
        Self { ours: true, ..self }
    }
}

impl Form {
    const fn ours(self) -> Self {
        Self { ours: true, ..self }
    }
}

const fn acts(usage: &'static str) -> Form {
    Form { usage, category: Category::Acts, ours: false }
}

const fn checks(usage: &'static str) -> Form {
    Form { usage, category: Category::Checks, ours: false }
}

const fn reads(usage: &'static str) -> Form {
    Form { usage, category: Category::Reads, ours: false }
}

const fn person(usage: &'static str) -> Form {
    Form { usage, category: Category::Person, ours: true }
}

const fn local(usage: &'static str) -> Form {
    Form { usage, category: Category::Local, ours: true }
}

const COUNT: Flag = flag("count", Whole, "How many times");
const PAUSE: Flag = flag("pause-ms", Whole, "The pause between repeats");
const HOLD: Flag = flag("hold-ms", Whole, "How long to keep it pressed");
const DELAY: Flag = flag("delay-ms", Whole, "Type key by key, with this pause");
const RECORD_AS: Flag =
    flag("record-as", Text, "Keep the text secret, and record it as this variable").unrecorded();
const INTERACTIVE: Flag = switch("interactive", "Controls only").short('i');
const DEPTH: Flag = flag("depth", Whole, "Levels to show").short('d');
const SCOPE: Flag =
    flag("scope", Text, "Only what is inside the first node with this text, or this ref")
        .short('s');
const RAW: Flag = switch("raw", "Every node, wrappers and off-screen ones too");
const OUT: Flag = flag("out", Path, "The file to write");
const FORCE: Flag = switch("force", "Overwrite an existing file").unrecorded().withheld();
const ENV: Flag = flag("env", List, "Set a variable, as KEY=VALUE").short('e');
const METRO_HOST: Flag = flag("metro-host", Text, "The host of the app's Metro");
const METRO_PORT: Flag = flag("metro-port", Whole, "The port of the app's Metro");
const BUNDLE_URL: Flag = flag("bundle-url", Text, "The address of the app's bundle");
const LAUNCH_URL: Flag = flag("launch-url", Text, "A link to open once the app runs");
const HEADED: Flag = switch("headed", "Show the browser's window").unrecorded().withheld();

/// A command with these can choose its device, and needs no session.
const DEVICE: &[Flag] = &[
    flag("device", Text, "The device's name or id; on the web, `phone` emulates one").ours(),
    flag("serial", Text, "An Android device's serial").unrecorded().withheld(),
    flag("udid", Text, "An Apple device's id").unrecorded().withheld(),
    flag("android-device-allowlist", Text, "The only serials that may be used")
        .unrecorded()
        .withheld(),
];
const DRIVER: &[Flag] = &[
    flag("via", Choice("agent-device"), "Drive the device through agent-device").ours().withheld(),
    flag("target", Choice("mobile|tv|desktop"), "The class of device, for agent-device")
        .unrecorded(),
    flag("wda", Text, "Use the WebDriverAgent that runs at this address").unrecorded().withheld(),
];
const GRID: &[Flag] = &[
    flag("grid", Text, "Take the browser or phone from this Selenium Grid or Appium")
        .unrecorded()
        .withheld(),
    flag("capabilities", Text, "A JSON file of what to ask the grid for").unrecorded().withheld(),
];

pub static GROUPS: &[(&str, &[Spec])] = &[
    ("Console", CONSOLE),
    ("Sessions", SESSIONS),
    ("Looking", LOOKING),
    ("Acting", ACTING),
    ("Checking", CHECKING),
    ("Diagnosis", DIAGNOSIS),
    ("Device", DEVICE_STATE),
    ("Scripts", SCRIPTS),
    ("Pairing", PAIRING),
    ("Mobile and desktop", NATIVE),
];

const CONSOLE: &[Spec] = &[
    command("demo", local::demo, "Open the console on the bundled shop", &[local("")])
        .takes(&[switch("serve", "Only serve the shop, and print its address")])
        .ours(),
    command("attach", local::attach, "Open the console on a running session", &[local("")])
        .takes(&[switch("read-only", "Only watch")])
        .ours(),
    command("view", local::view, "Open an exported session, with no device", &[local("FILE")])
        .ours(),
    command("help", local::help, "List the commands, or explain one", &[local("[COMMAND]")]).takes(
        &[
            switch("markdown", "Print the whole reference as Markdown"),
            switch("man", "Print it as a man page"),
        ],
    ),
    command(
        "completions",
        local::completions,
        "Print the script that completes commands in a shell",
        &[local("shell=bash|zsh|fish")],
    )
    .ours(),
];

const SESSIONS: &[Spec] = &[
    command(
        "open",
        device::open,
        "Open a URL or an app, starting a session if there is none",
        &[acts("[APP] [URL]")],
    )
    .takes(&[
        flag("save-script", Path, "Record into this file").unrecorded(),
        FORCE,
        switch("relaunch", "Restart the app"),
        HEADED,
        flag("launch-args", Text, "Arguments for the app, split as a shell would").ours(),
        flag(
            "launch-console",
            Path,
            "Restart an iOS app, and write what it prints to Logs and to this file",
        )
        .withheld(),
        flag("agent-device-session", Text, "Join this session of agent-device")
            .unrecorded()
            .withheld(),
        flag("cdp", Text, "Attach to a running Chrome or Electron at this DevTools address")
            .unrecorded()
            .withheld(),
        flag("wire-log", Path, "Write what passes between tapdeck and the device to this file")
            .unrecorded()
            .withheld(),
        flag("surface", Text, "What to inspect on macOS").withheld(),
        LAUNCH_URL,
        METRO_HOST,
        METRO_PORT,
        BUNDLE_URL,
        switch("test-ime", "Use agent-device's keyboard"),
        switch("no-test-ime", "Keep the device's keyboard"),
    ])
    .shares(&[DEVICE, DRIVER, GRID]),
    command(
        "close",
        device::close,
        "End the session and keep its recording, or only stop an app",
        &[acts("[APP]")],
    ),
    command(
        "session",
        looking::session,
        "List sessions, or save the script or some of its steps",
        &[reads("[list]"), reads("save-script [PATH]")],
    )
    .takes(&[
        FORCE,
        flag("from", Whole, "The first step to save, from 1"),
        flag("to", Whole, "The last step to save"),
    ]),
    command(
        "devices",
        |_| Ok(Command::ListDevices),
        "List the devices that can be opened",
        &[reads("")],
    )
    .shares(&[DEVICE, DRIVER]),
    command(
        "doctor",
        local::doctor,
        "Check what tapdeck needs, or each capability of one device",
        &[local("")],
    )
    .takes(&[flag("app", Text, "The app to check, if not the one in front")])
    .shares(&[DEVICE, DRIVER]),
    command(
        "capabilities",
        |_| Ok(Command::Capabilities),
        "List the commands that the session's device can run",
        &[reads("")],
    ),
    command(
        "export",
        |_| Ok(Command::Export),
        "Write the session as one file for `view`",
        &[reads("[PATH]")],
    )
    .takes(&[FORCE])
    .ours(),
    command(
        "serve",
        local::serve,
        "Lease this machine's devices to remote agents and CI, over HTTP",
        &[local("")],
    )
    .takes(&[
        flag("port", Whole, "The port (default 9124)"),
        flag("bind", Text, "The address to listen on (default 127.0.0.1)"),
        flag("allow-origin", List, "An origin on this machine that leased browsers may reach"),
        flag("allow-host", List, "A name by which clients may reach this server"),
        switch("allow-simulators", "Lease iOS simulators, whose apps can read your files"),
        flag("max-leases", Whole, "Leases at once (default 4)"),
        flag("max-leases-per-agent", Whole, "Leases for one agent (default 2)"),
        flag(
            "lease-duration-secs",
            Whole,
            "How long a lease lasts after it was last used (default 1800)",
        ),
        flag("heartbeat-grace-secs", Whole, "How much longer it is kept (default 90)"),
        flag(
            "max-lease-lifetime",
            Whole,
            "The longest that a lease lasts, in seconds (default 7200)",
        ),
        flag("max-upload-bytes", Whole, "The largest upload (default and at most 524288000)"),
        switch("tunnel", "Also serve through cloudflared: a quick tunnel, unless it is named"),
        flag("tunnel-hostname", Text, "The public name of a named tunnel"),
        flag("tunnel-name", Text, "The tunnel to run, if TUNNEL_TOKEN does not say"),
        flag("tunnel-credentials", Path, "Its credentials file"),
    ])
    .ours(),
    command(
        "daemon",
        |_| Ok(Local::StopDaemon.into()),
        "Close every session and stop the daemon",
        &[local("stop")],
    ),
];

const LOOKING: &[Spec] = &[
    command("snapshot", looking::snapshot, "Print the element tree with refs", &[reads("")]).takes(
        &[
            INTERACTIVE,
            DEPTH,
            SCOPE,
            RAW,
            switch("diff", "Only what changed since the last snapshot"),
            switch("force-full", "Print off-screen nodes too"),
        ],
    ),
    command(
        "components",
        device::components,
        "Print React's components, with props, state and re-render counts",
        &[reads("[QUERY]")],
    )
    .ours(),
    command(
        "get",
        looking::get,
        "Print an element's text or attributes",
        &[reads("what=text|attrs TARGET...")],
    ),
    command(
        "find",
        looking::find,
        "Find elements by part of their text, then act on or list them",
        &[
            reads("[by=text|label|value|role|id] QUERY list"),
            reads("[by=text|label|value|role|id] QUERY get what=text|attrs"),
            checks("[by=text|label|value|role|id] QUERY exists|wait [TIMEOUT]"),
            acts("[by=text|label|value|role|id] QUERY fill|type TEXT..."),
            acts("[by=text|label|value|role|id] QUERY [click|press|tap|focus]"),
        ],
    )
    .takes(&[
        switch("first", "Take the first match").ours(),
        switch("last", "Take the last match").ours(),
    ])
    .script_flags(&[]),
    command("screenshot", looking::screenshot, "Save a picture of the screen", &[reads("[PATH]")])
        .takes(&[
            flag("scale", Number, "Resize by this factor, from 0.01 to 1"),
            switch("overlay-refs", "Draw the controls' refs on it"),
            flag("crop-on", Target, "Crop to this element"),
            switch("fullscreen", "The whole page").short('f'),
            switch("show", "Print it in the terminal").unrecorded().withheld(),
            switch("normalize-status-bar", "Fix the iOS status bar").withheld(),
        ]),
    command(
        "diff",
        looking::diff,
        "Compare the tree with the last snapshot, or the screen with a picture",
        &[reads("snapshot"), reads("screenshot [FILE]")],
    )
    .takes(&[
        INTERACTIVE,
        DEPTH,
        SCOPE,
        RAW,
        flag("baseline", Path, "The picture to compare the screen, or FILE, with").withheld(),
        flag("threshold", Number, "Colour difference to ignore, from 0 to 1 (default 0.1)")
            .withheld(),
        OUT,
    ]),
    command("record", device::record, "Film the screen", &[reads("start [PATH]"), reads("stop")])
        .takes(&[
            flag("fps", Whole, "Frames a second"),
            flag("quality", Text, "medium or high"),
            switch("hide-touches", "Do not draw touches"),
        ]),
];

const ACTING: &[Spec] = &[
    command("press", acting::press, "Press an element or a point", &[acts("TARGET...")])
        .aliases(&["click", "tap"])
        .takes(&[
            COUNT,
            flag("interval-ms", Whole, "The pause between presses"),
            HOLD,
            flag("jitter-px", Whole, "Move repeated presses by up to this much"),
            switch("double-tap", "Press twice quickly"),
            switch("element", "Press the element at the point, and record its selector")
                .unrecorded(),
            switch("percent", "The point is in percent of the screen").ours(),
            flag("button", Choice("primary|secondary|middle"), "The mouse button"),
        ]),
    command("longpress", acting::longpress, "Press and hold", &[acts("TARGET... [MS]")]),
    command("hover", acting::hover, "Move the pointer over an element", &[acts("TARGET...")]),
    command("focus", acting::focus, "Give an element the keyboard", &[acts("TARGET...")]),
    command(
        "fill",
        acting::fill,
        "Replace a field's text, and read it back",
        &[acts("TARGET... TEXT...")],
    )
    .takes(&[DELAY, RECORD_AS])
    .script_flags(&["delay-ms"]),
    command("type", acting::type_text, "Add text to the focused field", &[acts("TEXT...")])
        .takes(&[DELAY, RECORD_AS])
        .script_flags(&["delay-ms"]),
    command(
        "paste",
        acting::paste,
        "Paste the clipboard, or this text, into the focused field",
        &[acts("[TEXT...]")],
    )
    .ours(),
    command("key", acting::key, "Press a key, such as Escape or Control+a", &[acts("KEY")])
        .takes(&[COUNT])
        .ours(),
    command(
        "keyboard",
        acting::keyboard,
        "Press Enter, or hide or ask about the soft keyboard",
        &[acts("enter|return|dismiss"), reads("[status|get]")],
    ),
    command(
        "select",
        acting::select,
        "Choose one option, by its text or else its value; a multiple list keeps its others",
        &[acts("TARGET... OPTION")],
    )
    .ours(),
    command(
        "upload",
        acting::upload,
        "Give files to a file input, or to a control that asks for one",
        &[acts("chooser FILES..."), acts("TARGET FILES...")],
    )
    .ours(),
    command(
        "scroll",
        acting::scroll,
        "Scroll by a share of the screen, to an end, or until something shows",
        &[acts("direction=up|down|left|right|top|bottom [AMOUNT]")],
    )
    .takes(&[
        flag("pixels", Whole, "The distance").ours(),
        flag("until", Target, "Keep scrolling until this is on screen"),
        flag("max-passes", Whole, "The most scrolls for --until (default 200)"),
        flag("in", Target, "Scroll the container of this element").ours(),
    ]),
    command(
        "swipe",
        acting::swipe,
        "Throw a finger from one point to another",
        &[acts("X1 Y1 X2 Y2")],
    )
    .takes(&[
        COUNT,
        PAUSE,
        flag("pattern", Choice("one-way|ping-pong"), "Whether repeats go back and forth"),
        switch("percent", "The points are percentages of the screen").ours(),
        flag("duration-ms", Whole, "How long the movement takes").ours(),
    ]),
    command(
        "gesture",
        acting::gesture,
        "Pan, fling, drag, pinch or rotate",
        &[
            acts("pan X Y DX DY [MS]"),
            acts("fling direction=up|down|left|right X Y [DISTANCE]"),
            acts("swipe preset=left|right|up|down|left-edge|right-edge"),
            acts("drag SOURCE DESTINATION [HOLD] [MOVE] [REST]"),
            acts("pinch SCALE [X] [Y]"),
            acts("rotate DEGREES [X] [Y]"),
            acts("transform X Y DX DY SCALE DEGREES [MS]"),
            acts("tap POINTS..."),
        ],
    )
    .takes(&[
        flag("pointer-count", Choice("1|2"), "Fingers for pan"),
        flag("from", Target, "Start a swipe on this element").ours(),
        HOLD,
        COUNT,
        PAUSE,
    ]),
    command("back", device::back, "Go back", &[acts("")]).takes(&[
        switch("in-app", "The app's own way back").ours(),
        switch("system", "The system's way back").ours(),
    ]),
    command(
        "reload",
        |_| Ok(DeviceCommand::Reload.into()),
        "Load the page, or a React Native bundle, again",
        &[acts("")],
    )
    .ours(),
    command(
        "alert",
        device::alert,
        "Read or answer a dialog of the page or the browser",
        &[reads("[get]"), checks("wait [TIMEOUT]"), acts("accept [TEXT...]"), acts("dismiss")],
    )
    .takes(&[RECORD_AS]),
    command(
        "tabs",
        device::tabs,
        "List, switch or close tabs",
        &[reads("[list]"), acts("switch TAB"), acts("close [TAB]")],
    )
    .ours(),
];

const CHECKING: &[Spec] = &[
    command(
        "wait",
        checking::wait,
        "Wait for time, text, an element, quiet, a request or a log line",
        &[
            checks("MS"),
            checks("absent TARGET... [TIMEOUT]"),
            checks("stable [QUIET] [TIMEOUT]"),
            checks("request method=GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|ANY URL [STATUS]").ours(),
            checks("log TEXT... [TIMEOUT]").ours(),
            reads("handback [TIMEOUT]").ours(),
            checks("TARGET... [TIMEOUT]"),
            checks("[text] TEXT... [TIMEOUT]"),
        ],
    )
    .takes(&[RAW, DEPTH, SCOPE]),
    command(
        "is",
        checking::is,
        "Assert something about an element, or that the app logged no errors",
        &[
            checks("predicate=text TARGET... TEXT..."),
            checks("predicate=error-free").ours(),
            checks("predicate=visible|hidden|exists|absent|editable|selected|focused TARGET..."),
            checks("predicate=checked|unchecked|enabled|disabled TARGET...").ours(),
        ],
    )
    .script_flags(&[]),
];

const DIAGNOSIS: &[Spec] = &[
    command(
        "logs",
        diagnosis::logs,
        "Read, mark or clear the app's log",
        &[
            reads("[tail] [LIMIT]").ours(),
            reads("mark [TEXT...]"),
            reads("path|clear|start|stop|doctor"),
        ],
    )
    .takes(&[switch("restart", "Keep capturing after clear, as always").withheld()]),
    command(
        "network",
        diagnosis::network,
        "List, export or mock the app's requests",
        &[
            reads("[dump] [LIMIT] [include=summary|headers|body|all]"),
            reads("log [LIMIT] [include=summary|headers|body|all]"),
            reads("har PATH").ours(),
            acts("mock method=GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|ANY URL STATUS [BODY]").ours(),
            acts("unmock").ours(),
        ],
    )
    .takes(&[
        flag("include", Choice("summary|headers|body|all"), "How much of each request to print"),
        flag("content-type", Text, "The type of a mocked answer (default application/json)").ours(),
        FORCE,
    ]),
    command(
        "perf",
        diagnosis::perf,
        "Frame times, memory and CPU, and profiles that DevTools opens",
        &[
            reads("[area=frames]"),
            reads("area=memory [sample|snapshot]"),
            reads("area=cpu [tool=profile] start|stop|report"),
            reads("area=trace start|stop"),
        ],
    )
    .takes(&[
        OUT,
        flag("kind", Text, "The native profiler"),
        flag("template", Text, "The Instruments template"),
    ]),
    command(
        "events",
        diagnosis::events,
        "Print the journal: each step, and what followed it",
        &[reads("[LIMIT] [CURSOR]")],
    ),
];

const DEVICE_STATE: &[Spec] = &[
    command("viewport", device::viewport, "Resize the page", &[acts("WIDTH HEIGHT")])
        .takes(&[switch("touch", "Emulate a phone with a touch screen").ours()]),
    command(
        "orientation",
        device::orientation,
        "Turn the screen",
        &[acts("orientation=portrait|portrait-upside-down|landscape-left|landscape-right")],
    ),
    command(
        "clipboard",
        device::clipboard,
        "Read or write the device's clipboard",
        &[reads("read"), acts("write TEXT...")],
    ),
    command(
        "settings",
        device::settings,
        "Change appearance, location, permissions, connection or stored data",
        &[
            acts("setting=appearance state=light|dark|toggle"),
            acts("setting=location state=set LATITUDE LONGITUDE"),
            acts("setting=location|animations|wifi|airplane state=on|off"),
            acts("setting=offline state=on|off").ours(),
            acts("setting=permission state=grant|deny|reset PERMISSION [MODE]"),
            acts("setting=clear-app-state [APP]"),
            acts("setting=faceid|touchid|fingerprint state=match|nonmatch|enroll|unenroll"),
            acts("setting=reset-keychain state=clear"),
        ],
    ),
    command(
        "cookies",
        device::cookies,
        "List, set or delete the page's cookies",
        &[reads("[list]"), acts("set NAME VALUE"), acts("delete NAME"), acts("clear")],
    )
    .takes(&[switch("http-only", "Hide it from the page's scripts")])
    .ours(),
    command(
        "storage",
        device::storage,
        "List, set or delete the page's local storage",
        &[
            reads("[list]"),
            reads("get NAME"),
            acts("set NAME VALUE"),
            acts("delete NAME"),
            acts("clear"),
        ],
    )
    .takes(&[flag("area", Choice("local|session"), "Which storage (default local)")])
    .ours(),
];

const SCRIPTS: &[Spec] = &[
    command("replay", local::replay, "Run a script or a Maestro flow", &[local("FILE")])
        .takes(&[
            ENV,
            flag("from", Whole, "Start at this step, in the open session"),
            flag(
                "plan-digest",
                Text,
                "With --from, refuse if the script has changed since it failed",
            ),
            switch("keep-session", "Leave the session open at the end"),
            switch("watch", "Run again whenever the file is saved"),
            switch(
                "update",
                "If it passes without them, write its effect notes and baselines afresh",
            )
            .short('u'),
            METRO_PORT,
            HEADED,
        ])
        .shares(&[DEVICE, DRIVER, GRID]),
    command(
        "test",
        local::test,
        "Run files, folders or globs of scripts as a suite",
        &[local("FILES...")],
    )
    .takes(&[
        ENV,
        flag("retries", Whole, "Further tries for a failed script, 3 at most"),
        switch("fail-fast", "Start no more scripts after a failure"),
        flag("jobs", Whole, "Scripts to run at once").short('j'),
        flag("artifacts-dir", Path, "Where failures are saved (default .tapdeck/test-artifacts)"),
        flag("reporter", Text, "Also write a report, as junit:PATH"),
        METRO_PORT,
    ])
    .shares(&[DEVICE, DRIVER, GRID]),
    command(
        "check",
        local::check,
        "Find mistakes in scripts, with no device",
        &[local("FILES...")],
    )
    .takes(&[ENV, switch("portable", "Also report what agent-device could not run")])
    .ours(),
    command(
        "convert",
        local::convert,
        "Write a script as a Maestro flow or a Playwright test",
        &[local("FILE")],
    )
    .takes(&[
        flag("to", Choice("maestro|playwright"), "The format; by default, from --out's ending"),
        OUT,
        FORCE,
    ])
    .ours(),
    command(
        "batch",
        local::batch,
        "Run several commands given as JSON, stopping at the first failure",
        &[local("")],
    )
    .takes(&[
        flag("steps", Text, r#"[{"command":"press","input":{"target":"id=pay"}}, …]"#),
        flag("steps-file", Path, "A file that holds the steps"),
        flag("max-steps", Whole, "Refuse more steps than this (default 1000)"),
        flag("on-error", Choice("stop"), "What a failure does"),
    ]),
];

const PAIRING: &[Spec] = &[
    command("mcp", local::mcp, "Serve the session to a coding agent over MCP", &[local("")])
        .takes(&[switch("print-config", "Print the set-up for common MCP clients")]),
    command(
        "ask",
        pairing::ask,
        "Ask the person at the console for help, and wait for the answer",
        &[reads("TEXT...")],
    )
    .ours(),
    command(
        "takeover",
        |_| Ok(Command::Supervise(Supervision::TakeOver)),
        "Take the device; agents' actions are refused",
        &[person("")],
    ),
    command(
        "handback",
        pairing::handback,
        "Give the device back, with a note for the agent",
        &[person("[TEXT...]")],
    )
    .ours(),
    command(
        "stop",
        |_| Ok(Command::Supervise(Supervision::Stop)),
        "Hold every action, replay and test in every session",
        &[person("")],
    )
    .ours(),
    command(
        "resume",
        |_| Ok(Command::Supervise(Supervision::Resume)),
        "Let everything go on after stop",
        &[person("")],
    )
    .ours(),
    command(
        "approval",
        pairing::approval,
        "Choose whether each agent action needs your yes",
        &[person("state=on|off")],
    )
    .ours(),
    command(
        "answer",
        pairing::answer,
        "Allow or refuse what an agent waits for",
        &[person("verdict=allow|refuse [TEXT...]")],
    )
    .takes(&[flag("question", Whole, "Which question, if not the oldest")])
    .ours(),
    command(
        "point",
        pairing::point,
        "Show the agent something in its next reply",
        &[person("TEXT...")],
    )
    .ours(),
];

const NATIVE: &[Spec] = &[
    command("boot", device::boot, "Start an emulator or simulator", &[acts("")])
        .takes(&[switch("headless", "Open no window; over SSH none opens anyway")])
        .shares(&[DEVICE, DRIVER]),
    command("shutdown", |_| Ok(Command::Shutdown), "Stop an emulator or simulator", &[acts("")])
        .shares(&[DEVICE, DRIVER]),
    command("apps", device::list_apps, "List the installed apps", &[reads("")])
        .takes(&[switch("all", "System apps too")])
        .shares(&[DEVICE, DRIVER]),
    command(
        "appstate",
        |_| Ok(DeviceCommand::AppState.into()),
        "Say which app is in front",
        &[reads("")],
    ),
    command("install", device::install, "Install an app over its data", &[acts("[APP] PATH")])
        .shares(&[DEVICE, DRIVER]),
    command("reinstall", device::reinstall, "Remove an app, then install it", &[acts("APP PATH")])
        .shares(&[DEVICE, DRIVER]),
    command(
        "install-from-source",
        device::install_from_source,
        "Install an app from a URL, or from eas:BUILD_ID",
        &[acts("URL")],
    )
    .shares(&[DEVICE, DRIVER]),
    command(
        "hardware-button",
        device::hardware_button,
        "Press a button such as volume-up, power or wake",
        &[acts("[press] BUTTON"), acts("longpress BUTTON")],
    ),
    command("home", |_| Ok(DeviceCommand::Home.into()), "Go to the home screen", &[acts("")]),
    command(
        "app-switcher",
        |_| Ok(DeviceCommand::AppSwitcher.into()),
        "Show the recent apps",
        &[acts("")],
    ),
    command(
        "tv-remote",
        device::tv_remote,
        "Press a button of the remote",
        &[acts("press|longpress BUTTON")],
    )
    .takes(&[flag("duration-ms", Whole, "How long to hold it").ours()]),
    command("push", device::push, "Deliver a push notification", &[acts("APP PAYLOAD")]),
    command(
        "trigger-app-event",
        device::trigger_app_event,
        "Send the app an event by deep link",
        &[acts("EVENT [PAYLOAD]")],
    ),
    command("fold", device::fold, "Fold or unfold the device", &[acts("[POSE]")]).takes(&[flag(
        "keyframes",
        Text,
        "Timed angles",
    )]),
    command("shake", |_| Ok(DeviceCommand::Shake.into()), "Shake the device", &[acts("")]),
    command(
        "metro",
        device::metro,
        "Reload this app through Metro, or take it from another debugger",
        &[acts("reload"), reads("attach").ours()],
    )
    .takes(&[METRO_HOST, METRO_PORT, BUNDLE_URL]),
    command(
        "react-native",
        device::react_native,
        "Dismiss React Native's error overlay, or open its dev menu",
        &[acts("dismiss-overlay"), acts("dev-menu").ours()],
    ),
    command(
        "runtime",
        |_| Ok(DeviceCommand::Relayed(Relayed::Runtime).into()),
        "Set where a React Native app loads from",
        &[acts("[ARGS...]")],
    )
    .takes(&[METRO_HOST, METRO_PORT, BUNDLE_URL, LAUNCH_URL]),
    command(
        "prepare",
        device::prepare,
        "Download and install a device's helper, or install it from a file",
        &[reads("android-helper|ios-runner [PATH]")],
    )
    .takes(&[switch("yes", "Allow the download")])
    .shares(&[DEVICE]),
    command(
        "action-button",
        |_| Ok(DeviceCommand::ActionButton.into()),
        "Press the iPhone's Action button",
        &[acts("")],
    ),
    command(
        "audio",
        |_| Ok(DeviceCommand::Relayed(Relayed::Audio).into()),
        "Measure what the app plays",
        &[reads("ARGS...")],
    ),
    command(
        "trace",
        |_| Ok(DeviceCommand::Relayed(Relayed::Trace).into()),
        "Record agent-device's own trace",
        &[reads("ARGS...")],
    ),
    command(
        "debug",
        |_| Ok(DeviceCommand::Relayed(Relayed::Debug).into()),
        "Symbolicate a crash report",
        &[reads("ARGS...")],
    )
    .takes(&[
        flag("artifact", Path, "The crash report"),
        flag("dsym", Path, "Its symbols"),
        flag("search-path", Path, "A folder to look for them in"),
        OUT,
    ]),
    command(
        "artifacts",
        |_| Ok(DeviceCommand::Relayed(Relayed::Artifacts).into()),
        "List a cloud session's files",
        &[reads("[ARGS...]")],
    )
    .takes(&[flag("provider", Text, "The cloud provider")]),
];
