// What the JSON forms of all commands share.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "hostfit/report.h"

namespace hostfit {

using Json = nlohmann::ordered_json;

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
void to_json(Json& json, const Finding& finding);
std::string json_text(const Json& json);
std::string json_document(const char* command, const std::vector<InputError>& errors, const Json& body);

}  // namespace hostfit
