//! Across the calls of a function that has no others: an argument that is always the same goes into its body, and
//! arguments and results that nothing uses are no longer passed.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Def, Effect, EffectKind, Function, FunctionId, Linkage, Module, Symbol, Terminator, Value};
use isakit_ops::Op;

use crate::copy::{Replacements, rebuild};
use crate::memory::is_known_routine;

/// A constant, or an address plus one.
#[derive(Clone, Copy, PartialEq)]
struct Fixed {
    base: Def,
    low_zeros: u8,
    offset: u128,
}

/// `order` is what is reached, callees first. Gives the functions that have changed.
pub(crate) fn run(module: &mut Module, order: &[FunctionId]) -> Vec<FunctionId> {
    let mut open = EntitySet::new();
    let users = order.iter().copied().map(Symbol::Function).chain(module.globals.keys().map(Symbol::Global));
    for symbol in users.flat_map(|user| module.addresses_in(user)) {
        open.extend(if let Symbol::Function(id) = symbol { Some(id) } else { None });
    }
    let is_closed = |id: FunctionId, module: &Module| {
        let Function { linkage, traits, signature, siting, .. } = &module.functions[id];
        *linkage == Linkage::Internal
            && signature.is_none()
            && !(open.contains(id) || siting.is_kept || traits.is_barrier || traits.is_naked)
            && !is_known_routine(&module.functions[id])
    };
    let mut changed = Vec::new();
    let mut sites = SecondaryMap::<FunctionId, Vec<(FunctionId, Effect)>>::new();
    let mut called_by = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
    for &id in order {
        for callee in module.functions[id].callees().filter(|&callee| is_closed(callee, module)) {
            let callers = &mut called_by[callee];
            callers.extend((callers.last() != Some(&id)).then_some(id));
        }
        note_sites(module, id, &mut sites);
    }
    let mut replacements = SecondaryMap::<FunctionId, Vec<(Value, Value)>>::new();
    // Callers first, so that a constant passes down a chain of calls.
    for &id in order.iter().rev().filter(|&&id| !called_by[id].is_empty()) {
        for (index, param) in
            module.functions[id].blocks[module.functions[id].entry()].params.clone().into_iter().enumerate()
        {
            let args =
                sites[id].iter().map(|&(caller, call)| (caller, module.functions[caller].effects[call].args[index]));
            let mut values = args.filter(|&given| given != (id, param)).map(|(caller, arg)| {
                let known = replacements[caller].iter().find(|pair| pair.0 == arg);
                Fixed::of(&module.functions[caller], known.map_or(arg, |pair| pair.1))
            });
            if let Some(Some(fixed)) = values.next().filter(|first| values.all(|other| other == *first)) {
                replacements[id].push((param, fixed.make(&mut module.functions[id], param)));
            }
        }
    }
    let mut uses = SecondaryMap::<FunctionId, Option<SecondaryMap<Value, u32>>>::new();
    let mut is_used = |module: &Module, id: FunctionId, value: Value| {
        uses[id].get_or_insert_with(|| module.functions[id].use_counts())[value] > 0
    };
    for &id in order.iter().filter(|&&id| !called_by[id].is_empty()) {
        let params = module.functions[id].blocks[module.functions[id].entry()].params.clone();
        let is_needed = |&param: &Value| replacements[id].iter().all(|it| it.0 != param) && is_used(module, id, param);
        let needed = Vec::from_iter(params.iter().map(is_needed));
        let mut results = sites[id].iter().flat_map(|&(caller, call)| {
            module.functions[caller].effects[call].results.iter().map(move |&result| (caller, result))
        });
        let gives_results = module.functions[id].results.is_empty() || results.any(|it| is_used(module, it.0, it.1));
        if gives_results && !needed.contains(&false) {
            continue;
        }
        for &(caller, call) in &sites[id] {
            let call = &mut module.functions[caller].effects[call];
            call.args = kept(&call.args, &needed);
            call.results.retain(|_| gives_results);
        }
        let function = &mut module.functions[id];
        let entry = function.entry();
        (function.blocks[entry].params, function.params) = (kept(&params, &needed), kept(&function.params, &needed));
        function.results.retain(|_| gives_results);
        for block in function.blocks.values_mut() {
            if let Terminator::Return(values) = &mut block.terminator {
                values.retain(|_| gives_results);
            }
        }
        changed.extend(called_by[id].iter().chain([&id]));
    }
    changed.sort_unstable();
    changed.dedup();
    for &id in &changed {
        let mut replaced = Replacements::default();
        replacements[id].iter().for_each(|&(param, value)| replaced.insert(param, value));
        rebuild(&mut module.functions[id], &replaced, true);
    }
    // What is not reached would be left with calls that no longer fit.
    let mut reached = EntitySet::new();
    reached.extend(order.iter().copied());
    for (_, function) in module.functions.iter_mut().filter(|(id, _)| !reached.contains(*id)) {
        if function.callees().any(|callee| changed.binary_search(&callee).is_ok()) {
            let entry = function.entry();
            (function.blocks[entry].effects, function.blocks[entry].terminator) = (Vec::new(), Terminator::Unreachable);
            rebuild(function, &Replacements::default(), true);
        }
    }
    changed
}

fn note_sites(module: &Module, caller: FunctionId, sites: &mut SecondaryMap<FunctionId, Vec<(FunctionId, Effect)>>) {
    let function = &module.functions[caller];
    for &effect in function.blocks.values().flat_map(|block| &block.effects) {
        if let EffectKind::Call(callee) = function.effects[effect].kind {
            sites[callee].push((caller, effect));
        }
    }
}

fn kept<T: Copy, C: FromIterator<T>>(items: &[T], needed: &[bool]) -> C {
    items.iter().zip(needed).filter(|pair| *pair.1).map(|pair| *pair.0).collect()
}

impl Fixed {
    fn of(function: &Function, value: Value) -> Option<Fixed> {
        let (base, offset) = function.base_and_offset(value);
        let data = &function.values[base];
        matches!(data.def, Def::Const(_) | Def::Address(_)).then_some(Fixed {
            base: data.def,
            low_zeros: data.low_zeros,
            offset,
        })
    }

    fn make(self, function: &mut Function, like: Value) -> Value {
        let width = function.values[like].width;
        let [base, offset] = [self.base, Def::Const(self.offset)].map(|def| function.add_value(def, width, None));
        function.values[base].low_zeros = self.low_zeros;
        function.add_value(Def::Op(Op::Add, [base, offset, base]), width, None)
    }
}
