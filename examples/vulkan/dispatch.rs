//! Runs a module once, and reads its buffers back.

use std::time::Duration;

use ash::vk;
use serde::Deserialize;

use crate::Result;
use crate::device::Device;
use crate::module::Module;
use crate::pipeline::{Pipeline, STAGE};

/// A shader that the reference finishes takes far less.
const PATIENCE: Duration = Duration::from_secs(20);

/// What a run starts from: the key `dispatch` of `warpcheck run --json`.
#[derive(Deserialize)]
pub struct Start {
    pub lanes: u32,
    pub threads: [u32; 3],
    pub groups: [u32; 3],
    pub buffers: Vec<Bound>,
    pub push_constants: Vec<u8>,
}

#[derive(Deserialize)]
pub struct Bound {
    pub name: String,
    pub set: u32,
    pub binding: u32,
    pub words: Vec<u32>,
}

/// What one dispatch owns. A handle is null until it is made.
struct Dispatch<'d> {
    device: &'d Device,
    /// One for each buffer of the start.
    buffers: Vec<vk::Buffer>,
    memories: Vec<vk::DeviceMemory>,
    /// Where the host sees each of those.
    mapped: Vec<*mut u32>,
    descriptors: vk::DescriptorPool,
    commands: vk::CommandPool,
    fence: vk::Fence,
}

/// The final words of each buffer of `start`.
pub fn run(device: &Device, module: &Module, start: &Start) -> Result<Vec<Vec<u32>>> {
    let limits = &device.limits;
    if start.push_constants.len() > limits.max_push_constants_size as usize {
        return Err(format!("the device has only {} bytes of push constants", limits.max_push_constants_size).into());
    }
    let pipeline = Pipeline::new(device, module, vk::PipelineCreateFlags::empty())?;
    let (buffers, memories, mapped, descriptors, commands, fence) = Default::default();
    let mut dispatch = Dispatch { device, buffers, memories, mapped, descriptors, commands, fence };
    for bound in &start.buffers {
        dispatch.add_buffer(&bound.words)?;
    }
    let sets = dispatch.bind(&pipeline, module, start)?;
    let commands = dispatch.record(&pipeline, &sets, start)?;
    dispatch.submit(commands)?;
    let contents = start.buffers.iter().zip(&dispatch.mapped).map(|(bound, &words)| {
        // SAFETY: that many words are mapped, and the device is done with them.
        unsafe { std::slice::from_raw_parts(words, bound.words.len()) }.to_vec()
    });
    Ok(contents.collect())
}

impl Dispatch<'_> {
    fn add_buffer(&mut self, words: &[u32]) -> Result<()> {
        let device = &self.device.raw;
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let info = vk::BufferCreateInfo::default().size(4 * words.len().max(1) as u64).usage(usage);
        // SAFETY: the size is not 0.
        let buffer = unsafe { device.create_buffer(&info, None) }?;
        self.buffers.push(buffer);
        // SAFETY: the buffer is this device's.
        let needs = unsafe { device.get_buffer_memory_requirements(buffer) };

        let shared = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let mut kinds = (0..).zip(self.device.memory.memory_types_as_slice());
        let kind =
            kinds.find(|(at, kind)| needs.memory_type_bits >> at & 1 == 1 && kind.property_flags.contains(shared));
        let (kind, _) = kind.ok_or("the device has no memory that the host can see")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
        // SAFETY: the memory is of the size and of a kind that the buffer asks for, so the words fit its mapping.
        unsafe {
            let memory = device.allocate_memory(&info, None)?;
            self.memories.push(memory);
            device.bind_buffer_memory(buffer, memory, 0)?;
            let mapped: *mut u32 = device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast();
            mapped.copy_from_nonoverlapping(words.as_ptr(), words.len());
            self.mapped.push(mapped);
        }
        Ok(())
    }

    /// The descriptor sets, with a buffer at each binding of `module`.
    fn bind(&mut self, pipeline: &Pipeline, module: &Module, start: &Start) -> Result<Vec<vk::DescriptorSet>> {
        if module.buffers.is_empty() {
            return Ok(Vec::new());
        }
        let device = &self.device.raw;
        let sizes: Vec<_> =
            module.buffers.values().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 }).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(pipeline.sets.len() as u32).pool_sizes(&sizes);
        // SAFETY: the pool has room for exactly these sets.
        let sets = unsafe {
            self.descriptors = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptors);
            device.allocate_descriptor_sets(&info.set_layouts(&pipeline.sets))?
        };
        for (&(set, binding), &kind) in &module.buffers {
            let position = start.buffers.iter().position(|bound| (bound.set, bound.binding) == (set, binding));
            let position =
                position.ok_or_else(|| format!("the kernel has no buffer for binding {binding} of set {set}"))?;
            let whole = [vk::DescriptorBufferInfo { buffer: self.buffers[position], offset: 0, range: vk::WHOLE_SIZE }];
            let write = vk::WriteDescriptorSet::default().dst_set(sets[set as usize]).dst_binding(binding);
            // SAFETY: the set's layout has this binding, of this kind.
            unsafe { device.update_descriptor_sets(&[write.descriptor_type(kind).buffer_info(&whole)], &[]) };
        }
        Ok(sets)
    }

    fn record(&mut self, pipeline: &Pipeline, sets: &[vk::DescriptorSet], start: &Start) -> Result<vk::CommandBuffer> {
        let (device, compute, [x, y, z]) = (&self.device.raw, vk::PipelineBindPoint::COMPUTE, start.groups);
        let mut constants = start.push_constants.clone();
        constants.resize(self.device.limits.max_push_constants_size as usize, 0);
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (shader, host) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        // SAFETY: the commands go into a fresh buffer, and bind all that the pipeline's layout has before the dispatch.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.device.queue_family);
            self.commands = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.commands).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?[0];
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            device.cmd_bind_pipeline(commands, compute, pipeline.raw);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, compute, pipeline.layout, 0, sets, &[]);
            }
            device.cmd_push_constants(commands, pipeline.layout, STAGE, 0, &constants);
            device.cmd_dispatch(commands, x, y, z);
            device.cmd_pipeline_barrier(commands, shader, host, vk::DependencyFlags::empty(), &[to_host], &[], &[]);
            device.end_command_buffer(commands)?;
            Ok(commands)
        }
    }

    /// Returns only once the device is done.
    fn submit(&mut self, commands: vk::CommandBuffer) -> Result<()> {
        let (device, commands) = (&self.device.raw, [commands]);
        // SAFETY: only this thread uses the queue, and the fence is fresh.
        let waited = unsafe {
            self.fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let queue = device.get_device_queue(self.device.queue_family, 0);
            device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&commands)], self.fence)?;
            device.wait_for_fences(&[self.fence], true, PATIENCE.as_nanos() as u64)
        };
        if waited == Err(vk::Result::TIMEOUT) {
            // Vulkan cannot stop a dispatch, and nothing that it uses may be freed.
            eprintln!(
                "the driver has not finished a shader in {PATIENCE:?}, and the reference has: --verbose names it"
            );
            std::process::exit(1);
        }
        Ok(waited?)
    }
}

impl Drop for Dispatch<'_> {
    fn drop(&mut self) {
        let device = &self.device.raw;
        // SAFETY: each handle is this device's or null, and the device is done with them or lost.
        unsafe {
            device.destroy_fence(self.fence, None);
            device.destroy_command_pool(self.commands, None);
            device.destroy_descriptor_pool(self.descriptors, None);
            for &buffer in &self.buffers {
                device.destroy_buffer(buffer, None);
            }
            for &memory in &self.memories {
                device.free_memory(memory, None);
            }
        }
    }
}
