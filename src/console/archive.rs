//! An export, as the console's source in place of a session.

use std::path::Path;

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::{Export, Moment, Update};
use tapdeck_core::streams::Request;
use tapdeck_core::tree::{Patch, Tree};

use tapdeck_session::files;

const LARGEST_EXPORT: usize = 1_000_000_000;

pub struct Archive(Export);

impl Archive {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            tapdeck_export: u32,
        }
        let text = files::read_text(path, LARGEST_EXPORT)?;
        let text = text.trim_start_matches('\u{feff}');
        let damaged = |error| {
            Failure::invalid(format!("{} is not a whole tapdeck export: {error}.", path.display()))
                .hint("`tapdeck export` writes one.")
        };
        let version = serde_json::from_str::<Version>(text).map_err(damaged)?.tapdeck_export;
        if version > Export::VERSION {
            return Err(Failure::invalid(format!(
                "{} has format {version}, and this tapdeck reads up to {}.",
                path.display(),
                Export::VERSION
            ))
            .hint("Upgrade tapdeck."));
        }
        serde_json::from_str(text).map(Self).map_err(damaged)
    }

    /// The session as it was when it was exported.
    pub fn updates(&self) -> Vec<Update> {
        let export = &self.0;
        let mut updates = vec![
            Update::Status(Box::new(export.status.clone())),
            Update::Script(export.script.clone()),
            Update::Steps(export.steps.clone()),
            Update::Logs { cleared: 0, first: export.dropped_logs, lines: export.logs.clone() },
            Update::Requests(
                (0..).zip(export.requests.iter().map(Request::without_exchange)).collect(),
            ),
            Update::Samples(export.samples.clone()),
        ];
        if let Some(last) = export.moments.last().and_then(|last| self.moment(last.step)) {
            updates.push(Update::Tree(last.tree));
            updates.extend(last.picture.map(Update::Picture));
        }
        updates
    }

    pub fn moment(&self, step: u64) -> Option<Moment> {
        let place = self.0.moments.iter().position(|moment| moment.step == step)?;
        let tree = self.0.moments[..=place]
            .iter()
            .fold(Tree::default(), |tree, moment| moment.tree.apply(&tree));
        // A step that failed last has no picture of its own in a test run, and nothing has changed
        // since.
        let is_last = place + 2 == self.0.moments.len();
        let picture = self.0.moments[place..]
            .iter()
            .take(1 + usize::from(is_last))
            .find_map(|moment| moment.picture.clone());
        Some(Moment {
            step,
            until: self.0.moments[place].until,
            tree: Patch::between(&Tree::default(), &tree),
            picture,
        })
    }

    pub fn request(&self, number: u64) -> Option<Request> {
        self.0.requests.get(number as usize).cloned()
    }
}
