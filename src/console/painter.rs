//! Turns the app's picture into half blocks or terminal graphics, on a thread of its own.

use std::sync::mpsc::{Receiver, Sender, channel};

use base64::prelude::*;
use image::{RgbImage, imageops};
use ratatui::prelude::*;
use ratatui_image::picker::{Picker, ProtocolType};
use ratatui_image::protocol::Protocol;
use ratatui_image::{FontSize, Image, Resize};
use tapdeck_core::feed::Picture;
use tapdeck_panes::{Blocks, WantedPicture};
use tokio::sync::mpsc;

use super::settings::Graphics;
use super::{Console, Message};
use crate::paths;
use tapdeck_session::imaging;

/// For a terminal that does not say how large its cells are.
const USUAL_CELL: (u16, u16) = (10, 20);

/// Over SSH, pictures get this much of the link. The other two estimate what one costs, for each
/// half block.
const SSH_BYTES_PER_MS: usize = 100;
const BLOCK_BYTES_PER_PIXEL: usize = 20;
const GRAPHIC_BYTES_PER_PIXEL: usize = 150;

pub struct Painter {
    orders: Sender<(WantedPicture, Option<Picker>)>,
    picker: Option<Picker>,
    ordered: Option<WantedPicture>,
    graphic: Option<(Rect, Protocol)>,
}

pub fn cell_size() -> (u16, u16) {
    let window = crossterm::terminal::window_size()
        .ok()
        .filter(|window| window.columns > 0 && window.rows > 0);
    window
        .map(|window| (window.width / window.columns, window.height / window.rows))
        .filter(|&(width, height)| width > 0 && height > 0)
        .unwrap_or(USUAL_CELL)
}

pub fn picker_for(graphics: Graphics) -> Option<Picker> {
    let protocol = match graphics {
        Graphics::Kitty => ProtocolType::Kitty,
        Graphics::Iterm2 => ProtocolType::Iterm2,
        Graphics::Sixel => ProtocolType::Sixel,
        _ => return None,
    };
    let (width, height) = cell_size();
    #[expect(
        deprecated,
        reason = "its successor asks the terminal, and waits two seconds for one that is silent"
    )]
    let mut picker = Picker::from_fontsize(FontSize::new(width, height));
    picker.set_protocol_type(protocol);
    Some(picker)
}

/// `mark` may draw on the picture once it has its final size.
pub fn graphic_of(
    picker: &Picker,
    image: &RgbImage,
    area: Rect,
    mark: impl FnOnce(RgbImage) -> RgbImage,
) -> Option<Protocol> {
    let FontSize { width, height } = picker.font_size();
    let (width, height) =
        (u32::from(area.width) * u32::from(width), u32::from(area.height) * u32::from(height));
    let fitted = imageops::resize(image, width, height, imageops::FilterType::Triangle);
    picker.new_protocol(mark(fitted).into(), area.as_size(), Resize::Fit(None)).ok()
}

/// The terminal's nearest colour to a pixel's.
pub fn palette() -> impl Fn(&image::Rgb<u8>) -> Color + Copy {
    let has_true_colour =
        paths::variable("COLORTERM").is_some_and(|depth| depth == "truecolor" || depth == "24bit");
    move |&image::Rgb([r, g, b])| {
        if has_true_colour {
            Color::Rgb(r, g, b)
        } else {
            Color::Indexed(nearest_of_256([r, g, b]))
        }
    }
}

impl Painter {
    pub fn start(messages: mpsc::Sender<Message>) -> Self {
        let (orders, ordered) = channel();
        std::thread::spawn(move || work(&ordered, &messages));
        Self { orders, picker: None, ordered: None, graphic: None }
    }

    pub fn use_graphics(&mut self, graphics: Graphics) {
        (self.ordered, self.graphic, self.picker) = (None, None, picker_for(graphics));
    }

    pub fn cell_shape(&self) -> f32 {
        let (width, height) = cell_size();
        f32::from(height) / f32::from(width)
    }

    /// Orders the picture if it is a new one, and draws the latest graphic unless something lies
    /// over it.
    pub fn paint(
        &mut self,
        wanted_picture: Option<WantedPicture>,
        is_covered: bool,
        buffer: &mut Buffer,
    ) {
        let Some(wanted_picture) = wanted_picture else { return };
        if let Some((area, graphic)) =
            self.graphic.as_ref().filter(|(area, _)| *area == wanted_picture.area && !is_covered)
        {
            Image::new(graphic).render(*area, buffer);
        }
        if self.ordered.as_ref() != Some(&wanted_picture) {
            let _ = self.orders.send((wanted_picture.clone(), self.picker.clone()));
            self.ordered = Some(wanted_picture);
        }
    }
}

/// Paints only the newest order, and decodes each picture once.
fn work(orders: &Receiver<(WantedPicture, Option<Picker>)>, messages: &mpsc::Sender<Message>) {
    let colour = palette();
    let mut decoded: Option<(Picture, RgbImage)> = None;
    let (mut shrunk, mut shown) = (RgbImage::default(), Vec::new());
    let is_over_ssh = paths::variable("SSH_TTY").is_some();
    while let Ok(first) = orders.recv() {
        let (wanted_picture, picker) = orders.try_iter().last().unwrap_or(first);
        if decoded.as_ref().is_none_or(|(picture, _)| *picture != wanted_picture.picture) {
            let bytes = BASE64_STANDARD.decode(&*wanted_picture.picture).unwrap_or_default();
            (decoded, shrunk) = (
                imaging::decode(&bytes).ok().map(|image| (wanted_picture.picture.clone(), image)),
                RgbImage::default(),
            );
        }
        let Some((_, image)) = &decoded else { continue };
        let (columns, rows) =
            (u32::from(wanted_picture.area.width), u32::from(wanted_picture.area.height));
        if shrunk.dimensions() != (columns, 2 * rows) {
            shrunk = imageops::thumbnail(image, columns, 2 * rows);
        }
        let blocks = Blocks {
            width: wanted_picture.area.width,
            pixels: outlined(shrunk.clone(), &wanted_picture, 1.0).pixels().map(colour).collect(),
        };
        let graphic = picker.and_then(|picker| {
            graphic_of(&picker, image, wanted_picture.area, |fitted| {
                outlined(fitted, &wanted_picture, 2.0)
            })
        });
        // What a frame sends cannot be taken back, so text would wait behind it in ssh's buffers.
        let changed = blocks.pixels.iter().zip(&shown).filter(|(new, old)| new != old).count()
            + blocks.pixels.len().saturating_sub(shown.len());
        let bytes = if graphic.is_some() {
            blocks.pixels.len() * GRAPHIC_BYTES_PER_PIXEL
        } else {
            changed * BLOCK_BYTES_PER_PIXEL
        };
        shown.clone_from(&blocks.pixels);
        let show = move |console: &mut Console| {
            console.deck.set_blocks(blocks);
            console.painter.graphic = graphic.map(|graphic| (wanted_picture.area, graphic));
        };
        if messages.blocking_send(Message::Done(Box::new(show))).is_err() {
            return;
        }
        if is_over_ssh {
            std::thread::sleep(std::time::Duration::from_millis((bytes / SSH_BYTES_PER_MS) as u64));
        }
    }
}

/// The line runs just outside the node, so that it hides none of a small one.
fn outlined(mut image: RgbImage, wanted_picture: &WantedPicture, thickness: f32) -> RgbImage {
    if let Some(shares) = wanted_picture.outline {
        let (bounds, rect) = (
            tapdeck_core::geometry::Rect::new(
                0.0,
                0.0,
                image.width() as f32,
                image.height() as f32,
            ),
            shares.scale(image.width() as f32, image.height() as f32),
        );
        let around = tapdeck_core::geometry::Rect::new(
            rect.x - thickness,
            rect.y - thickness,
            rect.width + 2.0 * thickness,
            rect.height + 2.0 * thickness,
        );
        imaging::outline(&mut image, around.intersection(bounds), thickness);
    }
    image
}

/// The nearer of the palette's colour cube and its ramp of greys.
fn nearest_of_256(colour: [u8; 3]) -> u8 {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let distance = |other: [u8; 3]| {
        colour.into_iter().zip(other).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>()
    };
    let steps = colour
        .map(|channel| (0..6).min_by_key(|&step| LEVELS[step].abs_diff(channel)).unwrap_or(0));
    let grey =
        ((colour.into_iter().map(u32::from).sum::<u32>() / 3).saturating_sub(3) / 10).min(23) as u8;
    if distance([8 + 10 * grey; 3]) < distance(steps.map(|step| LEVELS[step])) {
        232 + grey
    } else {
        16 + (36 * steps[0] + 6 * steps[1] + steps[2]) as u8
    }
}
