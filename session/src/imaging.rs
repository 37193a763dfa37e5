//! Cropping, scaling and labelling pictures.

use std::io::Cursor;

use font8x8::legacy::BASIC_LEGACY;
use image::{ImageFormat, ImageReader, Rgb, RgbImage, imageops};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Rect;

pub const MARK: Rgb<u8> = Rgb([230, 0, 126]);
const GLYPH: u32 = 8;

/// Rectangles are in logical pixels.
#[derive(Default)]
pub struct Retouch {
    pub crop: Option<Rect>,
    pub labels: Vec<(String, Rect)>,
    pub scale: f32,
    /// The picture's width in logical pixels, if that may differ from its own.
    pub logical_width: Option<f32>,
}

fn unreadable(error: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("The picture cannot be read: {error}"))
        .hint("It must be a PNG or a JPEG.")
}

pub fn decode(bytes: &[u8]) -> Result<RgbImage> {
    image::load_from_memory(bytes).map(|picture| picture.into_rgb8()).map_err(unreadable)
}

pub fn encode(picture: &RgbImage) -> Result<Vec<u8>> {
    let mut png = Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).map_err(unreadable)?;
    Ok(png.into_inner())
}

/// Returns the PNG and its size.
pub fn retouch(png: Vec<u8>, retouch: &Retouch) -> Result<(Vec<u8>, (u32, u32))> {
    if retouch.crop.is_none() && retouch.labels.is_empty() && retouch.scale == 1.0 {
        let size = ImageReader::with_format(Cursor::new(&png), ImageFormat::Png)
            .into_dimensions()
            .map_err(unreadable)?;
        return Ok((png, size));
    }
    let whole = decode(&png)?;
    let density = retouch.logical_width.map_or(1.0, |logical| whole.width() as f32 / logical);
    let bounds = Rect::new(0.0, 0.0, whole.width() as f32, whole.height() as f32);
    let kept =
        retouch.crop.map_or(bounds, |crop| crop.scale(density, density).intersection(bounds));
    if kept.width < 1.0 || kept.height < 1.0 {
        return Err(Failure::failed("The element to crop on is not in the picture.")
            .hint("Scroll to it first."));
    }
    let [x, y, width, height] =
        [kept.x, kept.y, kept.width, kept.height].map(|length| length.round() as u32);
    let mut picture = imageops::crop_imm(&whole, x, y, width, height).to_image();
    if retouch.scale < 1.0 {
        let [width, height] =
            [width, height].map(|side| (side as f32 * retouch.scale).round().max(1.0) as u32);
        picture = imageops::thumbnail(&picture, width, height);
    }
    for (text, rect) in &retouch.labels {
        let rect = rect
            .scale(density, density)
            .offset(-kept.x, -kept.y)
            .scale(retouch.scale, retouch.scale);
        outline(&mut picture, rect, 1.0);
        label(&mut picture, text, rect);
    }
    Ok((encode(&picture)?, picture.dimensions()))
}

fn fill(picture: &mut RgbImage, rect: Rect, colour: Rgb<u8>) {
    let rect =
        rect.intersection(Rect::new(0.0, 0.0, picture.width() as f32, picture.height() as f32));
    for y in rect.y.round() as u32..(rect.bottom().round() as u32).min(picture.height()) {
        for x in rect.x.round() as u32..(rect.right().round() as u32).min(picture.width()) {
            picture.put_pixel(x, y, colour);
        }
    }
}

pub fn outline(picture: &mut RgbImage, rect: Rect, thickness: f32) {
    let Rect { x, y, width, height } = rect;
    let edges = [
        (x, y, width, thickness),
        (x, rect.bottom() - thickness, width, thickness),
        (x, y, thickness, height),
        (rect.right() - thickness, y, thickness, height),
    ];
    for (x, y, width, height) in edges {
        fill(picture, Rect::new(x, y, width, height), MARK);
    }
}

fn label(picture: &mut RgbImage, text: &str, on: Rect) {
    let tag = Rect::new(
        on.x.round(),
        (on.y.round() - 10.0).max(0.0),
        (text.len() as u32 * GLYPH + 2) as f32,
        10.0,
    );
    fill(picture, tag, MARK);
    for (place, letter) in (0..).zip(text.bytes().filter(u8::is_ascii)) {
        for (row, bits) in (0..).zip(BASIC_LEGACY[usize::from(letter)]) {
            for column in (0..GLYPH).filter(|column| bits >> column & 1 == 1) {
                let dot = Rect::new(
                    tag.x + (1 + place * GLYPH + column) as f32,
                    tag.y + (1 + row) as f32,
                    1.0,
                    1.0,
                );
                fill(picture, dot, Rgb([255; 3]));
            }
        }
    }
}
