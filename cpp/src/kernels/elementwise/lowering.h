#pragma once

// Operations as users call them, lowered to a Program's instructions.

#include "core/internal.h"
#include "core/rules/elementwise_types.h"
#include "kernels/elementwise/program.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Converts the arguments as `types` says and applies the op. A half result may be left as float32,
/// for the caller to round when it stores it.
Program::Value lower_op(Program& program, Op op, const OpTypes& types,
                        const Program::Value* arguments);

/// The float32 or float64 that an element stands for, in a float tensor or one with a single scale.
Program::Value decode(Program& program, Program::Value stored, const ITensorInfo& info);
/// The reverse.
Program::Value encode(Program& program, Program::Value real, const ITensorInfo& info);

/// Applies an activation to a float32 or float64 value.
Program::Value lower_activation(Program& program, const ActivationLayerInfo& activation,
                                Program::Value x);

}  // namespace lanewise
