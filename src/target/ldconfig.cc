#include "target/ldconfig.h"

#include <set>

#include "base/path.h"
#include "target/ld_so_cache.h"
#include "target/library_folders.h"
#include "target/loader_probe.h"
#include "target/made_files.h"

namespace hostfit {
namespace {

constexpr const char* kLibraryCachePath = "/etc/ld.so.cache";

class LibraryScan {
 public:
  LibraryScan(const FileSystem& files, const Architecture& architecture)
      : files_(files), architecture_(architecture) {}

  // Reading every library of the system would take longer than a check. In its own folders, the links that
  // packages ship tell the sonames.
  void add_folder(const std::string& folder, bool trusts_links) {
    const Resolved real = files_.resolve(folder);
    if (!real.is_folder() || !scanned_.insert(real.path).second) return;
    for (const std::string& level : files_.list(folder + "/glibc-hwcaps"))
      add_files(join_path(folder + "/glibc-hwcaps", level), level, false);
    add_files(folder, "", trusts_links);
  }

  std::vector<CacheEntry> entries;
  std::vector<std::pair<std::string, std::string>> links;  // each with what it holds

 private:
  void add_files(const std::string& folder, const std::string& level, bool trusts_links) {
    Strings names = files_.list(folder);
    std::erase_if(names, [](const std::string& name) {
      return !is_library_name(name) || !(name.starts_with("lib") || name.starts_with("ld"));
    });
    std::set<std::string, std::less<>> linked;
    for (const std::string& name : names) {
      const std::string link = files_.link_at(join_path(folder, name));
      if (!name.ends_with(".so")) linked.emplace(base_name(link));
    }
    std::map<std::string, std::string> files_by_soname;
    for (const std::string& name : names) {
      const std::string path = join_path(folder, name);
      const Resolved found = files_.resolve(path);
      if (!found.is_file() && !found.is_unseen()) continue;
      const bool is_link = !files_.link_at(path).empty();
      if (found.is_unseen() || (trusts_links && (is_link || linked.contains(name) || is_soname(name)))) {
        if (!is_longer_name(name, names)) files_by_soname[name] = name;
        continue;
      }
      const FactsPointer facts = files_.object(path);
      if (!facts || !facts->is_shared || facts->architecture != &architecture_) continue;
      // The link for the linker is entered under its own name.
      const bool is_for_linker = is_link && name.ends_with(".so") && facts->soname.starts_with(name);
      const std::string& soname = facts->soname.empty() || is_for_linker ? name : facts->soname;
      if (has_text(soname, "/")) continue;
      std::string& best = files_by_soname[soname];
      if (best.empty() || (!is_link && VersionLess()(best, name))) best = name;
    }
    for (const auto& [soname, name] : files_by_soname) {
      const std::string path = join_path(folder, level.empty() ? soname : name);
      const bool is_in_the_way = files_.link_at(path).empty() && files_.resolve(path).is_file();
      if (soname != name && !is_in_the_way) links.emplace_back(path, name);
      entries.push_back({soname, path, architecture_.cache_flags.front(), level});
    }
  }

  static bool is_soname(std::string_view name) { return parse_number(cut(name, ".so.").second).has_value(); }

  // As libz.so.1.3 is beside libz.so.1.
  static bool is_longer_name(const std::string& name, const Strings& sorted_names) {
    const auto [stem, version] = cut(name, ".so.");
    return has_text(version, ".") &&
           std::ranges::binary_search(sorted_names,
                                      std::string(stem) + ".so." + std::string(cut(version, ".").first));
  }

  const FileSystem& files_;
  const Architecture& architecture_;
  std::set<std::string> scanned_;
};

}  // namespace

Strings configured_library_folders(const FileSystem& files) {
  std::string text = files.read_text("/etc/ld.so.conf");
  // A table does not show the file, and Debian's family lists this folder.
  if (files.resolve("/etc/ld.so.conf").is_unseen() && has_text(files.read_text("/etc/os-release"), "debian"))
    text = "/usr/local/lib";
  std::string included;
  for (const std::string& name : files.list("/etc/ld.so.conf.d")) {
    if (name.ends_with(".conf")) included += "\n" + files.read_text("/etc/ld.so.conf.d/" + name) + "\n";
  }
  // What is appended to the file comes after what it includes.
  const size_t place = text.find("include");
  text.insert(place == std::string::npos ? text.size() : place, included);
  Strings folders;
  for (const std::string_view line : words(text, "\r\n")) {
    if (trim(line).starts_with('/')) add_once(folders, normal_path(trim(cut(line, "#").first)));
  }
  return folders;
}

void refresh_library_cache(LayeredTree& tree) {
  const FileSystem files(TreePointer(TreePointer(), &tree));
  const FactsPointer loader = files.object(main_loader_path(files, nullptr, std::nullopt));
  if (!loader || !loader->architecture || !loader->exports.has("_rtld_global")) return;
  const Architecture& architecture = *loader->architecture;
  const Strings& own_folders = loader->runtime.default_folders;

  const std::vector<CacheEntry> old = read_ld_so_cache(files.read_text(kLibraryCachePath), architecture);
  Strings folders;
  // A profile has the cache, and not what it was made from.
  if (!files.read("/etc/ld.so.conf")) {
    for (const CacheEntry& entry : old) {
      if (entry.hwcaps_folder.empty() && !contains(own_folders, parent_path(entry.path)))
        add_once(folders, parent_path(entry.path));
    }
  }
  append_to(folders, configured_library_folders(files));
  append_to(folders, own_folders);

  LibraryScan scan(files, architecture);
  for (const std::string& folder : folders)
    scan.add_folder(folder, contains(own_folders, folder) && base_name(folder) != "lib");
  // Those for another architecture, such as i386 beside amd64, stay.
  std::ranges::copy_if(old, std::back_inserter(scan.entries), [&](const CacheEntry& entry) {
    return !contains(architecture.cache_flags, entry.flags) && files.resolve(entry.path).error == 0;
  });
  for (const auto& [path, name] : scan.links) tree.put(path.substr(1), link_entry(path, name));
  tree.put(kLibraryCachePath + 1, made_file(write_ld_so_cache(scan.entries, architecture)));
}

}  // namespace hostfit
