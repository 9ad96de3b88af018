#include "graph/lower/lowering_context.h"

#include <utility>

#include "graph/ir/layouts.h"
#include "ops/common/built_in.h"

namespace lanewise::graph {

LazyTensor LoweringContext::vector_along(LazyTensor& vector, size_t axis) const {
  TensorShape extents = TensorShape::filled(shape().size(), 1);
  extents[axis] = count_of(vector.shape);
  return builder.view(vector, everything(extents));
}

Access LoweringContext::on_group_axes(LazyTensor& value, AxisSet axes) const {
  Access access = builder.keep(value);
  const Strides own = std::exchange(access.strides, Strides::filled(shape().size(), 0));
  for (size_t axis = shape().size(), left = own.size(); axis-- > 0 && left > 0;) {
    if (contains(axes, axis)) access.strides[axis] = own[--left];
  }
  return access;
}

LazyTensor LoweringContext::compute_needed(const Compute& compute) const {
  if (!use_info.needed) return compute(operand(0), shape(), use_info.home);
  Box box = box_to_compute(operation, operand(0).shape, *use_info.needed);
  LazyTensor part = cropped(exprs(), operand(0), box);
  if (operation.reduces) box = *use_info.needed;
  return embedded(exprs(), compute(part, shape_of(box), std::nullopt), box, shape());
}

LazyTensor LoweringContext::call() const {
  const auto& apply = std::get<Apply>(vertex.op);
  CallWork work{apply, apply.inferred->outputs};
  const bool takes_dense = (operation.traits & BuiltIn::kTakesDense) != 0;
  std::vector<Access> accesses;
  for (const TensorDesc& output : work.descs) {
    Strides order;
    if ((operation.traits & BuiltIn::kChannelsLast) != 0) {
      order = channels_last(*output.shape);
    } else if (operation.ordering_inputs > 0) {
      order = order_following(*output.shape, {builder.keep(operand(0)).info_for(operand(0).shape)});
    }
    const bool goes_home = outputs.empty() && use_info.home &&
                           (!takes_dense || is_in_c_order(*use_info.home, *output.shape));
    accesses.push_back(builder.place_for(goes_home ? use_info.home : std::nullopt, *output.shape,
                                         storage_type(output.data_type), order));
    outputs.push_back(builder.load(accesses.back(), *output.shape));
  }
  for (const Id input : vertex.inputs) {
    accesses.push_back(takes_dense ? builder.keep_dense(values[input])
                                   : builder.keep(values[input]));
    work.descs.push_back(graph.desc(input).with_shape(values[input].shape));
  }
  builder.add_step({std::move(work), {}, 0, std::move(accesses), outputs.size()});
  return outputs[0];
}

}  // namespace lanewise::graph
