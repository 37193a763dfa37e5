//! Stands between the browser and an app, to make its server slow or to refuse one write.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

const REFUSAL: &[u8] = b"HTTP/1.1 500 Refused\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

#[derive(Clone, Default)]
pub struct Proxy {
    pub port: u16,
    /// Added to all that the server sends.
    pub delay_ms: Arc<AtomicU64>,
    refused: Arc<Mutex<Option<String>>>,
    has_refused: Arc<AtomicBool>,
}

impl Proxy {
    pub fn before(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), ..Self::default() };
        let own = proxy.clone();
        std::thread::spawn(move || {
            for browser in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                let _ = (browser.set_nodelay(true), server.set_nodelay(true));
                let (up, down) = (own.clone(), own.clone());
                let (to_browser, from_server) =
                    (browser.try_clone().unwrap(), server.try_clone().unwrap());
                std::thread::spawn(move || up.pass_up(browser, server));
                std::thread::spawn(move || down.pass_down(from_server, to_browser));
            }
        });
        proxy
    }

    /// A write with this text gets a 500, and a socket's message with it is lost.
    pub fn refuse(&self, text: Option<&str>) {
        *self.refused.lock().unwrap() = text.map(String::from);
        self.has_refused.store(false, Relaxed);
    }

    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Relaxed)
    }

    fn refuses(&self, bytes: &[u8]) -> bool {
        let refused = self.refused.lock().unwrap();
        let has_it =
            refused.as_ref().is_some_and(|text| String::from_utf8_lossy(bytes).contains(text));
        self.has_refused.fetch_or(has_it, Relaxed);
        has_it
    }

    fn pass_up(&self, mut browser: TcpStream, mut server: TcpStream) -> std::io::Result<()> {
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = browser.read(&mut buffer)? {
            let (bytes, text) = (&buffer[..length], String::from_utf8_lossy(&buffer[..length]));
            if text.starts_with("GET ") && text.contains("Upgrade: websocket") {
                // Compressed messages could not be read.
                server
                    .write_all(text.replace("Sec-WebSocket-Extensions", "X-Unasked").as_bytes())?;
                let _ = self.pass_frames(&mut browser, &mut server);
                break;
            } else if !text.starts_with("GET ") && self.refuses(bytes) {
                browser.write_all(REFUSAL)?;
                break;
            }
            server.write_all(bytes)?;
        }
        server.shutdown(Shutdown::Both)
    }

    fn pass_frames(&self, browser: &mut TcpStream, server: &mut TcpStream) -> std::io::Result<()> {
        let mut take = |length: usize| {
            let mut bytes = vec![0; length];
            browser.read_exact(&mut bytes).map(|()| bytes)
        };
        loop {
            let head = take(2)?;
            let short = usize::from(head[1] & 0x7f);
            let long = take(if short < 126 {
                0
            } else if short == 126 {
                2
            } else {
                8
            })?;
            let length =
                long.iter().map(|&byte| usize::from(byte)).reduce(|all, byte| all << 8 | byte);
            let (mask, payload) = (take(4)?, take(length.unwrap_or(short))?);
            let plain: Vec<u8> =
                payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
            if !self.refuses(&plain) {
                server.write_all(&[head, long, mask, payload].concat())?;
            }
        }
    }

    fn pass_down(&self, mut server: TcpStream, mut browser: TcpStream) {
        let (queue, queued) = mpsc::channel::<(Instant, Vec<u8>)>();
        std::thread::spawn(move || {
            for (due, bytes) in queued {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                let _ = browser.write_all(&bytes);
            }
            browser.shutdown(Shutdown::Both)
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            let due = Instant::now() + Duration::from_millis(self.delay_ms.load(Relaxed));
            let _ = queue.send((due, buffer[..length].to_vec()));
        }
    }
}
