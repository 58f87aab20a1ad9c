#include "imports/survey/packages.h"

#include <array>
#include <cctype>
#include <map>
#include <set>

#include "base/path.h"
#include "target/library_folders.h"

namespace hostfit {
namespace {

constexpr int kNamespaceDepth = 3;

// `scope` is the part of the site that is under test.
void find_in_folder(const FileSystem& files, const Strings& names, const std::string& folder,
                    const std::string& prefix, const std::string& scope, int depth,
                    std::vector<Package>& found) {
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    const std::string stem = name.ends_with(".py") ? name.substr(0, name.size() - 3) : name;
    if (!is_identifier(stem) || is_scaffolding(stem) || (!is_within(path, scope) && !is_within(scope, path)))
      continue;
    if (stem != name) {
      found.push_back({prefix + stem, path});
      continue;
    }
    const Strings inner = files.list(path);
    const auto is_init = [](const std::string& file) {
      return file.starts_with("__init__.") && !file.ends_with(".pyi");
    };
    if (std::ranges::any_of(inner, is_init)) {
      found.push_back({prefix + stem, path});
    } else if (depth < kNamespaceDepth && (depth != 0 || (name != "bin" && name != "include"))) {
      find_in_folder(files, inner, path, prefix + stem + ".", scope, depth + 1, found);
    }
  }
}

std::vector<Package> all_packages(const Deployment& deployment) {
  const FileSystem& files = deployment.files();
  std::vector<Package> found;
  for (const InputPointer& input : deployment.artifact().inputs) {
    const std::string scope = deployment.path_of(input->main_mount(), input->main_mount().scope);
    for (const std::string& site : input->sites) {
      if (!deployment.is_on_path(*input, site)) continue;
      const std::string folder = deployment.path_of(input->main_mount(), site);
      Strings names = input->lies_in_place() ? files.list(folder) : input->main_mount().tree->list(site);
      std::erase_if(names, [&](const std::string& name) {
        return contains(input->main_mount().left_out, join_path(site, name));
      });
      const size_t first = found.size();
      find_in_folder(files, names, folder, "", scope, 0, found);
      if (!input->is_own_code) continue;
      // Of a folder without an __init__.py, only the modules that are started count.
      const auto is_loose = [](const Package& each) {
        return has_text(each.module, ".") && each.path.ends_with(".py");
      };
      found.erase(std::remove_if(found.begin() + static_cast<std::ptrdiff_t>(first), found.end(), is_loose),
                  found.end());
      for (Package& package : std::span(found).subspan(first)) package.is_projects_own = true;
    }
    for (const Input::EditableFinder& finder : input->finders) {
      for (const auto& [module, stem] : finder.places) {
        const std::string place = deployment.path_of(input->main_mount(), stem);
        const bool is_compiled = !files.resolve(place).is_folder() && !files.resolve(place + ".py").is_file();
        if (!has_text(module, ".") || (is_compiled && !is_scaffolding(base_name(stem))))
          found.push_back({module, place});
      }
    }
  }
  std::vector<Package> packages;
  std::set<std::string> names;
  for (Package& package : found) {
    if (!names.insert(package.module).second) continue;
    package.owner =
        deployment.owner_of(package.path.ends_with(".py") ? package.path : package.path + "/__init__.py");
    packages.push_back(std::move(package));
  }
  return packages;
}

bool is_named_for_owner(const Package& package) {
  return package.owner && !has_text(package.module, "._") &&
         normal_project_name(package.module) == package.owner->key();
}

}  // namespace

std::string_view library_word(std::string_view path) {
  std::string_view word = cut(cut(base_name(path), ".").first, "-").first;
  if (word.starts_with("lib") && word.size() > 3) word.remove_prefix(3);
  return word;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, in_word);
}

bool is_scaffolding(std::string_view name) {
  constexpr std::array kNames = {"test",    "tests",    "conftest",  "setup",      "doc",      "docs",
                                 "example", "examples", "benchmark", "benchmarks", "__main__", "__pycache__"};
  return contains(kNames, name) || name.starts_with("test_") || name.ends_with("_test");
}

bool is_public_module(std::string_view module) { return !module.starts_with('_') && !has_text(module, "._"); }

Packages find_packages(const Deployment& deployment) {
  std::vector<Package> all = all_packages(deployment);
  // A distribution's main packages bear its name; failing that, they are all its public ones.
  std::map<const Distribution*, bool> has_namesake;
  for (const Package& package : all) has_namesake[package.owner] |= is_named_for_owner(package);
  const auto is_main = [&](const Package& package) {
    if (package.is_projects_own) return true;
    return has_namesake[package.owner] ? is_named_for_owner(package) : is_public_module(package.module);
  };

  StringMap<std::ptrdiff_t> by_path;
  for (const Package& package : all) by_path.emplace(package.path, &package - all.data());
  Packages packages;
  for (const InstalledFile& file : deployment.native_files()) {
    if (file.kind == NativeFile::Kind::kProgram) continue;
    auto home = all.end();
    for (std::string_view folder = file.path; folder.size() > 1; folder = parent_path(folder)) {
      if (const auto known = by_path.find(folder); known != by_path.end()) home = all.begin() + known->second;
    }
    if (home == all.end() && file.input->entry_points == EntryPoints::kPackages) {
      const Distribution* owner = deployment.owner_of(file.path);
      home = std::ranges::find_if(
          all, [&](const Package& package) { return package.owner == owner && is_main(package); });
    }
    (home != all.end() ? home->native_files : packages.loose_files).push_back(&file);
  }
  for (Package& package : all) {
    if (is_main(package) || !package.native_files.empty()) packages.importable.push_back(std::move(package));
  }
  for (const InputPointer& input : deployment.artifact().inputs) {
    for (const std::string& module : input->entry_modules) {
      const std::string path = join_path(deployment.path_of(input->main_mount(), input->sites.at(0)),
                                         replace_all(module, ".", "/") + ".py");
      if (std::ranges::count(packages.importable, module, &Package::module) == 0)
        packages.importable.push_back({module, path, deployment.owner_of(path)});
    }
  }
  return packages;
}

std::optional<Strings> shared_objects_below(const FileSystem& files, std::string_view path) {
  constexpr size_t kMostEntries = 200'000;
  Strings places = {std::string(path)};
  for (size_t next = 0; next < places.size(); ++next) {
    const std::string place = places[next];
    if (places.size() > kMostEntries) return std::nullopt;
    if (is_library_name(base_name(place))) continue;
    for (const auto listing = files.shared_list(place); const std::string& name : *listing) {
      if (is_library_name(name) || (!has_text(name, ".") && !is_scaffolding(name) && name != "include"))
        places.push_back(join_path(place, name));
    }
  }
  std::erase_if(places, [](const std::string& place) { return !is_library_name(base_name(place)); });
  return places;
}

std::vector<InstalledFile> loadable_files_of(const Deployment& deployment, std::string_view site,
                                             const std::string& folder) {
  std::vector<InstalledFile> found;
  for (const std::string& place : {folder, folder + ".libs"}) {
    for (std::string& path : shared_objects_below(deployment.files(), place).value_or(Strings())) {
      const FilePointer file = deployment.files().resolve(path).entry.file;
      FactsPointer facts = deployment.files().object(path);
      const auto kind = facts ? native_kind_of(path, *file) : std::nullopt;
      if (!kind || kind == NativeFile::Kind::kProgram) continue;
      std::string module = kind == NativeFile::Kind::kExtension ? dotted_name(path_below(path, site)) : "";
      found.push_back({*kind, std::move(path), std::move(facts), std::move(module), nullptr});
    }
  }
  return found;
}

}  // namespace hostfit
