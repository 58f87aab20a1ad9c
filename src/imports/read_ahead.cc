#include "imports/read_ahead.h"

#include "base/path.h"
#include "base/session.h"
#include "imports/parsed_sources.h"

namespace hostfit {
namespace {

constexpr unsigned kMostReaders = 4;
// What a package imports under no condition, the real import reads too. Still, there is a bound.
constexpr size_t kMostFilesAhead = 20'000;

// A guess at what the loader will find: the libraries that lie along the file's own $ORIGIN paths.
std::vector<LoadedFile> libraries_beside(const FileSystem& files, const LoadedFile& file) {
  const std::string paths = file.facts->runpath.value_or(file.facts->rpath.value_or(""));
  std::vector<LoadedFile> found;
  for (const Dependency& dependency : file.facts->dependencies) {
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
  return found;
}

}  // namespace

// The targets of a fleet keep the cores busy by themselves, and share their summaries.
ReadAhead::ReadAhead(const Deployment& deployment, const python::Platform& platform, const InitCodes& codes)
    : session_(deployment.session()),
      platform_(platform),
      codes_(codes),
      own_files_(deployment.files()),
      threads_(std::min(session_.jobs() - 1, kMostReaders)) {
  struct Readers {
    std::atomic<size_t> made = 0;
  };
  if (memo_of<Readers>(session_).made++ != 0) threads_ = 0;
  // The checks will want these, and there is nothing to read until the first import.
  if (threads_ != 0 && deployment.distributions().size() > 1)
    add([&](const FileSystem&) { deployment.path_conflicts(); });
}

bool ReadAhead::is_new(const void* summary) {
  const std::scoped_lock lock(lock_);
  return threads_ != 0 && noted_.insert(summary).second;
}

void ReadAhead::add(std::function<void(const FileSystem&)> work) {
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
  background_.add(run, threads_);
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

void ReadAhead::note_walk(const WalkedInitCode& code) {
  if (code.likely_walk().steps.empty() || !is_new(&code)) return;
  add([this, &code](const FileSystem& files) {
    for (const python::InitWalk::Step& step : code.likely_walk().steps) {
      const std::string folder = step.import.dlopen_flags ? "" : find(files, step.import.module);
      for (const std::string& member : step.import.members) find_below(files, folder, member);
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
    if (std::ranges::none_of(platform_.site_packages, holds_it)) return;
    folder = find_below(files, folder, statement.text);
  }
  if (statement.kind == python::Syntax::kImport) return;
  for (const python::Node* member : statement.parts) find_below(files, folder, member->text);
}

std::string ReadAhead::find(const FileSystem& files, std::string_view module) {
  for (const std::string& site : platform_.site_packages) {
    if (std::string folder = find_below(files, site, module); !folder.empty()) return folder;
  }
  return "";
}

std::string ReadAhead::find_below(const FileSystem& files, std::string folder, std::string_view dotted) {
  const auto want_module = [&](const Strings& names, std::string_view stem) {
    for (auto name = std::ranges::upper_bound(names, stem, std::less<>());
         name != names.end() && name->starts_with(stem); ++name) {
      const std::string_view suffix = std::string_view(*name).substr(stem.size());
      if (suffix == ".py" || contains(platform_.extension_suffixes, suffix)) want(join_path(folder, *name));
    }
  };
  for (const std::string_view part : words(folder.empty() ? "" : dotted, ".")) {
    const auto names = files.shared_list(folder);
    if (!std::ranges::binary_search(*names, part, std::less<>())) {
      want_module(*names, part);
      return "";
    }
    folder = join_path(folder, part);
    want_module(*files.shared_list(folder), "__init__");
  }
  return folder;
}

void ReadAhead::want(const std::string& path) {
  {
    const std::scoped_lock lock(lock_);
    if (wanted_.size() == kMostFilesAhead || !wanted_.insert(path).second) return;
  }
  add([this, path](const FileSystem& files) {
    path.ends_with(".py") ? note_source(path, parsed_source(files.resolve(path).entry.file, session_))
                          : walk(files, path);
  });
}

void ReadAhead::walk(const FileSystem& files, const std::string& path) {
  const LoadedFile file{path, files.object(path)};
  const auto site = std::ranges::find_if(platform_.site_packages,
                                         [&](const std::string& folder) { return is_within(path, folder); });
  if (!file.facts || !file.facts->is_elf() || !file.facts->damage.empty() ||
      site == platform_.site_packages.end())
    return;
  if (const WalkedInitCode* code =
          codes_.of(files, file, dotted_name(path_below(path, *site)), libraries_beside(files, file)))
    note_walk(*code);
}

}  // namespace hostfit
