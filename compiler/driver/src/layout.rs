//! Surveys the arrays of structs in a whole program.

use std::collections::BTreeSet;

use isakit_assembler::Names;
use isakit_c::Neighbours;
use isakit_hir::{Manner, Program};
use isakit_ir::Linkage;
use isakit_layout::Survey;
use isakit_source::{Diagnostics, FileId, Sources};

use crate::front::FrontEnds;
use crate::{Model, Options, gather, is_in_library, start};

pub fn survey_arrays(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
) -> Result<Survey, Diagnostics> {
    let front = FrontEnds::new(sources, model.for_sources(options), options);
    let (c_files, tin_files): (Vec<_>, Vec<_>) = files.iter().partition(|&&file| front.is_c(file));
    let programs = front.compile(&[&c_files[..], &tin_files].concat(), &mut Vec::new())?;
    let module = gather::lower(&programs, model, Manner::default())?;

    let mut outside = Names::default();
    if let Some(rest) = &options.outside {
        let (objects, members) = (rest.objects.iter().map(|it| &it.names), rest.members.iter().map(|it| it.names()));
        objects.chain(members).chain([&rest.names]).for_each(|names| outside.merge(names));
    }
    outside.needed.extend(module.assemblies().into_iter().flat_map(|it| it.names()).map(str::to_owned));
    outside.needed.insert(options.entry.as_deref().unwrap_or(start::MAIN).to_owned());

    let mut new_names = isakit_layout::Names::new(is_in_library);
    all_of(&outside).into_iter().for_each(|name| new_names.reserve(name));
    let mut units = Vec::new();
    for (index, &file) in c_files.iter().enumerate() {
        let mut others = outside.clone();
        programs
            .iter()
            .enumerate()
            .filter(|it| it.0 != index)
            .for_each(|(_, program)| add_shared(program, &mut others));
        let known = all_of(&others);
        let neighbours = Neighbours {
            know: &|name| known.contains(name),
            library_has: is_in_library,
            define: &|name| others.defined.contains(name),
        };
        units.push(isakit_c::layout_unit(sources, file, &front.c_options(), &neighbours, &mut new_names)?);
    }
    if !tin_files.is_empty() {
        units.push(isakit_tin::layout_unit(sources, &tin_files, model.data, &mut new_names));
    }
    Ok(Survey::new(sources, units, &module, new_names))
}

fn add_shared(program: &Program, names: &mut Names) {
    let functions = program.functions.values().map(|it| (&it.name, it.linkage));
    for (name, linkage) in functions.chain(program.globals.values().map(|it| (&it.name, it.linkage))) {
        if linkage != Linkage::Internal {
            names.add(name, linkage == Linkage::Export, false);
        }
    }
}

fn all_of(names: &Names) -> BTreeSet<&str> {
    names.defined.iter().chain(&names.needed).chain(&names.weak).map(String::as_str).collect()
}
