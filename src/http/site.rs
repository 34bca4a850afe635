//! The server under its present settings. A request is answered from start to end under those that it began with.

use std::sync::Arc;

use onputer_base::locale::Phrase;
use onputer_tools::Dispatcher;
use onputer_tools::config::Config;
use onputer_tools::connections::Authority;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::{accept, router};
use crate::mcp;
use crate::web::server::{FixedSetup, Server, Shared};

/// What may change while the server runs.
pub struct Setup {
    pub config: Config,
    pub dispatcher: Arc<Dispatcher>,
    /// These warnings are shown on every page of the console.
    pub warnings: Vec<Phrase>,
    /// The state of the tunnel, if there is one.
    pub tunnel: Option<Phrase>,
}

pub struct Site {
    server: Shared,
    routers: watch::Sender<axum::Router>,
}

impl Site {
    pub fn new(setup: Setup, fixed_setup: FixedSetup) -> Self {
        let server = Arc::new(Server {
            authority: new_authority(&setup),
            mcp: mcp::endpoint(setup.dispatcher.clone()),
            services: setup.dispatcher.services().clone(),
            config: setup.config,
            dispatcher: setup.dispatcher,
            warnings: setup.warnings,
            tunnel: setup.tunnel,
            sessions: Arc::default(),
            refusals: Arc::default(),
            request_budget: mcp::limits::Budget::default(),
            fixed: Arc::new(fixed_setup),
        });
        Self { routers: watch::Sender::new(router(&server)), server }
    }

    /// Puts a new setup into force from the next request on, also on connections that are open already.
    pub fn replace(&mut self, setup: Setup) {
        let earlier = &self.server;
        // Sign-ins that are under way go on, unless their address is gone.
        let has_same_address = setup.config.public_url == earlier.config.public_url;
        // Whoever had the old token may have signed in to the console with it.
        let has_same_token = setup.config.token == earlier.config.token;
        if !has_same_token {
            earlier.fixed.sign_in_links.void_all();
        }
        self.server = Arc::new(Server {
            authority: if has_same_address { earlier.authority.clone() } else { new_authority(&setup) },
            mcp: mcp::endpoint(setup.dispatcher.clone()),
            services: setup.dispatcher.services().clone(),
            config: setup.config,
            dispatcher: setup.dispatcher,
            warnings: setup.warnings,
            tunnel: setup.tunnel,
            sessions: if has_same_token { earlier.sessions.clone() } else { Arc::default() },
            ..Server::clone(earlier)
        });
        self.routers.send_modify(|latest| *latest = router(&self.server));
    }

    /// Serves until `closing` is cancelled and the requests under way are answered.
    pub fn serve(&self, listener: TcpListener) -> impl Future<Output = ()> + use<> {
        accept::serve(listener, self.routers.subscribe(), self.server.fixed.closing.clone())
    }
}

fn new_authority(Setup { config, dispatcher, .. }: &Setup) -> Option<Arc<Authority>> {
    let issuer = config.public_url.clone()?;
    Some(Arc::new(Authority::new(issuer, dispatcher.services().connections.clone())))
}
