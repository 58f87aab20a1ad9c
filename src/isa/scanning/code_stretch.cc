#include "isa/scanning/code_stretch.h"

#include "isa/scanning/feature_finder.h"

namespace hostfit::isa {
namespace {

using CellKind = CodeStretch::Cell::Kind;

bool is_arm(InstructionSet set) { return set == InstructionSet::kArm || set == InstructionSet::kThumb; }

bool is_arm_padding(const ByteReader& bytes, InstructionSet set) {
  if (set == InstructionSet::kThumb) return contains(std::array{0, 0xbf00, 0x46c0, 0xd4d4}, bytes.u16(0));
  return contains(std::array<uint32_t, 4>{0, 0xe320f000, 0xe1a00000, 0xd4d4d4d4}, bytes.u32(0));
}

// A push of the return address.
bool is_arm_prologue(const ByteReader& bytes, InstructionSet set) {
  if (set == InstructionSet::kArm) return (bytes.u32(0) & 0xffffc000) == 0xe92d4000;
  return (bytes.u16(0) & 0xff00) == 0xb500 || (bytes.u32(0) & 0xe000ffff) == 0x4000e92d;
}

}  // namespace

CodeStretch::CodeStretch(const CodeMap& map, CodeSection section)
    : map_(map), section_(section), cells_((section.bytes.size() + 1) / 2), work_left_(8 * cells_.size()) {}

std::string_view CodeStretch::bytes_at(uint64_t address) const {
  return range().holds(address) ? section_.bytes.substr(address - section_.address) : std::string_view();
}

bool CodeStretch::is_unseen(uint64_t address, uint64_t size) {
  if (bytes_at(address).size() < size) return false;
  for (uint64_t done = 0; done < size; done += 2) {
    if (cell_at(address + done).kind != CellKind::kUnseen) return false;
  }
  return true;
}

bool CodeStretch::is_described(uint64_t address) const {
  const auto after = std::ranges::upper_bound(map_.described, address, {}, &Range::start);
  return after != map_.described.begin() && after[-1].holds(address);
}

std::vector<CodeStart> CodeStretch::follow() {
  while (!open_.empty()) {
    std::optional<CodeStart> start = open_.top();
    open_.pop();
    if (start->kind == CodeStart::Kind::kAfterEnd) start = start_after_end(start->at);
    if (start && read_run(*start)) accept_run(start->at.set);
  }
  return std::exchange(outside_, {});
}

// What follows a return or a jump: a case of a switch, a handler of exceptions, or the next function.
std::optional<CodeStart> CodeStretch::start_after_end(CodeAddress at) {
  for (; bytes_at(at.address).size() >= 4 && work_left_ > 0; --work_left_) {
    const ByteReader bytes(bytes_at(at.address), "code");
    if (cell_at(at.address).kind == CellKind::kData) {
      at.address += 2;
    } else if (cell_at(at.address).kind != CellKind::kUnseen) {
      break;
    } else if (!is_arm(at.set)) {
      // A POWER function may hold data, but only a switch's table, or what follows a zero word.
      return is_described(at.address) ? std::optional(CodeStart{at}) : std::nullopt;
    } else if (is_arm_padding(bytes, at.set)) {
      at.address += at.set == InstructionSet::kThumb ? 2 : 4;
    } else {
      for (const InstructionSet set : {InstructionSet::kArm, InstructionSet::kThumb}) {
        if (is_arm_prologue(bytes, set)) return CodeStart{{at.address, set}, CodeStart::Kind::kGuess};
      }
      break;
    }
  }
  return std::nullopt;
}

// Reads up to a call, a jump, or code that is known. False when the run is empty, or a guess that failed.
bool CodeStretch::read_run(const CodeStart& start) {
  const InstructionSet set = start.at.set;
  const bool is_guess = start.kind == CodeStart::Kind::kGuess && !is_described(start.at.address);
  FeatureFinder& finder = FeatureFinder::of(set);
  run_.clear();
  unsigned conditional_left = 0;
  for (uint64_t address = start.at.address; range().holds(address) && work_left_ > 0; --work_left_) {
    const Cell& cell = cell_at(address);
    if (cell.kind == CellKind::kInstruction && cell.is_thumb == (set == InstructionSet::kThumb)) break;
    auto control = read_control_flow(bytes_at(address), {address, set});
    if (!control || !is_unseen(address, control->length)) return !is_guess && !run_.empty();
    // No condition is known at the start of a function, or after a call.
    if (is_guess && run_.empty() && set == InstructionSet::kArm && control->is_conditional) return false;
    const FeatureSet* needs = finder.needs_of(bytes_at(address), *control);
    if (is_guess && needs == nullptr) return false;

    const bool is_in_it_block = conditional_left != 0;
    control->is_conditional |= is_in_it_block;
    conditional_left = is_in_it_block ? conditional_left - 1 : control->conditional_after;
    run_.push_back({address, *control, needs, is_in_it_block});
    address += control->length;
    const bool leaves = control->flow != Flow::kNext && !control->is_conditional;
    if (leaves || control->table == JumpTable::kBranches || (needs == nullptr && is_arm(set))) break;
  }
  return !run_.empty();
}

void CodeStretch::accept_run(InstructionSet set) {
  using enum CodeStart::Kind;
  for (const Step& step : run_) {
    cell_at(step.address) =
        Cell{CellKind::kInstruction, set == InstructionSet::kThumb, step.is_in_it_block,
             step.needs == nullptr, step.needs == nullptr ? uint8_t{0} : index_of(*step.needs)};
    for (uint64_t done = 2; done < step.control.length; done += 2)
      cell_at(step.address + done) = Cell{.kind = CellKind::kInside, .is_undecoded = step.needs == nullptr};
    if (step.control.target) lead_to(*step.control.target, kCertain);
  }
  for (const Step& step : run_) {
    if (step.control.literal) mark_data(*step.control.literal, step.control.literal_size);
  }
  const Step& last = run_.back();
  if (last.control.table != JumpTable::kNone) add_cases(last, set);
  // Only now, since a switch's table is pointed to as well.
  for (const Step& step : run_) {
    if (step.control.literal && is_unseen(*step.control.literal, 4)) mark_data(*step.control.literal, 4);
  }
  if (is_arm(set)) add_pointers();
  const bool may_go_on =
      last.control.flow == Flow::kNext || last.control.flow == Flow::kCall || last.control.is_conditional;
  lead_to({last.address + last.control.length, set}, may_go_on ? kGuess : kAfterEnd);
}

// The functions whose addresses the run computes.
void CodeStretch::add_pointers() {
  std::array<std::optional<uint32_t>, 16> loaded;
  for (const Step& step : run_) {
    const ControlFlow& control = step.control;
    if (control.loads_register && control.literal) {
      const ByteReader literal(bytes_at(*control.literal), "a constant");
      if (literal.holds(0, 4)) loaded.at(*control.loads_register) = literal.u32(0);
    }
    if (!control.adds_pc_to) continue;
    if (const auto distance = std::exchange(loaded.at(*control.adds_pc_to), std::nullopt)) {
      const uint32_t pointer = step.address + uint64_t{2} * control.length + *distance;
      if (map_.has_code_only_sections) lead_to(arm_code_at(pointer), CodeStart::Kind::kGuess);
    }
  }
}

// No table says how long it is. It ends where its first case begins, or a constant does, or the index's
// bound.
void CodeStretch::add_cases(const Step& jump, InstructionSet set) {
  const uint64_t table = jump.address + jump.control.length;
  if (jump.control.table == JumpTable::kDistances) return add_distance_cases(table, set);
  if (jump.control.table == JumpTable::kBranches) {
    // The PC is a word ahead, which leaves room for the default case.
    for (uint64_t at = table + 4; is_unseen(at, 4) && work_left_ > 0; at += 4, --work_left_) {
      if (ByteReader(bytes_at(at), "a table").u32(0) >> 24 != 0xea) break;
      lead_to({at, set}, CodeStart::Kind::kCertain);
    }
    if (!jump.control.is_conditional) add_cases_up_to_pool(table + 4);
    return;
  }
  const unsigned size = jump.control.table == JumpTable::kBytes ? 1 : 2;
  // GCC writes `cmp`, `bhi`, `tbb`, and may put other code right after the table.
  const bool has_guard = run_.size() >= 3 && run_.end()[-2].control.target;
  const auto last_case = has_guard ? run_.end()[-3].control.compares_with : std::nullopt;
  uint64_t at = table;
  for (uint64_t end = last_case ? table + size * (*last_case + uint64_t{1}) : kAllBits;
       at < end && is_unseen(at, size); at += size) {
    const ByteReader entry(bytes_at(at), "a table");
    const uint64_t target = table + uint64_t{2} * (size == 1 ? entry.u8(0) : entry.u16(0));
    if (target <= at) break;
    end = std::min(end, target);
    lead_to({target, set}, CodeStart::Kind::kGuess);
  }
  mark_data(table, at - table);
}

// GCC 14 keeps the table elsewhere. The cases follow one another up to the constants that hold its address.
void CodeStretch::add_cases_up_to_pool(uint64_t first) {
  constexpr uint64_t kReachOfLoad = 4096;
  std::vector<CodeAddress> starts = {{first, InstructionSet::kArm}};
  for (uint64_t at = first; at - first < kReachOfLoad && bytes_at(at).size() >= 4 && work_left_ > 0;
       at += 4, --work_left_) {
    if (cell_at(at).kind == CellKind::kData) {
      for (const CodeAddress start : starts) {
        if (start.address != at) lead_to(start, CodeStart::Kind::kGuess);
      }
      return;
    }
    const auto control = read_control_flow(bytes_at(at), {at, InstructionSet::kArm});
    if (control && control->flow != Flow::kNext && !control->is_conditional)
      starts.push_back({at + 4, InstructionSet::kArm});
  }
}

void CodeStretch::add_distance_cases(uint64_t after_jump, InstructionSet set) {
  constexpr int32_t kFarthest = 1 << 20;
  const uint64_t table = round_up(after_jump, 4);
  uint64_t at = table;
  for (uint64_t end = kAllBits; at < end && is_unseen(at, 4); at += 4) {
    const auto distance = static_cast<int32_t>(ByteReader(bytes_at(at), "a table").u32(0));
    const bool is_aligned = set == InstructionSet::kThumb ? distance % 2 != 0 : distance % 4 == 0;
    const uint64_t target = (table + distance) & ~uint64_t{1};
    if (!is_aligned || distance > kFarthest || distance < -kFarthest || !range().holds(target)) break;
    if (distance >= 0 && target <= at) break;
    if (distance > 0) end = std::min(end, target);
    lead_to({target, set}, CodeStart::Kind::kGuess);
  }
  mark_data(table, at - table);
}

// It also overrules what an earlier guess took for code.
void CodeStretch::mark_data(uint64_t address, uint64_t size) {
  for (uint64_t done = 0; done < size && range().holds(address + done); done += 2)
    cell_at(address + done) = Cell{CellKind::kData};
}

void CodeStretch::lead_to(CodeAddress at, CodeStart::Kind kind) {
  if (!range().holds(at.address)) {
    if (kind != CodeStart::Kind::kAfterEnd) outside_.push_back({at, kind});
  } else if (cell_at(at.address).kind <= CellKind::kData) {
    open_.push({at, kind});
  }
}

uint8_t CodeStretch::index_of(const FeatureSet& needs) {
  // The features of an architecture make only a few dozen combinations.
  const auto found = std::ranges::find(feature_sets_, needs);
  if (found != feature_sets_.end()) return found - feature_sets_.begin();
  feature_sets_.push_back(needs);
  return feature_sets_.size() - 1;
}

}  // namespace hostfit::isa
