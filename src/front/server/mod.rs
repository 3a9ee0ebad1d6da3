//! The HTTP server: the operations of [`crate::api`] as JSON, and the page that uses them.

mod access;
mod assets;
mod events;
mod incoming;
mod launcher;
pub mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub use access::{TOKEN_VARIABLE, Token, parse_origin};

use crate::api::Repository;
use crate::base::Fault;
use crate::git::Location;

/// More requests than this at once wait their turn.
const MAX_WORKERS: usize = 32;
/// A connection is closed if no whole request head arrives in this time.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Server {
    listener: TcpListener,
    shared: Arc<Shared>,
}

struct Shared {
    repository: Repository,
    port: u16,
    token: Token,
    /// Other origins than our own whose pages may ask.
    origins: Vec<String>,
}

impl Server {
    /// Listens on loopback. Port 0 is any free one.
    pub fn bind(location: Location, port: u16, token: Token, origins: Vec<String>) -> Result<Server> {
        let repository = Repository::at(location)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Fault::Failed.error(
                format!("cannot listen on port {port}: {error}"),
                "pick another, or leave out --port for a free one",
            )
        })?;
        let port = listener.local_addr()?.port();
        Ok(Server { listener, shared: Arc::new(Shared { repository, port, token, origins }) })
    }

    pub fn url(&self) -> String {
        format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.shared.port)
    }

    pub fn token(&self) -> &str {
        self.shared.token.as_str()
    }

    /// The token is in the fragment, which a browser sends nowhere.
    pub fn page_url(&self) -> String {
        format!("{}/#token={}", self.url(), utf8_percent_encode(self.token(), NON_ALPHANUMERIC))
    }

    /// A directory that no request removes.
    pub fn home_directory(&self) -> &Path {
        let home = self.shared.repository.home();
        home.work_dir.as_deref().unwrap_or(&home.git_dir)
    }

    /// Serves until the process ends.
    pub fn run(self) -> Result<()> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().max_blocking_threads(MAX_WORKERS).enable_all().build();
        self.listener.set_nonblocking(true)?;
        runtime.context("cannot start the server")?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let (service, mut http) = (TowerToHyperService::new(routes::router(self.shared)), http1::Builder::new());
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => _ = tokio::spawn(http.serve_connection(TokioIo::new(stream), service.clone())),
                    // Such as too many open files, which passes.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                }
            }
        })
    }
}
