#include "packaging/yaml_document.h"

#include <yaml.h>

#include "base/error.h"

namespace hostfit {
namespace {

constexpr size_t kDeepestYaml = 32;
constexpr size_t kMostYamlNodes = 2'000'000;

std::string_view yaml_text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class YamlEvent {
 public:
  explicit YamlEvent(yaml_parser_t& parser) {
    if (yaml_parser_parse(&parser, &event_) == 0) {
      fail("line {}: this is not YAML: {}", parser.problem_mark.line + 1,
           parser.problem != nullptr ? parser.problem : "out of memory");
    }
  }
  YamlEvent(const YamlEvent&) = delete;
  ~YamlEvent() { yaml_event_delete(&event_); }

  const yaml_event_t* operator->() const { return &event_; }

 private:
  yaml_event_t event_{};
};

class YamlReader {
 public:
  explicit YamlReader(std::string_view text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlReader(const YamlReader&) = delete;
  ~YamlReader() { yaml_parser_delete(&parser_); }

  Yaml read() {
    const YamlEvent stream(parser_);
    const YamlEvent document(parser_);
    return document->type == YAML_DOCUMENT_START_EVENT ? next_node(0).value_or(Yaml()) : Yaml();
  }

 private:
  // Nothing at the end of a list or map.
  std::optional<Yaml> next_node(size_t depth) {
    const YamlEvent event(parser_);
    Yaml node{.line = event->start_mark.line + 1};
    std::string_view anchor;
    switch (event->type) {
      case YAML_ALIAS_EVENT: return alias(yaml_text(event->data.alias.anchor), node.line, depth);
      case YAML_SCALAR_EVENT: {
        const auto& scalar = event->data.scalar;
        node.scalar.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
        const bool is_null = scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                             (node.scalar.empty() || node.scalar == "~" || node.scalar == "null");
        if (node.scalar.find('\0') != std::string::npos) fail("line {}: a text holds a NUL", node.line);
        if (is_null) node.scalar.clear();
        node.kind = is_null ? Yaml::Kind::kNull : Yaml::Kind::kText;
        anchor = yaml_text(scalar.anchor);
        break;
      }
      case YAML_SEQUENCE_START_EVENT:
        node.kind = Yaml::Kind::kList;
        anchor = yaml_text(event->data.sequence_start.anchor);
        break;
      case YAML_MAPPING_START_EVENT:
        node.kind = Yaml::Kind::kMap;
        anchor = yaml_text(event->data.mapping_start.anchor);
        break;
      default: return std::nullopt;
    }
    spend(node, depth);
    if (node.kind == Yaml::Kind::kList || node.kind == Yaml::Kind::kMap) read_children(node, depth + 1);
    if (!anchor.empty()) anchors_[std::string(anchor)] = copy_of(node, depth);
    return node;
  }

  void read_children(Yaml& parent, size_t depth) {
    std::vector<Yaml> merged;
    while (auto child = next_node(depth)) {
      if (parent.kind == Yaml::Kind::kList) {
        parent.children.push_back(std::move(*child));
        continue;
      }
      Yaml value = next_node(depth).value_or(Yaml());
      if (child->text() != "<<") {
        parent.keys.push_back(child->text());
        parent.children.push_back(std::move(value));
      } else {
        merged = value.kind == Yaml::Kind::kList ? std::move(value.children) : std::vector{std::move(value)};
      }
    }
    // A lookup takes the last of equal keys, so what is merged goes in front.
    std::ranges::reverse(merged);
    Yaml all;
    const auto take = [&](Yaml& map) {
      all.keys.insert(all.keys.end(), map.names().begin(), map.names().end());
      std::ranges::move(map.children, std::back_inserter(all.children));
    };
    if (merged.empty()) return;
    std::ranges::for_each(merged, take);
    take(parent);
    parent.keys = std::move(all.keys);
    parent.children = std::move(all.children);
  }

  Yaml alias(std::string_view name, size_t line, size_t depth) {
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) fail("line {}: an alias has no anchor before it", line);
    return copy_of(found->second, depth);
  }

  Yaml copy_of(const Yaml& node, size_t depth) {
    spend_on_all(node, depth);
    return node;
  }

  void spend_on_all(const Yaml& node, size_t depth) {
    spend(node, depth);
    for (const Yaml& child : node.children) spend_on_all(child, depth + 1);
  }

  void spend(const Yaml& node, size_t depth) {
    if (depth > kDeepestYaml) fail("line {}: the YAML is nested over {} deep", node.line, kDeepestYaml);
    bytes_ += node.scalar.size();
    for (const std::string& key : node.keys) bytes_ += key.size();
    if (++nodes_ > kMostYamlNodes || bytes_ > kLargestYaml) {
      fail("with its aliases, the YAML has over {} nodes or {} MiB of text", kMostYamlNodes,
           kLargestYaml >> 20);
    }
  }

  yaml_parser_t parser_{};
  StringMap<Yaml> anchors_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

const Yaml* expect_yaml(const Yaml& node, Yaml::Kind kind, std::string_view name) {
  if (node.kind != kind && !node.is_null()) fail("line {}: {} is expected", node.line, name);
  return &node;
}

}  // namespace

const std::string& Yaml::text() const { return expect_yaml(*this, Kind::kText, "a text")->scalar; }

const std::vector<Yaml>& Yaml::list() const { return expect_yaml(*this, Kind::kList, "a list")->children; }

const Strings& Yaml::names() const { return expect_yaml(*this, Kind::kMap, "a map")->keys; }

Strings Yaml::texts() const {
  Strings all;
  for (const Yaml& item : list()) all.push_back(item.text());
  return all;
}

const Yaml& Yaml::operator[](std::string_view key) const {
  static const Yaml absent;
  for (size_t index = names().size(); index-- > 0;) {
    if (keys[index] == key) return children[index];
  }
  return absent;
}

Yaml parse_yaml(std::string_view text) {
  if (text.size() > kLargestYaml) fail("the YAML is larger than {} MiB", kLargestYaml >> 20);
  return YamlReader(text).read();
}

}  // namespace hostfit
