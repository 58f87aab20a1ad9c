#include "elf/object_reader.h"

#include <llvm/Demangle/Demangle.h>

#include "base/error.h"
#include "elf/dynamic_tables.h"
#include "elf/header_facts.h"
#include "elf/runtime_strings.h"

namespace hostfit {
namespace {

ObjectFacts read_facts_of(std::string_view bytes, const Bytes& kept) {
  ObjectFacts facts;
  facts.format = detect_format(bytes);
  facts.size = bytes.size();
  facts.head = bytes.substr(0, 64);
  if (!facts.is_elf()) return facts;
  try {
    const ElfImage image = read_header_facts(bytes, facts);
    // A file of debug information keeps an empty PT_DYNAMIC with nothing at its address.
    if (facts.dynamic && (facts.dynamic->file_size != 0 || image.holds(facts.dynamic->address))) {
      read_dynamic_tables(image, kept, facts);
    } else {
      facts.lacks_hash_table = true;
    }
    facts.runtime = read_runtime_strings(image, facts.exports);
  } catch (const Error& error) {
    facts.damage = error.what();
  }
  return facts;
}

}  // namespace

ObjectFacts read_object(std::string_view bytes) { return read_facts_of(bytes, {}); }

ObjectFacts read_mapped_object(const Bytes& bytes) { return read_facts_of(bytes.view(), bytes); }

FileFormat detect_format(std::string_view bytes) {
  if (bytes.empty()) return FileFormat::kEmpty;
  if (bytes.starts_with(kElfMagic)) return FileFormat::kElf;
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) return FileFormat::kZip;
  if (bytes.starts_with("\xcf\xfa\xed\xfe") || bytes.starts_with("\xce\xfa\xed\xfe") ||
      bytes.starts_with("\xca\xfe\xba\xbe")) {
    return FileFormat::kMachO;
  }
  const std::string_view start = bytes.substr(0, 512);
  if (start.find('\0') != std::string_view::npos) {
    return bytes.starts_with("MZ") ? FileFormat::kWindows : FileFormat::kOther;
  }
  if (start.starts_with("version https://git-lfs")) return FileFormat::kLfsPointer;
  if (has_text(start, "GNU ld script") || start.starts_with("INPUT") || start.starts_with("GROUP")) {
    return FileFormat::kLinkerScript;
  }
  if (trim(start).starts_with('<') && has_text(lower_case(start), "html")) return FileFormat::kHtml;
  if (bytes.size() < 256 && has_text(start, ".so") && words(start).size() == 1)
    return FileFormat::kLinkAsText;
  return FileFormat::kOther;
}

std::string demangle(const std::string& symbol) {
  // The demangler recurses, and its output can grow exponentially with its input.
  constexpr size_t kLongestName = 1024;
  if (symbol.size() > kLongestName || !(symbol.starts_with("_Z") || symbol.starts_with("_R"))) return symbol;
  return llvm::demangle(symbol);
}

}  // namespace hostfit
