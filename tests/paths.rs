//! `--all-paths` and its reductions, on programs that no lowering of ours would write.

use crate::support::{check, lowered, read, says, validate};

/// Its own input never leaves `a` for `t`, so only a proof sees what is there.
fn kernel(head: &str, end_of_a: &str) -> String {
    format!("kernel k\nlanes 3\nglobal g[lanes]\n{head}\n{end_of_a}\n t: x = mov 1\n y = mov 2\n jump e\n e: exit")
}

#[track_caller]
fn with_edit(program: &str, from: &str, to: &str) -> String {
    assert!(program.contains(from), "{program}");
    program.replacen(from, to, 1)
}

const PROVE: &str = "--all-paths --samples 0 --solve 0";

/// A reduction that merges too much or too little shows here.
#[test]
fn the_states_of_a_proof_are_counted() {
    let kernel = read("corpora/kernels/irreducible.simt").replace("expect", "#");
    let counts = |machine| {
        ["", "--without symmetry", "--no-reductions", "--all-schedules"].map(|options| {
            let result = check(&kernel, &format!("--machine {machine} {PROVE} {options}"));
            says(&result, "ok", &["proved"]);
            result["search"]["states"].as_u64().unwrap()
        })
    };
    let machines = ["stack", "hanoi", "predicated", "execmask", "tokens", "forkjoin", "frontier", "barriers"];
    assert_eq!(
        machines.map(counts),
        [
            [64, 269, 269, 98],
            [68, 317, 317, 129],
            [23, 71, 886, 25],
            [23, 71, 1237, 25],
            [269, 269, 269, 429],
            [48, 182, 244, 50],
            [19, 53, 53, 21],
            [68, 317, 317, 129]
        ]
    );
}

#[test]
fn symmetry_does_not_hide_a_fault_of_one_lane() {
    let kernel = kernel("", "a: c = load g[lane]\n branch c, t, e");
    for lane in 0..3 {
        let mask = 1 << lane;
        for (machine, fault) in [
            ("stack", format!("p9 = eq lane, {lane}\n @p9 EXIT")),
            ("stack", format!("s9 = mov.64 {mask}\n @s9.lane EXIT")),
            ("hanoi", format!("s9 = mov.64 {mask}\n @s9.lane EXIT")),
            ("execmask", format!("s_andn2_b64 exec, exec, {mask}")),
            ("execmask", format!("s_mov_b64 s90, {mask}\n s_andn2_b64 exec, exec, s90")),
            ("execmask", format!("exec = andn.64 exec, {mask}")),
            ("forkjoin", format!("s_andn2_b64 exec, exec, {mask}")),
        ] {
            let program = with_edit(&lowered(&kernel, machine), "x = mov 1\n", &format!("x = mov 1\n {fault}\n"));
            assert_ne!(validate(&kernel, &program, PROVE)["verdict"], "ok", "{program}");
        }
    }
}

#[test]
fn a_side_that_a_literal_or_a_width_rules_out_is_not_followed() {
    for (end_of_a, is_feasible) in [
        ("a: branch 0, t, e", false),
        ("a: branch 1, e, t", false),
        ("a: switch 0x102, t, 0x102: e, 2: t", false),
        ("a: switch.8 0x102, t, 1: t, 2: e", false),
        ("a: c = load.8 g[lane]\n switch c, e, 256: t", false),
        ("a: c = load.8 g[lane]\n switch c, e, 255: t", true),
        ("a: c = load g[lane]\n switch c, e, 1: e, 1: t", false),
        ("a: c = load g[lane]\n switch c, e, 1: e, 2: t", true),
        ("a: c = load g[lane]\n switch c, t, 0: e", true),
    ] {
        let kernel = kernel("", end_of_a);
        for machine in ["stack", "execmask"] {
            let program = lowered(&kernel, machine);
            says(&validate(&kernel, &program, PROVE), "ok", &["proved"]);
            let result = validate(&kernel, &program.replace("y = mov 2", "y = mov 3"), PROVE);
            says(&result, if is_feasible { "mismatch" } else { "ok" }, &[]);
        }
    }
}

#[test]
fn each_operation_is_followed_across_instructions() {
    let kernel = kernel("", "a: c = load g[lane]\n branch c, t, e");
    let program = lowered(&kernel, "stack");
    let with = |first: &str| validate(&kernel, &with_edit(&program, "x = mov 1\n", first), PROVE);
    says(&with("BRA one\n one: x = mov 1\n BRA two\n two:\n"), "ok", &["proved"]);
    says(&with("BRA one\n one: x = mov 1\n BRA two\n two: x = mov 1\n"), "mismatch", &["`y = mov 2`"]);
    says(&with("x = mov 1\n .branch a, c\n"), "mismatch", &["`y = mov 2`"]);
    says(&with("x = mov 1\n .block e\n"), "mismatch", &["enters `e`"]);
}

#[test]
fn lanes_part_only_where_a_condition_lets_them() {
    for (head, condition, verdict) in [
        ("arg n = 0", "c = mov n", "ok"),
        ("arg n[lanes] = 0, 0, 0", "c = mov n", "mismatch"),
        ("arg n = 0", "c = mov n\n c = add c, n", "unknown"),
        ("arg n = 0", "c = add c, n", "unknown"),
    ] {
        let kernel = kernel(head, &format!("a: {condition}\n branch c, t, e"));
        // One scalar branch takes the whole wave.
        let program = format!(
            "machine execmask\nkernel k\nlanes 3\nglobal g[lanes]\n{head}\n c = mov 0\n .block a\n {condition}\n .branch a, c
             vcc = ballot c\n s_cbranch_vccz e\n .block t\n x = mov 1\n y = mov 2\n e: .block e\n .exit\n s_endpgm"
        );
        says(&validate(&kernel, &program, PROVE), verdict, &[]);
    }
}

#[test]
fn buffers_pair_only_if_space_and_size_agree() {
    let kernel = kernel("shared s[4]\nshared u[4]", "a: c = load g[lane]\n branch c, s, e\n s: store s[3], 1\n jump t");
    let program = lowered(&kernel, "stack");
    says(&validate(&kernel, &program, PROVE), "ok", &["proved"]);
    for (from, to) in [("shared s[4]", "shared s[2]"), ("shared s[4]", "private s[4]"), ("store s[3]", "store u[3]")] {
        assert_ne!(validate(&kernel, &with_edit(&program, from, to), PROVE)["verdict"], "ok", "{to}");
    }
}

#[test]
fn symmetry_is_off_wherever_a_program_can_tell_lanes_apart() {
    let kernel = kernel("", "a: c = load g[lane]\n branch c, b, e\n b: branch c, t, e");
    for (machine, added, is_symmetric) in [
        ("execmask", "s90 = and.64 exec, exec", true),
        ("execmask", "s90 = and.64 exec, 2", false),
        ("execmask", "s90 = add.64 exec, exec", false),
        ("execmask", "s90 = and.2 exec, exec", false),
        ("execmask", "s_mov_b64 s90, 2", false),
        ("execmask", "s_and_b64 s90, exec, 2", false),
        ("execmask", "added = mov exec", false),
        ("hanoi", "added = mov 1", true),
        ("hanoi", "BSSY B7, here\n BMOV added, B7\n BMOV B7, added\n BSYNC B7\n here:", false),
    ] {
        let program = with_edit(&lowered(&kernel, machine), "x = mov 1\n", &format!("x = mov 1\n {added}\n"));
        let [on, off] = ["", "--without symmetry"].map(|options| {
            let result = validate(&kernel, &program, &format!("{PROVE} {options}"));
            says(&result, "ok", &["proved"]);
            result["search"]["states"].as_u64().unwrap()
        });
        assert_eq!(on < off, is_symmetric, "{added}: {on} and {off}");
    }
}

#[test]
fn added_code_that_picks_a_value_or_may_trap_is_unknown() {
    let kernel = kernel("", "a: c = load g[lane]\n branch c, t, e");
    for (added, verdict) in
        [("added = freeze 1", "ok"), ("added = freeze ?undef", "unknown"), ("added = divu 1, 0", "unknown")]
    {
        let program = with_edit(&lowered(&kernel, "stack"), "x = mov 1\n", &format!("x = mov 1\n {added}\n"));
        says(&validate(&kernel, &program, PROVE), verdict, &[]);
    }
}
