// Every feature that a file's code uses, wherever it is and whatever guards it.
#pragma once

#include <map>
#include <vector>

#include "base/session.h"
#include "isa/image/code_image.h"

namespace hostfit::isa {

struct Census {
  std::map<size_t, uint64_t> first_use;  // by feature: the lowest address that needs it
  // It has CPUID or the like, an IFUNC, or an import that may answer such a question.
  bool tests_cpu = false;
  std::map<size_t, size_t> users;  // by feature: how many functions need it
  size_t sse_functions = 0;
  size_t avx_functions = 0;
  // On AArch64: those with ARMv8.1 atomics and not the older ones, which a CPU test would choose between.
  size_t lse_functions = 0;
  std::vector<uint64_t> called;  // sorted: what is called directly, or has its address taken

  uint64_t code_bytes = 0;
  uint64_t decoded_bytes = 0;
  size_t undecodable = 0;
  bool is_sample = false;  // of a large file, which is then taken to test the CPU

  // With AVX on, a compiler encodes every vector instruction anew. Libraries linked in make up the rest.
  bool is_avx_throughout() const { return avx_functions > 4 * sse_functions; }
  // Of a file with AVX throughout. The variants that a CPU test chooses among are far fewer.
  bool is_widespread(size_t feature) const {
    return users.contains(feature) && 20 * users.at(feature) > avx_functions;
  }
  bool is_lse_throughout() const { return lse_functions >= 3; }
};

// One for each image, taken once in a session. The work is spread over its threads, and the result does not
// depend on them.
std::vector<const Census*> take_census(const std::vector<const CodeImage*>& images, Session& session);
// The same from some hundred functions of each large file, unless that shows a feature beyond `enough`
// in a file with no CPU test.
std::vector<const Census*> sample_census(const std::vector<const CodeImage*>& images,
                                         const FeatureSet& enough, Session& session);
// What one function needs.
FeatureSet features_of_function(const CodeImage& image, uint64_t address);
// Whether the file imports something that may tell it which CPU it is on.
bool imports_cpu_test(const ObjectFacts& facts);
// A guess at `is_avx_throughout` from the bytes at a few places. It decodes nothing.
bool looks_like_avx_throughout(const CodeImage& image);
// A guess that AArch64 code has ARMv8.1 atomics with no test, from its first megabyte.
bool looks_like_inline_atomics(const CodeImage& image);
// A guess at AVX in the code around a module's init function, which libraries that were linked in may
// outweigh.
bool looks_like_avx_at_init(const CodeImage& image);

}  // namespace hostfit::isa
