#include "client/shell/printers.h"

#include <unistd.h>

namespace cuboid::client {

std::unique_ptr<ResultHandler> MakePrinter(OutputFormat format, Output& output) {
  if (format == OutputFormat::kJson) return MakeJsonPrinter(output);
  if (format == OutputFormat::kCsv) return MakeCsvPrinter(output, isatty(STDOUT_FILENO) != 0);
  return MakeTablePrinter(output, [] { return Screen::Of(STDOUT_FILENO); });
}

}  // namespace cuboid::client
