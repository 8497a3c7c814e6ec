//! From assembly text to a [`Module`], in one pass. Whatever depends on addresses is left to the linker.
//!
//! [`lines`] strips comments, [`blocks`] runs includes, macros, repeats and conditions, and each statement that is left
//! is a label, a [`directive`] or an [`instruction`]. [`expr`] reads their operands, and [`symbols`] keeps the names.

mod blocks;
mod directive;
mod expr;
mod frame;
mod instruction;
mod labels;
mod lines;
mod symbols;

use std::path::PathBuf;
use std::rc::Rc;

use isakit_source::{Diagnostic, Diagnostics, FileId, Sources, Span};
use isakit_spec::{Dialect, Machine, Memory, Platform, leading_word};
use rustc_hash::FxHashMap;

pub(crate) use self::directive::PROLOGUE_END;
pub(crate) use self::expr::OPERATORS;
use self::lines::{Comments, Line};
pub(crate) use self::symbols::{ALWAYS_DEFINED, LABEL_PREFIX, is_plain_symbol};
use self::symbols::{Position, Symbols};
use crate::{Item, Module, Role, Section, SectionKind};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Assembly stops after this many errors.
const MAX_ERRORS: usize = 200;
/// Or after this many failed lines, counting each round of a repeated one.
const MAX_FAILURES: usize = 10_000;
const MAX_STATEMENTS: usize = 1 << 21;

/// Assembles one file. Each define is a symbol's name and an expression, as if by `.set`; an empty one is 1.
pub fn assemble(
    machine: &Machine,
    sources: &mut Sources,
    file: FileId,
    include_dirs: &[PathBuf],
    defines: &[(String, String)],
) -> Result<Module, Diagnostics> {
    assemble_parts(machine, sources, &[file], include_dirs, defines)
}

/// Assembles the text of C's `asm`, in which `;` never begins a comment.
pub fn assemble_inline(machine: &Machine, sources: &mut Sources, file: FileId) -> Result<Module, Diagnostics> {
    let mut assembler = Assembler::new(machine, sources, &[]);
    let Some(comments) = assembler.comments.inline() else { return assembler.finish(&[file]) };
    assembler.text(file, &comments);
    assembler.finish(&[]).map_err(|mut errors| {
        let text = &sources.file(file).text;
        let follows_semicolon = |span: &Span| {
            span.file == file && text[..span.range().start].rsplit('\n').next().is_some_and(|line| line.contains(';'))
        };
        for error in errors.iter_mut().filter(|error| error.labels.first().is_some_and(|it| follows_semicolon(&it.0))) {
            error.help.push("in C, `;` separates statements, and `//` begins a comment".to_owned());
        }
        errors
    })
}

/// Assembles several texts as if they were one file, except that a block must end in the text that it begins in.
pub fn assemble_parts(
    machine: &Machine,
    sources: &mut Sources,
    files: &[FileId],
    include_dirs: &[PathBuf],
    defines: &[(String, String)],
) -> Result<Module, Diagnostics> {
    let mut assembler = Assembler::new(machine, sources, include_dirs);
    for (name, value) in defines {
        let text = format!("{name} = {}", if value.is_empty() { "1" } else { value });
        let define = assembler.sources.add("-D", &text);
        assembler.file(define);
    }
    assembler.finish(files)
}

struct Assembler<'a> {
    machine: &'a Machine,
    sources: &'a mut Sources,
    include_dirs: &'a [PathBuf],
    comments: Comments,
    module: Module,
    symbols: Symbols,
    /// The names that the text defines, under their lower case if the dialect ignores that.
    spellings: FxHashMap<String, Vec<String>>,
    sections: FxHashMap<String, usize>,
    /// The end of each section so far.
    positions: Vec<Position>,
    section: usize,
    previous_sections: Vec<usize>,
    macros: FxHashMap<String, Rc<blocks::Macro>>,
    expansion: blocks::Expansion,
    /// Indexes into the module's files, for this text's own lines and for the numbers that `.file` gives.
    source_files: FxHashMap<FileId, u32>,
    stated_files: FxHashMap<i128, u32>,
    /// Once `.file` has numbered a source for `.loc`, the text's own lines are not recorded.
    has_stated_lines: bool,
    /// The section and place of a `.cfi_startproc` that has not been ended.
    open_frame: Option<(usize, Span)>,
    is_stopped: bool,
    failures: usize,
    statements: usize,
    errors: Diagnostics,
}

impl<'a> Assembler<'a> {
    fn new(machine: &'a Machine, sources: &'a mut Sources, include_dirs: &'a [PathBuf]) -> Assembler<'a> {
        let mut assembler = Assembler {
            machine,
            sources,
            include_dirs,
            comments: Comments::of(machine),
            module: Module::default(),
            symbols: Symbols::default(),
            spellings: FxHashMap::default(),
            sections: FxHashMap::default(),
            positions: Vec::new(),
            section: 0,
            previous_sections: Vec::new(),
            macros: FxHashMap::default(),
            expansion: blocks::Expansion::default(),
            source_files: FxHashMap::default(),
            stated_files: FxHashMap::default(),
            has_stated_lines: false,
            open_frame: None,
            is_stopped: false,
            failures: 0,
            statements: 0,
            errors: Vec::new(),
        };
        assembler.enter_section(".text", SectionKind::Code);
        assembler
    }

    /// Assembles the files that are left, and gives the result.
    fn finish(mut self, files: &[FileId]) -> Result<Module, Diagnostics> {
        files.iter().for_each(|&file| self.file(file));
        self.finish_symbols();
        self.finish_frames();
        self.module.sections.retain(|section| !section.items.is_empty());
        if self.errors.is_empty() { Ok(self.module) } else { Err(self.errors) }
    }

    /// Runs what follows a line's labels, unless that is the business of [`blocks`].
    fn statement(&mut self, line: &Line, text: &str) -> Result<()> {
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            self.is_stopped = true;
            return Err(Diagnostic::at(
                line.span_of(text),
                format!("there are more statements than the limit of {MAX_STATEMENTS}"),
            ));
        }
        if let Some((name, rest)) = symbols::read_name(text)
            && let Some(value) = self.after_equals(rest)
            && self.machine.forms_for(text).is_empty()
        {
            let mut operands = self.operands(line, value);
            let value = operands.expression()?;
            operands.end()?;
            return self.set(&name, value, line.span_of(&text[..text.len() - rest.len()]));
        }
        let is_directive = self.machine.notation.directive(leading_word(text).0).starts_with('.');
        if is_directive { self.directive(line, text) } else { self.instruction(line, text, Role::Plain) }
    }

    /// Defines the labels that begin a line, and returns the rest.
    fn labels<'t>(&mut self, line: &Line<'t>) -> &'t str {
        let (labels, text) = self.labels_of(line);
        for (name, written) in labels {
            let defined = self.define_label(&name, line.span_of(written));
            self.report(defined);
        }
        text
    }

    fn report(&mut self, result: Result<()>) {
        let Err(mut error) = result else { return };
        error.labels.extend(self.expansion.outermost_use().map(|span| (span, "expanded from here".to_owned())));
        // A repeated block would give its mistake once for every round.
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
        self.failures += 1;
        if self.errors.len() >= MAX_ERRORS || self.failures >= MAX_FAILURES {
            self.is_stopped = true;
        }
    }

    fn enter_section(&mut self, name: &str, kind: SectionKind) {
        self.section = *self.sections.entry(name.to_owned()).or_insert_with(|| {
            let word = u64::from(self.machine.word.div_ceil(self.machine.data().unit));
            let align = if kind == SectionKind::Code { 1 } else { word };
            self.module.sections.push(Section { name: name.to_owned(), kind, align, items: Vec::new() });
            self.positions.push(Position { section: self.positions.len(), run: 0, offset: 0 });
            self.positions.len() - 1
        });
    }

    fn dialect(&self) -> Option<Dialect> {
        self.machine.abi.platform.map(Platform::dialect)
    }

    fn kind(&self) -> SectionKind {
        self.module.sections[self.section].kind
    }

    fn memory(&self) -> &'a Memory {
        self.kind().memory(self.machine)
    }

    fn push(&mut self, item: Item) {
        let size = item.fixed_size(self.machine, self.memory());
        let position = &mut self.positions[self.section];
        match size {
            Some(units) => position.offset = position.offset.saturating_add(units),
            None => (position.run, position.offset) = (position.run + 1, 0),
        }
        let items = &mut self.module.sections[self.section].items;
        match (items.last_mut(), item) {
            (Some(Item::Bytes(run)), Item::Bytes(bytes)) => run.extend(bytes),
            (_, item) => items.push(item),
        }
    }

    /// Pushes an item that the linker may find fault with.
    fn push_from(&mut self, span: Span, item: Item) {
        self.push(Item::Source(span));
        self.push(item);
    }

    fn record_line(&mut self, span: Span) {
        if self.has_stated_lines {
            return;
        }
        let span = self.expansion.outermost_use().unwrap_or(span);
        let file = *self.source_files.entry(span.file).or_insert_with(|| {
            self.module.files.push(self.sources.file(span.file).name.clone());
            self.module.files.len() as u32 - 1
        });
        self.push(Item::Line { file, line: self.sources.line(span) });
    }
}
