//! `--layout auto`. A program's arrays are split once, for the first machine and level, so every point runs the same source.

use std::sync::Arc;

use isakit_compiler::Compiler;
use isakit_reports::Trial;
use isakit_spec::Machine;

use crate::digest::Digest;
use crate::sweep::Sweep;

impl Sweep {
    /// A program that fails is left as it is, and its points say why.
    pub(crate) fn split_arrays(&mut self, machine: &Arc<Machine>) {
        let Ok(compiler) = &Compiler::new(machine.clone()) else { return };
        let (sources, level, simulation) = (&self.sources, self.study.levels[0], self.study.simulation);
        for ((inputs, subject), program) in self.inputs.iter_mut().zip(&mut self.subjects).zip(&self.study.programs) {
            let (recipe, input) = (&program.recipe, &|| Box::new(&subject.input[..]) as _);
            let trial = Trial { sources, machine, compiler, inputs, recipe, level, registers: None, simulation, input };
            if let Some(Ok(Ok(advice))) = (!inputs.compiled.is_empty()).then(|| trial.advise()) {
                inputs.rewrite(sources, &advice.rewrites);
                let texts = Vec::from_iter(inputs.compiled.iter().map(|&file| &sources.file(file).text));
                subject.digest = Digest::of(&(subject.digest, texts));
            }
        }
    }
}
