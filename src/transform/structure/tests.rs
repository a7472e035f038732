use super::*;

/// The kernel's own routine, with each block's name for its operations.
fn outline(text: &str) -> Result<(String, Vec<String>), String> {
    fn spell(kernel: &Kernel, flows: &[Flow]) -> String {
        let one = |flow: &Flow| match flow {
            Flow::Ops(block) => kernel.blocks[*block].name.to_string(),
            Flow::If { then, otherwise, .. } => format!("if({}|{})", spell(kernel, then), spell(kernel, otherwise)),
            Flow::Switch { cases, .. } => {
                let cases: Vec<String> = cases.iter().map(|case| spell(kernel, &case.body)).collect();
                format!("switch({})", cases.join("|"))
            }
            Flow::Loop { body, latch } => {
                format!("loop({};{})", spell(kernel, body), latch.map_or("", |it| &kernel.blocks[it.block].name))
            }
            Flow::Call(_) => "call".into(),
            jump => format!("{jump:?}"),
        };
        flows.iter().map(one).collect::<Vec<_>>().join(" ")
    }
    let kernel: Kernel = format!("lanes 4\n{}", text.replace("; ", "\n").replace(": ", ":\n")).parse().unwrap();
    let Structure { routines, indefinite } = Structure::of(&kernel).map_err(|why| why.0)?;
    let indefinite = indefinite.iter().map(|&block| kernel.blocks[block].name.to_string()).collect();
    Ok((spell(&kernel, &routines.last().unwrap().1), indefinite))
}

#[test]
fn each_construct_is_found() {
    for (graph, expected) in [
        ("a: branch lane, b, c; b: jump d; c: jump d; d: exit", "a if(b|c) d Return"),
        ("a: branch lane, b, c; b: exit; c: exit", "a if(b Return|) c Return"),
        // `a && b`, with an `else`.
        (
            "a: branch lane, b, d; b: branch lane, c, d; c: jump e; d: jump e; e: exit",
            "a switch(if(b if(c Break|)|) d Break) e Return",
        ),
        ("a: jump b; b: branch lane, c, d; c: jump b; d: exit", "a loop(b if(|Break);c) d Return"),
        (
            "a: jump b; b: switch lane, c, 0:d, 1:c; c: branch lane, b, d; d: exit",
            "a loop(b switch(BreakLoop);c) d Return",
        ),
        (
            "a: switch lane, c, 0:d, 1:b; b: jump e; c: jump d; d: jump e; e: exit",
            "a switch(b Break|c|d Break) e Return",
        ),
    ] {
        assert_eq!(outline(graph).map(|(outline, _)| outline).as_deref(), Ok(expected), "{graph}");
    }
}

#[test]
fn a_graph_with_no_structured_form_is_refused_with_the_reason() {
    for (graph, reason) in [
        ("a: branch lane, b, c; b: branch lane, c, d; c: jump b; d: exit", "one cycle is entered at"),
        (
            "a: branch lane, b, f; b: jump c; c: branch lane, d, f; d: branch lane, c, e; e: branch lane, b, f; f: exit",
            "the loop at `c` is left for",
        ),
    ] {
        assert!(outline(graph).is_err_and(|why| why.contains(reason)), "{graph}");
    }
}

#[test]
fn a_ballot_is_indefinite_on_the_way_out_of_a_loop_and_in_a_case_for_several_values() {
    let indefinite = |graph| outline(graph).unwrap().1;
    let before_break = "a: jump b; b: branch lane, c, d; c: m = activemask; jump e; d: branch lane, b, e; e: exit";
    assert_eq!(indefinite(before_break), ["c"]);
    let in_cases = "a: switch lane, c, 0:b; b: m = activemask; jump d; c: m = activemask; jump d; d: exit";
    assert_eq!(indefinite(in_cases), ["c"]);
    let after_loop = "a: jump b; b: m = activemask; branch lane, b, c; c: m = activemask; exit";
    assert!(indefinite(after_loop).is_empty());
}
