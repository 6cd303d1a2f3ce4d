//! A joint's value is in degrees if it turns, and in metres if it slides. This file compares such values and puts them
//! into words.

use super::{Cell, Poses};
use crate::text;

/// Converts a joint's value to the unit that thresholds are given in: degrees, or millimetres for a joint that slides.
pub fn in_degrees_or_mm(value: f64, slides: bool) -> f64 {
    if slides { value * 1e3 } else { value }
}

impl Cell {
    pub fn slides(&self, joint: usize) -> bool {
        self.sliding.get(joint) == Some(&true)
    }

    /// Whether the joint may turn without end. Without a description, any joint that turns may.
    pub fn may_wrap(&self, joint: usize) -> bool {
        !self.slides(joint) && self.is_continuous(joint).unwrap_or(true)
    }

    /// The unit to write after a value that `in_degrees_or_mm` returns.
    pub fn step_unit(&self, joint: usize) -> &'static str {
        if self.slides(joint) { " mm" } else { "°" }
    }

    /// Writes a joint's value with this many decimals, as in "12.5°" or "100.0 mm".
    pub fn rounded_value(&self, joint: usize, value: f64, decimals: usize) -> String {
        let value = in_degrees_or_mm(value, self.slides(joint));
        // A solver's tiny negative would be written as -0.00.
        let value = if value.abs() < 0.5 * 0.1_f64.powi(decimals as i32) { 0.0 } else { value };
        format!("{value:.decimals$}{}", self.step_unit(joint))
    }

    /// Writes a joint's value in full.
    pub fn exact_value(&self, joint: usize, value: f64) -> String {
        let value = if self.slides(joint) { text::shift_decimal(value, 3) } else { value };
        // Written out in full, 1e300 would take 300 digits.
        let is_usual = value == 0.0 || (1e-9..1e9).contains(&value.abs());
        let unit = self.step_unit(joint);
        if is_usual { format!("{value}{unit}") } else { format!("{value:e}{unit}") }
    }

    pub fn pose_in_words(&self, values: &[f64]) -> String {
        text::list(values.iter().enumerate().map(|(joint, value)| self.exact_value(joint, *value)))
    }

    /// An arm whose poses all lie within a few degrees of zero was most likely given radians.
    pub fn look_like_radians(&self, poses: &Poses) -> bool {
        let values = || poses.values().flat_map(|pose| pose.iter().enumerate());
        let angles = || values().filter(|(joint, _)| !self.slides(*joint)).map(|(_, angle)| angle.abs());
        poses.len() >= 2 && angles().all(|angle| angle <= std::f64::consts::TAU) && angles().any(|angle| angle != 0.0)
    }

    /// Finds a joint that slides according to the description but turns according to the poses, or the reverse.
    pub fn joint_in_wrong_unit(&self, tool: &str) -> Option<usize> {
        let drives = self.arm(tool)?.links.iter().filter_map(|link| link.drive.as_ref().filter(|it| !it.mimics));
        drives.filter_map(|drive| drive.joint.filter(|joint| drive.slides != self.slides(*joint))).next()
    }
}
