#pragma once

#include <set>
#include <string>
#include <vector>

#include "imports/entry_points.h"
#include "imports/process.h"
#include "python/import_memo.h"

namespace hostfit {

// Equal for loads that fail for one reason.
struct FailureCause {
  Fault::Kind kind;
  std::string subject;

  auto operator<=>(const FailureCause&) const = default;
};

// Failures to pass over, as if they had been fixed, in order to find the ones behind them.
struct AssumedFixed {
  std::set<FailureCause> causes;
  std::set<std::string, std::less<>> modules;
  Strings searches;  // for a library, by find_library, where the target does not show what it has
  bool all_unseen = false;
  std::string refuser;          // the installed packages suit this extension module, and all that follow it
  bool calls_anything = false;  // see Platform::may_call_anything
  Strings spared_functions;
};

// What stops a load, or may: its first error, else its first unknown. Null when it loads.
const Fault* obstacle(const LoadResult& result);
FailureCause cause_of(const Fault& fault);

// A simulated Python process whose code is followed.
class PythonProcess : private python::Machine {
 public:
  struct Record {
    std::string name;  // as it was given to dlopen
    bool is_extension = false;
    bool is_assumed_fixed = false;
    LoadResult result;
    bool has_refused = false;
    bool is_supposed = false;  // it loads only with a library whose symbols are not known
  };

  // The deployment and the options must outlive it.
  PythonProcess(const Deployment& deployment, const Process& started, const ImportOptions& options,
                AssumedFixed assumed = {});

  python::Outcome import(std::string_view module);
  const python::Importer& importer() const { return importer_; }
  // By the `attempt` of a load or a failure.
  const Record& record(size_t attempt) const { return records_[attempt]; }
  // The names that find_library could not see, and was taken not to find.
  const Strings& unseen_searches() const { return unseen_searches_; }
  // `name`, which find_library missed; or if it found that library under a longer name, the next that it
  // missed.
  std::string library_still_missed(const std::string& name) const;
  const Process& process() const { return process_; }
  std::set<const ObjectFacts*> loaded_facts() const;
  // Loads the file in a copy of the process, after opening some others there with RTLD_GLOBAL.
  LoadResult try_load(const InstalledFile& file, const Strings& global_first = {}) const;

 private:
  const python::Platform& platform() const override { return platform_; }
  std::string libc_version() override { return deployment_.loader().version; }
  std::optional<std::vector<int>> gpus(python::GpuQuestion question) override;
  bool is_subject_file(std::string_view path) const override { return deployment_.is_off_target(path); }
  python::PathKind kind_of(std::string_view path) override;
  std::string real_path(std::string_view path) override;
  Strings list_folder(std::string_view path) override { return files_.list(path); }
  std::shared_ptr<const Strings> shared_listing(std::string_view path) override {
    return files_.shared_list(path);
  }
  std::optional<Bytes> read_file(std::string_view path) override { return files_.read(path); }
  Denial denial_of(FileUse use, std::string_view path, bool is_read_only) override;
  std::shared_ptr<const python::ParsedSource> read_source(std::string_view path) override;
  python::Opened import_extension(std::string_view path, std::string_view module,
                                  python::OpenMode mode) override;
  python::Opened import_standard_extension(std::string_view module, bool is_required) override;
  std::string library_version(std::string_view module) override;
  bool has_failing_file(std::string_view path) override;
  python::Opened open_library(std::string_view name, python::OpenMode mode) override;
  std::optional<std::string> symbol_error(size_t attempt, std::string_view symbol) override;
  std::optional<std::string> find_library(std::string_view name) override;
  std::optional<std::string> search_for_library(std::string_view name);
  python::Supply supply_of(std::string_view top_level_module) override;

  python::Opened attempt(std::string_view name, std::string_view module, python::OpenMode mode);
  void allow_for_dependencies(LoadResult& result) const;
  bool lacks_standard_extension(const std::string& folder, std::string_view module) const;
  std::string extension_file(const std::string& stem) const;

  const Deployment& deployment_;
  const FileSystem& files_;
  Process process_;
  AssumedFixed assumed_;
  python::Platform platform_;
  std::vector<Record> records_;
  std::set<std::string, std::less<>> standard_extensions_;
  Strings unseen_searches_;
  Strings found_searches_, missed_searches_;
  size_t ctypes_handle_ = 0;
  bool is_past_refuser_ = false;
  StringMap<python::InitError> refusals_;  // by extension module, which stays loaded
  python::Importer importer_;
};

}  // namespace hostfit
