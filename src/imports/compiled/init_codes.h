#pragma once

#include "deploy/deployment.h"
#include "imports/compiled/init_code.h"
#include "python/machine.h"

namespace hostfit {

// The summaries of the extension modules that one deployment's Python imports. Threads may share it.
class InitCodes {
 public:
  InitCodes(const Deployment& deployment, const python::Platform& platform);

  // `libraries` are those under test that the module links to. Null when there is nothing to walk. The result
  // is the session's.
  const WalkedInitCode* of(const FileSystem& files, const LoadedFile& file, std::string_view module,
                           const std::vector<LoadedFile>& libraries) const;

 private:
  Session& session_;
  PythonBuild build_;
  std::shared_ptr<const Strings> installed_;
  bool proves_imports_;
  bool is_thorough_;
};

}  // namespace hostfit
