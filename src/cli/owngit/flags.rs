//! The flags of `onputer owngit`.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use onputer_owngit::{Check, DEFAULT_RESULT_LIMIT, RESULT_LIMITS};

#[derive(Subcommand)]
pub enum OwnGitCommand {
    /// Repositories
    Repo(General<RepoCommand>),
    /// Pull requests
    Pr(General<PrCommand>),
    /// Check tasks, correction rounds and check runs
    Check {
        #[command(flatten)]
        remote: Remote,
        /// The file with the check token
        #[arg(long, global = true, value_name = "FILE")]
        credential_file: Option<PathBuf>,
        #[command(subcommand)]
        command: CheckCommand,
    },
    /// Check tokens; --password-file holds the administrator's password
    HelperCredential(General<CredentialCommand>),
    /// Print or install the skill that teaches an agent these commands
    Skill {
        #[arg(long, required_unless_present = "install", conflicts_with_all = ["install", "replace"])]
        print: bool,
        /// A skills folder, such as .agents/skills
        #[arg(long, value_name = "FOLDER")]
        install: Option<PathBuf>,
        /// Replace a changed copy, saving it first
        #[arg(long)]
        replace: bool,
    },
    /// Serve the tools over standard input and output
    Mcp(Mcp),
}

#[derive(Args)]
pub struct Remote {
    /// https://HOST[:PORT] [default: from the clone's origin]
    #[arg(long, global = true)]
    pub server: Option<String>,
    /// The repository's id [default: from the clone's origin]
    #[arg(long, global = true)]
    pub repository: Option<String>,
    /// Send secrets over plain http; only the user may decide this
    #[arg(long, global = true)]
    pub accept_insecure_http: bool,
}

#[derive(Args)]
pub struct General<C: Subcommand> {
    #[command(flatten)]
    pub remote: Remote,
    /// The file with the password
    #[arg(long, global = true, value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    #[command(subcommand)]
    pub command: C,
}

#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    pub remote: Remote,
    /// The clone
    #[arg(long, default_value = ".", value_name = "FOLDER")]
    pub workdir: PathBuf,
    /// The file with the shared password
    #[arg(long, value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    /// The file with the check token; adds the check tools
    #[arg(long, value_name = "FILE")]
    pub credential_file: Option<PathBuf>,
    /// Leave out check_run
    #[arg(long)]
    pub no_run_check: bool,
    /// The most bytes in a result
    #[arg(long, default_value_t = DEFAULT_RESULT_LIMIT, value_parser = result_limit)]
    pub result_limit: usize,
}

#[derive(Subcommand)]
pub enum RepoCommand {
    List,
    Show,
    Create {
        #[arg(long)]
        name: String,
        #[arg(long, default_value = "")]
        description: String,
    },
}

#[derive(Args)]
pub struct Number {
    #[arg(long)]
    pub number: NonZeroU64,
}

#[derive(Args)]
pub struct Pair {
    #[arg(long)]
    pub number: NonZeroU64,
    #[arg(long)]
    pub source_oid: String,
    #[arg(long)]
    pub target_oid: String,
}

#[derive(Args)]
pub struct OptionalPair {
    #[arg(long)]
    pub number: NonZeroU64,
    #[arg(long)]
    pub source_oid: Option<String>,
    #[arg(long)]
    pub target_oid: Option<String>,
}

#[derive(Subcommand)]
pub enum PrCommand {
    /// List them; the three flags need a later server
    List {
        /// open, closed, merged or all
        #[arg(long)]
        state: Option<String>,
        #[arg(long)]
        limit: Option<u64>,
        #[arg(long)]
        before: Option<NonZeroU64>,
    },
    Show(Number),
    Create {
        #[arg(long)]
        title: String,
        #[arg(long, value_name = "BRANCH")]
        source: String,
        #[arg(long, value_name = "BRANCH")]
        target: String,
        /// request or skip
        #[arg(long)]
        review: Option<String>,
        /// Markdown; - is standard input
        #[arg(long, value_name = "FILE")]
        body_file: Option<PathBuf>,
    },
    Edit {
        #[arg(long)]
        number: NonZeroU64,
        #[arg(long)]
        edit_revision: u64,
        #[arg(long)]
        title: Option<String>,
        /// Markdown; - is standard input
        #[arg(long, value_name = "FILE")]
        body_file: Option<PathBuf>,
    },
    Diff {
        #[command(flatten)]
        pair: OptionalPair,
        /// Leave out the patch
        #[arg(long, conflicts_with = "patch")]
        stat: bool,
        /// Print the bare patch
        #[arg(long)]
        patch: bool,
    },
    Mergeability(OptionalPair),
    #[command(subcommand)]
    Review(ReviewCommand),
    Merge(Pair),
    Close(Number),
    Reopen(Number),
}

#[derive(Subcommand)]
pub enum ReviewCommand {
    Request(Pair),
    Skip(Pair),
    Submit {
        #[command(flatten)]
        pair: Pair,
        /// approved or changes_requested
        #[arg(long)]
        decision: String,
        #[arg(long)]
        reviewer: String,
        /// Markdown; - is standard input
        #[arg(long, value_name = "FILE")]
        note_file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Task {
    #[arg(long)]
    pub task: String,
}

#[derive(Subcommand)]
pub enum CheckCommand {
    #[command(subcommand)]
    Task(TaskCommand),
    Status(Task),
    #[command(subcommand)]
    Cycle(CycleCommand),
    Log {
        #[arg(long)]
        attempt: String,
    },
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Run the committed checks and record the result; exits 0 passed, 1 not passed, 2 unconfirmed, 130 cancelled
    Run(RunFlags),
}

#[derive(Args)]
pub struct RunFlags {
    #[arg(long)]
    pub task: String,
    /// The correction round that this run verifies
    #[arg(long)]
    pub cycle: Option<String>,
    #[arg(long, default_value = ".", value_name = "FOLDER")]
    pub workdir: PathBuf,
    /// For each check, such as 90s or 1h30m
    #[arg(long, default_value = "10m", value_parser = duration)]
    pub timeout: Duration,
    /// Bytes, for each check
    #[arg(long, default_value_t = 65_536)]
    pub output_limit: usize,
    /// Record nothing on the server
    #[arg(long)]
    pub no_upload: bool,
    /// Run this instead of the committed checks; may repeat
    #[arg(long, value_name = "NAME=COMMAND", value_parser = check)]
    pub check: Vec<Check>,
}

#[derive(Subcommand)]
pub enum TaskCommand {
    New {
        #[arg(long)]
        title: Option<String>,
    },
    /// List them; the two flags need a later server
    List {
        #[arg(long)]
        limit: Option<u64>,
        #[arg(long)]
        before: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum CycleCommand {
    /// Spend one of the task's three correction rounds
    Reserve(Task),
    List(Task),
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    Show,
}

#[derive(Subcommand)]
pub enum CredentialCommand {
    /// Issue a token into a new private file
    Create {
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
        #[arg(long)]
        label: Option<String>,
    },
    List,
    Revoke {
        #[arg(long)]
        id: String,
    },
}

fn duration(text: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    const LONGEST: Duration = Duration::from_hours(365 * 24);
    let duration: Duration = text.parse::<jiff::SignedDuration>()?.try_into()?;
    if duration > LONGEST {
        return Err("it must be at most a year".into());
    }
    Ok(duration)
}

fn result_limit(text: &str) -> Result<usize, String> {
    match text.parse() {
        Ok(limit) if RESULT_LIMITS.contains(&limit) => Ok(limit),
        _ => Err(format!("must be {} to {}", RESULT_LIMITS.start(), RESULT_LIMITS.end())),
    }
}

fn check(text: &str) -> Result<Check, &'static str> {
    match text.split_once('=') {
        Some((name, command)) if !name.trim().is_empty() && !command.trim().is_empty() => {
            Ok(Check { name: name.trim().to_owned(), command: command.to_owned() })
        }
        _ => Err("must be NAME=COMMAND"),
    }
}
