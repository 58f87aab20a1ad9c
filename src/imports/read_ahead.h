// The import simulation is one thread that takes files in turn. This makes their summaries on the other
// cores, by following the import statements ahead of it. No answer depends on what it has done.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "base/background.h"
#include "imports/compiled/init_codes.h"

namespace hostfit {

class ReadAhead {
 public:
  // The deployment must outlive it.
  explicit ReadAhead(const Deployment& deployment);
  ReadAhead(const ReadAhead&) = delete;
  ~ReadAhead();

  // Until it has these, which must outlive it too, extension modules are read and not walked.
  void begin_walks(const InitCodes& codes);

  bool has_threads() const { return threads_ != 0; }
  // The work is given the deployment's files, as its own thread may use them.
  void add(std::function<void(const FileSystem&)> work, Background::Due due = Background::Due::kSoon);
  bool help(Background::Due latest) { return has_threads() && background_.help(latest); }
  // Of a file that has been read. Else one thread would unmap the pages of them all at the end.
  void release_later(const Bytes& bytes);
  // No more is imported, so no more need be read.
  void stop_reading();
  void note_import(std::string_view module);
  // Of a file that has been summarised.
  void note_source(const std::string& path, const std::shared_ptr<const python::ParsedSource>& source);
  void note_walk(const WalkedInitCode& code);

 private:
  bool is_new(const void* summary);
  // Each gives the module's folder, if it is a package.
  std::string find(const FileSystem& files, std::string_view module);
  std::string find_below(const FileSystem& files, std::string folder, std::string_view dotted);
  void find_members(const FileSystem& files, const std::string& folder, const auto& members);
  void want_module(const std::string& folder, const Strings& listing, std::string_view stem);
  void follow(const FileSystem& files, const std::string& path, const python::Node& statement);
  void want_standard(const FileSystem& files, std::string_view module);
  void walk(const FileSystem& files, const std::string& path);

  Session& session_;
  Background& background_;
  const Strings& sites_;
  std::string standard_library_;
  Strings suffixes_;
  const FileSystem& own_files_;
  unsigned threads_;
  std::atomic<bool> has_stopped_ = false;
  std::mutex lock_;  // for the next four
  const InitCodes* codes_ = nullptr;
  Strings unwalked_;
  std::vector<std::unique_ptr<FileSystem>> idle_files_;  // one serves one thread at a time
  llvm::DenseSet<const void*> noted_;                    // summaries, and names in listings
};

}  // namespace hostfit
