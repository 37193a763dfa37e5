//! Devices that can only be dumped and touched. A [`Driver`] does just that, and [`Native`] makes
//! a backend of it: it keeps elements' identities, works out what lies at a point, and guards the
//! keyboard.

pub mod arguments;
pub mod builds;
mod camera;
pub mod checkup;
mod dumper;
mod input;
pub mod labels;
pub mod meter;
mod overlays;
pub mod reasons;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tapdeck_core::commands::Capability;
use tapdeck_core::commands::acting::Button;
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::gesture::Pose;
use tapdeck_core::platform::Platform;
use tapdeck_core::tree::{Key, Node, Screen, Tree};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::dumper::Dumper;
use crate::{
    Answer, Approach, Backend, Device, DeviceRequest, Framing, Input, Placement, Receipt, Scrutiny,
    Sensing, SharedSink, Support, Traits,
};

#[async_trait]
pub trait Driver: Send + Sync {
    fn device(&self) -> Device;

    /// As [`Backend::supports`].
    fn supports(&self, capability: Capability) -> Support;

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

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer>;

    /// A PNG.
    async fn screenshot(&self) -> Result<Vec<u8>>;

    /// A PNG with iOS's status bar at a fixed time and battery. Other devices give their usual one.
    async fn tidy_screenshot(&self) -> Result<Vec<u8>> {
        match self.device().platform {
            Platform::Ios => Err(cannot("This device", "fix its status bar")),
            _ => self.screenshot().await,
        }
    }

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
    /// For each node, where it is drawn among its siblings. Where that is equal or unknown, the
    /// later is on top.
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
        [0, shortest.max(self.hold.as_millis() as u64)]
            .map(|at_ms| Pose { at_ms, fingers: vec![self.at] })
    }
}

pub struct Native {
    driver: Arc<dyn Driver>,
    dumper: Arc<Dumper>,
    /// The number of the reading that the last look returned.
    shown: Mutex<u64>,
    filming: watch::Sender<bool>,
    closed: CancellationToken,
}

impl Native {
    pub fn over(driver: Arc<dyn Driver>, sink: SharedSink) -> Arc<Self> {
        let dumper = Arc::new(Dumper::new(driver.clone(), sink.clone()));
        let (filming, closed) = (watch::Sender::default(), CancellationToken::new());
        let camera =
            camera::run(driver.clone(), sink, filming.subscribe(), dumper.touches.subscribe());
        tokio::spawn(closed.clone().run_until_cancelled_owned(camera));
        Arc::new(Self { driver, dumper, shown: Mutex::default(), filming, closed })
    }
}

#[async_trait]
impl Backend for Native {
    fn device(&self) -> Device {
        self.driver.device()
    }

    fn supports(&self, capability: Capability) -> Support {
        self.driver.supports(capability)
    }

    fn traits(&self) -> Traits {
        Traits {
            sensing: self.driver.sensing(),
            opens_addresses: false,
            films_itself: true,
            enter_moves_focus: true,
            mistakes_text_for_placeholder: true,
            knows_scrollers: false,
            reports_long_tasks: false,
            holds_fingers: false,
        }
    }

    fn obstruction(&self) -> Option<Failure> {
        let (app, reading) = (self.driver.app()?, self.dumper.last());
        let front = reading.front.as_ref().filter(|&front| *front != app)?;
        let failure = Failure::failed(format!("{front} is in front of {app}.")).hint(format!(
            "`open {app}` brings yours back, and `open {front}` goes on in the other."
        ));
        Some(failure.reason("other_app_in_front"))
    }

    async fn look(&self, _: Scrutiny) -> Result<Option<Tree>> {
        let reading = self.dumper.recent().await?;
        let is_new = std::mem::replace(&mut *self.shown.lock(), reading.number) != reading.number;
        Ok(is_new.then(|| Tree::clone(&reading.tree)))
    }

    async fn locate(&self, key: Key, approach: Approach) -> Result<Option<Placement>> {
        if approach.reveal.is_some() {
            self.reveal(key).await?;
        }
        self.dumper.place(key, approach.prove_rest).await
    }

    async fn hit(&self, points: &[Point]) -> Result<Vec<Vec<Key>>> {
        let reading = self.dumper.last();
        Ok(points
            .iter()
            .map(|&point| reading.reached_at(point).map(|at| reading.tree[at].key).collect())
            .collect())
    }

    async fn send(&self, input: Input<'_>) -> Result<Receipt> {
        self.deliver(input).await
    }

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer> {
        match request.command {
            DeviceCommand::AnswerDialog(answer) => self.answer_dialog(answer, request).await,
            DeviceCommand::DismissOverlay => self.dismiss_overlay().await,
            _ if request.acts() => self.dumper.touching(self.driver.perform(request)).await,
            _ => self.driver.perform(request).await,
        }
    }

    async fn screenshot(&self, framing: Framing) -> Result<Vec<u8>> {
        if framing.tidy_status_bar {
            self.driver.tidy_screenshot().await
        } else {
            self.driver.screenshot().await
        }
    }

    async fn stream_pictures(&self, wanted: bool) -> Result<()> {
        self.filming.send_replace(wanted);
        Ok(())
    }

    async fn sample(&self) -> Result<()> {
        self.driver.sample().await
    }

    fn dialog(&self) -> Option<Dialog> {
        self.dumper.last().dialog.clone()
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
pub async fn within<F: Future<Output = Result<bool>>>(
    limit: Duration,
    mut holds: impl FnMut() -> F,
) -> Result<bool> {
    let deadline = tokio::time::Instant::now() + limit;
    while !holds().await? {
        if tokio::time::Instant::now() >= deadline {
            return Ok(false);
        }
        tokio::time::sleep((limit / 40).min(Duration::from_millis(250))).await;
    }
    Ok(true)
}

pub fn cannot(device: &str, what: &str) -> Failure {
    crate::unsent(Failure::unsupported(format!("{device} cannot {what}.")))
}
