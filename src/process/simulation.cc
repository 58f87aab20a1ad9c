#include "process/simulation.h"

#include <fmt/format.h>

#include "base/path.h"
#include "process/process.h"

namespace hostfit {
namespace {

class Simulator {
 public:
  explicit Simulator(const Deployment& deployment) : deployment_(deployment) {}

  Simulation run() {
    using enum NativeFile::Kind;
    const auto& files = deployment_.native_files();
    const auto has = [&](const Input* input, NativeFile::Kind kind) {
      return std::ranges::any_of(files, [&](const InstalledFile& file) {
        return (!input || file.input == input) && file.kind == kind;
      });
    };
    simulation_.action = deployment_.python() ? "import" : has(nullptr, kLibrary) ? "load" : "start";
    if (deployment_.python() && !started(python_.emplace(Process::start_python(deployment_))))
      return std::move(simulation_);

    for (const InstalledFile& file : files) {
      if (file.kind == kExtension) import_extension(file);
    }
    for (const InstalledFile& file : files) {
      const bool is_all_there_is = !has(file.input, kExtension);
      if (file.kind == kLibrary && is_all_there_is) open_library(file);
      if (file.kind == kProgram) start_program(file, is_all_there_is);
    }
    return std::move(simulation_);
  }

 private:
  bool started(const Process& process) {
    const LoadResult& startup = process.startup();
    if (!startup.faults.empty())
      simulation_.attempts.push_back({.path = startup.faults[0].requester.path, .result = startup});
    return startup.failure() == nullptr;
  }

  void import_extension(const InstalledFile& file) {
    Attempt attempt{.path = file.path, .through = {"import " + file.module}, .exception = "ImportError"};
    const ExtensionName name = parse_extension_name(base_name(file.path)).value();
    if (contains(python_->extension_suffixes(), name.suffix)) {
      attempt.result = Process(*python_).import_extension(file.path, file.module);
    } else {
      // A build for another interpreter does no harm beside one that fits.
      const std::string stem = join_path(parent_path(file.path), name.module);
      const auto exists = [&](const std::string& suffix) {
        return deployment_.files().resolve(stem + suffix).is_file();
      };
      if (file.input->kind != Input::Kind::kFile &&
          (std::ranges::any_of(python_->extension_suffixes(), exists) || exists(".py")))
        return;
      attempt.exception = "ModuleNotFoundError";
      attempt.result.faults.push_back({.kind = Fault::Kind::kSuffixMismatch,
                                       .line = fmt::format("No module named '{}'", file.module),
                                       .requester = {file.path, file.facts},
                                       .detail = python_->extension_suffixes().front(),
                                       .chain = {file.path}});
    }
    simulation_.attempts.push_back(std::move(attempt));
  }

  void open_library(const InstalledFile& file) {
    const bool by_python =
        python_ && file.input->kind != Input::Kind::kFile && file.input->kind != Input::Kind::kFolder;
    if (!by_python && !plain_) started(plain_.emplace(Process::start_plain(deployment_)));
    const Process& process = by_python ? *python_ : *plain_;
    if (process.startup().failure()) return;
    simulation_.attempts.push_back({.path = file.path,
                                    .exception = by_python ? "OSError" : "",
                                    .result = Process(process).open(file.path)});
  }

  void start_program(const InstalledFile& file, bool mandatory) {
    simulation_.attempts.push_back(
        {.path = file.path,
         .mandatory = mandatory,
         .lost = mandatory ? "" : fmt::format("the program {}", base_name(file.path)),
         .result = Process::start_program(deployment_, {file.path, file.facts})});
  }

  const Deployment& deployment_;
  Simulation simulation_;
  std::optional<Process> python_;
  std::optional<Process> plain_;
};

}  // namespace

Simulation simulate(const Deployment& deployment) { return Simulator(deployment).run(); }

}  // namespace hostfit
