//! What every backend must do alike, on the same small app.

use crate::standins::{APP, AdbServer, BAKERY_PAGE, HELPER_APK, Mac, Phone};
use crate::support::{Site, User, assert_has, assert_lacks};

/// `open` starts the app afresh, and `received` takes what the app has been made to do.
pub fn conform(user: &User, open: &str, received: impl Fn() -> Vec<String>) {
    user.ok(open);
    let (follow, add) =
        (user.reference("label=Follow"), user.reference(r#"label=Add within="Loaf 2""#));

    assert_eq!(user.delivery(&format!("press {follow}")), "checked");
    assert_eq!(user.reference("label=Following"), follow, "a button that toggles keeps its ref");
    assert_eq!(user.delivery("press label=Dead"), "sent");
    assert_eq!(received(), ["follow", "dead"]);

    assert_has(user.refused("press label=Pay"), "is disabled");
    assert_has(user.refused("press label=Covered"), "covered by");
    assert_has(user.refused("press label=Nowhere"), "Nothing matches");
    assert_has(user.refused("press 5000 5000"), "outside");
    assert_has(user.refused("fill label=Dead text"), "not a text field");
    assert_eq!(user.error("press label=Add")["code"], "AMBIGUOUS_MATCH");
    assert_eq!(received(), [""; 0]);

    assert_eq!(user.delivery(&format!("press {add}")), "checked");
    assert_has(user.last_step(), "Loaf 2");
    user.ok("press label=Next");
    assert_has(user.refused(&format!("press {add}")), "is gone");
    assert_eq!(user.reference("label=Following"), follow);
    user.ok(r#"scroll down --until 'label="Loaf 55"'"#);
    user.ok(r#"press 'label=Add within="Loaf 55"'"#);
    user.ok(r#"wait text "Added Loaf 55""#);
    assert_eq!(received(), ["add Loaf 2", "next", "add Loaf 55"]);

    assert_eq!(user.error("fill id=code 123456")["details"]["reason"], "text_lost");
    assert_eq!(user.delivery("fill id=email first"), "checked");
    assert_eq!(user.delivery("fill id=email ann@example.com"), "checked");
    user.ok("fill id=password hunter2-secret");
    user.ok("press id=pay");
    user.ok("is text id=said Paid");
    assert_eq!(received(), ["pay ann@example.com hunter2-secret"]);

    let script = user.script();
    assert_lacks(&script, " @e");
    assert_lacks(format!("{script}{}", user.ok("snapshot --raw")), "hunter2");
    user.write("flow.ad", script);
    user.ok("close");
    user.ok("replay flow.ad -e PASSWORD=another-one");
    assert_eq!(
        received(),
        ["follow", "dead", "add Loaf 2", "next", "add Loaf 55", "pay ann@example.com another-one"]
    );
}

#[test]
fn the_web_conforms() {
    let site = Site::new();
    conform(&User::new(), &format!("open {}", site.page(BAKERY_PAGE)), || site.received());
}

#[test]
fn android_conforms_through_uiautomator_and_through_the_helper() {
    let server = AdbServer::start();
    let (phone, user) = (Phone::plugged_into(&server), server.user());
    conform(&user, &format!("open {APP} --relaunch"), || phone.received());
    user.ok("daemon stop");
    user.ok(&format!("prepare android-helper {HELPER_APK}"));
    phone.state().runs.clear();
    conform(&user, &format!("open {APP} --relaunch"), || phone.received());
    assert!(!phone.ran(&["uiautomator"]) && !phone.ran(&["input"]));
}

#[test]
fn ios_conforms() {
    let mac = Mac::new(true);
    conform(&mac.user(), &format!("open {APP} --relaunch"), || mac.received());
}
