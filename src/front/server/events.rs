//! `GET /events`: a stream of server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::Shared;
use crate::api::{Api, LOOK_EVERY};

/// A client can tell a suspended server by its silence.
const LONGEST_SILENCE: Duration = Duration::from_millis(1500);

struct Listener {
    shared: Arc<Shared>,
    revision: Option<String>,
}

pub(super) async fn stream(State(shared): State<Arc<Shared>>) -> Response {
    let events = futures_util::stream::unfold(Listener { shared, revision: None }, |mut listener| async {
        Some((Ok::<_, Infallible>(listener.next().await), listener))
    });
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
}

impl Listener {
    async fn next(&mut self) -> String {
        let started = Instant::now();
        while started.elapsed() < LONGEST_SILENCE {
            if self.revision.is_some() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            let shared = Arc::clone(&self.shared);
            let looking = tokio::task::spawn_blocking(move || shared.repository.revision());
            // A repository that cannot be read is a change too: the client's next request hears why.
            let revision = tokio::time::timeout(LONGEST_SILENCE, looking)
                .await
                .ok()
                .map(|found| found.ok().and_then(Result::ok).unwrap_or_default());
            if let Some(revision) = revision.filter(|revision| Some(revision) != self.revision.as_ref()) {
                return format!("event: change\ndata: {}\n\n", json!({"revision": self.revision.insert(revision)}));
            }
            if let Some((phase, done)) = self.shared.repository.progress() {
                return format!(
                    "event: progress\ndata: {}\n\n",
                    json!({"label": phase.label, "done": done, "total": phase.total})
                );
            }
        }
        ": alive\n\n".to_owned()
    }
}
