//! The console in a pseudo-terminal: from a key, or a change in the app, to the bytes that show it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::support::{Site, Terminal, User, until_or};
use crate::{pages, percentile, time};

const KEYS: usize = 400;
const CHANGES: usize = 40;
const IDLE: Duration = Duration::from_secs(20);

const FLOOD: &str = "<script>let line = 0; const start = performance.now();
setInterval(() => { const due = Math.min(line + 1000, (performance.now() - start) * 20); while \
                     (line < due) console.log('line ' + line++) }, 10)</script>";
const STAMPS: &str = "<p id=stamp></p><script>let count = 0; setInterval(() => stamp.textContent \
                      = `change ${++count} at ${Date.now()} ms`, 330)</script>";
/// Works for 6 ms in each frame.
const BUSY: &str = "<script>let frames = 0;
(function work() { frames += 1; for (const end = performance.now() + 6; performance.now() < end;); \
                    requestAnimationFrame(work) })();
onkeydown = () => setTimeout(() => { frames = 0; setTimeout(() => got(frames), 5000) }, \
                    500)</script>";

fn print_row(what: &str, times: Vec<f64>) {
    println!(
        "| {what} | median {:.1} ms, p99 {:.1} ms |",
        percentile(times.clone(), 50),
        percentile(times, 99)
    );
}

pub fn run(site: &Site) {
    println!("| | |\n|---|---|");
    key_to_paint(User::new(), site, "Key to paint, 200 rows", &pages::list(200));
    key_to_paint(
        User::new(),
        site,
        "Key to paint, 20,000 nodes in a log flood",
        &(pages::list(5_000) + FLOOD),
    );
    for rows in [200, 2_000] {
        change_to_paint(site, rows);
    }
    let user = User::on(site, &pages::list(200));
    print_row(
        "`attach` to first frame with the tree",
        (0..15).map(|_| time(|| _ = Terminal::open(&user, "attach").see("Item 1"))).collect(),
    );
    idle(&user);
    drop(user);
    cost_of_watching(site);
}

/// The page counts the frames that it draws in five seconds, first with no console and then with
/// one.
fn cost_of_watching(site: &Site) {
    let user = User::on(site, &(pages::animated() + BUSY));
    let frames_a_second = || {
        let counts = (0..3).map(|_| {
            user.ok("key Escape");
            until_or(|| "a count of frames".into(), || site.received().pop())
                .parse::<f64>()
                .unwrap()
                / 5.0
        });
        percentile(counts.collect(), 50)
    };
    let alone = frames_a_second();
    let mut console = Terminal::open(&user, "attach");
    console.see("Item 1");
    let watched = frames_a_second();
    println!(
        "| An app that changes at every frame | {alone:.1} frames a second alone, {watched:.1} \
         watched: {:.1}% slower |",
        100.0 * (1.0 - watched / alone)
    );
}

/// Through a real sshd, with the link's delay added to each round trip.
pub fn over_ssh(site: &Site) {
    println!("| | |\n|---|---|");
    for delay in [0, 150] {
        let mini = crate::standins::Mini::start(Duration::from_millis(delay));
        key_to_paint(
            mini.visitor(),
            site,
            &format!("Key to paint under --host, {delay} ms of delay"),
            &format!("{STAMPS}{}", pages::list(200)),
        );
    }
}

fn key_to_paint(user: User, site: &Site, what: &str, html: &str) {
    user.visit(site, html);
    let mut console = Terminal::open(&user, "attach");
    let (_, first) = console.locate("textbox \"Name\"");
    let is_selected =
        |screen: &vt100::Screen, row: usize| screen.cell(row as u16, 4).unwrap().inverse();
    console.until("a selection", |screen| is_selected(screen, first));
    let lines_logged =
        || user.ok("logs tail 1").split_whitespace().last().unwrap().parse::<f64>().unwrap_or(0.0);
    let (before, mut times) = (lines_logged(), Vec::new());
    let took = time(|| {
        for key in 0..KEYS {
            std::thread::sleep(Duration::from_millis(15));
            times.push(time(|| {
                _ = console.send(["j", "k"][key % 2]).until("the selection to move", |screen| {
                    is_selected(screen, first + 1 - key % 2)
                })
            }));
        }
    });
    let rate = (lines_logged() - before) / took * 1e3;
    print_row(
        &if rate > 0.0 { format!("{what} of {rate:.0} lines a second") } else { what.into() },
        times,
    );
}

fn change_to_paint(site: &Site, rows: usize) {
    let user = User::on(site, &format!("{STAMPS}{}", pages::list(rows)));
    let mut console = Terminal::open(&user, "attach");
    let stamp = |screen: &vt100::Screen| {
        screen.contents().split_once(" at ")?.1.split_once(" ms")?.0.parse::<f64>().ok()
    };
    console.until("a first change", |screen| stamp(screen).is_some());
    let times = (0..CHANGES).map(|_| {
        let last = console.look(stamp);
        console.until("a change", |screen| stamp(screen) > last);
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() * 1e3
            - console.look(stamp).unwrap()
    });
    print_row(&format!("A change in the app to paint, {rows} rows"), times.collect());
}

/// Reads `/proc`, so only Linux has this row.
fn idle(user: &User) {
    let mut console = Terminal::open(user, "attach");
    console.see("MB");
    let processes = [console.process(), user.daemon()];
    let read = |file: &str| {
        processes.map(|process| {
            std::fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default()
        })
    };
    let sum = |file: &str, fields: &[usize]| {
        read(file)
            .iter()
            .flat_map(|text| {
                fields.iter().filter_map(|&field| text.split(' ').nth(field)?.parse::<f64>().ok())
            })
            .sum::<f64>()
    };
    let (ticks, bytes) = (sum("stat", &[13, 14]), console.bytes_written());
    std::thread::sleep(IDLE);
    if cfg!(target_os = "linux") {
        let (percent, rate) = (
            (sum("stat", &[13, 14]) - ticks) / IDLE.as_secs_f64(),
            (console.bytes_written() - bytes) as u64 / IDLE.as_secs(),
        );
        println!(
            "| Idle, console and daemon together | {percent:.1}% of a core, {rate} B/s of output, \
             {:.0} MB resident |",
            sum("statm", &[1]) * 4096.0 / 1e6
        );
    }
}
