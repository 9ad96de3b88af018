#pragma once

// For kernels, and options of kernels, that no public primitive has.

#include <functional>
#include <memory>
#include <vector>

#include "model/lower/emitter.h"
#include "ops/common/built_in.h"

namespace lanewise::model {

using Configure = std::function<std::unique_ptr<CpuKernel>(const Configuration&)>;

/// Adds an operator of its own to the graph. `traits` are BuiltIn's, and absent inputs come last.
Symbols apply_kernel(const char* name, Symbols inputs, std::vector<TensorDesc> outputs,
                     unsigned traits, Configure configure);

/// The same for a DenseKernel, which is made of its operands' infos and these options.
template <class Kernel, class... Options>
Symbols apply_dense(const char* name, Symbols inputs, std::vector<TensorDesc> outputs,
                    const Options&... options) {
  return apply_kernel(name, std::move(inputs), std::move(outputs), BuiltIn::kTakesDense,
                      [options...](const Configuration& call) {
                        return std::make_unique<Kernel>(call.operands, options...);
                      });
}

}  // namespace lanewise::model
