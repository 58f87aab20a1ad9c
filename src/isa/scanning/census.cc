#include "isa/scanning/census.h"

#include <set>

#include <mutex>
#include "base/parallel.h"
#include "base/progress.h"
#include "base/search.h"
#include "isa/scanning/descent.h"

namespace hostfit::isa {
namespace {

bool is_exclusive_load(uint32_t word) {
  return (word & 0x3fc00000) == 0x08400000 && ((word & 0x00200000) == 0 || word >> 31 != 0);
}

// LDADD, SWP and the like; and CAS.
bool is_lse(uint32_t word) {
  return ((word & 0x3f200c00) == 0x38200000 && (word & 0xf000) <= 0x8000) ||
         (word & 0x3fa07c00) == 0x08a07c00;
}

class Counter {
 public:
  // Looking up each callee would touch pages all over a large file.
  enum class Callees { kListed, kIgnored };

  Counter(const CodeImage& image, Census& census, Callees callees = Callees::kListed)
      : image_(image), census_(census), callees_(callees), descent_(image) {}

  void count_function(Range bounds, bool is_described) {
    uses_sse_ = uses_avx_ = uses_lse_ = uses_exclusives_ = has_jump_table_ = false;
    const auto visit = [&](uint64_t address, const Instruction& instruction) { note(address, instruction); };
    needed_.reset();
    descent_.begin(bounds);
    bounds_ = bounds;
    census_.undecodable += descent_.follow(bounds.start, visit);
    // The cases of a switch are reached through a table. A gap that decodes cleanly is taken for them.
    if (has_jump_table_ && is_described) {
      for (const Range gap : descent_.gaps()) {
        if (sweep(gap, [](uint64_t, const Instruction&) {})) sweep(gap, visit);
      }
    }
    for (const size_t feature : needed_.any() ? members(needed_) : std::vector<size_t>())
      ++census_.users[feature];
    census_.avx_functions += uses_avx_ ? 1 : 0;
    census_.lse_functions += uses_lse_ && !uses_exclusives_ ? 1 : 0;
    census_.sse_functions += uses_sse_ && !uses_avx_ ? 1 : 0;
  }

 private:
  void note(uint64_t address, const Instruction& instruction) {
    const Form& form = *instruction.form;
    census_.decoded_bytes += form.length;
    census_.tests_cpu |= form.tests_cpu;
    uses_sse_ |= form.vectors == VectorEncoding::kSse;
    uses_avx_ |= form.vectors == VectorEncoding::kAvx;
    if (image_.family() == Family::kAarch64) note_atomics(address);
    has_jump_table_ |= form.flow == Flow::kJump && !form.has_target;
    if (callees_ == Callees::kListed && form.has_target && !bounds_.holds(instruction.target)) {
      // Most calls go where a recent one went.
      uint64_t& recent = recent_[(instruction.target >> 4) % recent_.size()];
      if (std::exchange(recent, instruction.target) != instruction.target) census_.called.push_back(recent);
      if (form.flow != Flow::kNext && !image_.function_around(instruction.target))
        undescribed.insert(instruction.target);
    }
    if (!form.has_needs) return;
    needed_ |= form.needs;
    if ((form.needs & ~seen_).none()) return;
    seen_ |= form.needs;
    for (const size_t feature : members(form.needs)) census_.first_use.try_emplace(feature, address);
  }

  void note_atomics(uint64_t address) {
    const uint32_t word = ByteReader(image_.code_at(address), "code").u32(0);
    uses_exclusives_ |= is_exclusive_load(word);
    uses_lse_ |= is_lse(word);
  }

  template <typename Visit>
  bool sweep(Range range, const Visit& visit) {
    Decoder& decoder = Decoder::of(image_.family());
    std::string_view code = image_.code_at(range.start).substr(0, range.size());
    for (Instruction instruction; !code.empty(); code.remove_prefix(instruction.form->length)) {
      if (!decoder.decode(code, range.end - code.size(), instruction)) return false;
      visit(range.end - code.size(), instruction);
    }
    return true;
  }

 public:
  // Code that is called, and that .eh_frame does not describe.
  std::set<uint64_t> undescribed;

 private:
  const CodeImage& image_;
  Census& census_;
  Callees callees_;
  Descent descent_;
  Range bounds_;
  FeatureSet seen_;
  FeatureSet needed_;  // by the function
  std::array<uint64_t, 1024> recent_{};
  bool uses_sse_ = false;
  bool uses_avx_ = false;
  bool uses_lse_ = false;
  bool uses_exclusives_ = false;
  bool has_jump_table_ = false;
};

// A run of one file's functions.
struct Share {
  size_t image;
  size_t first;
  size_t end;
  Census census;
  std::set<uint64_t> undescribed;
};

void add_share(Census& whole, const Census& part) {
  whole.first_use.insert(part.first_use.begin(), part.first_use.end());
  whole.tests_cpu |= part.tests_cpu;
  for (const auto& [feature, count] : part.users) whole.users[feature] += count;
  whole.sse_functions += part.sse_functions;
  whole.avx_functions += part.avx_functions;
  whole.lse_functions += part.lse_functions;
  whole.called.insert(whole.called.end(), part.called.begin(), part.called.end());
  whole.decoded_bytes += part.decoded_bytes;
  whole.undecodable += part.undecodable;
}

// Hand-written assembly often has no .eh_frame. It is found from the file's tables, and from calls.
void count_undescribed(const CodeImage& image, std::set<uint64_t> starts, Census& census) {
  starts.insert({image.init_function(), image.entry_point()});
  for (uint64_t at = image.init_array().start; at < image.init_array().end; at += 8) {
    const auto relocation = image.relocation_at(at);
    starts.insert(relocation ? relocation->addend : image.word_at(at).value_or(0));
  }
  for (const Export& each : image.file().facts->exports.all()) {
    census.tests_cpu |= each.kind == Export::Kind::kIndirect;
    if (const DynamicSymbol symbol = image.symbol(each.index); symbol.is_function)
      starts.insert(symbol.address);
  }
  for (const Relocation& relocation : image.symbolic_relocations())
    census.tests_cpu |= relocation.kind == Relocation::Kind::kIndirect;

  Counter counter(image, census);
  counter.undescribed = std::move(starts);
  std::set<uint64_t> done = {0};
  // A stretch may be entered at many places, so the work needs a bound of its own.
  const uint64_t most_bytes = census.decoded_bytes + 2 * image.bytes().size();
  while (!counter.undescribed.empty() && census.decoded_bytes < most_bytes) {
    const uint64_t start = counter.undescribed.extract(std::prev(counter.undescribed.end())).value();
    if (image.function_around(start) || done.contains(start)) continue;
    Range bounds = function_bounds(image, start);
    if (const auto next = done.upper_bound(start); next != done.end())
      bounds.end = std::min(bounds.end, *next);
    done.insert(start);
    counter.count_function(bounds, false);
  }
}

struct CensusMemo {
  std::mutex lock;
  std::map<FactsPointer, Census> known;
  std::map<FactsPointer, Census> samples;
  std::map<FactsPointer, bool> has_test;
};

std::vector<Census> count_images(const std::vector<const CodeImage*>& images, Session& session) {
  constexpr size_t kFunctionsInShare = 512;
  std::vector<Share> shares;
  for (size_t image = 0; image < images.size(); ++image) {
    const size_t count = images[image]->function_count();
    for (size_t first = 0; first < count; first += kFunctionsInShare)
      shares.push_back({image, first, std::min(count, first + kFunctionsInShare)});
  }
  const Progress progress(session, "decoding", shares.size());
  parallel_for(session, shares.size(), [&](size_t index) {
    progress.advance(1);
    Share& share = shares[index];
    const CodeImage& image = *images[share.image];
    Counter counter(image, share.census);
    for (size_t each = share.first; each < share.end; ++each)
      counter.count_function(image.function(each), true);
    share.undescribed = std::move(counter.undescribed);
  });

  std::vector<Census> censuses(images.size());
  parallel_for(session, images.size(), [&](size_t index) {
    Census& census = censuses[index];
    std::set<uint64_t> undescribed;
    for (Share& share : std::ranges::equal_range(shares, index, {}, &Share::image)) {
      add_share(census, share.census);
      undescribed.merge(share.undescribed);
    }
    count_undescribed(*images[index], std::move(undescribed), census);
    census.tests_cpu |= imports_cpu_test(*images[index]->file().facts);
    census.code_bytes = std::max(images[index]->code_size(), census.decoded_bytes);
    std::ranges::sort(census.called);
  });
  return censuses;
}

// Only the functions that hold CPUID's two bytes are decoded.
bool shows_cpu_test(const CodeImage& image) {
  constexpr size_t kMostTries = 512;
  if (imports_cpu_test(*image.file().facts)) return true;
  if (image.family() != Family::kX86) return false;
  const uint64_t start = image.function_start(0);
  const std::string_view code = image.code_at(start);
  Census census;
  Counter counter(image, census, Counter::Callees::kIgnored);
  for (size_t at = 0, tries = 0; !census.tests_cpu && tries < kMostTries; ++tries, ++at) {
    at = find_bytes(code, "\x0f\xa2", at);
    if (at == std::string_view::npos) break;
    const auto function = image.function_around(start + at);
    if (!function) continue;
    counter.count_function(*function, false);
    at = function->end - start - 1;
  }
  return census.tests_cpu;
}

// Positive when more of the bytes look like AVX's moves and zeroing than like SSE's.
int avx_lead_in(std::string_view code) {
  const auto is_common = [](uint8_t opcode) {
    return (opcode & 0xfe) == 0x10 || (opcode & 0xfe) == 0x28 || opcode == 0x6f || opcode == 0xef ||
           opcode == 0x57 || opcode == 0x77;
  };
  int lead = 0;
  if (code.size() < 3) return lead;
  for (size_t at = 0; (at = code.find('\xc5', at)) < code.size() - 2; ++at)
    lead += (code[at + 1] & 0x78) == 0x78 && is_common(code[at + 2]) ? 1 : 0;
  for (size_t at = 0; (at = code.find('\x0f', at)) < code.size() - 2; ++at)
    lead -= is_common(code[at + 1]) ? 1 : 0;
  return lead;
}

}  // namespace

std::vector<const Census*> take_census(const std::vector<const CodeImage*>& images, Session& session) {
  auto& memo = memo_of<CensusMemo>(session);
  const std::scoped_lock lock(memo.lock);
  std::vector<const CodeImage*> uncounted = images;
  std::erase_if(uncounted, [&](const CodeImage* image) { return memo.known.contains(image->file().facts); });
  std::vector<Census> counted = count_images(uncounted, session);
  for (size_t index = 0; index < uncounted.size(); ++index)
    memo.known[uncounted[index]->file().facts] = std::move(counted[index]);
  std::vector<const Census*> censuses;
  censuses.reserve(images.size());
  for (const CodeImage* image : images) censuses.push_back(&memo.known.at(image->file().facts));
  return censuses;
}

std::vector<const Census*> sample_census(const std::vector<const CodeImage*>& images,
                                         const FeatureSet& enough, Session& session) {
  constexpr uint64_t kLargestWhole = 256 << 10, kSampleBytes = 1024;
  constexpr size_t kSamples = 256;
  auto& memo = memo_of<CensusMemo>(session);
  const auto sample_of = [&](const CodeImage& image) -> const Census& {
    const std::scoped_lock lock(memo.lock);
    const auto [entry, is_new] = memo.samples.try_emplace(image.file().facts);
    Census& census = entry->second;
    Counter counter(image, census, Counter::Callees::kIgnored);
    for (size_t taken = 0; is_new && taken < kSamples; ++taken) {
      const Range function = image.function(taken * image.function_count() / kSamples);
      counter.count_function({function.start, function.start + std::min(function.size(), kSampleBytes)},
                             false);
    }
    if (is_new) {
      census.undecodable = 0;
      census.code_bytes = image.code_size();
      census.tests_cpu = census.is_sample = true;
    }
    return census;
  };
  // Then all of its code would tell no more than the sample.
  const auto has_test = [&](const CodeImage& image) {
    const std::scoped_lock lock(memo.lock);
    const auto [entry, is_new] = memo.has_test.try_emplace(image.file().facts);
    if (is_new) entry->second = shows_cpu_test(image);
    return entry->second;
  };
  std::vector<const Census*> censuses;
  std::vector<const CodeImage*> whole;
  for (const CodeImage* image : images) {
    const bool is_large = image->code_size() > kLargestWhole && image->function_count() >= kSamples;
    const Census* sample = is_large ? &sample_of(*image) : nullptr;
    const auto is_enough = [&](const auto& use) { return enough[use.first]; };
    const bool will_do =
        sample != nullptr && (std::ranges::all_of(sample->first_use, is_enough) || has_test(*image));
    censuses.push_back(will_do ? sample : nullptr);
    if (censuses.back() == nullptr) whole.push_back(image);
  }
  const auto counted = take_census(whole, session);
  auto next = counted.begin();
  for (const Census*& census : censuses) census = census != nullptr ? census : *next++;
  return censuses;
}

FeatureSet features_of_function(const CodeImage& image, uint64_t address) {
  Census census;
  Counter(image, census, Counter::Callees::kIgnored).count_function(function_bounds(image, address), false);
  FeatureSet used;
  for (const auto& [feature, place] : census.first_use) used.set(feature);
  return used;
}

bool imports_cpu_test(const ObjectFacts& facts) {
  return std::ranges::any_of(facts.references, [](const Reference& reference) {
    if (reference.defined_here) return false;
    const std::string name = lower_case(reference.name);
    if (name.starts_with("__sched_") || name.starts_with("sched_")) return false;
    return has_text(name, "cpu") || has_text(name, "auxval") || has_text(name, "hwcap") ||
           has_text(name, "simd") || has_text(name, "sigsetjmp");
  });
}

bool looks_like_inline_atomics(const CodeImage& image) {
  // Each of the outline atomics goes on with the older instructions.
  constexpr size_t kMostBytes = 1 << 20, kOutlineBytes = 32;
  if (image.family() != Family::kAarch64 || image.function_count() == 0) return false;
  const uint64_t start = image.function_start(0);
  const std::string_view bytes = image.code_at(start).substr(
      0, std::min<uint64_t>(kMostBytes, image.function(image.function_count() - 1).end - start));
  const ByteReader code(bytes, "code");
  for (size_t at = 0; at + kOutlineBytes < bytes.size(); at += 4) {
    bool is_inline = is_lse(code.u32(at));
    for (size_t next = 4; is_inline && next < kOutlineBytes; next += 4)
      is_inline = !is_exclusive_load(code.u32(at + next));
    if (is_inline) return true;
  }
  return false;
}

bool looks_like_avx_at_init(const CodeImage& image) {
  constexpr uint64_t kReach = 4096;
  const Strings& modules = image.file().facts->python_modules;
  const auto init = modules.empty() || image.family() != Family::kX86
                        ? std::nullopt
                        : image.find_export("PyInit_" + modules.front());
  if (!init) return false;
  const uint64_t start = init->address >= kReach && !image.code_at(init->address - kReach).empty()
                             ? init->address - kReach
                             : init->address;
  return avx_lead_in(image.code_at(start).substr(0, 2 * kReach)) > 1;
}

bool looks_like_avx_throughout(const CodeImage& image) {
  constexpr size_t kPlaces = 32, kSampleBytes = 3072;
  constexpr int kVotesToStop = 3;
  if (image.family() != Family::kX86) return false;
  const size_t count = image.function_count(), places = std::min(kPlaces, count);
  int votes = 0;
  for (size_t taken = 0; taken < places && votes > -kVotesToStop; ++taken) {
    // Far apart from the first on, since the functions of one source file lie together.
    const size_t place = places < kPlaces ? taken : taken * 13 % kPlaces;
    const std::string_view code = image.code_at(image.function_start(place * count / places));
    votes += std::clamp(avx_lead_in(code.substr(0, kSampleBytes)), -1, 1);
  }
  return votes > 0;
}

}  // namespace hostfit::isa
