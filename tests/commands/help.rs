//! What an installed `isakit` says of itself, and the files that it carries.

use super::support::Folder;

/// It needs a terminal, which other tests give it.
const INTERACTIVE: &str = "debug";

fn commands(folder: &Folder) -> Vec<String> {
    let help = folder.isakit("--help").exits(0).stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn each_command_has_an_example_that_works_on_the_files_that_are_written_out() {
    let folder = Folder::new();
    folder.isakit("examples .").exits(0);
    folder.write("quit", "");
    for command in commands(&folder) {
        let help = folder.isakit(&format!("{command} --help")).exits(0).stdout;
        let examples = Vec::from_iter(help.split("Example:").skip(1).flat_map(|it| it.split("\n  isakit ").skip(1)));
        assert!(!examples.is_empty(), "{command} has no example");
        for example in examples {
            folder.isakit(&format!("{example} {}", if command == INTERACTIVE { "--script quit" } else { "" })).exits(0);
        }
    }
}

#[test]
fn examples_replace_no_file() {
    let folder = Folder::new();
    folder.write("isakit-examples/programs/sort.tin", "mine");
    folder.isakit("examples").exits(0).says("left 1 that");
    assert_eq!(folder.read("isakit-examples/programs/sort.tin"), "mine");
    assert_eq!(folder.read("isakit-examples/programs/firstnfibs.tin"), folder.read("fibs.tin"));
    folder.isakit("examples sort.tin").fails(1, "cannot make");
}

#[test]
fn the_manual_page_and_the_completions_have_every_command() {
    let folder = Folder::new();
    let (page, script) = (folder.isakit("man").stdout, folder.isakit("completions fish").stdout);
    for command in commands(&folder) {
        assert!(page.contains(&format!(".SH \"ISAKIT {}\"", command.to_uppercase())), "{command}");
        assert!(script.contains(&format!("-a \"{command}\"")), "{command}");
    }
}

#[test]
fn a_description_of_a_later_format_is_refused_for_that_alone() {
    let folder = Folder::new();
    folder.write("later.toml", "format = 2\nextends = 'risc32'\nnovelty = true");
    assert_eq!(folder.isakit("check later.toml").fails(1, "only descriptions of format 1").error_count(), 1);
}
