#include "imports/entry_points.h"

#include <fmt/format.h>

#include "artifact/conda_standing.h"
#include "base/error.h"
#include "base/path.h"
#include "imports/frozen_program.h"
#include "imports/hosts/hosted_loads.h"
#include "imports/package_dependencies.h"
#include "imports/survey/covered_libraries.h"
#include "imports/survey/package_survey.h"
#include "imports/wheel_programs.h"

namespace hostfit {
namespace {

// In a folder where the loader or a linker would look for it.
bool is_public_library(const InstalledFile& file) {
  const std::string_view folder = parent_path(file.path);
  const std::string_view place = has_text(base_name(folder), "-linux-") ? parent_path(folder) : folder;
  return file.input->declared.are_made && !file.facts->soname.empty() && file.facts->python_modules.empty() &&
         (base_name(place) == "lib" || base_name(place) == "lib64") &&
         contains(Strings{"/", "/usr", "/usr/local", std::string(kImaginaryPrefix)}, parent_path(place));
}

class EntryPointLoader {
 public:
  EntryPointLoader(const Deployment& deployment, const ImportOptions& options)
      : deployment_(deployment), options_(options) {}

  Observations run() {
    using enum NativeFile::Kind;
    const auto starts = [&](const InputPointer& input) {
      return input->leads_with_programs() && has(input.get(), kProgram);
    };
    const bool is_start =
        !deployment_.python() && (std::ranges::any_of(deployment_.artifact().inputs, starts) ||
                                  (!has(nullptr, kLibrary) && !deployment_.native_files().empty()));
    observed_.action = deployment_.python() ? Action::kImport : is_start ? Action::kStart : Action::kLoad;
    if (!deployment_.python() && !options_.modules.empty())
      fail("--import needs a Python package or module to check");
    if (deployment_.python() &&
        !started(python_.emplace(Process::start_python(deployment_, options_.modules)))) {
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
    start_leading_programs();
    std::erase_if(loose, [&](const InstalledFile* file) {
      return file->kind != kLibrary || file->input->has_launcher() || is_part_of_python(*file);
    });
    open_libraries(loose);
    for (const InstalledFile& file : deployment_.native_files()) {
      if (file.kind == kProgram && !file.input->leads_with_programs())
        start_program(file, is_wanted_for_itself(file));
    }
    for (const InstalledFile& file : programs_of_venv(deployment_))
      start_program(file, is_purpose_of_distribution(deployment_, file));
    load_hosted_files(deployment_, observed_);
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

  // Other programs come with modules, which may never start them.
  bool is_wanted_for_itself(const InstalledFile& program) {
    const Input& input = *program.input;
    const bool is_purpose = is_purpose_of_distribution(deployment_, program);
    if (is_purpose && deployment_.distributions().size() == 1) observed_.action = Action::kStart;
    return is_purpose || (!has(&input, NativeFile::Kind::kExtension) &&
                          (input.entry_points == EntryPoints::kNamedFile || !input.has_python_sources()));
  }

  bool started(const Process& process) {
    const LoadResult& startup = process.startup();
    if (!startup.faults.empty())
      observed_.loads.push_back({.path = startup.faults[0].requester.path, .result = startup});
    return startup.failure() == nullptr;
  }

  bool is_part_of_python(const InstalledFile& file) const {
    const auto found = standings_.find(file.input);
    return found != standings_.end() && found->second == CondaStanding::kPartOfPython;
  }

  // conda's packages bring viewers and bindings that expect more of the machine, and that few ever use. One
  // that is too new for the target still counts.
  bool is_spare_part(const InstalledFile& file, const LoadResult& result) const {
    const auto only_lacks = [](const Fault& fault) {
      return fault.kind == Fault::Kind::kLibraryMissing || fault.kind == Fault::Kind::kSymbolMissing;
    };
    return standings_.contains(file.input) && !result.faults.empty() &&
           std::ranges::all_of(result.faults, only_lacks);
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

  void start_leading_programs() {
    for (const InputPointer& input : deployment_.artifact().inputs) {
      if (input->has_launcher()) start_frozen_program(deployment_, *input, observed_);
    }
    for (const InstalledFile& file : deployment_.native_files()) {
      if (file.kind != NativeFile::Kind::kProgram || file.input->entry_points != EntryPoints::kPrograms ||
          is_part_of_python(file))
        continue;
      // Those are data, or helpers of a Python package.
      start_program(file, !has_text(file.path, "/share/") && !has_text(file.path, "-packages/"));
      with_programs_.insert(file.input);
      for (const LoadedFile& library : observed_.loads.back().result.added)
        judged_.insert(library.facts.get());
    }
  }

  void open_libraries(const std::vector<const InstalledFile*>& libraries) {
    constexpr size_t kFewLibraries = 32;
    std::set<std::string> needed;
    for (const InstalledFile* file : libraries) {
      if (is_public_library(*file) || file->input->needs_python) with_programs_.insert(file->input);
      for (const Dependency& dependency : file->facts->dependencies) {
        if (libraries.size() > kFewLibraries && dependency.name != file->facts->soname)
          needed.insert(dependency.name);
      }
    }
    // Of many, those that others need go last, when most are covered.
    for (const bool are_needed : {false, true}) {
      for (const InstalledFile* file : libraries) {
        if (needed.contains(std::string(base_name(file->path))) != are_needed ||
            judged_.contains(file->facts.get()))
          continue;
        const size_t count = observed_.loads.size();
        open_library(*file);
        if (needed.empty() || !plain_ || observed_.loads.size() == count ||
            observed_.loads.back().reach != Reach::kCertain)
          continue;
        if (file->input->entry_points != EntryPoints::kPackages)
          judged_.merge(libraries_covered_by(observed_.loads.back().result, plain_->startup().added));
      }
    }
  }

  // Libraries that come with extension modules, or with what loads them, are there for those to use.
  void open_library(const InstalledFile& file) {
    const bool by_python = python_ && file.input->entry_points == EntryPoints::kPackages;
    if (by_python && (!stands_alone(deployment_, file) || is_loaded(file))) return;
    if (!by_python && !plain_) started(plain_.emplace(Process::start_plain(deployment_)));
    const Process& process = by_python ? *python_ : *plain_;
    if (process.startup().failure()) return;
    LoadResult result = by_python ? PythonProcess(deployment_, process, options_).try_load(file)
                                  : Process(process).open(file.path);
    allow_for_packages(deployment_, result);
    // Whatever needs it is judged with it.
    if (is_spare_part(file, result)) return;
    const bool is_plug_in = file.input->entry_points == EntryPoints::kPrograms &&
                            with_programs_.contains(file.input) && !is_public_library(file);
    if (!is_plug_in) {
      observed_.loads.push_back({.path = file.path,
                                 .exception = by_python ? PythonError::kOsError : PythonError::kNone,
                                 .result = std::move(result)});
    } else if (!is_loaded(file) && (result.faults.empty() || !is_supplied_by_preload(deployment_, result))) {
      observed_.loads.push_back(later_load(file.path, std::move(result)));
      observed_.loads.back().exception = PythonError::kNone;
    }
  }

  void start_program(const InstalledFile& file, bool is_entry_point) {
    observed_.loads.push_back({.path = file.path,
                               .reach = is_entry_point ? Reach::kCertain : Reach::kUnused,
                               .lost = Loss{Loss::Kind::kProgram, std::string(base_name(file.path))},
                               .result = Process::start_program(deployment_, {file.path, file.facts})});
    ObservedLoad& start = observed_.loads.back();
    allow_for_packages(deployment_, start.result);
    if (is_spare_part(file, start.result)) start.reach = Reach::kUnused;
  }

  const Deployment& deployment_;
  const ImportOptions& options_;
  std::map<const Input*, CondaStanding> standings_ = conda_standings(deployment_.artifact());
  Observations observed_;
  std::optional<Process> python_;
  std::optional<Process> plain_;
  std::set<const ObjectFacts*> judged_;   // with a program or library that needs it
  std::set<const Input*> with_programs_;  // or with anything else for plug-ins to serve
};

}  // namespace

Observations load_entry_points(const Deployment& deployment, const ImportOptions& options) {
  return EntryPointLoader(deployment, options).run();
}

}  // namespace hostfit
