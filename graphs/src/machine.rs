//! The control flow and the calls of machine code, read from an executable.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use isakit_simulator::debug_info::Symbols;
use isakit_simulator::stepper::{Decoded, Halt, Stepper, Stops};
use isakit_source::Diagnostic;
use rustc_hash::FxHashMap;

use crate::Picture;
use crate::picture::Heat;

/// The instructions that control can reach from each function's start.
pub struct Code {
    /// By their first addresses.
    functions: BTreeMap<u64, Function>,
    profile: Option<Profile>,
}

struct Function {
    name: String,
    instructions: BTreeMap<u64, Decoded>,
}

#[derive(Default)]
struct Profile {
    runs: FxHashMap<u64, u64>,
    /// From an instruction to any but the following one.
    jumps: FxHashMap<(u64, u64), u64>,
}

impl Code {
    pub fn read(stepper: &Stepper, symbols: &Symbols) -> Code {
        let mut names: BTreeMap<u64, String> =
            symbols.functions().map(|symbol| (symbol.address, symbol.name.to_string())).collect();
        let name_at = |address| {
            let symbol = symbols.function(address).filter(|symbol| symbol.address == address);
            symbol.map_or_else(|| format!("{address:#x}"), |symbol| symbol.name.clone())
        };
        names.entry(stepper.pc()).or_insert_with(|| name_at(stepper.pc()));
        // Assembly need not mark its functions, so whatever is called is one too.
        let (mut functions, mut pending): (BTreeMap<u64, Function>, Vec<u64>) =
            (BTreeMap::new(), names.keys().copied().collect());
        while let Some(start) = pending.pop() {
            let instructions = reach(stepper, start, |address| address == start || !names.contains_key(&address));
            for callee in instructions.values().filter(|it| it.flow.is_call).filter_map(|it| it.flow.target) {
                if let Entry::Vacant(entry) = names.entry(callee) {
                    entry.insert(name_at(callee));
                    pending.push(callee);
                }
            }
            functions.insert(start, Function { name: names[&start].clone(), instructions });
        }
        Code { functions, profile: None }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.values().map(|function| function.name.as_str())
    }

    /// Runs the program to its end, with no input, counting where it goes.
    pub fn profile(&mut self, stepper: &mut Stepper, limit: u64) -> Result<(), Diagnostic> {
        let (mut profile, stops) = (Profile::default(), Stops::default());
        stepper.input.supply(&[]);
        while stepper.exit_status().is_none() {
            if stepper.instructions() == limit {
                let error = Diagnostic::new(format!("the program was still running after {limit} instructions"));
                return Err(error.help("`--max-instructions` sets this limit"));
            }
            let (from, next) = (stepper.pc(), stepper.flow().map(|flow| flow.next));
            if let Err(Halt::Fault(fault)) = stepper.run(stepper.instructions() + 1, &stops) {
                return Err(Diagnostic::new(fault.to_string()));
            }
            *profile.runs.entry(from).or_default() += 1;
            if Some(stepper.pc()) != next && stepper.exit_status().is_none() {
                *profile.jumps.entry((from, stepper.pc())).or_default() += 1;
            }
        }
        self.profile = Some(profile);
        Ok(())
    }

    pub fn flow(&self, only: Option<&str>) -> Picture {
        let mut picture = Picture::default();
        let functions = || self.functions.iter().filter(|(_, function)| only.is_none_or(|name| function.name == name));
        let most =
            functions().flat_map(|(_, function)| function.instructions.keys()).map(|&address| self.runs(address)).max();
        let heat = Heat { most: self.profile.as_ref().and(most) };
        for (&start, function) in functions() {
            let blocks = function.blocks(start);
            let mut nodes = FxHashMap::default();
            for block in &blocks {
                let first = block[0].0;
                let name =
                    if first == start { format!("{}: {first:#x}", function.name) } else { format!("{first:#x}") };
                let lines = std::iter::once(heat.label(&name, self.runs(first)))
                    .chain(block.iter().map(|line| self.text(line.1)));
                nodes.insert(first, picture.node(lines, heat.fill(self.runs(first))));
            }
            let mut jumped_to: FxHashMap<u64, u64> = FxHashMap::default();
            for (&from, instruction) in &function.instructions {
                for (to, _) in successors(instruction).filter(|next| next.1) {
                    *jumped_to.entry(to).or_default() += self.jumps(from, to);
                }
            }
            for block in &blocks {
                let (last, instruction) = block[block.len() - 1];
                let taken = instruction.flow.target.map_or(0, |target| self.jumps(last, target));
                for (next, is_jump) in successors(instruction) {
                    let label = if is_jump && instruction.flow.is_conditional { "taken" } else { "" };
                    let Some(&to) = nodes.get(&next) else { continue };
                    // A call that never returns, or an exit, does not go on.
                    let onwards = self
                        .runs(last)
                        .saturating_sub(if instruction.flow.is_call { 0 } else { taken })
                        .min(self.runs(next) - jumped_to.get(&next).unwrap_or(&0));
                    let count = if is_jump && next != instruction.flow.next { taken } else { onwards };
                    picture.edge(nodes[&block[0].0], to, &heat.label(label, count));
                }
            }
        }
        picture
    }

    /// Calls that only the profile shows, as they go through a pointer, are dashed.
    pub fn calls(&self) -> Picture {
        let mut picture = Picture::default();
        let mut calls: BTreeMap<(u64, u64), (u64, bool)> = BTreeMap::new();
        let mut seen: Vec<_> = self.profile.iter().flat_map(|profile| &profile.jumps).collect();
        seen.retain(|((_, to), _)| self.functions.contains_key(to));
        for (&start, function) in &self.functions {
            for (&address, Decoded { flow, .. }) in &function.instructions {
                let named = flow
                    .target
                    .filter(|target| self.functions.contains_key(target) && (flow.is_call || *target != start));
                let pointed = seen
                    .iter()
                    .filter(|((from, _), _)| *from == address && flow.is_call && named.is_none())
                    .map(|((_, to), _)| *to);
                for callee in named.into_iter().chain(pointed) {
                    let call = calls.entry((start, callee)).or_insert((0, true));
                    *call = (call.0 + self.jumps(address, callee), call.1 && named.is_none());
                }
            }
        }
        let entries = |start: u64| {
            calls.iter().filter(|call| call.0.1 == start).map(|call| call.1.0).sum::<u64>().max(self.runs(start).min(1))
        };
        let heat = Heat { most: self.profile.as_ref().and(self.functions.keys().map(|&start| entries(start)).max()) };
        let node = |(&start, function): (&u64, &Function)| {
            (start, picture.node([heat.label(&function.name, entries(start))], heat.fill(entries(start))))
        };
        let nodes: FxHashMap<u64, usize> = self.functions.iter().map(node).collect();
        for (&(caller, callee), &(count, is_dashed)) in &calls {
            picture.edge(nodes[&caller], nodes[&callee], &heat.label("", count)).is_dashed = is_dashed;
        }
        picture
    }

    fn text(&self, instruction: &Decoded) -> String {
        match instruction.flow.target.and_then(|target| self.functions.get(&target)) {
            Some(function) => format!("{}  ; {}", instruction.text, function.name),
            None if instruction.is_spill_store => format!("{}  ; spill", instruction.text),
            None if instruction.is_spill_load => format!("{}  ; reload", instruction.text),
            None => instruction.text.clone(),
        }
    }

    fn runs(&self, address: u64) -> u64 {
        self.profile.as_ref().and_then(|profile| profile.runs.get(&address)).copied().unwrap_or(0)
    }

    fn jumps(&self, from: u64, to: u64) -> u64 {
        self.profile.as_ref().and_then(|profile| profile.jumps.get(&(from, to))).copied().unwrap_or(0)
    }
}

impl Function {
    /// Depth first, so that a layout meets a loop's way back last.
    fn blocks(&self, start: u64) -> Vec<Vec<(u64, &Decoded)>> {
        let jumps = self.instructions.values().filter(|instruction| successors(instruction).any(|next| next.1));
        let leaders: BTreeSet<u64> = jumps.flat_map(successors).map(|next| next.0).chain([start]).collect();
        let lines: Vec<(u64, &Decoded)> =
            self.instructions.iter().map(|(&address, instruction)| (address, instruction)).collect();
        let goes_on =
            |a: &(u64, &Decoded), b: &(u64, &Decoded)| !leaders.contains(&b.0) && successors(a.1).eq([(b.0, false)]);
        let mut unplaced: FxHashMap<u64, _> =
            lines.chunk_by(goes_on).map(|block| (block[0].0, block.to_vec())).collect();
        let (mut blocks, mut pending) = (Vec::new(), vec![start]);
        while let Some(address) = pending.pop() {
            let Some(block) = unplaced.remove(&address) else { continue };
            pending.extend(successors(block[block.len() - 1].1).map(|next| next.0));
            blocks.push(block);
        }
        blocks
    }
}

fn reach(stepper: &Stepper, start: u64, is_within: impl Fn(u64) -> bool) -> BTreeMap<u64, Decoded> {
    let (mut instructions, mut pending) = (BTreeMap::new(), vec![start]);
    while let Some(address) = pending.pop() {
        if let Some(instruction) =
            (!instructions.contains_key(&address) && is_within(address)).then(|| stepper.decode(address)).flatten()
        {
            pending.extend(successors(&instruction).map(|next| next.0));
            instructions.insert(address, instruction);
        }
    }
    instructions
}

/// Where control may go within the function, and whether by a jump.
fn successors(instruction: &Decoded) -> impl Iterator<Item = (u64, bool)> + use<> {
    let flow = instruction.flow;
    let goes_on = flow.is_call || flow.is_conditional || flow.target.is_none() && !flow.is_computed;
    flow.target
        .filter(|_| !flow.is_call)
        .map(|target| (target, true))
        .into_iter()
        .chain(goes_on.then_some((flow.next, false)))
}
