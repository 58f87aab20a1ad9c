// Follows what one load runs at once, to see whether it calls certain functions of other files.
#pragma once

#include "deploy/deployment.h"
#include "isa/walking/startup_driver.h"

namespace hostfit {

class EntryWalk {
 public:
  struct Call {
    enum class Certainty {
      kPossible,
      kLikely,  // every way that was seen to go on makes it
      kProved,  // one way leads there, and no code was passed over
    };

    std::string function;
    std::string caller;                // the path of the file whose PLT it goes through
    std::array<isa::Value, 5> record;  // the words to which its first argument points
    std::string text;                  // the string there, if it is known
    Certainty certainty = Certainty::kPossible;
  };

  // Runs the constructors of a load that has succeeded. With code that cannot be followed, it sees nothing.
  EntryWalk(const Deployment& deployment, const LoadResult& load, std::set<std::string, std::less<>> watched);
  EntryWalk(const EntryWalk&) = delete;

  void run_main();
  void run(isa::Value function);
  void run_export(std::string_view name);

  // In the order met.
  const std::vector<Call>& calls() const { return calls_; }

 private:
  void note(const isa::OutsideCall& call);
  void follow(const std::function<isa::Outcome()>& enter);

  std::set<std::string, std::less<>> watched_;
  std::optional<isa::CodeLoads> code_;
  std::optional<isa::Walker> walker_;
  isa::Module* root_ = nullptr;  // null once nothing more can run
  size_t skipped_before_ = 0;    // the entry in progress
  std::vector<Call> calls_;
};

}  // namespace hostfit
