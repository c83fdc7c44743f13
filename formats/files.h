#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/data/batch.h"
#include "core/data/matrix_source.h"
#include "core/exchange/picture.h"
#include "formats/base/request.h"

// All that the other folders see of this one. A bad file or option throws an `Error`, at once or
// while a source is read, that names the file, the line and the cause.
namespace cuboid {

// Opens a matrix in the format that its content, name and options tell. The request must outlive
// it.
std::unique_ptr<MatrixSource> ReadMatrix(const FileRequest& request);
// Reads all columns of a small file, text included.
Table ReadTable(const FileRequest& request);

// These write `target` in the format that the name and options tell, and warn of what that drops.
void WriteMatrix(MatrixSource& matrix, const FileRequest& request,
                 const std::filesystem::path& target);
void WriteTable(TableSource& table, const FileRequest& request,
                const std::filesystem::path& target);

// If the name or the options ask for a picture and not for the cells: the pixels that it may take.
std::optional<Shape> PictureFrame(const FileRequest& request);
std::string EncodePng(const Picture& picture);
void WritePicture(const Picture& picture, const FileRequest& request,
                  const std::filesystem::path& target);

}  // namespace cuboid
