//! Running a sweep's shards as a Slurm job array, and again for those that are lost.
//!
//! A shard is done when its file is in the folder and is of this very sweep. What Slurm says of a job only decides
//! when to stop waiting.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use isakit_source::Diagnostic;
use isakit_sweep::{Results, Shard, Sweep};
use signal_hook::consts::TERM_SIGNALS;

use super::progress::Progress;
use super::{SHARD_EXTENSION, absolute};
use crate::output::{self, Destination};
use crate::{Error, Result};

const SCRIPT: &str = include_str!("task.sh");
/// Slurm's default, for a site that does not show its own.
const USUAL_MAX_ARRAY_SIZE: usize = 1001;
/// Fewer points than this are not worth a job's overhead.
const POINTS_PER_SHARD: usize = 200;
const MAX_DEFAULT_SHARDS: usize = 100;
const ATTEMPTS: usize = 3;
/// The folder is looked at often, but the controller is asked ever more seldom, as its manual requests.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const ASK_INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
const MAX_UNANSWERED: usize = 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Clusters")]
pub struct Slurm {
    /// Run the points as a Slurm job array, and merge the results
    #[arg(long)]
    slurm: bool,
    /// How many jobs the array has [default: one for each 200 points, up to 100]
    #[arg(long, value_name = "N", requires = "slurm", value_parser = clap::value_parser!(u32).range(1..))]
    shards: Option<u32>,
    /// Pass an option to `sbatch`, such as `--sbatch=--time=30`; repeat it for each
    #[arg(long = "sbatch", value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Makes this command, with `--shard`, one task of the array that the rest of it would submit.
    #[arg(long, hide = true, requires = "shard")]
    task_folder: Option<PathBuf>,
}

pub struct Cluster {
    slurm: Slurm,
    /// Where the command was typed.
    start: PathBuf,
}

struct Job {
    id: String,
    /// `--clusters=NAME`, if it is not on the local one.
    cluster: Option<String>,
}

impl Slurm {
    pub fn is_wanted(&self) -> bool {
        self.slurm
    }

    pub fn task_output(&self, shard: Option<Shard>) -> Option<PathBuf> {
        Some(shard_path(self.task_folder.as_ref()?, shard?))
    }

    pub fn cluster(self) -> Result<Option<Cluster>> {
        let is_ours = |option: &&String| ["--array", "--wrap", "-a"].iter().any(|name| option.starts_with(name));
        if let Some(option) = self.options.iter().find(is_ours) {
            return Err(Error::usage(format!("`{option}` cannot be passed to `sbatch`: `--shards` sizes the array")));
        }
        self.slurm.then(|| Ok(Cluster { slurm: self, start: absolute(Path::new("."))? })).transpose()
    }
}

impl Cluster {
    /// The shards stay on disk until their report is written, so the same command goes on from where it was stopped.
    pub fn run(&self, sweep: &Sweep, report: impl FnOnce(Results) -> Result<()>) -> Result<()> {
        let count = self.shard_count(sweep)?;
        let folder = self.start.join(format!("isakit-{}-{count}", sweep.identity()));
        fs::create_dir_all(&folder)
            .map_err(|cause| Diagnostic::new(format!("cannot make `{}`: {cause}", folder.display())))?;
        Destination::new(Some(folder.join("task.sh")))?.write(SCRIPT)?;
        let shards = Vec::from_iter((1..=count).map(|number| Shard { number, count }));
        let mut missing = shards.clone();
        let is_done = |shard: Shard| sweep.has_shard(shard, &shard_path(&folder, shard));
        missing.retain(|&shard| !is_done(shard));
        let [stop, is_over] = [false; 2].map(|flag| Arc::new(AtomicBool::new(flag)));
        for &signal in TERM_SIGNALS {
            // Without these, an interrupt only leaves the job running.
            let _ = signal_hook::flag::register_conditional_default(signal, is_over.clone());
            let _ = signal_hook::flag::register(signal, stop.clone());
        }
        for attempt in 0..ATTEMPTS {
            if missing.is_empty() {
                break;
            }
            // A stale file would be read again at every look.
            missing.iter().for_each(|&shard| _ = fs::remove_file(shard_path(&folder, shard)));
            let job = self.submit(&folder, &missing)?;
            let what = if attempt == 0 { "" } else { "lost " };
            output::note(&format!("submitted job {} for {} {what}of {count} shards\n", job.id, missing.len()));
            let progress = Progress::new("shards");
            job.wait(&stop, || {
                missing.retain(|&shard| !is_done(shard));
                progress.show(count - missing.len(), count);
                missing.is_empty()
            })?;
        }
        is_over.store(true, Ordering::Relaxed);
        if let Some(first) = missing.first() {
            let log = folder.join(format!("{}.log", first.number - 1));
            let error = Diagnostic::new(format!("{} of {count} shards were lost {ATTEMPTS} times", missing.len()));
            return Err(error
                .help(format!(
                    "`{}` may say why; the nodes must see isakit and the study at the same paths",
                    log.display()
                ))
                .into());
        }
        report(sweep.merge(&Vec::from_iter(shards.iter().map(|&shard| shard_path(&folder, shard))))?)?;
        let _ = fs::remove_dir_all(folder);
        Ok(())
    }

    fn shard_count(&self, sweep: &Sweep) -> Result<usize> {
        let limit = array_limit(&self.ask("scontrol", ["show", "config"].map(OsString::from))?);
        if limit == 0 {
            return Err(Diagnostic::new("this Slurm allows no job arrays")
                .help("`--shard` and `isakit merge` need none")
                .into());
        }
        let usual = sweep.size().div_ceil(POINTS_PER_SHARD).min(MAX_DEFAULT_SHARDS).min(limit);
        let wanted = self.slurm.shards.map_or(usual, |count| count as usize).min(sweep.size());
        if wanted > limit {
            output::note(&format!("this Slurm allows arrays of {limit} jobs, so there are {limit} shards\n"));
        }
        Ok(wanted.min(limit))
    }

    fn submit(&self, folder: &Path, shards: &[Shard]) -> Result<Job> {
        let isakit =
            std::env::current_exe().map_err(|cause| Diagnostic::new(format!("cannot find isakit itself: {cause}")))?;
        let runs = shards.chunk_by(|first, second| first.number + 1 == second.number);
        let indexes =
            Vec::from_iter(runs.map(|run| format!("{}-{}", run[0].number - 1, run[run.len() - 1].number - 1)));
        // The path is a pattern, so it names only the folder that we made: the rest might hold a `%`.
        let log = format!("--output={}/%a.log", folder.file_name().unwrap_or_default().display());
        // The user's options come after those that they may change.
        let options = ["--job-name=isakit".to_owned(), log].into_iter().chain(self.slurm.options.iter().cloned());
        let options = options.chain(["--parsable".to_owned(), format!("--array={}", indexes.join(","))]);
        let paths = [folder.join("task.sh"), self.start.clone(), isakit, folder.to_owned()].map(OsString::from);
        let arguments = options.map(OsString::from).chain(paths).chain([shards[0].count.to_string().into()]);
        let answer = self.ask("sbatch", arguments.chain(std::env::args_os().skip(2)))?;
        let line = answer.lines().last().unwrap_or_default().trim();
        let (id, cluster) = line.split_once(';').map_or((line, None), |(id, cluster)| (id, Some(cluster)));
        if id.parse::<u64>().is_err() {
            return Err(Diagnostic::new(format!("`sbatch` gave no job's number, but `{line}`")).into());
        }
        Ok(Job { id: id.to_owned(), cluster: cluster.map(|name| format!("--clusters={name}")) })
    }

    fn ask(&self, program: &str, arguments: impl IntoIterator<Item = OsString>) -> Result<String, Diagnostic> {
        answer(Command::new(program).args(arguments).current_dir(&self.start))
    }
}

impl Job {
    /// Until `look` says that all is done, or the job has left the queue. An interrupt cancels it.
    fn wait(&self, stop: &AtomicBool, mut look: impl FnMut() -> bool) -> Result<(), Diagnostic> {
        let (mut interval, mut asked, mut unanswered) = (ASK_INTERVALS[0], Instant::now(), 0);
        while !look() {
            if stop.load(Ordering::Relaxed) {
                answer(self.command("scancel").arg(&self.id))?;
                let error = Diagnostic::new(format!("interrupted, so job {} is cancelled", self.id));
                return Err(error.help("the same command goes on with the shards that are left"));
            }
            std::thread::sleep(LOOK_INTERVAL);
            if asked.elapsed() < interval {
                continue;
            }
            (asked, interval) = (Instant::now(), (interval * 3 / 2).min(ASK_INTERVALS[1]));
            match self.is_queued() {
                Ok(true) => unanswered = 0,
                Ok(false) => return Ok(_ = look()),
                Err(error) if unanswered == MAX_UNANSWERED => {
                    return Err(error.help(format!("job {} may still be running", self.id)));
                }
                Err(_) => unanswered += 1,
            }
        }
        Ok(())
    }

    fn is_queued(&self) -> Result<bool, Diagnostic> {
        let mut squeue = self.command("squeue");
        // A user's defaults for `squeue` might filter the job out.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
            squeue.env_remove(name);
        }
        match answer(squeue.args(["--noheader", "--format=%F", "--jobs", &self.id])) {
            // The controller forgets a job some minutes after its end.
            Err(error) if error.message.contains("Invalid job id") => Ok(false),
            listing => Ok(listing?.lines().any(|line| line.trim() == self.id)),
        }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(&self.cluster);
        command
    }
}

fn shard_path(folder: &Path, shard: Shard) -> PathBuf {
    folder.join(format!("{}.{SHARD_EXTENSION}", shard.number))
}

/// How many tasks an array may have, by the output of `scontrol show config`. Indexes stay below `MaxArraySize`.
fn array_limit(config: &str) -> usize {
    let setting = |name: &str| {
        let mut lines = config.lines().filter_map(|line| line.split_once('='));
        lines.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let parameters = setting("SchedulerParameters").unwrap_or_default().split(',');
    let tasks = parameters.filter_map(|parameter| parameter.strip_prefix("max_array_tasks="));
    let others = tasks.chain(setting("MaxJobCount")).filter_map(|limit| limit.parse().ok());
    others.fold(setting("MaxArraySize").and_then(|it| it.parse().ok()).unwrap_or(USUAL_MAX_ARRAY_SIZE), usize::min)
}

fn answer(command: &mut Command) -> Result<String, Diagnostic> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().map_err(|cause| {
        Diagnostic::new(format!("cannot run `{program}`: {cause}")).help("`--slurm` needs Slurm's commands on the path")
    })?;
    if !output.status.success() {
        return Err(Diagnostic::new(format!("`{program}` failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
