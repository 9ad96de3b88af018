#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/model.h"
#include "lanewise/primitive.h"

namespace lanewise {

namespace model {
struct Draft;
}  // namespace model

/// A tensor of a model that is being built, or a number.
class LANEWISE_API ModelValue {
 public:
  /// A number is weak, as a Python scalar is in NumPy: it takes the type of the tensors beside it.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  ModelValue(T number) : number_(MakeValue(number)) {}  // NOLINT(*-explicit-constructor)

  /// Its type, and as much of its shape as can be told. Throws Error for a number.
  TensorDesc desc() const;

 private:
  friend class ModelBuilder;
  friend LANEWISE_API ModelValue operator+(const ModelValue& a, const ModelValue& b);
  friend LANEWISE_API ModelValue operator-(const ModelValue& a, const ModelValue& b);
  friend LANEWISE_API ModelValue operator*(const ModelValue& a, const ModelValue& b);
  friend LANEWISE_API ModelValue operator/(const ModelValue& a, const ModelValue& b);
  friend LANEWISE_API ModelValue operator-(const ModelValue& x);

  ModelValue(std::shared_ptr<model::Draft> draft, uint32_t id);
  /// A built-in, in the builder of the first tensor.
  static ModelValue apply(const char* name, const std::vector<ModelValue>& inputs);

  ValuePtr number_;
  std::shared_ptr<model::Draft> draft_;
  uint32_t id_ = 0;
};

/// Makes a Model of primitives, which then fuses them as Python's `fuse` does.
///
/// Each step is inferred as it is added, so what is certainly wrong throws Error there. A builder
/// is for one thread at a time.
class LANEWISE_API ModelBuilder {
 public:
  /// An extent that may differ from run to run.
  static constexpr int64_t kUnknown = TensorDesc::kUnknown;

  ModelBuilder();
  ModelBuilder(const ModelBuilder&) = delete;
  ModelBuilder& operator=(const ModelBuilder&) = delete;
  ~ModelBuilder();

  ModelValue input(const std::string& name, const TensorShape& shape, DataType type);
  /// Keeps a copy. Weights are packed once, for all shapes.
  ModelValue constant(const ITensor& tensor);
  /// A vector.
  template <class T>
  ModelValue constant(std::initializer_list<T> elements) {
    return constant(Tensor::wrap(elements.begin(), {static_cast<int64_t>(elements.size())}));
  }

  /// Any primitive with one output, built in or registered.
  ModelValue apply(const Primitive& primitive, const std::vector<ModelValue>& inputs);
  /// The same for any number of outputs.
  std::vector<ModelValue> apply_all(const Primitive& primitive,
                                    const std::vector<ModelValue>& inputs);
  ModelValue cast(const ModelValue& x, DataType type);

  /// The outputs are named "output0" and so on. The builder can go on, and build other models.
  Model build(const std::vector<ModelValue>& outputs, const ModelOptions& options = {}) const;

 private:
  friend class ModelValue;

  explicit ModelBuilder(std::shared_ptr<model::Draft> draft);
  uint32_t id_of(const ModelValue& value) const;

  std::shared_ptr<model::Draft> draft_;
};

}  // namespace lanewise
