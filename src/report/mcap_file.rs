//! This file writes a run as MCAP with ROS 2 messages, which is the format of a ROS 2 bag.

use std::{collections::BTreeMap, io::Cursor, sync::Arc};

use mcap::{McapError, WriteOptions, records::MessageHeader};
use serde::Serialize;

use crate::{
    image::Image,
    messages::{Answer, Entry, HistoryQuery, Recording, Refusal, RunRecord, StepState},
    queue::RunId,
};

#[derive(Debug, thiserror::Error)]
pub enum McapExportError {
    #[error(transparent)]
    History(#[from] Refusal),
    #[error("The run cannot be written as MCAP: {0}")]
    Mcap(#[from] McapError),
}

/// A message type's name, its fields, and the types that those use.
struct RosType(&'static str, &'static str, &'static [&'static RosType]);

const TIME: RosType = RosType("builtin_interfaces/msg/Time", "int32 sec\nuint32 nanosec", &[]);
const HEADER: RosType = RosType("std_msgs/msg/Header", "builtin_interfaces/Time stamp\nstring frame_id", &[]);
const NUMBER: RosType = RosType("std_msgs/msg/Float64", "float64 data", &[]);
const TEXT: RosType = RosType("std_msgs/msg/String", "string data", &[]);
const JOINT_STATE: RosType = RosType(
    "sensor_msgs/msg/JointState",
    "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort",
    &[&HEADER, &TIME],
);
const PICTURE: RosType = RosType(
    "sensor_msgs/msg/CompressedImage",
    "std_msgs/Header header\nstring format\nuint8[] data",
    &[&HEADER, &TIME],
);
const LOG: RosType = RosType(
    "rcl_interfaces/msg/Log",
    "builtin_interfaces/Time stamp\nuint8 level\nstring name\nstring msg\nstring file\nstring function\nuint32 line",
    &[&TIME],
);
/// The levels of a `Log` message.
const INFO: u8 = 20;
const WARN: u8 = 30;
const ERROR: u8 = 40;

impl RosType {
    /// The definition in MCAP's `ros2msg` encoding.
    fn schema(&self) -> String {
        let used = |RosType(name, fields, _): &&Self| {
            format!("{}\nMSG: {}\n{fields}\n", "=".repeat(80), name.replace("/msg/", "/"))
        };
        format!("{}\n{}", self.1, String::from_iter(self.2.iter().map(used)))
    }
}

struct Message {
    /// Milliseconds since 1970.
    at: i64,
    topic: String,
    kind: &'static RosType,
    data: Vec<u8>,
}

impl Message {
    /// CDR has no names, so a tuple of the fields' values stands for the message.
    fn new(at: i64, topic: &str, kind: &'static RosType, fields: impl Serialize) -> Self {
        let data = cdr::serialize::<_, _, cdr::CdrLe>(&fields, cdr::Infinite).expect("plain data");
        Self { at, topic: topic.into(), kind, data }
    }
}

fn stamp(at: i64) -> (i32, u32) {
    ((at / 1000) as i32, (at % 1000) as u32 * 1_000_000)
}

/// Returns the file's content. `read` answers a question about the history.
pub fn run_as_mcap(
    run: RunId,
    read: impl Fn(HistoryQuery) -> Result<Answer, Refusal>,
) -> Result<Vec<u8>, McapExportError> {
    let record: Arc<RunRecord> = read(HistoryQuery::Run(run))?.try_into()?;
    let recording: Arc<Recording> = read(HistoryQuery::Recording(run))?.try_into()?;
    let mut messages = Vec::from_iter(readings(&recording).chain(log(&record)));
    for (at, step) in record.pictures() {
        // The oldest pictures make room for new ones, and the rest of such a run is still worth having.
        if let Ok(image) = read(HistoryQuery::Image { run, step }).and_then(Arc::<Image>::try_from) {
            messages.push(Message::new(at, "/picture/compressed", &PICTURE, (stamp(at), "", "png", image.to_png())));
        }
    }
    messages.sort_by_key(|message| message.at);

    let mut file = Cursor::new(Vec::new());
    let mut writer = WriteOptions::new().profile("ros2").library("cellpilot").create(&mut file)?;
    let mut channels = BTreeMap::new();
    for Message { at, topic, kind, data } in &messages {
        if !channels.contains_key(topic) {
            let schema = writer.add_schema(kind.0, "ros2msg", kind.schema().as_bytes())?;
            channels.insert(topic, writer.add_channel(schema, topic, "cdr", &BTreeMap::new())?);
        }
        let time = *at as u64 * 1_000_000;
        let header = MessageHeader { channel_id: channels[topic], sequence: 0, log_time: time, publish_time: time };
        writer.write_to_known_channel(&header, data)?;
    }
    writer.finish()?;
    drop(writer);
    Ok(file.into_inner())
}

fn readings(recording: &Recording) -> impl Iterator<Item = Message> {
    let joints = recording.joints.0.iter().filter_map(|(at, joints)| {
        let in_ros_units = |((name, slides), value): (&(String, bool), &f64)| {
            (name.clone(), if *slides { *value } else { value.to_radians() })
        };
        let (names, positions): (Vec<_>, Vec<_>) =
            recording.joint_names.iter().zip(joints.as_ref()?).map(in_ros_units).unzip();
        let none = Vec::<f64>::new;
        Some(Message::new(*at, "/joint_states", &JOINT_STATE, (stamp(*at), "", names, positions, none(), none())))
    });
    let signals = recording.signals.iter().flat_map(|(name, series)| {
        series.0.iter().filter_map(move |(at, value)| match value.as_f64() {
            Some(number) => Some(Message::new(*at, &format!("/signals/{name}"), &NUMBER, number)),
            None => Some(Message::new(*at, &format!("/signals/{name}/text"), &TEXT, value.as_str()?)),
        })
    });
    joints.chain(signals)
}

fn log(record: &RunRecord) -> impl Iterator<Item = Message> {
    record.journal.iter().filter_map(|line| {
        let of_step = |step: usize, what: &str| {
            record.steps.get(step.wrapping_sub(1)).map(|it| format!("Step {} ({}): {what}", it.number, it.title))
        };
        let (level, words) = match &line.entry {
            Entry::StepStarted { step } => (INFO, of_step(*step, "began")?),
            Entry::StepEnded { step, state, .. } => {
                (if *state == StepState::Failed { ERROR } else { INFO }, of_step(*step, state.name())?)
            }
            Entry::Outputs { step, outputs } => {
                (INFO, of_step(*step, &crate::text::list(outputs.iter().map(|it| it.in_words())))?)
            }
            Entry::Deviated { what } => (WARN, what.clone()),
            entry @ Entry::Ended { error: Some(_), .. } => (ERROR, record.event_in_words(entry)?),
            entry => (INFO, record.event_in_words(entry)?),
        };
        // A string in CDR ends at its first zero byte.
        let (at, words) = (line.milliseconds(), crate::visible::in_row(&words));
        Some(Message::new(at, "/rosout", &LOG, (stamp(at), level, "cellpilot", words, "", "", 0_u32)))
    })
}
