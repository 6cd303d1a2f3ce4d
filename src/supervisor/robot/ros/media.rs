//! This module receives camera frames and the robot's description. Both are slow to read,
//! so they have a thread of their own.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, stream::BoxStream};
use r2r::{Node, QosProfile, sensor_msgs::msg::Image as ImageMessage, std_msgs::msg::String as Text};

use super::{
    endpoints::{latched, subscribe},
    error::RosError,
};
use crate::{
    cell::Cell,
    image::Image,
    messages::Shot,
    project::RosNames,
    supervisor::robot::{Events, RobotEvent},
};

const SHORTEST_GAP: Duration = Duration::from_millis(50);

pub struct Media {
    cell: Cell,
    images: BoxStream<'static, ImageMessage>,
    descriptions: BoxStream<'static, Text>,
}

impl Media {
    pub fn new(node: &mut Node, cell: &Cell, names: &RosNames) -> Result<Self, RosError> {
        // There are two readers. Only a best-effort reader hears a best-effort camera,
        // but it would lose a large frame that is sent once.
        let [reliable, best_effort] = [QosProfile::default().reliable(), QosProfile::default().best_effort()]
            .map(|qos| subscribe(node, &names.image_topic, qos.keep_last(1)));
        let descriptions = if cell.needs_published_description() {
            subscribe(node, &names.description_topic, latched())?
        } else {
            futures::stream::pending().boxed()
        };
        Ok(Self { cell: cell.clone(), images: futures::stream::select(reliable?, best_effort?).boxed(), descriptions })
    }

    /// Passes on frames and descriptions until the future is dropped.
    pub async fn run(mut self, events: Events) {
        loop {
            tokio::select! {
                Some(mut message) = self.images.next() => {
                    while let Some(Some(newer)) = self.images.next().now_or_never() {
                        message = newer;
                    }
                    let ImageMessage { encoding, width, height, step, data, .. } = message;
                    events(match Image::decode(&encoding, [width, height], step, &data) {
                        Ok(image) => RobotEvent::Shot(Shot::now(image)),
                        Err(cause) => RobotEvent::CameraFailed(format!("The last frame cannot be shown: {cause}.")),
                    });
                    tokio::time::sleep(SHORTEST_GAP).await;
                }
                Some(urdf) = self.descriptions.next() => {
                    self.cell.load_geometry(Some(&urdf.data));
                    events(RobotEvent::Described(Arc::new(self.cell.clone())));
                }
                else => return,
            }
        }
    }
}
