//! Chooses the function that a program starts at, and adds the code that calls it.

use isakit_ir::{
    Access, Builder, EffectKind, Function, FunctionId, Global, Initial, Intrinsic, Linkage, Module, Space, Symbol,
    Terminator,
};
use isakit_ops::{Build, Width, mask};
use isakit_source::Diagnostic;
use isakit_spec::image;

use crate::Options;

const MAIN: &str = "main";
const C_STATUS_WIDTH: Width = 32;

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
    check_args(&module.functions[entry], options)?;
    let parameters = module.functions[entry].params.len();
    let entry = if options.exports_main { export_main(module, entry, options) } else { entry };
    add_caller(module, image::ENTRY, entry, options, None);
    Ok(parameters)
}

/// Gives the C library a `main` that returns a status, and gives the function for our own start-up code to call.
fn export_main(module: &mut Module, entry: FunctionId, options: &Options) -> FunctionId {
    let function = &module.functions[entry];
    let is_meant = function.name == MAIN || options.entry.is_some() || function.linkage == Linkage::Internal;
    // A `main` that is shared and has a result is C's already, and takes C's arguments.
    let is_taken = module.symbols().any(|symbol| {
        let lacks_status = symbol == Symbol::Function(entry) && function.results.is_empty();
        module.name(symbol) == MAIN && module.linkage(symbol) != Linkage::Internal && !lacks_status
    });
    if !is_meant || is_taken {
        return entry;
    }
    if function.name == MAIN {
        module.functions[entry].linkage = Linkage::Internal;
    }
    add_caller(module, MAIN, entry, options, Some(C_STATUS_WIDTH))
}

/// Adds a function that passes the arguments, and returns the status at this width, or else exits with it.
fn add_caller(
    module: &mut Module,
    name: &str,
    entry: FunctionId,
    options: &Options,
    result: Option<Width>,
) -> FunctionId {
    let (function, model) = (module.functions[entry].clone(), module.model);
    let mut caller = Function::new(name, Linkage::Export, Vec::new(), Vec::from_iter(result));
    caller.span = function.span;
    let mut code = Builder::new(&mut caller);
    code.span = function.span.map(Into::into);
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
            is_weak: false,
            initial: vec![Initial { offset: 0, width: stored, bits, address: None }],
            declaration: None,
        });
        let address = code.address(Symbol::Global(cell), model.pointer);
        let loaded = code.effect(EffectKind::Load(Access::new(Space::Data, true)), &[address], &[stored]);
        args.push(code.resize(loaded[0], width, false));
    }
    let width = result.unwrap_or(8);
    let status = match code.effect(EffectKind::Call(entry), &args, &function.results).first() {
        Some(&result) => code.resize(result, width, false),
        None => code.constant(width, 0),
    };
    if result.is_some() {
        code.terminate(Terminator::Return([status].into_iter().collect()));
    } else {
        code.effect(EffectKind::Intrinsic(Intrinsic::Exit), &[status], &[]);
        code.terminate(Terminator::Unreachable);
    }
    module.functions.push(caller)
}

fn find_entry(module: &Module, options: &Options) -> Result<Option<FunctionId>, Diagnostic> {
    // The front ends' own functions have a dot in their names.
    let written = module
        .functions
        .iter()
        .filter(|(_, function)| function.linkage != Linkage::Import && !function.name.contains('.'));
    let written: Vec<(FunctionId, &Function)> = written.collect();
    let name = options.entry.as_deref().unwrap_or(MAIN);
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
    for (&value, &width) in options.args.iter().zip(&function.declared.0) {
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
