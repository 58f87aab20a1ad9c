#include "gpu_facts/cuda/cuda_library.h"

#include <fmt/format.h>

#include <set>

#include "base/data.h"
#include "base/path.h"

namespace hostfit {
namespace {

const Table& cuda_library_table() {
  static const Table table(data_file("cuda-libraries.tsv"));
  return table;
}

std::optional<int> only_major(std::string_view sonames, std::string_view number) {
  std::set<int> majors;
  for (const std::string_view pair : words(sonames)) {
    const auto [major, pattern] = cut(pair, ":");
    if (matches_pattern(pattern, number)) majors.insert(static_cast<int>(parse_number(major).value()));
  }
  return majors.size() == 1 ? std::optional(*majors.begin()) : std::nullopt;
}

// "libcudart-9335f6a2" gives "libcudart".
std::string_view without_hash(std::string_view stem) {
  constexpr size_t kHashSize = 8;
  while (stem.size() > kHashSize + 1 && stem[stem.size() - kHashSize - 1] == '-' &&
         stem.find_first_not_of("0123456789abcdef", stem.size() - kHashSize) == std::string_view::npos) {
    stem.remove_suffix(kHashSize + 1);
  }
  return stem;
}

}  // namespace

std::string CudaLibrary::wheel(int major) const {
  if (wheel_pattern.empty() || major < 11) return "";
  const std::string suffix = fmt::format("cu{}", major);
  if (has_text(wheel_pattern, "*")) return replace_all(wheel_pattern, "*", suffix);
  return major < 13 ? wheel_pattern + "-" + suffix : wheel_pattern;
}

std::optional<CudaLibrary> cuda_library_named(std::string_view name) {
  name = base_name(name);
  // Nearly every library leaves here.
  if (!(name.starts_with("libcu") || name.starts_with("libn")) || !has_text(name, ".so")) return std::nullopt;
  const auto [hashed_stem, rest] = cut(name, ".so");
  const std::string_view stem = without_hash(hashed_stem);
  if (has_text(stem, ".cpython-") || stem.ends_with(".abi3")) return std::nullopt;
  for (const Table::Row& row : cuda_library_table()) {
    if (!matches_pattern(row["library"], stem)) continue;
    const std::string_view number = trim(rest, ".");
    return CudaLibrary{std::string(stem),
                       std::string(number),
                       std::string(row["component"]),
                       std::string(row["wheel"]),
                       only_major(row["sonames"], number),
                       !row["optional"].empty()};
  }
  return std::nullopt;
}

std::string cuda_soname(std::string_view stem, int cuda_major) {
  const auto row = std::ranges::find_if(
      cuda_library_table(), [&](const Table::Row& each) { return matches_pattern(each["library"], stem); });
  if (row == cuda_library_table().end()) return "";
  std::string_view number;
  for (const std::string_view pair : words((*row)["sonames"])) {
    if (cut(pair, ":").first == std::to_string(cuda_major)) number = trim(cut(pair, ":").second, "*");
  }
  return number.empty() || number.ends_with('.') ? "" : fmt::format("{}.so.{}", stem, number);
}

bool may_bring_cuda(std::string_view project) {
  const auto is_in_name = [&](std::string_view part) { return has_text(project, part); };
  return project.starts_with("cu") ||
         std::ranges::any_of(words("nvidia cuda -cu1 gpu tensorrt torch"), is_in_name);
}

std::optional<int> linked_cuda_major(const ObjectFacts& facts) {
  std::optional<int> major;
  for (const Dependency& dependency : facts.dependencies) {
    if (const auto library = cuda_library_named(dependency.name))
      major = std::max(major, library->cuda_major);
  }
  const auto itself = cuda_library_named(facts.soname);
  return major || !itself ? major : itself->cuda_major;
}

const std::vector<CudaEntry>& cuda_entries() {
  static const auto entries = [] {
    std::vector<CudaEntry> all;
    for (const Table::Row& row : cuda_library_table()) {
      if (!row["entry"].empty()) all.push_back({row["library"], row["entry"]});
    }
    return all;
  }();
  return entries;
}

}  // namespace hostfit
