#pragma once

#include "imports/compiled/compiled_startup.h"
#include "imports/compiled/early_walk.h"
#include "imports/read_ahead.h"

namespace hostfit {

// The summaries of the files that the processes of one Python import. Each depends on its file alone, and is
// the session's. For one thread.
class Summaries {
 public:
  // The deployment must outlive it.
  explicit Summaries(const Deployment& deployment) : deployment_(deployment) {}

  // Only `expect` may come before it.
  void set_platform(std::shared_ptr<const python::Platform> platform);
  // It is about to be imported.
  void expect(std::string_view module) { ahead_.note_import(module); }
  // Of the loads that are noted from then on, if a core is free for it.
  void begin_early_walk();
  // The imports are over. Gives that walk, unless there is none or it went another way.
  std::unique_ptr<isa::ProcessWalker> take_early_walk(const isa::CodeLoads& code);
  // Of a file whose tables the loader has read, and whose code is not walked.
  void note_system_file(const LoadedFile& file);
  // Does what is left of the other work on the loaded files, together with the other threads.
  void catch_up();
  // No more is read of those files.
  void note_walks_done(const isa::CodeLoads& code);
  void note_load(const LoadResult& result, bool as_module);
  // Null when it cannot be read.
  std::shared_ptr<const python::ParsedSource> source(std::string_view path);
  // Of one that need not be loaded, without its libraries. Null when there is nothing to walk.
  const WalkedInitCode* code_of(const InstalledFile& file) const {
    return codes_->of(deployment_.files(), {file.path, file.facts}, file.module, {});
  }
  // For a module that has just been loaded, with the result of that load.
  python::CompiledStartup startup(const std::string& path, std::string_view module, const LoadResult& load);

 private:
  const Deployment& deployment_;
  std::shared_ptr<const python::Platform> platform_;
  std::optional<InitCodes> codes_;
  std::optional<CompiledStartups> startups_;
  std::optional<EarlyWalk> early_walk_;
  std::vector<Bytes> used_until_the_end_;
  ReadAhead ahead_{deployment_};
};

}  // namespace hostfit
