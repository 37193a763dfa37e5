//! React's components on the web, for real, and React Native through the real debugger proxy.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::standins::{APP, AdbServer, Phone};
use crate::support::{
    ROOT, Running, Site, Terminal, User, assert_has, assert_lacks, until, until_or,
};

pub struct Metro {
    pub port: String,
    process: Running,
    home: User,
}

impl Metro {
    pub fn start(apps: &Value) -> Self {
        let home = User::new();
        let mut node = home.program("node");
        node.arg(format!("{ROOT}/tests/interop/metro.mjs")).arg(apps.to_string());
        let process = Running(
            node.stdin(Stdio::piped())
                .stdout(std::fs::File::create(home.path("said")).unwrap())
                .spawn()
                .unwrap(),
        );
        let port =
            until_or(|| "Metro".into(), || Some(home.read("said").split_once('\n')?.0.to_owned()));
        Self { port, process, home }
    }

    pub fn said(&self) -> String {
        self.home.read("said")
    }

    fn open_devtools(&mut self) {
        let opened = self.said().matches("devtools open").count();
        self.process.0.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
        until("DevTools to open", || self.said().matches("devtools open").count() > opened);
    }
}

const DEVICE: &str = "Stand In - 15 - API 35";

#[test]
fn an_app_is_followed_through_its_own_metro_alone() {
    let other_worktree =
        Metro::start(&json!([{ "id": "other", "name": DEVICE, "app": APP, "shared": true }]));
    let metro = Metro::start(&json!([
        { "id": "ours", "name": DEVICE, "app": APP, "shared": true },
        { "id": "phone", "name": "Pixel 9 - 15 - API 35", "app": APP, "shared": true },
        { "id": "neighbour", "name": DEVICE, "app": "com.example.mill", "shared": true },
    ]));
    let server = AdbServer::start();
    let (phone, user) =
        (Phone::plugged_into(&server), server.user().with("RCT_METRO_PORT", &other_worktree.port));
    let preferences = phone.path(&format!("{APP}/shared_prefs/{APP}_preferences.xml"));
    let own = "<?xml version='1.0' ?>\n<map>\n    <string name=\"theme\">rye</string>\n</map>\n";
    std::fs::create_dir(preferences.parent().unwrap()).unwrap();
    std::fs::write(&preferences, own).unwrap();

    user.ok(&format!("open {APP} --metro-port {}", metro.port));
    assert_has(
        std::fs::read_to_string(&preferences).unwrap(),
        &format!("\"debug_http_host\">localhost:{}<", metro.port),
    );
    assert!(
        phone.state().services.contains(&format!("reverse:forward:tcp:{0};tcp:{0}", metro.port))
    );
    user.ok("wait log 'cart of ours is empty'");
    let lines = user.data("logs tail")["lines"].to_string();
    assert_has(&lines, "at checkOut (src/Cart.tsx:42:7)");
    assert_lacks(&lines, "guard");
    until("the body", || user.ok("network dump --include body").contains("loaves"));
    let request = user.data("network dump --include body")["entries"][0].take();
    assert_eq!([&request["requestBody"], &request["kind"]], ["crust=thin", "fetch"]);
    assert_eq!(user.data("perf")["metrics"]["memory"]["jsHeapBytes"], 5_000_000);
    assert_eq!(user.ok("components"), "Cart #cart state=2 owner=\"Ann\" apiToken=\"••••\"\n");
    user.ok("metro reload");
    assert_has(metro.said(), "ours Page.reload");
    ["phone ", "neighbour ", "other "]
        .into_iter()
        .for_each(|app| assert_lacks(metro.said() + &other_worktree.said(), app));
    user.ok("close");
    assert_eq!(std::fs::read_to_string(&preferences).unwrap(), own);

    let link = format!(
        "exp+bakery://expo-development-client/?url=http%3A%2F%2F127.0.0.1%3A{}",
        metro.port
    );
    user.ok(&format!("open {link}"));
    user.ok("wait log 'cart of ours is empty'");
}

#[test]
fn the_users_devtools_is_evicted_only_when_they_say_so() {
    let mut metro =
        Metro::start(&json!([{ "id": "ours", "name": DEVICE, "app": APP, "shared": false }]));
    metro.open_devtools();
    let server = AdbServer::start();
    let (_phone, user) =
        (Phone::plugged_into(&server), server.user().with("RCT_METRO_PORT", &metro.port));
    user.ok(&format!("open {APP}"));
    assert_has(user.fails("metro reload"), "`metro attach` takes its place");
    assert_lacks(metro.said(), "evicted");
    user.ok("metro attach");
    until("DevTools to be evicted", || metro.said().contains("evicted"));
    user.ok("wait log 'cart of ours'");

    metro.open_devtools();
    until("tapdeck to stay off", || {
        user.run("components").text().contains("one debugger at a time")
    });
    assert_eq!(metro.said().matches("evicted").count(), 1);
    user.ok("metro attach");
    assert_eq!(
        user.ok("logs tail").matches("cart of ours").count(),
        1,
        "the app replays its console to each debugger"
    );
}

#[test]
fn components_of_a_real_react_page_show_props_state_and_renders() {
    let (site, user) = (Site::new(), User::new());
    let source = "import { createElement as h, memo, useState } from 'react'; import { createRoot \
                  } from 'react-dom/client';
        const Cents = memo(function Price({ cents }) { return h('b', null, cents); });
        function Counter({ step }) { const [count, set] = useState(0); return h('button', { \
                  'data-testid': 'more', onClick: () => set(count + step) }, 'Count ', count, \
                  h(Cents, { cents: 5 })); }
        function Shop() { return h('main', null, h(Counter, { step: 2 })); }
        createRoot(document.getElementById('root')).render(h(Shop));";
    let mut esbuild = user.program(&format!("{ROOT}/tests/interop/node_modules/.bin/esbuild"));
    user.write("app.js", source);
    let bundle = esbuild
        .args(["app.js", "--bundle"])
        .env("NODE_PATH", format!("{ROOT}/tests/interop/node_modules"))
        .output()
        .unwrap();
    let script = site.put_raw("/app.js", &String::from_utf8(bundle.stdout).unwrap());
    user.visit(&site, "<p>No React here");
    assert_has(user.fails("components"), "No React tree");
    user.visit(&site, &format!("<div id=root></div><script src={script}></script>"));
    user.ok("wait id=more");

    let mut console = Terminal::open(&user, "attach");
    console.see("Count 0").send("C").see("Counter #more state=0 step=2");
    user.ok("press id=more --count 3");
    console.see("state=6").see("↻3").send("j\r").see("re-renders");
    assert_eq!(
        user.ok("components"),
        "Shop\n  Counter #more ↻3 state=6 step=2\n    Price cents=5\n"
    );
}
