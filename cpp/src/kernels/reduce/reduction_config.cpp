#include "kernels/reduce/reduction_config.h"

#include <algorithm>

namespace lanewise {
namespace {

// Sums of floats move to wider totals after these many elements, so that with 256-bit vectors no
// lane makes more than 32 additions in a row.
constexpr int64_t kLongestFloatRowBytes = 4096;
constexpr int64_t kTallestFloatColumn = 256;
// This many 16-bit integers cannot overflow int32, nor their row numbers uint16.
constexpr int64_t kTallestColumn = 16384;
// A byte numbers these rows, and one more.
constexpr int64_t kTallestByteColumn = 256 - ukernels::kReductionGroup;

int64_t size_of(DataType type) { return static_cast<int64_t>(data_size_from_type(type)); }

/// The bits to invert, so that the sought element is the least signed integer or float.
uint64_t flip_for(DataType type, bool seeks_greatest) {
  const uint64_t sign = uint64_t{1} << ((8 * size_of(type)) - 1);
  if (is_data_type_float(type)) return seeks_greatest ? sign : 0;
  return (is_signed_integer(type) ? 0 : sign) ^ (seeks_greatest ? ~uint64_t{0} : 0);
}

}  // namespace

ReductionConfig::ReductionConfig(const ReductionInfo& info, DataType x, DataType result, Isa isa,
                                 ReductionStage part)
    : op(info.op),
      ddof(info.ddof),
      stage(part),
      input(x),
      via(x),
      output(result),
      table(ukernels::reductions_for(isa)),
      casts(ukernels::casts_for(isa)),
      copies(ukernels::copies_for(isa)) {
  if (takes_ddof(op) || (takes_dtype(op) && output != DataType::BOOL)) {
    choose_sum();
  } else {
    choose_search();
  }
  input_size = size_of(input);
  lane_size = size_of(lanes);
  widest_size = std::max({input_size, size_of(via), lane_size});
  longest_row = (sums_floats ? kLongestFloatRowBytes : ukernels::kLongestRowBytes) / lane_size;
  tallest_column = sums_floats ? kTallestFloatColumn : kTallestColumn;
  if (gives_index(op) && lane_size == 1) tallest_column = kTallestByteColumn;
}

ukernels::Cast ReductionConfig::cast(DataType from, DataType to) const {
  return from == to ? nullptr : casts->wrapping[slot_of(from)][slot_of(to)];
}

bool ReductionConfig::gives_final_results() const {
  if (stage.kind != ReductionStage::kWhole) return false;
  if (gives_index(op)) return true;
  return lanes == output && !takes_ddof(op) && (op != Reduction::kMean || sums_floats);
}

void ReductionConfig::choose_sum() {
  const bool is_small_integer = !is_data_type_float(input) && size_of(input) <= 2;
  // Small integers add up exactly, and faster than as float64.
  sums_floats = takes_ddof(op) ||
                (is_data_type_float(output) && (output != DataType::F64 || !is_small_integer));
  // Integers need no cast to an integer dtype: wrapping their sum comes to the same.
  const bool is_wide = takes_ddof(op) || stage.kind == ReductionStage::kMerge;
  if (!is_wide && (sums_floats || is_data_type_float(input))) via = output;

  if (sums_floats) {
    const bool is_double = is_wide || output == DataType::F64;
    lanes = is_double ? DataType::F64 : DataType::F32;
    reducer = is_double ? table->sum_float64 : table->sum_float32;
    widens_across = is_double && input == DataType::F32;
    totals = DataType::F64;
    merge = table->add_float64;
    return;
  }
  const bool is_narrow = size_of(via) <= 2;
  totals = via == DataType::U64 ? via : DataType::S64;
  lanes = is_narrow ? DataType::S32 : totals;
  reducer = is_narrow ? table->sum_int32 : table->sum_int64;
  merge = table->add_int64;
}

void ReductionConfig::choose_search() {
  seeks_greatest = op != Reduction::kMin && op != Reduction::kArgmin && op != Reduction::kAll;
  can_stop_early = input == DataType::BOOL || output == DataType::BOOL;
  if (output == DataType::BOOL) {
    // The greatest or least byte is as true as any or all of them, so bytes need no cast.
    if (size_of(input) == 1) input = DataType::U8;
    via = lanes = input == DataType::U8 ? input : DataType::BOOL;
  } else if (input == DataType::BOOL) {
    lanes = DataType::U8;  // The cast makes all true bytes equal.
  } else {
    lanes = compute_type_for(input);
  }

  const ukernels::Searches& searches = gives_index(op) ? table->first_least : table->least;
  if (is_data_type_float(lanes)) {
    reducer = lanes == DataType::F32 ? searches.float32 : searches.float64;
    totals = DataType::F64;
    merge = gives_index(op) ? table->first_least_float64 : table->least_float64;
  } else {
    reducer = searches.integers[__builtin_ctzll(size_of(lanes))];
    if (input == DataType::BOOL) reducer = table->first_truth;
    totals = is_signed_integer(lanes) ? DataType::S64 : DataType::U64;
    merge = gives_index(op) ? table->first_least_int64 : table->least_int64;
  }
  lane_flip = flip_for(lanes, seeks_greatest);
  total_flip = flip_for(totals, seeks_greatest);
}

}  // namespace lanewise
