#include "imports/compiled/entry_walk.h"

#include "base/error.h"
#include "imports/compiled/early_walk.h"

namespace hostfit {
namespace {

constexpr uint64_t kEntryBudget = 300'000;

}  // namespace

EntryWalk::EntryWalk(const Deployment& deployment, const LoadResult& load,
                     std::set<std::string, std::less<>> watched)
    : watched_(std::move(watched)) {
  const auto setting = cpu_walk_setting(deployment);
  if (!setting || load.added.empty()) return;
  // A file of the target's own is followed too, where it lies on the way to a fault.
  isa::CodeLoads::Source source = code_source(deployment);
  source.is_followed = [&](const std::string& path) {
    const auto leads_there = [&](const Fault& fault) { return contains(fault.chain, path); };
    return path == load.added.front().path || deployment.is_under_test(path) ||
           std::ranges::any_of(load.faults, leads_there);
  };
  const isa::CodeLoad* code = code_.emplace(setting->walk.processor.family).add_load(load, false, 0, source);
  if (code == nullptr) return;
  walker_.emplace(setting->walk.processor, setting->walk.is_set);
  walker_->watch_calls([this](const isa::OutsideCall& call) { note(call); });
  isa::StartupDriver driver(*walker_);
  const std::vector<isa::Module*> modules = driver.map(*code);
  root_ = &driver.module_of(code->root());
  for (isa::Module* module : modules) follow([&] { return driver.run_constructors(*module, kEntryBudget); });
}

void EntryWalk::follow(const std::function<isa::Outcome()>& enter) {
  if (root_ == nullptr) return;
  skipped_before_ = walker_->counts().skipped_calls;
  try {
    const isa::Outcome outcome = enter();
    if (outcome.fails || outcome.kind == isa::Outcome::Kind::kExits) root_ = nullptr;
  } catch (const Error&) {
    root_ = nullptr;
  }
}

void EntryWalk::note(const isa::OutsideCall& call) {
  using enum Call::Certainty;
  constexpr size_t kMostCalls = 4096;
  if (!watched_.contains(call.function) || calls_.size() >= kMostCalls) return;
  const bool is_proved = !call.is_guessed && walker_->counts().skipped_calls == skipped_before_;
  Call& seen = calls_.emplace_back(
      Call{std::string(call.function), call.stub != nullptr ? call.stub->file().path : ""});
  if (call.is_certain) seen.certainty = is_proved ? kProved : kLikely;
  // Now, since the function is then taken to write there.
  seen.text = walker_->memory().string_at(call.first_argument).value_or("");
  for (size_t index = 0; call.first_argument.is_known() && index < seen.record.size(); ++index)
    seen.record.at(index) = walker_->memory().peek(call.first_argument.bits + 8 * index);
}

void EntryWalk::run(isa::Value function) {
  follow([&] { return walker_->enter(isa::EntryKind::kPlain, function, {}, kEntryBudget); });
}

void EntryWalk::run_main() {
  if (root_ != nullptr) run(isa::Value::of(root_->base + root_->image->entry_point()));
}

void EntryWalk::run_export(std::string_view name) {
  follow([&] {
    const auto found = root_->image->find_export(name);
    return found ? walker_->enter(isa::EntryKind::kPlain, isa::Value::of(root_->base + found->address), {},
                                  kEntryBudget)
                 : isa::Outcome();
  });
}

}  // namespace hostfit
