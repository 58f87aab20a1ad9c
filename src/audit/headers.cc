// Shipped headers that include one of the project's own which is not shipped.
#include <fmt/format.h>

#include <array>
#include <set>

#include "audit/audit.h"
#include "base/path.h"

namespace hostfit {
namespace {

bool is_header(std::string_view path) {
  return contains(std::array{"h", "hh", "hpp", "hxx", "cuh", "inl"},
                  base_name(path).substr(base_name(path).rfind('.') + 1));
}

std::string without_comments(std::string_view text) {
  std::string code;
  for (size_t at = 0; (at = text.find('/')) != std::string_view::npos;) {
    code += text.substr(0, at);
    text.remove_prefix(at);
    if (text.starts_with("/*")) {
      text = cut(text.substr(2), "*/").second;
    } else if (text.starts_with("//")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else {
      code += '/';
      text.remove_prefix(1);
    }
  }
  return code.append(text);
}

struct Include {
  std::string name;
  bool quoted;
};

// Those under no condition but the include guard.
std::vector<Include> unconditional_includes(std::string_view text) {
  std::vector<Include> includes;
  const std::string code = without_comments(text);
  int conditions = 0;
  int directives = 0;
  std::string_view guard;
  for (const std::string_view line : split(code, "\n")) {
    if (!trim(line).starts_with('#')) continue;
    const std::string_view directive = trim(trim(line).substr(1));
    const auto parts = words(directive, " \t()");
    if (parts.empty() || parts[0] == "pragma") continue;
    ++directives;
    if (directives == 1 && parts.size() >= 2 && (parts[0] == "ifndef" || parts[1] == "!defined"))
      guard = parts.back();
    if (directives == 2 && parts[0] == "define" && parts.size() >= 2 && parts[1] == guard) conditions = 0;
    if (parts[0].starts_with("if")) ++conditions;
    if (parts[0] == "endif" && conditions > 0) --conditions;
    const std::string_view operand = directive.starts_with("include") ? trim(directive.substr(7)) : "";
    if (conditions == 0 && (operand.starts_with('"') || operand.starts_with('<'))) {
      includes.push_back(
          {std::string(operand.substr(1, operand.find_first_of("\">", 1) - 1)), operand[0] == '"'});
    }
  }
  return includes;
}

// "mkldnn" in mkldnn.h and mkldnn_version.h.
std::string_view name_stem(std::string_view name) { return name.substr(0, name.find_first_of("_-.")); }

// Quotes alone do not tell, since "Python.h" and "cuda_runtime.h" are written with them too.
bool is_projects_own(const Include& include, const std::string& includer) {
  if (include.name.starts_with("../") || include.name.starts_with("./")) return true;
  if (!has_text(include.name, "/")) {
    return include.quoted &&
           name_stem(include.name) == base_name(includer).substr(0, base_name(includer).rfind('.'));
  }
  // A folder that the includer lies in, and that is the top of an include path: mxnet in
  // include/mxnet/base.h.
  const std::string top = fmt::format("/{}/", cut(include.name, "/").first);
  const std::string path = "/" + includer;
  return has_text(path, "/include/") ? has_text(path, "/include" + top) : path.starts_with(top);
}

}  // namespace

void audit_headers(const AuditSubject& subject, Assessment& result) {
  std::vector<std::pair<std::string, FilePointer>> headers;
  std::set<std::string, std::less<>> endings;
  // A package's headers may include those of its dependencies.
  if (subject.input->entry_points == EntryPoints::kNamedFile || subject.input->declared.are_made) return;
  for (const Mount& mount : subject.input->mounts) {
    walk_tree(*mount.tree, mount.scope,
              [&, from = parent_path(mount.scope)](const std::string& path, const Entry& entry) {
                if (entry.file && is_header(path)) headers.emplace_back(path_below(path, from), entry.file);
                for (std::string_view ending = path; !ending.empty(); ending = cut(ending, "/").second)
                  endings.emplace(ending);
                return true;
              });
  }

  std::map<std::string, Strings> includers;
  for (const auto& [path, file] : headers) {
    for (const Include& include : unconditional_includes(file->read().view())) {
      const bool shipped = endings.contains(normal_path(include.name)) ||
                           endings.contains(normal_path(join_path(parent_path(path), include.name)));
      if (!shipped && is_projects_own(include, path)) add_once(includers[include.name], path);
    }
  }
  if (includers.empty()) return;
  Strings missing;
  Diagnostic finding{
      .rule = "header-missing",
      .severity = Severity::kWarning,
      .stage = Stage::kFeatureUnavailable,
      .lost = {{Loss::Kind::kHeaders}},
      .fixes = {fix::rebuild(
          "install the missing headers too; generated ones are often left in the build folder")}};
  for (const auto& [name, files] : includers) {
    missing.push_back(name);
    for (const std::string& file : files) add_once(finding.files, file);
  }
  finding.message =
      fmt::format("{} includes {}, which is not shipped", finding.files.front(), missing.front());
  if (missing.size() > 1)
    finding.cause = "also missing: " + list_in_words({missing.begin() + 1, missing.end()}, 5);
  result.diagnostics.push_back(std::move(finding));
}

}  // namespace hostfit
