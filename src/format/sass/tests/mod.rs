mod against_ptxas;

use super::*;
use crate::kernel::{Buffer, Kernel, Size, Space};
use crate::machine;
use crate::reference::Reference;
use crate::warp::{Ending, Memory};

fn final_memory(entry: &Entry, source: &Interface, machine: &str) -> Result<Memory, String> {
    let program = entry.load(Some(source), machine).map_err(|unsupported| unsupported.0)?;
    let mut warp = program.code().warp(&program.code().interface);
    let mut execution = program.start(&mut warp);
    match machine::run(&mut *execution, &mut warp, 20_000, |_, _, _: &dyn machine::Execution, _: &_| {}) {
        Ending::Finished => Ok(warp.data.memory),
        other => Err(format!("{other:?}")),
    }
}

fn reference_memory(kernel: &Kernel) -> Memory {
    let reference = Reference::new(kernel);
    let mut warp = reference.warp(&kernel.interface);
    assert_eq!(reference.run(&mut warp, 1_000_000).0, Ending::Finished, "{kernel}");
    warp.data.memory
}

const FIXTURES: [&str; 4] = [
    include_str!("../../../../tests/nvidia/dispatch.sm_61.sass"),
    include_str!("../../../../tests/nvidia/dispatch.sm_75.sass"),
    include_str!("../../../../tests/nvidia/lock.sm_86.sass"),
    include_str!("../../../../tests/nvidia/handover.sm_90.sass"),
];

/// What lane 0 has in R0 after `code`, whose instructions are separated by `;`.
fn result(generation: u32, code: &str) -> Result<u64, String> {
    let (start, store) = if generation < 70 { ("MOV32I", "STG.E [R20], R0") } else { ("MOV", "STG.E.SYS [R20], R0") };
    let code = format!("{code}; {start} R20, 0x0; {start} R21, 0x100; {store}; EXIT").replace(';', ";\n");
    let text = format!(
        ".target sm_{generation}\n.section .nv.info.k\n.section .text.k\n.other k,@\"STO_CUDA_ENTRY\"\nk:\n{code}"
    );
    let mut source = Interface::new("k", 1);
    let out = source.buffers.push(Buffer::new("out", Space::Global, Size::Bytes(4)));
    let entry = listing::kernels(&text).unwrap().remove(0);
    // It takes no parameter, and knows where the first buffer is.
    final_memory(&entry, &source, entry.machines()[0]).map(|memory| memory.word(out, 0).bits)
}

#[test]
fn instructions_give_known_answers() {
    for (generation, code, answer) in [
        (75, "MOV R1, 0x5; IADD3 R2, P0, R1, -0x1, RZ; IADD3.X R0, RZ, ~RZ, RZ, P0, !PT", 0),
        (75, "MOV R1, -0x1; IADD3 RZ, P0, P1, R1, R1, R1; IADD3.X R0, RZ, RZ, RZ, P0, P1", 2),
        (75, "MOV R1, 0x80000001; SHF.R.S32.HI R0, RZ, 0x28, R1", 0xffff_ffff),
        (75, "MOV R1, 0x80000001; SHF.L.W.U32.HI R0, R1, 0x24, R1", 0x18),
        (75, "MOV R1, 0x80ff; PRMT R0, R1, 0x9104, RZ", 0xff80_ff00),
        (75, "ISETP.EQ.AND P0, PT, RZ, RZ, PT; @P0 ISETP.NE.AND P0, P1, RZ, RZ, PT; P2R R0, PR, RZ, 0x3", 2),
        (90, "HFMA2.MMA R0, -RZ, RZ, 1.875, 5.9604644775390625e-08", 0x3f80_0001),
        (90, "HFMA2.MMA R0, -RZ, RZ, +QNAN , -8200", 0x7fff_f001),
        (86, "MOV R1, 0x7f800001; FMNMX R0, R1, 2, PT", 0x4000_0000),
        (86, "MOV R1, 0x7f800001; FMNMX.NAN R0, R1, 2, PT", 0x7fc0_0000),
        (86, "MOV R1, 0x3f800001; FMUL.RP R0, R1, R1", 0x3f80_0003),
        (86, "MOV R1, 0x3f800000; FADD.RM R0, R1, -R1", 0x8000_0000),
        (86, "MOV R1, 0x80000001; FADD.FTZ R0, R1, R1", 0x8000_0000),
        (86, "MOV R1, 0x7fc00000; FADD.SAT R0, R1, 1", 0),
        (86, "MOV R1, 0x40400000; MUFU.RCP R0, R1", 0x3eaa_aaaa),
        (86, "MOV R1, -0x1; I2F.U32.RZ R0, R1", 0x4f7f_ffff),
        (86, "MOV R1, 0x2ff; IDP.4A.S8.U8 R0, R1, R1, RZ", 0xffff_ff05),
        (90, "MOV R1, 0x8000ffff; VIMNMX.S16x2.RELU R0, R1, 0x5ffff, !PT", 0x5_0000),
        (61, "MOV32I R1, 0x7; IADD3 R0, R1, 0xffffe, RZ", 5),
        (61, "MOV32I R1, 0x80000000; XMAD.S16.S16.CSFU R0, R1.H1, R1.H1, RZ", 0x4000_0000),
        (61, "MOV R0, RZ; IADD RZ.CC, R0, -RZ; BRA CC.NEU, `(end); MOV32I R0, 0x9; end: NOP", 9),
    ] {
        assert_eq!(result(generation, code), Ok(answer), "{code}");
    }
}

#[test]
fn an_undefined_input_matters_only_where_a_table_reads_it() {
    assert_eq!(
        result(75, "MOV R1, 0xf0; LOP3.LUT R2, R9, R1, R8, 0xc0, !PT; LOP3.LUT R0, R2, 0xf, RZ, 0xc0, !PT"),
        Ok(0)
    );
    assert!(result(75, "MOV R1, 0xf0; LOP3.LUT R0, R9, R1, RZ, 0xc0, !PT").unwrap_err().contains("Uninitialized"));
}

#[test]
fn a_misaligned_access_is_a_fault() {
    let load = |access| result(75, &format!("MOV R2, 0x0; MOV R3, 0x100; {access}"));
    assert_eq!(load("LDG.E.U8.SYS R0, [R2+0x1]"), Ok(0));
    assert!(load("LDG.E.U16.SYS R0, [R2+0x1]").unwrap_err().contains("2 bytes has a misaligned address"));
}

#[test]
fn what_is_not_known_is_named_where_it_runs() {
    for (generation, code, named) in [
        (75, "HMMA.884 R0, R2, R4, R0", "`HMMA.884` is not"),
        (75, "IADD3.SAT R0, RZ, RZ, RZ", "modifier `.SAT`"),
        (75, "MOV R0, R1.H1", "operand `R1.H1`"),
        (75, "MOV R0, R1, 0x3", "operand `0x3`"),
        (75, "MOV R0, c[0x3][0x0]", "operand `c[0x3][0x0]`"),
        (75, "UMOV UR4, R1", "operand `R1`"),
        (75, "S2R R0, SR_MACHINE_ID_0", "operand `SR_MACHINE_ID_0`"),
        (75, "MUFU.ATAN R0, R1", "`MUFU.ATAN`"),
        (75, "BRA.ODD `(end); end: MOV R0, RZ", "modifier `.ODD`"),
        (75, "SYNC", "`SYNC`"),
        (75, ".word 0x1234", "`.word`"),
        (61, "BSYNC B0", "`BSYNC`"),
        (61, "BRA CC.LT, `(k)", "operand `CC.LT`"),
        (61, "SHL R0.CC, R1, 0x1", "operand `R0.CC`"),
        (130, "NOP", "sm_130"),
    ] {
        let why = result(generation, code).unwrap_err();
        assert!(why.contains(named) && why.contains("not supported"), "{code}: {why}");
    }
}

#[test]
fn what_is_not_known_costs_nothing_where_no_lane_executes_it() {
    assert_eq!(result(75, "@!PT HMMA.884 R0, R2, R4, R0; BRA `(end); JMX R2; end: MOV R0, 0x7"), Ok(7));
}

proptest::proptest! {
    #![proptest_config(crate::testing::seeded(1500))]

    #[test]
    fn a_mangled_listing_never_panics(fixture in 0..FIXTURES.len(), only_code: bool, seed: u64) {
        let text = FIXTURES[fixture];
        let (kept, rest) = text.split_at(if only_code { text.find(".text.").unwrap() } else { 0 });
        let text = format!("{kept}{}", crate::testing::mangled(rest, seed));
        for entry in listing::kernels(&text).unwrap_or_default() {
            let Ok(source) = crate::lift::guess_interface("k", entry.parameters.as_deref().unwrap_or_default(), 4) else { continue };
            _ = final_memory(&entry, &source, entry.machines()[0]);
        }
    }
}
