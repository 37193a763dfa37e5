//! `check` and `convert`, which read scripts and need no device.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde_json::{Value, json};
use tapdeck_core::commands::Invocation;
use tapdeck_core::commands::local::{Check, Convert};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::convert::{self, Format};
use tapdeck_core::script::{Diagnostic, Severity};
use tapdeck_core::text::plural;

use crate::paths;
use crate::print::Printer;
use crate::runner::{self, Inputs};
use tapdeck_session::Output;
use tapdeck_session::files;

pub fn check(invocation: &Invocation, check: &Check, printer: &Printer) -> Result<Output> {
    let (inputs, paths) = (
        Inputs::new(&check.env, invocation.device.named_platform)?,
        runner::discover(&check.files)?,
    );
    let (mut errors, mut warnings, mut listed) = (0, 0, Vec::new());
    for path in &paths {
        let plan = match inputs.read(path) {
            Ok(plan) => plan,
            Err(failure) => {
                errors += 1;
                printer.progress(&failure.report());
                listed.push(json!({
                    "file": path,
                    "severity": "error",
                    "message": failure.message,
                    "hint": failure.hint,
                }));
                continue;
            }
        };
        if plan.items.is_empty() && plan.diagnostics.is_empty() {
            errors += 1;
            let message = format!("{} has no steps, so `replay` would refuse it.", path.display());
            printer.progress(&message);
            listed.push(json!({ "file": path, "severity": "error", "message": message }));
        }
        for diagnostic in plan
            .diagnostics
            .iter()
            .filter(|found| found.severity != Severity::Portability || check.portable)
        {
            let is_error = matches!(diagnostic.severity, Severity::Error | Severity::Portability);
            *if is_error { &mut errors } else { &mut warnings } += 1;
            if !invocation.json {
                printer.progress(&render(diagnostic, is_error));
            }
            listed.push(as_json(diagnostic, is_error));
        }
    }
    let summary = format!(
        "{}: {}, {}.",
        plural(paths.len(), "file"),
        plural(errors, "error"),
        plural(warnings, "warning")
    );
    if errors > 0 {
        return Err(Failure::invalid(summary).detail("diagnostics", listed));
    }
    Ok(Output::new(summary).with(json!({ "files": paths.len(), "diagnostics": listed })))
}

fn as_json(diagnostic: &Diagnostic, is_error: bool) -> Value {
    let Diagnostic { source, failure, .. } = diagnostic;
    let severity = if is_error { "error" } else { "warning" };
    json!({
        "file": source.file,
        "line": source.line,
        "column": diagnostic.column(),
        "severity": severity,
        "message": failure.message,
        "hint": failure.hint,
    })
}

fn render(Diagnostic { source, span, failure, .. }: &Diagnostic, is_error: bool) -> String {
    let marked = span.start.min(source.text.len())..span.end.min(source.text.len());
    let snippet = Snippet::source(&*source.text)
        .line_start(source.line)
        .path(&*source.file)
        .annotation(AnnotationKind::Primary.span(marked));
    let report = if is_error { Level::ERROR } else { Level::WARNING }
        .primary_title(&failure.message)
        .element(snippet);
    Renderer::plain()
        .render(&[report.elements(failure.hint.as_ref().map(|hint| Level::HELP.message(hint)))])
        + "\n"
}

pub fn convert(invocation: &Invocation, wanted: &Convert, printer: &Printer) -> Result<Output> {
    let out = invocation.file.path.as_deref();
    let by_ending = || match Path::new(out?).extension()?.to_str()? {
        "yaml" | "yml" => Some(Format::Maestro),
        "js" | "mjs" | "ts" => Some(Format::Playwright),
        _ => None,
    };
    let format = wanted.format.or_else(by_ending).ok_or_else(|| {
        Failure::invalid("Which format?").hint("Pass --to maestro or --to playwright.")
    })?;
    let path = Path::new(&wanted.file);
    let mut inputs = Inputs::new(&[], invocation.device.named_platform)?;
    (inputs.variables.symbolic, inputs.variables.given) = (true, Default::default());
    let plan = inputs.read(path)?;
    runner::refuse(
        plan.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error),
    )?;
    let converted =
        convert::convert(&plan, &path.file_stem().unwrap_or_default().to_string_lossy(), format);
    let notes: Vec<String> = converted
        .notes
        .iter()
        .map(|(source, note)| format!("{}:{}: {note}", source.file, source.line))
        .collect();
    for note in notes.iter() {
        printer.remark(note);
    }
    let Some(out) = out.map(paths::absolute).transpose()? else {
        return Ok(Output::new(converted.text.trim_end())
            .with(json!({ "text": converted.text, "notes": notes })));
    };
    files::write_whole(&out, converted.text.as_bytes(), invocation.file.force == Some(true))?;
    Ok(Output::new(format!("Saved {}", out.display())).with(json!({ "path": out, "notes": notes })))
}
