//! What semantics mean. A pseudo-instruction's semantics are checked against its expansion, so a description loads
//! only if its two spellings agree.

use isakit_spec::semantics::Statement;

use crate::{BASE, toy, try_load};

fn agree(written: &str, spelt_out: &str) -> bool {
    let mnemonic = if written.contains("popped") { "{popped}" } else { "op" };
    let text = format!(
        r#"{BASE}
        functions.swap = {{ args = "x, y", semantics = "let t = x; x = y; y = t" }}
        functions.set = {{ args = "x, to", semantics = "swap(x, r0); x = to" }}
        functions.flip = {{ args = "old", semantics = "C = !old; old" }}
        operands.popped.cases.op = {{ semantics = "let at = sp; sp += 2; ram[at, 16]" }}
        instructions.real = {{ syntax = "{mnemonic} {{rd}}, {{rs}}, {{small}}, {{byte}}", encoding = "rd rs small 0000 byte", semantics = "{written}" }}
        instructions.claim = {{ expands = "op {{rd}}, {{rs}}, {{small}}, {{byte}}", semantics = "{spelt_out}" }}
        "#
    );
    match try_load(&text, &[]) {
        Ok(_) => true,
        Err(errors) if errors.contains("the expansion does not do what this says") => false,
        Err(errors) => panic!("{errors}"),
    }
}

#[test]
fn short_spellings_mean_the_long_ones() {
    let pairs = [
        ("rd = rs + small", "rd = rs + sext(small, 16)"),
        ("rd = rs < small", "rd = zext(rs < sext(small, 16), 16)"),
        ("rd = signed(rs) < small", "rd = (rs ^ 0x8000) < (sext(small, 16) ^ 0x8000)"),
        ("rd = byte << 8", "rd = cat(byte, zext(0, 8))"),
        ("rd = small >> 1", "rd = sext(small[3:1], 16)"),
        ("rd = signed(rs[7:0])", "rd = (rs & 0xff) - (rs & 0x80) * 2"),
        ("rd = signed(rs) >> 15", "rd = rs[15] ? -1 : 0"),
        ("rd = rs[7:0] + 0x100", "rd = rs & 255 | 256"),
        ("rd = 1 << rs[3:0]", "rd = zext(1, 16) << (rs & 15)"),
        ("rd = rs[7:0] << rd", "rd = rd < 8 ? rs << rd & 255 : 0"),
        ("C = rs[rd[3:0]]", "C = (rs >> (rd & 15))[0]"),
        ("rd[11:4] = byte", "rd = rd & 0xf00f | byte << 4"),
        ("cat(rd, C) = cat(C, rd)", "let low = rd[0]; rd = rd >> 1 | zext(C, 16) << 15; C = low"),
        ("C = carry(rd, rs, C)", "C = (zext(rd, 17) + rs + C)[16]"),
        ("C = overflow(rd, rs, 0)", "C = sext(rd, 17) + sext(rs, 17) != sext(rd + rs, 17)"),
        ("rd = rs / 0; C = rs % 0 == rs", "rd = 0xffff; C = 1"),
        ("rd = ram[rs, 16]", "rd = cat(ram[rs + 1], ram[rs])"),
        ("rd = C ? ram[rs] : 7", "if (C) rd = ram[rs]; else rd = 7"),
        ("C = C && getchar() == 0", "if (C) { C = !getchar() }"),
        ("C = C || eof()", "if (!C) C = eof()"),
        ("let n = rs[3:0]; let sum = 0; while (n != 0) { sum += rd; n -= 1 } rd = sum", "rd *= rs & 15"),
        ("let x = signed(rs); x = x >> 1; rd = x >> 1", "rd = signed(rs) >> 2"),
        ("set(r1, r2)", "let old = r1; r1 = r2; r0 = old"),
        ("r1 = flip(C)", "r1 = C; C = !C"),
        ("popped = popped + 1", "ram[sp, 16] += 1; sp += 2"),
        ("pc = rs; rd = pc + 3", "pc = rs; rd = next"),
        ("if (extra) rd = count // a comment", "rd = 8"),
        ("rd = rs; C = 1", "rd = rs; C = undefined"),
    ];
    for (written, spelt_out) in pairs {
        assert!(agree(written, spelt_out), "`{written}` is not `{spelt_out}`");
    }
}

#[test]
fn false_claims_are_found() {
    let pairs = [
        ("rd = rs + small", "rd = rs + zext(small, 16)"),
        ("rd = rs; C = 0", "rd = rs"),
        ("rd = rs; C = undefined", "rd = rs"),
        ("rd = 1; r1 = rs", "r1 = rs; rd = 1"),
        ("ram[rs] = 1", "ram[rs, 16] = 1"),
        ("if (signed(rd) < signed(rs)) pc = 0", "if (signed(rd - rs) < 0) pc = 0"),
        ("putchar(rd)", "putchar(rs)"),
    ];
    for (written, claimed) in pairs {
        assert!(!agree(written, claimed), "`{written}` passed for `{claimed}`");
    }
}

#[test]
fn storage_is_read_once_and_only_if_needed() {
    let machine = toy(r#"
        functions.first = { args = "x, y", semantics = "x" }
        [instructions.op]
        syntax = "op {rd}, {rs}"
        encoding = "rd rs"
        semantics = "if (count > 8) fault('never'); rd = first(ram[rs] + ram[rs], r1); C = rd == 0"
    "#);
    let body = &machine.semantics(machine.all_forms().next().unwrap()).unwrap().body;
    use Statement::{Load, Read, Write};
    assert!(matches!(body[..], [Read { .. }, Load { .. }, Write { .. }, Write { .. }]), "{body:?}");
}
