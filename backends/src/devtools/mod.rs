//! The Chrome DevTools Protocol, as browsers, WebViews and React Native all speak it.

mod cdp;
pub mod console;
mod socket;
mod traffic;

pub use cdp::{Cdp, Event, Listener, PAGE_GONE, browser_gone, page_gone};
pub use traffic::{MOCK_HEADER, Traffic};
