// CPython's import system, over a Machine.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "python/evaluation/evaluator.h"
#include "python/importing/package_notes.h"
#include "python/visibility.h"

namespace hostfit::python {

// Stands for every folder that `tempfile` makes.
constexpr std::string_view kTemporaryFolder = "/<temporary>";

class Modules {
 public:
  // The notes must outlive this. The first that fits a module is used.
  Modules(Machine& machine, const PackageNotes& notes, const Session& session)
      : evaluator_(machine, *this, session), notes_(notes), visibility_(machine) {}

  // Follows `import name` in the process as earlier calls left it. MODULE:NAME takes that attribute too, and
  // kMainModule is the platform's program.
  Outcome follow_import(std::string_view name);
  bool is_imported(std::string_view name) const { return loaded_ != nullptr && loaded_->get(name).is_set(); }

  Evaluator& evaluator() { return evaluator_; }

  // The rest is for the evaluator. What imports may throw Raised.

  // modules.cc
  Value import(std::string_view name);
  Value import_unknown();
  // Unset when there is none.
  Value import_submodule(const Value& package, std::string_view name);
  Value import_member(const Value& module, std::string_view name);
  void import_all(const Value& module, Dict& scope);
  std::optional<std::string> absolute_name(std::string_view name, size_t dots, const Dict& globals) const;
  Value create(std::string_view name, std::string_view file);
  void execute(const Value& module, std::string_view file);
  Dict* loaded() const { return loaded_; }  // sys.modules
  void note_entry(const Value& key);
  // The metadata says that it should be installed.
  bool is_expected(std::string_view name);
  bool is_damaged() {
    return evaluator_.machine().platform().lacks_distributions ||
           !evaluator_.machine().platform().lost_modules.empty();
  }
  // Neither imported yet, nor of the standard library.
  bool is_pending(std::string_view name) const;
  // Whether a native file near a module is not loaded, and would not load. Near means in its package, or
  // in the outermost package above it that is not imported yet.
  bool has_failing_file(std::string_view package);
  // The code writes a module of its own into a temporary folder.
  void note_generated(std::string_view name) { generated_.emplace(name); }
  Visibility& visibility() { return visibility_; }
  Strings& chain() { return chain_; }
  std::string_view importing() const { return chain_.empty() ? std::string_view() : chain_.back(); }

  // program.cc
  bool is_running_program() const { return is_running_program_; }
  std::string& working_folder() { return working_folder_; }  // empty when it is not known
  // A path stays relative where that is so.
  std::string absolute(std::string_view path) const;
  Dict& environment() { return *environment_; }
  // MODULE, MODULE:NAME or MODULE:FACTORY(). The complaint is a server's words for a name that is absent.
  Value import_application(std::string_view text, std::string_view complaint = "");

  // models/process.cc
  bool checks_writes();
  void make_read_only() { is_read_only_ = true; }
  void raise_if_refused(FileUse use, std::string_view given, std::string_view own_line = "");

  // missing_names.cc
  // For an attribute that the model of a module does not have.
  Certainty lack_of(const Value& module, std::string_view name);
  bool may_hold_unlisted(const Dict& attributes, std::string_view name);
  // Nothing but the code that was followed can have given it this name. It is quick, and more wary than
  // `lack_of`.
  bool is_complete(const Object& module, std::string_view name);
  // By code that was not followed.
  bool may_have_been_imported(std::string_view name);
  bool may_have_unlisted(const Object& module, std::string_view name);
  // Certainly, in the module whose code the frame runs.
  bool lacks_variable(const Frame& frame, std::string_view name);
  std::string no_attribute(const Object& module, std::string_view name) const;

  // extensions.cc
  // The extension module that a scope's unlisted names come from, if there is just the one source.
  const Object* star_extension_of(const Dict& scope) const;
  bool is_extension(const Value& module) const { return compiled_.contains(module.object); }
  // Tries the dependencies that compiled code names, and may import unseen.
  void probe_named_dependencies();

  // finder.cc
  Strings distributions();  // their .dist-info folders
  const Strings& listing(std::string_view folder);
  void note_look_at(std::string_view path);
  // For find_spec: None, or the file and the folders of a package.
  Value describe(std::string_view name);
  // The same, along the given folders alone.
  Value describe_along(std::string_view name, const Value& folders);
  // None, or the path of its .dist-info folder.
  Value find_distribution(std::string_view name);

  // standard_library.cc
  Value spec_of(const Dict& globals);
  Value modelled_submodule(const Value& module, std::string_view name);
  // Other versions of Python have it, and the target's does not.
  bool lacks_standard_name(const Value& module, std::string_view name);

 private:
  struct Found {
    std::string file;
    Strings folders;         // of a package
    std::string other_file;  // for another Python
    bool unsure = false;     // some folder could not be searched
    Strings variants;        // NAME.VARIANT.SUFFIX, which only a finder can pick

    bool exists() const { return !file.empty() || !folders.empty(); }
  };

  struct NamedDependency {
    std::string module;
    std::string file;
    Strings chain;
  };

  // A folder on sys.path.
  struct Root {
    bool is_site = false;
    std::set<std::string, std::less<>> exceptions;  // top-level names
  };

  // program.cc
  void run_program(const PythonProgram& program);
  Value new_main(std::string_view file, std::string_view package);
  void run_main(std::string_view file, std::string_view package);
  void run_main_text(std::string_view text);
  void run_as_main(const std::string& name);
  void doubt_unimported_applications(const PythonProgram& program);

  // standard_imports.cc
  [[noreturn]] void raise_absent_standard(std::string_view name);
  void require_standard(const std::string& name);
  void require_imports_of(const std::string& file, std::string_view package);

  // own_code.cc
  const Root& root_at(const std::string& folder);
  bool is_own_code(const Object& module, std::string_view file);

  // modules.cc
  std::string cannot_import(const Value& module, std::string_view name);
  Value import_standard_member(const Value& module, std::string_view name);
  Value missing_member(const Value& module, std::string_view name);
  Heap& heap() { return evaluator_.heap(); }
  void note_imported(std::string_view name, const Value& module);
  Value import_again(std::string_view name, const Value& known);
  Value load(std::string_view name, const Found& found, const Value& parent);
  Value absent(std::string_view name, const Found& found, const Value& parent);
  [[noreturn]] void raise_absent(std::string_view name, const Found& found, std::string_view type,
                                 const std::string& message);

  bool needs_syntax_check(std::string_view file, std::string_view text);
  void run_source(const Value& module, std::string_view file);

  const PackageNote* note_for(std::string_view module);

  // missing_names.cc
  bool made_by_other_means(std::string_view name);
  bool is_named_by_extension(std::string_view package, std::string_view name);
  Certainty lack_by_star(const Dict& attributes, std::string_view name, int depth = 0);
  Certainty lack_in_star_source(const Value& source, std::string_view name, int depth);
  bool is_submodule(const Object& module, std::string_view name);
  bool is_order_sure(const Object& partial);
  Certainty lack_in_extension(const Value& module, std::string_view name);

  // extensions.cc
  void run_extension(const Value& module, std::string_view file);
  void import_if_marked(const CompiledImport& guess, std::string_view file);
  void take_summary(const Value& module, const InitWalk& walk);
  std::vector<FailedImport> optional_imports_of(const InitCode& code);
  const InitWalk& run_init(const InitCode& code, std::string_view file, size_t attempt);
  void open_for_init(const InitCode& code, const InitWalk::Step& step, size_t attempt,
                     std::vector<FailedImport>& failures);
  void import_for_init(const InitCode& code, const InitWalk::Step& step, std::vector<FailedImport>& failures);
  std::optional<Value> try_import(const InitImport& wanted);

  // finder.cc
  Found find(std::string_view name, const Value& folders);
  bool find_in(std::string_view folder, std::string_view name, Found& found);
  Value description_of(const Found& found);
  Found ask_finders(std::string_view name, const Value& folders);
  Found choose_variant(std::string_view name, const Value& folders, Found found);
  Value search_path(const Value& parent);

  // standard_library.cc
  void start();
  void add_to_path(const std::string& folder);
  Found find_editable(std::string_view name);
  Found find_along(std::string_view name, const Value& folders);
  void read_path_files(const std::string& folder);
  Truth is_standard(std::string_view name) const;
  Found find_standard(std::string_view name);
  bool is_left_out(std::string_view name);
  void note_hidden_modules();
  Value import_standard(std::string_view name);
  Value borrow_model(std::string_view name);
  void import_standard_extension(std::string_view name, std::string_view extension, bool is_required);
  void run_model(const Value& module, std::string_view file, std::string_view text);

  Evaluator evaluator_;
  const PackageNotes& notes_;
  Visibility visibility_;
  Dict* loaded_ = nullptr;
  int minor_ = 0;
  size_t checked_bytes_ = 0;
  Dict* sys_ = nullptr;
  Dict* environment_ = nullptr;
  std::string working_folder_;
  bool is_running_program_ = false;
  bool is_read_only_ = false;  // as the program's own runtime makes it
  StringMap<Root> roots_;
  std::set<std::string> required_standard_;
  Strings chain_;
  std::vector<std::shared_ptr<const ParsedSource>> sources_;
  std::unordered_map<const Dict*, std::vector<Value>> star_sources_;  // that may have given more names
  std::unordered_map<const Object*, const InitWalk*> compiled_;       // null where there was no walk
  std::vector<NamedDependency> named_dependencies_;
  Strings guessed_packages_;
  // Folders that are imported only because the module of their name is for another Python, and that file.
  std::unordered_map<const Object*, std::string> misbuilt_;
  StringMap<Value> replaced_packages_;  // that put another object into sys.modules
  StringMap<std::shared_ptr<const Strings>> listings_;
  StringMap<Strings> extensions_;    // the files loaded, by top-level package
  StringMap<Strings> init_imports_;  // by extension file
  StringMap<bool> failing_packages_;
  std::set<std::string, std::less<>> hidden_;  // standard modules
  std::set<std::string, std::less<>>
      entered_by_guess_;  // modules in a circle that an unknown condition led to
  std::set<std::string, std::less<>> generated_;
  std::set<std::string, std::less<>> looked_at_;
  std::set<std::string, std::less<>> registrars_;  // packages that put unknown names in sys.modules
};

}  // namespace hostfit::python
