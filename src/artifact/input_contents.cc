// Finds the native files of an input, by content.
#include "artifact/input.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

using NamedFiles = std::vector<std::pair<std::string, FilePointer>>;

// A null file is one that the tree does not show. Links are followed too: some installers build site-packages
// from nothing else.
NamedFiles files_below(const TreePointer& tree, const std::string& scope) {
  const FileSystem resolver(tree);
  NamedFiles files;
  // Pairs of a folder as it is named and where it really lies.
  std::vector<std::pair<std::string, std::string>> folders = {{scope, scope}};
  for (size_t next = 0; next < folders.size(); ++next) {
    const auto folder = folders[next];
    walk_tree(*tree, folder.second, [&](const std::string& real, const Entry& entry) {
      std::string path = join_path(folder.first, path_below(real, folder.second));
      if (entry.file || entry.kind == Entry::Kind::kUnseen) files.emplace_back(path, entry.file);
      if (entry.kind != Entry::Kind::kSymlink)
        return base_name(real) != "__pycache__" && base_name(real) != ".git";

      const Resolved linked = resolver.resolve(real);
      const std::string destination(path_below(linked.path, ""));
      const auto overlaps = [&](const auto& walked) {
        return is_within(destination, walked.second) || is_within(walked.second, destination);
      };
      const bool is_new = std::ranges::none_of(folders, overlaps);
      if (linked.is_file() && (is_new || parse_extension_name(base_name(path))))
        files.emplace_back(path, linked.entry.file);
      if (linked.is_folder() && is_new) folders.emplace_back(std::move(path), destination);
      return false;
    });
  }
  return files;
}

std::optional<NativeFile::Kind> kind_of(std::string_view path, const File& file, bool given_directly) {
  const auto name = parse_extension_name(base_name(path));
  if (file.format() != FileFormat::kElf) {
    const bool named_as_module = name && (name->is_tagged() || !name->module.starts_with("lib"));
    return named_as_module ? std::optional(NativeFile::Kind::kExtension) : std::nullopt;
  }
  const FactsPointer facts = file.object();
  // Packages also give extension suffixes to libraries that they open through ctypes.
  const bool has_init = !facts->python_modules.empty();
  if (name && (given_directly ? name->is_tagged() || has_init
                              : (name->is_tagged() && (has_init || !facts->damage.empty())) ||
                                    contains(facts->python_modules, replace_all(name->module, "-", "_")))) {
    return NativeFile::Kind::kExtension;
  }
  const bool named_as_library = has_text(base_name(path), ".so");
  if (facts->is_program() && !named_as_library && (facts->architecture || given_directly))
    return NativeFile::Kind::kProgram;
  // Object files, GPU code and split debug information are ELF too, and nothing loads them.
  const bool loadable =
      facts->is_shared && facts->architecture && facts->dynamic && facts->dynamic->file_size != 0;
  const bool is_library = given_directly || loadable || (named_as_library && !path.ends_with(".debug"));
  return is_library ? std::optional(NativeFile::Kind::kLibrary) : std::nullopt;
}

std::vector<NativeFile> native_among(const NamedFiles& files, bool given_directly, unsigned jobs,
                                     std::vector<InputError>& unread) {
  std::vector<NativeFile> found(files.size());
  Strings problems(files.size());
  const Progress progress("reading", files.size());
  parallel_for(files.size(), jobs, [&](size_t index) {
    const auto& [path, file] = files[index];
    progress.advance(1);
    if (file && !given_directly && (path.ends_with(".py") || path.ends_with(".pyc"))) return;
    try {
      if (!file) fail("it cannot be looked at");
      if (const auto kind = kind_of(path, *file, given_directly))
        found[index] = {*kind, path, file->object()};
    } catch (const Error& error) {
      problems[index] = error.what();
    }
  });
  for (size_t index = 0; index < files.size(); ++index) {
    if (!problems[index].empty()) unread.push_back({files[index].first, problems[index]});
  }
  std::erase_if(found, [](const NativeFile& file) { return !file.facts; });
  return found;
}

}  // namespace

const Input::Contents& Input::contents() const {
  static std::mutex lock;
  const std::scoped_lock guard(lock);
  if (walked) return *walked;
  Contents found;
  if (kind == Kind::kFile) {
    found.native_files =
        native_among({{scope, FileSystem(tree).resolve(scope).entry.file}}, true, 1, found.unread);
    return walked.emplace(std::move(found));
  }
  const NamedFiles files = files_below(tree, scope);
  // An archive's members are parsed already, so threads would only cost time.
  found.native_files = native_among(files, false, is_archive() ? 1 : jobs, found.unread);
  if (prefix_files)
    found.native_prefix_files = native_among(files_below(prefix_files, ""), false, 1, found.unread);
  if (is_archive()) found.unread = unread_members;
  found.has_python_sources = std::ranges::any_of(
      files, [](const auto& file) { return file.first.ends_with(".py") || file.first.ends_with(".pyc"); });
  return walked.emplace(std::move(found));
}

}  // namespace hostfit
