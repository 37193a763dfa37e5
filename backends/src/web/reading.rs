//! Reads the page and its frames, and measures what is where.

use itertools::Itertools;
use std::time::Duration;
use tapdeck_core::streams::Millis;

use futures_util::future::{join_all, try_join_all};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::tree::{Key, Tree};

use super::Web;
use super::dom_copy::{DomCopy, Flags, Id, Report};
use super::page_tree::{self, Serial, key, split};
use super::probe::{self, World};
use crate::devtools;
use crate::text_of;
use crate::{Approach, Placement, Scrutiny};

/// A page that navigates without end gives up after this many tries.
const MOST_TRIES: usize = 20;

#[derive(Default)]
pub struct PageCopy {
    main: Serial,
    documents: FxHashMap<Serial, DomCopy>,
    /// The document inside each `<iframe>`.
    frames: FxHashMap<Key, Serial>,
    /// The copies hold something that no tree has shown. It survives a look that is cut short.
    unreported: bool,
}

#[derive(Deserialize)]
struct Measured {
    boxes: Vec<Rect>,
    receivers: Vec<Id>,
    moving: bool,
    middle: Vec<Id>,
}

#[derive(Deserialize)]
struct Reached {
    lineage: Vec<Id>,
    /// The same point in the frame that is there.
    inside: Option<Point>,
}

/// Generated text is keyed by its element's id and two high bits.
fn owner_id(key: Key) -> Id {
    split(key).1 & !(3 << 30)
}

/// If the document has gone, so has everything in it.
pub fn or_gone<T: Default>(result: Result<T>) -> Result<T> {
    result.or_else(|failure| {
        if failure.has_reason(devtools::PAGE_GONE) { Ok(T::default()) } else { Err(failure) }
    })
}

impl Web {
    pub(super) async fn read_tree(&self, scrutiny: Scrutiny) -> Result<Option<Tree>> {
        let mut page_copy = self.page_copy.lock().await;
        for _ in 0..MOST_TRIES {
            self.let_page_arrive().await;
            match self.read_documents(&mut page_copy, scrutiny).await {
                Err(failure) if failure.has_reason(devtools::PAGE_GONE) => {
                    tokio::time::sleep(Duration::from_millis(10)).await
                }
                Err(failure) => return Err(failure),
                // What was read is about to be replaced.
                Ok(()) if self.is_leaving() => {}
                Ok(()) => {
                    let changed = std::mem::take(&mut page_copy.unreported);
                    return Ok(changed.then(|| {
                        page_tree::tree(page_copy.main, &page_copy.documents, &page_copy.frames)
                    }));
                }
            }
        }
        Err(devtools::page_gone())
    }

    async fn read_documents(&self, page_copy: &mut PageCopy, scrutiny: Scrutiny) -> Result<()> {
        let main = self.main_world().await?;
        let mut frames = FxHashMap::default();
        let mut unread = vec![main.clone()];
        while let Some(world) = unread.pop() {
            let dom_copy = page_copy.documents.entry(world.serial).or_default();
            let read =
                self.read_document(&world, dom_copy, scrutiny, &mut page_copy.unreported).await;
            let inner = if world.serial == main.serial { read? } else { or_gone(read)? };
            for (owner, world) in inner {
                frames.insert(owner, world.serial);
                unread.push(world);
            }
        }
        page_copy.unreported |= page_copy.main != main.serial || page_copy.frames != frames;
        (page_copy.main, page_copy.frames) = (main.serial, frames);
        let state = self.state.borrow();
        page_copy
            .documents
            .retain(|&serial, _| state.worlds.values().any(|world| world.serial == serial));
        Ok(())
    }

    /// Brings one copy up to date, and returns the frames in it.
    async fn read_document(
        &self,
        world: &World,
        dom_copy: &mut DomCopy,
        scrutiny: Scrutiny,
        changed: &mut bool,
    ) -> Result<Vec<(Key, World)>> {
        let (thorough, examined) = match scrutiny {
            Scrutiny::Content => (false, None),
            Scrutiny::Around(key) if split(key).0 == world.serial => (false, Some(owner_id(key))),
            Scrutiny::Around(_) | Scrutiny::Everything => (true, None),
        };
        loop {
            let report: String =
                self.probe(world, "look", json!([dom_copy.reports, thorough, examined])).await?;
            let mut report: Report = serde_json::from_str(&report).map_err(|error| {
                Failure::unexpected(format!("The page could not be read: {error}."))
            })?;
            let suspects = std::mem::take(&mut report.peek);
            *changed |= dom_copy.apply(report);
            let opened =
                join_all(suspects.into_iter().map(|id| self.open_closed_root(world, id))).await;
            if !opened.contains(&Ok(true)) {
                break;
            }
        }
        let mut frames = Vec::new();
        let shown = dom_copy
            .frames
            .iter()
            .filter(|(id, _)| dom_copy.get(**id).is_some_and(|owner| !owner.is(Flags::UNRENDERED)));
        for (id, mut frame) in shown.map(|(id, frame)| (*id, frame.clone())).collect::<Vec<_>>() {
            if !self.state.borrow().worlds.contains_key(&frame) {
                frame = text_of(&self.describe(world, id).await?["frameId"]).into();
                dom_copy.frames.insert(id, frame.clone());
            }
            frames.extend(
                self.world_of(&world.session, &frame)
                    .await
                    .ok()
                    .map(|inner| (key(world.serial, id), inner)),
            );
        }
        Ok(frames)
    }

    async fn describe(&self, world: &World, id: Id) -> Result<Value> {
        let Some(object) = self.handle(world, id).await? else { return Ok(Value::Null) };
        let described = self.cdp.call(
            &world.session,
            "DOM.describeNode",
            json!({ "objectId": object, "pierce": true, "depth": 0 }),
        );
        self.cdp.cast(&world.session, "Runtime.releaseObject", json!({ "objectId": object }));
        Ok(self.unless_blocked(described).await?["node"].take())
    }

    /// Hands the probe an element's closed shadow root, if it has one.
    async fn open_closed_root(&self, world: &World, id: Id) -> Result<bool> {
        let root = &self.describe(world, id).await?["shadowRoots"][0];
        if root["shadowRootType"] != "closed" {
            return Ok(false);
        }
        let call =
            |method, params| self.unless_blocked(self.cdp.call(&world.session, method, params));
        let resolved = call(
            "DOM.resolveNode",
            json!({ "backendNodeId": root["backendNodeId"], "executionContextId": world.context }),
        )
        .await?;
        let adopt = json!({
            "objectId": resolved["object"]["objectId"],
            "functionDeclaration": "function () { tapdeck.adopt(this); }",
        });
        call("Runtime.callFunctionOn", adopt).await.map(|_| true)
    }

    pub(super) async fn main_world(&self) -> Result<World> {
        let (session, frame) = {
            let state = self.state.borrow();
            match state.tab()? {
                tab if tab.crashed => {
                    return Err(Failure::failed("The page has crashed.")
                        .hint("The recording is kept. `reload` or `open` it again."));
                }
                tab => (tab.session.clone(), tab.target.clone()),
            }
        };
        self.world_of(&session, &frame).await
    }

    /// A frame's first, empty document gets no probe by itself.
    async fn world_of(&self, session: &str, frame: &str) -> Result<World> {
        let known = || self.state.borrow().worlds.get(frame).cloned();
        if let Some(world) = known() {
            return Ok(world);
        }
        let made = self.cdp.call(
            session,
            "Page.createIsolatedWorld",
            json!({ "frameId": frame, "worldName": probe::WORLD }),
        );
        self.unless_blocked(made).await?;
        let world = known().ok_or_else(devtools::page_gone)?;
        self.evaluate::<Value>(&world, probe::SOURCE).await?;
        Ok(world)
    }

    /// The element's own world and id, then those of each `<iframe>` around it, with the width of
    /// the page inside.
    pub(super) async fn nesting(&self, element: Key) -> Result<Vec<(World, Id, f32)>> {
        let page_copy = self.page_copy.lock().await;
        let owner_of = |inner: &Key| {
            page_copy
                .frames
                .iter()
                .find(|(_, serial)| **serial == split(*inner).0)
                .map(|(owner, _)| *owner)
        };
        let state = self.state.borrow();
        let levels = std::iter::successors(Some(element), owner_of).map(|element| {
            let serial = split(element).0;
            let world = state
                .worlds
                .values()
                .find(|world| world.serial == serial)
                .ok_or_else(devtools::page_gone)?;
            let inner =
                page_copy.frames.get(&element).and_then(|inner| page_copy.documents.get(inner));
            Ok((
                world.clone(),
                owner_id(element),
                inner.map_or(0.0, |dom_copy| dom_copy.page.width),
            ))
        });
        levels.collect()
    }

    pub(super) async fn measure(
        &self,
        element: Key,
        approach: Approach,
    ) -> Result<Option<Placement>> {
        let mut placement: Option<Placement> = None;
        for (world, id, inner_width) in self.nesting(element).await? {
            let reveal = approach.reveal.filter(|_| placement.is_none());
            let Some(measured) = self
                .probe::<Option<Measured>>(
                    &world,
                    "locate",
                    json!([id, reveal, approach.prove_rest]),
                )
                .await?
            else {
                return Ok(None);
            };
            placement = Some(match (placement, measured.boxes.first()) {
                (Some(inner), Some(&frame)) => {
                    let scale = frame.width / inner_width.max(1.0);
                    let boxes = inner.boxes.iter().map(|rect| {
                        rect.scale(scale, scale).offset(frame.x, frame.y).intersection(frame)
                    });
                    Placement {
                        boxes: boxes.collect(),
                        moving: inner.moving || measured.moving,
                        at_middle: Vec::new(),
                        ..inner
                    }
                }
                _ => Placement {
                    receivers: measured.receivers.iter().map(|&id| key(world.serial, id)).collect(),
                    at_middle: measured.middle.iter().map(|&id| key(world.serial, id)).collect(),
                    boxes: measured.boxes,
                    moving: measured.moving,
                },
            });
        }
        if let Some((placement, zoom)) = placement.as_mut().zip(self.zoom().await?) {
            for rect in &mut placement.boxes {
                *rect = rect.intersection(zoom.shown);
            }
            placement.at_middle.clear();
        }
        Ok(placement)
    }

    /// The main document's, and those of its frames that the last look has read.
    pub(super) fn shown_worlds(&self) -> Vec<World> {
        let frames: Vec<Serial> = self
            .page_copy
            .try_lock()
            .map(|copy| copy.frames.values().copied().collect())
            .unwrap_or_default();
        let state = self.state.borrow();
        let main = state.tab().ok().and_then(|tab| state.worlds.get(&tab.target));
        let inner = state.worlds.values().filter(|world| {
            frames.contains(&world.serial) && Some(&world.session) == main.map(|main| &main.session)
        });
        main.into_iter().chain(inner).cloned().collect()
    }

    /// Only the main document is asked.
    pub(super) async fn times_of_change(&self, elements: &[Key]) -> Result<Vec<Option<Millis>>> {
        let world = self.main_world().await?;
        let ids: Vec<Id> = elements
            .iter()
            .map(|&key| if split(key).0 == world.serial { owner_id(key) } else { 0 })
            .collect();
        self.probe(&world, "changeTimes", json!([ids])).await
    }

    pub(super) async fn may_be_own(&self, changed: &[Key]) -> bool {
        let by_document = changed.iter().map(|&key| (split(key).0, owner_id(key))).into_group_map();
        for (serial, ids) in by_document {
            let page_copy = self.page_copy.lock().await;
            let is_busy =
                page_copy.documents.get(&serial).is_some_and(|copy| copy.has_unrelated_changes);
            let world =
                self.state.borrow().worlds.values().find(|world| world.serial == serial).cloned();
            let Some(world) = world.filter(|_| is_busy) else { return true };
            if self.probe(&world, "mayBeOwn", json!([ids])).await.unwrap_or(true) {
                return true;
            }
        }
        false
    }

    pub(super) async fn reached_at(&self, points: &[Point]) -> Result<Vec<Vec<Key>>> {
        let frames = self.page_copy.lock().await.frames.clone();
        self.reached_in(&self.main_world().await?, points, &frames).await
    }

    async fn reached_in(
        &self,
        world: &World,
        points: &[Point],
        frames: &FxHashMap<Key, Serial>,
    ) -> Result<Vec<Vec<Key>>> {
        let reached: Vec<Reached> = self.probe(world, "hit", json!([points])).await?;
        let through_frames = reached.into_iter().map(|reached| async move {
            let outer: Vec<Key> = reached.lineage.iter().map(|&id| key(world.serial, id)).collect();
            let serial = outer.first().and_then(|owner| frames.get(owner));
            let inner = self
                .state
                .borrow()
                .worlds
                .values()
                .find(|world| Some(&world.serial) == serial)
                .cloned();
            let Some((inner, point)) = inner.zip(reached.inside) else { return Ok(outer) };
            let inner = Box::pin(self.reached_in(&inner, &[point], frames)).await?;
            Ok([inner.concat(), outer].concat())
        });
        try_join_all(through_frames).await
    }
}
