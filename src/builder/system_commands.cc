// The package managers of distributions, and ldconfig.
#include <fmt/format.h>

#include "builder/call.h"
#include "install/system_packages.h"
#include "packaging/debian_control.h"
#include "target/ldconfig.h"

namespace hostfit::builder {
namespace {

const std::string kLists = "/var/lib/apt/lists";

bool has_lists(const Stage& stage) {
  const FileSystem files = stage.files();
  return files.resolve(kLists + "/Packages").error == 0 ||
         std::ranges::any_of(files.list(kLists),
                             [](const std::string& name) { return has_text(name, "Packages"); });
}

// Their scripts may add accounts, with one of these.
size_t account_makers_in(const TreePointer& files) {
  const std::string status = FileSystem(files).read_text("/var/lib/dpkg/status");
  return std::ranges::count_if(control_stanzas(status), [](std::string_view stanza) {
    const std::string needs = control_field(stanza, "depends") + control_field(stanza, "pre-depends");
    return (has_text(needs, "adduser") || has_text(needs, "sysusers")) &&
           control_field(stanza, "package") != "apt";
  });
}

}  // namespace

void update_lists(Call& call) {
  call.need_root();
  if (call.line.role == "apt-update") return call.stage.write(kLists + "/Packages", "");
  call.stage.remove(kLists);
}

void change_packages(Call& call) {
  const CommandLine& line = call.line;
  Stage& stage = call.stage;
  call.need_root();
  call.output.reset();
  const bool is_apt = line.role.starts_with("apt"), installs = !line.role.ends_with("remove");
  if (!is_apt && !installs) {
    // Only what the build itself has added, and what is not seen anyway, can be taken away unseen.
    if (std::ranges::all_of(line.operands,
                            [&](const std::string& name) { return contains(stage.unseen_packages, name); }))
      return;
    throw NotFollowed{fmt::format("what `{}` takes away is not known", line.name)};
  }
  if (is_apt && !line.has("-y --yes --assume-yes --force-yes") && line.all("-q").size() < 2)
    throw NotFollowed{fmt::format("without -y, {} may ask a question and stop", line.name)};
  if (std::ranges::any_of(line.operands,
                          [](const std::string& name) { return has_text(name, "/") && has_text(name, "."); }))
    throw NotFollowed{"a package that is given as a file is not followed"};
  if (is_apt && installs && !line.operands.empty() && !has_lists(stage) && !line.has("--update -U"))
    fail_build("apt has no lists of packages yet", "E: Unable to locate package " + line.operands[0],
               "run apt-get update first, in the same line");
  const std::string settings = lower_case(join(line.all("-o"), " "));
  PackageOrder order{
      .with_recommends =
          !line.has("--no-install-recommends") && !has_text(settings, "install-recommends=false"),
      .removes_unneeded = line.has("--auto-remove --autoremove") || has_text(line.name, " auto")};
  (installs ? order.install : order.remove) = line.operands;
  const PackageOutcome outcome = with_system_packages(stage.image, order, call.supplies.fetcher());
  if (!outcome.no_such_packages.empty() && !stage.has_own_sources)
    fail_build(fmt::format("this release has no package {}", list_in_words(outcome.no_such_packages)),
               "E: Unable to locate package " + outcome.no_such_packages[0],
               "give the name that it has in this release");
  stage.may_have_accounts |=
      !outcome.unknown_reason.empty() || account_makers_in(outcome.files) > account_makers_in(stage.tree);
  stage.go_on_from(outcome.files);
  stage.removes_packages |= !installs;
  append_to(stage.named_packages, order.install);
  if (outcome.unknown_reason.empty() && outcome.no_such_packages.empty()) {
    if (installs) stage.package_lines.emplace_back(stage.at.line, outcome.files);
    return;
  }
  if (!installs)
    throw NotFollowed{
        fmt::format("what `{}` takes away is not known: {}", line.name, outcome.unknown_reason)};
  append_to(stage.unseen_packages, line.operands);
  append_to(stage.unseen_packages, line.all("-t --virtual"));
  stage.tree->leave_open("usr/bin");
  stage.leave_open("/usr/lib", line.name);
  stage.remarks.back().finding.cause =
      outcome.unknown_reason.empty() ? "it has sources of its own" : outcome.unknown_reason;
}

void run_ldconfig(Call& call) {
  call.need_root();
  if (!call.line.operands.empty()) throw NotFollowed{"ldconfig with a folder is not followed"};
  refresh_library_cache(*call.stage.tree);
}

}  // namespace hostfit::builder
