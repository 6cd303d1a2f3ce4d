//! Each action has one label, which the menus and the command palette share.

use super::{
    Action::{self, *},
    inner_steps,
};
use crate::ui::{
    desktop::preferences::Tab,
    queue::RecoveryOption,
    view::{FocusTarget, View},
};

impl Action {
    pub fn label(self, view: &View) -> String {
        if let (GoOn(way), Some(run)) = (self, view.state.plan.target.unfinished.last()) {
            return format!("Run {}: {}", run.id, way.label(run));
        }
        let for_inner_step = view.inner_step().and_then(|step| inner_steps::label(self, step, view));
        for_inner_step.unwrap_or_else(|| self.usual_label(view).into())
    }

    fn usual_label(self, view: &View) -> &'static str {
        match self {
            New => "New queue",
            Open => "Open…",
            Append => "Append a file…",
            Save if view.me.is_remote => "Save in the server's library…",
            SaveAs if view.me.is_remote => "Save on this computer…",
            Save => "Save",
            SaveAs => "Save as…",
            Export => "Export in the site's format…",
            Report => "Hand-over report…",
            NewChat => "New chat",
            Settings => "Settings…",
            NewProject => "Set up a cell from the ROS graph…",
            AddFromGraph => "Add a step or a signal from the ROS graph…",
            ReloadSettings => "Reload the settings",
            Quit => "Quit",
            Undo => "Undo",
            Redo => "Redo",
            AddStep => "Add step",
            Cut => "Cut",
            Copy => "Copy",
            Paste => "Paste",
            Duplicate => "Duplicate",
            Delete => "Delete",
            Disable if view.selection_is_disabled() => "Enable",
            Disable => "Disable",
            Repeat => "Wrap in a repeat",
            RepeatForSamples => "Repeat for several samples",
            GoOn(RecoveryOption::Continue) => "Continue the unfinished run",
            GoOn(RecoveryOption::Skip) => "Skip its step and continue",
            GoOn(RecoveryOption::GiveUp) => "Give up the unfinished run",
            Manual if view.shows_manual => "Hide the manual controls",
            Manual => "Manual controls",
            Rehearse => "Make the simulator's next step fail",
            Lay(layout) => layout.label(),
            MoveUp => "Move up",
            MoveDown => "Move down",
            SelectAll => "Select all",
            SelectPrevious => "Select the step above",
            SelectNext => "Select the step below",
            ExtendUp => "Also select the step above",
            ExtendDown => "Also select the step below",
            GoTo(FocusTarget::Request) => "Go to the chat",
            GoTo(FocusTarget::Approval) => "Go to Approve, Run or the question",
            GoTo(FocusTarget::Inspector) => "Go to the inspector's tabs",
            RunSelection
                if view.selection.len() > 1
                    || view.selected_rows().any(|(row, _)| view.state.plan.has_inner_steps(row)) =>
            {
                "Run only these steps"
            }
            RunSelection => "Run only this step",
            RunFromHere => "Run from here",
            RunAll => "Run the whole queue",
            AddAsJob => "Add as a job",
            OpenSheet => "Jobs from a sheet…",
            SwitchToJobs if view.jobs_are_shown() => "Show the queue",
            SwitchToJobs => "Show the jobs",
            ShowSamples => "Show the samples",
            DeclareTool => "Tool changed by hand…",
            Settle => "Settle the doubt…",
            Share => "Share this cell…",
            Connect => "Connect to a server…",
            GivePermit => "Give a permit…",
            NewPose => "New pose…",
            ImportPoses => "Import poses…",
            Palette => "Command palette",
            Show(Tab::Step) => "Show the step",
            Show(Tab::Poses) => "Show the poses",
            Show(Tab::Library) => "Show the library",
            Show(Tab::History) => "Show the history",
            Show(Tab::Thinking) => "Show the thinking",
            SwapPanes if view.inspector_replaces_chat => "Show the chat",
            SwapPanes => "Show the inspector in place of the chat",
            SwitchTheme if view.preferences.is_light => "Dark theme",
            SwitchTheme => "Light theme",
            ShowDeck => "Show the deck",
            SwitchSound if view.preferences.is_muted => "Turn the sound of alerts on",
            SwitchSound => "Turn the sound of alerts off",
        }
    }
}
