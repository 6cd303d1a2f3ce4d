//! A sample lies beside its tag, and the server never reads the cell file's vision targets. So each step must carry the
//! offset itself. This file gives it to new steps, and checks where a step aims.

use glam::DVec3;
use serde_json::{Value, json};

use super::{MARKER, vision::Vision};
use crate::{
    cell::{Cell, VisionTarget},
    steps::{Check, FieldChanges, Problem, RawStep, Remedy, given},
    text,
};

pub const TAG_OFFSETS: [&str; 3] = ["marker_offset_x", "marker_offset_y", "marker_offset_z"];

/// The fields with which a step aims at the target.
pub fn offset_fields(target: &VisionTarget) -> FieldChanges {
    let fields = TAG_OFFSETS.into_iter().zip(target.offset().to_array()).chain([("z_offset", target.z_offset)]);
    fields.filter(|(_, metres)| *metres != 0.0).map(|(name, metres)| (name.to_owned(), json!(metres))).collect()
}

/// The vision target for a tag. The general target does not apply to a step that uses another scan pose, since that
/// step is looking at something else.
fn target_for<'a>(cell: &'a Cell, tag: Option<u32>, scan_pose: Option<&str>) -> Option<&'a VisionTarget> {
    let target = tag.map_or(cell.target_of_any_sample(), |tag| cell.vision_target(tag))?;
    let looks_elsewhere = scan_pose.zip(target.scan_pose.as_deref()).is_some_and(|(own, usual)| own != usual);
    (!(looks_elsewhere && target.is_for_any_sample())).then_some(target)
}

fn named_scan_poses(cell: &Cell) -> impl Iterator<Item = &String> {
    let of_stations = cell.stations.iter().flat_map(|station| &station.scan_pose);
    of_stations.chain(cell.vision_targets.iter().flat_map(|target| &target.scan_pose))
}

fn target_of_step<'a>(cell: &'a Cell, step: &RawStep) -> Option<&'a VisionTarget> {
    let word = |name: &str| given(step, name).and_then(Value::as_str);
    let is_by_tag = ["pick_sample", "place_sample"].contains(&word("task_type")?)
        && given(step, "use_vision") != Some(&json!(false))
        && word("detector").unwrap_or(MARKER) == MARKER;
    // A placeholder can stand for any tag.
    let tag = given(step, "tag_id")?.as_u64().and_then(|tag| u32::try_from(tag).ok());
    target_for(cell, tag, word("scan_pose")).filter(|_| is_by_tag)
}

/// Gives a new pick or place the offset of its vision target, unless it has one of its own. A repeat's steps get it
/// too.
pub fn aim_at_target(step: &mut RawStep, cell: &Cell) {
    let lists = step.iter_mut().filter(|(name, _)| crate::steps::STEP_LISTS.contains(&name.as_str()));
    let inner = lists.filter_map(|(_, list)| list.as_array_mut()).flatten();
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
    let has_own_pose = given(step, "scan_pose").is_some_and(|own| named_scan_poses(cell).all(|pose| own != pose));
    let mut new = step.clone();
    new.insert("tag_id".into(), tag.into());
    new.extend(cell.scan_pose_for(tag).filter(|_| !has_own_pose).map(|pose| ("scan_pose".into(), pose.into())));
    // The old tag may have been cleared already, so the offsets are compared with those of every target.
    let has_all = |offsets: &FieldChanges| offsets.iter().all(|(name, metres)| step.get(name) == Some(metres));
    for (name, _) in cell.vision_targets.iter().map(offset_fields).filter(has_all).flatten() {
        new.shift_remove(&name);
    }
    aim_at_target(&mut new, cell);
    let fields =
        TAG_OFFSETS.into_iter().chain(["z_offset", "scan_pose"]).filter(|name| new.get(*name) != step.get(*name));
    fields.map(|name| (name.to_owned(), new.get(name).cloned().unwrap_or_default())).collect()
}

impl Vision {
    /// Checks the aim of a step that will grip or release at this tag. `scan_pose` is where it looks from, if known.
    pub fn check_aim(&self, detector: Option<&str>, scan_pose: Option<&str>, check: &mut Check) {
        // A step without a tag has a finding of its own.
        let (Some(tag), cell) = (self.tag_id, check.cell) else { return };
        if let Some(rack) = cell.rack_marked_by(tag) {
            let message = format!("Tag {tag} marks the {rack}, and not a sample's place.");
            return check.problems.push(Problem::warning("rack-marker", message).for_a_person());
        }
        // A site scans its samples from more poses than the one that the target names. So the target is ruled out only
        // by a scan pose that belongs to another target or to a station.
        let is_of_another = |pose: &&str| named_scan_poses(cell).any(|named| named == pose);
        let target = target_for(cell, Some(tag), scan_pose.filter(is_of_another));
        let has_own_target = target.is_some_and(|target| !target.is_for_any_sample());
        let station = cell.station_at(tag);
        if station.is_none() && !has_own_target && cell.stations.iter().any(|it| !it.tags.is_empty()) {
            check.warn("unknown-tag", format!("No station has tag {tag}."));
        }
        // An offset in the flange's frame cannot be compared with one in the tag's.
        let has_own_offset = station.is_some_and(|station| station.offset_mm.is_some());
        let is_comparable = !has_own_offset
            && detector.unwrap_or(MARKER) == MARKER
            && self.offset_distance.is_none_or(|it| it.0 <= 0.0);
        check.problems.extend(target.filter(|_| is_comparable).and_then(|target| self.missed(tag, target)));
    }

    fn tag_offsets(&self) -> [Option<f64>; 3] {
        [self.marker_offset_x, self.marker_offset_y, self.marker_offset_z].map(|offset| offset.map(|it| it.0))
    }

    /// Warns if the step's offset misses the target. An offset that is written out was chosen on purpose, so it gets no
    /// warning if it is 0 or near the target's.
    fn missed(&self, tag: u32, target: &VisionTarget) -> Option<Problem> {
        const MOST_METRES_OF_TUNING: f64 = 0.005;
        let (written, wanted) = (self.tag_offsets(), target.offset());
        let own = DVec3::from(written.map(Option::unwrap_or_default));
        let is_left_out = written.iter().zip(wanted.to_array()).any(|(own, wanted)| own.is_none() && wanted != 0.0);
        if !is_left_out && (own == DVec3::ZERO || own.distance(wanted) <= MOST_METRES_OF_TUNING) {
            return None;
        }
        let fields = TAG_OFFSETS.into_iter().zip(wanted.to_array());
        let needed = text::list(
            fields.clone().filter(|(_, metres)| *metres != 0.0).map(|(name, metres)| format!("{name} {metres}")),
        );
        let distance = text::millimetres((own.distance(wanted) * 1e4).round() / 1e4);
        let needs = if needed.is_empty() { "no offset" } else { &needed };
        let message = format!(
            "This step aims {distance} from the sample at tag {tag}. It needs {needs}, says vision_targets.{} in the cell file.",
            target.name
        );
        let fix =
            fields.map(|(name, metres)| (name.to_owned(), if metres == 0.0 { Value::Null } else { json!(metres) }));
        let problem = Problem { needs_person: is_left_out, ..Problem::warning("no-offset", message) };
        Some(problem.with_fix("Aim at the sample", Remedy::Set(fix.collect())))
    }

    /// Whether the step uses the general target's offset at a tag that has neither a station nor a target of its own.
    pub fn uses_general_offset(&self, cell: &Cell) -> bool {
        let own = DVec3::from(self.tag_offsets().map(Option::unwrap_or_default));
        let is_its_offset =
            |target: &VisionTarget| target.is_for_any_sample() && own == target.offset() && own != DVec3::ZERO;
        cell.station_at(self.tag()).is_none() && cell.vision_target(self.tag()).is_some_and(is_its_offset)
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
