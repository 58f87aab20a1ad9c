#include "imports/projects/mypyc.h"

#include "base/path.h"

namespace hostfit {

// Its module is a stub that imports the library which holds the code.
std::string mypyc_source(const FileSystem& files, const std::string& path, const python::InitWalk& walk) {
  if (walk.steps.empty() || !walk.steps.front().import.module.ends_with("__mypyc")) return "";
  const std::string source =
      join_path(parent_path(path), std::string(cut(base_name(path), ".").first) + ".py");
  return files.resolve(source).is_file() ? source : "";
}

}  // namespace hostfit
