// Finds the native files of an input, by content.
#include "artifact/hosted/hosting.h"
#include "artifact/hosted/jars.h"
#include "artifact/readers.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

using NamedFiles = std::vector<std::pair<std::string, FilePointer>>;

// A null file is one that the tree does not show.
// Links are followed too, since some installers build site-packages from nothing else.
NamedFiles files_below(const Mount& mount) {
  const TreePointer& tree = mount.tree;
  const std::string& scope = mount.scope;
  const FileSystem resolver(tree);
  NamedFiles files;
  // Pairs of a folder as it is named and where it really lies.
  std::vector<std::pair<std::string, std::string>> folders = {{scope, scope}};
  for (size_t next = 0; next < folders.size(); ++next) {
    const auto folder = folders[next];
    walk_tree(*tree, folder.second, [&](const std::string& real, const Entry& entry) {
      std::string path = join_path(folder.first, path_below(real, folder.second));
      if (std::ranges::any_of(mount.left_out, [&](const std::string& part) { return is_within(path, part); }))
        return false;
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

bool is_python_source(std::string_view path) { return path.ends_with(".py") || path.ends_with(".pyc"); }

// npm's packages bring Python scripts to build with.
bool is_module_of(const Mount& mount, std::string_view path) {
  return is_python_source(path) && npm_package_around(path_below(path, mount.scope)).empty();
}

void add_mount(const std::vector<Mount>& mounts, size_t number, bool given_directly, bool is_from_zip,
               Session& session, InputContents& contents) {
  const Mount& mount = mounts[number];
  const NamedFiles files =
      given_directly ? NamedFiles{{mount.scope, FileSystem(mount.tree).resolve(mount.scope).entry.file}}
                     : files_below(mount);
  std::vector<NativeFile> found(files.size());
  Strings problems(files.size());
  const Progress progress(session, "reading", files.size());
  const auto examine = [&](size_t index) {
    const auto& [path, file] = files[index];
    progress.advance(1);
    if (file && !given_directly && is_python_source(path)) return;
    try {
      if (!file) fail("it cannot be looked at");
      auto kind = native_kind_of(path, *file, given_directly);
      if (!kind && is_addon(path, *file) && !is_python_data(mount, path)) kind = NativeFile::Kind::kLibrary;
      if (kind) found[index] = {*kind, number, path, file->object()};
    } catch (const Error& error) {
      problems[index] = error.what();
    }
  };
  // A zip's members are parsed already, so threads would only cost time, and its faults are known.

  parallel_for(session, files.size(), examine, is_from_zip ? 1 : session.jobs());

  for (size_t index = 0; index < files.size(); ++index) {
    const std::string& path = files[index].first;
    if (!is_from_zip && !problems[index].empty()) contents.unread.push_back({path, problems[index]});
    if (found[index].facts) contents.native_files.push_back(std::move(found[index]));
    if (number != 0 || given_directly) continue;
    contents.has_python_sources |= is_module_of(mount, path);
    if (is_named_like_jar(path) && !is_python_data(mount, path)) contents.jars.push_back(path);
  }
  if (number == 0) mark_hosted_files(mount, given_directly, contents.native_files);
}

}  // namespace

std::optional<NativeFile::Kind> native_kind_of(std::string_view path, const File& file, bool given_directly) {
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

Lazy<InputContents> contents_of(const Input& input, Session& session, bool is_from_zip) {
  const bool given_directly = input.entry_points == EntryPoints::kNamedFile;
  return Lazy<InputContents>(
      [mounts = input.mounts, unread = input.unread_members, given_directly, is_from_zip, &session] {
        InputContents contents{.unread = unread};
        for (size_t number = 0; number < mounts.size(); ++number)
          add_mount(mounts, number, given_directly, is_from_zip, session, contents);
        return contents;
      });
}

}  // namespace hostfit
