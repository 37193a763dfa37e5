//! Keeps the tree, samples and picture fresh while anybody watches, and costs nothing while nobody
//! does.

use crate::session::NOTES_REVISED;
use std::sync::Arc;
use std::time::Duration;

use tapdeck_backends::{Scrutiny, Sensing};
use tokio::time::{Instant, sleep, sleep_until};

use crate::Session;
use crate::files;

const NOTES_WRITTEN_WITHIN: Duration = Duration::from_millis(50);
const SAMPLE_EVERY: Duration = Duration::from_secs(1);
const LOG_FLUSHED_WITHIN: Duration = Duration::from_millis(200);
/// Styles and values can change without a sign, so a quiet screen is still read, less and less
/// often.
const QUICKEST_POLL: Duration = Duration::from_millis(150);
const SLOWEST_POLL: Duration = Duration::from_millis(1_000);
const SLOWEST_DUMP: Duration = Duration::from_secs(4);
/// Looks take at most one part in this many of the time, beyond a first burst.
const REST_PER_THOROUGH_LOOK: u32 = 40;
const REST_PER_QUICK_LOOK: u32 = 12;
const BURST: Duration = Duration::from_millis(1_000);
const SHORTEST_GAP: Duration = Duration::from_millis(15);

/// The time by which the app will have had its rest from our looks.
struct Budget(Instant);

impl Budget {
    fn spend(&mut self, since: Instant, rest: u32) {
        self.0 = self.0.max(since) + since.elapsed().min(Duration::from_millis(200)) * rest;
    }

    fn allows_at(&self) -> Instant {
        self.0.checked_sub(BURST).unwrap_or(self.0)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Audience {
    pub watchers: usize,
    pub picture_watchers: usize,
}

/// Counts as one of the audience for as long as it lives.
pub struct Seat {
    audience: tokio::sync::watch::Sender<Audience>,
    pictures: bool,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.audience.send_modify(|audience| {
            audience.watchers -= 1;
            audience.picture_watchers -= usize::from(self.pictures);
        });
    }
}

impl Session {
    pub(super) fn take_seat(&self, pictures: bool) -> Seat {
        self.audience.send_modify(|audience| {
            audience.watchers += 1;
            audience.picture_watchers += usize::from(pictures);
        });
        Seat { audience: self.audience.clone(), pictures }
    }

    pub(super) async fn keep_watch(self: Arc<Self>) {
        let duties = async {
            tokio::join!(
                self.follow_tree(),
                self.take_samples(),
                self.run_camera(),
                self.flush_log(),
                self.flush_wire_log(),
                self.keep_notes(),
                self.follow_script()
            )
        };
        self.closed.run_until_cancelled(duties).await;
    }

    async fn until_watched(&self) {
        let _ = self.audience.subscribe().wait_for(|audience| audience.watchers > 0).await;
    }

    async fn follow_tree(&self) {
        match self.backend().traits().sensing {
            Sensing::Pushed => self.follow_changes().await,
            Sensing::Polled => self.poll_tree().await,
            Sensing::OnRequest => {}
        }
    }

    /// A new picture stirs the screen, so a still one need not be dumped often.
    async fn poll_tree(&self) {
        let (mut stirred, mut poll) = (self.store.stirred.subscribe(), QUICKEST_POLL);
        loop {
            self.until_watched().await;
            drop(self.turn.lock().await);
            stirred.mark_unchanged();
            let before = self.store.tree();
            let changed = self
                .look(Scrutiny::Everything)
                .await
                .is_ok_and(|after| !Arc::ptr_eq(&before, &after));
            poll = if changed { QUICKEST_POLL } else { (poll * 2).min(SLOWEST_DUMP) };
            sleep(QUICKEST_POLL).await;
            let _ = tokio::time::timeout(poll, stirred.changed()).await;
        }
    }

    async fn follow_changes(&self) {
        let mut stirred = self.store.stirred.subscribe();
        let (mut poll, mut scrutiny, mut last_thorough) =
            (QUICKEST_POLL, Scrutiny::Everything, Instant::now());
        let (mut quick, mut thorough) = (Budget(last_thorough), Budget(last_thorough));
        loop {
            self.until_watched().await;
            stirred.mark_unchanged();
            // A running action looks by itself, and must not wait behind us.
            if let Ok(_turn) = self.turn.try_lock() {
                self.follow_window(None).await;
            } else {
                drop(self.turn.lock().await);
            }
            let (before, started) = (self.store.tree(), Instant::now());
            let changed =
                self.look(scrutiny).await.is_ok_and(|after| !Arc::ptr_eq(&before, &after));
            if scrutiny == Scrutiny::Everything {
                thorough.spend(started, REST_PER_THOROUGH_LOOK);
                last_thorough = Instant::now();
            } else {
                quick.spend(started, REST_PER_QUICK_LOOK);
            }
            poll = if changed { QUICKEST_POLL } else { (poll * 2).min(SLOWEST_POLL) };
            sleep_until(quick.allows_at().max(Instant::now() + SHORTEST_GAP)).await;
            // Quick looks follow the app's changes, and thorough ones between them keep the
            // rectangles right.
            let due = thorough.allows_at().max(last_thorough + poll);
            let _ = tokio::time::timeout_at(due, stirred.changed()).await;
            scrutiny = if Instant::now() < due { Scrutiny::Content } else { Scrutiny::Everything };
        }
    }

    async fn take_samples(&self) {
        loop {
            self.until_watched().await;
            let _ = self.backend().sample().await;
            sleep(SAMPLE_EVERY).await;
        }
    }

    async fn run_camera(&self) {
        let mut audience = self.audience.subscribe();
        for filming in [true, false].into_iter().cycle() {
            let _ = audience.wait_for(|audience| (audience.picture_watchers > 0) == filming).await;
            let _ = self.backend().stream_pictures(filming).await;
            if !filming {
                self.store.history().picture = None;
            }
        }
    }

    async fn flush_log(&self) {
        let mut changed = self.store.changed.subscribe();
        while changed.changed().await.is_ok() {
            sleep(LOG_FLUSHED_WITHIN).await;
            // An app may make a token for each request, and each has the whole file read again.
            let started = Instant::now();
            self.store.flush_log();
            sleep(started.elapsed() * REST_PER_THOROUGH_LOOK).await;
        }
    }

    async fn keep_notes(&self) {
        let mut changed = self.store.changed.subscribe();
        while changed.changed().await.is_ok() {
            sleep(NOTES_WRITTEN_WITHIN).await;
            let started = Instant::now();
            self.write_notes(NOTES_REVISED);
            sleep(started.elapsed() * REST_PER_QUICK_LOOK).await;
        }
    }

    async fn flush_wire_log(&self) {
        loop {
            self.store.wire.queued.notified().await;
            sleep(LOG_FLUSHED_WITHIN).await;
            // A look that is under way may have read a password that it has not yet learned.
            let _no_look = self.refs.lock().await;
            self.store.flush_wire_log();
        }
    }

    /// Wakes the watchers when the script's file changes, so that they see an edit made outside.
    async fn follow_script(&self) {
        let mut changed = self.store.changed.subscribe();
        loop {
            self.until_watched().await;
            let path = self.recorder.lock().script.path().to_owned();
            let (store, name) = (self.store.clone(), path.file_name().map(ToOwned::to_owned));
            let _watcher = files::watch(path.parent().unwrap_or(&path), move |paths| {
                if paths.iter().any(|changed| changed.file_name() == name.as_deref()) {
                    store.announce();
                }
            });
            while self.recorder.lock().script.path() == path && changed.changed().await.is_ok() {
                sleep(LOG_FLUSHED_WITHIN).await;
            }
        }
    }
}
