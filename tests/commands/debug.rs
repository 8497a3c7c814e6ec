//! `isakit debug --script`.

use super::support::{Folder, Ran};

const CALLS: &str = "\
var total: int;
fun count(n: int) -> int {
    if (n == 0)
        return 3;
    var below = count(n - 1);
    total += n;
    return below;
}
fun main() -> int {
    var found = count(3);
    print(found);
    return total;
}
";

fn machines() -> impl Iterator<Item = &'static str> {
    isakit_spec::BUILT_IN.iter().map(|machine| machine.0)
}

/// Commands are parted by `;`.
fn debug(folder: &Folder, arguments: &str, commands: &str) -> Ran {
    folder.write("script", commands.replace("; ", "\n"));
    folder.with_input(&format!("debug {arguments} --script script"), "HAL")
}

/// Each command, and something that it must reply.
#[track_caller]
pub fn converse(folder: &Folder, arguments: &str, dialogue: &[(&str, &str)]) -> Ran {
    let ran = debug(folder, arguments, &Vec::from_iter(dialogue.iter().map(|turn| turn.0)).join("; ")).exits(0);
    let replies: Vec<_> = ran.stdout.split("(isakit) ").skip(1).map(|turn| turn.split_once('\n').unwrap().1).collect();
    assert_eq!(replies.len(), dialogue.len(), "{ran}");
    for ((command, expected), reply) in dialogue.iter().zip(replies) {
        assert!(reply.contains(expected), "expected {expected:?} after `{command}`, not {reply:?}, from {ran}");
    }
    ran
}

#[test]
fn breaks_watches_and_goes_back_to_a_write_on_every_machine() {
    let folder = Folder::new();
    for machine in machines() {
        let dialogue = [
            ("break 9 if i == 5", "Breakpoint 1 at fibs.tin:9 if i == 5"),
            ("run", "Breakpoint 1, firstnfibs(n = 20) at fibs.tin:9"),
            ("print i", "i = 5\n"),
            ("watch fibs[10]", "Watchpoint 2"),
            ("continue", "fibs[10] goes from 0 to 55"),
            ("until 13", "fibs.tin:13"),
            ("reverse-continue", "fibs[10] goes from 0 to 55"),
            ("p fibs[i] + i", "= 10\n"),
            ("delete", "Deleted"),
            ("c", "4181\n6765\nExited with status 0"),
            ("last-write fibs[10]", "fibs.tin:9"),
            ("p i", "i = 10\n"),
            ("c", "Exited with status 0"),
            ("quit", ""),
        ];
        let ran = converse(&folder, &format!("fibs.tin --arg 20 --isa {machine}"), &dialogue);
        assert_eq!(ran.stdout.matches("6765").count(), 1, "output is not repeated");
    }
}

#[test]
fn steps_into_over_and_out_of_calls_both_ways() {
    let folder = Folder::new();
    folder.write("calls.tin", CALLS);
    for machine in machines() {
        let dialogue = [
            ("start", ":10\n"),
            ("next", ":11\n"),
            ("step", "3\n"),
            ("rn 2", ":10\n"),
            ("step 2", ":5\n"),
            ("next", ":6\n"),
            ("reverse-step", ":7\n"),
            ("rn", ":6\n"),
            ("tbreak 4", "once"),
            ("rc", ":4\n"),
            ("finish", "count"),
            ("finish", "count"),
            ("finish", "count"),
            ("rfin", ":10\n"),
            ("nexti", "main"),
            ("rni", ":10\n"),
            ("stepi", "count"),
            ("c", "Exited with status 6"),
            ("rn", "main() at calls.tin:1"),
        ];
        converse(&folder, &format!("calls.tin --isa {machine}"), &dialogue);
    }
}

#[test]
fn reads_and_changes_the_variables_of_every_frame() {
    let folder = Folder::new();
    folder.write("calls.tin", CALLS);
    for machine in machines() {
        let dialogue = [
            ("break count if n == 1", "calls.tin:3"),
            ("run", "count(n = 1)"),
            ("backtrace", "#1 count(n = 2) at calls.tin:5\n#2 count(n = 3) at calls.tin:5\n#3 main() at calls.tin:10"),
            ("up 2", "#2"),
            ("info args", "n: int = 3"),
            ("set total = -100", "total = -100"),
            ("finish", "main"),
            ("next", ":11\n"),
            ("set found = found * 2", "found = 6"),
            ("info globals", "total: int = -94"),
            ("c", "6\nExited with status 162"),
        ];
        converse(&folder, &format!("calls.tin --isa {machine}"), &dialogue);
    }
}

#[test]
fn watches_a_variable_that_is_in_a_register() {
    let dialogue = [
        ("until 9", ":9\n"),
        ("watch i if i > 4", "after every instruction"),
        ("c", "i goes from 4 to 5"),
        ("c", "i goes from 5 to 6"),
        ("rc", "i goes from 5 to 6"),
        ("rc", "i goes from 4 to 5"),
        ("p i", "i = 4\n"),
    ];
    converse(&Folder::new(), "fibs.tin --arg 20 -O1", &dialogue);
}

#[test]
fn an_edit_is_part_of_the_run_until_a_restart() {
    let dialogue = [
        ("stepi 2", "seven.s:3"),
        ("set $a0 = $a0 + 1", "$a0 = 8"),
        ("c", "status 8"),
        ("rc", "start of the run"),
        ("c", "status 8"),
        ("goto 1", "seven.s:2"),
        ("set ram[0x20000] = -1", "0xff (255)"),
        ("x/2 0x20000", "ff 00"),
        ("c", "status 7"),
        ("run", "status 7"),
        ("p ram[0x20000]", "= 0\n"),
        ("last-write ram[0x20000]", "Nothing has written"),
    ];
    converse(&Folder::new(), "seven.s --isa rv32im", &dialogue);
}

#[test]
fn input_is_replayed_and_output_stays_text() {
    let folder = Folder::new();
    folder
        .write("echo.tin", "fun main() { putchar(27); loop { var c = getchar(); if (c < 0) break; putchar(c + 1); } }");
    for machine in machines() {
        let dialogue =
            [("c", "\\x1bIBM\nExited"), ("rc", "start"), ("c", "Exited"), ("run", "IBM"), ("reload", ""), ("c", "IBM")];
        let ran = converse(&folder, &format!("echo.tin --isa {machine}"), &dialogue);
        assert_eq!(ran.stdout.matches("IBM").count(), 3);
    }
}

#[test]
fn faults_and_limits_stop_and_can_be_left_backwards() {
    let folder = Folder::new();
    folder.write("wild.s", "li a0, 8\nsw a0, 0(a0)\n");
    let dialogue = [("c", "Fault: store to address 0x8"), ("si", "Fault"), ("rsi", "wild.s:1"), ("p $a0", "= 0\n")];
    converse(&folder, "wild.s --isa rv32im", &dialogue);
    let dialogue = [("c", "limit of 3,000,000"), ("rsi", ""), ("p $instructions", "= 2999999\n")];
    converse(&folder, "spin.tin --max-instructions 3000000", &dialogue);
}

#[test]
fn expressions_are_exact() {
    let dialogue = [
        ("p 1 + 2 * 3 - -4 % 3", "= 8\n"),
        ("p/x 1 << 70 | 0b11", "= 0x400000000000000003\n"),
        ("p 5 & 1 == 1 && !(2 < 1) || 1 / 0", "= true\n"),
        ("p/c 'a' + 1", "= 98 'b'\n"),
        ("set $t0 = -1", "0xffffffff"),
        ("p $t0 == -1 && $t0 > 0", "= true\n"),
        ("p/d $t0", "= -1\n"),
        ("p $pc == _start", "= true\n"),
    ];
    converse(&Folder::new(), "seven.s --isa rv32im", &dialogue);
}

#[test]
fn mistakes_in_a_script_have_a_place_and_a_cause() {
    let folder = Folder::new();
    let ran =
        debug(&folder, "fibs.tin", "run; contnue; re; print").fails(1, "script:2:1").says("did you mean `continue`");
    assert_eq!(ran.says("`re` could be").says("`print [/F] VALUE`").prints("").error_count(), 3);
    for (command, cause) in [
        ("break 99", "no code at or after fibs.tin:99"),
        ("break firstnfib", "did you mean `firstnfibs`"),
        ("break other.tin:3", "no source file `other.tin`"),
        ("break 9 if", "expected a condition"),
        ("print nothing", "no variable `nothing`"),
        ("print (1 +", "expected a value at the end"),
        ("print $r99", "no register `r99`"),
        ("print 1 / 0", "division by zero"),
        ("print 1 << 200", "out of range"),
        ("set 3 = 4", "not stored anywhere"),
        ("set $sp = 1 << 40", "does not fit"),
        ("x -1", "not an address"),
        ("watch *0xfffffff0", "no storage"),
        ("delete 4", "no breakpoint or watchpoint `4`"),
        ("stepi -1", "not a count"),
        ("down", "no such frame"),
        ("info nothing", "no topic"),
    ] {
        debug(&folder, "fibs.tin", &format!("start; {command}; run")).fails(1, cause).says("script:2:1");
    }
    debug(&folder, "fibs.tin", "\u{feff}# a comment\r\n\r\n\tbreak\t9 \r\n")
        .exits(0)
        .shows("Breakpoint 1 at fibs.tin:9");
    folder.isakit("debug fibs.tin --script absent").fails(1, "cannot read `absent`");
    folder.isakit("debug fibs.tin").fails(2, "not a terminal");
}

#[test]
fn shows_the_variables_of_c() {
    let folder = Folder::new();
    let text = "\
typedef struct { int x : 4, y : 9; enum { OFF, ON } mode; } point;
const char *name = \"abc\";
int area(point p, int scale) {
    short sides[] = {p.x, p.y};
    return sides[0] * sides[1] * scale;
}
int main(void) { return area((point){-2, 100, ON}, 3) + *name; }
";
    folder.write("area.c", text);
    let dialogue = [
        ("break 5", "area.c:5"),
        ("continue", "scale = 3"),
        ("print p.x", "-2"),
        ("print p", "y: 100, mode: ON"),
        ("print sides[1]", "100"),
        ("print name[1]", "'b'"),
    ];
    for isa in ["rv32im", "cisc16"] {
        converse(&folder, &format!("area.c --isa {isa}"), &dialogue);
    }
}

#[test]
fn arrays_and_enumerations_of_c_read_as_they_are_written() {
    let folder = Folder::new();
    folder.write(
        "grid.c",
        "enum { RED, GREEN = 5 } shade = GREEN; int grid[2][3]; int main(void) { return grid[1][2] + shade; }",
    );
    let session = |commands| debug(&folder, "grid.c", commands);
    session("print shade == GREEN\nprint grid[2]").shows("= true").says("int[2][3]");
    session("print shade > 0.5").says("only whole numbers");
}
