use crate::diagnostics;

/// Each row is a program, the text that its one diagnostic marks, and a part of the message.
fn check(is_warning: bool, rows: &[(&str, &str, &str)]) {
    for &(text, marked, message) in rows {
        let (sources, found) = diagnostics(text);
        let [only] = &found[..] else { panic!("{text}\n{}", sources.render(&found, false)) };
        let span = only.labels[0].0;
        assert_eq!((&sources.file(span.file).text[span.range()], only.is_warning), (marked, is_warning), "{text}");
        assert!(only.message.contains(message), "{text}: {}", only.message);
    }
}

#[test]
fn mistakes_of_text() {
    let rows = [
        ("int a; /* b", "/*", "no end"),
        ("char *s = \"a;", "\"a;", "no closing quote"),
        ("int a @", "@", "no meaning"),
        ("int a = 09;", "09", "not a valid number"),
        ("int a = 18446744073709551616;", "18446744073709551616", "64 bits"),
        ("int a = '\\x100';", "'\\x100'", "8 bits"),
        ("#includ <a>", "includ", "no directive"),
        ("#include <a.h>", "#include <a.h>", "cannot find the header `a.h`"),
        ("#if 1", "#if 1", "no `#endif`"),
        ("#else", "#else", "no `#if`"),
        ("#error too old", "#error too old", "#error too old"),
        ("#define f(a) a\nf(1, 2)", "f(1, 2)", "takes 1 argument, and this gives 2"),
        ("#define f(a) a ## +\nf(x)", "f(x)", "not one token"),
        ("#define f(a) # b", "#", "needs a parameter"),
        ("int a = 1\nint b;", "1", "expected `;`"),
        ("uint8_t a;", "uint8_t", "no type named"),
        ("short long a;", "short long", "do not make a type"),
        ("void f() { {", "{", "no `}`"),
    ];
    check(false, &rows);
}

#[test]
fn mistakes_of_meaning() {
    let rows = [
        ("int f() { return b + b; }", "b", "not declared"),
        ("int a; long a;", "a", "declared here as `long`"),
        ("int a = 1; int a = 2;", "a", "defined twice"),
        ("int a; int b = a;", "a", "must be a constant"),
        ("int a[-1];", "-1", "negative"),
        ("int a[2] = {[2] = 1};", "2", "not within `int [2]`"),
        ("int a[1 << 30][8];", "a", "larger than this machine"),
        ("struct s a;", "a", "size of `struct s`"),
        ("struct { int a : 33; } b;", "33", "from 1 to 32"),
        ("struct s { int a; } b; int f() { return b.c; }", "c", "no member `c`"),
        ("struct s { int a : 1; } b; int *c = &b.a;", "&b.a", "no address"),
        ("struct s { const int a; } b; void f() { b = b; }", "b", "cannot be assigned"),
        ("void f() { 1 = 2; }", "1", "temporary value"),
        ("void f(int *p) { p * 2; }", "p * 2", "cannot take `int *` and `int`"),
        ("void f(int a) { f(); }", "f()", "takes 1 argument"),
        ("void g(); void f() { g(g()); }", "g()", "found `void`"),
        ("void f() { break; }", "break;", "not in a loop"),
        ("void f() { goto a; }", "a", "no label"),
        ("void f(int n) { goto a; int b[n]; a:; }", "a", "jumps into"),
        ("void f(int n) { switch (n) { case 1 ... 3: case 2:; } }", "case 2", "same value"),
        ("_Static_assert(0, \"why\");", "0", "fails: why"),
    ];
    check(false, &rows);
}

#[test]
fn refusals() {
    let rows = [
        ("double _Complex a;", "_Complex", "not supported"),
        ("_Thread_local int a;", "_Thread_local", "not supported"),
        ("int a __attribute__((vector_size(16)));", "vector_size", "not supported"),
        ("void f() __attribute__((constructor));", "constructor", "not supported"),
        ("void f() { void g() {} }", "g", "not supported"),
        ("void f(int z) { asm(\"nop\" : \"=@ccz\"(z)); }", "z", "the constraint `=@ccz` is not supported"),
        ("void f() { __builtin_apply(); }", "__builtin_apply", "not supported"),
        ("void f(int n) { struct { int a[n]; } b; }", "a", "not supported"),
    ];
    check(false, &rows);
}

#[test]
fn warnings() {
    let rows = [
        ("int f() { return g() + g(); }", "g", "without a declaration"),
        ("int *p = 5;", "5", "without a cast"),
        ("int a[1] = {1, 2};", "2", "no room"),
        ("#define A 1\n#define A 2", "#define A 2", "defined again"),
    ];
    check(true, &rows);
}

#[test]
fn a_call_before_the_declaration_cannot_take_another_result_for_int() {
    let errors = |result: &str| {
        let (_, found) = diagnostics(&format!("int f() {{ return g(); }} {result} g(void);"));
        Vec::from_iter(found.into_iter().filter(|found| !found.is_warning).map(|error| error.message.clone()))
    };
    assert_eq!(errors("double"), ["`g` returns `double`"]);
    assert_eq!(errors("char *"), ["`g` returns `char *`"]);
    assert!(errors("int").is_empty() && errors("void").is_empty());
}

#[test]
fn one_run_finds_several_mistakes() {
    assert_eq!(diagnostics("void f() { 1 +; if (;) { 2; } 3; ) ; } int 4; int a;").1.len(), 4);
    assert_eq!(diagnostics("void f() { a; b; } int c = d; int e() { return c; }").1.len(), 3);
}

#[test]
fn an_error_shows_its_expansions_and_includes() {
    let (sources, errors) = diagnostics("\n#include <outer.h>");
    let place = |(span, text): &(isakit_source::Span, String)| {
        format!("{}:{} {text}", sources.file(span.file).name.trim_start_matches("<libc>/include/"), sources.line(*span))
    };
    let expected = [
        "inner.h:3 ",
        "inner.h:1 in the expansion of `GET`",
        "inner.h:2 in the expansion of `FIELD`",
        "outer.h:1 included from here",
        "test.c:2 included from here",
    ];
    assert_eq!(Vec::from_iter(errors[0].labels.iter().map(place)), expected);
}
