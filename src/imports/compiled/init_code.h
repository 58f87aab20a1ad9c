#pragma once

#include <mutex>

#include <atomic>
#include "base/session.h"
#include "imports/compiled/c_api_model.h"
#include "isa/image/code_image.h"

namespace hostfit {

// The constructors, init function and exec slots of one extension module, walked as they are asked about.
class WalkedInitCode final : public python::InitCode {
 public:
  // All that the walks depend on. It holds the files' facts, so that their addresses stay theirs.
  struct Key {
    std::vector<FactsPointer> files;  // the module's own, then the libraries whose code is entered
    std::string module;
    std::string package;
    PythonBuild build;
    Strings neighbours;  // the names in the package's folder, up to their first dot

    auto operator<=>(const Key&) const = default;
  };
  using Images = std::vector<std::shared_ptr<const isa::CodeImage>>;

  // One image for each of the files.
  WalkedInitCode(Key key, Images images) : key_(std::move(key)), images_(std::move(images)) {}

  const python::InitWalk& walk(const std::vector<python::FailedImport>& failures) const override;
  // Whether the walk without failures followed all that runs, so that it imports nothing else.
  bool is_seen_whole() const;
  bool is_walked_to_the_end() const;
  // Makes a walk in progress throw Cancelled, when nobody will ask any more.
  void give_up() { is_unwanted_ = true; }

 private:
  enum class Result { kSuccess, kFailure, kUnknown };
  struct Run {
    python::InitWalk walk;
    Result result = Result::kUnknown;
    std::optional<ApiModel::Aftermath> aftermath;
    bool is_whole = false;
    bool has_missed_second_try = false;
  };

  Run run(const ApiModel::Scenario& scenario) const;
  Run judge(const std::vector<python::FailedImport>& failures) const;
  const Run& judged(const std::vector<python::FailedImport>& failures) const;

  Key key_;
  Images images_;
  mutable std::mutex lock_;
  mutable std::map<std::vector<python::FailedImport>, Run> runs_;
  std::atomic<bool> is_unwanted_ = false;
  mutable bool tries_twice_ = true;  // until a walk shows otherwise
};

}  // namespace hostfit
