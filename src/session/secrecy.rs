//! How secrets get into a command, and stay out of what is recorded.

use tapdeck_backends::native::labels::names_a_password;
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::script::escape_variables;
use tapdeck_core::secrets::{self, DOTS};
use tapdeck_core::text;
use tapdeck_core::tree::States;

use super::Session;
use super::finding::Found;
use super::run::Run;
use crate::protocol::Role;

impl Run<'_> {
    pub(super) fn fill_in_secrets(&mut self) -> Result<()> {
        let mut known = self.session.store.secrets.write();
        let mut values = Vec::new();
        for (field, name) in self
            .order
            .action
            .fields()
            .flat_map(|(field, value)| secrets::names_in(value).into_iter().map(move |name| (field, name)))
        {
            if self.client.role == Role::Guarded
                && !(field == "text" && matches!(self.action.name(), "fill" | "type" | "find"))
            {
                return Err(Failure::new(Code::Unauthorized, "An agent may put a secret only into a field.")
                    .hint("Use it as the text of `fill` or `type`."));
            }
            let given =
                self.order.secrets.iter().find(|secret| secret.name == name).map(|secret| secret.value.as_str());
            // What the person typed is theirs to use again, and no agent's.
            let value = given
                .or_else(|| known.value_of(name).filter(|_| self.client.role == Role::Person))
                .map(String::from)
                .ok_or_else(|| {
                    Failure::invalid(format!("There is no secret named {name}."))
                        .hint(format!("Set TAPDECK_SECRET_{name}, or add {name} to secrets.toml."))
                })?;
            known.learn(name, &value);
            values.push((name, value));
        }
        let value_of = |name: &str| {
            values.iter().find(|(own, _)| *own == name).map(|(_, value)| value.clone()).unwrap_or_default()
        };
        if !values.is_empty() {
            self.action.rewrite(|_, _, text| secrets::replace_placeholders(text, value_of).into_owned());
        }
        Ok(())
    }

    /// The script line, with every secret as a variable.
    pub fn line(&self) -> String {
        let mut written = self.written.clone();
        // Text for a field that was never found may be a password.
        let hides_text = matches!(written.name(), "fill" | "type" | "paste" | "find") && !self.text_is_public;
        let secrets = self.session.store.secrets.read();
        written.rewrite(|name, _, text| match name == "text" && hides_text && secrets::names_in(text).is_empty() {
            true => DOTS.into(),
            false => secrets.as_placeholders(text),
        });
        written.to_string()
    }
}

impl Session {
    /// Takes a new secret out of what was written before it was known, as when it first went into the wrong field.
    fn conceal_earlier(&self, secret: &str) {
        let entered = text::quote(&escape_variables(secret));
        let mut recording = self.recording.lock();
        let secrets = self.store.secrets.read();
        if recording.is_own() && recording.document().contents().contains(&entered) {
            recording.rewrite(|line| if line.contains(&entered) { secrets.as_variables(line) } else { line.into() });
        }
        drop(recording);
        self.store.log_file.lock().rewrite(|log| secrets.hide_values(log));
    }
}

/// Makes a password a variable before it is sent, and keeps agents from misusing secrets.
pub fn keep_secret(run: &mut Run<'_>, field: &Found, text: &str) -> Result<()> {
    let node = field.node();
    let is_named = !secrets::names_in(run.written.text("text")).is_empty();
    if run.client.role == Role::Guarded && !text.is_empty() {
        guard(run, field, is_named)?;
    }
    let is_wholly_named =
        is_named && secrets::replace_placeholders(run.written.text("text"), |_| String::new()).is_empty();
    if (node.is(States::PASSWORD) && !is_wholly_named || run.action.has("record-as")) && !text.is_empty() {
        let mut known = run.session.store.secrets.write();
        let own_name = [&node.label, node.attribute("name"), &node.id]
            .into_iter()
            .find(|name| name.len() <= 40 && name.contains(|c: char| c.is_ascii_alphabetic()));
        let wish = run.action.get("record-as").or(known.name_of(text)).or(own_name).unwrap_or_default().to_owned();
        let is_new = known.name_of(text).is_none();
        run.written.set("text", secrets::placeholder(&known.learn(&wish, text)));
        drop(known);
        // Keys typed at the console are only the beginning of a password.
        if is_new && !run.order.manner.merge_typing {
            run.session.conceal_earlier(text);
        }
    }
    run.text_is_public = true;
    Ok(())
}

/// Makes a variable of a credential that goes into a cookie, web storage or a prompt.
pub fn keep_argument_secret(run: &mut Run<'_>) {
    let (action, name) = (&run.action, run.action.text("name"));
    let asks_for_password = || run.backend.dialog().is_some_and(|dialog| names_a_password(&dialog.message));
    let (field, wish) = match (action.name(), action.verb()) {
        ("cookies", "set") if action.has("http-only") || secrets::is_credential(name, action.text("value")) => {
            ("value", name)
        }
        ("storage", "set") if secrets::is_token_name(name) => ("value", name),
        ("alert", "accept") if action.has("record-as") || asks_for_password() => ("text", action.text("record-as")),
        _ => return,
    };
    if !action.text(field).is_empty() && secrets::names_in(run.written.text(field)).is_empty() {
        let variable = run.session.store.secrets.write().learn(wish, action.text(field));
        run.written.set(field, secrets::placeholder(&variable));
    }
}

fn guard(run: &Run<'_>, Found { tree, index }: &Found, is_named: bool) -> Result<()> {
    if !is_named && tree[*index].is(States::PASSWORD) {
        return Err(Failure::new(Code::Unauthorized, "An agent may not type plain text into a password field.")
            .hint("Use {{secret:NAME}} as the text, or `ask` the person to sign in."));
    }
    let page = tree
        .lineage(*index)
        .map(|at| tree[at].attribute("url"))
        .find(|url| !url.is_empty() && !url.starts_with("about:"));
    // On a phone, the title is the id of the app in front.
    let place =
        if run.backend.device().platform == "web" { page.unwrap_or(&tree.screen.url) } else { &tree.screen.title };
    let (origin, home) = (origin_of(place), run.session.memory.lock().origin.clone());
    match run
        .order
        .secrets
        .iter()
        .find(|secret| origin != home && !secret.origins.iter().any(|allowed| origin_of(allowed) == origin))
    {
        Some(secret) => {
            Err(Failure::new(Code::Unauthorized, format!("The secret {} may not go to {origin}.", secret.name))
                .hint("The person can allow that origin for it in secrets.toml."))
        }
        None => Ok(()),
    }
}

pub fn origin_of(url: &str) -> String {
    url::Url::parse(url)
        .ok()
        .map(|url| url.origin())
        .filter(url::Origin::is_tuple)
        .map_or_else(|| url.into(), |origin| origin.ascii_serialization())
}
