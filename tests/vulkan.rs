//! The Vulkan runner, on real drivers. tests/cases/aco has the listings that need none.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Ran, has_tool, skip, warpcheck};

/// The runner, with one driver.
struct Runner {
    driver: PathBuf,
    settings: Vec<(&'static str, String)>,
}

const WARPCHECK: &str = env!("CARGO_BIN_EXE_warpcheck");

fn program() -> PathBuf {
    Path::new(WARPCHECK).with_file_name("examples").join("vulkan")
}

impl Runner {
    /// `None`, and the test is said to be skipped, if the driver gives no device.
    fn new(driver: PathBuf, settings: Vec<(&'static str, String)>) -> Option<Runner> {
        if !program().exists() {
            skip("the runner is not built: `cargo build --example vulkan`");
            return None;
        }
        let runner = Runner { driver, settings };
        let complaint = runner.run("listing no-such-file").stderr;
        if complaint.contains("there is no") {
            skip(complaint.trim());
            return None;
        }
        Some(runner)
    }

    fn lavapipe(subgroup: u32) -> Option<Runner> {
        let Some(driver) = std::env::var_os("WARPCHECK_LAVAPIPE") else {
            skip("set WARPCHECK_LAVAPIPE to the lvp_icd JSON file of a lavapipe with maximal reconvergence");
            return None;
        };
        Runner::new(driver.into(), vec![("LP_NATIVE_VECTOR_WIDTH", (32 * subgroup).to_string())])
    }

    fn radv(chip: &str) -> Option<Runner> {
        let mut drivers = Path::new("/usr/share/vulkan/icd.d").read_dir().into_iter().flatten().flatten();
        let Some(driver) = drivers.find(|file| file.file_name().to_string_lossy().starts_with("radeon_icd")) else {
            skip("RADV is not installed");
            return None;
        };
        Runner::new(driver.path(), vec![("RADV_FORCE_FAMILY", chip.into())])
    }

    fn run(&self, line: &str) -> Ran {
        let mut command = Command::new(program());
        command.args(shlex::split(line).unwrap()).envs(self.settings.iter().cloned());
        command.env("VK_DRIVER_FILES", &self.driver).env("MESA_SHADER_CACHE_DISABLE", "true");
        let output = command.env("PATH", Path::new(WARPCHECK).parent().unwrap()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// Compiles GLSL to the module `name` in `folder`.
fn compiled(folder: &Path, name: &str, source: &str) -> PathBuf {
    let (text, module) = (folder.join(format!("{name}.comp")), folder.join(format!("{name}.spv")));
    std::fs::write(&text, source).unwrap();
    let mut glslang = Command::new("glslangValidator");
    glslang.args(["--quiet", "-V", "--target-env", "vulkan1.1"]).arg(text).arg("-o").arg(&module);
    assert!(glslang.status().unwrap().success());
    module
}

const INPUTS: &str = include_str!("cases/spirv/inputs-of-a-shader.comp");

#[test]
fn a_driver_gets_the_input_of_the_reference_and_a_wrong_module_differs() {
    let (Some(runner), true) = (Runner::lavapipe(8), has_tool("glslangValidator")) else { return };
    let folder = tempfile::tempdir().unwrap();
    let right = compiled(folder.path(), "right", INPUTS);
    let wrong = compiled(folder.path(), "wrong", &INPUTS.replace("+ b +", "+ a +"));
    let input = "--groups 2 --arg push4=3 --arg push12=70 --buffer binding2=5,6,7 --buffer set1.binding1=1,2";
    let agreeing = runner.run(&format!("run {right:?} -- {input}")).exits(0);
    assert!(agreeing.stdout.starts_with("1 agree, 0 differ"), "{}", agreeing.stdout);
    let differing = runner.run(&format!("run {right:?} --module {wrong:?} -- {input}")).exits(1);
    assert!(differing.stdout.contains("binding0[0] is"), "{}", differing.stdout);

    // A race has no one result to compare with.
    let racy = compiled(folder.path(), "racy", &INPUTS.replace("barrier();", ""));
    assert!(runner.run(&format!("run {racy:?}")).exits(3).stdout.contains("skipped:"));
    let source = folder.path().join("right.comp");
    assert!(runner.run(&format!("run {right:?} --module {source:?}")).exits(2).stderr.contains("no binary SPIR-V"));
}

#[test]
fn the_header_of_a_listing_names_the_inputs_that_are_left() {
    let folder = tempfile::tempdir().unwrap();
    // The driver finds that `d` is of no use, and has to keep the push constants in memory for an index.
    let dead = INPUTS.replace("t > d", "t > d - d + c");
    let indexed = INPUTS.replace("uint a, b, c, d;", "uint a, b, c, d, e[4];").replace("t > d", "t > e[d & 3]");
    for (chip, subgroup, source, pushed) in [
        ("vega10", 64, INPUTS, "set1 push4 push12 groups"),
        ("navi21", 32, &dead, "set1 push4 push8 groups"),
        ("navi21", 64, &indexed, "set1 push push4 push12 groups"),
    ] {
        let (Some(runner), true) = (Runner::radv(chip), has_tool("glslangValidator")) else { return };
        let (module, listing) = (compiled(folder.path(), "k", source), folder.path().join("k.aco"));
        let text = runner.run(&format!("listing {module:?} --subgroup {subgroup}")).exits(0).stdout;
        assert!(text.contains(pushed), "{text}");
        std::fs::write(&listing, text).unwrap();
        warpcheck(&format!("validate {module:?} {listing:?} --samples 4")).exits(0);
    }
}

#[test]
fn the_reference_agrees_with_lavapipe_on_generated_shaders() {
    for lanes in [4, 8, 16] {
        let Some(runner) = Runner::lavapipe(lanes) else { return };
        let folder = tempfile::tempdir().unwrap();
        let kernels = folder.path();
        warpcheck(&format!("gen --family shader --lanes {lanes} --seed {lanes} --count 25 --out {kernels:?}")).exits(0);
        let said = runner.run(&format!("run {kernels:?}")).exits(0).stdout;
        assert!(said.starts_with("25 agree") && said.contains(&format!("subgroups of {lanes}")), "{said}");
    }
}
