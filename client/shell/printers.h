#pragma once

#include <cstdint>
#include <memory>

#include "client/cpp/results.h"
#include "client/shell/output.h"
#include "client/shell/screen.h"
#include "client/shell/shell.h"

// The output formats. Each printer flushes `output`, which must outlive it, after every result.
namespace cuboid::client {

// The `corner_size` to ask for on behalf of the table printer. The others need whole matrices.
inline constexpr int32_t kTableCornerSize = 10;

// Aligned and rounded, for people. It asks about the screen for each result.
std::unique_ptr<ResultHandler> MakeTablePrinter(Output& output, std::function<Screen()> screen);

// RFC 4180, with \n between lines. Control characters are escaped for a terminal, and else
// what a spreadsheet would run as a formula.
std::unique_ptr<ResultHandler> MakeCsvPrinter(Output& output, bool for_terminal);

// One object a line. Throws an `Error`, before it prints anything, for a matrix that would be
// mostly gigabytes of zeros or of empty rows.
std::unique_ptr<ResultHandler> MakeJsonPrinter(Output& output);

// One of those, for standard output.
std::unique_ptr<ResultHandler> MakePrinter(OutputFormat format, Output& output);

}  // namespace cuboid::client
