// What a function could load if it were called, told from its syntax without evaluating it.
//
// A call is traced when its callee is a name, or attributes of one, that the function's scope already holds;
// or a method of its own class. Conditions are ignored, so the answer is what could happen, not what will.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <deque>
#include <vector>

#include "hostfit/limits.h"
#include "python/evaluation/value.h"
#include "python/summary/namespaces.h"

namespace hostfit::python {

// An import statement whose error no handler of its own function swallows.
struct ImportSite {
  const Node* statement;
  Frame* scope;  // in which its function was defined
};

// A function that opens a library, or imports a module by a computed name.
struct Opener {
  Function* function;
  bool is_distant;  // more than one call away, so that many conditions may lie between
};

using Functions = llvm::SmallVector<Function*, 4>;

// An extension module or a value that comes from a compiled file; with a name, that member of it.
struct CompiledCallee {
  Value value;
  std::string_view name;
};

// The value itself if it comes from a compiled file, or the export that a function of ctypes wraps; else
// unset.
Value compiled_behind(const Value& value);

// By one function, on objects whose class is not known, under a handler or not.
struct MethodsCalled {
  const Source* source = nullptr;
  std::vector<std::string_view> names;
};

struct Reachable {
  std::vector<Opener> openers;
  std::vector<ImportSite> imports;
  bool opens_library = false;
  std::vector<std::pair<const Function*, Namespace>> name_writers;
  std::vector<std::string_view> methods;  // that the function itself calls, on whatever object
  std::vector<CompiledCallee> compiled;
  std::vector<const MethodsCalled*> all_methods;
};

// What a name, or attributes of one, stands for in a scope. It runs no code, so it is unset wherever a
// property or a hook would answer. `owner` is the class of `self`.
Value value_named(const Node& name, const Frame& scope, const Object* owner, int depth = 0);

class Reach {
 public:
  explicit Reach(const Limits& limits) : limits_(limits) {}

  const Reachable& of(Function& function);
  // Of statements that would run in `frame`.
  Reachable of(const Node& statements, Frame& frame);

  // The functions that calling or resuming a value starts with, such as a class's __new__ and __init__.
  static Functions functions_of(const Value& callee);
  // Null when it cannot be parsed.
  const Node* syntax_of(Code& code);

 private:
  // What one body does by itself.
  struct Body {
    Functions callees;
    std::vector<const Node*> imports;
    std::vector<std::string_view> methods;
    std::vector<CompiledCallee> compiled;
    MethodsCalled unplaced;
    bool opens_library = false;
    bool imports_by_name = false;
    Namespace writes_names = Namespace::kNobody;
    size_t last_gathering = 0;
  };

  Body scan(const Node& statements, const Frame& scope, const Object* owner);
  Namespace names_written_by(const Node& statements, const Frame& scope, const Object* owner);
  Body& body_of(Function& function);
  void gather(std::span<Function* const> starts, Reachable& reachable);

  const Limits& limits_;
  std::deque<Body> bodies_;
  std::deque<Reachable> reachables_;
  llvm::DenseMap<const Function*, Body*> body_of_;
  llvm::DenseMap<const Function*, const Reachable*> reachable_of_;
  size_t gatherings_ = 0;
};

}  // namespace hostfit::python
