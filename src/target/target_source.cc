#include "target/target_source.h"

#include "base/error.h"
#include "base/path.h"
#include "target/built_in.h"
#include "target/this_host.h"

namespace hostfit {
namespace {

using Sources = std::vector<TargetSource>;

std::optional<std::string> existing_path(const std::string& name) {
  try {
    return local_real_path(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Sources local_sources(const std::string& name, const std::string& path) {
  Target root{.name = name, .files = folder_tree(path), .local_path = path};
  if (root.files->entry("").kind != Entry::Kind::kFolder) fail("target {}: not a folder", name);
  root.gpu = read_gpu_host(FileSystem(root.files));
  return {{name, [root](const Architecture*) { return root; }}};
}

// NAME or NAME/ARCH, where NAME may be a pattern.
Sources built_in_sources(const std::string& typed) {
  const auto [stem, machine] = cut(typed, "/");
  const Strings names = release_names(stem);
  if (names.empty()) {
    const std::string advice = suggest_release(stem);
    fail("target {}: no such file or built-in target; {}", typed,
         advice.empty() ? "hostfit targets lists them" : advice);
  }
  const Architecture* named = find_architecture(machine);
  if (!named && !machine.empty()) fail("target {}: no architecture is called {}", typed, machine);

  Sources sources;
  for (const std::string& name : names) {
    const std::string full_name = named ? join_path(name, named->name) : name;
    const auto open = [=](const Architecture* wanted) -> std::optional<Target> {
      const Architecture& architecture = named ? *named : wanted ? *wanted : *find_architecture("x86_64");
      const auto has_row = [&](const std::string& each) { return find_release(each, architecture); };
      if (std::ranges::none_of(names, has_row))
        fail("there is no built-in table for it on {}; give a root, image or profile", architecture.name);
      if (!has_row(name)) return std::nullopt;
      Target target = built_in_target(*has_row(name));
      target.name = full_name;
      return target;
    };
    sources.push_back({full_name, open, true});
  }
  return sources;
}

Sources sources_of(const std::string& name) {
  if (name == "host") return {{name, [](const Architecture*) { return this_host(); }}};
  if (const auto path = existing_path(name)) return local_sources(name, *path);
  return built_in_sources(name);
}

}  // namespace

std::vector<TargetSource> find_targets(const Strings& names, const TargetOverrides& overrides) {
  Target overridden;
  apply_overrides(overrides, overridden);
  const Architecture* of_cpu = overridden.cpu ? find_architecture(overridden.cpu->architecture) : nullptr;

  Sources all;
  for (const std::string& name : names) {
    for (TargetSource& source : sources_of(name)) {
      if (std::ranges::find(all, source.name, &TargetSource::name) != all.end()) continue;
      source.open = [open = source.open, overrides, of_cpu](const Architecture* wanted) {
        std::optional<Target> target = open(of_cpu ? of_cpu : wanted);
        if (target) apply_overrides(overrides, *target);
        return target;
      };
      all.push_back(std::move(source));
    }
  }
  return all;
}

}  // namespace hostfit
