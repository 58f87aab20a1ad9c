// Tells the application's own modules from those that were installed for it.
#include "base/path.h"
#include "python/importing/modules.h"

namespace hostfit::python {

// In a site, only what was installed from a source folder is the application's. In any other folder, all is
// but what an installer has put there.
const Modules::Root& Modules::root_at(const std::string& folder) {
  const auto [known, is_new] = roots_.try_emplace(folder);
  Root& root = known->second;
  if (!is_new) return root;
  Machine& machine = evaluator_.machine();
  const Platform& platform = machine.platform();
  root.is_site = has_text(folder + "/", "-packages/") ||
                 (contains(platform.site_packages, folder) && !contains(platform.own_folders, folder));
  for (const std::string& name : listing(folder)) {
    if (!name.ends_with(".dist-info")) continue;
    const auto read = [&](const char* file) {
      return machine.read_file(fmt::format("{}/{}/{}", folder, name, file)).value_or(Bytes());
    };
    // Most of conda's packages were installed from a source folder too, on the machine that built them.
    const bool is_from_source = has_text(read("direct_url.json").view(), "\"dir_info\"") &&
                                !read("INSTALLER").view().starts_with("conda");
    if (is_from_source != root.is_site) continue;
    const Bytes record = read("RECORD");
    for (const std::string_view line : words(record.view(), "\n"))
      root.exceptions.emplace(line.substr(0, line.find_first_of("/.,")));
  }
  return root;
}

bool Modules::is_own_code(const Object& module, std::string_view file) {
  if (!evaluator_.machine().platform().judges_own_code) return false;
  const Value package = module.attributes->get("__package__");
  std::string_view top = file;
  for (size_t depth = package.is_text() ? words(package.text(), ".").size() : 0; depth > 0; --depth)
    top = parent_path(top);
  const Root& root = root_at(std::string(parent_path(top)));
  return root.exceptions.contains(cut(base_name(top), ".").first) == root.is_site;
}

}  // namespace hostfit::python
