#pragma once

#include "deploy/deployment.h"
#include "model/load_result.h"
#include "python/machine.h"

namespace hostfit {

class WalkedInitCode;

// Works out what the extension modules of one process import as they start.
class CompiledStartupFollower {
 public:
  // Both must outlive it.
  CompiledStartupFollower(const Deployment& deployment, const python::Platform& platform,
                          bool walks_large_files)
      : deployment_(deployment), platform_(platform), walks_large_files_(walks_large_files) {}

  // For a module that has just been loaded, with the result of that load.
  python::CompiledStartup follow(const std::string& path, std::string_view module, const LoadResult& load);

 private:
  const WalkedInitCode* init_code(const LoadedFile& file, std::string_view module,
                                  const LoadResult& load) const;
  void walk_neighbours_ahead(const std::string& path, std::string_view module, const LoadResult& load);
  std::string mypyc_source(const std::string& path, const python::InitCode& code) const;
  std::vector<python::CompiledImport> guess_imports(const std::string& path, const Strings& names,
                                                    std::string_view module) const;
  bool is_extension_module(const std::string& name) const;

  const Deployment& deployment_;
  const python::Platform& platform_;
  bool walks_large_files_;
  std::set<std::string> seen_folders_;
};

}  // namespace hostfit
