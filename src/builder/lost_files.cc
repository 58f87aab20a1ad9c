#include "builder/lost_files.h"

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/path.h"

namespace hostfit::builder {

bool is_plain_word(std::string_view text) {
  return !text.empty() && text[0] != '-' && std::ranges::all_of(text, [](char c) {
    return in_word(c) || contains(std::string_view("/.+-:=@,"), c);
  });
}

Strings paths_ending_in(const FileTree& tree, const Strings& endings) {
  constexpr size_t kMostFound = 4;
  Strings found;
  walk_tree(tree, "", [&](const std::string& path, const Entry&) {
    const std::string whole = "/" + path;
    if (is_plain_word(whole) &&
        std::ranges::any_of(endings, [&](const std::string& end) { return whole.ends_with(end); }))
      found.push_back(whole);
    const std::string_view name = base_name(path);
    return !contains(words("proc sys dev usr/lib usr/share usr/include var/lib"), path) &&
           !contains(words(".git node_modules __pycache__"), name) &&
           !parent_path(path).ends_with("-packages");
  });
  std::ranges::stable_sort(found, {}, [](const std::string& path) { return std::ranges::count(path, '/'); });
  found.resize(std::min(found.size(), kMostFound));
  return found;
}

void explain_lost_file(const Target& image, Diagnostic& finding) {
  const bool is_module = finding.rule == "module-missing" && !finding.through.empty();
  if (!is_module && (!contains(words("command-missing file-missing"), finding.rule) || finding.about.empty()))
    return;
  const std::string stem = "/" + (is_module ? replace_all(finding.through.back().name, ".", "/")
                                            : std::string(base_name(finding.about[0])));
  const Strings endings = is_module ? Strings{stem + ".py", stem + "/__init__.py"} : Strings{stem};
  const auto explain = [&](const std::string& cause, std::string advice) {
    finding.cause += (finding.cause.empty() ? "" : "; ") + cause;
    finding.fixes.insert(finding.fixes.begin(), fix::on_target(std::move(advice)));
  };
  const auto first_file = [&](const TreePointer& tree) {
    Strings paths = paths_ending_in(*tree, endings);
    std::erase_if(paths, [&](const std::string& path) { return FileSystem(tree).resolve(path).is_folder(); });
    return paths.empty() ? "" : paths[0];
  };
  if (const std::string path = first_file(image.files); !path.empty()) {
    FileSystem files(image.files);
    files.set_user(image.user);
    const Resolved found = files.resolve(path);
    return found.error == 0
               ? explain("the image has it at " + path,
                         is_module ? "import it by that name, or put its folder on PYTHONPATH"
                         : finding.rule == "file-missing" ? "name it by that path"
                                                          : fmt::format("put {} on PATH", parent_path(path)))
               : explain(fmt::format("the image has it at {}, and user {} may not enter {}", path,
                                     image.user.id, found.path),
                         "put it where that user may read it");
  }
  const Build& build = *image.build;
  if (const std::string path = first_file(build.recipe.folder); !path.empty()) {
    const int line =
        dockerfile::IgnoreRules(without_byte_order_mark(build.recipe.ignore_text)).line_against(path);
    if (line == 0)
      return explain(fmt::format("no COPY brings {} into the image", path.substr(1)), "copy it too");
    finding.source = {build.recipe.ignore_path, line};
    return explain(fmt::format("this line leaves out {}", path.substr(1)),
                   "narrow that line, or add an exception after it");
  }
  for (const auto& stage : build.stages) {
    if (const std::string path = first_file(stage->tree); !path.empty())
      return explain(fmt::format("only the stage {} has it, at {}", stage->name, path),
                     "copy it from there too");
  }
}

}  // namespace hostfit::builder
