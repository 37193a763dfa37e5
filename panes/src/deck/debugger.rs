//! Runs the session's script a line at a time, and mends a step whose target has changed.

use tapdeck_core::commands::{Action, Dialect};
use tapdeck_core::failure::{Failure, Result, interruption};
use tapdeck_core::notes::{NO_EFFECT, WRONG_TARGET, is_target};
use tapdeck_core::script::{self, Edit, Plan, StepRunner, Task, Turn};
use tapdeck_core::selector::{Target, nearest};
use tapdeck_core::text::quote;
use tapdeck_core::tree::Ref;

use super::acting::selector_for;
use super::{Deck, Effect, Job, Mode};
use crate::popups::menu::{Menu, MenuAction, MenuItem};

const CANDIDATES_OFFERED: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    OneStep,
    /// Or a breakpoint.
    End,
    Before(u64),
}

#[derive(Default)]
pub struct Debugger {
    /// Set while lines are being run.
    goal: Option<Goal>,
    /// Of the line that is running.
    runner: Option<StepRunner>,
    /// The line that failed, its action, and where the run was going.
    failed: Option<(u64, Action, Goal)>,
    current: Option<Action>,
    /// The failed step has sent its input, and must not run again.
    has_acted: bool,
}

impl Debugger {
    pub fn halt(&mut self) {
        self.goal = self.goal.map(|_| Goal::OneStep);
    }

    pub fn has_failed(&self) -> bool {
        self.failed.is_some()
    }
}

impl Deck {
    /// The first step at or after a line.
    fn step_from(&self, line: Option<u64>, skip: usize) -> Option<u64> {
        let start = line.map_or(Some(0), |line| self.mirror.script.position(line))?;
        self.mirror.script.lines()[start..]
            .iter()
            .skip(skip)
            .find(|line| line.is_step())
            .map(|line| line.id)
    }

    /// While it rests in the middle of the script, new steps are recorded there.
    pub(super) fn pause_at(&mut self, line: Option<u64>) {
        (self.script.next, self.debugger.goal) = (line, None);
        self.effects.push(Effect::Edit(Edit::InsertBefore(line)));
    }

    /// The marked line was deleted or rewritten, so the mark goes to what stands in its place.
    pub(super) fn resume_pause(&mut self, place: usize) {
        let line = self.mirror.script.lines().iter().skip(place).find(|line| line.is_step());
        self.pause_at(line.map(|line| line.id));
    }

    pub(super) fn debug(&mut self, goal: Goal) {
        if self.debugger.goal.is_some() {
            return self.complain("The script is already running.");
        }
        match self.step_from(self.script.next, 0) {
            Some(line) if goal == Goal::Before(line) => self.pause_at(Some(line)),
            Some(line) => self.start_line(line, goal, None),
            None => self.complain("The script has no steps."),
        }
    }

    /// `action` is given where the script's own copy of the line is not yet up to date.
    fn start_line(&mut self, line: u64, goal: Goal, action: Option<Action>) {
        (self.script.next, self.debugger.failed, self.debugger.has_acted) =
            (Some(line), None, false);
        self.script.select_line(line);
        match action.map_or_else(
            || self.plan_at(line),
            |action| Ok(Plan { items: vec![action.into()], ..Plan::default() }),
        ) {
            Ok(mut plan) => {
                // The console needs its session, so the script's end is only reached, and not run.
                plan.platform = self.mirror.status.platform.parse().ok();
                plan.drop_final_close();
                self.carry_on(line, goal, StepRunner::of_script(&plan, 1));
            }
            Err(failure) => {
                self.pause_at(Some(line));
                self.report(Err(failure));
            }
        }
    }

    /// Reads one line together with the header and its annotation.
    fn plan_at(&self, id: u64) -> Result<Plan> {
        let lines = self.mirror.script.lines();
        let ordinal =
            lines.iter().take_while(|line| line.id != id).filter(|line| line.is_step()).count();
        let plan = script::read(
            "script",
            &self.mirror.script.excerpt(ordinal..ordinal + 1)?,
            self.variables.clone(),
        );
        match plan.diagnostics.iter().find(|diagnostic| diagnostic.stops_a_run()) {
            Some(mistake) => Err(mistake.failure.clone()),
            None => Ok(plan),
        }
    }

    /// Sends the line's next step, or else ends the line.
    fn carry_on(&mut self, line: u64, goal: Goal, mut runner: StepRunner) {
        loop {
            match runner.advance() {
                Turn::Run(step) => {
                    self.debugger.goal = Some(goal).filter(|_| !self.is_export);
                    (self.debugger.runner, self.debugger.current) =
                        (Some(runner), Some(step.action.clone()));
                    return self.run(step.action, Job::Line(line));
                }
                Turn::Skipped(_) | Turn::Retrying(..) => {}
                Turn::Ended(Ok(())) => return self.line_done(line, goal),
                Turn::Ended(Err(halt)) => return self.line_failed(line, goal, halt.failure),
            }
        }
    }

    pub(super) fn line_finished(&mut self, line: u64, outcome: Result<String>) {
        let goal = self.debugger.goal.take().unwrap_or(Goal::OneStep);
        if let Some(mut runner) = self.debugger.runner.take() {
            runner.report(outcome.as_deref(), None);
            self.carry_on(line, goal, runner);
        }
    }

    fn line_failed(&mut self, line: u64, goal: Goal, failure: Failure) {
        self.pause_at(Some(line));
        let tree = self.mirror.live_tree.clone();
        let action =
            self.debugger.current.take().filter(|_| !failure.has_reason(interruption::CANCELLED));
        if failure.has_reason(NO_EFFECT) || failure.has_reason(WRONG_TARGET) {
            self.debugger.failed = action.map(|action| (line, action, goal));
            self.debugger.has_acted = failure.has_reason(NO_EFFECT);
            return self.report(Err(failure));
        }
        let Some((Ok(Target::Selector(selector)), action)) =
            action.map(|action| (action.target(Action::TARGET), action))
        else {
            return self.report(Err(failure));
        };
        let matching = selector.candidates(&tree);
        let ranked = if matching.len() > 1 { matching } else { nearest(&tree, &selector) };
        let items = ranked.into_iter().take(CANDIDATES_OFFERED).map(|at| MenuItem {
            text: format!("{}   {}", tree[at].name(), selector_for(&tree, at)),
            outcome: MenuAction::Repair(tree[at].reference),
        });
        let intro = format!(
            "{failure}\nChoose what the step should mean, or close this and pick any node in Tree."
        );
        self.mode = Mode::Menu(Menu::new("The step failed", intro, items.collect()));
        self.debugger.failed = Some((line, action, goal));
    }

    fn line_done(&mut self, line: u64, goal: Goal) {
        match self.step_from(Some(line), 1) {
            None => {
                self.pause_at(None);
                self.script.cursor.selected = None;
                self.say("The script ran to its end.");
            }
            Some(next)
                if goal == Goal::OneStep
                    || goal == Goal::Before(next)
                    || self.script.breakpoints.contains(&next) =>
            {
                self.pause_at(Some(next));
                self.script.select_line(next);
                self.say("Paused. New steps are recorded above the marked line.");
            }
            Some(next) => self.start_line(next, goal, None),
        }
    }

    /// Renews the notes of the step that has failed, and goes on, or else of the selected step.
    pub(super) fn renew_notes(&mut self) {
        let Some((line, mut action, goal)) = self.debugger.failed.take() else {
            return match self.script.selected_line(&self.mirror).filter(|line| line.is_step()) {
                Some(step) => self.effects.push(Effect::RenewNotes(step.id)),
                None => self.complain("Select a step first."),
            };
        };
        self.effects.push(Effect::RenewNotes(line));
        if self.debugger.has_acted {
            return self.line_done(line, goal);
        }
        action.keep_notes(|note| !is_target(note));
        self.start_line(line, goal, Some(action));
    }

    /// Points the failed step at a node, and goes on.
    pub(super) fn repair(&mut self, reference: Ref) {
        let Some((id, action, goal)) = self.debugger.failed.clone() else {
            return self.complain("No step has failed.");
        };
        let tree = &self.mirror.live_tree;
        let Some((selector, line)) = tree
            .find(reference)
            .map(|at| selector_for(tree, at))
            .zip(self.mirror.script.position(id))
        else {
            return;
        };
        let mut text = self.mirror.script.lines()[line].text.clone();
        // Only the selector's own word changes if it has one, so the line's variables stay as they
        // are written.
        let symbolic = script::Variables { symbolic: true, ..Default::default() };
        let own_word = script::split(&text).unwrap_or_default().into_iter().find(|word| {
            self.variables.expand(&word.text, &mut Vec::new()).trim() == action.text(Action::TARGET)
        });
        match own_word {
            Some(word) => {
                text.replace_range(word.span, &quote(&script::escape_variables(&selector)))
            }
            None => {
                let written =
                    script::read("", &text, symbolic).items.into_iter().find_map(|item| {
                        if let Task::Do(action) = item.task { Some(action) } else { None }
                    });
                text = written
                    .or_else(|| script::read_line(&text, &self.variables, Dialect::Script).ok())
                    .map_or(text, |written| written.with(Action::TARGET, &selector).to_string());
            }
        }
        let mut action = action.with(Action::TARGET, selector);
        action.take(Action::EXPECT);
        action.keep_notes(|note| !is_target(note));
        self.effects.push(Effect::Edit(Edit::Replace(id, text)));
        self.start_line(id, goal, Some(action));
    }
}
