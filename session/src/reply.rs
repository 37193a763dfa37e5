//! What a session answers.

use std::path::PathBuf;

use base64::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapdeck_core::failure::{Delivery, Failure};
use tapdeck_core::secrets::{Mask, Secrets};

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub result: Result<Output, Failure>,
    /// What the person has told this agent since its last reply.
    #[serde(default)]
    pub notices: Vec<String>,
    /// How long `stop` held the command.
    #[serde(default)]
    pub held_ms: u64,
    /// The script's path and all of it, for a sender that keeps a copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<(String, String)>,
}

impl From<Result<Output, Failure>> for Reply {
    fn from(result: Result<Output, Failure>) -> Self {
        Self { result, notices: Vec::new(), held_ms: 0, script: None }
    }
}

/// Files are masked where they are put together, since masking their text could break their format.
impl Mask for Reply {
    fn mask(&mut self, secrets: &Secrets) {
        self.notices.mask(secrets);
        match &mut self.result {
            Ok(output) => {
                output.text.mask(secrets);
                output.data.mask(secrets);
            }
            Err(failure) => failure.mask(secrets),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub text: String,
    /// What `--json` prints. Our own code reads the typed fields below instead.
    pub data: Value,
    pub delivery: Option<Delivery>,
    /// The step as the session would record it.
    pub line: Option<String>,
    /// Its number in the journal.
    pub step: Option<u64>,
    /// The script or film that the command is about, on the session's machine.
    pub path: Option<PathBuf>,
    /// The client writes it, so that the daemon never overwrites a file of the client's.
    pub file: Option<Attachment>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Attachment {
    Text(String),
    /// In base64.
    Png(String),
}

impl Reply {
    /// The step as the session would record it, whether it passed or not.
    pub fn line(&self) -> Option<&str> {
        match &self.result {
            Ok(output) => output.line.as_deref(),
            Err(failure) => failure.step_line(),
        }
    }
}

impl Attachment {
    pub fn into_bytes(self) -> Result<Vec<u8>, Failure> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Png(encoded) => BASE64_STANDARD
                .decode(encoded)
                .map_err(|_| Failure::unexpected("The daemon sent a damaged picture.")),
        }
    }
}

impl Output {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `empty` is the text when there are no lines.
    pub fn lines(lines: impl IntoIterator<Item = String>, empty: &str) -> Self {
        let lines: Vec<String> = lines.into_iter().collect();
        Self::new(if lines.is_empty() { empty.into() } else { lines.join("\n") })
    }

    pub fn with(self, data: impl Serialize) -> Self {
        Self { data: serde_json::json!(data), ..self }
    }

    pub fn delivered(mut self, delivery: Delivery) -> Self {
        self.data["delivery"] = serde_json::json!(delivery);
        Self { delivery: Some(delivery), ..self }
    }

    pub fn of_step(mut self, line: String) -> Self {
        self.data["line"] = line.as_str().into();
        Self { line: Some(line), ..self }
    }

    /// For an answer whose data is one serialized value.
    pub fn read<T: DeserializeOwned>(self) -> Result<T, Failure> {
        serde_json::from_value(self.data).map_err(|error| {
            Failure::unexpected(format!("The daemon's answer cannot be read: {error}."))
        })
    }

    pub fn file(file: Attachment) -> Self {
        Self { file: Some(file), ..Self::default() }
    }
}

impl From<tapdeck_backends::Answer> for Output {
    fn from(answer: tapdeck_backends::Answer) -> Self {
        Self {
            text: answer.text,
            data: answer.data,
            file: answer.file.map(Attachment::Text),
            path: answer.path,
            ..Self::default()
        }
    }
}
