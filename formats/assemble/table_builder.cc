#include "formats/assemble/table_builder.h"

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"

namespace cuboid::formats {

void TableBuilder::Add(Row row) {
  bytes_ += static_cast<int64_t>(sizeof(Row) + row.size() * sizeof(Datum));
  for (const Datum& datum : row) {
    if (const auto* text = std::get_if<std::string>(&datum)) bytes_ += std::ssize(*text);
  }
  if (bytes_ > whole_.limits().table_bytes) {
    throw LimitError(FileError(whole_,
                               Format("a table may take {} of memory, which {} already do",
                                      FormatBytes(whole_.limits().table_bytes),
                                      Counted(std::ssize(table_.rows) + 1, "row")),
                               "keep only the columns that are needed, with the option columns"));
  }
  table_.rows.push_back(std::move(row));
}

}  // namespace cuboid::formats
