//! A sample lies beside its tag, and the server never reads the cell file's vision targets. So each step must carry the
//! offset itself. This file gives it to new steps, and checks where a step aims.

use serde_json::{Value, json};

use super::{
    MARKER,
    transfer::{PickSample, PlaceSample},
    vision::Vision,
};
use crate::{
    cell::{Cell, VisionTarget},
    steps::{Check, FieldChanges, Problem, RawStep, Remedy, built_in::BuiltIn, given},
    text,
};

const TAG_OFFSETS: [&str; 3] = ["marker_offset_x", "marker_offset_y", "marker_offset_z"];

/// The fields with which a step aims at the target.
pub fn offset_fields(target: &VisionTarget) -> FieldChanges {
    let offset = target.marker_offset;
    let fields = TAG_OFFSETS.into_iter().zip([offset.x, offset.y, offset.z]).chain([("z_offset", target.z_offset)]);
    fields.filter(|(_, metres)| *metres != 0.0).map(|(name, metres)| (name.to_owned(), json!(metres))).collect()
}

/// The target of a tag, unless the step looks from another pose than that of any sample, and so at something else.
fn target_for<'a>(cell: &'a Cell, tag: Option<u32>, scan_pose: Option<&str>) -> Option<&'a VisionTarget> {
    let target = tag.map_or(cell.target_of_any_sample(), |tag| cell.vision_target(tag))?;
    let looks_elsewhere = scan_pose.zip(target.scan_pose.as_deref()).is_some_and(|(own, usual)| own != usual);
    (!(looks_elsewhere && target.is_for_any_sample())).then_some(target)
}

fn target_of_step<'a>(cell: &'a Cell, step: &RawStep) -> Option<&'a VisionTarget> {
    let word = |name: &str| given(step, name).and_then(Value::as_str);
    let is_by_tag = [PickSample::NAME, PlaceSample::NAME].contains(&word("task_type")?)
        && given(step, "use_vision") != Some(&json!(false))
        && word("detector").unwrap_or(MARKER) == MARKER;
    // A placeholder can stand for any tag.
    let tag = given(step, "tag_id")?.as_u64().and_then(|tag| u32::try_from(tag).ok());
    target_for(cell, tag, word("scan_pose")).filter(|_| is_by_tag)
}

/// Gives a new pick or place the offset of its vision target, unless it has one of its own. A repeat's steps get it too.
pub fn aim_at_target(step: &mut RawStep, cell: &Cell) {
    let inner = step.get_mut("tasks").and_then(Value::as_array_mut).into_iter().flatten();
    inner.filter_map(Value::as_object_mut).for_each(|inner| aim_at_target(inner, cell));
    let is_set = |step: &RawStep, name: &str| given(step, name).is_some_and(|value| value.as_f64() != Some(0.0));
    if !TAG_OFFSETS.into_iter().chain(["offset_distance"]).any(|name| is_set(step, name)) {
        let mut fields = target_of_step(cell, step).map(offset_fields).unwrap_or_default();
        fields.retain(|(name, _)| !is_set(step, name));
        step.extend(fields);
    }
}

/// What else changes when the operator gives a pick or a place another tag. A scan pose or an offset that they have
/// chosen themselves stays.
pub fn implied_by_tag(cell: &Cell, step: &RawStep, tag: u32) -> FieldChanges {
    let of_stations = cell.stations.iter().flat_map(|station| &station.scan_pose);
    let mut usual_poses = of_stations.chain(cell.vision_targets.iter().flat_map(|target| &target.scan_pose));
    let has_own_pose = given(step, "scan_pose").is_some_and(|own| usual_poses.all(|pose| own != pose));
    let mut new = step.clone();
    new.insert("tag_id".into(), tag.into());
    new.extend(cell.scan_pose_for(tag).filter(|_| !has_own_pose).map(|pose| ("scan_pose".into(), pose.into())));
    let old_offsets = target_of_step(cell, step).map(offset_fields).unwrap_or_default();
    if old_offsets.iter().all(|(name, metres)| step.get(name) == Some(metres)) {
        new.retain(|name, _| old_offsets.iter().all(|(old, _)| old != name));
    }
    aim_at_target(&mut new, cell);
    let fields =
        TAG_OFFSETS.into_iter().chain(["z_offset", "scan_pose"]).filter(|name| new.get(*name) != step.get(*name));
    fields.map(|name| (name.to_owned(), new.get(name).cloned().unwrap_or_default())).collect()
}

impl Vision {
    /// Checks a step that will grip or release where this leads it. `scan_pose` is where it looks from, if that is known.
    pub fn check_aim(&self, detector: Option<&str>, scan_pose: Option<&str>, check: &mut Check) {
        // A step without a tag has a finding of its own.
        let (Some(tag), cell) = (self.tag_id, check.cell) else { return };
        if let Some(rack) = cell.rack_marked_by(tag) {
            let message = format!("Tag {tag} marks the {rack}, and not a sample's place.");
            return check.problems.push(Problem::warning("rack-marker", message).for_a_person());
        }
        let target = target_for(cell, Some(tag), scan_pose);
        let has_own_target = target.is_some_and(|target| !target.is_for_any_sample());
        if cell.station_at(tag).is_none() && !has_own_target && cell.stations.iter().any(|it| !it.tags.is_empty()) {
            check.warn("unknown-tag", format!("No station has tag {tag}."));
        }
        // An offset of 0 that is written out says that the tag itself is meant.
        let offsets = [self.marker_offset_x, self.marker_offset_y, self.marker_offset_z];
        let has_offset = offsets.iter().any(Option::is_some) || self.offset_distance.is_some_and(|it| it.0 > 0.0);
        let Some(target) = target.filter(|_| !has_offset && detector.unwrap_or(MARKER) == MARKER) else { return };
        let mut fields = offset_fields(target);
        fields.retain(|(name, _)| name != "z_offset");
        if !fields.is_empty() {
            let offset = target.marker_offset;
            let distance = text::millimetres((offset.x.hypot(offset.y).hypot(offset.z) * 1e4).round() / 1e4);
            let message = format!(
                "This aims at tag {tag} itself, but by vision_targets.{} of the cell file the sample lies {distance} from it.",
                target.name
            );
            let problem = Problem::warning("no-offset", message).for_a_person();
            check.problems.push(problem.with_fix("Aim at the sample", Remedy::Set(fields)));
        }
    }

    pub fn check_scan_pose(&self, scan_pose: &str, check: &mut Check) {
        let Some(station) = self.tag_id.and_then(|tag| check.cell.station_at(tag)) else { return };
        if let Some(usual) = station.scan_pose.as_deref().filter(|usual| *usual != scan_pose) {
            let message = format!("This looks from {scan_pose}, but the {} is seen from {usual}.", station.name);
            let problem = Problem::warning("other-scan-pose", message);
            check.problems.push(problem.with_value(format!("Scan from {usual}"), "scan_pose", usual));
        }
    }
}
