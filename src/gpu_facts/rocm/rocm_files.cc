#include "gpu_facts/rocm/rocm_files.h"

#include <map>
#include <mutex>

#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "gpu_facts/rocm/bundle.h"

namespace hostfit {
namespace {

struct HipMemo {
  std::mutex lock;
  std::map<FactsPointer, std::shared_ptr<const HipFacts>> scanned;
};

bool registers_hip_code(const ObjectFacts& object) {
  constexpr std::string_view kRegister = "__hipRegisterFatBinary";
  return object.refers_to(kRegister) && !object.exports.has(kRegister);
}

HipFacts scan_hip_file(const File& file) {
  const bool registers = registers_hip_code(*file.object());
  try {
    HipFacts facts = read_hip_facts(file.read().view());
    if (registers && !facts.has_code()) facts.unread = "it registers device code, and no section holds any";
    return facts;
  } catch (const Error& error) {
    return {.unread = registers ? error.what() : ""};
  }
}

}  // namespace

std::optional<RocmLibrary> rocm_library_named(std::string_view name) {
  const std::string_view stem = cut(base_name(name), ".so").first;
  const std::string_view number = cut(base_name(name), ".so").second;
  const auto begins = [&](const char* start) { return stem.starts_with(start); };
  // Nearly every library leaves here.
  if (std::ranges::none_of(std::array{"libamd", "libh", "libr", "libMI"}, begins)) return std::nullopt;
  static const Table table(data_file("rocm-libraries.tsv"));
  for (const Table::Row& row : table) {
    // auditwheel adds a hash.
    if (!matches_pattern(row["library"], stem) &&
        !matches_pattern(fmt::format("{}-????????", row["library"]), stem))
      continue;
    RocmLibrary library{.component = std::string(row["component"]), .data_folder = std::string(row["data"])};
    for (const std::string_view pair : words(row["sonames"])) {
      if (cut(pair, ":").first == cut(trim(number, "."), ".").first) library.release = cut(pair, ":").second;
    }
    return library;
  }
  return std::nullopt;
}

bool uses_rocm(const ObjectFacts& object) {
  const auto is_for_compute = [](const Dependency& dependency) {
    const auto library = rocm_library_named(dependency.name);
    // The HSA runtime also serves MPI and profilers, on any machine.
    return library && library->component != "HSA runtime" && library->component != "ROCm SMI";
  };
  return std::ranges::any_of(object.dependencies, is_for_compute) || registers_hip_code(object);
}

std::shared_ptr<const HipFacts> hip_facts_of(const File& file, Session& session) {
  auto& memo = memo_of<HipMemo>(session);
  const FactsPointer object = file.object();
  {
    const std::scoped_lock lock(memo.lock);
    if (const auto known = memo.scanned.find(object); known != memo.scanned.end()) return known->second;
  }
  auto facts = std::make_shared<const HipFacts>(scan_hip_file(file));
  const std::scoped_lock lock(memo.lock);
  return memo.scanned.try_emplace(object, std::move(facts)).first->second;
}

std::string version_in_file_name(std::string_view real_path) {
  const std::string_view number = cut(base_name(real_path), ".so.").second;
  return std::string(trim(number.substr(0, number.find_first_not_of("0123456789.")), "."));
}

std::string data_folder_of(const FileSystem& files, std::string_view real_path, const RocmLibrary& library) {
  const std::string_view home = parent_path(real_path);
  const std::string own = join_path(home, library.data_folder);
  Strings folders = {join_path(home, "../../Tensile/library"), join_path(home, "library"),
                     join_path(home, "../" + library.data_folder + "/library"),
                     join_path(home, "../Tensile/library"), own + "/library"};
  // Debian puts a version between.
  for (const std::string& name : files.list(own)) folders.push_back(join_path(own, name) + "/library");
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder()) return found.path;
  }
  return own + "/library";
}

}  // namespace hostfit
