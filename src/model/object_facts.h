// What a loader would learn from one file. It keeps alive whatever bytes it needs.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/architecture.h"
#include "model/export_table.h"

namespace hostfit {

enum class FileFormat {
  kElf,
  kEmpty,
  kMachO,
  kWindows,
  kZip,
  kLfsPointer,
  kLinkerScript,
  kLinkAsText,
  kHtml,
  kOther
};

// "a macOS binary", "a Git LFS pointer".
std::string_view describe(FileFormat format);

struct Segment {
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

// A Verdef or Vernaux record.
struct SymbolVersion {
  std::string name;
  std::string file;  // for a need: the library that must define it
  uint32_t hash = 0;
  uint16_t index = 0;
  bool weak = false;
  bool base = false;    // the definition that only names the file
  bool hidden = false;  // a need that only this very version satisfies
};

// A relocation that can fail or have a side effect, listed once for each symbol and type.
struct Reference {
  std::string name;  // empty when it has no symbol
  uint32_t hash = 0;
  uint32_t type = 0;
  uint16_t version = 1;
  bool weak = false;
  bool defined_here = false;
  bool local = false;         // binds to its own file, with no lookup
  bool hidden = false;        // by its visibility, which newer glibc takes for local
  bool is_protected = false;  // no other file's definition can replace its own
  bool in_plt = false;        // from DT_JMPREL
};

struct Dependency {
  enum class Kind : uint8_t { kNeeded, kFilter, kAuxiliary };
  std::string name;
  Kind kind = Kind::kNeeded;
};

// What a C library, loader or Python says about itself in its strings.
struct RuntimeFacts {
  std::string libc_version;
  Strings default_folders;       // compiled into glibc's loader
  Strings loader_marks;          // the `mark` strings of data/glibc-behaviours.tsv that it holds
  std::string extension_suffix;  // ".cpython-311-x86_64-linux-gnu.so"
  std::string library_version;   // what CPython, SQLite or OpenSSL reports
};

struct ObjectFacts {
  FileFormat format = FileFormat::kOther;
  uint64_t size = 0;
  // The first 64 bytes. A loader reads them in its own class and byte order, whatever the file's are.
  std::string head;
  // Why the tables of an ELF file could not be read whole. Such a file never passes.
  std::string damage;
  std::string glibc_damage;  // what stops glibc's loader, and musl's does not look at

  const Architecture* architecture = nullptr;  // null for any other machine
  uint16_t machine = 0;
  bool has_entry_point = false;
  bool program_headers_cut = false;
  std::vector<Segment> loads;
  std::optional<Segment> dynamic;
  std::optional<Segment> tls;
  std::optional<bool> executable_stack;  // nothing without PT_GNU_STACK
  std::string interpreter;
  uint32_t isa_needed = 0;                         // GNU_PROPERTY_X86_ISA_1_NEEDED
  std::optional<std::array<uint32_t, 4>> abi_tag;  // the system, and its least version

  std::string soname;
  std::vector<Dependency> dependencies;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  bool is_fixed_executable = false;  // ET_EXEC
  bool is_shared = false;            // ET_DYN
  bool is_pie = false;
  bool bind_now = false;
  bool symbolic = false;
  bool no_open = false;
  bool no_delete = false;
  bool no_default_folders = false;
  bool has_relr = false;
  bool relr_moves_constructor = false;  // so that a loader that ignores DT_RELR jumps to a wrong address
  bool lacks_hash_table = false;
  bool has_symbol_versions = false;  // DT_VERSYM

  std::vector<SymbolVersion> version_needs;  // in file order
  std::vector<SymbolVersion> version_definitions;
  ExportTable exports;
  std::vector<Reference> references;  // DT_RELA and DT_REL in table order, then DT_JMPREL

  Strings compilers;       // from .comment
  Strings python_modules;  // the names after PyInit_, PyInitU_ or PyModExport_ in its exports
  RuntimeFacts runtime;

  bool is_elf() const { return format == FileFormat::kElf; }
  // Meant to be started. Some libraries, libc among them, can be started too; they have a soname.
  bool is_program() const;
  // Why the loader that it was built for would not take it. Empty when it is whole.
  const std::string& own_damage() const {
    return damage.empty() && libc() != Libc::kMusl ? glibc_damage : damage;
  }
  // Null for an unversioned index.
  const SymbolVersion* version_at(uint16_t index) const;
  bool refers_to(std::string_view symbol) const;
  std::string architecture_name() const;
  // The C library that it was linked against, when that shows.
  std::optional<Libc> libc() const;
};

using FactsPointer = std::shared_ptr<const ObjectFacts>;

// "GLIBC_2.29" gives "GLIBC" and "2.29". A name with no number is its own family.
std::pair<std::string_view, std::string_view> split_version_name(std::string_view name);

}  // namespace hostfit
