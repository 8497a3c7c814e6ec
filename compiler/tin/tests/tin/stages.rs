//! How each stage is shown.

use expect_test::expect;
use isakit_source::Sources;

#[test]
fn every_stage_prints() {
    let mut sources = Sources::default();
    let file = sources.add("test.tin", "fun f(n: u8) -> int {\n    n + 1\n}");
    expect![[r#"
        1     keyword fun
        1     name    f
        1     symbol  (
        1     name    n
        1     symbol  :
        1     name    u8
        1     symbol  )
        1     symbol  ->
        1     name    int
        1     symbol  {
        2     name    n
        2     symbol  +
        2     integer 1
        3     symbol  }
        3     end
    "#]]
    .assert_eq(&isakit_source::Line::join(&isakit_tin::dump_tokens(&sources, file).unwrap()));
    expect![[r#"
        (fun f(n: u8) -> int (block (+ n 1)))
    "#]]
    .assert_eq(&isakit_tin::dump_ast(&sources, file).unwrap());
    let program = isakit_tin::compile(&sources, file, crate::BYTES_32).unwrap();
    expect![[r#"
        (fun @f(n: u8) -> i32 (convert:i32 (block:u8 (add:u8 (load:u8 &n) 1:u8))))
    "#]]
    .assert_eq(&program.to_string());
    expect![[r#"
        fun @f(i8) -> i32 {
            slot0: size 1, align 1  ; n
        b0(v0: i8):
            store.i8 slot0, v0
            v2: i8 = load slot0
            v4: i8 = add v2, 1
            v5: i32 = zext v4
            return v5
        }
    "#]]
    .assert_eq(&isakit_hir::lower(&program, false).to_string());
}
