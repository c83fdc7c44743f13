#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>

#include "core/base/error.h"
#include "parser/scanner.h"

namespace cuboid {

// Where the grammar could not go on.
struct Mismatch {
  std::span<const Token> tokens;
  size_t found = 0;       // the index of the token that does not fit
  bool reserved = false;  // whether it is a reserved word
  // What would have fitted. Keywords that would only have served as names are left out.
  std::set<Token::Form> forms;
  std::set<std::string, std::less<>> spellings;  // keywords in capitals, and symbols
};

// The mismatch in a user's words, with a guess at the mistake behind it.
Error SyntaxError(const Mismatch& mismatch);

}  // namespace cuboid
