// Finds a Dockerfile and what goes with it on this machine.
#include <filesystem>
#include <fstream>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "builder/build.h"
#include "install/project_files.h"

namespace hostfit::builder {

Recipe read_recipe(const std::string& path) {
  const std::string folder = has_text(path, "/") ? std::string(parent_path(path)) : ".";
  const Bytes bytes = Bytes::of_file(path);
  if (bytes.size() > dockerfile::kLongestFile) fail("it is longer than {} bytes", dockerfile::kLongestFile);
  Recipe recipe{.path = normal_path(path), .text = std::string(bytes.view()), .folder = folder_tree(local_real_path(folder))};
  for (const std::string& file : {path + ".dockerignore", folder + "/.containerignore", folder + "/.dockerignore"}) {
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
