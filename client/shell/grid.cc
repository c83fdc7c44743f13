#include "client/shell/grid.h"

#include <algorithm>

#include "client/shell/display.h"

namespace cuboid::client {
namespace {

constexpr size_t kSpacing = 2;
constexpr size_t kShortestText = 14;

size_t WidthOf(const GridColumn& column, size_t first_cell = 0) {
  size_t width = 1;
  for (size_t n = first_cell; n < column.cells.size(); ++n)
    width = std::max(width, DisplayWidth(column.cells[n]));
  return width;
}

bool IsGap(const GridColumn& column) {
  return std::ranges::all_of(column.cells, [](const std::string& cell) { return cell == kGap; });
}

struct Need {
  size_t least, full;

  size_t WithTextUpTo(size_t width) const { return std::clamp(width, least, full); }
};

Need NeedOf(const GridColumn& column) {
  const size_t full = WidthOf(column);
  return {std::min(full, std::max(kShortestText, column.numeric ? WidthOf(column, 1) : 0)), full};
}

size_t Total(const std::vector<Need>& needs, size_t text_width) {
  size_t total = 0;
  for (const Need& need : needs) total += need.WithTextUpTo(text_width) + kSpacing;
  return total - kSpacing;
}

}  // namespace

size_t FitGrid(std::vector<GridColumn>& columns, size_t fixed, const Screen& screen) {
  if (screen.columns == 0 || columns.empty()) return 0;
  std::vector<Need> needs;
  std::ranges::transform(columns, std::back_inserter(needs), NeedOf);

  size_t left_out = 0;
  while (Total(needs, 0) > screen.columns && columns.size() > fixed + 1) {
    const auto first = columns.begin() + static_cast<ptrdiff_t>(fixed);
    auto gap = std::find_if(first, columns.end(), IsGap);
    if (gap == columns.end()) {
      gap = first + (columns.end() - first) / 2;
      std::ranges::fill(gap->cells, kGap);
      needs[gap - columns.begin()] = NeedOf(*gap);
    } else {
      if (columns.size() == fixed + 2) break;
      const auto victim =
          gap - first > columns.end() - gap - 1 && gap - first > 1 ? gap - 1 : gap + 1;
      needs.erase(needs.begin() + (victim - columns.begin()));
      columns.erase(victim);
    }
    ++left_out;
  }

  size_t text_width = screen.columns;
  while (text_width > 0 && Total(needs, text_width) > screen.columns) --text_width;
  for (size_t j = 0; j < columns.size(); ++j) {
    for (std::string& cell : columns[j].cells)
      cell = Clipped(cell, needs[j].WithTextUpTo(text_width));
  }
  return left_out;
}

std::string FormatGrid(const std::vector<GridColumn>& columns, const Screen& screen) {
  if (columns.empty()) return {};
  std::vector<size_t> widths(columns.size());
  std::ranges::transform(columns, widths.begin(),
                         [](const auto& column) { return WidthOf(column); });
  const auto line_of = [&](const auto& cell_in_column) {
    std::string line;
    for (size_t j = 0; j < columns.size(); ++j) {
      const std::string& cell = cell_in_column(j);
      const std::string padding(widths[j] - DisplayWidth(cell), ' ');
      line += columns[j].numeric ? padding + cell : cell + padding;
      line.append(kSpacing, ' ');
    }
    return line.erase(line.find_last_not_of(' ') + 1);
  };
  std::string text =
      screen.Styled(line_of([&](size_t j) { return columns[j].cells[0]; }), kBold) + '\n' +
      screen.Styled(line_of([&](size_t j) { return std::string(widths[j], '-'); }), kFaint) + '\n';
  for (size_t i = 1; i < columns[0].cells.size(); ++i)
    text += line_of([&](size_t j) { return columns[j].cells[i]; }) + '\n';
  return text;
}

}  // namespace cuboid::client
