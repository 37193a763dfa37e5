//! The findings of `doctor`.

use std::time::Instant;

use tapdeck_core::failure::Result;
use tapdeck_core::text::plural;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Something that tapdeck can do without.
    Absent,
    Failed,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    pub name: String,
    pub status: Health,
    pub found: String,
    pub fix: Option<String>,
    pub ms: u64,
}

#[derive(Default)]
pub struct Checkup(pub Vec<Finding>);

impl Checkup {
    /// Runs a check that gives a value and a description of it.
    pub async fn get<T>(
        &mut self,
        name: &str,
        or_else: Health,
        check: impl Future<Output = Result<(T, String)>>,
    ) -> Option<T> {
        let started = Instant::now();
        let (value, status, found, fix) = match check.await {
            Ok((value, found)) => (Some(value), Health::Ok, found, None),
            Err(failure) => (None, or_else, failure.message, failure.hint),
        };
        self.0.push(Finding {
            name: name.into(),
            status,
            found,
            fix,
            ms: started.elapsed().as_millis() as u64,
        });
        value
    }

    pub async fn needs(&mut self, name: &str, check: impl Future<Output = Result<String>>) -> bool {
        self.get(name, Health::Failed, async { Ok(((), check.await?)) }).await.is_some()
    }

    pub async fn wants(&mut self, name: &str, check: impl Future<Output = Result<String>>) -> bool {
        self.get(name, Health::Absent, async { Ok(((), check.await?)) }).await.is_some()
    }
}

pub fn describe_tree(dump: &super::Dump) -> String {
    let (screen, controls) =
        (dump.screen.viewport, dump.nodes.iter().filter(|node| node.is_control()).count());
    let keyboard = if dump.keyboard.is_some() { "shown" } else { "hidden" };
    format!(
        "{}, {}, {}x{}, keyboard {keyboard}",
        plural(dump.nodes.len(), "node"),
        plural(controls, "control"),
        screen.width,
        screen.height
    )
}

/// The size of a screenshot, as proof that it is one.
pub fn describe_picture(png: &[u8]) -> Result<String> {
    let picture = image::load_from_memory(png).map_err(|error| {
        tapdeck_core::failure::Failure::unexpected(format!("The picture cannot be read: {error}."))
    })?;
    Ok(format!("{}x{}", picture.width(), picture.height()))
}
