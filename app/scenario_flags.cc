#include "app/scenario_flags.h"

#include <cmath>
#include <ranges>
#include <tuple>

#include "app/flags.h"

namespace cuboid {
namespace {

using Units = std::vector<std::pair<std::string_view, double>>;

// A finite number that is not negative, with the first of the units that fits, in any case.
std::optional<double> ParseQuantity(const std::string& text, const Units& units = {{"", 1}}) {
  const std::string lower = Lowercase(text);
  for (const auto& [unit, factor] : units) {
    if (!lower.ends_with(unit)) continue;
    const auto number =
        ParseNumber<double>(std::string_view(lower).substr(0, lower.size() - unit.size()));
    if (number && *number >= 0 && std::isfinite(*number * factor)) return *number * factor;
  }
  return std::nullopt;
}

// "10Gbit" and "10Gbps" are bits. "1.25GB" is bytes, and "10Gb" too likely a mistake.
std::optional<double> ParseRate(std::string text) {
  if (text.ends_with("/s")) text.resize(text.size() - 2);
  if (text.ends_with("Bps")) text.resize(text.size() - 2);
  if (text.ends_with("bps")) text.replace(text.size() - 2, 2, "it");
  if (const auto bits =
          ParseQuantity(text, {{"tbit", 1e12}, {"gbit", 1e9}, {"mbit", 1e6}, {"kbit", 1e3}}))
    return *bits / 8;
  if (text.ends_with('b')) return std::nullopt;
  if (const auto bytes = ParseBytes(text)) return static_cast<double>(*bytes);
  return ParseQuantity(text);
}

bool TakeShape(std::string text, Scenario& scenario) {
  constexpr int64_t kLongestSide = 1'000'000'000;
  for (size_t at = 0; (at = text.find("×")) != std::string::npos;)
    text.replace(at, std::string_view("×").size(), "x");
  text = Lowercase(text);
  std::vector<int64_t> sides;
  for (const auto side : std::views::split(text, 'x'))
    sides.push_back(ParseNumber<int64_t>({side.begin(), side.end()}).value_or(0));
  if (sides.size() != 3 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > kLongestSide)
    return false;
  std::tie(scenario.m, scenario.k, scenario.n) = std::tie(sides[0], sides[1], sides[2]);
  return true;
}

}  // namespace

void AddNetworkFlags(CLI::App& command, Network& network) {
  AddOption(command, "--bandwidth", "RATE", "Of a worker's link, each way; 10Gbit by default",
            "a rate such as 10Gbit or 1.25GB/s", [&network](const std::string& text) {
              return (network.bytes_per_second = ParseRate(text).value_or(0)) >= 1;
            });
  AddOption(command, "--latency", "TIME",
            "From asking for a block to its first byte; 250us by default",
            "a time such as 250us, 2ms or 0.1s", [&network](const std::string& text) {
              const Units units{{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6},
                                {"ms", 1e-3}, {"s", 1},     {"", 1}};
              return (network.latency_seconds = ParseQuantity(text, units).value_or(-1)) >= 0;
            });
}

void AddScenarioFlags(CLI::App& command, Simulation& simulation) {
  using Model = Simulation::Model;
  Scenario& scenario = simulation.scenario;
  AddOption(command, "--shape", "MxKxN", "An M×K matrix times a K×N one",
            "three sides of up to 1000000000, such as 70000x1000x70000",
            [&scenario](const std::string& text) { return TakeShape(text, scenario); });
  AddCount(command, "--nodes", "Equal machines, with a worker on each", scenario.nodes, 1,
           int64_t{1'000'000'000'000});
  AddOption(command, "--density", "D[,D]", "Of both operands, or of each; 1 by default",
            "one or two numbers above 0, up to 1", [&scenario](const std::string& text) {
              const size_t comma = text.find(',');
              scenario.left_density = ParseQuantity(text.substr(0, comma)).value_or(0);
              scenario.right_density = comma == std::string::npos
                                           ? scenario.left_density
                                           : ParseQuantity(text.substr(comma + 1)).value_or(0);
              const auto [least, most] = std::minmax(scenario.left_density, scenario.right_density);
              return least > 0 && most <= 1;
            });
  AddCount(command, "--tasks-per-node", "1 by default", scenario.tasks_per_node, 1, 4096);
  AddOption(command, "--task-memory", "SIZE", "For each task; without a limit by default",
            "a size such as 6GB", [&scenario](const std::string& text) {
              return (scenario.task_memory_bytes = ParseBytes(text)) > 0;
            });
  AddCount(command, "--block", "The side of a block", scenario.block, 1, 1'000'000'000);
  AddNetworkFlags(command, scenario.network);
  AddOption(command, "--gflops", "G", "Of one node; 100 by default", "a number above 0",
            [&scenario](const std::string& text) {
              return (scenario.flops_per_second = ParseQuantity(text, {{"", 1e9}}).value_or(0)) >=
                     1;
            });
  AddChoice(command, "--topology", "NAME", scenario.on_torus, {{"switch", false}, {"torus", true}});
  AddChoice(command, "--model", "NAME", simulation.model,
            {{"time", Model::kTime}, {"distme", Model::kDistMe}, {"torus", Model::kTorus}});
  AddOption(command, "--startup", "RATIO",
            "For --model torus: a message's start over one element's time; 150 by default",
            "a number from 0", [&scenario](const std::string& text) {
              return (scenario.startup_ratio = ParseQuantity(text).value_or(-1)) >= 0;
            });
}

void CheckScenarioFlags(const CLI::App& command, const Simulation& simulation) {
  for (const char* flag : {"--shape", "--nodes"}) {
    if (command.count(flag) == 0) throw CLI::RequiredError(flag);
  }
  const Scenario& scenario = simulation.scenario;
  if (simulation.model == Simulation::Model::kTorus) {
    if (scenario.m != scenario.k || scenario.k != scenario.n ||
        scenario.left_density * scenario.right_density < 1)
      throw CLI::ValidationError("--model torus knows only dense square matrices");
    return;
  }
  if (command.count("--startup") > 0)
    throw CLI::ValidationError("--startup is for --model torus; --latency is for --model time");
  const int64_t least_block = CeilDiv(std::max(scenario.m, scenario.n), kMostBlocksPerSide);
  if (scenario.block.value_or(
          simulation.model == Simulation::Model::kTime ? least_block : kPapersBlock) < least_block)
    throw CLI::ValidationError(Format("this shape needs a --block of {} or more", least_block));
  if (simulation.model == Simulation::Model::kTime && scenario.nodes > kMostNodesTimed)
    throw CLI::ValidationError(Format(
        "--model time takes up to {} nodes; the other models take any number", kMostNodesTimed));
}

}  // namespace cuboid
