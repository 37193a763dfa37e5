//! What the browser itself puts up is reported, and can be answered.

use crate::support::*;

fn on_localhost(site: &Site, html: &str) -> User {
    let user = User::new();
    user.ok(&format!("open {}", site.foreign_page(html)));
    user
}

#[test]
fn a_passkey_prompt_is_a_dialog() {
    let (site, user) = (Site::new(), User::new());
    user.ok(&format!("open {}", site.stored("passkey").replace("127.0.0.1", "localhost")));
    assert_has(user.ok("press label=Passkey"), "A dialog opened: passkey");
    assert_has(user.refused("press 'label=\"Another way\"'"), "A dialog is open: passkey");
    user.ok("alert dismiss");
    user.ok("wait text NotAllowedError");
    user.ok("press 'label=\"Another way\"'");
    user.ok("is text id=o other");

    let user = on_localhost(&site, "<script>const challenge = new Uint8Array(16), keys = navigator.credentials;
        const make = () => keys.create({publicKey: {challenge, rp: {name: 'x'}, user: {id: challenge, name: 'a', displayName: 'a'},
            pubKeyCredParams: [{type: 'public-key', alg: -7}], authenticatorSelection: {residentKey: 'required'}}});</script>
        <button onclick=\"make().then(() => got('made'))\">Make</button>
        <button onclick=\"keys.get({publicKey: {challenge}}).then(() => got('used'))\">Use</button>");
    for (button, outcome) in [("Make", "made"), ("Use", "used")] {
        user.ok(&format!("press label={button}"));
        user.ok("alert accept");
        site.expect(&[outcome]);
    }
}

#[test]
fn a_sign_in_is_a_dialog_and_its_password_a_secret() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"fetch('/guarded/a').then(({status}) => got(status))\">Load</button>",
    );
    user.ok("press label=Load");
    assert_has(user.ok("alert wait"), "sign-in");
    assert_has(user.refused("alert accept"), "not enough");
    user.ok("alert dismiss");
    site.expect(&["401"]);

    assert_has(user.ok(&format!("open {}", site.url("/guarded/b"))), "sent: open");
    user.ok("alert accept ada:open-sesame");
    user.ok("wait text Welcome");
    assert_lacks(user.script() + &user.ok("network dump all"), "open-sesame");
    user.replay_own("-e PASSWORD=ada:open-sesame").passed();
}

#[test]
fn a_permission_is_asked_for_and_blocks_nothing() {
    let site = Site::new();
    let user = on_localhost(&site, "<button onclick=\"navigator.geolocation.getCurrentPosition(({coords}) => got(coords.latitude))\">Where</button>
        <button onclick='Notification.requestPermission().then(got)'>Notify</button><button onclick='got(1)'>Other</button>");
    user.ok("settings location set 52 13");
    user.ok("settings permission reset location");
    user.ok("press label=Where");
    assert_has(user.ok("alert wait"), "geolocation");
    user.ok("press label=Other");
    user.ok("alert accept");
    site.expect(&["1", "52"]);
    user.ok("press label=Notify");
    user.ok("alert wait");
    user.ok("alert dismiss");
    site.expect(&["denied"]);
}

#[test]
fn every_kind_of_file_chooser_can_be_answered_or_dismissed() {
    let site = Site::new();
    let user = on_localhost(&site, "<input type=file id=f hidden onchange='files[0].text().then(got)' oncancel=\"got('cancelled')\">
        <button onclick='f.click()'>Attach</button>
        <button onclick='showOpenFilePicker().then(async ([handle]) => got(await (await handle.getFile()).text()), ({name}) => got(name))'>Open</button>
        <button onclick=\"showSaveFilePicker({suggestedName: 'a.txt'}).then(({name}) => got(name))\">Save</button>");
    user.write("note.txt", "hello");
    for (button, refusal) in [("Attach", "cancelled"), ("Open", "AbortError")] {
        user.ok(&format!("press label={button}"));
        assert_has(user.ok("alert wait"), "file-chooser");
        user.ok("alert dismiss");
        site.expect(&[refusal]);
        user.ok(&format!("press label={button}"));
        user.ok("upload chooser note.txt");
        site.expect(&["hello"]);
    }
    user.ok("upload label=Open note.txt");
    site.expect(&["hello"]);
    assert_has(user.refused("upload chooser note.txt"), "No file chooser");
    user.ok("press label=Save");
    user.ok("alert accept");
    site.expect(&["a.txt"]);
}
