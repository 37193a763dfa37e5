//! A page that hangs, loops or floods outlasts no timeout and blocks no way out.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::support::*;

/// Far above each limit, and below the 20 s that a look may take.
const BOUND: Duration = Duration::from_secs(15);

#[track_caller]
fn in_time<T>(work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let done = work();
    assert!(started.elapsed() < BOUND, "it took {:?}", started.elapsed());
    done
}

#[test]
fn every_command_keeps_its_limit_and_reload_frees_the_page() {
    let site = Site::new();
    let user = User::at(&site, "hang");
    let error = in_time(|| user.error("press id=b --timeout 2000"));
    assert_eq!(error["details"]["delivery"], "maybeSent");
    for line in ["snapshot", "screenshot", "is error-free", "cookies set a b --timeout 500", "perf"]
    {
        in_time(|| user.run(line));
    }
    assert_has(in_time(|| user.fails("is absent id=x")), "does not answer");
    in_time(|| user.ok("export hung.tapdeck"));
    in_time(|| user.ok("reload"));
    assert_has(user.ok("snapshot"), "Hang");

    let mut console = Terminal::open(&user, "attach");
    console.see("Hang").palette("press id=b --timeout 60000").see("press \"id=b\"");
    in_time(|| user.ok("close"));
    assert!(in_time(|| console.ended()));
}

#[test]
fn a_page_that_floods_or_loops_on_dialogs_can_be_reloaded_and_quit() {
    let site = Site::new();
    for script in [
        "for (;;) console.log(Math.random())",
        "for (;;) alert(1)",
        "setInterval(() => { for (;;); })",
    ] {
        let user = User::on(&site, &format!("<button onclick='{script}'>Go</button>"));
        in_time(|| user.run("press label=Go --timeout 500"));
        in_time(|| user.ok("reload"));
        assert_has(user.ok("snapshot"), "Go");
    }
    let user = User::new();
    let mut console = Terminal::open(&user, &site.stored("hang"));
    console.see("Hang").palette("press id=b --timeout 60000").see("press \"id=b\"").send("q");
    assert!(in_time(|| console.ended()));
}

#[test]
fn a_test_of_a_hung_page_ends_at_its_limit() {
    let (site, user) = (Site::new(), User::new());
    user.write("hang.ad", format!("open {}\npress id=b\n", site.stored("hang")));
    assert_has(in_time(|| user.fails("test hang.ad --timeout 3000")), "ran out of time");
}

#[test]
fn a_runner_that_is_killed_takes_its_sessions_with_it() {
    let site = Site::new();
    let page = site.page("<button onclick='got(1); for (;;);'>Hang</button>");
    for (command, sign) in [
        ("test", Signal::KILL),
        ("test", Signal::HUP),
        ("test", Signal::TERM),
        ("replay", Signal::KILL),
    ] {
        let user = User::new();
        user.write("hang.ad", format!("open {page}\npress label=Hang --timeout 60000\n"));
        let running = user.spawn(&format!("{command} hang.ad"));
        site.expect(&["1"]);
        signal(running.id() as i32, sign);
        in_time(|| {
            finish(running);
            until("the browser to end", || {
                user.processes().iter().all(|(_, line)| !line.contains("--user-data-dir"))
            });
        });
        assert_has(user.ok("session list"), "No sessions");
    }
}
