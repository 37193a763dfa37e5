//! The console's connections to its session. Each waits on a thread of its own, so keys never do.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};

use tapdeck_core::failure::Result;
use tokio::sync::mpsc;

use super::following::{Follower, begin_watching};
use super::{Console, Message};
use crate::client::{Address, Client, Hangup};

type Finish = Box<dyn FnOnce(&mut Console) + Send>;
type Work = Box<dyn FnOnce(&mut Client) -> Finish + Send>;

pub struct Link {
    pub address: Address,
    /// Counts the feeds, so that a late message from an earlier session is known for what it is.
    pub feed: u64,
    pub has_ended: bool,
    /// What the daemon was told when the feed began.
    pub hold_lapses_ms: Option<u64>,
    feed_hangup: Hangup,
    messages: mpsc::Sender<Message>,
    /// Actions and edits run in the order in which they were asked for.
    queue: Sender<(u64, Address, Work)>,
    running: Hangup,
    /// Counts the cancels. Work that was queued before the latest one is cancelled too.
    cancels: Arc<AtomicU64>,
}

impl Link {
    pub fn new(address: Address, messages: mpsc::Sender<Message>) -> Self {
        let (queue, queued) = channel::<(u64, Address, Work)>();
        let mut client = Client::new(address.clone());
        let (running, cancels) = (client.hangup.clone(), Arc::new(AtomicU64::new(0)));
        let (done, cancelled) = (messages.clone(), cancels.clone());
        std::thread::spawn(move || {
            for (era, address, work) in queued {
                client.address = address;
                client.hangup.reset();
                if era != cancelled.load(SeqCst) {
                    client.hangup.cancel();
                }
                let _ = done.blocking_send(Message::Done(work(&mut client)));
            }
        });
        Self {
            address,
            feed: 0,
            has_ended: false,
            hold_lapses_ms: None,
            feed_hangup: Hangup::default(),
            messages,
            queue,
            running,
            cancels,
        }
    }

    pub fn sender(&self) -> mpsc::Sender<Message> {
        self.messages.clone()
    }

    pub fn history_path(&self) -> PathBuf {
        self.address.state_dir.join("history")
    }

    /// Starts following the session at `address`, in place of any other.
    pub fn watch(&mut self, hold_lapses_ms: u64) -> Result<()> {
        let connection = begin_watching(&self.address, hold_lapses_ms)?;
        std::mem::take(&mut self.feed_hangup).cancel();
        self.feed_hangup.attach(&connection)?;
        (self.feed, self.hold_lapses_ms) = (self.feed + 1, Some(hold_lapses_ms));
        let follower = Follower {
            feed: self.feed,
            address: self.address.clone(),
            messages: self.sender(),
            hangup: self.feed_hangup.clone(),
            hold_lapses_ms,
        };
        std::thread::spawn(move || follower.follow(connection));
        Ok(())
    }

    /// Does `work` after everything that was queued before it, then `finish` in the loop.
    pub fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Client) -> T + Send + 'static,
        finish: impl FnOnce(&mut Console, T) + Send + 'static,
    ) {
        let _ =
            self.queue.send((self.cancels.load(SeqCst), self.address.clone(), join(work, finish)));
    }

    /// Does `work` now, whatever else is running.
    pub fn at_once<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Client) -> T + Send + 'static,
        finish: impl FnOnce(&mut Console, T) + Send + 'static,
    ) {
        let (mut client, messages, work) =
            (Client::new(self.address.clone()), self.sender(), join(work, finish));
        std::thread::spawn(move || drop(messages.blocking_send(Message::Done(work(&mut client)))));
    }

    pub fn cancel(&self) {
        self.cancels.fetch_add(1, SeqCst);
        self.running.cancel();
    }
}

fn join<T: Send + 'static>(
    work: impl FnOnce(&mut Client) -> T + Send + 'static,
    finish: impl FnOnce(&mut Console, T) + Send + 'static,
) -> Work {
    Box::new(|client| {
        let result = work(client);
        Box::new(|console| finish(console, result))
    })
}
