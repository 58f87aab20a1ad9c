#include "api/target_source.h"

#include <fstream>

#include "base/error.h"
#include "base/path.h"
#include "install/project_files.h"
#include "profile/profile.h"
#include "target/apptainer.h"
#include "target/built_in.h"
#include "target/image.h"
#include "target/this_host.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

using Sources = std::vector<TargetSource>;

std::optional<std::string> existing_path(const std::string& name) {
  if (is_pipe(name)) return name;
  try {
    return local_real_path(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A file or folder of this machine, and for an image the tag that follows it as PATH:TAG.
struct LocalName {
  std::string path;
  std::string tag;
};

std::optional<LocalName> local_name(const std::string& name, Session& session) {
  if (auto path = existing_path(name)) return LocalName{std::move(*path)};
  for (size_t colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    const std::string start = name.substr(0, colon);
    if (existing_path(start) && kind_of_path(start, session) == Target::Kind::kImage)
      return LocalName{local_real_path(start), name.substr(colon + 1)};
  }
  return std::nullopt;
}

TargetSource profile_source(const std::string& name, Session& session) {
  return {name,
          [name, &session](const Architecture*) { return open_profile(name, read_given(name, session)); }};
}

// A glance, so that an earlier report among the profiles does not count as read.
bool starts_like_profile(const std::string& path) {
  std::string start(64, '\0');
  if (is_local_file(path)) std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return is_profile(start);
}

// Empty unless the folder holds profiles and is no root. A file that is named like its neighbours counts, so
// that a capture that came out empty is reported and not passed over.
Sources profiles_in(const std::string& name, const FileTree& folder, Session& session) {
  for (const char* sign_of_root : {"usr", "lib", "lib64", "etc"}) {
    if (folder.entry(sign_of_root).kind != Entry::Kind::kAbsent) return {};
  }
  Strings names = folder.list("");
  std::ranges::sort(names, VersionLess());
  const auto ending_of = [](const std::string& file) {
    return file.substr(std::min(file.rfind('.'), file.size()));
  };
  Strings endings;
  for (const std::string& file : names) {
    if (!contains(endings, ending_of(file)) && starts_like_profile(join_path(name, file)))
      endings.push_back(ending_of(file));
  }
  Sources sources;
  for (const std::string& file : names) {
    if (contains(endings, ending_of(file)) && !file.ends_with(".partial") &&
        folder.entry(file).kind != Entry::Kind::kFolder)
      sources.push_back(profile_source(join_path(name, file), session));
  }
  return sources;
}

Target with_its_gpus(Target target) {
  const bool is_container_image = target.gpu.is_container_image;
  target.gpu = read_gpu_host(FileSystem(target.files));
  target.gpu.is_container_image = is_container_image;
  return target;
}

Sources local_sources(const std::string& name, const LocalName& local, Session& session) {
  const auto kind = kind_of_path(local.path, session);
  if (!kind) fail("target {}: not a root folder, a profile or an image that can be read", name);
  if (kind == Target::Kind::kProfile) return {profile_source(name, session)};
  if (kind == Target::Kind::kImage) {
    const auto open = [=, &session](const Architecture* wanted) {
      return with_its_gpus(open_image(name, local.path, {local.tag, wanted}, session));
    };
    return {{name, open, true}};
  }
  if (Sources profiles = profiles_in(name, *folder_tree(local.path), session); !profiles.empty())
    return profiles;
  return {{name, [=](const Architecture*) {
             Target root{.name = name, .files = folder_tree(local.path), .local_path = local.path};
             read_apptainer_settings(root);
             return with_its_gpus(std::move(root));
           }}};
}

// NAME or NAME/ARCH, where NAME may be a pattern.
Sources built_in_sources(const std::string& typed) {
  const auto [stem, machine] = cut(typed, "/");
  const auto slim = slim_image_called(stem);
  const Strings names = slim ? Strings{slim->release} : release_names(stem);
  if (names.empty()) {
    const std::string advice = suggest_release(stem);
    fail("target {}: no such file or built-in target; {}", typed,
         advice.empty() ? "hostfit targets lists them" : advice);
  }
  const Architecture* named = find_architecture(machine);
  if (!named && !machine.empty()) fail("target {}: no architecture is called {}", typed, machine);

  Sources sources;
  for (const std::string& name : names) {
    const std::string shown = slim ? lower_case(stem) : name;
    const std::string full_name = named ? join_path(shown, named->name) : shown;
    const auto open = [=](const Architecture* wanted) -> std::optional<Target> {
      const Architecture& architecture = named ? *named : wanted ? *wanted : *find_architecture("x86_64");
      const auto has_row = [&](const std::string& each) { return find_release(each, architecture); };
      if (std::ranges::none_of(names, has_row))
        fail("there is no built-in table for it on {}; give a root, image or profile", architecture.name);
      if (!has_row(name)) return std::nullopt;
      Target target = slim ? slim_target(*slim, *has_row(name)) : built_in_target(*has_row(name));
      target.name = full_name;
      return target;
    };
    sources.push_back({full_name, open, true});
  }
  return sources;
}

Sources sources_of(const std::string& name, Session& session) {
  if (name == "host") return {{name, [&session](const Architecture*) { return this_host(session); }}};
  if (const auto local = local_name(name, session)) return local_sources(name, *local, session);
  return built_in_sources(name);
}

// Splits "rhel:8,gpu=A100,driver=535". What it carries goes over the overrides for all targets.
std::string take_own_overrides(const std::string& typed, TargetOverrides& overrides) {
  if (!has_text(typed, "=") || existing_path(typed)) return typed;
  const auto [name, settings] = cut(typed, ",");
  Strings gpus;
  for (const std::string_view setting : words(settings, ",")) {
    const std::string key = lower_case(trim(cut(setting, "=").first));
    const std::string value(trim(cut(setting, "=").second));
    const bool in_kibibytes = lower_case(value).ends_with('k');
    const auto size = parse_number(value.substr(0, value.size() - (in_kibibytes ? 1 : 0)));
    const std::map<std::string, std::string*> texts = {{"cpu", &overrides.cpu},
                                                       {"driver", &overrides.driver},
                                                       {"python", &overrides.python},
                                                       {"user", &overrides.user}};
    if (texts.contains(key) && !value.empty()) {
      *texts.at(key) = value;
    } else if (key == "gpu" || key == "env") {
      (key == "gpu" ? gpus : overrides.environment).push_back(value);
    } else if (key == "page-size" && size) {
      overrides.page_size = *size * (in_kibibytes ? 1024 : 1);
    } else {
      fail("target {}: after a comma, give cpu, gpu, driver, python, env, user or page-size a value", typed);
    }
  }
  if (!gpus.empty()) overrides.gpus = gpus;
  return std::string(name);
}

}  // namespace

std::optional<Target::Kind> kind_of_path(const std::string& name, Session& session) {
  const auto local = local_name(name, session);
  if (!local) return std::nullopt;
  const TreePointer tree = folder_tree(local->path);
  if (!is_pipe(name) && tree->entry("").kind == Entry::Kind::kFolder)
    return is_image_layout(tree) ? Target::Kind::kImage : Target::Kind::kRoot;
  try {
    const Bytes bytes = read_given(local->path, session);
    if (is_profile(bytes.view())) return Target::Kind::kProfile;
    return is_packed_tree(bytes.view()) ? std::optional(Target::Kind::kImage) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool names_image(const std::string& name, Session& session) {
  if (kind_of_path(name, session) != Target::Kind::kImage) return false;
  try {
    return is_machine(open_given_tree(local_name(name, session).value().path, session));
  } catch (const Error&) {
    return false;  // reading it as an input reports that
  }
}

std::vector<TargetSource> find_targets(const Strings& names, const TargetOverrides& for_all,
                                       Session& session) {
  Sources all;
  std::set<std::string> seen;
  for (const std::string& typed : names) {
    TargetOverrides overrides = for_all;
    const std::string name = take_own_overrides(typed, overrides);
    const std::string suffix = typed.substr(name.size());
    Target overridden;
    apply_overrides(overrides, overridden);
    const Architecture* of_cpu = overridden.cpu ? find_architecture(overridden.cpu->architecture) : nullptr;
    for (TargetSource& source : sources_of(name, session)) {
      source.name += suffix;
      if (!seen.insert(source.name).second) continue;
      source.open = [open = source.open, overrides, of_cpu, suffix](const Architecture* wanted) {
        std::optional<Target> target = open(of_cpu ? of_cpu : wanted);
        if (!target) return target;
        apply_overrides(overrides, *target);
        target->name += suffix;
        return target;
      };
      all.push_back(std::move(source));
    }
  }
  return all;
}

}  // namespace hostfit
