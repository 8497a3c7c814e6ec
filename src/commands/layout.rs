//! `isakit layout`: split arrays of structs where that is safe and pays.

use std::path::{Path, PathBuf};

use isakit_reports::{Advice, Rewrite};
use isakit_source::{Diagnostic, FileId, Sources};
use similar::TextDiff;

use crate::Result;
use crate::job::{Job, JobArguments};
use crate::options::Simulation;
use crate::output::{self, Destination};

#[derive(clap::Args)]
#[command(mut_arg("layout", |it| it.hide(true)), mut_arg("profile_guided", |it| it.hide(true)))]
pub struct Arguments {
    /// Print the source with the proposed changes
    #[arg(long, group = "product")]
    rewrite: bool,
    /// Print the proposed changes as a patch, for `patch -p0`
    #[arg(long, group = "product")]
    diff: bool,
    /// Write to this file, which may not be an input
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    job: JobArguments,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let destination = Destination::new(arguments.output)?;
    // Each version must see the same files, and the changes are placed in those very bytes.
    let sources = &mut sources.watched();
    let mut job = Job::new(arguments.job, sources)?.until_exit();
    job.refuse_training("`layout`")?;
    job.recipe.compiler.require_args = true;
    let advice = job.advise(sources, arguments.simulation.options())??;
    destination.protect(&job.inputs.paths, sources)?;
    if !arguments.rewrite && !arguments.diff {
        return destination.write(advice.report(sources));
    }
    let product = if arguments.diff { patch(sources, &advice)? } else { rewritten(sources, &job, &advice)? };
    output::note(&advice.report(sources));
    destination.write(product)
}

fn rewritten(sources: &Sources, job: &Job, advice: &Advice) -> Result<Vec<u8>> {
    match (&advice.rewrites[..], &job.inputs.compiled[..]) {
        ([only], compiled) => {
            if compiled.len() > 1 {
                output::note(&format!("the rewritten file is `{}`\n", sources.file(only.file).name));
            }
            Ok(only.bytes(&original(sources, only.file)?))
        }
        ([], [first, ..]) => original(sources, *first),
        (several, _) => {
            let error = Diagnostic::new(format!("{} files change, and `--rewrite` prints one", several.len()));
            Err(error.help("`--diff` prints a patch for all of them").into())
        }
    }
}

fn patch(sources: &Sources, advice: &Advice) -> Result<Vec<u8>> {
    let one = |rewrite: &Rewrite| {
        let (name, old) = (&sources.file(rewrite.file).name, original(sources, rewrite.file)?);
        // `patch` takes a name to end at its first blank, unless a tab ends it.
        let (new, end) = (rewrite.bytes(&old), if name.contains(' ') { "\t" } else { "" });
        let mut patch = format!("--- {name}{end}\n+++ {name}{end}\n").into_bytes();
        for hunk in TextDiff::from_lines(&old, &new).unified_diff().iter_hunks() {
            hunk.to_writer(&mut patch).expect("a vector takes every byte");
        }
        Ok(patch)
    };
    Ok(advice.rewrites.iter().map(one).collect::<Result<Vec<_>>>()?.concat())
}

fn original(sources: &Sources, file: FileId) -> Result<Vec<u8>> {
    let name = &sources.file(file).name;
    let bytes =
        sources.bytes(Path::new(name)).map_err(|cause| Diagnostic::new(format!("cannot read `{name}`: {cause}")))?;
    Ok(bytes.to_vec())
}
