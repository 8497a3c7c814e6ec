//! Joins into one module a program's sources, the IR of its objects, and that of the archives' members which it needs.

use std::sync::Arc;

use isakit_assembler::{Names, needed_members};
use isakit_hir::{Manner, Program};
use isakit_ir::{Linkage, Module, Symbol};
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};
use isakit_spec::image;

use crate::front::FrontEnds;
use crate::{DataModel, Model, ObjectIr, Options, start};

/// What a program's sources are linked with.
#[derive(Clone, Debug, Default)]
pub struct Outside {
    /// Those of the assembly, and of the objects that link by their code.
    pub names: Names,
    pub objects: Vec<Arc<ObjectIr>>,
    pub members: Vec<Member>,
}

/// An object in an archive.
#[derive(Clone, Debug)]
pub enum Member {
    Ir(Arc<ObjectIr>),
    Code(Arc<Names>),
}

pub struct Gathered {
    pub module: Module,
    pub has_c: bool,
    /// Of all that links by its code, if that is known.
    pub outside: Option<Names>,
    /// The indexes of the members that are among that.
    pub members: Vec<usize>,
    /// What an object was told to start at.
    pub start: Option<(String, Vec<i128>)>,
}

impl Outside {
    /// The indexes of the members that are needed beside sources with these names, to start at `entry` or at `main`.
    pub fn needed_members(&self, sources: &Names, entry: Option<&str>) -> Vec<usize> {
        let mut names = self.names.clone();
        self.objects.iter().map(|object| &object.names).chain([sources]).for_each(|more| names.merge(more));
        let lacks_start = !names.defined.contains(image::ENTRY);
        names.needed.extend(entry.or(lacks_start.then_some(start::MAIN)).map(str::to_owned));
        needed_members(&names, &Vec::from_iter(self.members.iter().map(Member::names)))
    }
}

impl Member {
    pub fn names(&self) -> &Names {
        match self {
            Member::Ir(object) => &object.names,
            Member::Code(names) => names,
        }
    }
}

pub fn gather(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
    manner: Manner,
    warnings: &mut Diagnostics,
) -> Result<Gathered, Diagnostics> {
    let (programs, has_c) = translate(sources, files, model, options, warnings)?;
    let module = lower(&programs, model, manner)?;
    let mut gathered = Gathered { module, has_c, outside: None, members: Vec::new(), start: None };
    let Some(outside) = &options.outside else { return Ok(gathered) };
    let (mut objects, mut code) = (Vec::from_iter(&outside.objects), outside.names.clone());
    let needed = match outside.members.is_empty() {
        true => Vec::new(),
        false => outside.needed_members(&names(&gathered.module), options.entry.as_deref()),
    };
    for index in needed {
        match &outside.members[index] {
            Member::Ir(object) => objects.push(object),
            Member::Code(names) => {
                code.merge(names);
                gathered.members.push(index);
            }
        }
    }
    for object in objects {
        gathered.module.link(&object.module(sources, model, manner.rewrite, manner.variables)?)?;
        gathered.has_c |= object.has_c;
        gathered.start = gathered.start.or_else(|| object.start.clone());
    }
    Ok(Gathered { outside: Some(code), ..gathered })
}

/// Runs the front ends, and says whether any file is C.
pub fn translate(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
    warnings: &mut Diagnostics,
) -> Result<(Vec<Program>, bool), Diagnostics> {
    let front = FrontEnds::new(sources, model.for_sources(options), options);
    let programs = front.compile(files, warnings)?;
    Ok((programs, files.iter().any(|&file| front.is_c(file))))
}

pub fn lower(programs: &[Program], model: Model, manner: Manner) -> Result<Module, Diagnostic> {
    let mut module = Module::new(model.data);
    for program in programs {
        module.link(&Module { model: model.data, ..isakit_hir::lower_with(program, manner) })?;
    }
    Ok(module)
}

impl Model {
    /// The sign of `char` is the only part that a file may choose, as nothing after its front end depends on it.
    pub(crate) fn for_sources(self, options: &Options) -> Model {
        let signed_char = options.signed_char.unwrap_or(self.data.signed_char);
        Model { data: DataModel { signed_char, ..self.data }, ..self }
    }
}

/// With every word of inline assembly that may be a name.
pub fn names(module: &Module) -> Names {
    let mut names = certain_names(module);
    names.needed.extend(module.assemblies().into_iter().flat_map(|it| it.names()).map(str::to_owned));
    names
}

/// A header's unused inline functions need nothing. Any function of Tin's may be the one to start at, shared or not.
pub fn certain_names(module: &Module) -> Names {
    let is_root = |&symbol: &Symbol| match (module.linkage(symbol), symbol) {
        _ if module.is_kept(symbol) => true,
        (Linkage::Internal, Symbol::Function(id)) => !module.functions[id].traits.is_lax,
        (linkage, _) => linkage == Linkage::Export,
    };
    let mut names = Names::default();
    for symbol in module.reached_from(module.symbols().filter(is_root).collect()) {
        let (name, linkage) = (module.name(symbol), module.linkage(symbol));
        if linkage != Linkage::Internal || name == start::MAIN {
            names.add(name, linkage != Linkage::Import, module.is_weak(symbol));
        }
    }
    let assemblies = module.assemblies();
    names.defined.extend(assemblies.iter().flat_map(|it| it.exported_names()).map(str::to_owned));
    names.defined.extend(isakit_ir::assembly::private_labels(assemblies.into_iter()));
    names
}
