#include "ukernels/reduce/reduce.h"

#include "ukernels/reduce/column_indices.h"
#include "ukernels/reduce/row_indices.h"
#include "ukernels/reduce/totals.h"
#include "ukernels/reduce/values.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class Op>
constexpr Reducer kValues{values_along<Op>, values_across<Op>};
template <class Op>
constexpr Reducer kWidening{values_along<Op>, values_across<Op>, values_across<Op, float>};
template <class T>
constexpr Reducer kLeast = kValues<Least<T>>;
template <class T>
constexpr Reducer kFirstLeast{indices_along<T>, indices_across<T>};

}  // namespace

constexpr ReductionTable reductions = {
    kValues<Sum<int32_t>>,
    kValues<Sum<int64_t>>,
    kValues<Sum<float>>,
    kWidening<Sum<double>>,
    kWidening<Squares>,
    {{kLeast<int8_t>, kLeast<int16_t>, kLeast<int32_t>, kLeast<int64_t>},
     kLeast<float>,
     kLeast<double>},
    {{kFirstLeast<int8_t>, kFirstLeast<int16_t>, kFirstLeast<int32_t>, kFirstLeast<int64_t>},
     kFirstLeast<float>,
     kFirstLeast<double>},
    {truths_along, indices_across<int8_t>},
    add_int64,
    add_float64,
    merge_least<int64_t>,
    merge_least<double>,
    merge_first_least<int64_t>,
    merge_first_least<double>,
    correct,
    divide,
};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
