#include "gpu/ops/sparse.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "gpu/ops/dense.h"

namespace cuboid::gpu {
namespace {

constexpr auto kOnce = Card::Purpose::kOnce;

// Indices pass for float32 where they are only cleared or downloaded.
DeviceMatrix AsCells(int32_t* indices, int64_t count) {
  return {reinterpret_cast<std::byte*>(indices), ElementType::kFloat32, false, 1, count, count};
}

AllocationPtr ZeroIndices(Card& card, int64_t count) {
  AllocationPtr indices = card.AllocateIndices(count, kOnce);
  card.Launch(FillKernel{AsCells(indices->indices(), count)});
  return indices;
}

void PrefixSum(Card& card, int32_t* numbers, int64_t count) {
  card.Call([&](Stream& stream, const Workspace& room) { stream.PrefixSum(numbers, count, room); });
}

CsrWindow WindowOf(const SparseSlice& slice) {
  return {slice.listed.view,
          slice.row_ids,
          slice.mapping.window,
          {slice.mapping.row, slice.mapping.col}};
}

bool IsWhole(const SparseSlice& slice) { return slice.mapping.window == Region::Of(slice.shape); }

// None of the slices is transposed.
Sparse AssembleUpright(Card& card, Shape shape, ElementType type, std::vector<SparseSlice> slices) {
  if (slices.size() == 1 && !slices[0].is_borrowed && IsWhole(slices[0]) &&
      slices[0].shape == shape) {
    const Sparse& same = slices[0].listed;
    return same.With(AsType(card, same.stored(), type));
  }
  int64_t cells = 0;
  for (const SparseSlice& slice : slices) {
    const Shape window = slice.mapping.window.shape();
    cells += std::min(slice.listed.view.cells, window.rows * window.cols);
    if (cells >= std::numeric_limits<int32_t>::max())
      throw DoesNotFit("a sparse operand has 2^31 cells or more");
  }
  const AllocationPtr offsets = ZeroIndices(card, shape.rows + 1);
  for (const SparseSlice& slice : slices)
    card.Launch(CountKernel{offsets->indices(), WindowOf(slice)});
  if (std::ranges::all_of(slices, IsWhole)) {
    PrefixSum(card, offsets->indices(), shape.rows + 1);
  } else {
    cells = CountsToPositions(card, offsets->indices(), shape.rows);
  }
  Sparse out = AllocateSparse(card, shape, cells, type, offsets);

  // From left to right, which leaves every row sorted. `laid` counts the cells that each has.
  std::ranges::stable_sort(slices, {}, [](const SparseSlice& slice) { return slice.mapping.col; });
  const bool side_by_side =
      !slices.empty() && slices.front().mapping.col != slices.back().mapping.col;
  const AllocationPtr laid = side_by_side ? ZeroIndices(card, shape.rows) : nullptr;
  for (const SparseSlice& slice : slices) {
    card.Launch(LayKernel{out.view, laid ? laid->indices() : nullptr, WindowOf(slice)});
    if (laid) card.Launch(CountKernel{laid->indices(), WindowOf(slice)});
  }
  return out;
}

}  // namespace

SparseSlice UploadSparse(Card& card, const Block& block, const WindowMap& mapping) {
  if (block.cells() >= std::numeric_limits<int32_t>::max())
    throw DoesNotFit("a sparse block has 2^31 cells or more");
  const Block plain = block.is_packed() ? block.PlainRows({0, block.shape().rows}, block.pool())
                                        : Block::FromBuffer(block.buffer());
  const AllocationPtr memory = card.Upload(plain.head());
  const auto on_card = [&](const void* on_host) {
    return memory->data + (static_cast<const std::byte*>(on_host) - plain.head().data());
  };
  const auto indices = [&](const uint32_t* on_host) {
    return on_host != nullptr ? reinterpret_cast<int32_t*>(on_card(on_host)) : nullptr;
  };
  return WithElement(plain.type(), [&]<typename T>() -> SparseSlice {
    const SparseView<T> view = plain.sparse<T>();
    const DeviceCsr listed{plain.type(),        view.listed_rows,      plain.shape().cols,
                           plain.cells(),       indices(view.offsets), indices(view.columns),
                           on_card(view.values)};
    return {{memory, memory, memory, listed}, plain.shape(), mapping, true, indices(view.row_ids)};
  });
}

Sparse AllocateSparse(Card& card, Shape shape, int64_t cells, ElementType type,
                      AllocationPtr offsets) {
  if (shape.cols >= std::numeric_limits<int32_t>::max())
    throw DoesNotFit("a sparse matrix has 2^31 columns or more");
  if (!offsets) offsets = card.AllocateIndices(shape.rows + 1, kOnce);
  const AllocationPtr columns = card.AllocateIndices(cells, kOnce);
  const AllocationPtr values = card.Allocate(cells * SizeOf(type), kOnce);
  return {
      offsets,
      columns,
      values,
      {type, shape.rows, shape.cols, cells, offsets->indices(), columns->indices(), values->data}};
}

int64_t CountsToPositions(Card& card, int32_t* counts, int64_t count) {
  PrefixSum(card, counts, count + 1);
  const Block sum = card.Read(AsCells(counts + count, 1));
  return std::bit_cast<int32_t>(*sum.dense<float>().data);
}

Sparse Assemble(Card& card, Shape shape, ElementType type, std::vector<SparseSlice> slices) {
  std::vector<SparseSlice> upright;
  std::vector<SparseSlice> turned;
  for (SparseSlice& slice : std::exchange(slices, {})) {
    const bool transposed = slice.mapping.transposed;
    if (transposed) slice.mapping = slice.mapping.Transposed();
    (transposed ? turned : upright).push_back(std::move(slice));
  }
  if (turned.empty()) return AssembleUpright(card, shape, type, std::move(upright));
  Sparse out = AssembleUpright(card, shape.Transposed(), type, std::move(turned));
  out = Transpose(card, out);
  if (upright.empty()) return out;
  return Interleave(card, out, AssembleUpright(card, shape, type, std::move(upright)));
}

void Scatter(Card& card, const Dense& out, const SparseSlice& slice) {
  SparseSlice upright = slice;
  if (slice.mapping.transposed) upright.mapping = slice.mapping.Transposed();
  card.Launch(ScatterKernel{slice.mapping.transposed ? out.view.Transposed() : out.view,
                            WindowOf(upright)});
}

Sparse Window(Card& card, const Sparse& in, const Region& window) {
  return Assemble(card, window.shape(), in.view.type, {{in, in.shape(), {window}}});
}

Sparse Transpose(Card& card, const Sparse& in) {
  const Shape shape = in.shape().Transposed();
  if (in.view.cells == 0) return Assemble(card, shape, in.view.type, {});
  Sparse out = AllocateSparse(card, shape, in.view.cells, in.view.type);
  card.Call([&](Stream& stream, const Workspace& workspace) {
    stream.Transpose(out.view, in.view, workspace);
  });
  return out;
}

Sparse TransposeInParts(Card& card, const Sparse& in) {
  const int64_t parts = std::min<int64_t>(in.view.cols, 8);
  card.Trim({});
  Sparse out = AllocateSparse(card, in.shape().Transposed(), in.view.cells, in.view.type);
  for (int64_t n = 0, cells = 0; n < parts; ++n) {
    const Range cols = EvenPart(in.view.cols, parts, n);
    {
      const Sparse part = Transpose(card, Window(card, in, {{0, in.view.rows}, cols}));
      card.Launch(AppendKernel{out.view, part.view, cols.begin, cells});
      cells += part.view.cells;
    }
    card.Trim({});
  }
  return out;
}

Sparse Interleave(Card& card, const Sparse& a, const Sparse& b) {
  if (b.view.cells == 0) return a;
  Sparse out = AllocateSparse(card, a.shape(), a.view.cells + b.view.cells, a.view.type);
  card.Launch(InterleaveKernel{out.view, a.view, b.view});
  return out;
}

Sparse Filter(Card& card, const Array& in, const Dense& flags) {
  const DeviceCells all = CellsOf(in);
  const AllocationPtr positions = card.AllocateIndices(all.cells() + 1, kOnce);
  card.Launch(FlagKernel{positions->indices(), flags.view});
  const int64_t cells = CountsToPositions(card, positions->indices(), all.cells());
  if (all.is_sparse() && cells == all.cells()) return std::get<Sparse>(in);
  Sparse out = AllocateSparse(card, all.shape(), cells, all.type());
  card.Launch(FilterKernel{out.view, all, positions->indices()});
  return out;
}

Sparse DropZeros(Card& card, const Array& in) {
  const auto* sparse = std::get_if<Sparse>(&in);
  return Filter(card, in, sparse != nullptr ? sparse->stored() : std::get<Dense>(in));
}

Dense Densify(Card& card, const Array& in) {
  const auto* sparse = std::get_if<Sparse>(&in);
  if (sparse == nullptr) return std::get<Dense>(in);
  Dense out = Filled(card, sparse->shape(), sparse->view.type, 0);
  Scatter(card, out, SparseSlice::At(*sparse, {0, 0}));
  return out;
}

}  // namespace cuboid::gpu
