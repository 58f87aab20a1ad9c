#include "imports/compiled/numpy_mismatch.h"

#include "base/data.h"
#include "elf/extension_abi.h"

namespace hostfit {
namespace {

// The release that the module asks for; empty when the installed one will do.
std::string newer_numpy_needed(std::string_view module, const std::string& installed) {
  static const Table levels(data_file("numpy-api.tsv"));
  std::map<std::optional<uint64_t>, std::string> newer;
  for (const Table::Row& row : levels) {
    const std::string release(row["release"]);
    if (!version_satisfies(installed, ">=" + release + ".dev0"))
      newer.emplace(parse_number(row["level"]), release);
  }
  return newer.empty() ? "" : newer[least_numpy_level(module)];
}

}  // namespace

std::optional<NumpyMismatch> find_numpy_mismatch(const Deployment& deployment, const LoadedFile& file) {
  const auto numpy = std::ranges::find_if(deployment.distributions(), [](const Distribution* each) {
    return each->name.size() == 5 && each->key() == "numpy";
  });
  if (numpy == deployment.distributions().end() || !deployment.is_under_test(file.path) ||
      (file.facts->python_modules.empty() && !file.facts->refers_to("PyCapsule_GetPointer")))
    return std::nullopt;
  const std::string& installed = (*numpy)->version;
  const Bytes bytes = deployment.files().read(file.path).value_or(Bytes());
  const auto is_built_for_1 = is_built_for_numpy_1(bytes.view());
  if (!is_built_for_1.has_value()) return std::nullopt;
  const bool is_too_old = *is_built_for_1 && version_satisfies(installed, ">=2.dev0");
  const std::string least = is_too_old ? "" : newer_numpy_needed(bytes.view(), installed);
  if (!is_too_old && least.empty()) return std::nullopt;

  const NumpyRefusal refusal = numpy_refusal_of(bytes.view(), *is_built_for_1);
  NumpyMismatch mismatch{.path = file.path,
                         .exception = refusal.import_error.empty() ? "" : "ImportError",
                         .line = refusal.import_error};
  mismatch.least_release = least;
  if (is_too_old && refusal.checks_sizes_first) {
    mismatch.exception = "ValueError";
    mismatch.line =
        "numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 "
        "from PyObject";
  }
  return mismatch;
}

}  // namespace hostfit
