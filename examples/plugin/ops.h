#pragma once

#include <lanewise/registry.h>

lanewise::OpDefinition stencil_op();
lanewise::OpDefinition prefix_sum_op();
