#pragma once

// Inferring and running any primitive, built in or registered.

#include <memory>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/kernel.h"
#include "lanewise/primitive.h"
#include "lanewise/scheduler.h"
#include "lanewise/status.h"
#include "lanewise/tensor.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

/// Describes the outputs, as far as the inputs tell. Answers are cached.
///
/// With ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME, `outputs` holds what is known, which may be nothing.
/// `resolved`, if given, receives a clone with the attributes that inference worked out, such as a
/// Reshape's -1. What a user's rule throws, apart from Error, passes through.
LANEWISE_API Status infer_primitive(const Primitive& primitive,
                                    const std::vector<TensorDesc>& inputs,
                                    std::vector<TensorDesc>* outputs,
                                    PrimitivePtr* resolved = nullptr);

/// Infers the outputs, allocates them densely and computes them. Throws Error on failure.
LANEWISE_API std::vector<Tensor> run_primitive(const Primitive& primitive,
                                               const std::vector<const ITensor*>& inputs,
                                               IRuntimeContext* context = nullptr);

/// The same, into allocated tensors of the inferred types and shapes, with any strides.
LANEWISE_API void run_primitive_into(const Primitive& primitive,
                                     const std::vector<const ITensor*>& inputs,
                                     const std::vector<ITensor*>& outputs,
                                     IRuntimeContext* context = nullptr);

/// A kernel for a clone of the primitive, for a host that runs it many times and so drives it
/// itself. Throws Error if there is none. It takes tensors of any strides, and refuses those that
/// the shape rule does not describe: for that, a registered Kernel comes wrapped in another.
LANEWISE_API std::unique_ptr<Kernel> create_kernel(const Primitive& primitive,
                                                   IRuntimeContext* context = nullptr);

}  // namespace lanewise
