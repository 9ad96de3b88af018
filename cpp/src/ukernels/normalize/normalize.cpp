#include "ukernels/normalize/normalize.h"

#include "ukernels/normalize/columns.h"
#include "ukernels/normalize/finalize.h"
#include "ukernels/normalize/overlapped.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class P>
constexpr GroupPass gathering() {
  return {{sweep_rows<P>, sweep_columns<P>}, merge<P>, finalize<P>, P::kWrites};
}

template <class P>
constexpr GroupPass gathering_for_norm() {
  GroupPass pass = gathering<P>();
  pass.finalize_rescaled = finalize<P, true>;
  return pass;
}

template <class T>
constexpr GroupPass magnitude() {
  return {
      {sweep_rows<Magnitude<T>>, sweep_columns<Magnitude<T>>}, nullptr, choose_factors<T>, false};
}

template <class P>
constexpr GroupPass writing() {
  return {{sweep_rows<P>, sweep_columns<P>}, nullptr, nullptr, true};
}

constexpr GroupPass overlapped(GroupPass::Sweep rows) {
  return {{rows, nullptr}, nullptr, nullptr, true};
}

template <class T>
constexpr NormalizeTable::Passes passes() {
  return {
      Vec<T>::kLanes,
      {
          gathering<Max<T>>(),
          gathering<Exp<T, true>>(),
          gathering<Exp<T, false>>(),
          gathering<LogExpSum<T>>(),
          gathering_for_norm<Mean<T>>(),
          gathering_for_norm<Variance<T>>(),
          gathering_for_norm<MeanSquare<T>>(),
          writing<Weighted<Scale<T>, false>>(),
          writing<Shift<T>>(),
          writing<Weighted<Standardize<T>, true>>(),
          magnitude<T>(),
          writing<Rescale<T>>(),
          overlapped(softmax_rows<T>),
          overlapped(
              norm_rows<layer_norm_rows<T>, Weighted<Standardize<T>, true>, Mean<T>, Variance<T>>),
          overlapped(norm_rows<rms_norm_rows<T>, Weighted<Scale<T>, false>, MeanSquare<T>>),
          overlapped(standardize_rows<T>),
      },
      are_in_range<T>};
}

}  // namespace

constexpr NormalizeTable normalizers = {passes<float>(), passes<double>()};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
