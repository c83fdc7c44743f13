#include "formats/arrow/plugin.h"

#include "formats/arrow/parquet_io.h"

namespace cuboid::formats {

const ArrowPlugin* CuboidArrowPlugin1() {
  static constexpr ArrowPlugin kPlugin{OpenParquet, CreateParquet};
  return &kPlugin;
}

}  // namespace cuboid::formats
