// Tells code from data in a stretch of 32-bit ARM, POWER or s390x code.
//
// ARM compilers put constants between functions and inside them, a stripped file does not say which code is
// Thumb, and nearly any four bytes decode as something, often as NEON. So only what control reaches is
// decoded, and what an instruction loads is marked as data. That leaves guesses: that a call returns, that a
// pointer is to a function, that a prologue follows a return. They are tried after all that is certain, from
// the lowest address up, since constants follow their users. A guess stands only if it gets to its next call
// or jump without meeting data or an unknown instruction.
#pragma once

#include <queue>
#include <vector>

#include "isa/scanning/code_map.h"

namespace hostfit::isa {

struct CodeStart {
  // In the order in which they are tried.
  enum class Kind : uint8_t { kCertain, kGuess, kAfterEnd };
  CodeAddress at;
  Kind kind = Kind::kCertain;

  bool operator>(const CodeStart& other) const {
    return std::tie(kind, at.address, at.set) > std::tie(other.kind, other.at.address, other.at.set);
  }
};

class CodeStretch {
 public:
  // What is known of two bytes.
  struct Cell {
    enum class Kind : uint8_t { kUnseen, kData, kInside, kInstruction };
    Kind kind : 2 = Kind::kUnseen;
    bool is_thumb : 1 = false;
    bool is_in_it_block : 1 = false;
    bool is_undecoded : 1 = false;
    uint8_t needs = 0;  // an index into `feature_sets()`
  };

  CodeStretch(const CodeMap& map, CodeSection section);

  Range range() const { return section_.range(); }
  // The address must be in the range.
  void add(const CodeStart& start) { open_.push(start); }
  bool has_work() const { return !open_.empty(); }
  // Follows all that was added. Returns where that leads outside the range.
  std::vector<CodeStart> follow();

  const std::vector<Cell>& cells() const { return cells_; }
  const std::vector<FeatureSet>& feature_sets() const { return feature_sets_; }

 private:
  struct Step {
    uint64_t address;
    ControlFlow control;
    const FeatureSet* needs;
    bool is_in_it_block;
  };

  Cell& cell_at(uint64_t address) { return cells_[(address - section_.address) / 2]; }
  std::string_view bytes_at(uint64_t address) const;
  bool is_unseen(uint64_t address, uint64_t size);
  bool is_described(uint64_t address) const;
  std::optional<CodeStart> start_after_end(CodeAddress at);
  bool read_run(const CodeStart& start);
  void accept_run(InstructionSet set);
  void add_pointers();
  void add_cases(const Step& jump, InstructionSet set);
  void add_cases_up_to_pool(uint64_t first);
  void add_distance_cases(uint64_t after_jump, InstructionSet set);
  void mark_data(uint64_t address, uint64_t size);
  void lead_to(CodeAddress at, CodeStart::Kind kind);
  uint8_t index_of(const FeatureSet& needs);

  const CodeMap& map_;
  CodeSection section_;
  std::vector<Cell> cells_;
  std::vector<FeatureSet> feature_sets_ = {FeatureSet()};
  std::priority_queue<CodeStart, std::vector<CodeStart>, std::greater<>> open_;
  std::vector<CodeStart> outside_;
  std::vector<Step> run_;
  uint64_t work_left_;  // guesses that fail may read the same bytes again and again
};

}  // namespace hostfit::isa
