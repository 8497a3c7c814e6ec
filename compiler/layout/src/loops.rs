//! Finds, in the IR, the loops in which each place in the source is reached.

use std::collections::{BTreeMap, BTreeSet};

use isakit_ir::{Cfg, EffectKind, FunctionId, Module};
use isakit_source::Span;
use rustc_hash::FxHashMap;

/// Recursion would otherwise deepen a nest without end.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub function: String,
    pub span: Span,
    /// How many loops are around its body, those of its callers included. It stands for how often that runs.
    pub depth: u32,
    pub fields: BTreeSet<usize>,
}

pub struct Loops<'a> {
    module: &'a Module,
    /// Of each effect, by its span.
    sites: BTreeMap<Span, Site>,
    calls: FxHashMap<FunctionId, Vec<Site>>,
    depths: FxHashMap<FunctionId, u32>,
}

#[derive(Clone, Copy)]
struct Site {
    function: FunctionId,
    innermost: Option<Span>,
    depth: u32,
}

impl<'a> Loops<'a> {
    /// The module is as the front ends leave it, so that every access of the source is still there.
    pub fn new(module: &'a Module) -> Loops<'a> {
        let (mut sites, mut calls) = (BTreeMap::new(), FxHashMap::<_, Vec<Site>>::default());
        for (id, function) in &module.functions {
            let cfg = Cfg::new(function);
            for &block in &cfg.order {
                let innermost = cfg.loop_header(block).and_then(|header| function.blocks[header].span);
                let site = Site { function: id, innermost: innermost.map(|it| it.span), depth: cfg.loop_depth(block) };
                for effect in function.blocks[block].effects.iter().map(|&effect| &function.effects[effect]) {
                    if let Some(point) = effect.span {
                        // A large copy is a loop of its own, which the source does not have.
                        let is_copy = cfg.is_loop_header(block) && !function.blocks[block].params.is_empty();
                        let outer = cfg.idom(block).filter(|_| is_copy).map(|before| Site {
                            innermost: cfg.loop_header(before).and_then(|it| Some(function.blocks[it].span?.span)),
                            depth: cfg.loop_depth(before),
                            ..site
                        });
                        sites.entry(point.span).or_insert(outer.unwrap_or(site));
                    }
                    if let EffectKind::Call(callee) = effect.kind {
                        calls.entry(callee).or_default().push(site);
                    }
                }
            }
        }
        let mut loops = Loops { module, sites, calls, depths: FxHashMap::default() };
        while let Some(depths) = Some(loops.deeper()).filter(|depths| *depths != loops.depths) {
            loops.depths = depths;
        }
        loops
    }

    /// The innermost loop around a place, or else those around the calls of its function. They have no fields yet.
    pub fn around(&self, span: Span) -> Vec<Loop> {
        let before = self.sites.range(Span { start: 0, end: 0, ..span }..=Span { end: u32::MAX, ..span });
        let site = before.rev().find(|(effect, _)| effect.end >= span.end).map(|(_, site)| *site);
        let (mut waiting, mut seen, mut found) = (Vec::from_iter(site), BTreeSet::new(), Vec::new());
        while let Some(site) = waiting.pop() {
            if let Some(span) = site.innermost {
                let function = self.module.functions[site.function].name.clone();
                found.push(Loop { function, span, depth: self.depth(&site), fields: BTreeSet::new() });
            } else if seen.insert(site.function) {
                waiting.extend(self.calls.get(&site.function).into_iter().flatten());
            }
        }
        found
    }

    fn depth(&self, site: &Site) -> u32 {
        site.depth + self.depths.get(&site.function).unwrap_or(&0)
    }

    fn deeper(&self) -> FxHashMap<FunctionId, u32> {
        let deepest = |sites: &[Site]| sites.iter().map(|site| self.depth(site)).max().unwrap_or(0).min(MAX_DEPTH);
        self.calls.iter().map(|(&callee, sites)| (callee, deepest(sites))).collect()
    }
}
