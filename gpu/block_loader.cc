#include "gpu/block_loader.h"

#include "core/task/malformed_task.h"
#include "gpu/arithmetic.h"

namespace cuboid::gpu {
namespace {

Dense Laid(const Dense& block, const WindowMap& mapping) {
  RequireWindowIn(block.shape(), mapping.window);
  const Dense window = block.Window(mapping.window);
  return mapping.transposed ? window.Transposed() : window;
}

}  // namespace

Dense BlockLoader::Assemble(const SubmatrixRef& input, ElementType type) {
  if (input.slices.size() == 1 && input.slices[0].mapping.target() == Region::Of(input.shape)) {
    return LoadDense(input.slices[0], type);
  }
  // In the order of the blocks, so that the copies read and write whole lines of memory.
  const bool transposed = !input.slices.empty() && input.slices[0].mapping.transposed;
  const Dense out = transposed ? card_.AllocateDense(input.shape.Transposed(), type).Transposed()
                               : card_.AllocateDense(input.shape, type);
  Paint(out, input);
  return out;
}

Dense BlockLoader::AssembleAligned(const SubmatrixRef& input, ElementType type) {
  const Dense out = card_.AllocateDense(input.shape, type, kRowAlignment);
  Paint(out, input);
  return out;
}

Dense BlockLoader::LoadDense(const SliceRef& slice, ElementType type) {
  const Resident block = Load(slice, type);
  if (const auto* dense = std::get_if<Dense>(&block)) {
    const Dense laid = Laid(*dense, slice.mapping);
    return laid.view.type == type ? laid : Compact(card_, laid, type);
  }
  const Dense window = card_.AllocateDense(slice.mapping.window.shape(), type);
  Zero(card_, window);
  Scatter(card_, window, std::get<Sparse>(block));
  return slice.mapping.transposed ? window.Transposed() : window;
}

Sparse BlockLoader::LoadSparse(const SliceRef& slice, ElementType type) {
  const BlockKey key{slice.block.id, slice.mapping.window, type, slice.mapping.transposed};
  if (const std::optional<Resident> found = Find(key)) return std::get<Sparse>(*found);
  if (!key.transposed) return UploadWindow(Fetch(slice), key);
  // cuSPARSE can multiply by a transpose in place, but only through atomic additions.
  SliceRef as_stored = slice;
  as_stored.mapping.transposed = false;
  const Sparse transposed = Transpose(card_, LoadSparse(as_stored, type));
  Remember(key, transposed);
  return transposed;
}

Submatrix BlockLoader::Gather(const SubmatrixRef& input) {
  Submatrix submatrix{input.shape, {}};
  for (const SliceRef& slice : input.slices) {
    submatrix.slices.push_back({Fetch(slice), slice.mapping});
  }
  return submatrix;
}

// All of a dense block, or the slice's window of a sparse one.
Resident BlockLoader::Load(const SliceRef& slice, ElementType type) {
  const BlockKey whole{slice.block.id};
  const BlockKey window{slice.block.id, slice.mapping.window, type};
  for (const BlockKey& key : {whole, window}) {
    if (const std::optional<Resident> found = Find(key)) return *found;
  }
  const Block block = Fetch(slice);
  if (block.kind() == Kind::kSparse) return UploadWindow(block, window);
  Dense dense = card_.Upload(block);
  Remember(whole, dense);
  return dense;
}

void BlockLoader::Paint(const Dense& out, const SubmatrixRef& input) {
  double covered = 0;
  for (const SliceRef& slice : input.slices) covered += slice.mapping.window.shape().area();
  if (covered < input.shape.area()) Zero(card_, out);
  for (const SliceRef& slice : input.slices) {
    Copy(card_, out.Window(slice.mapping.target()), LoadDense(slice, out.view.type));
  }
}

Sparse BlockLoader::UploadWindow(const Block& block, const BlockKey& key) {
  const Sparse sparse = card_.Upload(
      HostCsr::Of(Submatrix::Of(block).Window(key.window), key.type, card_.host_memory()));
  Remember(key, sparse);
  return sparse;
}

Block BlockLoader::Fetch(const SliceRef& slice) {
  host_.cancellation();
  const auto held = held_.find(slice.block.id);
  Block block = held != held_.end() ? held->second : Block::FromBuffer(host_.fetch(slice.block));
  RequireWindowIn(block.shape(), slice.mapping.window);
  if (policy_.holds) held_.emplace(slice.block.id, block);
  return block;
}

std::optional<Resident> BlockLoader::Find(const BlockKey& key) {
  const auto found = uncached_.find(key);
  return found != uncached_.end() ? found->second : card_.cache().Find(key);
}

void BlockLoader::Remember(const BlockKey& key, const Resident& block) {
  if (policy_.caches) {
    card_.cache().InsertCopy(key, block);
  } else {
    uncached_.emplace(key, block);
  }
}

}  // namespace cuboid::gpu
