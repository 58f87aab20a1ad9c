#include "artifact/hosted/platform_label.h"

#include <fmt/format.h>

#include "base/data.h"

namespace hostfit {
namespace {

const Table::Row* platform_word(std::string_view word) {
  static const Table table(data_file("platform-words.tsv"));
  static const auto rows = [] {
    StringMap<const Table::Row*> all;
    for (const Table::Row& row : table) {
      for (const std::string_view each : words(row["words"])) all.emplace(each, &row);
    }
    return all;
  }();
  const auto found = rows.find(word);
  return found == rows.end() ? nullptr : found->second;
}

}  // namespace

PlatformLabel platform_label(std::string_view path) {
  std::string text = lower_case(path);
  std::ranges::replace_if(text, std::not_fn(in_word), '_');
  const std::vector<std::string_view> parts = words(text, "_");
  PlatformLabel label;
  for (size_t at = 0; at < parts.size(); ++at) {
    const std::string_view letters = trim(parts[at], "0123456789");
    const Table::Row* row =
        at + 1 < parts.size() ? platform_word(fmt::format("{}_{}", parts[at], parts[at + 1])) : nullptr;
    if (row != nullptr) ++at;
    if (row == nullptr) row = platform_word(parts[at]);
    if (row == nullptr) {
      if (!letters.empty() && platform_word(letters) == nullptr) label.rest += fmt::format("{} ", letters);
      continue;
    }
    // Linux-Android is not for Linux.
    if (!(*row)["system"].empty() && !label.is_for_other_system()) label.system = (*row)["system"];
    if (!(*row)["architecture"].empty()) label.architectures = (*row)["architecture"];
    if (!(*row)["libc"].empty()) label.libc = (*row)["libc"] == "musl" ? Libc::kMusl : Libc::kGlibc;
  }
  return label;
}

}  // namespace hostfit
