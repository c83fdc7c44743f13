#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/shell/screen.h"

// Columns of text, lined up.
namespace cuboid::client {

inline constexpr const char* kGap = "...";

struct GridColumn {
  std::vector<std::string> cells;  // printable; the first is the heading
  bool numeric = true;             // and so aligned to the right, and never cut short
};

// Makes the columns fit a terminal: it cuts long text short, and then leaves out columns from the
// middle. The first `fixed` always stay. Returns how many it left out.
size_t FitGrid(std::vector<GridColumn>& columns, size_t fixed, const Screen& screen);

std::string FormatGrid(const std::vector<GridColumn>& columns, const Screen& screen);

}  // namespace cuboid::client
