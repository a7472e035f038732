//! Runs the `CASE` lines of every file under `tests/cases`.
//!
//! A comment `CASE 1,3 /regex/: command` gives the exit statuses that are right, and perhaps what the output has to
//! match. The command runs in bash, in an empty folder. `$S` is the file. If one of its lines ends in `--- after`,
//! `$S` is the part above and `$A` the part below. `prelude.sh` has the functions that commands can call.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};

use crate::support::has_tool;

/// The outside tools behind the prelude's functions. A word such as `opt-22` is a tool by itself.
const TOOLS: [(&str, &str); 16] = [
    ("cuobjdump", "cuobjdump"),
    ("cuda", "clang-22"),
    ("hip", "clang-22"),
    ("amd", "llc-22"),
    ("ptx", "llc-22"),
    ("sass", "ptxas"),
    ("sass", "nvdisasm"),
    ("spv", "glslangValidator"),
    ("glslangValidator", "glslangValidator"),
    ("spirv-opt", "spirv-opt"),
    ("spirv-dis", "spirv-dis"),
    ("spirv-as", "spirv-as"),
    ("spirv-val", "spirv-val"),
    ("spirv-cross", "spirv-cross"),
    ("naga", "naga"),
    ("timeout", "timeout"),
];

struct Case {
    file: PathBuf,
    statuses: Vec<i32>,
    pattern: Regex,
    command: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn cases_of(file: &Path) -> Vec<Case> {
    let (line, text) =
        (Regex::new(r"CASE ([\d,]+)(?: /(.*?)/)?: (.*)").unwrap(), std::fs::read_to_string(file).unwrap());
    let case = |found: regex::Captures| Case {
        file: file.to_owned(),
        statuses: found[1].split(',').map(|status| status.parse().unwrap()).collect(),
        pattern: RegexBuilder::new(found.get(2).map_or("", |it| it.as_str())).multi_line(true).build().unwrap(),
        command: found[3].to_owned(),
    };
    let cases: Vec<Case> = line.captures_iter(&text).map(case).collect();
    assert!(!cases.is_empty(), "{} has no CASE line", file.display());
    cases
}

impl Case {
    fn has_its_tools(&self) -> bool {
        let versioned = Regex::new(r"^(opt|llc|lli|clang|llvm-\w+)-\d+$").unwrap();
        self.command.split([' ', ';', '(']).all(|word| {
            let mut behind = TOOLS.iter().filter(|(function, _)| *function == word);
            behind.all(|(_, tool)| has_tool(tool)) && (!versioned.is_match(word) || has_tool(word))
        })
    }

    /// What went wrong, if anything did.
    fn complaint(&self) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let source = self.file.file_name().unwrap();
        let after = Path::new("after").with_extension(self.file.extension().unwrap());
        let (text, divider) =
            (std::fs::read_to_string(&self.file).unwrap(), Regex::new(r"(?m)^.*--- after\n").unwrap());
        for (name, part) in [source, after.as_os_str()].into_iter().zip(divider.split(&text)) {
            std::fs::write(folder.path().join(name), part).unwrap();
        }
        let output = Command::new("bash")
            .args(["-c", &format!("exec 2>&1; source \"$HEADERS/prelude.sh\"; {}", self.command)])
            .env("S", source)
            .env("A", &after)
            .env("WARPCHECK", env!("CARGO_BIN_EXE_warpcheck"))
            .env("HEADERS", root())
            .current_dir(&folder)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let (status, said) = (output.status.code().unwrap_or(-1), String::from_utf8_lossy(&output.stdout));
        let is_right = self.statuses.contains(&status) && self.pattern.is_match(&said);
        (!is_right).then(|| {
            let Case { file, statuses, pattern, command } = self;
            format!("{}: exit {status}, not {statuses:?} with /{pattern}/: {command}\n{said}", file.display())
        })
    }
}

#[test]
fn every_case_ends_as_it_says() {
    let folders = entries(&root()).into_iter().filter(|path| path.is_dir());
    let cases: Vec<Case> = folders.flat_map(|folder| entries(&folder)).flat_map(|file| cases_of(&file)).collect();
    let cases: Vec<Case> = cases.into_iter().filter(Case::has_its_tools).collect();
    let complaints: Vec<String> = cases.par_iter().filter_map(Case::complaint).collect();
    assert!(!cases.is_empty() && complaints.is_empty(), "{}", complaints.join("\n"));
}
