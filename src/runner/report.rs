//! What a suite says about itself: progress, a summary and JUnit XML.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use serde_json::json;
use tapdeck_core::failure::{Failure, Result};

use crate::paths;
use crate::print::Printer;
use tapdeck_session::Output;
use tapdeck_session::files;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScriptVerdict {
    Passed,
    Failed,
    Skipped(&'static str),
    Interrupted,
}

pub struct ScriptResult {
    pub path: PathBuf,
    pub verdict: ScriptVerdict,
    /// One for each attempt that failed.
    pub failures: Vec<Failure>,
    pub exports: Vec<PathBuf>,
    pub took: Duration,
}

impl ScriptResult {
    fn is_flaky(&self) -> bool {
        self.verdict == ScriptVerdict::Passed && !self.failures.is_empty()
    }

    fn word(&self) -> &'static str {
        match self.verdict {
            ScriptVerdict::Passed => "passed",
            ScriptVerdict::Failed => "failed",
            ScriptVerdict::Skipped(_) | ScriptVerdict::Interrupted => "skipped",
        }
    }

    fn why_skipped(&self) -> Option<&'static str> {
        match self.verdict {
            ScriptVerdict::Skipped(reason) => Some(reason),
            ScriptVerdict::Interrupted => Some("the run was interrupted"),
            _ => None,
        }
    }

    pub fn line(&self, done: usize, total: usize) -> String {
        let note = self
            .why_skipped()
            .or(self.is_flaky().then_some("only on retry"))
            .map(|note| format!("  ({note})"))
            .unwrap_or_default();
        format!(
            "{} {done}/{total}  {}  {:.1} s{note}",
            &self.word()[..4],
            self.path.display(),
            self.took.as_secs_f32()
        )
    }

    fn explanation(&self) -> String {
        let views = self
            .exports
            .last()
            .map(|path| format!("Step through it: tapdeck view {}", path.display()));
        self.failures.last().map(Failure::report).into_iter().chain(views).join("\n")
    }
}

pub fn summary(outcomes: &[ScriptResult], took: Duration, printer: &Printer) -> Result<Output> {
    for outcome in outcomes.iter().filter(|outcome| !outcome.failures.is_empty()) {
        let title = if outcome.is_flaky() { "Flaky, passed only on retry" } else { "Failed" };
        printer.progress(&format!(
            "\n{title}: {}\n{}",
            outcome.path.display(),
            outcome.explanation()
        ));
    }
    let [passed, failed, skipped] = ["passed", "failed", "skipped"]
        .map(|word| outcomes.iter().filter(|outcome| outcome.word() == word).count());
    let flaky = outcomes.iter().filter(|outcome| outcome.is_flaky()).count();
    let line = format!(
        "{passed} passed, {failed} failed, {skipped} skipped, {flaky} flaky, in {:.1} s",
        took.as_secs_f32()
    );
    let tests = outcomes.iter().map(|outcome| {
        let attempts =
            outcome.failures.len() + usize::from(outcome.verdict == ScriptVerdict::Passed);
        json!({
            "file": outcome.path,
            "status": outcome.word(),
            "flaky": outcome.is_flaky(),
            "attempts": attempts,
            "durationMs": outcome.took.as_millis() as u64,
            "error": outcome.failures.last(),
            "artifacts": outcome.exports,
        })
    });
    let data = json!({
        "total": outcomes.len(),
        "passed": passed,
        "failed": failed,
        "skipped": skipped,
        "flaky": flaky,
        "tests": tests.collect::<Vec<_>>(),
    });
    let message = match passed {
        _ if outcomes.iter().any(|outcome| outcome.verdict == ScriptVerdict::Interrupted) => {
            format!("Interrupted: {line}.")
        }
        _ if failed > 0 => format!("{line}."),
        0 => format!("No script ran: {line}."),
        _ => return Ok(Output::new(line).with(data)),
    };
    Err(Failure {
        details: Box::new(data.as_object().cloned().unwrap_or_default()),
        ..Failure::failed(message)
    })
}

/// Also removes an earlier report, which would otherwise stand for a run that never began.
pub fn junit_path(reporter: &str) -> Result<PathBuf> {
    let path = reporter.strip_prefix("junit:").filter(|path| !path.is_empty());
    let path = paths::absolute(path.ok_or_else(|| {
        Failure::invalid("The only reporter is junit:PATH.")
            .hint("For example: --reporter junit:report.xml")
    })?)?;
    files::check_kind(&path, |signature| signature.starts_with(b"<"))?;
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        std::fs::remove_file(&path).map_err(|error| files::cannot("replace", &path, &error))?;
    }
    Ok(path)
}

pub fn write_junit(path: &Path, outcomes: &[ScriptResult]) -> Result<()> {
    let mut suite = TestSuite::new("tapdeck");
    for outcome in outcomes {
        let mut status = match outcome.verdict {
            ScriptVerdict::Passed => TestCaseStatus::success(),
            ScriptVerdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::skipped(),
        };
        status.set_message(
            outcome
                .why_skipped()
                .or(outcome.failures.last().map(|failure| &*failure.message))
                .unwrap_or_default(),
        );
        status.set_description(outcome.explanation());
        let retried =
            outcome.failures.len() - usize::from(outcome.verdict == ScriptVerdict::Failed);
        for failure in &outcome.failures[..retried] {
            let mut rerun = TestRerun::new(NonSuccessKind::Failure);
            rerun.set_message(&*failure.message);
            status.add_rerun(rerun);
        }
        let mut case = TestCase::new(outcome.path.display().to_string(), status);
        case.set_time(outcome.took);
        suite.add_test_case(case);
    }
    let mut report = Report::new("tapdeck");
    report.add_test_suite(suite);
    let xml = report.to_string().map_err(|error| {
        Failure::unexpected(format!("The JUnit report cannot be written: {error}."))
    })?;
    files::write_whole(path, xml.as_bytes(), true)
}
