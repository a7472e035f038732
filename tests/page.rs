//! The HTML report, in a real browser.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{has_tool, read, warpcheck, warpcheck_reading};

/// Added after the page's own script. `look` notes what a reader would see, and `press` is a key.
const PROBE: &str = r#"<script>
const seen = [], texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent.trim());
const press = (key) => document.dispatchEvent(new KeyboardEvent("keydown", { key }));
const look = () => seen.push({
  sentence: texts(".sentence")[0], position: texts("span#position")[0], lines: texts(".line.current"), state: texts(".state tr"),
  blocks: texts("svg .title"), looping: texts("svg .looping .title"), tabs: texts(".grid > button"), folds: texts(".fold").length,
  rows: texts(".row").length, wrong: texts(".row.wrong"), heading: texts("h1")[0],
  requests: performance.getEntriesByType("resource").length, strays: document.querySelectorAll("img, b").length,
});
ACTIONS
const escaped = JSON.stringify(seen).replace(/[<>&]/g, (c) => "\\u00" + c.charCodeAt(0).toString(16));
document.documentElement.textContent = "SEEN" + escaped + "SEEN";
</script>"#;

/// What each `look()` in `actions` saw. Anything on the console, such as an error or a blocked request, fails.
fn browse(page: &Path, actions: &str) -> Vec<Value> {
    let html = std::fs::read_to_string(page).unwrap();
    let probe = PROBE.replace("ACTIONS", actions);
    std::fs::write(page, html.replace("</body>", &probe)).unwrap();
    // The sandbox cannot start under root, as in a container. The page is our own, and no host resolves.
    let flags =
        "--headless --no-sandbox --disable-gpu --disable-background-networking --enable-logging=stderr --dump-dom";
    let output = Command::new("chromium")
        .args(flags.split(' '))
        .args([
            "--host-resolver-rules=MAP * ~NOTFOUND",
            &format!("--user-data-dir={}", page.with_file_name("profile").display()),
        ])
        .arg(page)
        .output()
        .unwrap();
    let (dom, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(!log.contains(":CONSOLE"), "{log}");
    let seen: Vec<Value> = serde_json::from_str(dom.split("SEEN").nth(1).expect(&log)).unwrap();
    assert!(seen.iter().all(|look| look["requests"] == 0 && look["strays"] == 0), "{seen:?}");
    seen
}

fn has(look: &Value, key: &str, part: &str) -> bool {
    look[key].to_string().contains(part)
}

#[test]
fn a_deadlock_is_drawn_and_stepped_through_with_hostile_names() {
    if !has_tool("chromium") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let lock = read("corpora/locks/spinlock.simt")
        .replace("critical", "\"</script><img src=x>\"")
        .replace("kernel spinlock", "kernel </title><b><!--");
    warpcheck_reading(&format!("check - --html {page:?}"), lock).exits(0);
    let actions = "look(); press('Home'); look(); press('ArrowRight'); look(); press('ArrowLeft'); look(); press('ArrowDown'); press('ArrowRight'); look();";
    let [opened, first, second, back, hanoi] = &browse(&page, actions)[..] else { panic!("five looks") };
    assert_eq!((&opened["blocks"], &opened["looping"]), (&json!(["spin", "</script><img src=x>"]), &json!(["spin"])));
    assert_eq!((&opened["heading"], opened["tabs"].as_array().unwrap().len()), (&json!("</title><b><!-- -"), 5));
    assert!(has(opened, "sentence", "deadlock on stack") && has(opened, "state", "waitslane 0 at"), "{opened}");
    assert!(has(first, "position", "step 1 of") && has(first, "lines", "cas mutex[0]"), "{first}");
    assert!(
        has(second, "position", "step 2 of") && has(second, "lines", "BRA") && has(second, "state", "1110 at spin"),
        "{second}"
    );
    assert_eq!(back, first);
    assert!(
        has(hanoi, "sentence", "ok on hanoi") && has(hanoi, "state", "WS") && has(hanoi, "state", "REC"),
        "{hanoi}"
    );
}

#[test]
fn long_traces_fold_and_a_campaign_shows_its_groups() {
    if !has_tool("chromium") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (page, out) = (folder.path().join("page.html"), folder.path().join("out"));
    warpcheck(&format!("run corpora/kernels/collatz.simt --machine execmask --html {page:?}")).exits(0);
    let seen = browse(&page, "look(); press('End'); look();");
    assert!(
        seen[0]["folds"] == 2 && seen[1]["rows"].as_u64() > seen[0]["rows"].as_u64() && has(&seen[1], "state", "EXEC"),
        "{seen:?}"
    );

    warpcheck(&format!("fuzz --source random --inject drop-predicate-init --count 50 --out {out:?}")).exits(1);
    warpcheck(&format!("report {out:?} --html {page:?}")).exits(1);
    let seen = &browse(&page, "look();")[0];
    assert!(
        has(seen, "heading", "50 kernels")
            && has(seen, "sentence", "uninitialized on predicated")
            && has(seen, "wrong", "stops"),
        "{seen}"
    );
}
