#include "inspect/shipped_modules.h"

#include "base/path.h"
#include "imports/survey/packages.h"

namespace hostfit {

ShippedModules shipped_modules_of(const Input& wheel) {
  ShippedModules modules;
  walk_tree(*wheel.main_mount().tree, "", [&](const std::string& path, const Entry& entry) {
    const auto [stem, suffix] = cut(base_name(path), ".");
    const bool is_folder = entry.kind == Entry::Kind::kFolder;
    const bool is_binary =
        suffix == "pyc" || path.ends_with(".pyd") || parse_extension_name(base_name(path)).has_value();
    if (stem.empty() || stem == "__pycache__" || (is_folder ? !suffix.empty() : suffix != "py" && !is_binary))
      return false;
    const std::string_view folder = parent_path(path);
    const std::string place = stem == "__init__" ? std::string(folder)
                              : folder.empty()   ? std::string(stem)
                                                 : join_path(folder, stem);
    ShippedModule& module = modules[replace_all(place, "/", ".")];
    if (is_folder) {
      module.is_package = true;
    } else if (is_binary) {
      module.binary_path = path;
    } else if (module.source_path.empty()) {
      // A folder comes before the file of its name, which wins unless the folder has an __init__.
      module.source_path = path;
      module.source = entry.file;
      module.is_package = stem == "__init__";
    }
    return is_folder;
  });
  modules.erase("");
  return modules;
}

std::vector<EntryPoint> entry_points_of(const Input& wheel) {
  const FileTree& tree = *wheel.main_mount().tree;
  std::vector<EntryPoint> points;
  for (const std::string& folder : tree.list("")) {
    const FilePointer file = tree.entry(folder + "/entry_points.txt").file;
    if (!file || !folder.ends_with(".dist-info")) continue;
    append_to(points, read_entry_points(file->read().view()));
  }
  return points;
}

bool is_public_product(std::string_view module) {
  // `python -m package` is as public as the package.
  return is_product_module(module) && is_public_module(replace_all(module, ".__main__", ""));
}

bool is_product_module(std::string_view module) {
  return std::ranges::all_of(split(module, "."), [](std::string_view part) {
    return is_identifier(part) && !part.ends_with("_benchmark") &&
           (part == "__main__" || !is_scaffolding(part));
  });
}

}  // namespace hostfit
