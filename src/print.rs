//! Everything that a command prints, as clean text or as one JSON value.

use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};
use tapdeck_core::failure::Result;
use tapdeck_core::text;

use tapdeck_session::{Output, Reply};

pub struct Printer {
    json: bool,
    /// With `--json` these wait for the one value at the end.
    notices: Vec<String>,
}

/// A reader that has gone, such as `head`, is no error.
fn write_line(mut stream: impl Write, line: &str) {
    let _ = writeln!(stream, "{line}");
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { json, notices: Vec::new() }
    }

    /// A line on the way to the answer. With `--json` it goes to standard error.
    pub fn progress(&self, line: &str) {
        if self.json {
            self.remark(line)
        } else {
            write_line(std::io::stdout(), &text::clean(line))
        }
    }

    pub fn remark(&self, line: &str) {
        write_line(std::io::stderr(), &text::clean(line));
    }

    /// Passes on what the person said, and returns the rest of the reply.
    pub fn accept(&mut self, reply: Reply) -> Result<Output> {
        for notice in reply.notices {
            if self.json { self.notices.push(notice) } else { self.progress(&notice) }
        }
        reply.result
    }

    pub fn finish(self, result: Result<Output>) -> ExitCode {
        let code = if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        match result {
            Ok(output) if !self.json && output.text.is_empty() && output.data.is_null() => {}
            Ok(output) if !self.json => self.progress(&output.text),
            Err(failure) if !self.json => self.remark(&failure.report()),
            Ok(Output { text, mut data, delivery, .. }) => {
                if data.is_null() || delivery.is_some() {
                    data["message"] = text.into();
                }
                self.print_json(true, "data", data);
            }
            Err(failure) => self.print_json(false, "error", json!(failure)),
        }
        code
    }

    fn print_json(&self, success: bool, name: &str, value: Value) {
        let notices = if self.notices.is_empty() {
            String::new()
        } else {
            format!(r#","notices":{}"#, json!(self.notices))
        };
        write_line(
            std::io::stdout(),
            &text::terminal_safe_json(format!(
                r#"{{"success":{success},"{name}":{value}{notices}}}"#
            )),
        );
    }
}
