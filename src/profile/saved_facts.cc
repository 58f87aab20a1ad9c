#include "profile/saved_facts.h"

#include "profile/record.h"

namespace hostfit {

// Enumerators are saved as their numbers, so new ones go at the end.
static_assert(static_cast<int>(FileFormat::kOther) == 9 &&
              static_cast<int>(Export::Kind::kAbsoluteZero) == 5 &&
              static_cast<int>(Dependency::Kind::kAuxiliary) == 2);

// The parts of ObjectFacts that are not saved as they lie in memory.
struct ConvertedFacts {
  ObjectFacts& facts;
  std::string architecture;
  std::vector<uint32_t> abi_tag;
  // Exports are most of a profile, and compress best with like next to like.
  std::string export_names;   // each ends with a NUL
  std::string export_traits;  // for each, kind * 2 + hidden, then the version index, as varints
};

void fields(auto& visit, Segment& segment) {
  visit(1, segment.offset);
  visit(2, segment.address);
  visit(3, segment.file_size);
  visit(4, segment.memory_size);
  visit(5, segment.alignment);
}

void fields(auto& visit, SymbolVersion& version) {
  visit(1, version.name);
  visit(2, version.file);
  visit(3, version.hash);
  visit(4, version.index);
  visit(5, version.weak);
  visit(6, version.base);
  visit(7, version.hidden);
}

void fields(auto& visit, Reference& reference) {
  visit(1, reference.name);
  visit(2, reference.type);
  visit(3, reference.version);
  visit(4, reference.weak);
  visit(5, reference.defined_here);
  visit(6, reference.local);
  visit(7, reference.in_plt);
  visit(8, reference.hidden);
  visit(9, reference.is_protected);
}

void fields(auto& visit, Dependency& dependency) {
  visit(1, dependency.name);
  visit(2, dependency.kind);
}

void fields(auto& visit, RuntimeFacts& runtime) {
  visit(1, runtime.libc_version);
  visit(2, runtime.default_folders);
  visit(3, runtime.loader_marks);
  visit(4, runtime.extension_suffix);
  visit(5, runtime.library_version);
}

void fields(auto& visit, ConvertedFacts& converted) {
  ObjectFacts& facts = converted.facts;
  visit(1, facts.format);
  visit(2, facts.size);
  visit(3, facts.head);
  visit(4, facts.damage);
  visit(5, converted.architecture);
  visit(6, facts.machine);
  visit(7, facts.has_entry_point);
  visit(8, facts.program_headers_cut);
  visit(9, facts.loads);
  visit(10, facts.dynamic);
  visit(11, facts.tls);
  visit(12, facts.executable_stack);
  visit(13, facts.interpreter);
  visit(14, facts.isa_needed);
  visit(15, converted.abi_tag);
  visit(16, facts.soname);
  visit(17, facts.dependencies);
  visit(18, facts.rpath);
  visit(19, facts.runpath);
  visit(20, facts.is_fixed_executable);
  visit(21, facts.is_shared);
  visit(22, facts.is_pie);
  visit(23, facts.bind_now);
  visit(24, facts.symbolic);
  visit(25, facts.no_open);
  visit(26, facts.no_default_folders);
  visit(27, facts.has_relr);
  visit(28, facts.has_symbol_versions);
  visit(29, facts.version_needs);
  visit(30, facts.version_definitions);
  visit(31, converted.export_names);
  visit(32, converted.export_traits);
  visit(33, facts.references);
  visit(34, facts.compilers);
  visit(35, facts.python_modules);
  visit(36, facts.runtime);
  visit(37, facts.relr_moves_constructor);
  visit(38, facts.lacks_hash_table);
  visit(39, facts.glibc_damage);
  visit(40, facts.no_delete);
}

std::string encode_facts(const ObjectFacts& facts) {
  ConvertedFacts converted{const_cast<ObjectFacts&>(facts),
                           facts.architecture ? facts.architecture->name : ""};
  if (facts.abi_tag) converted.abi_tag.assign(facts.abi_tag->begin(), facts.abi_tag->end());
  for (const std::string_view name : facts.exports.names()) converted.export_names.append(name) += '\0';
  for (const Export& symbol : facts.exports.all()) {
    append_varint(converted.export_traits,
                  static_cast<uint64_t>(symbol.kind) * 2 + (symbol.hidden_version ? 1 : 0));
    append_varint(converted.export_traits, symbol.version);
  }
  return encode_record(converted);
}

ObjectFacts decode_facts(std::string_view bytes) {
  ObjectFacts facts;
  ConvertedFacts converted{facts};
  decode_record(bytes, converted);
  facts.architecture = find_architecture(converted.architecture);
  if (converted.abi_tag.size() == 4) std::ranges::copy(converted.abi_tag, facts.abi_tag.emplace().begin());
  for (Reference& reference : facts.references) reference.hash = symbol_hash(reference.name);

  std::string_view names = converted.export_names;
  for (std::string_view traits = converted.export_traits; !traits.empty();) {
    const std::string_view name = take_bytes(names, names.find('\0'));
    names.remove_prefix(1);
    const uint64_t kind = take_varint(traits);
    facts.exports.add(name, {.kind = static_cast<Export::Kind>(kind / 2),
                             .hidden_version = kind % 2 != 0,
                             .version = static_cast<uint16_t>(take_varint(traits)),
                             .hash = symbol_hash(name)});
  }
  facts.exports.index();
  return facts;
}

}  // namespace hostfit
