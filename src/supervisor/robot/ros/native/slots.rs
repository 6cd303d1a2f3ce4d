//! This file hands types that were loaded at run time to r2r, which expects a Rust type for each.
//!
//! r2r's traits for a type take no `self`, so they cannot be told at run time which type is meant. Instead there is a fixed
//! number of Rust types, each of which looks into a slot of its own. A ROS type takes the next free slot when it is first
//! used, and keeps it.

use std::{ffi::c_void, sync::OnceLock};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use r2r::{Node, QosProfile, WrappedServiceTypeSupport, WrappedTypesupport};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{MessageSupport, MessageType, ServiceSupport, TypeError, service_support};
use crate::supervisor::robot::ros::error::RosError;

const SLOTS: usize = 64;

/// Evaluates `$body` with the constant `$name` set to `$slot`, which is known only at run time.
macro_rules! with_slot {
    ($slot:expr, $name:ident => $body:expr) => {
        seq_macro::seq!($name in 0..64 { match $slot { #($name => $body,)* _ => unreachable!("a slot is below SLOTS") } })
    };
}

struct Slots<T>([OnceLock<(String, T)>; SLOTS]);

impl<T: Copy> Slots<T> {
    const fn new() -> Self {
        Self([const { OnceLock::new() }; SLOTS])
    }

    fn take(&self, name: &str, loaded: T) -> Result<usize, TypeError> {
        let slot = self.0.iter().position(|slot| slot.get_or_init(|| (name.into(), loaded)).0 == name);
        slot.ok_or_else(|| TypeError::TooMany { name: name.into(), most: SLOTS })
    }

    fn get(&self, slot: usize) -> T {
        self.0[slot].get().expect("a slot is filled before its Rust type is used").1
    }
}

#[derive(Clone, Copy)]
struct ServiceType {
    support: &'static ServiceSupport,
    request: MessageType,
    response: MessageType,
}

// SAFETY: The handle is a table that nothing changes once the type has been loaded.
unsafe impl Send for ServiceType {}
unsafe impl Sync for ServiceType {}

static MESSAGES: Slots<MessageType> = Slots::new();
static SERVICES: Slots<ServiceType> = Slots::new();

const MESSAGE: u8 = 0;
const REQUEST: u8 = 1;
const RESPONSE: u8 = 2;

/// A message of the type in this slot, or the request or the response of the service in it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Dyn<const SLOT: usize, const PART: u8>(Value);

fn type_in(slot: usize, part: u8) -> MessageType {
    match part {
        MESSAGE => MESSAGES.get(slot),
        REQUEST => SERVICES.get(slot).request,
        _ => SERVICES.get(slot).response,
    }
}

// SAFETY: r2r passes these functions only what `create_msg` of the same Rust type has returned.
impl<const SLOT: usize, const PART: u8> WrappedTypesupport for Dyn<SLOT, PART> {
    type CStruct = c_void;

    fn get_ts() -> &'static MessageSupport {
        type_in(SLOT, PART).support
    }

    fn create_msg() -> *mut c_void {
        type_in(SLOT, PART).create()
    }

    fn destroy_msg(message: *mut c_void) {
        unsafe { type_in(SLOT, PART).destroy(message) }
    }

    fn from_native(message: &c_void) -> Self {
        Self(unsafe { type_in(SLOT, PART).read(message) })
    }

    /// r2r takes no error here, so whatever sends a message first sees that it fits.
    fn copy_to_native(&self, message: &mut c_void) {
        unsafe { type_in(SLOT, PART).write(message, &self.0) }.expect("the message was checked");
    }
}

#[derive(Debug, Clone)]
struct DynService<const SLOT: usize>;

impl<const SLOT: usize> WrappedServiceTypeSupport for DynService<SLOT> {
    type Request = Dyn<SLOT, REQUEST>;
    type Response = Dyn<SLOT, RESPONSE>;

    fn get_ts() -> &'static ServiceSupport {
        SERVICES.get(SLOT).support
    }
}

fn message_slot(type_name: &str) -> Result<usize, TypeError> {
    MESSAGES.take(type_name, MessageType::load(type_name)?)
}

pub fn subscribe(
    node: &mut Node,
    topic: &str,
    type_name: &str,
    qos: QosProfile,
) -> Result<BoxStream<'static, Value>, RosError> {
    fn in_slot<const SLOT: usize>(
        node: &mut Node,
        topic: &str,
        qos: QosProfile,
    ) -> r2r::Result<BoxStream<'static, Value>> {
        Ok(node.subscribe::<Dyn<SLOT, MESSAGE>>(topic, qos)?.map(|message| message.0).boxed())
    }
    let messages = with_slot!(message_slot(type_name)?, SLOT => in_slot::<SLOT>(node, topic, qos));
    messages.map_err(|cause| RosError::Endpoint { kind: "topic", name: topic.into(), cause })
}

pub struct Publisher {
    message: MessageType,
    inner: Box<dyn AnyPublisher>,
}

trait AnyPublisher: Send {
    fn send(&self, message: Value) -> r2r::Result<()>;
    fn subscribers(&self) -> r2r::Result<usize>;
}

impl<const SLOT: usize> AnyPublisher for r2r::Publisher<Dyn<SLOT, MESSAGE>> {
    fn send(&self, message: Value) -> r2r::Result<()> {
        self.publish(&Dyn(message))
    }

    fn subscribers(&self) -> r2r::Result<usize> {
        self.get_inter_process_subscription_count()
    }
}

impl Publisher {
    pub fn new(node: &mut Node, topic: &str, type_name: &str) -> Result<Self, RosError> {
        fn in_slot<const SLOT: usize>(node: &mut Node, topic: &str) -> r2r::Result<Box<dyn AnyPublisher>> {
            Ok(Box::new(node.create_publisher::<Dyn<SLOT, MESSAGE>>(topic, QosProfile::default())?))
        }
        let slot = message_slot(type_name)?;
        let inner = with_slot!(slot, SLOT => in_slot::<SLOT>(node, topic));
        let inner = inner.map_err(|cause| RosError::Endpoint { kind: "topic", name: topic.into(), cause })?;
        Ok(Self { message: MESSAGES.get(slot), inner })
    }

    pub fn publish(&self, message: Value) -> Result<(), RosError> {
        self.message.completed(&message)?;
        Ok(self.inner.send(message)?)
    }

    pub fn subscribers(&self) -> usize {
        self.inner.subscribers().unwrap_or(0)
    }
}

pub struct ServiceClient {
    request: MessageType,
    inner: Box<dyn AnyClient>,
}

/// A reply is an error only if the client's node has been dropped.
type Reply = BoxFuture<'static, r2r::Result<Value>>;

trait AnyClient: Send + Sync {
    fn send(&self, request: Value) -> r2r::Result<Reply>;
    fn available(&self) -> r2r::Result<BoxFuture<'static, r2r::Result<()>>>;
}

impl<const SLOT: usize> AnyClient for r2r::Client<DynService<SLOT>> {
    fn send(&self, request: Value) -> r2r::Result<Reply> {
        Ok(self.request(&Dyn(request))?.map(|reply| reply.map(|reply| reply.0)).boxed())
    }

    fn available(&self) -> r2r::Result<BoxFuture<'static, r2r::Result<()>>> {
        Ok(Node::is_available(self)?.boxed())
    }
}

impl ServiceClient {
    /// `type_name` is such as `std_srvs/srv/SetBool`, or `pkg/action/Name_SendGoal` for a service of an action.
    pub fn new(node: &mut Node, service: &str, type_name: &str) -> Result<Self, RosError> {
        fn in_slot<const SLOT: usize>(node: &mut Node, service: &str) -> r2r::Result<Box<dyn AnyClient>> {
            Ok(Box::new(node.create_client::<DynService<SLOT>>(service, QosProfile::services_default())?))
        }
        let (support, part) = (service_support(type_name)?, |part| MessageType::load(&format!("{type_name}_{part}")));
        let loaded = ServiceType { support, request: part("Request")?, response: part("Response")? };
        let inner = with_slot!(SERVICES.take(type_name, loaded)?, SLOT => in_slot::<SLOT>(node, service));
        let inner = inner.map_err(|cause| RosError::Endpoint { kind: "service", name: service.into(), cause })?;
        Ok(Self { request: loaded.request, inner })
    }

    /// Sends the request at once. After an error, nothing was sent.
    pub fn call(&self, request: Value) -> Result<Reply, RosError> {
        self.request.completed(&request)?;
        Ok(self.inner.send(request)?)
    }

    /// Resolves to true once a server has been found, and to false if none ever can be.
    pub fn found(&self) -> BoxFuture<'static, bool> {
        match self.inner.available() {
            Ok(available) => available.map(|found| found.is_ok()).boxed(),
            Err(_) => std::future::ready(false).boxed(),
        }
    }
}

/// The bytes that the middleware would send for this message. The tests compare them with rclpy's.
#[cfg(feature = "internals")]
pub fn serialize_message(type_name: &str, message: Value) -> Result<Vec<u8>, RosError> {
    let slot = message_slot(type_name)?;
    MESSAGES.get(slot).completed(&message)?;
    Ok(with_slot!(slot, SLOT => Dyn::<SLOT, MESSAGE>(message).to_serialized_bytes())?)
}

#[cfg(feature = "internals")]
pub fn deserialize_message(type_name: &str, bytes: &[u8]) -> Result<Value, RosError> {
    Ok(with_slot!(message_slot(type_name)?, SLOT => Dyn::<SLOT, MESSAGE>::from_serialized_bytes(bytes)?.0))
}
