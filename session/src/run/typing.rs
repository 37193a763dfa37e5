//! Keys from a console that follow one another in a field, and so make one step.

use tapdeck_core::commands::Action;
use tapdeck_core::failure::Result;
use tapdeck_core::tree::States;

use super::{Found, Run};

impl Run<'_> {
    /// What the last step has typed into this field, if this command continues it.
    pub fn typed_so_far(&self, field: &Found) -> Option<String> {
        let recorder = self.session.recorder.lock();
        let typing = recorder
            .typing_in(field.node().reference)
            .filter(|_| self.sent.order.options.merge_typing)?;
        Some(typing.text.clone())
    }

    /// Says that the typing in this field now comes to `whole`. If it continues the last step, this
    /// command becomes part of that step.
    pub fn note_typing(&mut self, field: &Found, whole: &str) -> Result<()> {
        if !self.sent.order.options.merge_typing {
            return Ok(());
        }
        let earlier = self.session.recorder.lock().typing_in(field.node().reference).cloned();
        if let Some(earlier) = earlier {
            let mut secrets = self.session.store.secrets.write();
            if field.node().is(States::PASSWORD)
                && let Some(name) = secrets.name_of(&earlier.text).map(String::from)
            {
                secrets.unname(&name);
            }
            self.progress.step = Some(earlier.step);
            self.draft.replace("type", [(Action::TEXT, whole.into())])?;
        }
        self.draft.typing = Some((field.node().reference, whole.into()));
        Ok(())
    }
}
