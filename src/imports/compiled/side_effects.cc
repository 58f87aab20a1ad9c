#include "imports/compiled/side_effects.h"

#include <set>

#include "base/path.h"
#include "base/remembered.h"
#include "elf/extension_abi.h"
#include "elf/startup_traits.h"

namespace hostfit {

namespace {

// A suffix with a "t" says that it was built for the other layout.
bool is_gil_build(const LoadedFile& file, std::string_view bytes) {
  const auto name = parse_extension_name(base_name(file.path));
  return name && !name->version() && name->abi() != "abi3t" && has_gil_layout(bytes, name->module);
}

}  // namespace

bool sets_fast_math(const LoadedFile& file, const Bytes& bytes, Session& session) {
  return remembered(session, file.facts, [&] { return sets_fast_math(bytes.view()); });
}

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation) {
  const bool is_free_threaded = deployment.python() && deployment.python()->interpreter.version.free_threaded;
  const bool is_in_fips_mode = deployment.target().is_in_fips_mode ||
                               deployment.target().environment.contains("OPENSSL_FORCE_FIPS_MODE");
  SideEffects effects;
  std::set<const ObjectFacts*> seen;
  for (const Attempt& attempt : simulation.attempts) {
    if (attempt.result.failure()) continue;
    for (const LoadedFile& file : attempt.result.added) {
      // A profile keeps no code of a target's own libraries, and all kinds of target must answer alike.
      if (file.facts->is_program() || !seen.insert(file.facts.get()).second ||
          !deployment.is_under_test(file.path))
        continue;
      const Bytes bytes = deployment.files().read(file.path).value_or(Bytes());
      if (sets_fast_math(file, bytes, deployment.session()))
        effects.fast_math.push_back(normal_path(file.path));
      // A whole copy comes with its checksum, in a hidden file beside it.
      if (is_in_fips_mode && has_fips_self_test(bytes.view()) &&
          !deployment.files()
               .resolve(join_path(parent_path(file.path), "." + std::string(base_name(file.path)) + ".hmac"))
               .is_file())
        effects.fips_self_tests.push_back(normal_path(file.path));
      const bool is_module = !file.facts->python_modules.empty();
      if (auto mismatch = find_numpy_mismatch(deployment, file)) {
        if (!is_module) mismatch->path = attempt.path;
        effects.numpy_mismatches.push_back(std::move(*mismatch));
      }
      if (is_module && is_free_threaded && is_gil_build(file, bytes.view()))
        effects.gil_builds.push_back(file.path);
    }
  }
  return effects;
}

}  // namespace hostfit
