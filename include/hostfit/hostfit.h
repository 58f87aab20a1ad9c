// hostfit as a library. Bad options throw std::runtime_error; unreadable inputs are listed in the report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hostfit/inspection.h"
#include "hostfit/report.h"
#include "hostfit/session.h"

namespace hostfit {

// Changes to a target. Each has the meaning of the flag of the same name.
struct TargetOverrides {
  std::string python;
  std::vector<std::string> environment;  // NAME=VALUE
  std::string cpu;
  std::optional<uint64_t> page_size;
  std::vector<std::string> gpus;
  std::string driver;
  std::string user;  // USER[:GROUP], each a number or a name that the target has
  bool is_read_only = false;
  std::vector<std::string> with;  // system packages
};

struct CheckRequest {
  std::vector<std::string> paths;
  std::vector<std::string> targets;  // none means this host
  TargetOverrides overrides;
  std::vector<std::string>
      imports;  // MODULE or MODULE:NAME, in order, in one process; none means every package
  std::vector<std::string> package_notes;  // files
  bool ignore_tags = false;
  bool tree = false;
  bool coverage = false;                // fill in CheckReport::coverage
  Session* session = nullptr;           // for other limits or threads than the usual ones
  std::vector<std::string> find_links;  // folders of wheels, for requirements and locks
  bool offline = false;
  std::string script;               // a Python program that is judged, after `imports`
  std::vector<std::string> extras;  // of a project
  std::vector<std::string> groups;
  std::string installer;                // "pip" or "uv"; none goes by the project
  std::string run;                      // a command line, which is judged as the target would start it
  std::string stage;                    // of a Dockerfile; none means the last
  std::vector<std::string> build_args;  // NAME=VALUE
  bool pull = false;                    // fetch a Dockerfile's base images even where one is built in
};

struct InspectRequest {
  std::vector<std::string> paths;
  Session* session = nullptr;  // for other limits or threads than the usual ones
};

struct AuditRequest {
  std::vector<std::string> paths;
  std::vector<std::string> excluded;  // patterns of libraries that are supplied in some other way
  Session* session = nullptr;         // for other limits or threads than the usual ones
};

struct RenderOptions {
  std::string format = "text";
  bool color = false;
  bool verbose = false;  // text: shorten no list
  size_t width = 80;
  bool shows_tree = true;  // text: the load tree, where the results have one
  std::string listed;      // "loads", "fails" or "unknown": only the names of the targets with that verdict
};

CheckReport check(const CheckRequest& request);
InspectReport inspect(const InspectRequest& request);
CheckReport audit(const AuditRequest& request);

std::string render(const CheckReport& report, const RenderOptions& options);
std::string render(const InspectReport& report, const RenderOptions& options);

// The cause and cure of a rule, or a list of all for an empty id; as text or markdown.
std::string explain(const std::string& rule, const RenderOptions& options);

std::string_view version();

}  // namespace hostfit
