//! Which request does what, and the form of every answer.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use serde::{Deserialize, Serialize};

use super::access::{allowed_origin, check_host_and_origin};
use super::assets::ASSETS;
use super::incoming::IncomingRequest;
use super::{Shared, events};
use crate::api::{Api, DEFAULT_LIMIT, Error, ErrorKind, Repository, Result};

type Handler = fn(&Repository, &IncomingRequest) -> Result<Vec<u8>>;

const GET: MethodFilter = MethodFilter::GET;
const POST: MethodFilter = MethodFilter::POST;
const DELETE: MethodFilter = MethodFilter::DELETE;

const ROUTES: [(MethodFilter, &str, Handler); 36] = [
    (GET, "/sessions", |api, call| match call.query()? {
        Scope { all, conflicts: true } => json(api.sessions_with_conflicts(all)?),
        Scope { all, .. } => json(api.sessions(all)?),
    }),
    (POST, "/sessions", |api, call| json(api.create_session(&call.body()?)?)),
    (GET, "/sessions/{id}", |api, call| json(api.session(bare(call)?.session())?)),
    (DELETE, "/sessions/{id}", |api, call| match call.only_query()? {
        Removal { force: true } => json(api.force_remove_session(call.session())?),
        Removal { .. } => json(api.remove_session(call.session())?),
    }),
    (POST, "/sessions/{id}/enable", |api, call| json(api.enable_worktree(bare(call)?.session())?)),
    (POST, "/sessions/{id}/disable", |api, call| json(api.disable_worktree(bare(call)?.session())?)),
    (POST, "/sessions/{id}/resume", |api, call| json(api.resume_session(bare(call)?.session())?)),
    (POST, "/sessions/{id}/save", |api, call| json(api.save(call.session(), &call.body()?)?)),
    (POST, "/sessions/{id}/name", |api, call| json(api.name(call.session(), &call.body()?)?)),
    (POST, "/sessions/{id}/restore", |api, call| json(api.restore(call.session(), &call.body()?)?)),
    (POST, "/sessions/{id}/rewind", |api, call| json(api.rewind(call.session(), &call.body()?)?)),
    (GET, "/sessions/{id}/timeline", |api, call| json(api.timeline(call.session(), &call.query()?)?)),
    (GET, "/sessions/{id}/milestones", |api, call| {
        json(api.milestones(call.session(), call.query::<Limit>()?.limit.unwrap_or(DEFAULT_LIMIT))?)
    }),
    (DELETE, "/sessions/{id}/milestones/{milestone}", |api, call| {
        json(api.delete_milestone(bare(call)?.session(), call.parameter(1))?)
    }),
    (GET, "/sessions/{id}/prompts/{snapshot}", |api, call| json(api.prompt(bare(call)?.session(), call.parameter(1))?)),
    (GET, "/sessions/{id}/diff", |api, call| json(api.compare(call.session(), &call.query()?)?)),
    (POST, "/sessions/{id}/complete", |api, call| json(api.complete_session(bare(call)?.session())?)),
    (GET, "/sessions/{id}/work", |api, call| json(api.work(call.session(), &call.query()?)?)),
    (POST, "/sessions/{id}/sync", |api, call| json(api.sync(call.session(), &call.body()?)?)),
    (POST, "/sessions/{id}/merge", |api, call| json(api.merge(call.session(), &call.body()?)?)),
    (GET, "/sessions/{id}/state", |api, call| Ok(api.state(call.session(), call.query::<At>()?.at.as_deref())?.into())),
    (POST, "/sessions/{id}/state", |api, call| {
        call.query().and_then(|Nothing {}| json(api.save_state(call.session(), &call.text()?)?))
    }),
    (POST, "/sessions/{id}/events", |api, call| {
        json(api.post_event(call.session(), call.query::<Sender>()?.agent.as_deref(), &call.text()?)?)
    }),
    (POST, "/sessions/{id}/checkpoint", |api, call| json(api.checkpoint(call.session(), &call.body()?)?)),
    (GET, "/sessions/{id}/status", |api, call| json(api.status(bare(call)?.session())?)),
    (GET, "/sessions/{id}/grep", |api, call| json(api.grep(call.session(), &call.query()?)?)),
    (GET, "/sessions/{id}/tree", |api, call| json(api.tree(call.session(), &call.query()?)?)),
    (GET, "/sessions/{id}/files", |api, call| json(api.files(call.session(), &call.query()?)?)),
    (GET, "/sessions/{id}/file", |api, call| json(api.file(call.session(), &call.query()?)?)),
    (GET, "/sessions/{id}/git-status", |api, call| json(api.git_status(call.session(), &call.query()?)?)),
    (GET, "/sessions/{id}/actions", |api, call| {
        json(api.actions(call.session(), call.query::<Limit>()?.limit.unwrap_or(DEFAULT_LIMIT))?)
    }),
    (POST, "/sessions/{id}/undo", |api, call| json(api.undo(call.session(), &call.body()?)?)),
    (POST, "/sessions/{id}/redo", |api, call| json(api.redo(call.session(), &call.body()?)?)),
    (POST, "/sessions/{id}/rewind-prompts", |api, call| json(api.rewind_prompts(call.session(), &call.body()?)?)),
    (GET, "/patch", |api, call| {
        let Range { from, to } = call.query()?;
        json(api.patch(from.as_deref(), to.as_deref())?)
    }),
    (GET, "/revision", |api, call| bare(call).and_then(|_| json(Revision { revision: api.revision()? }))),
];

const EVENTS: &str = "/events";

/// What a browser must hear before a page from another origin may ask.
const PREFLIGHT_HEADERS: [(HeaderName, &str); 3] = [
    (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
    (header::ACCESS_CONTROL_ALLOW_HEADERS, "Authorization, Content-Type"),
    (header::ACCESS_CONTROL_MAX_AGE, "600"),
];

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const STANDING_HEADERS: [(HeaderName, &str); 5] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scope {
    #[serde(default)]
    all: bool,
    #[serde(default)]
    conflicts: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Removal {
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct At {
    at: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sender {
    agent: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Limit {
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    from: Option<String>,
    to: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Revision {
    revision: String,
}

pub(super) fn router(shared: Arc<Shared>) -> Router {
    let mut router = Router::new().route(EVENTS, get(events::stream));
    for (method, path, handler) in ROUTES {
        router = router.route(path, on(method, move |State(shared), request| answer(shared, handler, request)));
    }
    for asset in ASSETS {
        router =
            router.route(asset.path, get(|| async { ([(header::CONTENT_TYPE, asset.content_type())], asset.content) }));
    }
    let wrong_method = || async {
        let error = ErrorKind::Invalid.error("this route does not take that method", "see /openapi.json");
        (StatusCode::METHOD_NOT_ALLOWED, refusal(error))
    };
    router
        .fallback(|| async { refusal(ErrorKind::NotFound.error("there is no such route", "see /openapi.json")) })
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(Arc::clone(&shared), admit))
        .with_state(shared)
}

/// Stands before every route, so that a new one is closed unless it is an asset.
async fn admit(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let is_public = ASSETS.iter().any(|asset| asset.path == request.uri().path());
    let origin =
        allowed_origin(request.headers(), &shared.origins).and_then(|origin| HeaderValue::from_str(origin).ok());
    let is_preflight = origin.is_some() && request.method() == Method::OPTIONS;
    let admitted = check_host_and_origin(request.headers(), shared.port, &shared.origins)
        .and_then(|()| if is_public || is_preflight { Ok(()) } else { shared.token.check(request.headers()) });
    let mut response = match admitted {
        Ok(()) if is_preflight => (StatusCode::OK, PREFLIGHT_HEADERS).into_response(),
        Ok(()) => next.run(request).await,
        Err(error) => refusal(error),
    };
    response.headers_mut().extend(origin.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    response.headers_mut().extend(STANDING_HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn answer(shared: Arc<Shared>, handler: Handler, request: Request) -> Response {
    let work = async {
        let call = IncomingRequest::read(request).await?;
        // On a thread of its own it runs to the end even if the client hangs up.
        tokio::task::spawn_blocking(move || handler(&shared.repository, &call)).await.map_err(|error| {
            ErrorKind::Failed
                .error(format!("the request failed: {error}"), "check the repository: git milestone doctor")
        })?
    };
    work.await.map_or_else(refusal, |body| with_json(StatusCode::OK, body))
}

/// A call that takes no arguments beyond its path.
fn bare(call: &IncomingRequest) -> Result<&IncomingRequest> {
    call.query::<Nothing>()?;
    call.body().map(|Nothing {}| call)
}

fn json(value: impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&value).map_err(|error| Error::of(error.into()))
}

fn with_json(status: StatusCode, body: Vec<u8>) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

fn refusal(error: Error) -> Response {
    let status = match error.kind {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Unreachable | ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
    };
    let mut response = with_json(status, json(error).unwrap_or_default());
    if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_description_has_exactly_the_routes() {
        let description = ASSETS.iter().find(|asset| asset.path == "/openapi.json").unwrap();
        let description: serde_json::Value = serde_json::from_str(description.content).unwrap();
        let methods = [(GET, "get"), (POST, "post"), (DELETE, "delete")];
        let word = |method| methods.iter().find(|(known, _)| *known == method).unwrap().1;
        let served: BTreeSet<_> =
            ROUTES.iter().map(|(method, path, _)| (*path, word(*method))).chain([(EVENTS, "get")]).collect();
        let described = description["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
            operations.as_object().unwrap().keys().map(move |method| (path.as_str(), method.as_str()))
        });
        assert_eq!(served, described.filter(|(_, key)| *key != "parameters").collect());
    }
}
