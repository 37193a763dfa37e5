//! The console in a pseudo-terminal, with a screen that tests can read.

use std::io::{Read, Write};
use std::sync::{Arc, Condvar, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{BINARY, PATIENCE, User, words};

struct Seen {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    pty: Box<dyn MasterPty + Send>,
    input: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<(Mutex<Seen>, Condvar)>,
}

impl Terminal {
    pub fn open(user: &User, line: &str) -> Self {
        Self::run(user, BINARY, &words(line), (150, 44))
    }

    pub fn run(user: &User, program: &str, arguments: &[String], (cols, rows): (u16, u16)) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(user.path(""));
        for inherited in [
            "NO_COLOR",
            "COLORTERM",
            "TERM_PROGRAM",
            "LC_TERMINAL",
            "TMUX",
            "VISUAL",
            "TAPDECK_SESSION",
        ] {
            command.env_remove(inherited);
        }
        // As over SSH, so that no test touches the clipboard of whoever runs it.
        command.env("SSH_TTY", "test");
        command.env("TERM", "xterm-256color");
        user.environment.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let seen = Arc::new((
            Mutex::new(Seen {
                parser: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
                bytes: Vec::new(),
            }),
            Condvar::new(),
        ));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut seen = shared.0.lock().unwrap();
                seen.parser.process(&buffer[..count]);
                seen.bytes.extend(&buffer[..count]);
                shared.1.notify_all();
            }
        });
        Self { input: pair.master.take_writer().unwrap(), pty: pair.master, child, seen }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.input.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Esc followed at once by a key would read as Alt, so this waits for what Esc does.
    #[track_caller]
    pub fn escape_from(&mut self, text: &str) -> &mut Self {
        self.see(text).send("\x1b").see_gone(text)
    }

    pub fn palette(&mut self, line: &str) -> &mut Self {
        self.send(&format!(":{line}\r"))
    }

    /// Selects the node that a search finds, once it is there.
    #[track_caller]
    pub fn pick(&mut self, shown: &str, query: &str) -> &mut Self {
        self.see(shown).send(&format!("1/{query}\r"))
    }

    pub fn look<T>(&self, read: impl FnOnce(&vt100::Screen) -> T) -> T {
        read(self.seen.0.lock().unwrap().parser.screen())
    }

    pub fn text(&self) -> String {
        self.look(vt100::Screen::contents)
    }

    /// Everything that the program has written.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().bytes).into()
    }

    pub fn bytes_written(&self) -> usize {
        self.seen.0.lock().unwrap().bytes.len()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let (seen, waited) = self
            .seen
            .1
            .wait_timeout_while(self.seen.0.lock().unwrap(), PATIENCE, |seen| {
                !holds(seen.parser.screen())
            })
            .unwrap();
        let screen = seen.parser.screen().contents();
        drop(seen);
        assert!(!waited.timed_out(), "gave up waiting for {what} in:\n{screen}");
        self
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |screen| screen.contents().contains(text))
    }

    #[track_caller]
    pub fn see_gone(&mut self, text: &str) -> &mut Self {
        self.until(&format!("no more {text:?}"), |screen| !screen.contents().contains(text))
    }

    /// The column and row at which some text starts, from 0.
    #[track_caller]
    pub fn locate(&mut self, text: &str) -> (usize, usize) {
        self.see(text);
        let rows: Vec<String> = self.look(|screen| screen.rows(0, screen.size().1.get()).collect());
        rows.iter()
            .enumerate()
            .find_map(|(y, row)| Some((row[..row.find(text)?].chars().count(), y)))
            .unwrap()
    }

    /// `button` is 0 for the left one, and 65 for the wheel turning down.
    pub fn mouse(&mut self, button: u8, (x, y): (usize, usize), down: bool) -> &mut Self {
        self.send(&format!("\x1b[<{button};{};{}{}", x + 1, y + 1, if down { 'M' } else { 'm' }))
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.seen
            .0
            .lock()
            .unwrap()
            .parser
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.pty.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn process(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    /// Waits for the program to end, and returns whether it ended well.
    #[track_caller]
    pub fn ended(&mut self) -> bool {
        super::until_or(|| "the program to end".into(), || self.child.try_wait().unwrap()).success()
    }

    /// Waits until the screen, cursor, mouse, paste and line modes are all as a shell needs them.
    #[track_caller]
    pub fn expect_restored(&mut self) {
        self.until("a restored terminal", |screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        super::until("line mode", || {
            format!("{:?}", self.pty.get_termios().unwrap().local_flags).contains("ICANON")
        });
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            super::signal(self.process(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
