#include "isa/scanning/scan.h"

#include "base/parallel.h"
#include "isa/scanning/code_stretch.h"
#include "isa/scanning/feature_finder.h"
#include "isa/scanning/listing.h"

namespace hostfit::isa {
namespace {

// One file, cut into stretches that threads can work on apart.
class FileScan {
  using Cell = CodeStretch::Cell;

 public:
  explicit FileScan(const CodeMap& map) : map_(map) {
    cut_into_stretches();
    for (const auto* starts : {&map.functions, &map.start_up}) {
      for (const CodeAddress& at : *starts) add({at});
    }
    for (const CodeAddress& at : map.pointers) add({at, CodeStart::Kind::kGuess});
  }

  std::vector<CodeStretch>& stretches() { return stretches_; }

  void add(const CodeStart& start) {
    if (CodeStretch* stretch = stretch_at(start.at.address)) stretch->add(start);
  }

  Scan finish() {
    for (const CodeStretch& stretch : stretches_) count(stretch);
    for (const CodeAddress& entry : map_.start_up) run_straight(entry);
    return std::move(scan_);
  }

 private:
  // Only at the start of a function, so that its constants and tables stay with it.
  void cut_into_stretches() {
    constexpr uint64_t kLeastStretch = 128 << 10;
    std::vector<uint64_t> cuts;
    cuts.reserve(map_.functions.size());
    for (const CodeAddress& function : map_.functions) cuts.push_back(function.address);
    std::ranges::sort(cuts);
    for (CodeSection rest : map_.sections) {
      while (!rest.bytes.empty()) {
        const auto next = std::ranges::lower_bound(cuts, rest.address + kLeastStretch);
        const size_t size = next != cuts.end() && *next > rest.address && rest.range().holds(*next)
                                ? *next - rest.address
                                : rest.bytes.size();
        stretches_.emplace_back(map_, CodeSection{rest.address, rest.bytes.substr(0, size)});
        rest = {rest.address + size, rest.bytes.substr(size)};
      }
    }
  }

  CodeStretch* stretch_at(uint64_t address) {
    const auto after = std::ranges::upper_bound(stretches_, address, {},
                                                [](const CodeStretch& each) { return each.range().start; });
    return after != stretches_.begin() && after[-1].range().holds(address) ? &after[-1] : nullptr;
  }

  Excerpt excerpt_at(const CodeStretch& stretch, size_t index) const {
    const std::vector<Cell>& cells = stretch.cells();
    const bool is_thumb = cells[index].is_thumb;
    const auto is_alike = [&](size_t each) {
      return each < cells.size() && cells[each].kind == Cell::Kind::kInstruction &&
             cells[each].is_thumb == is_thumb;
    };
    size_t first = index;
    // Without its IT, a conditional instruction would be shown as a plain one.
    for (size_t taken = 0; first > 0 && (taken < kLinesBefore || cells[first].is_in_it_block); ++taken) {
      size_t previous = first - 1;
      while (previous > 0 && cells[previous].kind == Cell::Kind::kInside) --previous;
      if (!is_alike(previous)) break;
      first = previous;
    }
    size_t end = index;
    for (size_t taken = 0; taken <= kLinesAfter && is_alike(end); ++taken) {
      for (++end; end < cells.size() && cells[end].kind == Cell::Kind::kInside;) ++end;
    }
    const InstructionSet set = is_thumb                        ? InstructionSet::kThumb
                               : map_.family == Family::kPower ? InstructionSet::kPower
                               : map_.family == Family::kS390  ? InstructionSet::kS390
                                                               : InstructionSet::kArm;
    const uint64_t base = stretch.range().start;
    return {{base + 2 * index, set}, {base + 2 * first, base + 2 * end}};
  }

  void count(const CodeStretch& stretch) {
    constexpr size_t kCellsInBlock = 512;
    const std::vector<Cell>& cells = stretch.cells();
    scan_.code_bytes += stretch.range().size();
    for (size_t block = 0; block < cells.size(); block += kCellsInBlock) {
      const uint64_t decoded_before = scan_.decoded_bytes;
      FeatureSet seen;
      for (size_t index = block; index < std::min(block + kCellsInBlock, cells.size()); ++index) {
        const Cell& cell = cells[index];
        if (cell.kind < Cell::Kind::kInside) continue;
        scan_.decoded_bytes += cell.is_undecoded ? 0 : 2;
        scan_.undecodable += cell.is_undecoded && cell.kind == Cell::Kind::kInstruction ? 1 : 0;
        const FeatureSet fresh = stretch.feature_sets()[cell.needs] & ~seen;
        if (fresh.none()) continue;
        seen |= fresh;
        for (const size_t feature : members(fresh)) {
          Scan::Use& use = scan_.uses[feature];
          if (use.blocks++ == 0) use.first = excerpt_at(stretch, index);
        }
      }
      scan_.blocks += scan_.decoded_bytes != decoded_before ? 1 : 0;
    }
  }

  // Follows jumps, calls and returns, up to the first that depends on a value.
  void run_straight(CodeAddress at) {
    constexpr size_t kMostSteps = 256;
    std::vector<CodeAddress> returns;
    for (size_t steps = 0; steps < kMostSteps; ++steps) {
      const CodeStretch* stretch = stretch_at(at.address);
      const auto control = read_control_flow(map_.code_at(at.address), at);
      if (stretch == nullptr || !control) return;
      const size_t index = (at.address - stretch->range().start) / 2;
      const Cell& cell = stretch->cells()[index];
      if (cell.kind != Cell::Kind::kInstruction) return;
      const bool is_conditional = control->is_conditional || cell.is_in_it_block;
      // Thumb's cbz must be understood whichever way it goes.
      if (!is_conditional || control->flow != Flow::kNext) {
        for (const size_t feature : members(stretch->feature_sets()[cell.needs] & ~executed_)) {
          executed_.set(feature);
          scan_.executed.emplace_back(feature, excerpt_at(*stretch, index));
        }
      }
      at.address += control->length;
      if (control->flow == Flow::kNext) continue;
      if (is_conditional) return;
      if (control->flow == Flow::kCall) returns.push_back(at);
      if (control->target) {
        at = *control->target;
      } else if (control->flow == Flow::kReturn && !returns.empty()) {
        at = returns.back();
        returns.pop_back();
      } else {
        return;
      }
    }
  }

  const CodeMap& map_;
  std::vector<CodeStretch> stretches_;
  FeatureSet executed_;
  Scan scan_;
};

}  // namespace

bool Scan::is_used_throughout(size_t feature) const {
  constexpr size_t kEnoughToTell = 16;
  const auto use = uses.find(feature);
  return use != uses.end() && use->second.blocks >= kEnoughToTell && 4 * use->second.blocks >= blocks;
}

std::vector<Scan> scan_code(const std::vector<const CodeMap*>& maps, const Session& session) {
  std::vector<FileScan> files;
  files.reserve(maps.size());
  for (const CodeMap* map : maps) files.emplace_back(*map);
  // A call into another stretch is followed in the next round. Real files need a dozen.
  constexpr size_t kMostRounds = 256;
  for (size_t round = 0; round < kMostRounds; ++round) {
    std::vector<std::pair<FileScan*, CodeStretch*>> work;
    for (FileScan& file : files) {
      for (CodeStretch& stretch : file.stretches()) {
        if (stretch.has_work()) work.emplace_back(&file, &stretch);
      }
    }
    if (work.empty()) break;
    std::vector<std::vector<CodeStart>> found(work.size());
    parallel_for(session, work.size(), [&](size_t index) { found[index] = work[index].second->follow(); });
    for (size_t index = 0; index < work.size(); ++index) {
      for (const CodeStart& start : found[index]) work[index].first->add(start);
    }
  }
  std::vector<Scan> scans(files.size());
  parallel_for(session, files.size(), [&](size_t index) { scans[index] = files[index].finish(); });
  return scans;
}

}  // namespace hostfit::isa
