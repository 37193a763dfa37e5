//! How secrets get into a command, and stay out of what is recorded.

use tapdeck_backends::native::labels::names_a_password;
use tapdeck_core::commands::{Action, Invocation, Secrecy};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::secrets;
use tapdeck_core::tree::States;

use super::{Found, Run};
use crate::Role;

impl Run<'_> {
    /// The action with values for its placeholders, if it has any.
    pub(super) fn fill_in_secrets(&mut self) -> Result<Option<(Action, Invocation)>> {
        let order = &self.sent.order;
        let mut known = self.session.store.secrets.write();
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
        if (node.is(States::PASSWORD) && !is_wholly_named || record_as.is_some())
            && !text.is_empty()
        {
            self.withhold_from_wire_log();
            let mut known = self.session.store.secrets.write();
            let own_name = [&node.label, node.attribute("name"), &node.id]
                .into_iter()
                .find(|name| name.len() <= 40 && name.contains(|c: char| c.is_ascii_alphabetic()));
            let variable =
                record_as.or(known.name_of(text)).or(own_name).unwrap_or_default().to_owned();
            let is_new = known.name_of(text).is_none();
            self.draft.set(Action::TEXT, secrets::placeholder(&known.learn(&variable, text)));
            drop(known);
            // Keys typed at the console are only the beginning of a password.
            if is_new && !self.sent.order.options.merge_typing {
                self.conceal_earlier(text);
            }
        }
        self.draft.show_text(true);
        Ok(())
    }

    fn conceal_earlier(&self, secret: &str) {
        let mut recorder = self.session.recorder.lock();
        let secrets = self.session.store.secrets.read();
        recorder.conceal(secret, &secrets);
        self.session.store.log_file.lock().rewrite(|log| secrets.hide_values(log));
    }

    /// Makes a variable of a credential that goes into a cookie, web storage or a prompt.
    pub fn keep_argument_secret(&mut self) {
        let asks_for_password =
            || self.backend().dialog().is_some_and(|dialog| names_a_password(&dialog.message));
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
            let variable = self.session.store.secrets.write().learn(variable, value);
            self.draft.set(field, secrets::placeholder(&variable));
            self.withhold_from_wire_log();
        }
    }

    fn guard(&self, Found { tree, index }: &Found, is_named: bool) -> Result<()> {
        if !is_named && tree[*index].is(States::PASSWORD) {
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

pub fn origin_of(url: &str) -> String {
    url::Url::parse(url)
        .ok()
        .map(|url| url.origin())
        .filter(url::Origin::is_tuple)
        .map_or_else(|| url.into(), |origin| origin.ascii_serialization())
}
