#pragma once

#include "imports/compiled/init_codes.h"
#include "model/load_result.h"

namespace hostfit {

// The modules that a project's headers make a compiled module import, each with the string that they leave.
const std::vector<python::CompiledImport>& marked_imports();

// Works out what the extension modules of one deployment import as they start: by their summaries, and where
// those leave a gap, by their strings. For one thread.
class CompiledStartups {
 public:
  // All must outlive it.
  CompiledStartups(const Deployment& deployment, const python::Platform& platform, const InitCodes& codes)
      : deployment_(deployment), platform_(platform), codes_(codes) {}

  // For a module that has just been loaded, with the result of that load. Null when there is nothing to walk.
  const WalkedInitCode* code_of(const std::string& path, std::string_view module,
                                const LoadResult& load) const;
  python::CompiledStartup of(const std::string& path, std::string_view module, const WalkedInitCode* code);

 private:
  Strings own_modules_named(const LoadedFile& file, std::string_view module, const WalkedInitCode* code);
  std::vector<python::CompiledImport> guess_imports(const LoadedFile& file, std::string_view module,
                                                    const WalkedInitCode* code);
  bool has_other_extensions(std::string_view package);
  bool is_extension_module(const std::string& name) const;

  const Deployment& deployment_;
  const python::Platform& platform_;
  const InitCodes& codes_;
  StringMap<size_t> recorded_extensions_;  // by top-level package
};

}  // namespace hostfit
