//! A module as a file: relocatable ELF, with the module in one section beside what a platform's linker reads.
//!
//! Instructions are kept as forms and expressions, not as bytes with relocations, so our linker can relax them on any
//! machine. An object names each form that it uses, with a fingerprint of what the description said of it.

use goblin::elf::Elf;
use isakit_ops::Op;
use isakit_source::Diagnostic;
use isakit_source::stored::{Unreadable, checksum, seal, unseal};
use isakit_source::threads::beside;
use isakit_spec::{Body, FormId, Machine};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::declarations::{Declarations, Mark};
use crate::elf::{ElfFile, ElfSection, ElfSymbol, Home, find_section, symbol_type, usual_name};
use crate::link::layout::KINDS;
use crate::module::is_number_operator;
use crate::platform_object::add_platform_view;
use crate::{Expr, FrameRule, Item, Module, Names, Role, Scope, Section, Symbol, SymbolId, foreign};

const SECTION: &str = ".isakit.module";
const IR_SECTION: &str = ".isakit.ir";
/// Changes whenever the stored types do.
const VERSION: u32 = 4;
const MAX_EXPRESSION_DEPTH: usize = 1024;
const MAX_VALUE_UNITS: u32 = 128;

const SCOPES: [Scope; 4] = [Scope::Label, Scope::Local, Scope::Global, Scope::Weak];
const ROLES: [Role; 3] = [Role::Plain, Role::SpillLoad, Role::SpillStore];

/// Relative names of sources count from `folder`.
pub fn write_object(machine: &Machine, module: &Module, folder: &str) -> Vec<u8> {
    write_object_with_ir(machine, module, folder, None)
}

/// The IR is the compiler's business: it is only kept, for [`object_ir`] to give back.
pub fn write_object_with_ir(machine: &Machine, module: &Module, folder: &str, ir: Option<&[u8]>) -> Vec<u8> {
    let mut file = ElfFile::new(machine, object::elf::ET_REL, 0);
    let stored = match machine.abi.platform {
        Some(platform) => {
            beside(|| add_platform_view(machine, platform, module, folder, &mut file), || store(machine, module)).1
        }
        None => {
            add_symbol_list(module, &mut file);
            store(machine, module)
        }
    };
    file.add_note(SECTION, &stored).flags = object::elf::SHF_EXCLUDE;
    if let Some(ir) = ir {
        file.add_note(IR_SECTION, ir).flags = object::elf::SHF_EXCLUDE;
    }
    file.write()
}

fn store(machine: &Machine, module: &Module) -> Vec<u8> {
    let mut forms = FormTable::default();
    let sections = module.sections.iter().map(|section| store_section(section, &mut forms)).collect();
    let stored = StoredModule {
        forms: forms.order.iter().map(|&id| (machine.forms[id].name.clone(), form_fingerprint(machine, id))).collect(),
        machine: machine.name.clone(),
        fingerprint: fingerprint(machine),
        symbols: module.symbols.values().map(|symbol| (symbol.name.clone(), symbol.scope as u8)).collect(),
        names: module.names(),
        sections,
        files: module.files.clone(),
        declarations: module.declarations.as_deref().cloned(),
    };
    seal(VERSION, &postcard::to_stdvec(&stored).expect("the stored types can be serialised"))
}

/// Lists the shared names for `ar` and `nm`. They have no addresses yet, so each is in an empty section of its kind.
fn add_symbol_list<'m>(module: &'m Module, file: &mut ElfFile<'m>) {
    file.sections.extend(KINDS.map(|kind| ElfSection::loaded(usual_name(kind).to_owned(), kind, 0, 0)));
    let (homes, names) = (module.homes(), module.names());
    for (id, symbol) in &module.symbols {
        let listed = ElfSymbol::undefined(symbol);
        file.symbols.extend(match homes.get(&id) {
            Some(&kind) => (symbol.scope.is_shared()).then(|| ElfSymbol {
                home: Home::Section(kind as usize),
                kind: symbol_type(kind),
                ..listed
            }),
            None => names.uses(&symbol.name).then_some(listed),
        });
    }
}

/// Whether the bytes are a relocatable ELF file, ours or not.
pub fn is_object(bytes: &[u8]) -> bool {
    Elf::parse_header(bytes).is_ok_and(|header| header.e_type == goblin::elf::header::ET_REL)
}

/// The IR that the object carries, if it has any.
pub fn object_ir(bytes: &[u8]) -> Result<Option<&[u8]>, Diagnostic> {
    contents(&parse(bytes)?, bytes, IR_SECTION)
}

/// Those of its code. Unlike reading it, this needs no machine.
pub fn object_names(bytes: &[u8]) -> Result<Names, Diagnostic> {
    let elf = parse(bytes)?;
    Ok(stored_module(&elf, bytes)?.map_or_else(|| foreign::names(&elf), |stored| stored.names))
}

/// On a platform, it may be another tool's.
pub fn read_object(machine: &Machine, bytes: &[u8]) -> Result<Module, Diagnostic> {
    let elf = parse(bytes)?;
    let Some(stored) = stored_module(&elf, bytes)? else { return foreign::read(machine, &elf, bytes) };
    let known =
        |(name, sum): &(String, u64)| machine.form_named(name).filter(|&id| form_fingerprint(machine, id) == *sum);
    let forms: Vec<FormId> = stored.forms.iter().map_while(known).collect();
    if stored.fingerprint != fingerprint(machine) || forms.len() < stored.forms.len() {
        let message = if stored.machine == machine.name {
            format!("this object file was made for a {} with other instructions or parameters", machine.name)
        } else {
            format!("this object file was made for {}, not for {}", stored.machine, machine.name)
        };
        return Err(Diagnostic::new(message).help("build it again for this machine"));
    }
    Restorer { machine, forms, symbols: stored.symbols.len() }.module(stored).ok_or_else(damaged)
}

pub(crate) fn damaged() -> Diagnostic {
    Diagnostic::new("this object file is damaged")
}

fn parse(bytes: &[u8]) -> Result<Elf<'_>, Diagnostic> {
    if !is_object(bytes) {
        return Err(Diagnostic::new("this is not an object file"));
    }
    Elf::parse(bytes).map_err(|_| damaged())
}

fn contents<'a>(elf: &Elf, bytes: &'a [u8], name: &str) -> Result<Option<&'a [u8]>, Diagnostic> {
    let section = find_section(elf, name);
    section.map(|section| section.file_range().and_then(|range| bytes.get(range)).ok_or_else(damaged)).transpose()
}

fn stored_module(elf: &Elf, bytes: &[u8]) -> Result<Option<StoredModule>, Diagnostic> {
    match contents(elf, bytes, SECTION)?.map(|contents| unseal(VERSION, contents)) {
        None => Ok(None),
        Some(Ok(body)) => postcard::from_bytes(body).map(Some).map_err(|_| damaged()),
        Some(Err(Unreadable::Damaged)) => Err(damaged()),
        Some(Err(Unreadable::Version(version))) => {
            let message =
                format!("this object file has format version {version}, and this isakit reads version {VERSION}");
            Err(Diagnostic::new(message).help("build it again"))
        }
    }
}

/// With its forms', covers all that gives a module's numbers their meaning. Timing is left out, so it can change without a rebuild.
fn fingerprint(machine: &Machine) -> u64 {
    let memories = [machine.code(), machine.data()].map(|memory| (memory.unit, memory.address, memory.endian));
    let files: Vec<_> = machine.files.values().map(|file| (file.bits, file.registers.len())).collect();
    checksum(format!("{:?}", (machine.word, memories, files)).as_bytes())
}

fn form_fingerprint(machine: &Machine, id: FormId) -> u64 {
    let form = &machine.forms[id];
    let body = match &form.body {
        Body::Encoded(encoding) => format!("{encoding:?}"),
        Body::Expanded(steps) => {
            steps.iter().map(|step| format!("{:?}", (form_fingerprint(machine, step.form), &step.operands))).collect()
        }
    };
    checksum(format!("{:?}{body}", form.operands).as_bytes())
}

/// Numbers forms in the order of their first use.
#[derive(Default)]
struct FormTable {
    order: Vec<FormId>,
    numbers: FxHashMap<FormId, u32>,
}

impl FormTable {
    fn number(&mut self, form: FormId) -> u32 {
        *self.numbers.entry(form).or_insert_with(|| {
            self.order.push(form);
            self.order.len() as u32 - 1
        })
    }
}

// No stored type contains itself, so that no file can make reading recurse without bound.

#[derive(Serialize, Deserialize)]
struct StoredModule {
    machine: String,
    fingerprint: u64,
    forms: Vec<(String, u64)>,
    symbols: Vec<(String, u8)>,
    names: Names,
    sections: Vec<StoredSection>,
    files: Vec<String>,
    declarations: Option<Declarations>,
}

#[derive(Serialize, Deserialize)]
struct StoredSection {
    name: String,
    kind: u8,
    align: u64,
    entries: Vec<StoredEntry>,
}

#[derive(Serialize, Deserialize)]
enum StoredEntry {
    Item(StoredItem),
    Choice(Vec<Vec<StoredItem>>),
}

#[derive(Serialize, Deserialize)]
enum StoredItem {
    Label(u32),
    Instruction { form: u32, operands: Vec<Terms>, role: u8 },
    Value { units: u32, value: Terms },
    Bytes(Vec<u8>),
    Zeros(u64),
    Align(u64),
    Line { file: u32, line: u32 },
    Org(u64),
    Define(u32, Terms),
    PrologueEnd,
    Frame(FrameRule),
    Mark(Mark),
}

/// An expression, in postfix order.
type Terms = SmallVec<[Term; 1]>;

#[derive(Serialize, Deserialize)]
enum Term {
    Const(i128),
    Symbol(u32),
    Operator(u8),
}

fn store_section(section: &Section, forms: &mut FormTable) -> StoredSection {
    let entries = section.items.iter().filter_map(|item| match item {
        Item::Choice(sequences) => Some(StoredEntry::Choice(
            sequences.iter().map(|it| it.iter().filter_map(|item| store_item(item, forms)).collect()).collect(),
        )),
        _ => store_item(item, forms).map(StoredEntry::Item),
    });
    StoredSection {
        name: section.name.clone(),
        kind: section.kind as u8,
        align: section.align,
        entries: entries.collect(),
    }
}

fn store_item(item: &Item, forms: &mut FormTable) -> Option<StoredItem> {
    Some(match item {
        Item::Label(symbol) => StoredItem::Label(symbol.as_u32()),
        Item::Instruction { form, operands, role } => StoredItem::Instruction {
            form: forms.number(*form),
            operands: operands.iter().map(terms).collect(),
            role: *role as u8,
        },
        Item::Value { units, value } => StoredItem::Value { units: *units, value: terms(value) },
        Item::Bytes(bytes) => StoredItem::Bytes(bytes.clone()),
        Item::Zeros(units) => StoredItem::Zeros(*units),
        Item::Align(units) => StoredItem::Align(*units),
        Item::Line { file, line } => StoredItem::Line { file: *file, line: *line },
        Item::PrologueEnd => StoredItem::PrologueEnd,
        Item::Frame(rule) => StoredItem::Frame(*rule),
        Item::Mark(mark) => StoredItem::Mark(*mark),
        Item::Org(address) => StoredItem::Org(*address),
        Item::Define(symbol, value) => StoredItem::Define(symbol.as_u32(), terms(value)),
        Item::Choice(_) | Item::Source(_) => return None,
    })
}

fn terms(expr: &Expr) -> Terms {
    match expr {
        Expr::Const(value) => smallvec![Term::Const(*value)],
        Expr::Symbol(symbol) => smallvec![Term::Symbol(symbol.as_u32())],
        Expr::Binary(op, sides) => sides.iter().flat_map(terms).chain([Term::Operator(*op as u8)]).collect(),
    }
}

/// Rebuilds a module, checking every number that the linker will use as an index.
struct Restorer<'a> {
    machine: &'a Machine,
    forms: Vec<FormId>,
    symbols: usize,
}

impl Restorer<'_> {
    fn module(&self, stored: StoredModule) -> Option<Module> {
        let symbol = |(name, scope): (String, u8)| Some(Symbol { name, scope: *SCOPES.get(usize::from(scope))? });
        Some(Module {
            symbols: stored.symbols.into_iter().map(symbol).collect::<Option<_>>()?,
            sections: stored.sections.into_iter().map(|section| self.section(section)).collect::<Option<_>>()?,
            files: stored.files,
            declarations: stored.declarations.map(Into::into),
        })
    }

    fn section(&self, stored: StoredSection) -> Option<Section> {
        let sequence = |items: Vec<StoredItem>| {
            items.into_iter().map(|item| self.item(item).filter(|item| !matches!(item, Item::Org(_)))).collect()
        };
        let items = stored.entries.into_iter().map(|entry| match entry {
            StoredEntry::Item(item) => self.item(item),
            StoredEntry::Choice(sequences) => {
                sequences.into_iter().map(sequence).collect::<Option<_>>().map(Item::Choice)
            }
        });
        let kind = *KINDS.get(usize::from(stored.kind))?;
        Some(Section { name: stored.name, kind, align: stored.align, items: items.collect::<Option<_>>()? })
    }

    fn item(&self, stored: StoredItem) -> Option<Item> {
        Some(match stored {
            StoredItem::Label(symbol) => Item::Label(self.symbol(symbol)?),
            StoredItem::Instruction { form, operands, role } => {
                let form = *self.forms.get(form as usize)?;
                let operands: Vec<Expr> = operands.into_iter().map(|terms| self.expr(terms)).collect::<Option<_>>()?;
                (operands.len() == self.machine.forms[form].operands.len()).then_some(())?;
                Item::Instruction { form, operands, role: *ROLES.get(usize::from(role))? }
            }
            StoredItem::Value { units: units @ ..=MAX_VALUE_UNITS, value } => {
                Item::Value { units, value: self.expr(value)? }
            }
            StoredItem::Value { .. } => return None,
            StoredItem::Bytes(bytes) => Item::Bytes(bytes),
            StoredItem::Zeros(units) => Item::Zeros(units),
            StoredItem::Align(units) => Item::Align(units),
            StoredItem::Line { file, line } => Item::Line { file, line },
            StoredItem::PrologueEnd => Item::PrologueEnd,
            StoredItem::Frame(rule) => Item::Frame(rule),
            StoredItem::Mark(mark) => Item::Mark(mark),
            StoredItem::Org(address) => Item::Org(address),
            StoredItem::Define(symbol, value) => Item::Define(self.symbol(symbol)?, self.expr(value)?),
        })
    }

    fn symbol(&self, index: u32) -> Option<SymbolId> {
        ((index as usize) < self.symbols).then(|| SymbolId::from_u32(index))
    }

    fn expr(&self, terms: Terms) -> Option<Expr> {
        let mut stack: Vec<(Expr, usize)> = Vec::new();
        for term in terms {
            let entry = match term {
                Term::Const(value) => (Expr::Const(value), 0),
                Term::Symbol(index) => (Expr::Symbol(self.symbol(index)?), 0),
                Term::Operator(number) => {
                    let op = Op::ALL.into_iter().find(|op| *op as u8 == number && is_number_operator(*op))?;
                    let ((y, y_depth), (x, x_depth)) = (stack.pop()?, stack.pop()?);
                    let depth = Some(x_depth.max(y_depth) + 1).filter(|&depth| depth <= MAX_EXPRESSION_DEPTH)?;
                    (Expr::Binary(op, Box::new([x, y])), depth)
                }
            };
            stack.push(entry);
        }
        stack.pop().filter(|_| stack.is_empty()).map(|(expr, _)| expr)
    }
}
