#include <algorithm>
#include <cstring>

#include "core/rules/take_rules.h"
#include "kernels/take/cpu_take_kernel.h"
#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// The low bytes of each value: the same integers in a narrower type.
Bytes narrowed(const std::vector<int64_t>& values, size_t size) {
  Bytes bytes(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i], size);
  return bytes;
}

Bytes reference_take(const Array& table, const Array& indices, size_t axis) {
  const TensorShape& shape = table.info()->tensor_shape();
  const Bytes from = table.elements();
  const Bytes raw = indices.elements();
  size_t slice = table.info()->element_size();
  for (size_t inner = axis + 1; inner < shape.size(); ++inner) slice *= shape[inner];
  Bytes result;
  for (size_t outer = 0; outer < from.size(); outer += slice * shape[axis]) {
    // Every index here fits its lowest byte.
    for (size_t i = 0; i < raw.size(); i += indices.info()->element_size()) {
      const auto index = static_cast<int8_t>(raw[i]);
      const uint8_t* start = &from[outer + ((index < 0 ? index + shape[axis] : index) * slice)];
      result.insert(result.end(), start, start + slice);
    }
  }
  return result;
}

Problem take_problem(Random& random, const TensorInfo& table_info, const TensorShape& index_shape,
                     size_t axis, bool is_dense, Placement placement) {
  const bool is_signed = random.one_in(2);
  const DataType index_type =
      is_signed ? random.pick({DataType::S8, DataType::S16, DataType::S32, DataType::S64})
                : random.pick({DataType::U8, DataType::U16, DataType::U32, DataType::U64});
  const auto layout = [&](const TensorInfo& info, bool is_input) {
    return is_dense ? info : with_random_strides(random, info, is_input);
  };
  ShapeOut shape;
  take_shape(&table_info.tensor_shape(), &index_shape, axis, shape).throw_if_error();
  Problem problem(random, placement);
  Array& table = problem.add(ACL_SRC_0, layout(table_info, true));
  Array& indices = problem.add(ACL_SRC_1, layout({index_shape, index_type}, true));
  Array& out = problem.add(ACL_DST, layout(bytes_info(*shape, table_info.element_size()), false));

  Bytes bytes(table_info.total_size());
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.bits());
  table.assign(bytes);
  const int64_t reach = std::min<int64_t>(table_info.tensor_shape()[axis], 128);
  std::vector<int64_t> values(indices.info()->num_elements());
  for (int64_t& value : values) value = random.between(is_signed ? -reach : 0, reach - 1);
  indices.assign(narrowed(values, indices.info()->element_size()));

  problem.expect(out, reference_take(table, indices, axis), Problem::Nans::kExact);
  problem.finish([&table, &indices, &out, axis] {
    auto kernel = std::make_unique<CpuTakeKernel>();
    kernel->configure(table.info(), indices.info(), out.info(), axis);
    return kernel;
  });
  return problem;
}

TEST_CASE("take matches the reference on random sizes, shapes, strides and windows") {
  Random random(51);
  for (int i = 0; i < scaled(300); ++i) {
    const size_t size = random.pick({1, 2, 4, 4, 8, 3, 12, 16, 67});
    const TensorInfo table = bytes_info(random.shape(random.pick({30, 600}), 1), size);
    if (table.num_elements() == 0) continue;
    const size_t axis = random.bits() % table.num_dimensions();
    const TensorShape indices =
        random.shape(4000 * table.tensor_shape()[axis] / table.num_elements());
    if (table.num_dimensions() + indices.size() > max_rank) continue;
    take_problem(random, table, indices, axis, i % 3 == 0, Placement::kHeap).check_every_way();
  }
}

TEST_CASE("take stays between guard pages") {
  Random random(52);
  for (const Placement placement : {Placement::kAfterGuard, Placement::kBeforeGuard}) {
    for (int64_t length = 1; length <= 70; ++length) {
      take_problem(random, bytes_info({2, length}, 3), {9}, 0, true, placement).check_whole();
      take_problem(random, bytes_info({2}, 4), {length}, 0, true, placement).check_whole();
    }
  }
}

TEST_CASE("an index out of range is found wherever it is") {
  Array indices(TensorInfo({37}, DataType::S64));
  const Array table(TensorInfo({5}, DataType::F32));
  Array out(TensorInfo({37}, DataType::F32));
  const Bytes blank = out.storage();
  ITensorPack pack{{ACL_SRC_0, &table}, {ACL_SRC_1, &indices}, {ACL_DST, &out}};
  on_each_isa([&] {
    CpuTakeKernel kernel;
    kernel.configure(table.info(), indices.info(), out.info(), 0);
    for (const int64_t stray : {int64_t{5}, int64_t{-6}, INT64_MAX, INT64_MIN}) {
      for (size_t place = 0; place < 37; ++place) {
        std::vector<int64_t> values(37, -5);
        values[place] = stray;
        indices.assign(narrowed(values, sizeof(int64_t)));
        check_failure(thrown_by([&] { kernel.run_op(pack, kernel.window(), {}); }),
                      ErrorCode::OUT_OF_RANGE, "got index " + std::to_string(stray));
        CHECK((out.storage() == blank));
      }
    }
  });
}

}  // namespace
}  // namespace lanewise::test
