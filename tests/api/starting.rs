//! The `serve` command itself.

use std::os::unix::fs::PermissionsExt;

use git_milestone::api::{Api, Client, Restore};

use super::server::{Server, start};
use crate::support::{Repo, Sandbox, Signal, wait_until};

#[test]
fn the_url_is_data_and_a_random_token_is_a_message() {
    let repo = Repo::new();
    let (process, printed) = start(&repo, "", |command| command);
    let address = printed.trim_end().strip_prefix("http://").unwrap();
    // The messages come before the first answer.
    let unauthorized = Client::new(printed.trim_end(), "none");
    assert!(unauthorized.revision().is_err());
    process.signal(Signal::TERM);
    let said = process.wait().err_has(&format!("http://{address}/#token=")).stderr;
    let token = said.split("Bearer ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(token.len(), 32);
    assert_ne!(token, Server::of(&repo).token);
}

#[test]
fn the_environment_sets_the_token() {
    let repo = Repo::new();
    let server = Server::with(&repo, "", |command| command.env("GIT_MILESTONE_TOKEN", "\u{feff}a/b+\"c\"\r\n"));
    assert_eq!(server.token, "a/b+\"c\"");
    assert!(server.page.ends_with("/#token=a%2Fb%2B%22c%22"));
    server.get("/revision");
    assert_eq!(Server::with(&repo, "", |command| command.env("GIT_MILESTONE_TOKEN", " ")).token.len(), 32);
    repo.milestone(&["serve"]).env("GIT_MILESTONE_TOKEN", "two words").fails().err_has("GIT_MILESTONE_TOKEN");
}

#[test]
fn it_says_why_it_cannot_start() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let port = server.address.rsplit(':').next().unwrap();
    repo.milestone(&["serve", "--port", port]).fails().err_has(&format!("cannot listen on port {port}"));
    repo.milestone(&["serve", "--port", "65536"]).exits(2);
    Sandbox::new().dir("plain").milestone(&["serve"]).fails().err_has("not a git repository");
}

#[test]
fn the_browser_gets_a_private_file_and_never_the_token() {
    let repo = Repo::new();
    let home = repo.sandbox.dir("home");
    home.write_script("browser", r#"printf '%s\n' "$@" >"$HOME/opened""#);
    let server = Server::with(&repo, "--open", |command| command.env("BROWSER", home.path("browser")));
    wait_until("the browser starts", || home.exists("opened") && home.read("opened").ends_with('\n'));
    let opened = home.read("opened");
    assert!(!opened.contains(&server.token));
    assert_eq!(std::fs::metadata(opened.trim_end()).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(home.read(opened.trim_end()).contains(&format!("url={}\"", server.page)));
    assert_eq!(repo.git(&["status", "--porcelain"]).text(), "");

    let without = Server::with(&repo, "--open", |command| command.env("BROWSER", home.path("absent")));
    without.get("/revision");
}

#[test]
fn a_server_that_is_stopped_in_the_middle_of_restores_leaves_git_usable() {
    let repo = Repo::new();
    let states = ["one", "two"].map(|name| {
        (0..40).for_each(|file| _ = repo.write(format!("many/{file}"), name));
        repo.git(&["add", "-A"]).ok();
        repo.save(name);
        repo.state()
    });
    let server = Server::of(&repo);
    let client = server.client();
    std::thread::scope(|scope| {
        let restore = |name: &&str| client.restore("main", &Restore::new(*name));
        scope.spawn(move || ["one", "two"].iter().cycle().take(10_000).all(|name| restore(name).is_ok()));
        wait_until("a restore is under way", || repo.exists(".git/index.lock"));
        server.process.signal(Signal::TERM);
        wait_until("the server ends", || server.process.finished());
    });
    assert!(!repo.exists(".git/index.lock"));
    let now = repo.state();
    assert!(states.iter().any(|state| state.differences(&now).is_empty()));
}
