#include <utility>

#include "families.h"  // The build lists the files ops/*_ops.cpp there.
#include "ops/common/built_in.h"

namespace lanewise {

#define LANEWISE_DECLARE_FAMILY(name) std::vector<BuiltIn> name();
#define LANEWISE_LIST_FAMILY(name) name,

LANEWISE_FAMILIES(LANEWISE_DECLARE_FAMILY)

std::vector<Operator> built_in_operators() {
  std::vector<Operator> operators;
  for (const auto family : {LANEWISE_FAMILIES(LANEWISE_LIST_FAMILY)}) {
    for (BuiltIn& op : family()) operators.push_back(operator_from(std::move(op)));
  }
  return operators;
}

}  // namespace lanewise
