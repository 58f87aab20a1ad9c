#include "imports/lost_files.h"

#include <fmt/format.h>

#include <cerrno>

#include "base/path.h"
#include "imports/byte_code.h"
#include "imports/survey/packages.h"

namespace hostfit {
namespace {

// A folder that was taken out whole was meant to go, and byte code may stand in for a source.
bool is_lost(const std::string& path, const Deployment& deployment) {
  const FileSystem& files = deployment.files();
  const int error = files.open(path).error;
  if (error == EACCES) return !has_fresh_byte_code(path, deployment);
  return error == ENOENT && files.resolve(parent_path(path)).is_folder() &&
         !files.resolve(path + "c").is_file();
}

}  // namespace

void add_lost_files(const Deployment& deployment, const Strings& packages, std::vector<ObservedLoad>& loads) {
  const std::set<std::string, std::less<>> used(packages.begin(), packages.end());
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (!input->environment || input->sites.size() != 1) continue;
    const std::string site = deployment.path_of(input->main_mount(), input->sites.front());
    for (const Distribution& distribution : input->distributions) {
      const Bytes record = distribution.record ? distribution.record->read() : Bytes();
      for (const std::string_view line : words(record.view(), "\n")) {
        const std::string_view name = cut(line, ",").first;
        if (!name.ends_with(".py") || !used.contains(cut(name, "/").first) ||
            !is_lost(join_path(site, name), deployment) ||
            std::ranges::any_of(words(name, "/."), is_scaffolding))
          continue;
        const std::string path = join_path(site, name);
        const std::string reason = fmt::format(
            "{} was installed with {}, and cannot be read; code that is not followed may import it", path,
            distribution.label());
        loads.push_back({.path = path,
                         .fixes = {fix::other_build("reinstall the package, for all to read")},
                         .result = {.faults = {{.kind = Fault::Kind::kUndecided,
                                                .effect = Fault::Effect::kUnknown,
                                                .requester = {path},
                                                .detail = reason}}}});
        break;
      }
    }
  }
}

}  // namespace hostfit
