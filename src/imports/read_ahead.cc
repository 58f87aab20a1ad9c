#include "imports/read_ahead.h"

#include <ranges>

#include "base/path.h"
#include "base/session.h"
#include "imports/parsed_sources.h"
#include "imports/python_platform.h"
#include "python/importing/standard_tables.h"

namespace hostfit {
namespace {

constexpr unsigned kMostReaders = 4;
// What a package imports under no condition, the real import reads too. Still, there is a bound.
constexpr size_t kMostFilesAhead = 40'000;

// A guess at what the loader will find: the libraries that lie along the file's own $ORIGIN paths. They are
// read from the last, since the loader may be reading them from the first.
std::vector<LoadedFile> libraries_beside(const FileSystem& files, const LoadedFile& file) {
  const std::string paths = file.facts->runpath.value_or(file.facts->rpath.value_or(""));
  std::vector<LoadedFile> found;
  for (const Dependency& dependency : std::views::reverse(file.facts->dependencies)) {
    for (const std::string_view folder : words(paths, ":")) {
      if (!folder.starts_with("$ORIGIN")) continue;
      const std::string path =
          join_path(replace_all(folder, "$ORIGIN", parent_path(file.path)), dependency.name);
      const FactsPointer facts = files.object(path);
      if (!facts) continue;
      if (facts->is_elf() && facts->damage.empty()) found.push_back({path, facts});
      break;
    }
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace

// The targets of a fleet keep the cores busy by themselves, and share their summaries.
ReadAhead::ReadAhead(const Deployment& deployment)
    : session_(deployment.session()),
      background_(memo_of<Background>(session_)),
      sites_(deployment.site_packages()),
      standard_library_(standard_library_of(deployment)),
      suffixes_(extension_suffixes(deployment.python()->interpreter.version,
                                   *deployment.loader().architecture, deployment.loader().libc, "")),
      own_files_(deployment.files()),
      threads_(std::min(session_.jobs() - 1, kMostReaders)) {
  struct Readers {
    std::atomic<size_t> made = 0;
  };
  if (memo_of<Readers>(session_).made++ != 0) threads_ = 0;
  // The checks will want these, and there is nothing to read until the first import.
  if (deployment.distributions().size() > 1)
    add([&](const FileSystem&) { deployment.path_conflicts(); }, Background::Due::kAtEnd);
}

ReadAhead::~ReadAhead() {
  has_stopped_ = true;
  if (!has_threads()) return;
  background_.settle();
  // With the memos, which a program has no time to free.
  memo_of<decltype(idle_files_)>(session_) = std::move(idle_files_);
}

void ReadAhead::release_later(const Bytes& bytes) {
  if (has_threads() && bytes.is_mapped_file())
    background_.add([bytes] { bytes.release_pages(); }, Background::Due::kNever, threads_);
}

bool ReadAhead::is_new(const void* summary) {
  const std::scoped_lock lock(lock_);
  return threads_ != 0 && noted_.size() < kMostFilesAhead && noted_.insert(summary).second;
}

void ReadAhead::add(std::function<void(const FileSystem&)> work, Background::Due due) {
  if (!has_threads() || (has_stopped_ && due == Background::Due::kSoon)) return;
  const auto run = [this, work = std::move(work)] {
    std::unique_lock lock(lock_);
    auto files = idle_files_.empty() ? std::make_unique<FileSystem>(own_files_.with_same_mounts())
                                     : std::move(idle_files_.back());
    if (!idle_files_.empty()) idle_files_.pop_back();
    lock.unlock();
    throw_if_cancelled(session_);
    work(*files);
    lock.lock();
    idle_files_.push_back(std::move(files));
  };
  background_.add(run, due, threads_);
}

void ReadAhead::begin_walks(const InitCodes& codes) {
  std::unique_lock lock(lock_);
  codes_ = &codes;
  lock.unlock();
  for (const std::string& path : unwalked_)
    add([this, &path](const FileSystem& files) { walk(files, path); });
}

void ReadAhead::stop_reading() {
  has_stopped_ = true;
  if (has_threads()) background_.drop(Background::Due::kSoon);
}

void ReadAhead::note_import(std::string_view module) {
  if (threads_ != 0) add([this, name = std::string(module)](const FileSystem& files) { find(files, name); });
}

void ReadAhead::note_source(const std::string& path,
                            const std::shared_ptr<const python::ParsedSource>& source) {
  if (!source || source->imports().empty() || !is_new(source.get())) return;
  add([this, path, source](const FileSystem& files) {
    for (const python::ParsedSource::Import& each : source->imports()) follow(files, path, *each.statement);
  });
}

void ReadAhead::find_members(const FileSystem& files, const std::string& folder, const auto& members) {
  if (folder.empty()) return;
  const auto names = files.shared_list(folder);
  for (const std::string_view member : members) {
    want_module(folder, *names, member);
    if (std::ranges::binary_search(*names, member, std::less<>())) find_below(files, folder, member);
  }
}

void ReadAhead::note_walk(const WalkedInitCode& code) {
  if (code.likely_walk().steps.empty() || !is_new(&code)) return;
  add([this, &code](const FileSystem& files) {
    for (const python::InitWalk::Step& step : code.likely_walk().steps) {
      const std::string folder = step.import.dlopen_flags ? "" : find(files, step.import.module);
      find_members(files, folder, step.import.members);
    }
  });
}

void ReadAhead::follow(const FileSystem& files, const std::string& path, const python::Node& statement) {
  std::string folder;
  if (statement.kind == python::Syntax::kImport || statement.number == 0) {
    folder = find(files, statement.text);
  } else {
    folder = path;
    for (uint64_t up = 0; up < statement.number && !folder.empty(); ++up)
      folder = std::string(parent_path(folder));
    const auto holds_it = [&](const std::string& site) { return is_within(folder, site); };
    if (std::ranges::none_of(sites_, holds_it)) return;
    folder = find_below(files, folder, statement.text);
  }
  if (statement.kind == python::Syntax::kImportFrom)
    find_members(files, folder, std::views::transform(statement.parts, &python::Node::text));
}

std::string ReadAhead::find(const FileSystem& files, std::string_view module) {
  if (python::standard_module(module) != nullptr) want_standard(files, module);
  for (const std::string& site : sites_) {
    if (std::string folder = find_below(files, site, module); !folder.empty()) return folder;
  }
  return "";
}

void ReadAhead::want_standard(const FileSystem& files, std::string_view module) {
  const python::StandardModule& listed = *python::standard_module(module);
  if (listed.extensions.empty() || standard_library_.empty() || !is_new(&listed)) return;
  find_members(files, join_path(standard_library_, "lib-dynload"), words(listed.extensions));
}

std::string ReadAhead::find_below(const FileSystem& files, std::string folder, std::string_view dotted) {
  for (; !folder.empty() && !dotted.empty(); dotted = cut(dotted, ".").second) {
    const std::string_view part = cut(dotted, ".").first;
    const auto names = files.shared_list(folder);
    if (!std::ranges::binary_search(*names, part, std::less<>())) {
      want_module(folder, *names, part);
      return "";
    }
    folder = join_path(folder, part);
    want_module(folder, *files.shared_list(folder), "__init__");
  }
  return folder;
}

void ReadAhead::want_module(const std::string& folder, const Strings& listing, std::string_view stem) {
  for (auto name = std::ranges::upper_bound(listing, stem, std::less<>());
       name != listing.end() && name->starts_with(stem); ++name) {
    const std::string_view suffix = std::string_view(*name).substr(stem.size());
    if ((suffix != ".py" && !contains(suffixes_, suffix)) || !is_new(&*name)) continue;
    add([this, path = join_path(folder, *name)](const FileSystem& files) {
      path.ends_with(".py") ? note_source(path, parsed_source(files.resolve(path).entry.file, session_))
                            : walk(files, path);
    });
  }
}

void ReadAhead::walk(const FileSystem& files, const std::string& path) {
  const LoadedFile file{path, files.object(path)};
  const auto site =
      std::ranges::find_if(sites_, [&](const std::string& folder) { return is_within(path, folder); });
  if (!file.facts || !file.facts->is_elf() || !file.facts->damage.empty()) return;
  const std::vector<LoadedFile> libraries = libraries_beside(files, file);
  if (site == sites_.end()) return;
  std::unique_lock lock(lock_);
  if (codes_ == nullptr) return unwalked_.push_back(path);
  lock.unlock();
  const WalkedInitCode* code = codes_->of(files, file, dotted_name(path_below(path, *site)), libraries);
  if (code == nullptr) return;
  // For whoever waits for the walk.
  if (!code->is_cython() && base_name(parent_path(path)) != base_name(*site))
    add([code](const FileSystem&) { code->own_names(); });
  note_walk(*code);
}

}  // namespace hostfit
