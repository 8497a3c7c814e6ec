//! Damaged debugging information is refused with its place, or else can be used without a panic.

use fastrand::Rng;
use isakit_compiler::Level;
use isakit_debugger::{Session, Target, Unattended};
use isakit_simulator::debug_info::Sections;
use isakit_simulator::{Options, Program};

use crate::Built;

const COMMANDS: [&str; 9] =
    ["goto 900", "backtrace", "info locals", "info globals", "step", "reverse-next", "finish", "disassemble", "list"];

#[test]
fn random_bytes_in_each_section() {
    let (built, mut random, mut refusals) = (Built::new("tree", "risc32", Level::O2), Rng::with_seed(1), 0);
    let program = built.program();
    let sections =
        [".debug_info", ".debug_abbrev", ".debug_line", ".debug_frame", ".debug_loclists", ".debug_rnglists"];
    for contents in sections.map(|name| Sections::of(&program).get(name).slice()).iter().filter(|it| !it.is_empty()) {
        let start = built.elf.windows(contents.len()).position(|window| window == *contents).unwrap();
        for _ in 0..std::env::var("SEEDS").map_or(40, |seeds| seeds.parse().unwrap()) {
            let mut elf = built.elf.clone();
            (0..random.u8(1..4)).for_each(|_| elf[start + random.usize(..contents.len())] = random.u8(..));
            let options = Options { max_instructions: Some(5000), ..Options::default() };
            match Target::new("tree", built.machine.clone(), Program::load(&built.machine, &elf).unwrap(), options) {
                Ok(target) => {
                    let mut session = Session::new(&target).unwrap();
                    COMMANDS.iter().for_each(|line| drop(session.execute_line(line, &mut Unattended)));
                }
                Err(error) => {
                    assert!(
                        error.message.starts_with("tree: `.debug_") && error.message.contains("offset"),
                        "{error:?}"
                    );
                    refusals += 1;
                }
            }
        }
    }
    assert!(refusals > 10);
}
