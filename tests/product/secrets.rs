//! Passwords reach the app and nothing else.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Its middle is plain letters, which survive every encoding.
const PASSWORD: &str = "h\"ü &\\xyzzyplugh%+/";
const CORE: &str = "xyzzyplugh";

/// An app that spreads its password everywhere that it can.
const LEAKY: &str = "<form onsubmit='return false'><input aria-label=User><input type=password \
                     aria-label='Your password' id=p><button id=go>Go</button></form><p \
                     id=out></p>
<script>go.onclick = async () => { const secret = p.value; got(secret);
  console.log('pw ' + secret, {nested: secret}, JSON.stringify(JSON.stringify({a: secret}))); \
                     console.error(new Error(secret));
  out.textContent = document.title = 'You typed ' + secret; history.replaceState(0, '', '?q=' + \
                     encodeURIComponent(secret));
  await fetch('/echo?' + new URLSearchParams({x: secret}), {method: 'POST', headers: \
                     {Authorization: 'Bearer bearer-value-1'}, body: JSON.stringify({field: \
                     secret, access_token: 'token-value-1'})});
  await (await fetch('/echo?api_key=key-value-1', {method: 'POST', body: new URLSearchParams({y: \
                     secret})})).text(); document.body.append('Sent') }</script>";

fn assert_nowhere(user: &User, secret: &str) {
    let reads = [
        "snapshot --raw",
        "snapshot --json",
        "logs",
        "logs --json",
        "network dump all",
        "network dump all --json",
        "events",
        "get text id=out",
        "get attrs id=p",
        "get text id=p",
        "tabs",
        "is text id=p wrong",
        "press label=You --timeout 0",
        "appstate",
    ];
    for line in reads {
        assert_lacks(user.run(line).text(), secret);
    }
    [
        "export all.tapdeck --force",
        "network har all.har --force",
        "session save-script all.ad --force",
        "logs path",
    ]
    .into_iter()
    .for_each(|line| drop(user.ok(line)));
    for file in user.files().into_iter().filter(|file| !file.ends_with("secrets.toml")) {
        let contents =
            String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        assert!(!contents.contains(secret), "{secret} is in {}", file.display());
        let is_ours = !file.to_string_lossy().contains("/profiles/");
        assert!(
            !is_ours || file.metadata().unwrap().permissions().mode() & 0o077 == 0,
            "others can read {}",
            file.display()
        );
    }
}

#[test]
fn a_typed_password_becomes_a_variable_and_is_masked_in_every_encoding() {
    let site = Site::new();
    let user = User::on(&site, LEAKY);
    assert_lacks(user.fails(&format!("fill id=wrong '{PASSWORD}' --timeout 0")), CORE);
    assert_eq!(user.delivery(&format!("fill id=p '{PASSWORD}'")), "checked");
    user.ok("press label=Go");
    user.ok("wait text Sent");
    user.ok(&format!("is text id=p '{PASSWORD}'"));
    user.ok(&format!("press {}", user.reference("label~=^You.typed")));
    site.expect(&[PASSWORD]);
    assert_has(user.script(), r#"fill "id=p" "${YOUR_PASSWORD}""#);
    for secret in [CORE, "bearer-value-1", "token-value-1", "key-value-1", "cookie-value-1"] {
        assert_nowhere(&user, secret);
    }

    assert_has(user.fails("replay all.ad"), "Pass -e YOUR_PASSWORD");
    assert_lacks(user.ok("replay all.ad -e YOUR_PASSWORD=another-one"), "another-one");
    site.expect(&["another-one"]);
}

#[test]
fn named_secrets_come_from_the_environment_or_an_owner_only_file() {
    let site = Site::new();
    let user = User::new().with("TAPDECK_SECRET_LOGIN", PASSWORD);
    user.visit(&site, LEAKY);
    user.ok("fill id=p {{secret:LOGIN}}");
    user.ok("press label=Go");
    user.ok("wait text Sent");
    assert_has(user.script(), "${LOGIN}");
    assert_has(user.refused("fill label=User {{secret:CODE}}"), "no secret named CODE");

    user.write("../config/secrets.toml", "CODE = \"from-the-file\"\n");
    assert_has(user.refused("fill label=User {{secret:CODE}}"), "Other users can read");
    std::fs::set_permissions(user.path("../config/secrets.toml"), PermissionsExt::from_mode(0o600))
        .unwrap();
    assert_eq!(user.delivery("fill label=User {{secret:CODE}}"), "checked");
    assert_nowhere(&user, "from-the-file");
    user.ok("fill label=User 4111222233334444 --record-as CARD");
    assert_eq!(user.last_step(), r#"fill "label=User" "${CARD}""#);
    [CORE, "4111222233334444"].into_iter().for_each(|secret| assert_nowhere(&user, secret));

    user.ok("replay all.ad -e CARD=1");
    site.expect(&[PASSWORD, PASSWORD]);
}

#[test]
fn a_password_that_the_page_filled_in_is_masked_too() {
    let site = Site::new();
    let user =
        User::on(&site, &format!("{LEAKY}<script>p.value = atob('eHl6enlwbHVnaA==')</script>"));
    user.ok("press label=Go");
    user.ok("wait text Sent");
    assert_nowhere(&user, CORE);
}

#[test]
fn a_short_or_common_password_spoils_neither_text_nor_selectors() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<input id=password type=password aria-label=Passcode><input id=pin type=password><p>a \
         banana, an ant</p>",
    );
    user.ok("fill id=pin an");
    assert_has(user.ok("snapshot"), "a banana, an ant");
    user.ok(&format!("fill {} password", user.reference("label=Passcode")));
    assert_eq!(user.last_step(), r#"fill "role=textbox label=Passcode" "${PASSCODE}""#);
    assert_eq!(user.delivery("fill id=pin checked"), "checked");
}

#[test]
fn a_password_stays_secret_when_shown_mistyped_or_profiled() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<input id=name2><input id=p type=password oninput=\"console.log(window.kept = \
         value)\"><button onclick=\"p.type = 'text'\">Show</button><p id=out>",
    );
    user.ok("press label=Show");
    user.ok(&format!("fill id=name2 {CORE}"));
    user.ok(&format!("fill id=p {CORE}"));
    user.ok("perf memory snapshot --out heap.json");
    assert_lacks(user.read("heap.json"), CORE);
    assert!(serde_json::from_str::<serde_json::Value>(&user.read("heap.json")).is_ok());
    assert_nowhere(&user, CORE);

    user.ok("fill id=p ''");
    user.ok("type Keybykey-s9cret");
    user.fails("wait text s9cret --timeout 100");
    assert_lacks(user.ok("logs"), "Keybyk");
}

#[test]
fn a_replay_does_not_print_a_password_that_its_flow_spells() {
    let (site, user) = (Site::new(), User::new());
    let page = site.page("<input aria-label=Name><input type=password aria-label=Password>");
    let steps = "- tapOn: Name\n- inputText: Ann\n- tapOn: Password\n- inputText: hunter2-x\n";
    user.write("flow.yaml", format!("url: {page}\n---\n- launchApp\n{steps}"));
    let printed = user.run("replay flow.yaml").text();
    assert_has(&printed, "inputText: Ann");
    assert_has(&printed, "Replayed 5 steps");
    assert_lacks(&printed, "hunter2");
}

#[test]
fn secrets_in_logged_objects_and_in_storage_are_masked() {
    let user = User::on(
        &Site::new(),
        "<input type=password id=word><button onclick=\"localStorage.path = word.value;
         console.log({user: 'ann', token: 'tok-0123456789'}, {note: 'x'.repeat(40) + word.value + \
         'y'.repeat(80)})\">Go</button>",
    );
    user.ok("fill id=word correct-horse-battery");
    user.ok("press label=Go");
    user.ok("wait log ann");
    let shown = user.ok("logs tail --json") + &user.ok("storage --json");
    assert_has(&shown, r#""path":"••••"#);
    ["tok-0123", "correct-h"].into_iter().for_each(|secret| assert_lacks(&shown, secret));
}

#[test]
fn pasted_prompted_and_half_typed_passwords_are_kept_and_plain_cookies_are_not() {
    let user = User::on(
        &Site::new(),
        "<input type=password id=p oninput=\"console.log('so far', value)\"><input \
         id=plain><button onclick=\"prompt('Password?')\">Ask</button>",
    );
    for line in [
        "clipboard write pasted-77",
        "focus id=p",
        "paste",
        "press label=Ask",
        "alert accept prompted-77",
    ] {
        user.ok(line);
    }
    user.ok("fill id=p Slow-77 --delay-ms 1");
    user.ok("cookies set sid cookie-77");
    let written = user.script() + &user.ok("logs");
    ["pasted-", "prompted-", "far S", "-77"]
        .into_iter()
        .for_each(|secret| assert_lacks(&written, secret));
    user.ok("cookies set consent 1");
    user.ok("fill id=plain 1");
    assert_eq!(user.last_step(), r#"fill "id=plain" "1""#);
}
