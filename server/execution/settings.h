#pragma once

#include <string>
#include <utility>
#include <vector>

#include "optimizer/context/plan_context.h"

namespace cuboid {

// What SET changes, for one connection.
struct Settings {
  PlanSettings planning;

  bool flush_denormals = false;
  double timeout_seconds = 0;  // 0 is none

  // Both in any case. Throws an `Error` that lists the values, if this is none of them.
  void Set(const std::string& name, const std::string& value);
  // Every name with its value, as `Set` takes it.
  std::vector<std::pair<std::string, std::string>> List() const;
};

}  // namespace cuboid
