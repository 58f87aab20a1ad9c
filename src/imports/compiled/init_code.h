#pragma once

#include <mutex>

#include "base/lazy.h"
#include "imports/compiled/c_api_model.h"
#include "isa/image/code_image.h"

namespace hostfit {

// The summary of one extension module: what its start-up does. A way in which some import fails is walked
// when it is asked about.
class WalkedInitCode final : public python::InitCode {
 public:
  // All that the walks depend on. It holds what it points to, so that those addresses stay theirs.
  struct Key {
    std::vector<FactsPointer> files;  // the module's own, then the libraries whose code is entered
    std::string module;
    std::string package;
    PythonBuild build;
    Strings neighbours;                        // the names in the package's folder, up to their first dot
    std::shared_ptr<const Strings> installed;  // sorted top-level names; null if any may be
    bool is_thorough = false;                  // it goes on however long ago the last import was
    bool proves_imports = false;               // those that lie behind a branch, by a walk each

    auto operator<=>(const Key&) const = default;
  };
  using Images = std::vector<std::shared_ptr<const isa::CodeImage>>;

  // One image for each of the files.
  WalkedInitCode(Key key, Images images);

  const std::vector<python::FailedImport>& likely_failures() const override;
  const python::InitWalk& walk(const std::vector<python::FailedImport>& failures) const override;
  // By another thread, which any question would wait for.
  bool is_being_walked() const { return !std::unique_lock(lock_, std::try_to_lock).owns_lock(); }
  bool is_cython() const;
  // The strings of the file that are dotted names within its own package.
  const Strings& own_names() const { return own_names_(); }
  // The rest are about the walk with the likely failures.
  const python::InitWalk& likely_walk() const { return likely_run().walk; }
  // Whether it followed all that runs, so that the module imports nothing else.
  bool is_seen_whole() const { return likely_run().is_whole; }
  bool is_walked_to_the_end() const { return likely_run().result == Result::kSuccess; }

 private:
  enum class Result { kSuccess, kFailure, kUnknown };
  struct Run {
    python::InitWalk walk;
    Result result = Result::kUnknown;
    std::optional<ApiModel::Aftermath> aftermath;
    std::vector<python::FailedImport> absent;
    bool does_without_absent = false;
    bool is_whole = false;
    bool has_missed_second_try = false;
    bool may_return = true;  // other than with an error
  };

  ApiModel::Scenario scenario_for(const std::vector<python::FailedImport>& failures) const;
  Run run(const ApiModel::Scenario& scenario) const;
  void prove_imports(Run& made) const;
  Run first_run(const Strings* installed) const;
  Run judge(const std::vector<python::FailedImport>& failures) const;
  const Run& judged(const std::vector<python::FailedImport>& failures) const;
  const Run& likely_run() const;

  Key key_;
  Images images_;
  Lazy<Strings> own_names_;
  mutable std::mutex lock_;
  mutable std::map<std::vector<python::FailedImport>, Run> runs_;
  mutable const Run* likely_ = nullptr;
  mutable bool tries_twice_ = true;  // until the first walk shows otherwise
};

// Whether the file calls a function by which it could import a module or open a library, or name its version.
bool may_tell_of_imports(const ObjectFacts& facts);

}  // namespace hostfit
