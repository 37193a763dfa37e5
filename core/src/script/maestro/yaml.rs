//! YAML as a tree that remembers where each value is written, and keeps scalars as they were typed.

use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle};
use rustc_hash::FxHashMap;

const DEEPEST: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Yaml {
    /// From 1.
    pub line: usize,
    /// From 0, in characters.
    pub column: usize,
    /// Shared, so that an alias costs nothing however much it stands for.
    pub value: Rc<Value>,
}

#[derive(Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Scalar(String),
    List(Vec<Yaml>),
    Map(Vec<(Yaml, Yaml)>),
}

/// The documents of a file, or the place of its first mistake and what it is.
pub fn documents(text: &str) -> Result<Vec<Yaml>, (Yaml, String)> {
    let mut open: Vec<(Yaml, usize, Vec<Yaml>)> = Vec::new();
    let mut anchors: FxHashMap<usize, Rc<Value>> = FxHashMap::default();
    let mut documents = Vec::new();
    let place =
        |at: &granit_parser::Marker| Yaml { line: at.line(), column: at.col(), ..Yaml::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| (place(error.marker()), error.info()))?;
        let here = place(&span.start);
        let (at, anchor, value) = match event {
            Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() == DEEPEST => {
                return Err((here, format!("it nests more than {DEEPEST} deep")));
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push((here, anchor_id, Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let (start, anchor, items) = open.pop().unwrap_or_default();
                let pairs = || {
                    items.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect()
                };
                let value = if matches!(event, Event::MappingEnd { .. }) {
                    Value::Map(pairs())
                } else {
                    Value::List(items)
                };
                (start, anchor, Rc::new(value))
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_null = matches!(style, ScalarStyle::Plain { .. })
                    && matches!(&*value, "" | "~" | "null");
                (
                    here,
                    anchor_id,
                    Rc::new(if is_null { Value::Null } else { Value::Scalar(value.into()) }),
                )
            }
            Event::Alias { anchor_id, .. } => {
                (here, 0, anchors.get(&anchor_id).cloned().unwrap_or_default())
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        open.last_mut().map_or(&mut documents, |(_, _, items)| items).push(Yaml { value, ..at });
    }
    Ok(documents)
}

impl Yaml {
    pub fn scalar(&self) -> Option<&str> {
        if let Value::Scalar(text) = &*self.value { Some(text) } else { None }
    }

    pub fn list(&self) -> Option<&[Yaml]> {
        if let Value::List(items) = &*self.value { Some(items) } else { None }
    }

    pub fn entries(&self) -> &[(Yaml, Yaml)] {
        if let Value::Map(entries) = &*self.value { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.entries().iter().find(|(own, _)| own.scalar() == Some(key)).map(|(_, value)| value)
    }

    /// The value itself if it is a scalar, else that of its `key`.
    pub fn itself_or(&self, key: &str) -> Option<&Yaml> {
        if self.scalar().is_some() { Some(self) } else { self.get(key) }
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).and_then(Yaml::scalar).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
