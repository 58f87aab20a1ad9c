#include "floor/systems.h"

#include "base/path.h"
#include "target/built_in.h"
#include "target/core_libraries.h"

namespace hostfit {
namespace {

class SwappedLibraries : public FileTree {
 public:
  SwappedLibraries(TreePointer tree, StringMap<FilePointer> files)
      : tree_(std::move(tree)), files_(std::move(files)) {}

  Entry entry(std::string_view path) const override {
    Entry found = tree_->entry(path);
    if (const auto other = files_.find(base_name(path)); found.file && other != files_.end())
      found.file = other->second;
    return found;
  }
  Strings list(std::string_view folder) const override { return tree_->list(folder); }

 private:
  TreePointer tree_;
  StringMap<FilePointer> files_;
};

ReleaseLadder ladder_by(std::string_view column, const Architecture& architecture, Libc libc) {
  std::map<std::string_view, const Release*, VersionLess> by_version;
  for (const Release& release : releases()) {
    if (release.architecture == &architecture && release.libc == libc && !release.has_role("runtime"))
      by_version.try_emplace((*release.row)[column], &release);
  }
  ReleaseLadder ladder;
  ladder.reserve(by_version.size());
  for (const auto& [version, release] : by_version) ladder.push_back(release);
  return ladder;
}

}  // namespace

ReleaseLadder libc_ladder(const Architecture& architecture, Libc libc) {
  return ladder_by("release", architecture, libc);
}

ReleaseLadder cpp_runtime_ladder(const Architecture& architecture) {
  return ladder_by("GLIBCXX", architecture, Libc::kGlibc);
}

std::string_view glibcxx_of(const Release& release) { return (*release.row)["GLIBCXX"]; }

Target mixed_system(const Release& of_libc, const Release* of_cpp_runtime) {
  Target target = built_in_target(of_libc);
  if (of_libc.libc == Libc::kMusl) return target;
  const auto newest = core_libraries(*cpp_runtime_ladder(*of_libc.architecture).back());
  StringMap<FilePointer> files;
  for (const char* name : {"libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"}) {
    if (newest.contains(name)) files[name] = newest.at(name);
  }
  if (of_cpp_runtime) files["libstdc++.so.6"] = core_libraries(*of_cpp_runtime).at("libstdc++.so.6");
  target.files = std::make_shared<SwappedLibraries>(target.files, std::move(files));
  return target;
}

}  // namespace hostfit
