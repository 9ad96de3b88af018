#include "ukernels/select/select.h"

#include "simd/row.h"
#include "ukernels/row_cursor.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// Calls `visit(starts, fill)` for each row, where `fill(compute)` writes the row's vectors.
template <class T, bool IsBool, class Visit>
LANEWISE_INLINE void for_each_row(const Block& block, Visit visit) {
  using V = Vec<T>;
  const int64_t cols = block.cols;
  const bool streams =
      block.operands[SelectTable::kOut].is_streaming && suits_streaming(cols * sizeof(T));
  RowCursor<SelectTable::kY + 1> start(block);
  for (int64_t left = block.rows; left > 0; --left, start.advance()) {
    const RowWriter out(start(SelectTable::kOut), streams);
    visit(start, [&](auto compute) LANEWISE_INLINE_LAMBDA {
      map_row<V::kLanes, 4>(cols, compute, [out](auto at, V v) LANEWISE_INLINE_LAMBDA {
        if constexpr (IsBool) v = select(v == V(0), v, V(1));
        out.write(at, v);
      });
    });
  }
}

/// One flag chooses a whole row.
template <class T, bool IsBool>
void choose_rows(const Block& block) {
  for_each_row<T, IsBool>(block, [&](const auto& start, auto fill) LANEWISE_INLINE_LAMBDA {
    const auto chosen =
        *start(SelectTable::kCondition) != std::byte{0} ? SelectTable::kX : SelectTable::kY;
    block.operands[chosen].is_splat ? fill(row_reader<T, true>(start(chosen)))
                                    : fill(row_reader<T, false>(start(chosen)));
  });
}

template <class T, bool IsBool, bool XIsSplat, bool YIsSplat>
void select_rows(const Block& block) {
  using V = Vec<T>;
  for_each_row<T, IsBool>(block, [](const auto& start, auto fill) LANEWISE_INLINE_LAMBDA {
    const std::byte* condition = start(SelectTable::kCondition);
    const auto x = row_reader<T, XIsSplat>(start(SelectTable::kX));
    const auto y = row_reader<T, YIsSplat>(start(SelectTable::kY));
    fill([&](auto at) LANEWISE_INLINE_LAMBDA {
      const auto flags = load<uint8_t, V::kLanes>(condition, at);
      if constexpr (sizeof(T) == 1) {
        return select(flags == V(0), y(at), x(at));
      } else {
        return select(widen<T>(flags) == V(0), y(at), x(at));
      }
    });
  });
}

template <class T, bool IsBool = false>
void select_block(const Block& block) {
  if (block.operands[SelectTable::kCondition].is_splat) return choose_rows<T, IsBool>(block);
  const bool x_is_splat = block.operands[SelectTable::kX].is_splat;
  const bool y_is_splat = block.operands[SelectTable::kY].is_splat;
  if (x_is_splat && y_is_splat) return select_rows<T, IsBool, true, true>(block);
  if (x_is_splat) return select_rows<T, IsBool, true, false>(block);
  if (y_is_splat) return select_rows<T, IsBool, false, true>(block);
  select_rows<T, IsBool, false, false>(block);
}

}  // namespace

constexpr SelectTable selects = {
    {select_block<uint8_t>, select_block<uint16_t>, select_block<uint32_t>, select_block<uint64_t>},
    select_block<uint8_t, true>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
