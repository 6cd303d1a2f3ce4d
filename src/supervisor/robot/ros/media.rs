//! This module receives camera frames and the robot's description. Both are slow to read,
//! so they have a thread of their own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt, stream::BoxStream};
use jiff::Timestamp;
use r2r::{
    Node, QosProfile,
    sensor_msgs::msg::{CompressedImage, Image as ImageMessage},
    std_msgs::msg::String as Text,
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{
    endpoints::{latched, subscribe},
    error::RosError,
};
use crate::{
    cell::Cell,
    image::{Image, ImageError, RawImage},
    messages::Shot,
    project::RosNames,
    supervisor::robot::{Events, RobotEvent},
};

const SHORTEST_GAP: Duration = Duration::from_millis(50);

/// Subscribing takes a moment, in which a frame can be missed, so a short lack of use does not end the subscription.
const LINGER: Duration = Duration::from_secs(5);

type Frames = BoxStream<'static, Frame>;

/// Keeps the camera subscribed while its frames are wanted. It belongs to the thread that has the node.
pub struct CameraSwitch {
    names: RosNames,
    is_wanted: Arc<AtomicBool>,
    /// When frames were last wanted. It is None while there is no subscription.
    last_wanted: Option<Instant>,
    streams: UnboundedSender<Frames>,
}

impl CameraSwitch {
    pub fn follow(&mut self, node: &mut Node) {
        if self.is_wanted.load(Ordering::Relaxed) {
            if self.last_wanted.replace(Instant::now()).is_none() {
                let frames = subscribe_to_camera(node, &self.names).inspect_err(|cause| tracing::warn!("{cause}"));
                frames.into_iter().for_each(|frames| _ = self.streams.send(frames));
            }
        } else if self.last_wanted.take_if(|last| last.elapsed() > LINGER).is_some() {
            // r2r ends a subscription once its stream has been dropped.
            _ = self.streams.send(futures::stream::pending().boxed());
        }
    }
}

fn subscribe_to_camera(node: &mut Node, names: &RosNames) -> Result<Frames, RosError> {
    // There are two readers. Only a best-effort reader hears a best-effort camera,
    // but it would lose a large frame that is sent once.
    let topic = &names.image_topic;
    let is_compressed = names.image_is_compressed.unwrap_or(topic.ends_with("/compressed"));
    let [reliable, best_effort] = [QosProfile::default().reliable(), QosProfile::default().best_effort()].map(|qos| {
        Ok::<_, RosError>(if is_compressed {
            subscribe(node, topic, qos.keep_last(1))?.map(Frame::Compressed).boxed()
        } else {
            subscribe(node, topic, qos.keep_last(1))?.map(Frame::Raw).boxed()
        })
    });
    Ok(futures::stream::select(reliable?, best_effort?).boxed())
}

pub struct Media {
    cell: Cell,
    images: Frames,
    new_streams: UnboundedReceiver<Frames>,
    descriptions: BoxStream<'static, Text>,
}

enum Frame {
    Raw(ImageMessage),
    Compressed(CompressedImage),
}

impl Frame {
    /// A camera that does not stamp its frames leaves the time at zero.
    fn stamp(&self) -> Option<Timestamp> {
        let (Self::Raw(ImageMessage { header, .. }) | Self::Compressed(CompressedImage { header, .. })) = self;
        Timestamp::new(header.stamp.sec.into(), header.stamp.nanosec as i32)
            .ok()
            .filter(|it| *it != Timestamp::UNIX_EPOCH)
    }

    fn decode(&self) -> Result<Image, ImageError> {
        match self {
            Self::Compressed(file) => Image::from_file(&file.data),
            Self::Raw(ImageMessage { encoding, width, height, step, is_bigendian, data, .. }) => {
                RawImage { encoding, size: [*width, *height], step: *step, is_big_endian: *is_bigendian != 0, data }
                    .decode()
            }
        }
    }
}

impl Media {
    pub fn new(
        node: &mut Node,
        cell: &Cell,
        names: &RosNames,
        is_wanted: Arc<AtomicBool>,
    ) -> Result<(Self, CameraSwitch), RosError> {
        let (images, (streams, new_streams)) = (subscribe_to_camera(node, names)?, unbounded_channel());
        let switch = CameraSwitch { names: names.clone(), is_wanted, last_wanted: Some(Instant::now()), streams };
        let descriptions = if cell.needs_published_description() {
            subscribe(node, &names.description_topic, latched())?
        } else {
            futures::stream::pending().boxed()
        };
        Ok((Self { cell: cell.clone(), images, new_streams, descriptions }, switch))
    }

    /// Passes on frames and descriptions until the future is dropped.
    pub async fn run(mut self, events: Events) {
        loop {
            tokio::select! {
                            Some(mut message) = self.images.next() => {
                                while let Some(Some(newer)) = self.images.next().now_or_never() {
                                    message = newer;
                                }
                                let (at, stamp) = (Instant::now(), message.stamp());
            events(match message.decode() { Ok(image) => RobotEvent::Shot(Shot { image: Arc::new(image), at, stamp }),
                                    Err(cause) => RobotEvent::CameraFailed(format!("The last frame cannot be shown: {cause}.")),
                                });
                                tokio::time::sleep(SHORTEST_GAP).await;
                            }
                            Some(images) = self.new_streams.recv() => self.images = images,
                            Some(urdf) = self.descriptions.next() => {
                                self.cell.load_geometry(Some(&urdf.data));
                                events(RobotEvent::Described(Arc::new(self.cell.clone())));
                            }
                            else => return,
                        }
        }
    }
}
