//! Time and the daemon's memory at a usual amount of work, and at ten times that.

use crate::support::{Site, User, resident_mb};
use crate::{output_of, pages, time};

/// Sets up a job of this size, and returns the command that is timed.
type Job = fn(&User, &Site, usize) -> String;

fn tree(user: &User, site: &Site, rows: usize) -> String {
    user.visit(
        site,
        &format!(
            "<button onclick='list.hidden = false'>Show</button><div id=list hidden>{}</div>",
            pages::list(rows)
        ),
    );
    user.write("job.ad", "press label=Show\nsnapshot --force-full\n");
    "replay job.ad".into()
}

fn script(user: &User, site: &Site, steps: usize) -> String {
    user.visit(site, &pages::list(10));
    user.write("job.ad", "press label=Count\n".repeat(steps));
    "replay job.ad".into()
}

fn logs(user: &User, site: &Site, lines: usize) -> String {
    let flood = format!(
        "for (let line = 0; line < {lines}; line += 1) console.log('line', line); \
         console.log('done')"
    );
    after_a_press(user, site, &flood)
}

fn requests(user: &User, site: &Site, count: usize) -> String {
    let calls = format!(
        "for (let call = 0; call < {count}; call += 1) await (await fetch('/bytes/2000')).text(); \
         console.log('done')"
    );
    after_a_press(user, site, &calls)
}

fn after_a_press(user: &User, site: &Site, work: &str) -> String {
    user.visit(
        site,
        &format!(
            "<button onclick=\"setTimeout(async () => {{ {work}; this.remove() }})\">Go</button>"
        ),
    );
    user.write("job.ad", "press label=Go\nwait log done --timeout 120000\n");
    "replay job.ad".into()
}

pub fn run(site: &Site) {
    println!(
        "| Work | Usual | ms | Daemon, MB | Ten times | ms | Daemon, MB \
         |\n|---|---|---|---|---|---|---|"
    );
    let jobs: [(&str, Job, usize); 4] = [
        ("Rows shown and read", tree, 2_000),
        ("Steps replayed", script, 100),
        ("Log lines", logs, 10_000),
        ("Requests", requests, 500),
    ];
    for (what, job, usual) in jobs {
        let [small, large] = [usual, usual * 10].map(|size| {
            let user = User::new();
            let line = job(&user, site, size);
            let took = time(|| drop(output_of(user.command(&line))));
            format!("{size} | {took:.0} | {:.0}", resident_mb(user.daemon()))
        });
        println!("| {what} | {small} | {large} |");
    }
}
