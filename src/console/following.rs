//! Reads a session's feed, and picks it up again when the link to another machine has dropped.

use std::time::Duration;

use tapdeck_core::failure::{Code, Result};
use tapdeck_core::feed::Update;
use tokio::sync::mpsc;

use super::{Console, Message};
use crate::client::{Address, Connection, Hangup, Place, remote};
use crate::protocol::Op;
use tapdeck_session::Reply;

const TRIES_EVERY: Duration = Duration::from_millis(500);

pub fn begin_watching(address: &Address, hold_lapses_ms: u64) -> Result<Connection> {
    let mut connection = Connection::open(address, false)?;
    connection.send(&address.call(Op::Watch {
        pictures: true,
        paced: address.place != Place::Here,
        hold_lapses_ms,
    }))?;
    connection.receive::<Reply>()?.result.map(|_| connection)
}

pub struct Follower {
    pub feed: u64,
    pub address: Address,
    pub messages: mpsc::Sender<Message>,
    pub hangup: Hangup,
    pub hold_lapses_ms: u64,
}

impl Follower {
    pub fn follow(self, first: Connection) {
        for connection in std::iter::once(first).chain(std::iter::from_fn(|| self.reconnect())) {
            self.read(connection);
        }
        let _ = self.messages.blocking_send(Message::FeedEnded(self.feed));
    }

    fn tell(&self, change: impl FnOnce(&mut Console) + Send + 'static) -> Option<()> {
        self.messages.blocking_send(Message::Done(Box::new(change))).ok()
    }

    fn read(&self, mut connection: Connection) -> Option<()> {
        loop {
            let mut updates: Vec<Update> = connection.receive().ok()?;
            if self.address.place != Place::Here {
                if updates.iter().any(|update| matches!(update, Update::Picture(_))) {
                    connection.send(&self.address.call(Op::Seen)).ok()?;
                }
                if let Err(failure) = remote::bring_home(&self.address, &mut updates) {
                    self.tell(move |console| console.deck.complain(failure.message_and_hint()));
                }
            }
            self.messages.blocking_send(Message::Updates(self.feed, updates)).ok()?;
        }
    }

    /// A new feed begins with all that the session has, so nothing that happened meanwhile is
    /// missed.
    fn reconnect(&self) -> Option<Connection> {
        while self.address.place != Place::Here && !self.hangup.is_cancelled() {
            self.tell(|console| {
                console
                    .deck
                    .set_trouble("The connection has dropped. Reconnecting; the session goes on.")
            })?;
            match begin_watching(&self.address, self.hold_lapses_ms) {
                Ok(connection) => {
                    self.hangup.attach(&connection).ok()?;
                    return self.tell(|console| console.deck.forget_streams()).map(|()| connection);
                }
                Err(failure)
                    if matches!(failure.code, Code::SessionNotFound | Code::Unauthorized) =>
                {
                    return None;
                }
                Err(_) => std::thread::sleep(TRIES_EVERY),
            }
        }
        None
    }
}
