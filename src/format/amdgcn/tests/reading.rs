use proptest::prelude::*;

use super::*;
use crate::kernel::Kernel;
use crate::testing::seeded;

#[test]
fn what_the_tables_lack_is_named_where_it_runs_and_costs_nothing_elsewhere() {
    for (code, what) in [
        ("v_cubeid_f32 v1, v0, v0, v0", "the instruction `v_cubeid_f32`"),
        ("v_add_co_u32_dpp v1, vcc, v0, v0 row_shr:1", "DPP on `v_add_co_u32`"),
        ("v_mov_b32 v1, v0 row_shr:1", "the modifier `row_shr` of `v_mov_b32`"),
        ("v_mul_f32_e64 v1, v0, v0 mul:2", "the modifier `mul` of `v_mul_f32`"),
        ("s_branch elsewhere", "a branch out of the function, to `elsewhere`,"),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s30", "the instruction `s_setreg_b32`"),
        ("ds_read_b32 v1, v0 gds", "the modifier `gds` of `ds_read_b32`"),
        ("v_add_u32 v1, vcc, v0, v0", "the instruction `v_add_u32` with 4 operands"),
        ("s_mov_b32 s4, v0", "the operand `v0`"),
        ("v_mov_b32 s4, v0", "the operand `s4`"),
        ("s_mov_b64 s[4:5], s4", "the operand `s4`"),
        ("s_mov_b32 s4, ttmp1", "the operand `ttmp1`"),
        ("buffer_load_dword v1, off, s[8:11], 0", "`buffer_load_dword` on a buffer other than scratch memory"),
        (".long 0xbf810000", "the instruction `.long`"),
    ] {
        assert_eq!(refusal(&listing("gfx900", code)), format!("line 4: {what} is not supported"));
        let skipped = format!("s_branch .Lpast\n {code}\n .Lpast:\n v_mov_b32 v1, 7");
        assert_eq!(results("gfx900", 1, &skipped), Ok(vec![7]));
    }
}

#[test]
fn an_unknown_instruction_counts_even_when_no_lane_is_on() {
    let code = "s_mov_b64 exec, 0\n s_dcache_discard s[4:5], 0\n s_mov_b64 exec, 1\n v_mov_b32 v1, 7";
    assert_eq!(results("gfx900", 1, code), Err("unknown at line 5".into()));
}

#[test]
fn a_long_branch_jumps_and_spoils_its_registers() {
    let code = "s_mov_b32 s4, 7\n s_mov_b32 s6, 7\n s_getpc_b64 s[4:5]\n.Lpc:
        s_add_u32 s4, s4, (.Lfar-.Lpc)&4294967295\n s_addc_u32 s5, s5, (.Lfar-.Lpc)>>32\n s_setpc_b64 s[4:5]
        s_mov_b32 s6, 8\n.Lfar:\n v_mov_b32 v1, s6";
    assert_eq!(results("gfx900", 1, code), Ok(vec![7]));
    assert!(results("gfx900", 1, &code.replace("v1, s6", "v1, s4")).unwrap_err().starts_with("uninitialized"));
    for (right, wrong) in [("setpc_b64 s[4:5]", "setpc_b64 s[6:7]"), ("far-.Lpc)>>", "far-k)>>"), ("addc", "add")] {
        assert!(refusal(&listing("gfx900", &code.replace(right, wrong))).contains("not supported"), "{wrong}");
    }
    let inside = code.replace("v_mov_b32 v1, s6", "s_branch .Lpc");
    assert!(refusal(&listing("gfx900", &inside)).contains("not supported"));
}

#[test]
fn a_launch_that_is_not_modelled_is_refused() {
    let too_wide = Listing::parse(&listing("gfx1030", "")).unwrap().decode(0, Some(&Interface::new("k", 33)));
    assert_eq!(too_wide.unwrap_err().0, "33 lanes do not fit one wave of 32");
    assert_eq!(results("gfx803", 1, ""), Err("the processor `gfx803` is not of gfx9 to gfx12.0".into()));
    let flushing = listing("gfx900", "v_add_f32 v1, v0, v0").replace("mode_32 3", "mode_32 1");
    assert!(refusal(&flushing).contains("denormal mode"));
    let source: Kernel = "global a[1]\nglobal b[1]\nentry: exit".parse().unwrap();
    let listing = listing("gfx900", "");
    assert!(Listing::parse(&listing).unwrap().decode(0, Some(&source.interface)).unwrap_err().0.contains("parameters"));
}

#[test]
fn a_listing_that_is_cut_short_is_an_error_with_a_line() {
    let whole = listing("gfx900", "");
    for (end, error) in [
        (".amdhsa_kernel", "7:1: the listing has no `.amdhsa_kernel`, and no function that is exported"),
        (".end_amdhsa_kernel", "8:1: `.end_amdhsa_kernel` is missing"),
        (".amdgpu_metadata", "8:1: the kernel `k` has no entry in `.amdgpu_metadata`"),
    ] {
        assert_eq!(program(&whole[..whole.find(end).unwrap()], 1).unwrap_err(), error);
    }
}

#[test]
fn line_ends_a_byte_order_mark_and_comments_do_not_matter() {
    let plain = listing("gfx900", "v_mov_b32 v1, 3");
    let dressed = format!("\u{feff}{}", plain.replace(", ", ",\t").replace('\n', " ; größer\r\n"));
    assert_eq!(program(&dressed, 2).unwrap(), program(&plain, 2).unwrap());
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_mangled_listing_never_panics(edits in prop::collection::vec(any::<(usize, usize, u8)>(), 1..4)) {
        let code = "v_cmp_gt_u32_e64 s[4:5], 3, v0\n s_and_saveexec_b64 s[6:7], s[4:5]\n s_cbranch_execz .Lend
            v_mov_b32_sdwa v1, sext(v0) dst_sel:BYTE_1 src0_sel:WORD_0\n ds_write2_b32 v0, v0, v1 offset1:2
            v_mad_u64_u32 v[2:3], null, v0, -|v1|, 0\n global_atomic_cmpswap v1, v0, v[2:3], s[30:31] glc
            v_dual_mov_b32 v2, 1.0 :: v_dual_mov_b32 v1, v2\n s_load_dwordx2 s[8:9], s[0:1], 0\n v_readlane_b32 s8, v1, 63
            .Lend:\n s_or_b64 exec, exec, s[6:7]";
        let text = listing("gfx900", code);
        let odd = ["null", "18446744073709551615", "v[255:255]", "exec_hi", "é", "off", "-1", "s[104:105]", "(", "\n", ""];
        let mut words: Vec<String> = text.split(' ').map(String::from).collect();
        for (at, from, how) in edits {
            let (at, other) = (at % words.len(), words[from % words.len()].clone());
            let end: String = words[at].matches([',', '\n']).collect();
            words[at] = match how % 3 {
                0 => other,
                1 => format!("{}{end}", odd[from % odd.len()]),
                _ => words[at].chars().take(from % 8).collect(),
            };
        }
        if let Ok(program) = program(&words.join(" "), 4) {
            execute(program);
        }
    }
}
