//! This module makes subscriptions and `Trigger` clients, with errors that name the topic or service.

use std::time::Duration;

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use r2r::{Client, Node, QosProfile, WrappedTypesupport, std_srvs::srv::Trigger};

use super::error::RosError;

pub fn latched() -> QosProfile {
    QosProfile::default().reliable().transient_local()
}

pub fn subscribe<T>(node: &mut Node, topic: &str, qos: QosProfile) -> Result<BoxStream<'static, T>, RosError>
where
    T: WrappedTypesupport + Send + 'static,
{
    node.subscribe(topic, qos).map(StreamExt::boxed).map_err(|cause| RosError::Endpoint {
        kind: "topic",
        name: topic.into(),
        cause,
    })
}

pub struct TriggerClient(Client<Trigger::Service>);

impl TriggerClient {
    pub fn new(node: &mut Node, service: &str) -> Result<Self, RosError> {
        let client = node.create_client(service, QosProfile::services_default());
        client.map(Self).map_err(|cause| RosError::Endpoint { kind: "service", name: service.into(), cause })
    }

    pub fn call(&self, patience: Duration) -> BoxFuture<'static, Result<(), RosError>> {
        let reply = self.0.request(&Trigger::Request::default());
        async move {
            let reply = tokio::time::timeout(patience, reply?).await;
            let reply = reply.map_err(|_| RosError::NoAnswer)??;
            if reply.success { Ok(()) } else { Err(RosError::Refused { message: reply.message }) }
        }
        .boxed()
    }
}
