//! `diff screenshot`, which compares files of the client's.

use image::RgbImage;
use serde_json::json;
use tapdeck_core::commands::Action;
use tapdeck_core::commands::looking::DiffScreenshot;
use tapdeck_core::failure::{Failure, Result};

use crate::client::Client;
use crate::paths;
use tapdeck_session::{Output, RunOptions};
use tapdeck_session::{files, imaging};

const THRESHOLD: f32 = 0.1;
const REGIONS_LISTED: usize = 10;

pub fn capture(screenshot: Action, client: &mut Client) -> Result<Vec<u8>> {
    client
        .fetch(screenshot, RunOptions::default())
        .result?
        .file
        .ok_or_else(|| Failure::unexpected("The daemon sent no picture."))?
        .into_bytes()
}

fn load(path: &str) -> Result<RgbImage> {
    let path = paths::absolute(path)?;
    imaging::decode(&std::fs::read(&path).map_err(|error| files::cannot("read", &path, &error))?)
}

pub fn compare(diff: &DiffScreenshot, client: &mut Client) -> Result<Output> {
    measure(diff, client).map(|(output, _)| output)
}

pub fn require_match(diff: &DiffScreenshot, client: &mut Client) -> Result<Output> {
    match measure(diff, client)? {
        (output, 0) => Ok(output),
        (output, changed) => Err(Failure::failed(output.text)
            .hint("If the app changed on purpose, take the baseline again with `screenshot`.")
            .detail("differentPixels", changed)),
    }
}

/// Also gives how many pixels differ.
fn measure(diff: &DiffScreenshot, client: &mut Client) -> Result<(Output, u64)> {
    let baseline = load(
        diff.baseline
            .as_deref()
            .ok_or_else(|| Failure::invalid("`diff screenshot` needs --baseline PATH."))?,
    )?;
    let real = |path: &Option<String>| paths::absolute(path.as_ref()?).ok()?.canonicalize().ok();
    if real(&diff.out)
        .is_some_and(|out| [real(&diff.baseline), real(&diff.file)].contains(&Some(out)))
    {
        return Err(Failure::invalid("--out names a picture that is being compared.")
            .hint("Choose another name."));
    }
    let threshold = diff.threshold.unwrap_or(THRESHOLD);
    if !(0.0..=1.0).contains(&threshold) {
        return Err(Failure::invalid("The threshold must be from 0 to 1."));
    }
    let current = match &diff.file {
        Some(path) => load(path)?,
        None => imaging::decode(&capture(Action::bare("screenshot")?, client)?)?,
    };
    let ((old_width, old_height), (width, height)) = (baseline.dimensions(), current.dimensions());
    if (old_width, old_height) != (width, height) {
        let message = format!(
            "The baseline is {old_width}x{old_height}, and the current picture {width}x{height}."
        );
        return Err(Failure::failed(message)
            .hint("Set the `viewport` to the baseline's size.")
            .reason("dimension_mismatch"));
    }
    let comparison = super::comparison::compare(&baseline, &current, threshold);
    let (changed, total) = (comparison.changed_pixels, u64::from(width) * u64::from(height));
    let percent = 100.0 * changed as f64 / total as f64;
    let regions = || comparison.regions.iter().take(REGIONS_LISTED);
    let mut lines = vec![if changed == 0 {
        "The pictures match.".into()
    } else {
        format!("{changed} pixels differ ({percent:.2}%).")
    }];
    lines.extend(regions().map(|(rect, pixels)| {
        format!("  {}x{} at ({}, {}): {pixels} pixels", rect.width, rect.height, rect.x, rect.y)
    }));
    let mut data = json!({
        "match": changed == 0,
        "differentPixels": changed,
        "totalPixels": total,
        "mismatchPercentage": percent,
    });
    data["regions"] = regions()
        .map(|(rect, pixels)| json!({ "rect": rect, "differentPixels": pixels }))
        .collect();
    if let Some(path) = diff.out.as_deref().map(paths::absolute).transpose()? {
        files::replace_its_like(&path, &imaging::encode(&comparison.marked)?)?;
        lines.push(format!("Saved {}", path.display()));
        data["diffPath"] = json!(path);
    }
    Ok((Output::lines(lines, "").with(data), changed))
}
