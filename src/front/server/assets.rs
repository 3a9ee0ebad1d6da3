//! The files that are served as they are. They hold nothing of a repository, so they need no token.

pub struct Asset {
    pub path: &'static str,
    pub content: &'static str,
}

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[
            Asset { path: "/", content: include_str!("../../../web/index.html") },
            Asset { path: "/openapi.json", content: include_str!("../../../share/openapi.json") },
            $(Asset { path: concat!("/web/", $name), content: include_str!(concat!("../../../web/", $name)) }),*
        ]
    };
}

pub const ASSETS: &[Asset] = assets![
    "action-list.js",
    "address.js",
    "api.js",
    "base.css",
    "comparisons.js",
    "connection.js",
    "content-search.js",
    "detail-header.js",
    "detail.js",
    "dialogs.css",
    "diff-file.js",
    "diff-line.js",
    "diff.css",
    "diff.js",
    "dom.js",
    "event-stream.js",
    "form-dialog.js",
    "icon.svg",
    "icons.js",
    "journeys.js",
    "keys.js",
    "latest.js",
    "layout.css",
    "lookup.js",
    "main.js",
    "naming.js",
    "notices.js",
    "patch.js",
    "pieces.js",
    "plan.js",
    "progress.js",
    "restore.js",
    "session-actions.js",
    "session-header.js",
    "sessions.js",
    "snapshots.js",
    "theme.js",
    "timeline-filter.js",
    "timeline-pages.js",
    "timeline-rows.js",
    "timeline.css",
    "timeline.js",
    "virtual-list.js",
    "words.js",
];

impl Asset {
    pub fn content_type(&self) -> &'static str {
        match self.path.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("json") => "application/json",
            Some("svg") => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        }
    }
}
