//! A vision target in the cell file says where a sample lies relative to its tag, and from which pose the camera sees
//! that tag.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Cell;

/// The key of the general target, which applies to any sample's tag. Every other target is for its own `marker_id`.
const ANY_SAMPLE: &str = "sample";

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct VisionTarget {
    /// Its key under `vision_targets`.
    #[serde(default)]
    pub name: String,
    pub marker_id: Option<u32>,
    pub scan_pose: Option<String>,
    /// Metres from the tag, in the tag's frame.
    #[serde(default)]
    pub(super) marker_offset: TagOffset,
    /// Metres added to the height. 0 means the tool's own offset.
    #[serde(default)]
    pub z_offset: f64,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TagOffset {
    x: f64,
    y: f64,
    z: f64,
}

impl VisionTarget {
    /// Whether an entry of the cell file is a vision target. The site's own programs assume `offset` if `mode` is
    /// missing.
    pub fn is_one(key: &str, entry: &serde_json::Value) -> bool {
        let has_offset = entry.get("marker_offset").is_some() && entry.get("mode").is_none();
        entry.is_object()
            && entry.get("grid").is_none()
            && (key == ANY_SAMPLE || entry["mode"] == "offset" || has_offset)
    }

    pub fn offset(&self) -> DVec3 {
        DVec3::new(self.marker_offset.x, self.marker_offset.y, self.marker_offset.z)
    }

    pub fn is_for_any_sample(&self) -> bool {
        self.name == ANY_SAMPLE
    }
}

impl Cell {
    /// The tag's own target, or else the general one. The general one does not apply if its scan pose differs from that
    /// of the tag's station.
    pub fn vision_target(&self, tag: u32) -> Option<&VisionTarget> {
        let own = self.vision_targets.iter().find(|it| !it.is_for_any_sample() && it.marker_id == Some(tag));
        let of_station = self.station_at(tag).and_then(|station| station.scan_pose.as_ref());
        let is_seen_alike =
            |it: &&VisionTarget| of_station.is_none() || it.scan_pose.is_none() || of_station == it.scan_pose.as_ref();
        own.or(self.target_of_any_sample().filter(is_seen_alike))
    }

    pub fn target_of_any_sample(&self) -> Option<&VisionTarget> {
        self.vision_targets.iter().find(|target| target.is_for_any_sample())
    }

    pub fn scan_pose_for(&self, tag: u32) -> Option<&str> {
        let of_station = self.station_at(tag).and_then(|station| station.scan_pose.as_deref());
        of_station.or_else(|| self.vision_target(tag)?.scan_pose.as_deref())
    }

    /// The rack that this tag marks, unless a station has the tag too.
    pub fn rack_marked_by(&self, tag: u32) -> Option<&str> {
        let rack = self.racks.iter().find(|(_, rack)| rack.marker_id == tag);
        rack.filter(|_| self.station_at(tag).is_none()).map(|(name, _)| name.as_str())
    }
}
