//! The command line's grammar.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use jiff::ZonedDateTime;

use crate::train::Stage;

/// A terminal chat assistant whose memory of you is personal, current, visible and yours to edit.
#[derive(Parser)]
#[command(name = "tierce", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Where memories are kept; created if missing
    #[arg(long, global = true, env = "TIERCE_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The config file to read in place of the usual one
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Overrides one setting, such as chat.model=llama3.2; repeatable
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Prints one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Opens the terminal interface (the default)
    Chat,
    /// Answers one message with memory; piped input is attached as material
    Ask {
        #[arg(required = true)]
        text: Vec<String>,
        /// Also learns from the message, with no review
        #[arg(long)]
        remember: bool,
    },
    /// Takes in session files, or restores an export
    Import {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Writes everything as JSON Lines, in a form that import restores
    Export,
    /// Shows sessions and the gate's decisions
    #[command(subcommand)]
    Sessions(SessionsCommand),
    /// Ranks archived messages for a query
    Search {
        #[command(flatten)]
        query: QueryArgs,
        /// How many messages to show
        #[arg(long, default_value_t = 10)]
        limit: usize,
    },
    /// Shows the user state that a query would be given; changes nothing
    Recall {
        #[command(flatten)]
        query: QueryArgs,
        /// The most characters of remembered text
        #[arg(long, value_name = "CHARS")]
        budget: Option<usize>,
        /// Has the server's model plan the search even if local recall would do
        #[arg(long)]
        deep: bool,
    },
    /// Lists and changes memories
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// Trains the query rewriter on your own memories and feedback
    Tune,
    /// Checks the store against its indexes
    Doctor {
        /// Rebuilds both indexes first
        #[arg(long)]
        repair: bool,
    },
    /// Shows how the reader labels each line of standard input; for work on Tierce itself
    #[command(hide = true)]
    Read,
    /// Retrains the shipped weights; for work on Tierce itself
    #[command(hide = true)]
    Train {
        /// The first stage to train
        #[arg(long, default_value = "reader")]
        from: Stage,
        #[arg(long, default_value = "assets")]
        assets: PathBuf,
    },
}

#[derive(Args)]
pub struct QueryArgs {
    #[arg(required_unless_present = "batch", conflicts_with = "batch")]
    pub text: Vec<String>,
    /// The moment of asking; hides what was learnt later
    #[arg(long, value_name = "TIME", value_parser = crate::text::times::parse)]
    pub now: Option<ZonedDateTime>,
    /// Reads one JSON object a line from standard input: query, and optionally now, budget and earlier
    #[arg(long)]
    pub batch: bool,
}

#[derive(Subcommand)]
pub enum SessionsCommand {
    /// Lists sessions, oldest first
    List,
    /// Lists the projects that the gate has noticed, with their running state
    Projects,
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Lists current memories, oldest first
    List {
        /// Includes retired memories and the bin
        #[arg(long)]
        all: bool,
    },
    /// Shows the profile and the semantic memories
    Profile,
    /// Remembers the text exactly as given
    Add {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Replaces a memory's text
    Edit {
        id: String,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Moves a memory to the bin, from where it is never recalled
    Forget { id: String },
    /// Takes a memory back out of the bin
    Restore { id: String },
    /// Keeps a memory in Tier 1, where no engine overrides it
    Pin {
        id: String,
        /// Unpins it
        #[arg(long)]
        off: bool,
    },
    /// Says whether a memory helped with a query, which feeds ranking and `tierce tune`
    Rate {
        id: String,
        #[arg(required = true)]
        query: Vec<String>,
        /// It did not help
        #[arg(long)]
        irrelevant: bool,
    },
    /// Reverses the last change to memories
    Undo,
}
