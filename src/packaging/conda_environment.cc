#include "packaging/conda_environment.h"

#include <array>
#include <set>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/conda_locks.h"
#include "packaging/conda_places.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

// They become a solver's arguments.
constexpr size_t kMostCondaSpecs = 5000;
constexpr size_t kMostCondaChannels = 100;

// Told a package's file, conda installs it without solving. So a URL becomes a spec and a channel.
void add_conda_spec(const Yaml& item, const std::string& folder, CondaEnvironment& environment) {
  std::string spec = with_conda_variables(trim(cut(item.text(), "#").first), environment.secrets);
  if (is_url(spec) && is_conda_file_name(spec)) {
    const CondaPackage package = conda_package_at(spec, folder);
    add_once(environment.channels, conda_channel_at(parent_path(parent_path(spec)), folder));
    spec = fmt::format("{}={}={}", package.name, package.version, package.build);
  }
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
  if (spec.empty() || !in_word(spec[0]) || is_conda_file_name(spec) || std::ranges::any_of(spec, is_control))
    fail("line {}: this is not a conda package's name and version", item.line);
  if (has_text(spec, "::")) conda_channel_at(spec.substr(0, spec.rfind("::")), folder);
  environment.specs.push_back(std::move(spec));
  if (environment.specs.size() > kMostCondaSpecs)
    fail("the environment has over {} dependencies", kMostCondaSpecs);
}

bool is_selected_on_linux(const std::string& key, size_t line) {
  if (key != "sel(linux)" && key != "sel(unix)" && key != "sel(osx)" && key != "sel(win)")
    fail("line {}: among the dependencies, only \"pip\" and selectors such as \"sel(linux)\" are keys", line);
  return key == "sel(linux)" || key == "sel(unix)";
}

void add_conda_dependency(const Yaml& item, const std::string& folder, CondaEnvironment& environment) {
  if (item.kind != Yaml::Kind::kMap) {
    if (!item.is_null()) add_conda_spec(item, folder, environment);
    return;
  }
  for (size_t index = 0; index < item.keys.size(); ++index) {
    const Yaml& value = item.children[index];
    if (item.keys[index] == "pip") {
      std::ranges::move(value.texts(), std::back_inserter(environment.pip_lines));
    } else if (is_selected_on_linux(item.keys[index], item.line)) {
      add_conda_spec(value, folder, environment);
    }
  }
}

CondaEnvironment read_environment_file(const Yaml& document, const std::string& folder) {
  CondaEnvironment environment;
  if (document["channels"].list().size() > kMostCondaChannels)
    fail("the environment has over {} channels", kMostCondaChannels);
  for (const std::string& channel : document["channels"].texts()) {
    if (channel == "nodefaults") {
      environment.has_default_channels = false;
    } else {
      add_once(environment.channels,
               conda_channel_at(with_conda_variables(channel, environment.secrets), folder));
    }
  }
  for (const Yaml& item : document["dependencies"].list()) add_conda_dependency(item, folder, environment);
  const auto is_pip = [](const std::string& spec) { return name_in_conda_spec(spec) == "pip"; };
  if (!environment.pip_lines.empty() && std::ranges::none_of(environment.specs, is_pip))
    environment.specs.emplace_back("pip");
  if (environment.specs.empty()) fail("nothing to check: the environment has no dependencies");
  const Yaml& variables = document["variables"];
  for (size_t index = 0; index < variables.names().size(); ++index)
    environment.variables[variables.keys[index]] = variables.children[index].text();
  return environment;
}

// The keys at the margin. They tell the kind of a file even where its YAML is damaged.
std::set<std::string_view> top_yaml_keys(const std::vector<std::string_view>& lines) {
  std::set<std::string_view> keys;
  for (const std::string_view line : lines) {
    const auto [key, rest] = cut(line, ":");
    if (key.size() < line.size() && (rest.empty() || rest[0] == ' ' || rest[0] == '\t') &&
        !key.starts_with(' '))
      keys.insert(trim(key, "\"' "));
  }
  return keys;
}

std::optional<CondaEnvironment> read_conda_text(const std::string& path, const std::string& text,
                                                const std::string& folder) {
  const auto lines = words(text, "\r\n");
  const auto first = std::ranges::find_if(
      lines, [](std::string_view line) { return !trim(line).empty() && !trim(line).starts_with('#'); });
  if (first == lines.end()) return std::nullopt;
  if (lower_case(trim(*first)) == "@explicit") return read_explicit_lock(lines, folder);
  const auto keys = top_yaml_keys(lines);
  if (keys.contains("environments") && keys.contains("version"))
    return read_pixi_lock(parse_yaml(text), folder);
  if (keys.contains("metadata") && keys.contains("package")) return read_conda_lock(parse_yaml(text), folder);
  // An indented file, or one in braces, has no keys at the margin.
  const bool is_named_so = path.ends_with(".yml") || path.ends_with(".yaml");
  if (!keys.contains("dependencies") && !(is_named_so && has_text(text, "dependencies"))) return std::nullopt;
  const Yaml document = parse_yaml(text);
  if (document.kind != Yaml::Kind::kMap || !contains(document.keys, "dependencies")) return std::nullopt;
  // As in the files of pnpm and Dart.
  if (document["dependencies"].kind == Yaml::Kind::kMap && document["channels"].is_null())
    return std::nullopt;
  return read_environment_file(document, folder);
}

}  // namespace

std::string name_in_conda_spec(std::string_view spec) {
  if (has_text(spec, "::")) spec.remove_prefix(spec.rfind("::") + 2);
  return lower_case(spec.substr(0, spec.find_first_of(" <>=!~[")));
}

Strings CondaEnvironment::groups() const {
  std::set<std::string> names;
  for (const CondaLockPart& part : parts) names.insert(part.group);
  names.erase("");
  return {names.begin(), names.end()};
}

const Architecture* CondaEnvironment::only_architecture() const {
  std::set<const Architecture*> named;
  for (const CondaLockPart& part : parts) named.insert(architecture_of_subdir(part.subdir));
  named.erase(nullptr);
  return named.size() == 1 ? *named.begin() : nullptr;
}

std::optional<CondaEnvironment> read_conda_environment(const std::string& path, std::string_view text) {
  // Wheels and images come here too.
  const std::string_view start = text.substr(0, 512);
  const bool is_utf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  if (!is_utf16 && start.find('\0') != std::string_view::npos) return std::nullopt;
  return read_conda_text(path, without_byte_order_mark(text.substr(0, kLargestYaml + 4)),
                         std::string(parent_path(path)));
}

}  // namespace hostfit
