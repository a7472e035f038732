//! The promises that no run can check. A source's are recorded. One that only the output makes leaves the verdict
//! `unknown`, so that nothing passes because we cannot see it.

use super::Role;
use super::attributes::{Attributes, Signature};
use super::effects::Liberties;
use super::floats::denormal_modes;
use super::lex::Kind;
use super::library::is_library;
use super::reader::Reader;

/// The attributes of a parameter that are checked, or that say nothing of what the function does.
const ON_PARAMETERS: &str = "align byref byval captures dereferenceable dereferenceable_or_null immarg initializes inreg \
    nocapture nofpclass nonnull noundef range readnone readonly returned signext sret writeonly zeroext";

/// The same for a function or a call. Of the harmless ones, only those that a pass may add matter.
const ON_FUNCTIONS: &str = "addrspace align alwaysinline argmemonly cold comdat convergent denormal_fpenv hot \
    inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint local_unnamed_addr memory minsize mustprogress nobuiltin \
    nocallback noduplicate nofree noimplicitfloat noinline nomerge nonlazybind norecurse noreturn nosync nounwind \
    null_pointer_is_valid optsize readnone readonly section ssp sspreq sspstrong unnamed_addr uwtable willreturn writeonly";

/// The attributes that change how a value is passed.
const CONVENTION: [&str; 6] = ["byref", "byval", "inreg", "signext", "sret", "zeroext"];

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl Reader<'_> {
    /// Notes a promise. `what` is a phrase whose subject is the function.
    pub fn claim(&mut self, what: impl AsRef<str>) {
        let what = what.as_ref();
        match self.role {
            _ if self.convention.claims.contains(what) => {}
            Role::Before(..) => _ = self.convention.claims.insert(what.into()),
            Role::After(_) => self.leave_unchecked(format!("only the output {what}, and no run can check that")),
            _ => {}
        }
    }

    /// Claims what callers depend on, so that a change either way is seen.
    pub fn claim_convention(&mut self, signature: &Signature) {
        if !self.role.is_paired() {
            return;
        }
        if is_library(signature.name.text) {
            self.excuse(format!("LLVM knows what `{}` does, and may use that", signature.name.text));
        }
        let [of_floats, of_doubles] = denormal_modes(&signature.attributes);
        self.claim(format!("has the denormal mode {of_doubles}, and {of_floats} for floats"));
        let passing = |attributes: &Attributes| {
            let words: Vec<&str> = CONVENTION.into_iter().filter(|word| attributes.has(word)).collect();
            if words.is_empty() { "plain".into() } else { format!("`{}`", words.join(" ")) }
        };
        self.claim(format!("has a {} result", passing(&signature.prefix)));
        for (position, parameter) in signature.parameters.iter().enumerate() {
            self.claim(format!("has a {} parameter {position}", passing(&parameter.attributes)));
        }
    }

    pub fn claim_function(&mut self, attributes: &Attributes) {
        if !self.role.is_paired() {
            return;
        }
        for word in attributes.words().filter(|word| !is_among(ON_FUNCTIONS, word)) {
            self.claim(format!("has the attribute `{word}`"));
        }
        if let Some(mut rest) = attributes.get("personality") {
            let mut tokens = std::iter::from_fn(|| Some(rest.take()).filter(|it| it.kind != Kind::End && !it.is("{")));
            let name = tokens.find(|token| token.kind == Kind::Global).map_or("", |token| token.text);
            self.claim(format!("has the personality `@{name}`"));
        }
    }

    pub fn claim_parameter(&mut self, position: usize, attributes: &Attributes) {
        let is_inlined = self.frame.scope != 0;
        if is_inlined && attributes.has("noalias") {
            self.note_alias_scopes();
        }
        if !self.role.is_paired() {
            return;
        }
        if attributes.has("dead_on_unwind") && self.convention.callees_throw {
            self.excuse("a `dead_on_unwind` argument lets a pass drop stores");
        }
        if attributes.has("dead_on_return") {
            self.excuse("a `dead_on_return` argument lets a pass drop stores");
        }
        for word in attributes.words().filter(|word| !is_among(ON_PARAMETERS, word)) {
            // Where the function as a whole frees nothing, that is checked.
            if word == "nofree" && !self.scopes[self.frame.scope].liberties.has(Liberties::FREE) {
                continue;
            }
            // A pass may reorder the parameters of a function that only its own module calls.
            let place = if is_inlined { "a parameter of a callee".into() } else { format!("parameter {position}") };
            self.claim(format!("has `{word}` on {place}"));
        }
    }
}
