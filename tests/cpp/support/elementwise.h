#pragma once

// Runs CpuElementwiseKernel against the scalar references, on each ISA under test.

#include <functional>
#include <vector>

#include "support/op_reference.h"
#include "support/problem.h"

namespace lanewise::test {

/// A whole step and a tail, even for bytes on the widest ISA.
inline constexpr size_t kBodyAndTail = 131;

/// Checks the results that `run` gives on each ISA. A failure shows the operands of the first
/// that is wrong; an operand of one element stands for all.
void check_results(const std::function<Bytes()>& run, const std::vector<Numbers>& operands,
                   const Numbers& truths, DataType type, const Tolerance& tolerance = {});

/// An operand of one element is passed as a scalar. The op must take the type.
void check_op(Op op, DataType type, const std::vector<Numbers>& operands,
              Placement placement = Placement::kHeap);
void check_cast(const Numbers& numbers, DataType from, DataType to, ConvertPolicy policy,
                Placement placement = Placement::kHeap);

/// `codes` gives the shape, the type and the parameters.
Problem quantize_problem(Random& random, const Numbers& numbers, DataType from,
                         const TensorInfo& codes, Placement placement = Placement::kHeap);
/// From random codes.
Problem dequantize_problem(Random& random, const TensorInfo& codes, DataType to,
                           Placement placement = Placement::kHeap);

/// For each element in C order, the index of its scale and zero point.
std::vector<int64_t> channels_of(const TensorInfo& codes);
/// Random numbers, and now and then a special one.
Numbers mixed_numbers(Random& random, DataType type, size_t count);

}  // namespace lanewise::test
