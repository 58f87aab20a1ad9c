#include "isa/walking/c_functions.h"

#include <array>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace hostfit::isa {
namespace {

template <typename Cell>
using Spelling = std::pair<std::string_view, Cell>;

template <typename Cell, size_t kCount>
Cell cell_named(std::string_view name, const std::array<Spelling<Cell>, kCount>& spellings) {
  const auto found = std::ranges::find(spellings, name, &Spelling<Cell>::first);
  if (found == spellings.end()) fail("c-functions.tsv: '{}' means nothing", name);
  return found->second;
}

Behaviour behaviour_named(std::string_view name) {
  using enum Behaviour;
  static constexpr auto kSpellings = std::to_array<Spelling<Behaviour>>({
      {"-", kUnlisted},
      {"abort", kAbort},
      {"exit", kExit},
      {"exec", kExec},
      {"cxx-throw", kCxxThrow},
      {"rethrow", kRethrow},
      {"throw", kThrow},
      {"unrelated-throw", kUnrelatedThrow},
      {"allocate", kAllocate},
      {"allocate-zeroed", kAllocateZeroed},
      {"fill", kFill},
      {"copy", kCopy},
      {"length", kLength},
      {"getenv", kGetenv},
      {"setenv", kSetenv},
      {"getauxval", kGetauxval},
      {"sysconf", kSysconf},
      {"page-size", kPageSize},
      {"duplicate", kDuplicate},
      {"reallocate", kReallocate},
      {"allocate-into", kAllocateInto},
      {"old-string", kOldString},
      {"compare", kCompare},
      {"compare-bytes", kCompareBytes},
      {"old-string-block", kOldStringBlock},
      {"old-string-copy", kOldStringCopy},
      {"thread", kThread},
      {"signal", kSignal},
      {"guard", kGuard},
      {"once", kOnce},
      {"main", kMain},
      {"module", kModule},
      {"module-definition", kModuleDefinition},
      {"type", kType},
      {"method", kMethod},
      {"raise", kRaise},
      {"raised", kRaised},
      {"clear", kClear},
      {"zero", kZero},
      {"one", kOne},
      {"object", kObject},
      {"number", kNumber},
      {"unknown", kUnknown},
  });
  return cell_named(name, kSpellings);
}

ApiEffect effect_named(std::string_view name) {
  using enum ApiEffect;
  static constexpr auto kSpellings = std::to_array<Spelling<ApiEffect>>({
      {"-", kUnlisted},
      {"module", kModule},
      {"definition", kDefinition},
      {"occurred", kOccurred},
      {"module-name", kModuleName},
      {"interpreter-dict", kInterpreterDict},
      {"type-flags", kTypeFlags},
      {"text-data", kTextData},
      {"dict-contains", kDictContains},
      {"import", kImport},
      {"import-level", kImportLevel},
      {"shared-import", kSharedImport},
      {"import-capsule", kImportCapsule},
      {"open", kOpen},
      {"add-module", kAddModule},
      {"module-table", kModuleTable},
      {"null", kNull},
      {"sys-object", kSysObject},
      {"run-code", kRunCode},
      {"text", kText},
      {"sized-text", kSizedText},
      {"bytes", kBytes},
      {"bytes-data", kBytesData},
      {"view", kView},
      {"list", kList},
      {"tuple", kTuple},
      {"pack", kPack},
      {"set-item", kSetItem},
      {"set-entry", kSetEntry},
      {"add-text", kAddText},
      {"add-number", kAddNumber},
      {"set-attribute", kSetAttribute},
      {"raise", kRaise},
      {"matches", kMatches},
      {"given-matches", kGivenMatches},
      {"clear", kClear},
      {"examine", kExamine},
      {"fetch", kFetch},
      {"restore", kRestore},
      {"begin-catch", kBeginCatch},
      {"lookup-into", kLookupInto},
      {"get-attribute", kGetAttribute},
      {"dict-lookup", kDictLookup},
      {"lookup", kLookup},
      {"call", kCall},
      {"truth", kTruth},
      {"count", kCount},
      {"unknown", kUnknown},
      {"zero", kZero},
      {"capsule-pointer", kCapsulePointer},
      {"merge", kMerge},
      {"pointer", kPointer},
      {"thread-data", kThreadData},
      {"system-call", kSystemCall},
      {"one", kOne},
      {"subtype", kSubtype},
      {"type-slot", kTypeSlot},
      {"state", kState},
      {"own-module", kOwnModule},
      {"traceback", kTraceback},
      {"object", kObject},
      {"writes", kWrites},
  });
  return cell_named(name, kSpellings);
}

struct NamePattern {
  std::vector<std::string_view> parts;  // between the stars
  CFunction says;

  // Thousands of names are tried against each, which is too many for fnmatch.
  bool matches(std::string_view name) const {
    if (parts.size() == 1) return name == parts.front();
    if (!name.starts_with(parts.front())) return false;
    size_t at = parts.front().size();
    for (size_t index = 1; index + 1 < parts.size(); ++index) {
      at = name.find(parts[index], at);
      if (at == std::string_view::npos) return false;
      at += parts[index].size();
    }
    return name.substr(at).ends_with(parts.back());
  }
};

std::vector<NamePattern> read_name_patterns() {
  std::vector<NamePattern> patterns;
  for (const Table::Row& row : Table(data_file("c-functions.tsv"))) {
    const CFunction says{"", behaviour_named(row["plain"]), effect_named(row["python"]),
                         row["path"] == "tidy"};
    for (const std::string_view name : words(row["names"])) patterns.push_back({split(name, "*"), says});
  }
  return patterns;
}

}  // namespace

CFunction c_function(std::string_view name) {
  static const std::vector<NamePattern> patterns = read_name_patterns();
  // Every module uses much the same few hundred.
  constexpr size_t kMostRemembered = 4096;
  thread_local StringMap<CFunction> known;
  CFunction function;
  if (const auto found = known.find(name); found != known.end()) {
    function = found->second;
  } else {
    for (const NamePattern& pattern : patterns) {
      if (!pattern.matches(name)) continue;
      if (function.behaviour == Behaviour::kUnlisted) function.behaviour = pattern.says.behaviour;
      if (function.effect == ApiEffect::kUnlisted) function.effect = pattern.says.effect;
      function.is_tidying |= pattern.says.is_tidying;
    }
    if (known.size() < kMostRemembered) known.emplace(name, function);
  }
  function.name = name;
  return function;
}

}  // namespace hostfit::isa
