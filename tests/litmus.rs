//! The progress litmus tests of Sorensen et al. (OOPSLA 2021), and what real GPUs did with them.

use serde_json::Value;

use crate::support::{data, warpcheck_reading};

pub fn tests() -> Option<Vec<Value>> {
    let mut all: Value = serde_json::from_slice(&std::fs::read(data("progress-litmus.json")?).unwrap()).unwrap();
    Some(serde_json::from_value(all["tests"].take()).unwrap())
}

/// One lane a thread, and one block an instruction.
pub fn kernel(test: &Value) -> String {
    let threads = test["threads"].as_array().unwrap();
    let cases: String = (0..threads.len() - 1).map(|lane| format!(", {lane}: t{lane}_0")).collect();
    let mut text = format!("kernel {}\nlanes {}\nglobal cell[2]\n", test["name"], threads.len());
    text += &format!("entry: switch lane, t{}_0{cases}\n", threads.len() - 1);
    for (lane, thread) in threads.iter().enumerate() {
        let instructions = thread.as_array().unwrap();
        for (index, instruction) in instructions.iter().enumerate() {
            let (cell, next) = (&instruction["loc"], format!("t{lane}_{}", index + 1));
            let access = match instruction.get("write") {
                Some(value) => format!("exch cell[{cell}], {value}"),
                None => format!("load.volatile cell[{cell}]"),
            };
            let end = match instruction.get("check") {
                Some(value) => format!("old = eq old, {value}\n branch old, t{lane}_{}, {next}", instruction["target"]),
                None => format!("jump {next}"),
            };
            text += &format!("t{lane}_{index}: old = {access}\n {end}\n");
        }
        text += &format!("t{lane}_{}: exit\n", instructions.len());
    }
    text
}

#[test]
fn stack_hangs_exactly_where_a_gpu_in_lockstep_did() {
    let Some(tests) = tests() else { return };
    let mut hangs = 0;
    for test in &tests {
        let verdict =
            warpcheck_reading("run - --machine stack --no-trace --json", kernel(test)).json()["verdict"].take();
        let finished = test["finished_in_one_warp"]["lockstep"] == true;
        assert_eq!(verdict, if finished { "ok" } else { "deadlock" }, "{}", test["name"]);
        hangs += usize::from(!finished);
    }
    assert_eq!((tests.len(), hangs), (483, 246));
}
