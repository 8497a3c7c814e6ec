use crate::diagnostics;

/// The first error, on a stack like the command's.
fn first_error(text: String) -> Option<String> {
    let work = move || diagnostics(&text).1.into_iter().find(|found| !found.is_warning).map(|error| error.message);
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap()
}

#[test]
fn deep_nesting_is_refused_and_shallow_nesting_is_not() {
    let shapes = [
        ("int a = ", "(", "1", ")", ";"),
        ("int a = ", "- ", "1", "", ";"),
        ("int a = 1", "", "", "+ 1", ";"),
        ("int a = ", "0 ? 0 : ", "1", "", ";"),
        ("int a = ", "{", "1", "}", ";"),
        ("int ", "(", "a", ")", ";"),
        ("int ", "*", "a", "", ";"),
        ("void f() ", "{", "", "}", ""),
        ("void f(int a) { ", "a = ", "1", "", "; }"),
        ("void f() { ", "while (1) ", ";", "", "}"),
        ("", "struct { ", "int a;", "} b;", ""),
        ("#define f(x) x\nint a = ", "f(", "1", ")", ";"),
    ];
    for (start, open, middle, close, end) in shapes {
        let text = |depth| format!("{start}{}{middle}{}{end}", open.repeat(depth), close.repeat(depth));
        assert_eq!(first_error(text(300)), None, "{open}{close}");
        assert!(first_error(text(20_000)).unwrap().contains("limit"), "{open}{close}");
    }
}

#[test]
fn long_chains_are_flat() {
    let cases = String::from_iter((0..5000).map(|number| format!("case {number}: ")));
    let chain = "if (a) a++, a++; else ".repeat(5000);
    assert_eq!(first_error(format!("void f(int a) {{ switch (a) {cases} {chain}; }}")), None);
}

#[test]
fn growth_without_end_is_refused() {
    let doubling = String::from_iter((0..60).map(|level| format!("#define m{level} m{0} m{0}\n", level + 1)));
    let typedefs = String::from_iter((0..5000).map(|level| format!("typedef t{level} t{}[1];", level + 1)));
    let texts = [
        doubling + "m0",
        format!("typedef int t0; {typedefs}"),
        "#include <self.h>".to_owned(),
        "#include <twice.h>".to_owned(),
        "char a[] = {[0 ... 1 << 30] = 1};".to_owned(),
    ];
    for text in texts {
        assert!(first_error(text).unwrap().contains("limit"));
    }
}
