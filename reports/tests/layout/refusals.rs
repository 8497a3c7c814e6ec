//! Each reason for leaving an array as it is, with the text that is blamed.

use isakit_layout::Reason;

use crate::support::Program;

const C_START: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>
struct vec { int x, y; };
struct item { int key; char name[8]; struct vec at; };\n";
const TIN_START: &str = "struct Vec { x: int, y: int }\nstruct Item { key: int, name: [u8; 8], at: Vec }\n";

#[track_caller]
fn check(files: &[(&str, &str)], reason: Reason, blamed: &str) {
    let program = Program::new(files);
    let survey = program.survey();
    let array =
        survey.arrays.iter().find(|array| array.holders.iter().any(|holder| holder.0 == "a")).expect("it is found");
    let first = array.obstacles.first().expect("it is refused");
    assert_eq!((first.reason, &program.sources.file(first.span.file).text[first.span.range()]), (reason, blamed));
    assert!(survey.plans(array).is_empty());
}

#[track_caller]
fn c(text: &str, reason: Reason, blamed: &str) {
    check(&[("main.c", &format!("{C_START}{text}\n"))], reason, blamed);
}

/// Statements that use an array `a` of `struct item`.
#[track_caller]
fn c_code(code: &str, reason: Reason, blamed: &str) {
    c(&format!("struct item a[4];\nint i, f(void);\nint main(void) {{\n{code}\n}}"), reason, blamed);
}

#[track_caller]
fn tin(text: &str, reason: Reason, blamed: &str) {
    check(&[("main.tin", &format!("{TIN_START}{text}\n"))], reason, blamed);
}

#[test]
fn an_annotation() {
    c("struct item a[4]; // isakit: keep", Reason::Kept, "// isakit: keep");
    c(
        "/* isakit: keep, for DMA */\nstruct t { int x, y; };\n\nstruct t a[4];",
        Reason::Kept,
        "/* isakit: keep, for DMA */",
    );
    tin("// isakit: keep\nvar a: [Item; 4];", Reason::Kept, "// isakit: keep");
}

#[test]
fn volatile() {
    c("volatile struct item a[4];", Reason::Volatile, "a");
    c("struct t { int x; volatile int y; } a[4];", Reason::Volatile, "y");
    tin("var a: [Item; 4]; fun f() { var p: *volatile Item = a; }", Reason::Volatile, "p");
}

#[test]
fn a_union() {
    c("union u { int x; char y; } a[4];", Reason::Union, "union u");
}

#[test]
fn a_fixed_placement() {
    c("struct __attribute__((packed)) t { char x; int y; } a[4];", Reason::Placed, "struct __attribute__((packed)) t");
    c("#pragma pack(1)\nstruct t { char x; int y; } a[4];", Reason::Placed, "struct t");
    c("struct item a[4] __attribute__((used));", Reason::Placed, "struct item a[4] __attribute__((used))");
}

#[test]
fn a_member_that_cannot_move() {
    c("struct t { int x; union { int y; }; } a[4];", Reason::Member, "union { int y; }");
    c("struct t { int x; const int y; } a[4];", Reason::Member, "y");
}

#[test]
fn a_struct_within_a_function() {
    c("void f(void) { struct t { int x, y; } a[4]; }", Reason::LocalStruct, "struct t");
}

#[test]
fn bytes() {
    c_code("memcpy(a + 1, a, 3);", Reason::Bytes, "a + 1");
    c_code("memset(a, 1, sizeof a);", Reason::Bytes, "a");
    c_code("qsort(a, 4, sizeof a[0], 0);", Reason::Bytes, "a");
    c_code("memset(&a[0].key, 0, 12);", Reason::Bytes, "&a[0].key");
}

#[test]
fn a_cast() {
    c_code("return ((char *)&a[1])[5];", Reason::Cast, "&a[1]");
    c_code("struct vec *v = a;", Reason::Cast, "a");
    c("void f(void) { struct item *a = malloc(9 * sizeof(struct vec)); }", Reason::Cast, "sizeof(struct vec)");
    tin("var a: [Item; 4]; fun f() -> uint { &a[1] as uint }", Reason::Cast, "&a[1]");
}

#[test]
fn an_escaping_element() {
    c("struct item a[4]; struct item *find(int i) { return &a[i]; }", Reason::Escapes, "&a[i]");
    c_code("printf(\"%p\", a);", Reason::Escapes, "a");
    c_code("struct item *p = a, **q = &p;", Reason::Escapes, "p");
    tin("var a: [Item; 4]; fun f() -> [Item; 4] { a }", Reason::Escapes, "a");
}

#[test]
fn an_escaping_member() {
    c_code("int *key = &a[1].key;", Reason::MemberEscapes, "&a[1].key");
    c_code("char *end = strcpy(a[1].name, \"\");", Reason::MemberEscapes, "a[1].name");
    let callees = "int g(struct vec *v) { return v[1].x; } int f(struct vec *v) { return g(v); }";
    c(&format!("{callees} struct item a[4]; int h(void) {{ return f(&a[0].at); }}"), Reason::MemberEscapes, "&a[0].at");
    let method = "fun Vec.next(self) -> *Vec { self + 1 }";
    tin(&format!("{method} var a: [Item; 4]; fun f() {{ a[0].at.next(); }}"), Reason::MemberEscapes, "a[0].at");
}

#[test]
fn a_size() {
    c_code("return sizeof a;", Reason::Size, "sizeof a");
    c_code("return sizeof a / sizeof(struct vec);", Reason::Size, "sizeof a");
}

#[test]
fn outside_code() {
    let (own, other) = (format!("{C_START}struct item a[4];"), "extern int a[]; int f(void) { return a[1]; }");
    check(&[("main.c", &own), ("other.c", other)], Reason::Shared, "a");
    let own = format!("{own} void g(struct item *p) {{}} void h(void) {{ g(a); }}");
    check(&[("main.c", &own), ("other.c", "void g(void *); void f(void) { g(0); }")], Reason::Shared, "g");
    c_code("asm(\"# a\\n.word a\");", Reason::Shared, "a");
    c("extern struct item a[4];", Reason::Shared, "a");
    tin("export var a: [Item; 4];", Reason::Shared, "a");
}

#[test]
fn another_file() {
    let header = "struct t { int x, y; };\nstatic inline int first(struct t *p) { return p->x; }";
    let own = "#include \"t.h\"\nstatic struct t a[4];\nint main(void) { return first(a); }";
    check(&[("main.c", own), ("t.h", header)], Reason::OtherFile, "struct t *p");
    let own = "import \"t.tin\";\nvar a: [t.T; 4];";
    check(&[("main.tin", own), ("t.tin", "pub struct T { x: int, y: int }")], Reason::OtherFile, "var a: [t.T; 4]");
}

#[test]
fn a_macro() {
    c_code("#define KEY(i) a[i].key\nreturn KEY(1);", Reason::Macro, "KEY(1)");
    c_code("#define SHOW(x) printf(#x \" %d\", x)\nSHOW(a[1].key);", Reason::Macro, "a");
    c_code("#define GET(e, f) e.f\nreturn GET(a[1], key);", Reason::Macro, "a[1], key");
    c_code("#define TWO 1; i = 2\nstruct item *p; p = a + TWO;", Reason::Macro, "p = a + TWO");
}

#[test]
fn an_indirect_call() {
    c("struct item a[4]; void g(struct item *p) {} void (*h)() = g; void f(void) { g(a); }", Reason::Indirect, "g");
    tin("var a: [Item; 4]; fun g(p: *Item) {} fun f() { var h = g; g(a); }", Reason::Indirect, "g");
}

#[test]
fn a_pointer_to_something_else() {
    c_code("struct item one, *p = a; p = &one;", Reason::Foreign, "&one");
    tin("fun f() { var a = new [Item; 4]; a = new Item; }", Reason::Foreign, "new Item");
}

#[test]
fn a_repeated_effect() {
    c("int n(void); void f(void) { struct item *a = calloc(n(), sizeof *a); }", Reason::Effects, "n()");
    c_code("struct item *p = a; p += p->key;", Reason::Effects, "p->key");
    c_code("memset(a, 0, a[0].key * sizeof *a);", Reason::Effects, "a[0].key");
}

#[test]
fn an_initialiser() {
    c("struct vec a[2] = {1, 2, 3, 4};", Reason::Initialiser, "{1, 2, 3, 4}");
    tin("fun f(e: Item) { var a: [Item; 2] = [e, e]; }", Reason::Initialiser, "[e, e]");
}

#[test]
fn an_indirect_spelling() {
    c("typedef struct item Row[4]; Row a;", Reason::Spelling, "Row");
    tin("var a = [Vec { x: 1 }];", Reason::Spelling, "a");
}

#[test]
fn any_other_use() {
    c_code("struct item *p = a; return p++->key;", Reason::Unknown, "p++");
    c_code("asm(\"\" : : \"m\"(a[1].key));", Reason::Unknown, "a");
    tin("var a: [Item; 4]; fun f() -> *Item { &{ a[1] } }", Reason::Unknown, "a");
}
