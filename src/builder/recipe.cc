// Finds a Dockerfile and what goes with it on this machine.
#include <filesystem>
#include <fstream>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "builder/build.h"
#include "install/project_files.h"

namespace hostfit::builder {
namespace {

// How many of the files that it copies by name the folder has, and how many it lacks.
std::pair<size_t, size_t> sources_in(const dockerfile::Dockerfile& file, const std::string& folder) {
  std::pair<size_t, size_t> counts;
  for (const dockerfile::StageText& stage : file.stages) {
    for (const dockerfile::Instruction& each : stage.instructions) {
      if (each.keyword != "copy" || each.flag("from")) continue;
      const Strings operands = each.list.value_or(dockerfile::raw_words(each.text, file.escape));
      for (size_t at = 0; at + 1 < operands.size(); ++at) {
        const std::string name = normal_path("/" + operands[at]);
        std::error_code unreadable;
        if (name != "/" && name.find_first_of("$*?[<\"'") == std::string::npos)
          ++(std::filesystem::exists(folder + name, unreadable) ? counts.first : counts.second);
      }
    }
  }
  return counts;
}

// As in `docker build -f docker/Dockerfile .`
bool is_built_from_here(const std::string& text, const std::string& folder) {
  const dockerfile::Dockerfile file = dockerfile::parse_dockerfile(text);
  const auto [has, lacks] = sources_in(file, folder);
  return has == 0 && lacks != 0 && is_within(local_real_path(folder), local_real_path(".")) &&
         sources_in(file, ".").second == 0;
}

}  // namespace

Recipe read_recipe(const std::string& path, std::string context) {
  const Bytes bytes = Bytes::of_file(path);
  if (bytes.size() > dockerfile::kLongestFile) fail("it is longer than {} bytes", dockerfile::kLongestFile);
  Recipe recipe{.path = normal_path(path), .text = std::string(bytes.view())};
  if (context.empty()) {
    context = has_text(path, "/") ? std::string(parent_path(path)) : ".";
    if (is_built_from_here(recipe.text, context)) {
      context = ".";
      recipe.assumption = "its context is the working folder, since its own has nothing that it copies";
    }
  }
  const std::string& folder = recipe.context = context;
  recipe.folder = folder_tree(local_real_path(folder));
  for (const std::string& file :
       {path + ".dockerignore", folder + "/.containerignore", folder + "/.dockerignore"}) {
    if (!is_local_file(file)) continue;
    recipe.ignore_path = normal_path(file);
    recipe.ignore_text = Bytes::of_file(file).view();
    break;
  }
  return recipe;
}

std::string dockerfile_at(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable)) {
    for (const char* name : {"Dockerfile", "dockerfile", "Containerfile"}) {
      if (is_local_file(join_path(path, name))) return normal_path(join_path(path, name));
    }
  }
  if (!is_local_file(path)) return "";
  std::string start(8192, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  try {
    return dockerfile::looks_like_dockerfile(path, start) ? path : "";
  } catch (const Error&) {
    return "";  // another reader says what is wrong with it
  }
}

}  // namespace hostfit::builder
