#include "artifact/read_inputs.h"

#include <filesystem>
#include <set>

#include "artifact/readers.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "elf/object_reader.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

// Reads a list of paths. Archives wait in `pending_` until all their members can be inflated in one pool.
class InputReader {
 public:
  InputReader(Session& session, std::vector<InputError>& errors) : session_(session), errors_(errors) {}

  std::vector<InputPointer> read(const Strings& paths) {
    for (const std::string& path : paths) guarded(path, [&] { add_path(path); });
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
    try {
      work();
    } catch (const Error& error) {
      errors_.push_back({path, error.what()});
    }
  }

  void add_path(const std::string& given) {
    const std::string real = local_real_path(given);
    const std::string path = real.substr(1);
    if (local_->entry(path).kind == Entry::Kind::kFolder) return add_folder(given, path);

    const Bytes bytes = Bytes::of_file(real);
    const FileFormat format = detect_format(bytes.view());
    // The loader takes $ORIGIN from the path as spelled, so a link to a library is not resolved.
    const std::string absolute = std::filesystem::absolute(given).string();
    const std::string normal = normal_path(absolute);
    const bool same_place = FileSystem(local_).resolve(normal).path == real;
    if (!seen_.insert(format == FileFormat::kElf ? normal : real).second) return;
    if (format == FileFormat::kElf) {
      add(read_elf_file(given, (same_place ? normal : real).substr(1), session_));
    } else if (format == FileFormat::kZip ||
               (bytes.view().starts_with("#!") && has_text(bytes.view().substr(0, 4096), "PK\3\4"))) {
      uint64_t room = limits::expanded_size(session_.limits(), bytes.size());
      add_archive(given, bytes, room);
    } else {
      fail("this is {}, not a wheel, zip or ELF file", describe(format));
    }
  }

  void add_archive(const std::string& given, const Bytes& bytes, uint64_t& room) {
    auto members = open_zip(bytes, session_.limits(), room);
    pending_.push_back({given, inputs_.size(), std::move(members), room});
    inputs_.emplace_back();
  }

  void add_folder(const std::string& given, const std::string& folder) {
    auto [input, may_hold_wheels] = read_folder(given, folder, session_);
    if (!may_hold_wheels) return add(std::move(input));
    const size_t wheels = add_wheels_below(given, folder);
    if (!input.native_files().empty() || (wheels == 0 && input.has_python_sources()))
      return add(std::move(input));
    if (!input.contents().unread.empty()) fail("{}", describe(input.contents().unread));
    if (wheels == 0) fail("nothing to check: it holds no wheel, Python module or ELF file");
  }

  size_t add_wheels_below(const std::string& given, const std::string& folder) {
    size_t count = 0;
    walk_tree(*local_, folder, [&](const std::string& path, const Entry& entry) {
      if (entry.kind != Entry::Kind::kFolder && path.ends_with(".whl")) {
        const std::string wheel = join_path(given, path_below(path, folder));
        guarded(wheel, [&] { add_path(wheel); });
        ++count;
      }
      // A wheel inside a package is that package's data.
      return !base_name(path).starts_with('.') && !local_->entry(path + "/__init__.py").file;
    });
    return count;
  }

  void add(Input input) { inputs_.push_back(std::make_shared<const Input>(std::move(input))); }

  void finish_archives(bool open_inner_wheels) {
    const std::vector<Archive> archives = std::exchange(pending_, {});
    scan_members(archives);
    for (const Archive& archive : archives) {
      guarded(archive.given, [&] {
        auto input = std::make_shared<Input>(read_zip(archive.given, archive.members, session_));
        if (!input->unread_members.empty())
          errors_.push_back({archive.given, describe(input->unread_members)});

        const bool is_wheel = input->wheel.has_value();
        const size_t wheels =
            open_inner_wheels && !is_wheel ? add_inner_wheels(archive, *input->main_mount().tree) : 0;
        if (is_wheel || !input->native_files().empty() || (wheels == 0 && input->has_python_sources())) {
          inputs_[archive.position] = std::move(input);
        } else if (wheels == 0 && input->unread_members.empty()) {
          fail("nothing to check: it holds no wheel, Python module or ELF file");
        }
      });
    }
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
    // Each thread may hold one small member beyond the budget, and more threads would only wait for memory.
    constexpr unsigned kMostThreads = 16;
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
