#include "core/rules/take_rules.h"

#include "core/errors.h"
#include "core/rules/promotion.h"

namespace lanewise {

Status take_shape(ShapeIn table, ShapeIn indices, int64_t axis, ShapeOut& shape) {
  shape.reset();
  if (table == nullptr) return {};
  size_t taken = 0;
  LANEWISE_RETURN_ON_ERROR(normalize_axis("take", axis, table->size(), taken));
  if (indices == nullptr) return {};
  if (const size_t rank = table->size() - 1 + indices->size(); rank > max_rank) {
    return invalid_value("take", "expected a result with a rank of at most ", max_rank, ", got ",
                         rank);
  }
  shape.emplace(table->begin(), taken);
  for (const int64_t extent : *indices) shape->push_back(extent);
  for (size_t inner = taken + 1; inner < table->size(); ++inner) shape->push_back((*table)[inner]);
  return {};
}

Status check_take_types(DataType table, DataType indices) {
  if (is_data_type_quantized(table)) {
    return invalid_type("take", "expected table of a type that is not quantized, got ", table);
  }
  if (is_integer(indices)) return {};
  return invalid_type("take", "expected indices of an integer type, got ", indices);
}

}  // namespace lanewise
