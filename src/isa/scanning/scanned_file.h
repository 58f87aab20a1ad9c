// When a scanned file needs each feature that its code contains.
//
// Presence proves nothing, since a guard may stand before it. Nor do .ARM.attributes alone: the linker keeps
// the most that any object asked for, so one NEON kernel marks a whole library, as it does glibc. A feature
// is required only when both agree, and no CPU test can be what protects it.
#pragma once

#include <memory>

#include "isa/scanning/scan.h"

namespace hostfit::isa {

struct ScannedUse {
  enum class Kind : uint8_t {
    kExecuted,  // start-up code runs it
    kVersion,   // it belongs to the version of the architecture that the file was built for
    kCompiled,  // it belongs to an optional unit that the file was built for
    kPresent,
  };
  size_t feature;
  Kind kind;
  Excerpt place;

  bool is_at_load() const { return kind <= Kind::kVersion; }
};

struct ScannedFile {
  Bytes bytes;
  bool is_readable = false;
  CodeMap map;
  Scan scan;
  std::vector<ScannedUse> uses;  // first those that are executed, in that order
};

struct FileToScan {
  FactsPointer facts;
  std::function<Bytes()> read;
};

bool is_scanned(const ObjectFacts& facts, Family family);
// One for each file. The session remembers them.
std::vector<std::shared_ptr<const ScannedFile>> scan_files(const std::vector<FileToScan>& files,
                                                           Session& session);

}  // namespace hostfit::isa
