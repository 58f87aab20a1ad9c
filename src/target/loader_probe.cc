#include "target/loader_probe.h"

#include <array>

#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "target/ld_so_cache.h"

namespace hostfit {
namespace {

GlibcBehaviours behaviours_of(const LoaderConfig& config, const Strings& marks) {
  const Table table(data_file("glibc-behaviours.tsv"));
  const auto holds = [&](std::string_view name) {
    const Table::Row& row = *table.find("behaviour", name);
    if (!row["mark"].empty()) return contains(marks, row["mark"]);
    return config.at_least(row["from"]) && (row["before"].empty() || !config.at_least(row["before"]));
  };
  return {.lookup_stops_at_named_file = holds("lookup_stops_at_named_file"),
          .refuses_pie = holds("refuses_pie"),
          .hwcaps_folders = holds("hwcaps_folders"),
          .legacy_hwcaps_folders = holds("legacy_hwcaps_folders"),
          .legacy_hwcaps_in_cache = holds("legacy_hwcaps_in_cache"),
          .caps_optional_static_tls = holds("caps_optional_static_tls"),
          .rseq_in_static_tls = holds("rseq_in_static_tls"),
          .depth_first_order = holds("depth_first_order"),
          .asserts_on_unversioned_provider = holds("asserts_on_unversioned_provider"),
          .reports_truncation = holds("reports_truncation"),
          .checks_abi_tag = holds("checks_abi_tag"),
          .checks_segment_alignment = holds("checks_segment_alignment"),
          .checks_isa_level = holds("checks_isa_level"),
          .knows_relr = holds("knows_relr"),
          .refuses_executable_stack = holds("refuses_executable_stack"),
          .checks_gaps_between_segments = holds("checks_gaps_between_segments"),
          .checks_own_isa_level = holds("checks_own_isa_level"),
          .asserts_on_opened_filter = holds("asserts_on_opened_filter"),
          .honours_visibility = holds("honours_visibility"),
          .accepts_absolute_zero = holds("accepts_absolute_zero"),
          .lazy_tls_descriptors = holds("lazy_tls_descriptors"),
          .keeps_half_loaded = holds("keeps_half_loaded")};
}

// Before 2.33 only the C library states the version.
std::string version_from_libc(const FileSystem& files, const LoaderConfig& config) {
  Strings folders = config.default_folders;
  folders.emplace(folders.begin(), parent_path(files.resolve(config.path).path));
  for (const std::string& folder : folders) {
    const FactsPointer libc = files.object(folder + "/libc.so.6");
    if (libc && libc->architecture == config.architecture) return libc->runtime.libc_version;
  }
  return "";
}

void choose_subfolders(const Target& target, LoaderConfig& config) {
  const bool x86_64 = config.architecture->name == "x86_64";
  const bool intel = x86_64 && target.cpu && target.cpu->vendor == "Intel" && config.at_least("2.26");
  const int level = config.x86_level.value_or(1);
  config.platform = intel && level >= 3 ? "haswell" : config.architecture->name;
  if (intel && target.cpu->features.contains("avx512er")) config.platform = "xeon_phi";

  for (int each = level; x86_64 && config.behaviours.hwcaps_folders && each > 1; --each) {
    config.hwcaps.push_back(x86_level_name(each));
    config.subfolders.push_back("glibc-hwcaps/" + config.hwcaps.back());
  }
  Strings parts;
  if (config.behaviours.legacy_hwcaps_folders) {
    parts = {"tls", config.platform};
    if (intel && level == 4) parts.emplace_back("avx512_1");
    if (x86_64 && config.at_least("2.26")) parts.emplace_back("x86_64");
  }
  // Every subset of the parts, counting down from all of them to none.
  for (size_t subset = size_t{1} << parts.size(); subset-- > 0;) {
    std::string subfolder;
    for (size_t part = 0; part < parts.size(); ++part) {
      if ((subset >> (parts.size() - 1 - part) & 1) != 0) subfolder = join_path(subfolder, parts[part]);
    }
    add_once(config.subfolders, subfolder);
  }
}

void probe_glibc(const Target& target, const FileSystem& files, const RuntimeFacts& runtime,
                 LoaderConfig& config) {
  config.default_folders = runtime.default_folders;
  if (config.version.empty()) config.version = version_from_libc(files, config);
  config.behaviours = behaviours_of(config, runtime.loader_marks);
  if (!config.default_folders.empty()) {
    const std::string& first = config.default_folders.front();
    config.lib_token = first.substr(first.find("/lib") + 1);
    config.debian_layout = first.ends_with(config.architecture->triplet);
  }
  choose_subfolders(target, config);

  const Bytes cache = files.read("/etc/ld.so.cache").value_or(Bytes());
  for (CacheEntry& entry : read_ld_so_cache(cache.view(), *config.architecture)) {
    std::string name = entry.name;
    config.cache.emplace(std::move(name), std::move(entry));
  }
  const std::string preloads = files.read_text("/etc/ld.so.preload");
  for (const std::string_view line : words(preloads, "\n")) {
    for (const std::string_view name : words(cut(line, "#").first, " \t:"))
      config.system_preloads.emplace_back(name);
  }
}

void probe_musl(const FileSystem& files, LoaderConfig& config) {
  config.libc = Libc::kMusl;
  const std::string path_file = join_path(parent_path(parent_path(config.path)),
                                          "etc/ld-musl-" + config.architecture->musl_name + ".path");
  const std::string list =
      files.resolve(path_file).is_file() ? files.read_text(path_file) : "/lib:/usr/local/lib:/usr/lib";
  for (const std::string_view folder : words(list, ":\n")) config.default_folders.emplace_back(folder);
}

}  // namespace

std::string main_loader_path(const FileSystem& files, const Architecture* architecture,
                             std::optional<Libc> libc) {
  for (const char* program : {"/bin/sh", "/usr/bin/env"}) {
    const FactsPointer facts = files.object(program);
    if (facts && files.resolve(facts->interpreter).is_file()) return facts->interpreter;
  }
  std::string best;
  int best_score = -1;
  for (const Architecture& each : architectures()) {
    for (const Libc family : {Libc::kGlibc, Libc::kMusl}) {
      const int score = (&each == architecture ? 2 : 0) + (family == libc ? 1 : 0);
      if (score <= best_score || !files.resolve(each.loader_path(family)).is_file()) continue;
      best = each.loader_path(family);
      best_score = score;
    }
  }
  return best;
}

std::optional<LoaderConfig> probe_loader(const Target& target, const FileSystem& files,
                                         const std::string& path) {
  const FactsPointer loader = files.object(path);
  if (!loader) return std::nullopt;
  if (!loader->architecture) fail("{} on {} is not a loader for a manylinux architecture", path, target.name);

  LoaderConfig config{.version = loader->runtime.libc_version,
                      .architecture = loader->architecture,
                      .path = path,
                      .environment = target.environment,
                      .working_folder = target.working_folder,
                      .page_size = target.page_size.value_or(4096),
                      .kernel = target.kernel,
                      .may_execute = target.may_execute,
                      .unseen_may_hide = target.kind == Target::Kind::kProfile};
  if (target.cpu && target.cpu->architecture == "x86_64") config.x86_level = target.cpu->x86_level();
  if (loader->exports.has("_rtld_global")) {
    probe_glibc(target, files, loader->runtime, config);
  } else {
    probe_musl(files, config);
  }
  if (config.version.empty())
    fail("cannot tell which C library the loader {} on {} belongs to", path, target.name);
  return config;
}

}  // namespace hostfit
