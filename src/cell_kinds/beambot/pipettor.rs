//! The step `pipettor` draws, dispenses, ejects the tip or sets the LED, where the arm is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::tools::{self, PIPETTOR};
use crate::{
    cell::Cell,
    steps::{
        Check, Grip, HeldItems, Problem, RawStep, Runs, SimulatedFailure, Step, World,
        built_in::BuiltIn,
        field::{Colour, Fraction},
        form::Layout,
        problem::missing_field,
        words::Title,
    },
    text,
};

/// Work the pipettor where the arm is. Needs the pipettor tool.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Pipettor {
    pub operation: Pipetting,
    /// A fraction of the full stroke, 0 to 1. Needed for SUCK and EXPEL.
    #[schemars(title = "volume")]
    pub volume_pct: Option<Fraction>,
    /// Each part 0 to 1. Needed for SET_LED.
    #[schemars(title = "LED colour", extend("x-kind" = "colour"))]
    pub led_color: Option<Colour>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Pipetting {
    Suck,
    Expel,
    EjectTip,
    SetLed,
}

impl Pipettor {
    fn moves_liquid(&self) -> bool {
        matches!(self.operation, Pipetting::Suck | Pipetting::Expel)
    }
}

impl BuiltIn for Pipettor {
    const NAME: &str = "pipettor";
    const TITLE: &str = "Pipette";

    fn layout(step: &RawStep) -> Layout {
        Layout::showing(match step.get("operation").and_then(Value::as_str) {
            Some("EJECT_TIP") => &["operation"],
            Some("SET_LED") => &["operation", "led_color"],
            _ => &["operation", "volume_pct"],
        })
    }
}

impl Step for Pipettor {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn title(&self) -> Title {
        let volume = || format!("{} of the stroke", text::percent(self.volume_pct.map_or(0.0, |volume| volume.0)));
        let (verb, object) = match self.operation {
            Pipetting::Suck => ("Draw up", volume()),
            Pipetting::Expel => ("Dispense", volume()),
            Pipetting::EjectTip => ("Eject", "the tip".into()),
            Pipetting::SetLed => ("Set", "the pipettor's LED".into()),
        };
        Title::new(verb, object, &["operation", "volume_pct"])
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        match field {
            "volume_pct" if !self.moves_liquid() => Some("only SUCK and EXPEL take a volume"),
            "led_color" if self.operation != Pipetting::SetLed => Some("only SET_LED takes a colour"),
            _ => None,
        }
    }

    fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.moves_liquid() && self.volume_pct.is_none() {
            problems.push(missing_field("Pipetting", "volume_pct"));
        }
        if self.operation == Pipetting::SetLed && self.led_color.is_none() {
            problems.push(missing_field("SET_LED", "led_color"));
        }
        if self.led_color.is_some_and(|Colour { r, g, b }| ![r, g, b].iter().all(|part| (0.0..=1.0).contains(part))) {
            problems.push(Problem::error("out-of-range", "Each part of led_color must be 0 to 1."));
        }
        problems
    }

    fn check(&self, check: &mut Check) {
        if tools::needs(check, PIPETTOR) && self.moves_liquid() {
            match check.held.tip {
                Grip::Empty if check.may_have_fetched_tip => {
                    check.warn("no-tip", "The pipettor may have no tip on here.")
                }
                Grip::Empty => check.error("no-tip", "The pipettor has no tip on here."),
                Grip::InDoubt => check.tip_is_in_doubt(),
                Grip::Holding | Grip::Unknown => {}
            }
        }
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        if self.operation == Pipetting::EjectTip {
            held.tip = Grip::Empty;
        }
    }

    fn moves_arm(&self) -> bool {
        false
    }

    fn work_seconds(&self) -> f64 {
        1.5
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        world.needs(PIPETTOR)?;
        world.held.take_if(|_| self.operation == Pipetting::EjectTip);
        Ok(())
    }
}
