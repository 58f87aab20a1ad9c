#include "api/target_source.h"

#include <fstream>

#include "api/dockerfile.h"
#include "base/error.h"
#include "base/path.h"
#include "fetch/registry.h"
#include "install/fetched_image.h"
#include "install/project_files.h"
#include "install/system_packages.h"
#include "install/untrusted_folders.h"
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

// "debian:12" is any machine of that release, and not its image.
bool names_built_in_image(std::string_view name) {
  return (has_text(name, "-slim") || release_names(name).empty()) &&
         built_in_image(name, *find_architecture("x86_64"));
}

[[noreturn]] void refuse_target_name(const std::string& typed, std::string_view stem) {
  const std::string advice = suggest_release(stem);
  const bool may_be_image = has_text(base_name(stem), ":") && in_word(stem.front()) && !has_text(stem, "*");
  fail("target {}: no such file or built-in target; {}{}", typed,
       advice.empty() ? "hostfit targets lists them" : advice,
       may_be_image
           ? fmt::format("{} {}{} fetches an image", advice.ends_with('?') ? "" : ";", kRegistryPrefix, stem)
           : "");
}

// NAME or NAME/ARCH, where NAME may be a pattern.
Sources built_in_sources(const std::string& typed) {
  const Architecture* named = has_text(typed, "/") ? find_architecture(base_name(typed)) : nullptr;
  const std::string stem(named ? parent_path(typed) : typed);
  const bool is_image = names_built_in_image(stem);
  const Strings names = is_image ? Strings{lower_case(stem)} : release_names(stem);
  if (const auto [start, machine] = cut(stem, "/");
      names.empty() && !machine.empty() && (!release_names(start).empty() || names_built_in_image(start)))
    fail("target {}: no architecture is called {}", typed, machine);
  if (names.empty()) refuse_target_name(typed, stem);

  Sources sources;
  for (const std::string& name : names) {
    const std::string full_name = named ? join_path(name, named->name) : name;
    const auto open = [=](const Architecture* wanted) -> std::optional<Target> {
      const Architecture& architecture = named ? *named : wanted ? *wanted : *find_architecture("x86_64");
      const auto has_row = [&](const std::string& each) { return find_release(each, architecture); };
      std::optional<Target> target = is_image ? built_in_image(name, architecture) : std::nullopt;
      if (!target && std::ranges::none_of(names, has_row))
        fail("there is no built-in table for it on {}; give a root, image or profile", architecture.name);
      if (!target && !has_row(name)) return std::nullopt;
      if (!target) target = built_in_target(*has_row(name));
      target->name = full_name;
      return target;
    };
    sources.push_back({full_name, open, true});
  }
  return sources;
}

TargetSource registry_source(const std::string& name, Fetcher fetcher) {
  check_image_reference(name.substr(kRegistryPrefix.size()));
  const auto open = [name, fetcher](const Architecture* wanted) mutable {
    return with_its_gpus(fetch_image(name, wanted, fetcher));
  };
  return {name, open, true};
}

Sources sources_of(const std::string& name, const Fetcher& fetcher, const CheckRequest& request) {
  Session& session = fetcher.session;
  if (name == "host") return {{name, [&session](const Architecture*) { return this_host(session); }}};
  if (name.starts_with(kRegistryPrefix)) return {registry_source(name, fetcher)};
  if (builder::dockerfile_at(name) == name) return {dockerfile_source(name, request, fetcher)};
  if (const auto local = local_name(name, session)) return local_sources(name, *local, session);
  return built_in_sources(name);
}

void add_packages(const Strings& packages, Fetcher fetcher, Target& target) {
  if (packages.empty()) return;
  if (!target.local_path.empty()) distrust_folder(target.local_path, fetcher);
  const PackageOutcome outcome = with_system_packages(target, {.install = packages}, fetcher);
  if (!outcome.no_such_packages.empty())
    fail("--with: its release has no package {}", list_in_words(outcome.no_such_packages, 8, "or"));
  target.files = outcome.files;
  const std::string names = list_in_words(packages, 8);
  target.assumptions.push_back(
      outcome.unknown_reason.empty()
          ? fmt::format("{} {} installed, with no script run (--with)", names,
                        packages.size() == 1 ? "is" : "are")
          : fmt::format("what {} would bring is not known: {}", names, outcome.unknown_reason));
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
    } else if (key == "with" && !value.empty()) {
      overrides.with.push_back(value);
    } else if (key == "page-size" && size) {
      overrides.page_size = *size * (in_kibibytes ? 1024 : 1);
    } else {
      fail("target {}: after a comma, give cpu, gpu, driver, python, env, user, with or page-size a value",
           typed);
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
  if (name.starts_with(kRegistryPrefix)) return true;
  if (kind_of_path(name, session) != Target::Kind::kImage) return false;
  try {
    return is_machine(open_given_tree(local_name(name, session).value().path, session));
  } catch (const Error&) {
    return false;  // reading it as an input reports that
  }
}

const Architecture* architecture_named_by(const TargetOverrides& overrides) {
  Target overridden;
  apply_overrides(overrides, overridden);
  return overridden.cpu ? find_architecture(overridden.cpu->architecture) : nullptr;
}

void change_as_asked(const TargetOverrides& overrides, const Fetcher& fetcher, Target& target) {
  add_packages(overrides.with, fetcher, target);
  apply_overrides(overrides, target);
}

Fetcher fetcher_for(const CheckRequest& request, Session& session) {
  Fetcher fetcher{.session = session, .offline = request.offline};
  for (const Strings* some : {&request.paths, &request.targets}) {
    for (const std::string& path : *some) distrust_folder(path, fetcher);
  }
  distrust_environments_in(".", fetcher);
  return fetcher;
}

std::vector<TargetSource> find_targets(const Strings& names, const TargetOverrides& for_all,
                                       Session& session) {
  return find_targets(names, for_all, fetcher_for({.targets = names}, session));
}

std::vector<TargetSource> targets_for(const Strings& names, const CheckRequest& request, Session& session) {
  return find_targets(names, request.overrides, fetcher_for(request, session), request);
}

std::vector<TargetSource> find_targets(const Strings& names, const TargetOverrides& for_all,
                                       const Fetcher& fetcher, const CheckRequest& request) {
  Sources all;
  std::set<std::string> seen;
  for (const std::string& typed : names) {
    TargetOverrides overrides = for_all;
    const std::string name = take_own_overrides(typed, overrides);
    const std::string suffix = typed.substr(name.size());
    const Architecture* of_cpu = architecture_named_by(overrides);
    for (TargetSource& source : sources_of(name, fetcher, request)) {
      source.name += suffix;
      if (!seen.insert(source.name).second) continue;
      source.open = [open = source.open, overrides, of_cpu, suffix, fetcher](const Architecture* wanted) {
        std::optional<Target> target = open(of_cpu ? of_cpu : wanted);
        if (!target) return target;
        change_as_asked(overrides, fetcher, *target);
        target->name += suffix;
        return target;
      };
      all.push_back(std::move(source));
    }
  }
  return all;
}

}  // namespace hostfit
