#pragma once

#include <duckdb.h>

#include <cstdint>

#include "core/base/geometry.h"
#include "core/data/batch.h"

// Copies between DuckDB's vectors and our columns.
namespace cuboid::duck {

duckdb_type DuckTypeOf(Column::Type type);

// The texts stay where they are. Throws if the vector has another type.
void ReadVector(duckdb_vector vector, int64_t rows, Column::Type type, ColumnVector& column);
// These of the column's rows become the vector's first.
void WriteVector(const ColumnVector& column, Range rows, Column::Type type, duckdb_vector vector);

}  // namespace cuboid::duck
