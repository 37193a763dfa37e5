//! What the browser itself would put up: sign-ins, passkeys, permissions and choosers.

use serde::Deserialize;
use serde_json::{Value, json};
use tapdeck_core::commands::device::DialogAnswer;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;

use super::Web;
use super::probe::World;
use super::tabs::State;
use crate::{Answer, text_of, unsent};

pub struct Prompt {
    pub dialog: Dialog,
    /// The DevTools session that it came from.
    pub session: String,
    pub asker: Asker,
}

pub enum Asker {
    /// `page/prompts.js` holds the app's call, under this id.
    Page {
        world: World,
        id: u64,
        subject: String,
    },
    FileInput {
        node: Value,
        takes_several: bool,
    },
    Server {
        request: Value,
    },
}

#[derive(Deserialize)]
struct Question {
    asks: u64,
    kind: String,
    subject: String,
}

impl Prompt {
    /// As in a browser with a window, the page takes no input until it is answered.
    pub fn is_modal(&self) -> bool {
        [Dialog::PASSKEY, Dialog::SIGN_IN].contains(&&*self.dialog.kind)
    }
}

impl State {
    /// Those of the tab in front, the one to answer first at the end.
    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &Prompt> {
        let front = self.tab().ok().map(|tab| tab.number);
        self.prompts
            .iter()
            .filter(move |prompt| self.sessions.get(&prompt.session).copied() == front)
    }

    pub fn take_chooser(&mut self) -> Option<Prompt> {
        self.prompts.extract_if(.., |prompt| matches!(prompt.asker, Asker::FileInput { .. })).last()
    }

    pub(super) fn note_chooser(&mut self, session: &str, params: &Value) {
        let takes_several = params["mode"] == "selectMultiple";
        let message =
            if takes_several { "The page asks for files." } else { "The page asks for a file." };
        self.take_chooser();
        self.prompts.push(Prompt {
            dialog: Dialog { kind: Dialog::FILE_CHOOSER.into(), message: message.into() },
            session: session.into(),
            asker: Asker::FileInput { node: params["backendNodeId"].clone(), takes_several },
        });
    }

    pub(super) fn note_challenge(&mut self, session: &str, params: &Value) {
        let challenge = &params["authChallenge"];
        let (origin, realm) = (text_of(&challenge["origin"]), text_of(&challenge["realm"]));
        let message = format!("{origin} asks for a name and password. {realm}").trim_end().into();
        self.prompts.push(Prompt {
            dialog: Dialog { kind: Dialog::SIGN_IN.into(), message },
            session: session.into(),
            asker: Asker::Server { request: params["requestId"].clone() },
        });
    }

    /// Takes in a question of `page/prompts.js`, or its end.
    pub(super) fn note_question(
        &mut self,
        session: &str,
        context: &Value,
        told: &Value,
    ) -> Option<()> {
        let is_there = |world: &World| world.session == session && *context == world.context;
        self.prompts.retain(|prompt| {
            !matches!(&prompt.asker, Asker::Page { world, id, .. } if is_there(world) && told["withdraws"] == *id)
        });
        let world = self.worlds.values().find(|world| is_there(world))?.clone();
        let Question { asks, kind, subject } = Question::deserialize(told).ok()?;
        let message = match (&*kind, &*subject) {
            (Dialog::PASSKEY, "create") => "The page wants to create a passkey.".into(),
            (Dialog::PASSKEY, _) => "The page asks for a passkey.".into(),
            ("permission", _) => format!("The page asks for the permission {subject}."),
            ("save", _) => format!("The page wants to save {subject}."),
            ("print", _) => "The page wants to print.".into(),
            _ => format!("The page asks you to choose for {subject}."),
        };
        let asker = Asker::Page { world, id: asks, subject };
        self.prompts.push(Prompt {
            dialog: Dialog { kind, message },
            session: session.into(),
            asker,
        });
        Some(())
    }

    /// A prompt ends with the document that asked.
    pub(super) fn drop_orphaned_prompts(&mut self) {
        self.prompts.retain(|prompt| match &prompt.asker {
            Asker::Page { world, .. } => self.worlds.values().any(|own| own.serial == world.serial),
            Asker::FileInput { .. } | Asker::Server { .. } => {
                self.sessions.contains_key(&prompt.session)
            }
        });
    }
}

impl Web {
    pub(super) async fn answer_prompt(&self, answer: &DialogAnswer) -> Result<Answer> {
        let dialog = self.state.borrow().prompts().next_back().map(|prompt| prompt.dialog.clone());
        let dialog = dialog.ok_or_else(crate::no_dialog)?;
        let credentials = answer.text.as_deref().and_then(|text| text.split_once(':'));
        let needs_more = dialog.kind == Dialog::FILE_CHOOSER
            || dialog.kind == Dialog::SIGN_IN && credentials.is_none();
        if answer.accepts && needs_more {
            let failure = Failure::invalid(format!("A yes is not enough for {dialog}."));
            return Err(unsent(failure.hint(dialog.advice())));
        }
        // Requests that wait for the same sign-in get the same answer.
        let mut prompts = Vec::new();
        self.state.send_modify(|state| {
            prompts.extend(state.prompts.extract_if(.., |prompt| prompt.dialog == dialog))
        });
        for Prompt { session, asker, .. } in prompts {
            match asker {
                Asker::Page { world, id, subject } => {
                    self.prepare_for_answer(&dialog.kind, &subject, answer.accepts).await?;
                    let message = json!([{ "answers": id, "accepts": answer.accepts }]);
                    self.probe::<Value>(&world, "tellPage", message).await?;
                }
                Asker::FileInput { node, .. } => self.cancel_chooser(&session, node).await?,
                Asker::Server { request } => {
                    self.answer_challenge(&session, request, credentials.filter(|_| answer.accepts))
                        .await?
                }
            }
        }
        Ok(super::navigation::answered(&dialog, answer))
    }

    /// Sees to it that the app's call, once let through, gets what the answer means.
    async fn prepare_for_answer(&self, kind: &str, subject: &str, accepts: bool) -> Result<()> {
        match kind {
            "permission" => {
                self.permit(subject, if accepts { "granted" } else { "denied" }).await.map(drop)
            }
            Dialog::PASSKEY if accepts => self.add_authenticator().await,
            _ => Ok(()),
        }
    }

    /// It keeps the passkeys that this tab creates, in memory.
    async fn add_authenticator(&self) -> Result<()> {
        let session = self.session()?;
        if self.state.send_if_modified(|state| state.with_authenticator.insert(session)) {
            self.call("WebAuthn.enable", json!({})).await?;
            let options = json!({
                "protocol": "ctap2",
                "transport": "internal",
                "hasResidentKey": true,
                "hasUserVerification": true,
                "isUserVerified": true,
            });
            self.call("WebAuthn.addVirtualAuthenticator", json!({ "options": options })).await?;
        }
        Ok(())
    }

    async fn cancel_chooser(&self, session: &str, node: Value) -> Result<()> {
        let input =
            self.cdp.call(session, "DOM.resolveNode", json!({ "backendNodeId": node })).await?;
        let cancel = "function () { this.dispatchEvent(new Event('cancel', { bubbles: true })); }";
        let call =
            json!({ "objectId": input["object"]["objectId"], "functionDeclaration": cancel });
        self.unless_blocked(self.cdp.call(session, "Runtime.callFunctionOn", call)).await.map(drop)
    }

    async fn answer_challenge(
        &self,
        session: &str,
        request: Value,
        credentials: Option<(&str, &str)>,
    ) -> Result<()> {
        let response = match credentials {
            Some((username, password)) => {
                json!({ "response": "ProvideCredentials", "username": username, "password": password })
            }
            None => json!({ "response": "CancelAuth" }),
        };
        let params = json!({ "requestId": request, "authChallengeResponse": response });
        // The app may have given the request up meanwhile.
        let _ = self.cdp.call(session, "Fetch.continueWithAuth", params).await;
        self.until_arrived().await;
        Ok(())
    }
}
