#include "model/onnx/ops/onnx_op.h"

#include <unordered_map>

#include "core/no_destructor.h"

namespace lanewise::onnx {

const OnnxOp* find_op(std::string_view name) {
  using Table = std::unordered_map<std::string_view, OnnxOp>;
  static NoDestructor<Table> cache;
  const Table& table = cache.get([] {
    // The importer reads the bodies of these, and the values of constants.
    Table all{{"If", {"If", "cond -> outputs*", "then_branch else_branch", nullptr}},
              {"Loop", {"Loop", "M? cond? v_initial?* -> outputs*", "body", nullptr}},
              {"Constant",
               {"Constant", "-> output", "value value_float value_floats value_int value_ints",
                nullptr}}};
    for (const auto family :
         {attention_ops, blocked_ops, creation_ops, detection_ops, elementwise_ops, indexing_ops,
          microsoft_attention_ops, normalization_ops, product_ops, quantized_ops, recurrent_ops,
          reduction_ops, resize_ops, shape_ops, sliding_ops}) {
      for (const OnnxOp& op : family()) all.emplace(op.name, op);
    }
    return all;
  });
  const auto found = table.find(name);
  return found != table.end() ? &found->second : nullptr;
}

}  // namespace lanewise::onnx
