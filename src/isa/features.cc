#include "isa/features.h"

#include <fmt/format.h>

#include "base/bytes.h"
#include "base/data.h"

namespace hostfit::isa {
namespace {

template <typename Predicate>
FeatureSet features_where(const Predicate& wanted) {
  FeatureSet set;
  for (size_t index = 0; index < features().size(); ++index) set[index] = wanted(features()[index]);
  return set;
}

// Fills in the bits of `value` that features report in `place`, such as "7.ebx".
Value with_reported_bits(const Processor& processor, std::string_view place, Value value) {
  for (size_t index = 0; index < features().size(); ++index) {
    if (!has_text(features()[index].reported, place)) continue;
    for (const std::string_view bit : words(features()[index].reported)) {
      if (bit.substr(0, bit.rfind('.')) != place) continue;
      const uint64_t mask = uint64_t{1} << parse_number(bit.substr(place.size() + 1)).value();
      value.known |= mask;
      if (processor.has[index]) value.bits |= mask;
    }
  }
  return value;
}

bool has_named(const Processor& processor, std::string_view name) {
  return (processor.has & features_where([&](const Feature& each) { return each.name == name; })).any();
}

std::optional<Family> any_family_of(std::string_view architecture) {
  const auto walked = family_of(architecture);
  return walked ? walked : scanned_family_of(architecture);
}

}  // namespace

std::optional<Family> family_of(std::string_view architecture) {
  if (architecture == "x86_64") return Family::kX86;
  if (architecture == "aarch64") return Family::kAarch64;
  return std::nullopt;
}

std::optional<Family> scanned_family_of(std::string_view architecture) {
  if (architecture == "armv7l") return Family::kArm32;
  if (architecture == "ppc64le") return Family::kPower;
  if (architecture == "s390x") return Family::kS390;
  return std::nullopt;
}

const std::vector<Feature>& features() {
  static const std::vector<Feature> all = [] {
    std::vector<Feature> rows;
    for (const Table::Row& row : Table(data_file("cpu-features.tsv"))) {
      rows.push_back({row["name"], row["title"], any_family_of(row["architecture"]).value(), row["level"],
                      row["reported"], row["decoder"], row["note"] == "optional", row["note"] == "silent",
                      row["attributes"]});
    }
    return rows;
  }();
  return all;
}

std::vector<size_t> members(const FeatureSet& set) {
  std::vector<size_t> indexes;
  for (size_t index = 0; index < features().size(); ++index) {
    if (set[index]) indexes.push_back(index);
  }
  return indexes;
}

FeatureSet all_features(Family family) {
  return features_where([&](const Feature& feature) { return feature.family == family; });
}

FeatureSet features_of(const Cpu& cpu) {
  return features_where([&](const Feature& feature) {
    if (feature.family != any_family_of(cpu.architecture)) return false;
    return cpu.features.contains(feature.name) ||
           (feature.family == Family::kArm32 && cpu.features.contains(feature.reported));
  });
}

FeatureSet declared_features(const std::function<std::optional<unsigned>(unsigned)>& value_of) {
  return features_where([&](const Feature& feature) {
    return std::ranges::any_of(words(feature.attributes), [&](std::string_view setting) {
      const auto [tag, values] = cut(setting, "=");
      const auto value = value_of(parse_number(tag).value());
      return value && contains(split(values, ","), std::to_string(*value));
    });
  });
}

FeatureSet x86_level_features(int level) {
  const std::string name = x86_level_name(level);
  return features_where([&](const Feature& feature) {
    return feature.family == Family::kX86 && !feature.level.empty() && feature.level <= name;
  });
}

Strings titles(const FeatureSet& set) {
  Strings names;
  for (const size_t index : members(set)) names.emplace_back(features()[index].title);
  return names;
}

std::string level_of(Family family, const FeatureSet& set) {
  // In the order of the enumeration.
  constexpr std::array kFirstLevels = {"x86-64", "ARMv8.0", "ARMv6", "ppc64le", "s390x"};
  std::string_view level = kFirstLevels.at(static_cast<size_t>(family));
  for (const size_t index : members(set)) level = std::max(level, features()[index].level);
  return std::string(level);
}

std::string describe_level(Family family, const FeatureSet& set) {
  Strings parts = titles(
      set & features_where([](const Feature& feature) { return feature.optional || feature.level.empty(); }));
  parts.insert(parts.begin(), level_of(family, set));
  return join(parts, " + ");
}

std::vector<const Cpu*> oldest_cpus(Family family, const FeatureSet& set) {
  std::vector<const Cpu*> oldest;
  for (const std::string_view vendor : {"Intel", "AMD", "Arm"}) {
    const auto found = std::ranges::find_if(known_cpus(), [&](const Cpu& cpu) {
      return cpu.vendor == vendor && any_family_of(cpu.architecture) == family &&
             (set & ~features_of(cpu)).none();
    });
    if (found != known_cpus().end()) oldest.push_back(&*found);
  }
  return oldest;
}

std::array<Value, 4> Processor::cpuid(Value leaf, Value subleaf) const {
  constexpr uint32_t kLastLeaf = 13;
  constexpr uint32_t kExtendedLeaves = 0x80000000;
  // FPU, CX8, CMOV, MMX, FXSR, SSE and SSE2; and long mode. Every x86-64 CPU has them.
  constexpr uint64_t kBaselineBits = 0x07808101;
  constexpr uint64_t kLongModeBit = uint64_t{1} << 29;

  std::array<Value, 4> result;
  result.fill(truncate(kTainted, 4));
  auto& [eax, ebx, ecx, edx] = result;
  if (!leaf.is_known()) return result;
  std::string place =
      leaf.bits < kExtendedLeaves ? std::to_string(leaf.bits) : fmt::format("{:#x}", leaf.bits);
  if (leaf.bits == 7 || leaf.bits == 13) {
    if (!subleaf.is_known()) return result;
    if (subleaf.bits != 0) place += fmt::format("/{}", subleaf.bits);
  }

  if (place == "0") {
    eax = Value::of(kLastLeaf);
    if (vendor == "Intel" || vendor == "AMD") {
      const ByteReader name(vendor == "AMD" ? "AuthenticAMD" : "GenuineIntel", "the vendor's name");
      ebx = Value::of(name.u32(0));
      edx = Value::of(name.u32(4));
      ecx = Value::of(name.u32(8));
    }
  }
  if (place == "1") edx = bit_or(edx, Value::of(kBaselineBits));
  if (place == "7") eax = Value::of(1);
  if (place == "0x80000000") eax = Value::of(kExtendedLeaves + 8);
  if (place == "0x80000001") edx = bit_or(edx, Value::of(kLongModeBit));
  constexpr std::array kRegisters = {".eax", ".ebx", ".ecx", ".edx"};
  for (size_t index = 0; index < result.size(); ++index)
    result[index] = with_reported_bits(*this, place + kRegisters[index], result[index]);
  return result;
}

[[gnu::noinline]] Value Processor::enabled_state() const {
  constexpr uint64_t kSse = 0x3, kAvx = 0x4, kAvx512 = 0xe0, kAmx = 0x60000;
  const uint64_t bits = kSse | (has_named(*this, "avx") ? kAvx : 0) |
                        (has_named(*this, "avx512f") ? kAvx512 : 0) |
                        (has_named(*this, "amx_tile") ? kAmx : 0);
  return truncate({bits, kSse | kAvx | kAvx512 | kAmx, true}, 4);
}

Value Processor::auxiliary(std::string_view word) const {
  if (family != Family::kAarch64) return kTainted;
  constexpr uint64_t kFpAndSimd = 0x3;
  return with_reported_bits(*this, word, word == "hwcap" ? Value{kFpAndSimd, kFpAndSimd, true} : kTainted);
}

}  // namespace hostfit::isa
