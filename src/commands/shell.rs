//! `isakit completions` and `isakit man`: the command line described to a shell and to `man`.

use std::io;

use clap_complete::Shell;
use clap_mangen::Man;

use crate::output::Destination;
use crate::{Result, help};

#[derive(clap::Args)]
pub struct CompletionArguments {
    shell: Shell,
}

pub fn completions(CompletionArguments { shell }: CompletionArguments) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut help::command_line(), "isakit", &mut script);
    Destination::STANDARD_OUTPUT.write(script)
}

pub fn man() -> Result<()> {
    Destination::STANDARD_OUTPUT.write(page().expect("memory can be written to"))
}

/// One page, with a section for each command.
fn page() -> io::Result<Vec<u8>> {
    let (mut whole, mut page) = (help::command_line().disable_help_subcommand(true), Vec::new());
    whole.build();
    let top = Man::new(whole.clone());
    for section in [Man::render_title, Man::render_name_section, Man::render_synopsis_section] {
        section(&top, &mut page)?;
    }
    for command in whole.get_subcommands() {
        let (man, mut text) = (Man::new(command.clone()), Vec::new());
        for section in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
            Man::render_extra_section,
        ] {
            section(&man, &mut text)?;
        }
        let text = String::from_utf8_lossy(&text).replace("\n.SH EXTRA", "\n.PP").replace("\n.SH ", "\n.SS ");
        page.extend(format!(".SH \"ISAKIT {}\"\n{text}", command.get_name().to_uppercase()).bytes());
    }
    Ok(page)
}
