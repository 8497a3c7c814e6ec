//! A study on a real Slurm, in a network of its own that has only the loopback interface.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::tools::{Tools, files, succeed};

const PATIENCE: Duration = Duration::from_secs(120);
/// Less than the shards that are asked for.
const MAX_ARRAY_SIZE: usize = 4;
const ODD_NAME: &str = "=a 'b' \"c\",$(d) <script>";

/// Its servers stop when it is dropped.
struct Cluster {
    config: PathBuf,
    servers: Vec<Child>,
}

pub fn isolate(tools: &Tools) -> Result<()> {
    let mut unshare = Command::new("unshare");
    unshare.arg("--net").arg(std::env::current_exe()?).args(["studies", "slurm", "--is-isolated"]);
    ensure!(unshare.env("ISAKIT", tools.isakit().get_program()).status()?.success(), "the run on Slurm failed");
    Ok(())
}

pub fn run(tools: &Tools) -> Result<()> {
    let (cluster, folder) = (Cluster::start(&tools.scratch("slurm"))?, tools.scratch(ODD_NAME));
    fs::create_dir(&folder)?;
    let programs = serde_json::to_string(&files("programs", "c")?)?;
    let study = format!("{ODD_NAME}.toml");
    fs::write(
        folder.join(&study),
        format!("format = 1\nprograms = {programs}\nregisters = '4..12'\nvary.ways = [1, 2]"),
    )?;
    let sweep = || {
        let mut sweep = tools.isakit();
        sweep.current_dir(&folder).env("SLURM_CONF", &cluster.config);
        sweep.args(["sweep", &study, "--no-cache", "--format=markdown"]);
        sweep
    };
    let report = tools.scratch("report");
    let mut remote = sweep();
    remote.args(["--slurm", "--shards=6", "--sbatch=--job-name=trial", "--sbatch=--time=10", "-o"]).arg(&report);
    let remote = remote.stderr(Stdio::piped()).spawn()?;
    let running = ["--noheader", "--states=RUNNING", "--name=trial", "--format=%i"];
    let victim = wait_for("a job to run", || Some(cluster.ask("squeue", &running).ok()?.lines().next()?.to_owned()))?;
    cluster.ask("scancel", &[&victim])?;
    let output = remote.wait_with_output()?;
    let notes = String::from_utf8_lossy(&output.stderr);
    print!("cancelled job {victim}\n{notes}");
    ensure!(output.status.success(), "the sweep failed");
    ensure!(notes.contains(&format!("1 lost of {MAX_ARRAY_SIZE} shards")), "just one shard should have run again");
    ensure!(fs::read(report)? == succeed(&mut sweep())?.stdout, "the report differs from the local one");
    ensure!(folder.read_dir()?.count() == 1, "the sweep has left files behind");
    println!("the report is the same as the local one");
    Ok(())
}

impl Cluster {
    fn start(folder: &Path) -> Result<Cluster> {
        // The C library resolves no name while 127.0.0.1 is the only address.
        for command in ["link set lo up", "address add 127.0.0.2/8 dev lo"] {
            succeed(Command::new("ip").args(command.split(' ')))?;
        }
        fs::create_dir(folder)?;
        let mut cluster = Cluster { config: folder.join("slurm.conf"), servers: Vec::new() };
        let at = folder.display();
        let config = format!(
            "ClusterName=trial\nSlurmctldHost=localhost(127.0.0.1)\nSlurmUser=root\nAuthInfo=socket={at}/munge\n\
             StateSaveLocation={at}/state\nSlurmdSpoolDir={at}/spool\nSlurmctldPidFile={at}/slurmctld.pid\n\
             SlurmdPidFile={at}/slurmd.pid\nMailProg=/bin/true\nProctrackType=proctrack/pgid\nTaskPlugin=task/none\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\n\
             MaxArraySize={MAX_ARRAY_SIZE}\nNodeName=localhost NodeAddr=127.0.0.1 CPUs=2\n\
             PartitionName=all Nodes=localhost Default=YES\n"
        );
        fs::write(&cluster.config, config)?;
        succeed(Command::new("mungekey").arg(format!("--keyfile={at}/key")))?;
        let paths = [("socket", "munge"), ("key-file", "key"), ("pid-file", "munge.pid"), ("seed-file", "seed")];
        let paths = paths.map(|(option, name)| format!("--{option}={at}/{name}"));
        // `--force` lets it use a folder that only its owner can enter.
        cluster.serve("munged", &[&["--foreground", "--force"], &paths.each_ref().map(String::as_str)[..]].concat())?;
        wait_for("munged", || folder.join("munge").exists().then_some(()))?;
        cluster.serve("slurmctld", &["-D"])?;
        cluster.serve("slurmd", &["-D", "-N", "localhost"])?;
        let is_idle =
            || cluster.ask("sinfo", &["--noheader", "--format=%t"]).ok().filter(|state| state.trim() == "idle");
        wait_for("the node", is_idle).with_context(|| fs::read_to_string(folder.join("log")).unwrap_or_default())?;
        Ok(cluster)
    }

    fn serve(&mut self, program: &str, arguments: &[&str]) -> Result<()> {
        let log = fs::File::options().create(true).append(true).open(self.config.with_file_name("log"))?;
        let mut server = Command::new(program);
        server.args(arguments).env("SLURM_CONF", &self.config).stdout(log.try_clone()?).stderr(log);
        self.servers.push(server.spawn().with_context(|| format!("cannot run {program}"))?);
        Ok(())
    }

    fn ask(&self, program: &str, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8(succeed(Command::new(program).args(arguments).env("SLURM_CONF", &self.config))?.stdout)?)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.ask("scancel", &["--partition=all"]);
        let _ = wait_for("the jobs to end", || {
            self.ask("squeue", &["--noheader"]).unwrap_or_default().is_empty().then_some(())
        });
        for server in self.servers.iter_mut().rev() {
            // Killed outright, the controller would leave a child behind.
            let _ = Command::new("kill").arg(server.id().to_string()).status();
            let _ = server.wait();
        }
    }
}

fn wait_for<T>(what: &str, find: impl Fn() -> Option<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = find() {
            return Ok(found);
        }
        ensure!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
