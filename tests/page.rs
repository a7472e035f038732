//! The HTML report, in a real browser. `page.js` does the looking.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{command, has_tool, read};

const WIDE: u32 = 1280;
const NARROW: u32 = 390;

/// Pages in a folder of their own, which one browser then visits.
struct Site {
    folder: TempDir,
    frames: String,
}

impl Site {
    fn new() -> Option<Site> {
        has_tool("chromium").then(|| Site { folder: tempfile::tempdir().unwrap(), frames: String::new() })
    }

    fn save(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Runs warpcheck, and gives what it printed. `@` is the project's `corpora`.
    fn make(&self, page: &str, line: &str) -> String {
        let line = line.replace('@', concat!(env!("CARGO_MANIFEST_DIR"), "/corpora/"));
        let output = command(&format!("{line} --html {page}.html")).current_dir(&self.folder).output().unwrap();
        assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn visit(&mut self, address: &str, width: u32, actions: &str) {
        let (address, style) = (address.replace('&', "&amp;"), format!("width: {width}px; height: 800px; border: 0"));
        self.frames += &format!("<iframe src=\"{address}\" style=\"{style}\" data-actions=\"{actions}\"></iframe>\n");
    }

    /// What each `look()` saw, visit by visit. Anything on the console, any request and anything cut off fails.
    fn browse(self) -> Vec<Vec<Value>> {
        self.save("index.html", &format!("<!doctype html>\n{}<script>{}</script>", self.frames, read("tests/page.js")));
        // The sandbox cannot start under root, as in a container. The pages are our own, and no host resolves.
        let flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --enable-logging=stderr \
                     --allow-file-access-from-files --dump-dom";
        let output = Command::new("chromium")
            .args(flags.split_whitespace())
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .arg(format!("--user-data-dir={}", self.folder.path().join("profile").display()))
            .arg(self.folder.path().join("index.html"))
            .output()
            .unwrap();
        let (dom, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(!log.contains(":CONSOLE"), "{log}");
        let seen: Vec<Vec<Value>> = serde_json::from_str(dom.split("SEEN").nth(1).expect(&log)).unwrap();
        for look in seen.iter().flatten().filter(|look| look.is_object()) {
            let flaws = json!([look["requests"], look["strays"], look["isTooWide"], look["cut"]]);
            assert_eq!(flaws, json!([0, 0, false, []]), "{look}");
        }
        seen
    }
}

#[track_caller]
fn shows(look: &Value, key: &str, parts: &[&str]) {
    let text = look[key].to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{key} lacks one of {parts:?}: {look}");
}

const SUM: &str = "kernel k\nglobal out[lanes]\nentry:\n x = add lane, 7\n store out[lane], x\n y = mov 1\n exit\n";
const RACE: &str = "kernel k\nthreads 256\nshared tile[256]\nglobal out[256]\narg t = thread\nentry:\n \
                    store tile[t], t\n u = sub 255, t\n v = load tile[u]\n store out[t], v\n exit\n";
const BALLOT: &str = "kernel k\nglobal out[lanes]\nentry:\n odd = and lane, 1\n branch odd, a, b\n";
const SCALAR: &str =
    "machine execmask\nkernel k\nlanes 3\nglobal out[3]\n s4 = mov 9\n store out[lane], x\n s_endpgm\n";

#[test]
fn the_page_opens_at_each_kind_of_failure_at_both_widths() {
    let Some(mut site) = Site::new() else { return };
    site.save("sum.simt", SUM);
    site.save("wrong.simt", &SUM.replace("add", "or"));
    site.save("race.simt", RACE);
    site.save("fault.simt", &SUM.replace("out[lane],", "out[x],"));
    site.save("ensure.simt", &SUM.replace("entry:", "ensure out[2] == 0\nentry:"));
    site.save("scalar.prog", SCALAR);
    let (vote, keep) = ("m = ballot 1\n", "store out[lane], m\n exit\n");
    site.save("apart.simt", &format!("{BALLOT}a:\n {vote} jump c\nb:\n {vote} jump c\nc:\n {keep}"));
    site.save("together.simt", &format!("{BALLOT}a:\n jump c\nb:\n jump c\nc:\n {vote} {keep}"));
    // The verdict, its command, and the instruction that the page has to open at.
    let failures = [
        ("mismatch", "validate sum.simt wrong.simt", "store out[lane], x"),
        ("race", "check race.simt --races --machine barriers", "store tile[t], t"),
        ("deadlock", "check @locks/spinlock.simt --lanes 32 --machine stack", "branch"),
        ("deadlock", "check @kernels/divergent-syncwarp.simt --machine stack", "syncwarp"),
        ("uninitialized", "check scalar.prog", "store out[lane], x"),
        ("fault", "check fault.simt --machine execmask", "store out[x], x"),
        ("convergence", "validate apart.simt together.simt", "store out[lane], m"),
        ("assertion", "check ensure.simt --machine hanoi", "store out[lane], x"),
    ];
    for (number, (_, command, _)) in failures.iter().enumerate() {
        site.make(&number.to_string(), command);
        site.visit(&format!("{number}.html"), WIDE, "look(); press('g'); press('f'); look();");
        site.visit(&format!("{number}.html"), NARROW, "look();");
    }
    let seen = site.browse();
    for ((verdict, _, instruction), visits) in failures.iter().zip(seen.chunks(2)) {
        let (opened, again, narrow) = (&visits[0][0], &visits[0][1], &visits[1][0]);
        assert_eq!(
            json!([again["position"], narrow["position"], narrow["width"]]),
            json!([opened["position"], opened["position"], NARROW])
        );
        shows(opened, "sentence", &[verdict]);
        shows(opened, "position", &["the failure"]);
        // An `ensure` line is at fault itself, and is no step.
        shows(opened, if *verdict == "assertion" { "current" } else { "currentAtFault" }, &[instruction]);
    }
    let [mismatch, race, spin, _, scalar, ..] = &seen.iter().step_by(2).map(|it| &it[0]).collect::<Vec<_>>()[..] else {
        panic!("a look for each failure")
    };
    shows(mismatch, "currentAtFault", &["should store 8 in out[1]", "stores 7 in out[1]"]);
    shows(mismatch, "wrongLanes", &["writes 8 to out[1]", "writes 7 to out[1]"]);
    assert_eq!(mismatch["memory"][0], "out[1]87");
    shows(
        race,
        "touches",
        &["thread 127 reads ? in tile[128], at line 9", "thread 128 writes 128 to tile[128], at line 7"],
    );
    assert_eq!(json!([race["tracks"], race["accesses"]]), json!([8, 2]));
    shows(spin, "sentence", &["lanes 1-31 loop through spin", "lane 0 waits before critical"]);
    assert_eq!(
        spin["graph"],
        json!([["current looping", "spin", "lanes 1-31", ""], ["", "critical", "", "lane 0 waits"]])
    );
    assert!(spin["fills"][1] != spin["fills"][0] && spin["fills"][1] != spin["fills"][2], "{spin}");
    shows(scalar, "state", &["\"s49\"", "\"EXEC111\""]);
}

#[test]
fn many_results_have_the_terminals_totals_a_search_and_an_address() {
    let Some(mut site) = Site::new() else { return };
    let hostile = read("corpora/locks/spinlock.simt")
        .replace("critical", "\"</script><img src=x>\"")
        .replace("mutex", "\"<b>\"")
        .replace("kernel spinlock", "kernel </title><b><!--")
        .replace("expect hanoi ok", "expect hanoi deadlock");
    site.save("<img>.simt", &hostile);
    let told = site.make("all", "check . @locks @kernels @hanoi --solve 0");
    let actions = "look(); click('[type=checkbox]'); look(); click('[type=checkbox]'); type('[type=search]', 'COLLATZ'); \
                   press('n'); look(); type('[type=search]', ''); all('.list')[0].scrollTop = 99; look(); \
                   seen.push(['ArrowDown', 'ArrowUp', 'Home', 'End', ' '].every(press));";
    site.visit("all.html", WIDE, actions);
    let stepping =
        "look(); press('ArrowRight'); look(); click('[data-key=ArrowLeft]'); look(); click('[data-key=m]'); look();";
    site.visit("all.html#kernel=collatz&machine=execmask&step=9", NARROW, stepping);
    let seen = site.browse();

    let [opened, failing, searched, scrolled, keys_scroll] = &seen[0][..] else { panic!("five looks") };
    assert_eq!(opened["totals"], told.lines().last().unwrap().replace('`', ""));
    let statuses = opened["statuses"].as_array().unwrap();
    let [hold, fail, unknown] = [0, 1, 3].map(|status| statuses.iter().filter(|it| **it == status).count());
    shows(
        opened,
        "totals",
        &[&format!("{} checks: {hold} hold", statuses.len()), &format!("{fail} fail, {unknown} unknown")],
    );
    shows(opened, "tones", &["deadlock*: expected", "ok, not deadlock: bad", "ok: good"]);
    shows(opened, "heading", &["</title><b><!--", "<img>.simt"]);
    shows(opened, "graph", &["</script><img"]);
    assert_eq!(opened["story"], "story bad");
    assert_eq!([failing, searched].map(|look| look["listed"].as_array().unwrap().len()), [1, 1]);
    shows(searched, "address", &["#kernel=collatz&machine="]);
    assert_eq!(json!([scrolled["headerOffset"], keys_scroll]), json!([opened["headerOffset"], true]));

    let [linked, on, back, other] = &seen[1][..] else { panic!("four looks") };
    shows(linked, "sentence", &["ok on execmask"]);
    shows(linked, "position", &["step 9 of"]);
    shows(on, "address", &["machine=execmask&step=10"]);
    assert_eq!(back["position"], linked["position"]);
    shows(other, "address", &["machine=reference"]);
}

#[test]
fn a_campaign_names_its_options_and_opens_each_saved_finding() {
    let Some(mut site) = Site::new() else { return };
    site.make("fuzz", "fuzz --source random --inject drop-predicate-init --count 50 --out out");
    site.make("report", "report out");
    let saved = site.folder.path().join("out/findings").read_dir().unwrap().count();
    site.visit("report.html", WIDE, "all('.list .name').forEach((name) => (name.click(), look()));");
    site.visit("fuzz.html", NARROW, "look();");
    let seen = site.browse();
    assert!(saved > 1 && seen[0].len() == saved && seen[0][0]["address"] != seen[0][1]["address"], "{seen:?}");
    for look in seen.iter().flatten() {
        shows(look, "options", &["--source random", "--inject drop-predicate-init"]);
        shows(look, "totals", &["50 kernels"]);
        shows(look, "sentence", &["uninitialized on predicated"]);
        shows(look, "position", &["the failure"]);
    }
}
