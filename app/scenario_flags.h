#pragma once

#include "app/simulate.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace cuboid {

void AddNetworkFlags(CLI::App& command, Network& network);

void AddScenarioFlags(CLI::App& command, Simulation& simulation);
// Refuses what is missing, and what the chosen model cannot answer.
void CheckScenarioFlags(const CLI::App& command, const Simulation& simulation);

}  // namespace cuboid
