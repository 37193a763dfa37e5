//! Each Maestro command that is not a block, as our actions.

use super::expression::javascript;
use super::{COPIED, LOOKUP_MS, OPTIONAL_MS, Read, Reader, Yaml, flaw, only};
use crate::commands::Action;
use crate::platform::Platform;
use crate::script::Task;
use crate::selector::Selector;
use crate::text;

const RUN: [&str; 31] = [
    "tapOn",
    "doubleTapOn",
    "longPressOn",
    "assertVisible",
    "assertNotVisible",
    "assertTrue",
    "extendedWaitUntil",
    "inputText",
    "eraseText",
    "pressKey",
    "launchApp",
    "stopApp",
    "killApp",
    "clearState",
    "clearKeychain",
    "openLink",
    "scroll",
    "scrollUntilVisible",
    "swipe",
    "back",
    "hideKeyboard",
    "waitForAnimationToEnd",
    "takeScreenshot",
    "copyTextFrom",
    "pasteText",
    "setLocation",
    "setOrientation",
    "setAirplaneMode",
    "runFlow",
    "repeat",
    "retry",
];

fn action(at: &Yaml, name: &str, fields: &[(&str, &str)]) -> Read<Action> {
    Action::new(name, fields.iter().copied()).map_err(|failure| (at.clone(), failure))
}

fn required<'a>(options: &'a Yaml, key: &str) -> Read<&'a Yaml> {
    options
        .itself_or(key)
        .map_or_else(|| flaw(options, format!("This needs `{key}`."), "Add it."), Ok)
}

fn lookup_ms(options: &Yaml) -> String {
    if options.is_true("optional") { OPTIONAL_MS } else { LOOKUP_MS }.to_string()
}

impl Reader<'_> {
    pub(super) fn simple(&mut self, at: &Yaml, options: &Yaml) -> Read<Vec<Task>> {
        let name = at.scalar().unwrap_or_default();
        let on_web = self.plan.platform.is_some_and(Platform::is_browser);
        let one = |name: &str, fields: &[(&str, &str)]| {
            action(at, name, fields).map(|action| vec![action])
        };
        let actions = match name {
            "action" if options.scalar() != Some("action") => {
                return self.simple(options, &Yaml::default());
            }
            "tapOn" | "doubleTapOn" | "longPressOn" => vec![self.tap(at, options)?],
            "assertVisible" => vec![self.wait_for(options, true, LOOKUP_MS)?],
            "assertNotVisible" => vec![self.wait_for(options, false, LOOKUP_MS)?],
            "extendedWaitUntil" => {
                only(options, &["visible", "notVisible", "timeout"])?;
                options.get("notVisible").map_or_else(|| required(options, "visible"), Ok)?;
                let timeout =
                    options.get("timeout").map_or(Ok(LOOKUP_MS), |timeout| self.whole(timeout))?;
                self.visibility_checks(options, timeout)?
            }
            "assertTrue" if self.truth(required(options, "condition")?)? => Vec::new(),
            "assertTrue" => {
                return flaw(
                    options,
                    "This assertion is false with these variables.",
                    "Check the values given with -e.",
                );
            }
            "inputText" => one("type", &[("text", &self.only_text(options, "text")?)])?,
            "pasteText" => one("type", &[("text", COPIED)])?,
            "copyTextFrom" => {
                let fields = [
                    ("what", "text"),
                    ("target", &self.element(options, &[])?),
                    ("timeout", &lookup_ms(options)),
                ];
                return Ok(vec![Task::Copy(action(at, "get", &fields)?)]);
            }
            "eraseText" => {
                let count = options
                    .itself_or("charactersToErase")
                    .map_or(Ok(50), |count| self.whole(count))?;
                one("key", &[("key", "Backspace"), ("count", &count.to_string())])?
            }
            "pressKey" => match &*self.only_text(options, "key")?.to_lowercase() {
                key @ ("enter" | "backspace" | "escape" | "tab") => one("key", &[("key", key)])?,
                button @ ("back" | "home") => one(button, &[])?,
                other => {
                    return flaw(
                        options,
                        format!("tapdeck cannot press the key {}.", text::quote(other)),
                        "It has Enter, Backspace, Escape, Tab, Back and Home.",
                    );
                }
            },
            "launchApp" => {
                only(options, &["appId", "url", "clearState", "clearKeychain", "stopApp"])?;
                let app = self.app(options)?;
                let mut open = action(at, "open", &[("app", &app)])?;
                if options.get("stopApp").is_none() || options.is_true("stopApp") {
                    open.set("relaunch", true);
                }
                let clear =
                    action(at, "settings", &[("setting", "clear-app-state"), ("app", &app)])?;
                let keychain =
                    action(at, "settings", &[("setting", "reset-keychain"), ("state", "clear")])?;
                let resets = [
                    options.is_true("clearState").then_some(clear),
                    (options.is_true("clearKeychain") && !on_web).then_some(keychain),
                ];
                let resets: Vec<_> = resets.into_iter().flatten().collect();
                if resets.is_empty() {
                    vec![open]
                } else {
                    [vec![open.clone()], resets, vec![open]].concat()
                }
            }
            "clearState" => {
                one("settings", &[("setting", "clear-app-state"), ("app", &self.app(options)?)])?
            }
            "stopApp" | "killApp" | "clearKeychain" | "hideKeyboard" | "hide keyboard"
            | "setOrientation" | "setAirplaneMode"
                if on_web =>
            {
                Vec::new()
            }
            "stopApp" | "killApp" => one("close", &[("app", &self.app(options)?)])?,
            "clearKeychain" => {
                one("settings", &[("setting", "reset-keychain"), ("state", "clear")])?
            }
            "hideKeyboard" | "hide keyboard" => one("keyboard", &[("action", "dismiss")])?,
            "openLink" => {
                let link = self.text(required(options, "link")?)?;
                let scheme = if on_web && !link.starts_with("http") { "https://" } else { "" };
                one("open", &[("app", &format!("{scheme}{link}"))])?
            }
            "back" => one("back", &[])?,
            "scroll" => one("scroll", &[("direction", "down"), ("amount", "0.5")])?,
            "scrollUntilVisible" => {
                only(
                    options,
                    &[
                        "element",
                        "direction",
                        "timeout",
                        "speed",
                        "visibilityPercentage",
                        "centerElement",
                    ],
                )?;
                let direction = options
                    .get("direction")
                    .map_or(Ok("down".into()), |direction| self.text(direction))?;
                let timeout = options
                    .get("timeout")
                    .map_or(Ok(20_000), |timeout| self.whole(timeout))?
                    .to_string();
                let until =
                    Selector::from(self.terms(required(options, "element")?, &[])?).to_string();
                one(
                    "scroll",
                    &[
                        ("direction", &direction),
                        ("amount", "0.5"),
                        ("until", &until),
                        ("timeout", &timeout),
                    ],
                )?
            }
            "swipe" => vec![self.swipe(at, options, on_web)?],
            "waitForAnimationToEnd" => {
                let timeout = options
                    .get("timeout")
                    .map_or(Ok(15_000), |timeout| self.whole(timeout))?
                    .to_string();
                // Maestro goes on when the time is up, which is what a condition does.
                let checks =
                    one("wait", &[("action", "stable"), ("quiet", "200"), ("timeout", &timeout)])?;
                return Ok(vec![Task::Repeat { times: Some(1), checks, items: Vec::new() }]);
            }
            "takeScreenshot" => {
                one("screenshot", &[("path", &(self.only_text(options, "path")? + ".png"))])?
            }
            "setLocation" => {
                let (latitude, longitude) = (
                    self.text(required(options, "latitude")?)?,
                    self.text(required(options, "longitude")?)?,
                );
                one(
                    "settings",
                    &[
                        ("setting", "location"),
                        ("state", "set"),
                        ("latitude", &latitude),
                        ("longitude", &longitude),
                    ],
                )?
            }
            "setOrientation" => {
                let side = self.only_text(options, "orientation")?.to_lowercase().replace('_', "-");
                one(
                    "orientation",
                    &[("orientation", &side.replace("upside-down", "portrait-upside-down"))],
                )?
            }
            "setAirplaneMode" => {
                let state =
                    if self.only_text(options, "value")? == "enabled" { "on" } else { "off" };
                one("settings", &[("setting", "airplane"), ("state", state)])?
            }
            "evalScript" | "runScript" => return javascript(at, &format!("`{name}`")),
            _ => {
                let hint = text::suggestion(name, RUN)
                    .unwrap_or("Remove it, or run this flow with Maestro.".into());
                return flaw(
                    at,
                    format!("tapdeck cannot run the command {}.", text::quote(name)),
                    &hint,
                );
            }
        };
        Ok(actions.into_iter().map(Task::Do).collect())
    }

    pub(super) fn visibility_checks(&mut self, options: &Yaml, timeout: u32) -> Read<Vec<Action>> {
        let checks = [("visible", true), ("notVisible", false)].into_iter();
        checks
            .filter_map(|(key, visible)| Some(self.wait_for(options.get(key)?, visible, timeout)))
            .collect()
    }

    fn wait_for(&mut self, element: &Yaml, visible: bool, timeout: u32) -> Read<Action> {
        let target = Selector::from(self.terms(element, &[])?).to_string();
        let predicate = if visible { "exists" } else { "absent" };
        action(
            element,
            "is",
            &[("predicate", predicate), ("target", &target), ("timeout", &timeout.to_string())],
        )
    }

    fn tap(&mut self, at: &Yaml, options: &Yaml) -> Read<Action> {
        // A second tap when nothing changes could send an order twice, so that option is read and
        // never acted on.
        let own = ["point", "repeat", "delay", "retryTapIfNoChange", "waitUntilVisible"];
        let mut tap = match options.get("point") {
            None => action(
                at,
                "press",
                &[("target", &self.element(options, &own)?), ("timeout", &lookup_ms(options))],
            )?,
            Some(point) => {
                only(options, &own)?;
                let ([x, y], percent) = self.point(point)?;
                let press = action(point, "press", &[("target", &format!("{x} {y}"))])?;
                if percent { press.with("percent", true) } else { press }
            }
        };
        match (at.scalar(), options.get("repeat")) {
            (Some("longPressOn"), _) => tap.set("hold-ms", 3_000),
            (Some("doubleTapOn"), _) => tap.set("double-tap", true),
            (_, Some(times)) => {
                tap.set("count", self.whole(times)?.max(1));
                tap.set(
                    "interval-ms",
                    options.get("delay").map_or(Ok(100), |delay| self.whole(delay))?,
                );
            }
            _ => {}
        }
        Ok(tap)
    }

    fn swipe(&mut self, at: &Yaml, options: &Yaml, on_web: bool) -> Read<Action> {
        only(options, &["direction", "start", "end", "from", "duration"])?;
        let duration = options.get("duration").map_or(Ok(400), |duration| self.whole(duration))?;
        let ([x1, y1], [x2, y2], percent) = match options.get("direction") {
            None => {
                let ((start, percent), (end, _)) = (
                    self.point(required(options, "start")?)?,
                    self.point(required(options, "end")?)?,
                );
                (start, end, percent)
            }
            Some(written) => {
                let direction = self.text(written)?.to_lowercase();
                let (content, start, end) = match &*direction {
                    "left" => ("right", ["90", "50"], ["10", "50"]),
                    "right" => ("left", ["10", "50"], ["90", "50"]),
                    "down" => ("up", ["50", "20"], ["50", "90"]),
                    "up" => ("down", ["50", "50"], ["50", "10"]),
                    _ => {
                        return flaw(
                            written,
                            "This is not a direction.",
                            "Use UP, DOWN, LEFT or RIGHT.",
                        );
                    }
                };
                if on_web {
                    return action(at, "scroll", &[("direction", content), ("amount", "0.5")]);
                }
                if let Some(from) = options.get("from") {
                    return action(
                        at,
                        "gesture",
                        &[
                            ("action", "swipe"),
                            ("preset", &direction),
                            ("from", &self.element(from, &[])?),
                        ],
                    );
                }
                (start.map(String::from), end.map(String::from), true)
            }
        };
        let swipe = action(at, "swipe", &[("x1", &x1), ("y1", &y1), ("x2", &x2), ("y2", &y2)])?
            .with("duration-ms", duration);
        Ok(if percent { swipe.with("percent", true) } else { swipe })
    }

    /// The two coordinates, and whether they are percentages.
    fn point(&mut self, point: &Yaml) -> Read<([String; 2], bool)> {
        let written = self.text(point)?;
        match written.split_once(',') {
            Some((x, y)) => Ok((
                [x, y].map(|part| part.trim().trim_end_matches('%').into()),
                written.contains('%'),
            )),
            None => flaw(point, "This is not a point.", "Write `100, 200` or `50%, 50%`."),
        }
    }

    fn only_text(&mut self, options: &Yaml, key: &str) -> Read<String> {
        only(options, &[key])?;
        self.text(required(options, key)?)
    }

    fn app(&mut self, options: &Yaml) -> Read<String> {
        let own = options.itself_or("appId").or(options.get("url")).cloned();
        self.text(&own.or_else(|| self.files.last()?.app.clone()).unwrap_or_default())
    }
}
