#pragma once

#include <memory>
#include <string>

#include "deploy/deployment.h"
#include "loader/loader.h"
#include "python/machine.h"

namespace hostfit {

class Summaries;

// A running process of the simulated machine, which loads files. Copying it forks it.
class Process {
 public:
  // The deployment's Python, real or assumed. The modules that it is expected to import are read meanwhile.
  static Process start_python(const Deployment& deployment, const Strings& expected = {});
  // A C program that links the C library and nothing else.
  static Process start_plain(const Deployment& deployment);
  // What happens when a program is started.
  static LoadResult start_program(const Deployment& deployment, const LoadedFile& program);

  Process(const Process& other);
  Process(Process&&) = default;

  // Nothing can be loaded when this failed.
  const LoadResult& startup() const { return *startup_; }
  const Strings& extension_suffixes() const { return suffixes_; }
  const python::Platform& platform() const { return *platform_; }
  Summaries& summaries() const { return *summaries_; }
  const std::shared_ptr<Summaries>& shared_summaries() const { return summaries_; }
  const Loader& loader() const { return *loader_; }

  LoadResult open(const std::string& name, DlopenMode mode = {}, size_t caller = 0) {
    return loader_->open(name, mode, caller);
  }
  // As CPython loads an extension module: dlopen, then the lookup of its init function.
  LoadResult import_extension(const std::string& path, const std::string& module, DlopenMode mode = {});

 private:
  Process() = default;
  void start(const Deployment& deployment, const LoadedFile& program);
  void start_stand_in(const Deployment& deployment, std::optional<PythonVersion> python,
                      const Strings& libraries);

  std::unique_ptr<Loader> loader_;
  std::shared_ptr<const LoadResult> startup_;
  PythonVersion python_;
  Strings suffixes_;
  std::shared_ptr<const python::Platform> platform_;
  std::shared_ptr<Summaries> summaries_;
};

// Takes out the faults that the target's supposed libraries would end. Gives whether there were any.
bool suppose_libraries(const Target& target, LoadResult& result);

}  // namespace hostfit
