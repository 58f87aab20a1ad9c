// Which distributions the diagnostics are about.
#include <set>

#include "base/data.h"
#include "base/path.h"
#include "checks/checks.h"

namespace hostfit {
namespace {

std::set<std::string> dependencies_in(const Artifact& artifact) {
  std::set<std::string> names(artifact.installation.locked.begin(), artifact.installation.locked.end());
  for (const PackageVerdict& package : artifact.installation.lacking) names.insert(package.name);
  for (const InputPointer& input : artifact.inputs) {
    for (const Distribution& distribution : input->distributions) {
      if (distribution.is_from_index || artifact.is_solved(*input)) names.insert(distribution.key());
      for (const Requirement& requirement : distribution.requirements) {
        if (!has_text(requirement.marker, "extra")) names.insert(requirement.name);
      }
    }
  }
  return names;
}

const Distribution* distribution_with(const Deployment& deployment, const std::string& file) {
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (input->awaits_installer && input->given == file) return input->to_install();
  }
  return deployment.owner_of(file);
}

std::string importer_of(const Deployment& deployment, const Diagnostic& diagnostic) {
  if (diagnostic.through.empty() || diagnostic.through.front().kind != ChainStep::Kind::kImport) return "";
  for (const std::string& site : deployment.site_packages()) {
    for (const char* end : {"/__init__.py", ".py"}) {
      if (const Distribution* owner = deployment.owner_of(
              site + "/" + std::string(cut(diagnostic.through.front().name, ".").first) + end))
        return owner->key();
    }
  }
  return "";
}

// A package that says which release it was built for needs no search.
void name_matching_release(const Deployment& deployment, Diagnostic& diagnostic) {
  for (Fix& each : diagnostic.fixes) {
    for (const UnmetRequirement& unmet : deployment.unmet_requirements()) {
      const auto* match = std::get_if<fix::MatchVersion>(&each);
      if (match != nullptr && unmet.supplied != nullptr &&
          contains(diagnostic.owners, unmet.wanted_by->key()) &&
          normal_project_name(cut(match->project, " ").first) == unmet.supplied->key())
        each = fix::InstallRequirement{unmet.requirement->name, unmet.requirement->specifier};
    }
  }
}

// Offers the other builds of its owners that may end it.
void add_sibling_builds(Diagnostic& diagnostic) {
  static const Table table(data_file("sibling-builds.tsv"));
  // It would not mend the others.
  if (diagnostic.owners.size() != 1) return;
  const std::string& project = diagnostic.owners.front();
  const Table::Row* row = table.find("project", project);
  if (row == nullptr || !contains(words((*row)["rules"]), diagnostic.rule)) return;
  for (const std::string_view sibling : words((*row)["siblings"]))
    diagnostic.fixes.emplace_back(fix::UseSibling{project, std::string(sibling)});
}

void advise_its_user(Diagnostic& diagnostic) {
  const size_t dropped = std::erase_if(diagnostic.fixes, [](const Fix& each) {
    const auto* advice = std::get_if<fix::Advice>(&each);
    return advice != nullptr && advice->kind == fix::Advice::Kind::kRebuild;
  });
  add_sibling_builds(diagnostic);
  if (dropped != 0 && !diagnostic.installable)
    diagnostic.fixes.emplace_back(
        fix::other_build("use another release of " + list_in_words(diagnostic.owners, 2)));
}

}  // namespace

void judge_packages(const Deployment& deployment, Assessment& result) {
  const std::set<std::string> dependencies = dependencies_in(deployment.artifact());
  std::map<std::string, const Diagnostic*> gravest;
  for (Diagnostic& diagnostic : result.diagnostics) {
    // Finding owners means reading every RECORD.
    if (diagnostic.severity == Severity::kNote) continue;
    for (const std::string& file : diagnostic.files) {
      if (const Distribution* owner = distribution_with(deployment, file))
        add_once(diagnostic.owners, owner->key());
    }
    // A library that Python code opens is in no file's list of needs.
    if (const std::string importer = importer_of(deployment, diagnostic);
        diagnostic.owners.empty() && dependencies.contains(importer))
      diagnostic.owners = {importer};
    name_matching_release(deployment, diagnostic);
    if (!diagnostic.owners.empty() && std::ranges::all_of(diagnostic.owners, [&](const std::string& name) {
          return dependencies.contains(name);
        }))
      advise_its_user(diagnostic);
    if (diagnostic.severity == Severity::kWarning) continue;
    Strings concerned = diagnostic.owners;
    concerned.push_back(importer_of(deployment, diagnostic));
    for (const std::string& name : concerned) {
      const Diagnostic*& known = gravest[name];
      if (known == nullptr || diagnostic.severity < known->severity) known = &diagnostic;
    }
  }
  for (const InputPointer& input : deployment.artifact().inputs) {
    for (const Distribution& distribution : input->distributions) {
      // A wheel has replaced it.
      if (input->needs_conda_prefix && !contains(deployment.distributions(), &distribution)) continue;
      PackageVerdict& package =
          result.packages.emplace_back(PackageVerdict{distribution.name, distribution.version});
      if (input->awaits_installer) package.file = base_name(input->given);
      if (const Diagnostic* diagnostic = gravest[distribution.key()]) {
        package.verdict = diagnostic->severity == Severity::kError ? Verdict::kFails : Verdict::kUnknown;
        package.rule = diagnostic->rule;
      }
    }
  }
  for (const PackageVerdict& package : deployment.artifact().installation.lacking) {
    if (std::ranges::count(result.packages, package.name, &PackageVerdict::name) == 0)
      result.packages.push_back(package);
  }
}

}  // namespace hostfit
