// What a walk can be told about the functions that it does not enter, when it is to learn more than what the
// CPU must have.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "isa/walking/c_functions.h"
#include "isa/walking/value.h"

namespace hostfit::isa {

struct SystemCall {
  const CFunction& function;
  std::array<Value, 6> arguments;
  bool is_certain = false;
  bool is_repeated = false;  // a call through a pointer that a loop has already made twice
};

class SystemModel {
 public:
  // What a call says about the path that makes it.
  enum class Sign {
    kWork,
    kUnclear,  // of a function of the file
    kTidying,  // paths that fail make it too
    kError,    // the path fails, so it is dropped where there is another
    kReport,   // the same; and a small function that makes it does nothing but report errors
  };

  virtual ~SystemModel() = default;

  // The result; or nothing, to leave the call to its Behaviour.
  virtual std::optional<Value> call(const SystemCall& call) = 0;
  virtual Sign sign_of_call(const CFunction& function) = 0;
  // What the exec slots of a module are given.
  virtual Value new_module() = 0;
  // How many calls have told it something.
  // The last call does not come back.
  virtual bool ends_path() const { return false; }
  virtual size_t news() const = 0;
  // Whether a function may be passed over because it has brought no news before.
  virtual bool allows_shortcuts() const = 0;
  // Whether some import has failed, after which no result may be taken for granted.
  virtual bool has_failed() const = 0;
  // A write there leaves nothing behind that matters.
  virtual bool is_reference_count(uint64_t address) const = 0;
  // What lies at a pointer that is known only in part.
  virtual Value first_word(const Value& pointer) const = 0;
};

}  // namespace hostfit::isa
