#pragma once

#include <optional>
#include <vector>

#include "optimizer/methods/product_space.h"

// The multiply methods of "DistME: A Fast and Elastic Distributed Matrix Computation Engine using
// GPUs". Each is a pure function that proposes schedules; the simulator prices them.
namespace cuboid {

// The few splits into exactly this many cuboids that move the least, by Equation 4.
std::vector<CuboidSplit> Grids(const ProductSize& size, int64_t cuboids);

// Splits that are likely to be fast, the most likely first, or only the `forced` one. Each comes in
// the forms in which it may fit the workers' memory and keep their threads busy.
std::vector<Schedule> ProposeCuboidMm(const ProductSpace& space, std::optional<CuboidSplit> forced);

// The same cuboids in short rounds, behind which transfers can hide, and also with relay trees.
std::vector<Schedule> ProposeForSlowLinks(const Schedule& plain, const ProductSpace& space);

// The schedule with its cuboids half as tall, half as wide and in twice the rounds, as far as its
// voxels allow.
Schedule Halved(const Schedule& schedule, const ProductSpace& space);

// BMM, CPMM and RMM are corners of CuboidMM's (P, Q, R), and their tasks hold whole cuboids.
CuboidSplit CornerOf(MultiplyMethod method, const ProductSize& size);
Schedule ProposeCorner(MultiplyMethod method, const ProductSpace& space);
// Which of the workers RMM gives its n-th voxel to. Each run of that many gives every worker one.
int64_t HashedWorker(int64_t voxel, int64_t workers);

}  // namespace cuboid
