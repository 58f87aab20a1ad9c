#include "render/graph_svg.h"

#include <fmt/format.h>

#include <map>

#include "base/path.h"
#include "base/text.h"
#include "render/markup.h"

namespace hostfit {
namespace {

constexpr size_t kColumns = 4;
constexpr size_t kMostRows = 12;
constexpr size_t kMostPaths = 3;
constexpr size_t kLongestLabel = 28;
constexpr size_t kBoxWidth = 216;
constexpr size_t kBoxHeight = 28;
constexpr size_t kColumnStep = 230;
constexpr size_t kRowStep = 58;

struct Box {
  std::string name;
  size_t row = 0;
  bool failing = false;
  bool is_absent = false;
  std::optional<size_t> column;
};

// Nodes are keyed by file name, which is all that a finding's chain and the load tree have in common.
class Graph {
 public:
  explicit Graph(const Result& result) {
    size_t paths = 0;
    for (const Finding& finding : result.findings) {
      for (const MissingLibrary& library : finding.libraries) {
        if (finding.rule == "library-missing") absent_.push_back(library.name);
      }
      if (finding.severity < Severity::kWarning && finding.through.size() > 1 && ++paths <= kMostPaths)
        add_failing_path(finding.through, finding.rule == "library-missing");
    }
    add_dependencies(result.tree, paths == 0);
  }

  std::string svg() {
    std::vector<size_t> used(kMostRows);
    std::vector<size_t> left_out(kMostRows);
    size_t rows = 0;
    // What is wrong gets the first places of a crowded row.
    std::vector<Box*> by_weight;
    by_weight.reserve(boxes_.size());
    for (Box& box : boxes_) by_weight.push_back(&box);
    std::ranges::stable_partition(by_weight, [](const Box* box) { return box->failing || box->is_absent; });
    for (Box* const placed : by_weight) {
      Box& box = *placed;
      if (box.row >= kMostRows) continue;
      const bool is_crowded =
          std::ranges::count(boxes_, box.row, &Box::row) > static_cast<std::ptrdiff_t>(kColumns);
      if (used[box.row] < kColumns - (is_crowded ? 1 : 0)) {
        box.column = used[box.row]++;
      } else {
        ++left_out[box.row];
      }
      rows = std::max(rows, box.row + 1);
    }
    if (rows < 2) return "";

    std::string shapes;
    for (const auto& [ends, failing] : edges_)
      shapes += edge_shape(boxes_[ends.first], boxes_[ends.second], failing);
    for (const Box& box : boxes_) shapes += box.column ? box_shape(box) : "";
    for (size_t row = 0; row < rows; ++row) {
      if (left_out[row] != 0)
        shapes += box_shape(
            {.name = fmt::format("and {} more", left_out[row]), .row = row, .column = kColumns - 1});
    }
    return fmt::format(
        "<svg role=\"img\" aria-label=\"Dependency graph\" viewBox=\"-1 -1 {0} {1}\" "
        "width=\"{0}\">\n{2}</svg>\n",
        kColumns * kColumnStep, (rows - 1) * kRowStep + kBoxHeight + 2, shapes);
  }

 private:
  size_t box_for(std::string_view name, size_t row) {
    const auto [entry, is_new] = by_name_.try_emplace(std::string(name), boxes_.size());
    if (is_new) boxes_.push_back({std::string(name), row});
    return entry->second;
  }

  void add_failing_path(const Strings& through, bool ends_in_absence) {
    // The first import and the last steps say the most.
    Strings steps = through;
    if (steps.size() > kMostRows - 2) steps.erase(steps.begin() + 1, steps.end() - (kMostRows - 3));
    std::optional<size_t> previous;
    for (const std::string& step : steps) {
      const size_t box =
          box_for(has_text(step, " ") ? step : base_name(step), previous ? boxes_[*previous].row + 1 : 0);
      boxes_[box].failing = true;
      if (previous) edges_[{*previous, box}] = true;
      previous = box;
    }
    if (previous) boxes_[*previous].is_absent |= ends_in_absence;
  }

  void add_dependencies(const std::vector<LoadNode>& tree, bool of_all) {
    std::vector<std::string_view> parents;
    for (const LoadNode& node : tree) {
      parents.resize(node.depth);
      const std::string_view name = base_name(node.name);
      const auto parent = parents.empty() ? by_name_.end() : by_name_.find(parents.back());
      if (parents.empty() && of_all) box_for(name, 0);
      if (parent != by_name_.end() && (of_all || boxes_[parent->second].failing)) {
        const size_t from = parent->second;
        const size_t to = box_for(name, boxes_[from].row + 1);
        boxes_[to].is_absent |= node.path.empty() && contains(absent_, node.name);
        edges_.try_emplace({from, to}, false);
      }
      parents.push_back(name);
    }
  }

  // Only the failing path may cross rows, since other such lines would pass behind unrelated boxes.
  static std::string edge_shape(const Box& from, const Box& to, bool failing) {
    if (!from.column || !to.column || to.row <= from.row || (!failing && to.row != from.row + 1)) return "";
    const size_t top = from.row * kRowStep + kBoxHeight;
    const size_t bottom = to.row * kRowStep;
    return fmt::format("<path{0} d=\"M{1} {2} C{1} {5} {3} {5} {3} {4}\"/>\n",
                       failing ? " class=\"failing\"" : "", *from.column * kColumnStep + kBoxWidth / 2, top,
                       *to.column * kColumnStep + kBoxWidth / 2, bottom, (top + bottom) / 2);
  }

  static std::string box_shape(const Box& box) {
    const size_t x = box.column.value_or(0) * kColumnStep;
    const size_t y = box.row * kRowStep;
    const std::string label =
        (box.is_absent ? "✗ " : "") +
        (box.name.size() <= kLongestLabel ? box.name : box.name.substr(0, kLongestLabel - 1) + "…");
    return fmt::format(
        "<g class=\"{}\"><title>{}</title><rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"5\"/><text "
        "x=\"{}\" y=\"{}\">{}</text></g>\n",
        box.is_absent ? "absent"
        : box.failing ? "failing"
                      : "",
        as_xml(box.name), x, y, kBoxWidth, kBoxHeight, x + kBoxWidth / 2, y + 18, as_xml(label));
  }

  Strings absent_;
  std::vector<Box> boxes_;
  StringMap<size_t> by_name_;
  std::map<std::pair<size_t, size_t>, bool> edges_;  // whether each is on a failing path
};

}  // namespace

std::string graph_svg(const Result& result) { return Graph(result).svg(); }

}  // namespace hostfit
