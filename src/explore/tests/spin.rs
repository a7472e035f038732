//! SPIN's verdict on the Promela form of a kernel.

use std::process::Command;

use strum::IntoEnumIterator;

use super::reductions::sync_kernel;
use super::*;
use crate::format::promela;
use crate::kernel::Opcode;
use crate::warp::Value;
use crate::warp::scalar::evaluate;

fn has_spin() -> bool {
    crate::testing::tool("spin -V", "").is_some()
}

/// `ok`, `deadlock` or `assertion`, by the command at the top of the Promela file.
fn spins_verdict(kernel: &Kernel) -> &'static str {
    let (folder, text) = (tempfile::tempdir().unwrap(), promela::write(kernel).unwrap());
    std::fs::write(folder.path().join("FILE"), &text).unwrap();
    // Optimizing takes far longer than these searches do.
    let command = text.lines().next().unwrap().trim_matches(['/', '*']).replace("-O2", "-O0") + " -w20";
    let output = Command::new("sh").args(["-c", &command]).current_dir(&folder).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    match () {
        () if report.contains("errors: 0") && !report.contains("too small") && !report.contains("not completed") => {
            "ok"
        }
        () if report.contains("pan:1: acceptance cycle") => "deadlock",
        () if report.contains("pan:1: assertion violated") => "assertion",
        () => panic!("{report}{}\n{text}", String::from_utf8_lossy(&output.stderr)),
    }
}

#[test]
fn spin_agrees_on_sync_kernels() {
    let mut verdicts = [0, 0];
    for kernel in (0..if has_spin() { 8 } else { 0 }).map(sync_kernel) {
        let hangs = can_hang(&kernel, &Settings::default());
        assert_eq!(spins_verdict(&kernel), if hangs { "deadlock" } else { "ok" }, "{kernel}");
        verdicts[usize::from(hangs)] += 1;
    }
    assert!(verdicts == [0, 0] || !verdicts.contains(&0), "{verdicts:?}");
}

#[test]
fn spin_sees_a_lost_update_and_a_sync_that_nobody_completes() {
    let racy = "lanes 2\nglobal n[1] = -5\nensure n[0] == -3\n a: x = load n[0]\n x = add x, 1\n store n[0], x\n exit";
    let stuck = "lanes 3\n a: switch lane, d, 0: b, 1: c\n b: syncwarp 7\n exit\n c: syncwarp 3\n exit\n d: exit";
    for (text, verdict) in [(racy, "assertion"), (stuck, "deadlock")].into_iter().filter(|_| has_spin()) {
        assert_eq!(spins_verdict(&text.parse().unwrap()), verdict);
    }
}

#[test]
fn each_operation_means_the_same_in_promela() {
    let values = [0, 1, 7, 33, 0x7fff_ffff, 0x8000_0000, 0xffff_fffe, 0xffff_ffff_u64];
    let pairs: Vec<[u64; 3]> = values.iter().flat_map(|&a| values.map(|b| [a, b, (a ^ b >> 1) & 1])).collect();
    let list =
        |values: &mut dyn Iterator<Item = u64>| values.map(|value| value.to_string()).collect::<Vec<_>>().join(", ");
    let (mut memory, mut code, mut opcodes) = (String::new(), String::new(), 0);
    for opcode in Opcode::iter().filter(|opcode| opcode.is_pure()) {
        let name: &str = opcode.into();
        let op = format!("r = {name} {}", ["a", "b", "c"][..opcode.arity()].join(", "));
        if !format!("e: {op}\n exit").parse().is_ok_and(|kernel| promela::write(&kernel).is_ok()) {
            continue;
        }
        let legal: Vec<_> = pairs
            .iter()
            .filter_map(|&args| Some((args, evaluate(opcode, 32, args.map(Value::of)).ok()?.bits)))
            .collect();
        let mut table = legal.iter().flat_map(|&([a, b, c], result)| [a, b, c, result]);
        memory += &format!("constant {name}[{}] = {}\n", 4 * legal.len(), list(&mut table));
        let loads: String =
            ["a", "b", "c", "want"].map(|to| format!("{to} = load {name}[i]\n i = add i, 1\n")).concat();
        code += &format!(
            "i = mov 0\n jump {name}\n{name}: {loads}{op}\n r = ne r, want\n wrong = or wrong, r\n r = ltu i, {}\n branch r, {name}, {name}_done\n{name}_done:\n",
            4 * legal.len()
        );
        opcodes += 1;
    }
    assert_eq!(opcodes, 30);
    let kernel = format!("lanes 1\nglobal out[1]\n{memory}ensure out[0] == 0\nentry: {code}store out[0], wrong\n exit");
    assert!(!has_spin() || spins_verdict(&kernel.parse().unwrap()) == "ok");
}
