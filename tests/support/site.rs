//! A web server on loopback. Its pages call `got(…)` to say what they received.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{Path as Route, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};

/// The request is synchronous, so the server has it before the page's handler returns.
const PRELUDE: &str = "<!doctype html><meta charset=utf-8><meta name=viewport \
                       content='width=device-width'><link rel=icon href='data:,'><script>function \
                       got(what) { const request = new XMLHttpRequest(); request.open('POST', \
                       '/got', false); request.send(String(what)); }const $ = (id) => \
                       document.getElementById(id);</script>";

#[derive(Default)]
struct Shared {
    pages: HashMap<String, String>,
    received: Vec<String>,
    /// By path, for the API: a delay in ms, a status and a body.
    answers: HashMap<String, (u64, u16, String)>,
}

type Store = Arc<Mutex<Shared>>;

pub struct Site {
    pub port: u16,
    store: Store,
    _server: tokio::runtime::Runtime,
}

impl Site {
    pub fn new() -> Self {
        let store = Store::default();
        let routes = axum::Router::new()
            .route(
                "/got",
                post(|State(store): State<Store>, what: String| async move {
                    store.lock().unwrap().received.push(what)
                }),
            )
            .route(
                "/echo",
                any(|body: String| async move {
                    (
                        [
                            (header::CONTENT_TYPE, "application/json"),
                            (header::SET_COOKIE, "sid=cookie-value-1; HttpOnly"),
                        ],
                        body,
                    )
                }),
            )
            .route(
                "/status/{code}",
                any(|Route(code): Route<u16>| async move {
                    (StatusCode::from_u16(code).unwrap(), format!("status {code}"))
                }),
            )
            .route("/slow/{ms}", any(slow))
            .route(
                "/bytes/{count}",
                get(|Route(count): Route<usize>| async move { "x".repeat(count) }),
            )
            .route("/binary", get(|| async { vec![0xff_u8, 0xfe, 0, 1] }))
            .route("/redirect", get(|| async { Redirect::temporary("/status/200") }))
            .route("/socket", get(socket))
            .route("/api/{*rest}", any(api))
            .route("/guarded/{*rest}", any(guarded))
            .fallback(file)
            .with_state(store.clone());
        let server = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        server.spawn(async { axum::serve(listener, routes).await });
        Self { port, store, _server: server }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Serves the page at this path, in place of any earlier one, and returns its URL.
    pub fn put(&self, path: &str, html: &str) -> String {
        self.store.lock().unwrap().pages.insert(path.into(), format!("{PRELUDE}{html}"));
        self.url(path)
    }

    pub fn put_raw(&self, path: &str, contents: &str) -> String {
        self.store.lock().unwrap().pages.insert(path.into(), contents.into());
        self.url(path)
    }

    pub fn page(&self, html: &str) -> String {
        let count = self.store.lock().unwrap().pages.len();
        self.put(&format!("/page{count}"), html)
    }

    /// Serves a page of `tests/product/pages` under its own name.
    pub fn stored(&self, name: &str) -> String {
        let path = Path::new(super::ROOT).join(format!("tests/product/pages/{name}.html"));
        self.put(&format!("/{name}.html"), &std::fs::read_to_string(path).unwrap())
    }

    /// The same server by another name, which to a browser is another site.
    pub fn foreign_page(&self, html: &str) -> String {
        self.page(html).replace("127.0.0.1", "localhost")
    }

    /// Sets what a path under `/api/` answers. Writes that it accepts are reported as received.
    pub fn answer(&self, path: &str, delay_ms: u64, status: u16, body: &str) {
        self.store.lock().unwrap().answers.insert(path.into(), (delay_ms, status, body.into()));
    }

    /// What pages have reported since this was last asked.
    pub fn received(&self) -> Vec<String> {
        std::mem::take(&mut self.store.lock().unwrap().received)
    }

    /// Waits for this many reports, then checks that they are exactly these.
    #[track_caller]
    pub fn expect(&self, wanted: &[&str]) {
        let so_far = || self.store.lock().unwrap().received.clone();
        super::until_or(
            || format!("{wanted:?}, and got {:?}", so_far()),
            || (so_far().len() >= wanted.len()).then_some(()),
        );
        assert_eq!(self.received(), wanted);
    }
}

async fn slow(State(store): State<Store>, Route(ms): Route<u64>, body: String) -> &'static str {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    store.lock().unwrap().received.extend(Some(body).filter(|body| !body.is_empty()));
    "slow"
}

async fn api(State(store): State<Store>, method: Method, uri: Uri, body: String) -> Response {
    let answers = store.lock().unwrap().answers.clone();
    let own = answers.into_iter().find(|(path, _)| uri.path().starts_with(path));
    let Some((_, (delay_ms, status, answer))) = own else {
        return StatusCode::NOT_FOUND.into_response();
    };
    tokio::time::sleep(Duration::from_millis(delay_ms)).await;
    if method != Method::GET && status < 400 && !body.is_empty() {
        store.lock().unwrap().received.push(body);
    }
    let kind = if uri.path().ends_with(".js") { "text/javascript" } else { "application/json" };
    (StatusCode::from_u16(status).unwrap(), [(header::CONTENT_TYPE, kind)], answer).into_response()
}

/// Lets in `ada` with the password `open-sesame`.
async fn guarded(headers: HeaderMap) -> Response {
    if headers.get(header::AUTHORIZATION).is_some_and(|given| given == "Basic YWRhOm9wZW4tc2VzYW1l")
    {
        return "Welcome".into_response();
    }
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=Staff")], "Denied")
        .into_response()
}

async fn socket(upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(|mut socket| async move {
        while let Some(Ok(message)) = socket.recv().await {
            let _ = socket.send(message).await;
        }
    })
}

/// A page, or under `/npm/` a file of the interop tests' packages.
async fn file(State(store): State<Store>, uri: Uri) -> Response {
    let kind = match Path::new(uri.path()).extension().and_then(|ending| ending.to_str()) {
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/html",
    };
    let body = match uri.path().strip_prefix("/npm/").filter(|path| !path.contains("..")) {
        Some(path) => {
            std::fs::read(Path::new(super::ROOT).join("tests/interop/node_modules").join(path)).ok()
        }
        None => store.lock().unwrap().pages.get(uri.path()).map(|page| page.clone().into_bytes()),
    };
    body.map_or((StatusCode::NOT_FOUND, "no such page").into_response(), |body| {
        ([(header::CONTENT_TYPE, kind)], body).into_response()
    })
}
