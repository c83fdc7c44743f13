#pragma once

#include <cstdint>

#include "client/shell/shell.h"
#include "optimizer/whatif/estimates.h"

namespace cuboid {

struct Simulation {
  enum class Model : uint8_t { kTime, kDistMe, kTorus };

  Model model = Model::kTime;
  Scenario scenario;
};

// Prints a row for each method that the model knows.
void PrintEstimates(const Simulation& simulation, OutputFormat format);

}  // namespace cuboid
