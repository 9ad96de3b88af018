#pragma once

#include "kernels/conv/filters.h"

namespace lanewise {

/// A convolution as a product, with a row for each output pixel and a column for each filter. The
/// rows are read from a Band through tables, so they are never laid out as a matrix.
void convolve_directly(const Windows& windows, const Filters& filters, const GemmMethod& method,
                       const Epilogue& epilogue, const KernelCall& call, const Cost& cost);

}  // namespace lanewise
