//! Loads and stores in whole units, and copies of arrays and records.

use isakit_ir::{Access, Edge, EffectKind, Terminator, Value};
use isakit_ops::{Build, Graph, Op, Width};

use super::Lowering;
use crate::{Place, Type};

/// A copy of more pieces than this is a loop.
const MAX_UNROLLED: u64 = 8;

impl Lowering<'_> {
    pub(super) fn load(&mut self, address: Value, access: Access, ty: Type) -> Value {
        let stored =
            self.builder.effect(EffectKind::Load(access), &[address], &[ty.stored_width(self.program.model)])[0];
        // Machines test for zero more cheaply than they pick out a bit.
        if ty == Type::Bool { self.with_constant(Op::Ne, stored, 0) } else { self.resize(stored, ty.width(), false) }
    }

    pub(super) fn store(&mut self, address: Value, access: Access, value: Value) {
        let stored =
            self.resize(value, Type::unsigned(self.builder.width(value)).stored_width(self.program.model), false);
        self.builder.effect(EffectKind::Store(access), &[address, stored], &[]);
    }

    /// Works in pieces of `align` units, the widest that are sure to be aligned.
    pub(super) fn fill(&mut self, to: &Place, from: Option<&Place>, size: u64, align: u64) {
        let model = self.program.model;
        let target = self.value(&to.address);
        let source = from.map(|from| (self.value(&from.address), from.access));
        let width = align as Width * model.unit;
        let piece = |this: &mut Self, offset: Value| {
            let value = match source {
                Some((base, access)) => {
                    let address = this.builder.op(Op::Add, model.pointer, &[base, offset]);
                    this.load(address, access, Type::unsigned(width))
                }
                None => this.builder.constant(width, 0),
            };
            let address = this.builder.op(Op::Add, model.pointer, &[target, offset]);
            this.store(address, to.access, value);
        };
        if size / align <= MAX_UNROLLED {
            for offset in (0..size).step_by(align as usize) {
                let offset = self.builder.constant(model.pointer, offset.into());
                piece(self, offset);
            }
            return;
        }
        let (body, done) = (self.builder.function.add_block(&[model.pointer]), self.builder.function.add_block(&[]));
        let zero = self.builder.constant(model.pointer, 0);
        self.builder.jump(body, &[zero]);
        self.builder.block = body;
        let offset = self.builder.params()[0];
        piece(self, offset);
        let next = self.with_constant(Op::Add, offset, align.into());
        let condition = self.with_constant(Op::Ne, next, size.into());
        self.builder.terminate(Terminator::Branch {
            condition,
            then: Edge::new(body, &[next]),
            otherwise: Edge::new(done, &[]),
        });
        self.builder.block = done;
    }
}
