use anyhow::Result;

use crate::front::server::{Server, TOKEN_VARIABLE, Token, parse_origin};
use crate::front::terminal::output::{hint, print_line, say, warn};
use crate::git::Location;

/// Serve the timeline to a browser, and a JSON API to programs, on this machine only
#[derive(clap::Args)]
#[command(after_help = "Requests need the header \"Authorization: Bearer <token>\". The token is random, unless \
    GIT_MILESTONE_TOKEN sets it. /openapi.json describes the routes.")]
pub struct Args {
    /// The port to listen on [default: a free one]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
    /// Show the timeline in a browser
    #[arg(long)]
    open: bool,
    /// Let pages from this origin call the API too, such as an editor's web view; they still need the token
    #[arg(long, value_name = "ORIGIN", value_parser = parse_origin)]
    allow_origin: Vec<String>,
    /// Print the URL and the token as one line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let chosen = Token::from_environment()?;
    let is_chosen = chosen.is_some();
    let token = chosen.unwrap_or_else(Token::random);
    let server = Server::bind(Location::from_environment()?, args.port.unwrap_or(0), token, args.allow_origin)?;
    crate::features::install::register::note_current_repository();
    // A request may remove the worktree that we were started in.
    std::env::set_current_dir(server.home_directory())?;
    if args.json {
        print_line(serde_json::json!({"url": server.url(), "token": server.token(), "page": server.page_url()}))?;
    } else {
        print_line(server.url())?;
        if is_chosen {
            say(format_args!("The token is the one in {TOKEN_VARIABLE}. Stop with Ctrl-C."));
        } else {
            say(format_args!("The timeline: {}", server.page_url()));
            say(format_args!("For the API:  Authorization: Bearer {}", server.token()));
            say("Stop with Ctrl-C.");
        }
    }
    if args.open {
        let launcher = server.launcher();
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = launcher.open() {
                warn(format!("{error:#}"));
                hint("open the address yourself, or name a browser in BROWSER");
            }
        })?;
    }
    server.run()
}
