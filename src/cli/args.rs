//! The command line's grammar.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use jiff::ZonedDateTime;
use jiff::civil::Date;

use crate::domain::{Area, Kind, Per};
use crate::memory::browse::{KINDS, Shelf};
use crate::store::DEFAULT_SPACE;
use crate::train::Stage;
use crate::transfer::Format;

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
    /// Keeps separate memories under this name, such as work
    #[arg(long, global = true, env = "TIERCE_SPACE", value_name = "NAME", default_value = DEFAULT_SPACE, value_parser = space)]
    pub space: String,
    /// Prints one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Opens the terminal interface (the default)
    Chat {
        /// Starts in a session that stores nothing
        #[arg(long)]
        incognito: bool,
    },
    /// Opens the interface on a throwaway store with an invented person's history
    Demo,
    /// Answers one message with memory; piped input is attached as material
    Ask {
        #[arg(required = true)]
        text: Vec<String>,
        /// Also learns from the message, with no review
        #[arg(long)]
        remember: bool,
        /// Carries on the latest session
        #[arg(long = "continue", short = 'c')]
        resume: bool,
    },
    /// Takes in history from ChatGPT, Claude, llm, aichat, mem0, a list of facts or Tierce's own files
    Import {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Says what is new, and stores nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Writes the store to standard output
    Export {
        #[arg(long, default_value = "jsonl")]
        format: Format,
    },
    /// Lists, shows, renames and deletes sessions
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
        #[command(flatten)]
        tracing: TracingArgs,
    },
    /// Lists and changes memories
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// Trains the query rewriter on your own memories and feedback
    Tune,
    /// Serves memory to other programs, by the Model Context Protocol on standard input and output
    Mcp {
        /// Offers only recall and search
        #[arg(long)]
        read_only: bool,
    },
    /// Lists the models that the provider offers
    Models,
    /// Shows where the config file and the data are, and the settings in effect
    Config {
        /// Shows the interface's keys instead
        #[arg(long)]
        keys: bool,
    },
    /// Prints a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Prints the manual page, or writes one for each command into a folder
    Man { folder: Option<PathBuf> },
    /// Embeds the archive with the embedder that is set now; if it is stopped, it resumes
    Reindex,
    /// Copies the store to one file, even while it is in use
    Backup {
        /// Without it, the copy goes among the automatic backups
        file: Option<PathBuf>,
        /// Lists the automatic backups instead
        #[arg(long, conflicts_with = "file")]
        list: bool,
    },
    /// Replaces the store with a backup, even while it is in use
    Restore {
        /// Without it, the latest automatic backup
        file: Option<PathBuf>,
    },
    /// Erases the bin, or the whole of a space, from the disk
    #[command(group = clap::ArgGroup::new("what").required(true))]
    Purge {
        /// Every forgotten memory, with its sentences
        #[arg(long, group = "what")]
        bin: bool,
        /// Every session, memory and automatic backup
        #[arg(long, group = "what")]
        everything: bool,
    },
    /// Measures memory on case files and public benchmarks, in throwaway stores
    Eval(EvalArgs),
    /// Checks the records, the indexes, the models and the provider
    Doctor {
        /// First rebuilds all that is derived from the records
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

#[derive(Args)]
#[command(group = clap::ArgGroup::new("wanted").args(["expect", "reject"]).multiple(true))]
pub struct TracingArgs {
    /// Shows each step, and each candidate with the terms of its score and its fate
    #[arg(long, conflicts_with = "deep")]
    pub explain: bool,
    /// Says why this memory was left out
    #[arg(long, value_name = "ID", conflicts_with_all = ["deep", "explain"])]
    pub why_not: Option<String>,
    /// Adds the question and your sessions to a case file for `tierce eval`
    #[arg(long, value_name = "FILE", conflicts_with = "batch", requires = "wanted")]
    pub save_case: Option<PathBuf>,
    /// Words that the case should recall; repeatable
    #[arg(long, value_name = "WORDS", requires = "save_case")]
    pub expect: Vec<String>,
    /// Words that it should not; repeatable
    #[arg(long, value_name = "WORDS", requires = "save_case")]
    pub reject: Vec<String>,
}

#[derive(Args)]
pub struct EvalArgs {
    /// Case files, or the data of LoCoMo, Memora, LongMemEval or PerMemBench as published
    #[arg(required_unless_present = "compare")]
    pub paths: Vec<PathBuf>,
    /// Only the cases whose id contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub only: String,
    /// Lists each check that fails
    #[arg(long)]
    pub failures: bool,
    /// Also measures how long memories stay in Tiers 1 and 2, for each gate and two budgets
    #[arg(long)]
    pub retention: bool,
    /// Also runs with each mechanism off in turn
    #[arg(long)]
    pub ablate: bool,
    /// Also runs with these settings, and compares the two; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub versus: Vec<String>,
    /// Compares two runs that were saved with --json
    #[arg(long, num_args = 2, value_names = ["BEFORE", "AFTER"], conflicts_with = "paths")]
    pub compare: Vec<PathBuf>,
    /// Has the provider answer each question, and a model judge the answer
    #[arg(long)]
    pub answers: bool,
    /// The provider's model that judges, if not the one that answers
    #[arg(long, value_name = "MODEL", requires = "answers")]
    pub judge: Option<String>,
}

#[derive(Subcommand)]
pub enum SessionsCommand {
    /// Lists sessions, oldest first
    List {
        /// Only those with this in their title or messages, the best last
        #[arg(long, value_name = "TEXT", default_value = "")]
        search: String,
    },
    /// Lists the projects that the gate has noticed, with their running state
    Projects,
    /// Prints a session's messages
    Show { id: String },
    /// Names a session; with no title, it goes by its first words
    Rename { id: String, title: Vec<String> },
    /// Deletes a session's messages, and bins the memories that rest on it alone
    Delete {
        id: String,
        /// Erases both from the disk
        #[arg(long)]
        purge: bool,
    },
    /// Shows why the gate decided as it did, and what the session has taught
    Explain { id: String },
    /// Shows what the session would teach under the settings given with --set; changes nothing
    Replay { id: String },
    /// Shows a session's review; with a flag, changes and accepts it
    Review {
        id: String,
        /// Accepts it as it stands
        #[arg(long)]
        accept: bool,
        /// Reverses the gate
        #[arg(long)]
        flip: bool,
        /// Ticks or unticks the change with this number; repeatable
        #[arg(long, value_name = "N")]
        toggle: Vec<std::num::NonZeroUsize>,
    },
}

#[derive(Args)]
pub struct Ids {
    /// One or more ids, or their first characters
    #[arg(required = true, value_name = "ID")]
    pub ids: Vec<String>,
}

#[derive(Args)]
pub struct FilterArgs {
    /// Only those with these words
    pub search: Vec<String>,
    /// The same as --standing all
    #[arg(long, conflicts_with = "standing")]
    pub all: bool,
    #[arg(long, default_value = "current")]
    pub standing: Shelf,
    #[arg(long, value_parser = KINDS)]
    pub kind: Option<String>,
    #[arg(long, value_parser = 1..=3)]
    pub tier: Option<i64>,
    /// An area of life, such as food or work
    #[arg(long)]
    pub area: Option<Area>,
    /// A project's id, or a word of its label
    #[arg(long)]
    pub project: Option<String>,
    /// A category of the ledger
    #[arg(long)]
    pub category: Option<String>,
    /// What was known at the end of that day
    #[arg(long, value_name = "DATE")]
    pub as_of: Option<Date>,
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Lists memories, oldest first
    List(FilterArgs),
    /// Shows a memory with its source, its versions and its priority
    Show { id: String },
    /// Shows the profile and the semantic memories
    Profile,
    /// Lists open to-dos and coming events
    Agenda,
    /// Shows each category of the ledger with its totals and goal
    Ledger {
        /// day, week, month or year
        #[arg(long)]
        per: Option<Per>,
    },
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
    /// Moves memories to the bin, from where they are never recalled
    Forget {
        #[command(flatten)]
        ids: Ids,
        /// Erases them from the disk, with their sentences and the replies that repeated them
        #[arg(long)]
        purge: bool,
    },
    /// Marks memories as no longer true, to-dos as done and events as off
    Retire(Ids),
    /// Takes memories out of the bin or out of retirement
    Restore(Ids),
    /// Makes several memories one
    Merge(Ids),
    /// Accepts what an MCP client wrote or forgot
    Approve(Ids),
    /// Keeps memories in Tier 1, where no engine overrides them
    Pin {
        #[command(flatten)]
        ids: Ids,
        /// Unpins them
        #[arg(long)]
        off: bool,
    },
    /// Keeps memories from remote providers and MCP clients
    Private {
        #[command(flatten)]
        ids: Ids,
        /// Lets them be sent again
        #[arg(long)]
        off: bool,
    },
    /// Files memories as fact, preference or insight
    Kind {
        kind: Kind,
        #[command(flatten)]
        ids: Ids,
    },
    /// Puts memories in a tier, or with auto leaves it to their priority
    Tier {
        #[arg(value_parser = ["1", "2", "3", "auto"])]
        tier: String,
        #[command(flatten)]
        ids: Ids,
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
    /// Does the last undone change again
    Redo,
}

/// It names a folder, on file systems that ignore case too.
fn space(name: &str) -> Result<String, &'static str> {
    let is_plain = (1..=60).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    is_plain.then(|| name.to_lowercase()).ok_or("use only letters, digits, - and _")
}
