#include "imports/frozen_program.h"

#include <fmt/format.h>

#include "base/path.h"
#include "imports/process.h"

namespace hostfit {
namespace {

// PyInstaller's own importer needs these.
bool is_imported_at_start(std::string_view path) {
  return base_name(parent_path(path)) == "lib-dynload" &&
         contains(Strings{"_struct", "zlib"}, cut(base_name(path), ".").first);
}

void try_frozen_files(const Deployment& deployment, const Input& input, const Loader& started,
                      Observations& observed) {
  std::set<std::string> linked;
  for (const NativeFile& file : input.native_files()) {
    for (const Dependency& dependency : file.facts->dependencies) linked.insert(dependency.name);
  }
  for (const NativeFile& file : input.native_files()) {
    const bool is_module = !file.facts->python_modules.empty() || file.is_extension();
    if (file.kind == NativeFile::Kind::kProgram || file.path == input.launcher.runtime ||
        (!is_module &&
         (linked.contains(std::string(base_name(file.path))) || linked.contains(file.facts->soname))))
      continue;
    const std::string path = deployment.path_of(input.main_mount(), file.path);
    ObservedLoad load = later_load(path, started.fork()->open(path, {}));
    if (is_module) load.exception = PythonError::kImportError;
    const bool is_imported = is_imported_at_start(path) ||
                             contains(input.launcher.imports.imported,
                                      dotted_name(path_below(file.path, input.launcher.library_folder)));
    if (is_imported || (is_module && !load.result.faults.empty())) {
      load.reach = Reach::kCertain;
      load.lost.reset();
      if (!is_imported) load.doubt = {LoadDoubt::Kind::kCondition, "the program's byte code"};
    }
    observed.loads.push_back(std::move(load));
  }
}

// What its byte code leaves open, or has shown to fail.
ObservedLoad run_of_byte_code(const std::string& launcher, const FrozenImports& imports) {
  ObservedLoad run{.path = launcher};
  Fault fault{.kind = Fault::Kind::kByteCodeUnread,
              .effect = imports.is_missing_sure ? Fault::Effect::kError : Fault::Effect::kUnknown,
              .name = imports.script,
              .requester = {launcher}};
  if (!imports.missing.empty()) {
    fault.kind = Fault::Kind::kFrozenModuleMissing;
    fault.name = imports.missing.back();
    fault.line = fmt::format("No module named '{}'", fault.name);
    run.exception = PythonError::kModuleNotFoundError;
    run.through = {ChainStep::file(launcher)};
    for (const std::string& module : imports.missing)
      run.through.push_back({ChainStep::Kind::kModule, module});
  }
  run.result.faults = {std::move(fault)};
  return run;
}

}  // namespace

void start_frozen_program(const Deployment& deployment, const Input& input, Observations& observed) {
  const auto path_of = [&](const std::string& path) {
    return normal_path(deployment.path_of(input.main_mount(), path));
  };
  const auto goes_on = [&](const std::string& path, LoadResult result) {
    return observed.loads.emplace_back(ObservedLoad{.path = path, .result = std::move(result)})
               .result.failure() == nullptr;
  };
  const std::string path = path_of(input.launcher.program);
  const LoadedFile launcher{path, deployment.files().object(path)};
  if (!goes_on(path, Process::start_program(deployment, launcher))) return;

  // It starts itself again, with its own libraries first.
  const LoaderConfig* own = deployment.loader_at(launcher.facts->interpreter);
  LoaderConfig config = own != nullptr ? *own : deployment.loader();
  std::string& search_path = config.environment["LD_LIBRARY_PATH"];
  search_path = path_of(input.launcher.library_folder) + (search_path.empty() ? "" : ":") + search_path;
  const auto loader = Loader::create(config, deployment.files());
  if (LoadResult again = loader->start(launcher); !again.faults.empty() && !goes_on(path, std::move(again)))
    return;
  const std::string libpython = path_of(input.launcher.runtime);
  if (!goes_on(libpython, loader->open(libpython, {.global = true}))) return;
  try_frozen_files(deployment, input, *loader, observed);
  if (!input.launcher.imports.script.empty())
    observed.loads.push_back(run_of_byte_code(path, input.launcher.imports));
}

}  // namespace hostfit
