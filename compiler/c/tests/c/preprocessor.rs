use crate::{OPTIONS, source};

#[track_caller]
fn check(text: &str, expected: &str) {
    let (sources, file) = source(text);
    let dump = isakit_c::dump_tokens(&sources, file, &OPTIONS).unwrap_or_else(|errors| panic!("{errors:?}"));
    let tokens = dump.iter().filter_map(|line| line.text.get(17..));
    assert_eq!(Vec::from_iter(tokens).join(" "), expected);
}

#[test]
fn a_macro_does_not_expand_within_itself() {
    check("#define a a b\n#define b a\na b", "a a a b");
    check("#define id(x) x\n#define loop id(loop)\nid(loop)", "loop");
    check("#define id(x) x\nid(id)(1) id(id(2)) id", "id ( 1 ) 2 id");
    check("#define call run\n#define run(x) x call\ncall(1)(2)", "1 run ( 2 )");
}

#[test]
fn operands_of_the_operators_are_not_expanded() {
    check("#define N 1\n#define s(x) #x\n#define t(x) s(x)\ns(N) t(N) s( a  +\n'\\n' )", r#""N" "1" "a + '\\n'""#);
    check(
        "#define N 1\n#define j(a, b, c) a ## b ## c\nj(N, 2,) j(,,) j(, N,) j(x y,, z w) j(<,<,=)",
        "N2 1 x yz w <<=",
    );
}

#[test]
fn further_arguments() {
    check("#define f(a, ...) g(a, ## __VA_ARGS__)\nf(1) f(1, (2, 3), 4)", "g ( 1 ) g ( 1 , ( 2 , 3 ) , 4 )");
    check("#define f(rest...) #rest\nf() f(a,b)", r#""" "a,b""#);
}

#[test]
fn conditions_use_the_widest_integers() {
    check("#if 1 << 40 > 0 && -1 > 0u && !unknown && (1 || 1 / 0)\nyes\n#endif", "yes");
    check("#define A\n#if !defined A\nit's\n#if\n#else\n#endif\n#elif defined(A)\nyes\n#elif 1 / 0\n#endif", "yes");
    check("#if __has_include(<once.h>) && !__has_include(\"none.h\") && __INT_MAX__ == 0x7fffffff\nyes\n#endif", "yes");
}

#[test]
fn a_header_is_read_again_unless_it_is_guarded() {
    let twice = |name: &str| format!("#define NAME <{name}.h>\n#include NAME\n#include \"{name}.h\"\n");
    check(&twice("once"), "once");
    check(&twice("half"), "first again");
    check(&(twice("guarded") + "#undef GUARD\n#include <guarded.h>"), "guarded guarded");
}

#[test]
fn lines_and_spellings() {
    check(
        "a\\\nb // c \\\n d\n__LINE__ /*\n*/ <:0x1p+2:>\r\n#line 9 \"x\"\n__LINE__ __FILE__",
        "ab 4 [ 0x1p+2 ] 9 \"x\"",
    );
    check("#define A 1\n_Pragma(\"push_macro(\\\"A\\\")\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1");
}
