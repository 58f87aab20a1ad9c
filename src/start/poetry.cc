#include "start/poetry.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Base64.h>

#include "base/encoding.h"
#include "base/path.h"
#include "base/sha256.h"
#include "packaging/pyproject.h"
#include "packaging/toml_values.h"
#include "target/python_probe.h"

namespace hostfit::start {
namespace {

std::string variable_or(const shell::Context& context, const std::string& name,
                        const std::string& otherwise) {
  const std::string value = context.value_of(name).text;
  return value.empty() ? otherwise : value;
}

// From a variable, the project's file or the user's. Empty when none has it.
std::string poetry_setting(const std::string& key, const FileSystem& files, const shell::Context& context,
                           const std::string& project) {
  std::string value =
      context.value_of("POETRY_" + replace_all(replace_all(llvm::StringRef(key).upper(), ".", "_"), "-", "_"))
          .text;
  for (const std::string& path : {project + "/poetry.toml", poetry_settings_file(context)}) {
    const toml::table table = parse_toml(without_byte_order_mark(files.read_text(path)));
    const TomlView node = view_of(table).at_path(key);
    if (value.empty()) value = node.is_boolean() ? (node.value_or(false) ? "true" : "false") : text_at(node);
  }
  return value;
}

}  // namespace

std::string poetry_settings_file(const shell::Context& context) {
  const std::string settings =
      variable_or(context, "XDG_CONFIG_HOME", context.value_of("HOME").text + "/.config");
  return variable_or(context, "POETRY_CONFIG_DIR",
                     variable_or(context, "POETRY_HOME", settings + "/pypoetry")) +
         "/config.toml";
}

PoetryEnvironment poetry_environment(const FileSystem& files, const shell::Context& context) {
  std::string project = files.resolve(context.folder.text).path;
  for (; !files.resolve(project + "/pyproject.toml").is_file(); project = parent_path(project)) {
    if (project.size() <= 1) return {};
  }
  if (std::string active = context.value_of("VIRTUAL_ENV").text;
      files.resolve(active + "/pyvenv.cfg").is_file())
    return {project, active};
  const auto setting = [&](const char* key) { return poetry_setting(key, files, context, project); };
  const auto is_yes = [](const std::string& value) { return lower_case(value) == "true" || value == "1"; };
  const std::string own = join_path(project, ".venv"), in_project = setting("virtualenvs.in-project"),
                    creates = setting("virtualenvs.create");
  if ((in_project.empty() || is_yes(in_project)) && files.resolve(own).is_folder()) return {project, own};
  if (!creates.empty() && !is_yes(creates)) return {project};
  if (is_yes(in_project)) return {project, own};

  std::string cache = setting("cache-dir"), folder = setting("virtualenvs.path");
  if (cache.empty())
    cache = variable_or(context, "XDG_CACHE_HOME", context.value_of("HOME").text + "/.cache") + "/pypoetry";
  if (folder.empty()) folder = cache + "/virtualenvs";
  Target searched;
  searched.environment["PATH"] = context.value_of("PATH").text;
  const Strings pythons = interpreter_paths(searched, files);
  const auto version = pythons.empty() ? std::nullopt : version_by_name(files, pythons[0]);
  const std::string path = project + "/pyproject.toml";
  const std::string digest =
      replace_all(replace_all(llvm::encodeBase64(sha256_of(project)), "+", "-"), "/", "_");
  return {project,
          fmt::format("{}/{}-{}-py{}", folder,
                      read_pyproject(path, without_byte_order_mark(files.read_text(path))).name.substr(0, 42),
                      digest.substr(0, 8), version ? version->text() : "")};
}

}  // namespace hostfit::start
