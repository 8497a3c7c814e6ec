//! x86-64 output must work with this host's Linux, C compiler, assembler and debugger.

mod calls;
mod debugging;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools::{Tools, files, program_arguments, repository, succeed};

/// One way from Tin to an executable that has the C library.
#[derive(Clone, Copy)]
struct Route {
    level: &'static str,
    registers: Option<&'static str>,
    /// `-c` or `-S`.
    product: &'static str,
    /// `-pie` or `-no-pie`.
    placement: &'static str,
}

pub fn run() -> Result<()> {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        println!("SKIPPED: nothing was checked, as this host is not x86-64 Linux");
        return Ok(());
    }
    let tools = Tools::new()?;
    let mut failures = 0;
    let mut report = |subject: &str, way: &dyn std::fmt::Display, result: Result<()>| {
        failures += u32::from(result.is_err());
        println!(
            "{subject:<16} {way} {}",
            result.map_or_else(|error| format!("FAILED: {error:#}"), |()| "ok".to_owned())
        );
    };
    let (tin, harness) = calls::prepare(&tools)?;
    for route in Route::all() {
        report(
            "calls",
            &route,
            route.link(&tools, &tin, &[], Some(&harness)).and_then(|built| prints(&built, calls::VERDICT)),
        );
        report("library", &route, check_program(&tools, route, &source("library.tin")));
        if route.placement == "-pie" {
            report("unwinding", &route, debugging::unwind(&tools, route));
        }
        if route.product == "-c" {
            report("variables", &route, debugging::print_variables(&tools, route));
        }
        if route.level == "-O0" && route.registers.is_none() {
            report("stepping", &route, debugging::step_with_c(&tools, route));
        }
    }
    report("stepping", &"static", debugging::step_alone(&tools));
    for program in files("programs", "tin")? {
        for route in Route::all()
            .filter(|route| route.placement == "-pie" && route.registers.is_some() == (route.level == "-O0"))
        {
            report(
                &program.file_name().unwrap_or_default().to_string_lossy(),
                &route,
                check_program(&tools, route, &program),
            );
        }
    }
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

fn source(name: &str) -> PathBuf {
    repository().join("xtask/interop").join(name)
}

fn check_program(tools: &Tools, route: Route, source: &Path) -> Result<()> {
    let built = route.link(tools, source, &program_arguments(source)?, None)?;
    prints(&built, &fs::read_to_string(source.with_extension("expected"))?)
}

fn prints(executable: &Path, expected: &str) -> Result<()> {
    let found = String::from_utf8(succeed(&mut Command::new(executable))?.stdout)?;
    ensure!(found == expected, "it printed\n{found}");
    Ok(())
}

/// Starts `isakit build` in the folder of the source, so that the output names it by a relative path.
fn build(tools: &Tools, tin: &Path) -> Command {
    let mut isakit = tools.isakit();
    isakit.current_dir(tin.parent().unwrap_or(tin)).args(["build", "--isa", "x86-64"]).args(tin.file_name());
    isakit
}

impl Route {
    fn all() -> impl Iterator<Item = Route> {
        (0..16).map(|number: usize| Route {
            level: ["-O0", "-O2"][number >> 3],
            registers: [Some("--registers=4"), None][number >> 2 & 1],
            product: ["-c", "-S"][number >> 1 & 1],
            placement: ["-pie", "-no-pie"][number & 1],
        })
    }

    /// Neither the assembler nor the linker may have anything to say.
    fn link(self, tools: &Tools, tin: &Path, options: &[String], c: Option<&Path>) -> Result<PathBuf> {
        let product = tools.scratch(if self.product == "-c" { "tin.o" } else { "tin.s" });
        succeed(
            build(tools, tin).args([self.level, self.product, "-o"]).arg(&product).args(self.registers).args(options),
        )?;
        let (executable, mut cc) = (tools.scratch("linked"), Command::new("cc"));
        cc.current_dir(tin.parent().unwrap_or(tin)).args(["-O2", "-g", "-fPIE", self.placement]);
        let said = succeed(cc.arg(product).args(c).arg("-o").arg(&executable))?.stderr;
        ensure!(said.is_empty(), "cc said\n{}", String::from_utf8_lossy(&said));
        Ok(executable)
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {:<13} {} {:<7}", self.level, self.registers.unwrap_or(""), self.product, self.placement)
    }
}
