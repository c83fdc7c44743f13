#include "server/status/page.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/status/html.h"

namespace cuboid {
namespace {

constexpr int64_t kMatricesOnPage = 48;

Html Tag(const char* tag, const Html& content) { return Html::Element(tag, {}, content); }
Html Tag(const char* tag, std::string_view text) { return Tag(tag, Html::Text(text)); }
Html Styled(const char* tag, const std::string& style, std::string_view text) {
  return Html::Element(tag, {{"class", style}}, Html::Text(text));
}

// "1,234,567".
std::string Grouped(double count) {
  std::string digits = SpellAsId(count);
  if (count < 0 || count != std::floor(count)) return digits;
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string Heading(std::string column) {
  constexpr std::string_view kUnit = "_bytes";
  if (column.ends_with(kUnit)) column.resize(column.size() - kUnit.size());
  std::ranges::replace(column, '_', ' ');
  return column;
}

std::string Spelled(const NamedRow& row, const std::string& column) {
  const std::optional<double> number = row.Number(column);
  if (!number) return row.Text(column);
  if (column.ends_with("bytes")) return FormatBytes(*number);
  if (column == "seconds") return Format("{:.1f}", *number);
  return column == "id" || column == "worker" ? SpellAsId(*number) : Grouped(*number);
}

Html Bar(double fraction, const std::string& caption) {
  return Html::Element("progress", {{"value", Format("{:.3f}", fraction)}}, {}) +
         Tag("span", caption);
}

Html Cell(const NamedRow& row, const std::string& column, const Overview& overview) {
  const std::string text = Spelled(row, column);
  if (text.empty()) return {};
  if (column == "state") return Styled("span", "state " + text, text);
  if (column == "statement") return Tag("code", text);
  if (const auto used = row.Number("used_bytes"); used && column == "memory_bytes")
    return Bar(*used / row.Number(column).value_or(1), FormatBytes(*used) + " of " + text);
  if (column == "progress") {
    const auto done = overview.fractions_done.find(std::llround(row.Number("id").value_or(0)));
    if (done != overview.fractions_done.end()) return Bar(done->second, text);
  }
  return Html::Text(text);
}

// The first column tells the rows apart.
Html TableOf(const Report& report, std::string_view if_empty, const Overview& overview) {
  const std::vector<NamedRow> rows = RowsOf(report);
  if (rows.empty()) return Styled("p", "nothing", if_empty);
  Html head;
  std::vector<Html> cells(rows.size());
  for (const std::string& column : report.columns) {
    if (column == "used_bytes") continue;  // the bar of memory_bytes shows it
    const bool numeric = std::ranges::any_of(
        rows, [&](const NamedRow& row) { return row.Number(column).has_value(); });
    const std::string style = numeric ? column + " number" : column;
    head += Styled("th", style, Heading(column));
    for (size_t n = 0; n < rows.size(); ++n)
      cells[n] += Html::Element("td", {{"class", style}}, Cell(rows[n], column, overview));
  }
  Html body;
  for (size_t n = 0; n < rows.size(); ++n)
    body += Html::Element("tr", {{"data-key", Spelled(rows[n], report.columns.front())}}, cells[n]);
  return Html::Element("div", {{"class", "table"}},
                       Tag("table", Tag("thead", Tag("tr", head)) + Tag("tbody", body)));
}

Html Summary(const Overview& overview) {
  const auto tile = [](std::string_view title, const std::string& figure, const std::string& rest) {
    return Tag("div", Tag("dt", title) + Tag("dd", Tag("b", figure) + Html::Text(" " + rest)));
  };
  const Report& workers = overview.workers;
  const auto up = std::ranges::count_if(
      RowsOf(workers), [](const NamedRow& worker) { return worker.Text("state") == "up"; });
  int64_t failed = 0;
  for (const auto& [code, count] : overview.totals.failed) failed += count;
  return Html::Element("dl", {{"id", "summary"}},
                       tile("Workers", Grouped(up), Format("of {} up", workers.rows.size())) +
                           tile("Memory", FormatBytes(SumOf(workers, "used_bytes")),
                                "of " + FormatBytes(SumOf(workers, "memory_bytes"))) +
                           tile("Statements", Grouped(overview.totals.succeeded),
                                Format("done, {} failed", Grouped(failed))) +
                           tile("Matrices", Grouped(overview.matrices.rows.size()),
                                "in " + FormatBytes(SumOf(overview.matrices, "bytes"))));
}

Html Card(const NamedRow& matrix, const Overview& overview) {
  constexpr auto kInHeading =
      std::to_array<std::string_view>({"name", "rows", "cols", "kind", "type"});
  const std::string name = matrix.Text("name");
  const double area = matrix.Number("rows").value_or(0) * matrix.Number("cols").value_or(0);
  Html facts;
  for (const std::string& column : overview.matrices.columns) {
    std::string text = Spelled(matrix, column);
    if (text.empty() || std::ranges::find(kInHeading, column) != kInHeading.end()) continue;
    if (column == "cells" && matrix.Text("kind") == "sparse" && area > 0)
      text += Format(" ({:.3g}%)", 100 * matrix.Number(column).value_or(0) / area);
    facts += Tag("dt", column == "bytes" ? "size" : Heading(column)) + Tag("dd", text);
  }
  const std::string picture =
      Format("picture?matrix={}&version={}", PercentEncoded(name), overview.versions.at(name));
  return Html::Element(
      "article", {{"data-key", PercentEncoded(name)}},
      Html::Element("figure", {{"data-picture", picture}}, {}) + Tag("h3", name) +
          Tag("p", Format("{} × {}", Spelled(matrix, "rows"), Spelled(matrix, "cols"))) +
          Styled("p", "kind", matrix.Text("kind") + " " + matrix.Text("type")) + Tag("dl", facts));
}

Html Matrices(const Overview& overview, const MatrixChoice& choice) {
  std::vector<NamedRow> found = RowsOf(overview.matrices);
  std::erase_if(found, [part = Lowercase(choice.find)](const NamedRow& matrix) {
    return Lowercase(matrix.Text("name")).find(part) == std::string::npos;
  });
  const Html search = Tag("form", Html::Void("input", {{"type", "search"},
                                                       {"name", "find"},
                                                       {"value", choice.find},
                                                       {"placeholder", "Find by name"},
                                                       {"aria-label", "Find by name"}}));
  const Html heading = Tag("header", Tag("h2", "Matrices") + search);
  if (found.empty()) {
    return heading +
           Styled("p", "nothing", choice.find.empty() ? "None is stored." : "No name has that.");
  }

  const int64_t pages = CeilDiv(std::ssize(found), kMatricesOnPage);
  const int64_t page = std::clamp<int64_t>(choice.page, 1, pages);
  const int64_t first = (page - 1) * kMatricesOnPage;
  const int64_t count = std::min(kMatricesOnPage, std::ssize(found) - first);
  Html cards;
  for (const NamedRow& matrix : std::span(found).subspan(first, count))
    cards += Card(matrix, overview);
  const auto link = [&](int64_t to, const char* relation, std::string_view text) {
    if (to < 1 || to > pages) return Html();
    const std::string target = Format("?find={}&page={}", PercentEncoded(choice.find), to);
    return Html::Element("a", {{"href", target}, {"rel", relation}}, Html::Text(text));
  };
  const Html pager = link(page - 1, "prev", "Previous") +
                     Tag("span", Format("{} to {} of {}", Grouped(first + 1),
                                        Grouped(first + count), Grouped(found.size()))) +
                     link(page + 1, "next", "Next");
  return heading + Html::Element("div", {{"class", "cards"}}, cards) +
         (pages > 1 ? Tag("nav", pager) : Html());
}

}  // namespace

std::string RenderPage(const Overview& overview, const MatrixChoice& choice) {
  const auto section = [](const char* id, const Html& content) {
    return Html::Element("section", {{"id", id}}, content);
  };
  const Html main =
      Summary(overview) +
      section("workers",
              Tag("h2", "Workers") + TableOf(overview.workers, "None has joined.", overview)) +
      section("queries", Tag("h2", "Running queries") +
                             TableOf(overview.queries, "None is running.", overview)) +
      section("tables",
              Tag("h2", "Tables") + TableOf(overview.tables, "None is stored.", overview)) +
      section("matrices", Matrices(overview, choice));
  return Format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Cuboid status</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="style.css">
<script src="script.js" defer></script>
<header><img src="icon.svg" alt=""><h1>Cuboid</h1><p id="trouble" role="alert"></p>
<a href="metrics">Metrics</a></header>
<main>{}</main>
</html>
)",
                main.markup());
}

}  // namespace cuboid
