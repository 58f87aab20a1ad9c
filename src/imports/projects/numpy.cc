#include "imports/projects/numpy.h"

#include "base/data.h"
#include "base/session.h"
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

NumpyBuild numpy_build_of(const FactsPointer& facts, const std::function<Bytes()>& read, Session& session) {
  struct BuildMemo {
    std::mutex lock;
    std::map<FactsPointer, NumpyBuild> known;
  };
  if (facts->python_modules.empty() && !facts->refers_to("PyCapsule_GetPointer")) return NumpyBuild::kNone;
  auto& memo = memo_of<BuildMemo>(session);
  std::unique_lock lock(memo.lock);
  if (const auto known = memo.known.find(facts); known != memo.known.end()) return known->second;
  lock.unlock();
  const auto is_for_1 = is_built_for_numpy_1(read().view());
  lock.lock();
  return memo.known[facts] = !is_for_1.has_value() ? NumpyBuild::kNone
                             : *is_for_1           ? NumpyBuild::kOne
                                                   : NumpyBuild::kTwo;
}

std::optional<NumpyMismatch> find_numpy_mismatch(const Deployment& deployment, const LoadedFile& file) {
  const Distribution* numpy = installed_numpy(deployment);
  if (numpy == nullptr || !deployment.is_under_test(file.path)) return std::nullopt;
  const auto read = [&] { return deployment.files().read(file.path).value_or(Bytes()); };
  const NumpyBuild build = numpy_build_of(file.facts, read, deployment.session());
  if (build == NumpyBuild::kNone) return std::nullopt;
  const std::string& installed = numpy->version;
  const Bytes bytes = read();
  const bool is_too_old = build == NumpyBuild::kOne && version_satisfies(installed, ">=2.dev0");
  const std::string least = is_too_old ? "" : newer_numpy_needed(bytes.view(), installed);
  if (!is_too_old && least.empty()) return std::nullopt;

  const NumpyRefusal refusal = numpy_refusal_of(bytes.view(), build == NumpyBuild::kOne);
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
