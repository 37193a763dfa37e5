//! A React app's components, as `components` and the Tree pane show them.

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Components {
    /// Each is followed by those that it renders.
    pub components: Vec<Component>,
    pub truncated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Component {
    pub depth: usize,
    pub name: String,
    pub key: String,
    pub test_id: String,
    /// Names, and values as JavaScript would write them.
    pub props: Vec<(String, String)>,
    pub state: Vec<String>,
    /// How often it has rendered again since components were first read.
    pub renders: u32,
}

impl Components {
    /// Keeps those with the text in their name or test id.
    pub fn matching(mut self, query: &str) -> Self {
        self.components.retain(|component| component.matches(query));
        self
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let lines = self.components.iter().map(|component| {
            let renders = if component.renders > 0 {
                format!(" ↻{}", component.renders)
            } else {
                String::new()
            };
            let indent = component.depth.min(24) * 2;
            format!("{:indent$}{}{renders} {}", "", component.title(), component.fields().join(" "))
                .trim_end()
                .into()
        });
        lines.chain(self.truncated.then(|| "[truncated: the app has more components]".into()))
    }
}

impl Component {
    pub fn matches(&self, query: &str) -> bool {
        let wanted = text::fold(query);
        [&self.name, &self.test_id].into_iter().any(|own| text::fold(own).contains(&wanted))
    }

    pub fn title(&self) -> String {
        if self.test_id.is_empty() {
            self.name.clone()
        } else {
            format!("{} #{}", self.name, self.test_id)
        }
    }

    /// Its key, state and props, each as `name=value`.
    pub fn fields(&self) -> Vec<String> {
        let key = (!self.key.is_empty()).then(|| format!("key={}", text::quote(&self.key)));
        let state = self.state.iter().map(|value| format!("state={value}"));
        key.into_iter()
            .chain(state)
            .chain(self.props.iter().map(|(name, value)| format!("{name}={value}")))
            .collect()
    }
}
