//! What a driver tells of a compiled module, through `VK_KHR_pipeline_executable_properties`.

use std::fmt::Write;

use ash::khr::pipeline_executable_properties::Device as Queries;
use ash::vk;

use crate::Result;
use crate::device::{Device, LISTINGS};
use crate::module::Module;
use crate::pipeline::Pipeline;

pub struct Compiled {
    pub subgroup: u32,
    statistics: Vec<(String, u64)>,
    /// The texts by their names, from the first intermediate form to the assembly.
    forms: Vec<(String, String)>,
}

pub fn compile(device: &Device, module: &Module) -> Result<Compiled> {
    if !device.extensions.contains(&LISTINGS) {
        return Err(format!("{} prints no listings", device.name).into());
    }
    let flags =
        vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR | vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
    let (pipeline, queries) = (Pipeline::new(device, module, flags)?, Queries::new(&device.instance, &device.raw));
    // SAFETY: the extension is enabled, and the pipeline is this device's.
    let all =
        unsafe { queries.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline.raw)) }?;
    let [only] = all[..] else { return Err(format!("the driver made {} programs of one shader", all.len()).into()) };
    let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.raw);

    let mut statistics = Vec::new();
    // SAFETY: the pipeline has that executable, and was told to keep its statistics.
    for statistic in unsafe { queries.get_pipeline_executable_statistics(&first) }? {
        if statistic.format == vk::PipelineExecutableStatisticFormatKHR::UINT64 {
            // SAFETY: the format says which field of the union is set.
            let value = unsafe { statistic.value.u64 };
            statistics.push((statistic.name_as_c_str()?.to_string_lossy().into_owned(), value));
        }
    }
    Ok(Compiled { subgroup: only.subgroup_size, statistics, forms: forms(&queries, &first)? })
}

fn forms(queries: &Queries, executable: &vk::PipelineExecutableInfoKHR) -> Result<Vec<(String, String)>> {
    // SAFETY: the pipeline was told to keep its forms. This call gives only their names and sizes.
    let mut forms = unsafe { queries.get_pipeline_executable_internal_representations(executable) }?;
    let mut texts: Vec<Vec<u8>> = forms.iter().map(|form| vec![0; form.data_size]).collect();
    for (form, text) in forms.iter_mut().zip(&mut texts) {
        form.p_data = text.as_mut_ptr().cast();
    }
    let (fill, mut count) = (queries.fp().get_pipeline_executable_internal_representations_khr, forms.len() as u32);
    // SAFETY: there are `count` forms, and each points to as many bytes as it says.
    unsafe { fill(queries.device(), executable, &mut count, forms.as_mut_ptr()) }.result()?;
    let mut named = Vec::new();
    for (form, text) in forms.iter().zip(&texts).filter(|(form, _)| form.is_text == vk::TRUE) {
        let name = form.name_as_c_str()?.to_string_lossy().into_owned();
        named.push((name, String::from_utf8_lossy(text).trim_end_matches('\0').into()));
    }
    Ok(named)
}

impl Compiled {
    /// The form whose name starts so.
    pub fn form(&self, name: &str) -> Result<&str> {
        let found = self.forms.iter().find(|(other, _)| other.starts_with(name));
        Ok(&found.ok_or_else(|| format!("the driver prints no `{name}`"))?.1)
    }

    pub fn statistic(&self, name: &str) -> Result<u64> {
        let found = self.statistics.iter().find(|(other, _)| other == name);
        Ok(found.ok_or_else(|| format!("the driver has no statistic `{name}`"))?.1)
    }

    /// Drivers give their forms in the order in which they make them.
    pub fn assembly(&self) -> Result<&str> {
        Ok(&self.forms.last().ok_or("the driver prints no assembly")?.1)
    }

    pub fn everything(&self) -> String {
        let mut text = String::new();
        for (name, value) in &self.statistics {
            _ = writeln!(text, "{name}: {value}");
        }
        for (name, form) in &self.forms {
            _ = writeln!(text, "\n=== {name}\n{form}");
        }
        text
    }
}
