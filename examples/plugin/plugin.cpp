#include <lanewise/plugin.h>

#include "ops.h"

LANEWISE_PLUGIN(ops) {
  ops.push_back(stencil_op());
  ops.push_back(prefix_sum_op());
}
