//! Running Cranelift. The code that it gives can be placed anywhere.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{Signature, Value};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::pace::Tier;

pub struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    frontend: FunctionBuilderContext,
}

impl Compiler {
    /// Gives nothing where the host cannot run generated code.
    pub fn new(tier: Tier) -> Option<Compiler> {
        // Generated code assumes little-endian 64-bit words, and that new instructions need no cache flush.
        if !cfg!(target_arch = "x86_64") {
            return None;
        }
        let mut flags = settings::builder();
        flags.set("opt_level", if tier == Tier::Draft { "none" } else { "speed" }).ok()?;
        flags.set("enable_verifier", &cfg!(test).to_string()).ok()?;
        flags.set("unwind_info", "false").ok()?;
        // Cranelift's tail calls need them.
        flags.enable("preserve_frame_pointers").ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Compiler { isa, context: Context::new(), frontend: FunctionBuilderContext::new() })
    }

    pub fn host_convention(&self) -> CallConv {
        self.isa.default_call_conv()
    }

    pub fn compile(&mut self, signature: Signature, build: impl FnOnce(&mut FunctionBuilder)) -> Option<Vec<u8>> {
        self.context.clear();
        self.context.func.signature = signature;
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.frontend);
        build(&mut builder);
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
        // The interpreter can stand in for whatever Cranelift refuses, but tests should hear of it.
        let compiled = if cfg!(test) { compiled.expect("the function is valid") } else { compiled.ok()? };
        compiled.buffer.relocs().is_empty().then(|| compiled.code_buffer().to_vec())
    }
}

/// Opens a function's first block and gives its parameters.
pub fn begin(builder: &mut FunctionBuilder) -> Vec<Value> {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.block_params(entry).to_vec()
}
