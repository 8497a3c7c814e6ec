//! Compares our RV32IM bytes with GNU as's, for every instruction and pseudo-instruction, with random operands.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use isakit_assembler::SectionKind;
use isakit_source::Sources;
use isakit_spec::{FormId, Machine, OperandKind, Sign};

use crate::tools::succeed;

const TOOL_PREFIX: &str = "riscv64-unknown-elf-";
/// The bytes that the longest expansion takes.
const SLOT: usize = 8;
const SAMPLES_PER_FORM: usize = 200;
const MAX_DIFFERENCES_SHOWN: usize = 10;
/// GNU as takes only symbols for these, and leaves their length to its linker.
const TAKE_ONLY_SYMBOLS: [&str; 4] = ["la", "lla", "call", "tail"];

pub fn run(seed: u64) -> Result<()> {
    let mut sources = Sources::default();
    let machine =
        isakit_spec::load(&mut sources, "rv32im", &[]).map_err(|errors| anyhow!(sources.render(&errors, false)))?;
    let mut random = fastrand::Rng::with_seed(seed);
    let mut lines = Vec::new();
    let mut forms = 0;
    for id in machine.all_forms() {
        let before = lines.len();
        lines.extend(std::iter::repeat_with(|| sample(&machine, id, &mut random)).take(SAMPLES_PER_FORM).flatten());
        ensure!(
            lines.len() > before || machine.forms[id].expands_to.is_some(),
            "nothing fits {}",
            machine.forms[id].name
        );
        forms += usize::from(lines.len() > before);
    }
    // Each line starts a slot of its own, so one that differs in length does not shift the rest.
    let text: String = lines.iter().map(|line| format!("{line}\n.balign {SLOT}\n")).collect();
    let text = format!(".globl _start\n_start:\n{text}");

    let file = sources.add("random.s", &text);
    let ours = isakit_assembler::assemble(&machine, &mut sources, file, &[], &[])
        .and_then(|module| isakit_assembler::link(&machine, &[module]))
        .map_err(|errors| anyhow!(sources.render(&errors, false)))?;
    let ours = &ours.region(SectionKind::Code).bytes;
    let theirs = gnu_bytes(&text, machine.start)?;

    let slots = lines.iter().zip(ours.chunks(SLOT).zip(theirs.chunks(SLOT)));
    let differences: Vec<String> = (slots.filter(|(_, (ours, theirs))| ours != theirs))
        .map(|(line, (ours, theirs))| format!("{line}: ours {ours:02x?}, GNU's {theirs:02x?}"))
        .collect();
    let shown = &differences[..differences.len().min(MAX_DIFFERENCES_SHOWN)];
    ensure!(differences.is_empty(), "{} lines differ:\n{}", differences.len(), shown.join("\n"));
    ensure!(ours.len() == theirs.len(), "we made {} bytes and GNU as {}", ours.len(), theirs.len());
    println!("{} lines in {forms} forms: every byte equals GNU as's", lines.len());
    Ok(())
}

/// A line in this form, if the operands that were drawn fit it.
fn sample(machine: &Machine, id: FormId, random: &mut fastrand::Rng) -> Option<String> {
    let form = &machine.forms[id];
    let pc = 1 << 24;
    let mut values = Vec::new();
    let mut texts = Vec::new();
    for operand in &form.operands {
        let (value, text) = match operand.kind {
            OperandKind::Register(file) => {
                let register = &machine.registers[*random.choice(&machine.files[file].registers)?];
                (register.index.into(), random.choice(&register.names)?.clone())
            }
            OperandKind::Immediate { bits, sign, relative } => {
                let (min, max) = sign.range(bits);
                let spread = random.i128(min..=max);
                let value = *random.choice(&[min, max, max - 1, 0, spread >> 9, spread & !0xfff, spread, spread])?;
                match relative {
                    Some(_) => (i128::from(pc) + value, format!(". + {value}")),
                    None if value >= 0 && sign != Sign::Signed && random.bool() => (value, format!("{value:#x}")),
                    None => (value, value.to_string()),
                }
            }
        };
        values.push(value);
        texts.push(text);
    }
    machine.encode(id, &values, pc, &mut Vec::new()).ok()?;
    let line = machine.format_with(id, |index| texts[index].clone());
    (!TAKE_ONLY_SYMBOLS.contains(&isakit_spec::leading_word(&line).0)).then_some(line)
}

fn gnu_bytes(text: &str, start: u64) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("random.s"), text)?;
    tool(folder.path(), "as", &["-march=rv32im_zicsr", "-mabi=ilp32", "-mno-relax", "random.s", "-o", "random.o"])?;
    tool(folder.path(), "ld", &["-melf32lriscv", &format!("-Ttext={start:#x}"), "random.o", "-o", "random"])?;
    tool(folder.path(), "objcopy", &["-O", "binary", "-j", ".text", "random", "random.bin"])?;
    Ok(std::fs::read(folder.path().join("random.bin"))?)
}

fn tool(folder: &Path, name: &str, args: &[&str]) -> Result<()> {
    succeed(Command::new(format!("{TOOL_PREFIX}{name}")).args(args).current_dir(folder)).map(drop)
}
