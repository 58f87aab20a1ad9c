// What is modelled in C++. The rest of the standard library's model is Python, under data/stdlib.
#pragma once

#include <span>
#include <string_view>

#include "python/evaluation/evaluator.h"

namespace hostfit::python {

// builtins.cc
std::span<const Native> builtin_functions();
bool is_built_in_type(const Value& value);
Value iterator_over(Evaluator& evaluator, const Value& iterable);

// host.cc: the module `_host`, through which the models reach the Machine.
void define_host_module(Evaluator& evaluator, Dict& attributes);
Value fspath(Evaluator& evaluator, const Value& value);
// dlopen's flags.
OpenMode mode_of(const Value& flags);

// process.cc: more of `_host`.
std::span<const Native> process_functions();

// patterns.cc: (pattern, flags, text, start, anchors). Gives None; or the start and end of each group (-1 if
// it is unused), and the numbers of the named groups.
Value search_pattern(Evaluator& evaluator, Arguments& arguments);

// container_methods.cc
bool has_method(Type type, std::string_view name);
Value call_method(Evaluator& evaluator, const Value& self, std::string_view name, Arguments& arguments);

// text_methods.cc
const Native* text_method(std::string_view name);  // it takes the string as its first argument
Value percent_format(Evaluator& evaluator, std::string_view pattern, const Value& values);

}  // namespace hostfit::python
