// The native code that runs as files load: resolvers, constructors and init functions, on the target's CPU.
#pragma once

#include "deploy/deployment.h"
#include "imports/compiled/early_walk.h"
#include "imports/compiled/survival.h"
#include "imports/observed_load.h"
#include "isa/scanning/census.h"
#include "isa/scanning/scanned_file.h"
#include "isa/walking/process_walk.h"

namespace hostfit {

// A file whose code is scanned for features, and not walked.
struct ScannedLoad {
  size_t attempt = 0;  // the first load that brings it in
  std::string path;
  std::shared_ptr<const isa::ScannedFile> file;
};

struct Startup {
  isa::CodeLoads code;  // of the files under test, by the loads that succeed
  isa::Processor processor;
  bool is_deep = false;   // the CPU is old, so it is worth following far
  isa::ProcessWalk walk;  // it goes on into the use of the files
  std::map<const isa::CodeImage*, const isa::Census*> censuses;  // of the files where one is worth taking
  std::vector<Survival> survivals;                               // one for each of the code's loads
  std::optional<uint64_t> page_size;                             // when it is larger than usual
  std::vector<ScannedLoad> scanned;                              // in place of the walk, for 32-bit ARM
  isa::FeatureSet to_go_on;  // what a CPU must have for the loads that this one stops

  // Whether the CPU keeps the observed load of that index from coming through.
  bool stops(size_t load) const;
};

// Gives a fault to each load whose start-up code ends the process whatever the CPU.
void add_deaths(const Startup& startup, std::vector<ObservedLoad>& loads);

// Null for an architecture whose code is not followed. Targets with the same code and CPU share one.
// `early` may be null.
std::shared_ptr<const Startup> walk_startup(const Deployment& deployment,
                                            const std::vector<ObservedLoad>& loads, Summaries* early);

}  // namespace hostfit
