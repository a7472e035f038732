//! Known answers, for what compiled arithmetic does not reach or cannot show.

use super::*;
use crate::warp::{ReadRegisters, Sharing};

#[test]
fn scalar_instructions_set_scc_as_the_manual_says() {
    for (code, result, scc) in [
        ("s_add_i32 s4, 0x7fffffff, 1", 0x8000_0000, 1),
        ("s_add_i32 s4, -1, 1", 0, 0),
        ("s_add_u32 s4, -1, 1", 0, 1),
        ("s_sub_i32 s4, 0x80000000, 1", 0x7fff_ffff, 1),
        ("s_sub_u32 s4, 0, 1\n s_subb_u32 s4, -1, -1", 0xffff_ffff, 1),
        ("s_mov_b32 s4, 0x80000000\n s_addk_i32 s4, 0xffff", 0x7fff_ffff, 1),
        ("s_lshl2_add_u32 s4, 0x40000000, 1", 1, 1),
        ("s_max_i32 s4, 3, 3", 3, 1),
        ("s_min_u32 s4, 3, 3", 3, 0),
        ("s_absdiff_i32 s4, 0x80000000, 1", 0x7fff_ffff, 1),
        ("s_bfe_i32 s4, 0xf00, 0x40008", 0xffff_ffff, 1),
        ("s_bfe_u32 s4, -1, 8", 0, 0),
        ("s_cmp_eq_u32 0, 0\n s_flbit_i32 s4, 0xffff3333", 16, 1),
        ("s_movk_i32 s4, 0x8000\n s_cmpk_eq_u32 s4, 0x8000", 0xffff_8000, 0),
    ] {
        let code = format!("{code}\n s_cselect_b32 s5, 1, 0\n v_mov_b32 v1, s4\n v_writelane_b32 v1, s5, 1");
        assert_eq!(results("gfx900", 2, &code), Ok(vec![result, scc]), "{code}");
    }
}

#[test]
fn vector_instructions_honour_their_modifiers() {
    for (processor, code, result) in [
        ("gfx900", "v_sub_u32_e64 v1, 1, v2 clamp", 0),
        ("gfx900", "v_add_u32_e64 v1, v2, v2 clamp", 0xffff_ffff),
        ("gfx1030", "v_add_nc_i32 v1, v2, v2 clamp", 0x8000_0000),
        ("gfx900", "v_add_u16_e32 v1, 1, v2", 0x4322),
        ("gfx1030", "v_add_nc_u16 v1, 1, v2", 0xffff_4322),
        ("gfx1030", "v_add_nc_u16 v1, 1, v2 op_sel:[0,1,1]", 0x8766_ffff),
        ("gfx1100", "v_mov_b16_e32 v1.h, v2.l", 0x4321_ffff),
        ("gfx1100", "v_swap_b16 v1.l, v2.h", 0xffff_8765),
        ("gfx1100", "v_mov_b32 v1, v2\n v_swap_b16 v1.l, v1.h", 0x4321_8765),
        ("gfx900", "v_mov_b32_sdwa v1, sext(v2) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_3", 0xffff_ff87),
        ("gfx900", "v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2", 0xffff_65ff),
        ("gfx900", "v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3", 0xffff_8700),
        ("gfx900", "v_perm_b32 v1, v2, 0, 0x0b0c0d05", 0xff00_ff43),
        ("gfx950", "v_bitop3_b32 v1, v2, 0xff, 0x100 bitop3:0xea", 0x121),
        ("gfx900", "v_add_f32_e64 v1, -|4.0|, 0.5", (-3.5_f32).to_bits()),
        ("gfx900", "v_cvt_i32_f32_e32 v1, 0xdf000000", 0x8000_0000),
        ("gfx900", "v_add_f64 v[4:5], 0x40080000, 1.0\n v_cvt_u32_f64_e32 v1, v[4:5]", 4),
        ("gfx900", "v_pk_add_u16 v1, v2, 1 op_sel:[1,0] op_sel_hi:[0,0]", 0x4322_8766),
        ("gfx900", "v_pk_sub_u16 v1, v2, 0x50005000 clamp", 0x3765_0000),
        (
            "gfx942",
            "v_mov_b32 v4, 1.0\n v_mov_b32 v5, 4.0\n v_pk_mul_f32 v[6:7], v[4:5], 2.0 op_sel_hi:[1,0] neg_hi:[1,0]\n v_mov_b32 v1, v7",
            (-8_f32).to_bits(),
        ),
        ("gfx900", "v_mul_f32_e64 v1, 0x7fc00000, 4.0 clamp", 0),
        ("gfx900", "v_fract_f32 v1, 0x80000001", 0x3f7f_ffff),
        ("gfx1030", "s_denorm_mode 12\n v_add_f32 v1, 1, 1", 0),
        (
            "gfx1030",
            "s_mov_b32 m0, 1\n v_movreld_b32 v0, 5\n v_movrels_b32 v3, v1\n v_add_nc_u32 v1, v1, v3",
            0x8765_4326,
        ),
        ("gfx900", "s_set_gpr_idx_on 1, gpr_idx(SRC0)\n v_mov_b32 v1, v1\n s_set_gpr_idx_off", 0x8765_4321),
        ("gfx1100", "v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2", 0x8765_4321),
        ("gfx900", "ds_write2_b32 v0, v2, v1 offset0:1 offset1:2\n ds_read_i8 v1, v0 offset:7", 0xffff_ff87),
        ("gfx900", "ds_write_b32 v0, v2\n ds_read_u8_d16_hi v1, v0", 0x21_ffff),
    ] {
        let code = format!("v_mov_b32 v1, -1\n v_mov_b32 v2, 0x87654321\n {code}");
        assert_eq!(results(processor, 1, &code), Ok(vec![result.into()]), "{code}");
    }
}

#[test]
fn a_compare_clears_the_bits_of_inactive_lanes_and_scalar_code_runs_with_none() {
    let code = "s_mov_b64 vcc, -1\n s_mov_b64 exec, 6\n v_cmp_ne_u32_e32 vcc, 1, v0
        s_mov_b64 exec, 0\n s_add_i32 s4, vcc_lo, vcc_hi\n s_mov_b32 exec_lo, 7\n v_mov_b32 v1, s4";
    assert_eq!(results("gfx900", 3, code), Ok(vec![4; 3]));
}

#[test]
fn a_wave_of_32_keeps_vcc_hi_apart() {
    let code = "s_mov_b32 vcc_hi, 9\n v_cmp_eq_u32_e32 vcc_lo, 7, v0\n v_mov_b32 v1, vcc_hi
        s_cbranch_vccz .Lend\n v_mov_b32 v1, exec_hi\n .Lend:";
    assert_eq!(results("gfx1030", 2, code), Ok(vec![9; 2]));
}

#[test]
fn whole_wave_spills_keep_the_lanes_that_the_warp_does_not_have() {
    let spill = |mask| {
        let code = format!(
            "v_writelane_b32 v3, 7, 40\n s_or_saveexec_b64 s[4:5], {mask}\n scratch_store_dword off, v3, off offset:12
            scratch_load_dword v4, off, off offset:12\n s_mov_b64 exec, s[4:5]\n v_readlane_b32 s6, v4, 40
            v_mov_b32 v1, s6"
        );
        results("gfx950", 2, &code)
    };
    assert_eq!(spill(-1), Ok(vec![7; 2]));
    assert_eq!(spill(0), Err("uninitialized at line 12".into()));
}

#[test]
fn a_lane_that_was_not_launched_may_not_touch_shared_memory() {
    assert_eq!(
        results("gfx900", 2, "s_mov_b64 exec, 7\n v_mov_b32 v0, 0\n v_mov_b32 v1, 0"),
        Err("fault at line 8".into())
    );
}

#[test]
fn unwritten_bits_matter_only_where_they_reach_a_result() {
    for (code, expected) in [
        ("s_and_b64 s[4:5], s[8:9], 0\n s_or_b64 exec, exec, s[4:5]\n v_mov_b32 v1, 1", Ok(vec![1])),
        ("v_or_b32 v2, 4, v9\n v_lshlrev_b32 v2, 1, v2\n v_and_b32 v2, -9, v2\n v_and_b32 v1, 9, v2", Ok(vec![0])),
        ("v_lshl_or_b32 v2, v9, 3, 4\n v_ffbl_b32 v1, v2", Ok(vec![2])),
        ("v_bitop3_b32 v1, v9, -1, -1 bitop3:0xca", Ok(vec![0xffff_ffff])),
        ("v_alignbit_b32 v2, 5, v9, 16\n v_lshrrev_b32 v1, 16, v2", Ok(vec![5])),
        ("v_or_b32 v2, 4, v9\n v_ffbl_b32 v1, v2", Err("uninitialized at line 7".into())),
        ("s_cbranch_scc1 .Lend\n .Lend:", Err("uninitialized at line 4".into())),
    ] {
        assert_eq!(results("gfx950", 1, code), expected, "{code}");
    }
}

#[test]
fn fork_runs_the_smaller_side_first_and_join_the_other() {
    let code = "s_getreg_b32 s32, hwreg(HW_REG_MODE, 29, 3)\n s_mov_b64 s[34:35], exec\n s_mov_b32 s33, 0
        v_cmp_gt_u32_e32 vcc, 3, v0\n s_cbranch_i_fork vcc, .Lthen
        s_add_i32 s33, s33, 1\n v_add_u32 v1, 10, s33\n s_branch .Ljoin
        .Lthen:\n s_add_i32 s33, s33, 1\n v_add_u32 v1, 20, s33
        .Ljoin:\n s_cbranch_join s32\n s_mov_b64 exec, s[34:35]";
    assert_eq!(results("gfx950", 4, code), Ok(vec![22, 22, 22, 11]));
    assert!(results("gfx950", 4, &code.replace("s33", "s3")).unwrap_err().contains("where FORK keeps its stack"));
    assert!(refusal(&listing("gfx1030", "s_cbranch_join s32")).contains("`s_cbranch_join`"));
}

#[test]
fn a_signalling_nan_wins_a_minimum_only_in_ieee_mode() {
    let (two, quiet) = (2_f32.to_bits().into(), f32::NAN.to_bits().into());
    assert_eq!(results("gfx900", 1, "v_min_f32 v1, 0x7fc00001, 2.0"), Ok(vec![two]));
    assert_eq!(results("gfx900", 1, "v_max_f32 v1, 0x7f800001, 2.0"), Ok(vec![quiet]));
    // The first minimum quiets it, and the second ignores it.
    assert_eq!(results("gfx900", 1, "v_med3_f32 v1, 0x7f800001, 1.0, 2.0"), Ok(vec![two]));
    assert_eq!(results("gfx900", 1, "v_med3_f32 v1, 1.0, 2.0, 0x7f800001"), Ok(vec![quiet]));
    let relaxed = with_setting(&listing("gfx900", "v_max_f32 v1, 0x7f800001, 2.0"), "ieee_mode 0");
    assert_eq!(results_of(&relaxed, 1), Ok(vec![two]));
}

#[test]
fn each_kind_of_access_has_its_own_rule_for_a_misaligned_address() {
    let setup = "v_mov_b32 v2, 0x44332211\n v_mov_b32 v3, 0x88776655\n global_store_dwordx2 v0, v[2:3], s[30:31]
        ds_write_b64 v0, v[2:3]\n ds_write_b64 v0, v[2:3] offset:8\n s_add_u32 s28, s30, 2\n s_mov_b32 s29, s31";
    for (processor, code, expected) in [
        ("gfx900", "s_load_dword s4, s[30:31], 0x6\n v_mov_b32 v1, s4", Ok(0x8877_6655)),
        ("gfx900", "s_load_dword s4, s[28:29], 0x4\n v_mov_b32 v1, s4", Ok(0x8877_6655)),
        ("gfx900", "s_load_dword s4, s[28:29], 0x2", Err("unknown at line 11")),
        ("gfx900", "global_load_dword v1, v0, s[30:31] offset:1", Ok(0x5544_3322)),
        ("gfx900", "global_atomic_add v0, v2, s[30:31] offset:1", Err("fault at line 11")),
        ("gfx1030", "ds_read_b64 v[1:2], v0 offset:4", Ok(0x8877_6655)),
        ("gfx1010", "ds_read_b64 v[1:2], v0 offset:4", Err("unknown at line 11")),
    ] {
        let expected = expected.map(|word| vec![word]).map_err(String::from);
        assert_eq!(results(processor, 1, &format!("{setup}\n {code}")), expected, "{code}");
    }
}

#[test]
fn a_backward_permute_reaches_as_far_as_the_processor_allows() {
    for (processor, lane_read) in [("gfx900", 33), ("gfx1030", 1), ("gfx1100", 1), ("gfx1200", 33)] {
        let code = listing(processor, "v_mov_b32 v2, 132\n ds_bpermute_b32 v1, v2, v0");
        assert_eq!(results_of(&with_setting(&code, "wavefront_size32 0"), 64).unwrap()[0], lane_read, "{processor}");
    }
}

#[test]
fn one_program_runs_under_any_launch() {
    let code = "s_load_dwordx2 s[8:9], s[0:1], 0\n s_load_dword s6, s[0:1], 4\n s_load_dword s7, s[0:1], 12
        s_load_dwordx2 s[30:31], s[2:3], 0\n v_mad_u32_u24 v1, s6, 1, s7";
    let text = with_setting(&listing("gfx900", code), "user_sgpr_dispatch_ptr 1");
    // The block's sizes along x and y, and the threads of four blocks.
    for lanes in [1, 7, 64] {
        assert_eq!(results_of(&text, lanes).unwrap()[0], u64::from(1 << 16 | (5 * lanes)));
    }
}

#[test]
fn only_atomics_without_a_result_commute() {
    for (code, is_order_open) in [("ds_add_u32 v2, v0", false), ("ds_add_rtn_u32 v1, v2, v0", true)] {
        let text = listing("gfx900", &format!("v_mov_b32 v1, 0\n v_mov_b32 v2, 0\n {code}"));
        let program = Loaded::<Execmask>::boxed(program(&text, 4).unwrap());
        let mut warp = program.code().warp(&program.code().interface);
        warp.may_store_undefined = true;
        let read = ReadRegisters::of(program.code().ops.iter(), std::iter::empty());
        warp.sharing = Some(Sharing::new(&warp.data.memory, read));
        run(&mut *program.start(&mut warp), &mut warp, 100, |_, _, _: &dyn Execution, _: &Warp| {});
        assert_eq!(warp.sharing.unwrap().found, is_order_open, "{code}");
    }
}

#[test]
fn lanes_read_the_neighbours_that_the_manual_names() {
    // Lane 5 is off, and 99 is what a lane keeps if it may not write.
    let all = "row_mask:0xf bank_mask:0xf";
    for (processor, code, expected) in [
        ("gfx900", format!("v_mov_b32_dpp v1, v0 quad_perm:[1,0,3,2] {all}"), [1, 99, 7, 17]),
        ("gfx900", format!("v_mov_b32_dpp v1, v0 row_shr:1 {all}"), [99, 3, 99, 99]),
        ("gfx900", format!("v_add_u32_dpp v1, v0, v1 row_shr:1 {all} bound_ctrl:1"), [99, 102, 99, 99]),
        ("gfx900", format!("v_mov_b32_dpp v1, v0 row_ror:2 {all}"), [14, 2, 4, 30]),
        ("gfx900", format!("v_mov_b32_dpp v1, v0 wave_shr:1 {all}"), [99, 3, 99, 15]),
        ("gfx900", "v_mov_b32_dpp v1, v0 row_mirror row_mask:0x1 bank_mask:0x2".into(), [99, 11, 9, 99]),
        ("gfx1030", format!("v_mov_b32_dpp v1, v0 row_xmask:1 {all} fi:1"), [1, 5, 7, 17]),
        ("gfx1030", "v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,0]".into(), [7, 3, 1, 23]),
        ("gfx1030", "v_permlanex16_b32 v1, v0, 0x76543210, -1".into(), [16, 20, 22, 0]),
        ("gfx900", "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,1)".into(), [1, 0, 7, 17]),
        // Right by one in clusters of four, and left by 17.
        ("gfx1030", "ds_swizzle_b32 v1, v0 offset:0xc43c".into(), [3, 7, 0, 19]),
        ("gfx1030", "ds_swizzle_b32 v1, v0 offset:0xc220".into(), [17, 21, 23, 1]),
        ("gfx1030", "s_cmp_eq_u32 0, 0\n v_add_nc_u32 v1, src_scc, v0".into(), [1, 5, 7, 17]),
        ("gfx900", "ds_swizzle_b32 v1, v0 offset:swizzle(BITMASK_PERM,\"i0p1p\")".into(), [18, 22, 22, 2]),
    ] {
        let code = format!("v_mov_b32 v1, 99\n s_xor_b32 exec_lo, exec_lo, 32\n {code}");
        let lanes = results(processor, 32, &code).unwrap();
        assert_eq!([0, 4, 6, 16].map(|lane| lanes[lane]), expected, "{code}");
    }
}

#[test]
fn a_counting_atomic_serves_every_lane() {
    let code = "v_mov_b32 v2, 0\n v_mov_b32 v3, 2\n ds_write_b32 v2, v2\n ds_inc_rtn_u32 v1, v2, v3";
    assert_eq!(results("gfx900", 5, code), Ok(vec![0, 1, 2, 0, 1]));
    assert_eq!(results("gfx900", 5, &code.replace("inc", "dec")), Ok(vec![0, 2, 1, 0, 2]));
}

#[test]
fn an_approximation_that_nothing_corrects_is_not_exact() {
    let third = (1.0_f32 / 3.0).to_bits().into();
    assert_eq!(results("gfx900", 1, "v_rcp_f32 v1, 0x40400000"), Ok(vec![third ^ 1]));
    assert_eq!(results("gfx900", 1, "v_rcp_f32 v1, 0x40400000\n v_fma_f32 v1, v1, 1.0, 0"), Ok(vec![third]));
}
