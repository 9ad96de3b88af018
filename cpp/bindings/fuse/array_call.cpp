#include "fuse/array_call.h"

#include <algorithm>
#include <utility>

#include "arrays/arguments.h"
#include "arrays/dtypes.h"
#include "core/rules/promotion.h"
#include "fuse/masks.h"
#include "fuse/selections.h"
#include "fuse/signature.h"
#include "fuse/support/owned_array.h"
#include "fuse/values.h"
#include "kernels/elementwise/program.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

using Operand = Signature::Operand;
using Outcome = Fragment::Outcome;

// Room for some thousands of fragments.
constexpr size_t kFragmentCacheBytes = size_t{8} << 20;

LruCache<Fragment>& fragment_cache() {
  static auto& cache = *new LruCache<Fragment>(kFragmentCacheBytes);
  return cache;
}

FragmentPtr trace(py::handle function, const Arguments& arguments, const Signature& signature) {
  py::list values;
  for (const py::handle value : arguments) values.append(value);
  py::list objects = signature.objects();
  const py::object traced =
      call_python(tracer().trace, function, values,
                  py::handle(arguments.keywords != nullptr ? arguments.keywords : Py_None),
                  signature.describe_operands());
  const auto fragment = std::make_shared<const Fragment>(traced, std::move(objects));
  return fragment_cache().add(signature.key.bytes(), fragment, fragment->memory_bytes());
}

/// Converts a number as NumPy would. False if NumPy has more to say, as when it does not fit.
bool convert(py::handle value, Number& number) {
  if (is_data_type_float(number.type) && is_weak(value)) {
    const double real = PyFloat_AsDouble(value.ptr());
    write_scalar(real, number.type, number.bytes);
    if (real != -1 || PyErr_Occurred() == nullptr) return true;
  } else if (PyArray_Pack(as_descr(dtype_for(number.type)), number.bytes, value.ptr()) == 0) {
    return true;
  }
  PyErr_Clear();
  return false;
}

/// One attempt at a call. A flush makes its operands real, so it then starts again.
class Attempt {
 public:
  enum class End { kDeferred, kLeftToNumPy, kAgain };

  Attempt(Session& session, const Rule& rule, py::handle function, const Arguments& arguments,
          uint64_t& by_value)
      : session_(session),
        tape_(session.tape),
        rule_(rule),
        function_(function),
        arguments_(arguments),
        by_value_(by_value),
        signature_(session.tape, function, arguments, by_value) {}

  End run(bool is_large, py::object& result) {
    const bool has_operand = signature_.has_array || rule_.work == Rule::Work::kShape;
    if (!has_operand || signature_.has_empty || !(is_large || signature_.has_lazy))
      return leave_to_numpy();
    if (rule_.kind == Rule::Kind::kStep) return step();
    if (signature_.obstacle != nullptr) return interrupt(py::str(signature_.obstacle));
    if (session_.reports_errors()) return step(py::str("np.errstate asks for more than a warning"));

    fragment_ = fragment_cache().find(signature_.key.bytes());
    if (!fragment_) {
      fragment_ = trace(function_, arguments_, signature_);
      // A debugger or a finalizer may have flushed meanwhile.
      if (signature_.has_lazy && tape_.empty()) return End::kAgain;
    }
    switch (fragment_->outcome) {
      case Outcome::kFused:
        return defer(result);
      case Outcome::kNeedsValue: {
        const uint64_t bit = uint64_t{1} << std::min(fragment_->detail.cast<size_t>(), size_t{63});
        return (std::exchange(by_value_, by_value_ | bit) & bit) == 0 ? End::kAgain : step();
      }
      case Outcome::kInterrupts:
        return interrupt(fragment_->detail);
      case Outcome::kSelects:
        interrupt(fragment_->detail);
        result = call_numpy(rule_, function_, arguments_);
        session_.count_array(result);
        note_new_extents(session_.mode, result, arguments_);
        return End::kDeferred;
      case Outcome::kRaises:
        // NumPy should raise the error that the tracer met. If it does not, fusion has failed.
        leave_to_numpy();
        if (!session_.mode.is_strict) return step(fragment_->detail);
        result = call_plainly(function_, arguments_);
        if (result) session_.refuse_if_strict(function_, fragment_->detail);
        return End::kDeferred;
      default:
        return step();
    }
  }

 private:
  py::handle operand(size_t index) const { return signature_.operands[index].object; }

  End leave_to_numpy() {
    const auto is_safe = [this](const Operand& each) {
      const bool is_written = each.position >= std::min(rule_.first_output, arguments_.count);
      return each.kind != Operand::Kind::kReal || tape_.lets_numpy_use(each.object, is_written);
    };
    if (signature_.has_lazy || signature_.has_foreign ||
        !std::all_of(signature_.operands.begin(), signature_.operands.end(), is_safe)) {
      session_.flush();
    }
    return End::kLeftToNumPy;
  }

  End step(py::handle reason = Py_None) {
    session_.explain(function_, reason);
    return leave_to_numpy();
  }

  End interrupt(py::handle reason) {
    if (signature_.has_array) session_.refuse_if_strict(function_, reason);
    return step(reason);
  }

  End flush_and_start_again() {
    session_.flush();
    return End::kAgain;
  }

  bool is_split(const Fragment::Part& part) const {
    return signature_.operands[part.operand].kind == Operand::Kind::kReal &&
           tape_.splits(Region(operand(part.operand), part.layout));
  }

  /// NumPy would leave the other pages of a new array untouched, and a plan would fill them.
  bool writes_little_of_a_new_array() const {
    const Lazy* const lazy = tape_.find(operand(fragment_->write->operand));
    if (lazy == nullptr || tape_.storages[lazy->storage].fill == Fill::kComputed) return false;
    const Layout::Span part = fragment_->write->layout.span();
    return 4 * (part.end - part.begin) <
           tape_.arrays[tape_.storages[lazy->storage].owner].layout.span().end;
  }

  /// Unless a call promises to read its inputs first, the result depends on the order of
  /// NumPy's loop.
  bool writes_over_other_input() const {
    const Fragment::Part& target = *fragment_->write;
    const auto overlaps = [&](const Fragment::Part& read) {
      return signature_.operands[read.operand].kind != Operand::Kind::kNumber &&
             tape_.overlap_partly(operand(read.operand), read.layout, operand(target.operand),
                                  target.layout);
    };
    return !fragment_->reads_first &&
           std::any_of(fragment_->reads.begin(), fragment_->reads.end(), overlaps);
  }

  /// A result that may not fit in memory must not take the work before it down too.
  bool starts_huge_work() const {
    return !tape_.empty() && !session_.has_huge_work() &&
           std::any_of(fragment_->results.begin(), fragment_->results.end(),
                       [](const auto& each) { return each.part.layout.count() >= kHugeWork; });
  }

  End defer(py::object& result) {
    const Fragment& fragment = *fragment_;
    const bool only_views = fragment.graph.outputs().empty();
    if (only_views && !signature_.has_lazy) return End::kLeftToNumPy;

    for (const auto& [index, passes] : fragment.checks) {
      if (is_lazy(operand(index)) || !tape_.lets_numpy_use(operand(index), false)) {
        session_.explain(function_, py::str("its indices are checked"));
        return flush_and_start_again();
      }
      if (!call_python(passes, operand(index)).cast<bool>()) return step();
    }
    if (fragment.write && writes_over_other_input()) return step();
    const auto splits = [this](const Fragment::Part& part) { return is_split(part); };
    if ((!tape_.writes.empty() &&
         (std::any_of(fragment.reads.begin(), fragment.reads.end(), splits) ||
          (fragment.write && is_split(*fragment.write)))) ||
        (fragment.write && writes_little_of_a_new_array()) || (!only_views && starts_huge_work())) {
      return flush_and_start_again();
    }

    detail::InlineVector<Number, 4> numbers;
    for (const auto& [index, layout] : fragment.reads) {
      if (signature_.operands[index].kind != Operand::Kind::kNumber) continue;
      Number& number = *numbers.extend(1) = {{}, layout.type, 0};
      if (!convert(operand(index), number)) return step();
    }
    detail::InlineVector<ValueId, 8> outputs;
    const int64_t elements = only_views ? 0 : record(numbers.begin(), outputs);
    result = make_results(outputs.begin());
    if (!only_views) session_.count_call(fragment, elements);
    return End::kDeferred;
  }

  /// Gives the size of the largest array that the call uses.
  template <class Values>
  int64_t record(const Number* next_number, Values& outputs) {
    int64_t elements = 0;
    Values inputs;
    for (const auto& [index, layout] : fragment_->reads) {
      const bool is_number = signature_.operands[index].kind == Operand::Kind::kNumber;
      inputs.push_back(is_number ? tape_.number(*next_number++)
                                 : tape_.read(operand(index), layout));
      elements = std::max(elements, layout.count());
    }
    tape_.call(fragment_, inputs, outputs);
    if (const auto& write = fragment_->write) {
      tape_.write(operand(write->operand), write->layout, outputs.end()[-1]);
      elements = std::max(elements, write->layout.count());
    }
    for (const Fragment::Result& each : fragment_->results)
      elements = std::max(elements, each.part.layout.count());
    return elements;
  }

  py::object make_result(const Fragment::Result& result, const ValueId* outputs) {
    const size_t index = result.part.operand;
    if (result.kind == Fragment::Result::Kind::kNew) return tape_.new_array(result, outputs[index]);
    if (result.kind == Fragment::Result::Kind::kOperand)
      return py::reinterpret_borrow<py::object>(operand(index));
    const Lazy* const base = tape_.find(operand(index));
    return base != nullptr ? tape_.new_view(*base, result)
                           : view_of(operand(index), result.part.layout, result.is_writable);
  }

  py::object make_results(const ValueId* outputs) {
    const std::vector<Fragment::Result>& results = fragment_->results;
    if (fragment_->form == Fragment::Form::kNone) return py::none();
    if (fragment_->form == Fragment::Form::kOne) return make_result(results[0], outputs);
    py::list all;
    for (const Fragment::Result& each : results) all.append(make_result(each, outputs));
    return fragment_->form == Fragment::Form::kList ? py::object(all) : py::tuple(all);
  }

  Session& session_;
  Tape& tape_;
  const Rule& rule_;
  py::handle function_;
  const Arguments& arguments_;
  uint64_t& by_value_;
  Signature signature_;
  FragmentPtr fragment_;
};

}  // namespace

std::optional<py::object> try_to_defer(Session& session, const Rule& rule, py::handle function,
                                       const Arguments& arguments) {
  const bool is_large =
      session.mode.is_strict ||
      session.is_large(work_of(rule.work, arguments) / discount(session.mode, arguments));
  if (!is_large && session.tape.empty()) return std::nullopt;
  if (rule.kind == Rule::Kind::kView && arguments.count > 0 && is_real_array(arguments[0]) &&
      contents_of({arguments.values + 1, arguments.count - 1, arguments.keywords}).is_inert()) {
    return std::nullopt;
  }
  session.flush_if_long();
  py::object result;
  for (uint64_t by_value = 0;;) {
    switch (Attempt(session, rule, function, arguments, by_value).run(is_large, result)) {
      case Attempt::End::kDeferred:
        return result;
      case Attempt::End::kLeftToNumPy:
        return std::nullopt;
      case Attempt::End::kAgain:
        break;
    }
  }
}

py::object call_on_arrays(Session& session, const Rule& rule, py::handle function,
                          const Arguments& arguments) {
  if (auto deferred = try_to_defer(session, rule, function, arguments)) return *std::move(deferred);
  py::object result = call_numpy(rule, function, arguments);
  session.count_array(result);
  return result;
}

void clear_fragment_cache() { fragment_cache().clear(); }

}  // namespace lanewise::python
