//! Tokens are learned and masked everywhere, and a secret spoils no other step.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

/// All that the session prints, and every file that it writes.
fn everything(user: &User) -> String {
    let reads = [
        "snapshot --raw",
        "logs",
        "network dump all",
        "storage",
        "events",
        "export all.tapdeck --force",
        "network har all.har --force",
        "logs path",
    ];
    let printed = reads.map(|line| user.ok(line)).concat();
    let files =
        user.files().into_iter().filter(|file| !file.to_string_lossy().contains("/profiles/"));
    printed + &files.filter_map(|file| std::fs::read_to_string(file).ok()).collect::<String>()
}

#[test]
fn a_token_seen_once_is_masked_everywhere_and_in_the_past() {
    let site = Site::new();
    let user = User::at(&site, "bearer");
    user.ok("press id=go");
    user.ok("wait request GET /api/events/* 404");
    assert_lacks(everything(&user), ".Zm9yLXRlc3RzLW9ubHk");

    user.visit(&site, "<button onclick=\"fetch('/echo', {headers: {'x-api-key': key}})\">Go</button><p id=p></p>
        <script>const key = atob('b3BhcXVlLzAxMjM0NTY3ODk='); console.log('have', key); p.append(key.toUpperCase());
        fetch('/status/200?q=' + encodeURIComponent(key))</script>");
    user.ok("logs path");
    user.ok("press label=Go");
    user.ok("wait request GET /echo");
    assert_lacks(everything(&user), "0123456789");
}

#[test]
fn tokens_of_every_shape_are_masked() {
    let site = Site::new();
    let user = User::at(&site, "uppercase");
    user.ok("press id=go");
    user.ok("wait request GET /api/h 404");
    assert_lacks(everything(&user), "0123456789");

    user.visit(&site, "<form method=post action=/echo><input type=hidden name=\"_csrf\" value=\"CSRF0123456789\"><button>Go</button></form>
        <p>Choose your password</p><script>fetch('/echo', {method: 'POST'})</script>");
    assert_lacks(everything(&user), "0123456789");
    user.ok("press label=Go");
    assert_lacks(everything(&user), "0123456789");
}

#[test]
fn an_agent_enters_a_secret_only_where_one_is_meant_to_go() {
    let site = Site::new();
    let user = User::new().with("TAPDECK_SECRET_NAME", "quiet-word-7");
    user.ok(&format!("open {}", site.stored("uppercase")));
    let mut agent = Agent::new(&user, "agent");
    let mut fill =
        |target: &str| agent.call("fill", json!({ "target": target, "text": "{{secret:NAME}}" }));
    assert_has(fill("id=q"), "not meant for a secret");
    assert_has(fill("id=pw"), "checked");

    user.write("../config/secrets.toml", "NAME = { any_field = true }\n");
    std::fs::set_permissions(user.path("../config/secrets.toml"), PermissionsExt::from_mode(0o600))
        .unwrap();
    assert_has(fill("id=q"), "checked");
    assert_lacks(everything(&user).to_lowercase(), "quiet-word");
}

#[test]
fn a_field_is_secret_by_its_name_too() {
    let site = Site::new();
    let user = User::at(&site, "reveal");
    for line in ["press id=show", "fill id=pw tr0ub4dor", "fill id=otp 482913"] {
        user.ok(line);
    }
    assert_has(user.script(), "fill \"id=pw\" \"${PASSWORD}\"");
    assert_has(user.script(), "fill \"id=otp\" \"${CODE}\"");
    assert_lacks(everything(&user), "tr0ub4dor");

    let labels = [
        "Verification code",
        "newPassword",
        "API key",
        "Password hint",
        "Promo code",
        "Search passwords",
    ];
    user.visit(&site, &labels.map(|label| format!("<input aria-label='{label}'>")).concat());
    for (place, label) in labels.into_iter().enumerate() {
        user.ok(&format!("fill 'label=\"{label}\"' some-text-{place}{place}"));
        assert_eq!(user.last_step().contains("${"), place < 3, "{label}");
    }
}

#[test]
fn a_code_in_boxes_is_one_secret() {
    let site = Site::new();
    let ways: [&[&str]; 4] = [
        &["focus id=p1", "type 1739 --delay-ms 20"],
        &["focus id=p1", "key 1", "key 7", "key 3", "key 9"],
        &["fill id=p1 1739"],
        &["fill id=p1 1", "fill id=p2 7", "fill id=p3 3", "fill id=p4 9"],
    ];
    for lines in ways {
        let user = User::at(&site, "pin");
        for line in lines {
            assert_eq!(user.delivery(line), "checked", "{line}");
        }
        user.ok("is text id=cart 'Cart (1)'");
        let script = user.script();
        assert_eq!(script.matches("${").count(), 1, "{script}");
        assert_has(&script, "\"${PIN}\"");
        assert_has(&script, "\"Cart (1)\"");
        assert_has(user.ok("snapshot"), "0 1 2 3 4 5 6 7 8 9");
        user.replay_own("-e PIN=2468").passed();
        user.ok("is text id=p4 8");
    }
}

#[test]
fn a_plain_password_or_its_beginning_changes_no_other_step() {
    let site = Site::new();
    let user = User::at(&site, "prefix");
    for line in
        ["focus id=pw", "type password123", "press id=go", "is absent 'text=\"Wrong password\"'"]
    {
        user.ok(line);
    }
    assert_eq!(user.last_step(), r#"is absent "text=\"Wrong password\"""#);
    user.write("broken.ad", user.script().replace("prefix.html", "prefix.html#broken"));
    user.fails("replay broken.ad -e PASSWORD=password123");

    let user = User::on(
        &site,
        "<input type=password id=p><button onclick=\"this.after('Reset password');
        fetch('/echo', {method: 'POST', body: 'x=' + p.value})\">Go</button>",
    );
    for line in ["fill id=p password", "press label=Go", "wait text 'Reset password'"] {
        user.ok(line);
    }
    assert_eq!(user.last_step(), r#"wait text "Reset password""#);
    assert_has(user.ok("network dump all"), "x=••••");
}

#[test]
fn an_unrecorded_key_leaves_nothing_and_a_failed_fill_shows_its_text() {
    let site = Site::new();
    let user =
        User::on(&site, "<input type=password autofocus><input id=n disabled><p>such a day</p>");
    user.ok("key a --no-record");
    assert!(user.last_step().starts_with("open"));
    assert_has(user.ok("snapshot"), "such a day");
    assert_has(user.fails("--json fill id=n Ada --timeout 0"), "Ada");
    user.visit(&site, "<input>");
    user.fails("fill id=gone Grace --timeout 0");
    assert_has(user.ok("events"), "Grace");
}
