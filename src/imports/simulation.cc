#include "imports/simulation.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/path.h"
#include "imports/file_roles.h"

namespace hostfit {
namespace {

class Simulator {
 public:
  Simulator(const Deployment& deployment, const ImportOptions& options)
      : deployment_(deployment), options_(options) {}

  Simulation run() {
    using enum NativeFile::Kind;
    simulation_.action = deployment_.python() ? "import" : has(nullptr, kLibrary) ? "load" : "start";
    if (!deployment_.python() && !options_.modules.empty())
      fail("--import needs a Python package or module to check");
    if (deployment_.python() && !started(python_.emplace(Process::start_python(deployment_)))) {
      return std::move(simulation_);
    }
    if (!options_.modules.empty()) {
      simulate_imports(python_start(), options_.modules, simulation_);
      return std::move(simulation_);
    }

    std::vector<const InstalledFile*> loose;
    if (python_) {
      loose = simulate_packages(python_start(), simulation_);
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
        start_program(file, !has(file.input, kExtension) && (file.input->kind == Input::Kind::kFile ||
                                                             !file.input->has_python_sources()));
    }
    return std::move(simulation_);
  }

 private:
  PythonStart python_start() const {
    return {deployment_, *python_, *options_.memo, *options_.sources, options_.guesses_native_imports};
  }

  // In one input, or in any.
  bool has(const Input* input, NativeFile::Kind kind) const {
    return std::ranges::any_of(deployment_.native_files(), [&](const InstalledFile& file) {
      return (!input || file.input == input) && file.kind == kind;
    });
  }

  bool started(const Process& process) {
    const LoadResult& startup = process.startup();
    if (!startup.faults.empty())
      simulation_.attempts.push_back({.path = startup.faults[0].requester.path, .result = startup});
    return startup.failure() == nullptr;
  }

  bool is_loaded(const InstalledFile& file) const {
    return std::ranges::count(simulation_.together, file.facts, &LoadedFile::facts) != 0;
  }

  void import_extension(const InstalledFile& file) {
    if (is_spare_build(deployment_, *python_, file) ||
        (file.input->kind != Input::Kind::kFile && is_loaded(file)))
      return;
    auto attempt = suffix_mismatch(*python_, file);
    if (!attempt) {
      attempt = {.path = file.path,
                 .through = {"import " + file.module},
                 .exception = "ImportError",
                 .result = PythonProcess(deployment_, *python_, *options_.memo).try_load(file)};
    }
    simulation_.attempts.push_back(std::move(*attempt));
  }

  // Libraries that come with extension modules, or with what loads them, are there for those to use.
  void open_library(const InstalledFile& file) {
    const bool by_python =
        python_ && file.input->kind != Input::Kind::kFile && file.input->kind != Input::Kind::kFolder;
    if (by_python && (!stands_alone(deployment_, file) || is_loaded(file))) return;
    if (!by_python && !plain_) started(plain_.emplace(Process::start_plain(deployment_)));
    const Process& process = by_python ? *python_ : *plain_;
    if (process.startup().failure()) return;
    simulation_.attempts.push_back(
        {.path = file.path,
         .exception = by_python ? "OSError" : "",
         .result = by_python ? PythonProcess(deployment_, process, *options_.memo).try_load(file)
                             : Process(process).open(file.path)});
  }

  void start_program(const InstalledFile& file, bool mandatory) {
    simulation_.attempts.push_back(
        {.path = file.path,
         .mandatory = mandatory,
         .lost = mandatory ? "" : fmt::format("the program {}", base_name(file.path)),
         .result = Process::start_program(deployment_, {file.path, file.facts})});
  }

  const Deployment& deployment_;
  const ImportOptions& options_;
  Simulation simulation_;
  std::optional<Process> python_;
  std::optional<Process> plain_;
};

}  // namespace

Simulation simulate(const Deployment& deployment, const ImportOptions& options) {
  return Simulator(deployment, options).run();
}

}  // namespace hostfit
