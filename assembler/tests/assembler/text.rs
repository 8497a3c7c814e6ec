//! Each feature of assembly text, as a spelling that must give the same bytes as a plainer one.

use std::path::PathBuf;

use isakit_assembler::{assemble, link};
use isakit_source::Sources;

use crate::{WORDS, code, machine};

fn check(name: &str, pairs: &[(&str, &str)]) {
    let machine = machine(name);
    for (text, plain) in pairs {
        assert_eq!(code(&machine, text), code(&machine, plain), "{text}");
    }
}

#[test]
fn expressions() {
    check(
        "rv32im",
        &[
            (".byte 0x1f, 0b101, 017, 1_0, 'a', '\\n', '\\'', ';', '#'", ".byte 31, 5, 15, 10, 97, 10, 39, 59, 35"),
            (
                ".byte 1 + 2 * 3, (1 + 2) * 3, 1 << 2 + 1, 6 & 3 | 8, -7 / 2, -7 % 2, ~0",
                ".byte 7, 9, 8, 10, -3, -1, 255",
            ),
            (".byte 2 > 1, -1 >= 0, 1 == 1 && 2, 0 || 0, !5, -8 >> 1, %ult(-1, 0)", ".byte 1, 0, 1, 0, 0, -4, 0"),
            (".word %hi(0x12345fff), %lo(0x12345fff)", ".word 0x12346, -1"),
            (
                ".byte n, later\n.set n, 1\n.byte n\nn = n + 1\n.byte n\n.equ later, n + end - .\nend:",
                ".byte 1, 2, 1, 2",
            ),
            ("a: .byte 1, 2\n.zero 4 - (. - a)\n.byte . - a", ".byte 1, 2, 0, 0, 4"),
            ("x = a\nx = x + 1\na: .word x", ".word 0x10001"),
        ],
    );
}

#[test]
fn the_shortest_form_is_found_however_a_number_is_written() {
    check(
        "x86-64",
        &[
            ("add eax, 0xffffffff", ".byte 0x83, 0xc0, 0xff"),
            ("cmp word ptr [rcx], 0xff80", ".byte 0x66, 0x83, 0x39, 0x80"),
            ("imul ecx, [rdx], 0xfffffffe", ".byte 0x6b, 0x0a, 0xfe"),
            ("add ecx, 0xffff", ".byte 0x81, 0xc1, 0xff, 0xff, 0, 0"),
            ("mov al, [rcx+0xff]", ".byte 0x8a, 0x81, 0xff, 0, 0, 0"),
            ("mov rax, 0xffffffff", "movabs rax, 0xffffffff"),
            ("mov eax, [rcx+0]", "mov eax, [rcx]"),
            ("lea eax, [rcx*4]", "lea eax, [rcx*4+0]"),
            ("mov eax, [rcx+2*3]", "mov eax, [rcx+6]"),
            ("si = 5\nmov eax, si", "mov eax, 5"),
        ],
    );
}

#[test]
fn data() {
    check(
        "rv32im",
        &[
            (".half 0x102\n.word -2\n.units 3, 1", ".byte 2, 1, 254, 255, 255, 255, 1, 0, 0"),
            (".ascii \"a\\x41\\101\", \"é\"\n.string \"//\"", ".byte 97, 65, 65, 0xc3, 0xa9, 47, 47, 0"),
            (".space 2, 7\n.fill 2, 2, 1\n.skip 1", ".byte 7, 7, 1, 0, 1, 0, 0"),
            (".byte 1\n.align 3\n.byte 2", ".byte 1, 0, 0, 0\nnop\n.byte 2"),
            (".byte 1\n.org 0x10003\n.byte 2", ".byte 1, 0, 0, 2"),
            (".byte 1\n.pushsection .data\n.byte 9\n.popsection\n.byte 2", ".byte 1, 2"),
        ],
    );
    assert_eq!(code(&machine(WORDS), ".ascii \"a\"\n.word -2\n.long 0x10002"), [0, 97, 255, 254, 0, 1, 0, 2]);
}

#[test]
fn comments_give_way_to_the_machines_syntax() {
    check("rv32im", &[("nop; /* a\nb */ mv a0, /**/ a1 #c\n// d", "nop\nmv a0, a1")]);
    check("acc8", &[("#a\n mov a, #1 # b\nmov b, #2; c", "mov a, #1\nmov b, #2")]);
    check("cisc16", &[("mov r0, $1 #a", "mov r0, $1")]);
}

#[test]
fn labels_and_operands() {
    check(
        "rv32im",
        &[
            ("1: j 1f\n1: j 1b\nj 1f; 1:", "a: j b\nb: j b\nj c; c:"),
            ("lw fp,(x2)\nsw x8, ( 2*2 ) ( sp )", "lw s0, 0(sp)\nsw s0, 4(sp)"),
            ("a0: la a0, a0\nj \"a0\"", "x: la a0, x\nj x"),
            (
                "li a0, 0xffffffff\nli a0, 0x1000\nli a0, 0x1800",
                "addi a0, zero, -1\nlui a0, 1\nlui a0, 2\naddi a0, a0, -2048",
            ),
            ("bgt a0, a1, .", "blt a1, a0, ."),
        ],
    );
    check(WORDS, &[("ld [r1 - 2 + 1]\nld[r2+3]", ".word 0x41ff, 0x4203")]);
}

#[test]
fn relaxation_takes_the_shortest_form_that_reaches() {
    check(
        WORDS,
        &[
            ("jmp a\n.zero 7\na:", ".word 0x1007\n.zero 7"),
            ("jmp a\n.zero 8\na:", ".word 0x2000, 0x10a\n.zero 8"),
            // The second jump grows, and so pushes the first one's target out of reach.
            ("jmp a\njmp 0\n.zero 6\na:", ".word 0x2000, 0x10a, 0x2000, 0\n.zero 6"),
        ],
    );
    check(
        "rv32im",
        &[
            ("beq a0, a1, a\n.zero 4092\na:", "bne a0, a1, 1f\njal zero, a\n1: .zero 4092\na:"),
            ("call 0x210000", "auipc ra, 0x200\njalr ra, 0(ra)"),
        ],
    );
    // Each jump is pushed out of reach only by the growth of the next, which takes a round apiece.
    let chain: String = (1..=100).map(|link| format!(".zero 6\njmp to{link}\nto{}:\n", link - 1)).collect();
    let chain = chain + ".zero 20\nto100:";
    assert_eq!(code(&machine(WORDS), &chain).len(), 2 * (100 * 8 + 20));
}

#[test]
fn macros_repeats_and_conditions() {
    check(
        "rv32im",
        &[
            (".macro m a, b=7\n.byte \\a, \\b\n.endm\nm 1\nl: m (2), ','", ".byte 1, 7, 2, 44"),
            (".macro m n\nl\\@: .byte \\n\\()0\n.endm\nm 1\nm 2", ".byte 10, 20"),
            (".macro down n\n.if \\n == 0\n.exitm\n.endif\n.byte \\n\ndown \\n - 1\n.endm\ndown 3", ".byte 3, 2, 1"),
            ("i = 0\n.rept 2\n.rept 2\n.byte i\ni = i + 1\n.endr\n.endr", ".byte 0, 1, 2, 3"),
            (".irp r, a0, a1\nmv \\r, sp\n.endr", "mv a0, sp\nmv a1, sp"),
            (".if 0\n.if 1\nwrong\n.else\n.endif\n.elseif 1\n.byte 1\n.else\nwrong\n.endif", ".byte 1"),
            ("a:\n.ifdef a\n.byte 1\n.endif\n.ifndef b\n.byte 2\n.endif\n.end\nwrong", ".byte 1, 2"),
        ],
    );
}

#[test]
fn includes_and_defines() {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("includes");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("outer.s"), ".include \"inner.s\"\n.byte FLAG").unwrap();
    std::fs::write(folder.join("inner.s"), ".byte SIZE").unwrap();
    std::fs::write(folder.join("self.s"), ".include \"self.s\"").unwrap();
    let machine = machine("acc8");
    let defines = [("SIZE".into(), "2 * 3".into()), ("FLAG".into(), String::new())];
    let run = |text| {
        let mut sources = Sources::default();
        let file = sources.add("main.s", text);
        assemble(&machine, &mut sources, file, std::slice::from_ref(&folder), &defines)
    };
    assert_eq!(link(&machine, &[run(".include \"outer.s\"").unwrap()]).unwrap().regions[0].bytes, [6, 1]);
    assert!(run(".include \"self.s\"").unwrap_err()[0].message.contains("nest more than"));
}
