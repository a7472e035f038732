//! Holds the readers to the vendors' compilers, one instruction at a time.
//!
//! Each body becomes a kernel, which has to be `ok` against what a compiler makes of it. Then the kernels trade bodies,
//! and none may be `ok` against its neighbour's code: a reader that saw too little would pass the first half alone.

use std::path::Path;
use std::process::Command;

use crate::support::{has_tool, warpcheck};

/// Each computes `r` from the words `a`, `b` and `c`. `ha` and `hb` are halves of them, and `x` and `y` are pairs.
const PTX: [&str; 46] = [
    "bfe.s32 r, a, 5, 9;",
    "bfe.u32 r, a, 5, 9;",
    "bfi.b32 r, a, b, 7, 11;",
    "prmt.b32 r, a, b, c;",
    "lop3.b32 r, a, b, c, 0xca;",
    "shf.l.wrap.b32 r, a, b, c;",
    "shf.l.clamp.b32 r, a, b, c;",
    "shr.s32 r, a, b;",
    "shr.u32 r, a, b;",
    "bfind.s32 r, a;",
    "bfind.shiftamt.u32 r, a;",
    "mad.hi.s32 r, a, b, c;",
    "mad24.lo.u32 r, a, b, c;",
    "add.cc.u32 r, a, b; addc.u32 r, c, c;",
    "sub.cc.u32 r, a, b; subc.u32 r, c, a;",
    "mul.hi.u64 x, x, y; cvt.u32.u64 r, x;",
    "dp4a.s32.s32 r, a, b, c;",
    "dp4a.u32.u32 r, a, b, c;",
    "vabsdiff4.u32.u32.u32.add r, a, b, c;",
    "add.rz.f32 r, a, b;",
    "add.rp.f32 r, a, b;",
    "mul.rn.sat.f32 r, a, b;",
    "fma.rm.f32 r, a, b, c;",
    "div.rn.f32 r, a, b;",
    "sqrt.rn.f32 r, a;",
    "ex2.approx.ftz.f32 r, a;",
    "lg2.approx.ftz.f32 r, a;",
    "cvt.rni.s32.f32 r, a;",
    "cvt.rmi.s32.f32 r, a;",
    "cvt.rz.f32.u32 r, a;",
    "cvt.f32.f16 r, ha;",
    "cvt.rn.f16x2.f32 r, a, b;",
    "cvt.rn.bf16x2.f32 r, a, b;",
    "add.rn.f16x2 r, a, b;",
    "mul.rn.f16x2 r, a, b;",
    "fma.rn.f16x2 r, a, b, c;",
    "setp.lt.f16 p, ha, hb; selp.b32 r, 1, 0, p;",
    "setp.ltu.f32 p, a, b; selp.b32 r, 1, 0, p;",
    "and.b32 b, b, 31; shfl.sync.bfly.b32 r, a, b, 31, -1;",
    "shfl.sync.up.b32 r, a, 3, 0, -1;",
    "shfl.sync.down.b32 r, a, 3, 0x181f, -1;",
    "setp.lt.s32 p, a, b; vote.sync.ballot.b32 r, p, -1;",
    "match.any.sync.b32 r, a, -1;",
    "redux.sync.max.s32 r, a, -1;",
    "st.global.b32 [to], a; atom.global.inc.u32 r, [to], b; ld.global.b32 r, [to];",
    "st.global.b32 [to], a; atom.global.dec.u32 r, [to], b; ld.global.b32 r, [to];",
];

fn ptx_module(bodies: &[&str]) -> String {
    let kernel = |(number, body)| {
        format!(
            ".visible .entry k{number}(.param .u64 in, .param .u64 out) .reqntid 32 {{
               .reg .b32 a, b, c, r; .reg .b16 ha, hb; .reg .b64 from, to, x, y; .reg .pred p;
               mov.u32 r, %tid.x; mul.wide.u32 x, r, 16;
               ld.param.u64 from, [in]; cvta.to.global.u64 from, from; add.s64 from, from, x;
               ld.param.u64 to, [out]; cvta.to.global.u64 to, to; add.s64 to, to, x;
               ld.global.b32 a, [from]; ld.global.b32 b, [from+4]; ld.global.b32 c, [from+8];
               cvt.u16.u32 ha, a; cvt.u16.u32 hb, b; mov.b64 x, {{a, b}}; mov.b64 y, {{c, a}};
               {body}
               st.global.b32 [to], r; ret;
             }}\n"
        )
    };
    let kernels: String = bodies.iter().enumerate().map(kernel).collect();
    format!(".version 7.8\n.target sm_86\n.address_size 64\n{kernels}")
}

/// Each computes `%r` from `%a`, `%b` and `%c`. All are of the type that the first column gives, which is `T`.
const NARROW_FLOATS: [(&str, &str); 22] = [
    ("half", "%r = fadd T %a, %b"),
    ("half", "%r = fsub T 2.0, %b"),
    ("half", "%r = fmul T %a, %b"),
    ("half", "%r = fdiv T %a, %b"),
    ("half", "%r = call T @llvm.fma(T %a, T %b, T %c)"),
    ("half", "%r = call T @llvm.sqrt(T %a)"),
    ("half", "%r = call T @llvm.floor(T %a)"),
    ("half", "%r = call T @llvm.maxnum(T %a, T %b)"),
    ("half", "%p = fcmp ult T %a, %b\n %r = select i1 %p, T %c, T 0.5"),
    ("half", "%i = bitcast T %a to i16\n %r = sitofp i16 %i to T"),
    ("half", "%i = bitcast T %a to i16\n %r = uitofp i16 %i to T"),
    ("half", "%w = fpext T %a to float\n %s = fadd float %w, 0.25\n %r = fptrunc float %s to T"),
    (
        "half",
        "%x = fpext T %a to float\n %y = fpext T %b to float\n %n = fneg float %y
              %s = call float @llvm.fma(float %x, float %n, float 4.0)\n %r = fptrunc float %s to T",
    ),
    ("<2 x half>", "%r = fadd T %a, %b"),
    ("<2 x half>", "%r = fsub T %a, %b"),
    ("<2 x half>", "%r = fmul T %a, splat (half 4.0)"),
    ("<2 x half>", "%r = call T @llvm.fma(T %a, T %b, T %c)"),
    ("<2 x half>", "%r = call T @llvm.minnum(T %a, T %b)"),
    ("bfloat", "%r = fadd T %a, %b"),
    ("bfloat", "%r = fmul T %a, %b"),
    ("float", "%r = call T @llvm.exp2(T %a)"),
    ("float", "%h = fptrunc T %a to half\n %r = fpext half %h to T"),
];

fn llvm_module(triple: &str, bodies: &[(&str, &str)]) -> String {
    let (convention, id) = match triple {
        "nvptx64" => ("ptx_kernel", "nvvm.read.ptx.sreg.tid.x"),
        _ => ("amdgpu_kernel", "amdgcn.workitem.id.x"),
    };
    let kernel = |(number, (of, body)): (usize, &(&str, &str))| {
        let load = |(name, offset)| {
            format!(
                "%{name}.at = getelementptr i32, ptr addrspace(1) %from, i32 {offset}
                     %{name} = load T, ptr addrspace(1) %{name}.at\n"
            )
        };
        let loads = [("a", 0), ("b", 1), ("c", 2)].map(load).concat();
        format!(
            "define {convention} void @k{number}(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {{
               %id = call i32 @llvm.{id}()
               %from = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id
               %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
               {loads}{body}
               store T %r, ptr addrspace(1) %to
               ret void
             }}\n"
        )
        .replace('T', of)
    };
    format!("target triple = \"{triple}\"\n{}", bodies.iter().enumerate().map(kernel).collect::<String>())
}

/// Runs `line` in a shell, in `folder`.
fn shell(folder: &Path, line: &str) {
    let output = Command::new("bash").args(["-c", line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

/// `compile` makes the file `out` of the file `in`, and may rewrite that.
fn assert_tells_apart<B: Copy + std::fmt::Debug>(bodies: &[B], module: impl Fn(&[B]) -> String, compile: &str) {
    let folder = tempfile::tempdir().unwrap();
    let traded = [&bodies[1..], &bodies[..1]].concat();
    for (name, bodies) in [("traded", &traded[..]), ("own", bodies)] {
        std::fs::write(folder.path().join("in"), module(bodies)).unwrap();
        shell(folder.path(), &format!("{compile} && mv out {name}"));
    }
    let mut wrong = Vec::new();
    for (output, expected) in [("own", "ok"), ("traded", "mismatch")] {
        let [source, output] = ["in", output].map(|name| folder.path().join(name));
        let json = warpcheck(&format!("validate {source:?} {output:?} --json")).json();
        for (number, body) in bodies.iter().enumerate() {
            let mut results = json["results"].as_array().unwrap().iter();
            let result = results.find(|result| result["kernel"] == format!("k{number}")).unwrap();
            if result["verdict"] != expected {
                wrong.push(format!("{body:?} is not {expected}: {}: {}", result["verdict"], result["message"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{compile}\n{}", wrong.join("\n"));
}

#[test]
fn ptx_means_what_ptxas_makes_of_it() {
    if has_tool("ptxas") && has_tool("nvdisasm") {
        for arch in ["sm_86", "sm_120"] {
            assert_tells_apart(&PTX, ptx_module, &format!("ptxas -arch {arch} in -o cubin && nvdisasm cubin > out"));
        }
    }
}

#[test]
fn narrow_floats_mean_what_llc_makes_of_them() {
    if !has_tool("llc-22") || !has_tool("opt-22") {
        return;
    }
    let amd = ["gfx900", "gfx942", "gfx1100", "gfx1200"].map(|processor| ("amdgcn-amd-amdhsa", processor));
    for (triple, processor) in amd.into_iter().chain([("nvptx64", "sm_90")]) {
        // `opt` declares the intrinsics.
        let compile = format!("opt-22 -S in -o declared && mv declared in && llc-22 -mcpu={processor} in -o out");
        assert_tells_apart(&NARROW_FLOATS, |bodies| llvm_module(triple, bodies), &compile);
    }
}

#[test]
fn generated_kernels_come_back_from_ptx() {
    for family in ["mixed", "block"] {
        let line = format!("fuzz --seed 1 --count 200 --family {family} --emit ptx --pass 'cp {{in}} {{out}}'");
        let said = warpcheck(&line).exits(0).stdout;
        assert!(said.contains("no finding, 0 unknown"), "{said}");
    }
}
