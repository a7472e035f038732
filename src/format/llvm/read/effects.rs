//! What attributes say that a function does not do: to memory, to its pointer arguments, and to control flow.

use super::attributes::Attributes;
use super::lex::{Kind, Token};

/// What may be done to some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
}

impl Access {
    pub const NONE: Access = Access { reads: false, writes: false };
    pub const READ: Access = Access { reads: true, writes: false };
    pub const WRITE: Access = Access { reads: false, writes: true };
    pub const ALL: Access = Access { reads: true, writes: true };

    /// What `readonly` and its kin leave, on a parameter or on a function of LLVM 15 or older.
    pub fn of(attributes: &Attributes) -> Access {
        Access {
            reads: !attributes.has_any(&["readnone", "writeonly"]),
            writes: !attributes.has_any(&["readnone", "readonly"]),
        }
    }

    pub fn and(self, other: Access) -> Access {
        Access { reads: self.reads && other.reads, writes: self.writes && other.writes }
    }

    pub fn or(self, other: Access) -> Access {
        Access { reads: self.reads || other.reads, writes: self.writes || other.writes }
    }

    pub fn allows(self, wanted: Access) -> bool {
        self.and(wanted) == wanted
    }
}

/// `memory(…)`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// Through pointers that are based on its arguments.
    pub arguments: Access,
    /// To memory that this module cannot reach.
    pub hidden: Access,
    /// To `errno`, and to the state of a target.
    pub special: Access,
    pub other: Access,
}

impl Effects {
    pub const ALL: Effects = Effects::everywhere(Access::ALL);

    const fn everywhere(access: Access) -> Effects {
        Effects { arguments: access, hidden: access, special: access, other: access }
    }

    pub fn of(attributes: &Attributes) -> Effects {
        let mut effects = Effects::everywhere(Access::of(attributes));
        let older = [
            ("argmemonly", Access::ALL, Access::NONE),
            ("inaccessiblememonly", Access::NONE, Access::ALL),
            ("inaccessiblemem_or_argmemonly", Access::ALL, Access::ALL),
        ];
        for (word, arguments, hidden) in older {
            if attributes.has(word) {
                effects = effects.and(Effects { arguments, hidden, ..Effects::everywhere(Access::NONE) });
            }
        }
        attributes.arguments("memory").map(Effects::parse).fold(effects, Effects::and)
    }

    /// A default comes first, and then the places that differ from it.
    fn parse(tokens: &[Token]) -> Effects {
        let (mut effects, mut place) = (Effects::everywhere(Access::NONE), "");
        for token in tokens {
            if token.kind != Kind::Word {
                place = if token.kind == Kind::Label { token.text } else { "" };
                continue;
            }
            let access = Access { reads: token.text.starts_with("read"), writes: token.text.ends_with("write") };
            match place {
                "" => effects = Effects::everywhere(access),
                "argmem" => effects.arguments = access,
                "inaccessiblemem" => effects.hidden = access,
                _ => effects.special = effects.special.or(access),
            }
        }
        effects
    }

    fn and(self, other: Effects) -> Effects {
        Effects {
            arguments: self.arguments.and(other.arguments),
            hidden: self.hidden.and(other.hidden),
            special: self.special.and(other.special),
            other: self.other.and(other.other),
        }
    }

    pub fn writes(self) -> bool {
        self.arguments.writes || self.hidden.writes || self.special.writes || self.other.writes
    }
}

/// What a function may do with a pointer besides going through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Captures {
    /// Make its bits known.
    pub address: bool,
    /// Leave a copy behind that can be read through.
    pub for_reading: bool,
    /// Leave a copy behind that can be written through.
    pub for_writing: bool,
    pub by_returning: bool,
}

impl Captures {
    pub const ALL: Captures = Captures { address: true, for_reading: true, for_writing: true, by_returning: true };
    const NONE: Captures = Captures { address: false, for_reading: false, for_writing: false, by_returning: false };

    pub fn of(attributes: &Attributes) -> Captures {
        let mut captures = if attributes.has("nocapture") { Captures::NONE } else { Captures::ALL };
        for tokens in attributes.arguments("captures") {
            // What follows `ret:` holds for the result only.
            let general = &tokens[..tokens.iter().position(|token| token.text == "ret").unwrap_or(tokens.len())];
            captures.address &= general.iter().any(|token| token.is("address"));
            captures.for_reading &= general.iter().any(|token| token.text.ends_with("provenance"));
            captures.for_writing &= general.iter().any(|token| token.is("provenance"));
            captures.by_returning &=
                tokens.iter().any(|token| token.is("address") || token.text.ends_with("provenance"));
        }
        captures
    }
}

/// A set of things that a function may do unless an attribute rules them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Liberties(u8);

impl Liberties {
    pub const UNWIND: Liberties = Liberties(1);
    pub const NEVER_RETURN: Liberties = Liberties(2);
    pub const FREE: Liberties = Liberties(4);
    pub const SYNCHRONIZE: Liberties = Liberties(8);
    pub const CALL_BACK: Liberties = Liberties(16);

    const ALL: [(Liberties, &[&str], &str); 5] = [
        (Liberties::UNWIND, &["nounwind"], "unwind"),
        (Liberties::NEVER_RETURN, &["willreturn"], "never return"),
        (Liberties::FREE, &["nofree"], "free memory"),
        (Liberties::SYNCHRONIZE, &["nosync"], "synchronize with other threads"),
        (Liberties::CALL_BACK, &["nocallback", "norecurse"], "call back into this module"),
    ];

    pub fn of(attributes: &Attributes) -> Liberties {
        let left = Liberties::ALL.iter().filter(|(_, words, _)| !attributes.has_any(words));
        Liberties(left.fold(0, |all, (liberty, ..)| all | liberty.0))
    }

    pub fn has(self, liberty: Liberties) -> bool {
        self.0 & liberty.0 != 0
    }

    pub fn and(self, other: Liberties) -> Liberties {
        Liberties(self.0 & other.0)
    }

    pub fn with(self, other: Liberties) -> Liberties {
        Liberties(self.0 | other.0)
    }

    pub fn without(self, other: Liberties) -> Liberties {
        Liberties(self.0 & !other.0)
    }

    /// One of them, as a verb.
    pub fn example(self) -> Option<&'static str> {
        Liberties::ALL.iter().find(|(liberty, ..)| self.has(*liberty)).map(|(_, _, verb)| *verb)
    }
}
