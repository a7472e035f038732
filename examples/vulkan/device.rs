//! Opens a device with every feature that it has, so that it takes whatever a module may declare.

use std::ffi::CStr;

use ash::{khr, vk};

use crate::Result;

pub const MAXIMAL_RECONVERGENCE: &CStr = khr::shader_maximal_reconvergence::NAME;
pub const LISTINGS: &CStr = khr::pipeline_executable_properties::NAME;

/// It lives as long as the process, so nothing destroys it.
pub struct Device {
    pub instance: ash::Instance,
    pub raw: ash::Device,
    pub queue_family: u32,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub limits: vk::PhysicalDeviceLimits,
    pub name: String,
    /// Such as `Mesa 25.0.7`.
    pub driver: String,
    pub is_radv: bool,
    pub subgroup: u32,
    /// Whether a pipeline can insist on that size. If not, it is the only one.
    pub can_require_subgroup: bool,
    pub extensions: Vec<&'static CStr>,
}

fn text(name: std::result::Result<&CStr, std::ffi::FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn instance() -> Result<ash::Instance> {
    // SAFETY: this runs the initializers of the system's Vulkan loader, which every Vulkan program trusts.
    let entry = unsafe { ash::Entry::load() }.map_err(|why| format!("there is no Vulkan loader: {why}"))?;
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    // SAFETY: the structures are valid, and outlive the call.
    let made =
        unsafe { entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) };
    // To drop it would unload the functions that the instance calls.
    std::mem::forget(entry);
    Ok(made.map_err(|why| format!("there is no Vulkan driver, or none that VK_DRIVER_FILES names: {why}"))?)
}

fn choose(instance: &ash::Instance, wanted: &str) -> Result<vk::PhysicalDevice> {
    let mut names = Vec::new();
    // SAFETY: the instance is valid.
    for physical in unsafe { instance.enumerate_physical_devices() }.unwrap_or_default() {
        // SAFETY: the device is one of this instance.
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        let name = text(properties.device_name_as_c_str());
        if name.to_lowercase().contains(&wanted.to_lowercase()) && properties.api_version >= vk::API_VERSION_1_3 {
            return Ok(physical);
        }
        names.push(name);
    }
    let named = if wanted.is_empty() { String::new() } else { format!(" with `{wanted}` in its name") };
    Err(format!("there is no device for Vulkan 1.3{named}, among {names:?}").into())
}

/// A device with one queue of `family`.
fn create(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
    extensions: &[&CStr],
) -> Result<ash::Device> {
    let mut of_1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default();
    let mut reconvergence = vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR::default();
    let mut listings = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
    let mut features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut of_1_1).push_next(&mut of_1_2).push_next(&mut of_1_3);
    if extensions.contains(&MAXIMAL_RECONVERGENCE) {
        features = features.push_next(&mut reconvergence);
    }
    if extensions.contains(&LISTINGS) {
        features = features.push_next(&mut listings);
    }
    // SAFETY: the chain has only structures of the device's version and of its extensions.
    unsafe { instance.get_physical_device_features2(physical, &mut features) };
    // Checks of bounds would change the code, and no access that is compared is out of bounds.
    features.features.robust_buffer_access = vk::FALSE;

    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    // SAFETY: it asks only for what the device has said it has.
    let made = unsafe { instance.create_device(physical, &info.push_next(&mut features), None) };
    Ok(made.map_err(|why| format!("the device cannot be opened: {why}"))?)
}

impl Device {
    /// The first device with `wanted` in its name.
    pub fn open(wanted: &str, subgroup: Option<u32>) -> Result<Device> {
        let instance = instance()?;
        let physical = choose(&instance, wanted)?;
        let mut of_1_1 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut of_1_2 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut of_1_3 = vk::PhysicalDeviceVulkan13Properties::default();
        let all = vk::PhysicalDeviceProperties2::default();
        let mut all = all.push_next(&mut of_1_1).push_next(&mut of_1_2).push_next(&mut of_1_3);
        // SAFETY: the device is one of this instance, and has Vulkan 1.3.
        let (families, memory, offered) = unsafe {
            instance.get_physical_device_properties2(physical, &mut all);
            (
                instance.get_physical_device_queue_family_properties(physical),
                instance.get_physical_device_memory_properties(physical),
                instance.enumerate_device_extension_properties(physical)?,
            )
        };
        let (name, limits) = (text(all.properties.device_name_as_c_str()), all.properties.limits);

        let can_require_subgroup = of_1_3.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        let usual = of_1_1.subgroup_size;
        let sizes =
            if can_require_subgroup { of_1_3.min_subgroup_size..=of_1_3.max_subgroup_size } else { usual..=usual };
        let subgroup = subgroup.unwrap_or(usual);
        if !subgroup.is_power_of_two() || !sizes.contains(&subgroup) {
            let (least, most) = sizes.into_inner();
            return Err(
                format!("{name} has no subgroup of {subgroup}, only powers of two from {least} to {most}").into()
            );
        }

        let computes = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let queue_family = computes.ok_or_else(|| format!("{name} runs no compute shaders"))? as u32;
        let mut extensions = vec![MAXIMAL_RECONVERGENCE, LISTINGS];
        extensions.retain(|&name| offered.iter().any(|other| other.extension_name_as_c_str() == Ok(name)));
        Ok(Device {
            raw: create(&instance, physical, queue_family, &extensions)?,
            instance,
            queue_family,
            memory,
            limits,
            name,
            driver: text(of_1_2.driver_info_as_c_str()),
            is_radv: of_1_2.driver_id == vk::DriverId::MESA_RADV,
            subgroup,
            can_require_subgroup,
            extensions,
        })
    }
}
