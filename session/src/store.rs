//! Holds what the backend reports, and tells watchers that it changed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use tapdeck_core::notes::Sign;
use tapdeck_core::secrets::Scanned;

use parking_lot::{Mutex, MutexGuard, RwLock};
use tapdeck_backends::Sink;
use tapdeck_core::failure::Delivery;
use tapdeck_core::feed::{Picture, Stream};
use tapdeck_core::secrets::{Mask, SHORTEST_TOKEN, SecretKind, Secrets, Token};
use tapdeck_core::streams::{LONGEST_LOG_LINE, Level, LogLine, Request, Sample, Step};
use tapdeck_core::text;
use tapdeck_core::tree::Tree;
use tokio::sync::watch;

use super::history::History;
use super::log_file::LogFile;
use super::wire_file::WireFile;

pub struct Store {
    history: Mutex<History>,
    /// The history holds raw values. They are masked with these on their way to a client or a
    /// file.
    pub secrets: RwLock<Secrets>,
    pub log_file: Mutex<LogFile>,
    pub wire: WireFile,
    pub sourceless: Mutex<BTreeMap<Stream, String>>,
    /// Something that a watcher shows has changed.
    pub changed: watch::Sender<()>,
    /// The screen may have changed.
    pub stirred: watch::Sender<()>,
}

impl Store {
    pub fn new(log_path: PathBuf) -> Self {
        Self {
            history: Mutex::default(),
            secrets: RwLock::default(),
            sourceless: Mutex::default(),
            wire: WireFile::default(),
            log_file: Mutex::new(LogFile::new(log_path)),
            changed: watch::Sender::default(),
            stirred: watch::Sender::default(),
        }
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    pub fn tree(&self) -> Arc<Tree> {
        self.history().tree.clone()
    }

    pub fn change<R>(&self, change: impl FnOnce(&mut History) -> R) -> R {
        let result = change(&mut self.history());
        self.announce();
        result
    }

    pub fn announce(&self) {
        self.changed.send_replace(());
    }

    pub fn why_no(&self, stream: Stream, otherwise: &str) -> String {
        self.sourceless.lock().get(&stream).map_or(otherwise, String::as_str).into()
    }

    /// Whatever a password field holds is a secret, whoever has put it there.
    pub fn mask_passwords_in(&self, tree: &Tree) {
        for password in tree.passwords() {
            if !self.secrets.read().covers(&password) {
                let was_shown = self.has_shown(&password);
                self.secrets.write().learn_unnamed(&password, was_shown);
            }
        }
        let fields = tree
            .nodes()
            .iter()
            .filter(|node| node.value.len() >= SHORTEST_TOKEN && node.holds_value());
        let keys = fields.filter(|field| field.secret_kind() == Some(SecretKind::Token));
        self.learn(keys.map(|field| Token::named(&field.label, &field.value)).collect());
    }

    /// Gives the secret's variable.
    pub fn learn_secret(&self, wanted_name: &str, value: &str) -> String {
        let is_known = self.secrets.read().name_of(value).is_some();
        let was_shown = !is_known && self.has_shown(value);
        self.secrets.write().learn(wanted_name, value, was_shown)
    }

    /// Whether the app has used this word on any screen that is still remembered.
    pub fn has_shown(&self, word: &str) -> bool {
        let mut trees: Vec<_> = {
            let history = self.history();
            history
                .moments
                .iter()
                .map(|moment| &moment.tree)
                .chain([&history.tree])
                .cloned()
                .collect()
        };
        trees.dedup_by(|one, other| Arc::ptr_eq(one, other));
        trees.iter().rev().any(|tree| tree.says(word))
    }

    fn learn(&self, tokens: Vec<Token>) {
        if !tokens.is_empty() {
            self.secrets.write().learn_tokens(tokens);
        }
    }

    /// Also masks in the earlier lines whatever has become a secret since.
    pub fn flush_log(&self) {
        let secrets = self.secrets.read();
        let mut file = self.log_file.lock();
        file.mask_anew(&secrets);
        file.flush();
    }

    pub fn flush_wire_log(&self) {
        self.wire.flush(&self.secrets.read());
    }

    pub fn masked<T: Mask>(&self, value: T) -> T {
        self.secrets.read().masked(value)
    }
}

impl Sink for Store {
    fn log(&self, mut line: LogLine) {
        for part in [&mut line.text, &mut line.detail] {
            if let std::borrow::Cow::Owned(cleaned) = text::clean(part) {
                *part = cleaned;
            }
            if line.level != Level::Mark {
                self.secrets.read().hide_beginnings(part);
            }
            if part.len() > LONGEST_LOG_LINE {
                // Cutting first could leave half a secret, which no mask would match.
                part.mask(&self.secrets.read());
                text::cut(part, LONGEST_LOG_LINE);
                part.shrink_to_fit();
            }
        }
        let masked = self.masked(line.clone());
        self.log_file.lock().write(&masked);
        self.change(|history| history.log(line));
    }

    fn request(&self, request: Request) -> u64 {
        self.learn(Scanned::default().new_tokens_in(&request));
        self.change(|history| history.begin_request(request))
    }

    fn amend_request(&self, number: u64, amend: &mut dyn FnMut(&mut Request)) {
        let mut tokens = Vec::new();
        self.history().amend_request(number, &mut |request| {
            let scanned = Scanned::of(request);
            amend(request);
            tokens = scanned.new_tokens_in(request);
        });
        self.learn(tokens);
        self.announce();
    }

    fn samples(&self, samples: &[Sample]) {
        self.change(|history| {
            for &sample in samples.iter() {
                history.sample(sample);
            }
        });
    }

    fn picture(&self, picture: Picture) {
        self.change(|history| history.show(picture));
    }

    fn sign(&self, sign: Sign) {
        self.change(|history| history.sign(sign));
    }

    fn explain(&self, stream: Stream, reason: &str) {
        let mut sourceless = self.sourceless.lock();
        let earlier = if reason.is_empty() {
            sourceless.remove(&stream)
        } else {
            sourceless.insert(stream, reason.into())
        };
        if earlier.unwrap_or_default() != reason {
            self.announce();
        }
    }

    fn foreign_step(&self, by: &str, line: &str, failure: Option<&str>) {
        let delivery = Some(if failure.is_some() { Delivery::MaybeSent } else { Delivery::Sent });
        let step = Step {
            by: by.into(),
            line: line.into(),
            failure: failure.map(String::from),
            delivery,
            duration_ms: Some(0),
            ..Step::default()
        };
        let number = self.change(|history| history.begin_step(step, true));
        self.log(LogLine::new(
            tapdeck_backends::now(),
            Level::Mark,
            format!("{number} {by} {line}"),
        ));
    }

    fn conceal(&self, text: &str) -> String {
        self.masked(text.to_owned())
    }

    fn stirred(&self) {
        self.stirred.send_replace(());
    }
}
