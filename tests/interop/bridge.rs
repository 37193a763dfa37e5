//! The bridge, against the real agent-device: on the web, and on GNOME's calculator under Xvfb.

use std::process::Stdio;

use crate::support::{
    ROOT, Running, Site, Terminal, User, assert_has, assert_lacks, finish, free_port, until,
    until_or,
};

/// A user who has agent-device, with all its files in their own folder.
struct Bench {
    user: User,
    desktop: Vec<Running>,
}

impl Bench {
    fn new() -> Self {
        let mut user = User::new();
        let script = "const [dir, browser] = process.argv.slice(1); \
                      console.log(JSON.stringify((await \
                      import('./agent-device.mjs')).environment(dir, browser)))";
        let mut node = user.program("node");
        node.current_dir(format!("{ROOT}/tests/interop"))
            .args(["--input-type=module", "-e", script])
            .arg(user.path(""))
            .arg(crate::browser());
        let variables: std::collections::BTreeMap<String, String> =
            serde_json::from_slice(&node.output().unwrap().stdout).unwrap();
        user.environment.extend(
            variables.into_iter().filter(|(name, _)| name.starts_with("AGENT_") || name == "HOME"),
        );
        // Only the system's Python can import the accessibility bindings.
        std::fs::create_dir(user.path("bin")).unwrap();
        std::os::unix::fs::symlink("/usr/bin/python3", user.path("bin/python3")).unwrap();
        let path = format!(
            "{}:{ROOT}/tests/interop/node_modules/.bin:{}",
            user.path("bin").display(),
            std::env::var("PATH").unwrap()
        );
        Self { user: user.with("PATH", &path), desktop: Vec::new() }
    }

    fn with_desktop() -> Self {
        let mut bench = Self::new();
        let (user, run) = (&mut bench.user, tempfile::tempdir().unwrap().keep());
        let number = std::fs::File::create(user.path("display")).unwrap();
        let mut xvfb = user.program("Xvfb");
        xvfb.args(["-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"])
            .stdout(number)
            .stderr(Stdio::null());
        bench.desktop.push(Running(xvfb.spawn().unwrap()));
        let display = until_or(
            || "Xvfb".into(),
            || Some(format!(":{}", user.read("display").strip_suffix('\n')?)),
        );
        let bus = format!("unix:path={}/bus", run.display());
        let variables = [
            ("DISPLAY", &*display),
            ("XDG_SESSION_TYPE", "x11"),
            ("XDG_RUNTIME_DIR", run.to_str().unwrap()),
            ("GSK_RENDERER", "cairo"),
            ("GSETTINGS_BACKEND", "keyfile"),
            ("DBUS_SESSION_BUS_ADDRESS", &bus),
        ];
        user.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let mut dbus = user.program("dbus-daemon");
        bench.desktop.push(Running(
            dbus.args(["--session", "--nofork", "--address", &bus])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        ));
        until("the session bus", || run.join("bus").exists());
        // It would download exchange rates.
        assert!(
            user.program("gsettings")
                .args(["set", "org.gnome.calculator", "refresh-interval", "0"])
                .status()
                .unwrap()
                .success()
        );
        bench
    }

    fn try_agent(&self, line: &str) -> crate::support::Answer {
        let mut command = self.user.program("agent-device");
        finish(
            command
                .args(crate::support::words(line))
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    #[track_caller]
    fn agent(&self, line: &str) -> String {
        let answer = self.try_agent(line);
        assert!(answer.ok, "agent-device {line}: {}", answer.text());
        answer.out
    }

    /// The agent's ref for the line of its snapshot that has this text.
    fn agents_ref(&self, text: &str) -> String {
        let snapshot = self.agent("snapshot -i --session theirs");
        snapshot
            .lines()
            .find(|line| line.contains(text))
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .into()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.user.run("daemon stop");
        self.try_agent("daemon stop");
    }
}

const FORM: &str = "<h1>Sign in</h1><input aria-label=Name id=who><input type=password \
                    aria-label=Password id=word><input type=checkbox aria-label=Remember checked>
    <button onclick=\"got(`hello ${$('who').value} ${$('word').value}`); fetch('/status/201'); \
                    textContent = 'Signed in'\">Go</button><button \
                    onclick=\"got('other')\">Other</button>";

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs a Linux desktop")]
fn a_sum_on_the_real_calculator_is_recorded_from_the_console_and_replays() {
    let bench = Bench::with_desktop();
    let user = &bench.user;
    let mut console =
        Terminal::open(user, "--platform linux --save-script sum.ad gnome-calculator");
    console.see("▀").see("agent-device has no log on linux");
    for (step, key) in [(2, "7 7"), (3, "+ +"), (4, "5 5"), (5, "= =")] {
        console
            .pick("button", &format!("role=button label=\"{key}\""))
            .send("\r")
            .see(&format!("{step} ✓ press"));
    }
    console.palette("wait text 12").see("6 ✓ wait");
    assert_has(user.fails("is enabled 'label=\"7 7\"'"), "does not say");
    user.ok("close");
    assert!(console.ended());
    assert_has(user.read("sum.ad"), "context platform=linux");
    assert_has(user.ok("replay sum.ad"), "wait text \"12\"");
    user.write(
        "wrong.ad",
        user.read("sum.ad").replace("5 5", "4 4").replace("\"12\"", "\"1234\" 500"),
    );
    assert_has(user.fails("replay wrong.ad"), "did not appear");
}

#[test]
fn a_page_is_driven_directly_and_through_the_proxy() {
    let (mut bench, site, port) = (Bench::new(), Site::new(), free_port().to_string());
    bench.user.environment.push(("AGENT_DEVICE_DAEMON_SERVER_MODE".into(), "dual".into()));
    let drive = |user: &User| {
        user.ok(&format!("open {} --platform web --via agent-device", site.page(FORM)));
        assert_eq!(user.delivery("fill label=Name Ann"), "checked");
        user.ok("fill label=Password hunter2-secret");
        assert_eq!(user.delivery("press label=Go"), "checked");
        site.expect(&["hello Ann hunter2-secret"]);
        user.ok("wait request GET /status/201");
        assert_has(user.fails("is unchecked label=Remember"), "does not say");
        assert_has(user.refused("press 5 5"), "takes no points");
        assert_has(user.ok("audio probe status"), "probe");
        assert!(user.data("screenshot")["width"].as_u64().unwrap() > 100);
        assert_lacks(user.script(), "hunter2");
        user.ok("close");
        assert_lacks(bench.agent("session list"), "tapdeck-");
    };
    drive(&bench.user);

    let mut proxy = bench.user.program("agent-device");
    let _proxy = Running(
        proxy
            .args(["proxy", "--port", &port, "--daemon-auth-token", "proxy-token"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    until("the proxy", || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
    let far = |token: &str| {
        User::new()
            .with("AGENT_DEVICE_DAEMON_BASE_URL", &format!("http://127.0.0.1:{port}/agent-device"))
            .with("AGENT_DEVICE_DAEMON_AUTH_TOKEN", token)
    };
    assert_eq!(
        far("wrong").error("devices --platform web --via agent-device")["code"],
        "UNAUTHORIZED"
    );
    drive(&far("proxy-token"));
}

#[test]
fn an_agent_is_watched_and_finishes_its_flow_unharmed() {
    let (bench, site) = (Bench::new(), Site::new());
    let user = &bench.user;
    bench.agent(&format!(
        "open {} --platform web --session theirs --save-script=./theirs.ad",
        site.page(FORM)
    ));
    let name = bench.agents_ref("Name");
    let mut console = Terminal::open(user, "");
    console.see("Watch agent-device").send("theirs\r").see("ends the agent's refs").see("▀");

    bench.agent(&format!("fill {name} Ann --session theirs"));
    let go = bench.agents_ref("Go");
    console.see("fill: Filled");
    bench.agent(&format!("click {go} --session theirs"));
    site.expect(&["hello Ann "]);
    console.see("201").palette("takeover").see("cannot hold");
    console.palette("handback");

    // Once the person has read the tree, the agent's ref must fail rather than mean something else.
    let other = bench.agents_ref("Other");
    user.ok("snapshot");
    assert!(!bench.try_agent(&format!("click {other} --session theirs")).ok);
    user.ok("press label=Other");
    site.expect(&["other"]);
    user.ok("close");

    bench.agent("is visible 'label=\"Signed in\"' --session theirs");
    bench.agent("close --session theirs");
    let script = user.read("theirs.ad");
    assert_eq!(script.matches("press").count() + script.matches("click").count(), 1, "{script}");
    ["screenshot", "find", "Other"].into_iter().for_each(|ours| assert_lacks(&script, ours));
}
