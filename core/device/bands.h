#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/device/task_cuboid.h"

namespace cuboid::gpu {

// A rectangle of a task's tiles, without gaps, that a card treats as one tile. So its launches do
// not grow with the number of blocks.
struct Band {
  Region voxels;
  Region cells;  // in the matrix
  // By the program's inputs. Those of a product with a dense result are left empty.
  std::vector<SubmatrixRef> inputs;
  // Of its first tile, and of what that reads of each input. A routine needs them.
  int64_t tile_rows = 0;
  std::vector<int64_t> heights;
  // About what its inputs and steps take of a card. Infinite if it is so long and so sparse that
  // listing its rows would dwarf the work.
  double bytes = 0;
  double streamed_bytes = 0;  // of those, the operands of sparse products, which can come in parts

  bool is_one_tile() const { return voxels.shape() == Shape{1, 1}; }
};

class BandCutter {
 public:
  // The references must outlive it.
  BandCutter(const Program& program, const Task& task, const TaskCuboid& cuboid);

  // Covers the tiles among these voxels, with bands of at most so many bytes or of one tile.
  std::vector<Band> Cut(const Region& face, double most_bytes) const;
  // Along the side that saves more.
  std::array<Band, 2> Halve(const Band& band) const;
  // As which the card takes one of the program's inputs.
  Kind KindOf(size_t input) const { return forms_[input].kind; }

 private:
  // Which side of the tiles a side of an input goes along. Unless it is broadcast.
  enum class Along : uint8_t {
    kNeither,
    kRows,
    kColumns,
    kStacked,  // as `kRows`, whatever their own number
  };
  struct Form {
    Along rows = Along::kRows;
    Along cols = Along::kColumns;
    Kind kind = Kind::kDense;
    const TaskProduct* product = nullptr;  // of which it is an operand
    bool is_right = false;
  };

  void Describe(const Step& any, const TaskProduct*& next_product);
  std::vector<Region> Rectangles(const Region& face) const;
  Band BandOf(const Region& voxels) const;
  SubmatrixRef Join(const Band& band, size_t input) const;
  SubmatrixRef Stacked(const Band& band, size_t input) const;
  void Weigh(Band& band) const;

  const std::vector<Kind> kinds_;  // by step
  const Task& task_;
  const TaskCuboid& cuboid_;
  std::vector<Form> forms_;  // by the program's inputs
  int dense_results_ = 0;    // of a tile's size, that its steps make
  int sparse_results_ = 0;
};

}  // namespace cuboid::gpu
