//! What the compiler says of variables, read as a user would. `ISAKIT_SEEDS=FROM..TO` runs other random programs.

use std::collections::BTreeSet;
use std::sync::Arc;

use isakit_assembler::{Executable, link};
use isakit_compiler::{Compiler, Level, Variables, analyse};
use isakit_debugger::{Frame, Session, Target, View};
use isakit_simulator::stepper::{Stepper, Stops};
use isakit_simulator::{Options, Program};
use isakit_source::Sources;
use isakit_spec::Machine;
use rustc_hash::FxHashMap;

use crate::{command, machines};

const MISSING: &str = "<optimised out>";
/// How many instructions of a build are checked, and how many its twin may take to bear them out.
const CHECKED: u64 = 1500;
const PATIENCE: u64 = 3_000_000;

struct Tools {
    machine: Arc<Machine>,
    compiler: Compiler,
}

/// The built-in machines, one that addresses words, and one whose words are wider than its addresses.
fn all_tools() -> impl Iterator<Item = Tools> {
    let others = ["words16", "flags64"].map(|name| format!("../../compiler/driver/tests/compile/machines/{name}.toml"));
    machines().map(str::to_owned).chain(others).map(|name| {
        let machine = Arc::new(isakit_spec::load(&mut Sources::default(), &name, &[]).unwrap());
        Tools { compiler: Compiler::new(machine.clone()).unwrap(), machine }
    })
}

impl Tools {
    /// `None` if the program is too large for the machine.
    fn build(&self, text: &str, level: Level, registers: Option<usize>, variables: Variables) -> Option<Executable> {
        let mut sources = Sources::default();
        let file = sources.add("program.tin", text);
        let options = isakit_compiler::Options {
            level,
            variables,
            args: vec![9],
            allow_surplus_args: true,
            require_entry: true,
            ..Default::default()
        };
        let program = analyse(&sources, &[file], self.compiler.model(), &options).unwrap();
        link(&self.machine, &[self.compiler.generate(&program, registers).unwrap()]).ok()
    }

    fn program(&self, built: &Executable) -> Program {
        Program::load(&self.machine, &built.to_elf(&self.machine)).unwrap()
    }

    fn target(&self, built: &Executable) -> Target {
        Target::new("program.tin", self.machine.clone(), self.program(built), Options::default()).unwrap()
    }

    /// Shows `visit` the state before each instruction, until it answers false.
    fn trace(&self, built: &Executable, limit: u64, mut visit: impl FnMut(View) -> bool) {
        let (program, target) = (self.program(built), self.target(built));
        let mut stepper = Stepper::new(&self.machine, &program, &Options::default()).unwrap();
        while stepper.instructions() < limit
            && stepper.exit_status().is_none()
            && visit(View { target: &target, stepper: &stepper })
            && stepper.run(stepper.instructions() + 1, &Stops::default()).is_ok()
        {}
    }

    /// Each command, and something that it must reply.
    #[track_caller]
    fn converse(&self, text: &str, level: Level, dialogue: &[(&str, &str)]) {
        let target = self.target(&self.build(text, level, None, Variables::InMemory).unwrap());
        let mut session = Session::new(&target).unwrap();
        for (line, expected) in dialogue {
            let reply = command(&mut session, line) + "\n";
            assert!(reply.contains(expected), "{}: `{line}` gave {reply:?}, not {expected:?}", self.machine.name);
        }
    }
}

/// A function and a line.
type Stop = (String, u64);
/// Each variable's name, and its scalars.
type Locals = Vec<(String, Vec<String>)>;

fn stop(view: View, frame: &Frame) -> Stop {
    (view.function_name(frame).to_owned(), frame.line.map_or(0, |line| line.number))
}

/// Leaves out what differs from build to build: addresses, and aggregates that start with whatever their memory held.
fn locals(view: View, frame: &Frame, text: &str) -> Locals {
    let comparable = view.locals(frame).into_iter().filter(|local| {
        let leaves_unset = |line: &str| line.contains(&format!("var {}:", local.name)) && !line.contains('=');
        let is_unset = local.value.starts_with(['[', '{']) && text.lines().any(leaves_unset);
        !is_unset && !local.ty.contains('*') && !local.value.contains("0x") && !local.value.contains("> <")
    });
    let scalars = |value: &str| {
        value
            .split(", ")
            .map(|part| part.rsplit(": ").next().unwrap().trim_matches(['[', ']', '{', '}']).to_owned())
            .collect()
    };
    comparable.map(|local| (local.name, scalars(&local.value))).collect()
}

fn is_borne_out(claim: &Locals, truth: &Locals) -> bool {
    claim.iter().filter(|local| local.1 != [MISSING]).all(|(name, scalars)| {
        let agree = |(claimed, actual): (&String, &String)| claimed == MISSING || claimed == actual;
        truth.iter().any(|known| known.0 == *name && scalars.iter().zip(&known.1).all(agree))
    })
}

/// How many variables were in scope at the stops, and how many of those could be read.
#[derive(Default)]
struct Tally {
    in_scope: usize,
    available: usize,
}

/// Wherever a line starts, all that each frame shows must be what the twin has together on some visit to that line.
fn check(tools: &Tools, text: &str, name: &str, registers: Option<usize>, tallies: &mut [Tally; 2]) {
    let Some(twin) = tools.build(text, Level::O0, None, Variables::InMemory) else { return };
    let mut claims = FxHashMap::<Stop, BTreeSet<(Level, Locals)>>::default();
    for (level, tally) in [Level::O0, Level::O2].into_iter().zip(tallies) {
        let Some(built) = tools.build(text, level, registers, Variables::Described) else { continue };
        let plain = tools.build(text, level, registers, Variables::Omitted).unwrap();
        assert!(built.regions == plain.regions, "describing {name} changed it");
        at_each_line(tools, &built, CHECKED, |view| {
            for (depth, frame) in view.frames().take(3).enumerate() {
                let shown = locals(view, &frame, text);
                let available = shown.iter().filter(|local| local.1 != [MISSING]).count();
                if depth == 0 {
                    (tally.in_scope, tally.available) = (tally.in_scope + shown.len(), tally.available + available);
                }
                if available > 0 {
                    claims.entry(stop(view, &frame)).or_default().insert((level, shown));
                }
            }
        });
    }
    // A test whose outcome is known may have no code in the twin, which then never stops there.
    let own = twin.lines.iter().filter_map(|row| row.source).filter(|it| twin.files[it.0 as usize] == "program.tin");
    let with_code: BTreeSet<u64> = own.map(|source| source.1.into()).collect();
    claims.retain(|stop, _| with_code.contains(&stop.1));
    let mut last_line = None;
    tools.trace(&twin, PATIENCE, |view| {
        let line = view.target.line_at(view.stepper.pc());
        let is_new = std::mem::replace(&mut last_line, line) != line;
        for frame in view.frames().take(if is_new { 3 } else { 1 }) {
            if let Some(open) = claims.get_mut(&stop(view, &frame)).filter(|open| !open.is_empty()) {
                let truth = locals(view, &frame, text);
                open.retain(|claim| !is_borne_out(&claim.1, &truth));
            }
        }
        claims.retain(|_, open| !is_new || !open.is_empty());
        !claims.is_empty()
    });
    let wrong = claims.iter().find_map(|(stop, open)| Some((stop, open.first()?)));
    assert!(wrong.is_none(), "{name} on {} with {registers:?} registers never has {wrong:?}", tools.machine.name);
}

fn at_each_line(tools: &Tools, built: &Executable, limit: u64, mut visit: impl FnMut(View)) {
    tools.trace(built, limit, |view| {
        if built.lines.binary_search_by_key(&view.stepper.pc(), |row| row.address).is_ok() {
            visit(view);
        }
        true
    });
}

/// Each machine takes a turn at the fewest registers, at a few more, and at all.
fn check_all(programs: &[(String, String)]) {
    let mut tallies = <[Tally; 2]>::default();
    for (offset, tools) in all_tools().enumerate() {
        let (fewest, most) = tools.compiler.register_range().into_inner();
        for (index, (name, text)) in programs.iter().enumerate() {
            let registers = [Some(fewest), Some(most.min(fewest + 2)), None][(index + offset) % 3];
            check(&tools, text, name, registers, &mut tallies);
        }
    }
    let shares = tallies.each_ref().map(|tally| 100 * tally.available / tally.in_scope);
    println!("available at -O0 and -O2: {shares:?} % of {:?}", tallies.map(|tally| tally.in_scope));
    assert!(shares[0] >= 70 && shares[1] >= 60, "too much is optimised out");
}

#[test]
fn the_example_programs_show_true_values() {
    let paths: BTreeSet<_> = std::fs::read_dir("../../programs").unwrap().map(|entry| entry.unwrap().path()).collect();
    let sources = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "tin"));
    let programs = sources.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap()));
    check_all(&Vec::from_iter(programs));
}

#[test]
fn random_programs_show_true_values() {
    let range = std::env::var("ISAKIT_SEEDS").unwrap_or("0..8".into());
    let (from, to) = range.split_once("..").expect("ISAKIT_SEEDS is FROM..TO");
    let seeds = from.parse().unwrap()..to.parse().unwrap();
    check_all(&Vec::from_iter(seeds.map(|seed| (format!("seed {seed}"), isakit_tin::random::program(seed)))));
}

const SHAPES: &str = "\
struct Node { tag: i8, size: u32, next: *Node }
var nodes: [Node; 2];
var unused: [i16; 3] = [1, -2];
fun measure(node: Node, scale: i64) -> i64 {
    var result = scale * (node.size as i64);
    return result;
}
fun main() {
    var n = 7;
    var done = false;
    for i in 0..3 {
        if (i == 0)
            continue;
        var n = i * 100;
        if (i == 2)
            break;
        nodes[i].size = 70000;
    }
    nodes[1].tag = -5;
    nodes[1].next = &nodes[1];
    var big = measure(nodes[1], -3);
    done = true;
}
";

#[test]
fn variables_in_memory_can_all_be_read_watched_and_set() {
    let dialogue = [
        ("break program.tin:17", ":17"),
        ("c", ":17"),
        ("p n", "= 100\n"),
        ("p i", "= 1\n"),
        ("p unused", "= [1, -2, 0]\n"),
        ("watch done", "done at 0x"),
        ("break program.tin:6", ":6"),
        ("c", "scale = -3"),
        ("p node", "{tag: -5, size: 70000, next: 0x"),
        ("p node.next.size", "= 70000\n"),
        ("p result", "= -210000\n"),
        ("backtrace", "main"),
        ("set result = 4", "4"),
        ("c", "from false to true"),
        ("p big", "= 4\n"),
        ("p n", "= 7\n"),
    ];
    all_tools().for_each(|tools| tools.converse(SHAPES, Level::O0, &dialogue));
}

#[test]
fn with_variables_in_memory_each_statement_runs_in_its_turn() {
    for tools in all_tools() {
        let (built, mut lines) = (tools.build(SHAPES, Level::O0, None, Variables::InMemory).unwrap(), Vec::new());
        at_each_line(&tools, &built, PATIENCE, |view| {
            let (function, line) = stop(view, &view.innermost());
            lines.extend((function == "main").then_some(line));
            assert!(view.locals(&view.innermost()).iter().all(|it| it.value != MISSING) || line == 4, "at {line}");
        });
        lines.dedup();
        let expected = [8, 9, 10, 11, 12, 13, 11, 12, 14, 15, 17, 11, 12, 14, 15, 16, 19, 20, 21, 22, 23];
        assert_eq!(lines, expected, "{}", tools.machine.name);
    }
}

#[test]
fn code_after_an_arm_is_not_taken_for_its_test() {
    let text = "\
var a: [u8; 16] = [4, 0, 128, 5]; var g: u8 = 6;
export fun f(v: u8) -> u8 {
    if (v < 129) {
        if (v < 129) {
            v = a[(g >> 5) + 3];
            a[v & 15] = v;
        }
        v += v;
    }
    return v;
}
fun main() { print(f(g)); }
";
    let dialogue = [("break program.tin:4", ":5")];
    all_tools().for_each(|tools| tools.converse(text, Level::O2, &dialogue));
}

#[test]
fn inlined_calls_have_frames_and_stale_memory_is_not_shown() {
    let text = "\
var stale: int;
var fresh: int;
fun report(value: int, code: int) {
    putchar(value as u8);
}
fun main(start: int) {
    var limit = 40;
    stale = 1;
    fresh = 2;
    report(start, limit + 2);
    stale = 3;
}
";
    let dialogue = [
        ("break program.tin:4", ":4"),
        ("c", "code = 42"),
        ("p stale", MISSING),
        ("p fresh", "= 2\n"),
        ("up", ":10"),
        ("p limit", "= 40\n"),
    ];
    all_tools().for_each(|tools| tools.converse(text, Level::O2, &dialogue));
}
