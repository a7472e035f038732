//! A module as the driver has compiled it, with a binding for each of its buffers.

use ash::vk;

use crate::Result;
use crate::device::{Device, MAXIMAL_RECONVERGENCE};
use crate::module::Module;

pub const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// A handle is null until it is made.
pub struct Pipeline<'d> {
    pub device: &'d Device,
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    /// From set 0 up to the last that the module uses.
    pub sets: Vec<vk::DescriptorSetLayout>,
    shader: vk::ShaderModule,
}

/// Refuses what the device need not survive.
fn check_fit(device: &Device, module: &Module) -> Result<()> {
    let limits = &device.limits;
    let invocations = module.workgroup.iter().fold(1, |all: u32, &size| all.saturating_mul(size));
    let lack = if module.reconverges_maximally && !device.extensions.contains(&MAXIMAL_RECONVERGENCE) {
        "maximal reconvergence"
    } else if !(1..=limits.max_compute_work_group_invocations).contains(&invocations)
        || module.workgroup.iter().zip(limits.max_compute_work_group_size).any(|(&size, most)| size > most)
    {
        "a workgroup of this size"
    } else if module.buffers.keys().any(|&(set, _)| set >= limits.max_bound_descriptor_sets) {
        "that many descriptor sets"
    } else {
        return Ok(());
    };
    Err(format!("the module needs {lack}, which {} with {} does not have", device.name, device.driver).into())
}

impl<'d> Pipeline<'d> {
    pub fn new(device: &'d Device, module: &Module, flags: vk::PipelineCreateFlags) -> Result<Pipeline<'d>> {
        check_fit(device, module)?;
        let (raw, layout, sets, shader) = Default::default();
        let mut pipeline = Pipeline { device, raw, layout, sets, shader };
        pipeline.lay_out(module)?;
        pipeline.compile(module, flags).map_err(|why| format!("the driver does not compile the module: {why}"))?;
        Ok(pipeline)
    }

    fn lay_out(&mut self, module: &Module) -> Result<()> {
        let set_count = module.buffers.keys().last().map_or(0, |&(set, _)| set + 1);
        for set in 0..set_count {
            let mut bindings = Vec::new();
            for (&(_, number), &kind) in module.buffers.range((set, 0)..(set + 1, 0)) {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(number).stage_flags(STAGE);
                bindings.push(binding.descriptor_type(kind).descriptor_count(1));
            }
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: no two bindings have one number.
            self.sets.push(unsafe { self.device.raw.create_descriptor_set_layout(&info, None) }?);
        }
        // All the room that there is, so that any block of push constants fits.
        let size = self.device.limits.max_push_constants_size;
        let ranges = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&self.sets).push_constant_ranges(&ranges);
        // SAFETY: the sets are this device's, and within its limit.
        self.layout = unsafe { self.device.raw.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn compile(&mut self, module: &Module, flags: vk::PipelineCreateFlags) -> Result<()> {
        let device = &self.device.raw;
        // SAFETY: the user answers for the module being valid.
        self.shader =
            unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&module.words), None) }?;
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(self.device.subgroup);
        let mut stage =
            vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(self.shader).name(&module.entry);
        if self.device.can_require_subgroup {
            stage = stage.push_next(&mut size);
        }
        let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(self.layout);
        // SAFETY: the layout has every resource of the module, and the device offers this size of subgroup.
        let made = unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.raw = made.map_err(|(_, why)| why)?[0];
        Ok(())
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        let device = &self.device.raw;
        // SAFETY: each handle is this device's or null, and a dispatch has ended before its pipeline is dropped.
        unsafe {
            device.destroy_pipeline(self.raw, None);
            device.destroy_shader_module(self.shader, None);
            device.destroy_pipeline_layout(self.layout, None);
            for &set in &self.sets {
                device.destroy_descriptor_set_layout(set, None);
            }
        }
    }
}
