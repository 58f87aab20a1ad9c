// Modes, owners, accounts, scripts, and files that were not copied.
#include <fmt/format.h>

#include <climits>

#include "base/path.h"
#include "patching/cures.h"
#include "target/accounts.h"

namespace hostfit::patching {
namespace {

using builder::Origin;

// Those that start scripts, and are known by the names of their packages.
constexpr std::string_view kStartPrograms =
    "bash tini gosu su-exec dumb-init catatonit curl wget make git procps";

void add_command(const Scene& scene, std::string description, const std::string& command, Cures& cures) {
  cures.push_back({.description = std::move(description), .edits = scene.as_root(command)});
}

// Where the user may read it: /root is shut to all others.
void move_out_of_root(const Scene& scene, const std::string& path, Cures& cures) {
  const Origin* origin = builder::origin_of(scene.last(), path);
  const dockerfile::Instruction* copy = origin != nullptr ? scene.instruction_at(origin->line) : nullptr;
  const std::string home = value_in(scene.image.environment, "HOME");
  if (copy == nullptr || copy->keyword != "copy" || !is_within(origin->path, "/root/.local") ||
      !is_plain_word(home))
    return;
  Cure cure{.description = fmt::format("copy /root/.local to {}/.local, where the user looks for it", home),
            .edits = scene.replacing(*copy, "/root/.local", home + "/.local", Edit::Kind::kReplaceLast)};
  for (const dockerfile::Instruction& each : scene.text_of(scene.last()).instructions) {
    if (&each != copy) append_to(cure.edits, scene.replacing(each, "/root/.local", home + "/.local"));
  }
  cures.push_back(std::move(cure));
}

void add_access(const Scene& scene, const std::string& path, Cures& cures) {
  if (is_within(path, "/root")) {
    move_out_of_root(scene, path, cures);
    return add_command(scene, "let all users pass through /root", "chmod o+x /root", cures);
  }
  const bool is_file = FileSystem(scene.image.files).resolve(path).is_file();
  const Origin* origin = builder::origin_of(scene.last(), path);
  const dockerfile::Instruction* copy = origin != nullptr ? scene.instruction_at(origin->line) : nullptr;
  if (is_file && !path.ends_with(".py"))
    add_command(scene, fmt::format("let all run {}", path), "chmod a+rx " + path, cures);
  // An image without a shell can only be mended as it is copied.
  if (copy != nullptr && copy->keyword == "copy" && !copy->flag("chmod") &&
      FileSystem(scene.image.files).resolve("/bin/sh").error != 0)
    cures.push_back({.description = "copy it with mode 755",
                     .edits = {{Edit::Kind::kReplace, copy->line, "COPY --chmod=755 ", "COPY "}}});
  for (const std::string& top :
       {origin != nullptr && is_within(path, origin->path) ? origin->path : path, path}) {
    if (top != "/" && is_plain_word(top))
      add_command(scene, fmt::format("let all read {}", top), "chmod -R a+rX " + top, cures);
  }
}

void add_write_access(const Scene& scene, const std::string& path, Cures& cures) {
  const std::string owner = fmt::format("{}:{}", scene.image.user.id, scene.image.user.group),
                    above(parent_path(path));
  const bool is_folder = !has_text(base_name(path).substr(1), ".");
  add_command(scene, fmt::format("make {} for the user", path),
              fmt::format("{0} {1} && chown {2} {1}", is_folder ? "mkdir -p" : "touch", path, owner), cures);
  if (above != "/")
    add_command(scene, fmt::format("give {} to the user", above),
                fmt::format("mkdir -p {0} && chown {1} {0}", above, owner), cures);
}

void add_script_cures(const Scene& scene, const std::string& path, Cures& cures) {
  const std::string text = FileSystem(scene.image.files).read_text(path);
  if (has_text(text, "\r\n"))
    add_command(scene,
                fmt::format("take the Windows line ends out of {}; better still, save it with LF", path),
                R"(sed -i 's/\r$//' )" + path, cures);
  const std::string name = builder::place_in_context(scene.last(), path);
  if (name.empty() || text.empty() || text.starts_with("\x7f")) return;
  const auto with_first_line = [&](Edit::Kind kind, const std::string& line) {
    cures.push_back(
        {.description = fmt::format("begin {} with {}", name, line), .edits = {{kind, 1, line, "", name}}});
  };
  if (!text.starts_with("#!"))
    return with_first_line(Edit::Kind::kBefore,
                           path.ends_with(".py") ? "#!/usr/bin/env python3" : "#!/bin/sh");
  if (has_text(cut(text, "\n").first, "python")) with_first_line(Edit::Kind::kLine, "#!/usr/bin/env python3");
  if (cut(text, "\n").first.ends_with("/sh")) with_first_line(Edit::Kind::kLine, "#!/bin/bash");
}

// The program is in the image, in another stage, in the context, or in a package.
void add_program(const Scene& scene, const std::string& command, Cures& cures) {
  const std::string name(base_name(command));
  for (const std::string& path : paths_ending_in(*scene.image.files, {"/" + name})) {
    if (!FileSystem(scene.image.files).resolve(path).is_file()) continue;
    if (is_within(path, "/root") && !scene.image.user.is_root()) add_access(scene, path, cures);
    if (name == command)
      cures.push_back({FixStep::Kind::kEnvironment,
                       fmt::format("put {} on PATH", parent_path(path)),
                       {scene.at_end(fmt::format("ENV PATH=\"{}:$PATH\"", parent_path(path)))}});
    if (const auto* start = scene.instruction_at(scene.last().start_line);
        start != nullptr && has_text(start->text, name))
      cures.push_back(
          {.description = fmt::format("start it as {}", path),
           .edits = scene.replacing(*start, has_text(start->text, command) ? command : name, path)});
  }
  for (const auto& stage : scene.build().stages) {
    for (const std::string& path :
         stage.get() == &scene.last() ? Strings() : paths_ending_in(*stage->tree, {"/bin/" + name})) {
      for (const std::string& place :
           path.starts_with("/usr/bin/") ? Strings() : Strings{path, "/usr/local/bin/", "/usr/bin/"})
        cures.push_back(
            {.description = fmt::format("copy {} from the stage {}", path, stage->name),
             .edits = {scene.at_end(fmt::format("COPY --from={} {} {}", stage->name, path, place))}});
    }
  }
  if (auto cure = contains(words(kStartPrograms), name) ? scene.installing({name}) : std::nullopt)
    cures.push_back(std::move(*cure));
}

}  // namespace

void add_uncopied(const Scene& scene, const Strings& endings, Cures& cures) {
  const builder::Recipe& recipe = scene.build().recipe;
  const dockerfile::IgnoreRules rules(recipe.ignore_text);

  for (const std::string& path : paths_ending_in(*recipe.folder, endings)) {
    const std::string name = path.substr(1);
    std::vector<Edit> sparing;
    if (rules.line_against(name) != 0) {
      // The outermost that is left out, since a folder is seldom of use in part.
      std::string top = name;
      while (has_text(top, "/") && rules.line_against(parent_path(top)) != 0) top = parent_path(top);
      sparing = {{Edit::Kind::kAfter, INT_MAX, "!" + top, "", kIgnoreFile}};
      cures.push_back(
          {.description = fmt::format("let {} through {}", top, recipe.ignore_path), .edits = sparing});
    }
    // Beside those of its neighbours that are there, or else in the working folder.
    Strings places;
    for (const Origin& origin : scene.last().origins) {
      if (origin.files && origin.stage.empty() && parent_path(origin.from) == parent_path(path))
        add_once(places, join_path(parent_path(origin.path), base_name(path)));
    }
    add_once(places, join_path(scene.image.working_folder, name));
    add_once(places, join_path(scene.image.working_folder, base_name(name)));
    for (const std::string& place : places) {
      if (!is_plain_word(place)) continue;
      cures.push_back({.description = fmt::format("copy {} too", name), .edits = sparing});
      cures.back().edits.push_back(scene.at_end(fmt::format("COPY {} {}", name, place)));
    }
  }
}

void add_file_cures(const Scene& scene, const Diagnostic& failure, Cures& cures) {
  const std::string subject = failure.about.empty() ? "" : failure.about[0];
  const std::string file = failure.files.empty() ? "" : failure.files[0];
  if (failure.rule == "user-missing" && is_plain_word(subject)) {
    const std::string name(cut(subject, ":").first);
    const bool is_busybox = FileSystem(scene.image.files).link_at("/bin/sh").ends_with("busybox");
    const std::string command = (is_busybox ? "adduser -D " : "useradd --create-home ") + name;
    const std::string description = fmt::format("add the account {}", name);
    cures.push_back({.description = description, .edits = scene.as_root(command, true)});
    cures.push_back({.description = description,
                     .edits = {{Edit::Kind::kBefore, scene.last().user_line, "RUN " + command}}});
  }
  if (failure.rule == "permission-denied" && subject.starts_with('/') && is_plain_word(subject))
    add_access(scene, subject == "/root" && is_plain_word(file) ? file : subject, cures);
  if (failure.rule == "write-forbidden" && is_plain_word(subject)) add_write_access(scene, subject, cures);
  if (!contains(words("command-missing command-invalid script-interpreter-missing start-exits build-fails "
                      "import-raises"),
                failure.rule))
    return;
  Strings scripts = {file};
  for (const ChainStep& step : failure.through) scripts.emplace_back(cut(step.name, ":").first);
  for (const std::string& script : scripts) {
    const std::string path =
        normal_path(script.starts_with('/') ? script : join_path(scene.image.working_folder, script));
    if (!script.empty() && is_plain_word(path) && failure.rule != "import-raises")
      add_script_cures(scene, path, cures);
  }
  if (failure.rule == "script-interpreter-missing") {
    const std::string text = FileSystem(scene.image.files).read_text(file);
    if (has_text(cut(text, "\n").first, "bash")) add_program(scene, "bash", cures);
  }
  if (failure.rule == "command-missing" && is_plain_word(subject)) add_program(scene, subject, cures);
  if (failure.rule != "import-raises" && is_plain_word(subject))
    add_uncopied(scene, {"/" + std::string(base_name(subject))}, cures);
  // The file that Python did not find is named only in its error.
  for (const std::string_view part : failure.rule == "import-raises" ? words(failure.loader_message, "'")
                                                                     : std::vector<std::string_view>()) {
    if (is_plain_word(part) && has_text(part, "."))
      add_uncopied(scene, {"/" + std::string(base_name(part))}, cures);
  }
}

}  // namespace hostfit::patching
