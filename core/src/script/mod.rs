//! Scripts: reading `.ad` files and Maestro flows into plans, editing them, and converting them.

mod ad;
pub mod convert;
mod document;
pub mod maestro;
mod plan;
mod runner;
mod suggest;
mod variables;
mod words;

pub use ad::{is_step, read, read_line};
pub use document::{Document, Edit, Line};
pub use plan::{Diagnostic, Item, Plan, Severity, Source, Task};
pub use runner::{Halt, PlannedStep, StepRole, StepRunner, Turn};
pub use suggest::assertions;
pub use variables::{UNSET, Variables, escape_variables};
pub use words::split;

pub const LARGEST_SCRIPT: usize = 10_000_000;
