//! Prints one picture among a shell's lines, drawn as the Screen pane would draw it.

use std::io::{IsTerminal, Write};

use crossterm::style::{Colors, Print, ResetColor, SetColors};
use crossterm::{cursor, queue};
use image::{RgbImage, imageops};
use ratatui::backend::IntoCrossterm;
use ratatui::prelude::*;
use ratatui_image::Image;
use tapdeck_core::failure::{Failure, Result};

use super::painter::{self, cell_size};
use super::settings::Configuration;

const USUAL_TERMINAL: (u16, u16) = (80, 24);

pub fn print(image: &RgbImage) -> Result<()> {
    let graphics = Configuration::current()?.graphics();
    let picker = painter::picker_for(graphics).filter(|_| std::io::stdout().is_terminal());
    let area = fitted(image);
    let printed = match picker
        .and_then(|picker| painter::graphic_of(&picker, image, area, |image| image))
    {
        Some(graphic) => {
            let mut buffer = Buffer::empty(area);
            Image::new(&graphic).render(area, &mut buffer);
            print_graphic(&buffer)
        }
        None => {
            print_blocks(&imageops::thumbnail(image, area.width.into(), 2 * u32::from(area.height)))
        }
    };
    printed.map_err(|error| Failure::unexpected(format!("The picture cannot be shown: {error}.")))
}

/// As large as the terminal allows, with a line left for the prompt.
fn fitted(image: &RgbImage) -> Rect {
    let ((columns, rows), cell) =
        (crossterm::terminal::size().unwrap_or(USUAL_TERMINAL), cell_size());
    let (width, height) =
        (image.width() as f32 / f32::from(cell.0), image.height() as f32 / f32::from(cell.1));
    let scale = (f32::from(columns) / width).min(f32::from(rows.saturating_sub(1)) / height);
    Rect::new(0, 0, (width * scale).max(1.0) as u16, (height * scale).max(1.0) as u16)
}

fn print_blocks(shrunk: &RgbImage) -> std::io::Result<()> {
    let (mut out, colour) = (std::io::stdout().lock(), painter::palette());
    for y in (0..shrunk.height()).step_by(2) {
        for x in 0..shrunk.width() {
            let [upper, lower] = [y, y + 1].map(|y| colour(&shrunk[(x, y)]).into_crossterm());
            queue!(out, SetColors(Colors::new(upper, lower)), Print("▀"))?;
        }
        queue!(out, ResetColor, Print("\n"))?;
    }
    out.flush()
}

/// Terminals leave the cursor in different places after a graphic, so room is made first and each
/// row is returned to.
fn print_graphic(buffer: &Buffer) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    queue!(out, Print("\n".repeat(buffer.area.height.into())), cursor::MoveUp(buffer.area.height))?;
    for row in buffer.content.chunks(buffer.area.width.into()) {
        queue!(out, cursor::SavePosition)?;
        for cell in row.iter().filter(|cell| cell.symbol() != " ") {
            queue!(
                out,
                SetColors(Colors::new(cell.fg.into_crossterm(), cell.bg.into_crossterm())),
                Print(cell.symbol())
            )?;
        }
        queue!(out, ResetColor, cursor::RestorePosition, Print("\n"))?;
    }
    out.flush()
}
