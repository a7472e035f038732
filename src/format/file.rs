//! A file of any format, as the sources or programs in it. Each is read only when it is asked for, so that one
//! that is large or unsupported costs no other.

use super::llvm::{self, Module};
use super::reading::{Refusal, Use};
use super::recognize::Format;
use super::{amdgcn, ptx, sass, spirv};
use crate::kernel::{Asked, Interface, Kernel, Line, Name, Processor, Source, SyntaxError};
use crate::machine::{Executable, Kind, Unsupported, parse_program};
use crate::run::{Origin, Subject};

enum Content<'a> {
    Kernel(Box<Kernel>),
    /// It is parsed again for each machine that it runs on.
    Program(&'a str, Box<dyn Executable>),
    Llvm(Box<Module<'a>>),
    Ptx(Box<ptx::Module<'a>>),
    Spirv(Box<spirv::Module<'a>>),
    Amdgcn(amdgcn::Listing<'a>),
    Sass(sass::Listing<'a>),
}

pub struct File<'a> {
    content: Content<'a>,
    /// The kernels, functions or programs that each get a verdict. They are asked for by their position here.
    pub names: Vec<Name>,
    /// In place of what the file declares.
    asked: Asked,
}

fn unsupported(Unsupported(message): Unsupported) -> Refusal {
    Refusal::Unsupported { line: Line::default(), message }
}

impl<'a> File<'a> {
    /// Text that is recognised as nothing is read as `.simt`, whose errors then say what is wrong.
    pub fn parse(text: &'a str, asked: Asked) -> Result<File<'a>, SyntaxError> {
        let content = match Format::of(text).unwrap_or(Format::Simt) {
            Format::Simt => {
                let mut kernel: Kernel = text.parse()?;
                kernel.launch_as(&asked).map_err(unlaunchable)?;
                Content::Kernel(Box::new(kernel))
            }
            Format::Program => Content::Program(text, launched(parse_program(text)?, &asked)?),
            Format::Llvm => Content::Llvm(Box::new(Module::parse(text)?)),
            Format::Ptx => Content::Ptx(Box::new(ptx::Module::parse(text)?)),
            Format::Spirv => Content::Spirv(Box::new(spirv::Module::parse(text)?)),
            Format::Amdgcn => Content::Amdgcn(amdgcn::Listing::parse(text)?),
            Format::Sass => Content::Sass(sass::Listing::parse(text)?),
        };
        let names = match &content {
            Content::Kernel(kernel) => vec![&*kernel.interface.name],
            Content::Program(_, program) => vec![&*program.code().interface.name],
            Content::Llvm(module) => module.launchable(module.entries(), &asked),
            Content::Ptx(module) => module.names(&asked),
            Content::Spirv(module) => module.names(),
            Content::Amdgcn(listing) => listing.names(),
            Content::Sass(listing) => listing.names(),
        };
        Ok(File { names: names.into_iter().map(Name::from).collect(), content, asked })
    }

    /// The interface of a file that declares its input, which only our own formats do.
    pub fn declared(&self) -> Option<&Interface> {
        match &self.content {
            Content::Kernel(kernel) => Some(&kernel.interface),
            Content::Program(_, program) => Some(&program.code().interface),
            _ => None,
        }
    }

    /// The machine of a program, even if it cannot be decoded. `None` for a source.
    pub fn machine(&self, unit: usize) -> Option<&'static str> {
        match &self.content {
            Content::Kernel(_) | Content::Llvm(_) | Content::Ptx(_) | Content::Spirv(_) => None,
            Content::Program(_, program) => Some(program.machine()),
            Content::Amdgcn(listing) => Some(listing.machine(unit)),
            Content::Sass(listing) => Some(listing.machine(unit)),
        }
    }

    /// Whether it is a vendor's assembly.
    pub fn is_listing(&self) -> bool {
        matches!(self.content, Content::Amdgcn(_) | Content::Sass(_))
    }

    /// Whether `after` can share its memory. The resources of SPIR-V pair with those of few other formats.
    pub fn can_become(&self, after: &File) -> bool {
        matches!(self.content, Content::Kernel(_)) || self.has_bindings() == after.has_bindings()
    }

    /// Whether it is a Vulkan shader, as SPIR-V or as a driver's listing.
    fn has_bindings(&self) -> bool {
        match &self.content {
            Content::Amdgcn(listing) => listing.is_shader(),
            content => matches!(content, Content::Spirv(_)),
        }
    }

    /// The hardware that a listing is for.
    pub fn processor(&self, unit: usize) -> Option<Processor> {
        match &self.content {
            Content::Amdgcn(listing) => Some(listing.processor(unit)),
            Content::Ptx(_) | Content::Sass(_) => Some(ptx::PROCESSOR),
            _ => None,
        }
    }

    /// What a compiler made of the source `name`. With `is_only`, it read no other, and a single output is that
    /// one's under any name.
    pub fn find_output(&self, name: &str, is_only: bool) -> Option<usize> {
        let found = match &self.content {
            Content::Amdgcn(listing) => listing.find(name),
            Content::Sass(listing) => listing.find(name),
            Content::Ptx(_) => self.position(name).or_else(|| self.position(&ptx::symbol(name))),
            _ => self.position(name),
        };
        found.or((is_only && self.names.len() == 1).then_some(0))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| **other == *name)
    }

    pub fn source(&self, unit: usize, purpose: Use) -> Result<Source, Refusal> {
        match &self.content {
            Content::Kernel(kernel) => Ok(Source::from((**kernel).clone())),
            Content::Llvm(module) => module.source(&self.names[unit], purpose),
            Content::Ptx(module) => module.source(&self.names[unit], purpose),
            Content::Spirv(module) => {
                // Its subgroups are the waves of its listing.
                let wave = if let Use::Compare(Some(processor)) = purpose { Some(processor.wave) } else { None };
                module.source(&self.names[unit], purpose, self.asked.lanes.or(wave))
            }
            _ => Err(unsupported(Unsupported("this is a machine's program, and a kernel is needed here".into()))),
        }
    }

    /// A source that our own languages can spell, with its launch and its buffers fixed.
    pub fn plain_source(&self, unit: usize) -> Result<Source, Refusal> {
        let mut source = self.source(unit, Use::Translate)?;
        let interface = &mut source.kernel.interface;
        if !source.is_declared {
            interface.launch_as(&self.asked).map_err(|why| unsupported(Unsupported(why)))?;
        }
        for buffer in &mut interface.buffers {
            buffer.make_dense();
        }
        source.kernel.fix_launch();
        source.kernel.verify().map_err(|error| unsupported(Unsupported(error.message)))?;
        Ok(source)
    }

    /// What is to be run: as the output of `source`, or by itself. A program runs on its own machine unless
    /// another is named.
    pub fn subject(&self, unit: usize, source: Option<&Interface>, machine: Option<&Kind>) -> Result<Subject, Refusal> {
        let machine_name = machine.map(|machine| machine.name);
        Ok(match (&self.content, source) {
            (Content::Llvm(module), Some(source)) => module.output_of(&self.names[unit], source)?.into(),
            (Content::Ptx(module), Some(source)) => module.output_of(&self.names[unit], source)?.into(),
            (Content::Spirv(module), Some(source)) => module.output_of(&self.names[unit], source)?.into(),
            (Content::Llvm(_) | Content::Ptx(_) | Content::Spirv(_) | Content::Kernel(_), _) => {
                self.source(unit, Use::Run)?.into()
            }
            (Content::Program(text, _), _) => {
                let program = machine.map_or_else(|| parse_program(text), |machine| (machine.parse)(text))?;
                Subject::Program(launched(program, &self.asked)?, Origin::Written)
            }
            (Content::Amdgcn(listing), _) => {
                Subject::Program(listing.program(unit, source, machine_name).map_err(unsupported)?, Origin::Compiled)
            }
            (Content::Sass(listing), _) => {
                let mut program = listing.program(unit, source, machine_name).map_err(unsupported)?;
                program.code_mut().meets_freely = true;
                Subject::Program(program, Origin::Compiled)
            }
        })
    }

    /// Two modules of LLVM IR are read side by side. Any other two files come back, with IR set to its listing's target.
    pub fn into_modules(self, after: File<'a>) -> Result<llvm::Pairs<'a>, Box<[File<'a>; 2]>> {
        match (self, after) {
            (File { content: Content::Llvm(before), asked, .. }, File { content: Content::Llvm(after), .. }) => {
                Ok(llvm::Pairs::new(*before, *after, asked))
            }
            (mut before, after) => {
                match (&mut before.content, &after.content) {
                    (Content::Llvm(module), Content::Amdgcn(_)) => module.compile_for("amdgcn"),
                    (Content::Llvm(module), Content::Ptx(_) | Content::Sass(_)) => module.compile_for("nvptx64"),
                    _ => {}
                }
                Err(Box::new([before, after]))
            }
        }
    }
}

fn unlaunchable(why: String) -> SyntaxError {
    SyntaxError::new(1, 1, why)
}

fn launched(mut program: Box<dyn Executable>, asked: &Asked) -> Result<Box<dyn Executable>, SyntaxError> {
    program.code_mut().interface.launch_as(asked).map_err(unlaunchable)?;
    Ok(program)
}
