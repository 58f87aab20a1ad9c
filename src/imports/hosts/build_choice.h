// Which of a JAR's or an npm package's builds is the one for a machine. The package's own code picks it, and
// is not followed; what it goes by is the names and the contents that are read here.
#pragma once

#include "artifact/hosted/hosting.h"
#include "deploy/deployment.h"
#include "model/load_result.h"

namespace hostfit {

struct HostedFile {
  LoadedFile file;  // in the simulated machine
  const Hosting* hosting = nullptr;
  bool is_program = false;
  std::string package;  // its path there
};
using HostedFiles = std::vector<const HostedFile*>;

// Walks the inputs.
std::vector<HostedFile> hosted_files(const Deployment& deployment);

struct LackingBuild {
  enum class Weight {
    kUnfit,      // it is built for other Linux machines, or was installed for another system
    kUndecided,  // it may do without, or not
    kPartial,    // another of its files is for this machine
    kElsewhere,  // it is meant for another system
  };

  Weight weight = Weight::kUnfit;
  HostedFiles builds;  // those that it has
};

struct BuildChoice {
  std::vector<HostedFiles> chosen;  // of each, one must load
  std::vector<LackingBuild> lacking;
};

BuildChoice choose_builds(const std::vector<HostedFile>& files, const LoaderConfig& machine);

// "macOS", "aarch64 with musl"
std::string platform_of_build(const HostedFile& build);

}  // namespace hostfit
