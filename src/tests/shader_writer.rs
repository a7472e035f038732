//! What is written as SPIR-V or GLSL has to be valid, and has to mean what the kernel does when it is read back.

use std::process::Command;

use strum::IntoEnumIterator;

use crate::format::shader::{bytes_of, write_glsl, write_spirv};
use crate::kernel::{Kernel, Opcode, Verdict};
use crate::{Family, Generator, Settings, testing};

fn is_installed(name: &str) -> bool {
    testing::tool(&format!("{name} --version"), "").is_some()
}

/// Runs `tool` on a file with `contents`, and gives what it wrote to `out`.
fn through(tool: &str, arguments: &[&str], name: &str, contents: &[u8]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    let done = Command::new(tool).args(arguments).arg(name).current_dir(&folder).output().unwrap();
    if !done.status.success() {
        return Err(String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into());
    }
    Ok(std::fs::read(folder.path().join("out")).unwrap_or_default())
}

fn assert_means_the_same(kernel: &Kernel, module: &[u8]) {
    let outcomes = Settings::default().samples(4).solve(0).validate_files(kernel.to_string(), module).unwrap();
    assert_eq!(outcomes[0].verdict, Verdict::Ok, "{}\n{kernel}", outcomes[0]);
}

fn assert_spirv_holds(kernel: &Kernel, validates: bool) {
    let module = bytes_of(&write_spirv(kernel).unwrap());
    assert_means_the_same(kernel, &module);
    if validates {
        // Debian 12's validator is older than maximal reconvergence.
        let complaint = through("spirv-val", &["--target-env", "vulkan1.1"], "k.spv", &module).err();
        assert!(complaint.as_ref().is_none_or(|it| it.contains("Invalid execution mode")), "{complaint:?}\n{kernel}");
    }
}

fn assert_glsl_holds(kernel: &Kernel) {
    let glsl = write_glsl(kernel).unwrap();
    match through("glslangValidator", &["-V", "--target-env", "vulkan1.1", "-o", "out"], "k.comp", glsl.as_bytes()) {
        Ok(module) => assert_means_the_same(kernel, &module),
        Err(why) => assert!(why.contains("extension not supported: GL_EXT_maximal_reconvergence"), "{why}\n{glsl}"),
    }
}

#[test]
fn every_shader_is_written_and_means_the_same() {
    let (validates, has_glslang) = (is_installed("spirv-val"), is_installed("glslangValidator"));
    for seed in 0..150 {
        let kernel = Generator::default().family(Family::Shader).blocks(24).kernel(seed);
        assert_spirv_holds(&kernel, validates);
        if has_glslang && seed < 20 {
            assert_glsl_holds(&kernel);
        }
    }
}

#[test]
fn any_reducible_graph_is_refused_or_means_the_same() {
    let (validates, mut written) = (is_installed("spirv-val"), 0);
    for (seed, family) in (0..240).zip([Family::Reducible, Family::Convergent, Family::Mixed].into_iter().cycle()) {
        let kernel = Generator::default().family(family).blocks(10).lanes(8).kernel(seed);
        if write_spirv(&kernel).is_ok() {
            assert_spirv_holds(&kernel, validates);
            written += 1;
        }
    }
    assert!((120..240).contains(&written), "{written}");
}

#[test]
fn every_integer_operation_means_the_same_at_every_kind_of_width() {
    let (validates, has_glslang) = (is_installed("spirv-val"), is_installed("glslangValidator"));
    let opcodes: Vec<Opcode> = Opcode::iter().filter(|it| it.is_pure() && !it.is_float()).collect();
    for width in [1, 8, 24, 32, 48, 64] {
        let mut text = "lanes 8\nglobal out[1024]\ninput in[32] = 5, 0, 0xffffffff, 0x80000000, 0x7fffffff, 129, 1, \
                        0x123456, 0xfffffff0, 7, 0, 0x800080, 33, 0x8000, 0xffff, 64\nentry:\n"
            .to_string();
        text += " at = add lane, 8\n a = load in[lane]\n b = load in[at]\n c = and lane, 1\n high = shl.64 b, 32\n";
        text += " a = or.64 a, high\n high = shl.64 a, 33\n b = xor.64 b, high\n d = and lane, 6\n d = add d, 1\n";
        for (row, &opcode) in opcodes.iter().enumerate() {
            let is_high_product = matches!(opcode, Opcode::Mulhi | Opcode::Mulhiu);
            if opcode == Opcode::PoisonIf || (is_high_product && width > 32) || (opcode.is_division() && width == 1) {
                continue;
            }
            let operands = match opcode {
                Opcode::Select => ["c", "a", "b"],
                _ if opcode.is_division() => ["a", "d", ""],
                _ => ["a", "b", "c"],
            };
            let (name, operands) = (<&str>::from(opcode), operands[..opcode.arity()].join(", "));
            text += &format!(" r{row} = {name}.{width} {operands}\n at = add lane, {}\n", 16 * row);
            text += &format!(" store out[at], r{row}\n at = add at, 8\n high = shr.64 r{row}, 32\n");
            text += " store out[at], high\n";
        }
        let kernel: Kernel = (text + " exit").parse().unwrap();
        assert_spirv_holds(&kernel, validates);
        if has_glslang {
            assert_glsl_holds(&kernel);
        }
    }
}
