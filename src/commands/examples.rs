//! `isakit examples`: write out the programs, descriptions and studies that the manual uses.

use std::fs;
use std::path::PathBuf;

use include_dir::{Dir, DirEntry, include_dir};
use isakit_source::Diagnostic;

use crate::Result;
use crate::output::{self, Destination};

const FOLDERS: [(&str, Dir); 3] = [
    ("programs", include_dir!("$CARGO_MANIFEST_DIR/programs")),
    ("examples", include_dir!("$CARGO_MANIFEST_DIR/examples")),
    ("docs/tutorial", include_dir!("$CARGO_MANIFEST_DIR/docs/tutorial")),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write them; a file that is there already is left as it is
    #[arg(default_value = "isakit-examples")]
    folder: PathBuf,
}

pub fn execute(Arguments { folder }: Arguments) -> Result<()> {
    let (mut written, mut kept) = (0, 0);
    for (name, top) in &FOLDERS {
        let mut pending = Vec::from_iter(top.entries());
        while let Some(entry) = pending.pop() {
            let path = folder.join(name).join(entry.path());
            match entry {
                DirEntry::Dir(inner) => pending.extend(inner.entries()),
                DirEntry::File(_) if path.symlink_metadata().is_ok() => kept += 1,
                DirEntry::File(file) => {
                    let parent = path.parent().expect("it is within the folder");
                    let failure = |cause| Diagnostic::new(format!("cannot make `{}`: {cause}", parent.display()));
                    fs::create_dir_all(parent).map_err(failure)?;
                    Destination::new(Some(path))?.write(file.contents())?;
                    written += 1;
                }
            }
        }
    }
    let left = if kept > 0 { format!(", and left {kept} that were there") } else { String::new() };
    output::note(&format!("wrote {written} files in `{}`{left}\n", folder.display()));
    Ok(())
}
