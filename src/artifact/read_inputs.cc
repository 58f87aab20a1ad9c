#include "artifact/read_inputs.h"

#include <filesystem>
#include <set>

#include <array>
#include "artifact/hosted/hosting.h"
#include "artifact/hosted/jars.h"
#include "artifact/readers.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "dockerfile/syntax.h"
#include "elf/object_reader.h"
#include "packaging/conda_environment.h"
#include "tree/file_system.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

// Each thread may hold one small member beyond the budget, and more threads would only wait for memory.
constexpr unsigned kMostThreads = 16;

template <typename Work>
std::optional<std::string> error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

bool is_named_like_old_conda_package(std::string_view path) {
  return matches_pattern("*-*-*.tar.bz2", base_name(path));
}

// conda's older packages are tars, which are not looked for inside another.
bool is_named_like_package(std::string_view path, bool is_local) {
  return (is_local && is_named_like_old_conda_package(path)) ||
         std::ranges::any_of(std::array{".whl", ".deb", ".rpm", ".conda"},
                             [&](const char* end) { return path.ends_with(end); });
}

// Without a target, nothing can be solved or picked from a lock for several platforms, and nothing is
// fetched.
Strings files_at_hand(const CondaEnvironment& environment) {
  if (environment.kind != CondaEnvironment::Kind::kExplicitLock)
    fail("the packages of a conda environment depend on the target; use check, fix or gate");
  Strings paths;
  for (const CondaPackage& package : environment.parts.front().packages) {
    const LockedFile& file = package.file;
    if (file.path.empty()) fail("only check, fix and gate fetch packages; put {} beside the lock", file.name);
    verify_hashes(file.name, Bytes::of_file(file.path).view(), file.hashes);
    paths.push_back(file.path);
  }
  return paths;
}

// Reads a list of paths. Archives wait in `pending_` until all their members can be inflated in one pool.
class InputReader {
 public:
  InputReader(Session& session, std::vector<InputError>& errors) : session_(session), errors_(errors) {}

  std::vector<InputPointer> read(const Strings& paths) {
    add_paths(paths);
    finish_archives(true);
    finish_archives(false);
    std::erase(inputs_, nullptr);
    return std::move(inputs_);
  }

 private:
  struct Archive {
    std::string given;
    size_t position;
    std::vector<std::shared_ptr<ZipMember>> members;
    uint64_t room;  // what is left for the wheels inside it to expand into
  };

  template <typename Work>
  void guarded(const std::string& path, const Work& work) {
    if (auto error = error_of(work)) errors_.push_back({path, std::move(*error)});
  }

  void add_paths(const Strings& paths) {
    // bzip2 is slow, so these are opened on all cores. The session keeps each tree, or its error.
    parallel_for(
        session_, paths.size(),
        [&](size_t index) {
          if (is_named_like_old_conda_package(paths[index]))
            error_of([&] { open_given_tree(paths[index], session_); });
        },
        kMostThreads);
    for (const std::string& path : paths) guarded(path, [&] { add_path(path); });
  }

  void add_path(const std::string& given) {
    if (is_pipe(given)) return add_pipe(given);
    const std::string real = local_real_path(given);
    const std::string path = real.substr(1);
    if (local_->entry(path).kind == Entry::Kind::kFolder)
      return add_folder(given, read_folder(given, {.tree = local_, .scope = path}, session_));

    const Bytes bytes = Bytes::of_file(real);
    const bool is_native =
        detect_format(bytes.view()) == FileFormat::kElf || is_addon(real, *file_of_bytes(bytes));
    // The loader takes $ORIGIN from the path as spelled, so a link to a library is not resolved.
    const std::string normal = normal_path(std::filesystem::absolute(given).string());
    if (!seen_.insert(is_native ? normal : real).second) return;
    if (!is_native) return add_given_file(given, bytes);
    const bool same_place = FileSystem(local_).resolve(normal).path == real;
    add_elf_file(given, {.tree = local_, .scope = (same_place ? normal : real).substr(1)});
  }

  void add_pipe(const std::string& given) {
    if (!seen_.insert(given).second) return;
    const Bytes bytes = read_given(given, session_);
    if (detect_format(bytes.view()) != FileFormat::kElf) return add_given_file(given, bytes);
    // An extension module is known by its name, which a pipe has lost.
    const FilePointer file = file_of_bytes(bytes);
    const Strings& modules = file->object()->python_modules;
    const std::string name = (modules.empty() || has_text(modules[0], "/") ? "input" : modules[0]) +
                             (file->object()->is_program() ? "" : ".so");
    const auto tree = std::make_shared<MemoryTree>();
    tree->add_file(name, file);
    add_elf_file(given, made_up_place(given, tree, name));
  }

  void add_elf_file(const std::string& given, const Mount& place) {
    Strings taken;
    auto frozen = read_frozen_program(given, place.tree, place.scope, taken, session_);
    add(frozen ? std::move(*frozen) : read_elf_file(given, place, session_));
  }

  void add_given_file(const std::string& given, const Bytes& bytes) {
    uint64_t room = limits::expanded_size(session_.limits(), bytes.size());
    if (is_packed_tree(bytes.view())) {
      const TreePointer tree = open_given_tree(given, session_);
      auto conda = read_conda_tree(given, tree, session_);
      return conda ? add(with_jars(std::move(*conda), &room))
                   : add_folder(given, read_packed_folder(given, tree, session_), &room);
    }
    if (add_package(given, bytes, room)) return;
    const auto environment = read_conda_environment(given, bytes.view());
    if (!environment && dockerfile::looks_like_dockerfile(given, bytes.view().substr(0, limits::kPathBytes)))
      fail("a Dockerfile is given by its path, and with no other input, to check, fix, floor or inspect");
    if (!environment)
      fail("this is {}, not a wheel, package, archive or ELF file", describe(detect_format(bytes.view())));
    add_paths(files_at_hand(*environment));
  }

  // Gives whether it is a zip or a package of the system.
  bool add_package(const std::string& given, const Bytes& bytes, uint64_t& room) {
    const std::string_view start = bytes.view().substr(0, 4096);
    if (is_system_package(start)) {
      add(with_jars(read_system_package(given, bytes, room, session_), &room));
    } else if (detect_format(start) != FileFormat::kZip &&
               !(start.starts_with("#!") && (has_text(start, "PK\3\4") || is_named_like_jar(given)))) {
      return false;
    } else if (is_jar(given, bytes, session_.limits())) {
      add_jar(read_jar(given, bytes, room, session_));
    } else {
      add_archive(given, bytes, room);
    }
    return true;
  }

  void add_jar(Input jar) {
    if (!jar.native_files().empty()) return add(std::move(jar));
    if (!jar.unread_members.empty()) fail("{}", describe(jar.unread_members));
    fail("nothing to check: it holds no native file, and Java code is not followed");
  }

  // Threads may call it. `room` is that of the archive which holds the input, if one does.
  Input with_jars(Input input, uint64_t* room) const {
    if (InputPointer jars = read_jars_in(input.given, input.main_mount(), jars_of(input), room, session_))
      input.linked.push_back(std::move(jars));
    return input;
  }

  void add_archive(const std::string& given, const Bytes& bytes, uint64_t& room) {
    auto members = open_zip(bytes, session_.limits(), room);
    pending_.push_back({given, inputs_.size(), std::move(members), room});
    inputs_.emplace_back();
  }

  // `room` is that of the archive which holds the folder, if one does.
  void add_folder(const std::string& given, Folder folder, uint64_t* room = nullptr) {
    Input& input = folder.input;
    if (!folder.may_hold_packages) return add(std::move(input));
    const size_t frozen = add_frozen_programs(input);
    const size_t packages = frozen + add_packages_below(given, input.main_mount(), room);
    const bool has_modules = input.needs_python && input.has_python_sources();
    input = with_jars(std::move(input), room);
    if (!input.native_files().empty() || !input.linked.empty() || (packages == 0 && has_modules))
      return add(std::move(input));
    if (!input.contents().unread.empty()) fail("{}", describe(input.contents().unread));
    if (packages == 0) fail("nothing to check: it holds no wheel, Python module or ELF file");
  }

  // Each brings its own Python, so its files are taken out of the folder's.
  size_t add_frozen_programs(Input& input) {
    Mount place = input.main_mount();
    size_t count = 0;
    for (const NativeFile& file : input.main_native_files()) {
      const auto holds_it = [&](const std::string& folder) { return is_within(file.path, folder); };
      if (file.kind != NativeFile::Kind::kProgram || std::ranges::any_of(place.left_out, holds_it)) continue;
      const std::string given = join_path(input.given, path_below(file.path, place.scope));
      if (auto frozen = read_frozen_program(given, place.tree, file.path, place.left_out, session_)) {
        place.left_out.push_back(file.path);
        add(std::move(*frozen));
        ++count;
      }
    }
    if (count == 0) return 0;
    input = programs_layout(input.given, place, session_);
    return count;
  }

  size_t add_packages_below(const std::string& given, const Mount& place, uint64_t* room) {
    size_t count = 0;
    walk_tree(*place.tree, place.scope, [&](const std::string& path, const Entry& entry) {
      if (entry.kind != Entry::Kind::kFolder && is_named_like_package(path, room == nullptr)) {
        const std::string name = join_path(given, path_below(path, place.scope));
        guarded(name, [&] {
          if (room == nullptr) return add_path(name);
          const auto bytes = FileSystem(place.tree).read(path);
          if (!bytes || !add_package(name, *bytes, *room)) fail("it is named like a package, and is none");
        });
        ++count;
      }
      // A wheel inside a package is that package's data.
      return !base_name(path).starts_with('.') && !place.tree->entry(path + "/__init__.py").file &&
             !contains(place.left_out, path);
    });
    return count;
  }

  void add(Input input) { inputs_.push_back(std::make_shared<const Input>(std::move(input))); }

  void finish_archives(bool open_inner_wheels) {
    const std::vector<Archive> archives = std::exchange(pending_, {});
    scan_members(archives);
    const auto problems = read_conda_archives(archives);
    for (size_t index = 0; index < archives.size(); ++index) {
      const Archive& archive = archives[index];
      if (problems[index]) errors_.push_back({archive.given, *problems[index]});
      if (problems[index] || inputs_[archive.position]) continue;
      guarded(archive.given, [&] {
        uint64_t room = archive.room;
        auto input =
            std::make_shared<Input>(with_jars(read_zip(archive.given, archive.members, session_), &room));
        if (!input->unread_members.empty())
          errors_.push_back({archive.given, describe(input->unread_members)});

        const bool is_wheel = input->awaits_installer;
        const size_t wheels =
            open_inner_wheels && !is_wheel ? add_inner_wheels(archive, *input->main_mount().tree) : 0;
        if (is_wheel || !input->native_files().empty() || !input->linked.empty() ||
            (wheels == 0 && input->has_python_sources())) {
          inputs_[archive.position] = std::move(input);
        } else if (wheels == 0 && input->unread_members.empty()) {
          fail("nothing to check: it holds no wheel, Python module or ELF file");
        }
      });
    }
  }

  // Each is one compressed stream, so only several together can use the cores. Gives the error of each.
  std::vector<std::optional<std::string>> read_conda_archives(const std::vector<Archive>& archives) {
    std::vector<std::optional<std::string>> problems(archives.size());
    const Progress progress(session_, "reading", archives.size());
    const auto read_one = [&](size_t index) {
      const Archive& archive = archives[index];
      uint64_t room = archive.room;
      problems[index] = error_of([&] {
        if (auto conda = read_conda_zip(archive.given, archive.members, room, session_))
          inputs_[archive.position] = std::make_shared<Input>(with_jars(std::move(*conda), &room));
      });
      progress.advance(1);
    };
    parallel_for(session_, archives.size(), read_one, kMostThreads);
    return problems;
  }

  // CI systems hand out a dist folder as a zip.
  size_t add_inner_wheels(const Archive& archive, const FileTree& tree) {
    size_t count = 0;
    uint64_t room = archive.room;
    for (const auto& member : archive.members) {
      const std::string& name = member->record().name;
      // A wheel inside a package is that package's data.
      if (!name.ends_with(".whl") || !member->problem().empty() ||
          tree.entry(join_path(cut(name, "/").first, "__init__.py")).file)
        continue;
      const std::string given = join_path(archive.given, name);
      guarded(given, [&] { add_archive(given, member->read(), room); });
      ++count;
    }
    return count;
  }

  void scan_members(const std::vector<Archive>& archives) {
    std::vector<ZipMember*> members;
    for (const Archive& archive : archives) {
      for (const auto& member : archive.members) members.push_back(member.get());
    }
    // The largest first, so that the small ones fill the other cores meanwhile.
    std::ranges::stable_sort(members, std::greater(),
                             [](const ZipMember* member) { return member->record().stored_size; });
    uint64_t total = 0;
    for (ZipMember* member : members) {
      member->reserve(budget_);
      total += member->record().stored_size;
    }
    const Progress progress(session_, "reading", total);
    const auto scan = [&](size_t index) {
      members[index]->scan(budget_);
      progress.advance(members[index]->record().stored_size);
    };
    parallel_for(session_, members.size(), scan, kMostThreads);
  }

  Session& session_;
  std::vector<InputError>& errors_;
  TreePointer local_ = local_files(session_);
  MemoryBudget budget_;
  std::set<std::string> seen_;
  std::vector<Archive> pending_;
  std::vector<InputPointer> inputs_;
};

}  // namespace

std::vector<InputPointer> read_inputs(const Strings& paths, Session& session,
                                      std::vector<InputError>& errors) {
  return InputReader(session, errors).read(paths);
}

}  // namespace hostfit
