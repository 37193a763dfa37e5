//! Floods, kills, a full disk and a stalled reader. `make soak` runs the same tests for much
//! longer.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::support::*;

const FORM: &str = "<label>Name <input></label><button onclick='n.textContent = +n.textContent + \
                    1'>Count</button><p id=n>0</p>";
/// Each second: 2,000 log lines, 50 requests, and 20 rows replaced in a list.
const FLOOD: &str = "<ul id=rows></ul><script>let count = 0; setInterval(() => {
  for (let line = 0; line < 200; line += 1) console.log('line', count++, 'x'.repeat(200));
  for (let call = 0; call < 5; call += 1) fetch('/bytes/8000').then((response) => response.text());
  rows.insertAdjacentHTML('beforeend', `<li><a href=#>Row ${count}</a></li><li>${count}</li>`);
  while (rows.children.length > 200) rows.firstChild.remove();
}, 100)</script>";
/// Logs and request bodies may hold 64 MB each.
const MOST_MEMORY_MB: f64 = 300.0;
/// The app's log is two files of 10 MB.
const MOST_LOG_BYTES: u64 = 21_000_000;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

/// Only Linux has `/proc`; elsewhere this is 0.
fn open_files(process: i32) -> f64 {
    std::fs::read_dir(format!("/proc/{process}/fd")).map_or(0, Iterator::count) as f64
}

#[test]
fn memory_files_and_disk_stay_flat_under_floods_navigation_and_passing_clients() {
    let minutes = setting("SOAK_MINUTES");
    let (site, user, mut random) = (Site::new(), User::new(), fastrand::Rng::with_seed(7));
    let pages = [(); 2].map(|()| site.page(&format!("{FORM}{FLOOD}")));
    user.ok(&format!("open {}", pages[0]));
    let (daemon, started) = (user.daemon(), Instant::now());
    let (mut memory, mut files, mut most_logs) = (Vec::new(), Vec::new(), 0);
    while minutes.map_or(memory.len() < 45, |minutes| started.elapsed().as_secs() < minutes * 60) {
        match random.u8(..8) {
            0 => drop(user.ok(&format!("open {}", pages[random.usize(..2)]))),
            1 => _ = Terminal::open(&user, "attach").see("Count").send("3").see("line"),
            2 => assert_has(Agent::new(&user, "robot").press("Count").text(), "press"),
            3 => drop(user.ok(&format!("fill label=Name text{}", memory.len()))),
            4 => drop(user.ok("network dump 100 --include all")),
            5 => drop(user.ok("screenshot shot.png")),
            6 => drop(user.ok("wait 500")),
            _ => drop(user.ok("snapshot")),
        }
        memory.push(resident_mb(daemon));
        files.push(open_files(daemon));
        let logs = glob::glob(&user.path("../state/sessions/*/*/app.log*").to_string_lossy())
            .unwrap()
            .flatten();
        most_logs = most_logs.max(logs.flat_map(|log| log.metadata()).map(|log| log.len()).sum());
    }
    let thirds = |samples: &[f64]| {
        let mut thirds = samples.chunks(samples.len().div_ceil(3));
        [(); 3].map(|()| thirds.next().unwrap().iter().copied().fold(0.0, f64::max))
    };
    let (commands, memory, files) = (memory.len(), thirds(&memory), thirds(&files));
    println!(
        "{commands} commands. Peaks in each third: {memory:.0?} MB, {files:?} open files. Logs: \
         {most_logs} bytes."
    );
    assert!(
        memory[2] < MOST_MEMORY_MB
            && files[2] <= files[0] + 8.0
            && (1..=MOST_LOG_BYTES).contains(&most_logs)
    );
    // In a short run the buffers are still filling.
    assert!(minutes.is_none() || memory[2] < memory[1] * 1.1);
}

/// Fills the field until told to stop or refused. Returns the texts that were acknowledged.
fn keep_filling(user: &User, stop: &AtomicBool, killed_after: Option<Duration>) -> Vec<String> {
    let mut acknowledged = Vec::new();
    for text in (0..).map(|step| format!("step{step}")).take_while(|_| !stop.load(Ordering::SeqCst))
    {
        let mut client = user.spawn(&format!("fill label=Name {text}"));
        if let Some(delay) = killed_after.filter(|_| acknowledged.len() == 2) {
            std::thread::sleep(delay);
            client.kill().unwrap();
            stop.store(true, Ordering::SeqCst);
        }
        if until_or(|| format!("{text} to answer"), || client.try_wait().unwrap()).success() {
            acknowledged.push(text);
        }
    }
    acknowledged
}

#[test]
fn a_kill_at_any_moment_loses_no_step_and_leaves_nothing_behind() {
    let (site, user, mut random) = (Site::new(), User::new(), fastrand::Rng::with_seed(11));
    let (page, mut steps) = (site.page(FORM), 0);
    let kills = setting("SOAK_KILLS").unwrap_or(8);
    for round in 0..kills {
        let victim = ["--user-data-dir", "--daemon", "client", "opening"][round as usize % 4];
        let (stop, moment) = (AtomicBool::new(false), Duration::from_micros(random.u64(..300_000)));
        let mut opening = user.spawn(&format!("open {page} --save-script={round}.ad"));
        let kill = |victim: &str| {
            let is_victim = |(_, command): &(i32, String)| {
                command.contains(victim) && !command.contains("--type=")
            };
            let (process, _) =
                until_or(|| victim.into(), || user.processes().into_iter().find(is_victim));
            std::thread::sleep(moment);
            signal(process, Signal::KILL);
        };
        if victim == "opening" {
            kill(["--user-data-dir", "--daemon"][random.usize(..2)]);
        }
        let opened =
            until_or(|| "`open` to answer".into(), || opening.try_wait().unwrap()).success();
        assert!(opened || victim == "opening", "{}", finish(opening).text());
        let acknowledged = std::thread::scope(|scope| {
            let filling = scope
                .spawn(|| keep_filling(&user, &stop, (victim == "client").then_some(moment / 10)));
            if victim.starts_with("--") {
                kill(victim);
            }
            stop.fetch_or(victim != "client", Ordering::SeqCst);
            filling.join().unwrap()
        });
        if victim == "client" {
            user.ok("fill label=Name afterwards");
        }
        user.run("daemon stop");
        until_or(
            || format!("round {round} to leave none of {:?}", user.processes()),
            || user.processes().is_empty().then_some(()),
        );
        if opened || user.path(&format!("{round}.ad")).exists() {
            user.ok(&format!("check {round}.ad"));
            let script = user.read(&format!("{round}.ad"));
            acknowledged.iter().for_each(|text| assert_has(&script, &format!("\"{text}\"\n")));
        }
        steps += acknowledged.len();
    }
    println!("{kills} kills, and all {steps} acknowledged steps were in their scripts.");
    assert!(steps > 0);
    user.visit(&site, FORM);
    user.ok("daemon stop");
    assert_eq!(std::fs::read_dir(user.path("../state/profiles")).unwrap().count(), 0);
}

/// A limit on the size of files cuts a write short and fails the next, as a full disk does.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_fails_the_step_aloud_and_the_script_catches_up() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let (site, user) = (Site::new(), User::new());
    let open = format!(
        "trap '' XFSZ; {BINARY} open {} --save-script=flow.ad",
        site.page(&format!("{FORM}{FLOOD}"))
    );
    assert!(
        user.program("sh").args(["-c", &open]).stdout(Stdio::null()).status().unwrap().success()
    );
    let limit = |bytes| {
        prlimit(
            Pid::from_raw(user.daemon()),
            Resource::Fsize,
            Rlimit { current: bytes, maximum: None },
        )
        .unwrap()
    };
    user.ok("fill label=Name first");
    let before = user.read("flow.ad");
    limit(Some(before.len() as u64 + 10));
    for text in ["second", "third"] {
        assert_has(user.fails(&format!("fill label=Name {text}")), "Free some space");
        assert_eq!(user.read("flow.ad"), before);
    }
    until("the log to go on", || user.ok("logs tail 1").contains(" line "));
    limit(None);
    user.ok("close");
    assert_has(
        user.read("flow.ad"),
        "\"first\"\nfill \"label=Name\" \"second\"\nfill \"label=Name\" \"third\"\nclose\n",
    );
}

#[test]
fn a_console_that_stops_reading_holds_up_nobody_and_then_catches_up() {
    let site = Site::new();
    let user = User::on(&site, &format!("{FORM}{FLOOD}"));
    let mut console = Terminal::open(&user, "attach");
    signal(console.see("Count").process(), Signal::STOP);
    // By now far more has been logged than the socket between them can hold.
    let logged = || {
        user.ok("logs tail 1")
            .split(' ')
            .nth(3)
            .and_then(|count| count.parse::<u64>().ok())
            .unwrap_or(0)
    };
    let enough = logged() + 6_000;
    until("the flood", || user.ok("press label=Count").starts_with("checked") && logged() > enough);
    user.ok("fill label=Name latest");
    signal(console.process(), Signal::CONT);
    console.see("\"Name\" latest");
}

#[test]
fn files_past_their_limits_are_refused_under_a_cap_on_memory() {
    let user = User::new();
    for (file, command) in
        [("a.ad", "check"), ("a.yaml", "replay"), ("a.json", "batch --steps-file")]
    {
        std::fs::File::create(user.path(file)).unwrap().set_len(4 << 30).unwrap();
        let mut capped = user.program("sh");
        capped
            .args(["-c", &format!("ulimit -d 200000; {BINARY} {command} {file}")])
            .stderr(Stdio::piped())
            .stdout(Stdio::piped());
        assert_has(finish(capped.spawn().unwrap()).text(), "larger than the limit");
    }
}
