//! Taking the terminal and giving it back. Every way out goes through [`restore`].

use std::io::{self, Stdout, Write};
use std::path::Path;

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{
    BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue, terminal};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::process::Signal;

use crate::paths;

/// Buttons and drags, in the form that has no limit on columns. Bare movement would only cost bytes
/// over SSH.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

pub struct Screen {
    out: io::BufWriter<Stdout>,
    /// What the terminal shows now.
    shown: Buffer,
    pub has_mouse: bool,
}

fn restore() {
    let _ = execute!(
        io::stdout(),
        crossterm::style::Print(MOUSE_OFF),
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

impl Screen {
    pub fn enter(mouse: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // A panic on another thread would leave the console drawing on a terminal that it has
            // given back.
            std::process::exit(101);
        }));
        let mut screen = Self {
            out: io::BufWriter::with_capacity(1 << 18, io::stdout()),
            shown: Buffer::default(),
            has_mouse: mouse,
        };
        screen.take()?;
        Ok(screen)
    }

    fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        queue!(self.out, EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)?;
        self.forget();
        self.capture_mouse(self.has_mouse)
    }

    pub fn capture_mouse(&mut self, wanted: bool) -> io::Result<()> {
        self.has_mouse = wanted;
        self.send(if wanted { MOUSE_ON } else { MOUSE_OFF })
    }

    pub fn send(&mut self, sequence: impl std::fmt::Display) -> io::Result<()> {
        write!(self.out, "{sequence}")?;
        self.out.flush()
    }

    /// Makes the next frame repaint everything.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Sends only the cells that changed, so a frame that changes nothing writes nothing.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let (width, height) = terminal::size()?;
        let mut next = Buffer::empty(Rect::new(0, 0, width, height));
        paint(&mut next);
        if next == self.shown {
            return Ok(());
        }
        queue!(self.out, BeginSynchronizedUpdate)?;
        if next.area != self.shown.area {
            queue!(self.out, terminal::Clear(terminal::ClearType::All))?;
            self.shown = Buffer::empty(next.area);
        }
        CrosstermBackend::new(&mut self.out).draw(self.shown.diff(&next).into_iter())?;
        self.shown = next;
        execute!(self.out, EndSynchronizedUpdate)
    }

    /// Returns once the shell has brought us back.
    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        rustix::process::kill_current_process_group(Signal::TSTP)?;
        self.take()
    }

    /// Returns whether the editor ran and ended well. Its setting may carry arguments, so a shell
    /// reads it.
    pub fn edit(&mut self, path: &Path) -> io::Result<bool> {
        let editor =
            ["VISUAL", "EDITOR"].into_iter().find_map(paths::variable).unwrap_or("vi".into());
        restore();
        let status = std::process::Command::new("sh")
            .args(["-c", &format!("{editor} \"$1\""), "sh"])
            .arg(path)
            .status();
        self.take()?;
        Ok(status.is_ok_and(|status| status.success()))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}
