#include "gpu/rocm/kpack_search.h"

#include "base/error.h"
#include "base/path.h"
#include "gpu_facts/rocm/kpack.h"

namespace hostfit {
namespace {

// With all its features, then with fewer, and last its generic target.
Strings spellings_of(const GfxTarget& gpu) {
  const auto xnack = has_feature(gpu.processor, "xnack") ? gpu.xnack : std::nullopt;
  Strings names;
  for (const GfxTarget& each :
       {GfxTarget{gpu.processor, gpu.sramecc, xnack}, GfxTarget{gpu.processor, gpu.sramecc},
        GfxTarget{gpu.processor, {}, xnack}, GfxTarget{gpu.processor}})
    add_once(names, each.text());
  if (const std::string generic = generic_target_of(gpu.processor).value_or(""); !generic.empty())
    names.push_back(generic);
  return names;
}

}  // namespace

KpackSearch search_kpacks(const Deployment& deployment, const std::string& path, const HipFacts& facts,
                          const GfxTarget& gpu) {
  const Environment& environment = deployment.target().environment;
  const FileSystem& files = deployment.files();
  KpackSearch search;
  if (const std::string off = value_in(environment, "ROCM_KPACK_DISABLE"); !off.empty() && off != "0")
    return search;
  const std::string instead = value_in(environment, "ROCM_KPACK_PATH");
  const std::string listed = instead.empty() ? value_in(environment, "ROCM_KPACK_PATH_PREFIX") : instead;
  Strings patterns;
  for (const std::string_view pattern : words(listed, ":")) patterns.emplace_back(pattern);
  if (instead.empty()) patterns.insert(patterns.end(), facts.kpack_paths.begin(), facts.kpack_paths.end());

  const std::string folder(parent_path(files.resolve(path).path));
  for (const std::string& pattern : patterns) {
    for (const std::string& spelling : spellings_of(gpu)) {
      const std::string name = replace_all(pattern, "@GFXARCH@", spelling);
      const std::string archive = normal_path(name.starts_with('/') ? name : join_path(folder, name));
      if (contains(search.tried, archive)) continue;
      search.tried.push_back(archive);
      const Resolved found = files.resolve(archive);
      if (!found.is_file() && !found.is_unseen()) continue;
      try {
        const auto bytes = files.read(archive);
        if (!bytes) fail("this target does not show it");
        std::ranges::move(read_kpack_archive(bytes->view(), facts.kpack_name),
                          std::back_inserter(search.groups));
      } catch (const Error& error) {
        search.unread = fmt::format("{}: {}", archive, error.what());
      }
      if (!search.groups.empty()) return search;
    }
  }
  return search;
}

}  // namespace hostfit
