//! What users stored with release 0.1.0 still opens, whole. The files in `released/` are as that
//! release wrote or read them, and never change.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::*;

fn stored(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/tests/product/released/{name}")).unwrap()
}

fn user_with_stored_settings() -> User {
    let user = User::new();
    for name in ["settings.toml", "keymap.toml", "secrets.toml"] {
        let path = format!("../config/{name}");
        user.write(&path, stored(name));
        std::fs::set_permissions(user.path(&path), PermissionsExt::from_mode(0o600)).unwrap();
    }
    user
}

#[test]
fn the_script_replays_with_the_secrets_file() {
    let user = user_with_stored_settings();
    user.write("checkout.ad", stored("checkout.ad"));
    assert_has(user.ok("replay checkout.ad"), "Replayed 9 steps");
    assert_eq!(user.read("checkout.ad"), stored("checkout.ad"));
}

#[test]
fn the_export_opens_with_the_settings_and_the_keymap() {
    let user = user_with_stored_settings();
    user.write("shop.tapdeck", stored("shop.tapdeck"));
    let mut terminal = Terminal::open(&user, "view shop.tapdeck");
    terminal.see("Cart (1)").see("/api/offers").see("cart changed").see("within=Rye");
    assert_eq!(terminal.look(vt100::Screen::mouse_protocol_mode), vt100::MouseProtocolMode::None);
    terminal.send("1x").see("there is no device to act on");
}

#[test]
fn reading_the_export_loses_nothing() {
    fn holds(now: &Value, then: &Value) -> bool {
        match then {
            Value::Object(fields) => fields.iter().all(|(name, then)| holds(&now[name], then)),
            Value::Array(items) => {
                items.iter().enumerate().all(|(place, then)| holds(&now[place], then))
            }
            _ => now == then,
        }
    }
    let export: tapdeck_core::feed::Export = serde_json::from_str(&stored("shop.tapdeck")).unwrap();
    let [now, then] = [serde_json::to_string(&export).unwrap(), stored("shop.tapdeck")]
        .map(|json| serde_json::from_str::<Value>(&json).unwrap());
    assert!(holds(&now, &then));
}
