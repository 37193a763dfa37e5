//! Choosing an option or a file.

use crate::run::{AimFor, Evidence, Found, Handled, Run, Stall, ambiguous};
use std::path::Path;
use tapdeck_core::commands::{Action, Operand, acting::Press};

use serde_json::json;
use tapdeck_backends::{Input, Receipt, Scrutiny};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::selector::{Selector, Term, TextKey};
use tapdeck_core::text::{self, quote};
use tapdeck_core::tree::{Node, States};

use super::pointer::{self, held_back};
use crate::Output;

pub async fn select(run: &mut Run<'_>, target: &Operand, option: &str) -> Result<Handled> {
    let is_native = |node: &Node| !node.choices().is_empty() || node.attribute("tag") == "select";
    if !is_native(run.find(target, Scrutiny::Content).await?.narrowed(is_native).node()) {
        return select_by_pressing(run, target, option).await;
    }
    let (picker, choice) = loop {
        let picker = run.aim(target, AimFor::Focus).await?.0.narrowed(is_native);
        let stall = match choice_in(picker.node(), option) {
            Ok(choice)
                if run.send(Input::Choose { picker: picker.node().key, choice }).await?
                    == Receipt::Delivered =>
            {
                break (picker, choice);
            }
            Ok(_) => held_back(&picker),
            Err(stall) => stall,
        };
        run.retry_after(stall).await?;
    };
    let wanted = &picker.node().choices()[choice];
    run.session.entries.lock().note(picker.node(), &wanted.label);
    let Some((tree, at)) = run
        .look(Scrutiny::Content)
        .await
        .ok()
        .and_then(|tree| Some((tree.clone(), tree.find_key(picker.node().key)?)))
    else {
        return Ok(Handled::default());
    };
    let output = Output::default().with(json!({ "value": tree[at].value }));
    if tree[at].choices().iter().any(|now| now.selected && now.value == wanted.value) {
        return Ok(Handled { output, evidence: Evidence::Confirmed });
    }
    // A list that is used as a menu goes back to its first entry, so this is no failure.
    Ok(Handled::unconfirmed(Output {
        text: format!("The app changed it to {}.", quote(&tree[at].value)),
        ..output
    }))
}

fn choice_in(picker: &Node, wanted: &str) -> Result<usize, Stall> {
    let (choices, folded) = (picker.choices(), text::fold(wanted));
    let those = |test: &dyn Fn(usize) -> bool| {
        Some((0..choices.len()).filter(|&at| test(at)).collect::<Vec<_>>())
            .filter(|found| !found.is_empty())
    };
    let found = those(&|at| choices[at].label == wanted)
        .or_else(|| those(&|at| text::folds_to(&choices[at].label, &folded)))
        .or_else(|| those(&|at| choices[at].value == wanted));
    let listed = |among: &mut dyn Iterator<Item = usize>| {
        among
            .take(20)
            .map(|at| format!("{} = {}", quote(&choices[at].label), quote(&choices[at].value)))
            .collect::<Vec<_>>()
    };
    match found.as_deref().unwrap_or_default() {
        [] => Err(Stall::Wait(
            Failure::failed(format!("{} has no option {}.", picker.name(), quote(wanted)))
                .detail("candidates", listed(&mut (0..choices.len()))),
        )),
        [first, rest @ ..] if rest.iter().any(|&at| choices[at].value != choices[*first].value) => {
            let failure = Failure::new(
                tapdeck_core::failure::Code::AmbiguousMatch,
                format!("Several options read {}.", quote(wanted)),
            );
            Err(failure
                .hint("Name one by its value.")
                .detail("candidates", listed(&mut found.iter().flatten().copied()))
                .into())
        }
        [first, ..] if choices[*first].disabled || picker.is(States::DISABLED) => Err(Stall::Wait(
            Failure::failed(format!("The option {} is disabled.", quote(wanted)))
                .hint("Choose another, or do first what enables it."),
        )),
        [first, ..] => Ok(*first),
    }
}

/// A list that the app draws itself is opened, and its option pressed, as a person would.
async fn select_by_pressing(run: &mut Run<'_>, target: &Operand, option: &str) -> Result<Handled> {
    let picker = run.find(target, Scrutiny::Content).await?;
    let opens_a_list = |at: usize| {
        let node = &picker.tree[at];
        matches!(node.role.as_str(), "combobox" | "listbox")
            || node.class.ends_with("PopUpButton")
            || node.class.ends_with("MenuButton")
            || node.is(States::EXPANDED | States::COLLAPSED)
    };
    let control = picker.tree.control_of(picker.index);
    if !picker.tree.subtree(control).any(opens_a_list) {
        return Err(Failure::failed(format!(
            "{} does not say that it has options.",
            picker.node().name()
        ))
        .hint("If it opens a list all the same, `press` it and then the option."));
    }
    let is_open = picker.node().role == "listbox"
        || picker.tree.subtree(picker.index).any(|at| picker.tree[at].is(States::EXPANDED));
    if !is_open {
        pointer::press(run, &Press::on(target.clone())).await?;
        run.draft.comes_to("press", &[Action::TARGET], &[]);
        run.finish_input();
    }
    let label = Term::Equals(TextKey::Label, option.into());
    let roles = ["option", "menuitemradio", "menuitem", "treeitem"];
    let options = Selector {
        alternatives: roles
            .map(|role| vec![Term::Equals(TextKey::Role, role.into()), label.clone()])
            .into(),
    };
    // What showed before the list was opened belongs to another list.
    let strangers = options.matches(&picker.tree).into_iter().filter(|&at| {
        !is_open && picker.tree.is_shown(at) && !picker.tree.subtree(picker.index).contains(&at)
    });
    let strangers: Vec<_> = strangers.map(|at| picker.tree[at].reference).collect();
    let option = loop {
        let tree = run.look(Scrutiny::Everything).await?;
        let mut found = options.candidates(&tree);
        found.retain(|&at| !strangers.contains(&tree[at].reference));
        let own = tree.find(picker.node().reference).map(|at| tree.subtree(at)).unwrap_or_default();
        if picker.node().role == "listbox" || found.iter().any(|at| own.contains(at)) {
            found.retain(|at| own.contains(at));
        }
        match found[..] {
            [only] => break tree[only].reference,
            [] => run.retry_after(Stall::absent(options.alternatives[0].clone().into())).await?,
            _ => return Err(ambiguous(&label, &tree, &found)),
        }
    };
    run.compare_from_next_input();
    pointer::press(run, &Press::on(option.into())).await
}

pub async fn upload(
    run: &mut Run<'_>,
    target: Option<&Operand>,
    files: &[String],
) -> Result<Handled> {
    // A file that lies beside the script is named from there, so that the two can move together.
    let folder = run.session.recorder.lock().script.path().with_file_name("");
    run.draft.rename_files(|file| match Path::new(file).strip_prefix(&folder) {
        Ok(beside) => beside.display().to_string(),
        Err(_) => file.into(),
    });
    if let Some(target) = target {
        return upload_to(run, target, files).await;
    }
    run.look(Scrutiny::Content).await?;
    while run.send(Input::ChooseFiles(files)).await? == Receipt::HeldBack {
        let failure = Failure::failed("No file chooser is open.");
        run.retry_after(Stall::Wait(
            failure.hint("`upload TARGET FILE` presses the control that opens one."),
        ))
        .await?;
    }
    Ok(Handled::default())
}

async fn upload_to(run: &mut Run<'_>, target: &Operand, files: &[String]) -> Result<Handled> {
    let is_input = |node: &Node| {
        node.attribute("type").eq_ignore_ascii_case("file") && node.attribute("tag") != "label"
    };
    let control = loop {
        let found = run.find(target, Scrutiny::Content).await?.narrowed(is_input);
        // File inputs are usually hidden behind a button, so one is never pressed and need not be
        // in reach.
        let (control, at): (Found, _) = match is_input(found.node())
            && !found.node().is(States::DISABLED | States::INERT)
        {
            true => (found, None),
            false => {
                run.aim(target, AimFor::Press).await.map(|(found, point)| (found, Some(point)))?
            }
        };
        if at.is_none()
            && files.len() > 1
            && control.node().attributes().iter().all(|(name, _)| name != "multiple")
        {
            return Err(Failure::invalid(format!("{} takes one file.", control.node().name()))
                .hint("Give it one."));
        }
        if at.is_some() {
            run.draft.comes_to("press", &[Action::TARGET], &[]);
        }
        match run.send(Input::Upload { control: control.node().key, at, files }).await? {
            Receipt::Delivered => break control,
            Receipt::HeldBack => run.retry_after(held_back(&control)).await?,
        }
    };
    let names: Vec<_> =
        files.iter().filter_map(|file| Path::new(file).file_name()?.to_str()).collect();
    let tree = run.look(Scrutiny::Content).await.unwrap_or_default();
    let holds_them =
        tree.find_key(control.node().key).is_some_and(|at| tree[at].value == names.join(", "));
    Ok(Handled::confirmed_if(holds_them, Output::default()))
}
