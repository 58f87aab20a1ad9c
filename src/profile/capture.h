// Decides what a profile holds of a target's files, and writes it.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/session.h"
#include "target/target.h"
#include "tree/recording_tree.h"

namespace hostfit {

struct Capture {
  // Every path that a loader or a probe could ask about has been asked of it.
  std::shared_ptr<const RecordingTree> seen;
  std::set<const File*> configuration;  // the files whose bytes are wanted, not their facts
  std::set<std::string> scanned;        // real paths
};

// `included` are folders of the target to scan with all that is below them. Throws Error.
Capture capture_files(const Target& target, const Strings& included, Session& session);
std::string write_profile(const Target& target, const Capture& capture, Session& session);

}  // namespace hostfit
