//! How time and memory grow when the work grows tenfold.

use std::fmt::Write;
use std::path::Path;

use crate::measure::{cost_with_status, repeat, warpcheck, write};

const IR_PRELUDE: &str = "target triple = \"nvptx64-nvidia-cuda\"
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare void @llvm.nvvm.barrier0()\n";

/// Each block reverses its part of an array, through shared memory.
fn reversal(_threads: usize) -> String {
    format!(
        "{IR_PRELUDE}@tile = internal addrspace(3) global [1024 x i32] undef
        define ptx_kernel void @reverse(ptr %all) {{
          %me = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
          %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
          %first = mul i32 %block, %size\n%index = add i32 %first, %me
          %word = getelementptr i32, ptr %all, i32 %index\n%old = load i32, ptr %word
          %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %me\nstore i32 %old, ptr addrspace(3) %mine
          call void @llvm.nvvm.barrier0()
          %back = xor i32 %me, -1\n%other = add i32 %size, %back
          %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %other\n%new = load i32, ptr addrspace(3) %theirs
          store i32 %new, ptr %word\nret void\n}}\n"
    )
}

fn ir_functions(count: usize) -> String {
    let function = |number| {
        format!(
            "define ptx_kernel void @k{number}(ptr %out) {{\n%me = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
             %word = getelementptr i32, ptr %out, i32 %me\nstore i32 {number}, ptr %word\nret void\n}}\n"
        )
    };
    IR_PRELUDE.to_string() + &(0..count).map(function).collect::<String>()
}

fn ptx_functions(count: usize) -> String {
    let function = |number| {
        format!(
            ".visible .entry k{number}(.param .u64 out) {{\n.reg .b32 %r<1>;\n.reg .b64 %d<2>;
             ld.param.u64 %d0, [out];\nmov.u32 %r0, %tid.x;\nmul.wide.u32 %d1, %r0, 4;\nadd.s64 %d0, %d0, %d1;
             st.global.u32 [%d0], {number};\nret;\n}}\n"
        )
    };
    ".version 7.8\n.target sm_86\n.address_size 64\n".to_string() + &(0..count).map(function).collect::<String>()
}

/// Each case has a block of its own.
fn switch(cases: usize) -> String {
    let (mut table, mut blocks, mut phi) = (String::new(), String::new(), String::new());
    for case in 0..cases {
        _ = writeln!(table, "i32 {}, label %b{case}", 3 * case);
        _ = writeln!(blocks, "b{case}:\nbr label %join");
        _ = write!(phi, ", [{}, %b{case}]", case + 1);
    }
    format!(
        "define i32 @pick(i32 %key) {{\nentry:\nswitch i32 %key, label %join [\n{table}]\n{blocks}\
         join:\n%picked = phi i32 [0, %entry]{phi}\nret i32 %picked\n}}\n"
    )
}

/// A chain of blocks, each with a second edge that goes a little way forwards or back.
fn chain(blocks: usize) -> String {
    let block = |here: usize| {
        let start = here / 20 * 20;
        let other = (start + (here * 7 + 3) % 23).min(blocks);
        format!("b{here}: x = add x, lane\n c = and x, 4\n branch c, b{}, b{other}\n", here + 1)
    };
    format!("entry: jump b0\n{}b{blocks}: exit\n", (0..blocks).map(block).collect::<String>())
}

/// What grows and from how many, the text for a number, and the command. In that, `N` stands for the number.
type Row = (&'static str, usize, fn(usize) -> String, &'static str);

const ROWS: [Row; 11] = [
    ("threads", 100, reversal, "check k.ll --threads N"),
    ("threads", 100, reversal, "validate k.ll k.ll --threads N"),
    ("functions", 100, ir_functions, "check k.ll --samples 1"),
    ("functions", 100, ir_functions, "validate k.ll k.ll --samples 1"),
    ("functions", 100, ptx_functions, "check k.ptx --samples 1"),
    ("cases", 1000, switch, "check k.ll"),
    ("cases", 1000, switch, "validate k.ll k.ll"),
    ("blocks", 1000, chain, "lower k.simt --to stack"),
    ("blocks", 1000, chain, "lower k.simt --to hanoi"),
    ("blocks", 1000, chain, "lower k.simt --to predicated"),
    ("blocks", 1000, chain, "lower k.simt --to execmask"),
];

pub fn run(folder: &Path) {
    println!("times the time and the memory for ten times the work, and what that takes");
    let measure = |text: &str, line: &str| {
        write(folder, line.split(' ').nth(1).expect("a file follows the verb"), text);
        cost_with_status(warpcheck(line).current_dir(folder), &[0, 3])
    };
    for (what, few, text, line) in ROWS {
        let [time, memory, seconds, bytes] = repeat(|| {
            let [small, large] =
                [few, 10 * few].map(|count| measure(&text(count), &line.replace('N', &count.to_string())));
            [large.seconds / small.seconds, large.bytes / small.bytes, large.seconds, large.bytes]
        });
        let (title, time) = (format!("{few} {what}"), time.to_string());
        let (memory, seconds, megabytes) = (memory.median(), seconds.median(), bytes.median() / 1e6);
        println!("  {title:<15}{line:<32}{time:<22}{memory:4.1} {seconds:6.2} s {megabytes:4.0} MB");
    }
    let line = "check k.ll --threads 1024 --groups 65535";
    let [seconds, bytes] = repeat(|| {
        let cost = measure(&reversal(1024), line);
        [cost.seconds, cost.bytes]
    });
    println!("  {line:<73} {:6.2} s {:4.0} MB", seconds.median(), bytes.median() / 1e6);
}
