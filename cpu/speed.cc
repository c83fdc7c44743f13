#include "cpu/speed.h"

#include <algorithm>
#include <ctime>
#include <fstream>
#include <limits>

#include "cpu/dense_product.h"

namespace cuboid {
namespace {

constexpr int64_t kSide = 192;
constexpr int kTrials = 12;
constexpr double kClockResolutionSeconds = 1e-5;

double ThreadSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

double Measure() {
  MemoryPool pool;
  const Submatrix operand =
      Submatrix::Of(Block::Zeros({kSide, kSide}, ElementType::kFloat64, pool));
  double fastest = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < kTrials; ++trial) {
    const double start = ThreadSeconds();
    MultiplyDense(operand, operand, ElementType::kFloat64, pool);
    fastest = std::min(fastest, ThreadSeconds() - start);
  }
  return 2.0 * kSide * kSide * kSide / std::max(fastest, kClockResolutionSeconds);
}

}  // namespace

double MeasureFlopsPerSecond() {
  static const double speed = Measure();
  return speed;
}

std::string ProcessorModel() {
  std::ifstream facts("/proc/cpuinfo");
  std::string model;
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    if (line.starts_with("model") || line.starts_with("cpu family") || line.starts_with("CPU part"))
      model += line;
  }
  return model;
}

}  // namespace cuboid
