#include "gpu_facts/cuda/driver_stand_in.h"

#include <set>

#include "base/data.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_library.h"

namespace hostfit {
namespace {

// The functions with this prefix that the files under test want from a library that they link.
std::set<std::string_view> wanted_from(const std::vector<FactsPointer>& users, std::string_view library,
                                       std::string_view prefix) {
  std::set<std::string_view> names;
  for (const FactsPointer& facts : users) {
    if (std::ranges::count(facts->dependencies, library, &Dependency::name) == 0) continue;
    for (const Reference& reference : facts->references) {
      const std::string_view name = reference.name;
      const bool has_prefix = name.starts_with(prefix) && name.size() > prefix.size() &&
                              (name[prefix.size()] >= 'A' && name[prefix.size()] <= 'Z');
      if (has_prefix && !reference.defined_here && !facts->version_at(reference.version)) names.insert(name);
    }
  }
  return names;
}

// A function that the table does not know is not known to be missing.
std::set<std::string_view> driver_functions(const std::optional<Driver>& driver,
                                            const std::vector<FactsPointer>& users) {
  std::set<std::string_view> names = wanted_from(users, kDriverLibrary, "cu");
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

FilePointer stand_in(const ObjectFacts& model, std::string_view soname,
                     const std::set<std::string_view>& functions) {
  // The model lends its header and layout, which are all that the loader checks.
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

std::string folder_for_driver(const GpuHost& host, const LoaderConfig& loader, const FileSystem& files) {
  std::string home;
  for (const std::string& folder : loader.default_folders) {
    if (!host.driver_given && files.resolve(join_path(folder, kDriverLibrary)).is_file()) return "";
    if (const Resolved found = files.resolve(folder); home.empty() && found.is_folder()) home = found.path;
  }
  return home;
}

TreePointer driver_stand_ins(const GpuHost& host, const ObjectFacts& model,
                             const std::vector<FactsPointer>& users, std::string_view compat_folder) {
  const auto tree = std::make_shared<MemoryTree>();
  if (compat_folder.empty()) {
    tree->add_file(kDriverLibrary, stand_in(model, kDriverLibrary, driver_functions(host.driver, users)));
  } else {
    tree->add(kDriverLibrary,
              {.kind = Entry::Kind::kSymlink, .link = join_path(compat_folder, kDriverLibrary)});
  }
  for (const Table::Row& row : Table(data_file("driver-libraries.tsv")))
    tree->add_file(row["soname"],
                   stand_in(model, row["soname"], wanted_from(users, row["soname"], row["prefix"])));
  return tree;
}

}  // namespace hostfit
