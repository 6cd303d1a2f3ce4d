//! This file posts alerts to the webhooks of `[[notify]]`. Each webhook has a thread of its own, so one that is dead
//! delays neither the run nor the others.

use std::{
    convert::Infallible,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use regex::{Captures, Regex};
use reqwest::{StatusCode, Url, redirect::Policy};
use serde_json::{Value, json};

use crate::{
    messages::Alert,
    project::{Webhook, WebhookFormat},
    supervisor::events::Input,
    text,
};

const TIMEOUT: Duration = Duration::from_secs(10);
/// The pauses before an alert is posted again, after a failure that may be temporary.
const PAUSES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(30)];
/// A command that has just raised its last alert waits this long at most for the webhooks to take it.
const PATIENCE_AT_CLOSE: Duration = Duration::from_secs(2);
/// While a webhook is dead, the oldest alerts beyond this many are dropped.
const MOST_WAITING: usize = 20;
/// Slack refuses a section of more than 3,000 characters.
const MOST_BYTES_IN_BLOCK: usize = 2900;

#[derive(Default)]
pub struct Webhooks(Vec<Connection>);

struct Connection {
    name: String,
    alerts: (Sender<Alert>, Receiver<Alert>),
    /// Nothing is sent on these two. Dropping the first tells the thread to hurry, and the second closes when it ends.
    is_open: Sender<Infallible>,
    has_ended: Receiver<Infallible>,
}

impl Webhooks {
    pub fn start(webhooks: &[Webhook], inputs: &Sender<Input>) -> Self {
        let connect = |webhook: &Webhook| {
            let (name, format, inputs) = (webhook.url_env.clone(), webhook.format, inputs.clone());
            let tell = move |failure| _ = inputs.send(Input::Webhook { name: name.clone(), failure });
            let url = webhook.url().map_err(|error| tell(Some(error.to_string()))).ok()?;
            let alerts = crossbeam_channel::unbounded();
            let ((is_open, closes), (lives, has_ended)) =
                (crossbeam_channel::bounded(0), crossbeam_channel::bounded(0));
            let inbox = alerts.1.clone();
            thread::spawn(move || {
                inbox.iter().for_each(|alert| deliver(&url, &body(format, &alert), &closes, &tell));
                drop(lives);
            });
            Some(Connection { name: webhook.url_env.clone(), alerts, is_open, has_ended })
        };
        Self(webhooks.iter().filter_map(connect).collect())
    }

    pub fn send(&self, alert: &Alert) {
        for Connection { alerts: (sender, waiting), .. } in &self.0 {
            if waiting.len() >= MOST_WAITING {
                _ = waiting.try_recv();
            }
            _ = sender.send(alert.clone());
        }
    }

    /// Waits a moment for the alerts that are on their way. Returns the news of each webhook that did not take them.
    pub fn close(self) -> Vec<Input> {
        let deadline = Instant::now() + PATIENCE_AT_CLOSE;
        let closed = self.0.into_iter().map(|Connection { name, is_open, has_ended, .. }| {
            drop(is_open);
            (name, has_ended)
        });
        let closed: Vec<_> = closed.collect();
        let stuck = closed.into_iter().filter(|(_, end)| end.recv_deadline(deadline) == Err(RecvTimeoutError::Timeout));
        let failure = Some("it had not answered when cellpilot closed".to_owned());
        stuck.map(|(name, _)| Input::Webhook { name, failure: failure.clone() }).collect()
    }
}

#[derive(Debug, thiserror::Error)]
enum PostError {
    #[error("it answered {0}")]
    Refused(StatusCode),
    #[error("it did not answer within {} s", TIMEOUT.as_secs())]
    TimedOut,
    #[error("it could not be reached: {0}")]
    Unreachable(String),
}

impl From<reqwest::Error> for PostError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TimedOut;
        }
        // The URL is a secret. The innermost cause is the one that says what to fix, such as a refused connection.
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

fn deliver(url: &Url, body: &Value, closes: &Receiver<Infallible>, tell: &impl Fn(Option<String>)) {
    let mut pauses = PAUSES.into_iter();
    loop {
        let failure = post(url, body).err();
        tell(failure.as_ref().map(ToString::to_string));
        let may_pass = failure.is_some_and(|failure| match failure {
            PostError::Refused(status) => status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS,
            PostError::TimedOut | PostError::Unreachable(_) => true,
        });
        let Some(pause) = pauses.next().filter(|_| may_pass) else { return };
        if closes.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

fn post(url: &Url, body: &Value) -> Result<(), PostError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| PostError::Unreachable(error.to_string()))?.block_on(async {
        // A redirect would send the alert to an address that nobody has named.
        let client = reqwest::Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build()?;
        let status = client.post(url.clone()).json(body).send().await?.status();
        if status.is_success() { Ok(()) } else { Err(PostError::Refused(status)) }
    })
}

/// An alert quotes samples' names and the cell's errors. Neither may become a link, a mention or markup.
fn body(format: WebhookFormat, Alert { title, detail, .. }: &Alert) -> Value {
    match format {
        // Slack shows the block. Mattermost shows the text, as Markdown whatever `mrkdwn` says.
        WebhookFormat::Slack => {
            // Slack and Mattermost both treat these three characters as markup.
            let escaped = format!("{title}\n{detail}").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let plain = json!({"type": "plain_text", "text": text::capped(escaped.clone(), MOST_BYTES_IN_BLOCK), "emoji": false});
            json!({
                "text": without_markdown(&escaped),
                "blocks": [{"type": "section", "text": plain}],
                "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
            })
        }
        // A workflow in Teams takes only an Adaptive Card. A TextRun, unlike a TextBlock, is not read as Markdown.
        WebhookFormat::Teams => {
            let line = |text, weight| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]});
            let card = json!({
                "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                "type": "AdaptiveCard",
                "version": "1.2",
                "body": [line(title, "bolder"), line(detail, "default")],
            });
            let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
            json!({"type": "message", "attachments": [attachment]})
        }
    }
}

/// Escapes Markdown's marks, but not an underscore within a word, which marks nothing. Mattermost finds a mention or an
/// address even if it is escaped, so those are broken by a zero-width space.
fn without_markdown(text: &str) -> String {
    static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\\`*~\[\]#|$]|\b_+|_+\b").expect("a fixed pattern"));
    let escaped =
        MARK.replace_all(text, |found: &Captures| found[0].chars().flat_map(|mark| ['\\', mark]).collect::<String>());
    escaped.replace('@', "@\u{200b}").replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.")
}
