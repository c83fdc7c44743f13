#include "server/catalog/procedure.h"

#include "parser/parser.h"

namespace cuboid {

const syntax::CreateProcedure& Procedure::definition() const {
  std::call_once(parsed_once_, [this] { parsed_ = ParseStatement(text_); });
  return std::get<syntax::CreateProcedure>(parsed_.form);
}

Signature Procedure::signature() const {
  Signature signature{.name = definition().name.text, .variadic = false};
  for (const auto& parameter : definition().parameters)
    signature.parameters.push_back(parameter.name.text);
  return signature;
}

const std::map<std::string, ProcedurePtr>& Library() {
  static const auto& library = *[] {  // other threads may outlive main
    auto* procedures = new std::map<std::string, ProcedurePtr>();
    const auto add = [procedures](const char* name, const char* text) {
      procedures->emplace(name, std::make_shared<const Procedure>(text, /*in_library=*/true));
    };
#include "library.inc"
    return procedures;
  }();
  return library;
}

}  // namespace cuboid
