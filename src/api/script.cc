#include "api/script.h"

#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"
#include "python/syntax/syntax.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

// Those at the top, and under `if __name__ == "__main__"`. The rest of a program hangs on how it is run.
void add_import_lines(const python::Node& node, std::map<uint32_t, Strings>& lines) {
  using python::Syntax;
  if (node.kind == Syntax::kBlock) {
    for (const python::Node* part : node.parts) {
      if (part != nullptr) add_import_lines(*part, lines);
    }
  } else if (node.kind == Syntax::kIf && node[0].kind == Syntax::kCompare && node[0][0].text == "__name__" &&
             node.parts[1] != nullptr) {
    add_import_lines(node[1], lines);
  } else if (node.kind == Syntax::kImport) {
    lines[node.line].push_back(fmt::format("import {}", node.text));
  } else if (node.kind == Syntax::kImportFrom && node.number == 0) {
    Strings names;
    for (const python::Node* name : node.parts) names.emplace_back(name->text);
    lines[node.line].push_back(
        fmt::format("from {} import {}", node.text, names.empty() ? "*" : join(names, ", ")));
  }
}

std::string imports_in(const std::string& path, const Limits& limits) {
  std::map<uint32_t, Strings> lines;
  try {
    python::Arena arena;
    const Bytes bytes = Bytes::of_file(path);
    add_import_lines(python::parse_module(bytes.view(), arena, limits), lines);
  } catch (const Error& error) {
    fail("--script {}: {}", path, error.what());
  }
  std::string text;
  uint32_t at = 1;
  for (const auto& [line, statements] : lines) {
    text += std::string(std::max(line, at) - at, '\n') + join(statements, "; ");
    at = std::max(line, at);
  }
  return text + "\n";
}

}  // namespace

std::vector<InputPointer> read_script(const std::string& script, Session& session) {
  if (script.empty()) return {};
  const std::string text = imports_in(script, session.limits());
  // A name that no import can collide with.
  const std::string module = "script:" + replace_all(cut(base_name(script), ".").first, " ", "_");
  auto tree = std::make_shared<MemoryTree>();
  tree->add_file(module + ".py", file_of_bytes(Bytes(text)));
  auto imports = std::make_shared<Input>(
      Input{.given = script,
            .mounts = {{.tree = tree, .place = Mount::Place::kFolder, .folder = "/<script>"}},
            .sites = {""},
            .shows_paths_from_sites = true});
  const std::string real = local_real_path(script).substr(1);
  const std::string folder(parent_path(real));
  auto neighbours = std::make_shared<Input>(
      Input{.given = script,
            .mounts = {{.tree = local_files(session), .scope = real, .top = folder, .left_out = {real}}},
            .sites = {folder},
            .site_route = Input::SiteRoute::kScript});
  for (Input* input : {imports.get(), neighbours.get()})
    input->contents = Lazy<InputContents>([] { return InputContents{.has_python_sources = true}; });
  imports->entry_modules = {module};
  return {imports, neighbours};
}

}  // namespace hostfit
