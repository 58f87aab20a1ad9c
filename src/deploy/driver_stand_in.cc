#include "deploy/driver_stand_in.h"

#include <set>

#include "base/data.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_library.h"

namespace hostfit {
namespace {

constexpr std::string_view kManagementLibrary = "libnvidia-ml.so.1";

// The functions with this prefix that the files under test want from a library that they link.
std::set<std::string_view> wanted_from(const Deployment& deployment, std::string_view library,
                                       std::string_view prefix) {
  std::set<std::string_view> names;
  for (const InstalledFile& file : deployment.native_files()) {
    if (std::ranges::count(file.facts->dependencies, library, &Dependency::name) == 0) continue;
    for (const Reference& reference : file.facts->references) {
      const std::string_view name = reference.name;
      const bool has_prefix = name.starts_with(prefix) && name.size() > prefix.size() &&
                              name[prefix.size()] >= 'A' && name[prefix.size()] <= 'Z';
      if (has_prefix && !reference.defined_here && !file.facts->version_at(reference.version))
        names.insert(name);
    }
  }
  return names;
}

// A function that the table does not know is not known to be missing.
std::set<std::string_view> driver_functions(const Deployment& deployment) {
  const std::optional<Driver>& driver = deployment.target().gpu.driver;
  std::set<std::string_view> names = wanted_from(deployment, kDriverLibrary, "cu");
  for (const Table::Row& row : Table(data_file("cuda-driver-api.tsv"))) {
    const auto since = CudaVersion::parse(row["since"]);
    if (driver && since && driver->supports(*since) == false) {
      names.erase(row["name"]);
    } else {
      names.insert(row["name"]);
    }
  }
  return names;
}

FilePointer stand_in(const Deployment& deployment, std::string_view soname,
                     const std::set<std::string_view>& functions) {
  // The loader lends its header and layout, which are all that it checks.
  const ObjectFacts& model = *deployment.files().object(deployment.loader().path);
  ObjectFacts facts{.format = FileFormat::kElf,
                    .size = model.size,
                    .head = model.head,
                    .architecture = model.architecture,
                    .machine = model.machine,
                    .loads = model.loads,
                    .dynamic = model.dynamic,
                    .executable_stack = false,
                    .soname = std::string(soname),
                    .is_shared = true};
  for (const std::string_view name : functions) facts.exports.add(name, {.hash = symbol_hash(name)});
  facts.exports.index();
  return file_of_facts(std::move(facts));
}

}  // namespace

std::string lay_driver_libraries(const Deployment& deployment, FileSystem& files) {
  const GpuHost& host = deployment.target().gpu;
  if (!(host.gpus_given || host.driver_given) || !deployment.has_loader()) return "";
  std::string home;
  for (const std::string& folder : deployment.loader().default_folders) {
    if (!host.driver_given && files.resolve(join_path(folder, kDriverLibrary)).is_file()) return "";
    if (const Resolved found = files.resolve(folder); home.empty() && found.is_folder()) home = found.path;
  }
  if (home.empty()) return "";
  const auto tree = std::make_shared<MemoryTree>();
  tree->add_file(kDriverLibrary, stand_in(deployment, kDriverLibrary, driver_functions(deployment)));
  tree->add_file(kManagementLibrary, stand_in(deployment, kManagementLibrary,
                                              wanted_from(deployment, kManagementLibrary, "nvml")));
  files.mount(home, tree);
  return join_path(home, kDriverLibrary);
}

}  // namespace hostfit
