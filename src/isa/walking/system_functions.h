#pragma once

#include <cstdint>
#include <string_view>

namespace hostfit::isa {

// What a function of the target's own libraries is taken to do. See data/system-functions.tsv.
enum class Behaviour : uint8_t {
  kUnlisted,
  kUnknown,
  kAbort,
  kExit,
  kExec,
  kCxxThrow,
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
  kNumber,
  kObject,
};

Behaviour behaviour_of(std::string_view name);

}  // namespace hostfit::isa
