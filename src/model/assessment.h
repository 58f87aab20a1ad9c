#pragma once

#include <map>

#include "model/diagnostic.h"
#include "model/host_needs.h"
#include "model/load_result.h"
#include "model/path_display.h"

namespace hostfit {

// An audited wheel's platform tags.
struct TagAssessment {
  Strings claimed;
  std::string deserved;
  std::string next;
  Diagnostics blockers;
};

// One set of files on one target. render/publish.h words it as a Result, whose fields mean the same.
struct Assessment {
  // Of a target that has a loader.
  struct Platform {
    const Architecture* architecture = nullptr;
    Libc libc = Libc::kGlibc;
    std::string libc_version;
  };
  struct TreeNode {
    int depth = 0;
    Resolution edge;
  };

  std::string subject;
  Strings inputs;
  TargetSummary target;  // less what `platform` tells
  std::optional<Platform> platform;
  Action action = Action::kImport;
  bool runs_other_language = false;  // its command starts node or the like
  Strings written;                   // the sources that its program makes
  size_t files_loaded = 0;
  Strings assumptions;
  Diagnostics diagnostics;
  CpuCoverage cpu_coverage;
  std::vector<TreeNode> tree;
  HostNeeds needs;  // filled in with the tree
  std::optional<TagAssessment> tags;
  std::optional<PathDisplay> paths;  // when its paths are those of a simulated machine
  std::vector<PackageVerdict> packages;
  std::optional<InstallSummary> install;
  std::map<std::string, std::string> indexes;      // of pinned projects, where that is not the user's own
  std::string library_path;                        // LD_LIBRARY_PATH there
  std::string preloads;                            // LD_PRELOAD there
  std::map<std::string, std::string> conda_names;  // of the projects that conda installed
  std::string supposition;  // what a trial of `fix` took for granted, for want of real files

  // A path, or a sentence with paths in it, as a report has it.
  std::string show(const std::string& text) const { return paths ? paths->show(text) : text; }
};

using Assessments = std::vector<Assessment>;

}  // namespace hostfit
