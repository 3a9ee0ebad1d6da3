//! Which request does what, and the form of every answer.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use serde::{Deserialize, Serialize};

use super::Shared;
use super::access::check_host_and_origin;
use super::assets::ASSETS;
use super::incoming::IncomingRequest;
use crate::api::{Api, DEFAULT_LIMIT, Error, ErrorKind, FileChange, Repository, Result};

type Handler = fn(&Repository, &IncomingRequest) -> Result<Vec<u8>>;

const GET: MethodFilter = MethodFilter::GET;
const POST: MethodFilter = MethodFilter::POST;
const DELETE: MethodFilter = MethodFilter::DELETE;

const ROUTES: [(MethodFilter, &str, Handler); 18] = [
    (GET, "/sessions", |api, call| json(api.sessions(call.query::<Scope>()?.all)?)),
    (POST, "/sessions", |api, call| json(api.create_session(&call.body()?)?)),
    (GET, "/sessions/{id}", |api, call| json(api.session(bare(call)?.session())?)),
    (DELETE, "/sessions/{id}", |api, call| json(api.remove_session(bare(call)?.session())?)),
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
    (GET, "/sessions/{id}/diff", |api, call| {
        let Range { from, to } = call.query()?;
        json(Diff { files: api.diff(call.session(), from.as_deref(), to.as_deref())? })
    }),
    (GET, "/patch", |api, call| {
        let Range { from, to } = call.query()?;
        json(api.patch(from.as_deref(), to.as_deref())?)
    }),
    (GET, "/revision", |api, call| bare(call).and_then(|_| json(Revision { revision: api.revision()? }))),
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
pub struct Diff {
    files: Vec<FileChange>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Revision {
    revision: String,
}

pub(super) fn router(shared: Arc<Shared>) -> Router {
    let mut router = Router::new();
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
    let admitted = check_host_and_origin(request.headers(), shared.port)
        .and_then(|()| if is_public { Ok(()) } else { shared.token.check(request.headers()) });
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(error) => refusal(error),
    };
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
        let served: BTreeSet<_> = ROUTES.iter().map(|(method, path, _)| (*path, word(*method))).collect();
        let described = description["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
            operations.as_object().unwrap().keys().map(move |method| (path.as_str(), method.as_str()))
        });
        assert_eq!(served, described.filter(|(_, key)| *key != "parameters").collect());
    }
}
