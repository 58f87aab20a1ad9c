#pragma once

#include "imports/process.h"
#include "imports/survey/source_index.h"

namespace hostfit {

// Which of a package's modules may import another, by their summaries, whether they are Python or compiled.
class PackageImporters {
 public:
  // All must outlive it.
  PackageImporters(const Deployment& deployment, const Process& python, const Package& package)
      : deployment_(deployment), python_(python), package_(package), sources_(deployment, package) {}

  SourceIndex& sources() { return sources_; }
  // Compiled ones count if their start-up imports it.
  Strings of(std::string_view module);
  // Whether another extension module has its name, and so may import it when it is used.
  bool is_named_by_compiled_code(std::string_view module);

 private:
  struct Compiled {
    const InstalledFile* file;
    const python::InitWalk* walk;
  };
  const std::vector<Compiled>& compiled();

  const Deployment& deployment_;
  const Process& python_;
  const Package& package_;
  SourceIndex sources_;
  std::optional<std::vector<Compiled>> compiled_;
};

}  // namespace hostfit
