//! Optimised programs do what unoptimised ones do, and their schedules are legal.

use std::collections::HashMap;
use std::path::Path;

use isakit_ir::{Cfg, Def, Function, Module, Step, evaluate};
use isakit_optimiser::{Level, Options, schedule};

use crate::{MODELS, lower, optimised};

fn output(module: &Module, entry: &str) -> String {
    let entry = module.function_named(entry).expect("the entry exists");
    let evaluation = evaluate(module, entry, &[20], &[], 20_000_000).expect("the program ends");
    String::from_utf8_lossy(&evaluation.output).into_owned()
}

/// Every effect is in its place, and every value is computed once, before all its uses.
fn assert_legal_schedule(function: &Function, hoist: bool) {
    let (cfg, schedule) = (Cfg::new(function), schedule(function, hoist));
    let mut defined = HashMap::new();
    for &block in &schedule.order {
        let data = &function.blocks[block];
        let mut effects = data.effects.iter();
        let mut run = |uses: &[_], defines: &[_]| {
            for value in uses {
                let needs_place = matches!(function.values[*value].def, Def::Op(..) | Def::Param(_) | Def::Result(_));
                assert!(
                    !needs_place || defined.get(value).is_some_and(|&at| cfg.dominates(at, block)),
                    "{value} in {block}:\n{function}"
                );
            }
            assert!(defines.iter().all(|&value| defined.insert(value, block).is_none()));
        };
        run(&[], &data.params);
        for &step in &schedule.steps[block] {
            match step {
                Step::Value(value) => run(function.operands(value), &[value]),
                Step::Effect(effect) => {
                    assert_eq!(effects.next(), Some(&effect));
                    run(&function.effects[effect].args, &function.effects[effect].results);
                }
            }
        }
        run(&Vec::from_iter(data.terminator.uses()), &[]);
        assert_eq!(effects.next(), None);
    }
}

fn assert_prints(text: &str, entry: &str, model: isakit_ir::DataModel, level: Level, expected: &str, what: &str) {
    let module = optimised(text, entry, model, &Options { level, disabled: Vec::new(), last_pass: None });
    assert_eq!(output(&module, entry), expected, "{what} at {level:?} with {model:?}");
    for id in module.reachable().0 {
        assert_legal_schedule(&module.functions[id], level != Level::O0);
    }
}

#[test]
fn programs_print_what_is_expected() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../programs");
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "tin") {
            let (text, expected) = (
                std::fs::read_to_string(&path).unwrap(),
                std::fs::read_to_string(path.with_extension("expected")).unwrap(),
            );
            let name = path.file_stem().unwrap().to_str().unwrap();
            let entry = if text.contains("fun main(") { "main" } else { name };
            for (model, level) in MODELS.into_iter().map(|model| (model, Level::O2)).chain([(MODELS[0], Level::O0)]) {
                assert_prints(&text, entry, model, level, &expected, name);
            }
        }
    }
}

/// Set `SEEDS` to try more programs.
#[test]
fn random_programs_agree_with_their_plain_lowering() {
    let seeds = std::env::var("SEEDS").map_or(200, |count| count.parse().expect("SEEDS is a number"));
    for seed in 0..seeds {
        let (text, model) = (isakit_tin::random::program(seed), MODELS[seed as usize % MODELS.len()]);
        let expected = output(&lower(&text, "main", model, false), "main");
        for level in [Level::O0, Level::O2, if seed % 2 == 0 { Level::O1 } else { Level::Os }] {
            assert_prints(&text, "main", model, level, &expected, &format!("seed {seed}"));
        }
    }
}
