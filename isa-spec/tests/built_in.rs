//! Every built-in machine loads, and every real form survives encoding and decoding.

use isakit_source::Sources;
use isakit_spec::{BUILT_IN, Instruction, Machine, OperandKind};

fn load(name: &str, settings: &[String]) -> Machine {
    let mut sources = Sources::default();
    isakit_spec::load(&mut sources, name, settings)
        .unwrap_or_else(|errors| panic!("{}", sources.render(&errors, false)))
}

#[test]
fn real_forms_decode_to_what_was_encoded() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, _) in BUILT_IN {
        let machine = load(name, &[]);
        for (id, form) in machine.forms.iter().filter(|(_, form)| form.expands_to.is_none()) {
            let mut fitted = 0;
            for _ in 0..200 {
                let pc = 0x1000;
                let operands = form.operands.iter().map(|operand| match operand.kind {
                    OperandKind::Register(file) => random.i128(0..machine.files[file].registers.len() as i128),
                    OperandKind::Immediate { relative: Some(_), .. } => i128::from(pc) + random.i128(-100..100),
                    OperandKind::Immediate { bits, sign, .. } => random.i128(0..=sign.range(bits).1),
                });
                let instruction = Instruction { form: id, operands: operands.collect() };
                let mut bytes = Vec::new();
                if machine.encode(id, &instruction.operands, pc, &mut bytes).is_ok() {
                    fitted += 1;
                    let decoded = machine.decode(|address| machine.code().unit_at(&bytes, address - pc), pc);
                    assert_eq!(decoded.as_ref(), Some(&instruction), "{name}: {}", machine.format(&instruction));
                }
            }
            assert!(fitted > 0, "{name}: nothing fits {}", form.name);
        }
    }
}
