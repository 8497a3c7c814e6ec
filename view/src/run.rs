//! A run that always ends, and what it printed and cost.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use isakit_reports::{Costs, Row, exit_status, with_separators};
use isakit_simulator::{Options, Program, Streams};
use isakit_source::threads::STACK_BYTES;
use isakit_spec::Machine;
use serde_json::{Value, json};

/// Unless the user says otherwise. An endless loop then holds up the next edit for a moment only.
const MAX_INSTRUCTIONS: u64 = 50_000_000;
const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// Takes both streams, in the order in which they were written.
#[derive(Default)]
struct Output(Mutex<Vec<u8>>);

/// Waits for a run's result.
pub type Running = Box<dyn FnOnce() -> Value>;

pub fn begin(machine: Arc<Machine>, elf: Vec<u8>, input: String, options: Options) -> Running {
    let running = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run(&machine, &elf, &input, options));
    Box::new(move || match running {
        Ok(running) => running.join().unwrap_or_else(|_| failure("internal error in isakit")),
        Err(cause) => failure(format!("cannot start a thread: {cause}")),
    })
}

fn failure(cause: impl ToString) -> Value {
    json!({ "ending": cause.to_string(), "hasFailed": true, "output": "", "counts": [] })
}

fn run(machine: &Machine, elf: &[u8], input: &str, options: Options) -> Value {
    let program = match Program::load(machine, elf) {
        Ok(program) => program,
        Err(cause) => return failure(cause),
    };
    let options = Options { max_instructions: options.max_instructions.or(Some(MAX_INSTRUCTIONS)), ..options };
    let output = Output::default();
    let streams = Streams { input: &mut input.as_bytes(), output: &mut &output, error: &mut &output };
    let outcome = isakit_simulator::run(machine, &program, &options, streams);
    let status = exit_status(&outcome);
    let row = Row { costs: Some(Costs::new(&program, &outcome)), ..Row::default() };
    let counts = row.fields().filter_map(|(name, value)| {
        let count = value.as_u64().filter(|&count| count > 0 || Costs::NAMES.contains(&name))?;
        Some([name.replace('_', " "), with_separators(count)])
    });
    json!({
        "ending": status.as_ref().map_or_else(Row::reason, |status| format!("exit status {status}")),
        "hasFailed": status.is_err(),
        "output": String::from_utf8_lossy(&output.0.into_inner().expect("writing does not panic")),
        "counts": Vec::from_iter(counts),
    })
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock().expect("writing does not panic");
        if kept.len() + bytes.len() > MAX_OUTPUT_BYTES {
            let room = MAX_OUTPUT_BYTES - kept.len();
            kept.extend(&bytes[..room]);
            return Err(io::Error::other(format!("the page shows at most {} KiB", MAX_OUTPUT_BYTES >> 10)));
        }
        kept.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
