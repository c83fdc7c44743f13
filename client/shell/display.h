#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "client/cpp/results.h"
#include "client/shell/screen.h"

// Text that is safe and lines up on a terminal.
namespace cuboid::client {

// How many columns printable text takes.
size_t DisplayWidth(std::string_view text);
// Printable text, cut short with an ellipsis if it takes more columns than that.
std::string Clipped(std::string_view text, size_t columns);

// Like `Printable`, but it keeps line breaks and ends with one.
std::string PrintableLines(std::string_view text);

// The message, the place with a caret under it, and the hint.
std::string FormatError(const StatementError& error, const Screen& screen = {});

// "true" or "false" if the value at that place is a boolean, and else nothing.
std::optional<std::string> TruthAt(const Table& table, const std::vector<Value>& row,
                                   size_t column);

// In full, without quotes.
std::string FormatLabel(const Label& label);

}  // namespace cuboid::client
