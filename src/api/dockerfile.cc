#include "api/dockerfile.h"

#include <fmt/format.h>

#include "base/path.h"
#include "install/project_files.h"

namespace hostfit {

std::string dockerfile_of(const CheckRequest& request) {
  if (request.paths.size() != 1) return "";
  const std::string& path = request.paths.front();
  const bool means_project = !request.targets.empty() || !request.extras.empty() || !request.groups.empty() ||
                             !request.installer.empty() || !request.overrides.python.empty() ||
                             !request.script.empty();
  const std::string found = builder::dockerfile_at(path);
  return found == path || (!found.empty() && !means_project && !is_installed_folder(path)) ? found : "";
}

builder::Recipe recipe_for(const std::string& path, const CheckRequest& request) {
  builder::Recipe recipe = builder::read_recipe(path);
  recipe.stage = request.stage;
  recipe.arguments = request.build_args;
  return recipe;
}

std::unique_ptr<builder::Supplies> supplies_for(const std::string& path, const CheckRequest& request,
                                                const Fetcher& fetcher) {
  InstallOptions options{
      .find_links = request.find_links, .offline = fetcher.offline, .untrusted = fetcher.untrusted};
  options.untrusted.emplace_back(parent_path(path));
  return std::make_unique<builder::Supplies>(options, request.pull, fetcher.session);
}

TargetSource dockerfile_source(const std::string& path, const CheckRequest& request, const Fetcher& fetcher) {
  const auto open = [path, request, fetcher](const Architecture* wanted) {
    builder::Recipe recipe = recipe_for(path, request);
    recipe.architecture = wanted;
    Target image = builder::build_image(std::move(recipe), *supplies_for(path, request, fetcher));
    if (!contains(request.paths, path) && dockerfile_of(request) == path)
      image.assumptions.push_back(
          fmt::format("{} is how the project is deployed (--target host judges it without)", path));
    return image;
  };
  return {path, open, true};
}

}  // namespace hostfit
