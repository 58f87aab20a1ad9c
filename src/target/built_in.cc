#include "target/built_in.h"

#include <fmt/format.h>

#include "base/path.h"
#include "model/python_abi.h"
#include "target/core_libraries.h"
#include "target/library_folders.h"

namespace hostfit {
namespace {

class BuiltInTree : public FileTree {
 public:
  // With `others`, the names of its further libraries, nothing else is there.
  explicit BuiltInTree(const Release& release, std::string_view others = "") : is_whole_(!others.empty()) {
    const Strings folders = default_library_folders(release);
    for (const std::string& folder : folders) add(folder, {Entry::Kind::kFolder});
    const std::string loader = release.architecture->loader_path(release.libc);
    const bool is_split = !(*release.row)["split"].empty();
    for (const auto& [name, file] : core_libraries(release)) {
      add(join_path(folders[is_split && name == "libstdc++.so.6" ? 1 : 0], name), {Entry::Kind::kFile, file});
      if (name == base_name(loader)) add(loader, {Entry::Kind::kFile, file});
      core_names_.push_back(name);
    }
    for (const std::string_view name : words(others)) {
      if (contains(core_names_, name)) continue;
      const FilePointer file = slim_library(release, name);
      add(join_path(folders[0], name), {file ? Entry::Kind::kFile : Entry::Kind::kUnseen, file});
    }
    const Table::Row& family = *release.family;
    const std::string os_release =
        fmt::format("PRETTY_NAME={}\nID={}\nID_LIKE={}\nVERSION_ID={}\n", release.title(), family["id"],
                    family["like"], release.number());
    add("/etc/os-release", {Entry::Kind::kFile, file_of_bytes(Bytes(os_release))});
  }

  Entry entry(std::string_view path) const override {
    Entry known = known_.entry(path);
    if (known.kind == Entry::Kind::kAbsent && !is_whole_ && !is_surely_absent(path))
      known.kind = Entry::Kind::kUnseen;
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

  bool is_whole_;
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

std::optional<SlimImage> slim_image_called(std::string_view typed) {
  const std::string name = lower_case(typed);
  const auto [image, variant] = cut(name, "-slim");
  if (image.size() == name.size()) return std::nullopt;
  const auto python = python_version_after("python:3.", image);
  // Without a release in its name, the Python image is built on the newest.
  const Strings releases = release_names(!python           ? std::string(image)
                                         : variant.empty() ? "debian:13"
                                                           : "debian:" + std::string(trim(variant, "-")));
  if (releases.size() != 1 || (!python && !variant.empty())) return std::nullopt;
  static const Table table(data_file("slim-libraries.tsv"));
  for (const Table::Row& row : table) {
    if (row["image"] == (python ? "python" : "debian") &&
        releases[0] == "debian:" + std::string(row["release"]))
      return SlimImage{releases[0], python ? std::string(cut(image, ":").second) : "", row["libraries"]};
  }
  return std::nullopt;
}

Target slim_target(const SlimImage& image, const Release& release) {
  Target target = built_in_target(release);
  const auto python = python_version_after("3.", image.python);
  const std::string own = python ? fmt::format(" libpython3.so libpython{}.so.1.0", python->text()) : "";
  target.files = std::make_shared<BuiltInTree>(release, std::string(image.libraries) + own);
  target.python = image.python;
  target.lists_all_libraries = true;
  target.assumptions = {
      fmt::format("the image is as published on {}, and no package was added", release.title())};
  return target;
}

}  // namespace hostfit
