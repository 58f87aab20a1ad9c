// What the functions that a walk does not enter are taken to do. See data/c-functions.tsv.
#pragma once

#include <cstdint>
#include <string_view>

namespace hostfit::isa {

// In any walk.
enum class Behaviour : uint8_t {
  kUnlisted,
  kAbort,
  kExit,
  kExec,
  kCxxThrow,
  kRethrow,
  kThrow,
  kUnrelatedThrow,
  kAllocate,
  kAllocateZeroed,
  kFill,
  kCopy,
  kLength,
  kGetenv,
  kSetenv,
  kGetauxval,
  kSysconf,
  kPageSize,
  kDuplicate,
  kReallocate,
  kAllocateInto,
  kOldString,
  kCompare,
  kCompareBytes,
  kOldStringBlock,
  kOldStringCopy,
  kThread,
  kSignal,
  kGuard,
  kOnce,
  kMain,
  kModule,
  kModuleDefinition,
  kType,
  kMethod,
  kRaise,
  kRaised,
  kClear,
  kZero,
  kOne,
  kObject,
  kNumber,
  kUnknown,
};

// Where CPython is modelled.
enum class ApiEffect : uint8_t {
  kUnlisted,
  kModule,
  kDefinition,
  kOccurred,
  kModuleName,
  kInterpreterDict,
  kTypeFlags,
  kTextData,
  kDictContains,
  kImport,
  kImportLevel,
  kSharedImport,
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
  kAddText,
  kAddNumber,
  kSetAttribute,
  kRaise,
  kMatches,
  kGivenMatches,
  kClear,
  kExamine,
  kFetch,
  kRestore,
  kBeginCatch,
  kLookupInto,
  kGetAttribute,
  kDictLookup,
  kLookup,
  kCall,
  kTruth,
  kCount,
  kUnknown,
  kZero,
  kCapsulePointer,
  kMerge,
  kPointer,
  kThreadData,
  kSystemCall,
  kOne,
  kSubtype,
  kTypeSlot,
  kState,
  kOwnModule,
  kTraceback,
  kObject,
  kWrites,
};

// Or a variable of the same libraries, which has an address in a walk and no contents.
struct CFunction {
  std::string_view name;  // empty for one that is called through a pointer which is not known
  Behaviour behaviour = Behaviour::kUnlisted;
  ApiEffect effect = ApiEffect::kUnlisted;
  bool is_tidying = false;

  // Or opens a library.
  bool imports() const {
    using enum ApiEffect;
    return effect == kImport || effect == kImportLevel || effect == kSharedImport ||
           effect == kImportCapsule || effect == kOpen;
  }
};

CFunction c_function(std::string_view name);

}  // namespace hostfit::isa
