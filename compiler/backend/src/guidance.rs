//! Learning from a run how often each block is reached.
//!
//! The code for training differs from the real code only after scheduling, so the two have the same blocks.

use std::collections::HashMap;
use std::sync::Arc;

use isakit_assembler::Scope;

use crate::emit::{Instruction, Kind, Segments};
use crate::mir::Block;
use crate::output::Output;

#[derive(Clone, Debug, Default)]
pub enum Guidance {
    #[default]
    Guesses,
    /// Each block gets a symbol, at an instruction that is its own.
    Training,
    /// How often a run came to each of those symbols.
    Counts(Arc<HashMap<String, u64>>),
}

impl Guidance {
    pub(crate) fn count(&self, function: &str, block: isakit_ir::Block) -> u64 {
        let Guidance::Counts(counts) = self else { return 0 };
        counts.get(&name_of(function, block)).copied().unwrap_or(0)
    }
}

fn name_of(function: &str, block: isakit_ir::Block) -> String {
    format!("{function}.{block}")
}

/// A block may have no code, so each begins with a jump to the very next address.
pub fn mark_blocks(function: &str, blocks: &[Block], segments: &mut Segments, output: &mut Output) {
    for (block, segment) in blocks.iter().zip(&mut segments.all) {
        let Some(origin) = block.origin else { continue };
        let (mark, next) = (output.symbol(&name_of(function, origin), Scope::Local), output.label());
        segment.code.splice(
            ..0,
            [Kind::Label(mark), Kind::Jump(next), Kind::Label(next)].map(|it| Instruction::bare(it, None)),
        );
    }
}
