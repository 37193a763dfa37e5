//! The bundled shop, served on loopback. Its three faults are planted for users to find.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};

use crate::print::Printer;
use tapdeck_session::Output;

pub const SCRIPT: &str = include_str!("../assets/demo/checkout.ad");

const LOAVES: [&str; 12] = [
    "Rye",
    "Sourdough",
    "Baguette",
    "Brioche",
    "Ciabatta",
    "Focaccia",
    "Pretzel",
    "Bagel",
    "Croissant",
    "Challah",
    "Pumpernickel",
    "Cinnamon bun",
];
const VARIETIES: [&str; 5] = ["", "Seeded ", "Walnut ", "Spelt ", "Olive "];

/// Starts serving, and returns the address.
pub async fn serve() -> Result<String> {
    let asset = |kind: &'static str, body: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], body) })
    };
    let routes = axum::Router::new()
        .route("/", get(|| async { Html(include_str!("../assets/demo/index.html")) }))
        .route("/shop.css", asset("text/css", include_str!("../assets/demo/shop.css")))
        .route("/shop.js", asset("text/javascript", include_str!("../assets/demo/shop.js")))
        .route("/api/session", post(sign_in))
        .route("/api/products", get(products))
        .route(
            "/api/offers",
            get(|| async {
                (
                    StatusCode::INTERNAL_SERVER_ERROR,
                    Json(json!({ "error": "the offers service is down" })),
                )
            }),
        )
        .route("/api/pay", post(pay));
    let failed = |error: std::io::Error| {
        Failure::failed(format!("The demo cannot listen on loopback: {error}."))
            .hint("Close some programs, then try again.")
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    tokio::spawn(async { axum::serve(listener, routes).await });
    Ok(format!("http://{address}/"))
}

pub fn serve_until_interrupted(printer: &Printer) -> Result<Output> {
    crate::runtime::block_on(async {
        printer.progress(&serve().await?);
        let _ = tokio::signal::ctrl_c().await;
        Ok(Output::default())
    })
}

async fn sign_in(Json(form): Json<Value>) -> impl IntoResponse {
    let email = form["email"].as_str().and_then(|email| email.split_once('@'));
    match email.filter(|_| form["password"].as_str().is_some_and(|password| !password.is_empty())) {
        Some((name, _)) => {
            (StatusCode::OK, Json(json!({ "name": name, "token": "demo-5f2c9a71e4b8" })))
        }
        None => (
            StatusCode::UNAUTHORIZED,
            Json(json!({ "error": "Enter any email address and any password." })),
        ),
    }
}

async fn products() -> Json<Value> {
    let names = VARIETIES.into_iter().flat_map(|variety| {
        LOAVES.map(|loaf| {
            if variety.is_empty() { loaf.into() } else { variety.to_owned() + &loaf.to_lowercase() }
        })
    });
    Json(
        names
            .zip(0..)
            .map(|(name, place): (String, u32)| {
                json!({
                    "name": name,
                    "cents": 250 + place * 7 % 12 * 35,
                })
            })
            .collect(),
    )
}

async fn pay(Json(order): Json<Value>) -> impl IntoResponse {
    if order["card"].as_str().is_some_and(|card| card.starts_with("4242")) {
        return (StatusCode::OK, Json(json!({ "order": 1042 })));
    }
    (StatusCode::PAYMENT_REQUIRED, Json(json!({ "error": "Card declined" })))
}
