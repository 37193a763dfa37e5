//! The step runner's loops, retries and clean-up, with scripted answers.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use tapdeck_core::commands::Action;
use tapdeck_core::failure::Failure;
use tapdeck_core::script::{Item, Plan, StepRunner, Task, Turn};

fn key(name: &str) -> Action {
    Action::new("key", [("key", name)]).unwrap()
}

fn block(task: Task) -> Item {
    Item { task, ..key("").into() }
}

/// Answers each step with the next of `answers`: `+` passes, `-` fails, and `!` is cancelled.
fn trace(items: Vec<Item>, finally: Vec<Item>, answers: &str) -> String {
    let mut runner = StepRunner::of_script(&Plan { items, finally, ..Plan::default() }, 1);
    let (mut answers, mut trace) = (answers.chars(), Vec::new());
    loop {
        match runner.advance() {
            Turn::Run(step) => {
                trace.push(step.action.text("key").to_owned());
                let failure = match answers.next().unwrap_or('+') {
                    '-' => Some(Failure::failed("No.")),
                    '!' => Some(Failure::cancelled()),
                    _ => None,
                };
                runner.report(failure.as_ref().map_or(Ok(""), Err), None);
            }
            Turn::Skipped(_) => trace.push("skipped".into()),
            Turn::Retrying(..) => trace.push("again".into()),
            Turn::Ended(Ok(())) => return trace.join(" "),
            Turn::Ended(Err(halt)) => return format!("{} halt {:?}", trace.join(" "), halt.number),
        }
    }
}

#[test]
fn a_failure_ends_the_steps_and_not_the_clean_up() {
    let run = |answers| {
        trace(
            vec![key("a").into(), key("b").into(), key("c").into()],
            vec![key("z").into()],
            answers,
        )
    };
    assert_eq!(run(""), "a b c z");
    assert_eq!(run("+--"), "a b z halt Some(2)");
    assert_eq!(run("+++-"), "a b c z halt None");
}

#[test]
fn only_a_condition_ends_a_loop_without_failing() {
    let repeat = |times| {
        block(Task::Repeat { times, checks: vec![key("if")], items: vec![key("a").into()] })
    };
    let run = |times, answers| trace(vec![repeat(times), key("b").into()], vec![], answers);
    assert_eq!(run(Some(2), ""), "if a if a b");
    assert_eq!(run(None, "++-"), "if a if b");
    assert_eq!(run(None, "+-"), "if a halt Some(1)");
    assert_eq!(run(None, "!"), "if halt Some(1)");
    assert!(run(None, "").ends_with("if a halt Some(1)"));
}

#[test]
fn retries_and_optional_steps_pass_over_the_app_and_not_over_a_cancel() {
    let retry = block(Task::Retry { attempts: 2, items: vec![key("a").into(), key("b").into()] });
    let run = |optional, answers| {
        trace(vec![Item { optional, ..retry.clone() }, key("c").into()], vec![], answers)
    };
    assert_eq!(run(false, "+-"), "a b again a b c");
    assert_eq!(run(false, "--"), "a again a halt Some(1)");
    assert_eq!(run(true, "--"), "a again a skipped c");
    assert_eq!(run(true, "!"), "a halt Some(1)");
}
