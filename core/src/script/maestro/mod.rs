//! Reads Maestro flows into our own actions, with Maestro's meaning.

mod commands;
mod expression;
mod selector;
mod yaml;

use crate::platform::Platform;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use self::yaml::Yaml;
use super::{Diagnostic, Item, Plan, Severity, Source, Task, Variables};
use crate::commands::{Action, Kind};
use crate::failure::Failure;
use crate::text;

/// Stands in an action for the text of the last `copyTextFrom`, until the step runs.
pub const COPIED: &str = "\u{f8f1}";

const DEEPEST_INCLUDE: usize = 32;
const MOST_COMMANDS: usize = 100_000;
/// How long Maestro looks for an element that is optional, or part of a condition.
const OPTIONAL_MS: u32 = 7_000;
const LOOKUP_MS: u32 = 17_000;

/// Finds `path` from the file that names it, and gives its own path and its text.
pub type Loader<'a> = &'a dyn Fn(&str, &str) -> Result<(String, String), Failure>;

/// `platform` decides `when: platform:`. Without one, a flow with a `url` is for the web.
pub fn read(
    file: &str,
    flow: &str,
    variables: &Variables,
    platform: Option<Platform>,
    load: Loader,
) -> Plan {
    let plan = Plan { platform, ..Plan::default() };
    let mut reader = Reader {
        plan,
        load,
        files: Vec::new(),
        env: variables.given.clone(),
        commands_read: 0,
        too_deep: false,
    };
    let (items, finally) = reader.flow(file, flow);
    Plan { items, finally, ..reader.plan }
}

/// Puts the copied text into an action that is about to run.
pub fn paste_copied(action: &mut Action, copied: &str) {
    let quoted = text::quote(&regex::escape(copied));
    let in_pattern = &quoted[1..quoted.len() - 1];
    action.rewrite(|_, kind, value| {
        value.replace(COPIED, if kind == Kind::Target { in_pattern } else { copied })
    });
}

/// A mistake, and the value that holds it.
type Flaw = (Yaml, Failure);
type Read<T> = Result<T, Flaw>;

fn flaw<T>(at: &Yaml, message: impl Into<String>, hint: &str) -> Read<T> {
    Err((at.clone(), Failure::invalid(message).hint(hint)))
}

struct FlowFile {
    name: Arc<str>,
    lines: Rc<[Arc<str>]>,
    app: Option<Yaml>,
}

struct Reader<'a> {
    plan: Plan,
    load: Loader<'a>,
    /// The flow being read, after those that include it.
    files: Vec<FlowFile>,
    env: BTreeMap<String, String>,
    commands_read: usize,
    /// No more files are read after that, since each level may double the work.
    too_deep: bool,
}

impl Reader<'_> {
    /// The commands of a file, and those that run after them whatever happens.
    fn flow(&mut self, name: &str, flow: &str) -> (Vec<Item>, Vec<Item>) {
        let flow = flow.trim_start_matches('\u{feff}');
        self.files.push(FlowFile {
            name: name.into(),
            lines: flow.lines().map(Arc::from).collect(),
            app: None,
        });
        let read = self.documents(flow);
        let items = self.or_report(read);
        self.files.pop();
        items
    }

    fn documents(&mut self, flow: &str) -> Read<(Vec<Item>, Vec<Item>)> {
        let mut documents = yaml::documents(flow).or_else(|(at, reason)| {
            flaw(&at, format!("This is not YAML: {reason}."), "Check the indentation and quotes.")
        })?;
        documents.retain(|document| !matches!(*document.value, yaml::Value::Null));
        let [header, body] = &documents[..] else {
            let at = documents.last().cloned().unwrap_or_default();
            return flaw(
                &at,
                "A flow is a header, a line of ---, and a list of commands.",
                "Start with `url:` or `appId:`.",
            );
        };
        let Some(app) = header.get("url").or(header.get("appId")) else {
            return flaw(header, "The header names no app.", "Add `url:` or `appId:`.");
        };
        if self.plan.platform.is_none()
            && (header.get("url").is_some()
                || app.scalar().is_some_and(|app| app.starts_with("http")))
        {
            self.plan.platform = Some(Platform::Web);
        }
        if let Some(file) = self.files.last_mut() {
            file.app = Some(app.clone());
        }
        self.scoped(header.get("env"), |reader| {
            let mut commands =
                |list: Option<&Yaml>| list.map_or(Ok(Vec::new()), |list| reader.commands(list));
            let items = [commands(header.get("onFlowStart"))?, commands(Some(body))?].concat();
            Ok((items, commands(header.get("onFlowComplete"))?))
        })
    }

    /// Reads with more variables. Each sees only those from outside, and they win over `-e`.
    fn scoped<T>(
        &mut self,
        env: Option<&Yaml>,
        read: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<T> {
        let mut inner = self.env.clone();
        for (name, value) in env.map_or(&[][..], Yaml::entries) {
            let value = self.text(value);
            inner.insert(name.scalar().unwrap_or_default().into(), self.or_report(value));
        }
        let outer = std::mem::replace(&mut self.env, inner);
        let result = read(self);
        self.env = outer;
        result
    }

    fn commands(&mut self, list: &Yaml) -> Read<Vec<Item>> {
        let Some(commands) = list.list() else {
            return flaw(list, "This is not a list of commands.", "Start each command with `- `.");
        };
        let mut items = Vec::new();
        for command in commands {
            self.commands_read += 1;
            if self.commands_read > MOST_COMMANDS {
                return flaw(
                    list,
                    format!("The flow has more than {MOST_COMMANDS} commands with its includes."),
                    "Split it.",
                );
            }
            let read = self.command(command);
            items.extend(self.or_report(read));
        }
        Ok(items)
    }

    fn command(&mut self, command: &Yaml) -> Read<Vec<Item>> {
        let (name, options) = match (command.scalar(), command.entries()) {
            (Some(_), _) => (command, &Yaml { value: Rc::default(), ..command.clone() }),
            (_, [(name, options)]) => (name, options),
            _ => {
                return flaw(
                    command,
                    "A command is a word, or one name with its options.",
                    "Indent the options further than the name.",
                );
            }
        };
        let tasks = match name.scalar().unwrap_or_default() {
            "runFlow" => {
                self.block(options, &["file", "commands", "env", "when"], |reader, items| {
                    Ok(reader.condition(options.get("when"))?.map(|checks| Task::Repeat {
                        times: Some(1),
                        checks,
                        items,
                    }))
                })?
            }
            "repeat" => self.block(options, &["commands", "times", "while"], |reader, items| {
                let times = options.get("times").map(|times| reader.whole(times)).transpose()?;
                Ok(reader.condition(options.get("while"))?.map(|checks| Task::Repeat {
                    times,
                    checks,
                    items,
                }))
            })?,
            "retry" => {
                self.block(options, &["file", "commands", "env", "maxRetries"], |reader, items| {
                    let retries =
                        options.get("maxRetries").map_or(Ok(1), |retries| reader.whole(retries))?;
                    Ok(Some(Task::Retry { attempts: retries.min(3) + 1, items }))
                })?
            }
            _ => self.simple(name, options)?,
        };
        let is_optional = |options: &Yaml| options.is_true("optional");
        let optional =
            is_optional(options) || options.entries().iter().any(|(_, inner)| is_optional(inner));
        Ok(tasks
            .into_iter()
            .map(|task| Item { source: self.source(name), optional, task })
            .collect())
    }

    fn block(
        &mut self,
        options: &Yaml,
        known: &[&str],
        wrap: impl FnOnce(&mut Self, Vec<Item>) -> Read<Option<Task>>,
    ) -> Read<Vec<Task>> {
        only(options, known)?;
        let reported = self.plan.diagnostics.len();
        let items = self.scoped(options.get("env"), |reader| {
            match (options.itself_or("file"), options.get("commands")) {
                (Some(file), None) => reader.include(file),
                (None, Some(commands)) => reader.commands(commands),
                _ => flaw(
                    options,
                    "This needs either `file` or `commands`.",
                    "Give exactly one of them.",
                ),
            }
        })?;
        let inner = reported..self.plan.diagnostics.len();
        let task = wrap(self, items)?;
        if task.is_none() {
            // A block that cannot run needs no values for its variables.
            let skipped: Vec<Diagnostic> = self.plan.diagnostics.drain(inner).collect();
            self.plan.diagnostics.extend(
                skipped.into_iter().filter(|diagnostic| diagnostic.severity != Severity::Unset),
            );
        }
        Ok(task.into_iter().collect())
    }

    fn include(&mut self, path: &Yaml) -> Read<Vec<Item>> {
        if self.too_deep {
            return Ok(Vec::new());
        }
        let from = self.source(path).file;
        let (name, flow) = (self.load)(&from, path.scalar().unwrap_or_default())
            .map_err(|failure| (path.clone(), failure))?;
        if self.files.iter().any(|file| *file.name == name) {
            return flaw(path, format!("{name} includes itself."), "Use `repeat` for a loop.");
        }
        if self.files.len() > DEEPEST_INCLUDE {
            self.too_deep = true;
            return flaw(
                path,
                format!("Includes nest more than {DEEPEST_INCLUDE} deep."),
                "Flatten some of them.",
            );
        }
        let (items, finally) = self.flow(&name, &flow);
        Ok([items, finally].concat())
    }

    /// The checks to make on the device, or nothing if the condition is already known to be false.
    fn condition(&mut self, condition: Option<&Yaml>) -> Read<Option<Vec<Action>>> {
        let Some(condition) = condition else { return Ok(Some(Vec::new())) };
        only(condition, &["platform", "true", "visible", "notVisible"])?;
        let mut holds = condition.get("true").map_or(Ok(true), |value| self.truth(value))?;
        if let Some(wanted) = condition.get("platform") {
            match self.plan.platform {
                Some(platform) => {
                    holds &= self.text(wanted)?.eq_ignore_ascii_case(&platform.to_string())
                }
                None => {
                    let failure =
                        Failure::invalid("This depends on the platform, which is not given.")
                            .hint("Pass --platform.");
                    self.report(Severity::Unset, (wanted.clone(), failure));
                }
            }
        }
        let reported = self.plan.diagnostics.len();
        let checks = self.visibility_checks(condition, OPTIONAL_MS)?;
        if !holds {
            self.plan.diagnostics.truncate(reported);
        }
        Ok(holds.then_some(checks))
    }

    fn whole(&mut self, value: &Yaml) -> Read<u32> {
        let written = self.text(value)?;
        match written.replace('_', "").trim().parse::<f64>() {
            Ok(number) if number >= 0.0 => Ok(number as u32),
            _ if written.contains(super::UNSET) => Ok(1),
            _ => flaw(
                value,
                format!("{} is not a number of 0 or more.", text::quote(&written)),
                "Write digits.",
            ),
        }
    }

    fn source(&self, at: &Yaml) -> Source {
        self.files.last().map_or_else(Source::default, |file| Source {
            file: file.name.clone(),
            line: at.line.max(1),
            text: file.lines.get(at.line.saturating_sub(1)).cloned().unwrap_or_default(),
        })
    }

    fn or_report<T: Default>(&mut self, read: Read<T>) -> T {
        read.unwrap_or_else(|flaw| {
            self.report(Severity::Error, flaw);
            T::default()
        })
    }

    fn report(&mut self, severity: Severity, (at, failure): Flaw) {
        let source = self.source(&at);
        let start = source.text.char_indices().nth(at.column).map_or(0, |(start, _)| start);
        self.plan.diagnostics.push(Diagnostic {
            severity,
            span: start..source.text.len(),
            source,
            failure,
        });
    }
}

/// Refuses options that would otherwise be ignored.
fn only(options: &Yaml, known: &[&str]) -> Read<()> {
    for (key, _) in options.entries() {
        let name = key.scalar().unwrap_or_default();
        if !known.contains(&name) && !["label", "optional", "waitToSettleTimeoutMs"].contains(&name)
        {
            let hint = text::suggestion(name, known.iter().copied())
                .unwrap_or_else(|| format!("It can have: {}.", known.join(", ")));
            return flaw(
                key,
                format!("tapdeck cannot run the option {} here.", text::quote(name)),
                &hint,
            );
        }
    }
    Ok(())
}

/// The globs under `flows` in a workspace's `config.yaml`.
pub fn flow_patterns(file: &str, config: &str) -> Result<Vec<String>, Failure> {
    let documents =
        yaml::documents(config.trim_start_matches('\u{feff}')).map_err(|(at, reason)| {
            Failure::invalid(format!("{file}:{} is not YAML: {reason}.", at.line))
        })?;
    let Some(flows) = documents.first().and_then(|settings| settings.get("flows")) else {
        return Ok(Vec::new());
    };
    let patterns = flows.list().unwrap_or(std::slice::from_ref(flows));
    Ok(patterns.iter().filter_map(Yaml::scalar).map(String::from).collect())
}
