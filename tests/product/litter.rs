//! A user's file changes only when they edit or record, and nothing is left behind.

use crate::support::*;

#[test]
fn running_a_script_that_opens_a_tab_leaves_it_untouched() {
    let site = Site::new();
    site.stored("tab2");
    let user = User::at(&site, "tab");
    user.ok("press label=Docs --no-record");
    user.ok("tabs close --no-record");
    assert!(user.last_step().starts_with("open"), "{}", user.script());

    let script =
        format!("open {}\npress label=Docs\ntabs switch 2\nwait text Second\n", site.stored("tab"));
    let user = User::at(&site, "tab");
    user.write("docs.ad", &script);
    let mut console = Terminal::open(&user, "attach");
    console
        .see("Docs")
        .send("6Ldocs.ad\r")
        .see("wait text Second")
        .send("r")
        .see("heading \"Second\"");
    until("the last step", || user.ok("events").contains("wait text"));
    assert_eq!(user.read("docs.ad"), script);
}

#[test]
fn a_step_that_cannot_be_written_invites_no_second_try() {
    let site = Site::new();
    let user = User::on(&site, "<button>Pay</button>");
    let script = user.script_path();
    // Its folder becomes a file, so nothing can be written there, also by root.
    std::fs::remove_dir_all(script.parent().unwrap()).unwrap();
    std::fs::write(script.parent().unwrap(), "").unwrap();
    let said = user.fails("press label=Pay");
    assert_has(&said, "Do not repeat it");
    assert_lacks(&said, "try again");
}

#[test]
fn a_closed_session_leaves_no_temporary_files() {
    let temporary = tempfile::tempdir().unwrap();
    let user = User::new().with("TMPDIR", temporary.path().to_str().unwrap());
    user.visit(&Site::new(), "<p>Here</p>");
    user.ok("close");
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn refused_rows_go_with_the_line_that_they_were_under() {
    let site = Site::new();
    let user = User::on(&site, "<button>A</button>");
    user.ok("press label=A");
    user.fails("press label=Missing --timeout 0");
    let mut console = Terminal::open(&user, "attach");
    console.see("label=Missing");
    std::fs::write(user.script_path(), "# begun again\n").unwrap();
    console.see("begun again").see_gone("label=Missing");
}
