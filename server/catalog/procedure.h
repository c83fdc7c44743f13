#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "optimizer/bind/functions.h"
#include "parser/syntax.h"

namespace cuboid {

// The text of a CREATE PROCEDURE statement, parsed when it is first needed. Thread-safe.
class Procedure {
 public:
  explicit Procedure(std::string text, bool in_library = false)
      : text_(std::move(text)), in_library_(in_library) {}

  const std::string& text() const { return text_; }
  bool in_library() const { return in_library_; }
  // Positions in it count from the start of `text()`.
  const syntax::CreateProcedure& definition() const;
  Signature signature() const;

 private:
  std::string text_;
  bool in_library_;
  mutable std::once_flag parsed_once_;
  mutable syntax::Statement parsed_;
};
using ProcedurePtr = std::shared_ptr<const Procedure>;

// The files of server/library/, by name. Those that start with _ serve only the others.
const std::map<std::string, ProcedurePtr>& Library();

}  // namespace cuboid
