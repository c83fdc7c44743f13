#include "optimizer/solvers/row_block_call.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

constexpr int64_t kBandsPerThread = 4;
// LAPACK counts its workspace in 32 bits.
constexpr double kLargestTileBytes = 16e9;

// What the user can do if that routine is too large.
std::string_view AlternativeTo(Routine::Method method) {
  using enum Routine::Method;
  switch (method) {
    case kSolve:
      return "use lstsq if it is sparse; only a symmetric positive definite system is spread over "
             "the workers";
    case kLogDet:
      return "use a symmetric positive definite matrix, which is spread over the workers";
    case kQrQ:
      return "factor a matrix with fewer columns";
    case kEigh:
    case kSvd:
      return "use svd, which finds the largest singular values of far larger matrices";
    default:
      return "solve for fewer unknowns";
  }
}

}  // namespace

double LoneTileBytes(const Cluster& cluster) {
  return std::min(0.75 * cluster.least_memory_bytes(), kLargestTileBytes);
}

double RowBlockBuilder::Bytes(int64_t band) const {
  const auto share = [band](int64_t rows) {
    return band < rows ? static_cast<double>(band) / static_cast<double>(rows) : 1;
  };
  // The result is made as one block, and then cut up.
  double bytes = 2 * share(shape.rows) * shape.area() * sizeof(double);
  std::vector<OperandSize> sizes;
  for (const NodePtr& operand : partitioned) {
    const auto [rows, cols] = operand->shape();
    sizes.push_back({{std::min(band, rows), cols}, share(rows) * operand->cells});
    bytes += share(rows) * operand->bytes();
  }
  for (const NodePtr& operand : whole) {
    sizes.push_back({operand->shape(), operand->cells});
    bytes += operand->bytes();
  }
  return bytes + CostOf(routine, sizes).scratch_bytes;
}

int64_t RowBlockBuilder::AllRows() const {
  return PowerOfTwoAtLeast(std::max(shape.rows, partitioned.front()->shape().rows));
}

std::optional<int64_t> RowBlockBuilder::BandWithin(double bytes, int64_t preferred,
                                                   int64_t least) const {
  for (int64_t band = std::max(preferred, least); band >= least; band /= 2) {
    if (Bytes(band) <= bytes) return std::min(band, AllRows());
  }
  return std::nullopt;
}

int64_t RowBlockBuilder::ParallelBand(int64_t least, const std::string& what,
                                      const Cluster& cluster) const {
  constexpr int64_t kFewestCells = 1 << 14;
  const int64_t preferred = std::max(shape.rows / (kBandsPerThread * cluster.threads()),
                                     kFewestCells / std::max<int64_t>(shape.cols, 1));
  if (const auto band =
          BandWithin(cluster.tile_memory_bytes(), PowerOfTwoAtLeast(preferred), least))
    return *band;
  if (const auto band = BandWithin(LoneTileBytes(cluster), least, least)) return *band;
  throw TooLarge(least, what, cluster);
}

Error RowBlockBuilder::TooLarge(int64_t band, const std::string& what,
                                const Cluster& cluster) const {
  const std::string need = Format("{} needs {} on one worker", what, FormatBytes(Bytes(band)));
  const std::string alternative(AlternativeTo(routine.method));
  if (Bytes(band) > kLargestTileBytes) {
    return {ErrorCode::kLimit,
            Format("{}, and one call of LAPACK is limited to {}, however much the worker has", need,
                   FormatBytes(kLargestTileBytes)),
            alternative};
  }
  return {ErrorCode::kLimit,
          Format("{}, which can give it {} of its {}", need, FormatBytes(LoneTileBytes(cluster)),
                 FormatBytes(cluster.least_memory_bytes())),
          "raise --memory, or " + alternative};
}

void RowBlockBuilder::RequireWithinLapack(int64_t band, const std::string& what,
                                          const Cluster& cluster) const {
  if (Bytes(band) > kLargestTileBytes) throw TooLarge(band, what, cluster);
}

bool RowBlockBuilder::FitsAtOnce(const Cluster& cluster) const {
  return Bytes(AllRows()) <= LoneTileBytes(cluster);
}

NodePtr RowBlockBuilder::In(int64_t band) const {
  op::RowBlockCall op{routine, band, std::vector(partitioned.size(), band)};
  op.operand_bands.resize(partitioned.size() + whole.size(), op::RowBlockCall::kWhole);
  Node node{
      .op = std::move(op), .operands = partitioned, .type = {shape, Kind::kDense, routine.type}};
  node.operands.insert(node.operands.end(), whole.begin(), whole.end());
  return FinishNode(std::move(node));
}

NodePtr RowBlockBuilder::AtOnce(const std::string& what, const Cluster& cluster) const {
  if (!FitsAtOnce(cluster)) throw TooLarge(AllRows(), what, cluster);
  return In(AllRows());
}

}  // namespace cuboid
