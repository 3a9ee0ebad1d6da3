//! Who may ask. The token keeps out other users; the Host and Origin checks keep out web pages, also
//! one whose name was made to resolve to this machine.

use axum::http::{HeaderMap, HeaderName, header};
use subtle::ConstantTimeEq;

use crate::api::{ErrorKind, Result};
use crate::base::{Fault, decode_typed};

pub const TOKEN_VARIABLE: &str = "GIT_MILESTONE_TOKEN";
const MAX_TOKEN_BYTES: usize = 1024;
const HTTP_PORT: u16 = 80;

pub struct Token(String);

impl Token {
    pub fn random() -> Token {
        Token(uuid::Uuid::new_v4().simple().to_string())
    }

    /// `None` if the variable is unset or blank.
    pub fn from_environment() -> anyhow::Result<Option<Token>> {
        let value = std::env::var_os(TOKEN_VARIABLE).unwrap_or_default();
        let value = decode_typed(value.as_encoded_bytes());
        let text = value.trim();
        if text.len() > MAX_TOKEN_BYTES || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Fault::Invalid.error(
                format!("{TOKEN_VARIABLE} cannot be sent in an HTTP header"),
                format!("use up to {MAX_TOKEN_BYTES} ASCII letters, digits and punctuation marks, or unset it"),
            ));
        }
        Ok((!text.is_empty()).then(|| Token(text.to_owned())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<()> {
        let offered = only(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let is_right = offered.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && token.trim().as_bytes().ct_eq(self.0.as_bytes()).into()
        });
        is_right.then_some(()).ok_or_else(|| {
            ErrorKind::Unauthorized.error(
                "the token is missing or wrong",
                "send the one that the server was started with, as: Authorization: Bearer <token>",
            )
        })
    }
}

/// As a browser sends it: a scheme and a host, and nothing else. `null` would be every sandboxed page's.
pub fn parse_origin(typed: &str) -> std::result::Result<String, &'static str> {
    let origin = typed.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_host =
        |host: &str| !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_graphic() && !b"/?#*@".contains(&byte));
    match origin.split_once("://") {
        Some((scheme, host)) if is_host(scheme) && is_host(host) => Ok(origin),
        _ => Err("expected one origin, such as http://localhost:5173 or vscode-webview://<id>"),
    }
}

/// The request's origin, if it is one of these.
pub(super) fn allowed_origin<'h>(headers: &'h HeaderMap, allowed: &[String]) -> Option<&'h str> {
    only(headers, header::ORIGIN).filter(|origin| allowed.iter().any(|known| known.eq_ignore_ascii_case(origin)))
}

pub(super) fn check_host_and_origin(headers: &HeaderMap, port: u16, allowed: &[String]) -> Result<()> {
    let refuse = |what: &str| {
        ErrorKind::Forbidden
            .error(format!("the request's {what} is not this server's"), format!("use http://127.0.0.1:{port}"))
    };
    let host = only(headers, header::HOST).filter(|host| is_ours(host, port)).ok_or_else(|| refuse("Host"))?;
    let is_allowed =
        allowed_origin(headers, allowed).or(allowed_origin(headers, &[format!("http://{host}")])).is_some();
    if headers.contains_key(header::ORIGIN) && !is_allowed {
        return Err(refuse("Origin"));
    }
    Ok(())
}

fn is_ours(host: &str, port: u16) -> bool {
    let name = host.strip_suffix(&format!(":{port}")).or((port == HTTP_PORT).then_some(host));
    name.is_some_and(|name| name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
}

/// A header's value, if it has exactly one.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
