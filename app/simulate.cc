#include "app/simulate.h"

#include <cmath>
#include <iostream>
#include <string>

#include "client/shell/printers.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

using Model = Simulation::Model;

Datum OrNull(std::optional<double> number) { return number ? Datum(*number) : Datum(); }

// A cube root may miss its whole number by a bit.
double Tidied(double side) { return std::round(side * 1e9) / 1e9; }

// `for_people` spells out sizes.
client::Table TableOf(const Simulation& simulation, bool for_people) {
  const auto& [model, scenario] = simulation;
  const auto size = [&](std::optional<double> bytes) {
    return !bytes ? Datum() : for_people ? Datum(FormatBytes(*bytes)) : Datum(std::round(*bytes));
  };
  const auto estimate_all = model == Model::kTime     ? EstimateTimes
                            : model == Model::kDistMe ? EstimateAsDistMe
                                                      : EstimateAsTorusPaper;
  client::Table table;
  for (const Estimate& estimate : estimate_all(scenario)) {
    const bool fits = estimate.FitsIn(scenario);
    const std::string note =
        fits ? estimate.note
             : Format("a task needs {} of memory, and has {}", FormatBytes(estimate.task_bytes),
                      FormatBytes(scenario.task_memory()));
    table.columns.clear();
    Row& row = table.rows.emplace_back();
    const auto add = [&](const char* column, Datum value) {
      table.columns.emplace_back(column);
      row.push_back(std::move(value));
    };
    add("method", std::string(NameOf(estimate.method)));
    add("P", Tidied(estimate.p));
    add("Q", Tidied(estimate.q));
    add("R", Tidied(estimate.r));
    add("cost", OrNull(estimate.cost));
    if (model != Model::kTorus) add("traffic_bytes", size(estimate.traffic_bytes));
    add("task_bytes", size(estimate.task_bytes));
    if (model == Model::kTime) add("seconds", OrNull(estimate.seconds));
    if (model == Model::kTorus) add("speedup", OrNull(estimate.speedup));
    add("fits", int64_t{fits ? 1 : 0});
    add("note", note);
  }
  return table;
}

}  // namespace

void PrintEstimates(const Simulation& simulation, OutputFormat format) {
  client::Output output([](std::string_view text) { std::cout << text << std::flush; });
  client::MakePrinter(format, output)->OnTable(TableOf(simulation, format == OutputFormat::kTable));
}

}  // namespace cuboid
