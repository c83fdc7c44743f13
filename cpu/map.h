#pragma once

#include <span>

#include "core/data/block.h"
#include "core/ops/cell_program.h"

namespace cuboid {

// Runs the program for the cells of a block of `shape`, in one pass. The inputs are of any kind
// and type, and have that shape or are broadcast: a row, a column or a single cell.
// With drivers it takes time in proportion to their cells, however large the shape. Without them
// it needs room for a dense form of the result and of each sparse input.
Block MapCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
               MemoryPool& pool);

// The same for a program with drivers, but the result stores all their cells, zero or not.
Block MapStoredCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
                     MemoryPool& pool);

// A sparse block that stores the cells of `values`, zeros included, exactly where `mask` is not
// zero, or with `at_stored_zeros` wherever a sparse one stores a cell. The two have one shape, and
// any kinds and types; the result has the type of `values`.
Block KeepCells(const Block& values, const Block& mask, bool at_stored_zeros, MemoryPool& pool);

// A sparse block with 1 in place of each stored cell.
Block ObserveCells(const Block& sparse, MemoryPool& pool);

}  // namespace cuboid
