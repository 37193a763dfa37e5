//! Which parts of each kind of data can hold a secret.

use std::borrow::Cow;

use serde_json::Value;

use super::{DOTS, Secrets, is_token_header};
use crate::failure::Failure;
use crate::feed::{Export, Status, Update};
use crate::script::Document;
use crate::streams::{Body, Headers, LogLine, Request, Step};
use crate::tree::{Node, Patch};

/// Data that can be made fit to leave the session.
pub trait Mask {
    fn mask(&mut self, secrets: &Secrets);
}

impl Mask for String {
    fn mask(&mut self, secrets: &Secrets) {
        if let Cow::Owned(masked) = secrets.hide(self) {
            *self = masked;
        }
    }
}

fn mask_data(text: &mut String, secrets: &Secrets) {
    if let Cow::Owned(masked) = secrets.hide_in_data(text) {
        *text = masked;
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, secrets: &Secrets) {
        for item in self.iter_mut() {
            item.mask(secrets);
        }
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, secrets: &Secrets) {
        for item in self.iter_mut() {
            item.mask(secrets);
        }
    }
}

impl Mask for Value {
    fn mask(&mut self, secrets: &Secrets) {
        match self {
            Self::String(text) => text.mask(secrets),
            Self::Array(items) => items.mask(secrets),
            Self::Object(fields) => mask_fields(fields, secrets),
            _ => {}
        }
    }
}

fn mask_fields(fields: &mut serde_json::Map<String, Value>, secrets: &Secrets) {
    // These hold our own words, which a password may happen to equal.
    let from_outside = |name: &str| {
        !matches!(
            name,
            "delivery" | "reason" | "role" | "ref" | "level" | "line" | "path" | "scriptPath"
        )
    };
    for (name, value) in fields.iter_mut().filter(|(name, _)| from_outside(name)) {
        match value {
            // In web storage the names are the app's too.
            Value::Object(items) if name == "items" => {
                for item in items.values_mut() {
                    item.mask(secrets);
                }
            }
            _ => value.mask(secrets),
        }
    }
}

impl Mask for Failure {
    fn mask(&mut self, secrets: &Secrets) {
        self.message.mask(secrets);
        self.hint.mask(secrets);
        mask_fields(&mut self.details, secrets);
    }
}

impl Mask for Node {
    fn mask(&mut self, secrets: &Secrets) {
        let attributes =
            self.extra.iter_mut().flat_map(|extra| &mut extra.attributes).map(|(_, value)| value);
        for text in [&mut self.label, &mut self.value, &mut self.id].into_iter().chain(attributes) {
            if let Cow::Owned(masked) = secrets.hide(text) {
                *text = masked.into();
            }
        }
        if let Some(extra) = &mut self.extra {
            let choices =
                extra.choices.iter_mut().flat_map(|choice| [&mut choice.label, &mut choice.value]);
            for text in choices {
                text.mask(secrets);
            }
        }
    }
}

impl Mask for Patch {
    fn mask(&mut self, secrets: &Secrets) {
        self.screen.title.mask(secrets);
        self.screen.url.mask(secrets);
        for node in self.new_nodes_mut() {
            node.mask(secrets);
        }
    }
}

impl Mask for LogLine {
    fn mask(&mut self, secrets: &Secrets) {
        mask_data(&mut self.text, secrets);
        mask_data(&mut self.detail, secrets);
    }
}

impl Mask for Step {
    fn mask(&mut self, secrets: &Secrets) {
        // A line that was written before its secret was known still holds it.
        self.line = secrets.as_variables(&self.line);
        self.failure.mask(secrets);
    }
}

impl Mask for Body {
    fn mask(&mut self, secrets: &Secrets) {
        if let Self::Text(text) = self {
            mask_data(text, secrets);
        }
    }
}

impl Mask for Headers {
    fn mask(&mut self, secrets: &Secrets) {
        for (name, value) in self {
            if is_token_header(name) {
                *value = DOTS.into();
            } else {
                mask_data(value, secrets);
            }
        }
    }
}

impl Mask for Request {
    fn mask(&mut self, secrets: &Secrets) {
        mask_data(&mut self.url, secrets);
        self.redirected_to.mask(secrets);
        self.error.mask(secrets);
        if let Some(exchange) = &mut self.exchange {
            exchange.request_headers.mask(secrets);
            exchange.response_headers.mask(secrets);
            exchange.request_body.mask(secrets);
            exchange.response_body.mask(secrets);
            for message in &mut exchange.messages {
                message.body.mask(secrets);
            }
        }
    }
}

impl Secrets {
    /// A request with its tokens, headers and cookies in the clear. Known secrets stay masked
    /// outside its headers.
    pub fn revealed(&self, mut request: Request) -> Request {
        let exchange = request.exchange.iter_mut().flat_map(|exchange| {
            let messages = exchange.messages.iter_mut().map(|message| &mut message.body);
            let bodies =
                exchange.request_body.iter_mut().chain(&mut exchange.response_body).chain(messages);
            bodies.filter_map(|body| if let Body::Text(text) = body { Some(text) } else { None })
        });
        for text in exchange
            .chain([&mut request.url])
            .chain(&mut request.redirected_to)
            .chain(&mut request.error)
        {
            *text = self.hide_entered(text).into_owned();
        }
        request
    }
}

impl Mask for Status {
    fn mask(&mut self, secrets: &Secrets) {
        let questions = self.control.questions.iter_mut().map(|question| &mut question.text);
        let dialog = self.dialog.iter_mut().map(|dialog| &mut dialog.message);
        for text in questions.chain(dialog).chain(&mut self.trouble).chain([&mut self.app]) {
            text.mask(secrets);
        }
    }
}

impl Mask for Document {
    fn mask(&mut self, secrets: &Secrets) {
        self.rewrite_lines(|line| secrets.as_variables(line));
    }
}

impl Mask for Update {
    fn mask(&mut self, secrets: &Secrets) {
        match self {
            Self::Status(status) => status.mask(secrets),
            Self::Tree(patch) => patch.mask(secrets),
            Self::Logs { lines, .. } => lines.mask(secrets),
            Self::Requests(requests) => {
                for (_, request) in requests.iter_mut() {
                    request.mask(secrets);
                }
            }
            Self::Steps(steps) => steps.mask(secrets),
            Self::Script(script) => script.mask(secrets),
            Self::Aftermath(aftermath) => {
                for line in &mut aftermath.assertions {
                    *line = secrets.as_variables(line);
                }
            }
            Self::Picture(_) | Self::Samples(_) => {}
        }
    }
}

impl Mask for Export {
    fn mask(&mut self, secrets: &Secrets) {
        self.status.mask(secrets);
        self.script.mask(secrets);
        self.steps.mask(secrets);
        self.logs.mask(secrets);
        self.requests.mask(secrets);
        for moment in &mut self.moments {
            moment.tree.mask(secrets);
        }
    }
}
