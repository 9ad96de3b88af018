#include "ukernels/select.h"

#include "simd/row.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class T>
void select_rows(const Block& block) {
  using V = Vec<T>;
  const int64_t cols = block.cols;
  const bool streams =
      block.operands[SelectTable::kOut].is_streaming && suits_streaming(cols * sizeof(T));
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto start = [&](SelectTable::Operand operand) {
      return block.operands[operand].data + (row * block.operands[operand].stride);
    };
    const std::byte* condition = start(SelectTable::kCondition);
    const std::byte* x = start(SelectTable::kX);
    const std::byte* y = start(SelectTable::kY);
    const RowWriter out(start(SelectTable::kOut), streams);
    const auto write = [out](auto at, V v) LANEWISE_INLINE_LAMBDA { out.write(at, v); };

    if (block.operands[SelectTable::kCondition].is_splat) {
      const std::byte* chosen = *condition != std::byte{0} ? x : y;
      map_row<V::kLanes, 2>(cols, [chosen](auto at) { return load<T>(chosen, at); }, write);
      continue;
    }
    const auto choose = [&](auto at) LANEWISE_INLINE_LAMBDA {
      const auto flags = load<uint8_t, V::kLanes>(condition, at);
      if constexpr (sizeof(T) == 1) {
        return select(flags == V(0), load<T>(y, at), load<T>(x, at));
      } else {
        return select(widen<T>(flags) == V(0), load<T>(y, at), load<T>(x, at));
      }
    };
    map_row<V::kLanes, 2>(cols, choose, write);
  }
}

}  // namespace

constexpr SelectTable selects = {
    {select_rows<uint8_t>, select_rows<uint16_t>, select_rows<uint32_t>, select_rows<uint64_t>}};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
