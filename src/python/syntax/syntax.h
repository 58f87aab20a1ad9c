// The syntax tree of Python 3.6 to 3.14, less what cannot change how an import ends: most annotations, type
// parameters and the patterns of `match`.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "hostfit/limits.h"
#include "python/syntax/arena.h"

namespace hostfit::python {

// The comments list a node's parts. One marked ? may be null.
enum class Syntax : uint8_t {
  kOpaque,  // a float or another constant that is not modelled; or a value, in a format that is not
  kNone,
  kBool,    // number
  kInt,     // number
  kStr,     // text
  kBytes,   // text
  kFormat,  // pieces, each made text and joined
  kRepr,    // value
  kName,    // text
  kTuple,
  kList,
  kSet,
  kDict,           // (key?, value)...; no key for **value
  kComprehension,  // display of one element, clauses...; a clause is kForClause or a condition.
                   // That of a generator is a tuple
  kForClause,      // target, iterable
  kAttribute,      // text; object
  kSubscript,      // object, index
  kSlice,          // start?, stop?, step?
  kCall,           // callee, arguments...
  kKeyword,        // text; value
  kStar,           // value
  kDoubleStar,     // value
  kUnary,          // number is the operator's spelling; value
  kBinary,         // the same; left, right
  kCompare,        // the same; left, right
  kNot,            // value
  kAnd,            // left, right
  kOr,             // left, right
  kConditional,    // condition, then, otherwise
  kWalrus,         // target, value
  kYield,          // value
  kYieldFrom,      // value
  kFunction,       // text, code; parameters...
  kParameter,      // text, number is a ParameterKind; default?
  kClass,          // text; body, bases and keywords...
  kDecorated,      // decorator, definition

  kBlock,       // statements...
  kAssign,      // value, targets...
  kAugmented,   // number is the operator's spelling; target, value
  kDelete,      // target
  kReturn,      // value
  kRaise,       // exception?, cause?
  kAssert,      // condition, message?
  kAnnotation,  // value; only one that an older Python may refuse
  kBreak,
  kContinue,
  kGlobal,      // names...
  kNonlocal,    // names...
  kImport,      // text is the module; alias?
  kImportFrom,  // text is the module, number counts the dots; kImport for each name, none for *
  kIf,          // condition, body, otherwise?
  kWhile,       // condition, body, otherwise?
  kFor,         // target, iterable, body, otherwise?
  kTry,         // body, otherwise?, finally?, handlers...
  kHandler,     // text is the name; type?, body
  kWith,        // manager, target?, body
};

enum class ParameterKind : uint8_t { kPlain, kKeywordOnly, kRest, kKeywords };

struct Code;

struct Node {
  Syntax kind = Syntax::kOpaque;
  mutable bool is_decisive = false;  // see decisive.h
  uint32_t line = 0;
  std::string_view text;
  std::span<const Node*> parts;
  union {
    uint64_t number = 0;
    Code* code;
  };

  const Node& operator[](size_t index) const { return *parts[index]; }
};

// A function's body, which is parsed when it is first wanted, by whichever thread that is.
struct Code {
  std::string_view text;
  uint32_t line = 0;
  Arena* arena = nullptr;  // that holds its definition
  bool is_async = false;
  std::atomic<const Node*> body = nullptr;
  bool is_generator = false;  // set with the body
};

// These throw Error on bad syntax. Nodes point into the text, which must outlive them.
const Node& parse_module(std::string_view text, Arena& arena, const Limits& limits);
const Node& parse_body(Code& code, const Limits& limits);
// How often the name stands in code, outside strings and comments.
size_t count_name(std::string_view text, std::string_view name);
// Parses the bodies of functions too, as Python 3.`minor` would, and keeps nothing.
void check_syntax(std::string_view text, int minor, const Limits& limits);

}  // namespace hostfit::python
