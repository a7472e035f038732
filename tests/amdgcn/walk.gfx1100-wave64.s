	.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
	.amdhsa_code_object_version 6
	.text
	.globl	walk                            ; -- Begin function walk
	.p2align	8
	.type	walk,@function
walk:                                   ; @walk
	s_clause 0x1
	s_load_b128 s[0:3], s[4:5], 0x0
	s_load_b64 s[6:7], s[4:5], 0x10
	v_and_b32_e32 v2, 0x3ff, v0
	v_mov_b32_e32 v5, 0
	s_delay_alu instid0(VALU_DEP_2)
	v_lshlrev_b32_e32 v0, 2, v2
	s_waitcnt lgkmcnt(0)
	global_load_b32 v1, v0, s[0:1]
	s_load_b32 s0, s[4:5], 0x18
	s_mov_b64 s[4:5], 0
	s_waitcnt lgkmcnt(0)
	s_and_b32 s16, s0, 15
	s_waitcnt vmcnt(0)
	ds_store_b32 v0, v1
	s_set_inst_prefetch_distance 0x1
	s_branch .LBB0_2
	.p2align	6
.LBB0_1:                                ; %Flow
	s_or_b64 exec, exec, s[14:15]
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
	s_and_b64 s[0:1], exec, s[12:13]
	s_or_b64 s[4:5], s[0:1], s[4:5]
	s_and_not1_b64 s[0:1], s[8:9], exec
	s_and_b64 s[8:9], s[10:11], exec
	s_delay_alu instid0(SALU_CYCLE_1)
	s_or_b64 s[8:9], s[0:1], s[8:9]
	s_and_not1_b64 exec, exec, s[4:5]
	s_cbranch_execz .LBB0_4
.LBB0_2:                                ; %test
	v_and_b32_e32 v6, 1, v1
	v_mov_b32_e32 v4, v5
	s_or_b64 s[10:11], s[10:11], exec
	s_or_b64 s[12:13], s[12:13], exec
	s_mov_b64 s[14:15], exec
	v_lshl_or_b32 v3, v6, 2, 0
	scratch_store_b32 v3, v1, off
	v_cmpx_lt_u32_e32 1, v1
	s_cbranch_execz .LBB0_1
	v_add_nc_u32_e32 v5, 1, v4
	v_mad_u64_u32 v[7:8], null, v1, 3, 1
	v_lshrrev_b32_e32 v1, 1, v1
	v_cmp_ne_u32_e64 s[0:1], 0, v6
	s_delay_alu instid0(VALU_DEP_4)
	v_cmp_lt_u32_e32 vcc, s16, v5
	s_and_not1_b64 s[10:11], s[10:11], exec
	v_cndmask_b32_e64 v1, v1, v7, s[0:1]
	s_and_not1_b64 s[0:1], s[12:13], exec
	s_waitcnt_depctr depctr_sa_sdst(0)
	s_and_b64 s[12:13], vcc, exec
	s_delay_alu instid0(SALU_CYCLE_1)
	s_or_b64 s[12:13], s[0:1], s[12:13]
	s_branch .LBB0_1
.LBB0_4:                                ; %loop.exit.guard
	s_set_inst_prefetch_distance 0x2
	s_or_b64 exec, exec, s[4:5]
	v_lshlrev_b32_e32 v2, 2, v2
	s_xor_b64 s[0:1], s[8:9], -1
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
	s_and_saveexec_b64 s[4:5], s[0:1]
	s_xor_b64 s[0:1], exec, s[4:5]
	s_cbranch_execz .LBB0_6
	s_waitcnt lgkmcnt(0)
	s_waitcnt_vscnt null, 0x0
	global_atomic_add_u32 v2, v1, s[6:7]
	s_waitcnt_vscnt null, 0x0
	buffer_gl1_inv
	buffer_gl0_inv
	v_mov_b32_e32 v4, v5
.LBB0_6:                                ; %finish
	s_or_b64 exec, exec, s[0:1]
	ds_load_b32 v0, v0
	scratch_load_b32 v1, v3, off glc dlc
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_add_nc_u32_e32 v0, v4, v0
	s_delay_alu instid0(VALU_DEP_1)
	v_xor_b32_e32 v0, v0, v1
	global_store_b32 v2, v0, s[2:3]
	s_endpgm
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
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 9
		.amdhsa_next_free_sgpr 17
		.amdhsa_reserve_vcc 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
		.amdhsa_inst_pref_size 3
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
	.p2alignl 7, 3214868480
	.fill 96, 4, 3214868480
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.text
	.section	".note.GNU-stack","",@progbits
	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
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
    .sgpr_count:     19
    .sgpr_spill_count: 0
    .symbol:         walk.kd
    .uses_dynamic_stack: false
    .vgpr_count:     9
    .vgpr_spill_count: 0
    .wavefront_size: 64
    .workgroup_processor_mode: 1
amdhsa.target:   amdgcn-amd-amdhsa--gfx1100
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
