// Reads a policy. A gate that ignores a typo passes what it should stop, so every key and value is checked.
#include <filesystem>

#include "base/bytes.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "gpu_facts/gpu.h"
#include "model/cpu.h"
#include "model/rule.h"
#include "packaging/toml_library.h"
#include "policy/policy.h"

namespace hostfit {
namespace {

constexpr std::string_view kPolicyFormat = "1";

// One table of the file. It remembers which keys were asked for, so that the others can be refused.
class Keys {
 public:
  Keys(const toml::node& node, const std::string& path) : path_(path), table_(node.as_table()) {
    if (table_ == nullptr) refuse(node, "a table is expected here");
  }

  [[noreturn]] void refuse(const toml::node& node, std::string_view why) const {
    fail("{}:{}: {}", path_, node.source().begin.line, why);
  }

  const toml::node* find(const std::string& key) {
    known_.push_back(key);
    return table_->get(key);
  }

  std::string text(const std::string& key) {
    const toml::node* node = find(key);
    return node ? text_of(*node, key) : "";
  }

  bool is_true(const std::string& key) {
    const toml::node* node = find(key);
    if (node != nullptr && !node->is_boolean()) refuse(*node, key + " must be true or false");
    return node != nullptr && node->as_boolean()->get();
  }

  std::string version(const std::string& key) {
    std::string value = text(key);
    if (table_->contains(key) && !is_dotted_number(value))
      refuse(*table_->get(key), key + " must be a version, such as \"2.28\"");
    return value;
  }

  std::string choice(const std::string& key, const Strings& choices) {
    const std::string value = lower_case(text(key));
    const auto found =
        std::ranges::find(choices, value, [](const std::string& each) { return lower_case(each); });
    if (found != choices.end()) return *found;
    if (table_->contains(key))
      refuse(*table_->get(key),
             fmt::format("{} must be {}", key, list_in_words(choices, choices.size(), "or")));
    return "";
  }

  // A lone value counts as a list of one.
  std::vector<const toml::node*> items(const std::string& key) {
    const toml::node* node = find(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> all;
    for (const toml::node& item : *node->as_array()) all.push_back(&item);
    return all;
  }

  Strings texts(const std::string& key) {
    Strings all;
    for (const toml::node* item : items(key)) all.push_back(text_of(*item, key));
    return all;
  }

  // Gives the error of a lookup, such as a CPU's, the line of its key.
  template <typename Lookup>
  void verify(const std::string& key, const Lookup& lookup) const {
    try {
      if (table_->contains(key)) lookup();
    } catch (const Error& error) {
      refuse(*table_->get(key), error.what());
    }
  }

  Strings names() const {
    Strings all;
    for (const auto& [key, value] : *table_) all.emplace_back(key.str());
    return all;
  }

  void refuse_others() const {
    for (const std::string& key : names()) {
      if (contains(known_, key)) continue;
      const auto meant = closest_spelling(lower_case(key), known_);
      refuse(*table_->get(key),
             fmt::format("unknown key '{}'; {}", key,
                         meant ? "did you mean " + *meant + "?" : "the keys here are " + join(known_, ", ")));
    }
  }

 private:
  std::string text_of(const toml::node& node, const std::string& key) const {
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    // 2.30 would be read as 2.3.
    if (!node.is_string())
      refuse(node, key + (node.is_floating_point() ? " must be in quotes" : " must be a string"));
    return node.as_string()->get();
  }

  const std::string& path_;
  const toml::table* table_;
  Strings known_;
};

class PolicyReader {
 public:
  explicit PolicyReader(const std::string& path) : policy_{.path = path} {}

  Policy read(const toml::node& top) {
    Keys keys(top, policy_.path);
    const std::string format = keys.version("format");
    keys.verify("format", [&] {
      if (format != kPolicyFormat)
        fail("this hostfit reads policies of format {}; a later format needs a later hostfit", kPolicyFormat);
    });
    for (const toml::node* target : keys.items("targets")) policy_.targets.push_back(read_target(*target));
    policy_.imports = keys.texts("imports");
    policy_.run = keys.text("run");
    keys.verify("run", [&] {
      if (!policy_.run.empty() && !policy_.imports.empty()) fail("give run or imports, not both");
    });
    for (const std::string& path : keys.texts("dependencies"))
      policy_.dependencies.push_back(beside_policy(path));
    for (const std::string& path : keys.texts("package-notes"))
      policy_.package_notes.push_back(beside_policy(path));
    policy_.excluded = keys.texts("exclude");
    policy_.gpus = keys.texts("gpus");
    keys.verify("gpus", [&] { std::ranges::for_each(policy_.gpus, check_gpu_name); });
    if (keys.find("allowed-libraries")) policy_.allowed_libraries = keys.texts("allowed-libraries");
    policy_.baseline = beside_policy(keys.text("baseline"));
    policy_.unknown_blocks = keys.choice("unknown", {"block", "allow"}) != "allow";
    if (const toml::node* node = keys.find("ceilings")) read_ceilings(*node);
    if (const toml::node* node = keys.find("severity")) read_severities(*node);
    for (const toml::node* waiver : keys.items("waivers")) policy_.waivers.push_back(read_waiver(*waiver));
    if (const toml::node* node = keys.find("host")) policy_.host = read_host(*node);
    keys.refuse_others();
    return std::move(policy_);
  }

 private:
  std::string beside_policy(const std::string& path) const {
    return path.empty() || path.starts_with('/') ? path : join_path(parent_path(policy_.path), path);
  }

  std::string target_name(const std::string& name) const {
    std::error_code ignored;
    return name != "host" && std::filesystem::exists(beside_policy(name), ignored) ? beside_policy(name)
                                                                                   : name;
  }

  PolicyTarget read_target(const toml::node& node) const {
    if (node.is_string()) return {target_name(node.as_string()->get())};
    Keys keys(node, policy_.path);
    PolicyTarget target{target_name(keys.text("name")),
                        {.python = keys.text("python"),
                         .environment = keys.texts("env"),
                         .cpu = keys.text("cpu"),
                         .gpus = keys.texts("gpu"),
                         .driver = keys.version("driver"),
                         .user = keys.text("user"),
                         .is_read_only = keys.is_true("read-only"),
                         .with = keys.texts("with")}};
    const std::string size = lower_case(keys.text("page-size"));
    keys.verify("page-size", [&] {
      target.overrides.page_size =
          parse_number(trim(size, "k")).value_or(0) * (size.ends_with('k') ? 1024 : 1);
      if (!std::has_single_bit(*target.overrides.page_size))
        fail("page-size must be a power of two, such as 65536 or \"64K\"");
    });
    keys.verify("cpu", [&] {
      return target.overrides.cpu == "host" || !find_cpu(target.overrides.cpu).name.empty();
    });
    keys.verify("gpu", [&] { std::ranges::for_each(target.overrides.gpus, check_gpu_name); });
    keys.refuse_others();
    if (target.name.empty()) keys.refuse(node, "a target needs a name");
    return target;
  }

  void read_ceilings(const toml::node& node) {
    Keys keys(node, policy_.path);
    for (const char* name : {"GLIBC", "GLIBCXX", "CXXABI", "driver"})
      policy_.ceilings[name] = keys.version(lower_case(name));
    Strings levels = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
    for (int minor = 0; minor <= 9; ++minor) levels.push_back(fmt::format("ARMv8.{}", minor));
    const Strings named = keys.texts("cpu");
    for (const std::string& level : named) {
      const auto found = std::ranges::find(levels, lower_case(level),
                                           [](const std::string& each) { return lower_case(each); });
      keys.verify("cpu", [&] {
        if (found == levels.end())
          fail("cpu must be a level from x86-64 to x86-64-v4, or from ARMv8.0 to ARMv8.9");
      });
      policy_.ceilings[found->starts_with("x86") ? "CPU x86_64" : "CPU aarch64"] = *found;
    }
    std::erase_if(policy_.ceilings, [](const auto& ceiling) { return ceiling.second.empty(); });
    keys.refuse_others();
  }

  void read_severities(const toml::node& node) {
    Keys keys(node, policy_.path);
    for (const std::string& rule : keys.names()) {
      keys.verify(rule, [&] { find_rule(rule); });
      const std::string level = keys.choice(rule, {"error", "warning", "note", "off"});
      auto& severity = policy_.severities[lower_case(rule)];
      if (level != "off")
        severity = level == "error"     ? Severity::kError
                   : level == "warning" ? Severity::kWarning
                                        : Severity::kNote;
    }
  }

  Waiver read_waiver(const toml::node& node) const {
    Keys keys(node, policy_.path);
    Waiver waiver{.rule = lower_case(keys.text("rule")),
                  .match = keys.text("match"),
                  .target = keys.text("target"),
                  .reason = keys.text("reason"),
                  .line = node.source().begin.line,
                  .dependency = keys.text("dependency")};
    if (const toml::node* until = keys.find("until")) {
      if (!until->is_date()) keys.refuse(*until, "until must be a date without quotes, such as 2027-03-31");
      const toml::date day = until->as_date()->get();
      waiver.until = fmt::format("{:04}-{:02}-{:02}", day.year, day.month, day.day);
    }
    keys.refuse_others();
    if (waiver.rule.empty() || trim(waiver.reason).empty())
      keys.refuse(node, "a waiver needs a rule and a reason");
    keys.verify("rule", [&] { find_rule(waiver.rule); });
    return waiver;
  }

  HostRequirements read_host(const toml::node& node) const {
    Keys keys(node, policy_.path);
    HostRequirements host{.distributions = keys.texts("distributions"),
                          .headers = keys.texts("headers"),
                          .libraries = keys.texts("libraries"),
                          .cpu_vendor = keys.text("cpu-vendor"),
                          .allows_conda = keys.choice("conda", {"allow", "forbid"}) != "forbid"};
    for (const HostTool& tool : host_tools()) {
      if (std::string version = keys.version(tool.key); !version.empty())
        host.minimum[tool.key] = std::move(version);
    }
    keys.refuse_others();
    return host;
  }

  Policy policy_;
};

toml::table read_toml_file(const std::string& path) {
  try {
    const std::string text = without_byte_order_mark(Bytes::of_file(path).view());
    // Each dot of a key makes a table, and toml++ recurses through them with no limit.
    constexpr ptrdiff_t kMostDots = 1000;
    for (const std::string_view line : words(text, "\n")) {
      if (std::ranges::count(line, '.') > kMostDots) fail("a line has over {} dots", kMostDots);
    }
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail("{}:{}: {}", path, error.source().begin.line, error.description());
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

}  // namespace

std::string find_policy() {
  namespace fs = std::filesystem;
  std::string up;
  for (fs::path folder = fs::current_path();; folder = folder.parent_path(), up += "../") {
    const bool has_own = fs::exists(folder / "hostfit.toml");
    const bool in_project =
        fs::exists(folder / "pyproject.toml") && read_toml_file(up + "pyproject.toml")["tool"]["hostfit"];
    if (has_own && in_project)
      fail("both {0}hostfit.toml and {0}pyproject.toml hold a policy; keep one, or give --policy", up);
    if (has_own || in_project) return up + (has_own ? "hostfit.toml" : "pyproject.toml");
    // A policy outside the repository is someone else's.
    if (fs::exists(folder / ".git") || folder == folder.parent_path()) return "";
  }
}

Policy read_policy(const std::string& given) {
  const std::string path = given.empty() ? find_policy() : given;
  if (path.empty())
    fail(
        "found no hostfit.toml, and no [tool.hostfit] in a pyproject.toml; `hostfit gate --init WHEEL...` "
        "writes one");
  const toml::table file = read_toml_file(path);
  const toml::node* top = base_name(path) == "pyproject.toml" ? file["tool"]["hostfit"].node() : &file;
  if (top == nullptr) fail("{}: it has no [tool.hostfit]", path);
  return PolicyReader(path).read(*top);
}

}  // namespace hostfit
