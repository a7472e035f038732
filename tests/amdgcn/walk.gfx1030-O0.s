	.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
	.amdhsa_code_object_version 6
	.text
	.globl	walk                            ; -- Begin function walk
	.p2align	8
	.type	walk,@function
walk:                                   ; @walk
	s_add_u32 s0, s0, s17
	s_addc_u32 s1, s1, 0
	s_mov_b64 s[6:7], s[8:9]
	s_load_dwordx2 s[4:5], s[6:7], 0x0
	s_load_dwordx2 s[10:11], s[6:7], 0x8
	s_load_dwordx2 s[8:9], s[6:7], 0x10
	s_load_dword s6, s[6:7], 0x18
	s_waitcnt lgkmcnt(0)
	v_writelane_b32 v6, s10, 0
	v_writelane_b32 v6, s11, 1
	v_writelane_b32 v6, s8, 2
	v_writelane_b32 v6, s9, 3
	v_writelane_b32 v6, s6, 4
	v_mov_b32_e32 v1, v0
	buffer_store_dword v1, off, s[0:3], 0 offset:20 ; 4-byte Folded Spill
	s_mov_b32 s6, 2
	v_lshlrev_b32_e64 v0, s6, v0
	global_load_dword v1, v0, s[4:5]
	s_waitcnt vmcnt(0)
	ds_write_b32 v0, v1
	s_mov_b32 s4, 0
	v_mov_b32_e32 v0, 0
	v_writelane_b32 v6, s4, 5
	s_or_saveexec_b32 s12, -1
	buffer_store_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Spill
	s_mov_b32 exec_lo, s12
	buffer_store_dword v1, off, s[0:3], 0 offset:16 ; 4-byte Folded Spill
	buffer_store_dword v0, off, s[0:3], 0 offset:12 ; 4-byte Folded Spill
.LBB0_1:                                ; %test
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s5, v6, 6
	v_readlane_b32 s6, v6, 7
	v_readlane_b32 s4, v6, 8
	v_readlane_b32 s7, v6, 5
	buffer_load_dword v0, off, s[0:3], 0 offset:16 ; 4-byte Folded Reload
	buffer_load_dword v1, off, s[0:3], 0 offset:12 ; 4-byte Folded Reload
	s_waitcnt vmcnt(0)
	buffer_store_dword v1, off, s[0:3], 0 offset:32 ; 4-byte Folded Spill
	buffer_store_dword v0, off, s[0:3], 0 offset:28 ; 4-byte Folded Spill
	v_writelane_b32 v6, s7, 9
	v_writelane_b32 v6, s5, 10
	s_mov_b32 s5, 1
	v_and_b32_e64 v1, v0, s5
	buffer_store_dword v1, off, s[0:3], 0 offset:24 ; 4-byte Folded Spill
	s_mov_b32 s8, 0
	s_mov_b32 s7, 2
	v_lshl_or_b32 v1, v1, s7, s8
	buffer_store_dword v0, v1, s[0:3], 0 offen
	v_cmp_gt_u32_e64 s5, v0, s5
	s_mov_b32 s7, -1
	s_or_b32 s4, s4, exec_lo
	v_writelane_b32 v6, s4, 11
	s_or_b32 s6, s6, exec_lo
	v_writelane_b32 v6, s6, 12
	v_writelane_b32 v6, s6, 13
	v_writelane_b32 v6, s4, 14
	s_mov_b32 s4, exec_lo
	v_writelane_b32 v6, s4, 15
	s_or_saveexec_b32 s12, -1
	buffer_store_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Spill
	s_mov_b32 exec_lo, s12
	s_and_b32 s4, s4, s5
	s_mov_b32 exec_lo, s4
	s_cbranch_execz .LBB0_5
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s5, v6, 12
	v_readlane_b32 s4, v6, 11
	v_readlane_b32 s6, v6, 4
	buffer_load_dword v0, off, s[0:3], 0 offset:32 ; 4-byte Folded Reload
	buffer_load_dword v3, off, s[0:3], 0 offset:24 ; 4-byte Folded Reload
	buffer_load_dword v2, off, s[0:3], 0 offset:28 ; 4-byte Folded Reload
	s_mov_b32 s7, 1
	s_waitcnt vmcnt(0)
	v_lshrrev_b32_e64 v1, s7, v2
	s_mov_b32 s8, 3
	v_mad_u64_u32 v[4:5], s8, v2, s8, 1
	v_mov_b32_e32 v2, v4
	s_mov_b32 s8, 0
	v_cmp_ne_u32_e64 s8, v3, s8
	v_cndmask_b32_e64 v1, v1, v2, s8
	v_add_nc_u32_e64 v0, v0, s7
	s_mov_b32 s7, 15
	s_and_b32 s6, s6, s7
	s_mov_b32 s7, 0
	v_cmp_lt_u32_e64 s6, s6, v0
	s_andn2_b32 s4, s4, exec_lo
	s_andn2_b32 s5, s5, exec_lo
	s_and_b32 s6, s6, exec_lo
	s_or_b32 s5, s5, s6
	v_writelane_b32 v6, s5, 13
	v_writelane_b32 v6, s4, 14
	s_or_saveexec_b32 s12, -1
	buffer_store_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Spill
	s_mov_b32 exec_lo, s12
	buffer_store_dword v1, off, s[0:3], 0 offset:40 ; 4-byte Folded Spill
	buffer_store_dword v0, off, s[0:3], 0 offset:36 ; 4-byte Folded Spill
	s_branch .LBB0_5
.LBB0_3:                                ; %give_up
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s6, v6, 2
	v_readlane_b32 s7, v6, 3
	buffer_load_dword v0, off, s[0:3], 0 offset:48 ; 4-byte Folded Reload
	buffer_load_dword v3, off, s[0:3], 0 offset:52 ; 4-byte Folded Reload
	buffer_load_dword v1, off, s[0:3], 0 offset:20 ; 4-byte Folded Reload
	v_mov_b32_e32 v4, 0
	v_mov_b32_e32 v2, v4
	s_mov_b32 s4, 2
	s_waitcnt vmcnt(0)
	v_lshlrev_b64 v[4:5], s4, v[1:2]
	s_mov_b32 s5, s6
	v_mov_b32_e32 v1, v4
	s_mov_b32 s4, s7
	v_mov_b32_e32 v2, v5
	v_add_co_u32 v1, s5, s5, v1
	v_add_co_ci_u32_e64 v4, s4, s4, v2, s5
	v_mov_b32_e32 v2, v4
	s_waitcnt vmcnt(0) lgkmcnt(0)
	s_waitcnt_vscnt null, 0x0
	global_atomic_add v[1:2], v3, off
	s_waitcnt_vscnt null, 0x0
	buffer_gl1_inv
	buffer_gl0_inv
	buffer_store_dword v0, off, s[0:3], 0 offset:44 ; 4-byte Folded Spill
.LBB0_4:                                ; %finish
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s4, v6, 16
	s_or_b32 exec_lo, exec_lo, s4
	v_readlane_b32 s6, v6, 0
	v_readlane_b32 s7, v6, 1
	buffer_load_dword v3, off, s[0:3], 0 offset:56 ; 4-byte Folded Reload
	buffer_load_dword v4, off, s[0:3], 0 offset:20 ; 4-byte Folded Reload
	buffer_load_dword v2, off, s[0:3], 0 offset:44 ; 4-byte Folded Reload
	v_mov_b32_e32 v5, 0
	s_waitcnt vmcnt(1)
	v_mov_b32_e32 v0, v4
	v_mov_b32_e32 v1, v5
	s_mov_b32 s4, 2
	v_lshlrev_b32_e64 v4, s4, v4
	ds_read_b32 v4, v4
	s_mov_b32 s5, 0
	v_lshl_add_u32 v3, v3, 2, s5
	buffer_load_dword v3, v3, s[0:3], 0 offen glc dlc
	s_waitcnt vmcnt(0) lgkmcnt(0)
	v_add_nc_u32_e64 v2, v2, v4
	v_xor_b32_e64 v2, v2, v3
	v_lshlrev_b64 v[3:4], s4, v[0:1]
	s_mov_b32 s5, s6
	v_mov_b32_e32 v0, v3
	s_mov_b32 s4, s7
	v_mov_b32_e32 v1, v4
	v_add_co_u32 v0, s5, s5, v0
	v_add_co_ci_u32_e64 v3, s4, s4, v1, s5
	v_mov_b32_e32 v1, v3
	global_store_dword v[0:1], v2, off
	s_endpgm
.LBB0_5:                                ; %Flow
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s4, v6, 15
	s_or_b32 exec_lo, exec_lo, s4
	v_readlane_b32 s7, v6, 10
	v_readlane_b32 s8, v6, 9
	v_readlane_b32 s6, v6, 13
	v_readlane_b32 s5, v6, 14
	buffer_load_dword v0, off, s[0:3], 0 offset:24 ; 4-byte Folded Reload
	buffer_load_dword v1, off, s[0:3], 0 offset:32 ; 4-byte Folded Reload
	buffer_load_dword v3, off, s[0:3], 0 offset:40 ; 4-byte Folded Reload
	buffer_load_dword v2, off, s[0:3], 0 offset:36 ; 4-byte Folded Reload
	s_mov_b32 s4, s6
	s_and_b32 s4, exec_lo, s4
	s_or_b32 s4, s4, s8
	s_andn2_b32 s7, s7, exec_lo
	s_and_b32 s8, s5, exec_lo
	s_or_b32 s7, s7, s8
	v_writelane_b32 v6, s7, 17
	v_writelane_b32 v6, s7, 6
	v_writelane_b32 v6, s6, 7
	v_writelane_b32 v6, s5, 8
	s_mov_b32 s5, s4
	v_writelane_b32 v6, s5, 5
	s_waitcnt vmcnt(1)
	v_mov_b32_e32 v4, v3
	buffer_store_dword v4, off, s[0:3], 0 offset:16 ; 4-byte Folded Spill
	s_waitcnt vmcnt(0)
	v_mov_b32_e32 v4, v2
	buffer_store_dword v4, off, s[0:3], 0 offset:12 ; 4-byte Folded Spill
	buffer_store_dword v3, off, s[0:3], 0 offset:72 ; 4-byte Folded Spill
	buffer_store_dword v2, off, s[0:3], 0 offset:68 ; 4-byte Folded Spill
	s_mov_b32 s5, s4
	v_writelane_b32 v6, s5, 18
	s_or_saveexec_b32 s12, -1
	buffer_store_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Spill
	s_mov_b32 exec_lo, s12
	buffer_store_dword v1, off, s[0:3], 0 offset:64 ; 4-byte Folded Spill
	buffer_store_dword v0, off, s[0:3], 0 offset:60 ; 4-byte Folded Spill
	s_andn2_b32 exec_lo, exec_lo, s4
	s_cbranch_execnz .LBB0_1
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s4, v6, 18
	s_or_b32 exec_lo, exec_lo, s4
	s_or_saveexec_b32 s12, -1
	buffer_load_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Reload
	s_mov_b32 exec_lo, s12
	s_waitcnt vmcnt(0)
	v_readlane_b32 s4, v6, 17
	buffer_load_dword v1, off, s[0:3], 0 offset:72 ; 4-byte Folded Reload
	buffer_load_dword v2, off, s[0:3], 0 offset:68 ; 4-byte Folded Reload
	buffer_load_dword v0, off, s[0:3], 0 offset:64 ; 4-byte Folded Reload
	buffer_load_dword v3, off, s[0:3], 0 offset:60 ; 4-byte Folded Reload
	s_waitcnt vmcnt(0)
	buffer_store_dword v3, off, s[0:3], 0 offset:56 ; 4-byte Folded Spill
	buffer_store_dword v2, off, s[0:3], 0 offset:48 ; 4-byte Folded Spill
	buffer_store_dword v1, off, s[0:3], 0 offset:52 ; 4-byte Folded Spill
	s_mov_b32 s5, -1
	s_xor_b32 s4, s4, s5
	buffer_store_dword v0, off, s[0:3], 0 offset:44 ; 4-byte Folded Spill
	s_mov_b32 s5, exec_lo
	s_and_b32 s4, s5, s4
	s_xor_b32 s5, s4, s5
	v_writelane_b32 v6, s5, 16
	s_or_saveexec_b32 s12, -1
	buffer_store_dword v6, off, s[0:3], 0 offset:8 ; 4-byte Folded Spill
	s_mov_b32 exec_lo, s12
	s_mov_b32 exec_lo, s4
	s_cbranch_execz .LBB0_4
	s_branch .LBB0_3
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel walk
		.amdhsa_group_segment_fixed_size 20
		.amdhsa_private_segment_fixed_size 80
		.amdhsa_kernarg_size 288
		.amdhsa_user_sgpr_count 14
		.amdhsa_user_sgpr_private_segment_buffer 1
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_flat_scratch_init 1
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr 7
		.amdhsa_next_free_sgpr 18
		.amdhsa_reserve_vcc 0
		.amdhsa_reserve_flat_scratch 0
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
	.p2alignl 6, 3214868480
	.fill 48, 4, 3214868480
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
    .private_segment_fixed_size: 80
    .sgpr_count:     18
    .sgpr_spill_count: 22
    .symbol:         walk.kd
    .uses_dynamic_stack: false
    .vgpr_count:     7
    .vgpr_spill_count: 24
    .wavefront_size: 32
    .workgroup_processor_mode: 1
amdhsa.target:   amdgcn-amd-amdhsa--gfx1030
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
