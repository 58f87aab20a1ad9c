// Why a symbol is undefined. The causes are tried from the most specific down.
#include <fmt/format.h>

#include "base/data.h"
#include "base/path.h"
#include "checks/fault_group.h"
#include "elf/object_reader.h"
#include "elf/string_abi.h"
#include "gpu/cuda/load_causes.h"

namespace hostfit {
namespace {

bool explain_python_api(const FaultGroup& group, Diagnostic& finding) {
  const std::string& symbol = group.first().symbols.front();
  if (!is_python_symbol(symbol)) return false;
  if (!group.deployment().python()) {
    finding.cause = "it uses Python's C API, so only a Python process can load it";
    finding.concerns.insert(HostPart::kPython);
    finding.fixes = {fix::in_request("check it together with the package that loads it")};
    return true;
  }
  const PythonVersion python = group.deployment().python()->interpreter.version;
  int least = 0;
  int most = 0;
  for (const Symbol& each : finding.symbols) {
    const std::vector<int> minors = pythons_exporting(each.name, false);
    if (minors.empty()) continue;
    if (minors.front() > python.minor) least = std::max(least, minors.front());
    if (minors.back() < python.minor) most = most == 0 ? minors.back() : std::min(most, minors.back());
  }
  if (least == 0 && most == 0) return false;
  finding.cause =
      least != 0 ? fmt::format("it needs Python 3.{}'s C API, and this is Python {}", least, python.text())
                 : fmt::format("it uses C API that was removed after Python 3.{}, and this is Python {}",
                               most, python.text());
  finding.fixes = {fix::rebuild("rebuild it for Python " + python.text()),
                   least != 0 ? fix::UsePython{{least}, fix::UsePython::Range::kOrNewer}
                              : fix::UsePython{{most}, fix::UsePython::Range::kOrOlder}};
  finding.concerns.insert(HostPart::kPython);
  return true;
}

// The distribution's name for a library of one, else the file's.
std::string project_of(const FaultGroup& group, const LoadedFile& library) {
  const Distribution* owner = group.deployment().owner_of(library.path);
  const bool is_another = owner && owner != group.deployment().owner_of(group.first().requester.path);
  return is_another ? owner->name : std::string(base_name(library.path));
}

// The first source name of a mangled symbol, with its length: "3c10" in "_ZNK3c106Tensor4sizeEv".
std::string_view outer_name(std::string_view symbol) {
  const size_t start = symbol.find_first_of("123456789");
  if (!symbol.starts_with("_Z") || start == std::string_view::npos || has_text(symbol.substr(0, start), "St"))
    return {};
  const size_t digits = symbol.substr(start).find_first_not_of("0123456789");
  return symbol.substr(start, digits + parse_number(symbol.substr(start, digits)).value_or(0));
}

// Searches the libraries in scope for the same C++ function under another mangling, or for its namespace.
bool explain_cpp_mismatch(const FaultGroup& group, Diagnostic& finding) {
  const std::string& symbol = group.first().symbols.front();
  const std::string_view outer = outer_name(symbol);
  if (outer.empty()) return false;
  const std::string wanted = without_string_abi(demangle(symbol));
  const std::string_view function = cut(wanted, "(").first;
  const std::string_view inner = function.substr(function.rfind(':') + 1);

  const LoadedFile* home = nullptr;
  size_t most_relatives = 0;
  std::string overload;
  for (const LoadedFile& library : group.attempt.result.scope) {
    if (library.facts == group.first().requester.facts) continue;
    size_t relatives = 0;
    for (const std::string_view name : library.facts->exports.names()) {
      if (outer_name(name) != outer) continue;
      ++relatives;
      if (!has_text(name, inner)) continue;
      const std::string offered = without_string_abi(demangle(std::string(name)));
      if (offered == wanted && uses_cxx11_strings(name) != uses_cxx11_strings(symbol)) {
        const int theirs = uses_cxx11_strings(name) ? 1 : 0;
        finding.cause =
            fmt::format("it was built for the other C++ string ABI: {} has _GLIBCXX_USE_CXX11_ABI={}",
                        project_of(group, library), theirs);
        finding.fixes = {fix::rebuild(fmt::format("rebuild it with -D_GLIBCXX_USE_CXX11_ABI={}", theirs))};
        return true;
      }
      if (overload.empty() && cut(offered, "(").first == function) overload = offered;
    }
    if (relatives > most_relatives) {
      most_relatives = relatives;
      home = &library;
    }
  }
  if (!home) return false;
  const std::string project = project_of(group, *home);
  finding.cause = fmt::format("it was built against a different {}{}", project,
                              overload.empty() ? "" : ": this one has " + overload);
  finding.fixes = {fix::rebuild(fmt::format("rebuild it against this {}", project)),
                   fix::MatchVersion{project}};
  return true;
}

// A file that was not linked to libstdc++ itself has no versions to say how new a one it needs.
bool explain_old_cpp_runtime(const FaultGroup& group, Diagnostic& finding) {
  const auto is_runtime = [](const LoadedFile& file) { return file.facts->soname == "libstdc++.so.6"; };
  if (finding.symbols.empty() || !finding.symbols.front().demangled.starts_with("std::") ||
      std::ranges::none_of(group.attempt.result.scope, is_runtime))
    return false;
  finding.cause = "it was built for a newer libstdc++ than the one found";
  finding.concerns.insert(HostPart::kCppRuntime);
  finding.fixes = {fix::UpgradeCppRuntime{}, fix::rebuild("rebuild in a manylinux image")};
  return true;
}

bool explain_old_driver(const FaultGroup& group, Diagnostic& finding) {
  return explain_missing_driver_function(group.first(), finding);
}

bool explain_under_linking(const FaultGroup& group, Diagnostic& finding) {
  if (group.first().provider.facts) return false;
  for (const Table::Row& row : Table(data_file("symbol-homes.tsv"))) {
    const auto is_home = [&](const LoadedFile& file) {
      return base_name(file.path).starts_with(row["library"]);
    };
    if (!matches_pattern(row["symbol"], group.first().symbols.front()) ||
        std::ranges::any_of(group.attempt.result.scope, is_home))
      continue;
    finding.cause = fmt::format("it uses {} and is not linked to it", row["library"]);
    if (row["library"].starts_with("libstdc++")) finding.concerns.insert(HostPart::kCppRuntime);
    finding.fixes = {fix::rebuild(fmt::format("link it with {}", row["flag"]))};
    if (!row["soname"].empty() && group.loader().libc == Libc::kGlibc)
      finding.fixes.emplace_back(fix::Preload{std::string(row["soname"])});
    return true;
  }
  return false;
}

}  // namespace

void explain_missing_symbol(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  finding.message =
      fmt::format("needs {} that {}", counted(finding.symbols.size(), "symbol"),
                  fault.provider.facts ? fmt::format("{} does not define", base_name(fault.provider.path))
                                       : "nothing loaded defines");
  for (const auto explain : {explain_other_libc, explain_hidden_copy, explain_python_api, explain_old_driver,
                             explain_under_linking, explain_old_cpp_runtime, explain_cpp_mismatch}) {
    if (explain(group, finding)) return;
  }
  if (fault.provider.facts) {
    const std::string project = project_of(group, fault.provider);
    finding.cause = "it was built against a different " + project;
    finding.fixes = {fix::rebuild("rebuild it against this " + project), fix::MatchVersion{project}};
  } else {
    finding.fixes = {fix::rebuild(
        "link it to the library that defines them; -Wl,--no-undefined lists them at build time")};
  }
}

}  // namespace hostfit
