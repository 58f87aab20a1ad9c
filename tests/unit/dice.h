#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace hostfit::test {

// The same choices for a seed everywhere: the standard fixes the engine's numbers, though not its
// distributions' or std::shuffle's. Roll once in an expression, unless its order of evaluation is fixed.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  bool flip() { return one_in(2); }
  // Of any width, with the narrow ones as likely as the wide.
  template <typename Number = uint64_t>
  Number number() {
    const size_t shift = below(64);
    return static_cast<Number>(engine_() >> shift);
  }
  std::string bytes(size_t longest) {
    std::string text(below(longest + 1), '\0');
    for (char& byte : text) byte = static_cast<char>(engine_());
    return text;
  }

  template <typename Items>
  auto pick(const Items& items) {
    return std::data(items)[below(std::size(items))];
  }
  std::string word(std::initializer_list<const char*> choices) { return pick(choices); }
  // From none to `most` results of `make`.
  template <typename Make>
  auto some(size_t most, const Make& make) {
    std::vector<decltype(make())> items(below(most + 1));
    for (auto& item : items) item = make();
    return items;
  }
  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace hostfit::test
