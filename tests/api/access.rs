//! Neither another user nor a web page gets in.

use super::description::operations;
use super::server::Server;
use crate::support::{Repo, has_tool};

#[test]
fn every_route_needs_the_token() {
    let repo = Repo::new();
    repo.save("kept");
    repo.write("a.txt", "unsaved\n");
    let server = Server::of(&repo);
    let (token, body) = (&server.token, br#"{"oid": "kept"}"#);
    let offers = [
        "X-Nothing: offered".to_owned(),
        "Authorization: Bearer".to_owned(),
        format!("Authorization: Bearer {}", &token[1..]),
        format!("Authorization: Bearer {token}0"),
        format!("Authorization: Basic {token}"),
        format!("Cookie: token={token}"),
    ];
    repo.unchanged_by(|| {
        for (method, path) in operations() {
            let request = format!(
                "{method} {}",
                path.replace("{id}", "main").replace("{milestone}", "kept").replace("{snapshot}", "kept")
            );
            for offer in &offers {
                let answer = server.raw(&request, &[&server.host(), offer, "Content-Length: 15"], body);
                answer.refused(401, "token");
                assert!(answer.head.contains("www-authenticate: bearer"));
            }
        }
    });
    server.raw(&format!("GET /sessions?token={token}"), &[&server.host()], b"").refused(401, "token");
    server.raw("GET /web/../sessions", &[&server.host()], b"").refused(401, "token");
    server.raw("GET /sessions", &[&server.host(), &format!("authorization: bearer  {token}")], b"").json(200);
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let (bearer, host, port) = (server.bearer(), server.host(), server.address.rsplit(':').next().unwrap());
    for request in ["GET /", "GET /sessions", "POST /sessions/main/save", "OPTIONS /sessions"] {
        for name in ["site.example", "127.0.0.1.site.example", "localhost.site.example", "xlocalhost", ""] {
            server.raw(request, &[&format!("Host: {name}:{port}"), &bearer], b"").refused(403, "Host");
            let answer = server.raw(request, &[&host, &bearer, &format!("Origin: http://{name}:{port}")], b"");
            answer.refused(403, "Origin");
            assert!(!answer.head.contains("access-control"));
        }
        for origin in ["null", "http://127.0.0.1", "http://127.0.0.1:1", &format!("https://127.0.0.1:{port}")] {
            server.raw(request, &[&host, &bearer, &format!("Origin: {origin}")], b"").refused(403, "Origin");
        }
        server.raw(request, &[&bearer], b"").refused(403, "Host");
        server.raw(request, &[&host, "Host: site.example", &bearer], b"").refused(403, "Host");
    }
    assert!(repo.log().is_empty());
    for name in ["127.0.0.1", "localhost"] {
        let own = [format!("Host: {name}:{port}"), format!("Origin: http://{name}:{port}")];
        server.raw("GET /sessions", &[&own[0], &own[1], &bearer], b"").json(200);
    }
}

#[test]
fn the_page_needs_no_token_holds_none_and_cannot_be_framed() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    let page = server.raw("GET /", &[&server.host()], b"");
    assert_eq!(page.status, 200);
    assert!(!page.body.contains(&server.token));
    for header in ["content-type: text/html", "frame-ancestors 'none'", "default-src 'none'", "nosniff", "no-store"] {
        assert!(page.head.contains(header), "{header}");
    }
}

#[test]
fn it_listens_on_loopback_alone() {
    if !has_tool("ss") {
        return;
    }
    let repo = Repo::new();
    let server = Server::of(&repo);
    let port = server.address.rsplit(':').next().unwrap();
    assert_eq!(repo.sh(&format!("ss -Hltn 'sport = :{port}' | awk '{{print $4}}'")), format!("127.0.0.1:{port}"));
}

#[test]
fn an_allowed_origin_gets_its_preflight_and_still_needs_the_token() {
    let repo = Repo::new();
    let server = Server::with(&repo, "--allow-origin vscode-webview://View/", |command| command);
    let (host, origin) = (server.host(), "Origin: vscode-webview://view");
    let preflight = server.raw("OPTIONS /sessions", &[&host, origin, "Access-Control-Request-Method: POST"], b"");
    assert!(preflight.head.contains("allow-headers: authorization") && preflight.body.is_empty());
    let [without, with] =
        ["X-Nothing: offered", &server.bearer()].map(|offer| server.raw("GET /sessions", &[&host, origin, offer], b""));
    for (answer, status) in [(preflight, 200), (without, 401), (with, 200)] {
        assert_eq!((answer.status, answer.head.contains("allow-origin: vscode-webview://view\r")), (status, true));
    }
    server.raw("OPTIONS /sessions", &[&host, "Origin: vscode-webview://other"], b"").refused(403, "Origin");
    for origin in ["*", "null", "http://*.example", "http://localhost/page"] {
        repo.milestone(&["serve", "--allow-origin", origin]).exits(2).err_has("expected one origin");
    }
}
