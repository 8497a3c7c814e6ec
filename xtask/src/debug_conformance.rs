//! What the debugger shows of GCC's executables, against what the program itself prints of the same values.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::tools::{Target, Tools, repository, succeed};

const MARK: &str = "The debugger stops here";

pub fn run() -> Result<()> {
    let (tools, source) = (Tools::new()?, repository().join("xtask/debuggees/checked.c"));
    let line =
        fs::read_to_string(&source)?.lines().position(|line| line.contains(MARK)).context("no line is marked")? + 1;
    let builds = |target| ["-O0", "-Og", "-Os", "-O2", "-O3"].map(|level| (target, level));
    for (target, level) in [Target::Rv32im, Target::X86_64].into_iter().flat_map(builds) {
        let executable = tools.gcc(target, &source, level, 1)?;
        let replies = |commands: &str| -> Result<Vec<String>> {
            fs::write(tools.scratch("script"), format!("break checked.c:{line}\n{commands}"))?;
            let mut isakit = tools.isakit();
            isakit
                .arg("debug")
                .arg(&executable)
                .args(["--isa", target.name(), "--script"])
                .arg(tools.scratch("script"));
            let transcript = String::from_utf8(succeed(&mut isakit)?.stdout)?;
            Ok(transcript.split("(isakit) ").map(str::to_owned).collect())
        };
        // The claims are checked on the way back from the end, so that they are of restored states.
        let (mut commands, mut claims) = ("goto 1000000000\n".to_owned(), Vec::new());
        for stop in replies(&"continue\n".repeat(20))?.iter().filter(|reply| reply.contains("Breakpoint 1,")).rev() {
            commands += "reverse-continue\n";
            for (frame, claim) in stop.lines().filter_map(|line| line.split_once(' ')).filter(|it| it.0.len() == 1) {
                let (expression, value) = claim.split_once(" = ").context("a claim has no value")?;
                commands += &format!("frame {frame}\nprint {expression}\n");
                claims.push((expression.to_owned(), value.to_owned()));
            }
        }
        let mut known = 0;
        let replies = replies(&commands)?;
        for ((expression, value), reply) in claims.iter().zip(replies.iter().filter(|reply| reply.starts_with("print")))
        {
            // A character is followed by its letter.
            let shown =
                reply.trim_end().rsplit(" = ").next().and_then(|shown| shown.split(" '").next()).unwrap_or_default();
            ensure!(
                shown == value || shown == "<optimised out>",
                "at {level}, {expression} is {value}, and not {shown}"
            );
            known += usize::from(shown == value);
        }
        println!("{:<7} {level:<4} {known} values right, {} optimised out", target.name(), claims.len() - known);
        ensure!(
            claims.len() > 100 && known >= if level == "-O0" { claims.len() } else { claims.len() / 2 },
            "too few are known"
        );
    }
    Ok(())
}
