#include "imports/entry_points.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/path.h"
#include "imports/package_survey.h"

namespace hostfit {
namespace {

class EntryPointLoader {
 public:
  EntryPointLoader(const Deployment& deployment, const ImportOptions& options)
      : deployment_(deployment), options_(options) {}

  Observations run() {
    using enum NativeFile::Kind;
    observed_.action = deployment_.python()     ? Action::kImport
                       : has(nullptr, kLibrary) ? Action::kLoad
                                                : Action::kStart;
    if (!deployment_.python() && !options_.modules.empty())
      fail("--import needs a Python package or module to check");
    if (deployment_.python() && !started(python_.emplace(Process::start_python(deployment_)))) {
      return std::move(observed_);
    }
    if (!options_.modules.empty()) {
      simulate_imports(python_start(), observed_);
      return std::move(observed_);
    }

    std::vector<const InstalledFile*> loose;
    if (python_) {
      loose = simulate_packages(python_start(), observed_);
    } else {
      for (const InstalledFile& file : deployment_.native_files()) loose.push_back(&file);
    }
    for (const InstalledFile* file : loose) {
      if (file->kind == kExtension) import_extension(*file);
    }
    for (const InstalledFile* file : loose) {
      if (file->kind == kLibrary) open_library(*file);
    }
    for (const InstalledFile& file : deployment_.native_files()) {
      if (file.kind == kProgram)
        start_program(file,
                      !has(file.input, kExtension) && (file.input->entry_points == EntryPoints::kNamedFile ||
                                                       !file.input->has_python_sources()));
    }
    return std::move(observed_);
  }

 private:
  PythonStart python_start() const { return {deployment_, *python_, options_}; }

  // In one input, or in any.
  bool has(const Input* input, NativeFile::Kind kind) const {
    return std::ranges::any_of(deployment_.native_files(), [&](const InstalledFile& file) {
      return (!input || file.input == input) && file.kind == kind;
    });
  }

  bool started(const Process& process) {
    const LoadResult& startup = process.startup();
    if (!startup.faults.empty())
      observed_.loads.push_back({.path = startup.faults[0].requester.path, .result = startup});
    return startup.failure() == nullptr;
  }

  bool is_loaded(const InstalledFile& file) const {
    return std::ranges::count(observed_.together, file.facts, &LoadedFile::facts) != 0;
  }

  void import_extension(const InstalledFile& file) {
    if (is_spare_build(deployment_, *python_, file) ||
        (file.input->entry_points != EntryPoints::kNamedFile && is_loaded(file)))
      return;
    auto attempt = suffix_mismatch(*python_, file);
    if (!attempt) {
      attempt = {.path = file.path,
                 .through = {ChainStep::import(file.module)},
                 .exception = PythonError::kImportError,
                 .result = PythonProcess(deployment_, *python_, options_).try_load(file)};
    }
    observed_.loads.push_back(std::move(*attempt));
  }

  // Libraries that come with extension modules, or with what loads them, are there for those to use.
  void open_library(const InstalledFile& file) {
    const bool by_python = python_ && file.input->entry_points == EntryPoints::kPackages;
    if (by_python && (!stands_alone(deployment_, file) || is_loaded(file))) return;
    if (!by_python && !plain_) started(plain_.emplace(Process::start_plain(deployment_)));
    const Process& process = by_python ? *python_ : *plain_;
    if (process.startup().failure()) return;
    observed_.loads.push_back({.path = file.path,
                               .exception = by_python ? PythonError::kOsError : PythonError::kNone,
                               .result = by_python
                                             ? PythonProcess(deployment_, process, options_).try_load(file)
                                             : Process(process).open(file.path)});
  }

  void start_program(const InstalledFile& file, bool is_entry_point) {
    observed_.loads.push_back({.path = file.path,
                               .reach = is_entry_point ? Reach::kCertain : Reach::kUnused,
                               .lost = Loss{Loss::Kind::kProgram, std::string(base_name(file.path))},
                               .result = Process::start_program(deployment_, {file.path, file.facts})});
  }

  const Deployment& deployment_;
  const ImportOptions& options_;
  Observations observed_;
  std::optional<Process> python_;
  std::optional<Process> plain_;
};

}  // namespace

Observations load_entry_points(const Deployment& deployment, const ImportOptions& options) {
  return EntryPointLoader(deployment, options).run();
}

}  // namespace hostfit
