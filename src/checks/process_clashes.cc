// Files that load, and then harm the process that they share.
#include <fmt/format.h>

#include "base/path.h"
#include "checks/checks.h"

namespace hostfit {

Diagnostics check_openmp(const Evidence& evidence) {
  Strings runtimes;
  size_t of_llvm_or_intel = 0;
  for (const LoadedFile& file : evidence.simulation.together) {
    const ExportTable& exports = file.facts->exports;
    if (!exports.has("omp_get_num_threads") ||
        !(exports.has("GOMP_parallel_start") || exports.has("__kmpc_fork_call")))
      continue;
    runtimes.push_back(normal_path(file.path));
    if (exports.has("__kmpc_fork_call")) ++of_llvm_or_intel;
  }
  if (runtimes.size() < 2) return {};
  return {
      {.rule = "openmp-clash",
       .severity = Severity::kWarning,
       .stage = Stage::kRisk,
       .message = fmt::format("{} OpenMP runtimes share one process", runtimes.size()),
       .cause = of_llvm_or_intel > 1
                    ? "LLVM's and Intel's runtimes abort with \"OMP: Error #15\" when a second one starts"
                    : "each starts its own threads, and a thread limit set in one does not reach the other",
       .files = runtimes,
       .fixes = {fix::other_build("use builds that share one runtime, such as conda-forge's")}}};
}

Diagnostics check_fast_math(const Evidence& evidence) {
  const Strings& files = evidence.side_effects.fast_math;
  if (files.empty()) return {};
  return {{.rule = "fast-math",
           .severity = Severity::kWarning,
           .stage = Stage::kRisk,
           .message = fmt::format("loading {} turns on flush-to-zero", base_name(files.front())),
           .cause = "it was linked with -ffast-math or -Ofast, whose start-up code changes the "
                    "results of all other code in the thread",
           .files = files,
           .fixes = {fix::rebuild("link it without -ffast-math, -Ofast and -funsafe-math-optimizations")}}};
}

}  // namespace hostfit
