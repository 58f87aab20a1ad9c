#include "imports/side_effects.h"

#include <set>

#include "base/data.h"
#include "base/path.h"
#include "elf/extension_abi.h"
#include "elf/startup_traits.h"

namespace hostfit {

namespace {

std::optional<NumpyMismatch> numpy_mismatch(const LoadedFile& file, std::string_view bytes,
                                            const std::string& installed) {
  const auto use = numpy_use_of(bytes);
  if (!use) return std::nullopt;
  NumpyMismatch mismatch{.path = file.path,
                         .exception = use->import_error.empty() ? "" : "ImportError",
                         .line = use->import_error};
  if (use->is_built_for_1 && version_satisfies(installed, ">=2")) {
    if (use->checks_sizes_first) {
      mismatch.exception = "ValueError";
      mismatch.line =
          "numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 "
          "from PyObject";
    }
    return mismatch;
  }
  static const Table levels(data_file("numpy-api.tsv"));
  for (const Table::Row& row : levels) {
    mismatch.least_release = row["release"];
    if (parse_number(row["level"]) == use->api_level &&
        !version_satisfies(installed, ">=" + mismatch.least_release))
      return mismatch;
  }
  return std::nullopt;
}

// A suffix with a "t" says that it was built for the other layout.
bool is_gil_build(const LoadedFile& file, std::string_view bytes) {
  const auto name = parse_extension_name(base_name(file.path));
  return name && !name->version() && name->abi() != "abi3t" && has_gil_layout(bytes, name->module);
}

}  // namespace

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation) {
  const auto numpy = std::ranges::find(deployment.distributions(), "numpy", &Distribution::key);
  const bool has_numpy = numpy != deployment.distributions().end();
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
      if (sets_fast_math(bytes.view())) effects.fast_math.push_back(normal_path(file.path));
      // A whole copy comes with its checksum, in a hidden file beside it.
      if (is_in_fips_mode && has_fips_self_test(bytes.view()) &&
          !deployment.files()
               .resolve(join_path(parent_path(file.path), "." + std::string(base_name(file.path)) + ".hmac"))
               .is_file())
        effects.fips_self_tests.push_back(normal_path(file.path));
      const bool is_module = !file.facts->python_modules.empty();
      // A module may leave import_array() to a library of its own.
      const bool may_use_numpy =
          has_numpy && (is_module || std::ranges::count(file.facts->references, "PyCapsule_GetPointer",
                                                        &Reference::name) != 0);
      if (auto mismatch =
              may_use_numpy ? numpy_mismatch(file, bytes.view(), (*numpy)->version) : std::nullopt) {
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
