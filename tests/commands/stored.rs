//! What users stored in an earlier format still opens. The files of `tests/stored` are never made again.

use include_dir::include_dir;

use super::support::Folder;

/// The object was made for `rv32im`, and only its IR can serve a machine with no multiplier.
#[test]
fn files_of_format_1_open_whole() {
    let folder = Folder::new();
    include_dir!("$CARGO_MANIFEST_DIR/tests/stored/format-1").extract(folder.path("")).unwrap();
    let expected = folder.read("all.expected");
    for level in ["-O0", "-O2"] {
        folder.isakit(&format!("run all.o {level} --isa machine.toml --set m=false")).exits(0).prints(&expected);
    }
    assert_eq!(folder.isakit("sweep study.toml --format json").exits(0).column("status"), ["ok"; 4]);
}
