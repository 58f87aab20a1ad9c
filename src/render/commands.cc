#include "render/commands.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {
namespace {

using Keeper = PlannedStep::Keeper;

// " --project app", or nothing for the present one.
std::string place_option(std::string_view option, const std::string& place) {
  if (place.empty()) return "";
  return fmt::format(" {} {}", option, shell_word(place.starts_with('-') ? "./" + place : place));
}

// Without a slash, conda would take a prefix for a name.
std::string conda_command(std::string_view verb, const std::string& prefix) {
  return fmt::format("conda {} -y{}", verb,
                     place_option("-p", prefix.empty() || has_text(prefix, "/") ? prefix : "./" + prefix));
}

// How a tool takes a project out, and how it adds one.
std::pair<std::string, std::string> verbs_of(const PlannedStep::Pin& pin) {
  using enum Keeper::Tool;
  const std::string& place = pin.keeper.place;
  const auto both = [](const std::string& start, const std::string& end) {
    return std::pair(start + " remove" + end, start + " add" + end);
  };
  const bool is_condas = !pin.conda_name.empty();
  std::string pip = "pip" + place_option("--python", place);
  switch (pin.keeper.tool) {
    case kUv:
    case kUvScript: {
      auto verbs = both("uv", place_option(pin.keeper.tool == kUv ? "--project" : "--script", place));
      verbs.second += place_option(pin.index.starts_with('/') ? "--find-links" : "--index", pin.index);
      return verbs;
    }
    case kPoetry: return both("poetry" + place_option("-C", place), "");
    case kPdm: return both("pdm", place_option("-p", place));
    case kPixi: return both("pixi", place_option("--manifest-path", place) + (is_condas ? "" : " --pypi"));
    case kPipenv: {
      const std::string pipenv =
          place.empty() ? "pipenv" : "PIPENV_PIPFILE=" + shell_word(place + "/Pipfile") + " pipenv";
      return {pipenv + " uninstall", pipenv + " install"};
    }
    case kUvPip: pip = "uv pip"; break;
    case kConda:
    case kPip: break;
  }
  if (is_condas) return {conda_command("remove", place), conda_command("install", place) + " -c conda-forge"};
  const std::string source = pin.index.empty()            ? ""
                             : pin.index.starts_with('/') ? " --no-deps --no-index --find-links "
                                                          : " --no-deps --index-url ";
  return {pip + (pin.keeper.tool == kUvPip ? " uninstall" : " uninstall -y"),
          pip + " install" + source + (source.empty() ? "" : shell_word(pin.index))};
}

// Wheels go wherever the Python that takes them has its packages, so that Python is asked.
std::optional<std::string> path_to_paste(std::string_view path) {
  if (is_within(path, kLocalMount)) return shell_word(path.substr(kLocalMount.size()));
  if (!is_within(path, kImaginaryPrefix))
    return path.starts_with("/<") ? std::nullopt : std::optional(path.empty() ? "" : shell_word(path));
  const bool is_in_site = has_text(path, "/site-packages");
  const std::string_view rest =
      is_in_site ? cut(path, "/site-packages").second : path.substr(kImaginaryPrefix.size());
  return fmt::format(R"sh("$(python3 -c 'import sysconfig; print(sysconfig.get_path("{}"))')"{})sh",
                     is_in_site ? "platlib" : "data", rest.empty() ? "" : shell_word(rest));
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) { return in_word(c) || has_text("+-./:=@,", {&c, 1}); };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text)
                                                              : "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string installer_name(fix::PackageManager manager) {
  using enum fix::PackageManager;
  return manager == kConda      ? "conda install -c conda-forge"
         : manager == kApt      ? "apt-get install"
         : manager == kDnf      ? "dnf install"
         : manager == kMicrodnf ? "microdnf install"
         : manager == kYum      ? "yum install"
         : manager == kApk      ? "apk add"
                                : "zypper install";
}

std::string install_command(fix::PackageManager manager, const Strings& packages,
                            const std::string& conda_prefix) {
  using enum fix::PackageManager;
  std::string command = manager == kApt     ? "apt-get update && apt-get install -y --no-install-recommends"
                        : manager == kConda ? conda_command("install", conda_prefix) + " -c conda-forge"
                                            : installer_name(manager) + (manager == kApk ? "" : " -y");
  for (const std::string& package : packages) command += " " + shell_word(package);
  return command;
}

std::string pin_command(const PlannedStep::Pin& pin) {
  const auto [remove, add] = verbs_of(pin);
  return (pin.replaced.empty() ? "" : fmt::format("{} {} && ", remove, shell_word(pin.replaced))) + add +
         " " + shell_word((pin.conda_name.empty() ? pin.project : pin.conda_name) + pin.specifier);
}

std::string export_command(const std::string& name, const std::string& value) {
  if (value.empty()) return "unset " + name;
  Strings parts;
  for (const std::string_view part : split(value, ":")) {
    const auto word = path_to_paste(part);
    if (!word) return "";
    parts.push_back(*word);
  }
  return fmt::format("export {}={}", name, join(parts, ":"));
}

std::string rebuild_command(const PlannedStep::Rebuild& rebuild) {
  if (rebuild.wheel.empty()) return "";
  if (rebuild.advice.is_repair) return "auditwheel" + place_option("repair", rebuild.wheel);
  if (rebuild.advice.builder.empty() || rebuild.architecture == nullptr) return "";
  std::string machine = rebuild.architecture->name;
  for (char& c : machine) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return fmt::format("CIBW_MANYLINUX_{}_IMAGE={} cibuildwheel --platform linux --archs {}", machine,
                     rebuild.advice.builder, rebuild.architecture->name);
}

}  // namespace hostfit
