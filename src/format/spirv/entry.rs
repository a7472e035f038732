//! An entry point as a source, or as a tool's output.

use super::reader::{Read, Reader, Role, Unread, invalid};
use super::syntax::{Instruction, Module};
use super::types::number;
use crate::format::reading::{Refusal, Use};
use crate::kernel::{Dimensions, Interface, Launch, Line, OpKind, Open, Operand, Premise, Source, SyntaxError, limits};
use crate::lift::Code;

/// Unless the user gives another.
const SUBGROUP_SIZE: u32 = 32;
const OPEN_MEETINGS: &str = "who meets at a subgroup operation is definite only under maximal reconvergence";

fn name<'m>(entry: &Instruction<'m>) -> &'m str {
    entry.operands.get(2).map_or("", |name| name.trim_matches('"'))
}

/// A kernel that is one warp can have any number of lanes. It is then the first part of a subgroup.
fn subgroup_size(interface: &Interface, role: Role) -> u32 {
    let lanes = interface.hardware_lanes();
    if role == Role::Output && interface.warps() == 1 { lanes.next_power_of_two() } else { lanes }
}

impl<'m> Module<'m> {
    /// The entry points. Of several stages under one name, the compute shader counts.
    pub fn names(&self) -> Vec<&'m str> {
        self.all("EntryPoint").map(name).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// `lanes` is the size of a subgroup, if the user gives one.
    pub fn source(&'m self, name: &str, purpose: Use, lanes: Option<u32>) -> Result<Source, Refusal> {
        let mut interface = Interface::new(name, lanes.unwrap_or(SUBGROUP_SIZE));
        interface.launch = Launch { wave: interface.lanes, ..Launch::with_guessed_grid() };
        let role = if matches!(purpose, Use::Compare(_)) { Role::Source } else { Role::Alone };
        let source = self.read(name, interface, role)?;
        let is_written = |kind: &OpKind| !matches!(kind, OpKind::Compute { opcode, .. } if !opcode.is_writable());
        let is_unmodelled = source.kernel.premises.values().any(|premise| matches!(premise, Premise::Unmodelled(_)));
        if purpose == Use::Translate && (is_unmodelled || !source.kernel.ops().all(|op| is_written(&op.kind))) {
            let message = "it has an instruction that our own languages cannot spell".into();
            return Err(Refusal::Unsupported { line: Line::default(), message });
        }
        Ok(source)
    }

    /// What a tool made of a shader with this interface.
    pub fn output_of(&'m self, name: &str, source: &Interface) -> Result<Source, Refusal> {
        self.read(name, source.clone(), Role::Output)
    }

    fn read(&'m self, wanted: &str, interface: Interface, role: Role) -> Result<Source, Refusal> {
        let code = Code::new(false);
        code.new_block("entry");
        let mut reader = Reader {
            module: self,
            code: &code,
            subgroup_size: subgroup_size(&interface, role),
            interface,
            role,
            layout: Default::default(),
            block: Dimensions::ONE,
            types: Default::default(),
            globals: Default::default(),
            locals: Default::default(),
            has_meetings: self
                .instructions
                .iter()
                .any(|it| it.name.starts_with("Group") || it.name.starts_with("Subgroup")),
            excuse: None,
            leaves_meetings_open: false,
            work: 0,
            depth: 0,
        };
        let read = reader.entry_point(wanted);
        let (line, number) = (code.line.get(), code.line.get().number().unwrap_or(1));
        let refusal = |what| Refusal::Unsupported { line, message: format!("{what} is unsupported (line {number})") };
        match read {
            Ok(()) => {}
            Err(Unread::Invalid(why)) => return Err(SyntaxError::new(number, 1, why).into()),
            Err(Unread::Unknown(detail)) => return Err(refusal(format!("a shader {detail}"))),
            Err(Unread::Refused(what)) => return Err(refusal(what)),
        }
        let Reader { interface, mut excuse, leaves_meetings_open, .. } = reader;
        let mut unchecked = None;
        match role {
            Role::Source if leaves_meetings_open => excuse = Some(OPEN_MEETINGS),
            Role::Output if leaves_meetings_open && !interface.launch.leaves_meetings_open => {
                unchecked = Some("the output does not ask for maximal reconvergence, so other lanes may meet".into());
            }
            _ => {}
        }
        let (kernel, results) = code.finish(interface);
        kernel.verify().map_err(|error| refusal(format!("a shader where {error}")))?;
        Ok(Source {
            is_declared: false,
            is_shader: true,
            open: Open { any_nan: true, results },
            excuse: excuse.map(String::from),
            unchecked,
            ..kernel.into()
        })
    }
}

impl<'m> Reader<'m> {
    /// The operands of the execution mode `mode` of `function`.
    fn mode(&self, function: &str, mode: &str) -> Option<&'m [&'m str]> {
        let mut modes = self.module.all("ExecutionMode").chain(self.module.all("ExecutionModeId"));
        modes.find(|it| it.operands.starts_with(&[function, mode])).map(|it| &it.operands[2..])
    }

    fn local_size(&mut self, function: &str) -> Read<Dimensions> {
        let mut decorations = self.module.all("Decorate");
        let constant = decorations.find(|it| it.operands.get(1..) == Some(&["BuiltIn", "WorkgroupSize"]));
        let sizes: Vec<u64> = match (constant, self.mode(function, "LocalSizeId"), self.mode(function, "LocalSize")) {
            (Some(constant), ..) => {
                let parts = self.plain(constant.operands[0])?.parts.into_iter();
                parts.map(|part| if let Operand::Imm(size) = part { size } else { 0 }).collect()
            }
            (_, Some(ids), _) => ids.iter().map(|id| self.literal(id)).collect::<Read<_>>()?,
            (.., sizes) => sizes.unwrap_or_default().iter().map(|size| number(size)).collect::<Read<_>>()?,
        };
        let (&[x, y, z], false) = (&sizes[..], sizes.contains(&0)) else {
            return invalid("the shader has no size for its workgroup");
        };
        if x.saturating_mul(y).saturating_mul(z) > limits::THREADS.into() {
            return Err(Unread::Refused(format!("a workgroup of over {} invocations", limits::THREADS)));
        }
        Ok(Dimensions([x, y, z].map(|size| size as u32)))
    }

    fn entry_point(&mut self, wanted: &str) -> Read {
        let named = self.module.all("EntryPoint").filter(|entry| name(entry) == wanted);
        let Some(entry) = named.min_by_key(|entry| entry.operands[0] != "GLCompute") else {
            return invalid(format!("there is no entry point `{wanted}`"));
        };
        self.move_to(entry);
        let (stage, function) = (entry.operands[0], entry.operands[1]);
        if stage != "GLCompute" {
            return Err(Unread::Refused(format!("the stage `{stage}`")));
        } else if !self.subgroup_size.is_power_of_two() {
            return Err(Unread::Refused("a subgroup whose size is no power of two".into()));
        } else if self.module.all("DecorationGroup").next().is_some() {
            return Err(Unread::Refused("a group of decorations".into()));
        }
        self.block = self.local_size(function)?;
        if self.role == Role::Output && self.interface.block() != self.block {
            return Err(Unread::Refused("an output whose workgroup has another size than its source's".into()));
        }
        self.interface.launch.limit_block(Some(self.block), Some(self.block.count()));
        self.interface.set_block(self.block);
        self.leaves_meetings_open = self.has_meetings && self.mode(function, "MaximallyReconvergesKHR").is_none();
        if self.role == Role::Source {
            self.interface.launch.leaves_meetings_open = self.leaves_meetings_open;
        }
        self.declare_bindings()?;
        self.inline(function, Vec::new(), None)
    }
}
