//! Chooses the function that a program starts at, and adds the code that calls it.

use isakit_ir::{
    Access, Builder, EffectKind, Function, FunctionId, Global, Initial, Intrinsic, Linkage, Module, Space, Symbol,
    Terminator,
};
use isakit_ops::{Build, mask};
use isakit_source::Diagnostic;
use isakit_spec::image;

use crate::Options;

/// Gives the number of arguments that the program takes.
pub fn add_start(module: &mut Module, options: &Options) -> Result<usize, Diagnostic> {
    let Some(entry) = find_entry(module, options)? else {
        return match options.args.is_empty() || options.allow_surplus_args {
            true => Ok(0),
            false => Err(Diagnostic::new("`--arg` needs a function to start at").help("name one with `--entry`")),
        };
    };
    if let Some(own) =
        module.function_named(image::ENTRY).filter(|&own| module.functions[own].linkage != Linkage::Internal)
    {
        return Err(at(&module.functions[own], format!("`{}` is the name of the start-up code", image::ENTRY)));
    }
    let (function, model) = (module.functions[entry].clone(), module.model);
    check_args(&function, options)?;
    let mut start = Function::new(image::ENTRY, Linkage::Export, Vec::new(), Vec::new());
    start.span = function.span;
    let mut code = Builder::new(&mut start);
    code.span = function.span;
    let mut args = Vec::new();
    for (index, &width) in function.params.iter().enumerate() {
        // The load is volatile, so that the optimiser cannot specialise the program for its arguments.
        let stored = width.next_multiple_of(model.unit);
        let bits = options.args.get(index).map_or(0, |&value| value as u128 & mask(width));
        let cell = module.globals.push(Global {
            name: format!("argument.{index}"),
            linkage: Linkage::Internal,
            size: model.size_of(stored),
            align: model.align_of(stored),
            read_only: false,
            initial: vec![Initial { offset: 0, width: stored, bits, address: None }],
        });
        let address = code.address(Symbol::Global(cell), model.pointer);
        let loaded = code.effect(EffectKind::Load(Access::new(Space::Data, true)), &[address], &[stored]);
        args.push(code.resize(loaded[0], width, false));
    }
    let status = match code.effect(EffectKind::Call(entry), &args, &function.results).first() {
        Some(&result) => code.resize(result, 8, false),
        None => code.constant(8, 0),
    };
    code.effect(EffectKind::Intrinsic(Intrinsic::Exit), &[status], &[]);
    code.terminate(Terminator::Unreachable);
    module.functions.push(start);
    Ok(args.len())
}

fn find_entry(module: &Module, options: &Options) -> Result<Option<FunctionId>, Diagnostic> {
    // The front ends' own functions have a dot in their names.
    let written = module
        .functions
        .iter()
        .filter(|(_, function)| function.linkage != Linkage::Import && !function.name.contains('.'));
    let written: Vec<(FunctionId, &Function)> = written.collect();
    let name = options.entry.as_deref().unwrap_or("main");
    let named: Vec<_> = written.iter().filter(|(_, function)| function.name == name).collect();
    match (&named[..], &options.entry, &written[..]) {
        ([(id, _)], ..) => Ok(Some(*id)),
        ([_, (_, second), ..], ..) => {
            Err(at(second, format!("more than one file has a function `{name}` to start at")))
        }
        ([], Some(_), _) => {
            let names = written.iter().map(|(_, function)| function.name.as_str());
            Err(Diagnostic::new(format!("there is no function `{name}` to start at")).suggest(name, names))
        }
        _ if !options.require_entry => Ok(None),
        (_, _, [(id, _)]) => Ok(Some(*id)),
        _ => Err(Diagnostic::new("there is no function `main` to start at").help("name another with `--entry`")),
    }
}

fn check_args(function: &Function, options: &Options) -> Result<(), Diagnostic> {
    let (wanted, given) = (function.params.len(), options.args.len());
    if given > wanted && !options.allow_surplus_args || given < wanted && options.require_args {
        let plural = if wanted == 1 { "" } else { "s" };
        let message = format!("`{}` takes {wanted} argument{plural}, and `--arg` gives {given}", function.name);
        return Err(at(function, message).help("give one `--arg N` for each parameter"));
    }
    for (&value, &width) in options.args.iter().zip(&function.params) {
        if !(-(1 << (width - 1))..=mask(width) as i128).contains(&value) {
            return Err(at(function, format!("`--arg {value}` does not fit in a parameter of {width} bits")));
        }
    }
    Ok(())
}

fn at(function: &Function, message: String) -> Diagnostic {
    match function.span {
        Some(span) => Diagnostic::at(span, message),
        None => Diagnostic::new(message),
    }
}
