	.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
	.amdhsa_code_object_version 6
	.text
	.globl	walk                            ; -- Begin function walk
	.p2align	8
	.type	walk,@function
walk:                                   ; @walk
	s_mov_b64 s[2:3], s[4:5]
	s_load_dwordx2 s[0:1], s[2:3], 0x0
	s_load_dwordx2 s[6:7], s[2:3], 0x8
	s_load_dwordx2 s[4:5], s[2:3], 0x10
	s_nop 0
	s_load_dword s2, s[2:3], 0x18
	s_waitcnt lgkmcnt(0)
	v_writelane_b32 v6, s6, 0
	s_nop 1
	v_writelane_b32 v6, s7, 1
	v_writelane_b32 v6, s4, 2
	s_nop 1
	v_writelane_b32 v6, s5, 3
	v_writelane_b32 v6, s2, 4
	s_mov_b32 s2, 0x3ff
	v_and_b32_e64 v0, v0, s2
	v_mov_b32_e32 v1, v0
	v_accvgpr_write_b32 a0, v1              ;  Reload Reuse
	s_mov_b32 s2, 2
	v_lshlrev_b32_e64 v0, s2, v0
	global_load_dword v1, v0, s[0:1]
	s_waitcnt vmcnt(0)
	ds_write_b32 v0, v1
	s_mov_b32 s0, 0
	s_mov_b64 s[0:1], 0
	v_mov_b32_e32 v0, 0
	v_writelane_b32 v6, s0, 5
	s_nop 1
	v_writelane_b32 v6, s1, 6
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_write_b32 a1, v6              ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_accvgpr_write_b32 a2, v1              ;  Reload Reuse
	v_accvgpr_write_b32 a3, v0              ;  Reload Reuse
.LBB0_1:                                ; %test
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s2, v6, 7
	v_readlane_b32 s3, v6, 8
	v_readlane_b32 s4, v6, 9
	v_readlane_b32 s5, v6, 10
	v_readlane_b32 s0, v6, 11
	v_readlane_b32 s1, v6, 12
	v_readlane_b32 s6, v6, 5
	v_readlane_b32 s7, v6, 6
	v_accvgpr_read_b32 v0, a2               ;  Reload Reuse
	v_accvgpr_read_b32 v1, a3               ;  Reload Reuse
	v_accvgpr_write_b32 a4, v1              ;  Reload Reuse
	v_accvgpr_write_b32 a5, v0              ;  Reload Reuse
	v_writelane_b32 v6, s6, 13
	s_nop 1
	v_writelane_b32 v6, s7, 14
	v_writelane_b32 v6, s2, 15
	s_nop 1
	v_writelane_b32 v6, s3, 16
	s_mov_b32 s2, 1
	v_and_b32_e64 v1, v0, s2
	v_mov_b32_e32 v2, v1
	v_accvgpr_write_b32 a6, v2              ;  Reload Reuse
	s_mov_b32 s6, 0
	s_mov_b32 s3, 2
	v_mov_b32_e32 v2, s6
	v_lshl_or_b32 v1, v1, s3, v2
	scratch_store_dword v1, v0, off
	v_cmp_gt_u32_e64 s[2:3], v0, s2
	s_mov_b64 s[6:7], -1
	s_or_b64 s[0:1], s[0:1], exec
	v_writelane_b32 v6, s0, 17
	s_nop 1
	v_writelane_b32 v6, s1, 18
	s_or_b64 s[4:5], s[4:5], exec
	v_writelane_b32 v6, s4, 19
	s_nop 1
	v_writelane_b32 v6, s5, 20
	v_writelane_b32 v6, s4, 21
	s_nop 1
	v_writelane_b32 v6, s5, 22
	v_writelane_b32 v6, s0, 23
	s_nop 1
	v_writelane_b32 v6, s1, 24
	s_mov_b64 s[0:1], exec
	v_writelane_b32 v6, s0, 25
	s_nop 1
	v_writelane_b32 v6, s1, 26
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_write_b32 a1, v6              ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	s_and_b64 s[0:1], s[0:1], s[2:3]
	s_mov_b64 exec, s[0:1]
	s_cbranch_execz .LBB0_5
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s2, v6, 19
	v_readlane_b32 s3, v6, 20
	v_readlane_b32 s0, v6, 17
	v_readlane_b32 s1, v6, 18
	v_readlane_b32 s4, v6, 4
	v_accvgpr_read_b32 v0, a4               ;  Reload Reuse
	v_accvgpr_read_b32 v3, a6               ;  Reload Reuse
	v_accvgpr_read_b32 v2, a5               ;  Reload Reuse
	s_mov_b32 s5, 1
	v_lshrrev_b32_e64 v1, s5, v2
	s_mov_b32 s6, 3
	v_mad_u64_u32 v[4:5], s[6:7], v2, s6, 1
	v_mov_b32_e32 v2, v4
	s_mov_b32 s6, 0
	v_cmp_ne_u32_e64 s[6:7], v3, s6
	s_nop 1
	v_cndmask_b32_e64 v1, v1, v2, s[6:7]
	v_add_u32_e64 v0, v0, s5
	s_mov_b32 s5, 15
	s_and_b32 s4, s4, s5
	s_mov_b64 s[6:7], 0
	v_cmp_lt_u32_e64 s[4:5], s4, v0
	s_andn2_b64 s[0:1], s[0:1], exec
	s_andn2_b64 s[2:3], s[2:3], exec
	s_and_b64 s[4:5], s[4:5], exec
	s_or_b64 s[2:3], s[2:3], s[4:5]
	v_writelane_b32 v6, s2, 21
	s_nop 1
	v_writelane_b32 v6, s3, 22
	v_writelane_b32 v6, s0, 23
	s_nop 1
	v_writelane_b32 v6, s1, 24
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_write_b32 a1, v6              ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_accvgpr_write_b32 a7, v1              ;  Reload Reuse
	v_accvgpr_write_b32 a8, v0              ;  Reload Reuse
	s_branch .LBB0_5
.LBB0_3:                                ; %give_up
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s2, v6, 2
	v_readlane_b32 s3, v6, 3
	v_accvgpr_read_b32 v0, a9               ;  Reload Reuse
	v_accvgpr_read_b32 v1, a10              ;  Reload Reuse
	v_accvgpr_read_b32 v2, a0               ;  Reload Reuse
	v_mov_b32_e32 v4, 0
	v_mov_b32_e32 v3, v4
	s_mov_b32 s0, 2
	v_mov_b64_e32 v[4:5], s[2:3]
	v_lshl_add_u64 v[2:3], v[2:3], s0, v[4:5]
	buffer_wbl2 sc0 sc1
	s_waitcnt vmcnt(0) lgkmcnt(0)
	global_atomic_add v[2:3], v1, off sc1
	s_waitcnt vmcnt(0)
	buffer_inv sc0 sc1
	v_accvgpr_write_b32 a11, v0             ;  Reload Reuse
.LBB0_4:                                ; %finish
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s0, v6, 27
	v_readlane_b32 s1, v6, 28
	s_or_b64 exec, exec, s[0:1]
	v_readlane_b32 s2, v6, 0
	v_readlane_b32 s3, v6, 1
	v_accvgpr_read_b32 v3, a12              ;  Reload Reuse
	v_accvgpr_read_b32 v4, a0               ;  Reload Reuse
	v_accvgpr_read_b32 v2, a11              ;  Reload Reuse
	v_mov_b32_e32 v5, 0
	v_mov_b32_e32 v0, v4
	v_mov_b32_e32 v1, v5
	s_mov_b32 s0, 2
	v_lshlrev_b32_e64 v4, s0, v4
	ds_read_b32 v4, v4
	s_mov_b32 s1, 0
	v_lshl_add_u32 v3, v3, 2, s1
	scratch_load_dword v3, v3, off sc0 sc1
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_add_u32_e64 v2, v2, v4
	v_xor_b32_e64 v2, v2, v3
	v_mov_b64_e32 v[4:5], s[2:3]
	v_lshl_add_u64 v[0:1], v[0:1], s0, v[4:5]
	global_store_dword v[0:1], v2, off
	s_endpgm
.LBB0_5:                                ; %Flow
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s0, v6, 25
	v_readlane_b32 s1, v6, 26
	s_or_b64 exec, exec, s[0:1]
	v_readlane_b32 s6, v6, 15
	v_readlane_b32 s7, v6, 16
	v_readlane_b32 s8, v6, 13
	v_readlane_b32 s9, v6, 14
	v_readlane_b32 s4, v6, 21
	v_readlane_b32 s5, v6, 22
	v_readlane_b32 s2, v6, 23
	v_readlane_b32 s3, v6, 24
	v_accvgpr_read_b32 v0, a6               ;  Reload Reuse
	v_accvgpr_read_b32 v1, a4               ;  Reload Reuse
	v_accvgpr_read_b32 v3, a7               ;  Reload Reuse
	v_accvgpr_read_b32 v2, a8               ;  Reload Reuse
	s_mov_b64 s[0:1], s[4:5]
	s_and_b64 s[0:1], exec, s[0:1]
	s_or_b64 s[0:1], s[0:1], s[8:9]
	v_mov_b32_e32 v4, v3
	s_andn2_b64 s[6:7], s[6:7], exec
	s_and_b64 s[8:9], s[2:3], exec
	s_or_b64 s[6:7], s[6:7], s[8:9]
	v_writelane_b32 v6, s6, 29
	s_nop 1
	v_writelane_b32 v6, s7, 30
	v_writelane_b32 v6, s6, 7
	s_nop 1
	v_writelane_b32 v6, s7, 8
	v_writelane_b32 v6, s4, 9
	s_nop 1
	v_writelane_b32 v6, s5, 10
	v_writelane_b32 v6, s2, 11
	s_nop 1
	v_writelane_b32 v6, s3, 12
	s_mov_b64 s[2:3], s[0:1]
	v_writelane_b32 v6, s2, 5
	s_nop 1
	v_writelane_b32 v6, s3, 6
	v_accvgpr_write_b32 a2, v4              ;  Reload Reuse
	v_mov_b32_e32 v4, v2
	v_accvgpr_write_b32 a3, v4              ;  Reload Reuse
	v_accvgpr_write_b32 a13, v3             ;  Reload Reuse
	v_accvgpr_write_b32 a14, v2             ;  Reload Reuse
	s_mov_b64 s[2:3], s[0:1]
	v_writelane_b32 v6, s2, 31
	s_nop 1
	v_writelane_b32 v6, s3, 32
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_write_b32 a1, v6              ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_accvgpr_write_b32 a15, v1             ;  Reload Reuse
	v_accvgpr_write_b32 a16, v0             ;  Reload Reuse
	s_andn2_b64 exec, exec, s[0:1]
	s_cbranch_execnz .LBB0_1
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s0, v6, 31
	v_readlane_b32 s1, v6, 32
	s_or_b64 exec, exec, s[0:1]
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_read_b32 v6, a1               ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	v_readlane_b32 s0, v6, 29
	v_readlane_b32 s1, v6, 30
	v_accvgpr_read_b32 v1, a13              ;  Reload Reuse
	v_accvgpr_read_b32 v2, a14              ;  Reload Reuse
	v_accvgpr_read_b32 v0, a15              ;  Reload Reuse
	v_accvgpr_read_b32 v3, a16              ;  Reload Reuse
	v_accvgpr_write_b32 a12, v3             ;  Reload Reuse
	v_accvgpr_write_b32 a9, v2              ;  Reload Reuse
	v_accvgpr_write_b32 a10, v1             ;  Reload Reuse
	s_mov_b64 s[2:3], -1
	s_xor_b64 s[0:1], s[0:1], s[2:3]
	v_accvgpr_write_b32 a11, v0             ;  Reload Reuse
	s_mov_b64 s[2:3], exec
	s_and_b64 s[0:1], s[2:3], s[0:1]
	s_xor_b64 s[2:3], s[0:1], s[2:3]
	v_writelane_b32 v6, s2, 27
	s_nop 1
	v_writelane_b32 v6, s3, 28
	s_or_saveexec_b64 s[10:11], -1
	v_accvgpr_write_b32 a1, v6              ;  Reload Reuse
	s_mov_b64 exec, s[10:11]
	s_mov_b64 exec, s[0:1]
	s_cbranch_execz .LBB0_4
	s_branch .LBB0_3
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel walk
		.amdhsa_group_segment_fixed_size 20
		.amdhsa_private_segment_fixed_size 16
		.amdhsa_kernarg_size 288
		.amdhsa_user_sgpr_count 8
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 25
		.amdhsa_next_free_sgpr 12
		.amdhsa_accum_offset 8
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	walk, .Lfunc_end0-walk
	.section	.AMDGPU.csdata,"",@progbits
	.text
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.text
	.section	".note.GNU-stack","",@progbits
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     17
    .args:
      - .address_space:  global
        .name:           start
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .name:           out
        .offset:         8
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .name:           total
        .offset:         16
        .size:           8
        .value_kind:     global_buffer
      - .name:           most
        .offset:         24
        .size:           4
        .value_kind:     by_value
      - .offset:         32
        .size:           4
        .value_kind:     hidden_block_count_x
      - .offset:         36
        .size:           4
        .value_kind:     hidden_block_count_y
      - .offset:         40
        .size:           4
        .value_kind:     hidden_block_count_z
      - .offset:         44
        .size:           2
        .value_kind:     hidden_group_size_x
      - .offset:         46
        .size:           2
        .value_kind:     hidden_group_size_y
      - .offset:         48
        .size:           2
        .value_kind:     hidden_group_size_z
      - .offset:         50
        .size:           2
        .value_kind:     hidden_remainder_x
      - .offset:         52
        .size:           2
        .value_kind:     hidden_remainder_y
      - .offset:         54
        .size:           2
        .value_kind:     hidden_remainder_z
      - .offset:         72
        .size:           8
        .value_kind:     hidden_global_offset_x
      - .offset:         80
        .size:           8
        .value_kind:     hidden_global_offset_y
      - .offset:         88
        .size:           8
        .value_kind:     hidden_global_offset_z
      - .offset:         96
        .size:           2
        .value_kind:     hidden_grid_dims
      - .offset:         112
        .size:           8
        .value_kind:     hidden_hostcall_buffer
      - .offset:         120
        .size:           8
        .value_kind:     hidden_multigrid_sync_arg
      - .offset:         128
        .size:           8
        .value_kind:     hidden_heap_v1
      - .offset:         136
        .size:           8
        .value_kind:     hidden_default_queue
      - .offset:         144
        .size:           8
        .value_kind:     hidden_completion_action
      - .offset:         232
        .size:           8
        .value_kind:     hidden_queue_ptr
    .group_segment_fixed_size: 20
    .kernarg_segment_align: 8
    .kernarg_segment_size: 288
    .max_flat_workgroup_size: 1024
    .name:           walk
    .private_segment_fixed_size: 16
    .sgpr_count:     18
    .sgpr_spill_count: 39
    .symbol:         walk.kd
    .uses_dynamic_stack: false
    .vgpr_count:     25
    .vgpr_spill_count: 24
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx950
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
