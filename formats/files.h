#pragma once

#include <filesystem>
#include <memory>
#include <span>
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
// Likewise a table, of any size. If columns are `declared` it has just those: they are found by
// name, or by position in a file without a header. Otherwise text is read through at once, for the
// types of its columns, and again by the scan.
std::unique_ptr<TableSource> OpenTable(const FileRequest& request,
                                       std::span<const Column> declared = {});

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
