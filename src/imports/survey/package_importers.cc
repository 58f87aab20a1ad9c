#include "imports/survey/package_importers.h"

#include "base/parallel.h"
#include "elf/constant_strings.h"
#include "imports/compiled/compiled_startup.h"
#include "imports/summaries.h"
#include "python/module_name.h"

namespace hostfit {

const std::vector<PackageImporters::Compiled>& PackageImporters::compiled() {
  if (compiled_) return *compiled_;
  std::vector<Compiled> found;
  std::vector<const WalkedInitCode*> codes;
  for (const InstalledFile* file : package_.native_files) {
    if (!file->is_extension() || !file->facts->is_elf() || !file->facts->damage.empty()) continue;
    if (const WalkedInitCode* code = python_.summaries().code_of(*file)) {
      found.push_back({file});
      codes.push_back(code);
    }
  }
  parallel_for(deployment_.session(), codes.size(),
               [&](size_t index) { found[index].walk = &codes[index]->likely_walk(); });
  return compiled_.emplace(std::move(found));
}

Strings PackageImporters::of(std::string_view module) {
  const auto imports_it = [&](const python::InitWalk::Step& step) {
    return step.import.module == module || (step.import.module == python::parent_module(module) &&
                                            contains(step.import.members, python::last_component(module)));
  };
  Strings importers = sources_.importers_of(module);
  const auto marked = std::ranges::find(marked_imports(), module, &python::CompiledImport::module);
  const auto bears_mark = [&](const InstalledFile& file) {
    return marked != marked_imports().end() &&
           may_have_constant(deployment_.files().read(file.path).value_or(Bytes()).view(),
                             marked->mark + '\0');
  };
  for (const auto& [file, walk] : compiled()) {
    if (file->module != module && (std::ranges::any_of(walk->steps, imports_it) || bears_mark(*file)))
      add_once(importers, file->module);
  }
  return importers;
}

bool PackageImporters::is_named_by_compiled_code(std::string_view module) {
  const std::string_view name = python::last_component(module);
  const auto is_its = [&](std::string_view text) { return python::last_component(text) == name; };
  return std::ranges::any_of(compiled(), [&](const Compiled& other) {
    if (is_its(other.file->module)) return false;
    return std::ranges::any_of(other.walk->names.all(), is_its) ||
           may_have_constant(deployment_.files().read(other.file->path).value_or(Bytes()).view(),
                             std::string(name) + '\0');
  });
}

}  // namespace hostfit
