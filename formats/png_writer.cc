#include <png.h>

#include <vector>

#include "core/base/string_format.h"
#include "formats/base/options.h"
#include "formats/file_format.h"
#include "formats/files.h"
#include "formats/io/compression.h"

namespace cuboid {

std::optional<Shape> PictureFrame(const FileRequest& request) {
  constexpr int64_t kUsualSide = 800;
  constexpr int64_t kLongestSide = 4096;
  const formats::DataFile file{.name = request.name, .request = &request};
  const formats::Options options(file);
  options.CheckSpelling();
  if (!formats::NamesPicture(file)) return std::nullopt;
  options.AllowOnly({"size"}, "a picture");
  const int64_t side = options.Count("size").value_or(kUsualSide);
  if (side < 1 || side > kLongestSide)
    throw options.Invalid("size", Format("from 1 to {} pixels", kLongestSide));
  return Shape{side, side};
}

std::string EncodePng(const Picture& picture) {
  constexpr Rgb kPaper = {255, 255, 255};
  const auto [height, width] = picture.pixels();
  std::vector<Rgb> pixels;
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const std::optional<double> shade = picture.ShadeAt(y, x);
      // On white, the fullest parts of a pattern should be the darkest, and none pale yellow.
      const bool pattern = picture.kind() == Kind::kSparse;
      pixels.push_back(!shade ? kPaper : Picture::ColourOf(pattern ? 0.8 * (1 - *shade) : *shade));
    }
  }
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<uint32_t>(width),
                  .height = static_cast<uint32_t>(height),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    throw Error(ErrorCode::kInternal, std::string("cannot encode a picture: ") + image.message);
  bytes.resize(size);
  return bytes;
}

void WritePicture(const Picture& picture, const FileRequest& request,
                  const std::filesystem::path& target) {
  const auto sink = formats::CreateContent({request.name, target, &request});
  sink->Write(EncodePng(picture));
  sink->Finish();
}

}  // namespace cuboid
