// What an environment's .pth files add: further roots, and the source trees of editable installs.
#include <nlohmann/json.hpp>

#include "artifact/readers.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

using Places = std::map<std::string, std::string>;

// "a/b.abi3.so" gives "a/b", and "a/__init__.py" gives "a".
std::string module_stem(std::string_view file) {
  const std::string_view name = cut(base_name(file), ".").first;
  return name == "__init__" ? std::string(parent_path(file)) : join_path(parent_path(file), name);
}

// The dictionary of strings that comes first in `text`, which is moved past it.
Places take_dictionary(std::string_view& text) {
  const auto [entries, rest] = cut(cut(text, "{").second, "}");
  text = rest;
  return nlohmann::json::parse("{" + replace_all(entries, "'", "\"") + "}").get<Places>();
}

// The arguments are at the end of the module.
std::string_view after_last(std::string_view text, std::string_view mark) {
  const size_t at = text.rfind(mark);
  return at == std::string_view::npos ? "" : text.substr(at);
}

Places setuptools_places(std::string_view source) {
  source = cut(source, "\nMAPPING").second;
  return take_dictionary(source);
}

// It has the source files, and then those that were built into site-packages.
Places scikit_build_places(std::string_view source, const std::string& site) {
  source = after_last(source, "\ninstall(");
  Places places = take_dictionary(source);
  for (const auto& [module, file] : take_dictionary(source))
    places[module] = file.starts_with('/') ? file : join_path(site, file);
  for (auto& [module, file] : places) file = module_stem(file);
  return places;
}

// Meson's plan for installing says which file each module is.
Places meson_places(std::string_view source, const FileSystem& files) {
  const std::string_view build =
      trim(cut(cut(after_last(source, "\ndef init("), "},").second, ",\n").first, " \n'\"");
  const auto plan =
      nlohmann::json::parse(files.read_text(join_path(build, "meson-info/intro-install_plan.json")));
  Places places;
  for (const auto& group : plan) {
    for (const auto& [file, details] : group.items()) {
      const auto [scheme, path] = cut(details.at("destination").template get_ref<const std::string&>(), "/");
      const bool is_module =
          path.ends_with(".py") || path.ends_with(".so") || !has_text(base_name(path), ".");
      if (is_module && (scheme == "{py_platlib}" || scheme == "{py_purelib}"))
        places[replace_all(module_stem(path), "/", ".")] = module_stem(file);
    }
  }
  return places;
}

class PathFiles {
 public:
  PathFiles(Input& environment, Session& session)
      : environment_(environment), session_(session), files_(environment.main_mount().tree) {}

  std::vector<Input> follow() {
    for (const std::string& site : environment_.sites) {
      for (const std::string& name : files_.list("/" + site)) {
        if (!name.ends_with(".pth") || name.starts_with('.')) continue;
        const std::string text = without_byte_order_mark(files_.read_text(join_path("/" + site, name)));
        for (const std::string_view line : words(text, "\r\n")) {
          if (line.starts_with("import ") || line.starts_with("import\t")) {
            add_finder("/" + site, std::string(trim(cut(line.substr(7), ";").first)));
          } else if (!line.starts_with('#') && !trim(line).empty()) {
            add_root(files_.resolve(line.starts_with('/') ? std::string(trim(line))
                                                          : join_path("/" + site, trim(line))));
          }
        }
      }
    }
    return std::move(inputs_);
  }

 private:
  void add_finder(const std::string& site, const std::string& module) {
    if (!has_text(module, "editable")) return;
    const std::string source = files_.read_text(join_path(site, module + ".py"));
    Input::EditableFinder finder{module};
    try {
      finder.places = has_text(source, "\nMAPPING")                      ? setuptools_places(source)
                      : has_text(source, "ScikitBuildRedirectingFinder") ? scikit_build_places(source, site)
                      : has_text(source, "MesonpyMetaFinder")            ? meson_places(source, files_)
                                                                         : Places();
    } catch (const nlohmann::json::exception&) {
      finder.places.clear();
    }
    if (finder.places.empty() && !source.empty() && !has_text(source, "\nMAPPING"))
      environment_.unread_members.push_back(
          {module + ".py", "hostfit cannot tell which files this editable install has"});
    if (finder.places.empty()) return;
    for (auto& [name, place] : finder.places) {
      place = path_below(normal_path(join_path("/", place)), "");
      if (!has_text(name, ".") && base_name(place) == name)
        add_package(std::string(parent_path(place)), name, Input::SiteRoute::kFinder);
    }
    environment_.finders.push_back(std::move(finder));
  }

  // A source tree holds much else, such as build folders, so only its packages are under test.
  void add_root(const Resolved& root) {
    if (!root.is_folder() || root.path == "/") return;
    const std::string site = root.path.substr(1);
    if (contains(environment_.sites, site)) return;
    auto distributions = read_distributions(*environment_.main_mount().tree, site);
    if (std::ranges::any_of(distributions, [](const Distribution& each) { return each.record != nullptr; })) {
      add_input(site, site, Input::SiteRoute::kPathFile).distributions = std::move(distributions);
      return;
    }
    // The site's own packages are walked with it.
    if (is_within(site, environment_.main_mount().scope)) return;
    for (const std::string& name : files_.list(root.path))
      add_package(site, name, Input::SiteRoute::kPathFile);
  }

  void add_package(const std::string& site, const std::string& name, Input::SiteRoute route) {
    const std::string path = join_path(site, name);
    if (files_.resolve("/" + path + "/__init__.py").is_file()) add_input(site, path, route);
  }

  Input& add_input(const std::string& site, const std::string& scope, Input::SiteRoute route) {
    Input& input = inputs_.emplace_back(
        Input{.given = environment_.given,
              .mounts = {{.tree = environment_.main_mount().tree, .scope = scope, .top = site}},
              .sites = {site},
              .site_route = route});
    input.contents = contents_of(input, session_);
    return input;
  }

  Input& environment_;
  Session& session_;
  FileSystem files_;
  std::vector<Input> inputs_;
};

}  // namespace

void follow_path_files(Input& environment, Session& session) {
  for (Input& input : PathFiles(environment, session).follow())
    environment.linked.push_back(std::make_shared<const Input>(std::move(input)));
  environment.contents = contents_of(environment, session);
}

}  // namespace hostfit
