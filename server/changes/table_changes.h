#pragma once

#include <cstdint>
#include <span>

#include "server/transfer/table_writer.h"

// INSERT, UPDATE and DELETE on a table. Each gives `next` all that the next version consists of,
// and tells how many rows it was about.
namespace cuboid {

// The source has these columns of the table, perhaps in other types. The others are NULL. Throws if
// a value cannot be converted exactly.
int64_t InsertRows(const TableReader& table, std::span<const size_t> columns, TableSource& source,
                   TableWriter& next);

// `found` is the result of `BindTableChange`'s query.
int64_t UpdateRows(const TableReader& table, TableSource& found, TableWriter& next);
int64_t DeleteRows(const TableReader& table, TableSource& found, TableWriter& next);

}  // namespace cuboid
