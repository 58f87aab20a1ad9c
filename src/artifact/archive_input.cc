#include "artifact/archive_input.h"

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

using Members = std::vector<std::shared_ptr<ZipMember>>;

// A zip of an installed folder holds .dist-info folders too, but the installer has left its name in them.
bool is_wheel(const std::string& given, const Members& members) {
  const auto count = [&](std::string_view name) {
    return std::ranges::count_if(members, [&](const auto& member) {
      const auto [folder, rest] = cut(member->record().name, "/");
      return folder.ends_with(".dist-info") && rest == name;
    });
  };
  if (given.ends_with(".whl")) {
    if (count("WHEEL") == 0) fail("not a wheel: it has no .dist-info/WHEEL");
    return true;
  }
  return count("WHEEL") == 1 && count("INSTALLER") == 0;
}

Entry entry_of(const std::shared_ptr<ZipMember>& member) {
  return member->problem().empty() ? Entry{Entry::Kind::kFile, member} : Entry{Entry::Kind::kUnseen};
}

// Installers disagree on which of two members wins, and stop at a file that is also a folder.
void install_member(MemoryTree& tree, std::string_view path, Entry entry) {
  bool is_taken = tree.entry(path).kind != Entry::Kind::kAbsent;
  for (std::string_view above = parent_path(path); !is_taken; above = parent_path(above)) {
    const Entry::Kind kind = tree.entry(above).kind;
    if (kind == Entry::Kind::kFolder) break;
    is_taken = kind != Entry::Kind::kAbsent;
  }
  if (is_taken) fail("the archive holds {} twice, or as both a file and a folder", path);
  tree.add(path, std::move(entry));
}

Input wheel_input(const std::string& given, const Members& members) {
  const auto site = std::make_shared<MemoryTree>();
  const auto prefix = std::make_shared<MemoryTree>();
  // pip writes a symbolic link as a file that holds its text, and so does this.
  for (const auto& member : members) {
    const std::string& name = member->record().name;
    const auto [top, below] = cut(name, "/");
    const auto [scheme, path] = cut(below, "/");
    if (!top.ends_with(".data") || path.empty()) {
      install_member(*site, name, entry_of(member));
    } else if (scheme == "purelib" || scheme == "platlib") {
      install_member(*site, path, entry_of(member));
    } else {
      install_member(*prefix,
                     join_path(scheme == "scripts"   ? "bin"
                               : scheme == "headers" ? "include"
                                                     : "",
                               path),
                     entry_of(member));
    }
  }
  Input input{.kind = Input::Kind::kWheel,
              .given = given,
              .tree = site,
              .sites = {""},
              .prefix_files = prefix,
              .members = members,
              .distributions = read_distributions(*site, "")};
  // Some wheels carry a stray .egg-info or a vendored project's metadata. The wheel's own comes first.
  const std::string own = normal_project_name(cut(base_name(given), "-").first);
  std::ranges::stable_sort(input.distributions, std::greater(), [&](const Distribution& each) {
    return std::pair(!each.tags.empty(), each.key() == own);
  });
  if (input.distributions.empty()) fail("not a wheel: it has no .dist-info folder");
  input.distributions.resize(1);
  // Installers go by the file's name.
  if (auto tags = tags_in_file_name(base_name(given)); !tags.empty())
    input.distributions[0].tags = std::move(tags);
  return input;
}

Input zip_input(const std::string& given, const Members& members) {
  const auto tree = std::make_shared<MemoryTree>();
  for (const auto& member : members) {
    const ZipRecord& record = member->record();
    install_member(*tree, record.name,
                   record.is_symlink && member->problem().empty()
                       ? Entry{.kind = Entry::Kind::kSymlink, .link = std::string(member->read().view())}
                       : entry_of(member));
  }
  Input input{.kind = Input::Kind::kZip, .given = given, .tree = tree, .sites = {""}};
  if (tree->entry("python").kind == Entry::Kind::kFolder && !tree->entry("python/__init__.py").file) {
    input.kind = Input::Kind::kLayer;
    input.sites = site_packages_in(*tree, "python");
    input.sites.emplace_back("python");
  }
  for (const std::string& site : input.sites) {
    for (Distribution& each : read_distributions(*tree, site)) input.distributions.push_back(std::move(each));
  }
  return input;
}

}  // namespace

Input archive_input(const std::string& given, const Members& members) {
  std::vector<InputError> unread;
  for (const auto& member : members) {
    if (!member->problem().empty()) unread.push_back({member->record().name, member->problem()});
  }
  // Without its metadata, what would be said of the rest is guesswork.
  const auto is_metadata = [](const InputError& file) {
    return parent_path(file.path).ends_with(".dist-info") &&
           contains(Strings{"METADATA", "RECORD", "WHEEL"}, base_name(file.path));
  };
  if (std::ranges::any_of(unread, is_metadata)) fail("{}", describe(unread));
  Input input = is_wheel(given, members) ? wheel_input(given, members) : zip_input(given, members);
  input.unread_members = std::move(unread);
  return input;
}

Strings site_packages_in(const FileTree& tree, const std::string& prefix) {
  Strings sites;
  const auto is_folder = [&](const std::string& path) {
    return tree.entry(path).kind == Entry::Kind::kFolder;
  };
  // Links are left out: lib64 is usually one to lib, and conda's python3.1 one to python3.1X.
  for (const char* libraries : {"lib", "lib64"}) {
    const std::string folder = join_path(prefix, libraries);
    if (!is_folder(folder)) continue;
    for (const std::string& name : tree.list(folder)) {
      const std::string python = join_path(folder, name);
      if (name.starts_with("python3") && is_folder(python) && is_folder(python + "/site-packages")) {
        sites.push_back(python + "/site-packages");
      }
    }
  }
  return sites;
}

}  // namespace hostfit
