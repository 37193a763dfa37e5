//! A backend that does what a test tells it, so that the order of events is the test's to choose.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tapdeck_backends::{
    Answer, Approach, Backend, Device, DeviceRequest, Framing, Input, Placement, Receipt, Scrutiny,
    Sensing, SharedSink, Support, Traits, WireLog,
};
use tapdeck_core::commands::Capability;
use tapdeck_core::failure::{Failure, Result, interruption};
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::platform::Platform;
use tapdeck_core::tree::{Key, Node, Screen, States, Tree};
use tapdeck_session::{Connected, Connector, ParsedOrder};

/// What becomes of one input.
#[derive(Clone, Copy)]
pub enum Fate {
    /// It arrives after this long.
    Slow(Duration),
    HeldBack,
    /// The device is lost while it is on its way.
    Lost,
}

#[derive(Default)]
pub struct Stage {
    nodes: Vec<Node>,
    /// For the next inputs. Any others arrive at once.
    pub fates: VecDeque<Fate>,
    /// Each input as the app got it.
    pub received: Vec<String>,
    pub is_lost: bool,
    pub connections: usize,
}

#[derive(Clone, Default)]
pub struct ScriptedDevice(pub Arc<Mutex<Stage>>);

impl Stage {
    /// Adds a `button`, `textbox`, `password` or `text` below the others.
    pub fn show(&mut self, kind: &str, label: &str) {
        let place = self.nodes.len();
        let mut node = Node {
            key: place as Key + 2,
            depth: 1,
            role: kind.replace("password", "textbox").into(),
            label: label.into(),
            rect: Rect::new(0.0, place as f32 * 20.0, 100.0, 20.0),
            ..Node::default()
        };
        node.states.set(States::EDITABLE, node.holds_value());
        node.states.set(States::PASSWORD, kind == "password");
        self.nodes.push(node);
    }

    fn receive(&mut self, input: &Input) {
        let focus = match *input {
            Input::Press { target, .. } => target,
            Input::Fill { field, .. } | Input::Focus(field) => Some(field),
            _ => self.nodes.iter().find(|node| node.is(States::FOCUSED)).map(|node| node.key),
        };
        for node in &mut self.nodes {
            node.states.set(States::FOCUSED, Some(node.key) == focus);
        }
        let Some(node) = self.nodes.iter_mut().find(|node| node.is(States::FOCUSED)) else {
            return;
        };
        let text = match input {
            Input::Fill { text, .. } => (*text).to_owned(),
            Input::Type(text) => format!("{}{text}", node.raw_value()),
            _ => return self.received.push(node.label.to_string()),
        };
        self.received.push(format!("{}={text}", node.label));
        if node.is(States::PASSWORD) { node.set_password(&text) } else { node.value = text.into() }
    }
}

fn lost() -> Failure {
    Failure::failed("The device is gone.").reason(interruption::DEVICE_LOST)
}

#[async_trait]
impl Connector for ScriptedDevice {
    async fn connect(
        &self,
        _: &str,
        _: &ParsedOrder,
        _: SharedSink,
        _: WireLog,
    ) -> Result<Connected> {
        let mut stage = self.0.lock();
        (stage.is_lost, stage.connections) = (false, stage.connections + 1);
        Ok(Connected { backend: Arc::new(self.clone()), claim: None })
    }

    async fn demo_url(&self) -> Result<String> {
        Err(Failure::unsupported("There is no demo here."))
    }
}

#[async_trait]
impl Backend for ScriptedDevice {
    fn device(&self) -> Device {
        Device::ready(Platform::Web, "scripted", "Scripted")
    }

    fn supports(&self, capability: Capability) -> Support {
        if capability == Capability::Longpress { Ok(()) } else { Err("it is scripted") }
    }

    fn traits(&self) -> Traits {
        Traits {
            sensing: Sensing::Pushed,
            opens_addresses: true,
            films_itself: false,
            enter_moves_focus: false,
            mistakes_text_for_placeholder: false,
            knows_scrollers: true,
            reports_long_tasks: false,
            holds_fingers: false,
        }
    }

    async fn look(&self, _: Scrutiny) -> Result<Option<Tree>> {
        let stage = self.0.lock();
        if stage.is_lost {
            return Err(lost());
        }
        let viewport = Rect::new(0.0, 0.0, 100.0, 1_000.0);
        let root = Node { key: 1, role: "document".into(), rect: viewport, ..Node::default() };
        Ok(Some(Tree::new(
            Screen { viewport, ..Screen::default() },
            [vec![root], stage.nodes.clone()].concat(),
        )))
    }

    async fn locate(&self, key: Key, _: Approach) -> Result<Option<Placement>> {
        let rect = self.0.lock().nodes.iter().find(|node| node.key == key).map(|node| node.rect);
        Ok(rect.map(|rect| Placement {
            boxes: vec![rect],
            receivers: vec![key],
            ..Placement::default()
        }))
    }

    async fn hit(&self, points: &[Point]) -> Result<Vec<Vec<Key>>> {
        let stage = self.0.lock();
        let at = |&point: &Point| {
            stage
                .nodes
                .iter()
                .filter(|node| node.rect.contains(point))
                .map(|node| node.key)
                .collect()
        };
        Ok(points.iter().map(at).collect())
    }

    async fn send(&self, input: Input<'_>) -> Result<Receipt> {
        let fate = self.0.lock().fates.pop_front();
        match fate {
            Some(Fate::Slow(time)) => tokio::time::sleep(time).await,
            Some(Fate::HeldBack) => return Ok(Receipt::HeldBack),
            Some(Fate::Lost) => {
                self.0.lock().is_lost = true;
                return Err(lost());
            }
            None => {}
        }
        self.0.lock().receive(&input);
        Ok(Receipt::Delivered)
    }

    async fn perform(&self, _: DeviceRequest<'_>) -> Result<Answer> {
        Ok(Answer::default().confirmed(true))
    }

    async fn screenshot(&self, _: Framing) -> Result<Vec<u8>> {
        Err(Failure::unsupported("It has no picture."))
    }

    async fn stream_pictures(&self, _: bool) -> Result<()> {
        Ok(())
    }

    async fn sample(&self) -> Result<()> {
        Ok(())
    }

    fn is_lost(&self) -> bool {
        self.0.lock().is_lost
    }

    async fn close(&self) -> Result<()> {
        Ok(())
    }
}
