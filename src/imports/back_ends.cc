#include "imports/back_ends.h"

#include "base/path.h"
#include "gpu_facts/cuda/frameworks.h"
#include "imports/import_run.h"
#include "imports/survey/packages.h"
#include "packaging/entry_points.h"

namespace hostfit {
namespace {

// "jax", of the folder or entry-point group "jax_plugins". Empty unless it is one for plug-ins.
std::string host_named_by(std::string_view group) {
  if (!group.ends_with("plugins") && !group.ends_with("backends")) return "";
  const size_t end = group.find_first_of("_-.");
  return end == std::string_view::npos ? "" : std::string(group.substr(0, end));
}

// A plug-in may come as two distributions of one version, of which one pins the other.
bool is_other_half(const Distribution& distribution, const Distribution& plug_in) {
  return distribution.version == plug_in.version &&
         std::ranges::any_of(distribution.requirements, [&](const Requirement& requirement) {
           return requirement.marker.empty() && requirement.specifier.starts_with("==") &&
                  normal_project_name(requirement.name) == plug_in.key();
         });
}

// The folders of the modules that entry points name, and whose plug-ins they are.
std::map<std::string, std::string> advertised_plug_ins(const Deployment& deployment) {
  std::map<std::string, std::string> hosts;
  for (const std::string& site : deployment.site_packages()) {
    for (const std::string& name : deployment.files().list(site)) {
      if (!name.ends_with(".dist-info")) continue;
      const std::string text = deployment.files().read_text(join_path(site, name) + "/entry_points.txt");
      for (const EntryPoint& point : read_entry_points(text)) {
        const std::string host(host_named_by(point.group));
        const std::string_view module = cut(point.module, ".").first;
        if (!host.empty() && !module.empty() && module != host) hosts[join_path(site, module)] = host;
      }
    }
  }
  return hosts;
}

}  // namespace

std::map<std::string, std::string> hosts_of_back_ends(const Deployment& deployment) {
  std::map<std::string, std::string> hosts;
  std::map<const Distribution*, std::string> owners;
  for (const std::string& site : deployment.site_packages()) {
    for (const std::string& name : deployment.files().list(site)) {
      const std::string host = host_named_by(name);
      const std::string folder = join_path(site, name);
      if (host.empty() || deployment.files().resolve(folder + "/__init__.py").is_file()) continue;
      for (const InstalledFile& file : deployment.native_files()) {
        if (!is_within(file.path, folder)) continue;
        hosts[file.path] = host;
        if (const Distribution* owner = deployment.owner_of(file.path)) owners[owner] = host;
      }
    }
  }
  for (const auto& [plug_in, host] : owners) {
    for (const InstalledFile& file : deployment.native_files()) {
      const Distribution* owner = deployment.owner_of(file.path);
      if (owner != nullptr && owner->key() != host && is_other_half(*owner, *plug_in))
        hosts[file.path] = host;
    }
  }
  return hosts;
}

std::optional<ObservedLoad> load_of_provider(const Deployment& deployment, const PythonProcess& python,
                                             const InstalledFile& file) {
  const auto is_its_provider = [&](const GpuFramework& framework) {
    return !framework.provider.empty() && framework.provider.back() == base_name(file.path);
  };
  if (!deployment.target().gpu.has_gpu() || std::ranges::none_of(gpu_frameworks(), is_its_provider))
    return std::nullopt;
  const std::string_view folder = parent_path(file.path);
  for (const LoadedFile& loaded : python.process().loader().loaded_files()) {
    const std::string path = normal_path(loaded.path);
    const Distribution* owner = parent_path(path) == folder ? deployment.owner_of(path) : nullptr;
    const GpuFramework* framework = owner != nullptr ? gpu_framework_of(path, owner->version) : nullptr;
    if (framework == nullptr || !is_its_provider(*framework)) continue;
    Strings first;
    for (const std::string& name : framework->provider) first.push_back(join_path(folder, name));
    first.pop_back();
    ObservedLoad load = later_load(file.path, python.try_load(file, first));
    load.through = {ChainStep::import(framework->name)};
    load.exception = PythonError::kNone;
    load.lost = {Loss::Kind::kGpu, framework->name};
    if (!framework->preload.empty() && load.result.failure() &&
        is_supplied_by_preload(deployment, load.result))
      load.fixes = {fix::on_target(framework->preload)};
    return load;
  }
  return std::nullopt;
}

void add_back_ends(const Deployment& deployment, const PythonProcess& python, const Strings& modules,
                   std::vector<ObservedLoad>& loads) {
  const GpuHost& gpu = deployment.target().gpu;
  if (!gpu.has_gpu() && gpu.amd_gpus.empty()) return;
  std::set<std::string> imported;
  for (const std::string& module : modules) imported.emplace(cut(module, ".").first);
  for (const ObservedLoad& load : loads) {
    for (const ChainStep& step : load.through) imported.emplace(cut(step.name, ".").first);
  }
  const auto in_namespaces = hosts_of_back_ends(deployment);
  const auto advertised = advertised_plug_ins(deployment);
  const auto loaded = python.loaded_facts();
  for (const InstalledFile& file : deployment.native_files()) {
    if (auto provider = load_of_provider(deployment, python, file)) loads.push_back(std::move(*provider));
    std::string host = value_in(in_namespaces, file.path);
    for (const auto& [folder, name] : advertised) {
      if (host.empty() && is_within(file.path, folder)) host = name;
    }
    if (!imported.contains(host) || file.kind == NativeFile::Kind::kProgram ||
        loaded.contains(file.facts.get()) || std::ranges::count(loads, file.path, &ObservedLoad::path) != 0)
      continue;
    LoadResult result = python.try_load(file);
    // Its own Python code may load what it lacks first.
    if (result.failure() && is_supplied_by_preload(deployment, result)) continue;
    loads.push_back(later_load(file.path, std::move(result)));
    loads.back().through = {ChainStep::import(host)};
    if (in_namespaces.contains(file.path)) loads.back().lost = {Loss::Kind::kGpu, host};
  }
}

}  // namespace hostfit
