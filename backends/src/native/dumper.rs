//! The latest dump, and what can be told from it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::tree::{Identities, Key, MOST_NODES, Node, States, Tree};
use tokio::sync::watch;

use super::{Driver, Dump};
use crate::{Placement, SharedSink};

/// A slow dump is as good as a new one for a small part of the time that it took, and this long at
/// most.
const FRESH_FOR: Duration = Duration::from_millis(150);
const SLOW: Duration = Duration::from_millis(400);
/// What changes this long after the last input changes by itself.
const PROMPTS_FOR: Duration = Duration::from_secs(2);
/// Two dumps this far apart show a target that moves.
const MOVES_WITHIN: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Reading {
    /// Rises whenever the tree changes.
    pub number: u64,
    pub tree: Arc<Tree>,
    layers: Vec<i32>,
    pub keyboard: Option<Rect>,
    pub front: Option<String>,
    pub dialog: Option<Dialog>,
    at_rest: bool,
    timing: Option<Timing>,
    /// The tree of the dump before, if no input came between the two.
    before: Option<(Arc<Tree>, Instant)>,
}

#[derive(Clone, Copy)]
struct Timing {
    began: Instant,
    ended: Instant,
}

pub struct Dumper {
    driver: Arc<dyn Driver>,
    sink: SharedSink,
    /// Held while a dump runs, since a device serves one at a time.
    identities: tokio::sync::Mutex<Identities>,
    last: Mutex<Arc<Reading>>,
    pub touches: watch::Sender<Touches>,
}

#[derive(Clone, Copy)]
pub struct Touches {
    pub under_way: u32,
    latest: Instant,
}

/// Counts input as under way for as long as it lives, so also if that is cancelled.
struct Touch<'a>(&'a watch::Sender<Touches>);

impl Drop for Touch<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|touches| {
            *touches = Touches { under_way: touches.under_way - 1, latest: Instant::now() }
        });
    }
}

impl Dumper {
    pub fn new(driver: Arc<dyn Driver>, sink: SharedSink) -> Self {
        let touches = watch::Sender::new(Touches { under_way: 0, latest: Instant::now() });
        Self { driver, sink, identities: Default::default(), last: Mutex::default(), touches }
    }

    pub fn last(&self) -> Arc<Reading> {
        self.last.lock().clone()
    }

    /// Whatever was dumped before `input` ends is out of date.
    pub async fn touching<T>(&self, input: impl Future<Output = T>) -> T {
        self.touches.send_modify(|touches| touches.under_way += 1);
        let _touch = Touch(&self.touches);
        input.await
    }

    pub async fn recent(self: &Arc<Self>) -> Result<Arc<Reading>> {
        self.read(true).await
    }

    pub async fn fresh(self: &Arc<Self>) -> Result<Arc<Reading>> {
        self.read(false).await
    }

    /// A dump that is cut off can leave the device's automation taken, so it runs to its end on a
    /// task of its own.
    async fn read(self: &Arc<Self>, may_reuse: bool) -> Result<Arc<Reading>> {
        let dumper = self.clone();
        let reading = tokio::spawn(async move {
            let mut identities = dumper.identities.lock().await;
            let (last, touches) = (dumper.last(), *dumper.touches.borrow());
            let untouched = last
                .timing
                .filter(|timing| touches.under_way == 0 && touches.latest < timing.began);
            let is_fresh = |Timing { began, ended }| {
                ended.elapsed() < ((ended - began).saturating_sub(SLOW) / 10).min(FRESH_FOR)
            };
            if may_reuse && untouched.is_some_and(is_fresh) {
                return Ok(last);
            }
            let began = Instant::now();
            let dump = dumper.driver.dump().await?;
            let touched = dumper.touches.borrow().latest;
            let untouched = untouched.filter(|timing| touched < timing.began);
            let mut reading = Reading::of(
                dump,
                &mut identities,
                untouched.is_some_and(|timing| timing.began - touched > PROMPTS_FOR),
            );
            let is_same = reading.tree.screen == last.tree.screen
                && reading.tree.nodes() == last.tree.nodes();
            reading.number = last.number + u64::from(!is_same);
            reading.timing = Some(Timing { began, ended: Instant::now() });
            reading.before = untouched.map(|timing| (last.tree.clone(), timing.ended));
            let reading = Arc::new(reading);
            *dumper.last.lock() = reading.clone();
            if !is_same && !may_reuse {
                dumper.sink.stirred();
            }
            Ok(reading)
        });
        reading.await.map_err(|error| {
            Failure::unexpected(format!("The screen could not be read: {error}."))
        })?
    }

    pub async fn place(self: &Arc<Self>, key: Key, prove_rest: bool) -> Result<Option<Placement>> {
        let mut reading = self.last();
        if prove_rest && !reading.shows_at_rest(key) {
            let age = reading.timing.map_or(MOVES_WITHIN, |timing| timing.ended.elapsed());
            tokio::time::sleep(MOVES_WITHIN.saturating_sub(age)).await;
            reading = self.fresh().await?;
        }
        Ok(reading.tree.find_key(key).map(|at| {
            let visible = reading.tree.visible_rect(at);
            let is_scrolled_away = visible.is_empty() && !reading.tree[at].rect.is_empty();
            let off_screen = reading.tree[at]
                .rect
                .offset(0.0, reading.tree.screen.viewport.bottom() - reading.tree[at].rect.y);
            Placement {
                boxes: vec![if is_scrolled_away { off_screen } else { visible }],
                receivers: vec![key],
                moving: prove_rest && !reading.shows_at_rest(key),
                at_middle: Vec::new(),
            }
        }))
    }
}

impl Reading {
    fn of(dump: Dump, identities: &mut Identities, unprompted: bool) -> Self {
        let Dump { mut screen, mut nodes, mut layers, keyboard, front, dialog, at_rest } = dump;
        screen.truncated |= nodes.len() > MOST_NODES;
        nodes.truncate(MOST_NODES);
        layers.resize(nodes.len(), 0);
        if let Some(rect) = keyboard {
            nodes.push(Node {
                depth: 1,
                role: "keyboard".into(),
                label: "Keyboard".into(),
                rect,
                ..Node::default()
            });
            layers.push(i32::MAX);
        }
        let mut root =
            Node { role: "application".into(), rect: screen.viewport, ..Node::default() };
        // Typing blind is allowed only where it cannot be a password, which would be recorded in
        // clear.
        let hides_focus = screen.unreported.contains(States::FOCUSED);
        root.states.set(
            States::FOCUSED,
            hides_focus && !nodes.iter().any(|node| node.is(States::PASSWORD)),
        );
        nodes.insert(0, root);
        layers.insert(0, 0);
        let mut tree = Tree::new(screen, nodes);
        identities.assign(&mut tree, unprompted);
        Self { tree: Arc::new(tree), layers, keyboard, front, dialog, at_rest, ..Self::default() }
    }

    fn shows_at_rest(&self, key: Key) -> bool {
        let rect_in = |tree: &Tree| tree.find_key(key).map(|at| tree[at].rect);
        let compared = self
            .before
            .as_ref()
            .zip(self.timing)
            .filter(|((_, then), now)| now.ended - *then >= MOVES_WITHIN);
        self.at_rest
            || compared.is_some_and(|((before, _), _)| rect_in(before) == rect_in(&self.tree))
    }

    /// The nodes that a touch would reach, the innermost first. It passes through text and bare
    /// wrappers.
    pub fn reached_at(&self, point: Point) -> impl Iterator<Item = usize> {
        let tree = &*self.tree;
        let here: Vec<usize> = tree
            .indices()
            .filter(|&at| tree[at].rect.contains(point) && tree.visible_rect(at).contains(point))
            .collect();
        let height = |&at: &usize| {
            let mut path: Vec<(i32, usize)> =
                tree.lineage(at).map(|at| (self.layers[at], at)).collect();
            path.reverse();
            path
        };
        let taker = here
            .iter()
            .copied()
            .filter(|&at| takes_touches(tree, at))
            .max_by_key(height)
            .unwrap_or(0);
        let above = here.iter().copied().filter(|at| height(at) > height(&taker));
        let telling = above.filter(|&at| !tree[at].label.is_empty() || !tree[at].id.is_empty());
        let mut chain: Vec<usize> = telling.collect();
        chain.sort_by_cached_key(|at| std::cmp::Reverse(height(at)));
        let wrappers: Vec<usize> =
            chain.first().into_iter().flat_map(|&top| tree.lineage(top)).collect();
        chain.extend(wrappers.into_iter().take_while(|&at| at > taker));
        chain.into_iter().chain(tree.lineage(taker)).filter(|&at| !tree[at].is(States::INERT))
    }

    /// What the keyboard leaves of a node.
    pub fn free_rect(&self, index: usize) -> Rect {
        let visible = self.tree.visible_rect(index);
        let keyboard = self.keyboard.filter(|keyboard| !keyboard.intersection(visible).is_empty());
        keyboard.map_or(visible, |keyboard| Rect {
            height: (keyboard.y - visible.y).max(0.0),
            ..visible
        })
    }
}

fn takes_touches(tree: &Tree, index: usize) -> bool {
    let node = &tree[index];
    match node.role.as_str() {
        "keyboard" | "window" | "dialog" | "alertdialog" => true,
        // A bar that floats is given the frame of the whole screen.
        "navigation" | "tablist" | "toolbar" => {
            node.rect.area() < tree.screen.viewport.area() / 2.0
        }
        // On iOS, React Native's pressable views and toasts have a label and no role.
        "generic" if node.class == "Other" && !node.label.is_empty() && tree.is_leaf(index) => true,
        _ => node.is_control() || node.scroll().is_some(),
    }
}
