#include "target/built_in.h"

#include <fmt/format.h>

#include "base/path.h"
#include "target/core_libraries.h"
#include "target/library_folders.h"
#include "target/made_files.h"

namespace hostfit {
namespace {

class BuiltInTree : public FileTree {
 public:
  explicit BuiltInTree(const Release& release) {
    const Strings folders = default_library_folders(release);
    for (const std::string& folder : folders) add(folder, {Entry::Kind::kFolder});
    const std::string loader = release.architecture->loader_path(release.libc);
    const bool is_split = !(*release.row)["split"].empty();
    for (const auto& [name, file] : core_libraries(release)) {
      add(join_path(folders[is_split && name == "libstdc++.so.6" ? 1 : 0], name), {Entry::Kind::kFile, file});
      if (name == base_name(loader)) add(loader, {Entry::Kind::kFile, file});
      core_names_.push_back(name);
    }
    const Table::Row& family = *release.family;
    const std::string os_release =
        fmt::format("PRETTY_NAME={}\nID={}\nID_LIKE={}\nVERSION_ID={}\n", release.title(), family["id"],
                    family["like"], release.number());
    add("/etc/os-release", {Entry::Kind::kFile, file_of_bytes(Bytes(os_release))});
  }

  Entry entry(std::string_view path) const override {
    Entry known = known_.entry(path);
    if (known.kind == Entry::Kind::kAbsent && !is_surely_absent(path)) known.kind = Entry::Kind::kUnseen;
    return known;
  }
  Strings list(std::string_view folder) const override { return known_.list(folder); }

 private:
  void add(std::string_view path, Entry entry) {
    if (known_.entry(path.substr(1)).kind == Entry::Kind::kAbsent)
      known_.add(path.substr(1), std::move(entry));
  }

  // A second copy of a core library, a folder of CPU variants, and the places for the files under test.
  bool is_surely_absent(std::string_view path) const {
    return contains(core_names_, base_name(path)) || is_cpu_variant_folder(base_name(path)) ||
           path.starts_with('<') || is_within(path, "var/task") || is_within(path, "opt/python");
  }

  MemoryTree known_;
  Strings core_names_;
};

std::string table_assumption(const Release& release) {
  const auto [basis, original] = cut((*release.row)["basis"], ":");
  const std::string like =
      basis == "copied" && has_text(original, ":") ? fmt::format(" (that of {})", original) : "";
  return fmt::format("{} installed as in a built-in table{}, not a capture",
                     release.libc == Libc::kMusl ? "musl is" : "glibc, libstdc++, libgcc_s and zlib are",
                     like);
}

}  // namespace

Target built_in_target(const Release& release) {
  Target target{.name = std::string(release.name),
                .files = std::make_shared<BuiltInTree>(release),
                .kind = Target::Kind::kBuiltIn,
                .release = &release};
  target.assumptions = {table_assumption(release)};
  if (release.has_role("runtime")) {
    target.python = (*release.row)["python"];
    target.is_read_only = true;
    target.environment["HOME"] = "/home/sbx_user1051";
  }
  if (const std::string_view path = (*release.family)["library_path"]; !path.empty())
    target.environment["LD_LIBRARY_PATH"] = path;
  return target;
}

void merge_usr(const Release& release, LayeredTree& tree) {
  const bool is_debian = release.family_name() == "debian";
  if ((!is_debian && release.family_name() != "ubuntu") ||
      compare_versions(release.number(), is_debian ? "12" : "20.04") < 0)
    return;
  for (const std::string top : {"bin", "sbin", "lib", "lib64"}) {
    if (tree.entry(top).kind == Entry::Kind::kSymlink) continue;
    std::vector<std::pair<std::string, Entry>> moved = {{top, made_folder()}};
    walk_tree(tree, top, [&](const std::string& path, const Entry& entry) {
      moved.emplace_back(path, entry);
      return true;
    });
    for (auto& [path, entry] : moved) tree.put("usr/" + path, std::move(entry));
    tree.put(top, link_entry(top, "usr/" + top));
  }
}

}  // namespace hostfit
