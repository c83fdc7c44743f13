#include "gpu/block_loader.h"

#include "core/task/malformed_task.h"
#include "gpu/arithmetic.h"

namespace cuboid::gpu {
namespace {

Dense Laid(const Dense& block, const Overlay& overlay) {
  RequireWindowIn(block.shape(), overlay.window);
  const Dense window = block.Window(overlay.window);
  return overlay.transposed ? window.Transposed() : window;
}

}  // namespace

Dense BlockLoader::Assemble(const Input& input, ElementType type) {
  if (input.pieces.size() == 1 && input.pieces[0].overlay.target() == Region::Of(input.shape)) {
    return LoadDense(input.pieces[0], type);
  }
  // In the order of the blocks, so that the copies read and write whole lines of memory.
  const bool transposed = !input.pieces.empty() && input.pieces[0].overlay.transposed;
  const Dense out = transposed ? card_.AllocateDense(input.shape.Transposed(), type).Transposed()
                               : card_.AllocateDense(input.shape, type);
  Paint(out, input);
  return out;
}

Dense BlockLoader::AssembleAligned(const Input& input, ElementType type) {
  const Dense out = card_.AllocateDense(input.shape, type, kRowAlignment);
  Paint(out, input);
  return out;
}

Dense BlockLoader::LoadDense(const Piece& piece, ElementType type) {
  const Resident block = Load(piece, type);
  if (const auto* dense = std::get_if<Dense>(&block)) {
    const Dense laid = Laid(*dense, piece.overlay);
    return laid.view.type == type ? laid : Compact(card_, laid, type);
  }
  const Dense window = card_.AllocateDense(piece.overlay.window.shape(), type);
  Zero(card_, window);
  Scatter(card_, window, std::get<Sparse>(block));
  return piece.overlay.transposed ? window.Transposed() : window;
}

Sparse BlockLoader::LoadSparse(const Piece& piece, ElementType type) {
  const BlockKey key{piece.block.id, piece.overlay.window, type, piece.overlay.transposed};
  if (const std::optional<Resident> found = Find(key)) return std::get<Sparse>(*found);
  if (!key.transposed) return UploadWindow(Fetch(piece), key);
  // cuSPARSE can multiply by a transpose in place, but only through atomic additions.
  Piece as_stored = piece;
  as_stored.overlay.transposed = false;
  const Sparse transposed = Transpose(card_, LoadSparse(as_stored, type));
  Remember(key, transposed);
  return transposed;
}

Mosaic BlockLoader::Gather(const Input& input) {
  Mosaic mosaic{input.shape, {}};
  for (const Piece& piece : input.pieces) {
    mosaic.patches.push_back({Fetch(piece), piece.overlay});
  }
  return mosaic;
}

// All of a dense block, or the piece's window of a sparse one.
Resident BlockLoader::Load(const Piece& piece, ElementType type) {
  const BlockKey whole{piece.block.id};
  const BlockKey window{piece.block.id, piece.overlay.window, type};
  for (const BlockKey& key : {whole, window}) {
    if (const std::optional<Resident> found = Find(key)) return *found;
  }
  const Block block = Fetch(piece);
  if (block.kind() == Kind::kSparse) return UploadWindow(block, window);
  Dense dense = card_.Upload(block);
  Remember(whole, dense);
  return dense;
}

void BlockLoader::Paint(const Dense& out, const Input& input) {
  double covered = 0;
  for (const Piece& piece : input.pieces) covered += piece.overlay.window.shape().area();
  if (covered < input.shape.area()) Zero(card_, out);
  for (const Piece& piece : input.pieces) {
    Copy(card_, out.Window(piece.overlay.target()), LoadDense(piece, out.view.type));
  }
}

Sparse BlockLoader::UploadWindow(const Block& block, const BlockKey& key) {
  const Sparse sparse = card_.Upload(
      HostCsr::Of(Mosaic::Of(block).Window(key.window), key.type, card_.host_memory()));
  Remember(key, sparse);
  return sparse;
}

Block BlockLoader::Fetch(const Piece& piece) {
  host_.cancellation();
  const auto held = held_.find(piece.block.id);
  Block block = held != held_.end() ? held->second : Block::FromBuffer(host_.fetch(piece.block));
  RequireWindowIn(block.shape(), piece.overlay.window);
  if (policy_.holds) held_.emplace(piece.block.id, block);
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
