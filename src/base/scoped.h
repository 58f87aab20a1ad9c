#pragma once

#include <utility>

namespace hostfit {

// Gives a variable a value until the end of the scope.
template <typename Item>
class Scoped {
 public:
  Scoped(Item& variable, std::type_identity_t<Item> value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  ~Scoped() { variable_ = std::move(old_); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

 private:
  Item& variable_;
  Item old_;
};

}  // namespace hostfit
