#pragma once

#include <cstdint>

#include "core/data/matrix_source.h"
#include "formats/base/data_file.h"
#include "formats/base/opened.h"

namespace cuboid::formats {

enum class Axis : uint8_t { kRows, kColumns };

// Gives an axis of `header` the labels of `file`: one a line, up to any tab. They must fit its
// length, unless that may `grow`.
void LabelAxis(MatrixHeader& header, Axis axis, const DataFile& file, bool grow = false);

// Applies the label files that the options name.
void ApplyLabelOptions(MatrixHeader& header, const OpenedMatrix& matrix, const DataFile& whole);

}  // namespace cuboid::formats
