#include "kernels/take/index_reader.h"

#include "core/errors.h"
#include "ukernels/cast/casts.h"
#include "ukernels/take/take.h"

namespace lanewise {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the buffers are written before use.
IndexReader::IndexReader(DataType type, int64_t extent, Isa isa)
    : type_(type), extent_(extent), isa_(isa) {}

const int64_t* IndexReader::read(const ukernels::Matrix& indices, int64_t rows, int64_t cols) {
  const auto size = static_cast<int64_t>(data_size_from_type(type_));
  const int64_t count = rows * cols;
  const std::byte* dense = indices.data;
  if (rows > 1 || indices.col_stride != size) {
    ukernels::copies_for(isa_)->copy({rows, cols, size, indices, {gathered_, cols * size, size}});
    dense = gathered_;
  }
  if (size != sizeof(int64_t)) {
    auto* wide = reinterpret_cast<std::byte*>(positions_);
    ukernels::casts_for(isa_)->wrapping[slot_of(type_)][slot_of(DataType::S64)](dense, wide, count);
    dense = wide;
  }
  const bool wraps = is_signed_integer(type_);
  if (!ukernels::takes_for(isa_)->resolve(dense, positions_, count, extent_, wraps)) refuse(count);
  return positions_;
}

void IndexReader::refuse(int64_t count) const {
  const int64_t stray = *std::find_if(positions_, positions_ + count - 1, [this](int64_t position) {
    return position < 0 || position >= extent_;
  });
  const std::string index = is_signed_integer(type_)
                                ? std::to_string(stray < 0 ? stray - extent_ : stray)
                                : std::to_string(static_cast<uint64_t>(stray));
  throw Error(failure(ErrorCode::OUT_OF_RANGE, "take", "expected indices within an axis of extent ",
                      extent_, ", got index ", index));
}

}  // namespace lanewise
