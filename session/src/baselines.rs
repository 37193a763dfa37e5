//! The tree that each client last saw, for `snapshot --diff`.

use std::sync::Arc;

use tapdeck_core::tree::Tree;

use crate::Identity;

const MOST_CLIENTS: usize = 32;

#[derive(Default)]
pub struct Baselines(Vec<(Identity, Arc<Tree>)>);

impl Baselines {
    pub fn replace(&mut self, client: &Identity, tree: Arc<Tree>) -> Option<Arc<Tree>> {
        let earlier = self.0.extract_if(.., |(own, _)| own == client).last();
        self.0.drain(..self.0.len().saturating_sub(MOST_CLIENTS));
        self.0.push((client.clone(), tree));
        earlier.map(|(_, tree)| tree)
    }

    pub fn all(&self) -> Vec<Arc<Tree>> {
        self.0.iter().rev().map(|(_, tree)| tree.clone()).collect()
    }
}
