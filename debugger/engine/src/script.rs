//! Running commands from a file, with no terminal.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use isakit_simulator::stepper::Stepper;
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources, Span};

use crate::text::printable;
use crate::{Command, Effect, Host, Rebuild, Target, debug};

/// Each command with its place and its text.
pub struct Script(Vec<(Span, String, Command)>);

/// The transcript, which holds the commands, their replies and the guest's output, and the guest's input.
struct Streams<'a> {
    input: &'a mut dyn Read,
    output: &'a mut dyn Write,
    interrupt: &'a AtomicBool,
    /// A character of the guest's may come in two parts.
    decoder: encoding_rs::Decoder,
    is_mid_line: bool,
    failure: Option<io::Error>,
}

impl Script {
    /// Reports every line that is not a command.
    pub fn parse(sources: &Sources, file: FileId) -> Result<Script, Diagnostics> {
        let (mut commands, mut errors, mut start) = (Vec::new(), Vec::new(), 0);
        for line in sources.file(file).text.split_inclusive('\n') {
            let indent = line.len() - line.trim_start().len();
            let span = Span::new(file, start + indent..start + indent + line.trim().len());
            match Command::parse(line) {
                Ok(command) => commands.extend(command.map(|command| (span, line.trim().to_owned(), command))),
                Err(error) => errors.push(error.label(span, "")),
            }
            start += line.len();
        }
        if errors.is_empty() { Ok(Script(commands)) } else { Err(errors) }
    }

    /// Stops at the first command that fails. Setting `interrupt` ends the motion that is under way.
    pub fn run(
        &self,
        target: Target,
        rebuild: &mut Rebuild,
        (input, output): (&mut dyn Read, &mut dyn Write),
        interrupt: &AtomicBool,
    ) -> Result<(), Diagnostic> {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        let mut streams = Streams { input, output, interrupt, decoder, is_mid_line: false, failure: None };
        let mut commands = self.0.iter();
        debug(target, |session| {
            streams.say(&session.reload_note.take().unwrap_or_default());
            while let Some((span, text, command)) = commands.next().filter(|_| streams.failure.is_none()) {
                streams.say(&format!("(isakit) {text}"));
                let reply = session.execute(command, &mut streams).map_err(|error| error.label(*span, ""))?;
                streams.show_output(session.view().stepper);
                streams.say(&reply.text);
                streams.say(&reply.excerpt);
                match reply.effect {
                    Effect::Quit => break,
                    Effect::Reload => {
                        return rebuild().map(Some).map_err(|cause| {
                            Diagnostic::at(*span, "the program cannot be built").help(cause.trim_end())
                        });
                    }
                    _ => {}
                }
            }
            Ok(None)
        })?;
        // A reader that closes its pipe has all that it wants.
        let failure = streams.failure.filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe);
        failure.map_or(Ok(()), |cause| crate::fail(format!("cannot write to `standard output`: {cause}")))
    }
}

impl Streams<'_> {
    /// Writes lines of the debugger's own.
    fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.write(&format!("{}{text}\n", if self.is_mid_line { "\n" } else { "" }));
        }
    }

    fn show_output(&mut self, stepper: &Stepper) {
        let bytes = stepper.output.take_new();
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = self.decoder.decode_to_string(bytes, &mut text, false);
        self.write(&text);
    }

    fn write(&mut self, text: &str) {
        if !text.is_empty() && self.failure.is_none() {
            self.is_mid_line = !text.ends_with('\n');
            self.failure = self.output.write_all(printable(text).as_bytes()).and_then(|()| self.output.flush()).err();
        }
    }
}

impl Host for Streams<'_> {
    fn is_interrupted(&mut self, stepper: &Stepper) -> bool {
        self.show_output(stepper);
        self.failure.is_some() || self.interrupt.swap(false, Ordering::Relaxed)
    }

    fn read_input(&mut self, stepper: &Stepper) -> Option<Vec<u8>> {
        self.show_output(stepper);
        Some(crate::read_some(self.input))
    }
}
