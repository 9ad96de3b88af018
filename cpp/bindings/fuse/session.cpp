#include "fuse/session.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <string>
#include <utility>

#include "arrays/dtypes.h"
#include "fuse/lazy_array.h"
#include "fuse/rules.h"
#include "fuse/support/owned_array.h"
#include "fuse/tape_plan.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

// A loop's tape is flushed between two iterations, so that later ones find the same plan.
constexpr size_t kMostCallsInLoop = 96;
constexpr size_t kMostSmallCallsInLoop = 12;
constexpr size_t kMostCalls = 400;
// Plain code runs faster, and another thread may be waiting for an array. But a flush splits a
// pass.
constexpr int kLongestIdleStreak = 8;
constexpr int kLongestIdleStreakWithWorkPending = 64;
// A loop would have freed these arrays, but the tape reads them.
constexpr int64_t kMostNewBytes = int64_t{4} << 20;

// In microseconds. A call whose shapes keep changing, as in a factorisation, gains less than the
// cost of its plans. Each time that it falls this far behind, it leaves more to NumPy.
constexpr double kMostPlanningDebt = 3000;
constexpr double kCostOfPlan = 100;
constexpr double kCostOfPlannedCall = 15;
constexpr double kGainPerElement = 1e-4;

/// Which arrays of a storage something other than the tape refers to.
struct Liveness {
  size_t count = 0;
  const Lazy* last = nullptr;
  /// The real array.
  py::object array;
  Layout layout;
};

py::object allocate(const Layout& layout, Fill fill) {
  return fill == Fill::kZeros ? zeroed_array(layout) : owned_array(layout);
}

py::object scalar_in(py::handle array) {
  return checked(PyArray_ToScalar(first_element(array), as_array(array)));
}

void log_plan(py::handle log, const graph::Plan& plan) {
  log.attr("ran")(plan.explain([log](const std::vector<uint32_t>& calls) {
    py::list numbers;
    for (const uint32_t call : calls) numbers.append(call);
    return log.attr("sources")(numbers).cast<std::string>();
  }));
}

}  // namespace

Session& Session::current() {
  thread_local Session session;
  return session;
}

bool Session::reports_errors() {
  PyObject* value = nullptr;
  if (PyContextVar_Get(tracer().error_state.ptr(), nullptr, &value) < 0)
    throw py::error_already_set();
  auto state = py::reinterpret_steal<py::object>(value);
  if (state.is(tracer().default_error_state)) return false;
  if (state.ptr() != error_state_) {
    reports_errors_ = call_with_array(tracer().reports_errors, nullptr, 0).cast<bool>();
    Py_XSETREF(error_state_, state.release().ptr());
  }
  return reports_errors_;
}

void Session::flush() {
  if (tape.empty()) return;
  tape.set_flushing();
  try {
    compute();
  } catch (...) {
    for (const Lazy& lazy : tape.arrays) abandon(lazy.object);
    counts_ = {};
    tape.clear();
    mode.finalizers.release();
    throw;
  }
  counts_ = {};
  tape.clear();
  mode.finalizers.release();
}

void Session::explain(py::handle cause, py::handle reason) const {
  if (mode.log) call_python(mode.log.attr("interrupted"), cause, reason);
}

void Session::flush_for(py::handle cause) {
  if (tape.empty()) return;
  explain(cause);
  flush();
}

void Session::refuse_if_strict(py::handle cause, py::handle reason) {
  if (!mode.is_strict) return;
  const py::object error = call_python(tracer().refusal, cause, reason);
  if (!mode.refusal) mode.refusal = error;
  py::set_error(py::type::handle_of(error), error);
  throw py::error_already_set();
}

bool Session::is_lazy_truth(py::handle value) const {
  const Lazy* const lazy = value ? tape.find(value) : nullptr;
  return lazy != nullptr && lazy->is_scalar && lazy->layout.type == DataType::BOOL;
}

py::object Session::computed_truth(py::object lazy) {
  explain(py::str("a truth value"), py::str("it is computed at once"));
  mode.has_computed_truth = true;
  tape.arrays[index_of_lazy(lazy)].is_scalar = false;
  flush();
  return checked(PyArray_Return(as_array(lazy.release())));
}

void Session::follow_finalizer(py::handle object) {
  if (mode.finalizers.add(object)) return;
  const py::str cause("an object with a finalizer");
  refuse_if_strict(cause);
  flush_for(cause);
  mode.smallest_work = INT64_MAX;
}

void Session::count_call(const Fragment& fragment, int64_t elements) {
  ++mode.deferred_calls;
  counts_.elements += static_cast<double>(elements);
  counts_.has_huge_call = counts_.has_huge_call || elements >= kHugeWork;
  if (elements < kSmallestFusedWork) ++counts_.small_calls;
  if (mode.log) call_python(mode.log.attr("called"), py::int_(tape.calls.size()), fragment.detail);
}

void Session::flush_if_long() {
  if (tape.calls.size() >= kMostCalls || tape.arrays.size() >= 4 * kMostCalls) flush();
}

void Session::count_array(py::handle result) {
  if (!tape.empty() && result && PyArray_Check(result.ptr()) &&
      PyArray_CHKFLAGS(as_array(result), NPY_ARRAY_OWNDATA)) {
    counts_.new_bytes += PyArray_NBYTES(as_array(result));
  }
}

void Session::flush_between_iterations() {
  if (tape.calls.size() >= kMostCallsInLoop || counts_.small_calls >= kMostSmallCallsInLoop ||
      counts_.new_bytes >= kMostNewBytes) {
    flush();
  }
}

bool Session::stops_following(const void* place) {
  const auto found = std::find_if(mode.streaks.rbegin(), mode.streaks.rend(),
                                  [&](const Mode::Streak& each) { return each.place == place; });
  Mode::Streak& streak = found != mode.streaks.rend() ? *found : mode.streaks.emplace_back();
  if (streak.place != place || streak.deferred_calls != mode.deferred_calls)
    streak = {place, mode.deferred_calls, 0};
  if (++streak.length <= (tape.empty() ? kLongestIdleStreak : kLongestIdleStreakWithWorkPending))
    return false;
  // The next time, it may have large arrays.
  streak.length = kLongestIdleStreak - 1;
  flush();
  return !mode.is_strict;
}

void Session::compute() {
  std::vector<Liveness> storages(tape.storages.size());
  std::vector<const Lazy*> live;
  for (const Lazy& lazy : tape.arrays) {
    if (lazy.object.ref_count() == 1) continue;
    ++storages[lazy.storage].count;
    storages[lazy.storage].last = live.emplace_back(&lazy);
  }

  std::vector<TapeOutput> outputs;
  std::exception_ptr out_of_memory;
  for (size_t index = 0; index < storages.size(); ++index) {
    Liveness& storage = storages[index];
    if (storage.count == 0) continue;
    const Storage& recorded = tape.storages[index];
    const bool keeps_view_alone =
        storage.count == 1 && storage.last->is_returned && storage.last->is_writable;
    const Lazy& owner = tape.arrays[recorded.owner];
    const Lazy& kept = keeps_view_alone ? *storage.last : owner;
    storage.layout =
        &kept == &owner ? owner.layout : Layout::dense(kept.layout.type, kept.layout.shape);
    try {
      storage.array = allocate(storage.layout, recorded.fill);
    } catch (const std::exception&) {
      out_of_memory =
          std::current_exception();  // The writes and the other arrays can still be done.
      continue;
    }
    storage.last = &kept;
    if (recorded.fill != Fill::kComputed) continue;
    outputs.push_back(
        {tape.read_storage(index, kept.layout), &storage.layout, first_element(storage.array)});
  }

  if (!outputs.empty() || !tape.writes.empty()) {
    const TapePlan plan(tape, std::move(outputs));
    plan.run();
    charge_for_plan();
    if (mode.log) log_plan(mode.log, plan.plan());
  }

  // An owner comes before its views, which take it as their base.
  for (const Lazy* lazy : live) {
    Liveness& storage = storages[lazy->storage];
    if (!storage.array) continue;
    if (lazy != storage.last) {
      become(lazy->object, view_of(storage.array, lazy->layout, lazy->is_writable));
    } else if (lazy->is_scalar) {
      become(lazy->object, scalar_in(storage.array));
    } else {
      become(lazy->object, std::exchange(storage.array, lazy->object));
    }
  }
  if (out_of_memory) std::rethrow_exception(out_of_memory);
}

void Session::charge_for_plan() {
  // What was cached before this call must not count, or the same call could give other bits.
  if (mode.plans_used.insert(std::hash<std::string_view>()(tape.code.bytes())).second)
    mode.planning_debt += kCostOfPlan + (kCostOfPlannedCall * tape.calls.size());
  mode.planning_debt -= kGainPerElement * counts_.elements;
  if (mode.planning_debt < kMostPlanningDebt) return;
  mode.planning_debt = 0;
  mode.smallest_work = 8 * std::min(mode.smallest_work, INT64_MAX / 8);
}

}  // namespace lanewise::python
