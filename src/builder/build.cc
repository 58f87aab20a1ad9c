// The stages that an image needs, and their instructions.
#include "builder/build.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <ranges>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "builder/copying.h"
#include "builder/run_line.h"
#include "packaging/url.h"
#include "target/accounts.h"

namespace hostfit::builder {
namespace {

using dockerfile::Expander;
using dockerfile::Instruction;

const Architecture& this_architecture() {
  utsname kernel{};
  uname(&kernel);
  const Architecture* own = find_architecture(kernel.machine);
  return own != nullptr ? *own : *find_architecture("x86_64");
}

std::string engines_name(const Architecture& architecture) {
  const Environment names = {{"x86_64", "amd64"}, {"aarch64", "arm64"}, {"i686", "386"}, {"armv7l", "arm"}};
  return names.contains(architecture.name) ? names.at(architecture.name) : architecture.name;
}

std::optional<std::string> find_in(const Environment& variables, const std::string& name) {
  return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
}

// Ends all stages.
struct BuildStops {};

class Builder {
 public:
  Builder(Build& build, Supplies& supplies)
      : build_(build),
        supplies_(supplies),
        architecture_(build.recipe.architecture != nullptr ? *build.recipe.architecture
                                                           : this_architecture()),
        ignored_(without_byte_order_mark(build.recipe.ignore_text)),
        context_(dockerfile::without_ignored(build.recipe.folder, ignored_)),
        done_(build.file.stages.size()) {
    for (const std::string& setting : build.recipe.arguments) {
      const auto [name, value] = cut(setting, "=");
      if (name.empty() || name == setting) fail("--build-arg: write it as NAME=VALUE");
      given_[std::string(name)] = value;
    }
    for (const auto& [side, machine] :
         {std::pair("TARGET", &architecture_), {"BUILD", &this_architecture()}}) {
      global_[fmt::format("{}OS", side)] = "linux";
      global_[fmt::format("{}ARCH", side)] = engines_name(*machine);
      global_[fmt::format("{}PLATFORM", side)] = "linux/" + engines_name(*machine);
    }
  }

  void run() {
    for (const Instruction& each : build_.file.arguments)
      with_line(each, [&] { declare(each, global_expander(), global_); });
    const std::string& wanted = build_.recipe.stage;
    const auto number = wanted.empty() ? std::optional(done_.size() - 1) : stage_called(wanted, done_.size());
    if (!number) {
      Strings names;
      for (const dockerfile::StageText& each : build_.file.stages) names.push_back(each.name);
      fail("--stage {}: it has only {}", wanted, list_in_words(names, 20));
    }
    try {
      finished(*number);
    } catch (const BuildStops&) {
      return;  // `failure` says why
    }
  }

 private:
  template <typename Work>
  static void with_line(const Instruction& instruction, const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with("line ")) throw;
      fail("line {}: {}", instruction.line, error.what());
    }
  }

  Expander global_expander() const {
    return {[this](const std::string& name) { return find_in(global_, name); }, build_.file.escape};
  }

  Expander expander_of(const Stage& stage) const {
    return {[&stage](const std::string& name) {
              const auto value = find_in(stage.image.environment, name);
              return value ? value : find_in(stage.arguments, name);
            },
            build_.file.escape};
  }

  void declare(const Instruction& instruction, const Expander& expander, Environment& arguments) const {
    for (const auto& [name, otherwise] : expander.settings(instruction)) {
      const auto value = given_.contains(name) ? given_.at(name)
                         : otherwise           ? otherwise
                                               : find_in(global_, name);
      if (value) arguments[name] = *value;
    }
  }

  // Among the first `count`.
  std::optional<size_t> stage_called(const std::string& name, size_t count) const {
    for (size_t number = count; number-- > 0;) {
      if (build_.file.stages[number].name == lower_case(name) || name == std::to_string(number))
        return number;
    }
    return std::nullopt;
  }

  // An image that cannot be had may hold anything.
  Stage image_called(const std::string& reference, const Architecture& architecture) {
    try {
      return supplies_.base(reference, architecture);
    } catch (const Error& error) {
      Stage stage({.kind = Target::Kind::kImage}, supplies_.session().limits());
      stage.tree->leave_open("");
      stage.is_unseen = true;
      stage.at = at_;
      Diagnostic finding =
          not_followed(fmt::format("the image {} cannot be seen", without_secrets(reference, {})));
      finding.cause = error.what();
      stage.remark(Remark::Kind::kChanged, "/", std::move(finding));
      return stage;
    }
  }

  Stage begin(size_t number) {
    const dockerfile::StageText& text = build_.file.stages[number];
    const std::string base = global_expander().word(text.base);
    if (base.empty()) fail("the name of the base image is empty; give its variable with --build-arg");
    if (const auto earlier = is_digit(base[0]) ? std::nullopt : stage_called(base, number)) {
      Stage stage = finished(*earlier);
      stage.go_on_from(stage.tree);
      stage.has_own_command = false;
      return stage;
    }
    const std::string platform = global_expander().word(text.from.flag("platform").value_or(""));
    const Architecture* architecture = platform.empty() ? &architecture_ : nullptr;
    for (const Architecture& each : architectures()) {
      if (contains(words(platform, "/"), engines_name(each)) || contains(words(platform, "/"), each.name))
        architecture = &each;
    }
    if (architecture == nullptr) fail("--platform={} is not known", platform);
    at_ = {build_.recipe.path, text.from.line};
    Stage stage = image_called(base, *architecture);
    stage.base_name = base;
    stage.base_line = text.from.line;
    stage.image.start.architecture = architecture->name;
    return stage;
  }

  const Stage& finished(size_t number) {
    if (done_[number]) return *done_[number];
    const dockerfile::StageText& text = build_.file.stages[number];
    if (!begun_.insert(number).second) fail("the stage {} depends on itself", text.name);
    std::shared_ptr<Stage> stage;
    with_line(text.from, [&] { stage = std::make_shared<Stage>(begin(number)); });
    stage->name = text.name;
    stage->from_line = text.from.line;
    stage->first_user = stage->image.start.user;
    stage->entries_made = entries_made_;
    std::vector<Instruction> instructions;
    for (const std::string& trigger : std::exchange(stage->image.start.triggers, {}))
      with_line(text.from, [&] {
        instructions.emplace_back(dockerfile::parse_instruction(trigger)).line = text.from.line;
      });
    append_to(instructions, text.instructions);
    for (const Instruction& each : instructions) {
      throw_if_cancelled(supplies_.session());
      with_line(each, [&] { try_instruction(each, stage); });
    }
    build_.stages.push_back(stage);
    return *(done_[number] = stage);
  }

  void try_instruction(const Instruction& instruction, const std::shared_ptr<Stage>& stage) {
    stage->at = {build_.recipe.path, instruction.line};
    try {
      follow(instruction, *stage);
    } catch (const NotFollowed& gap) {
      stage->remark(Remark::Kind::kChanged, "/", not_followed(gap.reason));
    } catch (CommandFails& failure) {
      failure.finding.source = stage->at;
      if (const Remark* doubt = stage->doubt(); doubt != nullptr) {
        failure.finding.severity = Severity::kUnknown;
        failure.finding.cause = fmt::format("line {} may change that first", doubt->finding.source.line);
        return stage->remark(Remark::Kind::kChanged, "/", std::move(failure.finding));
      }
      build_.failure = std::move(failure.finding);
      build_.stages.push_back(stage);
      throw BuildStops();
    }
  }

  void follow(const Instruction& instruction, Stage& stage) {
    const std::string& keyword = instruction.keyword;
    const Expander expander = expander_of(stage);
    Target& image = stage.image;
    if (keyword == "arg") {
      declare(instruction, expander, stage.arguments);
    } else if (keyword == "env") {
      for (const auto& [name, value] : expander.settings(instruction))
        image.environment[name] = value.value();
    } else if (keyword == "workdir") {
      image.working_folder = normal_path(absolute(expander.word(instruction.text), stage));
      stage.make_folders(image.working_folder,
                         find_account(image.start.user, stage.files()).value_or(Account()).user);
    } else if (keyword == "user") {
      image.start.user = expander.word(instruction.text);
      stage.user_line = instruction.line;
    } else if (keyword == "volume") {
      for (const std::string& path : operands_of(instruction, expander))
        image.volumes.push_back(normal_path("/" + path));
    } else if (keyword == "expose") {
      for (const std::string& port : expander.words(instruction.text)) {
        if (cut(port, "/").first.find_first_not_of("0123456789-:.[]") != std::string_view::npos)
          return stage.remark(
              Remark::Kind::kPlain, "/",
              not_followed("EXPOSE is given more than ports, which BuildKit refuses and buildah takes"));
      }
    } else if (keyword == "shell") {
      if (!instruction.list || instruction.list->empty()) fail("SHELL takes a JSON list");
      image.start.shell = *instruction.list;
    } else if (keyword == "onbuild") {
      image.start.triggers.push_back(instruction.text);
    } else if (keyword == "cmd" || keyword == "entrypoint") {
      set_start(instruction, stage);
    } else if (keyword == "copy" || keyword == "add") {
      copy(instruction, expander, stage);
    } else if (keyword == "run") {
      run(instruction, expander, stage);
    }
  }

  static std::string absolute(const std::string& path, const Stage& stage) {
    const std::string whole = path.starts_with('/') ? path : join_path(stage.image.working_folder, path);
    return whole.ends_with("/.") ? whole + "/" : whole;
  }

  static Strings operands_of(const Instruction& instruction, const Expander& expander) {
    Strings operands = instruction.list.value_or(dockerfile::raw_words(instruction.text, expander.escape));
    for (std::string& each : operands) each = each.starts_with("<<") ? each : expander.word(each);
    return operands;
  }

  static void set_start(const Instruction& instruction, Stage& stage) {
    OwnStart& start = stage.image.start;
    Strings entrypoint(start.command.begin(),
                       start.command.begin() + static_cast<ptrdiff_t>(start.entrypoint_size));
    Strings command(start.command.begin() + std::ssize(entrypoint), start.command.end());
    const bool is_command = instruction.keyword == "cmd";
    (is_command ? command : entrypoint) = dockerfile::command_of(instruction, start.shell);
    // A new ENTRYPOINT drops the CMD of the base.
    stage.has_own_command |= is_command;
    if (!stage.has_own_command) command.clear();
    start.entrypoint_size = entrypoint.size();
    append_to(start.command = entrypoint, command);
    if (is_command || !stage.has_own_command) stage.start_line = instruction.line;
  }

  CopySource source_called(const std::string& name, const Stage& stage) {
    if (name.empty())
      return {context_, nullptr, [this](const std::string& path) { return why_absent(path); }};
    const auto number = stage_called(name, done_.size());
    if (!number && !images_.contains(name)) {
      at_ = stage.at;
      images_.emplace(name, image_called(name, *find_architecture(stage.image.start.architecture)))
          .first->second.name = name;
    }
    const Stage& source = number ? finished(*number) : images_.at(name);
    return {source.tree, &source};
  }

  std::string why_absent(const std::string& path) const {
    const int line = ignored_.line_against(path);
    return line != 0 && build_.recipe.folder->entry(path.substr(1)).kind != Entry::Kind::kAbsent
               ? fmt::format("take it out of {}, where line {} leaves it out", build_.recipe.ignore_path,
                             line)
               : "correct the path, which starts at the Dockerfile's folder";
  }

  static std::optional<User> owner_called(const std::string& name, const Stage& stage) {
    if (name.empty()) return std::nullopt;
    User user = stage.account_called(name, "--chown").user;
    if (!has_text(name, ":") && is_digit(name[0])) user.group = user.id;
    return user;
  }

  void copy(const Instruction& instruction, const Expander& expander, Stage& stage) {
    Strings sources = operands_of(instruction, expander);
    if (sources.size() < 2) fail("it needs a source and a destination");
    const std::string destination = absolute(sources.back(), stage) + (sources.size() > 2 ? "/" : "");
    sources.pop_back();
    const auto flag = [&](const char* name) { return expander.word(instruction.flag(name).value_or("")); };
    // Its layer is made apart, and then replaces a link on the way.
    if (instruction.flag("link").value_or("false") != "false" &&
        stage.real_place(destination + "x") != normal_path(destination + "x"))
      throw NotFollowed{"COPY --link through a link is not followed"};
    const CopySource source = source_called(flag("from"), stage);
    std::string excluded;
    for (const auto& [name, value] : instruction.flags)
      excluded += name == "exclude" ? expander.word(value) + "\n" : "";
    const Copy how{owner_called(flag("chown"), stage), flag("chmod"), dockerfile::IgnoreRules(excluded),
                   instruction.flag("parents").value_or("false") != "false", instruction.keyword == "add"};
    const auto place_of = [&](std::string_view name) {
      return destination.ends_with('/') || stage.files().resolve(destination).is_folder()
                 ? join_path(destination, name)
                 : destination;
    };
    for (const dockerfile::HereDocument& document : instruction.documents) {
      stage.write(place_of(document.name),
                  document.expands ? expander.document(document.text) : document.text,
                  how.owner.value_or(User()), how.mode.empty() ? 0644 : changed_mode(how.mode, 0644, false));
      stage.note_origin(place_of(document.name));
    }
    for (const std::string& each : sources) {
      if (each.starts_with("<<")) continue;
      if (!how.unpacks || (!is_url(each) && !each.starts_with("git@"))) {
        copy_files(source, each, destination, how, stage);
      } else if (has_text(each, ".git")) {
        stage.leave_open(normal_path(destination), "a repository");
      } else {
        const std::string path = place_of(base_name(cut(each, "?").first));
        stage.put_unseen(path, how.owner.value_or(User()),
                         how.mode.empty() ? 0600 : changed_mode(how.mode, 0600, false));
        stage.downloads[stage.real_place(path)] = each;
      }
    }
  }

  // Gives its place.
  std::string mount(const std::string& text, Stage& stage, const User& user) {
    Environment settings = {{"type", "bind"}};
    for (const std::string_view each : words(text, ","))
      settings[lower_case(cut(each, "=").first)] = cut(each, "=").second;
    const auto first_of = [&](std::string_view names) {
      for (const std::string_view name : words(names)) {
        if (settings.contains(std::string(name))) return settings.at(std::string(name));
      }
      return std::string();
    };
    const std::string type = settings["type"], named = first_of("target dst destination");
    if (type == "ssh" || (type == "secret" && settings.contains("env") && named.empty())) return "";
    const std::string place =
        stage.real_place(named.empty() ? "/run/secrets/" + settings["id"] : absolute(named, stage));
    if (place == "/") throw NotFollowed{"a mount over / is not followed"};
    stage.remove(place);
    if (type == "bind") {
      copy_files(source_called(settings["from"], stage), first_of("source src"), place, {}, stage);
    } else if (type == "secret") {
      stage.put_unseen(place);
    } else {
      stage.make_folders(place, user);
      // It may hold what an earlier line, or build, has left.
      if (type == "cache") stage.tree->leave_open(place);
    }
    return place;
  }

  // What lay there shows again. Folders that were only made to hold the mount go with it.
  static void unmount(const std::string& place, const Stage& before, Stage& stage) {
    stage.remove(place);
    const FileSystem files = before.files();
    if (const Resolved found = files.resolve(place); found.error == 0) {
      stage.put(place, found.entry);
      if (found.is_folder())
        stage.copy_below(*before.tree, found.path.substr(1), place,
                         [](const std::string&, Entry&) { return true; });
      stage.take_remarks(before, place, place);
    }
    for (std::string above(parent_path(place));
         files.resolve(above).error != 0 && stage.files().list(above).empty(); above = parent_path(above))
      stage.remove(above);
    std::erase_if(stage.origins, [&](const Origin& each) {
      return each.line == stage.at.line && is_within(each.path, place);
    });
  }

  void run(const Instruction& instruction, const Expander& expander, Stage& stage) {
    if (stage.is_unseen) return;
    const Account account = stage.account_called(stage.image.start.user, "USER");
    std::optional<Stage> before;
    Strings places;
    const auto unmount_all = [&] {
      for (const std::string& place : places | std::views::reverse) unmount(place, before.value(), stage);
    };
    try {
      for (const auto& [name, value] : instruction.flags) {
        if (name != "mount") continue;
        if (!before) stage.go_on_from(before.emplace(stage).tree);
        if (std::string place = mount(expander.word(value), stage, account.user); !place.empty())
          places.push_back(place);
      }
      follow_run_line(dockerfile::command_of(instruction, stage.image.start.shell), account, stage,
                      supplies_);
    } catch (...) {
      unmount_all();
      throw;
    }
    unmount_all();
  }

  Build& build_;
  Supplies& supplies_;
  const Architecture& architecture_;
  dockerfile::IgnoreRules ignored_;
  TreePointer context_;
  Environment given_;
  Environment global_;
  SourceLine at_;  // that names the image which is being opened
  std::vector<std::shared_ptr<const Stage>> done_;
  std::set<size_t> begun_;
  std::map<std::string, Stage> images_;  // that COPY --from names
  std::shared_ptr<uint64_t> entries_made_ = std::make_shared<uint64_t>();
};

}  // namespace

Target build_image(Recipe recipe, Supplies& supplies) {
  const auto build = std::make_shared<Build>(Build{.file = dockerfile::parse_dockerfile(recipe.text)});
  build->recipe = std::move(recipe);
  Builder(*build, supplies).run();
  Target image = build->last().image;
  for (const auto& stage : build->stages) {
    for (const std::string& assumption : stage->image.assumptions) add_once(image.assumptions, assumption);
  }
  if (!build->recipe.assumption.empty()) image.assumptions.push_back(build->recipe.assumption);
  image.name = build->recipe.path;
  image.gpu.is_container_image = true;
  image.start.sets_home = image.environment.contains("HOME");
  if (const auto account = find_account(image.start.user, FileSystem(image.files))) {
    set_account(*account, image);
  } else {
    image.start.absent_user = image.start.user;
  }
  image.build = build;
  return image;
}

}  // namespace hostfit::builder
