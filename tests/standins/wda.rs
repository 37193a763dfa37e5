//! A stand-in WebDriverAgent, whose trees have the shape of the captures.

use axum::http::{Method, StatusCode, Uri};
use base64::prelude::*;
use serde_json::{Value, json};

use super::bakery::{HEIGHT, KEYBOARD, Kind, View, WIDTH};
use super::ios::{Shared, State};
use super::{APP, Bakery};

/// It stops when it is dropped.
pub struct Server(Option<tokio::runtime::Runtime>);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.take().unwrap().shutdown_background();
    }
}

impl Server {
    pub fn start(port: u16, shared: Shared) -> Self {
        let answer = move |method: Method, uri: Uri, body: String| async move {
            let mut state = shared.lock().unwrap();
            state.runs.push(format!("{method} {} {body}", uri.path()));
            let (status, value) = match route(
                &method,
                uri.path(),
                &serde_json::from_str(&body).unwrap_or_default(),
                &mut state,
            ) {
                Ok(value) => (StatusCode::OK, value),
                Err(error) => (StatusCode::NOT_FOUND, json!({ "error": error, "message": error })),
            };
            (status, axum::Json(json!({ "value": value, "sessionId": state.session })))
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener =
            runtime.block_on(tokio::net::TcpListener::bind(("127.0.0.1", port))).unwrap();
        runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
        Self(Some(runtime))
    }
}

fn route(
    method: &Method,
    path: &str,
    body: &Value,
    state: &mut State,
) -> Result<Value, &'static str> {
    let (path, has_session) = match path
        .strip_prefix("/session/")
        .and_then(|rest| rest.split_once('/'))
    {
        Some((id, _)) if Some(id) != state.session.as_deref() => return Err("invalid session id"),
        Some((_, path)) => (path, true),
        None => (&path[1..], false),
    };
    let focused =
        state.app.views().into_iter().find(|view| view.focused).filter(|_| state.front == APP);
    match (method.as_str(), path, has_session) {
        ("GET", "status", false) => return Ok(json!({ "ready": true })),
        ("POST", "session", false) => {
            return Ok(
                json!({ "sessionId": state.session.insert(format!("S{}", fastrand::u32(..))) }),
            );
        }
        ("GET", "wda/device/info", _) => return Ok(json!({ "name": "Ann's iPhone" })),
        ("GET", "source", _) => return Ok(source(state)),
        ("GET", "screenshot", _) => return Ok(BASE64_STANDARD.encode(state.app.picture(2)).into()),
        ("GET", "wda/activeAppInfo", _) => return Ok(json!({ "bundleId": state.front })),
        ("GET", "wda/locked", _) => return Ok(false.into()),
        ("GET", "window/size", _) => return Ok(json!({ "width": WIDTH, "height": HEIGHT })),
        ("GET", "alert/text", _) => {
            return state.app.alert.then(|| "Remove the order?".into()).ok_or("no such alert");
        }
        ("GET", "wda/alert/buttons", true) => return Ok(json!(["Remove", "Cancel"])),
        ("POST", "alert/accept", _) => state.app.answer(body["name"].as_str().unwrap()),
        ("GET", "element/active", true) => {
            return focused
                .map(|_| json!({ "element-6066-11e4-a52e-4f735466cecf": "E1" }))
                .ok_or("no such element");
        }
        ("GET", "element/E1/rect", true) => return Ok(rect(focused.unwrap().frame)),
        ("POST", "element/E1/clear", true) => state.app.write(&"\u{8}".repeat(1_000)),
        ("POST", "wda/keys", true) => {
            state.touch(|app| app.write(body["value"][0].as_str().unwrap()))
        }
        ("POST", "wda/keyboard/dismiss", true) => {
            (state.app.keyboard, state.app.focus) = (false, None)
        }
        ("POST", "wda/homescreen", false) => state.front = super::ios::SPRINGBOARD.into(),
        ("POST", "wda/apps/launch", true) => drop(state.launch()),
        ("POST", "orientation", _) => drop(
            state
                .settings
                .insert("orientation".into(), body["orientation"].as_str().unwrap().into()),
        ),
        ("POST", "actions", true) => act(body["actions"].as_array().unwrap(), state),
        ("POST", "appium/settings", true) => {}
        ("POST", "wda/pressButton", true)
            if matches!(body["name"].as_str(), Some("home" | "action")) => {}
        _ => return Err("unknown command"),
    }
    Ok(Value::Null)
}

fn act(fingers: &[Value], state: &mut State) {
    if fingers.len() > 1 {
        return state.app.received.push(format!("{} fingers", fingers.len()));
    }
    for touch in fingers[0]["actions"]
        .as_array()
        .unwrap()
        .split_inclusive(|step| step["type"] == "pointerUp")
    {
        let touch = &touch[usize::from(touch[0]["type"] == "pause")..];
        assert_eq!(
            (&touch[0]["type"], &touch[1]["type"]),
            (&"pointerMove".into(), &"pointerDown".into())
        );
        let place = |step: &Value| Some((step["x"].as_i64()? as i32, step["y"].as_i64()? as i32));
        let ms = touch.iter().filter_map(|step| step["duration"].as_u64()).sum();
        state.touch(|app| {
            app.stroke(place(&touch[0]).unwrap(), touch.iter().rev().find_map(place).unwrap(), ms)
        });
    }
}

fn rect([left, top, right, bottom]: [i32; 4]) -> Value {
    json!({ "x": left, "y": top, "width": right - left, "height": bottom - top })
}

fn container(class: &str, frame: [i32; 4], children: Vec<Value>) -> Value {
    json!({
        "type": class,
        "label": null,
        "rawIdentifier": null,
        "isEnabled": "1",
        "isFocused": "0",
        "rect": rect(frame),
        "children": children,
    })
}

fn element(view: &View) -> Value {
    let class = match view.kind {
        Kind::Text => "StaticText",
        Kind::Field => "TextField",
        Kind::Secret => "SecureTextField",
        Kind::Button => "Button",
        Kind::List => "Table",
        Kind::Row => "Cell",
        Kind::Web => "WebView",
    };
    let mut element = container(class, view.frame, view.children.iter().map(element).collect());
    (element["rawIdentifier"], element["isEnabled"]) = (
        Some(view.id).filter(|id| !id.is_empty()).into(),
        u8::from(view.enabled).to_string().into(),
    );
    if matches!(view.kind, Kind::Field | Kind::Secret) {
        let shown = if view.kind == Kind::Secret {
            "•".repeat(view.value.chars().count())
        } else {
            view.value.clone()
        };
        (element["placeholderValue"], element["value"]) = (
            view.label.as_str().into(),
            if shown.is_empty() { view.label.clone() } else { shown }.into(),
        );
    } else {
        element["label"] = view.label.as_str().into();
    }
    element
}

fn source(state: &State) -> Value {
    let (screen, app) = ([0, 0, WIDTH, HEIGHT], &state.app);
    let views = if state.front == APP { app.views() } else { Vec::new() };
    let mut windows = vec![container("Window", screen, views.iter().map(element).collect())];
    if app.alert {
        let message = View {
            label: "Remove the order?".into(),
            frame: [60, 340, 340, 400],
            ..views[0].clone()
        };
        windows.push(container(
            "Alert",
            [40, 320, 360, 480],
            [message].iter().chain(&Bakery::alert_buttons()).map(element).collect(),
        ));
    }
    if app.keyboard {
        let keys = container("Keyboard", [0, KEYBOARD[1] + 44, WIDTH, HEIGHT - 70], Vec::new());
        windows.push(container("Window", screen, vec![container("Other", KEYBOARD, vec![keys])]));
    }
    container("Application", screen, windows)
}
