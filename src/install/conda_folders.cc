#include "install/conda_folders.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "artifact/readers.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "packaging/conda_places.h"

namespace hostfit {
namespace {

Strings conda_files_in(const Strings& folders) {
  Strings paths;
  for (const std::string& folder : folders) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      const std::string path = entry.path();
      // A source archive may be a .tar.bz2 too.
      if (path.ends_with(".conda") || matches_pattern("*-*-*.tar.bz2", base_name(path)))
        paths.push_back(path);
    }
  }
  return paths;
}

// Null for an archive that is no conda package.
nlohmann::json channel_record_of(const std::string& path, Session& session) {
  try {
    const std::string index = conda_index_of(path, session);
    if (index.empty()) return nullptr;
    auto record = nlohmann::json::parse(index, nullptr, false);
    if (!record.is_object() || !record.emplace("subdir", "noarch").first->is_string())
      fail("its info/index.json is damaged");
    return record;
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

}  // namespace

std::string channel_of_folders(const Fetcher& fetcher, const ScratchFolder& scratch) {
  const Strings paths = conda_files_in(fetcher.find_links);
  std::vector<nlohmann::json> records(paths.size());
  parallel_for(fetcher.session, paths.size(),
               [&](size_t index) { records[index] = channel_record_of(paths[index], fetcher.session); });
  std::map<std::string, nlohmann::json> subdirs;
  std::string channel = scratch.path() + "/find-links";
  for (size_t index = 0; index < paths.size(); ++index) {
    const std::string subdir = records[index].is_null() ? "" : records[index].value("subdir", "");
    if (subdir != "noarch" && architecture_of_subdir(subdir) == nullptr) continue;
    const std::string name(base_name(paths[index]));
    // Of two of one name, the first folder's counts.
    std::error_code is_there;
    std::filesystem::create_directories(join_path(channel, subdir), is_there);
    std::filesystem::create_symlink(paths[index], fmt::format("{}/{}/{}", channel, subdir, name), is_there);
    if (!is_there)
      subdirs[subdir][name.ends_with(".conda") ? "packages.conda" : "packages"][name] = records[index];
  }
  if (subdirs.empty()) return "";
  // A channel must have this one.
  subdirs.try_emplace("noarch");
  for (auto& [subdir, index] : subdirs) {
    index["info"]["subdir"] = subdir;
    index.emplace("packages", nlohmann::json::object());
    scratch.write(fmt::format("find-links/{}/repodata.json", subdir),
                  index.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
  return channel;
}

}  // namespace hostfit
