//! Names as their authors wrote them, and sets of lanes in a few words.

use std::collections::BTreeSet;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::warp::Mask;

/// A longer name is no help, and a crafted one can grow without bound.
const LONGEST: usize = 1000;
/// Up to this many ranges of lanes are listed.
const LISTED_RANGES: u32 = 6;

/// `reduce<float>` for a function, and `tile` for a variable of one. Any other name stays as it is.
pub fn demangled(name: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let symbol = if name.starts_with("_Z") && name.len() <= LONGEST { Symbol::new(name).ok() } else { None };
    let Some(text) = symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()) else { return name.into() };
    let is_local = name.starts_with("_ZZ");
    let text = if is_local { text.rsplit("::").next().unwrap_or_default() } else { &text };
    if text.len() > LONGEST { name.into() } else { text.replace("(anonymous namespace)::", "") }
}

/// Whether a user who typed `wanted` means the function `name`: with or without its namespaces and template arguments.
pub fn is_called(name: &str, wanted: &str) -> bool {
    callings(name).contains(wanted)
}

/// All that a user may type for the function `name`.
pub fn callings(name: &str) -> BTreeSet<String> {
    let whole = demangled(name);
    let bare = whole.split('<').next().unwrap_or_default();
    [name, &whole, bare, bare.rsplit("::").next().unwrap_or_default()].map(String::from).into()
}

/// `odd lanes`, `lanes 0, 4, …, 28` or `lanes 1-3`, of a warp that has `width` lanes.
pub fn lanes_in_words(lanes: Mask, width: u32) -> String {
    let all: Vec<u32> = lanes.iter().collect();
    if let [first, second, _, .., last] = all[..]
        && let stride @ 2.. = second - first
        && all.windows(2).all(|pair| pair[1] - pair[0] == stride)
    {
        let parity = if first % 2 == 0 { "even" } else { "odd" };
        return match stride {
            2 if first < 2 && last + 2 >= width => format!("{parity} lanes"),
            2 => format!("{parity} lanes {first}-{last}"),
            _ => format!("lanes {first}, {second}, …, {last}"),
        };
    }
    let ranges = (lanes.0 & !(lanes.0 << 1)).count_ones();
    if ranges > LISTED_RANGES { format!("{} lanes (mask {:#x})", all.len(), lanes.0) } else { lanes.to_string() }
}

#[test]
fn names_lose_their_mangling_and_their_parameters() {
    assert_eq!(demangled("_Z3oddIfEvPT_i"), "odd<float>");
    assert_eq!(demangled("_ZZ7reversePKiPiE4tile"), "tile");
    assert_eq!(demangled("_ZN12_GLOBAL__N_11kEPi"), "k");
    assert_eq!(["i", "_Zq"].map(demangled), ["i", "_Zq"]);
    assert!(["scan", "ns::scan", "ns::scan<4>"].iter().all(|wanted| is_called("_ZN2ns4scanILi4EEEvPi", wanted)));
    assert!(!is_called("_ZN2ns4scanILi4EEEvPi", "can"));
}

#[test]
fn sets_of_lanes_are_short_and_exact() {
    let words =
        [0xaaaa_aaaa, 0x5555, 0x1111_1111, 0b1110, 0b10101, 0x0123_4567].map(|bits| lanes_in_words(Mask(bits), 32));
    let right = [
        "odd lanes",
        "even lanes 0-14",
        "lanes 0, 4, …, 28",
        "lanes 1-3",
        "lanes 0, 2, 4",
        "12 lanes (mask 0x1234567)",
    ];
    assert_eq!(words, right);
}
