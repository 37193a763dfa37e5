//! The part of a page that shows once a pinch has magnified it.

use serde_json::json;
use tapdeck_core::failure::Result;
use tapdeck_core::geometry::{Point, Rect};

use super::Web;

#[derive(Clone, Copy)]
pub struct Zoom {
    pub shown: Rect,
    pub scale: f32,
}

impl Web {
    /// Only two fingers can zoom, so nothing is asked before there have been some.
    pub(super) async fn zoom(&self) -> Result<Option<Zoom>> {
        if !self.state.borrow().was_pinched {
            return Ok(None);
        }
        let metrics = self.call("Page.getLayoutMetrics", json!({})).await?;
        let [x, y, width, height, scale] =
            ["offsetX", "offsetY", "clientWidth", "clientHeight", "scale"]
                .map(|name| metrics["cssVisualViewport"][name].as_f64().unwrap_or_default() as f32);
        Ok(Some(Zoom { shown: Rect::new(x, y, width, height), scale }))
    }

    /// DevTools counts input from the corner of what shows, and the page counts from its own.
    pub(super) async fn for_input(&self, at: Point) -> Result<Point> {
        let zoom = self.zoom().await.map_err(crate::unsent)?;
        Ok(zoom.map_or(at, |zoom| at.offset(-zoom.shown.x, -zoom.shown.y)))
    }
}
