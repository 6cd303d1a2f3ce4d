//! An alert calls for someone who may be far from the screen. The supervisor raises it and sends it to the webhooks,
//! and a window shows it as a desktop notice.

use std::collections::{BTreeMap, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    /// Counts from 1 at each start.
    pub number: u64,
    pub kind: AlertKind,
    /// What happened, and on which cell and link. Both texts are single lines.
    pub title: String,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AlertKind {
    /// A run or the list has ended as it was approved to, or as someone asked.
    Ended,
    /// Nothing goes on until a person acts.
    NeedsPerson,
    /// A step or a sample's stay is taking too long.
    Overdue,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Alerts {
    /// The newest few, oldest first.
    pub latest: VecDeque<Alert>,
    /// The warning that the current step is taking far longer than estimated. It is cleared when that is no longer
    /// true.
    pub late_step: Option<String>,
    /// Why a webhook is not getting its alerts, by the name of its variable.
    pub webhook_failures: BTreeMap<String, String>,
}

impl Alerts {
    pub fn after(&self, number: u64) -> impl Iterator<Item = &Alert> {
        self.latest.iter().filter(move |alert| alert.number > number)
    }

    pub fn newest_number(&self) -> u64 {
        self.latest.back().map_or(0, |alert| alert.number)
    }

    pub fn webhook_failures_in_words(&self) -> impl Iterator<Item = String> {
        self.webhook_failures.iter().map(|(name, why)| format!("Alerts are not reaching the webhook in {name}: {why}."))
    }
}
