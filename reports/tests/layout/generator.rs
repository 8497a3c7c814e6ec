//! Random programs over arrays of structs. An unsafe use shows in the output if its array is split all the same.
//!
//! In a template, `@A` is an array or a pointer to its start, `@V` an array, `@i` an index, `@v` a value, `@f` a scalar
//! within an element, and `@t` the type of that. Each is chosen anew wherever it stands.

use fastrand::Rng;

pub struct Language {
    pub file: &'static str,
    /// `@F` stands for the fields after the first two, `@S` for statements, and `@D` for those that show an element.
    frame: &'static str,
    /// A field's declaration, the way from it to a scalar, and the type of that. `@n` is its name.
    fields: &'static [(&'static str, &'static str, &'static str)],
    show: &'static str,
    values: &'static [&'static str],
    safe: &'static [&'static str],
    hazards: &'static [&'static str],
}

pub const C: Language = Language {
    file: "random.c",
    frame: "#include <stdlib.h>
#include <string.h>
#define N 6
#define LENGTH(x) (sizeof(x) / sizeof((x)[0]))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define FIRST(x) x[1].a
struct pair { unsigned x, y; };
typedef struct item { unsigned a; unsigned b; @F} Item;
unsigned k = 2, sum, turn, global_a, item_cold;
struct item global[N], grid[2][N];
static Item table[N] = { {1, 2}, /* gap */ {0}, {.b = 3, .a = 4},
    {5} };
Item *cursor;
struct { Item *items; } box;
static void mix(unsigned value) { sum = sum * 31 + value; }
static unsigned pick(void) { return turn++ % N; }
static unsigned total(const Item[], int);
static void bump(Item *p, unsigned by) { if (p) p->@f += by; }
static void swap(Item *p, Item *q) { Item t = *p; *p = *q; *q = t; }
static Item changed(Item e) { e.@f++; return e; }
static unsigned total(const Item *v, int n) { return n ? v->@f + total(v + 1, n - 1) : 0; }
static unsigned next_word(unsigned *word) { return word[1]; }
static Item *same(Item *p) { return p; }
static unsigned second(Item *p) { return p[1].b; }
static void show(Item e) { @D}
int main(void) {
    Item local[N] = {0}, spare = {7, 8};
    Item *heap = (Item *)calloc(N, sizeof *heap);
    if (!heap) return 1;
    for (int i = 0; i < N; i++) { global[i].a = i; local[i].b = 9 * i; heap[i].b = i + 40; grid[1][i].a = 3 + i; }
    for (int k = 0; k < N; k++) {
@S    }
    for (int i = 0; i < N; i++) { show(global[i]); show(table[i]); show(local[i]); show(heap[i]); show(grid[1][i]); }
    show(spare);
    free(heap);
    for (; sum; sum /= 16) __isakit_putchar('a' + sum % 16);
}
",
    fields: &[
        ("unsigned @n;", "", ""),
        ("unsigned char @n;", "", ""),
        ("short @n; // narrow\n", "", ""),
        ("unsigned long long @n;", "", ""),
        ("unsigned @n : 5;", "", ""),
        ("unsigned short @n[N];", "[k]", ""),
        ("struct pair @n;", ".y", ""),
        ("union { unsigned word; short half; } @n;", ".word", ""),
    ],
    show: "for (int k = 0; k < N; k++) mix(e.@n); ",
    values: &["sum", "k * 77u", "@A[@i].@f", "(@A + @i)->@f + 1", "MAX(@A[k].@f, @A[0].@f)", "(*@A).@f", "spare.@f"],
    safe: &[
        "@A[@i].@f = @v;",
        "@A[pick()].@f += @v;",
        "mix(@A[@i] /* why */ .@f++);",
        "for (unsigned i = 0; i < LENGTH(@V); i++) mix(@A[i].@f);",
        "for (Item *p = @A, *end = p + N; p != end; p++) p->@f ^= @v;",
        "{ Item *p = &@A[@i]; p->@f = @v; mix(p - p); }",
        "{ Item *p = &@V[pick()], *q = NULL; if (k & 1) q = p; if (q != NULL) q->@f = @v; }",
        "{ Item *p = global; p = &global[p->b % N]; mix(p->@f + (p - global)); }",
        "{ Item *start = @A, *p; for (p = start + N; p > start;) --p, mix(p->@f); }",
        "cursor = @A + 1; cursor += k % 3; mix(cursor[1].@f);",
        "@A[@i] = @A[@i];",
        "@A[pick()] = changed(@A[\n@i]);",
        "spare = @A[@i];",
        "@A[@i] = (Item){.b = @v};",
        "bump(&@A[@i], @v); bump(0, 1);",
        "swap(@A + @i, &@A[@i]);",
        "mix(total(@A, N));",
        "if (k == 2) memset(@A, 0, 2 * sizeof(Item)); else mix(1);",
        "{ Item *more; if ((more = malloc(sizeof(struct item) * 2)) == NULL) return 2; more[1] = @A[k]; show(more[1]); free(more); }",
        "{ struct item global[2] = {{sum, 2}, {3}}; mix(global[k & 1].@f); }",
    ],
    hazards: &[
        "mix(((unsigned *)@A)[1]);",
        "mix(next_word(&@A[@i].a));",
        "{ unsigned *word = &@A[@i].a; word[1] = @v; }",
        "memcpy(&spare, &@A[@i], sizeof spare);",
        "memset(@A + 1, 1, 6);",
        "mix(sizeof @V);",
        "mix(same(@A)[@i].b);",
        "box.items = @A; box.items[@i].b++;",
        "mix(FIRST(@A));",
        "{ Item *p = @A; if (k & 1) p = &spare; p->b++; }",
        "{ Item *p = @A, **to = &p; ++*to; mix(p->b); }",
        "{ unsigned (*call)(Item *) = second; mix(call(@A)); }",
        "{ Item *p = @A; mix(p++->b); mix(p->b); }",
        "bump(&@A[pick()], 5);",
        "{ volatile Item *p = @A; mix(p->b); }",
    ],
};

pub const TIN: Language = Language {
    file: "random.tin",
    frame: "import memory;
const N = 6;
struct Pair { x: u32, y: u32 }
struct Item { a: u32, b: u32, @F}
struct Box { items: *Item }
var k: u32 = 2;
var sum: u32;
var turn: u32;
var global_a: u32;
pub var global: [Item; N];
var grid: [[Item; N]; 2];
var table: [Item; N] = [Item { a: 1, b: 2 }, /* gap */ Item {},
    Item { b: 3 }];
var cursor: *Item = null;
var box: Box;
fun mix(value: u32) { sum = sum * 31 + value; }
fun pick() -> u32 { turn += 1; turn % N }
fun Item.bump(self, by: u32) { self.@f += by as @t; }
fun Item.changed(self: Item) -> Item { self.@f += 1; self }
fun swap(p: *Item, q: *Item) { var t = *p; *p = *q; *q = t; }
fun total(v: *Item, n: int) -> u32 { if (n == 0) 0 else v.@f as u32 + total(v + 1, n - 1) }
fun next_word(word: *u32) -> u32 { word[1] }
fun same(p: *Item) -> *Item { p }
fun second(p: *Item) -> u32 { p[1].b }
fun last(items: [Item; N]) -> u32 { items[N - 1].b }
fun show(e: Item) { @D}
fun main() {
    var local: [Item; N] = [];
    var spare = Item { a: 7, b: 8 };
    var heap = new [Item; N];
    for (i in 0..N) { global[i].a = i as u32; local[i].b = 9 * i as u32; heap[i].b = i as u32 + 40; grid[1][i].a = 3; }
    for (var k: u32 = 0; k < N; k++) {
@S    }
    for (i in 0..N) { show(global[i]); show(table[i]); show(local[i]); show(heap[i]); show(grid[1][i]); }
    show(spare);
    free(heap);
    print(sum);
}
",
    fields: &[
        ("@n: u32,", "", "u32"),
        ("@n: u8,", "", "u8"),
        ("@n: i16, // narrow\n", "", "i16"),
        ("@n: u64,", "", "u64"),
        ("@n: [u16; N],", "[k]", "u16"),
        ("@n: Pair,", ".y", "u32"),
    ],
    show: "for (k in 0..N) mix(e.@n as u32); ",
    values: &["sum", "k * 77", "(@A[@i].@f as u32)", "((&@A[@i]).@f as u32 + 1)", "(spare.@f as u32)"],
    safe: &[
        "@A[@i].@f = (sum + k) as @t;",
        "@A[pick()].b += @v;",
        "mix(@A[@i] /* why */ .@f as u32);",
        "for (i in 0..N) mix(@A[i].@f as u32);",
        "for (var p = &global[0]; p != &global[N]; p++) p.a ^= @v;",
        "{ var p = &@A[@i]; p.b = @v; mix(p.@f as u32); }",
        "{ var p = &@V[pick()]; var q: *Item = null; if (k > 2) q = p; else mix(1); if (q != null) q.a = @v; }",
        "{ var p = &global[1]; var p = &global[p.b % N]; mix(p.@f as u32 + (p - &global[0]) as u32); }",
        "cursor = @A; cursor += k % 3; mix(cursor[1].@f as u32);",
        "@A[@i] = @A[@i];",
        "@A[pick()] = @A[\n@i].changed();",
        "spare = (&@A[@i]).changed();",
        "@A[@i] = Item { b: @v };",
        "@A[@i].bump(@v);",
        "{ var p = &@A[@i]; p.bump(@v); Item.bump(p, 2); }",
        "swap(&@A[@i], &@A[@i]);",
        "mix(total(@A, N));",
        "{ var more = new [Item; k + 2]; more[1] = @A[k]; show(more[1]); free(more) }",
    ],
    hazards: &[
        "mix((&@A[0] as *u32)[1]);",
        "mix(next_word(&@A[@i].a));",
        "memory.copy(&spare as *u8, &@A[@i] as *u8, sizeof(Item));",
        "mix(same(@A)[@i].b);",
        "mix(last(@V));",
        "local = table;",
        "box.items = @A; box.items[@i].b += 1;",
        "{ var p = &@A[0]; if (k > 2) p = &spare; p.b += 1; }",
        "{ var p = &@A[0]; var to = &p; *to += 1; mix(p.b); }",
        "{ var call = second; mix(call(@A)); }",
        "@A[pick()].bump(5);",
        "{ var p = &(if (k > 2) @A[0] else @A[1]); p.b += 1; }",
        "{ var p: *volatile Item = &@A[0]; mix(p.b); }",
    ],
};

const ARRAYS: [&str; 3] = ["global", "table", "local"];
const SEQUENCES: [&str; 5] = ["global", "table", "local", "heap", "grid[1]"];
const INDEXES: [&str; 5] = ["k", "N - 1 - k", "3", "sum % N", "@A[k].b % N"];

struct Generator<'a> {
    language: &'a Language,
    random: Rng,
    /// The way to each scalar, and its type.
    scalars: Vec<(String, &'a str)>,
    last_type: &'a str,
}

/// The text, and whether it has an unsafe use.
pub fn program(language: &Language, seed: u64) -> (String, bool) {
    let scalars = vec![("a".into(), "u32"), ("b".into(), "u32")];
    let mut generator = Generator { language, random: Rng::with_seed(seed), scalars, last_type: "" };
    let mut fields = String::new();
    for name in &["c", "cold", "hot", "position", "g"][..generator.random.usize(0..=5)] {
        let &(declaration, way, ty) = generator.choose(language.fields);
        fields += &format!("{} ", declaration.replace("@n", name));
        generator.scalars.push((format!("{name}{way}"), ty));
    }
    let shown = String::from_iter(generator.scalars.iter().map(|(way, _)| language.show.replace("@n", way)));
    let hazards = generator.random.usize(0..3);
    let mut statements = Vec::from_iter((0..generator.random.usize(3..10)).map(|_| *generator.choose(language.safe)));
    statements.extend((0..hazards).map(|_| *generator.choose(language.hazards)));
    generator.random.shuffle(&mut statements);
    let statements = String::from_iter(statements.iter().map(|it| format!("        {it}\n")));
    let frame = language.frame.replace("@F", &fields).replace("@D", &shown).replace("@S", &statements);
    (generator.fill(&frame), hazards > 0)
}

impl Generator<'_> {
    fn choose<'c, T>(&mut self, choices: &'c [T]) -> &'c T {
        &choices[self.random.usize(..choices.len())]
    }

    fn fill(&mut self, template: &str) -> String {
        let mut pieces = template.split('@');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            let choice = match hole {
                "A" => self.choose(&SEQUENCES).to_string(),
                "V" => self.choose(&ARRAYS).to_string(),
                "i" => self.choose(&INDEXES).to_string(),
                "v" => self.choose(self.language.values).to_string(),
                "t" => self.last_type.to_owned(),
                _ => {
                    let (way, ty) = self.scalars[self.random.usize(..self.scalars.len())].clone();
                    self.last_type = ty;
                    way
                }
            };
            text += &(self.fill(&choice) + rest);
        }
        text
    }
}
