//! What a session's programs and connections are started with.

use std::collections::BTreeMap;

use crate::WireLog;

pub type Variables = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub struct Environment {
    /// The client's. The daemon never uses its own.
    pub variables: Variables,
    pub wire: WireLog,
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<&String> {
        self.variables.get(name)
    }
}

impl From<Variables> for Environment {
    fn from(variables: Variables) -> Self {
        Self { variables, wire: WireLog::default() }
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Variables::from_iter(variables).into()
    }
}
