//! Subscriptions and `Trigger` services, with errors that name them.

use std::time::Duration;

use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use r2r::{Client, Node, QosProfile, WrappedTypesupport, std_srvs::srv::Trigger};

pub fn latched() -> QosProfile {
    QosProfile::default().reliable().transient_local()
}

pub fn subscribe<T>(node: &mut Node, topic: &str, qos: QosProfile) -> Result<BoxStream<'static, T>, String>
where
    T: WrappedTypesupport + Send + 'static,
{
    node.subscribe(topic, qos).map(StreamExt::boxed).map_err(|error| format!("the topic {topic}: {error}"))
}

pub struct TriggerClient(Client<Trigger::Service>);

impl TriggerClient {
    pub fn new(node: &mut Node, service: &str) -> Result<Self, String> {
        let client = node.create_client(service, QosProfile::services_default());
        client.map(Self).map_err(|error| format!("the service {service}: {error}"))
    }

    pub fn call(&self, patience: Duration) -> BoxFuture<'static, Result<(), String>> {
        let reply = self.0.request(&Trigger::Request::default());
        async move {
            let reply = tokio::time::timeout(patience, reply.map_err(|error| error.to_string())?).await;
            let reply = reply.map_err(|_| "it did not answer")?.map_err(|error| error.to_string())?;
            if reply.success { Ok(()) } else { Err(reply.message) }
        }
        .boxed()
    }
}
