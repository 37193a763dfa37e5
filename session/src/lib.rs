//! A session: one app on one device, with everything seen and done there. It knows no client,
//! socket or terminal.
//!
//! # Lock order
//!
//! A lock may be taken only while holding locks that stand before it here:
//!
//! 1. the turn, which the running action holds across its awaits
//! 2. the refs, which a look holds across its awaits
//! 3. the notebook, and then the recorder
//! 4. the secrets
//! 5. the history, the log files and the control state
//!
//! Every other lock guards one value, and is held only to read or replace it.

mod baselines;
mod commands;
mod connector;
mod control;
mod entries;
mod export;
mod feed;
pub mod files;
mod history;
pub mod imaging;
mod inspection;
mod log_file;
mod notebook;
mod order;
mod pacing;
mod recorder;
mod reply;
mod run;
mod session;
mod store;
mod video;
mod watching;
mod wire_file;

pub use self::connector::{Connected, Connector, DEMO};
pub use self::feed::Feed;
pub use self::inspection::ScriptOp;
pub use self::order::{Identity, NamedSecret, Order, Pace, ParsedOrder, Role, RunOptions};
pub use self::recorder::EditedCopy;
pub use self::reply::{Attachment, Output, Reply};
pub use self::session::Session;
