//! Start-up and shutdown, in order.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::platform;
use onputer_process::{Browser, Programs};
use onputer_tools::config::tunnel::Choice;
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::services::{Roots, Services};
use onputer_tools::{Dispatcher, connections};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::config_reload::{ConfigReloader, Overrides};
use super::last_run::Run;
use super::tunnel_runner::TunnelRunner;
use super::{
    Failure, approval_notifier, approval_prompt, autostart, banner, complain, daemon, housekeeping, language, log,
    menu, open_console, workspace_ids,
};
use crate::http;
use crate::web::config_editor::ConfigEditor;
use crate::web::server::FixedSetup;
use crate::web::sign_in_links::SignInLinks;

/// The limit on open files must allow a socket and a few files for each call that may be under way.
const OPEN_FILES: u64 = 4096;
/// How long the last replies may take to leave. A stalled client is not waited for.
const GOODBYE_TIME: Duration = Duration::from_millis(500);
/// How long the tunnel's program may take to go. It is asked to end, and then killed.
const TUNNEL_END_TIME: Duration = Duration::from_secs(8);

#[derive(Default, PartialEq, clap::Args)]
pub struct ServeArgs {
    /// A folder to work in; may repeat. Replaces the saved folders
    #[arg(long, value_name = "FOLDER")]
    pub root: Vec<PathBuf>,
    /// The port, saved; 0 lets the system choose
    #[arg(long)]
    port: Option<u16>,
    /// Start a tunnel for web chats, for this run only: cloudflared, ngrok, tailscale, openai or none
    #[arg(long, value_name = "PROVIDER")]
    tunnel: Option<Choice>,
    /// The https address of a tunnel that you run yourself, saved
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Refuse every write and command, for this run only
    #[arg(long)]
    read_only: bool,
    /// Open the workspace menu, even with --root or piped input
    #[arg(long)]
    workspaces: bool,
    /// Never open the workspace menu
    #[arg(long)]
    no_prompt: bool,
    /// Open the console in the browser, signed in, in place of the menu
    #[arg(long, conflicts_with_all = ["workspaces", "setup_only"])]
    open: bool,
    /// Write the config and connection.txt, then exit
    #[arg(long)]
    setup_only: bool,
    /// End with the last client of `onputer stdio`, which alone passes this
    #[arg(long, hide = true)]
    for_stdio: bool,
    /// Run with no window, as from login
    #[arg(long, hide = true)]
    background: bool,
}

impl ServeArgs {
    fn opens_menu(&self) -> bool {
        !self.no_prompt && !self.open && (self.workspaces || (self.root.is_empty() && io::stdin().is_terminal()))
    }
}

pub fn run(mut args: ServeArgs, file: ConfigFile) -> Result<ExitCode, Failure> {
    if args == ServeArgs::default() {
        if let Some(exit_code) = open_console::instead_of_serving(&file)? {
            return Ok(exit_code);
        }
        // A first run is led through in the browser, if the owner can see one.
        args.open =
            file.roots().is_empty() && io::stdin().is_terminal() && Browser::in_sight(&Programs::default()).is_some();
    }
    platform::tie_children_to_this_process();
    platform::allow_open_files(OPEN_FILES);
    Handle::current().block_on(start(args, file))
}

async fn start(mut args: ServeArgs, mut file: ConfigFile) -> Result<ExitCode, Failure> {
    let mut interrupted = pin!(platform::shutdown_signal()?);
    apply_flags(&args, &mut file)?;
    if args.opens_menu() {
        let shown_roots = file.roots();
        let roots = shown_roots.clone();
        let tunnel = tunnel_of_this_run(&args, &file).unwrap_or(file.tunnel());
        let chosen = tokio::select! {
            chosen = task::spawn_blocking(move || menu::choose(roots, tunnel, language::of_owner())) => chosen?,
            () = &mut interrupted => None,
        };
        let Some(chosen) = chosen else {
            say!("\n{}", language::of_owner().say("menu-nothing-saved"));
            return Ok(ExitCode::SUCCESS);
        };
        file = reload_with_choices(&file.path, &mut args, &shown_roots, chosen)?;
    } else if !file.exists() && args.root.is_empty() && !args.open {
        return Err("this is the first run, so name the folder to work in: onputer --root <folder>, or choose it in the browser: onputer --open".into());
    }
    let saved = file.check()?;
    let overrides = Overrides {
        is_read_only: args.read_only,
        tunnel: tunnel_of_this_run(&args, &file),
        is_for_stdio: args.for_stdio,
        is_in_background: args.background,
        port: saved.port,
    };
    for warning in file.warnings() {
        complain(&warning);
    }
    workspace_ids::reset_for_new_config(&file)?;
    // At login, a share or a drive may be a moment later than onputer.
    let roots = if args.background {
        Roots::open_even_if_away(&saved, &file)
    } else {
        Roots::open(&saved, &file).map_err(|error| file.error(error.to_string()))?
    };
    for cause in &roots.away {
        complain(&format!("{cause}; it will work once it is back"));
    }
    if args.setup_only {
        let config = overrides.apply(saved);
        file.save()?;
        banner::write(&file, &config)?;
        banner::show(&file, &config);
        return Ok(ExitCode::SUCCESS);
    }
    serve(file, saved, overrides, roots, args.open, interrupted).await
}

/// Reads the config again, and puts the flags and the menu's choices into it. The menu may have been open for long, and
/// what was saved meanwhile, such as a new token or a stdio client's folder, must stay.
fn reload_with_choices(
    path: &Path,
    args: &mut ServeArgs,
    shown_roots: &[String],
    chosen: menu::Chosen,
) -> Result<ConfigFile, Failure> {
    let mut file = ConfigFile::load(path)?;
    apply_flags(args, &mut file)?;
    if chosen.roots != shown_roots {
        let mut added_meanwhile = file.roots();
        added_meanwhile.retain(|root| !shown_roots.contains(root) && !chosen.roots.contains(root));
        file.set("roots", [chosen.roots, added_meanwhile].concat());
    }
    if let Some(tunnel) = chosen.tunnel {
        file.set("tunnel", tunnel.to_string());
        // The choice in the menu came later than the flags, so it outranks them.
        args.tunnel = None;
        args.public_url = None;
    }
    Ok(file)
}

/// Opens the port and the history, serves until it is interrupted or has to make way, and shuts down.
async fn serve(
    mut file: ConfigFile,
    saved: Config,
    mut overrides: Overrides,
    roots: Roots,
    opens_console: bool,
    interrupted: impl Future<Output = ()>,
) -> Result<ExitCode, Failure> {
    let _log = log::start();
    let is_for_stdio = overrides.is_for_stdio;
    let has_no_window = is_for_stdio || overrides.is_in_background;
    let turn = if is_for_stdio { None } else { task::block_in_place(|| daemon::relieve(&saved, &file))? };
    let listener = match bind(&saved, saved.port).await {
        // Stdio clients, the tunnel and the launcher look the port up, so any will do, and nobody is there to choose another.
        Err(_) if has_no_window => bind(&saved, 0).await?,
        bound => bound?,
    };
    let leave = CancellationToken::new();
    if is_for_stdio {
        daemon::leave_with_the_last_client(&file, leave.clone());
    }
    overrides.port = listener.local_addr()?.port();
    let config = overrides.apply(saved.clone());
    let dispatcher = Arc::new(Dispatcher::new(open_services(&config, &file, roots)?));
    file.save()?;
    // A full disk must not stop the start, since reading is what it takes to clean one up.
    if let Err(error) = banner::write(&file, &config) {
        complain(&format!("{error}; writes and commands are refused for as long as the history cannot be written"));
    }
    banner::show(&file, &config);

    let closing = CancellationToken::new();
    let tunnels = TaskTracker::new();
    let sign_in_links = Arc::new(SignInLinks::with_lasting(banner::show_console(&config)));
    let last_look = watch::Sender::new(Instant::now());
    let fixed_setup = FixedSetup {
        sign_in_links: sign_in_links.clone(),
        announce_pairing: if io::stdout().is_terminal() { Some(banner::show_pairing) } else { None },
        config_editor: ConfigEditor { path: file.path.clone(), last_look: last_look.subscribe() },
        autostart: autostart::of(&file)?,
        is_tunnel_fixed: is_for_stdio || overrides.tunnel.is_some(),
        is_in_background: overrides.is_in_background,
        make_way: if has_no_window { Some(leave.clone()) } else { None },
        closing: closing.clone(),
    };
    let setup =
        http::Setup { config: config.clone(), dispatcher: dispatcher.clone(), warnings: Vec::new(), tunnel: None };
    let site = http::Site::new(setup, fixed_setup);
    let server = site.serve(listener);
    let tunnel_runner = TunnelRunner::new(Run::last(&file), is_for_stdio, closing.clone(), tunnels.clone());
    let reloader = ConfigReloader::new(file, saved, overrides, dispatcher.clone(), site, tunnel_runner);
    let services = reloader.services();
    banner::show_ready(&config);
    approval_prompt::start(services.clone());
    if opens_console && config.console {
        let link = format!("{}/console/sign-in?code={}", config.local_origin(), sign_in_links.issue_briefly());
        if open_console::open(&config, &link) {
            say!("{}", language::of_output().say("start-in-browser"));
        }
    }
    approval_notifier::start(services.clone(), sign_in_links);
    let server = tokio::spawn(server);
    drop(turn);
    let until = closing.clone();
    task::spawn_blocking(move || reloader.keep_up(&until, &last_look));

    tokio::select! {
        () = interrupted => {}
        () = leave.cancelled() => {}
        () = housekeeping::run(services) => {}
    }
    closing.cancel();
    tunnels.close();
    let (has_settled, _) = tokio::join!(dispatcher.shut_down(), tokio::time::timeout(TUNNEL_END_TIME, tunnels.wait()));
    let _ = tokio::time::timeout(GOODBYE_TIME, server).await;
    if has_settled {
        Ok(ExitCode::SUCCESS)
    } else {
        Err("a command or a call did not end in time; see `onputer history list`".into())
    }
}

/// What the flags put in place of the config's tunnel, if anything.
fn tunnel_of_this_run(args: &ServeArgs, file: &ConfigFile) -> Option<Choice> {
    if args.for_stdio {
        // A server for stdio clients starts no tunnel, but the last one tells the console which chats are not dead.
        return Run::last(file).tunnel.map(|record| Choice(Some(record.provider)));
    }
    let brings_own_address = args.public_url.is_some() && file.tunnel().has_address();
    if args.tunnel.is_none() && brings_own_address { Some(Choice(None)) } else { args.tunnel }
}

fn open_services(config: &Config, file: &ConfigFile, roots: Roots) -> Result<Arc<Services>, Failure> {
    // Chats can sign in only if the connections can be read, so a damaged file stops the start.
    if config.public_url.is_some() || config.tunnel.0.is_some() {
        connections::Store::in_folder(file.folder()).connections(jiff::Timestamp::now())?;
    }
    let services = Arc::new(task::block_in_place(|| Services::open(config, roots))?);
    for error in services.owngit.iter().filter_map(|entry| entry.link.as_ref().err()) {
        complain(&format!("{error} [{}]", error.code));
    }
    for error in services.history.unreadable() {
        complain(&error.to_string());
    }
    // The owner's own edits leave contents that no task names, and a server may never run for a whole day.
    if services.delete_expired_tasks() || services.store.is_half_full() {
        let services = services.clone();
        task::spawn_blocking(move || services.delete_unneeded_contents());
    }
    Ok(services)
}

fn apply_flags(args: &ServeArgs, file: &mut ConfigFile) -> Result<(), Failure> {
    if !args.root.is_empty() {
        file.set("roots", args.root.iter().map(|root| super::existing_folder(root)).collect::<Result<Vec<_>, _>>()?);
    }
    if let Some(port) = args.port {
        file.set("port", port);
    }
    if let Some(url) = &args.public_url {
        if args.tunnel.is_some_and(Choice::has_address) {
            return Err("that tunnel has its own address, so leave out --public-url".into());
        }
        file.set("publicUrl", url.as_str());
    }
    if let Some(tunnel) = args.tunnel
        && args.setup_only
    {
        file.set("tunnel", tunnel.to_string());
    }
    file.ensure_token();
    Ok(())
}

async fn bind(config: &Config, port: u16) -> Result<TcpListener, Failure> {
    TcpListener::bind((config.bind_address(), port)).await.map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::AddrInUse => {
                "if onputer is running already, perhaps for Claude Desktop, use that one; otherwise choose \
                 another port with --port"
            }
            io::ErrorKind::PermissionDenied => "the system reserves this port; choose another with --port",
            _ => "check \"host\" in the config",
        };
        format!("cannot listen on {}:{port} ({error}); {fix}", config.host).into()
    })
}
