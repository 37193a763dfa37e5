//! Screenshots and films.

use std::path::Path;

use base64::prelude::*;
use serde_json::json;
use tapdeck_backends::Scrutiny;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Rect;
use tapdeck_core::tree::Shown;

use crate::imaging::{self, Retouch};
use crate::protocol::{File, Output};
use crate::session::run::Run;
use crate::session::video::Video;

const FPS: u32 = 15;

pub async fn screenshot(run: &mut Run<'_>) -> Result<Output> {
    let scale = run.action.parsed("scale").unwrap_or(1.0);
    if !(0.01..=1.0).contains(&scale) {
        return Err(Failure::invalid("The scale must be from 0.01 to 1."));
    }
    let mut whole_page = run.action.has("fullscreen");
    let mut retouch = Retouch { scale, ..Retouch::default() };
    if run.action.has("crop-on") || run.action.has("overlay-refs") {
        let mut tree = run.look(Scrutiny::Everything).await?;
        let mut crop = None;
        if run.action.has("crop-on") {
            let found = run.find("crop-on", Scrutiny::Everything).await?;
            (tree, crop) = (found.tree.clone(), Some(found.node().rect));
            whole_page |= found.node().rect.intersection(tree.screen.viewport) != found.node().rect;
        }
        let scroll = tree.nodes().first().and_then(|root| root.scroll()).filter(|_| whole_page).unwrap_or_default();
        let on_picture = |rect: Rect| rect.offset(scroll.offset.x, scroll.offset.y);
        let labelled = tree.indices().filter(|&at| {
            run.action.has("overlay-refs") && Shown::Controls.includes(&tree, at) && (whole_page || tree.on_screen(at))
        });
        retouch.labels = labelled.map(|at| (tree[at].reference.to_string(), on_picture(tree[at].rect))).collect();
        retouch.crop = crop.map(on_picture);
        retouch.logical_width = Some(tree.screen.viewport.width + scroll.range.x);
    }
    let png = match run.action.has("normalize-status-bar") && run.backend.device().platform == "ios" {
        true => File::Png(run.perform().await?.text).into_bytes()?,
        false => run.unless_cancelled(run.backend.screenshot(whole_page)).await??,
    };
    let labels: Vec<_> =
        retouch.labels.iter().map(|(name, rect)| json!({ "ref": name[1..], "center": rect.center() })).collect();
    let (png, (width, height)) = tokio::task::spawn_blocking(move || imaging::retouch(png, &retouch))
        .await
        .map_err(|error| Failure::unexpected(error.to_string()))??;
    let mut output =
        Output::file(File::Png(BASE64_STANDARD.encode(png))).with(json!({ "width": width, "height": height }));
    if run.action.has("overlay-refs") {
        output.data["overlayRefs"] = labels.into();
    }
    Ok(output)
}

pub async fn record(run: &mut Run<'_>) -> Result<Output> {
    if run.action.verb() == "stop" {
        let video = run.session.video.lock().take().ok_or_else(tapdeck_backends::not_filming)?;
        let path = video.finish().await?;
        return Ok(Output::new(format!("Saved {}", path.display())).with(json!({ "path": path })));
    }
    let fps = run.action.parsed("fps").unwrap_or(FPS);
    let mut video = run.session.video.lock();
    if video.is_some() {
        return Err(tapdeck_backends::already_filming());
    }
    if !(1..=120).contains(&fps) {
        return Err(Failure::invalid("--fps must be from 1 to 120."));
    }
    let path = Path::new(run.action.text("path"));
    *video = Some(Video::start(run.session, path, fps, run.action.text("quality") == "high", &run.order.environment)?);
    Ok(Output::new(format!("Filming to {}", path.display())).with(json!({ "path": path })))
}
