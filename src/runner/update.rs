//! `replay --update`: writes a script's notes and baselines afresh, once it has passed without them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tapdeck_core::commands::{Action, Command};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::notes::{body_of, is_effect, is_target};
use tapdeck_core::script::{Document, LARGEST_SCRIPT, Plan, Task, Variables};
use tapdeck_core::text::quote;
use tapdeck_session::files;

use super::look_beside;
use crate::client::Client;
use crate::paths;
use crate::protocol::Op;

/// The pictures that the run takes, which replace the baselines only if it passes.
pub struct Update {
    folder: tempfile::TempDir,
    baselines: Vec<PathBuf>,
}

impl Update {
    /// Takes the effect notes out of a plan, and has each comparison take its picture instead.
    pub fn prepare(path: &Path, plan: &mut Plan) -> Result<Self> {
        if files::is_flow(path) {
            return Err(Failure::invalid("A Maestro flow has no notes to update.")
                .hint("Leave out --update."));
        }
        let folder = tempfile::tempdir()
            .map_err(|error| files::cannot("create", &std::env::temp_dir(), &error))?;
        let mut baselines = Vec::new();
        plan.drop_final_close();
        for item in &mut plan.items {
            let Task::Do(action) = &mut item.task else { continue };
            action.keep_notes(|note| !is_effect(note));
            look_beside(path, action);
            if let Command::DiffScreenshot(diff) = action.parse()?.command
                && let (Some(baseline), None) = (diff.baseline, diff.file)
            {
                let taken = folder.path().join(format!("{}.png", baselines.len()));
                *action = Action::new("screenshot", [("path", taken.display().to_string())])?;
                baselines.push(paths::absolute(&baseline)?);
            }
        }
        Ok(Self { folder, baselines })
    }

    /// `steps` gives each step's line and its number in the journal. Returns the change, as lines.
    pub fn write(
        self,
        (path, script): (&Path, &str),
        steps: &[(usize, u64)],
        variables: &Variables,
        client: &mut Client,
    ) -> Result<Vec<String>> {
        let fresh: BTreeMap<u64, Vec<String>> =
            client.ask(Op::Notes)?.read::<Vec<_>>()?.into_iter().collect();
        let (mut document, mut change) = (Document::default(), Vec::new());
        document.load(script);
        let lines = document.lines().to_vec();
        for (number, step) in steps {
            let line = &lines[number - 1];
            let old: Vec<String> =
                document.notes_of(line.id).into_iter().flatten().map(String::from).collect();
            let new =
                renewed(&line.text, &old, fresh.get(step).map_or(&[], Vec::as_slice), variables);
            if new != old {
                change.push(format!("  {number:>3}  {}", line.text.trim()));
                change.extend(
                    old.iter()
                        .filter(|note| !new.contains(note))
                        .map(|note| format!("-      {note}")),
                );
                change.extend(
                    new.iter()
                        .filter(|note| !old.contains(note))
                        .map(|note| format!("+      {note}")),
                );
                document.set_notes(line.id, &new);
            }
        }
        if files::read_text(path, LARGEST_SCRIPT)? != script {
            return Err(Failure::failed(format!(
                "{} was edited while it ran, so it was left as it is.",
                path.display()
            ))
            .hint("Run it again."));
        }
        if !change.is_empty() {
            let permissions = path.metadata().map(|found| found.permissions());
            files::write_whole(
                &paths::absolute(&path.to_string_lossy())?,
                document.contents().as_bytes(),
                true,
            )?;
            let _ = permissions.and_then(|permissions| std::fs::set_permissions(path, permissions));
        }
        for (place, baseline) in self.baselines.iter().enumerate() {
            let taken = self.folder.path().join(format!("{place}.png"));
            let picture =
                std::fs::read(&taken).map_err(|error| files::cannot("read", &taken, &error))?;
            if std::fs::read(baseline).ok().as_ref() != Some(&picture) {
                files::replace_its_like(baseline, &picture)?;
                change.push(format!("~ {}", baseline.display()));
            }
        }
        Ok(change)
    }
}

/// Target notes stay. A note that spells a variable's value would hold only for this run, and a
/// readiness note that differs only in its time is no news.
fn renewed(step: &str, old: &[String], fresh: &[String], variables: &Variables) -> Vec<String> {
    let is_of_target = |note: &&String| body_of(note).is_some_and(is_target);
    let values = variables
        .given
        .iter()
        .chain(&variables.defaults)
        .filter(|(name, value)| !name.starts_with("AD_") && !value.is_empty());
    let spells_a_value = |note: &&String| {
        values.clone().any(|(_, value)| {
            note.contains(&format!("={value}"))
                || note.contains(quote(value).trim_matches('"')) && value.len() > 3
        })
    };
    let mut notes: Vec<String> = old.iter().filter(is_of_target).cloned().collect();
    if notes.is_empty() && !step.split('"').nth(1).is_some_and(|target| target.contains("${")) {
        notes.extend(
            fresh.iter().filter(is_of_target).filter(|note| !spells_a_value(note)).cloned(),
        );
    }
    let without_time = |note: &str| note.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    let is_value = |part: &str| values.clone().any(|(_, value)| part == value);
    let with_any_value = |note: &String| {
        let mut words = note.split(' ').map(|word| match word.starts_with('/') {
            true => word.split('/').map(|part| if is_value(part) { "*" } else { part }).join("/"),
            false => word.into(),
        });
        words.join(" ")
    };
    let others = fresh.iter().filter(|note| !is_of_target(note)).map(with_any_value);
    let others =
        others.filter(|note| body_of(note).is_some_and(is_effect) || !spells_a_value(&note));
    let others = others.map(|note| {
        let note = &note;
        let is_timed = !body_of(note).is_some_and(is_effect);
        old.iter()
            .find(|own| is_timed && without_time(own) == without_time(note))
            .unwrap_or(note)
            .clone()
    });
    notes.extend(others);
    notes
}
