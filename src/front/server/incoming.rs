//! Reading a request's parameters, query and body.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Path, Request};
use axum::http::Method;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::api::{Error, ErrorKind, Result};
use crate::base::{decode_stream, size};
use crate::features::agents::MAX_PAYLOAD_SIZE;
use crate::features::session::MAX_STATE_SIZE;

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const DISCARD_TIMEOUT: Duration = Duration::from_secs(5);

pub struct IncomingRequest {
    /// The route's `{...}` parts, in order.
    parameters: Vec<String>,
    query: String,
    body: Bytes,
}

impl IncomingRequest {
    pub async fn read(request: Request) -> Result<IncomingRequest> {
        let (mut parts, body) = request.into_parts();
        // A session's state and an agent's event can hold whole files.
        let limit = match parts.uri.path().split('/').nth(3).filter(|_| parts.method == Method::POST) {
            Some("state") => MAX_STATE_SIZE as usize,
            Some("events") => MAX_PAYLOAD_SIZE as usize,
            _ => MAX_BODY_BYTES,
        };
        let body =
            timeout(BODY_TIMEOUT, collect(body, limit)).await.map_err(|_| malformed("body", "it never ended"))??;
        let parameters = Path::from_request_parts(&mut parts, &()).await.map_err(|error| malformed("path", error))?;
        Ok(IncomingRequest { parameters: parameters.0, query: parts.uri.query().unwrap_or_default().to_owned(), body })
    }

    pub fn session(&self) -> &str {
        self.parameter(0)
    }

    pub fn parameter(&self, index: usize) -> &str {
        self.parameters.get(index).map_or("", String::as_str)
    }

    /// An empty value, as in `?limit=`, is none.
    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        let given =
            self.query.split('&').filter(|pair| pair.split_once('=').is_none_or(|(_, value)| !value.is_empty()));
        serde_urlencoded::from_str(&given.collect::<Vec<_>>().join("&")).map_err(|error| malformed("query", error))
    }

    pub fn text(&self) -> Result<String> {
        io::read_to_string(decode_stream(&self.body[..])).map_err(|error| malformed("body", error))
    }

    /// For a route whose arguments are all in the query.
    pub fn only_query<T: DeserializeOwned>(&self) -> Result<T> {
        match self.text()?.split_whitespace().collect::<String>().as_str() {
            "" | "{}" => self.query(),
            _ => Err(malformed("body", "this route takes its arguments in the query")),
        }
    }

    /// A JSON object. No body is an empty one.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        // Ignoring `?dry_run=true` would restore.
        if !self.query.is_empty() {
            return Err(malformed("query", "this route takes its arguments in the body"));
        }
        let text = self.text()?;
        let json = match text.as_bytes().trim_ascii() {
            [] => b"{}",
            json @ [b'{', ..] => json,
            _ => return Err(malformed("body", "it is not a JSON object")),
        };
        serde_json::from_slice(json).map_err(|error| malformed("body", error))
    }
}

/// Axum's extractors would drop an oversized body, and with it the connection.
async fn collect(mut body: Body, limit: usize) -> Result<Bytes> {
    if body.size_hint().lower() <= limit as u64 {
        match Limited::new(&mut body, limit).collect().await {
            Ok(content) => return Ok(content.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => {}
            Err(error) => return Err(malformed("body", error)),
        }
    }
    // Many clients read the answer only once they have sent everything.
    tokio::spawn(timeout(DISCARD_TIMEOUT, async move { while let Some(Ok(_)) = body.frame().await {} }));
    Err(ErrorKind::TooLarge.error(format!("the request's body is over {}", size(limit as u64)), "send less"))
}

fn malformed(part: &str, cause: impl std::fmt::Display) -> Error {
    ErrorKind::Invalid.error(format!("cannot read the request's {part}: {cause}"), "see /openapi.json")
}
