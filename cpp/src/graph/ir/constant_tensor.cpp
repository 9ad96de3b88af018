#include "graph/ir/constant_tensor.h"

#include <utility>

namespace lanewise::graph {
namespace {

std::atomic<uint64_t> constants_made{0};

}  // namespace

struct ConstantTensor::PackedForm {
  std::string key;
  Tensor tensor;
  PackedForm* next;
};

ConstantTensor::ConstantTensor(Tensor tensor, std::shared_ptr<const void> owner)
    : tensor_(std::move(tensor)), owner_(std::move(owner)), serial_(constants_made++) {}

ConstantTensor::~ConstantTensor() {
  for (PackedForm* form = forms_; form != nullptr;) delete std::exchange(form, form->next);
}

const Tensor& ConstantTensor::packed(const std::string& key,
                                     const std::function<Tensor()>& pack) const {
  std::unique_ptr<PackedForm> made;
  for (PackedForm* first = forms_;;) {
    for (const PackedForm* form = first; form != nullptr; form = form->next) {
      if (form->key == key) return form->tensor;
    }
    if (!made) made = std::make_unique<PackedForm>(PackedForm{key, pack(), nullptr});
    made->next = first;
    if (forms_.compare_exchange_strong(first, made.get())) return made.release()->tensor;
  }
}

}  // namespace lanewise::graph
