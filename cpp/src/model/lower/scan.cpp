#include "model/lower/scan.h"

#include <cstring>
#include <memory>

#include "graph/exec/plan.h"
#include "kernels/common/dense_kernel.h"
#include "model/lower/algebra.h"
#include "model/lower/apply_kernel.h"

namespace lanewise::model {
namespace {

/// The threads that a kernel was given, for a plan inside it.
class SplitterScheduler final : public IScheduler {
 public:
  explicit SplitterScheduler(const KernelCall& call) : call_(call) {}

  unsigned num_threads() const override {
    return call_.splitter != nullptr ? call_.splitter->thread_count() : 1;
  }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    call_.split(Window::of({static_cast<int64_t>(count)}), {}, 1, [&task](const Window& part) {
      for (int64_t index = part[0].start(); index < part[0].end(); ++index) task(index);
    });
  }

 private:
  const KernelCall& call_;
};

/// Operands: all the first states, the last states, the sequences, the initial states, and what is
/// shared. The step's plan takes those inputs in the same order, and gives the states.
class CpuScanKernel final : public DenseKernel {
 public:
  struct Options {
    std::shared_ptr<const graph::Plan> step;
    size_t sequences;
    bool runs_backward;
  };

  CpuScanKernel(const std::vector<TensorInfo>& infos, const Options& options)
      : DenseKernel("scan", infos, 1 + options.step->outputs().size(),
                    options.step->cost() * infos[0].tensor_shape()[0]),
        options_(options) {}

 private:
  void compute(const KernelCall& call) const override {
    const graph::Plan& step = *options_.step;
    const size_t states = step.outputs().size();
    const size_t first_input = 1 + states;
    const int64_t steps = extent(0, 0);
    std::vector<Tensor> spares(states);
    for (size_t k = 0; k < states; ++k) {
      const auto bytes =
          static_cast<int64_t>(k == 0 ? step.workspace_bytes() : configured(1 + k).total_size());
      // The first state needs no spare, so that is the workspace.
      spares[k].info()->init({bytes}, DataType::U8);
      spares[k].allocate();
    }
    const auto spare = [&spares](size_t k) {
      return reinterpret_cast<std::byte*>(spares[k].buffer());
    };

    std::vector<std::byte*> tensors(call.origins + first_input, call.origins + operands().size());
    tensors.resize(tensors.size() + states);
    std::byte** const old_states = tensors.data() + options_.sequences;
    std::byte** const new_states = tensors.data() + tensors.size() - states;
    SplitterScheduler scheduler(call);
    for (int64_t done = 0; done < steps; ++done) {
      const auto slice_of = [&](size_t operand) {
        const int64_t index = options_.runs_backward ? steps - 1 - done : done;
        return call.origins[operand] + (index * (configured(operand).total_size() / steps));
      };
      for (size_t k = 0; k < options_.sequences; ++k) tensors[k] = slice_of(first_input + k);
      new_states[0] = slice_of(0);
      // The others take turns between their outputs and their spares, and end in the former.
      for (size_t k = 1; k < states; ++k)
        new_states[k] = (steps - done) % 2 == 1 ? call.origins[1 + k] : spare(k);
      step.run(tensors.data(), spare(0), scheduler);
      std::copy_n(new_states, states, old_states);
    }
    std::memcpy(call.origins[1], old_states[0], configured(1).total_size());
  }

  Options options_;
};

}  // namespace

Symbols Scan::run(const Step& step) const {
  const TensorShape stacked = joined({sequences[0].extent(0)}, states[0].shape());
  if (count_of(stacked) == 0) {
    Symbols results{expand(like(states[0], 0), stacked)};
    results.insert(results.end(), states.begin(), states.end());
    return results;
  }

  Emitter inner(states[0].emitter().context());
  Symbols operands;
  std::vector<Strides> strides;
  const auto pass_in = [&](Symbol outer, size_t first_axis) {
    const TensorInfo info(extents_from(outer.shape(), first_axis, outer.rank()), outer.type());
    operands.push_back(outer);
    strides.push_back(info.strides_in_bytes());
    return inner.input(info.tensor_shape(), info.data_type());
  };
  Symbols slices;
  Symbols old_states;
  Symbols constants;
  for (const Symbol each : sequences) slices.push_back(pass_in(each, 1));
  for (const Symbol each : states) old_states.push_back(pass_in(each, 0));
  for (const Symbol each : shared) {
    constants.push_back(!each           ? Symbol()
                        : each.weight() ? inner.constant(each.weight())
                                        : pass_in(each, 0));
  }

  const Symbols new_states = step(slices, old_states, constants);
  std::vector<TensorDesc> outputs{{stacked, states[0].type()}};
  std::vector<std::optional<Strides>> output_strides;
  for (size_t k = 0; k < states.size(); ++k) {
    const TensorDesc& desc = outputs.emplace_back(states[k].shape(), states[k].type());
    if (const TensorDesc got(new_states[k].shape(), new_states[k].type()); got != desc)
      expected("a state that stays ", desc, ", got ", got);
    output_strides.emplace_back(desc.to_info().strides_in_bytes());
  }
  const auto plan =
      std::make_shared<graph::Plan>(inner.finish(new_states), strides, output_strides);
  return apply_dense<CpuScanKernel>("Scan", operands, outputs,
                                    CpuScanKernel::Options{plan, sequences.size(), runs_backward});
}

}  // namespace lanewise::model
