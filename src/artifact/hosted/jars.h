// The native files in JARs. Nothing else of a JAR is inflated.
#pragma once

#include "artifact/input.h"

namespace hostfit {

// Or like a web or enterprise archive.
bool is_named_like_jar(std::string_view path);
// By its name or its manifest.
bool is_jar(const std::string& given, const Bytes& bytes, const Limits& limits);

// What is inflated is taken from `room`. Throws Error.
Input read_jar(const std::string& given, const Bytes& bytes, uint64_t& room, Session& session);

// Their paths in its main mount.
Strings jars_of(const Input& input);
// Each followed by the input that holds its JARs, if it has one.
std::vector<InputPointer> with_their_jars(const std::vector<InputPointer>& inputs);

// One input for all the JARs at these paths of the mount, each shown as a folder. Null when they hold no
// native file, and could all be read. `room` is that of the archive which holds them, if one does.
InputPointer read_jars_in(const std::string& given, const Mount& mount, const Strings& paths, uint64_t* room,
                          Session& session);

}  // namespace hostfit
