//! The console's state and drawing. Input comes in as intents and updates, and goes out as effects,
//! so nothing here does I/O.

mod chrome;
mod cursor;
mod deck;
mod draw;
mod intent;
mod layout;
mod mirror;
mod panes;
mod popups;
mod theme;

pub use deck::{Deck, Effect, Finished, Job, Offer, WantedPicture};
pub use intent::{Binding, Intent, check_command, describe};
pub use panes::screen::Blocks;
pub use popups::{Sheet, request_sheet};
pub use theme::Theme;
