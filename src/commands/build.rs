//! `isakit build`: make an executable, or stop at an earlier stage.

use std::path::PathBuf;

use isakit_assembler::{DebugInfo, Module, print, write_object_with_ir};
use isakit_compiler::{ObjectIr, Stage};
use isakit_reports::working_folder;
use isakit_source::Sources;
use isakit_source::threads::beside;

use crate::images::Images;
use crate::job::{Job, JobArguments};
use crate::options::one_of;
use crate::output::Destination;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write; without it, text goes to standard output
    #[arg(short, value_name = "OUT", required_unless_present_any = ["assembly", "emit", "format"])]
    output: Option<PathBuf>,
    /// Make an object, to be linked later
    #[arg(short = 'c', group = "product")]
    object: bool,
    /// Write assembly: the same as `--emit asm`
    #[arg(short = 'S', group = "product")]
    assembly: bool,
    /// Print the program as it is at a stage of the compiler
    #[arg(long, value_name = "STAGE", group = "product", value_parser = one_of(listings()))]
    emit: Option<Product>,
    #[command(flatten)]
    job: JobArguments,
    #[command(flatten)]
    images: Images,
}

#[derive(Clone, Copy)]
pub enum Product {
    Stage(Stage),
    Assembly,
    Object,
    Executable,
}

fn listings() -> impl Iterator<Item = (&'static str, Product)> {
    Stage::ALL.into_iter().map(|stage| (stage.name(), Product::Stage(stage))).chain([("asm", Product::Assembly)])
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let product = match arguments {
        Arguments { emit: Some(product), .. } => product,
        Arguments { assembly: true, .. } => Product::Assembly,
        Arguments { object: true, .. } => Product::Object,
        _ => Product::Executable,
    };
    let destination = Destination::new(arguments.output.clone())?;
    let mut job = Job::new(arguments.job, sources)?.until_exit();
    if !arguments.images.are_wanted() {
        return write(product, &mut job, destination, sources);
    }
    let executable = make(Product::Executable, &mut job, sources)?;
    arguments.images.write(&job, &executable, arguments.output.unwrap_or("-".into()), sources)
}

pub fn write(product: Product, job: &mut Job, destination: Destination, sources: &mut Sources) -> Result<()> {
    if job.inputs.is_executable() {
        return Err(Error::usage(format!("`{}` is an executable already: run or disassemble it", job.inputs.name)));
    }
    let contents = make(product, job, sources)?;
    destination.protect(&job.inputs.paths, sources)?;
    match product {
        Product::Executable => destination.write_executable(&contents),
        _ => destination.write(contents),
    }
}

pub fn make(product: Product, job: &mut Job, sources: &mut Sources) -> Result<Vec<u8>> {
    if !matches!(product, Product::Executable) {
        job.refuse_training("listings and objects")?;
    }
    let folder = &working_folder();
    job.options.exports_main =
        matches!(product, Product::Assembly | Product::Object) && job.machine.abi.platform.is_some();
    if matches!(product, Product::Object | Product::Executable) {
        job.options.variables = isakit_compiler::Variables::Described;
    }
    if matches!(product, Product::Assembly | Product::Object) {
        job.options.outside = None;
        job.ignore_ir();
    }
    match product {
        Product::Stage(stage) => {
            job.allow_library(sources);
            let compiler = job.compiler()?.filter(|_| job.inputs.is_only_compiled());
            let compiler =
                compiler.ok_or_else(|| Error::usage(format!("`--emit {}` takes only C and Tin", stage.name())))?;
            Ok(compiler.emit(stage, sources, &job.inputs.compiled, &job.options, job.registers)?.into_bytes())
        }
        Product::Assembly => {
            match job.options.is_object {
                true => job.options.require_entry = false,
                false => job.allow_library(sources),
            }
            Ok(print(&job.machine, &only_module(job, sources)?).into_bytes())
        }
        Product::Object => {
            // Arguments show that the only function is meant to be run, and not to be called.
            job.options.require_entry &= !job.options.args.is_empty();
            job.options.is_object = true;
            let (files, options, registers, shared) =
                (&job.inputs.compiled, &job.options, job.registers, sources.clone());
            let ir =
                || ObjectIr::compile(&shared, files, &job.machine, options, registers, folder).map(|ir| ir.to_bytes());
            let (module, ir) = beside(|| only_module(job, sources), || (!files.is_empty()).then(ir).transpose());
            let (module, ir) = (module?, ir?);
            Ok(write_object_with_ir(&job.machine, &module, folder, ir.as_deref()))
        }
        Product::Executable => {
            let (build, compiled) = job.translate(sources)?;
            Ok(build.link(compiled, DebugInfo::Full { folder })?.into_owned())
        }
    }
}

fn only_module(job: &Job, sources: &mut Sources) -> Result<Module> {
    let (mut build, compiled) = job.translate(sources)?;
    build.modules.extend(compiled.map(|compiled| compiled.module));
    match <[Module; 1]>::try_from(build.modules) {
        Ok([module]) if !job.inputs.has_archive() => Ok(module),
        _ => Err(Error::usage("`-c` and `-S` make one module: give them C and Tin files alone, or one other file")),
    }
}
