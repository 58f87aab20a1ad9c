#include "patching/plan.h"

#include "base/error.h"
#include "patching/cures.h"
#include "remedy/problems.h"

namespace hostfit::patching {
namespace {

constexpr int kMostRounds = 12;
constexpr size_t kMostCuresTried = 24;

class Search {
 public:
  Search(builder::Recipe recipe, const Judge& judge)
      : judge_(judge), draft_(std::move(recipe)), now_(judged(draft_)) {}

  DockerfilePlan run() {
    for (int round = 0; round < kMostRounds && !problems_in(now_.results).empty(); ++round) {
      if (!try_own_cures() && !try_general_steps() && !try_other_bases()) break;
    }
    for (size_t number = draft_.cures().size(); draft_.cures().size() > 1 && number-- > 0;) {
      Draft fewer = draft_.without(number);
      if (auto tried = trial(fewer); tried && worse_targets(now_.results, tried->results).empty())
        keep(std::move(fewer), std::move(*tried));
    }
    add_libraries_of_builder();
    Assessments left = now_.results;
    std::vector<PlannedStep> advice =
        plan_steps(left, {}, [](const PlannedChanges&) { return std::nullopt; });
    for (Assessment& result : now_.results) {
      for (Diagnostic& each : result.diagnostics) {
        if (each.source.file == now_.image.build->recipe.path)
          each.source.line = draft_.original_line(each.source.line);
      }
    }
    const auto is_unseen = [&](const Cure& cure) {
      return std::ranges::find_first_of(cure.packages, now_.image.build->last().unseen_packages) !=
             cure.packages.end();
    };
    const bool is_supposed = std::ranges::any_of(draft_.cures(), is_unseen);
    return {std::move(draft_), std::move(now_.results), std::move(advice), is_supposed};
  }

 private:
  Scene scene() const { return {now_.image, draft_, now_.results.front().target.python}; }

  Judged judged(const Draft& draft) const {
    Judged all = judge_(draft.recipe());
    // A line that is added above must not make another problem of one that stays.
    for (Assessment& result : all.results) {
      for (Diagnostic& each : result.diagnostics) {
        if (each.rule == "build-undecided")
          each.about = {std::to_string(draft.original_line(each.source.line))};
        if (const auto project = project_of_command(each)) each.fixes.emplace_back(*project);
      }
    }
    return all;
  }

  std::optional<Judged> trial(const Draft& draft) const {
    try {
      return judged(draft);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void keep(Draft draft, Judged judged) {
    draft_ = std::move(draft);
    now_ = std::move(judged);
  }

  // What is not followed hides a failure, and does not end it.
  // Packages that cannot be fetched are the exception, and their step says so.
  bool hides_more(const Judged& tried, const Cure& cure) const {
    const auto gaps = [&](const Judged& each) {
      return std::ranges::count_if(each.image.build->last().remarks, [&](const builder::Remark& remark) {
        return remark.kind <= builder::Remark::Kind::kPackages &&
               (remark.kind != builder::Remark::Kind::kOpened || cure.packages.empty());
      });
    };
    if (now_.image.build->failure)
      return tried.image.build->failure &&
             tried.image.build->failure->source.line <= now_.image.build->failure->source.line;
    return tried.image.build->failure || gaps(tried) > gaps(now_);
  }

  // The first that ends all failures, or else the first that ends this one and leaves the fewest.
  // Another base changes too much to be taken for less than the end of all.
  bool try_cures_for(const Problem& problem, Cures cures, bool must_end_all = false) {
    std::erase_if(cures, [](const Cure& each) { return each.edits.empty(); });
    cures.resize(std::min(cures.size(), kMostCuresTried));
    std::optional<std::pair<Draft, Judged>> best;
    for (const Cure& cure : cures) {
      Draft draft = draft_.with(cure);
      std::optional<Judged> tried = trial(draft);
      const bool is_stopped = now_.image.build->failure.has_value();
      if (!tried || hides_more(*tried, cure) || (!is_stopped && has_problem(tried->results, problem.key())))
        continue;
      const size_t left = problems_in(tried->results).size();
      const auto is_old = [&](const Problem& each) { return ended_.contains(each.key()); };
      const bool is_other_base = cure.kind == FixStep::Kind::kTarget;
      const auto is_like_it = [&](const Problem& each) {
        return is_other_base && each.diagnostic->rule == problem.diagnostic->rule;
      };
      if (std::ranges::any_of(problems_in(tried->results), is_old) || (must_end_all && left != 0) ||
          std::ranges::any_of(problems_in(tried->results), is_like_it))
        continue;
      if (!best || left < problems_in(best->second.results).size())
        best.emplace(std::move(draft), std::move(*tried));
      if (left == 0) break;
    }
    if (!best) return false;
    if (!now_.image.build->failure) ended_.insert(problem.key());
    keep(std::move(best->first), std::move(best->second));
    return true;
  }

  bool try_own_cures() {
    const Assessments present = now_.results;
    for (const Problem& problem : problems_in(present)) {
      // A package is the plainer cure.
      if (problem.is_installable() && !has_tried_general_) return false;
      Cures cures;
      add_file_cures(scene(), *problem.diagnostic, cures);
      add_python_cures(scene(), *problem.diagnostic, cures);
      if (is_fault_of_base(*problem.diagnostic)) add_base_cures(scene(), *problem.diagnostic, cures);
      if (try_cures_for(problem, std::move(cures))) return true;
    }
    return false;
  }

  bool try_other_bases() {
    const Assessments present = now_.results;
    const Problem first = problems_in(present).front();
    Cures cures;
    if (first.diagnostic->severity == Severity::kError && !is_fault_of_base(*first.diagnostic))
      add_base_cures(scene(), *first.diagnostic, cures);
    return try_cures_for(first, std::move(cures), true);
  }

  bool try_general_steps() {
    const auto draft_with = [&](const PlannedChanges& changes) -> std::optional<Draft> {
      const std::optional<Cures> cures = cures_for(scene(), changes);
      if (!cures) return std::nullopt;
      return draft_.with_all(*cures);
    };
    const PlanTrial general = [&](const PlannedChanges& changes) -> std::optional<Assessments> {
      const std::optional<Draft> draft = draft_with(changes);
      std::optional<Judged> tried = draft ? trial(*draft) : std::nullopt;
      return tried && !tried->image.build->failure ? std::optional(std::move(tried->results)) : std::nullopt;
    };
    Assessments results = now_.results;
    PlannedChanges taken;
    plan_steps(results, {}, general, &taken);
    const bool is_first = !std::exchange(has_tried_general_, true);
    std::optional<Draft> draft = draft_with(taken);
    if (!draft || draft->cures().size() == draft_.cures().size()) return is_first;
    Judged tried = judged(*draft);
    keep(std::move(*draft), std::move(tried));
    return true;
  }

  // What a stage has compiled is not seen, so nothing can prove that it needs these. It most often does.
  void add_libraries_of_builder() {
    const Strings packages = builder::libraries_left_behind(now_.image);
    const std::optional<Cure> cure =
        packages.empty() || problems_in(now_.results).empty() ? std::nullopt : scene().installing(packages);
    if (!cure) return;
    Draft draft = draft_.with(*cure);
    if (auto tried = trial(draft); tried && !tried->image.build->failure)
      keep(std::move(draft), std::move(*tried));
  }

  const Judge& judge_;
  Draft draft_;
  Judged now_;
  std::set<Problem::Key> ended_;
  bool has_tried_general_ = false;
};

}  // namespace

DockerfilePlan plan_cures(builder::Recipe recipe, const Judge& judge) {
  return Search(std::move(recipe), judge).run();
}

}  // namespace hostfit::patching
