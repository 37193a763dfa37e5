//! Makes pictures small enough to send often.

use base64::prelude::*;
use image::codecs::jpeg::JpegEncoder;
use tapdeck_core::feed::Picture;

const QUALITY: u8 = 70;

pub fn shrink(encoded: &[u8], longest_side: u32) -> Option<Picture> {
    let whole = image::load_from_memory(encoded).ok()?;
    let fits = whole.width().max(whole.height()) <= longest_side;
    let small = if fits { whole } else { whole.thumbnail(longest_side, longest_side) }.into_rgb8();
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&small).ok()?;
    Some(BASE64_STANDARD.encode(jpeg).into())
}

pub fn shrink_again(picture: &Picture, longest_side: u32) -> Option<Picture> {
    shrink(&BASE64_STANDARD.decode(&**picture).ok()?, longest_side)
}
