//! What the code shows about the memory that a caller has to give it, so that inputs can be made to fit.

use super::convention::open_buffer;
use super::lex::Token;
use super::origins::{Origins, Root};
use super::reader::Reader;
use super::settle::{Act, Deed};
use super::{Read, Role};
use crate::kernel::{BufferId, Exposure, Opcode::*, Operand, Operand::Imm, Purpose, Space};
use crate::lift::Build;

impl Reader<'_> {
    /// Tells the inputs what is worth trying on the buffers that the code is given.
    pub fn describe_inputs(&mut self, origins: &mut Origins, deeds: &[Deed]) {
        if !self.role.is_source() {
            return;
        }
        let mut needed: Vec<u64> = vec![1; self.scopes[0].pointers.len()];
        let mut of_unknown = 1;
        for deed in deeds {
            let Act::IsAligned(align) = deed.act else { continue };
            for root in origins.roots(0, deed.pointer) {
                match root {
                    Root::Lent(index) => needed[index] = needed[index].max(align),
                    Root::Unknown => of_unknown = of_unknown.max(align),
                    Root::Object(_) => {}
                }
            }
        }
        for ((buffer, lent), align) in
            self.convention.argument_buffers().into_iter().zip(&self.scopes[0].pointers).zip(needed)
        {
            let align = align.max(lent.align).max(if lent.has_escaped { of_unknown } else { 1 });
            self.convention.interface.buffers[buffer].placement.needed_align = align.min(1 << 16) as u32;
        }
        let is_plain = self.role.is_paired() && !self.convention.is_kernel;
        for buffer in &mut self.convention.interface.buffers {
            let placement = &buffer.placement;
            buffer.placement.may_be_poison =
                is_plain && (placement.needed_align != 0 || placement.exposure == Exposure::Open);
        }
    }

    /// Adds a buffer for the pointers in memory to point to, if the function loads any that it did not store itself.
    pub fn add_pointee(&mut self, origins: &mut Origins, deeds: &[Deed], at: &Token) -> Read<()> {
        if matches!(self.role, Role::After(_) | Role::Written(_)) {
            return Ok(());
        }
        let mut copied_to = Vec::new();
        for deed in deeds.iter().filter(|deed| matches!(deed.act, Act::IsCopiedTo { .. })) {
            copied_to.extend(self.objects_at(origins, deed.pointer).0);
        }
        copied_to.sort_unstable();
        for deed in deeds {
            let Act::LoadsPointer { value, width } = deed.act else { continue };
            let (objects, is_all) = self.objects_at(origins, deed.pointer);
            let is_filled_outside = |buffer: &BufferId| {
                let space = self.convention.interface.buffers[*buffer].space;
                space == Space::Input || copied_to.binary_search(buffer).is_ok() || self.is_exposed(*buffer)
            };
            if is_all && !objects.iter().any(is_filled_outside) {
                continue;
            }
            self.aliasing.has_foreign_pointers = true;
            let pointee = self.convention.shared_buffer("pointee", at, open_buffer)?;
            self.convention.interface.buffers[pointee].placement.purpose = Purpose::Pointee;
            if self.role.is_source() && width == 64 {
                self.code.insert(deed.place, || self.refuse_forged_pointer(deed, value));
            }
            self.spend(std::mem::take(&mut origins.work) + self.convention.interface.buffers.len(), at)?;
        }
        Ok(())
    }

    /// Skips an input whose memory happens to hold the address of a buffer that no caller could point to.
    fn refuse_forged_pointer(&self, deed: &Deed, value: Operand) {
        let (code, buffers) = (self.code, &self.convention.interface.buffers);
        let arguments = self.convention.argument_buffers();
        // Both sets have a bit for each buffer's number. Those that are added later are the output's, or a ledger.
        let (mut inputs, mut secret) = (0u64, u64::MAX.unbounded_shl(buffers.len() as u32 + 1) << 1 >> 1);
        for (number, (id, buffer)) in (1..63).zip(buffers.iter_enumerated()) {
            inputs |= u64::from(buffer.space == Space::Input) << number;
            let is_noalias = buffer.placement.exposure == Exposure::Hidden && arguments.contains(&id);
            secret |= u64::from(is_noalias || self.convention.is_bookkeeping(id)) << number;
        }
        let is_in = |set: u64, pointer, width| {
            code.op(Mov, 1, [code.wide(Shr, Imm(set), code.wide(Minu, code.buffer_number(pointer, width), 63))])
        };
        let is_forged = code.select(1, is_in(inputs, deed.pointer, deed.of.width), is_in(secret, value, 64), Imm(0));
        code.limit(code.not(is_forged), "memory holds a pointer that no caller could have");
    }
}
