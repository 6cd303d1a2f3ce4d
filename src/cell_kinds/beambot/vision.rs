//! Steps that use the camera share these fields. This file also says which of them the server's detectors read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::{MARKER, ignored::ignored};
use crate::{
    cell::Direction,
    steps::{
        Check, Step, Surroundings,
        field::{Metres, Seconds},
    },
    text,
};

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Vision {
    #[schemars(title = "tag", extend("default" = 0))]
    pub tag_id: Option<u32>,
    /// Metres added to the target's height in base_link: negative is lower. 0 or left out means the tool's own offset.
    #[schemars(title = "height offset")]
    pub z_offset: Option<Metres>,
    /// Metres from the tag, in its frame.
    #[schemars(title = "tag offset x")]
    pub marker_offset_x: Option<Metres>,
    /// Metres from the tag, in its frame.
    #[schemars(title = "tag offset y")]
    pub marker_offset_y: Option<Metres>,
    /// Metres from the tag, in its frame.
    #[schemars(title = "tag offset z")]
    pub marker_offset_z: Option<Metres>,
    pub offset_direction: Option<Direction>,
    /// Metres along `offset_direction`. It counts only if it is above 0.
    pub offset_distance: Option<Metres>,
    /// An older name for `detector`.
    #[schemars(title = "detection")]
    pub detection_type: Option<String>,
    /// Ignored by the cell.
    #[schemars(title = "dictionary")]
    pub marker_dictionary: Option<String>,
    /// Seconds.
    #[schemars(extend("default" = 10))]
    pub timeout: Option<Seconds>,
    /// Seconds to let the arm settle before the picture.
    #[schemars(extend("default" = 1, "maximum" = 10))]
    pub settle_time: Option<Seconds>,
    /// Where to grip, such as `farthest_edge`. Only for the detector `sample_roi`.
    pub strategy: Option<String>,
    /// Millimetres. Only for the detector `sample_roi`.
    #[schemars(title = "edge inset", extend("x-kind" = "millimetres"), range(min = 0, max = 1000))]
    pub edge_inset_mm: Option<f64>,
    /// Ignored by the cell.
    pub sample_index: Option<u32>,
}

impl Vision {
    pub fn tag(&self) -> u32 {
        self.tag_id.unwrap_or(0)
    }

    pub fn aim(&self, detector: Option<&str>) -> Option<(u32, Option<f64>)> {
        let offsets = [self.marker_offset_x, self.marker_offset_y, self.marker_offset_z, self.offset_distance];
        let is_at_tag = detector.unwrap_or(MARKER) == MARKER && offsets.iter().flatten().all(|it| it.0 == 0.0);
        is_at_tag.then(|| (self.tag(), self.z_offset.map(|it| it.0).filter(|metres| *metres != 0.0)))
    }

    /// Why the field is ignored in a step with a preset detector. The server applies the preset before it looks at
    /// `detection_type`, so that field never counts there.
    pub fn why_ignored_with_preset(&self, detector: Option<&str>, field: &str) -> Option<&'static str> {
        if field == "detection_type" {
            return Some("this step reads detector instead");
        }
        self.why_ignored(detector.unwrap_or(MARKER), field)
    }

    pub fn why_ignored(&self, detector: &str, field: &str) -> Option<&'static str> {
        let is_for_coater = ["spincoater_sample", "spincoater_pocket"].contains(&detector);
        match field {
            "marker_dictionary" => Some("the camera uses the dictionary in the cell file"),
            "sample_index" => Some("no detector reads it"),
            "tag_id" | "timeout" if is_for_coater => Some("the spin coater's detectors do not read it"),
            "strategy" | "edge_inset_mm" if detector == MARKER || is_for_coater => {
                Some("only the detector sample_roi reads it")
            }
            "scan_positions" if detector == "sample_roi" || is_for_coater => Some("only the detector marker reads it"),
            "offset_distance" if self.offset_direction.is_none() => Some("it needs an offset_direction"),
            "offset_distance" if !is_positive(self.offset_distance) => {
                Some("it counts only if it is above 0. Use the opposite direction")
            }
            "offset_direction" if !is_positive(self.offset_distance) => Some("it needs an offset_distance above 0"),
            _ => None,
        }
    }

    /// Warns if the step asks for another tag dictionary than the one that the cell file gives for the camera.
    pub fn check_dictionary(&self, step: &dyn Step, check: &mut Check) {
        const FIELD: &str = "marker_dictionary";
        if let Some((asked, reason)) = self.marker_dictionary.as_ref().zip(step.why_ignored(FIELD))
            && check.cell.marker_dictionary.as_ref() != Some(asked)
        {
            check.problems.push(ignored(FIELD, &json!(asked), reason));
        }
    }
}

fn is_positive(length: Option<Metres>) -> bool {
    length.is_some_and(|Metres(metres)| metres > 0.0)
}

/// Why a negative `forward_distance` is ignored: the server presses forward only by a distance that is above 0.
pub fn why_no_press(field: &str, forward_distance: Option<Metres>) -> Option<&'static str> {
    let is_ignored = field == "forward_distance" && forward_distance.is_some_and(|Metres(metres)| metres < 0.0);
    is_ignored.then_some("it counts only if it is above 0, so the arm does not press at all")
}

/// Puts `z_offset` into words. The cell adds it to the target's height in `base_link`, and takes 0 to mean
/// the tool's own offset.
pub fn height(z_offset: Option<&Value>, Surroundings { tool, cell, is_brief, .. }: &Surroundings) -> Option<String> {
    let in_words =
        |metres: f64| format!("{} {}", text::millimetres(metres.abs()), if metres < 0.0 { "lower" } else { "higher" });
    if let Some(metres) = z_offset.and_then(Value::as_f64).filter(|metres| *metres != 0.0) {
        return Some(format!("{} in base_link", in_words(metres)));
    }
    match tool.and_then(|tool| cell.tools.get(tool)) {
        _ if *is_brief => None,
        Some(tool) => {
            let metres = tool.z_offset.filter(|metres| *metres != 0.0)?;
            Some(format!("{} in base_link, the tool's default", in_words(metres)))
        }
        None => Some("at the tool's default height".into()),
    }
}
