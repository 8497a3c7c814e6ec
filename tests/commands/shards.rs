//! Shards and their merging. `cargo xtask slurm` runs them on a real Slurm.

use super::support::Folder;

const STUDY: &str = "main.c hello.tin --vary dcache=64,100,128 --registers 3..5 --where registers!=4||dcache==64";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("main.c", "#include \"value.h\"\nint main(void) { return VALUE; }");
    folder.write("value.h", "#define VALUE 1");
    folder
}

fn run_shards(folder: &Folder, study: &str, count: usize) {
    folder.write(&format!("{count}/notes.txt"), "");
    for number in 1..=count {
        folder.isakit(&format!("sweep {study} --no-cache --shard {number}/{count} -o {count}/{number}.shard")).exits(0);
    }
}

#[test]
fn merged_shards_give_the_report_of_one_run() {
    let folder = folder();
    for count in [1, 4, 20] {
        run_shards(&folder, STUDY, count);
        for format in ["json", "html"] {
            let whole = folder.isakit(&format!("sweep {STUDY} --format {format}")).fails(1, "a power of two").stdout;
            folder
                .isakit(&format!("merge {STUDY} --format {format} --from {count}"))
                .fails(1, "a power of two")
                .prints(&whole);
        }
    }
    let all = "hello.tin --isa cisc16 --isa acc8 --registers all";
    run_shards(&folder, all, 2);
    folder
        .isakit(&format!("merge {all} --from 2/2.shard 2"))
        .exits(0)
        .prints(&folder.isakit(&format!("sweep {all}")).stdout);
}

#[test]
fn only_all_the_shards_of_this_very_sweep_are_merged() {
    let folder = folder();
    run_shards(&folder, STUDY, 3);
    run_shards(&folder, STUDY, 1);
    let merge = |options: &str| folder.isakit(&format!("merge {STUDY} {options}")).prints("");
    merge("--from 3/2.shard").fails(1, "missing: 1/3, 3/3");
    merge("--from 3 1").fails(1, "is one of 1");
    merge("--from hello.tin").fails(1, "not written by `sweep --shard`");
    merge("--from none").fails(1, "cannot merge");
    merge("--from 3 -O1").fails(1, "of another study");
    merge("--from 3 -o 3/1.shard").fails(2, "is also an input");
    let mut damaged = folder.bytes("1/1.shard");
    damaged[200] ^= 1;
    folder.write("1/1.shard", damaged);
    merge("--from 1").fails(1, "it is damaged");
    folder.write("value.h", "#define VALUE 2");
    merge("--from 3").fails(1, "has changed");
    for shard in ["0/3", "4/3", "1", "1/99999999999"] {
        folder.isakit(&format!("sweep hello.tin -o out --shard {shard}")).fails(2, "write K/N");
    }
    folder.isakit("sweep hello.tin --shard 1/2").fails(2, "needs `-o`");
}

/// Stand-ins for Slurm's commands. `sbatch` runs the tasks at once, but for those whose index is in the file `lose`.
#[cfg(unix)]
mod slurm {
    use std::os::unix::fs::PermissionsExt;

    use super::super::support::{Folder, Ran};

    const SBATCH: &str = r#"
        while [ "${1#-}" != "$1" ]; do
            case $1 in --array=*) array=${1#*=} ;; esac
            echo "$1" >> options; shift
        done
        for run in $(echo "$array" | tr , ' '); do for index in $(seq "${run%-*}" "${run#*-}"); do
            grep -qx "$index" lose || SLURM_ARRAY_TASK_ID=$index sh "$@" >&2
        done; done
        cp lose-next lose; echo 7"#;

    fn sweep(folder: &Folder, arguments: &[&str]) -> Ran {
        let scontrol = "echo 'MaxArraySize = 9'; echo 'SchedulerParameters = defer,max_array_tasks=4'";
        for (name, text) in [("bin/sbatch", SBATCH), ("bin/scontrol", scontrol), ("bin/squeue", "")] {
            // Written by another process, so that no thread of ours can hold it open while it is run.
            folder.write("script", format!("#!/bin/sh\n{text}\n"));
            std::fs::set_permissions(folder.path("script"), PermissionsExt::from_mode(0o755)).unwrap();
            folder.write("bin/keep", "");
            assert!(
                std::process::Command::new("cp")
                    .arg(folder.path("script"))
                    .arg(folder.path(name))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());
        Ran::of(folder.command("sweep --slurm --shards 6 --sbatch --time=5").args(arguments).env("PATH", path))
    }

    #[test]
    fn lost_shards_are_run_again_within_the_limit_of_an_array() {
        let (folder, name) = (Folder::new(), "=$(touch x) 'a\",<script>\n.tin");
        folder.write(name, folder.read("hello.tin"));
        folder.write("lose", "1\n3\n");
        folder.write("lose-next", "");
        let arguments = [name, "--registers=3..9", "--format=csv"];
        let ran = sweep(&folder, &arguments).exits(0).says("arrays of 4 jobs");
        ran.prints(&folder.with_arguments("sweep --no-cache", &arguments).stdout);
        let options = folder.read("options");
        assert!(
            options.contains("--time=5\n--parsable\n--array=0-3\n") && options.ends_with("--array=1-1,3-3\n"),
            "{options}"
        );
        assert!(!folder.path("x").exists());
        folder.isakit("sweep hello.tin --slurm --sbatch=--array=1-2").fails(2, "`--shards` sizes the array");
    }

    #[test]
    fn it_gives_up_in_the_end_and_the_same_command_goes_on() {
        let folder = Folder::new();
        ["lose", "lose-next"].iter().for_each(|name| folder.write(name, "2\n"));
        sweep(&folder, &["hello.tin", "--registers=3..9"]).exits(1).says("1 of 4 shards were lost 3 times");
        folder.write("lose", "");
        sweep(&folder, &["hello.tin", "--registers=3..9"]).exits(0).says("for 1 of 4 shards");
    }
}
