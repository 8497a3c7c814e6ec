//! What `build` makes of an executable for hardware: images of its memories, a listing and a map.

use std::path::{Path, PathBuf};

use isakit_assembler::{Placement, Rom, RomFormat, RomShape, disassemble};
use isakit_reports::integer;
use isakit_source::{Diagnostic, Sources};
use isakit_spec::{Machine, MemoryId};

use crate::job::Job;
use crate::options::one_of;
use crate::output::{self, Destination};
use crate::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "For hardware")]
pub struct Images {
    /// Write an image of each memory that the program fills
    #[arg(long, value_name = "IMAGE", group = "product", value_parser = one_of(RomFormat::NAMED))]
    format: Option<RomFormat>,
    /// Write only this memory
    #[arg(long, value_name = "NAME", requires = "format")]
    memory: Option<String>,
    /// The bits in a word of the image [default: the memory's unit]
    #[arg(long, value_name = "BITS", requires = "format", value_parser = integer::<u32>)]
    width: Option<u32>,
    /// Pad the image to this many words, and refuse a program that needs more
    #[arg(long, value_name = "WORDS", requires = "format", value_parser = integer::<u64>)]
    depth: Option<u64>,
    /// The address of the image's first word [default: the reset address for code, or 0 in `ihex`]
    #[arg(long, value_name = "ADDRESS", requires = "format", value_parser = integer::<u64>)]
    base: Option<u64>,
    /// Write a file for each byte of a word; lane 0 is the least significant
    #[arg(long, requires = "format")]
    lanes: bool,
    /// Also write the instructions with their addresses and encodings
    #[arg(long, value_name = "FILE", conflicts_with_all = ["object", "assembly", "emit"])]
    listing: Option<PathBuf>,
    /// Also write the address and size of each section and symbol
    #[arg(long, value_name = "FILE", conflicts_with_all = ["object", "assembly", "emit"])]
    map: Option<PathBuf>,
}

/// A file to write, or standard output.
type Output = (PathBuf, Vec<u8>);

impl Images {
    pub fn are_wanted(&self) -> bool {
        self.format.is_some() || self.listing.is_some() || self.map.is_some()
    }

    /// Nothing is written unless all can be made.
    pub fn write(&self, job: &Job, executable: &[u8], path: PathBuf, sources: &Sources) -> Result<()> {
        let machine = &job.machine;
        // An executable from elsewhere may be for another machine.
        isakit_simulator::Program::load(machine, executable).map_err(|cause| Diagnostic::new(cause.to_string()))?;
        let placement = Placement::read(machine, executable)?;
        let mut outputs = match self.format {
            Some(format) => self.images(machine, &placement, format, &path)?,
            None => vec![(path.clone(), executable.to_vec())],
        };
        let names = Vec::from_iter(outputs.iter().map(|(path, _)| path.display().to_string()));
        if let Some(listing) = &self.listing {
            outputs.push((listing.clone(), disassemble(machine, executable)?.into_bytes()));
        }
        outputs.extend(self.map.clone().map(|map| (map, placement.map().into_bytes())));

        let mut destinations = Vec::new();
        for (index, (path, _)) in outputs.iter().enumerate() {
            if outputs[..index].iter().any(|(other, _)| other == path) {
                return Err(Error::usage(format!("two outputs would go to `{}`", path.display())));
            }
            destinations.push_mut(Destination::new(Some(path.clone()))?).protect(&job.inputs.paths, sources)?;
        }
        for (destination, (its_path, contents)) in destinations.iter().zip(&outputs) {
            match self.format.is_none() && *its_path == path {
                true => destination.write_executable(contents)?,
                false => destination.write(contents)?,
            }
        }
        if self.format.is_some() && placement.entry != machine.start {
            let (entry, start) = (placement.entry, machine.start);
            let warning = Diagnostic::new(format!("the program starts at {entry:#x}, but the machine at {start:#x}"));
            output::report(sources, &[warning.help("put `_start` first, or a jump to it").into_warning()]);
        }
        if names.len() > 1 {
            output::note(&format!("wrote {}\n", names.join(", ")));
        }
        Ok(())
    }

    fn images(&self, machine: &Machine, placement: &Placement, format: RomFormat, path: &Path) -> Result<Vec<Output>> {
        let memories = self.memories(machine, placement)?;
        if memories.len() > 1 && (self.width.is_some() || self.depth.is_some() || self.base.is_some()) {
            let error =
                Diagnostic::new("`--width`, `--depth` and `--base` describe one memory, and the program fills several");
            return Err(Error::Usage(error.help("write each in turn with `--memory`")));
        }
        let shape = RomShape { width: self.width, base: self.base, depth: self.depth };
        let mut outputs = Vec::new();
        for &id in &memories {
            let rom = Rom::of(placement, id, shape, format)?;
            let is_extra = memories.len() > 1 && id != machine.code_memory;
            let path = if is_extra { tagged(path, &machine.memories[id].name) } else { path.to_owned() };
            if self.lanes && rom.width > 8 {
                for (index, lane) in rom.lanes().iter().enumerate() {
                    outputs.push((tagged(&path, &index.to_string()), format.write(lane)?));
                }
            } else if self.lanes && memories.len() == 1 {
                let error = Diagnostic::new(format!("a word of {} bits has only one lane", rom.width));
                return Err(Error::Usage(error.help("`--width` gives the bits of the whole bus")));
            } else {
                outputs.push((path, format.write(&rom)?));
            }
        }
        if outputs.len() > 1 && path == Path::new("-") {
            return Err(Error::usage("there are several images, so `-o` must name a file"));
        }
        Ok(outputs)
    }

    fn memories(&self, machine: &Machine, placement: &Placement) -> Result<Vec<MemoryId>> {
        let all = machine.memories.keys();
        let Some(name) = &self.memory else {
            return Ok(all.filter(|&id| id == machine.code_memory || placement.fills(id)).collect());
        };
        let found = Vec::from_iter(all.filter(|&id| machine.memories[id].name == *name));
        if found.is_empty() {
            let names = Vec::from_iter(machine.memories.values().map(|memory| memory.name.as_str())).join(", ");
            let error = Diagnostic::new(format!("`{}` has no memory `{name}`", machine.name));
            return Err(Error::Usage(error.help(format!("it has {names}"))));
        }
        Ok(found)
    }
}

/// `out.hex` becomes `out.TAG.hex`.
fn tagged(path: &Path, tag: &str) -> PathBuf {
    path.with_extension(tag).with_added_extension(path.extension().unwrap_or_default())
}
