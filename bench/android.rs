//! Our own share of an Android snapshot, and how often each command goes to the device.

use tapdeck_backends::android::hierarchy;
use tapdeck_core::tree::{Identities, Node, Outline, Refs, Shown, Tree};

use crate::standins::{self, APP, AdbServer, HELPER_APK, Phone};
use crate::support::Site;
use crate::{percentile, time};

const ROUNDS: usize = 41;

pub fn run(_: &Site) {
    let server = AdbServer::start();
    let (phone, user) = (Phone::plugged_into(&server), server.user());
    user.ok(&format!("open {APP}"));
    println!(
        "| Nodes | XML, kB | Read | Identify and give refs | Print | Our share, ms \
         |\n|---|---|---|---|---|---|"
    );
    for nodes in [500, 5_000, 50_000] {
        own_share(&phone, nodes);
    }
    (phone.state().app, phone.state().dumps_everything) = Default::default();

    let commands = [
        "snapshot",
        "press label=Next",
        "fill id=email ann",
        "keyboard dismiss",
        "scroll down",
        "is visible id=pay",
        "screenshot",
        "perf",
        "logs tail",
    ];
    let trips = |line: &str| {
        phone.state().services.clear();
        user.ok(line);
        phone.state().services.len()
    };
    let plain = commands.map(trips);
    user.ok(&format!("prepare android-helper {HELPER_APK}"));
    user.ok(&format!("open {APP} --relaunch"));
    user.ok("snapshot");
    println!("\n| Command | Round trips with uiautomator | With the helper |\n|---|---|---|");
    commands
        .iter()
        .zip(plain)
        .for_each(|(line, plain)| println!("| `{line}` | {plain} | {} |", trips(line)));
}

/// From the device's XML to the printed text, with a label changed between one dump and the next.
fn own_share(phone: &Phone, nodes: i32) {
    let dumps = [(); 2].map(|()| {
        let mut state = phone.state();
        (state.app.extra_rows, state.dumps_everything) = ((nodes - 15) / 3 - 29, true);
        state.app.tap((10, 170));
        standins::hierarchy(&state, false)
    });
    let (mut identities, mut refs) = (Identities::default(), Refs::default());
    let mut times: [Vec<f64>; 4] = Default::default();
    for xml in dumps.iter().cycle().take(ROUNDS) {
        let mut tree = Tree::default();
        let read = time(|| {
            let mut dump = hierarchy::read(xml.as_bytes()).unwrap().dump;
            dump.nodes.insert(0, Node::default());
            tree = Tree::new(dump.screen, dump.nodes);
        });
        let identify = time(|| {
            identities.assign(&mut tree, false);
            tree = refs.assign(tree.clone());
        });
        let print = time(|| {
            let listed = tree.indices().filter(|&at| Shown::Content.includes(&tree, at));
            assert!(Outline::of(&tree, listed, usize::MAX).short_text().contains("Loaf 1"));
        });
        times
            .iter_mut()
            .zip([read, identify, print, read + identify + print])
            .for_each(|(all, ms)| all.push(ms));
    }
    let [read, identify, print, all] = times.map(|times| percentile(times, 50));
    println!(
        "| {nodes} | {} | {read:.1} | {identify:.1} | {print:.1} | {all:.1} |",
        dumps[0].len() / 1_000
    );
}
