#include "api/dockerfile.h"

#include <fmt/format.h>

#include <filesystem>

#include "api/inside_image.h"
#include "api/pipeline.h"
#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"
#include "install/project_files.h"
#include "patching/plan.h"
#include "render/plan_steps.h"
#include "render/publish.h"

namespace hostfit {
namespace {

// Of a Dockerfile and a folder. Empty for any other paths.
std::string context_among(const Strings& paths) {
  std::error_code unreadable;
  const auto is_folder = [&](const std::string& path) {
    return std::filesystem::is_directory(path, unreadable);
  };
  return paths.size() == 2 && std::ranges::count_if(paths, is_folder) == 1
             ? *std::ranges::find_if(paths, is_folder)
             : "";
}

builder::Recipe recipe_for(const std::string& path, const CheckRequest& request) {
  builder::Recipe recipe =
      builder::read_recipe(path, contains(request.paths, path) ? context_among(request.paths) : "");
  recipe.stage = request.stage;
  recipe.arguments = request.build_args;
  return recipe;
}

InstallOptions options_for(const std::string& path, const CheckRequest& request, const Fetcher& fetcher) {
  InstallOptions options{
      .find_links = request.find_links, .offline = fetcher.offline, .untrusted = fetcher.untrusted};
  options.untrusted.emplace_back(parent_path(path));
  return options;
}

FixStep step_of(const patching::Cure& cure, const std::string& path, const std::string& caveat) {
  return {cure.kind, cure.description, cure.packages, "", caveat.empty(), caveat, {path}, true};
}

}  // namespace

std::string dockerfile_of(const CheckRequest& request) {
  for (const std::string& each : context_among(request.paths).empty() ? Strings() : request.paths) {
    if (builder::dockerfile_at(each) == each) return each;
  }
  if (request.paths.size() != 1) return "";
  const std::string& path = request.paths.front();
  const bool means_project = !request.targets.empty() || !request.extras.empty() || !request.groups.empty() ||
                             !request.installer.empty() || !request.overrides.python.empty() ||
                             !request.script.empty();
  const std::string found = builder::dockerfile_at(path);
  return found == path || (!found.empty() && !means_project && !is_installed_folder(path)) ? found : "";
}

TargetSource dockerfile_source(const std::string& path, const CheckRequest& request, const Fetcher& fetcher) {
  const auto open = [path, request, fetcher](const Architecture* wanted) {
    const Progress progress(fetcher.session, "following the Dockerfile", 0);
    builder::Recipe recipe = recipe_for(path, request);
    recipe.architecture = wanted;
    builder::Supplies supplies(options_for(path, request, fetcher), request.pull, fetcher.session);
    Target image = builder::build_image(std::move(recipe), supplies);
    if (!contains(request.paths, path) && dockerfile_of(request) == path)
      image.assumptions.push_back(
          fmt::format("the project is deployed by {} (--target host checks it without)", path));
    return image;
  };
  return {path, open, true};
}

FixPlan plan_dockerfile_fix(const std::string& path, const CheckRequest& request, Session& session) {
  const Fetcher fetcher = fetcher_for(request, session);
  builder::Supplies supplies(options_for(path, request, fetcher), request.pull, session);
  const TargetCheck check = target_check(request, session);
  const Architecture* architecture = architecture_named_by(request.overrides);
  int tried = 0;
  const patching::Judge judge = [&](builder::Recipe recipe) {
    const std::string activity =
        tried == 0 ? "following the Dockerfile" : fmt::format("trying change {}", tried);
    const Progress progress(session, activity.c_str(), 0);
    ++tried;
    recipe.architecture = architecture;
    Target image = builder::build_image(std::move(recipe), supplies);
    change_as_asked(request.overrides, fetcher, image);
    return patching::Judged{image, check_image(image, request, check, session)};
  };
  FixPlan plan;
  try {
    patching::DockerfilePlan found = patching::plan_cures(recipe_for(path, request), judge);
    plan.results = publish(std::move(found.results));
    const std::string caveat = found.is_supposed
                                   ? "the packages could not be fetched, so what they bring is only supposed"
                               : plan.passes() ? ""
                                               : "the check does not pass with it";
    for (const patching::Cure& cure : found.draft.cures()) plan.steps.push_back(step_of(cure, path, caveat));
    append_to(plan.steps, publish_steps(found.advice));
    plan.patch = unified_diff(found.draft.edits());
  } catch (const Error& error) {
    plan.errors.push_back({path, error.what()});
  }
  return plan;
}

}  // namespace hostfit
