//! How secrets get into a command, and stay out of what is recorded.

use tapdeck_core::commands::{Action, Command, Invocation, Secrecy};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::secrets::{self, SHORTEST_TOKEN, SecretKind, Token};
use tapdeck_core::selector::Target;
use tapdeck_core::tree::{Node, States};

use super::{Found, Run};
use crate::Role;

impl Run<'_> {
    /// The action with values for its placeholders, if it has any.
    pub(super) fn fill_in_secrets(&mut self) -> Result<Option<(Action, Invocation)>> {
        let order = &self.sent.order;
        let store = &self.session.store;
        let mut values = Vec::new();
        let named = order.action.fields().flat_map(|(field, value)| {
            secrets::names_in(value).into_iter().map(move |name| (field, name))
        });
        for (field, name) in named {
            let is_for_a_field = field == Action::TEXT
                && self.policy.secrecy == Secrecy::Entered { by_agents: true };
            if self.client.role == Role::Guarded && !is_for_a_field {
                return Err(Failure::new(
                    Code::Unauthorized,
                    "An agent may put a secret only into a field.",
                )
                .hint("Use it as the text of `fill` or `type`."));
            }
            let given = order
                .secrets
                .iter()
                .find(|secret| secret.name == name)
                .map(|secret| secret.value.as_str());
            // What the person typed is theirs to use again, and no agent's.
            let value = given
                .map(String::from)
                .or_else(|| {
                    store
                        .secrets
                        .read()
                        .value_of(name)
                        .filter(|_| self.client.role == Role::Person)
                        .map(String::from)
                })
                .ok_or_else(|| {
                    Failure::invalid(format!("There is no secret named {name}."))
                        .hint(format!("Set TAPDECK_SECRET_{name}, or add {name} to secrets.toml."))
                })?;
            store.learn_secret(name, &value);
            values.push((name, value));
        }
        let value_of = |name: &str| {
            values
                .iter()
                .find(|(own, _)| *own == name)
                .map(|(_, value)| value.clone())
                .unwrap_or_default()
        };
        if values.is_empty() {
            return Ok(None);
        }
        self.withhold_from_wire_log();
        let mut filled = order.action.clone();
        filled.rewrite(|_, _, text| secrets::replace_placeholders(text, value_of).into_owned());
        filled.parse().map(|invocation| Some((filled, invocation)))
    }

    pub(super) fn line(&self) -> String {
        self.draft.line(&self.session.store.secrets.read())
    }

    fn withhold_from_wire_log(&mut self) {
        self.withholding = Some(self.session.store.wire.withhold());
    }

    /// Makes a password a variable before it is sent, and keeps agents from misusing secrets.
    pub fn keep_secret(
        &mut self,
        field: &Found,
        text: &str,
        record_as: Option<&str>,
    ) -> Result<()> {
        let node = field.node();
        let is_named = !secrets::names_in(self.draft.text()).is_empty();
        if self.client.role == Role::Guarded && !text.is_empty() {
            self.guard(field, is_named)?;
        }
        let is_wholly_named = is_named
            && secrets::replace_placeholders(self.draft.text(), |_| String::new()).is_empty();
        let takes_it_as_secret =
            node.is(States::PASSWORD) || is_meant_for_secrets(node) && text.len() >= SHORTEST_TOKEN;
        let store = &self.session.store;
        self.draft.show_text(true);
        if text.is_empty() || record_as.is_none() && (is_wholly_named || !takes_it_as_secret) {
            let tokens =
                secrets::token_fields_in(text).filter(|found| found.value.starts_with("eyJ"));
            store
                .secrets
                .write()
                .learn_tokens(tokens.map(|found| Token::named(found.name, found.value)));
            return Ok(());
        }
        self.withhold_from_wire_log();
        if !self.is_recorded() {
            let was_shown = store.has_shown(text);
            store.secrets.write().learn_unnamed(text, was_shown);
            self.draft.set(Action::TEXT, secrets::DOTS);
            return Ok(());
        }
        let known_as = store.secrets.read().name_of(text).map(String::from);
        let first_box = field.tree.code_boxes(field.index).first().map(|&at| &field.tree[at]);
        let variable =
            record_as.or(known_as.as_deref()).unwrap_or(variable_for(first_box.unwrap_or(node)));
        self.draft.set(Action::TEXT, secrets::placeholder(&store.learn_secret(variable, text)));
        // Keys typed at the console are only the beginning of a password.
        if known_as.is_none() && self.sent.order.options.key_run.is_none() {
            self.session.recorder.lock().conceal(text, &store.secrets.read());
            store.flush_log();
        }
        Ok(())
    }

    /// A check on a password field uses that password, however plain a word it is.
    pub fn keep_checked_password_secret(&mut self, field: &Node) {
        if secrets::names_in(self.draft.text()).is_empty() && !field.raw_value().is_empty() {
            let store = &self.session.store;
            let known_as = store.secrets.read().name_of(field.raw_value()).map(String::from);
            let variable = known_as
                .unwrap_or_else(|| store.learn_secret(variable_for(field), field.raw_value()));
            self.draft.set(Action::TEXT, secrets::placeholder(&variable));
        }
    }

    /// Text that never reached its field is shown, unless it may have been meant for a password's.
    pub(super) fn show_text_if_plain(&mut self) {
        let (tree, command) = (self.session.store.tree(), &self.sent.invocation.command);
        let target = command.target().map(|operand| &operand.target);
        let meant = match target {
            Some(Target::Ref(reference)) => tree.find(*reference).into_iter().collect(),
            Some(Target::Selector(selector)) => selector.candidates(&tree),
            Some(Target::Point(_)) | None => Vec::new(),
        };
        let meant = if meant.is_empty() {
            vec![tree.indices()]
        } else {
            meant.iter().map(|&at| tree.subtree(at)).collect()
        };
        let may_be_secret = tree.nodes().is_empty()
            || meant.into_iter().flatten().any(|at| is_meant_for_secrets(&tree[at]))
            || target.is_some_and(|target| SecretKind::is_asked_for_in(&target.to_string()))
            || matches!(command, Command::Fill(_, entry) | Command::Type(entry) if entry.record_as.is_some());
        self.draft.show_text(!may_be_secret);
    }

    /// Makes a variable of a credential that goes into a cookie, web storage or a prompt.
    pub fn keep_argument_secret(&mut self) {
        let asks_for_password = || {
            self.backend()
                .dialog()
                .is_some_and(|dialog| SecretKind::is_asked_for_in(&dialog.message))
        };
        let (field, value, variable) = match &self.policy.secrecy {
            Secrecy::Credential { field, value, variable } => (*field, value, variable.as_str()),
            Secrecy::PromptAnswer { text, variable }
                if variable.is_some() || asks_for_password() =>
            {
                (Action::TEXT, text, variable.as_deref().unwrap_or_default())
            }
            Secrecy::PromptAnswer { .. } | Secrecy::Entered { .. } | Secrecy::Public => return,
        };
        if !value.is_empty() && secrets::names_in(value).is_empty() {
            let variable = self.session.store.learn_secret(variable, value);
            // A sign-in is answered with a name and a password in one.
            if let Some((_, password)) = value.split_once(':').filter(|_| field == Action::TEXT) {
                self.session.store.secrets.write().learn_unnamed(password, false);
            }
            self.draft.set(field, secrets::placeholder(&variable));
            self.withhold_from_wire_log();
        }
    }

    fn guard(&self, Found { tree, index }: &Found, is_named: bool) -> Result<()> {
        let field = &tree[*index];
        let is_confined = self.sent.order.secrets.iter().find(|secret| !secret.any_field);
        if let Some(secret) = is_confined.filter(|_| !is_meant_for_secrets(field)) {
            let message =
                format!("{} is not meant for a secret such as {}.", field.name(), secret.name);
            return Err(Failure::new(Code::Unauthorized, message)
                .hint("The person can allow that with any_field = true in secrets.toml."));
        }
        if !is_named && field.is(States::PASSWORD) && !field.is(States::ONE_TIME) {
            return Err(Failure::new(
                Code::Unauthorized,
                "An agent may not type plain text into a password field.",
            )
            .hint("Use {{secret:NAME}} as the text, or `ask` the person to sign in."));
        }
        let page = tree
            .lineage(*index)
            .map(|at| tree[at].attribute("url"))
            .find(|url| !url.is_empty() && !url.starts_with("about:"));
        // On a phone, the title is the id of the app in front.
        let place = match self.backend().device().platform.is_browser() {
            true => page.unwrap_or(&tree.screen.url),
            false => &tree.screen.title,
        };
        let (origin, home) = (origin_of(place), self.session.home().origin);
        let is_allowed = |origins: &[String]| {
            origin == home || origins.iter().any(|allowed| origin_of(allowed) == origin)
        };
        match self.sent.order.secrets.iter().find(|secret| !is_allowed(&secret.origins)) {
            Some(secret) => Err(Failure::new(
                Code::Unauthorized,
                format!("The secret {} may not go to {origin}.", secret.name),
            )
            .hint("The person can allow that origin for it in secrets.toml.")),
            None => Ok(()),
        }
    }
}

fn is_meant_for_secrets(node: &Node) -> bool {
    node.is(States::PASSWORD) || node.holds_value() && node.secret_kind() == Some(SecretKind::Token)
}

fn variable_for(field: &Node) -> &str {
    let names = [&field.label, field.attribute("name"), &field.id].into_iter();
    let mut fitting =
        names.filter(|name| name.len() <= 40 && name.contains(|c: char| c.is_ascii_alphabetic()));
    fitting.next().unwrap_or_default()
}

pub fn origin_of(url: &str) -> String {
    url::Url::parse(url)
        .ok()
        .map(|url| url.origin())
        .filter(url::Origin::is_tuple)
        .map_or_else(|| url.into(), |origin| origin.ascii_serialization())
}
