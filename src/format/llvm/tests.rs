use proptest::prelude::*;

use super::*;
use crate::format::{Refusal, Use};
use crate::kernel::{OpKind, Source};
use crate::run::{Origin, Run, Runner};
use crate::testing::seeded;
use crate::warp::Ending;

/// Much of what LLVM 14 to 22 print around the code itself.
const SAMPLE: &str = r#"; ModuleID = 'sample'
source_filename = "é.cu"
target datalayout = "e-p3:32:32-p5:32:32-i64:64-A5"
%node = type { i8, %node*, [2 x <2 x i16>] }
$f = comdat any
@table = private constant { i32, [2 x i8], ptr } { i32 7, [2 x i8] c"a\0A", ptr getelementptr (i8, ptr @table, i64 4) }
@lds = internal addrspace(3) global [4 x i32] undef, align 16

define internal fastcc noundef i32 @"two words"(i32 %0) unnamed_addr #0 {
  %2 = shl nuw i32 %0, 1
  ret i32 %2
}

define dso_local range(i32 0, 999) i32 @f() local_unnamed_addr #0 comdat !dbg !1 {
  %1 = alloca %node, align 8, addrspace(5)
    #dbg_declare(ptr addrspace(5) %1, !2, !DIExpression(DW_OP_deref), !1)
  call void @llvm.dbg.value(metadata i32 0, metadata !2, metadata !DIExpression()), !dbg !1
  %2 = getelementptr inbounds %node, %node addrspace(5)* %1, i32 0, i32 2, i32 1
  store <2 x i16> <i16 3, i16 0>, <2 x i16> addrspace(5)* %2, align 4, !tbaa !2
  %3 = addrspacecast ptr addrspace(5) %2 to ptr
  %4 = load i32, ptr %3, !range !0
  store atomic i32 %4, ptr addrspace(3) @lds syncscope("agent") release, align 4
  %5 = load ptr, ptr getelementptr inbounds nuw (i8, ptr @table, i64 8)
  %6 = load i8, ptr %5
  %7 = zext nneg i8 %6 to i32
  switch i32 %4, label %"no way" [
    i32 3, label %8
    i32 4, label %8
  ]
8:                                                ; preds = %0, %0
  %9 = phi i32 [ %7, %0 ], [ %7, %0 ]
  %10 = tail call fastcc i32 @"two words"(i32 noundef %9) #0
  ret i32 %10
"no way":
  unreachable
}
declare void @llvm.dbg.value(metadata, metadata, metadata)
attributes #0 = { nounwind memory(readwrite, argmem: read) "frame-pointer"="all" }
!0 = !{i32 0, i32 8}
!1 = distinct !DISubprogram(name: "f;", flags: DIFlagA | DIFlagB)
!2 = !{}
^0 = module: (path: "", hash: (0, 0))
"#;

/// What lane 0 of `@f` returns.
fn result(text: &str) -> String {
    let Source { kernel, observed, .. } = Module::parse(text).unwrap().source("f", Use::Run).unwrap();
    let runner = Runner::of_kernel(&kernel, Origin::Own);
    let Run { ending, warp, .. } = runner.run(runner.warp(&kernel.interface), 100_000, &mut []);
    assert_eq!(ending, Ending::Finished, "{text}");
    let (memory, result) = (&warp.data.memory, observed.result.unwrap());
    let start = memory.extents[result.buffer].start;
    let part = |part| memory.read(start + part * result.slot_bytes, result.slot_bytes).to_string();
    (0..result.parts.len()).map(part).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_surrounds_the_code_does_not_get_in_the_way() {
    assert_eq!(result(SAMPLE), "194");
    assert_eq!(result(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n").replace("  ", "\t"))), "194");
    assert!(is_module(SAMPLE) && !is_module("define:\n exit") && !is_module("kernel k"));
    let module = Module::parse(SAMPLE).unwrap();
    let names = module.entries();
    assert_eq!(names, ["f"]);
}

#[test]
fn instructions_give_known_answers() {
    let cases = [
        ("i8", "call i8 @llvm.fshl.i8(i8 15, i8 15, i8 11)", "120"),
        ("i8", "call i8 @llvm.fshr.i8(i8 15, i8 15, i8 11)", "225"),
        ("i8", "call i8 @llvm.fshl.i8(i8 1, i8 poison, i8 8)", "poison"),
        ("i32", "call i32 @llvm.bswap.i32(i32 u0x01020304)", "67305985"),
        ("i8", "call i8 @llvm.ctlz.i8(i8 0, i1 true)", "poison"),
        ("i8", "call i8 @llvm.abs.i8(i8 -128, i1 false)", "128"),
        ("i4", "call i4 @llvm.sadd.sat.i4(i4 -4, i4 -5)", "8"),
        ("i4", "call i4 @llvm.sshl.sat.i4(i4 2, i4 2)", "7"),
        ("i2", "call i2 @llvm.scmp.i2.i8(i8 -1, i8 1)", "3"),
        ("{i8, i1}", "call {i8, i1} @llvm.smul.with.overflow.i8(i8 16, i8 8)", "128 1"),
        ("i8", "call i8 @llvm.vector.reduce.umax.v2i8(<2 x i8> <i8 -1, i8 2>)", "255"),
        ("i8", "call i8 @llvm.fptosi.sat.i8.f32(float -300.0)", "128"),
        ("i8", "fptoui double 2.56e+02 to i8", "poison"),
        ("i8", "fptosi float -128.5 to i8", "128"),
        ("float", "call float @llvm.round.f32(float 2.5)", "1077936128"),
        ("i1", "call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)", "1"),
        ("i1", "fcmp ugt double 0x7FF8000000000000, 1.0", "1"),
        ("i4", "bitcast <4 x i1> <i1 true, i1 false, i1 true, i1 true> to i4", "13"),
        ("<2 x i8>", "bitcast i16 258 to <2 x i8>", "2 1"),
        (
            "<3 x i8>",
            "shufflevector <2 x i8> <i8 1, i8 2>, <2 x i8> splat (i8 9), <3 x i32> <i32 3, i32 poison, i32 1>",
            "9 poison 2",
        ),
        ("i8", "extractelement <2 x i8> zeroinitializer, i32 2", "poison"),
        ("{i8, [2 x i8]}", "insertvalue {i8, [2 x i8]} zeroinitializer, i8 5, 1, 1", "0 0 5"),
        ("i64", "ptrtoint ptr getelementptr ({i8, i16}, ptr null, i32 2, i32 1) to i64", "10"),
        ("i16", "zext i8 undef to i16", "0x0 with bits 0xff undefined"),
        ("i32", "call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 5)", "5"),
    ];
    for (of, instruction, answer) in cases {
        assert_eq!(
            result(&format!("define {of} @f() {{\n%r = {instruction}\nret {of} %r\n}}")),
            answer,
            "{instruction}"
        );
    }
}

#[test]
fn phis_of_one_block_are_read_together() {
    let swaps = "define i32 @f() {\ne:\nbr label %l\nl:\n%a = phi i32 [1, %e], [%b, %l]\n%b = phi i32 [2, %e], [%a, %l]
        %again = phi i1 [true, %e], [false, %l]\nbr i1 %again, label %l, label %x\nx:\n%r = shl i32 %a, %b\nret i32 %r\n}";
    assert_eq!(result(swaps), "4");
}

#[test]
fn instructions_may_share_a_line() {
    let text = "define i32 @f() { %p = alloca i32 store i32 1, ptr %p store i32 2, ptr %p br label %b b: %r = load i32, ptr %p ret i32 %r }";
    assert_eq!(result(text), "2");
    let unnamed =
        "@a = constant i32 3 @b = constant i32 4 define i32 @f(i32) { load i32, ptr @b add i32 %2, %0 ret i32 %3 }";
    assert_eq!(result(unnamed), "4");
}

#[test]
fn what_is_known_statically_costs_nothing_at_run_time() {
    let text = "@g = global [4 x i32] zeroinitializer, align 16
        define void @f(ptr readonly %p) memory(readwrite, argmem: read) {
          %a = alloca [4 x i32], align 8
          %q = getelementptr inbounds i32, ptr %a, i64 2
          %v = load i32, ptr %p, align 1
          store i32 %v, ptr %q, align 8
          store i32 %v, ptr getelementptr inbounds (i8, ptr @g, i64 12), align 4
          ret void
        }";
    let kernel = Module::parse(text).unwrap().source("f", Use::Run).unwrap().kernel;
    assert_eq!(kernel.ops().count(), 5, "{kernel}");
}

#[test]
fn a_translation_has_only_pure_operations_and_plain_buffers() {
    let file = crate::format::File::parse(SAMPLE, Default::default()).unwrap();
    let kernel = file.plain_source(file.names.iter().position(|name| &**name == "f").unwrap()).unwrap().kernel;
    assert!(kernel.ops().all(|op| !matches!(op.kind, OpKind::Compute { opcode, .. } if !opcode.is_pure())));
    assert!(
        kernel.interface.buffers.iter().all(|buffer| buffer.placement.skew == 0 && buffer.placement.sparse.is_none())
    );
}

#[test]
fn inlining_that_doubles_at_each_level_is_refused() {
    let level = |n: u32| format!("define void @f{n}() {{\ncall void @f{0}()\ncall void @f{0}()\nret void\n}}\n", n + 1);
    let text = (0..60).map(level).collect::<String>() + "declare void @f60() memory(none)";
    let refusal = Module::parse(&text).unwrap().source("f0", Use::Run).unwrap_err();
    assert!(matches!(refusal, Refusal::Unsupported { message, .. } if message.contains("inlines to over")));
}

#[test]
fn lanes_exchange_values_as_ptx_says() {
    let lane_0 = |call: &str| {
        result(&format!(
            "define i32 @f() {{\n%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%c = icmp ult i32 %t, 3\n%r = call i32 @llvm.nvvm.{call}\nret i32 %r\n}}"
        ))
    };
    assert_eq!(lane_0("shfl.sync.down.i32(i32 -1, i32 %t, i32 5, i32 31)"), "5");
    assert_eq!(lane_0("shfl.sync.down.i32(i32 -1, i32 %t, i32 5, i32 7199)"), "0");
    assert_eq!(lane_0("shfl.sync.up.i32(i32 -1, i32 %t, i32 1, i32 0)"), "0");
    assert_eq!(lane_0("shfl.sync.idx.i32(i32 -1, i32 %t, i32 11, i32 6175)"), "3");
    assert_eq!(lane_0("vote.ballot.sync(i32 -1, i1 %c)"), "7");
    assert_eq!(lane_0("barrier0.popc(i32 %t)"), "31");
}

fn refusal(body: &str) -> String {
    let text = format!("define i32 @f(i32 %x) {{\n{body}\n}}");
    match Module::parse(&text).map_err(Refusal::from).and_then(|module| module.source("f", Use::Run)) {
        Err(Refusal::Malformed(error)) => error.to_string(),
        Err(Refusal::Unsupported { message, .. }) => message,
        Ok(_) => "accepted".into(),
    }
}

#[test]
fn what_cannot_be_read_is_named_with_its_line() {
    let deep = format!("%a = alloca {}i8{}\nret i32 0", "[1 x ".repeat(100_000), "]".repeat(100_000));
    for (body, message) in [
        ("%w = zext i32 %x to i256\nret i32 0", "the type `i256` is unsupported (line 2)"),
        ("%r = va_arg ptr null, i32\nret i32 0", "`va_arg` is unsupported (line 2)"),
        (&deep, "nesting past 64 levels is unsupported (line 2)"),
        ("ret i32 %y", "2:9: there is no value `%y`"),
        ("br label %nowhere", "2:10: there is no block `%nowhere`"),
        ("%r = add i8 %x, 1\nret i32 0", "2:13: this value has another type than its use needs"),
        ("%r = frob i32 %x\nret i32 0", "2:6: `frob` is no instruction"),
        ("%a = add i32 %b, 1\n%b = add i32 %x, 1\nret i32 %a", "3:1: `%b` does not dominate all its uses"),
        (
            "br i1 true, label %a, label %b\na:\nbr label %b\nb:\n%p = phi i32 [0, %a]\nret i32 %p",
            "6:14: this phi has no value for `%0`",
        ),
    ] {
        assert_eq!(refusal(body), message);
    }
}

/// Calls, objects and promises, which the second stage of reading has to settle.
const PROMISES: &str = r#"@s = private unnamed_addr constant [2 x i8] c"a\00", align 1
@n = internal global i32 0
define noalias ptr @f(ptr readonly captures(none) dereferenceable(8) %p, ptr initializes((0, 4)) %q, i64 %k) memory(argmem: readwrite, inaccessiblemem: write) {
  %a = alloca i32, i64 %k, align 4
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8, i64 0), "nonnull"(ptr %q) ]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %a, ptr %p, i64 4, i1 false)
  %r = tail call align 4 ptr @g(ptr byval(i32) %a, ptr @s, ptr @f) nounwind
  %l = load ptr, ptr %r, !tbaa !0, !alias.scope !1
  %i = ptrtoint ptr %l to i32
  store i32 %i, ptr @n, !noalias !1
  %m = call ptr @calloc(i64 %k, i64 4)
  call void @free(ptr %l)
  ret ptr %m
}
declare ptr @g(ptr, ptr nocapture, ptr returned)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
!0 = !{!1, !1, i64 0}
!1 = !{!"int", !1}
"#;

fn mangled(text: &str, edits: &[(u16, u16, bool)]) -> String {
    let mut words: Vec<&str> = text.split_inclusive([' ', '\n', '(', ',']).collect();
    for &(at, from, deletes) in edits {
        let (at, word) = (usize::from(at) % words.len(), words[usize::from(from) % words.len()]);
        words[at] = if deletes { "" } else { word };
    }
    words.concat()
}

proptest! {
    #![proptest_config(seeded(4000))]

    /// Whatever is accepted is a valid kernel, and can be run.
    #[test]
    fn mangled_input_never_panics(edits in prop::collection::vec(any::<(u16, u16, bool)>(), 1..4)) {
        let mut sources = Vec::new();
        for original in [SAMPLE, PROMISES] {
            let text = mangled(original, &edits);
            let Ok(module) = Module::parse(&text) else { continue };
            for name in module.entries() {
                sources.extend([Use::Run, Use::Translate].map(|purpose| module.source(name, purpose).ok()).into_iter().flatten());
            }
            let pairs = Pairs::new(Module::parse(original).unwrap(), module, Default::default());
            for name in pairs.names(None) {
                sources.extend(pairs.read(&name).into_iter().flatten());
            }
        }
        for Source { kernel, .. } in sources {
            prop_assert_eq!(kernel.verify(), Ok(()));
            let runner = Runner::of_kernel(&kernel, Origin::Own);
            runner.run(runner.warp(&kernel.interface), 1000, &mut []);
        }
    }
}
