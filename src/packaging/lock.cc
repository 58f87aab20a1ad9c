#include "packaging/lock.h"

#include <set>

#include "base/bytes.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto code = text[at] == '%' && at + 2 < text.size()
                          ? parse_number("0x" + std::string(text.substr(at + 1, 2)))
                          : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[at];
    if (code) at += 2;
  }
  return plain;
}

bool is_named_like_requirements(std::string_view path) {
  const std::string name = lower_case(base_name(path));
  return name.ends_with(".txt") || name.ends_with(".in") ||
         (name.starts_with("requirements") && name.ends_with(".lock"));
}

}  // namespace

std::vector<const LockedPackage*> Lock::packages_for(MarkerValues values) const {
  values["extra"] = values["extras"] = values["dependency_groups"] = "";
  std::vector<const LockedPackage*> chosen;
  std::multimap<std::string_view, const LockedPackage*> by_name;
  std::vector<std::pair<const LockedPackage*, std::string>> pending;
  for (const LockedPackage& package : packages) {
    by_name.emplace(package.name, &package);
    if (is_graph ? package.is_project : marker_holds(package.marker, values))
      pending.emplace_back(&package, "");
  }
  std::set<std::pair<const LockedPackage*, std::string>> seen;
  while (!pending.empty()) {
    const auto [package, extra] = pending.back();
    pending.pop_back();
    if (!seen.emplace(package, extra).second) continue;
    if (extra.empty() && !package->is_project) chosen.push_back(package);
    const auto edges = package->dependencies.find(extra);
    if (edges == package->dependencies.end()) continue;
    for (const LockedPackage::Edge& edge : edges->second) {
      if (!marker_holds(edge.marker, values)) continue;
      const auto [first, last] = by_name.equal_range(edge.name);
      const auto found = std::find_if(first, last, [&](const auto& each) {
        return edge.version.empty() || each.second->version == edge.version;
      });
      if (found == last) fail("{} depends on {}, which is not locked", package->name, edge.name);
      pending.emplace_back(found->second, "");
      for (const std::string& wanted : edge.extras) pending.emplace_back(found->second, wanted);
    }
  }
  std::ranges::sort(chosen, {}, &LockedPackage::name);
  return chosen;
}

std::optional<Lock> read_lock(const std::string& path, const Bytes& bytes, bool is_nameless) {
  constexpr size_t kLargest = size_t{64} << 20;

  if (bytes.size() > kLargest || bytes.view().starts_with("PK") || bytes.view().starts_with("\177ELF"))
    return std::nullopt;
  const std::string text = without_byte_order_mark(bytes.view());
  if (text.find('\0') != std::string::npos || has_text(lower_case(text), "@explicit")) return std::nullopt;
  if (has_text(text, "[[package") || has_text(text, "lock-version"))
    return parse_lock(text, std::string(parent_path(path)));
  if (is_nameless ? text.empty() || !is_utf8(text) : !is_named_like_requirements(path)) return std::nullopt;
  return parse_requirements(text, path);
}

LockedWheel wheel_at(std::string_view place, const std::string& folder) {
  const bool is_url = has_text(place, "://");
  const auto [address, fragment] = is_url ? cut(place, "#") : std::pair(place, std::string_view());
  LockedWheel wheel{.sha256 = lower_case(cut(cut(fragment, "sha256=").second, "&").first)};
  if (address.starts_with("http://") || address.starts_with("https://")) {
    wheel.url = address;
  } else if (address.starts_with("file://")) {
    wheel.path = without_percent_escapes(cut(address, "://").second);
  } else if (!is_url) {
    wheel.path = place.starts_with('/') ? std::string(place) : join_path(folder, place);
  }
  wheel.name = wheel.url.empty() ? std::string(base_name(wheel.path))
                                 : without_percent_escapes(base_name(cut(address, "?").first));
  const auto is_plain = [](char c) { return in_word(c) || has_text("-.+!", {&c, 1}); };
  const auto is_space = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  if (!wheel.name.ends_with(".whl") || !in_word(wheel.name[0]) ||
      !std::ranges::all_of(wheel.name, is_plain) || std::ranges::any_of(wheel.url, is_space))
    fail("{} does not name a wheel that can be fetched", without_passwords(place));
  return wheel;
}

std::string without_passwords(std::string_view text) {
  std::string clean;
  for (size_t at = 0; (at = text.find("://")) != std::string_view::npos;) {
    clean += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    text.remove_prefix(text.substr(0, text.find_first_of("/ \t\n")).rfind('@') + 1);
  }
  return clean += text;
}

}  // namespace hostfit
