//! Start-up and shutdown, in order.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    pin::pin,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use tokio::{net::TcpListener, runtime::Handle, task};
use tokio_util::sync::CancellationToken;

use super::{Failure, banner, complain, logging, menu};
use crate::services::integrations;
use crate::{
    analysis::Index,
    change::{Batch, Rollback},
    config::{Config, ConfigFile, expand_home},
    history::{self, History},
    http, oauth, platform,
    process::{Programs, Supervisor},
    redact::Redactor,
    secret,
    tools::{self, Dispatcher, Services},
    workspace::{Protected, Workspace, WriteLocks},
};

const RETENTION_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// For the last replies to leave. A stalled client is not waited for.
const GOODBYE_TIME: Duration = Duration::from_millis(500);

#[derive(Default, PartialEq, clap::Args)]
pub struct ServeArgs {
    /// A folder to work in; may repeat. Replaces the saved folders
    #[arg(long, value_name = "FOLDER")]
    root: Vec<PathBuf>,
    /// The port, saved; 0 lets the system choose
    #[arg(long)]
    port: Option<u16>,
    /// The https address of your tunnel, saved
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
    /// Write the config and connection.txt, then exit
    #[arg(long)]
    setup_only: bool,
}

impl ServeArgs {
    pub fn anchor_roots(&mut self) -> io::Result<()> {
        self.root
            .iter_mut()
            .try_for_each(|root| std::path::absolute(expand_home(root)).map(|absolute| *root = absolute))
    }
}

pub fn run(args: ServeArgs, file: ConfigFile) -> Result<ExitCode, Failure> {
    platform::tie_children_to_this_process();
    Handle::current().block_on(start(args, file))
}

async fn start(args: ServeArgs, mut file: ConfigFile) -> Result<ExitCode, Failure> {
    let mut interrupted = pin!(platform::shutdown_signal()?);
    apply_flags(&args, &mut file)?;
    if !args.no_prompt && (args.workspaces || (args.root.is_empty() && io::stdin().is_terminal())) {
        let roots = file.roots();
        let chosen = tokio::select! {
            chosen = task::spawn_blocking(|| menu::choose_roots(roots)) => chosen?,
            () = &mut interrupted => None,
        };
        let Some(roots) = chosen else {
            say!("\nNothing was saved.");
            return Ok(ExitCode::SUCCESS);
        };
        file.set("roots", roots);
    } else if !file.exists() && args.root.is_empty() {
        return Err("this is the first run, so name the folder to work in: onputer --root <folder>".into());
    }
    let mut config = file.check()?;
    config.read_only |= args.read_only;
    file.warnings().iter().for_each(|warning| complain(warning));
    let connections = oauth::Store::in_folder(file.folder());
    let own =
        [file.path.clone(), file.connection_path(), config.history_dir.clone()].into_iter().chain(connections.files());
    let protected = Arc::new(Protected::new(own.chain(integrations::secret_files(&config))));
    let open = |root: &PathBuf| {
        Workspace::open(root, &protected).map_err(|error| {
            file.error(format!(
                "the root {} is not a usable folder ({error}); change it with --root or --workspaces",
                root.display()
            ))
        })
    };
    let workspaces = config.roots.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let publish = |config: &Config| {
        file.save()?;
        banner::write(&file, config).map(|()| banner::show(&file, config))
    };
    if args.setup_only {
        return publish(&config).map(|()| ExitCode::SUCCESS);
    }

    if config.public_url.is_some() {
        connections.connections(jiff::Timestamp::now())?;
    }
    let _log = logging::start();
    let listener = bind(&config).await?;
    config.port = listener.local_addr()?.port();
    let dispatcher = Arc::new(Dispatcher::new(services(&config, workspaces, &protected)?));
    // A code from an earlier run is on no screen, and would keep a new one from being shown.
    if config.public_url.is_some() && io::stdout().is_terminal() {
        connections.cancel_pairing()?;
    }
    publish(&config)?;
    let console_code = banner::show_console(&config);
    say!("onputer {} (process {})", env!("CARGO_PKG_VERSION"), std::process::id());
    say!("onputer ready at {}/mcp\nPress Ctrl+C to stop.", config.local_origin());

    let closing = CancellationToken::new();
    let announce_pairing = io::stdout().is_terminal().then_some(banner::show_pairing as _);
    let setup = http::Setup { config, dispatcher: dispatcher.clone(), connections, console_code, announce_pairing };
    let server = tokio::spawn(http::serve(listener, setup, closing.clone()));
    while tokio::time::timeout(RETENTION_INTERVAL, &mut interrupted).await.is_err() {
        let dispatcher = dispatcher.clone();
        task::spawn_blocking(move || dispatcher.services().history.apply_retention(jiff::Timestamp::now()));
    }
    closing.cancel();
    let has_settled = dispatcher.shut_down().await;
    let _ = tokio::time::timeout(GOODBYE_TIME, server).await;
    if has_settled {
        Ok(ExitCode::SUCCESS)
    } else {
        Err("a command or a call did not end in time; see `onputer history list`".into())
    }
}

fn apply_flags(args: &ServeArgs, file: &mut ConfigFile) -> Result<(), Failure> {
    let checked = |root: &PathBuf| {
        let path = root.to_str().filter(|_| root.is_dir()).map(str::to_owned);
        path.ok_or_else(|| format!("--root {} is not an existing folder", root.display()))
    };
    if !args.root.is_empty() {
        file.set("roots", args.root.iter().map(checked).collect::<Result<Vec<_>, _>>()?);
    }
    if let Some(port) = args.port {
        file.set("port", port);
    }
    if let Some(url) = &args.public_url {
        file.set("publicUrl", url.as_str());
    }
    if !file.exists() || !file.has_token() {
        file.set("token", secret::generate());
    }
    Ok(())
}

async fn bind(config: &Config) -> Result<TcpListener, Failure> {
    TcpListener::bind((config.bind_address(), config.port)).await.map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::AddrInUse => {
                "if onputer is running already, use that one; otherwise choose another port with --port"
            }
            io::ErrorKind::PermissionDenied => "the system reserves this port; choose another with --port",
            _ => "check \"host\" in the config",
        };
        format!("cannot listen on {}:{} ({error}); {fix}", config.host, config.port).into()
    })
}

fn services(config: &Config, workspaces: Vec<Workspace>, protected: &Arc<Protected>) -> Result<Services, Failure> {
    let owngit =
        if config.owngit.is_empty() { Vec::new() } else { task::block_in_place(|| integrations::open(config)) };
    owngit
        .iter()
        .filter_map(|entry| entry.link.as_ref().err())
        .for_each(|error| complain(&format!("{error} [{}]", error.code)));
    let secrets = owngit.iter().flat_map(|entry| &entry.link).flat_map(|link| link.secrets());
    let redactor = Arc::new(Redactor::new(secrets.chain([&config.token]).cloned()));
    // The root need not be configured any more: the batch is half done in it either way.
    let roll_back = |root: &Path, batch: &Batch| {
        let unreachable =
            |_| Rollback { failed: batch.steps().map(|step| step.path.to_owned()).collect(), ..Rollback::default() };
        let report = Workspace::open(root, protected).map_or_else(unreachable, |workspace| workspace.roll_back(batch));
        let Rollback { restored, left_alone, failed } = &report;
        let (restored, unsettled) = (restored.len(), left_alone.len() + failed.len());
        tracing::warn!(
            "a write was cut short: {restored} files put back, {unsettled} to review; see `onputer history list`"
        );
        report
    };
    let history = history::Settings {
        folder: config.history_dir.clone(),
        artifact_max_bytes: config.history_artifact_max_bytes,
        retention_days: config.history_retention_days,
        keep_originals: config.undo,
    };
    Ok(Services {
        indexes: workspaces.iter().map(|_| Index::default()).collect(),
        workspaces,
        owngit,
        history: History::open(history, redactor.clone(), &roll_back)?,
        programs: Programs::outside(config.root_paths()),
        supervisor: Supervisor::new(config.max_commands, redactor.clone()),
        locks: WriteLocks::default(),
        redactor,
        settings: tools::Settings {
            skill_roots: config.skill_roots.clone(),
            allow_commands: config.allow_commands,
            read_only: config.read_only,
            retention_days: config.history_retention_days,
        },
    })
}
