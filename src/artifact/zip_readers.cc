// Lays out the members of a wheel or zip as they would be installed.

#include <fmt/format.h>

#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

using Members = std::vector<std::shared_ptr<ZipMember>>;

// Where AWS Lambda unpacks a function and its layers.
constexpr std::string_view kFunctionFolder = "/var/task";
constexpr std::string_view kLayerFolder = "/opt";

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

Input wheel_layout(const std::string& given, const Members& members, const Limits& limits) {
  const auto site = std::make_shared<MemoryTree>(limits);
  const auto prefix = std::make_shared<MemoryTree>(limits);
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
  Input input{.given = given,
              .mounts = {{site, Mount::Place::kSitePackages}},
              .sites = {""},
              .shows_paths_from_sites = true,
              .distributions = read_distributions(*site, ""),
              .awaits_installer = true,
              .archived = members,
              .may_hold_links = false};
  if (!prefix->list("").empty()) input.mounts.push_back({prefix, Mount::Place::kPrefix});
  // Some wheels carry a stray .egg-info or a vendored project's metadata. The wheel's own comes first.
  const std::string own = normal_project_name(cut(base_name(given), "-").first);
  std::ranges::stable_sort(input.distributions, std::greater(), [&](const Distribution& each) {
    return std::pair(!each.tags.empty(), each.key() == own);
  });
  if (input.distributions.empty()) fail("not a wheel: it has no .dist-info folder");
  input.distributions.resize(1);
  input.title = input.distributions[0].label();
  // Installers go by the file's name.
  if (auto tags = tags_in_file_name(base_name(given)); !tags.empty())
    input.distributions[0].tags = std::move(tags);
  return input;
}

TreePointer unzipped(const Members& members, const Limits& limits) {
  const auto tree = std::make_shared<MemoryTree>(limits);
  for (const auto& member : members) {
    const ZipRecord& record = member->record();
    install_member(*tree, record.name,
                   record.is_symlink && member->problem().empty()
                       ? Entry{.kind = Entry::Kind::kSymlink, .link = std::string(member->read().view())}
                       : entry_of(member));
  }
  return tree;
}

Input::LibraryPath lambda_library_path() {
  return {fmt::format("{0}:{0}/lib:{1}/lib", kFunctionFolder, kLayerFolder),
          "the zip's lib folder is on LD_LIBRARY_PATH, as on AWS Lambda"};
}

bool is_layer(const FileTree& tree) {
  return tree.entry("python").kind == Entry::Kind::kFolder && !tree.entry("python/__init__.py").file;
}

Input layer_layout(const std::string& given, const TreePointer& tree) {
  Strings sites = site_packages_in(*tree, "python");
  sites.emplace_back("python");
  return {.given = given,
          .mounts = {{tree, Mount::Place::kFolder, std::string(kLayerFolder)}},
          .sites = sites,
          .distributions = distributions_in(*tree, sites),
          .library_path = lambda_library_path(),
          .sites_name_python = true,
          .has_site_per_python = true};
}

// A Lambda function, and so any other zip. Whether it needs Python, only its contents tell.
Input function_layout(const std::string& given, const TreePointer& tree) {
  Input input{.given = given,
              .mounts = {{tree, Mount::Place::kFolder, std::string(kFunctionFolder)}},
              .sites = {""},
              .needs_python = false,
              .shows_paths_from_sites = true,
              .distributions = read_distributions(*tree, "")};
  if (tree->entry("lib").kind == Entry::Kind::kFolder) input.library_path = lambda_library_path();
  return input;
}

Input zip_layout(const std::string& given, const Members& members, const Limits& limits) {
  if (is_wheel(given, members)) return wheel_layout(given, members, limits);
  const TreePointer tree = unzipped(members, limits);
  return is_layer(*tree) ? layer_layout(given, tree) : function_layout(given, tree);
}

}  // namespace

Input read_zip(const std::string& given, const Members& members, Session& session) {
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
  Input input = zip_layout(given, members, session.limits());
  input.unread_members = std::move(unread);
  input.contents = contents_of(input, session, true);
  input.needs_python = input.needs_python || input.has_python_sources() || input.has_extensions();
  return input;
}

}  // namespace hostfit
