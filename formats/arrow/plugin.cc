#include "formats/arrow/plugin.h"

#include "formats/arrow/parquet_io.h"
#include "formats/arrow/s3_io.h"

namespace cuboid::formats {

const ArrowPlugin* CuboidArrowPlugin4() {
  static constexpr ArrowPlugin kPlugin{OpenParquet, CreateParquet, ConnectToS3};
  return &kPlugin;
}

}  // namespace cuboid::formats
