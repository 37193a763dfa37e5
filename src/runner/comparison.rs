//! Finds where two pictures differ.

use image::RgbImage;
use tapdeck_core::geometry::Rect;
use tapdeck_session::imaging::MARK;

/// Changed pixels are gathered into regions on a grid this fine.
const CELL: u32 = 16;

pub struct Comparison {
    pub changed_pixels: u64,
    /// With the number of changed pixels in each, the largest first.
    pub regions: Vec<(Rect, u64)>,
    /// The current picture, faded, with the changes marked.
    pub marked: RgbImage,
}

/// The pictures must be of one size. `threshold` is the share of the largest colour distance to
/// ignore.
pub fn compare(baseline: &RgbImage, current: &RgbImage, threshold: f32) -> Comparison {
    let mut marked = current.clone();
    let mut cells: std::collections::BTreeMap<(u32, u32), (Rect, u64)> = Default::default();
    for ((x, y, pixel), old) in marked.enumerate_pixels_mut().zip(baseline.pixels()) {
        let distance: f32 = pixel
            .0
            .iter()
            .zip(old.0)
            .map(|(&new, old)| (f32::from(new) - f32::from(old)).powi(2))
            .sum();
        if distance <= 3.0 * (255.0 * threshold).powi(2) {
            pixel.0 = pixel.0.map(|channel| 170 + channel / 3);
            continue;
        }
        *pixel = MARK;
        let dot = Rect::new(x as f32, y as f32, 1.0, 1.0);
        let (bounds, count) = cells.entry((x / CELL, y / CELL)).or_insert((dot, 0));
        (*bounds, *count) = (bounds.union(dot), *count + 1);
    }
    let mut regions = Vec::new();
    while let Some((first, (mut bounds, mut count))) = cells.pop_first() {
        let mut edge = vec![first];
        while let Some((column, row)) = edge.pop() {
            for neighbour in (column.saturating_sub(1)..=column + 1)
                .flat_map(|x| (row.saturating_sub(1)..=row + 1).map(move |y| (x, y)))
            {
                if let Some((more, pixels)) = cells.remove(&neighbour) {
                    (bounds, count) = (bounds.union(more), count + pixels);
                    edge.push(neighbour);
                }
            }
        }
        regions.push((bounds, count));
    }
    regions.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    Comparison { changed_pixels: regions.iter().map(|(_, count)| count).sum(), regions, marked }
}
