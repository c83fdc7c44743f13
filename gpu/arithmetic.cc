#include "gpu/arithmetic.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ops/strassen.h"

namespace cuboid::gpu {
namespace {

// A reduction starts with about this many threads, which fill any card, and each later pass leaves
// one state of every `kFanIn`.
constexpr int64_t kFoldThreads = 1 << 16;
constexpr int64_t kFanIn = 16;

void Launch(Card& card, const Kernel& kernel, const Dense& out, std::vector<AllocationPtr> read) {
  card.Submit(out.memory, std::move(read),
              [&](Stream& stream, const Workspace&) { stream.Launch(kernel); });
}

struct CardBackend {
  using Matrix = Dense;

  Dense Allocate(Shape shape) { return card.AllocateDense(shape, type); }
  void Add(const Dense& c, const Dense& a, const Dense& b) { gpu::Add(card, c, a, b); }
  void Subtract(const Dense& c, const Dense& a, const Dense& b) { gpu::Add(card, c, a, b, -1); }
  void Multiply(const Dense& c, const Dense& a, const Dense& b, bool add) {
    card.Submit(c.memory, {a.memory, b.memory}, [&](Stream& stream, const Workspace&) {
      stream.Gemm(c.view, a.view, b.view, add);
    });
  }

  Card& card;
  ElementType type;
};

// False if there is no room. Then what was to be added to is unchanged.
bool TryStrassen(CardBackend backend, const Dense& c, const Dense& a, const Dense& b, bool add,
                 int64_t cutoff) {
  // The temporaries are row-major, and additions are fastest when all matrices agree.
  if (c.view.column_major) {
    return TryStrassen(backend, c.Transposed(), b.Transposed(), a.Transposed(), add, cutoff);
  }
  try {
    const Dense product = add ? backend.Allocate(c.shape()) : c;
    Strassen(backend, product, a, b, cutoff);
    if (add) backend.Add(c, c, product);
    return true;
  } catch (const DeviceFull&) {
    return false;
  }
}

}  // namespace

void Zero(Card& card, const Dense& out) { Launch(card, ZeroKernel{out.view}, out, {}); }

void Copy(Card& card, const Dense& out, const Dense& in) {
  Launch(card, CopyKernel{out.view, in.view}, out, {in.memory});
}

void Add(Card& card, const Dense& out, const Dense& a, const Dense& b, double sign) {
  Launch(card, AddKernel{out.view, a.view, b.view, sign}, out, {a.memory, b.memory});
}

void Scatter(Card& card, const Dense& out, const Sparse& in) {
  if (in.memory) Launch(card, ScatterKernel{out.view, in.view}, out, {in.memory});
}

Dense Compact(Card& card, const Dense& in, ElementType type) {
  const Dense out = card.AllocateDense(in.shape(), type);
  Copy(card, out, in);
  return out;
}

Sparse Transpose(Card& card, const Sparse& in) {
  const Sparse out = card.AllocateSparse({in.view.cols, in.view.rows}, in.view.cells, in.view.type);
  if (!out.memory) return out;
  card.Submit(out.memory, {in.memory}, [&](Stream& stream, const Workspace& workspace) {
    stream.Transpose(out.view, in.view, workspace);
  });
  return out;
}

void Multiply(Card& card, const Dense& c, const Dense& a, const Dense& b, bool add,
              std::optional<int64_t> strassen_cutoff) {
  CardBackend backend{card, c.view.type};
  if (strassen_cutoff && StrassenApplies(c.shape(), a.view.cols, *strassen_cutoff) &&
      TryStrassen(backend, c, a, b, add, *strassen_cutoff)) {
    return;
  }
  backend.Multiply(c, a, b, add);
}

void AddProduct(Card& card, const Dense& c, const Sparse& a, const Dense& b) {
  if (!a.memory) return;
  card.Submit(c.memory, {a.memory, b.memory}, [&](Stream& stream, const Workspace& workspace) {
    stream.Spmm(c.view, a.view, b.view, workspace);
  });
}

Dense MapCells(Card& card, const CellProgram& program, std::span<const Dense> inputs, Shape shape) {
  const Dense out = card.AllocateDense(shape, program.type);
  MapKernel kernel{out.view, static_cast<int32_t>(program.instructions.size())};
  std::ranges::copy(program.instructions, kernel.instructions.begin());
  std::vector<AllocationPtr> read;
  for (const Dense& input : inputs) {
    kernel.inputs[read.size()] = input.view;
    read.push_back(input.memory);
  }
  Launch(card, kernel, out, std::move(read));
  return out;
}

Dense EmptyState(Card& card, const Reduction& reduction, int64_t lanes) {
  const Dense state = card.AllocateDense({reduction.state_rows(), lanes}, ElementType::kFloat64);
  Zero(card, state);
  return state;
}

void ReduceTile(Card& card, const Reduction& reduction, const Dense& state, const Dense& tile,
                const Region& region) {
  const int64_t lanes = state.view.cols;
  int64_t ways = std::min(CeilDiv(tile.view.cells() / lanes, kFanIn), CeilDiv(kFoldThreads, lanes));
  const Dense partial = card.AllocateDense({state.view.rows, ways * lanes}, ElementType::kFloat64);
  Launch(card, FoldKernel{{reduction.op, partial.view}, tile.view, reduction, region, ways},
         partial, {tile.memory});
  const auto of_ways = [&](int64_t begin, int64_t end) {
    return partial.Window({{0, state.view.rows}, {begin * lanes, end * lanes}});
  };
  while (ways > kFanIn) {
    const int64_t fewer = CeilDiv(ways, kFanIn);
    MergeStates(card, reduction, of_ways(0, fewer), of_ways(fewer, ways));
    ways = fewer;
  }
  MergeStates(card, reduction, state, of_ways(0, ways));
}

void MergeStates(Card& card, const Reduction& reduction, const Dense& state, const Dense& more) {
  Launch(card, MergeKernel{{reduction.op, state.view}, {reduction.op, more.view}}, state,
         {more.memory});
}

Dense FinishReduction(Card& card, const Reduction& reduction, const Dense& state,
                      ElementType type) {
  const Shape row{1, state.view.cols};
  const Dense out =
      card.AllocateDense(reduction.lanes == ReduceAxis::kRows ? row.Transposed() : row, type);
  Launch(card, FinishKernel{out.view, {reduction.op, state.view}, reduction}, out, {state.memory});
  return out;
}

}  // namespace cuboid::gpu
