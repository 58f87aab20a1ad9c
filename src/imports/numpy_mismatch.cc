#include "imports/numpy_mismatch.h"

#include "base/data.h"
#include "elf/extension_abi.h"

namespace hostfit {

std::optional<NumpyMismatch> find_numpy_mismatch(const Deployment& deployment, const LoadedFile& file) {
  const auto numpy = std::ranges::find_if(deployment.distributions(), [](const Distribution* each) {
    return each->name.size() == 5 && each->key() == "numpy";
  });
  if (numpy == deployment.distributions().end() || !deployment.is_under_test(file.path) ||
      (file.facts->python_modules.empty() &&
       std::ranges::count(file.facts->references, "PyCapsule_GetPointer", &Reference::name) == 0))
    return std::nullopt;
  const std::string& installed = (*numpy)->version;
  const auto use = numpy_use_of(deployment.files().read(file.path).value_or(Bytes()).view());
  if (!use) return std::nullopt;
  NumpyMismatch mismatch{.path = file.path,
                         .exception = use->import_error.empty() ? "" : "ImportError",
                         .line = use->import_error};
  if (use->is_built_for_1 && version_satisfies(installed, ">=2.dev0")) {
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
        !version_satisfies(installed, ">=" + mismatch.least_release + ".dev0"))
      return mismatch;
  }
  return std::nullopt;
}

}  // namespace hostfit
