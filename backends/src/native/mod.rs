//! Devices that can only be dumped and touched. A [`Driver`] does just that, and [`Native`] makes
//! a backend of it: it keeps elements' identities, works out what lies at a point, and guards the keyboard.

pub mod arguments;
pub mod builds;
mod camera;
pub mod checkup;
mod input;
pub mod labels;
pub mod meter;
mod overlays;
mod sight;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::gesture::Pose;
use tapdeck_core::tree::{Key, Node, Screen, Tree};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::sight::Eyes;
use crate::{Answer, Approach, Backend, Button, Device, Input, Placement, Receipt, Scrutiny, Sensing, SharedSink};

#[async_trait]
pub trait Driver: Send + Sync {
    fn device(&self) -> Device;

    fn lacks(&self, command: &str) -> Option<&'static str>;

    fn sensing(&self) -> Sensing {
        Sensing::Polled
    }

    /// The app that the session is about, if it is about one.
    fn app(&self) -> Option<String>;

    async fn dump(&self) -> Result<Dump>;

    async fn tap(&self, tap: Tap<'_>) -> Result<()>;

    async fn stroke(&self, poses: &[Pose]) -> Result<()>;

    /// Scrolls without a finger, and says whether it could.
    async fn turn_wheel(&self, _by: Point) -> Result<bool> {
        Ok(false)
    }

    /// Replaces a field's text in one go, and says whether it could. If not, nothing was sent.
    async fn fill(&self, _field: &Node, _at: Point, _text: &str) -> Result<bool> {
        Ok(false)
    }

    /// Empties the field that has the focus.
    async fn clear(&self, field: &Node) -> Result<()>;

    /// Refuses text that [`Self::type_text`] could not deliver exactly.
    fn check_text(&self, _text: &str) -> Result<()> {
        Ok(())
    }

    async fn type_text(&self, text: &str) -> Result<()>;

    /// Types into a field that has the focus and is empty.
    async fn type_afresh(&self, text: &str) -> Result<()> {
        self.type_text(text).await
    }

    /// `name` is spelled as [`tapdeck_core::keys::canonical`] has it.
    async fn key(&self, name: &str) -> Result<()>;

    async fn perform(&self, action: &Action) -> Result<Answer>;

    /// A PNG.
    async fn screenshot(&self) -> Result<Vec<u8>>;

    async fn sample(&self) -> Result<()>;

    fn is_lost(&self) -> bool {
        false
    }

    /// It fails only if something is left that the user must end.
    async fn close(&self) -> Result<()>;
}

/// One reading of the screen.
#[derive(Debug, Default)]
pub struct Dump {
    pub screen: Screen,
    /// In document order, from depth 1, without keys.
    pub nodes: Vec<Node>,
    /// For each node, where it is drawn among its siblings. Where that is equal or unknown, the later is on top.
    pub layers: Vec<i32>,
    pub keyboard: Option<Rect>,
    /// The app in front, unless that is a dialog of the system.
    pub front: Option<String>,
    pub dialog: Option<Dialog>,
    /// The device waited for the screen to stand still.
    pub at_rest: bool,
}

#[derive(Clone, Copy)]
pub struct Tap<'a> {
    pub at: Point,
    pub target: Option<&'a Node>,
    pub button: Button,
    pub double: bool,
    pub hold: Duration,
}

impl Tap<'_> {
    pub fn at(at: Point) -> Self {
        Self { at, target: None, button: Button::Primary, double: false, hold: Duration::ZERO }
    }

    /// For a touch screen, on which a long press stands for the other buttons.
    pub fn poses(&self) -> [Pose; 2] {
        const SHORTEST_MS: u64 = 50;
        const LONG_MS: u64 = 800;
        let shortest = if self.button == Button::Primary { SHORTEST_MS } else { LONG_MS };
        [0, shortest.max(self.hold.as_millis() as u64)].map(|at_ms| Pose { at_ms, fingers: vec![self.at] })
    }
}

pub struct Native {
    driver: Arc<dyn Driver>,
    eyes: Arc<Eyes>,
    /// The number of the sight that the last look returned.
    shown: Mutex<u64>,
    filming: watch::Sender<bool>,
    closed: CancellationToken,
}

impl Native {
    pub fn over(driver: Arc<dyn Driver>, sink: SharedSink) -> Arc<Self> {
        let eyes = Arc::new(Eyes::new(driver.clone(), sink.clone()));
        let (filming, closed) = (watch::Sender::default(), CancellationToken::new());
        let camera = camera::run(driver.clone(), sink, filming.subscribe(), eyes.touches.subscribe());
        tokio::spawn(closed.clone().run_until_cancelled_owned(camera));
        Arc::new(Self { driver, eyes, shown: Mutex::default(), filming, closed })
    }
}

#[async_trait]
impl Backend for Native {
    fn device(&self) -> Device {
        self.driver.device()
    }

    fn lacks(&self, command: &str) -> Option<&'static str> {
        match command {
            "tabs" | "cookies" | "storage" | "upload" | "select" => Some("it is for pages in tapdeck's own browser"),
            _ => self.driver.lacks(command),
        }
    }

    fn sensing(&self) -> Sensing {
        self.driver.sensing()
    }

    fn obstruction(&self) -> Option<Failure> {
        let (app, sight) = (self.driver.app()?, self.eyes.last());
        let front = sight.front.as_ref().filter(|&front| *front != app)?;
        let failure = Failure::failed(format!("{front} is in front of {app}."))
            .hint(format!("`open {app}` brings yours back, and `open {front}` goes on in the other."));
        Some(failure.reason("other_app_in_front"))
    }

    async fn look(&self, _: Scrutiny) -> Result<Option<Tree>> {
        let sight = self.eyes.recent().await?;
        let is_new = std::mem::replace(&mut *self.shown.lock(), sight.number) != sight.number;
        Ok(is_new.then(|| Tree::clone(&sight.tree)))
    }

    async fn locate(&self, key: Key, approach: Approach) -> Result<Option<Placement>> {
        if approach.reveal.is_some() {
            self.reveal(key).await?;
        }
        self.eyes.place(key, approach.prove_rest).await
    }

    async fn hit(&self, points: &[Point]) -> Result<Vec<Vec<Key>>> {
        let sight = self.eyes.last();
        Ok(points.iter().map(|&point| sight.reached_at(point).map(|at| sight.tree[at].key).collect()).collect())
    }

    async fn send(&self, input: Input<'_>) -> Result<Receipt> {
        self.deliver(input).await
    }

    async fn perform(&self, action: &Action) -> Result<Answer> {
        match (action.name(), action.verb()) {
            ("alert", _) => self.answer_dialog(action).await,
            ("react-native", "dismiss-overlay") => self.dismiss_overlay().await,
            _ if action.effect() == Effect::Acts => self.eyes.touching(self.driver.perform(action)).await,
            _ => self.driver.perform(action).await,
        }
    }

    async fn screenshot(&self, _: bool) -> Result<Vec<u8>> {
        self.driver.screenshot().await
    }

    async fn stream_pictures(&self, wanted: bool) -> Result<()> {
        self.filming.send_replace(wanted);
        Ok(())
    }

    async fn sample(&self) -> Result<()> {
        self.driver.sample().await
    }

    fn dialog(&self) -> Option<Dialog> {
        self.eyes.last().dialog.clone()
    }

    fn is_lost(&self) -> bool {
        self.driver.is_lost()
    }

    async fn close(&self) -> Result<()> {
        self.closed.cancel();
        self.driver.close().await
    }
}

/// Asks until the answer is yes, and says whether that was in time.
pub async fn within<F: Future<Output = Result<bool>>>(limit: Duration, mut holds: impl FnMut() -> F) -> Result<bool> {
    let deadline = tokio::time::Instant::now() + limit;
    while !holds().await? {
        if tokio::time::Instant::now() >= deadline {
            return Ok(false);
        }
        tokio::time::sleep((limit / 40).min(Duration::from_millis(250))).await;
    }
    Ok(true)
}

pub fn phones_lack(command: &str) -> Option<&'static str> {
    match command {
        "hover" => Some("a touch screen has no pointer"),
        "viewport" => Some("its screen has one size"),
        "audio" | "trace" | "debug" | "artifacts" | "runtime" => {
            Some("only agent-device has it; open with --via agent-device")
        }
        _ => None,
    }
}

/// For `hardware-button` and `tv-remote`.
pub fn holds_button(action: &Action) -> bool {
    action.verb() == "longpress" || action.number("duration-ms") > 0.0
}

pub fn cannot(device: &str, what: &str) -> Failure {
    crate::unsent(Failure::unsupported(format!("{device} cannot {what}.")))
}
