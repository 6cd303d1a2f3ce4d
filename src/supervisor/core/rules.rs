//! This table has a row for each command: who may send it, when it is carried out, when it is answered, and which event
//! it is. A new command does not compile until it has its row.

use crate::{
    messages::{Command, Role},
    tools::Mode,
};

/// Who may send a command.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sender {
    Anyone,
    /// An agent or a script.
    Proposer,
    /// The agent of this cellpilot, and no outside one.
    OwnAgent,
    /// Any operator, whether in control or not.
    Operator,
    /// The operator who holds control.
    Holder,
    /// A proposer, or the operator who holds control.
    ProposerOrHolder,
}

/// When a command is carried out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Order {
    AtOnce,
    /// It waits behind earlier commands about the draft or the run, so they take effect in the order of their sending.
    InLine,
    /// It waits in line, and then until the draft has been checked.
    AfterCheck,
    /// The command is carried out at once, so that the list cannot start its next job meanwhile. It is carried out
    /// again when it reaches the front of the line, in case the command that it should hold back was still waiting.
    Twice,
}

/// When a command is answered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Answered {
    WhenDone,
    /// It changes what is stored, so the answer waits until the change is on the disk.
    WhenStored,
    /// It is answered when done, and leaves the operator's notice alone. The window sends some of these by itself.
    Quietly,
}

/// What a command does to the cell's work.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// It starts nothing, and causes no event.
    Plain,
    /// It starts motion, or lets motion start later. Stop cancels such a command while it waits.
    Starts,
    /// Once carried out it is an event, which has its row in `consequences`.
    Is(Action),
    /// Whether it is an event depends on what it changes, so its own code reports that.
    MayBeEvent,
}

/// What a person can do that is always an event.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Stop,
    StopAfterJob,
    /// A jog, or any other single step from the manual controls. It is refused unless the cell and the list are at
    /// rest.
    ManualControl,
    DeclareTool,
    Settle,
    /// The operator has the agent look into a failure.
    Diagnose,
    /// The operator ends the agent's turn.
    Interrupt,
}

pub struct Rule {
    pub sender: Sender,
    pub order: Order,
    pub answered: Answered,
    pub kind: Kind,
}

#[rustfmt::skip]
pub fn rule_of(command: &Command) -> Rule {
    use {Answered::*, Command::*, Kind::*, Order::*, Sender::*};
    let (sender, order, answered, kind) = match command {
        Stop                   => (Anyone,           AtOnce,     WhenDone,   Is(Action::Stop)),
        ReadHistory(_)         => (Anyone,           AtOnce,     Quietly,    Plain),
        SurveyGraph            => (Operator,         AtOnce,     Quietly,    Plain),
        ReadProject(_)         => (Anyone,           AtOnce,     Quietly,    Plain),
        WatchCamera(_)         => (Anyone,           AtOnce,     Quietly,    Plain),

        Propose { .. }         => (Proposer,         AfterCheck, WhenDone,   Plain),
        RequestRun { .. }      => (Proposer,         AfterCheck, WhenDone,   Starts),
        ProposeJobs(_)         => (Proposer,         AtOnce,     WhenDone,   Plain),
        Submit(_)              => (Proposer,         AtOnce,     WhenDone,   Plain),
        Retract(_)             => (Proposer,         AtOnce,     WhenDone,   Plain),
        Report(_)              => (OwnAgent,         AtOnce,     WhenDone,   Plain),

        AskForControl          => (Operator,         AtOnce,     WhenDone,   Plain),
        TakeControl            => (Operator,         AtOnce,     WhenDone,   MayBeEvent),
        SetName(_)             => (Operator,         AtOnce,     WhenDone,   Plain),
        GiveControl { .. }     => (Holder,           AtOnce,     WhenDone,   MayBeEvent),
        SetMode(Mode::Plan)    => (ProposerOrHolder, AtOnce,     WhenDone,   Plain),
        SetMode(Mode::Run)     => (Holder,           AtOnce,     WhenDone,   Plain),
        GivePermit(_)          => (Holder,           AfterCheck, WhenDone,   Starts),
        EndPermit(_)           => (Holder,           AtOnce,     WhenDone,   Plain),

        Say(_)                 => (Holder,           AtOnce,     WhenDone,   MayBeEvent),
        Diagnose { .. }        => (Holder,           AtOnce,     WhenDone,   Is(Action::Diagnose)),
        Reply { .. }           => (Holder,           AtOnce,     WhenDone,   Plain),
        AllowTool { .. }       => (Holder,           AtOnce,     WhenDone,   Plain),
        AttachSheet(_)         => (Holder,           AtOnce,     WhenDone,   Plain),
        RetryTurn              => (Holder,           AtOnce,     WhenDone,   Plain),
        Interrupt              => (Holder,           AtOnce,     WhenDone,   Is(Action::Interrupt)),
        OpenChat(_)            => (Holder,           AtOnce,     WhenDone,   MayBeEvent),
        RenameChat(..)         => (Holder,           AtOnce,     WhenStored, Plain),
        DeleteChat(_)          => (Holder,           AtOnce,     WhenStored, MayBeEvent),
        Choose(_)              => (Holder,           AtOnce,     WhenDone,   Plain),
        StartServer(_)         => (Holder,           AtOnce,     WhenDone,   Plain),
        ReloadInstructions     => (Holder,           AtOnce,     WhenDone,   Plain),
        TestModel { .. }       => (Holder,           AtOnce,     WhenDone,   Plain),

        Load { .. }            => (Holder,           InLine,     WhenStored, Plain),
        Edit(_) | Amend(_)     => (Holder,           InLine,     WhenStored, Plain),
        Undo | Redo            => (Holder,           InLine,     WhenStored, Plain),
        RejectAgentChange      => (Holder,           InLine,     WhenStored, Plain),
        SetScope(_)            => (Holder,           InLine,     WhenDone,   Plain),
        Continue { .. }        => (Holder,           AfterCheck, WhenDone,   Plain),
        GiveUp { .. }          => (Holder,           InLine,     WhenStored, Plain),

        AddJobs(_)             => (Holder,           AtOnce,     WhenStored, Plain),
        EditJobs(_)            => (Holder,           AtOnce,     WhenStored, Plain),
        ApproveJobs(_)         => (Holder,           AtOnce,     WhenDone,   Plain),
        RunJobs                => (Holder,           InLine,     WhenDone,   Starts),
        RunJobsAfter(_)        => (Holder,           InLine,     WhenDone,   Starts),
        StopAfterJob           => (Holder,           Twice,      WhenDone,   Is(Action::StopAfterJob)),

        // Approve also starts the run if it answers the agent's request. It is still `Plain`, because Stop ends the
        // agent's turn, after which it only approves.
        Approve(_)             => (Holder,           AfterCheck, WhenDone,   Plain),
        WithdrawApproval       => (Holder,           InLine,     WhenDone,   Plain),
        Run | RunThenJobs      => (Holder,           AfterCheck, WhenDone,   Starts),
        RunManual(_)           => (Holder,           AtOnce,     WhenDone,   Is(Action::ManualControl)),
        Pause                  => (Holder,           Twice,      WhenDone,   MayBeEvent),
        Resume                 => (Holder,           InLine,     WhenDone,   Plain),
        ResumeFrom { .. }      => (Holder,           InLine,     WhenDone,   Plain),
        Answer { .. }          => (Holder,           InLine,     WhenDone,   Plain),
        Jog { .. }             => (Holder,           AtOnce,     WhenDone,   Plain),
        DeclareTool { .. }     => (Holder,           InLine,     WhenStored, Is(Action::DeclareTool)),
        Settle { .. }          => (Holder,           InLine,     WhenStored, Is(Action::Settle)),
        Correct(_)             => (Holder,           InLine,     WhenStored, MayBeEvent),

        FailNextStep(_)        => (Holder,           InLine,     WhenDone,   Plain),
        Simulate(_)            => (Holder,           InLine,     WhenDone,   Plain),
        Capture                => (Holder,           AtOnce,     WhenDone,   Plain),
        DismissRun             => (Holder,           InLine,     WhenDone,   Plain),
        DismissNotice          => (Holder,           AtOnce,     WhenDone,   Plain),
        SaveNotes { .. }       => (Holder,           AtOnce,     WhenStored, Plain),
        ChangeProject(_)       => (Holder,           AtOnce,     Quietly,    Plain),
        Close                  => (Holder,           AtOnce,     WhenDone,   Plain),
    };
    Rule { sender, order, answered, kind }
}

pub fn may_send(role: Role, command: &Command) -> bool {
    match rule_of(command).sender {
        Sender::Anyone => true,
        Sender::Proposer | Sender::OwnAgent => role == Role::Proposer,
        Sender::Operator | Sender::Holder => role == Role::Operator,
        Sender::ProposerOrHolder => role != Role::Viewer,
    }
}
