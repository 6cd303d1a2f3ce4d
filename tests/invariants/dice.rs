//! What the operator, the model and the robot do next, as the dice decide.

use cellpilot::internals::*;
use serde_json::{Value, json};

use super::{Happening, World, setup};
use crate::support::{example::*, *};

impl World {
    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn permission(&mut self) -> Option<Permission> {
        self.one_of(&[
            None,
            Some(Permission::Allow),
            Some(Permission::Allow),
            Some(Permission::Ask),
            Some(Permission::Off),
        ])
    }

    pub fn task(&mut self) -> Value {
        match self.random.u8(..22) {
            19.. => {
                let [then, otherwise] =
                    [1, 0].map(|least| Vec::from_iter((0..self.random.u8(least..3)).map(|_| self.task())));
                vial_cell::if_at_least("hotplate", 80.0, &then, &otherwise)
            }
            16 => json!({"task_type": "call", "protocol": "visit"}),
            17 => wait_until(80.0, 20.0),
            18 => on_failure(json!({"task_type": "vision_moveto", "tag_id": 1}), self.random.u32(..3), "halt"),
            0 => wait(1.0),
            1 => confirm("Go?"),
            2 | 3 => pick(self.random.u32(1..3)),
            4..7 => json!({"task_type": "vision_moveto", "tag_id": self.random.u16(..)}),
            7 => door(self.one_of(&["open", "close"])),
            8 | 9 => move_arm(self.one_of(&["home", "rack_scan", "tip_waste"])),
            10 => json!({"task_type": "repeat", "count": 2, "tasks": [self.task(), go("home")]}),
            _ => json!({"task_type": "moveto", "direction": "up", "distance": f64::from(self.random.u16(1..)) / 1e5}),
        }
    }

    fn tasks(&mut self) -> Vec<Value> {
        let mut tasks: Vec<_> = (0..self.random.usize(1..5)).map(|_| self.task()).collect();
        match self.random.u8(..16) {
            0 | 1 => tasks.extend(change_to_pipettor()),
            2 => tasks = vec![exchange("dock", "epick"), exchange("load", "pipettor")],
            3 => tasks.push(go("nowhere")),
            _ => {}
        }
        tasks
    }

    fn queue(&mut self) -> Queue {
        if self.random.u8(..8) == 0 {
            return queue("pipettor", &[json!({"task_type": "pickup_tip", "position": "A1"}), go("home")]);
        }
        queue("epick", &self.tasks())
    }

    pub fn command(&mut self) -> Command {
        let (plan, run) = (self.screen.plan.clone(), self.screen.run.clone());
        let row = self.random.choice(&plan.queue.rows).cloned();
        let id = row.as_ref().map(|row| row.id);
        let unfinished = self.random.choice(plan.target.unfinished.iter()).map_or(1, |run| run.id);
        let tool = self.one_of(&["epick", "epick", "epick", "pipettor"]).to_owned();
        match self.random.u8(..70) {
            0..4 => Command::Load { queue: self.queue(), source: "dice".into() },
            4 => Command::Edit(Edit::Remove(id.into_iter().collect())),
            5 => Command::Edit(Edit::Insert { before: id, steps: vec![self.task().as_object().unwrap().clone()] }),
            6 => self.one_of(&[Command::Undo, Command::Redo, Command::RejectAgentChange]),
            7 => Command::SetScope(match (row, self.random.u8(..3)) {
                (Some(row), 0) => Scope::one_step(&row, self.random.usize(..2)),
                (Some(row), 1) => Scope::starting_at(&row, self.random.usize(..2)),
                _ => Scope { only: id.map(|row| [row].into()), ..Scope::default() },
            }),
            8..11 => Command::Continue { run: unfinished, skips: self.random.u8(..3) == 0 },
            11..23 if plan.digest.is_some() => Command::Approve(Consent {
                tool_confirmed: self.random.bool(),
                is_unattended: self.random.bool(),
                for_prompt: self.app.core.snapshot().queue_prompt(),
                ..rig::consent(&plan)
            }),
            11..34 if self.random.u8(..12) == 0 => Command::RunThenJobs,
            11..34 => Command::Run,
            34..36 => Command::Stop,
            36..39 => Command::Pause,
            39..45 => self.resume(),
            45..49 => Command::Answer {
                question: run.map_or((0, 0), |run| (run.id, run.completed)),
                yes: self.random.u8(..5) > 0,
            },
            49..52 => Command::SetMode(self.one_of(&[Mode::Plan, Mode::Run, Mode::Run])),
            52 => Command::DeclareTool { tool },
            53..56 if !self.screen.cell.ledger.doubts.is_empty() => Command::Settle { tool },
            53 => Command::GiveUp { run: unfinished },
            56 => self.one_of(&[Command::Interrupt, Command::WithdrawApproval, Command::DismissRun]),
            57..59 => Command::AllowTool {
                prompt: self.screen.agent.prompt.as_ref().map_or(0, |prompt| prompt.id),
                allow: self.random.bool(),
            },
            59 => Command::Say(self.one_of(&["/think hard", "/think hard", "/talk", "/stop", "/new"]).into()),
            60 => match self.random.u8(..2) {
                0 => Command::Choose(Choice::Permission(Group::Local(LocalGroup::Robot), self.permission())),
                _ => Command::Choose(Choice::Tools(vec!["execute_queue".into()], self.random.bool())),
            },
            61 | 62 => self.correction(),
            63 if let Some(command) = self.manual_control() => command,
            _ => Command::Say("go".into()),
        }
    }

    /// Mostly it names the pause that was on screen, which may be out of date.
    pub fn resume(&mut self) -> Command {
        self.screen.run.as_ref().filter(|_| self.random.u8(..4) > 0).map_or(Command::Resume, Progress::resume)
    }

    /// The answer to a request for a reading, or the reading that comes before it.
    pub fn reading(&mut self) -> RobotEvent {
        if self.random.bool() {
            return self.hotplate();
        }
        let (name, request) = self.readings_asked.remove(0);
        RobotEvent::SignalIsFresh(name, request)
    }

    fn hotplate(&mut self) -> RobotEvent {
        let stale_since = (self.random.u8(..4) == 0).then_some(self.app.now);
        RobotEvent::Signal(
            "hotplate".into(),
            SignalReading { value: Some(self.one_of(&[79.9, 80.0, 85.0])), text: None, stale_since },
        )
    }

    pub fn door_trouble(&mut self) -> RobotEvent {
        if self.random.bool() { setup::door_reads(0.0, None) } else { setup::door_reads(1.0, Some(self.app.now)) }
    }

    fn manual_control(&mut self) -> Option<Command> {
        let release = json!({"task_type": "end_effector", "end_effector_action": "vacuum_off"});
        let jog = json!({"task_type": "moveto", "direction": "up", "distance": 0.001});
        let step = self.one_of(&[release, jog, go("rack_scan"), move_arm("home")]).as_object()?.clone();
        let cell = &self.screen.cell;
        let plan = self.screen.plan.target.manual_plan(&step, cell.tool()?, cell.live_joints())?;
        Some(Command::RunManual(Box::new(ManualStep {
            step,
            digest: plan.digest?,
            findings: plan.findings,
            from: None,
        })))
    }

    pub fn correction(&mut self) -> Command {
        let sample: Name = self.one_of(&["S1", "S2", "sample 1"]).into();
        let place = self.one_of(&[Place::Gripper, Place::Tag(1), Place::Tag(2)]);
        Command::Correct(match self.random.u8(..8) {
            6 | 7 => Correction::Restock { places: vec![Place::Gripper, Place::Tag(1), Place::Tag(2)] },
            0 => Correction::Clear { places: vec![place] },
            1 => Correction::NotAt { sample, place },
            2 => Correction::Rename { sample, to: "S2".into() },
            3 => Correction::Refill { rack: "tip_rack".into() },
            _ => Correction::Put { sample, place },
        })
    }

    pub fn towards_a_run(&mut self) -> Happening {
        let tool = self.screen.plan.start_tool().to_owned();
        match self.random.u8(..8) {
            0 => Happening::Robot(RobotEvent::Tool(Some(tool))),
            1 if !self.screen.cell.ledger.doubts.is_empty() => Happening::Command(Command::Settle { tool }),
            2 => Happening::Robot(self.one_of(&[RobotEvent::Link(LinkState::Ready), RobotEvent::Busy(false)])),
            3 | 4 => self.agent_news(),
            _ => Happening::Command(Command::Run),
        }
    }

    pub fn agent_news(&mut self) -> Happening {
        let age = if self.random.u8(..4) == 0 { self.random.usize(..3) } else { 0 };
        let (request, _) = self.model_requests[self.model_requests.len().saturating_sub(age + 1)];
        let mut calls = Vec::new();
        for _ in 0..self.random.u8(..3) {
            let tool = match self.random.u8(..16) {
                0..6 => "execute_queue",
                6..10 => "propose_tasks",
                10 | 11 => "get_current_tasks",
                _ => self.one_of(&[
                    "clear_proposed_tasks",
                    "arm__get_topics",
                    "arm__publish_once",
                    "enter_plan_mode",
                    "propose_jobs",
                    "edit_tasks",
                    "ask_subagents",
                ]),
            };
            let arguments = if tool == "propose_tasks" {
                json!({"tasks": self.tasks(), "replace": self.random.bool()})
            } else if tool == "propose_jobs" {
                json!({"protocol": "look", "jobs": [{"values": {"tag": self.random.u8(..5)}}]})
            } else if tool == "edit_tasks" {
                let row = self.random.choice(&self.screen.plan.queue.rows).map(|row| row.id.to_string());
                json!({"edits": [{"action": "insert", "id": row, "tasks": [self.task()]}]})
            } else {
                json!({"questions": ["one", "two"]})
            };
            calls.push((self.random.u64(..).to_string(), tool.to_owned(), arguments));
        }
        match self.random.u8(..12) {
            0 => Happening::Model(request, ModelEvent::Failed("dice".into())),
            1..3 => Happening::ToolDone(self.server_call, ToolOutput::default()),
            _ => Happening::Model(request, ModelEvent::Done(Reply::of_calls(calls))),
        }
    }

    pub fn cell_news(&mut self) -> RobotEvent {
        match self.random.u8(..40) {
            34.. => self.hotplate(),
            0 => {
                let trouble = self.one_of(&[LinkState::Absent as fn(_) -> _, LinkState::Lost, LinkState::Duplicate]);
                RobotEvent::Link(trouble("dice".into()))
            }
            1..10 => RobotEvent::Link(LinkState::Ready),
            10 => RobotEvent::Tool(self.one_of(&[None, Some("pipettor".into())])),
            11..19 => RobotEvent::Tool(Some(self.oracle.tool_needed().unwrap_or(self.screen.plan.start_tool()).into())),
            19..24 => RobotEvent::Busy(self.random.u8(..6) == 0),
            24..27 => RobotEvent::Holding(self.random.bool()),
            27..=32 => self.joints(),
            33 => RobotEvent::ServiceFailed("dice".into()),
        }
    }

    /// Mostly live, and mostly where the last declared move was to end.
    pub fn joints(&mut self) -> RobotEvent {
        let mut degrees = self.oracle.goals.last().and_then(|goal| goal.target.clone()).unwrap_or(vec![0.0; 6]);
        degrees[self.random.usize(..6)] += self.one_of(&[0.0, 0.0, 0.0, 0.4, 0.6, 30.0]);
        let stale_since = (self.random.u8(..12) == 0).then_some(self.app.now);
        let disputed = (self.random.u8(..12) == 0).then(|| "elbow_joint".into());
        RobotEvent::Joints(Joints { degrees, stale_since, disputed })
    }

    /// Mostly what a sound server would say next; otherwise anything, of any goal.
    pub fn goal_news(&mut self) -> RobotEvent {
        let latest = self.oracle.goals.last().map_or(0, |goal| goal.id.0);
        let id = GoalId(if self.random.u8(..10) == 0 { self.random.u64(..latest + 2) } else { latest });
        let odd = GoalResult {
            status: self.one_of(&[
                GoalStatus::Succeeded,
                GoalStatus::Aborted,
                GoalStatus::Canceled,
                GoalStatus::Unknown,
            ]),
            success: self.random.bool(),
            completed_steps: self.random.i32(-1..5),
            error_message: self
                .one_of(&["", "DETECTION_FAILED", "DETECTION_FAILED, then TIMEOUT", "EXECUTION_FAILED"])
                .into(),
            ..GoalResult::default()
        };
        if self.oracle.goal_has_rule() && self.random.u8(..5) < 2 {
            let error_message = "DETECTION_FAILED".into();
            return RobotEvent::Goal(
                id,
                GoalEvent::Finished(GoalResult { status: GoalStatus::Aborted, error_message, ..odd }),
            );
        }
        let event = match self.random.u8(..34) {
            0..8 => GoalEvent::Accepted,
            8..12 => GoalEvent::Feedback { step: self.random.usize(..7) },
            12 => self.one_of(&[GoalEvent::Rejected("dice".into()), GoalEvent::CancelRefused]),
            13..17 => GoalEvent::Finished(odd),
            17..21 => return RobotEvent::Holding(self.random.u8(..4) > 0),
            _ => GoalEvent::Finished(GoalResult { status: GoalStatus::Succeeded, success: true, ..odd }),
        };
        RobotEvent::Goal(id, event)
    }
}
