//! Screenshots and films.

use crate::run::Run;
use std::path::Path;
use tapdeck_core::commands::{device::Filming, looking::Screenshot};

use base64::prelude::*;
use serde_json::json;
use tapdeck_backends::{Answer, Framing, Scrutiny};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Rect;
use tapdeck_core::tree::Shown;

use crate::imaging::{self, Retouch};
use crate::video::Video;
use crate::{Attachment, Output};

const FPS: u32 = 15;

pub async fn screenshot(run: &mut Run<'_>, wanted: &Screenshot) -> Result<Output> {
    let scale = wanted.scale.unwrap_or(1.0);
    if !(0.01..=1.0).contains(&scale) {
        return Err(Failure::invalid("The scale must be from 0.01 to 1."));
    }
    let mut whole_page = wanted.whole_page;
    let mut retouch = Retouch { scale, ..Retouch::default() };
    if wanted.crop_on.is_some() || wanted.overlay_refs {
        let mut tree = run.look(Scrutiny::Everything).await?;
        let mut crop = None;
        if let Some(element) = &wanted.crop_on {
            let found = run.find(element, Scrutiny::Everything).await?;
            (tree, crop) = (found.tree.clone(), Some(found.node().rect));
            whole_page |= found.node().rect.intersection(tree.screen.viewport) != found.node().rect;
        }
        let scroll = tree
            .nodes()
            .first()
            .and_then(|root| root.scroll())
            .filter(|_| whole_page)
            .unwrap_or_default();
        let on_picture = |rect: Rect| rect.offset(scroll.offset.x, scroll.offset.y);
        let labelled = tree.indices().filter(|&at| {
            wanted.overlay_refs
                && Shown::Controls.includes(&tree, at)
                && (whole_page || tree.on_screen(at))
        });
        retouch.labels = labelled
            .map(|at| (tree[at].reference.to_string(), on_picture(tree[at].rect)))
            .collect();
        retouch.crop = crop.map(on_picture);
        retouch.logical_width = Some(tree.screen.viewport.width + scroll.range.x);
    }
    let framing = Framing { whole_page, tidy_status_bar: wanted.tidy_status_bar };
    let png = run.answer_to(run.backend().screenshot(framing)).await?;
    let labels: Vec<_> = retouch
        .labels
        .iter()
        .map(|(name, rect)| json!({ "ref": name[1..], "center": rect.center() }))
        .collect();
    let (png, (width, height)) =
        tokio::task::spawn_blocking(move || imaging::retouch(png, &retouch))
            .await
            .map_err(|error| Failure::unexpected(error.to_string()))??;
    let mut output = Output::file(Attachment::Png(BASE64_STANDARD.encode(png)))
        .with(json!({ "width": width, "height": height }));
    if wanted.overlay_refs {
        output.data["overlayRefs"] = labels.into();
    }
    Ok(output)
}

pub async fn stop_film(run: &Run<'_>) -> Result<Output> {
    let video = run.session.video.lock().take().ok_or_else(tapdeck_backends::not_filming)?;
    let path = video.finish().await?;
    Ok(Answer::film(format!("Saved {}", path.display()), path).into())
}

pub fn start_film(run: &Run<'_>, filming: &Filming) -> Result<Output> {
    let fps = filming.fps.unwrap_or(FPS);
    let mut video = run.session.video.lock();
    if video.is_some() {
        return Err(tapdeck_backends::already_filming());
    }
    if !(1..=120).contains(&fps) {
        return Err(Failure::invalid("--fps must be from 1 to 120."));
    }
    let path = Path::new(&filming.path);
    *video = Some(Video::start(
        run.session,
        path,
        fps,
        filming.high_quality,
        &run.sent.order.environment,
    )?);
    Ok(Answer::film(format!("Filming to {}", path.display()), path).into())
}
