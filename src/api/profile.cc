#include "hostfit/profile.h"

#include <unistd.h>

#include <array>

#include "api/profile.h"
#include "api/target_source.h"
#include "base/path.h"
#include "profile/capture.h"
#include "profile/profile.h"
#include "profile/saved_gpu.h"

namespace hostfit {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

TargetDescription describe_target(const Target& target, Session& session) {
  TargetDescription description{.input = target.name, .kind = name_of(target.kind)};
  if (target.profile) {
    const auto& head = target.profile->head();
    description.origin = head.origin_kind + " " + head.origin;
    description.written_by = head.written_by;
    description.scanned_folders = head.scanned;
  }
  for (auto& [name, facts] : all_sections(target, session))
    description.sections.push_back({name, std::move(facts)});
  return description;
}

}  // namespace

std::string capture_profile(const ProfileRequest& request) {
  const SessionCall call(request.session);
  Session& session = call.session();
  const auto sources = find_targets({request.target}, request.overrides, session);
  try {
    if (sources.size() != 1) fail("give one host, root or image");
    Target target = sources.front().open(nullptr).value();
    if (target.profile || target.release) fail("only a host, a root or an image can be captured");
    Strings included = request.included;
    if (target.kind == Target::Kind::kHost) {
      for (std::string& folder : included) {
        if (!folder.starts_with('/')) folder = join_path(target.working_folder, folder);
      }
      // Where hostfit was started says nothing of where the files will be run.
      target.working_folder = Target().working_folder;
      target.name = host_name();
    }
    target.environment = kept_variables(target);
    const Capture capture = capture_files(target, included, session);
    save_gpu_libraries(*capture.seen, session, target.gpu);
    return write_profile(target, capture, session);
  } catch (const Error& error) {
    fail("{}: {}", request.target, error.what());
  }
}

Strings inspect_targets(const Strings& paths, Session& session, InspectReport& report) {
  Strings others;
  for (const std::string& path : paths) {
    try {
      if (kind_of_path(path, session) == Target::Kind::kProfile || names_image(path, session)) {
        report.targets.push_back(
            describe_target(find_targets({path}, {}, session).front().open(nullptr).value(), session));
      } else {
        others.push_back(path);
      }
    } catch (const Error& error) {
      report.errors.push_back({path, error.what()});
    }
  }
  return others;
}

}  // namespace hostfit
