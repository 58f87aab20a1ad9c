// From the words after --target to machines.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/session.h"
#include "fetch/program.h"
#include "target/target.h"

namespace hostfit {

// A target that is yet to be opened, so that a thousand need not be held at once.
struct TargetSource {
  std::string name;
  // Built-in targets and images may exist for several architectures; the others ignore the argument, which
  // may be null. Gives nothing for one of a pattern's targets that lacks the architecture. Throws Error.
  std::function<std::optional<Target>(const Architecture* wanted)> open;
  bool follows_architecture = false;
};

// What a file or folder would be as a target, by its content; nothing when it cannot be one.
std::optional<Target::Kind> kind_of_path(const std::string& name, Session& session);
// Any tar can be a target. This tells those that hold a machine from those that hold files to check.
bool names_image(const std::string& name, Session& session);

// That of --cpu, or null. Throws Error for overrides that make no sense.
const Architecture* architecture_named_by(const TargetOverrides& overrides);
// Lays the packages of --with over it, and applies the rest. Throws Error.
void change_as_asked(const TargetOverrides& overrides, const Fetcher& fetcher, Target& target);

// What a request may fetch, and whose programs it must not run.
Fetcher fetcher_for(const CheckRequest& request, Session& session);

// A pattern or a folder of profiles gives several. Throws Error for a name that means nothing.
std::vector<TargetSource> find_targets(const Strings& names, const TargetOverrides& for_all,
                                       const Fetcher& fetcher, const CheckRequest& request = {});
// With all the options of the request, which a Dockerfile takes too.
std::vector<TargetSource> targets_for(const Strings& names, const CheckRequest& request, Session& session);
// For a command that has no --offline.
std::vector<TargetSource> find_targets(const Strings& names, const TargetOverrides& for_all,
                                       Session& session);

}  // namespace hostfit
