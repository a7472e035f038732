//! LLVM IR against LLVM IR.

use crate::check::{Outcome, Settings, validate};
use crate::format::{File, Pairs};
use crate::kernel::Verdict;

const DECLARATIONS: &str = "
@g = global i32 0
declare void @use(i32)
declare void @other(i32)
declare i32 @get()
declare i32 @pure(i32) memory(none) willreturn
declare void @die() noreturn";

/// Each body has `;` for its line ends.
fn compare(signature: &str, before: &str, after: &str) -> Outcome {
    let text = |body: &str| format!("define {signature} {{\n{}\n}}{DECLARATIONS}", body.replace(';', "\n"));
    let (before, after) = (text(before), text(after));
    let pairs =
        Pairs::new(File::parse(&before, Default::default()).unwrap(), File::parse(&after, Default::default()).unwrap());
    let Ok((source, output)) = pairs.read("f", None) else { panic!("this is not read:\n{before}\n{after}") };
    validate(&source, &output, &[], &Settings::default()).remove(0).outcome
}

#[track_caller]
fn verdict_is(verdict: Verdict, signature: &str, before: &str, after: &str) {
    let outcome = compare(signature, before, after);
    assert_eq!(outcome.verdict, verdict, "{before}\n=> {after}\n{outcome}");
}

/// `after` refines `before`, and not the other way round.
#[track_caller]
fn one_way(signature: &str, before: &str, after: &str) {
    verdict_is(Verdict::Ok, signature, before, after);
    verdict_is(Verdict::Mismatch, signature, after, before);
}

#[test]
fn a_flag_may_be_dropped_but_not_added() {
    let binary = ["add nsw", "add nuw", "sub nsw", "sub nuw", "mul nsw", "mul nuw", "shl nsw", "shl nuw", "lshr exact"];
    for flagged in binary.into_iter().chain(["ashr exact", "udiv exact", "sdiv exact", "or disjoint"]) {
        let body = |instruction: &str| format!("%r = {instruction} i8 %x, %y; ret i8 %r");
        one_way("i8 @f(i8 %x, i8 %y)", &body(flagged), &body(flagged.split(' ').next().unwrap()));
    }
    for (signature, instruction, flag) in [
        ("i8", "trunc FLAG i16 %x to i8", "nuw"),
        ("i8", "trunc FLAG i16 %x to i8", "nsw"),
        ("i32", "zext FLAG i16 %x to i32", "nneg"),
        ("i1", "icmp FLAG ult i16 %x, 7", "samesign"),
        ("i1", "fcmp FLAG olt float %y, 1.0", "nnan"),
        ("float", "fadd FLAG float %y, 1.0", "ninf"),
    ] {
        let body = |flag| format!("%r = {}; ret {signature} %r", instruction.replace("FLAG", flag));
        one_way(&format!("{signature} @f(i16 %x, float %y)"), &body(flag), &body(""));
    }
}

#[test]
fn poison_undef_and_freeze_follow_the_language_reference() {
    let f = "i32 @f(i32 %x)";
    one_way(f, "ret i32 poison", "ret i32 undef");
    one_way(f, "ret i32 undef", "ret i32 7");
    one_way(f, "ret i32 %x", "%r = freeze i32 %x; ret i32 %r");
    one_way(f, "%r = freeze i32 poison; ret i32 %r", "ret i32 42");
    one_way(f, "ret i32 undef", "%r = freeze i32 undef; ret i32 %r");
    one_way(f, "%r = shl i32 1, %x; ret i32 %r", "%n = and i32 %x, 31; %r = shl i32 1, %n; ret i32 %r");
    one_way("i1 @f(i1 %a, i1 %b)", "%r = and i1 %a, %b; ret i1 %r", "%r = select i1 %a, i1 %b, i1 false; ret i1 %r");
    verdict_is(Verdict::Mismatch, f, "%p = freeze i32 poison; %r = and i32 %p, 1; ret i32 %r", "ret i32 2");
    verdict_is(Verdict::Mismatch, f, "ret i32 0", "%r = freeze i32 poison; ret i32 %r");
    verdict_is(Verdict::Ok, f, "ret i32 %x", "%unseen = add nsw i32 %x, %x; ret i32 %x");
    verdict_is(Verdict::Ok, "i32 @f(i32 noundef %x)", "%r = freeze i32 %x; ret i32 %r", "ret i32 %x");
}

#[test]
fn undefined_behaviour_proves_nothing_and_may_not_be_brought_in() {
    let f = "i32 @f(i32 %x)";
    one_way(f, "%unused = udiv i32 1, %x; ret i32 5", "ret i32 5");
    one_way(f, "%c = icmp ult i32 %x, 9; call void @llvm.assume(i1 %c); %r = urem i32 %x, 9; ret i32 %r", "ret i32 %x");
    verdict_is(Verdict::Unknown, f, "unreachable", "ret i32 1");
    verdict_is(Verdict::Mismatch, f, "ret i32 1", "br i1 poison, label %a, label %a; a:; ret i32 1");
    verdict_is(Verdict::Deadlock, f, "ret i32 1", "br label %a; a:; br label %a");
}

#[test]
fn floats_differ_only_as_they_may() {
    let f = "float @f(float %x, float %y, float %z)";
    verdict_is(Verdict::Ok, f, "%r = fadd float %x, -0.0; ret float %r", "ret float %x");
    verdict_is(Verdict::Ok, f, "%r = fmul float %x, -1.0; ret float %r", "%r = fneg float %x; ret float %r");
    verdict_is(Verdict::Ok, f, "%r = fadd nsz float %x, 0.0; ret float %r", "ret float %x");
    verdict_is(Verdict::Mismatch, f, "%r = fadd float %x, 0.0; ret float %r", "ret float %x");
    let sum = |flags: &str, [a, b, c]: [char; 3]| {
        format!("%s = fadd {flags} float %{a}, %{b}; %r = fadd {flags} float %s, %{c}; ret float %r")
    };
    verdict_is(Verdict::Ok, f, &sum("fast", ['x', 'y', 'z']), &sum("fast", ['z', 'y', 'x']));
    verdict_is(Verdict::Mismatch, f, &sum("", ['x', 'y', 'z']), &sum("", ['z', 'y', 'x']));
    verdict_is(Verdict::Mismatch, f, &sum("fast", ['x', 'y', 'z']), &sum("fast", ['x', 'y', 'y']));
    let quotient = "%r = fdiv float 0.0, 0.0; ret float %r";
    verdict_is(Verdict::Ok, f, quotient, "ret float 0xFFF8100000000000");
    verdict_is(Verdict::Mismatch, f, quotient, "ret float 0x7FF0000000000000");
}

#[test]
fn calls_to_declared_functions_are_observed_in_order() {
    let (f, used, other) = ("void @f(i32 %x)", "call void @use(i32 %x)", "call void @other(i32 1)");
    let outcome =
        compare(f, &format!("{used}; {other}; ret void"), &format!("{used}; call void @other(i32 2); ret void"));
    assert_eq!(outcome.message, "call 2 of lane 0 is to `@other(2)`, where the right one is to `@other(1)`");
    verdict_is(Verdict::Mismatch, f, &format!("{used}; {other}; ret void"), &format!("{other}; {used}; ret void"));
    verdict_is(Verdict::Mismatch, f, "ret void", &format!("{used}; ret void"));
    verdict_is(Verdict::Mismatch, f, "call void @die(); unreachable", "ret void");
    let twice = |call| format!("%a = call i32 {call}; %b = call i32 {call}; %r = sub i32 %a, %b; ret i32 %r");
    verdict_is(Verdict::Ok, "i32 @f(i32 %x)", &twice("@pure(i32 %x)"), "ret i32 0");
    verdict_is(Verdict::Mismatch, "i32 @f()", &twice("@get()"), &twice("@get()").replace("ret i32 %r", "ret i32 0"));
}

#[test]
fn a_declared_function_sees_and_changes_globals() {
    let (f, call, store) = ("i32 @f()", "call void @use(i32 0)", "store i32 1, ptr @g");
    let end = "store i32 2, ptr @g; ret i32 0";
    let outcome = compare(f, &format!("{store}; {call}; {end}"), &format!("{call}; {end}"));
    assert_eq!(outcome.message, "call 1 of lane 0, to `@use(0)`, can see other memory than it does in the source");
    verdict_is(
        Verdict::Mismatch,
        f,
        &format!("{store}; {call}; %r = load i32, ptr @g; ret i32 %r"),
        &format!("{store}; {call}; ret i32 1"),
    );
}

#[test]
fn memory_is_compared_but_for_allocas() {
    let forwarded = |value| format!("store i32 1, ptr %p; store i32 2, ptr %q; %r = load i32, ptr %p; ret i32 {value}");
    verdict_is(Verdict::Mismatch, "i32 @f(ptr %p, ptr %q)", &forwarded("%r"), &forwarded("1"));
    verdict_is(Verdict::Ok, "i32 @f(ptr noalias %p, ptr %q)", &forwarded("%r"), &forwarded("1"));
    let f = "i32 @f(i32 %x)";
    verdict_is(
        Verdict::Ok,
        f,
        "%a = alloca i32; store i32 %x, ptr %a; %r = load i32, ptr %a; ret i32 %r",
        "ret i32 %x",
    );
    verdict_is(Verdict::Mismatch, f, "store i32 %x, ptr @g; ret i32 0", "ret i32 0");
    verdict_is(Verdict::Mismatch, f, "ret i32 0", "store i32 0, ptr @g; ret i32 0");
    verdict_is(Verdict::Mismatch, f, "%r = load volatile i32, ptr @g; ret i32 0", "ret i32 0");
}

#[test]
fn a_counterexample_is_small_and_names_its_input_and_values() {
    let before = "%c = icmp eq i32 %x, 31337; %r = select i1 %c, i32 7, i32 %y; ret i32 %r";
    let outcome = compare("i32 @f(i32 %x, i32 %y)", before, "ret i32 %y");
    assert_eq!(outcome.message, "lane 0 returns 0, where the right value is 7");
    assert_eq!(outcome.notes[0], "Input: 1 lane, x = 31337, y = 0");
}

#[test]
fn coverage_leads_through_nested_conditions() {
    let test = |n: u32| {
        format!("b{n}:; %c{n} = icmp eq i32 %x{n}, {}; br i1 %c{n}, label %b{}, label %out; ", 1000 + 77 * n, n + 1)
    };
    let body = |deep| format!("{}b3:; ret i32 {deep}; out:; ret i32 0", (0..3).map(test).collect::<String>());
    verdict_is(Verdict::Mismatch, "i32 @f(i32 %x0, i32 %x1, i32 %x2)", &body(1), &body(2));
}

#[test]
fn a_volatile_access_keeps_its_place_width_and_value() {
    let f = "void @f(ptr noalias %p, i32 noundef %x)";
    let body = |first: &str| {
        format!("%q = getelementptr i32, ptr %p, i32 1; {first}; store i32 0, ptr %p; store i32 0, ptr %q; ret void")
    };
    let source = body("store volatile i32 %x, ptr %p");
    verdict_is(Verdict::Ok, f, &source, &source);
    for other in ["store volatile i32 %x, ptr %q", "store volatile i32 1, ptr %p", "%y = load volatile i32, ptr %p"] {
        verdict_is(Verdict::Mismatch, f, &source, &body(other));
    }
    let load = body("%y = load volatile i32, ptr %p");
    verdict_is(Verdict::Ok, f, &load, &load);
    verdict_is(Verdict::Mismatch, f, &load, &body("%y = load volatile i16, ptr %p"));
}

#[test]
fn free_rounding_allows_a_small_difference_but_no_large_one() {
    for (of, near) in [("float", "0x408F400020000000"), ("double", "0x408F400000000001")] {
        let (f, source) = (format!("{of} @f()"), format!("%r = fadd reassoc {of} 999.0, 1.0; ret {of} %r"));
        for (result, verdict) in [(near, Verdict::Ok), ("1002.0", Verdict::Mismatch), ("-1000.0", Verdict::Mismatch)] {
            verdict_is(verdict, &f, &source, &format!("ret {of} {result}"));
        }
        verdict_is(Verdict::Mismatch, &f, &source.replace("reassoc", ""), &format!("ret {of} {near}"));
    }
    let whole = "%s = fadd reassoc float 2.0, 3.0; %r = fptosi float %s to i32; ret i32 %r";
    verdict_is(Verdict::Unknown, "i32 @f()", whole, "ret i32 500");
}

#[test]
fn a_frozen_value_has_to_be_one_choice_in_the_source_and_may_be_any_in_the_target() {
    let (f, frozen) = ("i32 @f()", "%a = freeze i32 poison");
    verdict_is(Verdict::Mismatch, f, "ret i32 0", &format!("{frozen}; ret i32 %a"));
    let square = format!("{frozen}; %r = mul i32 %a, %a; ret i32 %r");
    verdict_is(Verdict::Ok, f, &square, "ret i32 1");
    verdict_is(Verdict::Unknown, f, &square, "ret i32 2");
}
