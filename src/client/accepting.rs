//! An operator's client makes a change that the agent has proposed, and tells the agent how that went.

use super::Client;
use crate::messages::{Change, Command};

impl Client {
    /// Blocks until the change is made. Returns the answer to the prompt, which the caller must send.
    pub fn accept(&self, prompt: u64, change: &Change) -> Command {
        let (state, failed) = (self.snapshot(), |answer| Command::Reply { prompt, answer });
        if state.agent.prompt.as_ref().is_none_or(|open| open.id != prompt)
            || !change.expected.iter().all(|it| it.holds_in(&state))
        {
            return failed("Nothing was changed, because what it describes has changed meanwhile.".into());
        }
        for (done, edit) in change.edits.iter().enumerate() {
            match self.answer(edit.clone().into()) {
                Ok(_) => {}
                Err(refusal) if done == 0 => return failed(format!("Nothing was changed. {refusal}")),
                Err(refusal) => {
                    return failed(format!("Only {done} of {} changes were made. {refusal}", change.edits.len()));
                }
            }
        }
        Command::AllowTool { prompt, allow: true }
    }
}
