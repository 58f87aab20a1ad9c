#include "model/python_abi.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/ConvertUTF.h>

#include "base/data.h"

namespace hostfit {
namespace {

const Table& api_table() {
  static const Table table(data_file("python-api.tsv"));
  return table;
}

std::vector<int> minors_in(const Table::Row& row, bool free_threaded) {
  std::vector<int> minors;
  for (const std::string_view range : words(row[free_threaded ? "free_threaded" : "versions"], " ")) {
    const auto [first, last] = cut(range, "-");
    const uint64_t end = parse_number(last.empty() ? first : last).value();
    for (uint64_t minor = parse_number(first).value(); minor <= end; ++minor)
      minors.push_back(static_cast<int>(minor));
  }
  return minors;
}

// RFC 3492, in which CPython spells the init function of a module whose name is not ASCII.
std::string punycode(const std::wstring& name) {
  std::string encoded;
  for (const wchar_t c : name) {
    if (c < 128) encoded += static_cast<char>(c);
  }
  const size_t basic = encoded.size();
  if (basic != 0) encoded += '-';
  const auto digit = [](uint64_t value) {
    return static_cast<char>(value < 26 ? 'a' + value : '0' + value - 26);
  };
  uint64_t delta = 0;
  uint64_t bias = 72;
  size_t handled = basic;
  for (wchar_t point = 128; handled < name.size(); ++point, ++delta) {
    for (const wchar_t c : name) {
      if (c < point) ++delta;
      if (c != point) continue;
      uint64_t rest = delta;
      for (uint64_t k = 36;; k += 36) {
        const uint64_t threshold = k <= bias ? 1 : std::min<uint64_t>(k - bias, 26);
        if (rest < threshold) break;
        encoded += digit(threshold + (rest - threshold) % (36 - threshold));
        rest = (rest - threshold) / (36 - threshold);
      }
      encoded += digit(rest);
      delta /= handled == basic ? 700 : 2;
      delta += delta / ++handled;
      for (bias = 0; delta > 455; bias += 36) delta /= 35;
      bias += 36 * delta / (delta + 38);
      delta = 0;
    }
  }
  return encoded;
}

}  // namespace

std::optional<PythonVersion> python_version_after(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  if (digits.empty() || digits.size() > 2) return std::nullopt;
  return PythonVersion{static_cast<int>(parse_number(digits).value()),
                       text.substr(digits.size()).starts_with('t')};
}

std::optional<int> patch_in(std::string_view version) {
  const std::string_view rest = cut(cut(version, ".").second, ".").second;
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  return digits.empty() || digits.size() > 2 ? std::nullopt : std::optional<int>(parse_number(digits));
}

std::string ExtensionName::abi() const {
  if (const auto python = version()) return "cp" + replace_all(python->text(), ".", "");
  return is_tagged() ? std::string(words(suffix, suffix.starts_with(".abi3") ? ".-" : ".").front())
                     : "untagged";
}

std::optional<ExtensionName> parse_extension_name(std::string_view file_name) {
  const auto parts = split(file_name, ".");
  const auto is_tag = [](std::string_view part) {
    return part.starts_with("cpython-") || part.starts_with("abi3") || part.starts_with("pypy") ||
           part.starts_with("graalpy");
  };
  if (parts.back() != "so" || parts[0].empty() ||
      (parts.size() != 2 && (parts.size() != 3 || !is_tag(parts[1])))) {
    return std::nullopt;
  }
  return ExtensionName{std::string(parts[0]), std::string(file_name.substr(parts[0].size()))};
}

Strings extension_suffixes(PythonVersion version, const Architecture& architecture, Libc libc,
                           std::string own_suffix) {
  if (own_suffix.empty()) {
    // Before 3.11, builds on musl said "gnu" too.
    const bool says_musl = libc == Libc::kMusl && version.minor >= 11;
    own_suffix = fmt::format(".cpython-3{}{}-{}.so", version.minor,
                             version.free_threaded ? "t"
                             : version.minor < 8   ? "m"
                                                   : "",
                             replace_all(architecture.triplet, "-gnu", says_musl ? "-musl" : "-gnu"));
  }
  // "-x86_64-linux-gnu.so", which the stable ABIs may have too from Python 3.15.
  const std::string platform = "-" + std::string(cut(cut(own_suffix, "-").second, "-").second);
  Strings suffixes = {std::move(own_suffix)};
  const auto add_stable = [&](const std::string& abi) {
    if (version.minor >= 15 && platform != "-") suffixes.push_back(abi + platform);
    suffixes.push_back(abi + ".so");
  };
  if (!version.free_threaded || version.minor < 15) add_stable(".abi3");
  if (version.minor >= 15) add_stable(".abi3t");
  suffixes.emplace_back(".so");
  return suffixes;
}

Strings init_functions(std::string_view module, PythonVersion version) {
  std::string name(module.substr(module.rfind('.') + 1));
  std::wstring wide;
  const bool encoded = std::ranges::any_of(name, [](unsigned char c) { return c > 127; }) &&
                       llvm::ConvertUTF8toWide(name, wide);
  name = (encoded ? "U_" : "_") + replace_all(encoded ? punycode(wide) : name, "-", "_");
  if (version.minor >= 15) return {"PyModExport" + name, "PyInit" + name};
  return {"PyInit" + name};
}

std::vector<std::string_view> python_api(PythonVersion version) {
  std::vector<std::string_view> symbols;
  for (const Table::Row& row : api_table()) {
    if (row["symbol"] != "*" && contains(minors_in(row, version.free_threaded), version.minor))
      symbols.push_back(row["symbol"]);
  }
  return symbols;
}

std::vector<int> pythons_exporting(std::string_view symbol, bool free_threaded) {
  const Table::Row* row = api_table().find("symbol", symbol);
  return row ? minors_in(*row, free_threaded) : std::vector<int>();
}

}  // namespace hostfit
