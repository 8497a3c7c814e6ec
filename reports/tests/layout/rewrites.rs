//! What the rewritten source says, for uses that the random programs do not have.

use crate::support::Program;

/// Every array is split, every plan behaves the same, and one of them has all these texts.
#[track_caller]
fn check(files: &[(&str, &str)], wanted: &[&str]) {
    let program = Program::new(files);
    let survey = program.survey();
    survey.arrays.iter().for_each(|array| assert_eq!(array.obstacles, []));
    let texts = program.check_every_plan(&survey).unwrap_or_else(|cause| panic!("{cause}"));
    assert!(texts.iter().any(|text| wanted.iter().all(|it| text.contains(it))), "{}", texts.join("\n"));
}

#[test]
fn a_struct_may_be_defined_with_its_array() {
    let text = "static struct { int x; char *name; } a[] = {{1, \"one\"}, // first\n {2, \"two\"}}, one;
        int main(void) { one = a[1]; return one.x + a[0].name[1]; }";
    check(
        &[("main.c", text)],
        &["struct a_item { int x;", "static int a_x[] = {", "// first", "static struct a_item one;"],
    );
}

#[test]
fn a_struct_may_come_from_a_header() {
    let header = "#define SIZE 3\ntypedef struct { int x; short tag[SIZE]; } T;\n#undef SIZE\n#define SIZE 1";
    let text = "#include \"t.h\"\nT a[4];\nint main(void) { a[0].tag[2] = 5; a[1].tag[1] = 6; return a[0].tag[2]; }";
    check(&[("main.c", text), ("t.h", header)], &["__typeof__(((T *)0)->tag) tag;", "a_tag[0].tag[2] = 5"]);
}

#[test]
fn new_names_collide_with_none() {
    let text = "#define a_x 1\n#define GLUE(p) p##_y\nstruct t { int x, y; } a[2];\nint GLUE(a) = 3;
        int main(void) { a[1].x = a_x; a[1].y = GLUE(a); return a[1].x + a[1].y; }";
    check(&[("main.c", text)], &["a_x2[1] = a_x; a_y2[1] = GLUE(a);"]);
}

#[test]
fn a_failed_allocation_of_any_part_is_seen() {
    let text = "#include <assert.h>\n#include <stdlib.h>\nstruct t { char x; int y[1 << 20]; };
        int main(void) {
            struct t *a = malloc(900 * sizeof *a);
            if (a) return 1;
            a = realloc(a, 1 * sizeof(struct t));
            assert(a != NULL && a);
            return a->x = 7;
        }";
    check(&[("main.c", text)], &["if ((a_x && a_y))", "assert((a_x != NULL && a_y != NULL) && (a_x && a_y));"]);
}

#[test]
fn members_may_be_lent_to_functions_that_stay_within_them() {
    let text = "#include <string.h>\nstruct vec { int x, y; };\nstruct t { char name[4]; struct vec at; } a[2];
        void move(struct vec *v) { v->y += 2; }
        int main(void) { strcpy(a[1].name, \"ab\"); move(&a[1].at); return strlen(a[1].name) + a[1].at.y; }";
    check(&[("main.c", text)], &["strcpy(a_name[1].name,", "move(&a_at[1]);"]);
    let text = "struct Vec { x: int, y: int }\nstruct T { name: [u8; 4], at: Vec }\nvar a: [T; 2];
        fun Vec.move(self) { self.y += 2; }
        fun main() { a[1].name = \"ab\"; a[1].at.move(); print(a[1].name); print(a[1].at.y); }";
    check(&[("main.tin", text)], &["a_at[1].move();", "type T_at = Vec;"]);
}

#[test]
fn loops_are_found_through_calls() {
    let text = "struct t { int x, y, z; } a[9];\nvoid step(struct t *p) { p->x += p->z; }
        int main(void) {
            for (int i = 0; i < 9; i++) a[i].y = i;
            while (a[0].x)
                for (int i = 0; i < 9; i++) step(a + i);
        }";
    let program = Program::new(&[("main.c", text)]);
    let survey = program.survey();
    let loops =
        survey.arrays[0].loops.iter().map(|it| (program.sources.line(it.span), it.depth, Vec::from_iter(&it.fields)));
    assert_eq!(Vec::from_iter(loops), [(6, 2, vec![&0, &2]), (4, 1, vec![&1]), (5, 1, vec![&0])]);
}
