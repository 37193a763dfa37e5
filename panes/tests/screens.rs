//! Keys in, screens out, over a made-up session.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use jiff::tz::TimeZone;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::prelude::*;
use tapdeck_core::failure::Delivery;
use tapdeck_core::feed::{Aftermath, ControlStatus, Question, Status, Update};
use tapdeck_core::geometry;
use tapdeck_core::script::Document;
use tapdeck_core::streams::{Body, Followed, Level, LogLine, Metric, Request, Sample, Step};
use tapdeck_core::tree::{Node, Patch, Ref, Refs, Screen, States, Tree};
use tapdeck_keymaps::{Keymap, Lookup};
use tapdeck_panes::{Binding, Deck, Effect, Theme, check_command, request_sheet};

const START: i64 = 36_131_000;

fn tree() -> Tree {
    let rows = [
        (0, "document", "", "", 0.0, States::empty()),
        (1, "form", "Checkout", "", 40.0, States::empty()),
        (2, "textbox", "Email", "a@b", 100.0, States::EDITABLE),
        (2, "checkbox", "Slice 日本語\u{1b}[2J", "", 200.0, States::CHECKED),
        (2, "button", "Pay", "", 300.0, States::FOCUSED),
        (2, "button", "", "", 400.0, States::DISABLED),
        (1, "alert", "Card declined", "", 500.0, States::empty()),
        (1, "text", "Far below", "", 2000.0, States::empty()),
    ];
    let nodes = (0..).zip(rows).map(|(key, (depth, role, label, value, y, states))| Node {
        key,
        depth,
        role: role.into(),
        label: label.into(),
        value: value.into(),
        rect: geometry::Rect::new(20.0, y, 350.0, 40.0),
        states,
        ..Node::default()
    });
    let screen = Screen {
        viewport: geometry::Rect::new(0.0, 0.0, 390.0, 844.0),
        title: "Shop".into(),
        url: "http://shop/".into(),
        ..Screen::default()
    };
    Refs::default().assign(Tree::new(screen, nodes.collect()))
}

fn status(control: ControlStatus) -> Update {
    let names = ["shop", "Chrome", "you", "/shop/checkout.ad"].map(String::from);
    let [session, device, opened_by, script_path] = names;
    let lacking = vec![("home".into(), "a browser has no such hardware".into())];
    Update::Status(Box::new(Status {
        session,
        device,
        opened_by,
        script_path,
        lacking,
        control,
        ..Status::default()
    }))
}

fn requests() -> Vec<Request> {
    let request = |after: i64, method: &str, url: &str, status, duration_ms| Request {
        at: START + after,
        method: method.into(),
        url: url.into(),
        status,
        duration_ms,
        size: 96,
        ..Request::default()
    };
    vec![
        request(0, "GET", "http://shop/", Some(200), Some(40.0)),
        request(200, "POST", "http://shop/api/pay", Some(402), Some(181.0)),
        request(300, "GET", "https://cdn/a.png", None, None),
    ]
}

fn session() -> Vec<Update> {
    let mut script = Document::default();
    script.load("context platform=web\nfill \"id=email\" \"a@b\"\npress \"role=button nth=1\"\n");
    let step = |number: u64, by: &str| Step {
        number,
        at: START + 200 * number as i64,
        by: by.into(),
        line_id: Some(number + 1),
        delivery: Some(Delivery::Checked),
        duration_ms: Some(9),
        ..Step::default()
    };
    let followed =
        Followed { added: 1, requests: 1, failed_requests: 1, errors: 1, ..Followed::default() };
    let refused = Step {
        line: "press \"id=gone\"".into(),
        line_id: None,
        failure: Some("Nothing matches id=gone.".into()),
        ..step(3, "agent")
    };
    let line = |level, text: &str, detail: &str| LogLine {
        at: START + 204,
        level,
        text: text.into(),
        detail: detail.into(),
    };
    let lines = vec![
        line(Level::Info, "tick", ""),
        line(Level::Info, "tick", ""),
        line(Level::Mark, "2 press Pay", ""),
        line(Level::Error, "payment failed", "at pay (shop.js:3:1)"),
    ];
    let sample = |second: i64, metric, value| Sample { at: START + second * 1_000, metric, value };
    let samples = (0..4).flat_map(|second| {
        [
            sample(second, Metric::Frame, [16.0, 90.0, 17.0, 16.0][second as usize]),
            sample(second, Metric::Memory, 4.1e7),
            sample(second, Metric::Cpu, 7.0),
        ]
    });
    vec![
        status(ControlStatus::default()),
        Update::Tree(Patch::between(&Tree::default(), &tree())),
        Update::Script(script),
        Update::Steps(vec![step(1, "you"), Step { followed, ..step(2, "agent") }, refused]),
        Update::Logs { cleared: 0, first: 0, lines },
        Update::Requests((0..).zip(requests()).collect()),
        Update::Samples(samples.collect()),
        Update::Aftermath(Aftermath {
            added: vec![Ref(7)],
            changed: vec![Ref(3)],
            assertions: vec!["wait text \"Card declined\"".into()],
        }),
    ]
}

fn after(keys: &str, theme: Theme) -> Deck {
    let keymap = Keymap::preset(&check_command).unwrap();
    let shown = |binding: &tapdeck_keymaps::Binding| Binding {
        layer: binding.layer.clone(),
        keys: binding.label.clone(),
        command: binding.command.clone(),
    };
    let mut deck = Deck::new(theme, keymap.bindings().iter().map(shown).collect(), TimeZone::UTC);
    session().into_iter().for_each(|update| deck.apply(update));
    for key in keys
        .chars()
        .map(|key| KeyEvent::from(if key == '\r' { KeyCode::Enter } else { KeyCode::Char(key) }))
    {
        if !deck.take_key(key) {
            match keymap.look_up(&deck.layers(), &[key.into()]) {
                Lookup::Command(command) => deck.command(command),
                Lookup::Prefix(next) => deck.await_keys(next.into_iter().map(shown).collect()),
                Lookup::Unbound => {}
            }
        }
    }
    deck
}

fn typed(keys: &str) -> Deck {
    after(keys, Theme::named("terminal").unwrap())
}

fn draw(deck: &mut Deck, width: u16, height: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    deck.draw(&mut buffer);
    buffer
}

fn text(deck: &mut Deck, width: u16, height: u16) -> String {
    let buffer = draw(deck, width, height);
    // The cell after a wide character is hidden by it.
    let hidden = |x: u16, y: u16| x > 0 && Span::raw(buffer[(x - 1, y)].symbol()).width() > 1;
    let row = |y| {
        (0..width)
            .filter(|&x| !hidden(x, y))
            .map(|x| buffer[(x, y)].symbol())
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    (0..height).map(row).collect::<Vec<_>>().join("\n")
}

const SCENES: [(&str, &str); 14] = [
    ("start", ""),
    ("help", "?"),
    ("palette", ":ho"),
    ("palette_nodes", ":press pa"),
    ("search", "/pay"),
    ("hints", "2f"),
    ("assert", "a"),
    ("next_key", " "),
    ("folded", "hh"),
    ("fill", "iada"),
    ("log_line", "3e\r"),
    ("network_zoomed", "4+"),
    ("perf_zoomed", "5+"),
    ("script_range", "6+gjbvj"),
];

#[test]
fn every_pane_and_popup() {
    for (name, keys) in SCENES {
        insta::assert_snapshot!(name, text(&mut typed(keys), 80, 24));
    }
    insta::assert_snapshot!("wide", text(&mut typed(""), 150, 30));
    insta::assert_snapshot!("narrow", text(&mut typed(""), 44, 12));
}

#[test]
fn sheets_that_the_session_answers() {
    let mut deck = typed("");
    deck.inspect(Ref(6), Some("@e6 button is disabled."));
    insta::assert_snapshot!("inspector", text(&mut deck, 80, 24));

    let mut request = requests().remove(1);
    request.exchange_mut().response_body =
        Some(Body::Text(r#"{"z":12345678901234567890,"a":["x\",{",{}]}"#.into()));
    request.exchange_mut().request_headers = vec![("Authorization".into(), "••••".into())];
    deck.show_sheet(request_sheet(1, &request, &TimeZone::UTC));
    insta::assert_snapshot!("request", text(&mut deck, 80, 24));
}

#[test]
fn a_question_rings_and_selects_its_target() {
    let mut deck = typed("");
    let question = Question {
        id: 1,
        by: "agent".into(),
        text: "press \"label=Pay\"".into(),
        needs_approval: true,
        target: Some(Ref(5)),
    };
    deck.apply(status(ControlStatus {
        approving: true,
        waiting: 1,
        questions: vec![question],
        ..ControlStatus::default()
    }));
    assert!(matches!(deck.take_effects()[..], [Effect::Ring]));
    insta::assert_snapshot!("question", text(&mut deck, 80, 24));
    deck.command("press");
    assert!(
        matches!(&deck.take_effects()[..], [Effect::Run(action, _)] if action.to_string() == "press @e5")
    );
}

#[test]
fn no_size_panics() {
    for (_, keys) in SCENES {
        let mut deck = typed(keys);
        for (width, height) in (0..12)
            .chain([63, 64, 99, 100, 400])
            .flat_map(|width| (0..8).chain([15, 16, 17, 120]).map(move |height| (width, height)))
        {
            assert_eq!(draw(&mut deck, width, height).area.as_size(), Size::new(width, height));
        }
    }
}

#[test]
fn without_colour_the_selection_is_still_marked() {
    for (_, keys) in SCENES {
        let buffer = draw(&mut after(keys, Theme::colourless()), 80, 24);
        assert!(
            buffer.content.iter().all(|cell| cell.fg == Color::Reset && cell.bg == Color::Reset),
            "{keys:?}"
        );
    }
    assert!(
        draw(&mut after("", Theme::colourless()), 80, 24)[(10, 3)]
            .modifier
            .contains(Modifier::REVERSED)
    );
}

#[test]
fn a_pause_outlasts_a_change_of_filter() {
    assert!(text(&mut typed("3+pc/pay"), 80, 24).contains("paused"));
}

#[test]
fn a_long_question_shows_whole_and_a_popup_never_keeps_the_person_from_stopping() {
    let mut deck = typed("?!");
    assert!(
        matches!(&deck.take_effects()[..], [Effect::Run(action, _)] if action.name() == "stop")
    );
    let question = Question {
        text: "Is this what the ticket meant? ".repeat(6) + "Pay?",
        id: 1,
        by: "agent".into(),
        needs_approval: false,
        target: None,
    };
    deck.apply(status(ControlStatus { questions: vec![question], ..ControlStatus::default() }));
    assert!(text(&mut deck, 80, 24).contains("Pay?"));
}
