#pragma once

#include <cstdint>
#include <string_view>

namespace hostfit {

// What a function of CPython's C API is taken to do. See data/c-api-effects.tsv.
enum class ApiEffect : uint8_t {
  kUnlisted,
  kImport,
  kImportLevel,
  kImportCapsule,
  kOpen,
  kAddModule,
  kModuleTable,
  kNull,
  kSysObject,
  kRunCode,
  kText,
  kSizedText,
  kBytes,
  kBytesData,
  kView,
  kList,
  kTuple,
  kPack,
  kSetItem,
  kSetEntry,
  kModule,
  kDefinition,
  kAddText,
  kAddNumber,
  kSetAttribute,
  kRaise,
  kOccurred,
  kMatches,
  kGivenMatches,
  kClear,
  kExamine,
  kFetch,
  kRestore,
  kBeginCatch,
  kLookupInto,
  kLookup,
  kCall,
  kTruth,
  kCount,
  kUnknown,
  kZero,
  kPointer,
  kThreadData,
  kSystemCall,
  kOne,
  kSubtype,
  kTypeSlot,
  kSharedImport,
  kCapsulePointer,
  kMerge,
  kState,
  kOwnModule,
  kTraceback,
  kTidy,
  kObject,
  kWrites,
};

ApiEffect api_effect_of(std::string_view name);

}  // namespace hostfit
