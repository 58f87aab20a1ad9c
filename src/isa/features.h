// The CPU features of data/cpu-features.tsv, and how a CPU reports them to a program.
#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <string>
#include <vector>

#include "isa/walking/value.h"
#include "model/cpu.h"

namespace hostfit::isa {

enum class Family : uint8_t { kX86, kAarch64, kArm32, kPower, kS390 };

// Of the architectures whose code is walked: x86-64 and AArch64.
std::optional<Family> family_of(std::string_view architecture);
// Of those whose code is only scanned for features: 32-bit ARM, ppc64le and s390x.
std::optional<Family> scanned_family_of(std::string_view architecture);

struct Feature {
  std::string_view name;
  std::string_view title;
  Family family;
  std::string_view level;
  std::string_view reported;
  std::string_view decoder;
  bool optional;  // its level allows it, and does not include it
  bool silent;    // a CPU without it computes something else, and does not trap
  std::string_view attributes;
};

constexpr size_t kMostFeatures = 128;
// Bits are indexes into `features()`.
using FeatureSet = std::bitset<kMostFeatures>;

const std::vector<Feature>& features();
std::vector<size_t> members(const FeatureSet& set);
FeatureSet all_features(Family family);
FeatureSet features_of(const Cpu& cpu);
// What the values of a file's .ARM.attributes let its code use. `value_of` takes a tag's number.
FeatureSet declared_features(const std::function<std::optional<unsigned>(unsigned)>& value_of);
// All that x86-64-v<level> includes.
FeatureSet x86_level_features(int level);
// "AVX2", "dotprod".
Strings titles(const FeatureSet& set);

// The least level that has these features: "x86-64-v3", "ARMv8.2".
std::string level_of(Family family, const FeatureSet& set);
// With what the level does not include: "x86-64-v2 + AES-NI", "ARMv8.2 + dotprod".
std::string describe_level(Family family, const FeatureSet& set);
// For each of Intel, AMD and Arm, the first of its CPUs in data/cpus.tsv that has all of the features.
std::vector<const Cpu*> oldest_cpus(Family family, const FeatureSet& set);

// The CPU that a walk runs on. What the tables do not say about it, such as its model number, is unknown.
struct Processor {
  Family family = Family::kX86;
  FeatureSet has;
  std::string vendor;

  // EAX, EBX, ECX and EDX.
  std::array<Value, 4> cpuid(Value leaf, Value subleaf) const;
  // XCR0: the registers that the kernel saves.
  Value enabled_state() const;
  // `word` is "hwcap" or "hwcap2".
  Value auxiliary(std::string_view word) const;

  bool operator==(const Processor&) const = default;
};

}  // namespace hostfit::isa
