#include "imports/projects/numpy.h"

#include "base/data.h"
#include "base/remembered.h"
#include "elf/numpy_marks.h"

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

const Distribution* installed_numpy(const Deployment& deployment) {
  const auto numpy = std::ranges::find_if(deployment.distributions(), [](const Distribution* each) {
    return each->name.size() == 5 && each->key() == "numpy";
  });
  return numpy != deployment.distributions().end() ? *numpy : nullptr;
}

NumpyNeed numpy_need_of(const FactsPointer& facts, const std::function<Bytes()>& read,
                        const Distribution& installed, Session& session) {
  if (facts->python_modules.empty() && !facts->refers_to("PyCapsule_GetPointer")) return {};
  // It supplies the interface.
  if (contains(facts->python_modules, "_multiarray_umath")) return {};
  return remembered(session, std::pair(facts, installed.version), [&] {
    const Bytes bytes = read();
    const auto is_for_1 = is_built_for_numpy_1(bytes.view());
    if (!is_for_1) return NumpyNeed();
    return NumpyNeed{*is_for_1 ? NumpyNeed::Headers::kOne : NumpyNeed::Headers::kTwo,
                     newer_numpy_needed(bytes.view(), installed.version)};
  });
}

std::optional<NumpyMismatch> find_numpy_mismatch(const Deployment& deployment, const LoadedFile& file) {
  const Distribution* numpy = installed_numpy(deployment);
  if (numpy == nullptr || !deployment.is_under_test(file.path)) return std::nullopt;
  const auto read = [&] { return deployment.files().read(file.path).value_or(Bytes()); };
  const NumpyNeed need = numpy_need_of(file.facts, read, *numpy, deployment.session());
  const bool is_for_1 = need.headers == NumpyNeed::Headers::kOne;
  const bool is_too_old = is_for_1 && version_satisfies(numpy->version, ">=2.dev0");
  if (!is_too_old && need.newer_release.empty()) return std::nullopt;

  const NumpyRefusal refusal = numpy_refusal_of(read().view(), is_for_1);
  NumpyMismatch mismatch{.path = file.path,
                         .exception = refusal.import_error.empty() ? "" : "ImportError",
                         .line = refusal.import_error};
  if (!is_too_old) mismatch.least_release = need.newer_release;
  if (is_too_old && refusal.checks_sizes_first) {
    mismatch.exception = "ValueError";
    mismatch.line =
        "numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 "
        "from PyObject";
  }
  return mismatch;
}

}  // namespace hostfit
