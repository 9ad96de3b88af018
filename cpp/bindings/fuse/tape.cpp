#include "fuse/tape.h"

#include <algorithm>
#include <cstring>

#include "core/rules/shape_rules.h"
#include "core/tensor/result_order.h"
#include "fuse/lazy_array.h"

namespace lanewise::python {
namespace {

Layout moved_by(Layout layout, int64_t offset) {
  layout.offset += offset;
  return layout;
}

Binding* binding_of(std::vector<Binding>& bindings, const Region& region) {
  const auto found = std::find_if(bindings.begin(), bindings.end(),
                                  [&](const Binding& each) { return each.region.is_same(region); });
  return found != bindings.end() ? &*found : nullptr;
}

/// Of a value that has the shape of a dense layout, all elements in the order of their addresses.
Layout memory_order_view(const Layout& dense) {
  const Layout numbering = Layout::dense(dense.type, dense.shape);
  const PerAxis<size_t> axes = axes_in_memory_order(dense.strides);
  return {dense.type, permuted(dense.shape, axes), permuted(numbering.strides, axes)};
}

}  // namespace

const Lazy* Tape::find(py::handle object) const {
  if (!is_lazy(object)) return nullptr;
  const size_t index = index_of_lazy(object);
  return index < arrays.size() && arrays[index].object.is(object) ? &arrays[index] : nullptr;
}

bool Tape::lets_numpy_use(py::handle array, bool is_written) const {
  const auto overlaps = [&](const Binding& each) { return each.region.may_overlap_array(array); };
  return std::none_of(writes.begin(), writes.end(), overlaps) &&
         (!is_written || std::none_of(reads.begin(), reads.end(), overlaps));
}

bool Tape::splits(const Region& region) const {
  return std::any_of(writes.begin(), writes.end(), [&](const Binding& each) {
    return !each.region.is_same(region) && each.region.may_overlap(region);
  });
}

bool Tape::overlap_partly(py::handle a, const Layout& a_part, py::handle b,
                          const Layout& b_part) const {
  const Lazy* const lazy_a = find(a);
  const Lazy* const lazy_b = find(b);
  if (lazy_a == nullptr && lazy_b == nullptr) {
    const Region first(a, a_part);
    const Region second(b, b_part);
    return !first.is_same(second) && first.may_overlap(second);
  }
  if (lazy_a == nullptr || lazy_b == nullptr || lazy_a->storage != lazy_b->storage) return false;
  const Layout first = moved_by(a_part, lazy_a->layout.offset);
  const Layout second = moved_by(b_part, lazy_b->layout.offset);
  // Only the distance between the addresses counts, and nothing is read there.
  auto* const origin = reinterpret_cast<std::byte*>(a.ptr());
  return !(first == second) &&
         first.shares_bytes(origin + first.offset, second, origin + second.offset);
}

ValueId Tape::read(py::handle operand, const Layout& part) {
  if (const Lazy* lazy = find(operand))
    return read_storage(lazy->storage, moved_by(part, lazy->layout.offset));
  Region region(operand, part);
  if (const Binding* written = binding_of(writes, region)) return written->value;
  if (const Binding* known = binding_of(reads, region)) return known->value;
  const ValueId value = add(Instruction::kRead);
  code.add_layout(region.layout);
  reads.push_back({std::move(region), value});
  return value;
}

void Tape::write(py::handle operand, const Layout& part, ValueId value) {
  if (const Lazy* lazy = find(operand))
    return write_storage(lazy->storage, moved_by(part, lazy->layout.offset), value);
  Region region(operand, part);
  if (Binding* written = binding_of(writes, region)) {
    written->value = value;
    return;
  }
  const Binding* before = binding_of(reads, region);
  if (before == nullptr || before->value != value) writes.push_back({std::move(region), value});
}

ValueId Tape::number(Number converted) {
  for (const Number& known : numbers) {
    if (known.type == converted.type &&
        std::memcmp(known.bytes, converted.bytes, sizeof(known.bytes)) == 0) {
      return known.value;
    }
  }
  converted.value = add(Instruction::kNumber, converted.type);
  return numbers.emplace_back(converted).value;
}

py::object Tape::new_array(const Fragment::Result& result, ValueId value) {
  const Layout& layout = result.part.layout;
  py::object array = add_array(storages.size(), layout, result);
  storages.push_back({arrays.size() - 1, std::nullopt, layout, value, result.bound, result.fill});
  return array;
}

py::object Tape::new_view(const Lazy& base, const Fragment::Result& result) {
  return add_array(base.storage, moved_by(result.part.layout, base.layout.offset), result);
}

py::object Tape::add_array(size_t storage, const Layout& layout, const Fragment::Result& result) {
  arrays.push_back(
      {new_lazy_array(arrays.size()), storage, layout, result.is_scalar, result.is_writable});
  return arrays.back().object;
}

ValueId Tape::add_view(ValueId base, const Layout& layout) {
  const ValueId value = add(Instruction::kView, base);
  code.add_layout(layout);
  return value;
}

ValueId Tape::retyped(ValueId value, DataType from, DataType to) {
  return from == to ? value : add(Instruction::kReinterpret, value, to);
}

ValueId Tape::in_memory_order(size_t storage) {
  Storage& self = storages[storage];
  if (!self.in_memory_order) {
    self.in_memory_order = self.written.is_in_c_order()
                               ? self.written_value
                               : add_view(self.written_value, memory_order_view(self.written));
  }
  return *self.in_memory_order;
}

ValueId Tape::read_storage(size_t storage, const Layout& layout) {
  if (layout == storages[storage].written) return storages[storage].written_value;
  const Layout& whole = arrays[storages[storage].owner].layout;
  const ValueId all = in_memory_order(storage);
  if (layout == whole && whole.is_in_c_order()) return all;
  return retyped(add_view(all, layout), whole.type, layout.type);
}

void Tape::write_storage(size_t storage, const Layout& layout, ValueId value) {
  Storage& self = storages[storage];
  const Layout& whole = arrays[self.owner].layout;
  if (layout == self.written && value == self.written_value) return;
  if (layout == whole) {
    self.in_memory_order.reset();
  } else {
    const ValueId before = in_memory_order(storage);
    const ValueId part = retyped(value, layout.type, whole.type);
    self.in_memory_order = add(Instruction::kUpdate, before, part);
    code.add_layout(layout);
  }
  self.written = layout;
  self.written_value = value;
  self.bound = 0;
  self.fill = Fill::kComputed;
}

void Tape::clear() {
  std::vector<py::object> last_references;
  for (std::vector<Binding>* bindings : {&reads, &writes}) {
    for (Binding& binding : *bindings) {
      if (binding.region.array.ref_count() == 1)
        last_references.push_back(std::move(binding.region.array));
      binding.region.array = {};
    }
    bindings->clear();
  }
  code.clear();
  calls.clear();
  numbers.clear();
  arrays.clear();
  storages.clear();
  next_value_ = 0;
  is_flushing_ = false;
}

}  // namespace lanewise::python
